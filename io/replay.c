/* Replaying a result within a span of time, on its own grid or on another. */
#include "base/vector.h"
#include "h5/play.h"
#include "math/ticks.h"
#include "system/selection.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double max_rows = 1e12;

typedef struct knot {
    double time, value;
} knot;

/* A column between two stored rows. */
typedef struct course {
    const qd_variable *variable;
    knot left, right;
    bool has_segment;
    qd_segment segment;
} course;

/* A jump or a segment that waits for the stored row after it. */
typedef struct happening {
    qd_segment segment; /* of a jump, only the time and the column */
    bool is_jump;
    double before, after;
    knot following; /* where the column heads after a jump */
} happening;

typedef struct resampler {
    const qd_recorder *recorder;
    qd_replay *replay;
    qd_layout layout;
    qd_settings settings;
    qd_arena arena;
    qd_summary summary;

    qd_ticks ticks;
    uint64_t tick;
    double slack; /* times that differ by less are the same but for rounding */
    course *courses;
    double *row, *last_values, last_time;
    QD_VECTOR(happening) waiting;
    bool omits_jumps; /* the result does */
} resampler;

static bool is_wanted(const resampler *self, double time) {
    return time >= self->settings.start - self->slack && time <= self->settings.stop + self->slack;
}

static qd_status pass_row(void *context, double time, const double *values, qd_error *error) {
    resampler *self = context;
    const qd_recorder *recorder = self->recorder;
    if (!is_wanted(self, time))
        return QD_OK;
    self->summary.rows++;
    self->summary.end_time = time;
    return recorder->row ? recorder->row(recorder->self, time, values, error) : QD_OK;
}

static qd_status pass_jump(void *context, const qd_jump *jump, qd_error *error) {
    const resampler *self = context;
    const qd_recorder *recorder = self->recorder;
    bool wanted = recorder->jump && is_wanted(self, jump->time);
    return wanted ? recorder->jump(recorder->self, jump, error) : QD_OK;
}

static qd_status pass_segment(void *context, const qd_segment *segment, qd_error *error) {
    const resampler *self = context;
    const qd_recorder *recorder = self->recorder;
    bool wanted = recorder->segment && is_wanted(self, segment->time);
    return wanted ? recorder->segment(recorder->self, segment, error) : QD_OK;
}

static qd_status pass_sample(void *context, const qd_sample *sample, qd_error *error) {
    const resampler *self = context;
    return is_wanted(self, sample->time) ? qd_pass_sample(sample, self->recorder, error) : QD_OK;
}

static qd_status hold(resampler *self, happening item, qd_error *error) {
    return QD_PUSH(&self->waiting, item) ? QD_OK : qd_out_of_memory(error);
}

static qd_status hold_jump(void *context, const qd_jump *jump, qd_error *error) {
    happening item = {{.time = jump->time, .column = jump->column},
                      .is_jump = true,
                      .before = jump->before,
                      .after = jump->after};
    return hold(context, item, error);
}

static qd_status hold_segment(void *context, const qd_segment *segment, qd_error *error) {
    return hold(context, (happening){.segment = *segment}, error);
}

/* Points each column at its first jump, each jump at the next, and the last at the stored row. */
static void link_knots(resampler *self, double time, const double *values) {
    for (size_t i = 0; i < self->layout.column_count; i++) {
        self->courses[i].left = (knot){self->last_time, self->last_values[i]};
        self->courses[i].right = (knot){time, values[i]};
    }
    for (size_t i = self->waiting.count; i-- > 0;) {
        happening *item = &self->waiting.items[i];
        knot *right = &self->courses[item->segment.column].right;
        item->following = *right;
        if (item->is_jump)
            *right = (knot){item->segment.time, item->before};
    }
}

