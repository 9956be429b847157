#include "hybrid/rewiring.h"

#include "hybrid/assignments.h"
#include "instance/zeno.h"
#include "system/crossing.h"

#include <assert.h>
#include <string.h>

/* The first wait is this many blurs of the time, so that no tick is taken for one that is past. A
 * condition that is not clear of its threshold after a millionth of the run lies on it. */
static const double first_wait = 4, longest_wait = 1e-6;

/* ---- Cutting ---- */

static bool has_hidden_memory(const qd_cluster *cluster) {
    for (uint32_t i = 0; i < cluster->member_count; i++)
        if (qd_has_hidden_memory(cluster->templates->all.items[cluster->members[i]->template]))
            return true;
    return cluster->system->delay_count > 0;
}

static qd_status check_replaceable(const qd_gateway *gateway, qd_error *error) {
    if (!gateway->has_instance || gateway->is_stale || !has_hidden_memory(gateway->cluster))
        return QD_OK;
    return qd_fail(
        error, QD_REFUSED,
        "%s is integrated as one system with a delay, with clocked equations or with impure "
        "external C, whose "
        "parts and continuous couplings cannot change once it runs. Make those that are to change "
        "with qd_spawn() and qd_connect()",
        gateway->cluster->paths[0]);
}

static void look_again(qd_gateway *gateway, double wait) {
    gateway->patience = wait;
    gateway->next_look = qd_gateway_now(gateway) + wait;
    gateway->events_seen = gateway->instance.events;
}

static void make_stale(qd_gateway *gateway) {
    if (gateway->has_instance && !gateway->is_stale) {
        double now = qd_gateway_now(gateway);
        look_again(gateway, first_wait * (qd_time_blur(fabs(gateway->settings.start) + now) +
                                          qd_shortest_span(&gateway->instance, now)));
        qd_gateway_wake(gateway, gateway->next_look);
    }
    gateway->is_stale = true;
}

static void cut(qd_gateway *gateway, uint32_t input) {
    gateway->sources[input] = QD_NONE;
    gateway->arrivals[input].is_cut = true;
    make_stale(gateway);
}

qd_status qd_gateway_cut(qd_gateway *gateway, uint32_t input, qd_error *error) {
    if (gateway->sources[input] == QD_NONE)
        return QD_OK;
    QD_TRY(check_replaceable(gateway, error));
    cut(gateway, input);
    return QD_OK;
}

qd_status qd_gateway_remove(qd_gateway *gateway, const qd_component *member, qd_error *error) {
    const qd_cluster *cluster = gateway->cluster;
    if (gateway->removed_count + 1 < cluster->member_count)
        QD_TRY(check_replaceable(gateway, error));
    for (uint32_t i = 0; i < cluster->input_count; i++) {
        bool is_own = cluster->inputs[i].component == member;
        if (gateway->sources[i] != QD_NONE &&
            (is_own || cluster->outputs[gateway->sources[i]].component == member))
            cut(gateway, i);
    }
    gateway->is_removed[member->place] = true;
    gateway->removed_count++;
    make_stale(gateway);
    if (qd_gateway_is_empty(gateway))
        qd_gateway_wake(gateway, qd_gateway_now(gateway));
    return QD_OK;
}

/* ---- Handing over ---- */

static void evaluate_all(qd_instance *instance, double now) {
    const qd_system *system = instance->system;
    for (qd_slot leaf = 0; leaf < system->leaves_end; leaf++)
        qd_instance_read(instance, now, &leaf, 1);
    for (uint32_t node = system->state_count; node < system->first_action; node++)
        qd_evaluate_closure(&instance->evaluator, &instance->frame,
                            &(qd_closure){.nodes = &node, .node_count = 1}, now);
}

/* Just after a crossing, round-off may leave a function on its old side. A new instance would take
 * that for the truth, and have the event again. */
