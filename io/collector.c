#include "base/error.h"
#include "system/selection.h"

#include <assert.h>
#include <inttypes.h>
#include <qdevs/collector.h>
#include <stdlib.h>
#include <string.h>

struct qd_collector {
    qd_recorder recorder;
    qd_collection collection;
    qd_arena arena;
    double *times, *values;
    uint64_t capacity; /* in rows */
};

static void forget(qd_collector *self) {
    qd_arena_free(&self->arena);
    free(self->times);
    *self = (qd_collector){.recorder = self->recorder};
}

/* All the room is taken at once, so that a run that cannot fit is refused before it starts. */
static qd_status begin(void *context, const qd_layout *layout, qd_error *error) {
    qd_collector *self = context;
    forget(self);
    self->capacity = layout->row_count + 1; /* a run that ends early adds one off the grid */
    self->times = reallocarray(NULL, self->capacity, (layout->column_count + 1) * sizeof(double));
    qd_layout copy = qd_copy_layout(layout, &self->arena);
    if (!self->times || self->arena.exhausted)
        return qd_fail(error, QD_NO_MEMORY,
                       "%" PRIu64 " rows of %zu values do not fit in memory; record fewer "
                       "variables, or at a longer interval",
                       layout->row_count, layout->column_count);
    self->values = self->times + self->capacity;
    copy.row_count = 0;
    self->collection = (qd_collection){copy, self->times, self->values};
    return QD_OK;
}

static qd_status take_row(void *context, double time, const double *values, qd_error *error) {
    (void)error;
    qd_collector *self = context;
    qd_layout *layout = &self->collection.layout;
    assert(layout->row_count < self->capacity);
    self->times[layout->row_count] = time;
    if (layout->column_count > 0)
        memcpy(self->values + layout->row_count * layout->column_count, values,
               layout->column_count * sizeof *values);
    layout->row_count++;
    return QD_OK;
}

qd_collector *qd_collector_new(void) {
    qd_collector *self = calloc(1, sizeof *self);
    if (self)
        self->recorder = (qd_recorder){self, .begin = begin, .row = take_row, .restart = begin};
    return self;
}

void qd_collector_free(qd_collector *collector) {
    if (collector)
        forget(collector);
    free(collector);
}

const qd_recorder *qd_collector_recorder(const qd_collector *collector) {
    return &collector->recorder;
}

const qd_collection *qd_collected(const qd_collector *collector) {
    return &collector->collection;
}
