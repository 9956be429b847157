/* The amplitude of each frequency in a variable. The segments are averaged over equal cells, which
 * keeps aliasing low, and then transformed under Hann's window. */
#include "base/settings.h"
#include "math/polynomial.h"
#include "plot/views.h"
#include "summary/segments.h"

#include <gsl/gsl_fft_real.h>
#include <math.h>
#include <string.h>

enum {
    FEWEST_CELLS = 1 << 12,
    MOST_CELLS = 1 << 19,
    CELLS_A_CYCLE = 4, /* of the highest frequency that is shown */
    /* With zeros. A line that falls between two frequencies then loses 1 % at most. It equals the
     * number above, so that a column has as many amplitudes as cells. */
    PADDING = CELLS_A_CYCLE,
};

typedef struct spectra {
    const qd_scene *scene;
    size_t cell_count;
    double *values;          /* by source, column and cell: integrals, and later amplitudes */
    double *of_source;       /* among those, the first of the source at hand */
    double cell, resolution; /* the steps in time and in frequency */
    double highest;          /* frequency that the stored values can tell */
    bool is_interpolated;
} spectra;

static void add_segment(void *context, const qd_segment *segment, double span, bool is_exact) {
    spectra *self = context;
    if (segment->column >= self->scene->figure.panel_count)
        return;
    self->is_interpolated |= !is_exact && span > 0;
    double integral[QD_MAX_DEGREE + 2] = {0}, reached = 0, done = 0;
    qd_polynomial_integrate(segment->coefficients, QD_MAX_DEGREE, integral);
    double *cells = self->of_source + segment->column * self->cell_count;
    double since = segment->time - self->scene->start;
    for (size_t i = (size_t)(since / self->cell); i < self->cell_count && reached < span; i++) {
        reached = fmin((double)(i + 1) * self->cell - since, span);
        double total = qd_polynomial_at(integral, QD_MAX_DEGREE + 1, reached);
        cells[i] += total - done;
        done = total;
    }
}

static double hann(size_t index, size_t count) {
    return 1 - cos(2 * M_PI * ((double)index + 0.5) / (double)count); /* its mean is 1 */
}

/* The average over a cell damps a frequency by sin(x) / x, which is undone. */
static void transform(const spectra *self, double *values, double *scratch) {
    size_t count = self->cell_count, padded = PADDING * count;
    double mean = 0, duration = self->cell * (double)count;
    for (size_t i = 0; i < count; i++)
        mean += hann(i, count) * values[i] / (double)count;
    for (size_t i = 0; i < padded; i++)
        scratch[i] = i < count ? hann(i, count) * (values[i] - mean) : 0;
    gsl_fft_real_radix2_transform(scratch, 1, padded);
    values[0] = 0;
    for (size_t k = 1; k < count; k++) {
        double x = M_PI * (double)k / (double)padded;
        values[k] = 2 * hypot(scratch[k], scratch[padded - k]) / duration * x / sin(x);
    }
}

static size_t count_cells(const qd_scene *scene) {
    double asked = scene->options.x.high * (scene->stop - scene->start);
    double cycles = isfinite(asked) ? asked : 0;
    for (size_t i = 0; i < scene->source_count; i++) {
        const qd_contents *contents = scene->sources[i].contents;
        cycles = fmax(cycles, (double)(contents->layout.row_count + 4 * contents->summary.events +
                                       (contents->exact ? contents->summary.steps : 0)));
    }
    size_t count = FEWEST_CELLS;
    while (count < MOST_CELLS && (double)count < CELLS_A_CYCLE * cycles)
        count *= 2;
    return count;
}

static qd_status analyse(spectra *self, const qd_plotted_result *source, double *scratch,
                         qd_error *error) {
    const qd_scene *scene = self->scene;
    size_t columns = scene->figure.panel_count;
    self->of_source = self->values + source->index * columns * self->cell_count;
    QD_TRY(qd_walk_segments(&(qd_segment_walk){source->result, &source->layout, 0, scene->start,
                                               scene->stop, add_segment, self},
                            error));
    for (size_t i = 0; i < columns; i++)
        transform(self, self->of_source + i * self->cell_count, scratch);
    return QD_OK;
}

