/* A model keeps one copy of each distinct atomic type. */
#include "base/archive.h"
#include "devs/model.h"
#include "devs/probes.h"

#include <string.h>

/* Everything in a type but its lists, which are compared by their contents. */
static qd_atomic_type without_lists(const qd_atomic_type *type) {
    qd_atomic_type bare;
    memset(&bare, 0, sizeof bare);
    memcpy(&bare, type, offsetof(qd_atomic_type, self_contained) + sizeof type->self_contained);
    bare.inputs = bare.outputs = NULL;
    bare.probes = NULL;
    return bare;
}

static uint64_t hash_ports(uint64_t hash, const qd_port *port) {
    for (; port && port->name; port++)
        hash = qd_hash_text(
            qd_hash_mix(hash + port->count, qd_hash_bytes(&port->delay, sizeof port->delay)),
            port->name);
    return hash;
}

static uint64_t hash_type(const qd_atomic_type *type) {
    uint64_t hash = qd_hash_mix(type->state_size, (uintptr_t)type->external);
    return hash_ports(hash_ports(qd_hash_mix(hash, (uintptr_t)type->output), type->inputs),
                      type->outputs);
}

static bool is_kind_of(const void *kinds, uint32_t index, const void *key) {
    const qd_kind *kind = (const qd_kind *)kinds + index;
    const qd_atomic_type *type = key;
    qd_atomic_type kept = without_lists(&kind->type), given = without_lists(type);
    return memcmp(&kept, &given, offsetof(qd_atomic_type, self_contained) + 1) == 0 &&
           qd_ports_equal(&kind->inputs, type->inputs) &&
           qd_ports_equal(&kind->outputs, type->outputs) &&
           qd_probes_equal(kind->type.probes, type->probes);
}

static qd_status add_kind(qd_model *model, const qd_atomic_type *type, qd_error *error) {
    if (model->kinds.count > UINT16_MAX)
        return qd_fail(error, QD_REFUSED, "the model has more types than the limit of %d",
                       UINT16_MAX);
    qd_kind kind = {.type = without_lists(type)};
    QD_TRY(qd_ports_copy(&kind.inputs, type->inputs, &model->arena, error));
    QD_TRY(qd_ports_copy(&kind.outputs, type->outputs, &model->arena, error));
    QD_TRY(qd_probes_copy(&kind.type.probes, type, &model->arena, error));
    return QD_PUSH(&model->kinds, kind) ? QD_OK : qd_out_of_memory(error);
}

/* A failure leaves the index with an entry too many, but the model then takes no more calls. */
uint16_t qd_enter_kind(qd_model *model, const qd_atomic_type *type, qd_error *error) {
    uint32_t fresh = (uint32_t)model->kinds.count;
    uint32_t kind = qd_hash_enter(&model->kind_index, hash_type(type), fresh, is_kind_of,
                                  model->kinds.items, type);
    if (kind == UINT32_MAX)
        qd_out_of_memory(error);
    if (kind == UINT32_MAX || (kind == fresh && add_kind(model, type, error) != QD_OK))
        return QD_NO_KIND;
    return (uint16_t)kind;
}
