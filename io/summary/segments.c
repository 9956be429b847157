#include "summary/segments.h"

#include "h5/play.h"
#include "math/polynomial.h"

#include <math.h>

typedef struct course {
    qd_segment open; /* which has yet to end; its time is NaN before the first */
    bool is_stored, holds;
} course;

typedef struct walker {
    const qd_segment_walk *walk;
    course *courses;
    double last_time;
} walker;

/* Ends the open segment at `time`, where a linear one comes to `value`. */
static void close_segment(const walker *self, course *column, double time, double value) {
    const qd_segment_walk *walk = self->walk;
    qd_segment segment = column->open;
    double from = fmax(segment.time, walk->start), until = fmin(time, walk->stop);
    if (isnan(segment.time) || from > until || (from == until && segment.time != walk->stop))
        return;
    if (!column->is_stored && !column->holds && time > segment.time)
        segment.coefficients[1] = (value - segment.coefficients[0]) / (time - segment.time);
    qd_polynomial_shift(segment.coefficients, QD_MAX_DEGREE, from - segment.time,
                        segment.coefficients);
    segment.time = from;
    bool has_jumps = !walk->result->contents.is_sweep && !walk->result->contents.omits_jumps;
    walk->visit(walk->context, &segment, until - from,
                column->is_stored || (column->holds && has_jumps));
}

static void take_knot(const walker *self, qd_jump knot) {
    course *column = &self->courses[knot.column];
    if (column->is_stored)
        return;
    close_segment(self, column, knot.time, knot.before);
    column->open = (qd_segment){knot.time, knot.column, .coefficients = {knot.after}};
}

static qd_status take_row(void *context, double time, const double *values, qd_error *error) {
    (void)error;
    walker *self = context;
    for (uint32_t i = 0; i < self->walk->layout->column_count; i++)
        take_knot(self, (qd_jump){time, i, values[i], values[i]});
    self->last_time = time;
    return QD_OK;
}

static qd_status take_jump(void *context, const qd_jump *jump, qd_error *error) {
    (void)error;
    take_knot(context, *jump);
    return QD_OK;
}

static qd_status take_segment(void *context, const qd_segment *segment, qd_error *error) {
    (void)error;
    const walker *self = context;
    course *column = &self->courses[segment->column];
    close_segment(self, column, segment->time, segment->coefficients[0]);
    column->open = *segment;
    column->is_stored = true;
    return QD_OK;
}

qd_status qd_walk_segments(const qd_segment_walk *walk, qd_error *error) {
    const qd_layout *layout = walk->layout;
    qd_arena arena = {0};
    walker self = {walk, QD_NEW(&arena, course, layout->column_count), -INFINITY};
    if (!self.courses)
        return qd_out_of_memory(error);
    course *next = self.courses;
    for (size_t i = 0; i < layout->selection_count; i++)
        for (uint32_t k = 0; k < layout->selections[i].count; k++)
            *next++ =
                (course){.open.time = NAN,
                         .holds = layout->selections[i].variable->variability != QD_CONTINUOUS};
    qd_recorder recorder = {&self, .row = take_row, .jump = take_jump, .segment = take_segment};
    qd_status status =
        qd_result_play(walk->result, layout, walk->run, walk->stop, &recorder, error);
    for (course *column = self.courses; status == QD_OK && column < next; column++)
        close_segment(&self, column, self.last_time, column->open.coefficients[0]);
    qd_arena_free(&arena);
    return status;
}
