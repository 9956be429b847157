#include "devs/retention.h"

#include <stdlib.h>
#include <string.h>

bool qd_has_held_ports(const qd_model *model) {
    for (const qd_kind *kind = model->kinds.items; kind < model->kinds.items + model->kinds.count;
         kind++)
        if (kind->holds_values || kind->inputs.has_trajectories || kind->outputs.has_trajectories)
            return true;
    for (size_t i = 0; qd_whole_of(model)->depth_of_wrapping > 0 && i < model->groups.count; i++) {
        const qd_model *inner = qd_wrapped_model(model, &model->groups.items[i]);
        if (inner && qd_has_held_ports(inner))
            return true;
    }
    return false;
}

/* Made if need be; NULL if memory is out. */
static qd_retained *outputs_of(qd_simulation *simulation, uint32_t number) {
    qd_retention *self = &simulation->retention;
    while (self->by_number.count <= number)
        /* NOLINTNEXTLINE(bugprone-sizeof-expression): its items are pointers */
        if (!QD_PUSH(&self->by_number, NULL))
            return NULL;
    qd_retained **outputs = &self->by_number.items[number];
    if (!*outputs)
        *outputs = calloc(qd_kind_of(simulation, number)->outputs.count, sizeof **outputs);
    return *outputs;
}

void qd_retain(qd_simulation *simulation, uint32_t number, uint32_t port, uint32_t sender,
               const void *value) {
    const qd_ports *ports = &qd_kind_of(simulation, number)->outputs;
    if (ports->contents[port] == QD_NOT_ARITHMETIC)
        return;
    qd_retained *outputs = outputs_of(simulation, number);
    if (!outputs) {
        qd_stop(&simulation->context, QD_NO_MEMORY, "out of memory for messages");
        return;
    }
    memcpy(&outputs[port].value, value, ports->sizes[port]);
    outputs[port].sender = sender;
    outputs[port].is_set = true;
}

const qd_retained *qd_last_sent(const qd_retention *self, uint32_t number, uint32_t port) {
    const qd_retained *outputs =
        number < self->by_number.count ? self->by_number.items[number] : NULL;
    return outputs && outputs[port].is_set ? &outputs[port] : NULL;
}

void qd_forget_retained(qd_retention *retention, uint32_t number) {
    if (number >= retention->by_number.count)
        return;
    free(retention->by_number.items[number]);
    retention->by_number.items[number] = NULL;
}

void qd_retention_free(qd_retention *retention) {
    for (size_t number = 0; number < retention->by_number.count; number++)
        free(retention->by_number.items[number]);
    free(retention->by_number.items);
    free(retention->handovers.items);
}

void qd_archive_retention(qd_archive *archive, qd_simulation *simulation) {
    qd_retention *self = &simulation->retention;
    size_t count = self->by_number.count;
    QD_ARCHIVE(archive, count);
    for (uint32_t number = 0; number < count && !archive->has_failed; number++) {
        bool has_sent = !archive->is_restoring && self->by_number.items[number];
        QD_ARCHIVE(archive, has_sent);
        qd_retained *outputs = has_sent ? outputs_of(simulation, number) : NULL;
        if (outputs)
            QD_ARCHIVE_ITEMS(archive, outputs, qd_kind_of(simulation, number)->outputs.count);
        else if (has_sent)
            qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    }
    QD_ARCHIVE_VECTOR(archive, &self->handovers);
}
