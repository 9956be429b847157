#include "check/distributions.h"

#include "base/error.h"
#include "math/polynomial.h"
#include "system/selection.h"

#include <math.h>
#include <stdlib.h>

typedef QD_VECTOR(double) numbers;

enum {
    SIDES = 2,
    KINDS = QD_AT_REMOVAL + 1
};

/* What one run has of one prototype. */
typedef struct side {
    numbers times[KINDS];  /* of its events */
    numbers values[KINDS]; /* from the present row up to the next, one sample after the other */
    numbers sorted;        /* one column of those */
} side;

typedef struct comparison {
    const qd_distribution_test *test;
    size_t prototype;
    side sides[SIDES];
    qd_spool_reader readers[SIDES];
    bool lacks_memory;
} comparison;

/* ---- Events ---- */

static void list_events(comparison *self, int s) {
    for (qd_record record; qd_spool_read(&self->readers[s], &record);) {
        const qd_sample_head *head = record.content;
        if (record.kind == QD_SAMPLE && head->prototype == self->prototype &&
            head->kind != QD_AT_ROW && head->kind != QD_BEFORE_JUMP)
            self->lacks_memory |= !QD_PUSH(&self->sides[s].times[head->kind], head->time);
    }
    qd_spool_rewind(&self->readers[s]);
}

static size_t count_until(const numbers *times, double time) {
    size_t low = 0;
    for (size_t high = times->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (times->items[middle] <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static size_t gap_between(size_t a, size_t b) {
    return a > b ? a - b : b - a;
}

/* The m of the header. A lead that is older than the shift excuses nothing. */
static size_t count_unmatched(const comparison *self, double time) {
    size_t unmatched = 0;
    for (int kind = 0; kind < KINDS; kind++) {
        const numbers *a = &self->sides[0].times[kind], *b = &self->sides[1].times[kind];
        double from = time - self->test->shift, to = time + self->test->shift;
        size_t lead = gap_between(count_until(a, time), count_until(b, time));
        size_t near =
            count_until(a, to) - count_until(a, from) + count_until(b, to) - count_until(b, from);
        unmatched += lead < near ? lead : near;
    }
    return unmatched;
}

/* ---- Rows ---- */

/* Gathers the samples up to the next row, and returns its time; NaN if there is none. */
static double read_to_next_row(comparison *self, int s) {
    numbers *values = self->sides[s].values;
    for (int kind = 0; kind < KINDS; kind++)
        values[kind].count = 0;
    for (qd_record record; qd_spool_read(&self->readers[s], &record);) {
        if (record.kind == QD_ROW)
            return qd_record_time(&record);
        qd_sample sample = record.kind == QD_SAMPLE ? qd_sample_in(&record) : (qd_sample){0};
        if (sample.prototype == self->prototype)
            for (size_t k = 0; k < sample.count; k++)
                self->lacks_memory |= !QD_PUSH(&values[sample.kind], sample.values[k]);
    }
    return NAN;
}

static int compare_numbers(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* What has no value is left out. */
static void sort_column(comparison *self, side *run, qd_sample_kind kind, size_t column,
                        size_t width) {
    const numbers *values = &run->values[kind];
    run->sorted.count = 0;
    for (size_t at = column; at < values->count; at += width)
        if (!isnan(values->items[at]))
            self->lacks_memory |= !QD_PUSH(&run->sorted, values->items[at]);
    if (run->sorted.count > 1)
        qsort(run->sorted.items, run->sorted.count, sizeof(double), compare_numbers);
}

static double distance_between(const numbers *a, const numbers *b, size_t unmatched) {
    if (gap_between(a->count, b->count) > unmatched)
        return INFINITY;
    double distance = 0;
    for (size_t k = unmatched; k < a->count; k++)
        distance = qd_max(b->items[k - unmatched] - a->items[k], distance);
    for (size_t k = unmatched; k < b->count; k++)
        distance = qd_max(a->items[k - unmatched] - b->items[k], distance);
    return distance;
}

static void compare_samples(comparison *self, qd_sample_kind kind, size_t unmatched, double after) {
    const qd_distribution_test *test = self->test;
    size_t first = qd_first_column_of(test->layout, self->prototype);
    size_t width = test->layout->prototypes[self->prototype].column_count;
    for (size_t column = 0; column < width; column++) {
        for (int s = 0; s < SIDES; s++)
            sort_column(self, &self->sides[s], kind, column, width);
        test->note(test->context, first + column,
                   distance_between(&self->sides[0].sorted, &self->sides[1].sorted, unmatched),
                   after);
    }
}

static void compare_rows(comparison *self) {
    double after = self->test->layout->settings->start, until = self->test->until;
    read_to_next_row(self, 0);
    for (double time = read_to_next_row(self, 1); time <= until && !self->lacks_memory;) {
        read_to_next_row(self, 0);
        double next = read_to_next_row(self, 1);
        size_t unmatched = count_unmatched(self, time);
        compare_samples(self, QD_AT_ROW, unmatched, after);
        if (next <= until) {
            unmatched += count_unmatched(self, next);
            compare_samples(self, QD_AT_BIRTH, unmatched, time);
            compare_samples(self, QD_AT_REMOVAL, unmatched, time);
        }
        after = time;
        time = next;
    }
}

static qd_status compare_prototype(const qd_distribution_test *test, size_t prototype,
                                   qd_error *error) {
    comparison self = {test, prototype,
                       .readers = {{.spool = test->spools[0]}, {.spool = test->spools[1]}}};
    for (int s = 0; s < SIDES; s++)
        list_events(&self, s);
    compare_rows(&self);
    qd_status status = self.lacks_memory ? qd_out_of_memory(error) : QD_OK;
    for (int s = 0; s < SIDES; s++) {
        status = qd_spool_close(&self.readers[s], status, error);
        for (int kind = 0; kind < KINDS; kind++) {
            free(self.sides[s].times[kind].items);
            free(self.sides[s].values[kind].items);
        }
        free(self.sides[s].sorted.items);
    }
    return status;
}

qd_status qd_compare_distributions(const qd_distribution_test *test, qd_error *error) {
    for (size_t i = 0; i < test->layout->prototype_count; i++)
        QD_TRY(compare_prototype(test, i, error));
    return QD_OK;
}
