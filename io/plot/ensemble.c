/* The runs of a sweep, as their median within bands, or as a curve for each of a few cases. */
#include "base/hash.h"
#include "plot/views.h"

#include <inttypes.h>
#include <math.h>
#include <qdevs/statistics.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_CASES = 10, /* that get a curve each */
    MOST_RUNS = 2000,
    MOST_TIMES = 1000,
};

/* The runs that one curve stands for. */
typedef struct population {
    const qd_plotted_result *source;
    uint64_t first, count;
    const char *name; /* NULL if it is the only one */
    size_t colour;
} population;

typedef struct case_list {
    qd_scene *scene;
    population items[MOST_CASES + 1];
    size_t count;
} case_list;

/* The values of some runs at some times: by column, then time, then run. */
typedef struct sample {
    qd_arena arena;
    size_t column_count, time_count, run_count;
    double *times, *values;
    size_t run, row, stride, taken;
    bool has_short_runs;
} sample;

static double *values_at(const sample *self, size_t column, size_t time) {
    return self->values + (column * (MOST_TIMES + 1) + time) * self->run_count;
}

/* A run that has ended keeps its last row, lest the median follow those that last longest. */
static qd_status take_row(void *context, double time, const double *values, qd_error *error) {
    (void)error;
    sample *self = context;
    if (self->row++ % self->stride != 0 || self->taken > MOST_TIMES)
        return QD_OK;
    for (size_t column = 0; column < self->column_count; column++) {
        bool has_ended = isnan(values[column]) && self->taken > 0;
        self->has_short_runs |= has_ended;
        values_at(self, column, self->taken)[self->run] =
            has_ended ? values_at(self, column, self->taken - 1)[self->run] : values[column];
    }
    self->times[self->taken++] = time;
    self->time_count = self->taken;
    return QD_OK;
}

/* One run from each equal share, at a scattered place lest it keep step with a grid of cases. */
static uint64_t chosen_run(uint64_t index, uint64_t count, uint64_t total) {
    uint64_t first = index * total / count, end = (index + 1) * total / count;
    return first + qd_hash_mix(qd_hash_mix(0, index + 1), total) % (end - first);
}

static qd_status draw_sample(qd_scene *scene, const population *runs, sample *self,
                             qd_error *error) {
    qd_arena *arena = &self->arena;
    const qd_plotted_result *source = runs->source;
    uint64_t total = runs->count;
    double rows = (scene->stop - scene->start) / source->layout.settings->interval;
    self->run_count = total < MOST_RUNS ? total : MOST_RUNS;
    self->stride = rows > MOST_TIMES && rows < 1e15 ? (size_t)ceil(rows / MOST_TIMES) : 1;
    self->times = QD_NEW(arena, double, MOST_TIMES + 1);
    self->values = QD_NEW(arena, double, self->column_count *(MOST_TIMES + 1) * self->run_count);
    if (arena->exhausted)
        return qd_out_of_memory(error);
    for (self->run = 0; self->run < self->run_count; self->run++) {
        qd_replay replay = {scene->options.record, scene->start, scene->stop,
                            .run = runs->first + chosen_run(self->run, self->run_count, total)};
        self->row = self->taken = 0;
        QD_TRY(qd_result_replay(source->result, &replay, &(qd_recorder){self, .row = take_row},
                                error));
    }
    return QD_OK;
}

