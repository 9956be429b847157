/* Very stiff affine states that little depends on, such as the current in an open switch. The
 * integral of such a state's derivative runs a whole quantum away at each step of a neighbour,
 * although the true state has hardly moved, and so would cost a step each time and shake its
 * conditions.
 *
 * A *slaved* state publishes its equilibrium, q - x' / a, in place of that integral. The integral's
 * distance from q is kept as a *debt*, which is repaid as x always is, so no slow drift is lost.
 * But the debt may grow for as long as no reader can feel it. */
#include "states.h"

/* In quanta: the least limit that is worth having, and the most that is given. */
enum {
    LEAST_LIMIT = 30,
    MOST_LIMIT = 10000
};

/* A debt d means that the time integral of q is wrong by d / a. */
static double limit_of(qd_states *states, qd_slot state, double slope, double now) {
    double limit = MOST_LIMIT * states->quantized[state].spread;
    QD_EACH (reader, &states->readers, state) {
        if (!(states->members[*reader].flags & QD_IS_STATE))
            return 0;
        double effect = fabs(qd_states_slope(states, *reader, state, now) / slope);
        limit = qd_min(limit, 0.1 * states->quantized[*reader].spread / effect);
    }
    return limit;
}

void qd_slave_enter(qd_states *states, qd_slot state, double slope, double now) {
    double limit = limit_of(states, state, slope, now);
    bool is_fit = limit >= LEAST_LIMIT * states->quantized[state].spread;
    qd_set_flag(&states->members[state], QD_MAY_BE_SLAVED | QD_IS_SLAVED, is_fit);
    if (is_fit)
        states->slaves[state] = (qd_slave){states->integrator.plant->paths[state], slope, limit};
}

void qd_slave_release(qd_states *states, qd_slot state) {
    qd_member *member = &states->members[state];
    qd_set_flag(member, QD_IS_SLAVED, false);
    qd_set_flag(member, QD_MAY_BE_SLAVED, member->flags & QD_IS_AFFINE);
}

void qd_slave_step(qd_states *states, qd_slot state, double now) {
    qd_plant *plant = states->integrator.plant;
    qd_slave *slave = &states->slaves[state];
    qd_path *q = &states->quantized[state];
    double age = now - q->origin;
    qd_path_advance(&slave->integral, QD_PATH_DEGREE, now);
    qd_path_advance(q, QD_MAX_ORDER - 1, now);
    qd_plan plan = qd_quantize(&states->quantizer, states->order, slave->integral.c, slave->slope,
                               slave->limit, age, q->c);
    qd_states_set_band(states, state, qd_plant_quantum(plant, state, q->c[0]));
    slave->limit = qd_max(limit_of(states, state, slave->slope, now), plan.offset * QD_BAND);
    plant->expiries[state] = now + plan.span;
    states->integrator.steps++;
    if (!plan.is_settled)
        qd_states_restart(states, state, now);
}
