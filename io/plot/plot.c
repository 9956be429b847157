#include "base/settings.h"
#include "h5/play.h"
#include "plot/request.h"
#include "plot/views.h"
#include "system/selection.h"
#include "system/system.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const char *stem_of(qd_figure *figure, const char *path) {
    const char *base = basename(path), *dot = strrchr(base, '.');
    return qd_figure_text(figure, "%.*s", (int)(dot ? (size_t)(dot - base) : strlen(base)), base);
}

/* By their files, with the folders if the names alone do not differ. */
static void name_sources(qd_scene *scene) {
    bool clash = false;
    for (size_t i = 0; i < scene->source_count; i++) {
        scene->sources[i].name = stem_of(&scene->figure, scene->sources[i].contents->path);
        for (size_t k = 0; k < i; k++)
            clash |= strcmp(scene->sources[k].name, scene->sources[i].name) == 0;
    }
    for (size_t i = 0; clash && i < scene->source_count; i++)
        scene->sources[i].name = scene->sources[i].contents->path;
}

static qd_status add_source(qd_scene *scene, const qd_result *result, qd_error *error) {
    qd_plotted_result *source = &scene->sources[scene->source_count];
    *source = (qd_plotted_result){result, &result->contents, .index = scene->source_count++};
    const qd_contents *contents = source->contents;
    QD_TRY(qd_result_select(result, scene->options.record, &scene->figure.arena, &source->layout,
                            error));
    if (source->layout.column_count == 0 || source->layout.row_count == 0 || !contents->run_count)
        return qd_fail(error, QD_REFUSED, "%s holds nothing to plot", contents->path);
    if (contents->is_sweep != scene->sources->contents->is_sweep)
        return qd_fail(error, QD_REFUSED, "a sweep and a single run cannot share a plot");
    double last = 0;
    QD_TRY(qd_result_last_time(result, &last, error));
    scene->start = fmin(scene->start, result->settings.start);
    scene->stop = fmax(scene->stop, last);
    return QD_OK;
}

/* Unless both are 0. */
static qd_status narrow(qd_scene *scene, double start, double stop, qd_error *error) {
    if (start == 0 && stop == 0)
        return QD_OK;
    if (!(fmax(scene->start, start) < fmin(scene->stop, stop)))
        return qd_fail(error, QD_REFUSED,
                       "the results run from %.15g to %.15g, outside the times asked for",
                       scene->start, scene->stop);
    scene->start = fmax(scene->start, start);
    scene->stop = fmin(scene->stop, stop);
    return QD_OK;
}

static void note_time(double *earliest, double time) {
    *earliest = time > 0 ? fmin(*earliest, time) : *earliest;
}

static qd_status note_row(void *earliest, double time, const double *values, qd_error *error) {
    (void)values, (void)error;
    note_time(earliest, time);
    return QD_OK;
}

static qd_status note_segment(void *earliest, const qd_segment *segment, qd_error *error) {
    (void)error;
    note_time(earliest, segment->time);
    return QD_OK;
}

/* A logarithmic axis starts with the first row or step after time 0. */
static qd_status find_first_positive(const qd_scene *scene, double *earliest, qd_error *error) {
    qd_recorder recorder = {earliest, .row = note_row, .segment = note_segment};
    *earliest = INFINITY;
    for (const qd_plotted_result *source = scene->sources;
         source < scene->sources + scene->source_count; source++)
        QD_TRY(qd_result_play(source->result, &source->layout, 0, DBL_MIN, &recorder, error));
    if (isinf(*earliest))
        return qd_fail(error, QD_REFUSED, "a logarithmic axis needs times above 0");
    return QD_OK;
}

static qd_status set_time_axis(qd_scene *scene, qd_error *error) {
    const qd_settings *settings = scene->sources->layout.settings;
    qd_view view = scene->options.view;
    qd_time_span span = {.unit = qd_time_unit(settings), .first_date = settings->first_date};
    for (size_t i = 1; i < scene->source_count; i++) {
        const qd_settings *other = scene->sources[i].layout.settings;
        span.unit = strcmp(span.unit, qd_time_unit(other)) == 0 ? span.unit : "";
        span.first_date = span.first_date == other->first_date ? span.first_date : 0;
    }
    if (view <= QD_VIEW_HEAT || view == QD_VIEW_ACTIVITY)
        span.asked = scene->options.x;
    QD_TRY(narrow(scene, span.asked.low, span.asked.high, error));
    span.start = scene->start;
    span.stop = scene->stop;
    if (span.asked.logarithmic && span.start <= 0)
        QD_TRY(find_first_positive(scene, &span.start, error));
    scene->time = qd_figure_time_axis(&scene->figure, span, &scene->origin);
    return QD_OK;
}

static const char *record_of_panels(qd_scene *scene) {
    const char *panels = scene->options.panels;
    char *record = qd_arena_text(&scene->figure.arena, panels, strlen(panels));
    for (char *at = record; at && (at = strchr(at, ';'));)
        *at = ',';
    return record;
}

static qd_status set_scene(qd_scene *scene, const qd_result *const *results, size_t count,
                           qd_error *error) {
    const qd_plot_options *options = &scene->options;
    scene->sources = QD_NEW(&scene->figure.arena, qd_plotted_result, count);
    if (options->panels)
        scene->options.record = record_of_panels(scene);
    if (scene->figure.arena.exhausted)
        return qd_out_of_memory(error);
    for (size_t i = 0; i < count; i++)
        QD_TRY(add_source(scene, results[i], error));
    if (count > 1)
        name_sources(scene);
    QD_TRY(narrow(scene, options->start, options->stop, error));
    QD_TRY(set_time_axis(scene, error));
    scene->figure.title = options->title ? options->title : scene->sources->layout.model;
    return QD_OK;
}

static qd_status compose(qd_scene *scene, qd_error *error) {
    qd_view view = scene->options.view;
    if (scene->sources->contents->is_sweep && (view != QD_VIEW_TIME || scene->options.panels))
        return qd_fail(error, QD_REFUSED,
                       "a sweep has only the view over time, with a panel for each variable");
    if (scene->sources->contents->is_sweep)
        return qd_view_ensemble(scene, error);
    if (view == QD_VIEW_PHASE)
        return qd_view_phase(scene, error);
    if (view == QD_VIEW_SPECTRUM)
        return qd_view_spectrum(scene, error);
    if (view == QD_VIEW_MAP || view == QD_VIEW_ANIMATION)
        return qd_view_planes(scene, error);
    if (view == QD_VIEW_ACTIVITY)
        return qd_view_activity(scene, error);
    return qd_view_time(scene, QD_MAX_PANELS, error);
}

qd_status qd_plot(const qd_result *const *results, size_t count, const char *path,
                  const qd_plot_options *options, qd_error *error) {
    if (count == 0)
        return qd_fail(error, QD_REFUSED, "there is no result to plot");
    qd_scene scene = {
        .options = options ? *options : (qd_plot_options){0}, .start = INFINITY, .stop = -INFINITY};
    QD_TRY(qd_plot_check_options(&scene.options, error));
    qd_status status = set_scene(&scene, results, count, error);
    if (status == QD_OK)
        status = compose(&scene, error);
    if (status == QD_OK && scene.options.reference && !scene.shows_reference &&
        !scene.figure.arena.exhausted)
        status = qd_fail(error, QD_REFUSED,
                         "the reference has no column for a curve over time in this plot");
    if (status == QD_OK)
        status = qd_apply_request(&scene.figure, &scene.options, error);
    return qd_figure_draw(&scene.figure, status, path, error);
}
