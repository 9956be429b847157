/* The ticks of an axis of dates. */
#ifndef QD_IO_PLOT_CALENDAR_H
#define QD_IO_PLOT_CALENDAR_H

#include "plot/figure.h"

typedef struct qd_tick_mark {
    double at;
    char label[24];
} qd_tick_mark;

enum {
    QD_MAX_TICKS = 40
};

/* Writes ticks at round dates and times, with at most `most` intervals, and returns their number.
 */
size_t qd_date_ticks(const qd_axis *axis, int most, qd_tick_mark *ticks);

#endif
