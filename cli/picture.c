#include "picture.h"

#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static qd_status read_view(const char *name, qd_view *view, qd_error *error) {
    static const char *const views[] = {
        [QD_VIEW_TIME] = "time",         [QD_VIEW_LINES] = "lines",
        [QD_VIEW_HEAT] = "heat",         [QD_VIEW_PHASE] = "phase",
        [QD_VIEW_ACTIVITY] = "activity", [QD_VIEW_SPECTRUM] = "spectrum",
        [QD_VIEW_MAP] = "map",           [QD_VIEW_ANIMATION] = "animation"};
    for (; name && strcmp(name, views[*view]) != 0; ++*view)
        if (*view + 1 == COUNT(views))
            return fail(error, QD_REFUSED,
                        "--view takes time, lines, heat, phase, activity, spectrum, map or "
                        "animation, not '%s'",
                        name);
    return QD_OK;
}

/* LOW..HIGH, of which either may be left out. */
static qd_status read_limits(const char *text, qd_plot_axis *axis, qd_error *error) {
    char low[128], *high = NULL;
    if (!text)
        return QD_OK;
    if ((size_t)snprintf(low, sizeof low, "%s", text) < sizeof low && (high = strstr(low, ".."))) {
        *high = '\0';
        high += 2;
    }
    axis->low = -INFINITY;
    axis->high = INFINITY;
    if (!high || (*low && !read_real(low, &axis->low)) ||
        (*high && !read_real(high, &axis->high)) || axis->low >= axis->high)
        return fail(error, QD_REFUSED, "limits are LOW..HIGH, LOW.. or ..HIGH, not '%s'", text);
    return QD_OK;
}

static qd_status read_size(const char *text, qd_plot_options *chosen, qd_error *error) {
    if (!text)
        return QD_OK;
    char *end = NULL;
    double width = strtod(text, &end), height = *end == 'x' ? strtod(end + 1, &end) : 0;
    double unit = strcmp(end, "in") == 0 ? 2.54 : strcmp(end, "mm") == 0 ? 0.1 : 1;
    if (!(width > 0 && height >= 0) || (unit == 1 && strcmp(end, "cm") != 0))
        return fail(error, QD_REFUSED, "--size takes 8.5x6cm, 3.5x2.5in or a width alone, not '%s'",
                    text);
    chosen->width = unit * width;
    chosen->height = unit * height;
    return QD_OK;
}

/* Limits that are given last hold for the remaining panels. */
static qd_status read_y_axes(const options *given, picture *chosen, qd_error *error) {
    const text_list *limits = &given->y_limits, *labels = &given->y_labels;
    size_t count = limits->count > labels->count ? limits->count : labels->count;
    if (count > COUNT(chosen->y))
        return fail(error, QD_REFUSED, "a plot has up to %zu panels", COUNT(chosen->y));
    chosen->options.y = chosen->y;
    chosen->options.y_count = count > 0 ? count : 1;
    for (size_t i = 0; i < chosen->options.y_count; i++) {
        chosen->y[i].logarithmic = given->log && strchr(given->log, 'y');
        chosen->y[i].label = i < labels->count ? labels->items[i] : NULL;
        if (limits->count > 0)
            TRY(read_limits(limits->items[i < limits->count ? i : limits->count - 1], &chosen->y[i],
                            error));
    }
    return QD_OK;
}

qd_status picture_options(const options *given, picture *chosen, qd_error *error) {
    const char *log = given->log;
    if (log && (!*log || log[strspn(log, "xy")]))
        return fail(error, QD_REFUSED, "--log takes x, y or xy, not '%s'", log);
    *chosen = (picture){.options = {.title = given->title,
                                    .x = {given->x_label, .logarithmic = log && strchr(log, 'x')},
                                    .panels = given->panels}};
    TRY(read_view(given->view, &chosen->options.view, error));
    TRY(read_limits(given->x_limits, &chosen->options.x, error));
    TRY(read_y_axes(given, chosen, error));
    TRY(read_size(given->size, &chosen->options, error));
    return qd_plot_check_options(&chosen->options, error);
}

qd_status check_picture(const options *given, qd_error *error) {
    picture chosen;
    TRY(picture_options(given, &chosen, error));
    if (!given->plot)
        return given->describes_plot
                   ? fail(error, QD_REFUSED, "--view, --title and the like need --plot FILE")
                   : QD_OK;
    if (given->json && strcmp(given->plot, "-") == 0)
        return fail(error, QD_REFUSED, "--json and --plot - cannot share standard output");
    return qd_plot_check_path(given->plot, error);
}

static qd_status draw_results(const qd_result *const *results, size_t count, const char *reference,
                              const char *path, qd_plot_options chosen, qd_error *error) {
    qd_table *measured = NULL;
    if (reference && !(chosen.reference = measured =
                           qd_result_read_measurements(results[count - 1], reference, error)))
        return error->status;
    note_table(reference, measured, NULL);
    (void)fflush(stdout);
    qd_status status = qd_plot(results, count, path, &chosen, error);
    qd_table_free(measured);
    return status;
}

qd_status draw_files(const char *const *files, size_t count, const char *reference,
                     const char *path, const qd_plot_options *chosen, qd_error *error) {
    qd_result **results = calloc(count, sizeof(qd_result *));
    if (!results)
        return out_of_memory(error);
    size_t opened = 0;
    while (opened < count && (results[opened] = qd_result_open(files[opened], error)))
        opened++;
    qd_status status = opened < count ? error->status
                                      : draw_results((const qd_result *const *)results, count,
                                                     reference, path, *chosen, error);
    while (opened > 0)
        qd_result_close(results[--opened]);
    free(results);
    return status;
}

static qd_status draw_job(const job *done, const char *file, qd_error *error) {
    picture chosen;
    TRY(picture_options(done->given, &chosen, error));
    chosen.options.reference = done->reference;
    return draw_files(&file, 1, NULL, done->given->plot, &chosen.options, error);
}

int draw_after(const job *done, const char *file, int code) {
    qd_error error;
    if (!done->given->plot || code == EXIT_INTERRUPTED || draw_job(done, file, &error) == QD_OK)
        return code;
    complain("the result is written, but not its plot: %s", error.message);
    return code == EXIT_SUCCESS ? EXIT_STOPPED : code;
}
