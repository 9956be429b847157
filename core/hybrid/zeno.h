/* Tells crossings that pile up from crossings that are merely frequent. Frequency alone proves
 * nothing: they must also come closer than the clock or the tolerances can resolve. */
#ifndef QD_HYBRID_ZENO_H
#define QD_HYBRID_ZENO_H

#include <float.h>
#include <stdbool.h>
#include <stdint.h>

/* The recent crossings of one condition. All zeros is a condition that has not crossed. */
typedef struct qd_crossings {
    double last;
    float flight,
        longest;      /* times between crossings: the last one worth the name, and the longest */
    uint16_t crowded; /* crossings in a row that were too close to resolve */
    uint8_t rebounds; /* flights in a row that began with an immediate turn-around */
    bool has_crossed, has_just_flown;
    bool has_rebounded; /* the last crossing undid the one that ended a flight */
} qd_crossings;

/* Times this close differ by round-off alone. */
static inline double qd_time_blur(double time) {
    return 64 * DBL_EPSILON * time;
}

/* Notes a crossing at a rate of change `speed`, by a function that is known to within
 * `resolution`. Returns whether the condition chatters, in a run that is to last until `end`. */
bool qd_crossings_chatter(qd_crossings *crossings, double now, double speed, double resolution,
                          double end); /* Whether a function that goes on through its threshold now,
                                        * having always rebounded from it, does so only because its
                                        * rebounds have become too small to resolve. */
bool qd_crossings_sink(const qd_crossings *crossings, double now, double speed, double resolution);

#endif