/* A little beyond the last line that can be seen beside the tallest. */
static double widest_band(const spectra *self, size_t count) {
    const qd_plot_options *options = &self->scene->options;
    double visible = options->y_count > 0 && options->y->logarithmic ? 1e-3 : 2e-2;
    size_t last = 8 * (size_t)PADDING;
    for (size_t i = 0; i < count; i++) {
        const double *amplitudes = self->values + i * self->cell_count;
        double tallest = 0;
        for (size_t k = 0; k < self->cell_count; k++)
            tallest = fmax(tallest, amplitudes[k]);
        for (size_t k = last; k < self->cell_count; k++)
            last = amplitudes[k] > visible * tallest ? k : last;
    }
    return fmin(1.25 * (double)last * self->resolution, self->highest);
}

static qd_axis frequency_axis(qd_scene *scene, const spectra *self) {
    const qd_plot_axis *asked = &scene->options.x;
    const char *unit = qd_time_unit(scene->sources->layout.settings);
    bool has_limits = asked->low != asked->high;
    qd_axis axis = {strcmp(unit, "s") == 0
                        ? "frequency (Hz)"
                        : qd_figure_text(&scene->figure, "frequency (1/%s)", unit),
                    asked->logarithmic ? PADDING * self->resolution : 0,
                    widest_band(self, scene->source_count * scene->figure.panel_count),
                    .logarithmic = asked->logarithmic};
    axis.low = has_limits && isfinite(asked->low) ? asked->low : axis.low;
    axis.high = has_limits && isfinite(asked->high) ? asked->high : axis.high;
    axis.high = axis.high > axis.low ? axis.high : 2 * axis.low;
    return axis;
}

static void draw(qd_scene *scene, const spectra *self, const qd_plotted_result *source,
                 size_t column) {
    qd_panel *panel = &scene->figure.panels[column];
    qd_curve *curve = qd_figure_add_curve(&scene->figure, panel, QD_THIN_CAPACITY);
    if (!curve)
        return;
    curve->label = column == 0 ? source->name : NULL;
    curve->dash = source->index;
    const double *amplitudes =
        self->values + (source->index * scene->figure.panel_count + column) * self->cell_count;
    /* Between its lines a spectrum has nulls, which would stretch a logarithmic axis without end.
     */
    double floor = 0;
    for (size_t k = 0; k < self->cell_count; k++)
        floor = fmax(floor, 1e-6 * amplitudes[k]);
    qd_thinner thinner = qd_thinner_make(curve, &panel->x);
    for (size_t k = 1; k < self->cell_count; k++) {
        double frequency = (double)k * self->resolution;
        if (frequency <= fmin(self->highest, panel->x.high))
            qd_thinner_add(&thinner, (qd_point){frequency, fmax(amplitudes[k], floor)});
    }
    qd_thinner_finish(&thinner);
}

qd_status qd_view_spectrum(qd_scene *scene, qd_error *error) {
    qd_figure *figure = &scene->figure;
    QD_TRY(qd_scene_add_panels(scene, error));
    double duration = scene->stop - scene->start;
    if (!(duration > 0))
        return qd_fail(error, QD_REFUSED, "a spectrum needs a span of time");
    size_t count = count_cells(scene);
    spectra self = {
        scene, count,
        QD_NEW(&figure->arena, double, scene->source_count * figure->panel_count * count),
        .cell = duration / (double)count, .resolution = 1 / (PADDING * duration)};
    double *scratch = QD_NEW(&figure->arena, double, PADDING *count);
    if (figure->arena.exhausted)
        return qd_out_of_memory(error);
    self.highest = (double)count * self.resolution;
    for (const qd_plotted_result *source = scene->sources;
         source < scene->sources + scene->source_count; source++)
        QD_TRY(analyse(&self, source, scratch, error));
    qd_axis x = frequency_axis(scene, &self);
    for (size_t column = 0; column < figure->panel_count; column++) {
        figure->panels[column].x = x;
        for (size_t i = 0; i < scene->source_count; i++)
            draw(scene, &self, &scene->sources[i], column);
    }
    figure->note = qd_figure_text(
        figure, "Amplitudes from t = %.6g to %.6g.%s%s", scene->start, scene->stop,
        self.is_interpolated ? " Taken as linear between rows." : "", qd_scene_overflow(scene));
    return QD_OK;
}
