#include "hybrid/resting_partition.h"

#include "hybrid/member.h"
#include "resting.h"
#include "system/partitioning.h"

#include <assert.h>

typedef qd_devs_partition partition;

static const qd_partition_type *const awake = &qd_devs_partition_type;

static void archive_awake(void *self, qd_archive *archive) {
    awake->archive(self, archive);
}

static void free_simulation(partition *self) {
    qd_simulation_free(self->simulation);
    self->simulation = NULL;
    self->partition.coordinator = &self->unstarted;
}

static bool wake(qd_partition *base) {
    partition *self = (partition *)base;
    if (self->simulation || base->coordinator->halted)
        return self->simulation != NULL;
    awake->start(base, self->packed.code != NULL);
    return base->coordinator->error.status == QD_OK &&
           (!self->packed.code ||
            qd_unpack_archive(archive_awake, self, &self->packed, base->coordinator));
}

/* A trace would not start again. */
static void rest(qd_partition *base, qd_outlook outlook) {
    partition *self = (partition *)base;
    assert(self->simulation && !base->has_side_effects);
    if (outlook == QD_MORE_TURNS &&
        (self->timeline->settings.trace || !qd_systems_resume_exactly(self->simulation)))
        return;
    if (outlook != QD_COUNTS_ONLY &&
        !qd_pack_archive(archive_awake, self, &self->packed, base->coordinator))
        return;
    *self->counts = (qd_summary){0};
    awake->count(base, self->counts);
    free_simulation(self);
}

/* It starts when it is first woken. But what the first compiles or refuses is to precede the run.
 */
static void start(qd_partition *base, bool is_to_be_restored) {
    partition *self = (partition *)base;
    free_simulation(self);
    qd_forget_archive(&self->packed);
    *self->counts = (qd_summary){0};
    if (!is_to_be_restored && base == self->timeline->partitions[0])
        wake(base);
}

static bool sample(qd_partition *base, double t, double *row) {
    return awake->sample(base, t, row);
}

static void count(const qd_partition *base, qd_summary *summary) {
    const partition *self = (const partition *)base;
    if (self->simulation)
        awake->count(base, summary);
    else
        qd_summary_add(summary, self->counts);
}

/* One that is restored wakes at once, so that it can refuse before the result is touched. */
static void archive_partition(qd_partition *base, qd_archive *archive) {
    partition *self = (partition *)base;
    bool is_awake = self->simulation != NULL;
    QD_ARCHIVE(archive, is_awake);
    if (!is_awake) {
        QD_ARCHIVE(archive, self->packed.size);
        qd_archive_array(archive, &self->packed.code, &self->packed.code_size, 1);
    }
    if (archive->is_restoring && !archive->has_failed) {
        if (is_awake)
            awake->start(base, true);
        else if (self->packed.code && wake(base))
            rest(base, QD_MORE_TURNS);
        const qd_error *error = &base->coordinator->error;
        if (error->status != QD_OK)
            qd_archive_fail(archive, error->status, error->message);
    }
    if (is_awake && !archive->has_failed)
        awake->archive(base, archive);
}

static void destroy(qd_partition *base) {
    qd_forget_archive(&((partition *)base)->packed);
    awake->destroy(base);
}

bool qd_let_rest(qd_devs_partition *self, uint32_t count_of_all, qd_arena *arena) {
    static const qd_partition_type resting = {start, destroy,     sample, count, archive_partition,
                                              wake,  .rest = rest};
    const qd_model *model = self->model;
    bool has_systems = false, can_be_saved = true, may_finish = false;
    for (size_t i = 1; i < model->groups.count; i++) {
        const qd_group *group = &model->groups.items[i];
        const qd_atomic_type *type = &model->kinds.items[group->kind].type;
        const qd_component *component = qd_component_of(model, group);
        has_systems |= component != NULL;
        can_be_saved &= !qd_wrapped_model(model, group) && (type->archive || !type->destroy);
        may_finish |= !component || (component->system && qd_may_terminate(component->system));
    }
    if (count_of_all <= QD_FEW_PARTITIONS || !has_systems || !can_be_saved ||
        self->partition.has_side_effects)
        return true;
    if (!(self->counts = QD_NEW(arena, qd_summary, 1)))
        return false;
    self->partition.type = &resting;
    self->partition.may_finish = may_finish;
    return true;
}
