/* Evenly spaced times that do not drift. Where the first time and the period are short decimals or
 * simple fractions, each tick is their exact sum rounded once, so clocks that should meet do. */
#ifndef QDEVS_TICKS_H
#define QDEVS_TICKS_H

#include <qdevs/error.h>
#include <stdint.h>

typedef struct qd_ticks {
    double first, period, denominator; /* tick k is (first + k * period) / denominator */
} qd_ticks;

/* Ticks at first + k * period, told as times since `origin`. The period must be positive. */
QD_API qd_ticks qd_ticks_make(double first, double period, double origin);

static inline double qd_tick(const qd_ticks *ticks, uint64_t count) {
    return (ticks->first + (double)count * ticks->period) / ticks->denominator;
}

#endif
