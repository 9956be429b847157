/* The probes of an atomic type. */
#ifndef QD_DEVS_PROBES_H
#define QD_DEVS_PROBES_H

#include "base/arena.h"
#include "devs/numbers.h"

/* Copies the type's list, which may be NULL. The copy is never that, nor is any of its units. */
qd_status qd_probes_copy(const qd_atomic_probe **copy, const qd_atomic_type *type, qd_arena *arena,
                         qd_error *error);
bool qd_probes_equal(const qd_atomic_probe *copy, const qd_atomic_probe *list);

static inline double qd_probe_read(const qd_atomic_probe *probe, const void *state, double now) {
    if (probe->read)
        return probe->read(state, now);
    return qd_read_double((const char *)state + probe->member.offset, probe->member.arithmetic,
                          probe->member.size);
}

#endif
