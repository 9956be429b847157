/* Limits on the span for which a state trusts its derivative's polynomial. */
#ifndef QD_QSS_GUARDS_H
#define QD_QSS_GUARDS_H

#include "states.h"

/* A sampled polynomial holds for its own span only. So it is made anew over ever shorter ones, from
 * `span` down, until it stands for the derivative. Returns the last. */
double qd_states_sample(qd_states *states, qd_slot state, double now, double span, qd_taylor *rate);

/* The longest span, up to `wanted`, over which the polynomial `rate`, which was expanded over
 * `span`, stands for the state's derivative to within its band. Negative if the state has met an
 * edge or a barrier instead, and its transition is over. */
double qd_states_trust(qd_states *states, qd_slot state, const qd_taylor *rate, double span,
                       double wanted);

/* Stops the run if a derivative is in doubt over step after tiny step. */
void qd_states_check_chatter(qd_states *states, qd_slot state, const qd_taylor *rate, double wait);

/* How much of `wait` a state may go on with its q, whose segment may lead over a narrow feature. */
double qd_states_approach_feature(qd_states *states, qd_slot state, double wait, double now);

/* If `rate` takes x far out of its band within the shortest span, sees to it that the state steps
 * at once, or that the pace falls if it just has. Then its transition is over. */
bool qd_states_outrun_clock(qd_states *states, qd_slot state, const qd_taylor *rate);

/* A slower pace holds the states back from a pole, but not the time. Stops the run if that has come
 * to one, and tells whether it did. */
bool qd_states_stop_at_pole(qd_states *states, qd_slot state, double now);

#endif
