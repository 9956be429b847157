#include "h5/sample_reader.h"

#include "h5/layout.h"
#include "h5/samples.h"
#include "system/selection.h"

#include <math.h>

enum {
    BLOCK_VALUES = 1 << 16 /* of each prototype */
};

typedef struct column {
    const char *dataset;
    const qd_selection *wanted, *stored; /* NULL for the first fields */
    size_t width;
    double *block;
    uint64_t sum;
} column;

typedef struct cursor {
    const char *group;
    column *columns;
    size_t column_count, block_rows;
    uint64_t next, count;
    double *values; /* of one sample */
} cursor;

struct qd_sample_reader {
    const qd_result *result;
    const qd_layout *layout;
    cursor *cursors; /* by prototype */
};

static bool read_column(hid_t group, const cursor *at, column *it, size_t rows) {
    hid_t dataset = H5Dopen2(group, it->dataset, H5P_DEFAULT);
    bool is_read =
        qd_h5_read(dataset, &(qd_h5_slab){1, {at->next}, {rows}}, it->block, rows * it->width);
    it->sum = qd_h5_add_to_sum(it->sum, it->block, rows * it->width);
    is_read = is_read && (at->next + rows < at->count || qd_h5_has_sum(dataset, it->sum));
    H5Dclose(dataset);
    return is_read;
}

static qd_status read_block(const qd_result *result, cursor *at, qd_error *error) {
    hid_t group = H5Gopen2(result->file, at->group, H5P_DEFAULT);
    bool is_read = at->next > 0 || qd_h5_get_count(group, "rows", &at->count);
    uint64_t left = at->count - at->next;
    for (size_t i = 0; is_read && left > 0 && i < at->column_count; i++)
        is_read =
            read_column(group, at, &at->columns[i], left < at->block_rows ? left : at->block_rows);
    H5Gclose(group);
    return is_read ? QD_OK : qd_result_damaged(result, at->group, error);
}

static cursor plan(const qd_result *result, const qd_prototype_layout *layout, qd_arena *arena) {
    size_t count = QD_SAMPLE_FIELDS + layout->selection_count, width = 0;
    cursor made = {qd_h5_samples_name(layout->name, arena), QD_NEW(arena, column, count), count,
                   .values = QD_NEW(arena, double, layout->column_count)};
    for (size_t i = 0; made.columns && i < count; width += made.columns[i++].width) {
        if (i < QD_SAMPLE_FIELDS) {
            made.columns[i] = (column){qd_h5_sample_fields[i], .width = 1};
            continue;
        }
        const qd_selection *wanted = &layout->selections[i - QD_SAMPLE_FIELDS];
        size_t index = (size_t)(wanted->variable - result->variables);
        made.columns[i] = (column){result->dataset_names[index], wanted, &result->selections[index],
                                   .width = result->selections[index].count};
    }
    made.block_rows = 1 + BLOCK_VALUES / (width + 1);
    for (size_t i = 0; made.columns && i < count; i++)
        made.columns[i].block = QD_NEW(arena, double, made.block_rows *made.columns[i].width);
    return made;
}

qd_status qd_open_samples(const qd_result *result, const qd_layout *layout, qd_arena *arena,
                          qd_sample_reader **reader, qd_error *error) {
    qd_sample_reader made = {result, layout, QD_NEW(arena, cursor, layout->prototype_count)};
    for (size_t i = 0; made.cursors && i < layout->prototype_count; i++)
        made.cursors[i] = plan(result, &layout->prototypes[i], arena);
    *reader = qd_arena_copy(arena, &made, 1, sizeof made);
    if (arena->exhausted || !made.cursors)
        return qd_out_of_memory(error);
    for (size_t i = 0; i < layout->prototype_count; i++)
        QD_TRY(read_block(result, &made.cursors[i], error));
    return QD_OK;
}

/* Of the next sample; infinite past the last. */
static double field_of(const cursor *at, size_t field) {
    return at->next < at->count ? at->columns[field].block[at->next % at->block_rows] : INFINITY;
}

static void gather_values(const cursor *at) {
    double *next = at->values;
    for (const column *it = at->columns + QD_SAMPLE_FIELDS; it < at->columns + at->column_count;
         it++)
        for (uint32_t k = 0; k < it->wanted->count; k++)
            *next++ =
                it->block[at->next % at->block_rows * it->width +
                          qd_selected_position(it->stored, qd_selected_element(it->wanted, k))];
}

static qd_status play_sample(const qd_sample_reader *self, cursor *at, const qd_recorder *recorder,
                             qd_error *error) {
    double kind = field_of(at, QD_SAMPLE_KIND), individual = field_of(at, QD_SAMPLE_INDIVIDUAL);
    if (!(kind >= 0 && kind <= QD_AT_REMOVAL && individual >= 1 && individual < 0x1p63))
        return qd_result_damaged(self->result, at->group, error);
    uint32_t prototype = (uint32_t)(at - self->cursors);
    gather_values(at);
    qd_sample sample = {field_of(at, QD_SAMPLE_TIME),
                        (uint64_t)individual,
                        prototype,
                        (qd_sample_kind)kind,
                        at->values,
                        self->layout->prototypes[prototype].column_count};
    QD_TRY(qd_pass_sample(&sample, recorder, error));
    return ++at->next % at->block_rows == 0 ? read_block(self->result, at, error) : QD_OK;
}

qd_status qd_play_samples(qd_sample_reader *reader, double time, bool includes_row,
                          const qd_recorder *recorder, qd_error *error) {
    while (reader) {
        cursor *first = reader->cursors;
        for (cursor *it = first; it < reader->cursors + reader->layout->prototype_count; it++)
            if (field_of(it, QD_SAMPLE_SERIAL) < field_of(first, QD_SAMPLE_SERIAL))
                first = it;
        if (!(field_of(first, QD_SAMPLE_TIME) <= time) ||
            (!includes_row && field_of(first, QD_SAMPLE_KIND) == QD_AT_ROW))
            break;
        QD_TRY(play_sample(reader, first, recorder, error));
    }
    return QD_OK;
}
