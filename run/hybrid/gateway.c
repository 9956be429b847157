#include "hybrid/gateway.h"

void qd_gateway_wake(qd_gateway *gateway, double time) {
    if (time < qd_scheduled_time(&gateway->population, 0))
        qd_schedule(&gateway->population, 0, time);
}

qd_status qd_gateway_start_probe(qd_gateway *gateway) {
    if (!gateway->columns)
        return QD_OK;
    qd_instance *instance = &gateway->instance;
    uint32_t count = (uint32_t)gateway->columns->count;
    qd_tap *taps = QD_NEW(&instance->arena, qd_tap, count);
    QD_TRY(qd_instance_check_memory(instance));
    for (uint32_t i = 0; i < count; i++) {
        qd_column_source from = gateway->columns->items[i];
        taps[i] = (qd_tap){gateway->system->bindings[from.variable][from.element], from.column};
    }
    qd_probe *probe = NULL;
    QD_TRY(qd_probe_start(instance, taps, count, gateway->recorder, &probe));
    gateway->probe = probe;
    return QD_OK;
}

qd_status qd_gateway_record(qd_gateway *gateway, const qd_column_sources *columns,
                            const qd_recorder *recorder) {
    gateway->columns = columns;
    gateway->recorder = recorder;
    return gateway->has_instance ? qd_gateway_start_probe(gateway) : QD_OK;
}

bool qd_gateway_sample(const qd_gateway *gateway, double t, double *row) {
    if (!gateway->last_values.items)
        return gateway->probe && qd_probe_sample(gateway->probe, t, row);
    for (size_t i = 0; i < gateway->columns->count; i++) {
        qd_column_source from = gateway->columns->items[i];
        qd_binding binding = gateway->system->bindings[from.variable][from.element];
        row[from.column] = qd_signed_value(binding, gateway->last_values.items[binding.slot]);
    }
    return true;
}

void qd_gateway_count(const qd_gateway *gateway, qd_summary *summary) {
    summary->steps += gateway->steps;
    summary->evaluations += gateway->evaluations;
    summary->events += gateway->events;
    if (gateway->has_instance)
        qd_instance_count(&gateway->instance, summary);
}
