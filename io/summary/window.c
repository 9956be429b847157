/* The mean, the RMS, the extremes and the harmonics of columns, segment by segment. */
#include "h5/play.h"
#include "math/polynomial.h"
#include "summary/segments.h"
#include "system/selection.h"
#include "system/system.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>
#include <qdevs/statistics.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_HARMONICS = 10,
    NODE_PAIRS = 3,
};

/* Gauss and Legendre's rule of six points on [-1, 1] is exact for the square of a quintic. With a
 * harmonic that turns by up to `widest_angle` it errs by less than 1e-12. */
static const double nodes[NODE_PAIRS] = {0.2386191860831969086, 0.6612093864662645137,
                                         0.9324695142031520278};
static const double weights[NODE_PAIRS] = {0.4679139345726910474, 0.3607615730481386076,
                                           0.1713244923791703450};
static const double widest_angle = 0.5;
/* Of the highest harmonic in the window, which then takes some seconds for each column. */
static const double most_cycles = 1e6;

/* Integrals of the values less the first, so that a large offset costs no digits. */
typedef struct integrals {
    double first, span, sum, squares;
    double complex *harmonics;
} integrals;

typedef struct stored_summary {
    qd_window_summary summary;
    qd_arena arena;
    double angular_frequency;
    qd_column_summary *columns;
    integrals *integrals;
} stored_summary;

static void consider(qd_column_summary *column, const qd_segment *segment, double offset) {
    double value = qd_polynomial_at(segment->coefficients, QD_MAX_DEGREE, offset);
    if (value < column->least) {
        column->least = value;
        column->least_at = segment->time + offset;
    }
    if (value > column->greatest) {
        column->greatest = value;
        column->greatest_at = segment->time + offset;
    }
}

static double bisect(const double *c, int degree, double low, double high) {
    bool rises = qd_polynomial_at(c, degree, low) < 0;
    for (int bit = 0; bit < 53; bit++) {
        double middle = (low + high) / 2;
        *((qd_polynomial_at(c, degree, middle) < 0) == rises ? &low : &high) = middle;
    }
    return high;
}

/* Writes where the slope changes its sign within [0, span], and returns how often. It does so once
 * at most between two of its own turning points. */
static int find_turns(const double *c, int degree, double span, double *turns) {
    if (degree < 2)
        return 0;
    double slope[QD_MAX_DEGREE], ends[QD_MAX_DEGREE + 1] = {0};
    for (int k = 0; k < degree; k++)
        slope[k] = (k + 1) * c[k + 1];
    int stretches = 1 + find_turns(slope, degree - 1, span, ends + 1), count = 0;
    ends[stretches] = span;
    for (int i = 0; i < stretches; i++)
        if ((qd_polynomial_at(slope, degree - 1, ends[i]) < 0) !=
            (qd_polynomial_at(slope, degree - 1, ends[i + 1]) < 0))
            turns[count++] = bisect(slope, degree - 1, ends[i], ends[i + 1]);
    return count;
}

static void find_extremes(qd_column_summary *column, const qd_segment *segment, double span) {
    double turns[QD_MAX_DEGREE];
    int count = find_turns(segment->coefficients, QD_MAX_DEGREE, span, turns);
    consider(column, segment, 0);
    for (int i = 0; i < count; i++)
        consider(column, segment, turns[i]);
    consider(column, segment, span);
}

static void add_node(const stored_summary *self, const qd_segment *segment, double offset,
                     double weight) {
    integrals *of = &self->integrals[segment->column];
    double value = qd_polynomial_at(segment->coefficients, QD_MAX_DEGREE, offset) - of->first;
    of->sum += weight * value;
    of->squares += weight * value * value;
    if (self->summary.harmonic_count == 0)
        return;
    double complex turn = cexp(-I * self->angular_frequency * (segment->time + offset));
    double complex term = weight * value;
    for (size_t k = 0; k < self->summary.harmonic_count; k++)
        of->harmonics[k] += term *= turn;
}

static void add_segment(void *context, const qd_segment *segment, double span, bool is_exact) {
    const stored_summary *self = context;
    qd_column_summary *column = &self->columns[segment->column];
    integrals *of = &self->integrals[segment->column];
    column->is_exact &= is_exact || span == 0;
    find_extremes(column, segment, span);
    if (of->span == 0)
        of->first = segment->coefficients[0];
    of->span += span;
    double angle = self->angular_frequency * (double)self->summary.harmonic_count * span;
    size_t parts = 1 + (size_t)(angle / widest_angle);
    double half = span / (double)(2 * parts);
    for (size_t part = 0; part < parts; part++)
        for (int i = 0; i < NODE_PAIRS; i++) {
            double middle = (double)(2 * part + 1) * half;
            add_node(self, segment, middle - nodes[i] * half, weights[i] * half);
            add_node(self, segment, middle + nodes[i] * half, weights[i] * half);
        }
}

