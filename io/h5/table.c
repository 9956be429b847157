#include "h5/table.h"

#include "h5/result.h"

#include <string.h>

enum {
    BLOCK_BYTES = 1 << 21,
    BLOCK_BYTES_A_FIELD = 1 << 12, /* so that the cost of a write is spread over many values */
};

static void shape_of(const qd_h5_field *field, hsize_t rows, hsize_t *shape) {
    shape[0] = rows;
    memcpy(shape + 1, field->extents, (size_t)field->rank * sizeof *shape);
}

/* Chunks are not filtered: a compressed one is rewritten as it grows, and a kill would lose it. */
static hid_t create_dataset(const qd_h5_table *table, const qd_h5_field *field, hsize_t rows) {
    hsize_t empty[H5S_MAX_RANK], unlimited[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    shape_of(field, 0, empty);
    shape_of(field, H5S_UNLIMITED, unlimited);
    shape_of(field, rows, chunk);
    hid_t space = H5Screate_simple(field->rank + 1, empty, unlimited);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(creation, field->rank + 1, chunk);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    H5Pset_obj_track_times(creation, false);
    hid_t dataset = qd_h5_check(table->h5, H5Dcreate2(table->group, field->name, field->type, space,
                                                      H5P_DEFAULT, creation, H5P_DEFAULT));
    H5Pclose(creation);
    H5Sclose(space);
    return dataset;
}

static size_t rows_in_block(qd_h5_table *table) {
    size_t row_bytes = 0;
    for (size_t i = 0; i < table->field_count; i++) {
        qd_h5_field *field = &table->fields[i];
        field->width = field->is_verbatim ? H5Tget_size(field->type) / sizeof(double) : 1;
        for (int axis = 0; axis < field->rank; axis++)
            field->width *= field->extents[axis];
        row_bytes += field->width * sizeof(double);
    }
    size_t bytes = (table->block_bytes ? table->block_bytes : BLOCK_BYTES) + BLOCK_BYTES_A_FIELD * table->field_count;
    return row_bytes > 0 && row_bytes < bytes ? bytes / row_bytes : 1;
}

static void make_blocks(qd_h5_table *table) {
    table->block_rows = rows_in_block(table);
    if (table->expected_rows > 0 && table->expected_rows < table->block_rows)
        table->block_rows = table->expected_rows;
    for (qd_h5_field *field = table->fields; field < table->fields + table->field_count; field++)
        field->block = qd_h5_allocate(table->h5, table->block_rows * field->width, sizeof(double));
}

void qd_h5_table_create(qd_h5_table *table) {
    qd_h5 *h5 = table->h5;
    if (h5->cause != 0)
        return;
    make_blocks(table);
    qd_h5_scale *scales[QD_MAX_RANK + 2] = {0};
    for (size_t i = 0; i < table->field_count && h5->cause == 0; i++) {
        qd_h5_field *field = &table->fields[i];
        field->dataset = create_dataset(table, field, table->block_rows);
        memcpy(scales + 1, field->scales, sizeof field->scales);
        if (i == 0)
            scales[0] = qd_h5_make_scale(h5, field->dataset, field->name);
        else
            qd_h5_attach(h5, field->dataset, scales, field->rank + 1);
    }
    qd_h5_set_count(h5, table->group, "rows", 0);
}

void qd_h5_table_reopen(qd_h5_table *table) {
    qd_h5 *h5 = table->h5;
    if (h5->cause != 0)
        return;
    make_blocks(table);
    for (qd_h5_field *field = table->fields; field < table->fields + table->field_count; field++)
        field->dataset = qd_h5_check(h5, H5Dopen2(table->group, field->name, H5P_DEFAULT));
    qd_h5_check(h5, qd_h5_get_count(table->group, "rows", &table->written) ? 0 : -1);
}

static void set_length(const qd_h5_table *table, const qd_h5_field *field, uint64_t rows) {
    hsize_t shape[H5S_MAX_RANK];
    shape_of(field, rows, shape);
    qd_h5_check(table->h5, H5Dset_extent(field->dataset, shape));
}

bool qd_h5_table_recall(qd_h5_table *table, uint64_t rows) {
    if (table->h5->cause != 0 || rows > table->written)
        return false;
    table->written = rows;
    for (qd_h5_field *field = table->fields; field < table->fields + table->field_count; field++) {
        for (uint64_t first = 0; first < rows; first += table->block_rows) {
            size_t count = rows - first < table->block_rows ? rows - first : table->block_rows;
            if (!qd_h5_read(field->dataset, &(qd_h5_slab){1, {first}, {count}}, field->block,
                            count * field->width))
                return false;
            field->sum = qd_h5_add_to_sum(field->sum, field->block, count * field->width);
        }
    }
    return true;
}

/* In an order in which a kill leaves no checksum or count that the rows belie. */
void qd_h5_table_trim(qd_h5_table *table) {
    qd_h5 *h5 = table->h5;
    for (size_t i = 0; i < table->field_count; i++)
        qd_h5_unset(h5, table->fields[i].dataset, "checksum");
    qd_h5_flush(h5);
    qd_h5_set_count(h5, table->group, "rows", table->written);
    qd_h5_flush(h5);
    for (size_t i = 0; i < table->field_count && h5->cause == 0; i++)
        set_length(table, &table->fields[i], table->written);
}

static void write_block(const qd_h5_table *table, qd_h5_field *field, hid_t transfer) {
    if (table->is_summed)
        field->sum = qd_h5_add_to_sum(field->sum, field->block, table->pending * field->width);
    hsize_t block[H5S_MAX_RANK], start[H5S_MAX_RANK] = {table->written};
    shape_of(field, table->pending, block);
    set_length(table, field, table->written + table->pending);
    hid_t type = field->is_verbatim ? field->type : H5T_NATIVE_DOUBLE;
    hid_t target = H5Dget_space(field->dataset);
    hid_t source = H5Screate_simple(field->rank + 1, block, NULL);
    qd_h5_check(table->h5, H5Sselect_hyperslab(target, H5S_SELECT_SET, start, NULL, block, NULL));
    qd_h5_check(table->h5,
                H5Dwrite(field->dataset, type, source, target, transfer, field->block));
    H5Sclose(source);
    H5Sclose(target);
}

int qd_h5_table_flush(qd_h5_table *table) {
    qd_h5 *h5 = table->h5;
    if (table->pending == 0)
        return h5->cause;
    qd_h5_silence();
    hid_t transfer = qd_h5_transfer_list();
    for (size_t i = 0; i < table->field_count && h5->cause == 0; i++)
        write_block(table, &table->fields[i], transfer);
    H5Pclose(transfer);
    table->written += table->pending;
    table->pending = 0;
    qd_h5_flush(h5); /* the rows first, so that the count never runs ahead of them */
    qd_h5_set_count(h5, table->group, "rows", table->written);
    return qd_h5_flush(h5);
}

int qd_h5_table_append(qd_h5_table *table, double coordinate, const void *values) {
    const double *next = values;
    table->fields[0].block[table->pending] = coordinate;
    for (size_t i = 1; i < table->field_count; i++) {
        const qd_h5_field *field = &table->fields[i];
        if (field->width == 1)
            field->block[table->pending] = *next;
        else
            memcpy(field->block + table->pending * field->width, next, field->width * sizeof *next);
        next += field->width;
    }
    return ++table->pending < table->block_rows ? 0 : qd_h5_table_flush(table);
}

void qd_h5_read_back(qd_h5 *h5, const qd_h5_field *field, size_t position, uint64_t first,
                     size_t count, double *values) {
    qd_h5_check(h5, qd_h5_read_column(field->dataset, position, first, count, values) ? 0 : -1);
}

void qd_h5_table_seal(qd_h5_table *table) {
    qd_h5_table_flush(table);
    for (size_t i = 0; i < table->field_count; i++)
        qd_h5_set_count(table->h5, table->fields[i].dataset, "checksum", table->fields[i].sum);
}
