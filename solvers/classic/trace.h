/* Turns a stepper's dense output into the instance's segments, for the states that need them. A
 * step of a high order takes several segments in turn, its pieces. */
#ifndef QD_SOLVERS_TRACE_H
#define QD_SOLVERS_TRACE_H

#include "classic/stepper.h"
#include "instance/crossing_screen.h"

typedef struct qd_trace {
    const qd_stepper *stepper;
    uint32_t *indices, count; /* in y */
    bool *is_traced;
    uint8_t *served;         /* by index: the audiences that have been provided for */
    qd_dense_output *curves; /* of the present step, in the order of the indices */
    double *first_rates;

    /* NULL unless the stepper has all states, and many conditions can be screened. A state that
     * only those want is traced in the steps in which one of them is near its edge. */
    qd_crossing_screen *screen;
    double *deviations, *room;

    QD_SAVED({
        uint32_t lasting_count; /* the first of the indices, which are traced in every step */
        int degree;
        unsigned pieces;
    });
} qd_trace;

/* Everything lives in the instance's arena: check that afterwards. */
void qd_trace_init(qd_trace *trace, const qd_stepper *stepper);

void qd_trace_add_audiences(qd_trace *trace);

/* Whether an event calls for the present step to be traced again. */
static inline bool qd_trace_is_outdated(const qd_trace *trace) {
    return trace->screen && qd_crossing_screen_is_outdated(trace->screen);
}

/* Takes up the stepper's dense output, and gives the instance rough segments over the whole
 * step. */
void qd_trace_step(qd_trace *trace, bool is_first);

/* Gives such segments, for this step alone, to those of the slots that are its states and lack
 * one. */
void qd_trace_sketch(const qd_trace *trace, const qd_slot *slots, uint32_t count);

/* Publishes the piece of that step that starts `now`, and returns where it ends. */
double qd_trace_piece(qd_trace *trace, double now);

/* Publishes segments that stay at stepper->after. */
void qd_trace_stand_still(qd_trace *trace, double now, double until);

void qd_trace_archive(qd_trace *trace, qd_archive *archive);

#endif
