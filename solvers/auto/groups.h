/* Finds the states that are stiff together. A quantizer is implicit in each state alone, so states
 * that pull hard on each other keep each other stepping for ever. */
#ifndef QD_SOLVERS_GROUPS_H
#define QD_SOLVERS_GROUPS_H

#include "hybrid/plant.h"

/* Divides the states, as they are now, into those of the tightest pairs and the rest. The lists
 * live in the plant's arena. Returns false if that leaves either list empty, or if memory is out.
 */
bool qd_find_stiff_states(qd_plant *plant, qd_part all, qd_part *stiff, qd_part *rest);

#endif
