/* What the library itself needs of ticks, beyond the public part. */
#ifndef QD_MATH_TICKS_H
#define QD_MATH_TICKS_H

#include <qdevs/ticks.h>

/* The count of the first tick at or after `time`. */
uint64_t qd_ticks_reaching(const qd_ticks *ticks, double time);

/* `time - origin`, rounded as a tick at that time would be. */
double qd_time_since(double time, double origin);

#endif