static bool are_conditions_clear(qd_instance *instance, double now) {
    const qd_system *system = instance->system;
    evaluate_all(instance, now);
    for (uint32_t node = system->first_action; node < system->node_count; node++) {
        qd_role role = qd_shape_of(system, node)->role;
        if (!qd_is_condition(role))
            continue;
        double z = qd_evaluate_alone(&instance->evaluator, &instance->frame, node, now);
        if (qd_condition_value(role, z) != instance->frame.values[system->nodes[node].target])
            return false;
    }
    return true;
}

bool qd_gateway_is_settled(qd_gateway *gateway, bool is_quiet) {
    qd_instance *instance = &gateway->instance;
    if (!is_quiet || instance->events != gateway->events_seen) {
        look_again(gateway, gateway->patience);
        return false;
    }
    if (gateway->patience > longest_wait * instance->duration ||
        are_conditions_clear(instance, qd_gateway_now(gateway)))
        return true;
    look_again(gateway, 2 * gateway->patience);
    return false;
}

qd_status qd_gateway_take_present(qd_gateway *gateway, qd_error *error) {
    const qd_system *system = gateway->system;
    const double *values = gateway->instance.frame.values;
    evaluate_all(&gateway->instance, qd_gateway_now(gateway));
    gateway->present.count = 0;
    for (uint32_t v = 0; v < gateway->cluster->variable_count; v++) {
        for (uint32_t k = 0; k < system->variables[v].size; k++) {
            qd_binding binding = system->bindings[v][k];
            if (!QD_PUSH(&gateway->present, qd_signed_value(binding, values[binding.slot])))
                return qd_out_of_memory(error);
        }
    }
    return QD_OK;
}

qd_status qd_gateway_take_last_values(qd_gateway *gateway, qd_error *error) {
    size_t count = gateway->system->slot_count;
    if (!QD_RESERVE(&gateway->last_values, count + 1))
        return qd_out_of_memory(error);
    evaluate_all(&gateway->instance, qd_gateway_now(gateway));
    memcpy(gateway->last_values.items, gateway->instance.frame.values, count * sizeof(double));
    gateway->last_values.count = count;
    return QD_OK;
}

qd_status qd_gateway_join(qd_gateway *gateway, qd_error *error) {
    const qd_cluster *cluster = gateway->cluster;
    qd_arena arena = {0};
    qd_assignment_list *assignments = QD_NEW(&arena, qd_assignment_list, cluster->member_count);
    for (uint32_t i = 0; assignments && i < cluster->member_count; i++)
        assignments[i] = qd_member_assignments(gateway, i, &arena);
    qd_wiring wiring = {gateway->joined_sources, gateway->is_frozen,
                        gateway->present.count > 0 ? gateway->present.items : NULL, assignments};
    qd_system *system = arena.exhausted ? NULL : qd_join_cluster(cluster, wiring, error);
    if (arena.exhausted)
        qd_out_of_memory(error);
    qd_arena_free(&arena);
    if (!system)
        return error->status;
    qd_system_free(gateway->rejoined);
    gateway->system = gateway->rejoined = system;
    return QD_OK;
}

qd_status qd_gateway_rejoin(qd_gateway *gateway, qd_error *error) {
    const qd_cluster *cluster = gateway->cluster;
    assert(gateway->is_stale && !gateway->has_instance);
    memcpy(gateway->joined_sources, gateway->sources, cluster->input_count * sizeof(uint32_t));
    memcpy(gateway->is_frozen, gateway->is_removed, cluster->member_count * sizeof(bool));
    QD_TRY(qd_gateway_join(gateway, error));
    for (uint32_t i = 0; i < cluster->input_count; i++) {
        qd_arrivals *it = &gateway->arrivals[i];
        it->is_cut = false;
        if (gateway->is_frozen[cluster->inputs[i].component->place]) {
            gateway->signal_count -= it->signals;
            *it = (qd_arrivals){0};
        }
    }
    gateway->is_stale = false;
    return QD_OK;
}
