/* Running one case of an ensemble into its record. */
#include "base/settings.h"
#include "h5/read.h"
#include "sweep/ensemble.h"
#include "system/selection.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_RECORD_MEBIBYTES = 1024
};

static uint64_t hash_of(const qd_table *table) {
    if (!table)
        return 0;
    uint64_t hash = qd_hash_numbers(0, table->times, table->row_count);
    hash = qd_hash_numbers(hash, table->values, table->row_count * table->column_count);
    for (size_t i = 0; i < table->column_count; i++)
        hash = qd_hash_text(hash, table->names[i]);
    return hash;
}

static void copy_layout(qd_ensemble *self, const qd_layout *layout) {
    qd_arena *arena = &self->arena;
    const qd_settings *settings = layout->settings;
    self->inputs_hash = qd_hash_mix(hash_of(settings->inputs), hash_of(self->cases.reference));
    self->settings = (qd_settings){.method = qd_arena_string(arena, settings->method),
                                   .rtol = settings->rtol,
                                   .atol = settings->atol,
                                   .start = settings->start,
                                   .stop = settings->stop,
                                   .interval = settings->interval,
                                   .record = qd_arena_string(arena, settings->record),
                                   .edition = settings->edition,
                                   .accuracy = settings->accuracy,
                                   .time_unit = qd_arena_string(arena, qd_time_unit(settings)),
                                   .first_date = settings->first_date};
    self->layout = qd_copy_layout(layout, arena);
    self->layout.settings = &self->settings;
    qd_grid grid = qd_grid_make(settings);
    self->times = QD_NEW(arena, double, layout->row_count);
    for (uint64_t row = 0; self->times && row < layout->row_count; row++)
        self->times[row] = qd_grid_time(&grid, row).absolute;
}

/* Ends the run before it has started. */
static qd_status learn_layout(void *context, const qd_layout *layout, qd_error *error) {
    qd_ensemble *self = context;
    double numbers = ((double)layout->row_count + 1) * ((double)layout->column_count + 1);
    if (numbers * sizeof(double) > 0x1p20 * MAX_RECORD_MEBIBYTES)
        return qd_fail(error, QD_REFUSED,
                       "one case would record more than the limit of %d MiB; record fewer "
                       "variables, or at a longer interval",
                       MAX_RECORD_MEBIBYTES);
    copy_layout(self, layout);
    if (self->arena.exhausted)
        return qd_out_of_memory(error);
    size_t count = qd_case_scalars(self) + (layout->row_count + 1) * layout->column_count + 1 +
                   layout->selection_count;
    self->record_size = sizeof(qd_case_record) + count * sizeof(double);
    return QD_INTERRUPTED;
}

/* Some cases may be faulty. If all of a spread of them are, the sweep is. */
static qd_status probe(qd_ensemble *self, qd_error *error) {
    const uint64_t most_tries = 16;
    const qd_cases *cases = &self->cases;
    double *values = QD_NEW(&self->arena, double, cases->name_count);
    if (!values)
        return qd_out_of_memory(error);
    qd_error fault = {QD_REFUSED, "there are no cases"};
    uint64_t tries = cases->count < most_tries ? cases->count : most_tries;
    for (uint64_t i = 0; i < tries && (fault.status == QD_REFUSED || fault.status == QD_STOPPED);
         i++) {
        uint64_t index = i == 0 ? 0 : (cases->count - 1) * i / (tries - 1);
        uint64_t seed = cases->describe(cases->context, index, values);
        qd_summary summary;
        cases->run(cases->context, values, seed, &(qd_recorder){self, .begin = learn_layout},
                   &summary, &fault);
        if (self->record_size > 0)
            return cases->reference ? qd_ensemble_aim(self, error) : QD_OK;
    }
    return qd_fail(error, fault.status, "%s", fault.message);
}

qd_ensemble *qd_ensemble_new(const qd_cases *cases, qd_error *error) {
    qd_ensemble *self = calloc(1, sizeof *self);
    if (self)
        self->cases = *cases;
    if ((self ? probe(self, error) : qd_out_of_memory(error)) == QD_OK)
        return self;
    qd_ensemble_free(self);
    return NULL;
}

void qd_ensemble_free(qd_ensemble *ensemble) {
    if (!ensemble)
        return;
    qd_h5_close(&ensemble->h5);
    if (ensemble->reason_type > 0)
        H5Tclose(ensemble->reason_type);
    qd_temp_file_leave(&ensemble->temp_file);
    qd_arena_free(&ensemble->arena);
    free(ensemble);
}

size_t qd_ensemble_record_size(const qd_ensemble *ensemble) {
    return ensemble->record_size;
}

static size_t place_of(size_t number) {
    return offsetof(qd_case_record, numbers) + number * sizeof(double);
}

qd_records qd_ensemble_records(const qd_ensemble *ensemble) {
    size_t scalars = qd_case_scalars(ensemble);
    return (qd_records){.layout = &ensemble->layout,
                        .times = ensemble->times,
                        .reason = offsetof(qd_case_record, reason),
                        .seed = place_of(QD_CASE_SEED),
                        .status = place_of(QD_CASE_STATUS),
                        .end = place_of(QD_CASE_END),
                        .steps = place_of(QD_CASE_STEPS),
                        .events = place_of(QD_CASE_EVENTS),
                        .values = place_of(QD_CASE_FACTS),
                        .misfit = place_of(QD_CASE_FACTS + ensemble->cases.name_count),
                        .last = place_of(scalars),
                        .rows = place_of(scalars + ensemble->layout.column_count)};
}

