#include "pairs.h"

enum {
    FAST,
    SLOW,
    MOST_CANDIDATES = 16
};

/* The product of the slopes in each other over that of those in themselves. At 1 the slow mode is
 * infinitely slower than the fast one, and here more than ten times. */
static const double least_coupling = 0.7;

static qd_pair *pair_of(const qd_states *states, qd_slot state) {
    return &states->pairs.items[states->members[state].pair];
}

/* The slopes of two derivatives, by row. */
typedef struct block {
    double a, b, c, d;
} block;

static qd_slot find_partner(qd_states *states, qd_slot state, double own, double now,
                            block *slopes) {
    const unsigned wanted = QD_IS_STATE | QD_IS_AFFINE | QD_READS_ITSELF;
    double most = least_coupling;
    qd_slot partner = QD_NONE;
    if (qd_row_length(&states->readers, state) > MOST_CANDIDATES)
        return QD_NONE;
    QD_EACH (reader, &states->readers, state) {
        if ((states->members[*reader].flags & (wanted | QD_IS_PRESET | QD_IS_PAIRED)) != wanted)
            continue;
        block it = {.a = own, .b = qd_states_slope(states, state, *reader, now)};
        it.d = it.b == 0 ? 0 : qd_states_slope(states, *reader, *reader, now);
        if (!(it.d < 0))
            continue;
        it.c = qd_states_slope(states, *reader, state, now);
        double coupling = it.b * it.c / (it.a * it.d);
        if (coupling > most && coupling < 1 / least_coupling) {
            most = coupling;
            partner = *reader;
            *slopes = it;
        }
    }
    return partner;
}

/* Since b c is positive, the modes are real and apart. */
static void find_modes(block m, qd_mode *modes) {
    double half = (m.a - m.d) / 2, root = sqrt(half * half + m.b * m.c);
    double fast = (m.a + m.d) / 2 - root;
    /* fast - a, without cancellation */
    double gap = half > 0 ? -half - root : -m.b * m.c / (root - half);
    double norm = 1 + gap * gap / (m.b * m.c);
    double left[2] = {1 / norm, gap / (m.c * norm)}, right[2] = {1, gap / m.b};
    modes[FAST] =
        (qd_mode){.x.slope = fast, .left = {left[0], left[1]}, .right = {right[0], right[1]}};
    modes[SLOW] = (qd_mode){.x.slope = (m.a * m.d - m.b * m.c) / fast,
                            .left = {right[1], -right[0]},
                            .right = {left[1], -left[0]}};
}

/* The sum of two paths with one origin, by weight. */
static qd_path mix(const double *weights, const qd_path *first, const qd_path *second) {
    qd_path sum = {.origin = first->origin};
    for (int k = 0; k < QD_PATH_TERMS; k++)
        sum.c[k] = weights[0] * first->c[k] + weights[1] * second->c[k];
    return sum;
}

/* The path of the pair's state `k`, from those of the modes. */
static qd_path compose(const qd_pair *pair, int k, const qd_path *fast, const qd_path *slow) {
    return mix((double[]){pair->modes[FAST].right[k], pair->modes[SLOW].right[k]}, fast, slow);
}

static void expand_modes(qd_states *states, const qd_pair *pair, double now, qd_path *rates) {
    qd_path own[2] = {0};
    for (int k = 0; k < 2; k++)
        qd_states_expand(states, pair->states[k], now, states->integrator.plant->duration, &own[k]);
    for (int m = FAST; m <= SLOW; m++)
        rates[m] = mix(pair->modes[m].left, &own[0], &own[1]);
}

static qd_plan requantize(qd_states *states, qd_mode *mode, double quantum, double now) {
    qd_slave *x = &mode->x;
    double limit = x->limit;
    x->limit = limit > 0 ? limit : quantum;
    qd_plan plan = qd_slave_requantize(states, x, &mode->q, now);
    x->limit = limit;
    mode->q.spread = QD_BAND * (limit > 0 ? quantum : qd_max(quantum, plan.offset));
    return plan;
}

