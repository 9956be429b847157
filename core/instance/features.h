/* Poles and narrow peaks along the segment of a state.
 *
 * An error test takes the harm of a feature of f to be the area under it along the segment. That
 * fails for x' = f(x): the time to cross is the integral of dx / f, so a dip of f towards zero
 * holds x up for long, or for ever, however narrow it is. Such are latent heat, and an outflow x /
 * (x + K). Where x leaves the dip, f grows in the direction of motion, and errors grow with it by
 * the same factor. So wherever it does within a few tolerances, the place is noted as the state's
 * *feature*, and the relative tolerance is measured from there if that is finer. */
#ifndef QD_INSTANCE_FEATURES_H
#define QD_INSTANCE_FEATURES_H

#include "instance/domain.h"

/* A state's derivative as an integrator sees it. */
typedef struct qd_derivative {
    qd_instance *instance;
    qd_slot state;
    qd_taylor *segment; /* of the state, as `expand` reads it */
    qd_expand_function *expand;
    void *integrator;
} qd_derivative;

/* Whether an enclosure leaves room for a dip in the derivative of a state with this speed: for a
 * loss of a quarter, which is more than a smooth derivative leaves to its remainder. */
static inline bool qd_may_dip(const qd_taylor *rate, int degree, double span, double speed) {
    return !(4 * rate->remainder <=
             qd_max(qd_polynomial_bound(rate->c, degree < 2 ? degree : 2, span), speed));
}

/* Notes a feature that a state's segment `x` passes within `span` of its origin. False if that
 * would hardly refine its `tolerance`. */
bool qd_note_feature(qd_instance *instance, qd_slot state, const qd_taylor *x, double span,
                     double tolerance);

/* Puts the values at `t` of the leaves that a node follows from into the frame. */
void qd_load_leaves(qd_instance *instance, uint32_t node, double t);

/* Looks along the segment for a feature that `tolerance` does not resolve. Notes the first in the
 * instance and returns its time, or else `end`. The derivative must read its own state. */
double qd_find_feature(const qd_derivative *it, double begin, double end, double tolerance);

/* Whether the derivative grows towards the time `t` so fast that its integral would not be finite.
 */
bool qd_has_pole_at(const qd_derivative *it, double t);

/* Whether a step that ends at `end` leaves too little of the run for another: less than a classic
 * solver needs to get started. */
static inline bool qd_is_final(const qd_instance *instance, double end) {
    return instance->duration - end <= 512 * qd_shortest_span(instance, end);
}

/* Stops the run if such a step would hide a pole at the stop time, and tells whether it did. */
bool qd_stop_at_final_pole(const qd_derivative *it, double end);

void qd_features_archive(qd_instance *instance, qd_archive *archive);

#endif