typedef struct capture {
    const qd_ensemble *ensemble;
    double *last, *rows;
    uint64_t row_count;
    bool is_off_grid;
} capture;

static bool have_same_columns(const qd_selection *a, const qd_selection *b) {
    bool same = a->count == b->count && a->variable->rank == b->variable->rank &&
                strcmp(a->variable->name, b->variable->name) == 0;
    /* Equally many elements of a matrix may have other subscripts. */
    for (uint32_t i = 0; same && a->variable->rank > 1 && i < a->count; i++) {
        uint32_t left = qd_selected_element(a, i), right = qd_selected_element(b, i);
        for (uint32_t axis = a->variable->rank - 1; same && axis > 0; axis--) {
            same = left % a->variable->extents[axis] == right % b->variable->extents[axis];
            left /= a->variable->extents[axis];
            right /= b->variable->extents[axis];
        }
        same &= left == right;
    }
    return same;
}

static qd_status check_layout(void *context, const qd_layout *layout, qd_error *error) {
    const qd_layout *expected = &((const capture *)context)->ensemble->layout;
    bool same = layout->selection_count == expected->selection_count;
    for (size_t i = 0; same && i < layout->selection_count; i++)
        same = have_same_columns(&layout->selections[i], &expected->selections[i]);
    if (same)
        return QD_OK;
    return qd_fail(
        error, QD_REFUSED,
        "its variables differ in size from the other cases'; record only those that all share");
}

static qd_status take_row(void *context, double time, const double *values, qd_error *error) {
    (void)error;
    capture *self = context;
    const qd_layout *layout = &self->ensemble->layout;
    self->is_off_grid =
        self->row_count == layout->row_count || time != self->ensemble->times[self->row_count];
    if (self->is_off_grid) {
        memcpy(self->last, values, layout->column_count * sizeof *values);
        return QD_OK;
    }
    double *variable = self->rows;
    for (size_t i = 0; i < layout->selection_count; i++) {
        size_t count = layout->selections[i].count;
        if (count == 1)
            variable[self->row_count] = *values;
        else
            memcpy(variable + self->row_count * count, values, count * sizeof *values);
        variable += layout->row_count * count;
        values += count;
    }
    self->row_count++;
    return QD_OK;
}

/* Notes the last values, and blanks the rows that the run did not reach. */
static void finish_capture(const capture *self) {
    const qd_layout *layout = &self->ensemble->layout;
    double *variable = self->rows, *last = self->last;
    for (size_t i = 0; i < layout->selection_count; i++) {
        size_t count = layout->selections[i].count, reached = self->row_count * count;
        for (size_t k = 0; k < count && !self->is_off_grid; k++)
            last[k] = reached > 0 ? variable[reached - count + k] : NAN;
        for (size_t k = reached; k < layout->row_count * count; k++)
            variable[k] = NAN;
        variable += layout->row_count * count;
        last += count;
    }
}

/* Cut between characters, and padded with zeros. */
static void note_reason(qd_case_record *record, const char *reason) {
    size_t length = strnlen(reason, sizeof record->reason - 1);
    while (length > 0 && ((unsigned char)reason[length] & 0xC0) == 0x80)
        length--;
    memset(record->reason, 0, sizeof record->reason);
    memcpy(record->reason, reason, length);
}

/* One for all that comes before the rows, then one for each variable's rows. */
static void add_checksums(const capture *self, uint64_t index, const double *numbers) {
    const qd_layout *layout = &self->ensemble->layout;
    const double *variable = self->rows;
    double *checksums = self->rows + layout->row_count * layout->column_count;
    uint64_t sum = qd_h5_add_to_sum(0, &(double){(double)index}, 1);
    *checksums++ =
        qd_h5_case_checksum(qd_h5_add_to_sum(sum, numbers, (size_t)(variable - numbers)));
    for (size_t i = 0; i < layout->selection_count; i++) {
        size_t size = layout->row_count * layout->selections[i].count;
        *checksums++ = qd_h5_case_checksum(qd_h5_add_to_sum(0, variable, size));
        variable += size;
    }
}

qd_status qd_ensemble_run(const qd_ensemble *ensemble, uint64_t index, void *record,
                          qd_error *error) {
    const qd_cases *cases = &ensemble->cases;
    qd_case_record *result = record;
    double *facts = result->numbers, *values = facts + QD_CASE_FACTS;
    capture self = {ensemble, .last = facts + qd_case_scalars(ensemble)};
    self.rows = self.last + ensemble->layout.column_count;
    uint64_t seed = cases->describe(cases->context, index, values);
    qd_recorder recorder = {&self, .begin = check_layout, .row = take_row};
    qd_summary summary = {0};
    qd_error fault;
    qd_status status = cases->run(cases->context, values, seed, &recorder, &summary, &fault);
    if (status != QD_OK && status != QD_STOPPED && status != QD_REFUSED)
        return qd_fail(error, status, "%s", fault.message);
    finish_capture(&self);
    note_reason(result, status == QD_OK ? summary.warning : fault.message);
    result->seconds = summary.setup_seconds + summary.simulate_seconds;
    facts[QD_CASE_SEED] = (double)seed;
    facts[QD_CASE_STATUS] = (status != QD_OK) + (status == QD_REFUSED);
    facts[QD_CASE_END] = self.row_count > 0 ? summary.end_time : NAN;
    facts[QD_CASE_STEPS] = (double)summary.steps;
    facts[QD_CASE_EVENTS] = (double)summary.events;
    if (cases->reference)
        values[cases->name_count] = qd_ensemble_misfit(ensemble, self.rows);
    add_checksums(&self, index, result->numbers);
    return QD_OK;
}
