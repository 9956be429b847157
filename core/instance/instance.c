#include "instance/instance.h"

#include "base/summary.h"
#include "math/polynomial.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

/* Each refinement makes the tolerances about a hundred times finer, and exactly, so that it can be
 * undone. Three take the default rtol to 5e-13, and none starts below an rtol that would take it to
 * round-off. */
enum {
    MOST_REFINEMENTS = 3,
    BITS_A_REFINEMENT = 7
};
#define FINEST_RTOL_TO_REFINE 1e-11

struct qd_follower {
    qd_integrator *integrator;
    struct qd_follower *next;
};

qd_status qd_instance_check_memory(qd_instance *instance) {
    if (!instance->arena.exhausted)
        return QD_OK;
    qd_coordinator_fail(instance->coordinator, QD_NO_MEMORY, "out of memory");
    return QD_NO_MEMORY;
}

qd_status qd_instance_populate(qd_instance *instance, qd_population *population,
                               const qd_population_type *type, uint32_t size) {
    assert(type->archive && "a checkpoint saves every population");
    instance->arena.exhausted |=
        !QD_PUSH_IN(instance->arena.recycler, &instance->populations, population);
    QD_TRY(qd_instance_check_memory(instance));
    return qd_coordinator_add(instance->coordinator, population, type, size);
}

void qd_instance_listen(qd_instance *instance, qd_listener *listener) {
    assert(listener != instance->listeners);
    listener->next = instance->listeners;
    instance->listeners = listener;
}

void qd_instance_enlist(qd_instance *instance, qd_integrator *integrator,
                        const qd_integrator_type *type, qd_subset subset) {
    assert(!integrator->is_active && subset.count <= instance->system->state_count);
    integrator->type = type;
    integrator->instance = instance;
    integrator->subset = subset;
    integrator->review_at = UINT64_MAX;
    integrator->next = instance->integrators;
    instance->integrators = integrator;
}

void qd_instance_assign(qd_integrator *integrator) {
    assert(integrator->type && "it has been enlisted");
    qd_instance *instance = integrator->instance;
    for (uint32_t i = 0; i < integrator->subset.count; i++) {
        qd_slot state = integrator->subset.states[i];
        instance->owners[state] = integrator;
        instance->frame.values[state] = instance->segments[state].c[0];
    }
    integrator->is_active = true;
    integrator->type->launch(integrator, instance->coordinator->now);
}

void qd_instance_hold(qd_instance *instance, qd_slot leaf, double now) {
    assert(leaf < instance->system->leaves_end);
    instance->segments[leaf] =
        (qd_taylor){.c = {instance->frame.values[leaf]}, .origin = now, .remainder = INFINITY};
    instance->expiries[leaf] = INFINITY;
}

/* Zero-crossing detectors may look before the next owner publishes, and must not see a moving state
 * at rest. */
static void hand_over(qd_instance *instance, qd_slot state, double now) {
    qd_taylor old = instance->segments[state];
    qd_instance_hold(instance, state, now);
    qd_taylor_advance(&old, QD_TAYLOR_DEGREE, now);
    bool is_watched = (instance->audiences[state] & QD_WATCHED) && instance->expiries[state] >= now;
    for (int k = 1; k < QD_TAYLOR_TERMS && is_watched; k++)
        instance->segments[state].c[k] = old.c[k];
    instance->expiries[state] = now;
}

void qd_instance_pause(qd_instance *instance) {
    double now = instance->coordinator->now;
    for (qd_integrator *it = instance->integrators; it; it = it->next) {
        if (!it->is_active)
            continue;
        it->is_active = false;
        it->type->read(it, now, it->subset.states, it->subset.count, instance->frame.values);
        for (uint32_t i = 0; i < it->subset.count; i++)
            hand_over(instance, it->subset.states[i], now);
        for (uint32_t member = 0; member < it->population.size; member++)
            qd_schedule(&it->population, member, INFINITY);
        if (it->type->pause)
            it->type->pause(it);
    }
}

