/* Very stiff affine states that little depends on, such as the current in an open switch. The
 * integral of such a state's derivative runs a whole quantum away at each step of a neighbour,
 * although the true state has hardly moved, and so would cost a step each time and shake its
 * conditions.
 *
 * A *slaved* state publishes its equilibrium, q - x' / a, in place of that integral. The integral's
 * distance from q is kept as a *debt*, which is repaid as x always is, so no slow drift is lost.
 * But the debt may grow for as long as no reader can feel it. */
#include "band.h"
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

bool qd_slave_update(qd_states *states, qd_slot state, double now, bool is_imminent) {
    qd_plant *plant = states->integrator.plant;
    qd_slave *slave = &states->slaves[state];
    double span = qd_states_span(plant, state, now), shortest = qd_shortest_span(plant, now);
    qd_path rate = {0}, q = states->quantized[state], *path = &plant->paths[state];
    qd_states_expand(states, state, now, span, &rate);
    double inverse = -1 / slave->slope;
    /* After a jump of its equilibrium, a state has a transient to go through. */
    if (!(fabs(rate.c[0] * inverse) <= q.spread && rate.spread == 0)) {
        qd_slave_release(states, state);
        return false;
    }
    qd_path_advance(&q, QD_MAX_ORDER - 1, now);
    slave->integral.c[0] = qd_path_at(&slave->integral, now);
    slave->integral.origin = path->origin = now;
    double lag[QD_PATH_TERMS], debt[QD_PATH_TERMS];
    QD_UNROLL
    for (int k = 0; k < QD_PATH_TERMS; k++) {
        if (k > 0)
            slave->integral.c[k] = rate.c[k - 1] * (1.0 / k);
        debt[k] = slave->integral.c[k] - q.c[k];
        lag[k] = rate.c[k] * inverse;
        path->c[k] = q.c[k] + lag[k];
    }
    double wait = qd_min(qd_band_exit(debt, QD_PATH_DEGREE, slave->limit, span, shortest),
                         qd_band_exit(lag, QD_PATH_DEGREE - 1, q.spread, span, shortest));
    qd_states_commit(states, state, now, span, wait, is_imminent);
    return true;
}
