/* A fit: for each variable, its curves on the measurements, and their residuals below. */
#include "plot/request.h"

#include <math.h>
#include <qdevs/plot.h>
#include <string.h>

typedef struct drawing {
    qd_figure figure;
    const qd_fit_result *fit;
    qd_axis time;
    double origin;
} drawing;

static const qd_fit_series *end_of(const qd_fit_result *fit) {
    return fit->series + fit->series_count;
}

static bool is_first_of_its_name(const qd_fit_result *fit, const qd_fit_series *series) {
    const qd_fit_series *first = fit->series;
    while (strcmp(first->name, series->name) != 0)
        first++;
    return first == series;
}

/* Whether a variable's measurements differ in weight, so that only weighted residuals compare. */
static bool is_weighted(const qd_fit_result *fit, const qd_fit_series *first) {
    for (const qd_fit_series *series = first; series < end_of(fit); series++)
        for (size_t i = 0; strcmp(series->name, first->name) == 0 && i < series->count; i++)
            if (series->sigmas[i] != *first->sigmas)
                return true;
    return false;
}

/* Which experiment a series is of. */
static size_t colour_of(const qd_fit_result *fit, const qd_fit_series *series) {
    size_t colour = 0;
    for (const qd_fit_series *each = fit->series; each < series; each++)
        colour += strcmp(each->experiment, each[1].experiment) != 0;
    return colour;
}

static void draw_series(drawing *self, const qd_fit_series *series, bool weighs, qd_panel *panel) {
    qd_curve *line = qd_figure_add_curve(&self->figure, panel, QD_THIN_CAPACITY);
    qd_curve *dots = qd_figure_add_curve(&self->figure, panel, QD_THIN_COLUMNS);
    qd_curve *residuals = qd_figure_add_curve(&self->figure, panel + 1, QD_THIN_COLUMNS);
    if (!line || !dots || !residuals)
        return;
    line->colour = dots->colour = residuals->colour = colour_of(self->fit, series);
    dots->style = residuals->style = QD_DOTS;
    line->label = *series->experiment ? series->experiment : "best fit";
    dots->label = *series->experiment ? NULL : "measured";
    qd_thinner thinner = qd_thinner_make(line, &self->time);
    for (size_t i = 0; i < series->curve_count; i++)
        qd_thinner_add(&thinner,
                       (qd_point){series->curve_times[i] - self->origin, series->curve[i]});
    qd_thinner_finish(&thinner);
    for (size_t i = 0; i < series->count; i += 1 + series->count / QD_THIN_COLUMNS) {
        double x = series->times[i] - self->origin, measured = series->measured[i];
        dots->points[dots->count++] = (qd_point){x, measured};
        residuals->points[residuals->count++] =
            (qd_point){x, (measured - series->fitted[i]) / (weighs ? series->sigmas[i] : 1)};
    }
}

static void draw_variable(drawing *self, const qd_fit_series *first) {
    qd_figure *figure = &self->figure;
    qd_panel *panel = &figure->panels[figure->panel_count];
    figure->panel_count += 2;
    bool weighs = is_weighted(self->fit, first);
    panel[0].x = panel[1].x = self->time;
    panel[1].is_auxiliary = true;
    panel[0].y.label = qd_figure_quantity(figure, first->name, first->unit);
    panel[1].y.label =
        weighs ? "residual / sigma" : qd_figure_quantity(figure, "residual", first->unit);
    qd_curve *zero = qd_figure_add_curve(figure, panel + 1, 2);
    if (zero) {
        zero->colour = QD_GREY;
        zero->points[zero->count++] = (qd_point){self->time.low, 0};
        zero->points[zero->count++] = (qd_point){self->time.high, 0};
    }
    for (const qd_fit_series *series = first; series < end_of(self->fit); series++)
        if (strcmp(series->name, first->name) == 0)
            draw_series(self, series, weighs, panel);
}

/* With a margin at the end, where the last measurement would be on the frame. */
static qd_time_span span_of(const qd_fit_result *fit, qd_plot_axis asked) {
    qd_time_span span = {INFINITY, -INFINITY, fit->time_unit, fit->first_date, asked};
    for (const qd_fit_series *series = fit->series; series < end_of(fit); series++) {
        for (size_t i = 0; i < series->count + series->curve_count; i++) {
            double time =
                i < series->count ? series->times[i] : series->curve_times[i - series->count];
            span.start = time > 0 || !asked.logarithmic ? fmin(span.start, time) : span.start;
            span.stop = fmax(span.stop, time);
        }
    }
    span.start = isfinite(span.start) ? span.start : 1;
    span.stop += (span.stop - span.start) / 100;
    return span;
}

qd_status qd_plot_fit(const qd_fit_result *fit, const char *path, const qd_plot_options *options,
                      qd_error *error) {
    qd_plot_options asked = options ? *options : (qd_plot_options){0};
    QD_TRY(qd_plot_check_options(&asked, error));
    drawing self = {{.title = asked.title}, .fit = fit};
    self.time = qd_figure_time_axis(&self.figure, span_of(fit, asked.x), &self.origin);
    for (const qd_fit_series *series = fit->series; series < end_of(fit); series++) {
        if (!is_first_of_its_name(fit, series))
            continue;
        if (self.figure.panel_count + 2 <= QD_MAX_PANELS)
            draw_variable(&self, series);
        else
            self.figure.note = "There is no room for the other variables.";
    }
    return qd_figure_draw(&self.figure, qd_apply_request(&self.figure, &asked, error), path, error);
}