static qd_status apply(resampler *self, const happening *item, qd_error *error) {
    const qd_segment *segment = &item->segment;
    course *column = &self->courses[segment->column];
    if (!item->is_jump) {
        column->segment = *segment;
        column->has_segment = true;
        return pass_segment(self, segment, error);
    }
    column->left = (knot){segment->time, item->after};
    column->right = item->following;
    return pass_jump(self, &(qd_jump){segment->time, segment->column, item->before, item->after},
                     error);
}

static qd_status apply_until(resampler *self, size_t *applied, double time, qd_error *error) {
    const happening *items = self->waiting.items;
    while (*applied < self->waiting.count && items[*applied].segment.time <= time)
        QD_TRY(apply(self, &items[(*applied)++], error));
    return QD_OK;
}

static double value_at(const resampler *self, const course *column, double time) {
    if (column->has_segment) {
        double value = 0;
        for (int k = QD_MAX_DEGREE; k >= 0; k--)
            value = value * (time - column->segment.time) + column->segment.coefficients[k];
        return value;
    }
    knot left = column->left, right = column->right;
    bool holds = column->variable->variability != QD_CONTINUOUS || right.time <= left.time;
    if ((!holds || self->omits_jumps) && !self->replay->interpolated)
        self->replay->interpolated = column->variable;
    if (holds)
        return left.value;
    return left.value + (right.value - left.value) * (time - left.time) / (right.time - left.time);
}

/* Passes on the rows of the new grid up to a stored one. */
static qd_status resample_row(void *context, double time, const double *values, qd_error *error) {
    resampler *self = context;
    size_t applied = 0, count = self->layout.column_count;
    /* The rows of a resumed run, or of a fit, may begin long after the start. */
    if (self->last_time == -INFINITY && qd_tick(&self->ticks, self->tick) < time)
        self->tick = qd_ticks_reaching(&self->ticks, time - self->slack);
    link_knots(self, time, values);
    double end = fmin(time - self->slack, self->settings.stop + self->slack);
    for (double due; (due = qd_tick(&self->ticks, self->tick)) < end; self->tick++) {
        QD_TRY(apply_until(self, &applied, due + self->slack, error));
        for (size_t i = 0; i < count; i++)
            self->row[i] = value_at(self, &self->courses[i], due);
        QD_TRY(pass_row(self, due, self->row, error));
    }
    QD_TRY(apply_until(self, &applied, INFINITY, error));
    self->waiting.count = 0;
    self->last_time = time;
    memcpy(self->last_values, values, count * sizeof *values);
    double due = qd_tick(&self->ticks, self->tick);
    if (due > time + self->slack)
        return QD_OK;
    self->tick++;
    return pass_row(self, due, values, error);
}

static qd_status prepare_grid(resampler *self, double origin, qd_error *error) {
    const qd_layout *layout = &self->layout;
    double interval = self->settings.interval = self->replay->interval;
    double rows = (self->settings.stop - self->settings.start) / interval;
    if (!(interval > 4 * self->slack && rows < max_rows))
        return qd_fail(error, QD_REFUSED, "an interval of %g is too short for this run", interval);
    self->layout.row_count = (uint64_t)rows + 1;
    self->ticks = qd_ticks_make(origin, interval, 0);
    self->tick = qd_ticks_reaching(&self->ticks, self->settings.start - self->slack);
    self->last_time = -INFINITY;
    course *next = self->courses = QD_NEW(&self->arena, course, layout->column_count);
    self->row = QD_NEW(&self->arena, double, layout->column_count);
    self->last_values = QD_NEW(&self->arena, double, layout->column_count);
    if (self->arena.exhausted)
        return qd_out_of_memory(error);
    for (size_t i = 0; i < layout->selection_count; i++)
        for (uint32_t k = 0; k < layout->selections[i].count; k++)
            (next++)->variable = layout->selections[i].variable;
    return QD_OK;
}

