#include "hybrid/inlets.h"

#include "instance/iteration.h"
#include "instance/publish.h"
#include "math/polynomial.h"

#include <math.h>

static qd_binding binding_of(const qd_gateway *gateway, size_t input) {
    return qd_binding_at(gateway, gateway->cluster->inputs[input]);
}

static bool is_continuous(const qd_gateway *gateway, size_t input) {
    return qd_carries(gateway->cluster->inputs[input].terminal, QD_AS_TRAJECTORY);
}

/* ---- To the instance ---- */

static void drive(qd_gateway *gateway, size_t input, const qd_trajectory *trajectory) {
    qd_instance *instance = &gateway->instance;
    qd_binding binding = binding_of(gateway, input);
    double now = qd_gateway_now(gateway);
    qd_taylor segment = {.origin = trajectory->origin}, old = instance->segments[binding.slot];
    for (int k = 0; k < QD_TAYLOR_TERMS; k++)
        segment.c[k] = qd_signed_value(binding, trajectory->coefficients[k]);
    qd_taylor_advance(&segment, QD_TAYLOR_DEGREE, now);
    qd_taylor_advance(&old, QD_TAYLOR_DEGREE, now);
    bool is_new = trajectory->expiry != instance->expiries[binding.slot];
    for (int k = 0; k < QD_TAYLOR_TERMS; k++)
        is_new |= segment.c[k] != old.c[k];
    if (is_new)
        qd_instance_drive(instance, binding.slot, &segment, trajectory->expiry,
                          fabs(segment.c[0] - old.c[0]) > trajectory->blur);
}

static void set(qd_gateway *gateway, size_t input, double value) {
    qd_binding binding = binding_of(gateway, input);
    qd_iteration_submit(gateway->instance.iteration, binding.slot, qd_signed_value(binding, value));
}

static void take_signal(qd_gateway *gateway, uint32_t input) {
    qd_slot slot = qd_trigger_at(gateway, gateway->cluster->inputs[input]).slot;
    if (gateway->has_instance && qd_iteration_submit_tick(gateway->instance.iteration, slot))
        return;
    gateway->arrivals[input].signals++;
    gateway->signal_count++;
}

void qd_inlets_pass_on(qd_gateway *gateway) {
    if (gateway->changes_passed < gateway->changes.count) {
        qd_early_change change = gateway->changes.items[gateway->changes_passed++];
        set(gateway, change.input, change.value);
        return;
    }
    for (uint32_t i = 0; gateway->signal_count > 0 && i < gateway->cluster->input_count; i++) {
        if (gateway->arrivals[i].signals > 0) {
            gateway->arrivals[i].signals--;
            gateway->signal_count--;
            take_signal(gateway, i);
        }
    }
}

/* ---- From the ports ---- */

static qd_trajectory trajectory_in(const qd_message *message, qd_carrier carrier, double now) {
    if (carrier == QD_AS_TRAJECTORY)
        return QD_VALUE(qd_trajectory, *message);
    double value = carrier == QD_AS_BOOL  ? QD_VALUE(bool, *message)
                   : carrier == QD_AS_INT ? QD_VALUE(int, *message)
                                          : QD_VALUE(double, *message);
    return (qd_trajectory){{value}, now, INFINITY, 0};
}

static bool is_valid(const qd_trajectory *trajectory, qd_type type, double now) {
    double sum = 0 * trajectory->origin, value = trajectory->coefficients[0];
    for (int k = 0; k < QD_TAYLOR_TERMS; k++)
        sum += 0 * trajectory->coefficients[k];
    return sum == 0 && trajectory->expiry > now && (type == QD_REAL || value == floor(value)) &&
           (type != QD_BOOLEAN || value == 0 || value == 1);
}

/* False if memory is out. */
static bool take_value(qd_gateway *gateway, uint32_t input, const qd_trajectory *given) {
    qd_arrivals *early = &gateway->arrivals[input];
    bool is_early = !gateway->has_instance || early->is_cut;
    if (is_early && (!early->has_first_value || early->is_cut || is_continuous(gateway, input))) {
        early->first_value = *given;
        early->has_first_value = true;
    } else if (is_continuous(gateway, input)) {
        drive(gateway, input, given);
    } else if (!is_early && gateway->changes_passed == gateway->changes.count) {
        set(gateway, input, given->coefficients[0]);
    } else {
        return QD_PUSH(&gateway->changes, (qd_early_change){input, given->coefficients[0]});
    }
    return true;
}

