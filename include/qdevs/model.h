/* Building a model from atomics and coupled models.
 *
 *     qd_model *model = qd_model_create("shop", NULL, 0);
 *     qd_id source = qd_add_atomic(model, QD_ROOT, "source", &source_type, NULL);
 *     qd_id server = qd_add_atomic(model, QD_ROOT, "server", &server_type, &(server){.job = 0});
 *     qd_couple(model, source, "out", server, "in");
 *     if (qd_model_seal(model, &error) != QD_OK) ...
 *
 * The model keeps the first failure and ignores all calls after it, so only the last needs a check.
 * That holds for a NULL model too, which stands for memory that has run out. */
#ifndef QDEVS_MODEL_H
#define QDEVS_MODEL_H

#include <qdevs/atomic.h>
#include <stdio.h>

typedef struct qd_model qd_model;

/* The model itself: the outermost coupled model. */
static const qd_id QD_ROOT = {0, 1};

/* `assignments` override the values given to qd_parameter(). */
QD_API qd_model *qd_model_create(const char *name, const qd_assignment *assignments,
                                 size_t assignment_count);

/* Checks and flattens the model. From then on it is constant, and any number of simulations may
 * share it, on any threads. Sealing it again only repeats the answer. */
QD_API qd_status qd_model_seal(qd_model *model, qd_error *error);

/* The model must outlive its simulations. */
QD_API void qd_model_free(qd_model *model);

/* ---- Components ---- */

/* `state` is the initial state, which is copied; NULL stands for zeros. */
QD_API qd_id qd_add_atomic(qd_model *model, qd_id parent, const char *name,
                           const qd_atomic_type *type, const void *state);

/* An array of atomics, named "name[1]" and so on, which share one initial state: see qd_index().
 * Returns the first. */
QD_API qd_id qd_add_atomics(qd_model *model, qd_id parent, const char *name,
                            const qd_atomic_type *type, const void *state, uint32_t count);

/* The atomic `index` places after `first`; no component if that is past the end of its array. */
QD_API qd_id qd_element(const qd_model *model, qd_id first, uint32_t index);

/* Either list of ports may be NULL. */
QD_API qd_id qd_add_coupled(qd_model *model, qd_id parent, const char *name, const qd_port *inputs,
                            const qd_port *outputs);

/* Gives the model itself ports, for injected inputs and observed outputs. At most once. */
QD_API void qd_set_ports(qd_model *model, const qd_port *inputs, const qd_port *outputs);

/* Closure under coupling: a sealed model as one atomic, which behaves as its contents would in its
 * place, the order of bags and the random streams included. Observers and recordings do not see
 * into it. `inner` must outlive `model`. */
QD_API qd_id qd_add_model(qd_model *model, qd_id parent, const char *name, const qd_model *inner);

/* A pattern for qd_spawn(), which takes no part in the run itself. */
QD_API qd_id qd_add_prototype(qd_model *model, qd_id parent, const char *name,
                              const qd_atomic_type *type, const void *state);

/* The same for anything else: systems, blocks, parts of the library, coupled models. Each spawn is
 * a run of `contents` as one atomic. If that has no ports and just one component, the prototype has
 * the ports and the variables of that component. `model` seals and frees `contents`, even if this
 * fails. Its assignments reach the variables of systems there, as "name.variable". */
QD_API qd_id qd_add_prototype_model(qd_model *model, qd_id parent, const char *name,
                                    qd_model *contents);

/* ---- Couplings ---- */

/* Couples an output to a sibling's input, a coupled model's input to its child's input, or a
 * child's output to its parent's output. An atomic may be coupled to itself. Making a coupling
 * twice is the same as making it once. */
QD_API void qd_couple(qd_model *model, qd_id from, const char *from_port, qd_id to,
                      const char *to_port);

/* ---- Classic DEVS ---- */

/* Returns the place of its choice among the children that are imminent or hold an imminent atomic.
 * There are two or more, by ascending number. */
typedef size_t qd_select_function(void *data, const qd_id *children, size_t count);

/* Makes the whole model a classic one: of the atomics that are imminent together only one acts in a
 * cycle, and no transition is confluent. Where `select` is NULL or never set, the first acts. */
QD_API void qd_set_select(qd_model *model, qd_id coupled, qd_select_function *select, void *data);

/* ---- For functions that build models ---- */

/* `value`, unless an assignment such as --set NAME=VALUE overrides it. An assignment that no call
 * asks for is refused when the model is sealed. */
QD_API double qd_parameter(qd_model *model, const char *name, double value);

/* The settings that the model asks for, as an experiment annotation would: the defaults, until they
 * are changed. What they point to must outlive the model: see qd_model_keep(). Their `assignments`
 * take a model that can be built again, as by qd_system_build(). NULL only if the model is. */
QD_API qd_settings *qd_model_settings(qd_model *model);

/* A copy that lives as long as the model, such as a table for states to point to; NULL on failure.
 * If `bytes` is NULL it is zeros. */
QD_API void *qd_model_keep(qd_model *model, const void *bytes, size_t size);

/* Makes the model fail, unless it has already. Returns no component. */
QD_API __attribute__((format(printf, 3, 4))) qd_id qd_model_fail(qd_model *model, qd_status status,
                                                                 const char *format, ...);

/* ---- Looking at a sealed model ---- */

typedef struct qd_model_size {
    size_t atomics, coupled_models;
    size_t routes; /* from atomic to atomic, after flattening */
} qd_model_size;

QD_API qd_model_size qd_model_measure(const qd_model *model);

/* Writes the coupled models and routes in the language of Graphviz. An array is one node. */
QD_API qd_status qd_model_draw(const qd_model *model, FILE *file, qd_error *error);

#endif