static void conclude_column(stored_summary *self, const integrals *of, qd_column_summary *column) {
    double shift = of->sum / of->span, variance = of->squares / of->span - shift * shift;
    variance = variance < 0 ? 0 : variance;
    column->mean = of->first + shift;
    column->rms = hypot(column->mean, sqrt(variance));
    column->distortion = NAN;
    qd_harmonic *harmonics = QD_NEW(&self->arena, qd_harmonic, self->summary.harmonic_count);
    if (!harmonics || self->summary.harmonic_count == 0)
        return;
    for (size_t k = 0; k < self->summary.harmonic_count; k++)
        harmonics[k] = (qd_harmonic){2 * cabs(of->harmonics[k]) / of->span, carg(of->harmonics[k])};
    column->harmonics = harmonics;
    double excess = 2 * variance / pow(harmonics->amplitude, 2) - 1;
    column->distortion = excess < 0 ? 0 : sqrt(excess);
}

static qd_status cut_to_periods(stored_summary *self, const qd_window *window, qd_error *error) {
    qd_window_summary *summary = &self->summary;
    const double rounding = 1e-9; /* 0.1 - 0.08 is a period of 50 Hz */
    double periods = floor((summary->stop - summary->start) * window->fundamental + rounding);
    summary->harmonic_count = window->harmonic_count ? window->harmonic_count : DEFAULT_HARMONICS;
    if (!(periods >= 1))
        return qd_fail(error, QD_REFUSED,
                       "the window from %.15g to %.15g holds no whole period of the frequency %g",
                       summary->start, summary->stop, window->fundamental);
    if (summary->harmonic_count > QD_MAX_HARMONICS ||
        periods * (double)summary->harmonic_count > most_cycles)
        return qd_fail(error, QD_REFUSED,
                       "the limits are %d harmonics, and %.0f cycles of the highest in the window",
                       QD_MAX_HARMONICS, most_cycles);
    summary->start = fmax(summary->start, summary->stop - periods / window->fundamental);
    self->angular_frequency = 2 * M_PI * window->fundamental;
    return QD_OK;
}

static qd_status set_window(stored_summary *self, const qd_result *result, const qd_window *window,
                            qd_error *error) {
    const qd_contents *contents = &result->contents;
    qd_window_summary *summary = &self->summary;
    if (window->run >= contents->run_count || contents->layout.row_count == 0)
        return qd_fail(error, QD_REFUSED, "%s has no rows of run %" PRIu64, contents->path,
                       window->run);
    double first = 0, last = 0;
    if (!qd_h5_read_column(result->times, 0, 0, 1, &first))
        return qd_result_damaged(result, "its times", error);
    QD_TRY(qd_result_last_time(result, &last, error));
    bool is_whole = window->start == 0 && window->stop == 0;
    summary->start = is_whole ? first : fmax(first, window->start);
    summary->stop = is_whole ? last : fmin(last, window->stop);
    if (!(summary->start < summary->stop))
        return qd_fail(error, QD_REFUSED,
                       "%s runs from %.15g to %.15g, which leaves no window of time",
                       contents->path, first, last);
    return window->fundamental != 0 ? cut_to_periods(self, window, error) : QD_OK;
}

static void name_columns(stored_summary *self, const qd_layout *layout) {
    qd_column_summary *column = self->columns;
    for (size_t i = 0; i < layout->selection_count; i++) {
        const qd_selection *selection = &layout->selections[i];
        const char *unit = selection->variable->unit;
        unit = qd_arena_text(&self->arena, unit, strlen(unit));
        for (uint32_t k = 0; k < selection->count; k++) {
            qd_name name;
            qd_element_name(selection->variable, qd_selected_element(selection, k), name.text,
                            sizeof name.text);
            self->integrals[column - self->columns].harmonics =
                QD_NEW(&self->arena, double complex, self->summary.harmonic_count);
            *column++ =
                (qd_column_summary){qd_arena_text(&self->arena, name.text, strlen(name.text)), unit,
                                    .least = INFINITY, .greatest = -INFINITY, .is_exact = true};
        }
    }
}

static qd_status summarize(stored_summary *self, const qd_result *result, const qd_window *window,
                           qd_error *error) {
    qd_window_summary *summary = &self->summary;
    qd_layout layout;
    QD_TRY(set_window(self, result, window, error));
    QD_TRY(qd_result_select(result, window->record, &self->arena, &layout, error));
    summary->column_count = layout.column_count;
    summary->columns = self->columns = QD_NEW(&self->arena, qd_column_summary, layout.column_count);
    self->integrals = QD_NEW(&self->arena, integrals, layout.column_count);
    if (!self->arena.exhausted)
        name_columns(self, &layout);
    if (self->arena.exhausted)
        return qd_out_of_memory(error);
    QD_TRY(qd_walk_segments(&(qd_segment_walk){result, &layout, window->run, summary->start,
                                               summary->stop, add_segment, self},
                            error));
    for (size_t i = 0; i < layout.column_count; i++)
        conclude_column(self, &self->integrals[i], &self->columns[i]);
    return self->arena.exhausted ? qd_out_of_memory(error) : QD_OK;
}

qd_window_summary *qd_summarize(const qd_result *result, const qd_window *window, qd_error *error) {
    stored_summary *self = calloc(1, sizeof *self);
    if (!self) {
        qd_out_of_memory(error);
        return NULL;
    }
    if (summarize(self, result, window ? window : &(qd_window){0}, error) == QD_OK)
        return &self->summary;
    qd_window_summary_free(&self->summary);
    return NULL;
}

void qd_window_summary_free(qd_window_summary *summary) {
    stored_summary *self = (stored_summary *)summary;
    if (self)
        qd_arena_free(&self->arena);
    free(self);
}