qd_status qd_instance_follow(qd_instance *instance, qd_integrator *integrator, qd_slot leaf) {
    assert(leaf < instance->system->leaves_end);
    if (instance->followers[leaf] && instance->followers[leaf]->integrator == integrator)
        return QD_OK;
    struct qd_follower *follower = QD_NEW(&instance->arena, struct qd_follower, 1);
    QD_TRY(qd_instance_check_memory(instance));
    *follower = (struct qd_follower){integrator, instance->followers[leaf]};
    instance->followers[leaf] = follower;
    instance->audiences[leaf] |= QD_FOLLOWED;
    return QD_OK;
}

void qd_instance_tell_followers(qd_instance *instance, qd_slot leaf, double now) {
    for (struct qd_follower *f = instance->followers[leaf]; f; f = f->next)
        if (f->integrator->is_active)
            f->integrator->type->follow(f->integrator, now, leaf);
}

double qd_instance_refinement(const qd_instance *instance) {
    return 1 / instance->fineness;
}

void qd_instance_refine(qd_instance *instance, bool is_finer) {
    bool has_room = instance->refinements < MOST_REFINEMENTS &&
                    !(instance->rtol > 0 && instance->rtol < FINEST_RTOL_TO_REFINE);
    int change = is_finer ? has_room : -(int)instance->refinements;
    instance->refinements = is_finer ? instance->refinements + has_room : 0;
    instance->rtol = ldexp(instance->rtol, -BITS_A_REFINEMENT * change);
    instance->atol = ldexp(instance->atol, -BITS_A_REFINEMENT * change);
    instance->fineness = ldexp(instance->fineness, -BITS_A_REFINEMENT * change);
    instance->is_crowded = is_finer;
    if (is_finer && instance->supervisor)
        qd_activate(instance->supervisor, 0);
}

void qd_instance_read(qd_instance *instance, double t, const qd_slot *leaves, uint32_t count) {
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        qd_integrator *owner = instance->owners[leaves[first]];
        for (end = first + 1; owner && end < count && instance->owners[leaves[end]] == owner;)
            end++;
        if (owner)
            owner->type->read(owner, t, leaves + first, end - first, instance->frame.values);
        else
            instance->frame.values[leaves[first]] =
                qd_taylor_at(&instance->segments[leaves[first]], t);
    }
}

double qd_instance_value(qd_instance *instance, double t, qd_slot slot) {
    assert(slot < instance->system->slot_count);
    qd_closure closure = qd_closure_of_slots(&instance->evaluator, &slot, 1);
    qd_instance_read(instance, t, closure.leaves, closure.leaf_count);
    qd_evaluate_closure(&instance->evaluator, &instance->frame, &closure, t);
    return instance->frame.values[slot];
}

void qd_instance_count(const qd_instance *instance, qd_summary *summary) {
    for (const qd_integrator *it = instance->integrators; it; it = it->next) {
        summary->steps += it->steps;
        summary->evaluations += it->evaluations + it->evaluations_to_read;
    }
    summary->events += instance->events;
    qd_add_slides(&summary->sliding, &instance->sliding);
    if (instance->farewell)
        qd_copy_text(summary->farewell, sizeof summary->farewell, instance->farewell);
    const char *warning = instance->doubt ? instance->doubt : instance->warning;
    if (warning && !summary->warning[0])
        qd_copy_text(summary->warning, sizeof summary->warning, warning);
    const char *idle =
        instance->find_idle_when ? instance->find_idle_when(instance->iteration) : NULL;
    if (idle && !summary->note[0])
        (void)snprintf(summary->note, sizeof summary->note,
                       "the when at %s is true at the start, and so has never fired; for it to "
                       "fire there, write when {initial(), ...}",
                       idle);
    if (instance->method && !summary->method[0]) {
        qd_copy_text(summary->method, sizeof summary->method, instance->method);
        qd_copy_text(summary->reason, sizeof summary->reason,
                     instance->reason ? instance->reason : "");
    }
}

