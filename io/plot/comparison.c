/* A comparison: work against precision, the reference's trajectories, and errors over time. */
#include "common/number.h"
#include "plot/figure.h"

#include <math.h>
#include <qdevs/plot.h>
#include <string.h>

enum {
    MOST_TRAJECTORIES = 6,
    MOST_TRAJECTORY_PANELS = 2,
};

typedef struct drawing {
    qd_figure figure;
    const qd_comparison *comparison;
    qd_axis time;
    double origin;
} drawing;

static qd_panel *add_time_panel(drawing *self) {
    qd_panel *panel = &self->figure.panels[self->figure.panel_count++];
    *panel = (qd_panel){.column = 1, .x = self->time};
    return panel;
}

/* Values below `floor` are drawn at it. */
static qd_curve *add_series(drawing *self, qd_panel *panel, const double *values, size_t stride,
                            double floor) {
    const qd_reference *reference = &self->comparison->reference;
    qd_curve *curve = qd_figure_add_curve(&self->figure, panel, QD_THIN_CAPACITY);
    if (!curve)
        return NULL;
    qd_thinner thinner = qd_thinner_make(curve, &self->time);
    for (size_t row = 0; row < reference->row_count; row++)
        qd_thinner_add(&thinner, (qd_point){reference->times[row] - self->origin,
                                            fmax(values[row * stride], floor)});
    qd_thinner_finish(&thinner);
    return curve;
}

/* Columns from all over the recorded ones, in a panel for each of the first units. */
static void draw_trajectories(drawing *self) {
    const qd_reference *reference = &self->comparison->reference;
    size_t total = reference->column_count;
    size_t count = total < MOST_TRAJECTORIES ? total : MOST_TRAJECTORIES;
    qd_panel *first = &self->figure.panels[self->figure.panel_count];
    for (size_t i = 0, panels = 0; i < count; i++) {
        size_t column = i * total / count, place = 0;
        while (place < panels && strcmp(first[place].y.label, reference->units[column]) != 0)
            place++;
        if (place == MOST_TRAJECTORY_PANELS)
            continue;
        if (place == panels) {
            add_time_panel(self)->y.label = reference->units[column];
            panels++;
        }
        qd_curve *curve =
            add_series(self, &first[place], reference->values + column, total, -INFINITY);
        if (curve)
            curve->label = reference->names[column];
    }
}

static void name_axes(drawing *self) {
    for (size_t i = 1; i < self->figure.panel_count; i++) {
        qd_panel *panel = &self->figure.panels[i];
        if (panel->curve_count == 1) {
            panel->y.label =
                qd_figure_quantity(&self->figure, panel->curves->label, panel->y.label);
            panel->curves->label = NULL;
        }
    }
}

static const qd_trial *end_of_method(const qd_comparison *comparison, const qd_trial *first) {
    const qd_trial *trial = first, *end = comparison->trials + comparison->trial_count;
    while (trial < end && strcmp(trial->method, first->method) == 0)
        trial++;
    return trial;
}

/* The tolerance at which most methods have a result; of those, the nearest to the default. */
static double common_tolerance(const qd_comparison *comparison) {
    const qd_trial *first = comparison->trials, *end = first + comparison->trial_count;
    double best = 0, best_score = -INFINITY;
    for (const qd_trial *trial = first; trial < end; trial++) {
        double score = -fabs(log10(trial->rtol / 1e-6)) / 100;
        for (const qd_trial *other = first; other < end; other++)
            score += other->errors && other->rtol == trial->rtol;
        best = score > best_score ? trial->rtol : best;
        best_score = fmax(score, best_score);
    }
    return best;
}

static void draw_method(drawing *self, const qd_trial *first, const qd_trial *end, qd_panel *errors,
                        double tolerance) {
    const qd_comparison *comparison = self->comparison;
    qd_curve *work = qd_figure_add_curve(&self->figure, self->figure.panels, (size_t)(end - first));
    if (!work)
        return;
    work->label = first->method;
    work->style = QD_MARKED_LINE;
    for (const qd_trial *trial = first; trial < end; trial++) {
        if (trial->failure)
            continue;
        double error = comparison->advice_by_mean ? trial->mean_error : trial->error;
        work->points[work->count++] = (qd_point){fmax(error, 1e-16), fmax(trial->seconds, 1e-6)};
        double trust = fmax(comparison->reference.mean_trust, 1e-16);
        qd_curve *course =
            trial->rtol == tolerance ? add_series(self, errors, trial->errors, 1, trust) : NULL;
        if (course)
            course->colour = work->colour;
    }
}

qd_status qd_plot_comparison(const qd_comparison *comparison, const char *title, const char *path,
                             qd_error *error) {
    const qd_reference *reference = &comparison->reference;
    if (reference->row_count == 0)
        return qd_fail(error, QD_REFUSED, "the comparison holds nothing to plot");
    drawing self = {{.title = title, .panel_count = 1}, .comparison = comparison};
    qd_figure *figure = &self.figure;
    qd_time_span span = {reference->times[0], reference->times[reference->row_count - 1],
                         .unit = reference->time_unit ? reference->time_unit : "s"};
    self.time = qd_figure_time_axis(figure, span, &self.origin);
    const char *measure =
        comparison->advice_by_mean ? "mean relative error" : "largest relative error";
    figure->panels->x = (qd_axis){measure, .logarithmic = true};
    figure->panels->y = (qd_axis){"CPU time (s)", .logarithmic = true};
    draw_trajectories(&self);
    name_axes(&self);

    double tolerance = common_tolerance(comparison);
    qd_panel *errors = add_time_panel(&self);
    errors->y =
        (qd_axis){qd_figure_text(figure, "error at rtol %s", qd_number_text(tolerance).text),
                  .logarithmic = true};
    const qd_trial *end = comparison->trials + comparison->trial_count;
    for (const qd_trial *first = comparison->trials; first < end;
         first = end_of_method(comparison, first))
        draw_method(&self, first, end_of_method(comparison, first), errors, tolerance);
    return qd_figure_draw(figure, QD_OK, path, error);
}
