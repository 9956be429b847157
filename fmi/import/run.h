/* An FMU that is loaded, and one run of it. */
#ifndef QD_FMI_IMPORT_RUN_H
#define QD_FMI_IMPORT_RUN_H

#include "base/settings.h"
#include "import/archive.h"
#include "import/layout.h"

#include <stdatomic.h>

typedef struct qd_fmu {
    qd_system system;
    const char *path;
    qd_unpacked unpacked;
    qd_fmi_description description;
    qd_fmi_capabilities capabilities;
    qd_fmu_binary binary;
    qd_fmu_layout layout;
    const qd_assignment *assignments; /* these two are what it was loaded with */
    const qd_fmu_text *texts;
    size_t assignment_count, text_count;
    atomic_uint *instance_count;
} qd_fmu;

typedef struct qd_fmu_run {
    const qd_fmu *fmu;
    qd_arena arena;
    qd_fmu_instance instance;
    struct qd_fmu_functions *functions; /* in model exchange */
    qd_settings settings;
    qd_grid rows;
    const char **warning; /* the run's */

    /* By slot. The inputs and conditions as the last update found them, and the states and discrete
     * variables as it left them. */
    double *known;
    double *new_states, *point; /* room for the states, and for the leaves */

    QD_SAVED({
        double epoch;
        double now, next;       /* of the last update and the next time event, since the start */
        double time, next_time; /* the same, to the bit as the FMU knows them */
        uint64_t row;           /* the first after `now` */
        bool has_jumped, asks_to_end, has_ended;
    });
} qd_fmu_run;

/* A frame's scratch starts with this pointer, which is NULL before initialization. */
static inline qd_fmu_run **qd_fmu_run_in(const qd_frame *frame) {
    return frame->scratch;
}

/* `values` are those of the group alone. */
static inline bool qd_fmu_get_group(qd_fmu_run *run, qd_fmu_group_id id, double *values) {
    const qd_fmu_group *group = &run->fmu->layout.groups[id];
    for (const qd_fmu_batch *it = group->batches; it < group->batches + group->batch_count;
         values += it++->value_count)
        if (!qd_fmu_get(&run->instance, it, values))
            return false;
    return true;
}

static inline bool qd_fmu_set_group(qd_fmu_run *run, qd_fmu_group_id id, const double *values) {
    const qd_fmu_group *group = &run->fmu->layout.groups[id];
    for (const qd_fmu_batch *it = group->batches; it < group->batches + group->batch_count;
         values += it++->value_count)
        if (!qd_fmu_set(&run->instance, it, values))
            return false;
    return true;
}

/* These two take values by slot. */
static inline bool qd_fmu_read(qd_fmu_run *run, qd_fmu_group_id id, double *values) {
    return qd_fmu_get_group(run, id, values + run->fmu->layout.groups[id].first);
}

static inline bool qd_fmu_write(qd_fmu_run *run, qd_fmu_group_id id, const double *values) {
    return qd_fmu_set_group(run, id, values + run->fmu->layout.groups[id].first);
}

/* Whether any of some slots has another value than the last update found. */
static inline bool qd_fmu_differs(const qd_fmu_run *run, const double *values, qd_slot first,
                                  uint32_t count) {
    for (qd_slot slot = first; slot < first + count; slot++)
        if (values[slot] != run->known[slot])
            return true;
    return false;
}

static inline bool qd_fmu_group_differs(const qd_fmu_run *run, const double *values,
                                        qd_fmu_group_id id) {
    const qd_fmu_group *group = &run->fmu->layout.groups[id];
    return qd_fmu_differs(run, values, group->first, group->size);
}

/* Whether the time event has come, and has not been seen to. */
static inline bool qd_fmu_is_due(const qd_fmu_run *run, const double *values) {
    qd_slot due = run->fmu->layout.due;
    return values[due] > run->known[due];
}

#endif
