#include "h5/play.h"

#include "h5/layout.h"
#include "h5/sample_reader.h"
#include "system/selection.h"
#include "system/system.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_VALUES = 1 << 19,
    LOG_BLOCK_ROWS = 1 << 14,
    LOG_FIELDS = 5,
};

static size_t index_of(const qd_result *result, const qd_selection *selection) {
    return (size_t)(selection->variable - result->variables);
}

static const qd_selection *stored_selection(const qd_result *result,
                                            const qd_selection *selection) {
    return &result->selections[index_of(result, selection)];
}

static qd_status check_stored(const qd_result *result, const qd_selection *wanted,
                              qd_error *error) {
    for (uint32_t i = 0; wanted->elements && i < wanted->count; i++) {
        if (qd_selected_position(stored_selection(result, wanted), wanted->elements[i]) != QD_NONE)
            continue;
        qd_name name;
        qd_element_name(wanted->variable, wanted->elements[i], name.text, sizeof name.text);
        return qd_fail(error, QD_REFUSED, "%s: %s was not recorded", result->contents.path,
                       name.text);
    }
    return QD_OK;
}

/* Narrows what is wanted whole to what was stored. */
static qd_status fit_to_stored(const qd_result *result, qd_prototype_layout *part, qd_arena *arena,
                               qd_error *error) {
    qd_selection *selections =
        qd_arena_copy(arena, part->selections, part->selection_count, sizeof *selections);
    if (!selections)
        return qd_out_of_memory(error);
    part->selections = selections;
    part->column_count = 0;
    for (size_t i = 0; i < part->selection_count; i++) {
        if (!selections[i].elements)
            selections[i] = *stored_selection(result, &selections[i]);
        QD_TRY(check_stored(result, &selections[i], error));
        part->column_count += selections[i].count;
    }
    return QD_OK;
}

qd_status qd_result_select_with_samples(const qd_result *result, const char *record,
                                        qd_arena *arena, qd_layout *layout, qd_error *error) {
    *layout = result->contents.layout;
    if (!record)
        return QD_OK;
    qd_error fault;
    if (qd_select(result->variables, result->variable_count, record, arena, layout, &fault))
        return qd_fail(error, fault.status, "%s: %s", result->contents.path, fault.message);
    qd_prototype_layout row = {.selections = layout->selections, layout->selection_count};
    QD_TRY(fit_to_stored(result, &row, arena, error));
    layout->selections = row.selections;
    layout->column_count = row.column_count;
    qd_prototype_layout *prototypes =
        qd_arena_copy(arena, layout->prototypes, layout->prototype_count, sizeof *prototypes);
    layout->prototypes = prototypes;
    for (size_t i = 0; prototypes && i < layout->prototype_count; i++)
        QD_TRY(fit_to_stored(result, &prototypes[i], arena, error));
    return prototypes ? QD_OK : qd_out_of_memory(error);
}

qd_status qd_result_select(const qd_result *result, const char *record, qd_arena *arena,
                           qd_layout *layout, qd_error *error) {
    QD_TRY(qd_result_select_with_samples(result, record, arena, layout, error));
    return record ? qd_check_for_rows(layout, error) : QD_OK;
}

qd_status qd_result_last_time(const qd_result *result, double *time, qd_error *error) {
    uint64_t last = result->contents.layout.row_count - 1;
    bool read = qd_h5_read_column(result->times, 0, last, 1, time) && isfinite(*time);
    return read ? QD_OK : qd_result_damaged(result, "its times", error);
}

/* What is read of one variable: the stretch of its array's first axis with the wanted elements. */
typedef struct stretch {
    const qd_selection *wanted;
    size_t first_column;
    hsize_t first, count;  /* along that axis */
    size_t skipped, width; /* in stored elements */
    double *block;
    uint64_t sum;
} stretch;

