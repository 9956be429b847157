/* Generators of jobs: periodic, random, and by a timetable. */
#include "math/ticks.h"
#include "part.h"

#include <math.h>
#include <qdevs/discrete.h>
#include <stdlib.h>

typedef struct source {
    uint64_t sent;
    uint64_t next;   /* tick or row */
    bool has_values; /* other than 0 */
    qd_generator generator;
    qd_ticks ticks;
    size_t row_count;
    qd_arrival rows[];
} source;

/* What takes a double or a signal, as a reset does, gets the signal unless jobs have values. */
static const qd_port value_first[] = {
    QD_PORT("out", qd_job), QD_PORT("out", double), QD_SIGNAL("out"), {0}};
static const qd_port signal_first[] = {
    QD_PORT("out", qd_job), QD_SIGNAL("out"), QD_PORT("out", double), {0}};

static const qd_atomic_type source_type = {
    .state_size = sizeof(source),
    .probes = QD_PROBES({"count", .member = QD_MEMBER(source, sent)}),
    .self_contained = true,
};

static void send_job(source *self, qd_context *context, double value, int priority, uint32_t kind) {
    qd_job job = {self->sent++, qd_now(context), value, priority, kind};
    QD_SEND(context, 0, job);
    QD_SEND(context, self->has_values ? 1 : 2, value);
    qd_send_signal(context, self->has_values ? 2 : 1);
}

static void start_generator(void *state, qd_context *context) {
    source *self = state;
    const qd_generator *generator = &self->generator;
    double origin = qd_origin(context);
    if (qd_is_fixed(generator->interval)) {
        self->ticks = qd_ticks_make(generator->first, generator->interval.parameters[0], origin);
        self->next = qd_ticks_reaching(&self->ticks, qd_now(context));
        qd_hold_until(context, qd_tick(&self->ticks, self->next));
    } else {
        double pause = fmax(0, qd_time_since(generator->first, origin) - qd_now(context));
        qd_hold_until(context, pause + qd_draw_end(context, generator->interval, 1));
    }
}

static void generate(void *state, qd_context *context, qd_bag bag) {
    (void)bag;
    source *self = state;
    const qd_generator *generator = &self->generator;
    send_job(self, context, qd_random_from(context, generator->value), generator->priority,
             generator->kind);
    if (self->sent == generator->count)
        return;
    qd_hold_until(context, qd_is_fixed(generator->interval)
                               ? qd_tick(&self->ticks, ++self->next)
                               : qd_draw_end(context, generator->interval, 1));
}

qd_id qd_add_generator(qd_model *model, qd_id parent, const char *name, qd_generator generator) {
    if (!qd_check_duration(model, name, "interval", generator.interval) ||
        !qd_check_distribution(model, name, "value", generator.value))
        return (qd_id){0};
    if (qd_is_left_out(generator.interval))
        return qd_refuse_part(model, name, "a fixed interval must be positive");
    if (!isfinite(generator.first))
        return qd_refuse_part(model, name, "the first time must be finite");
    qd_atomic_type type = source_type;
    type.start = start_generator;
    type.react = generate;
    source self = {.generator = generator, .has_values = !qd_is_left_out(generator.value)};
    type.outputs = self.has_values ? value_first : signal_first;
    return qd_add_atomic(model, parent, name, &type, &self);
}

static double time_of_next_row(const source *self, const qd_context *context) {
    if (self->next == self->row_count)
        return INFINITY;
    return qd_time_since(self->rows[self->next].time, qd_origin(context));
}

static void start_timetable(void *state, qd_context *context) {
    source *self = state;
    while (time_of_next_row(self, context) < qd_now(context))
        self->next++;
    qd_hold_until(context, time_of_next_row(self, context));
}

static void send_due_rows(void *state, qd_context *context, qd_bag bag) {
    (void)bag;
    source *self = state;
    while (time_of_next_row(self, context) <= qd_now(context)) {
        const qd_arrival *row = &self->rows[self->next++];
        send_job(self, context, row->value, row->priority, row->kind);
    }
    qd_hold_until(context, time_of_next_row(self, context));
}

qd_id qd_add_timetable(qd_model *model, qd_id parent, const char *name, const qd_arrival *rows,
                       size_t count) {
    if (!rows && count > 0)
        return qd_refuse_part(model, name, "the rows are missing");
    for (size_t i = 0; i < count; i++)
        if (!isfinite(rows[i].time) || (i > 0 && rows[i].time < rows[i - 1].time))
            return qd_refuse_part(model, name, "the time of row %zu, %g, is out of order", i,
                                  rows[i].time);
    qd_atomic_type type = source_type;
    type.start = start_timetable;
    type.react = send_due_rows;
    source *self = qd_new_state(model, name, &type, sizeof *self, count, sizeof *rows);
    if (!self)
        return (qd_id){0};
    for (; self->row_count < count; self->row_count++) {
        self->rows[self->row_count] = rows[self->row_count];
        self->has_values |= rows[self->row_count].value != 0;
    }
    type.outputs = self->has_values ? value_first : signal_first;
    qd_id id = qd_add_atomic(model, parent, name, &type, self);
    free(self);
    return id;
}
