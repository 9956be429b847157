#include "picture.h"

#include "report.h"

#include <stdlib.h>
#include <string.h>

qd_status picture_options(const options *given, qd_plot_options *chosen, qd_error *error) {
    static const char *const views[] = {[QD_VIEW_TIME] = "time",
                                        [QD_VIEW_LINES] = "lines",
                                        [QD_VIEW_HEAT] = "heat",
                                        [QD_VIEW_PHASE] = "phase",
                                        [QD_VIEW_ACTIVITY] = "activity"};
    *chosen = (qd_plot_options){.title = given->title};
    for (; given->view && strcmp(given->view, views[chosen->view]) != 0; chosen->view++)
        if (chosen->view + 1 == COUNT(views))
            return fail(error, QD_REFUSED,
                        "--view takes time, lines, heat, phase or activity, not '%s'", given->view);
    return QD_OK;
}

qd_status check_picture(const options *given, qd_error *error) {
    qd_plot_options chosen;
    TRY(picture_options(given, &chosen, error));
    if (!given->plot)
        return given->view || given->title
                   ? fail(error, QD_REFUSED, "--view and --title need --plot FILE")
                   : QD_OK;
    if (given->json && strcmp(given->plot, "-") == 0)
        return fail(error, QD_REFUSED, "--json and --plot - cannot share standard output");
    return qd_plot_check_path(given->plot, error);
}

qd_status draw_files(const char *const *files, size_t count, const char *path,
                     const qd_plot_options *chosen, qd_error *error) {
    qd_result **results = calloc(count, sizeof(qd_result *));
    if (!results)
        return out_of_memory(error);
    size_t opened = 0;
    while (opened < count && (results[opened] = qd_result_open(files[opened], error)))
        opened++;
    (void)fflush(stdout);
    qd_status status = opened < count
                           ? error->status
                           : qd_plot((const qd_result *const *)results, count, path, chosen, error);
    while (opened > 0)
        qd_result_close(results[--opened]);
    free(results);
    return status;
}

static qd_status draw_job(const job *done, const char *file, qd_error *error) {
    qd_plot_options chosen;
    TRY(picture_options(done->given, &chosen, error));
    chosen.reference = done->reference;
    return draw_files(&file, 1, done->given->plot, &chosen, error);
}

int draw_after(const job *done, const char *file, int code) {
    qd_error error;
    if (!done->given->plot || code == EXIT_INTERRUPTED || draw_job(done, file, &error) == QD_OK)
        return code;
    complain("the result is written, but not its plot: %s", error.message);
    return code == EXIT_SUCCESS ? EXIT_STOPPED : code;
}