static int compare_values(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

/* Of sorted values, without the NaNs of runs that have no row. */
static double quantile(const double *values, size_t count, double share) {
    while (count > 1 && isnan(values[count - 1]))
        count--;
    double place = share * (double)(count - 1), low = values[(size_t)place];
    return low + (values[(size_t)ceil(place)] - low) * (place - floor(place));
}

static void trace_quantile(const qd_scene *scene, const sample *self, size_t column, double share,
                           qd_curve *curve) {
    for (size_t i = 0; i < self->time_count; i++) {
        size_t time = share > 0.5 ? self->time_count - 1 - i : i; /* a band's way back */
        double value = quantile(values_at(self, column, time), self->run_count, share);
        if (isfinite(value))
            curve->points[curve->count++] = (qd_point){self->times[time] - scene->origin, value};
    }
}

static void draw_column(qd_scene *scene, const population *runs, const sample *self,
                        size_t column) {
    static const double shares[] = {0.05, 0.25, 0.5};
    static const char *const labels[] = {"5 to 95 %", "25 to 75 %", "median"};
    for (size_t time = 0; time < self->time_count; time++)
        qsort(values_at(self, column, time), self->run_count, sizeof(double), compare_values);
    /* Several that overlap would be lost among two bands each. */
    for (size_t i = runs->count == 1 ? 2 : 0; i < 3; i += runs->name && i == 0 ? 2 : 1) {
        qd_curve *curve = qd_figure_add_curve(&scene->figure, &scene->figure.panels[column],
                                              2 * self->time_count);
        if (!curve)
            return;
        bool is_band = shares[i] < 0.5;
        curve->style = is_band ? QD_BAND : QD_LINE;
        curve->colour = runs->colour;
        curve->dash = is_band ? i : 0;
        if (column == 0 && !(runs->name && is_band))
            curve->label = runs->name ? runs->name : labels[i];
        trace_quantile(scene, self, column, shares[i], curve);
        if (is_band)
            trace_quantile(scene, self, column, 1 - shares[i], curve);
    }
}

static void add_reference(qd_scene *scene, const qd_layout *layout) {
    qd_panel *panel = scene->figure.panels, *end = panel + scene->figure.panel_count;
    for (size_t i = 0; i < layout->selection_count; i++)
        for (uint32_t k = 0; k < layout->selections[i].count && panel < end; k++)
            qd_scene_add_reference(scene, &layout->selections[i], k, panel++, QD_GREY);
}

static bool add_case(void *context, const qd_replications *runs) {
    case_list *list = context;
    qd_figure *figure = &list->scene->figure;
    const char *name = NULL;
    for (size_t i = 0; i < runs->varied_count; i++)
        name = qd_figure_text(figure, "%s%s%s = %.6g", name ? name : "", name ? ", " : "",
                              runs->varied[i].name, runs->varied[i].value);
    list->items[list->count] =
        (population){list->scene->sources, runs->first_run, runs->run_count, name, list->count};
    return ++list->count <= MOST_CASES;
}

static qd_status draw_population(qd_scene *scene, const population *runs, bool *has_short_runs,
                                 qd_error *error) {
    sample self = {.column_count = scene->figure.panel_count};
    qd_status status = draw_sample(scene, runs, &self, error);
    *has_short_runs |= self.has_short_runs;
    for (size_t column = 0; status == QD_OK && column < self.column_count; column++)
        draw_column(scene, runs, &self, column);
    qd_arena_free(&self.arena);
    return status;
}

static const char *describe_runs(qd_figure *figure, const population *runs) {
    if (runs->count == 1)
        return "";
    return qd_figure_text(
        figure, "%s%s%" PRIu64 " runs.", runs->name ? "The median and 5 to 95 % of " : "",
        runs->count > MOST_RUNS ? qd_figure_text(figure, "%d from ", MOST_RUNS) : "", runs->count);
}

qd_status qd_view_ensemble(qd_scene *scene, qd_error *error) {
    QD_TRY(qd_scene_add_panels(scene, error));
    case_list cases = {.scene = scene};
    if (scene->source_count == 1)
        QD_TRY(qd_visit_replications(scene->sources->result, NULL, 0, add_case, &cases, error));
    bool is_by_case = cases.count > 0 && cases.count <= MOST_CASES, has_short_runs = false;
    const char *note = "";
    for (size_t i = 0; i < (is_by_case ? cases.count : scene->source_count); i++) {
        const qd_plotted_result *source = &scene->sources[is_by_case ? 0 : i];
        population runs =
            is_by_case ? cases.items[i]
                       : (population){source, 0, source->contents->run_count, source->name, i};
        QD_TRY(draw_population(scene, &runs, &has_short_runs, error));
        note = i == 0 ? describe_runs(&scene->figure, &runs) : note;
    }
    add_reference(scene, &scene->sources->layout);
    note = qd_figure_text(&scene->figure, "%s%s%s", note,
                          has_short_runs ? " Runs that ended early keep their last row." : "",
                          qd_scene_overflow(scene));
    scene->figure.note = *note ? note + (*note == ' ') : NULL;
    return QD_OK;
}
