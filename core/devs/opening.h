/* The opening of a run. A system of equations is initialized from what reaches it at time 0, so it
 * is a *latecomer*: it waits until nothing else is due. Latecomers are then called in rounds, each
 * after those that lead to it. One that is called becomes imminent. A model that is spawned
 * opens in the same way, at the time of its birth. */
#ifndef QD_DEVS_OPENING_H
#define QD_DEVS_OPENING_H

#include "devs/state.h"

/* The round of those that wait for all the others, as a sampler's first tick does. */
#define QD_LAST_ROUND UINT32_MAX

/* Makes an atomic a latecomer, of round 0 or of the last one. */
void qd_add_latecomer(qd_model *model, qd_id atomic, uint32_t round);

/* The same for a wrapper, which is called once for each round of the model in it. */
void qd_add_latecomers_of(qd_model *model, qd_id wrapper, const qd_model *inner);

/* Of a model with its routes. A loop is entered at the latecomer that is found first. */
qd_status qd_plan_opening(qd_model *model);

/* False if memory is out. */
bool qd_opening_start(qd_simulation *simulation);

/* Has the rounds of a model that has just been spawned called. False if memory is out. */
bool qd_add_newborn(qd_simulation *simulation, uint32_t number);

/* Whether some round has yet to be called. */
bool qd_is_opening(const qd_context *context);

#endif