/* The event log or the segments. */
typedef struct log_cursor {
    const char *name;
    hid_t datasets[LOG_FIELDS];
    size_t last_width;
    double *blocks[LOG_FIELDS];
    uint64_t sums[LOG_FIELDS];
    uint64_t next, count;
} log_cursor;

typedef struct player {
    const qd_result *result;
    const qd_layout *layout;
    const qd_recorder *recorder;
    uint64_t run;
    qd_error *error;
    qd_arena arena;
    stretch *stretches; /* by the file's variable */
    size_t block_rows;
    double *times, *row;
    uint64_t time_sum;
    log_cursor jumps, segments;
    qd_sample_reader *samples; /* or NULL */
} player;

static stretch *stretch_of(const player *self, size_t selection) {
    return &self->stretches[index_of(self->result, &self->layout->selections[selection])];
}

static stretch plan_stretch(const qd_selection *stored, const qd_selection *wanted) {
    const qd_variable *variable = stored->variable;
    size_t stride = stored->elements || !variable->rank ? 1 : variable->size / variable->extents[0];
    size_t first = qd_selected_position(stored, qd_selected_element(wanted, 0)) / stride;
    size_t last =
        qd_selected_position(stored, qd_selected_element(wanted, wanted->count - 1)) / stride;
    size_t count = last - first + 1;
    return (stretch){wanted, 0, first, count, first * stride, .width = count * stride};
}

static bool plan_rows(player *self) {
    const qd_layout *layout = self->layout;
    self->stretches = QD_NEW(&self->arena, stretch, self->result->contents.layout.selection_count);
    if (!self->stretches)
        return false;
    size_t width = 1, column = 0;
    for (size_t i = 0; i < layout->selection_count; i++) {
        const qd_selection *wanted = &layout->selections[i];
        stretch *strip = stretch_of(self, i);
        *strip = plan_stretch(stored_selection(self->result, wanted), wanted);
        strip->first_column = column;
        column += wanted->count;
        width += strip->width;
    }
    self->block_rows = 1 + (BLOCK_VALUES + 256 * layout->selection_count) / width;
    if (self->block_rows > layout->row_count)
        self->block_rows = layout->row_count + 1;
    for (size_t i = 0; i < layout->selection_count; i++)
        stretch_of(self, i)->block =
            QD_NEW(&self->arena, double, self->block_rows *stretch_of(self, i)->width);
    self->times = QD_NEW(&self->arena, double, self->block_rows);
    self->row = QD_NEW(&self->arena, double, layout->column_count);
    return !self->arena.exhausted;
}

static void add_axis(qd_h5_slab *slab, hsize_t start, hsize_t count) {
    slab->start[slab->rank] = start;
    slab->count[slab->rank++] = count;
}

/* Reads a block, and checks the sum if it is the last of a dataset that has been read whole. */
static bool read_block(hid_t dataset, const qd_h5_slab *slab, double *values, size_t size,
                       uint64_t *sum, bool completes) {
    if (!qd_h5_read(dataset, slab, values, size))
        return false;
    *sum = qd_h5_add_to_sum(*sum, values, size);
    return !completes || qd_h5_has_sum(dataset, *sum);
}

static bool run_has_sum(const player *self, const stretch *strip) {
    double stored = 0;
    hid_t checksums = self->result->checksums;
    size_t position = 1 + index_of(self->result, strip->wanted);
    return checksums <= 0 || (qd_h5_read_column(checksums, position, self->run, 1, &stored) &&
                              stored == qd_h5_case_checksum(strip->sum));
}