qd_name qd_instance_node_name(qd_instance *instance, uint32_t node) {
    const qd_system *system = instance->system;
    qd_role role = qd_shape_of(system, node)->role;
    qd_name name = {"an expression"};
    if (qd_is_condition(role)) {
        qd_closure closure = qd_closure_of(&instance->evaluator, node);
        qd_name leaf =
            closure.leaf_count > 0 ? qd_slot_name(system, closure.leaves[0]) : (qd_name){"time"};
        (void)snprintf(name.text, sizeof name.text, "the condition on %.100s", leaf.text);
    } else if (role <= QD_REINIT) {
        qd_name target = qd_slot_name(system, system->nodes[node].target);
        if (role == QD_DERIVATIVE)
            (void)snprintf(name.text, sizeof name.text, "der(%.100s)", target.text);
        else if (target.text[0])
            name = target;
    }
    return name;
}

void qd_instance_describe_node(qd_instance *instance, uint32_t node, char *name, size_t capacity) {
    (void)snprintf(name, capacity, "%s (%s)", qd_instance_node_name(instance, node).text,
                   qd_place_of(instance->system, node));
}

static const char *external_error(const qd_instance *instance, double now) {
    const qd_program *program = instance->program;
    return program->external_error ? program->external_error(program, &instance->frame, now) : NULL;
}

static void halt(qd_instance *instance, double now, uint32_t node, const char *cause,
                 const char *joint, const char *report) {
    const char *place =
        node == QD_NONE ? instance->system->name : qd_place_of(instance->system, node);
    qd_coordinator_fail(instance->coordinator, QD_STOPPED, "at t = %.12g, %s%s%s (%s)",
                        instance->frame.start + now, cause, report ? joint : "",
                        report ? report : "", place);
}

void qd_instance_stop(qd_instance *instance, double now, uint32_t node, const char *format, ...) {
    qd_error cause;
    va_list arguments;
    va_start(arguments, format);
    qd_vfail(&cause, QD_STOPPED, format, arguments);
    va_end(arguments);
    halt(instance, now, node, cause.message, "; just ahead, ", external_error(instance, now));
}

void qd_instance_stop_zeno(qd_instance *instance, double now, uint32_t node) {
    qd_instance_stop(
        instance, now, node,
        "events pile up without end (Zeno behaviour or chattering): %s keeps changing, "
        "closer together than can be resolved. Give the model a mode for resting "
        "there, or some hysteresis",
        qd_instance_node_name(instance, node).text);
}

void qd_instance_stop_chatter(qd_instance *instance, double now, uint32_t node) {
    qd_instance_stop(
        instance, now, node,
        "%s keeps jumping without an event (chattering), so the steps stay too small to "
        "finish. Smooth the jump, or give it some hysteresis",
        qd_instance_node_name(instance, node).text);
}

/* Whether a node is a loop that has no finite result although all that it reads is finite. */
static bool is_failed_loop(const qd_instance *instance, uint32_t node) {
    const qd_system *system = instance->system;
    const qd_shape *shape = qd_shape_of(system, node);
    const double *values = instance->frame.values;
    for (uint32_t k = 0; k < shape->continuous_end; k++)
        if (!isfinite(values[qd_operands_of(system, node)[k]]))
            return false;
    return shape->is_loop && !isfinite(values[system->nodes[node].target]);
}

bool qd_instance_stop_at_loop(qd_instance *instance, double now, uint32_t node) {
    qd_closure closure = qd_closure_of(&instance->evaluator, node);
    uint32_t loop = is_failed_loop(instance, node) ? node : QD_NONE;
    for (uint32_t i = 0; i < closure.node_count && loop == QD_NONE; i++)
        if (is_failed_loop(instance, closure.nodes[i]))
            loop = closure.nodes[i];
    if (loop != QD_NONE)
        qd_instance_stop(instance, now, loop,
                         "the algebraic loop for %s has no finite value from here on: its "
                         "equations have become singular, or their root has ended",
                         qd_instance_node_name(instance, loop).text);
    return loop != QD_NONE;
}

void qd_instance_stop_undefined(qd_instance *instance, double now, uint32_t node, qd_name name) {
    const char *report = external_error(instance, now);
    if (report)
        halt(instance, now, node, "", "", report);
    else if (node == QD_NONE || !qd_instance_stop_at_loop(instance, now, node))
        qd_instance_stop(instance, now, node,
                         "%s has no finite value; check its arguments' domains", name.text);
}
