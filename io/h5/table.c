#include "h5/table.h"

#include "h5/alias.h"
#include "h5/read.h"
#include "h5/variable.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

enum {
    BLOCK_BYTES = 1 << 21,         /* written at once, and still in cache */
    BLOCK_BYTES_A_FIELD = 1 << 13, /* so that the cost of a write is spread over many values */
};

/* The coordinates have a limit that no table reaches, so that netCDF takes their length for that of
 * the dimension. That of an unlimited one it works out from all datasets, each time that it is
 * asked for the shape of one: half a minute in all for 5,000. In return, no dataset may be shorter
 * than the coordinates, even after a kill. */
static const hsize_t most_rows = (hsize_t)1 << 48;

static void shape_of(const qd_h5_field *field, hsize_t rows, hsize_t *shape) {
    shape[0] = rows;
    memcpy(shape + 1, field->extents, (size_t)field->rank * sizeof *shape);
}

/* Chunks are not filtered: a compressed one is rewritten as it grows, and a kill would lose it. */
static hid_t create_dataset(const qd_h5_table *table, const qd_h5_field *field, hsize_t rows) {
    hsize_t empty[H5S_MAX_RANK], largest[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    shape_of(field, 0, empty);
    shape_of(field, field == table->fields ? most_rows : H5S_UNLIMITED, largest);
    shape_of(field, rows, chunk);
    hid_t space = H5Screate_simple(field->rank + 1, empty, largest);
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

hid_t qd_h5_open_field(qd_h5 *h5, const qd_h5_field *field) {
    if (h5->cause != 0)
        return H5I_INVALID_HID;
    return qd_h5_check(h5, H5Rdereference2(h5->file, H5P_DEFAULT, H5R_OBJECT, &field->reference));
}

typedef void field_action(const qd_h5_table *table, qd_h5_field *field, hid_t dataset);

/* Those from `first` up to `end` that hold their own values. Flushes on the way, and at the end. */
static void change_fields(const qd_h5_table *table, size_t first, size_t end,
                          field_action *change) {
    for (size_t i = first, changed = 0; i < end && table->h5->cause == 0; i++) {
        if (table->fields[i].original)
            continue;
        hid_t dataset = qd_h5_open_field(table->h5, &table->fields[i]);
        change(table, &table->fields[i], dataset);
        H5Dclose(dataset);
        if (++changed % QD_H5_DATASETS_A_FLUSH == 0)
            qd_h5_flush(table->h5);
    }
    qd_h5_flush(table->h5);
}

static void count_rows(const qd_h5_table *table) {
    qd_h5_set_count(table->h5, table->group, "rows", table->written);
    qd_h5_flush(table->h5);
}

static size_t rows_in_block(qd_h5_table *table) {
    size_t row_bytes = 0, bytes = table->block_bytes ? table->block_bytes : BLOCK_BYTES;
    for (size_t i = 0; i < table->field_count; i++) {
        qd_h5_field *field = &table->fields[i];
        field->width = field->is_verbatim ? H5Tget_size(field->type) / sizeof(double) : 1;
        for (int axis = 0; axis < field->rank; axis++)
            field->width *= field->extents[axis];
        if (field->original)
            continue;
        row_bytes += field->width * sizeof(double);
        bytes += BLOCK_BYTES_A_FIELD;
    }
    return row_bytes > 0 && row_bytes < bytes ? bytes / row_bytes : 1;
}

static void make_blocks(qd_h5_table *table) {
    table->block_rows = rows_in_block(table);
    if (table->expected_rows > 0 && table->expected_rows < table->block_rows)
        table->block_rows = table->expected_rows;
    for (qd_h5_field *field = table->fields; field < table->fields + table->field_count; field++)
        field->block = field->original ? field->original->block
                                       : qd_h5_allocate(table->h5, table->block_rows * field->width,
                                                        sizeof(double));
}

void qd_h5_table_create(qd_h5_table *table) {
    qd_h5 *h5 = table->h5;
    if (h5->cause != 0)
        return;
    assert(table->field_count > 0 && table->written == 0);
    make_blocks(table);
    qd_h5_scale *scales[QD_MAX_RANK + 2] = {0};
    for (size_t i = 0; i < table->field_count && h5->cause == 0; i++) {
        qd_h5_field *field = &table->fields[i];
        hid_t dataset = field->original ? qd_h5_create_alias(table->h5, table->group, field)
                                        : create_dataset(table, field, table->block_rows);
        field->reference = qd_h5_reference(h5, dataset, ".");
        qd_h5_set_text(h5, dataset, "units", field->unit);
        qd_h5_set_text(h5, dataset, "coordinates", field->coordinates);
        if (field->variable)
            qd_h5_describe_variable(h5, field->variable, dataset);
        if (i == 0) {
            qd_h5_set_text(h5, dataset, "long_name", field->name);
            scales[0] = qd_h5_make_scale(h5, dataset, field->name);
            continue;
        }
        memcpy(scales + 1, field->scales, sizeof field->scales);
        qd_h5_attach(h5, dataset, scales, field->rank + 1);
        H5Dclose(dataset);
    }
    qd_h5_set_count(h5, table->group, "rows", 0);
}

void qd_h5_table_reopen(qd_h5_table *table) {
    qd_h5 *h5 = table->h5;
    if (h5->cause != 0)
        return;
    make_blocks(table);
    for (qd_h5_field *field = table->fields; field < table->fields + table->field_count; field++)
        field->reference = qd_h5_reference(h5, table->group, field->name);
    qd_h5_check(h5, qd_h5_get_count(table->group, "rows", &table->written) ? 0 : -1);
}

static bool recall_sum(const qd_h5_table *table, qd_h5_field *field) {
    hid_t dataset = qd_h5_open_field(table->h5, field);
    bool read = true;
    for (uint64_t first = 0; first < table->written && read; first += table->block_rows) {
        uint64_t left = table->written - first;
        size_t count = left < table->block_rows ? left : table->block_rows;
        read = qd_h5_read(dataset, &(qd_h5_slab){1, {first}, {count}}, field->block,
                          count * field->width);
        field->sum = qd_h5_add_to_sum(field->sum, field->block, count * field->width);
    }
    H5Dclose(dataset);
    return read;
}

bool qd_h5_table_recall(qd_h5_table *table, uint64_t rows) {
    bool has_rows = table->h5->cause == 0 && rows <= table->written;
    table->written = rows;
    for (size_t i = 0; i < table->field_count && has_rows; i++)
        has_rows = table->fields[i].original || recall_sum(table, &table->fields[i]);
    return has_rows;
}

static void drop_checksum(const qd_h5_table *table, qd_h5_field *field, hid_t dataset) {
    (void)field;
    qd_h5_unset(table->h5, dataset, "checksum");
}

static void fit_length(const qd_h5_table *table, qd_h5_field *field, hid_t dataset) {
    hsize_t shape[H5S_MAX_RANK];
    shape_of(field, table->written + table->pending, shape);
    qd_h5_check(table->h5, H5Dset_extent(dataset, shape));
}

/* In an order in which a kill leaves no checksum or count that the rows belie. */
void qd_h5_table_trim(qd_h5_table *table) {
    change_fields(table, 0, table->field_count, drop_checksum);
    count_rows(table);
    change_fields(table, 0, 1, fit_length);
    change_fields(table, 1, table->field_count, fit_length);
}

static void write_block(const qd_h5_table *table, qd_h5_field *field, hid_t dataset) {
    if (table->is_summed)
        field->sum = qd_h5_add_to_sum(field->sum, field->block, table->pending * field->width);
    hsize_t block[H5S_MAX_RANK], start[H5S_MAX_RANK] = {table->written};
    shape_of(field, table->pending, block);
    fit_length(table, field, dataset);
    hid_t type = field->is_verbatim ? field->type : H5T_NATIVE_DOUBLE;
    hid_t transfer = qd_h5_transfer_list(field->width);
    hid_t target = H5Dget_space(dataset), source = H5Screate_simple(field->rank + 1, block, NULL);
    qd_h5_check(table->h5, H5Sselect_hyperslab(target, H5S_SELECT_SET, start, NULL, block, NULL));
    qd_h5_check(table->h5, H5Dwrite(dataset, type, source, target, transfer, field->block));
    H5Pclose(transfer);
    H5Sclose(source);
    H5Sclose(target);
}

/* The main table writes behind, unless it has so many indexes that they would be read back. */
int qd_h5_table_flush(qd_h5_table *table) {
    if (table->pending == 0)
        return table->h5->cause;
    qd_h5_silence();
    /* In this order, so that neither the coordinates nor the count run ahead. */
    change_fields(table, 1, table->field_count, write_block);
    change_fields(table, 0, 1, write_block);
    table->written += table->pending;
    table->pending = 0;
    count_rows(table);
    if (table->field_count <= QD_H5_DATASETS_A_FLUSH && table->group == table->h5->file)
        qd_temp_file_write_behind(table->h5->temp_file, &table->h5->sent);
    return table->h5->cause;
}

/* An alias shares the block of its original, so the values must be there already. */
static bool put_values(const qd_h5_field *field, size_t row, const double *values) {
    double *place = field->block + row * field->width;
    if (field->original)
        return memcmp(place, values, field->width * sizeof *values) == 0;
    if (field->width == 1)
        *place = *values;
    else
        memcpy(place, values, field->width * sizeof *values);
    return true;
}

int qd_h5_table_append(qd_h5_table *table, double coordinate, const void *values) {
    const double *next = values;
    table->fields[0].block[table->pending] = coordinate;
    for (size_t i = 1; i < table->field_count; i++) {
        if (!put_values(&table->fields[i], table->pending, next))
            return qd_h5_fail(table->h5, EINVAL);
        next += table->fields[i].width;
    }
    return ++table->pending < table->block_rows ? 0 : qd_h5_table_flush(table);
}

void qd_h5_read_back(qd_h5 *h5, const qd_h5_field *field, size_t position, uint64_t first,
                     size_t count, double *values) {
    hid_t dataset = qd_h5_open_field(h5, field);
    qd_h5_check(h5, qd_h5_read_column(dataset, position, first, count, values) ? 0 : -1);
    H5Dclose(dataset);
}

static void add_checksum(const qd_h5_table *table, qd_h5_field *field, hid_t dataset) {
    qd_h5_set_count(table->h5, dataset, "checksum", field->sum);
}

void qd_h5_table_seal(qd_h5_table *table) {
    qd_h5_table_flush(table);
    change_fields(table, 0, table->field_count, add_checksum);
}
