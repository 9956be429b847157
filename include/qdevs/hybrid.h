/* Continuous systems as components of a DEVS model, and running a model with recorded results. */
#ifndef QDEVS_HYBRID_H
#define QDEVS_HYBRID_H

#include <qdevs/simulation.h>

/* A continuous signal as a message. From `origin` until the next message, which comes by `expiry`,
 * it is the sum of coefficients[k] * (t - origin)^k. */
typedef struct qd_trajectory {
    double coefficients[QD_MAX_DEGREE + 1];
    double origin, expiry;
    double blur; /* how far it may be from the true signal; a jump within that is no real one */
} qd_trajectory;

/* Adds a system as one component, which runs under the method of the run's settings. The model
 * frees the system, even if this fails; the same one may be added many times.
 *
 * Its inputs and outputs become ports of their own names, arrays as arrays of ports:
 * - A Real input takes a double, which it then holds, or a qd_trajectory.
 * - An Integer input takes an int or a double, and a Boolean input a bool or a double.
 * - A discrete output sends its value at time 0 and whenever it changes, as the same types. A
 *   Boolean one, such as `hot = T > 900`, also sends a signal each time that it becomes true.
 * - A continuous output sends a qd_trajectory.
 * Its other variables are recorded as "name.variable", and assignments reach them by that name. */
QD_API qd_id qd_add_system(qd_model *model, qd_id parent, const char *name, qd_system *system);

/* As qd_run(), for a sealed model: its variables are its atomics' probes and those of its systems.
 * Assignments to the model's own parameters belong in qd_model_create(). */
QD_API qd_status qd_run_model(const qd_model *model, const qd_settings *settings,
                              const qd_recorder *recorder, qd_summary *summary, qd_error *error);

/* What a .c file defines for the qdevs command: it adds components to the model that it is given.
 */
QD_API void qd_build(qd_model *model);

#endif