static qd_status read_rows(player *self, uint64_t first) {
    uint64_t left = self->layout->row_count - first;
    size_t count = left < self->block_rows ? left : self->block_rows;
    if (!read_block(self->result->times, &(qd_h5_slab){1, {first}, {count}}, self->times, count,
                    &self->time_sum, count == left))
        return qd_result_damaged(self->result, "its times", self->error);
    for (size_t i = 0; i < self->layout->selection_count; i++) {
        stretch *strip = stretch_of(self, i);
        qd_h5_slab slab = {0};
        if (self->result->contents.is_sweep)
            add_axis(&slab, self->run, 1);
        add_axis(&slab, first, count);
        if (strip->wanted->variable->rank > 0)
            add_axis(&slab, strip->first, strip->count);
        bool completes =
            count == left && strip->width == stored_selection(self->result, strip->wanted)->count;
        const char *name = self->result->dataset_names[index_of(self->result, strip->wanted)];
        hid_t dataset = H5Dopen2(self->result->file, name, H5P_DEFAULT);
        bool read =
            read_block(dataset, &slab, strip->block, count * strip->width, &strip->sum, completes);
        H5Dclose(dataset);
        if (!read || (completes && !run_has_sum(self, strip)))
            return qd_result_damaged(self->result, strip->wanted->variable->name, self->error);
    }
    return QD_OK;
}

static void gather_row(const player *self, size_t row) {
    double *column = self->row;
    for (size_t i = 0; i < self->layout->selection_count; i++) {
        const stretch *strip = stretch_of(self, i);
        const qd_selection *wanted = strip->wanted,
                           *stored = stored_selection(self->result, wanted);
        const double *values = strip->block + row * strip->width;
        if (wanted->count == strip->width)
            memcpy(column, values, strip->width * sizeof *values);
        else
            for (uint32_t k = 0; k < wanted->count; k++)
                column[k] =
                    values[qd_selected_position(stored, wanted->elements[k]) - strip->skipped];
        column += wanted->count;
    }
}

static qd_status read_log(const player *self, log_cursor *log) {
    uint64_t left = log->count - log->next;
    size_t count = left < LOG_BLOCK_ROWS ? left : LOG_BLOCK_ROWS;
    qd_h5_slab slab = {1, {log->next}, {count}};
    for (size_t i = 0; count > 0 && i < LOG_FIELDS; i++) {
        size_t size = i + 1 == LOG_FIELDS ? count * log->last_width : count;
        if (!read_block(log->datasets[i], &slab, log->blocks[i], size, &log->sums[i],
                        count == left))
            return qd_result_damaged(self->result, log->name, self->error);
    }
    return QD_OK;
}

static qd_status open_log(player *self, log_cursor *log, const char *const *fields) {
    hid_t group = H5Gopen2(self->result->file, log->name, H5P_DEFAULT);
    bool counted = qd_h5_get_count(group, "rows", &log->count);
    for (size_t i = 0; i < LOG_FIELDS; i++) {
        log->datasets[i] = H5Dopen2(group, fields[i], H5P_DEFAULT);
        log->blocks[i] = QD_NEW(&self->arena, double, LOG_BLOCK_ROWS * log->last_width);
    }
    H5Gclose(group);
    if (self->arena.exhausted)
        return qd_out_of_memory(self->error);
    return counted ? read_log(self, log) : qd_result_damaged(self->result, log->name, self->error);
}

static double log_time(const log_cursor *log) {
    return log->next < log->count ? log->blocks[0][log->next % LOG_BLOCK_ROWS] : INFINITY;
}

/* Sets the column of a log's entry: QD_NONE if it is not wanted. False if it cannot be. */
static bool find_column(const player *self, double source, double element, uint32_t *column) {
    const qd_layout *file = &self->result->contents.layout;
    if (!(source >= 0 && source < (double)file->selection_count))
        return false;
    const qd_selection *stored = &file->selections[(size_t)source];
    if (!(element >= 0 && element < stored->count))
        return false;
    const stretch *strip = &self->stretches[(size_t)source];
    *column = strip->wanted ? qd_selected_position(strip->wanted,
                                                   qd_selected_element(stored, (uint32_t)element))
                            : QD_NONE;
    if (*column != QD_NONE)
        *column += (uint32_t)strip->first_column;
    return true;
}

