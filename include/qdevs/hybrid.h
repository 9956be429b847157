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

/* Its value and its derivative at `time`, which counts as qd_now() does. */
QD_API double qd_trajectory_value(const qd_trajectory *trajectory, double time);
QD_API double qd_trajectory_slope(const qd_trajectory *trajectory, double time);

/* Adds a system as one component, which runs under the method of the run's settings. The model
 * frees the system, even if this fails; the same one may be added many times.
 *
 * Each scalar input and output becomes a port of its own name, such as "u" or "y[2]":
 * - A Real input takes a double, which it then holds, or a qd_trajectory.
 * - An Integer input takes an int or a double. A Boolean one takes a bool, a double, or a signal,
 *   which makes it true for an instant.
 * - A discrete output sends its value at time 0 and whenever it changes, as the same types. A
 *   Boolean one, such as `hot = T > 900`, also sends a signal if it starts true and whenever
 *   it becomes true, be it only inside an event.
 * - A continuous output sends a qd_trajectory whenever the last is out of tolerance.
 * It is initialized from the values that reach it at time 0, once nothing else is due then.
 * Its variables are recorded as "name.variable", and assignments reach them by that name. */
QD_API qd_id qd_add_system(qd_model *model, qd_id parent, const char *name, qd_system *system);

/* A parameter or a start value of each system in an array. */
typedef struct qd_array_assignment {
    const char *name;
    const double *values; /* one for each, which are copied */
} qd_array_assignment;

/* An array of systems, named "name[1]" and so on, each with ports of its own: see qd_element().
 * Returns the first. A variable is recorded as one array, "name.variable". Assignments to the model
 * reach all by that name, or one as "name[2].variable", and override those given here. */
QD_API qd_id qd_add_systems(qd_model *model, qd_id parent, const char *name, qd_system *system,
                            uint32_t count, const qd_array_assignment *assignments,
                            size_t assignment_count);

/* As qd_add_system() for Modelica text, whose faults become the model's failure. */
QD_API qd_id qd_add_modelica(qd_model *model, qd_id parent, const char *name, const char *text);

/* The same for a .mo or .fmu file, or a package folder. Unless `path` is absolute, it counts from
 * the folder of the C file that makes this call, as the compiler was given that. */
#define qd_add_modelica_file(model, parent, name, path)                                            \
    qd_add_modelica_beside(model, parent, name, path, __FILE__)
QD_API qd_id qd_add_modelica_beside(qd_model *model, qd_id parent, const char *name,
                                    const char *path, const char *neighbour);

/* As qd_run(), for a sealed model: its variables are its atomics' probes and those of its systems.
 * Assignments to the model's own parameters belong in qd_model_create(). */
QD_API qd_status qd_run_model(const qd_model *model, const qd_settings *settings,
                              const qd_recorder *recorder, qd_summary *summary, qd_error *error);

/* Adds components to the model that it is given. A sweep may call it from several threads. */
typedef void qd_build_function(qd_model *model);

/* What a .c file defines for the qdevs command. */
QD_API void qd_build(qd_model *model);

/* Builds and seals a model, and presents it as a system, for qd_run(), qd_compare() and the like.
 * Assignments in qd_model_settings() come before those given here. They, and a run with assignments
 * of its own, build the model again. Returns NULL on failure. */
QD_API qd_system *qd_system_build(const char *name, qd_build_function *build,
                                  const qd_assignment *assignments, size_t assignment_count,
                                  qd_error *error);

/* The model of such a system; NULL for any other. */
QD_API const qd_model *qd_system_model(const qd_system *system);

typedef struct qd_unfed {
    size_t count;
    char names[256]; /* the first few, as in "u, tank.q[2] and 5 more" */
} qd_unfed;

/* Finds the inputs that nothing feeds in a run without a table of inputs, other than those that an
 * assignment gives a value. In a DEVS model they are the inputs of systems, and of atomics those
 * that take only values, to which no atomic is coupled. If it has a restructure function, only
 * the atomics' inputs for trajectories count. */
QD_API qd_status qd_find_unfed_inputs(const qd_system *system, const qd_assignment *assignments,
                                      size_t assignment_count, qd_unfed *unfed, qd_error *error);

#endif
