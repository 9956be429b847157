/* CSV text as rows of cells. */
#ifndef QD_IO_SHEET_H
#define QD_IO_SHEET_H

#include "base/file.h"

typedef struct qd_sheet_row {
    size_t number; /* from 1, as a spreadsheet shows it */
    char **cells;  /* trimmed; they may be changed */
    size_t count;  /* up to the last that is not empty, so at least 1 */
} qd_sheet_row;

/* Returns whether to go on. */
typedef bool qd_sheet_visitor(void *context, const qd_sheet_row *row);

/* Skips a byte-order mark and empty rows. Fails only for want of memory. */
qd_status qd_sheet_scan(const qd_bytes *text, char separator, qd_sheet_visitor *visit,
                        void *context, qd_error *error);

#endif
