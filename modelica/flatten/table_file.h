/* The files that the standard tables read: the library's own text format, CSV and MAT. */
#ifndef QD_MODELICA_FLATTEN_TABLE_FILE_H
#define QD_MODELICA_FLATTEN_TABLE_FILE_H

#include "flatten/flattener.h"

typedef struct qd_table_source {
    const char *path, *name;
    const char *delimiter; /* this and the next are for CSV */
    uint32_t header_lines;
} qd_table_source;

/* All zeros is empty. */
typedef struct qd_table_data {
    size_t rows, columns;
    QD_VECTOR(double) numbers; /* row by row */
} qd_table_data;

/* A matrix of known numbers. Each file is read once for each name. */
qd_value qd_read_table_file(qd_flattener *f, qd_table_source source);

/* These leave data->numbers for the caller to free, after a failure too. `text` ends with a zero.
 */
qd_status qd_read_text_table(qd_table_source source, const char *text, qd_table_data *data,
                             qd_error *error);
qd_status qd_read_csv_table(qd_table_source source, const char *text, qd_table_data *data,
                            qd_error *error);
qd_status qd_read_mat_table(qd_table_source source, qd_table_data *data, qd_error *error);

/* Whether the text is one finite number, with Fortran's exponent D allowed. */
bool qd_parse_table_number(const char *text, size_t length, double *number);

#endif