static qd_status prepare(resampler *self, const qd_result *result, qd_error *error) {
    const qd_replay *replay = self->replay;
    const qd_contents *contents = &result->contents;
    qd_settings *settings = &self->settings;
    if (replay->run >= contents->run_count)
        return qd_fail(error, QD_REFUSED, "%s has %" PRIu64 " runs, counted from 0", contents->path,
                       contents->run_count);
    QD_TRY((self->recorder->sample ? qd_result_select_with_samples : qd_result_select)(
        result, replay->record, &self->arena, &self->layout, error));
    self->layout.settings = settings;
    self->omits_jumps = contents->omits_jumps;
    settings->record = replay->record ? replay->record : settings->record;
    self->slack = 0x1p-51 * fmax(fabs(settings->start), fabs(settings->stop));
    if (replay->start != 0 || replay->stop != 0) {
        settings->start = fmax(settings->start, replay->start);
        settings->stop = fmin(settings->stop, replay->stop);
    }
    if (!(settings->start <= settings->stop))
        return qd_fail(error, QD_REFUSED,
                       "%s runs from %.15g to %.15g, outside the times asked for", contents->path,
                       result->settings.start, result->settings.stop);
    return replay->interval == 0 ? QD_OK : prepare_grid(self, result->settings.start, error);
}

static qd_status play(resampler *self, const qd_result *result, qd_error *error) {
    const qd_recorder *outer = self->recorder;
    qd_layout stored = self->layout;
    stored.row_count = result->contents.layout.row_count;
    qd_recorder inner = {self, .row = pass_row, .jump = outer->jump ? pass_jump : NULL,
                         .segment = outer->segment ? pass_segment : NULL};
    if (self->courses)
        inner =
            (qd_recorder){self, .row = resample_row, .jump = hold_jump, .segment = hold_segment};
    inner.sample = outer->sample ? pass_sample : NULL;
    QD_TRY(qd_result_play(result, &stored, self->replay->run, self->settings.stop, &inner, error));
    bool ends_off_grid =
        self->courses && stored.row_count > 0 &&
        (!self->summary.rows || self->summary.end_time < self->last_time - self->slack);
    return ends_off_grid ? pass_row(self, self->last_time, self->last_values, error) : QD_OK;
}

static qd_status record(resampler *self, const qd_result *result, qd_error *error) {
    const qd_recorder *recorder = self->recorder;
    if (recorder->begin)
        QD_TRY(recorder->begin(recorder->self, &self->layout, error));
    QD_TRY(play(self, result, error));
    return recorder->end ? recorder->end(recorder->self, &self->summary, error) : QD_OK;
}

qd_status qd_result_replay(const qd_result *result, qd_replay *replay, const qd_recorder *recorder,
                           qd_error *error) {
    qd_replay everything = {0};
    resampler self = {.recorder = recorder,
                      .replay = replay ? replay : &everything,
                      .settings = result->settings,
                      .summary = result->contents.summary};
    self.summary.rows = 0;
    self.replay->interpolated = NULL;
    qd_status status = prepare(&self, result, error);
    if (status == QD_OK)
        status = record(&self, result, error);
    free(self.waiting.items);
    qd_arena_free(&self.arena);
    return status;
}

typedef struct collector {
    double *next;
    size_t width; /* 0 for the times */
} collector;

static qd_status note_width(void *context, const qd_layout *layout, qd_error *error) {
    ((collector *)context)->width = layout->column_count;
    if (layout->selection_count > 1)
        return qd_fail(error, QD_REFUSED, "'%s' names several variables", layout->settings->record);
    return QD_OK;
}

static qd_status collect(void *context, double time, const double *values, qd_error *error) {
    (void)error;
    collector *self = context;
    if (self->width == 0)
        *self->next++ = time;
    else
        self->next = mempcpy(self->next, values, self->width * sizeof *values);
    return QD_OK;
}

qd_status qd_result_read(const qd_result *result, const char *name, double *values,
                         qd_error *error) {
    collector self = {0};
    self.next = values;
    qd_recorder recorder = {&self, .begin = note_width, .row = collect};
    return qd_result_replay(result, &(qd_replay){.record = name}, &recorder, error);
}