static void take_message(qd_gateway *gateway, const qd_component *member, qd_context *context,
                         const qd_message *message) {
    const qd_terminals *inputs = &member->interface->inputs;
    const qd_terminal *terminal = &inputs->items[inputs->by_port[message->port]];
    uint32_t input = member->first_input + inputs->by_port[message->port];
    qd_carrier carrier = inputs->carrier_by_port[message->port];
    if (gateway->sources[input] != QD_NONE) /* it was sent for the sake of others */
        return;
    if (carrier == QD_AS_SIGNAL || terminal->strobe != QD_NONE)
        take_signal(gateway, input);
    if (carrier == QD_AS_SIGNAL)
        return;
    qd_trajectory given = trajectory_in(message, carrier, qd_now(context));
    if (!member->system) /* a block follows a trajectory until the next, whatever that promises */
        given.expiry = INFINITY;
    if (!is_valid(&given, terminal->type, qd_now(context)))
        qd_stop(context, QD_STOPPED, "its input %s was sent %g, which is not valid for it",
                terminal->name, given.coefficients[0]);
    else if (!take_value(gateway, input, &given))
        qd_stop(context, QD_NO_MEMORY, "out of memory");
}

void qd_inlets_take(qd_gateway *gateway, const qd_component *member, qd_context *context,
                    qd_bag bag) {
    for (size_t i = 0; i < bag.count; i++)
        take_message(gateway, member, context, &bag.messages[i]);
    if (gateway->has_instance && qd_inlets_wait(gateway))
        qd_gateway_wake(gateway, qd_now(context));
}

/* ---- Around the start of an instance ---- */

void qd_inlets_prime(const qd_gateway *gateway, double *values) {
    for (uint32_t i = 0; i < gateway->cluster->input_count; i++) {
        const qd_trajectory *first = &gateway->arrivals[i].first_value;
        qd_binding binding = binding_of(gateway, i);
        if (gateway->arrivals[i].has_first_value && gateway->joined_sources[i] == QD_NONE)
            values[binding.slot] =
                qd_signed_value(binding, qd_trajectory_value(first, qd_gateway_now(gateway)));
    }
}

void qd_inlets_start(qd_gateway *gateway) {
    for (uint32_t i = 0; i < gateway->cluster->input_count; i++) {
        const qd_trajectory *first = &gateway->arrivals[i].first_value;
        qd_binding binding = binding_of(gateway, i);
        if (!gateway->arrivals[i].has_first_value)
            continue;
        if (is_continuous(gateway, i))
            drive(gateway, i, first);
        else if (qd_signed_value(binding, gateway->instance.frame.values[binding.slot]) !=
                 first->coefficients[0])
            set(gateway, i, first->coefficients[0]);
    }
}

void qd_inlets_open(qd_gateway *gateway, const qd_component *member) {
    uint32_t variable = member->first_variable + member->interface->last_round;
    qd_slot slot = gateway->system->bindings[variable][0].slot;
    if (gateway->instance.frame.values[slot] == 0)
        qd_iteration_submit(gateway->instance.iteration, slot, 1);
}

void qd_inlets_keep(qd_gateway *gateway) {
    const qd_instance *instance = &gateway->instance;
    for (uint32_t i = 0; i < gateway->cluster->input_count; i++) {
        qd_arrivals *kept = &gateway->arrivals[i];
        if (kept->is_cut)
            continue;
        kept->has_first_value = gateway->sources[i] == QD_NONE && is_continuous(gateway, i) &&
                                !gateway->is_removed[gateway->cluster->inputs[i].component->place];
        if (!kept->has_first_value)
            continue;
        qd_binding binding = binding_of(gateway, i);
        const qd_taylor *segment = &instance->segments[binding.slot];
        kept->first_value =
            (qd_trajectory){.origin = segment->origin, .expiry = instance->expiries[binding.slot]};
        for (int k = 0; k < QD_TAYLOR_TERMS; k++)
            kept->first_value.coefficients[k] = qd_signed_value(binding, segment->c[k]);
    }
}
