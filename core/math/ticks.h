/* Evenly spaced times that do not drift. Where the first time and the period are short decimals or
 * simple fractions, each tick is their exact sum rounded once, so clocks that should meet do. */
#ifndef QD_MATH_TICKS_H
#define QD_MATH_TICKS_H

#include <stdint.h>

typedef struct qd_ticks {
    double first, period, denominator; /* tick k is (first + k * period) / denominator */
} qd_ticks;

/* Ticks at first + k * period, told as times since `origin`. The period must be positive. */
qd_ticks qd_ticks_make(double first, double period, double origin);

static inline double qd_tick(const qd_ticks *ticks, uint64_t count) {
    return (ticks->first + (double)count * ticks->period) / ticks->denominator;
}

/* The count of the first tick at or after `time`. */
uint64_t qd_ticks_reaching(const qd_ticks *ticks, double time);

/* `time - origin`, rounded as a tick at that time would be. */
double qd_time_since(double time, double origin);

#endif