/* From here on the fast mode is its published value again, which has no debt. */
static void free_fast_mode(qd_states *states, qd_pair *pair, double now) {
    const qd_path *paths = states->integrator.plant->paths;
    qd_mode *fast = &pair->modes[FAST];
    qd_path_advance(&fast->x.integral, QD_PATH_DEGREE, now);
    fast->x.integral.c[0] = fast->left[0] * qd_path_at(&paths[pair->states[0]], now) +
                            fast->left[1] * qd_path_at(&paths[pair->states[1]], now);
    fast->x.limit = 0;
}

static qd_plan step_fast_mode(qd_states *states, qd_pair *pair, double quantum, double now) {
    qd_mode *fast = &pair->modes[FAST];
    qd_path old = fast->q;
    qd_plan plan = requantize(states, fast, quantum, now);
    if (!plan.is_settled && fast->x.limit > 0) {
        fast->q = old;
        free_fast_mode(states, pair, now);
        plan = requantize(states, fast, quantum, now);
    }
    if (!plan.is_settled || !qd_is_very_stiff(states->integrator.plant, fast->x.slope))
        return plan;
    qd_direction direction = {
        {pair->states[0], pair->states[1]}, {fast->right[0], fast->right[1]}, 2};
    double limit = qd_slave_limit(states, &direction, fast->x.slope, quantum, now);
    if (fast->x.limit > 0 || qd_is_worth_slaving(limit, quantum))
        fast->x.limit = qd_max(limit, plan.offset * QD_BAND);
    return plan;
}

/* Each mode may take up half of either state's quantum. */
static double quantum_of(const qd_mode *mode, const double *quanta) {
    return qd_min(quanta[0] / fabs(mode->right[0]), quanta[1] / fabs(mode->right[1])) / 2;
}

bool qd_pair_step(qd_states *states, qd_slot state, double now) {
    qd_plant *plant = states->integrator.plant;
    qd_pair *pair = pair_of(states, state);
    if (state != pair->states[0])
        return false;
    qd_mode *fast = &pair->modes[FAST], *slow = &pair->modes[SLOW];
    qd_states_count_step(states, state, now - slow->q.origin, now);
    double quanta[2];
    for (int k = 0; k < 2; k++)
        quanta[k] = qd_plant_quantum(plant, pair->states[k],
                                     qd_path_at(&plant->paths[pair->states[k]], now));
    double span = qd_min(step_fast_mode(states, pair, quantum_of(fast, quanta), now).span,
                         requantize(states, slow, quantum_of(slow, quanta), now).span);
    for (int k = 0; k < 2; k++) {
        states->quantized[pair->states[k]] = compose(pair, k, &fast->q, &slow->q);
        double band = fabs(fast->right[k]) * fast->q.spread + fabs(slow->right[k]) * slow->q.spread;
        qd_states_set_band(states, pair->states[k], qd_max(quanta[k], band));
    }
    plant->expiries[state] = now + span;
    QD_EACH (reader, &states->readers, pair->states[1])
        qd_activate(&states->integrator.population, *reader);
    return true;
}

/* Integrates a mode that is not slaved. Returns how long it stays in its band, up to `span`. */
static double renew(qd_mode *mode, int order, const qd_path *rate, double span, double shortest) {
    qd_path *x = &mode->x.integral, p = mode->q;
    x->c[0] = qd_path_at(x, rate->origin);
    x->origin = rate->origin;
    qd_polynomial_integrate(rate->c, QD_MAX_ORDER, x->c);
    qd_path_advance(&p, order - 1, rate->origin);
    for (int k = 0; k < QD_PATH_TERMS; k++)
        p.c[k] = x->c[k] - p.c[k];
    return qd_band_exit(p.c, QD_PATH_DEGREE, p.spread, span, shortest);
}

