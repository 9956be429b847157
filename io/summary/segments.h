/* Any column of a result as a chain of polynomials, without gaps. A state has its own, if they were
 * stored. A discrete variable holds, and anything else is linear between rows and jumps. */
#ifndef QD_IO_SUMMARY_SEGMENTS_H
#define QD_IO_SUMMARY_SEGMENTS_H

#include "h5/result.h"

typedef struct qd_segment_walk {
    const qd_result *result;
    const qd_layout *layout;
    uint64_t run;
    double start, stop; /* to which the segments are cut */
    /* `is_exact` is false for one that is only drawn between rows. A jump at the stop time brings a
     * last segment of no length. */
    void (*visit)(void *context, const qd_segment *segment, double span, bool is_exact);
    void *context;
} qd_segment_walk;

qd_status qd_walk_segments(const qd_segment_walk *walk, qd_error *error);

#endif
