#include "slaves.h"

enum {
    MOST_BANDS = 10000
};

static bool moves(const qd_direction *direction, qd_slot member) {
    return member == direction->states[0] || member == direction->states[direction->count - 1];
}

/* A debt d means that the time integral of q is wrong by d / a. */
double qd_slave_limit(qd_states *states, const qd_direction *direction, double slope, double band,
                      double now) {
    double limit = MOST_BANDS * band;
    for (unsigned k = 0; k < direction->count; k++) {
        QD_EACH (reader, &states->readers, direction->states[k]) {
            if (moves(direction, *reader))
                continue;
            if (!(states->members[*reader].flags & QD_IS_STATE))
                return 0;
            double effect = qd_states_slope(states, *reader, direction->states[k], now) *
                            direction->weights[k] * direction->count / slope;
            limit = qd_min(limit, 0.1 * states->quantized[*reader].spread / fabs(effect));
        }
    }
    return limit;
}

static double limit_of(qd_states *states, qd_slot state, double slope, double now) {
    qd_direction alone = {.states = {state}, .weights = {1}, .count = 1};
    return qd_slave_limit(states, &alone, slope, states->quantized[state].spread, now);
}

void qd_slave_enter(qd_states *states, qd_slot state, double slope, double now) {
    double limit = limit_of(states, state, slope, now);
    bool is_fit = qd_is_worth_slaving(limit, states->quantized[state].spread);
    qd_set_flag(&states->members[state], QD_MAY_BE_SLAVED | QD_IS_SLAVED, is_fit);
    if (is_fit)
        states->slaves[state] = (qd_slave){states->integrator.plant->paths[state], slope, limit};
}

void qd_slave_step(qd_states *states, qd_slot state, double now) {
    qd_plant *plant = states->integrator.plant;
    qd_slave *slave = &states->slaves[state];
    qd_path *q = &states->quantized[state];
    double age = now - q->origin;
    qd_path_advance(&slave->integral, QD_PATH_DEGREE, now);
    qd_path_advance(q, QD_MAX_ORDER - 1, now);
    qd_plan plan = qd_quantize(&states->quantizer, states->order, slave->integral.c, slave->slope,
                               slave->limit, age, 0, q->c);
    qd_states_set_band(states, state, qd_plant_quantum(plant, state, q->c[0]));
    slave->limit = qd_max(limit_of(states, state, slave->slope, now), plan.offset * QD_BAND);
    plant->expiries[state] = now + plan.span;
    qd_states_count_step(states, state, 0, age, now);
    if (!plan.is_settled)
        qd_states_restart(states, state, now);
}
