/* Quantized states as the instance sees them: how they start, and how they answer events. */
#include "qss.h"

#include "instance/dependents.h"
#include "pace.h"
#include "restart.h"
#include "sensitivity.h"
#include "signals.h"
#include "steps.h"
#include "wiring.h"

#include <assert.h>

qd_request qd_qss_request(qd_qss_method method) {
    return (qd_request){.quantized_degree = method.order - 1,
                        .rate_degree = method.order,
                        .segment_degree = method.order + 1};
}

static void read_states(qd_integrator *integrator, double t, const qd_slot *slots, uint32_t count,
                        double *values) {
    for (uint32_t i = 0; i < count; i++)
        values[slots[i]] = qd_taylor_at(&integrator->instance->segments[slots[i]], t);
}

static bool owns(const qd_states *states, qd_slot slot) {
    return states->members[slot].flags & QD_IS_STATE;
}

static bool is_switched_relay(const qd_states *states, qd_slot leaf) {
    const qd_system *system = states->evaluator.system;
    return leaf >= system->leaves_end && !system->graph->is_aggregate[leaf] &&
           qd_facts_of(system, qd_producer_of(system, leaf)).reads_discrete;
}

static bool has_new_equation(qd_states *states, qd_slot state) {
    const struct qd_iteration *iteration = states->integrator.instance->iteration;
    bool is_new = qd_closure_reads_change(iteration, &states->evaluator, state);
    if (is_new || !states->members[state].reads_relay)
        return is_new;
    qd_closure closure = qd_closure_of(&states->evaluator, state);
    for (uint32_t k = 0; k < closure.leaf_count && !is_new; k++)
        is_new = is_switched_relay(states, closure.leaves[k]);
    return is_new;
}

/* What lies beneath a signal reaches its readers only when the signal steps. So a jump of one of N
 * states need not cost an evaluation of all that read their sum. */
static qd_subset pick_discontinuous(qd_states *states, const qd_disturbance *disturbance) {
    if (!states->shared)
        return (qd_subset){disturbance->discontinuous, disturbance->discontinuous_count};
    uint32_t count = 0;
    for (uint32_t i = 0; i < disturbance->discontinuous_count; i++)
        if (has_new_equation(states, disturbance->discontinuous[i]))
            states->discontinuous[count++] = disturbance->discontinuous[i];
    return (qd_subset){states->discontinuous, count};
}

static void disturb_shared(qd_states *states, const qd_disturbance *disturbance, double now) {
    const qd_instance *instance = states->integrator.instance;
    for (uint32_t i = 0; i < disturbance->jumped_count; i++)
        if (owns(states, disturbance->jumped[i]))
            qd_states_pass_on(states, qd_shared_note(states->shared, disturbance->jumped[i]));
    for (uint32_t i = 0; i < disturbance->algebraic_count; i++) {
        uint32_t node = disturbance->algebraic_nodes[i];
        if (qd_reads_change(instance->iteration, node))
            qd_states_pass_on(states, qd_shared_note_event(states->shared, node));
    }
    for (uint32_t i = 0; states->feedback && i < disturbance->algebraic_count; i++)
        qd_signals_note_reader(
            states, instance->system->nodes[disturbance->algebraic_nodes[i]].target, now);
}

