/* Datasets that grow together along their first dimension, a block of rows at a time. */
#ifndef QD_IO_H5_TABLE_H
#define QD_IO_H5_TABLE_H

#include "h5/field.h"

typedef struct qd_h5_table {
    qd_h5 *h5;
    hid_t group;         /* whose attribute `rows` says how many are whole */
    qd_h5_field *fields; /* the first holds the coordinates of the rows */
    size_t field_count;
    uint64_t expected_rows; /* only sizes the chunks */
    size_t block_bytes;     /* beyond a few for each field; 0 for the default */
    bool is_summed;         /* its datasets are to get checksums */

    size_t block_rows, pending;
    uint64_t written;
} qd_h5_table;

/* Takes a table with the first group of its members set. */
void qd_h5_table_create(qd_h5_table *table);

/* The same for a table that the file holds. It goes on after the rows that are whole, or after
 * fewer if `written` is lowered before it is trimmed. */
void qd_h5_table_reopen(qd_h5_table *table);
void qd_h5_table_trim(qd_h5_table *table);

/* Lowers `written` to `rows`, and reads their sums back. False if it does not have so many. */
bool qd_h5_table_recall(qd_h5_table *table, uint64_t rows);

/* `values` are those of the fields after the first, in order. Both return the file's cause,
 * which is EINVAL if an alias differs from its original. */
int qd_h5_table_append(qd_h5_table *table, double coordinate, const void *values);
int qd_h5_table_flush(qd_h5_table *table);

/* An open dataset takes some 25 kB, so each is open only while it is used. */
hid_t qd_h5_open_field(qd_h5 *h5, const qd_h5_field *field);

/* One value from each of `count` rows that are written: that at `position` in the row. */
void qd_h5_read_back(qd_h5 *h5, const qd_h5_field *field, size_t position, uint64_t first,
                     size_t count, double *values);

/* Flushes a table that is whole, and if it was reopened also recalled, and gives its datasets their
 * checksums. */
void qd_h5_table_seal(qd_h5_table *table);

#endif
