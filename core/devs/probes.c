#include "devs/probes.h"

#include "base/error.h"

#include <string.h>

/* With its defaults filled in. */
static qd_atomic_probe completed(qd_atomic_probe probe) {
    probe.unit = probe.unit ? probe.unit : "";
    if (!probe.read && probe.type == QD_REAL && probe.member.arithmetic != QD_FLOATING_TYPE)
        probe.type = probe.member.arithmetic == QD_BOOL_TYPE ? QD_BOOLEAN : QD_INTEGER;
    return probe;
}

static bool are_equal(const qd_atomic_probe *a, qd_atomic_probe b) {
    return a->read == b.read && a->type == b.type && a->continuous == b.continuous &&
           a->member.offset == b.member.offset && a->member.size == b.member.size &&
           a->member.arithmetic == b.member.arithmetic && strcmp(a->name, b.name) == 0 &&
           strcmp(a->unit, b.unit) == 0;
}

bool qd_probes_equal(const qd_atomic_probe *copy, const qd_atomic_probe *list) {
    for (; copy->name && list && list->name; copy++, list++)
        if (!are_equal(copy, completed(*list)))
            return false;
    return !copy->name && !(list && list->name);
}

static qd_status check_probe(const qd_atomic_probe *probe, size_t state_size, qd_error *error) {
    const qd_state_member *member = &probe->member;
    if (probe->read)
        return QD_OK;
    if (member->size == 0)
        return qd_fail(error, QD_REFUSED, "probe '%s' has no read function and no member",
                       probe->name);
    if (member->arithmetic == QD_NOT_ARITHMETIC)
        return qd_fail(error, QD_REFUSED, "the member of probe '%s' is no number", probe->name);
    if (member->offset > state_size || member->size > state_size - member->offset)
        return qd_fail(error, QD_REFUSED,
                       "the member of probe '%s' lies outside the state, whose size is %zu",
                       probe->name, state_size);
    return QD_OK;
}

qd_status qd_probes_copy(const qd_atomic_probe **copy, const qd_atomic_type *type, qd_arena *arena,
                         qd_error *error) {
    size_t count = 0;
    for (; type->probes && type->probes[count].name; count++)
        QD_TRY(check_probe(&type->probes[count], type->state_size, error));
    qd_atomic_probe *probes = QD_NEW(arena, qd_atomic_probe, count + 1);
    for (size_t i = 0; probes && i < count; i++) {
        probes[i] = completed(type->probes[i]);
        probes[i].name = qd_arena_text(arena, probes[i].name, strlen(probes[i].name));
        probes[i].unit = qd_arena_text(arena, probes[i].unit, strlen(probes[i].unit));
    }
    *copy = probes;
    return arena->exhausted ? qd_out_of_memory(error) : QD_OK;
}