static void disturb(qd_integrator *integrator, double now, const qd_disturbance *disturbance) {
    qd_states *states = (qd_states *)integrator;
    qd_instance *instance = integrator->instance;
    const qd_slot *jumped = disturbance->jumped;
    qd_subset discontinuous = pick_discontinuous(states, disturbance);
    /* First of all, lest a pair that is about to form again be parted by its second state. */
    for (uint32_t i = 0; i < discontinuous.count && states->pairs.count > 0; i++)
        if (owns(states, discontinuous.states[i]))
            qd_states_release(states, discontinuous.states[i]);
    for (uint32_t i = 0; i < disturbance->jumped_count; i++) {
        if (!owns(states, jumped[i]))
            continue;
        qd_taylor_advance(&instance->segments[jumped[i]], QD_TAYLOR_DEGREE, now);
        instance->segments[jumped[i]].c[0] = instance->frame.values[jumped[i]];
        qd_states_copy_segment(states, jumped[i], now);
    }
    if (states->shared)
        disturb_shared(states, disturbance, now);
    for (uint32_t i = 0; i < disturbance->jumped_count; i++) {
        if (!qd_is_single(states, jumped[i]))
            continue;
        qd_states_update_terms(states, jumped[i], now);
        qd_states_step_at_once(states, jumped[i], now);
    }
    states->stepping->renew_discontinuous(states, discontinuous.states, discontinuous.count, now);
    for (uint32_t i = 0; states->feedback && i < disturbance->jumped_count; i++)
        qd_signals_note_reader(states, jumped[i], now);
    for (uint32_t i = 0; states->feedback && i < discontinuous.count; i++)
        qd_signals_note_reader(states, discontinuous.states[i], now);
    qd_integrator_report(integrator);
}

static void follow(qd_integrator *integrator, double now, qd_slot leaf) {
    qd_states *states = (qd_states *)integrator;
    if (!(states->members[leaf].flags & QD_IS_PRESET))
        qd_signal_schedule(states, leaf, now);
}

static qd_status follow_signals(qd_states *states) {
    qd_instance *instance = states->integrator.instance;
    for (qd_slot leaf = 0; leaf < instance->system->leaves_end; leaf++)
        if (states->members[leaf].flags & QD_IS_SIGNAL)
            QD_TRY(qd_instance_follow(instance, &states->integrator, leaf));
    return qd_instance_check_memory(instance);
}

static void launch(qd_integrator *integrator, double now) {
    qd_states *states = (qd_states *)integrator;
    states->pace = 1;
    qd_states_launch(states, now);
}

qd_status qd_qss_make(qd_instance *instance, qd_qss_method method, qd_subset subset,
                      qd_integrator **integrator) {
    assert(method.order >= 1 && method.order <= QD_MAX_ORDER);
    assert(instance->request.rate_degree == method.order);
    static const qd_integrator_type type = {read_states,
                                            disturb,
                                            follow,
                                            launch,
                                            .aggregate = qd_signal_series,
                                            .resumes_exactly = true};
    const qd_system *system = instance->system;
    qd_arena *arena = &instance->arena;
    /* A state whose p is nearly on the band would be due again at once. But QSS1 is to step by
     * whole quanta, and its exits are found exactly. */
    double clearance = method.family == QD_TEXTBOOK && method.order == 1 ? 1e-5 : 0.1;
    qd_states *states = QD_NEW(arena, qd_states, 1);
    QD_TRY(qd_instance_check_memory(instance));
    *states = (qd_states){
        .quantizer = qd_quantizer_make(method.family, method.order, instance->duration),
        .order = method.order,
        .stepping = qd_stepping_for(method.order),
        .band = method.family == QD_TEXTBOOK ? 1 : QD_BAND,
        /* Textbook QSS steps on its band. A shaped q, which starts there, is renewed unless it has
         * a good part of its life left. */
        .patience = method.family != QD_TEXTBOOK ? 0.25 : clearance / 10,
        .clearance = clearance,
        .wariness = method.family == QD_LIQSS ? 0 : 1.5,
        .frame = instance->frame,
        .quantized = QD_NEW(arena, qd_taylor, system->continuous_end),
        .quasi_steady = QD_NEW(arena, qd_quasi_steady, system->state_count),
        .members = QD_NEW(arena, qd_member, system->continuous_end),
    };
    states->frame.segments = states->quantized;
    qd_states_connect(states, instance, subset);
    QD_TRY(qd_instance_populate(instance, &states->integrator.population,
                                &states->stepping->population, system->continuous_end));
    QD_TRY(qd_pacer_start(states, instance));
    qd_instance_enlist(instance, &states->integrator, &type, subset);
    *integrator = &states->integrator;
    return follow_signals(states);
}
