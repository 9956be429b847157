/* Hybrid systems from C functions.
 *
 *     static double speed(const double *x, void *data) { return x[0]; }
 *     ...
 *     qd_builder *b = qd_builder_create("ball", NULL);
 *     qd_symbol h = qd_add_state(b, "h", 1), v = qd_add_state(b, "v", 0);
 *     qd_set_derivative(b, h, speed, QD_SYMBOLS(v));
 *     ...
 *     qd_system *system = qd_builder_finish(b, &error);
 *
 * The builder keeps the first failure and ignores all calls after it, so only the last needs a
 * check. That holds for a NULL builder too, which stands for memory that has run out.
 *
 * Functions are called at trial points, in any order, and from several threads if several runs
 * share the system. They must depend on their arguments alone, and give NaN outside a domain. */
#ifndef QDEVS_CALLBACKS_H
#define QDEVS_CALLBACKS_H

#include <qdevs/system.h>

typedef struct qd_builder qd_builder;

/* A scalar of the system being built. All zeros is none. */
typedef struct qd_symbol {
    uint32_t number;
} qd_symbol;

static const qd_symbol QD_TIME = {1};

/* A list, which is copied. All zeros is empty. */
typedef struct qd_symbols {
    const qd_symbol *items;
    size_t count;
} qd_symbols;

#define QD_SYMBOLS(...)                                                                            \
    ((qd_symbols){(const qd_symbol[]){__VA_ARGS__},                                                \
                  sizeof((const qd_symbol[]){__VA_ARGS__}) / sizeof(qd_symbol)})

/* `x` holds the values of the symbols that it was declared to read, in their order. */
typedef double qd_function(const double *x, void *data);

/* `y` holds those that it was declared to write. What it leaves there becomes their new values. */
typedef void qd_handler(const double *x, double *y, void *data);

/* `data` is passed to every function and handler, and must outlive the system. */
QD_API qd_builder *qd_builder_create(const char *name, void *data);

/* Frees the builder. Returns NULL if anything has failed. */
QD_API qd_system *qd_builder_finish(qd_builder *builder, qd_error *error);

/* ---- Variables ---- */

QD_API qd_symbol qd_add_state(qd_builder *builder, const char *name, double start);
QD_API qd_symbol qd_add_parameter(qd_builder *builder, const char *name, double value);

/* A variable that only handlers change. */
QD_API qd_symbol qd_add_discrete(qd_builder *builder, const char *name, double start);

/* It holds `start` until a table or a message drives it. */
QD_API qd_symbol qd_add_input(qd_builder *builder, const char *name, double start);

/* Arrays, named "name[1]" and so on. `values` may be NULL for zeros. They return the first element.
 */
QD_API qd_symbol qd_add_states(qd_builder *builder, const char *name, size_t count,
                               const double *values);
QD_API qd_symbol qd_add_parameters(qd_builder *builder, const char *name, size_t count,
                                   const double *values);
QD_API qd_symbol qd_add_discretes(qd_builder *builder, const char *name, size_t count,
                                  const double *values);

/* The element `index` places after `first`; a failure if that is past the end of its array. */
QD_API qd_symbol qd_nth(qd_builder *builder, qd_symbol first, size_t index);

/* A continuous variable that is a function of others. `name` may be NULL. */
QD_API qd_symbol qd_add_algebraic(qd_builder *builder, const char *name, qd_function *function,
                                  qd_symbols reads);

/* Each state needs this once. */
QD_API void qd_set_derivative(qd_builder *builder, qd_symbol state, qd_function *function,
                              qd_symbols reads);

/* These apply to the whole array of an element. Only an input or a discrete variable can have a
 * type other than QD_REAL. */
QD_API void qd_set_output(qd_builder *builder, qd_symbol variable);
QD_API void qd_set_type(qd_builder *builder, qd_symbol variable, qd_type type);
QD_API void qd_set_unit(qd_builder *builder, qd_symbol variable, const char *unit);
QD_API void qd_set_nominal(qd_builder *builder, qd_symbol variable, double nominal);

/* ---- Events ---- */

/* A Boolean variable that is true while `function` is positive. Each change is an event, whose time
 * is located. `name` may be NULL. */
QD_API qd_symbol qd_add_condition(qd_builder *builder, const char *name, qd_function *function,
                                  qd_symbols reads);

/* True for an instant at first + k * period. */
QD_API qd_symbol qd_add_clock(qd_builder *builder, double first, double period);

/* Calls `handler` each time that `trigger` becomes true: a condition, a clock or a Boolean
 * variable. It may write states and discrete variables. Handlers that are due together run in the
 * order in which they were added, and each sees what the earlier ones wrote. */
QD_API void qd_when(qd_builder *builder, qd_symbol trigger, qd_handler *handler, qd_symbols reads,
                    qd_symbols writes);

/* Ends the run in good order, as Modelica's terminate() does. */
QD_API void qd_end_when(qd_builder *builder, qd_symbol trigger, const char *message);

/* ---- Existing code ---- */

/* The first four members are those of gsl_odeiv2_system. A status other than 0 means that there is
 * no value at that point. */
typedef struct qd_odeiv {
    int (*function)(double t, const double y[], double dydt[], void *params);
    int (*jacobian)(double t, const double y[], double *dfdy, double dfdt[],
                    void *params); /* or NULL */
    size_t dimension;
    void *params;

    /* Optional: dydt[i] reads y[columns[k]] for row_starts[i] <= k < row_starts[i + 1], and perhaps
     * y[i]. This is copied, and put to the test at the start of each run. */
    const size_t *row_starts, *columns;
} qd_odeiv;

/* An array of states with their derivatives. Returns the first. */
QD_API qd_symbol qd_add_odeiv(qd_builder *builder, const char *name, const qd_odeiv *ode,
                              const double *start);

/* ---- Safety ---- */

/* Functions can only be sampled, so a pulse between two samples is missed. Steps are therefore at
 * most `step` long; by default, a 500th of the run. */
QD_API void qd_set_longest_step(qd_builder *builder, double step);

#endif
