/* Driving a model by hand: stepping, injecting inputs, observing, saving. To run one from start to
 * stop and record it, see qd_run_model() in hybrid.h.
 *
 * One thread uses a simulation at a time, but for qd_post() and qd_interrupt(). A call that is
 * refused changes nothing. Once a run has failed, every step repeats that failure. */
#ifndef QDEVS_SIMULATION_H
#define QDEVS_SIMULATION_H

#include <qdevs/model.h>

/* Starts every atomic of a sealed model, at time 0. Returns NULL on failure. Of the settings it
 * takes seed, threads and start, and for continuous systems method, rtol, atol and stop. NULL
 * stands for those of qd_model_settings(). */
QD_API qd_simulation *qd_simulation_create(const qd_model *model, const qd_settings *settings,
                                           qd_error *error);
QD_API void qd_simulation_free(qd_simulation *simulation);

/* ---- Advancing ---- */

/* Runs the next cycle, if there is one. */
QD_API qd_status qd_step(qd_simulation *simulation, qd_error *error);

/* Runs that many cycles, or as many as there are. */
QD_API qd_status qd_run_cycles(qd_simulation *simulation, uint64_t count, qd_error *error);

/* Runs all cycles up to and at `time`, which is then the simulation's time. With INFINITY it runs
 * until nothing is left to do. Like qd_finish(), that leaves the time at the last cycle. */
QD_API qd_status qd_run_until(qd_simulation *simulation, double time, qd_error *error);

QD_API double qd_simulation_time(const qd_simulation *simulation);
/* When the next cycle is due; INFINITY if there is none, or the run has ended. */
QD_API double qd_next_time(qd_simulation *simulation);

/* Sends a value to an input of the model at `time`, now or later. It joins the next cycle at that
 * time, so it is confluent with whatever is due then. */
QD_API qd_status qd_inject(qd_simulation *simulation, double time, const char *port,
                           const void *value, size_t size, qd_error *error);

/* ---- Keeping pace with the wall clock ---- */

/* As qd_run_until(), but no faster than `speed` units of time a second. */
QD_API qd_status qd_run_paced(qd_simulation *simulation, double time, double speed,
                              qd_error *error);

/* From any thread: injects a value at the time that qd_run_paced() has reached, or next starts. */
QD_API qd_status qd_post(qd_simulation *simulation, const char *port, const void *value,
                         size_t size, qd_error *error);

/* From any thread: makes the present or next qd_run_paced() return QD_INTERRUPTED. */
QD_API void qd_interrupt(qd_simulation *simulation);

/* ---- Observing ---- */

/* The state of an atomic, until it is removed; NULL if `atomic` is none. */
QD_API const void *qd_state(const qd_simulation *simulation, qd_id atomic);

/* The present value of an atomic's probe, or of a system's variable such as "T[2]". */
QD_API qd_status qd_read_probe(qd_simulation *simulation, qd_id component, const char *name,
                               double *value, qd_error *error);

/* The same for use in an expression: NaN if the component is not in the run. A name that it lacks
 * also makes the run fail, which the next step reports. */
QD_API double qd_probe_value(qd_simulation *simulation, qd_id component, const char *name);

/* Writes a component's path, such as "shop.server[2]", cutting it short as snprintf does. */
QD_API size_t qd_path_name(const qd_simulation *simulation, qd_id component, char *name,
                           size_t capacity);

typedef struct qd_counts {
    uint64_t cycles;
    uint64_t internal, external; /* a confluent transition counts as both */
} qd_counts;

QD_API qd_counts qd_simulation_counts(const qd_simulation *simulation);

typedef enum qd_transition_kind {
    QD_INTERNAL = 1,
    QD_EXTERNAL,
    QD_CONFLUENT,
} qd_transition_kind;

typedef struct qd_transition {
    double time;
    double next_time; /* when the atomic is now due */
    qd_id atomic;
    qd_transition_kind kind;
    qd_bag bag;
    const void *state; /* after the transition */
} qd_transition;

