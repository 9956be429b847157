/* Filling in the summary of a run. */
#ifndef QD_BASE_SUMMARY_H
#define QD_BASE_SUMMARY_H

#include "base/error.h"

#include <qdevs/run.h>

/* Adds a summary's counts to another, and its messages where that has none. */
void qd_summary_add(qd_summary *sum, const qd_summary *more);

/* Puts a doubt about the result before any warning that it has. */
QD_PRINTF(2, 3) void qd_summary_warn(qd_summary *summary, const char *format, ...);

void qd_mark_unchecked(qd_accuracy *accuracy, const char *reason);

void qd_add_slides(qd_sliding *sum, const qd_sliding *more);

/* Fills a text of a summary as snprintf() with "%s" would, which takes a short run too long. */
void qd_copy_text(char *to, size_t capacity, const char *text);

#endif