void qd_pair_update(qd_states *states, qd_slot state, double now) {
    qd_plant *plant = states->integrator.plant;
    qd_pair *pair = pair_of(states, state);
    qd_slot leader = pair->states[0];
    uint8_t causes = states->integrator.population.causes[leader];
    if (state != leader && causes)
        return;
    qd_mode *fast = &pair->modes[FAST], *slow = &pair->modes[SLOW];
    double span = qd_states_span(plant, leader, now), shortest = qd_shortest_span(plant, now);
    qd_path rates[2], published = {0};
    expand_modes(states, pair, now, rates);
    double wait = -1;
    if (fast->x.limit > 0) {
        wait = qd_slave_renew(&fast->x, QD_MAX_ORDER, &fast->q, &rates[FAST], span, shortest,
                              &published);
        if (wait < 0)
            free_fast_mode(states, pair, now);
    }
    if (wait < 0) {
        wait = renew(fast, states->order, &rates[FAST], span, shortest);
        published = fast->x.integral;
    }
    wait = renew(slow, states->order, &rates[SLOW], qd_max(wait, shortest), shortest);
    for (int k = 0; k < 2; k++) {
        qd_path *path = &plant->paths[pair->states[k]];
        double spread = path->spread;
        *path = compose(pair, k, &published, &slow->x.integral);
        path->spread = spread;
    }
    qd_states_commit(states, leader, now, span, wait, causes & QD_IMMINENT);
    plant->expiries[pair->states[1]] = plant->expiries[leader];
    qd_plant_publish(plant, pair->states[1], now, causes & QD_IMMINENT);
}

/* Gives the modes their paths from those of the states, with derivatives that are up to date. */
static void project(qd_states *states, qd_pair *pair, double now) {
    qd_path x[2], q[2], rates[2];
    for (int k = 0; k < 2; k++) {
        x[k] = states->integrator.plant->paths[pair->states[k]];
        q[k] = states->quantized[pair->states[k]];
        qd_path_advance(&x[k], QD_PATH_DEGREE, now);
        qd_path_advance(&q[k], QD_PATH_DEGREE, now);
    }
    expand_modes(states, pair, now, rates);
    for (int m = FAST; m <= SLOW; m++) {
        qd_mode *mode = &pair->modes[m];
        mode->x.integral = mix(mode->left, &x[0], &x[1]);
        qd_polynomial_integrate(rates[m].c, QD_MAX_ORDER, mode->x.integral.c);
        mode->q = mix(mode->left, &q[0], &q[1]);
    }
}

bool qd_pair_enter(qd_states *states, qd_slot state, double own, double now) {
    block slopes = {0};
    qd_pair pair = {.states = {state, find_partner(states, state, own, now, &slopes)}};
    qd_set_flag(&states->members[state], QD_MAY_BE_PAIRED, false);
    if (pair.states[1] == QD_NONE)
        return false;
    find_modes(slopes, pair.modes);
    project(states, &pair, now);
    states->integrator.plant->arena.exhausted |= !QD_PUSH(&states->pairs, pair);
    if (qd_plant_check_memory(states->integrator.plant) != QD_OK)
        return false;
    for (int k = 0; k < 2; k++) {
        qd_member *member = &states->members[pair.states[k]];
        qd_set_flag(member, QD_IS_SLAVED | QD_IS_SETTLED, false);
        qd_set_flag(member, QD_IS_PAIRED | QD_HAS_BEEN_PAIRED, true);
        member->pair = (uint32_t)states->pairs.count - 1;
    }
    qd_schedule(&states->integrator.population, pair.states[1], INFINITY);
    return qd_pair_step(states, state, now);
}

void qd_pair_release(qd_states *states, qd_slot state) {
    uint32_t index = states->members[state].pair;
    qd_pair *pairs = states->pairs.items;
    const qd_pair *last = &pairs[--states->pairs.count];
    for (int k = 0; k < 2; k++)
        states->members[last->states[k]].pair = index;
    double now = states->integrator.plant->coordinator->now;
    for (int k = 0; k < 2; k++) {
        qd_slot member = pairs[index].states[k];
        states->members[member].debt = 0;
        qd_set_flag(&states->members[member], QD_IS_PAIRED, false);
        qd_set_flag(&states->members[member], QD_IS_FIRM, true);
        qd_schedule(&states->integrator.population, member, now);
    }
    pairs[index] = *last;
}