/* A message as it leaves an atomic, or the model. */
typedef struct qd_output {
    double time;
    qd_id sender;
    const qd_port *port;
    uint32_t element; /* in an array of ports */
    const void *value;
} qd_output;

/* Any function may be NULL. They run on the calling thread, in each cycle by ascending number of
 * the atomics, and must not advance or change the simulation. */
typedef struct qd_observer {
    void *self;
    void (*output)(void *self, const qd_output *output); /* at the model's own ports */
    void (*sent)(void *self, const qd_output *output);   /* by any atomic */
    void (*transition)(void *self, const qd_transition *transition);
    void (*spawned)(void *self, qd_id atomic); /* once it has started */
    void (*removed)(void *self, qd_id atomic); /* while it can still be read */
} qd_observer;

QD_API qd_status qd_observe(qd_simulation *simulation, const qd_observer *observer,
                            qd_error *error);

/* Writes a line for each message and transition of the atomics whose paths match `names`, a list
 * such as "queue,shop.server*", or of all if that is NULL. The name of a coupled model, an array or
 * a prototype stands for all its atomics. */
QD_API qd_status qd_trace(qd_simulation *simulation, FILE *file, const char *names,
                          qd_error *error);

/* ---- Dynamic structure ----
 *
 * These are for restructure() and for the caller between steps. A change costs time in proportion
 * to the couplings that it touches. A failure inside restructure() also ends the run. */

/* Adds and starts an atomic like `prototype`, with `state` for its initial state unless that is
 * NULL. It may get the number of a removed one, but never its id. Returns no component if it fails.
 */
QD_API qd_id qd_spawn(qd_simulation *simulation, qd_id prototype, const void *state,
                      qd_error *error);

/* The same for a prototype from qd_add_prototype_model(), with parameters and start values for the
 * systems in it. Those with inputs are initialized once nothing else is due at this time, and
 * after newborns that are coupled to them, so they see what their new couplings bring them. */
QD_API qd_id qd_spawn_with(qd_simulation *simulation, qd_id prototype,
                           const qd_assignment *assignments, size_t count, qd_error *error);

/* Which spawn of its prototype an atomic is, counted from 1, as in "cell#7" and in results. It is 0
 * for any other id. */
QD_API uint64_t qd_individual(const qd_simulation *simulation, qd_id atomic);

/* Removes a component with all its couplings: of a coupled model, all that it holds. An atomic may
 * remove itself, as its last act. */
QD_API qd_status qd_remove(qd_simulation *simulation, qd_id atomic, qd_error *error);

/* A run sees the flattened model: these join the ports of atomics at any depth, or of QD_ROOT.
 *
 * An output that has sent a trajectory sends its last one along a new coupling, in the next cycle
 * of that instant. So does one that has sent a number, if either end is a system's or a block's,
 * which hold their values. An input that loses its trajectory holds the value that it has. */
QD_API qd_status qd_connect(qd_simulation *simulation, qd_id from, const char *from_port, qd_id to,
                            const char *to_port, qd_error *error);
QD_API qd_status qd_disconnect(qd_simulation *simulation, qd_id from, const char *from_port,
                               qd_id to, const char *to_port, qd_error *error);

/* ---- Saving and restoring ---- */

/* The state of the run between two steps, in a block for the caller to free(). Observers and posted
 * values are no part of it. Only the same build of the library can restore it. */
QD_API qd_status qd_simulation_save(qd_simulation *simulation, void **bytes, size_t *size,
                                    qd_error *error);

/* A simulation that goes on exactly as the saved one would, but that a classic solver restarts.
 * `model` must be built as that one's was, if need be in another process. Of the settings it takes
 * only threads. */
QD_API qd_simulation *qd_simulation_restore(const qd_model *model, const qd_settings *settings,
                                            const void *bytes, size_t size, qd_error *error);

#endif
