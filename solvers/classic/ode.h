/* A part of an instance as the problem y' = f(t, y) that classic solvers expect. */
#ifndef QD_SOLVERS_ODE_H
#define QD_SOLVERS_ODE_H

#include "classic/vectors.h"
#include "instance/instance.h"

typedef struct qd_ode {
    qd_instance *instance;
    const qd_slot *states; /* ascending */
    uint32_t size;
    bool is_whole;         /* it has all of the instance's states */
    qd_form form;          /* the wildest of its derivatives */
    qd_closure closure;    /* of all of them */
    double scale;          /* of the tolerances as asked for */
    double *rtols, *atols; /* by state, for the present step */
    double leniency;       /* how many times its tolerance the error test lets one state be off */
    const qd_program *program; /* if its `rates` are all there is to f; else NULL */
    uint64_t *evaluations;
    double factoring_cost, solving_cost; /* of an implicit method's matrix, as in cost.h */

    /* The leaves that it reads and does not own, and the segments that f takes them to follow. */
    qd_slot *inputs; /* ascending */
    qd_taylor *input_segments;
    uint32_t input_count;

    /* While the stepper is at work, its times count from `epoch`, and are resolved no finer than
     * `least_time` is. See local_time.h. */
    double epoch, least_time;

    double fault_time, *fault_states; /* where f was last found not to be finite */

    QD_SAVED({
        bool has_edges; /* f has had no value somewhere, so it is continued; see domain.h */
        bool has_fault; /* in the present step */
    });
} qd_ode;

/* With the states' tolerances, as asked for, times `scale`. It lives in the instance's arena: check
 * that afterwards.
 */
void qd_ode_init(qd_ode *ode, qd_instance *instance, qd_subset subset, double scale,
                 uint64_t *evaluations);

/* Gives a state the tolerances that were asked for. */
void qd_ode_reset_tolerance(qd_ode *ode, uint32_t index);

/* Gives a state a tolerance that is all absolute, as far as round-off allows. */
void qd_ode_fix_tolerance(qd_ode *ode, uint32_t index, double tolerance);

/* A closure of some nodes that stays valid, in the instance's arena. */
qd_closure qd_keep_closure(qd_instance *instance, const uint32_t *nodes, uint32_t count);

/* Where `slot` is in an ascending list, or QD_NONE. */
uint32_t qd_find_slot(const qd_slot *slots, uint32_t count, qd_slot slot);

/* Where `slot` is in y, or QD_NONE. */
static inline uint32_t qd_ode_index(const qd_ode *ode, qd_slot slot) {
    if (ode->is_whole)
        return slot < ode->size ? slot : QD_NONE;
    return qd_find_slot(ode->states, ode->size, slot);
}

static inline double qd_ode_tolerance(const qd_ode *ode, uint32_t index, double value) {
    return ode->atols[index] + ode->rtols[index] * __builtin_fabs(value);
}

/* The shortest step from the stepper's time `t`. */
static inline double qd_ode_shortest_step(const qd_ode *ode, double t) {
    return 0x1p-51 * (t + ode->least_time);
}

/* Puts the inputs at t into the instance's frame. */
void qd_ode_load_inputs(const qd_ode *ode, double t);

/* The same with y. */
void qd_ode_load(const qd_ode *ode, double t, const double *y);

void qd_ode_general_rates(const qd_ode *ode, double t, const double *y, double *rates);

static inline void qd_ode_rates(const qd_ode *ode, double t, const double *y, double *rates) {
    if (!ode->program || ode->has_edges) {
        qd_ode_general_rates(ode, t, y, rates);
        return;
    }
    *ode->evaluations += ode->size;
    ode->program->rates(ode->program, &ode->instance->frame, t + ode->epoch, y, rates);
}

/* The same, but false if a rate is not finite, which is noted as the fault. */
bool qd_ode_finite_rates(qd_ode *ode, double t, const double *y, double *rates);

/* For dense output, which cannot be retried: a rate that is not finite is taken from `fallback`. */
static inline void qd_ode_rates_or(const qd_ode *ode, double t, const double *y,
                                   const double *fallback, double *rates) {
    qd_ode_rates(ode, t, y, rates);
    if (ode->form < QD_GENERAL || qd_all_finite(rates, ode->size))
        return;
    for (uint32_t i = 0; i < ode->size; i++)
        rates[i] = __builtin_isfinite(rates[i]) ? rates[i] : fallback[i];
}

#endif