static qd_status play_entry(player *self, log_cursor *log) {
    const qd_recorder *recorder = self->recorder;
    size_t at = log->next % LOG_BLOCK_ROWS;
    double *const *field = log->blocks;
    uint32_t column = 0;
    if (!find_column(self, field[1][at], field[2][at], &column))
        return qd_result_damaged(self->result, log->name, self->error);
    if (column != QD_NONE && log == &self->jumps) {
        qd_jump jump = {field[0][at], column, field[3][at], field[4][at]};
        QD_TRY(recorder->jump(recorder->self, &jump, self->error));
    } else if (column != QD_NONE) {
        qd_segment segment = {field[0][at], column, .is_step = field[3][at] != 0};
        memcpy(segment.coefficients, field[4] + at * log->last_width, sizeof segment.coefficients);
        QD_TRY(recorder->segment(recorder->self, &segment, self->error));
    }
    return ++log->next % LOG_BLOCK_ROWS == 0 ? read_log(self, log) : QD_OK;
}

static qd_status play_logs(player *self, double until) {
    for (;;) {
        bool jump_first = log_time(&self->jumps) <= log_time(&self->segments);
        log_cursor *log = jump_first ? &self->jumps : &self->segments;
        if (!(log_time(log) <= until))
            return QD_OK;
        QD_TRY(play_entry(self, log));
    }
}

static qd_status play_rows(player *self, double until) {
    const qd_recorder *recorder = self->recorder;
    double time = -INFINITY;
    for (uint64_t row = 0; row < self->layout->row_count && time < until; row++) {
        size_t at = row % self->block_rows;
        if (at == 0)
            QD_TRY(read_rows(self, row));
        if (!isfinite(self->times[at]) || self->times[at] < time)
            return qd_result_damaged(self->result, "its times", self->error);
        time = self->times[at];
        QD_TRY(play_logs(self, time));
        QD_TRY(qd_play_samples(self->samples, time, false, recorder, self->error));
        gather_row(self, at);
        if (recorder->row)
            QD_TRY(recorder->row(recorder->self, time, self->row, self->error));
        QD_TRY(qd_play_samples(self->samples, time, true, recorder, self->error));
    }
    return QD_OK;
}

static qd_status play(player *self, double until) {
    static const char *const jump_fields[] = {"time", "source", "element", "before", "after"};
    static const char *const segment_fields[] = {"time", "source", "element", "is_step",
                                                 "coefficients"};
    const qd_contents *contents = &self->result->contents;
    if (!plan_rows(self))
        return qd_out_of_memory(self->error);
    if (self->recorder->jump && !contents->is_sweep)
        QD_TRY(open_log(self, &self->jumps, jump_fields));
    if (self->recorder->segment && contents->exact)
        QD_TRY(open_log(self, &self->segments, segment_fields));
    if (self->recorder->sample && self->layout->prototype_count > 0)
        QD_TRY(
            qd_open_samples(self->result, self->layout, &self->arena, &self->samples, self->error));
    return play_rows(self, until);
}

static void close_log(const log_cursor *log) {
    for (size_t i = 0; i < LOG_FIELDS; i++)
        if (log->datasets[i] > 0)
            H5Dclose(log->datasets[i]);
}

qd_status qd_result_play(const qd_result *result, const qd_layout *layout, uint64_t run,
                         double until, const qd_recorder *recorder, qd_error *error) {
    qd_h5_silence();
    player self = {result,
                   layout,
                   recorder,
                   run,
                   error,
                   .jumps = {QD_H5_EVENTS, .last_width = 1},
                   .segments = {QD_H5_SEGMENTS, .last_width = QD_MAX_DEGREE + 1}};
    qd_status status = play(&self, until);
    close_log(&self.jumps);
    close_log(&self.segments);
    qd_arena_free(&self.arena);
    return status;
}
