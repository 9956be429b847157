/* Items that wait in the order of their keys, and equals in the order of their arrival. */
#ifndef QD_MODELS_LINE_H
#define QD_MODELS_LINE_H

#include <qdevs/atomic.h>

/* A binary heap. It is empty when all but `item_size`, a multiple of 8, is zero. */
typedef struct qd_line {
    size_t item_size;
    unsigned char *entries;
    size_t count, capacity;
    uint64_t arrivals;
} qd_line;

/* Copies the item. If memory is out it stops the run. */
void qd_line_join(qd_line *line, qd_context *context, double key, const void *item);

/* The first key; infinite if the line is empty. */
double qd_line_key(const qd_line *line);

/* Makes each key, which is a time, that much later. */
void qd_line_postpone(qd_line *line, double wait);

/* These two need a line that is not empty. */
const void *qd_line_first(const qd_line *line);
void qd_line_leave(qd_line *line);

void qd_line_archive(qd_line *line, qd_archive *archive);
void qd_line_free(qd_line *line);

#endif
