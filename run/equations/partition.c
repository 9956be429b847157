#include "equations/partition.h"

#include "instance/delays.h"
#include "instance/lifecycle.h"
#include "resting.h"
#include "system/partitioning.h"

#include <assert.h>
#include <stdlib.h>

static bool fail(qd_system_partition *self, qd_status status, const char *why) {
    qd_coordinator_fail(&self->coordinator, status, "%s", why);
    return false;
}

static bool start_instance(qd_system_partition *self) {
    self->is_awake = true;
    self->counts = (qd_summary){0};
    qd_settings settings = self->timeline->settings;
    settings.stop = self->first_stop;
    qd_status status =
        qd_method_start(self->method, &self->instance, self->system, &settings,
                        (qd_survey_site){self->timeline->terms.survey, 0}, &self->coordinator);
    if (status == QD_OK)
        status = qd_probe_start(&self->instance, self->taps.items, (uint32_t)self->taps.count,
                                &self->partition.recorder, &self->probe);
    return status == QD_OK || fail(self, status, "a partition of the model cannot start");
}

static void free_instance(qd_system_partition *self) {
    qd_coordinator_free(&self->coordinator);
    qd_instance_free(&self->instance);
    self->coordinator = (qd_coordinator){0};
    self->is_awake = false;
}

static void archive_instance(void *context, qd_archive *archive) {
    qd_system_partition *self = context;
    qd_instance_archive(&self->instance, archive);
    qd_coordinator_archive(&self->coordinator, archive);
    qd_instance_prolong(
        &self->instance,
        qd_time_since(self->timeline->settings.stop, self->timeline->settings.start),
        self->partition.reached, archive);
}

static bool wake(qd_partition *partition) {
    qd_system_partition *self = (qd_system_partition *)partition;
    return self->is_awake ||
           (start_instance(self) &&
            (!self->saved.code ||
             qd_unpack_archive(archive_instance, self, &self->saved, &self->coordinator)));
}

static void rest(qd_partition *partition, qd_outlook outlook) {
    qd_system_partition *self = (qd_system_partition *)partition;
    assert(self->is_awake && !partition->has_side_effects);
    if (outlook == QD_MORE_TURNS && !qd_resumes_exactly(&self->instance))
        return;
    if (outlook != QD_COUNTS_ONLY &&
        !qd_pack_archive(archive_instance, self, &self->saved, &self->coordinator))
        return;
    qd_instance_count(&self->instance, &self->counts);
    free_instance(self);
}

static bool sample(qd_partition *partition, double t, double *row) {
    assert(((qd_system_partition *)partition)->is_awake);
    return qd_probe_sample(((qd_system_partition *)partition)->probe, t, row);
}

static void add_counts(const qd_partition *partition, qd_summary *summary) {
    const qd_system_partition *self = (const qd_system_partition *)partition;
    if (self->is_awake)
        qd_instance_count(&self->instance, summary);
    else
        qd_summary_add(summary, &self->counts);
}

/* One that may rest starts when it is first woken. But the first initializes the whole, and clocks
 * and delays check their parameters as they start, both of which must come before the run. */
static void start(qd_partition *partition, bool is_to_be_restored) {
    (void)is_to_be_restored;
    qd_system_partition *self = (qd_system_partition *)partition;
    free_instance(self);
    qd_forget_archive(&self->saved);
    self->first_stop = self->timeline->settings.stop;
    if (!partition->type->rest)
        start_instance(self);
    else if ((partition == self->timeline->first_own ||
              self->system->clock_count + self->system->delay_count > 0) &&
             start_instance(self))
        free_instance(self);
}

static void destroy(qd_partition *partition) {
    qd_system_partition *self = (qd_system_partition *)partition;
    free_instance(self);
    qd_forget_archive(&self->saved);
    free(self->taps.items);
}

static void archive_partition(qd_partition *partition, qd_archive *archive) {
    qd_system_partition *self = (qd_system_partition *)partition;
    qd_archive_expect(archive, self->first_values, sizeof *self->first_values,
                      "it is of a run with other parameters or start values");
    bool is_awake = self->is_awake;
    bool has_begun = is_awake || self->saved.code;
    QD_ARCHIVE(archive, is_awake);
    QD_ARCHIVE(archive, has_begun);
    if (has_begun)
        QD_ARCHIVE(archive, self->first_stop);
    if (archive->has_failed)
        return;
    bool is_prolonged = archive->is_restoring && self->first_stop != self->timeline->settings.stop;
    if (is_prolonged)
        free_instance(self);
    if (!is_awake) {
        QD_ARCHIVE(archive, self->counts);
        QD_ARCHIVE(archive, self->saved.size);
        qd_archive_array(archive, &self->saved.code, &self->saved.code_size, 1);
    }
    /* One that may refuse another stop time must do so now, before the result is touched. */
    bool must_wake = is_awake || (is_prolonged && self->system->terminal != QD_NONE);
    if (!must_wake || archive->has_failed)
        return;
    if (!wake(partition))
        qd_archive_fail(archive, self->coordinator.error.status, self->coordinator.error.message);
    else if (is_awake)
        archive_instance(self, archive);
}

static void receive(qd_partition *partition, const qd_bytes *messages) {
    qd_delays_receive(&((qd_system_partition *)partition)->instance, messages);
}

qd_partition *qd_system_partition_make(qd_system_partition *self, uint32_t count) {
    static const qd_partition_type awake = {start,      destroy,           sample,
                                            add_counts, archive_partition, .receive = receive};
    static const qd_partition_type resting = {
        start, destroy, sample, add_counts, archive_partition, wake, .rest = rest};
    const qd_system *system = self->system;
    self->partition = (qd_partition){
        .type = count > QD_FEW_PARTITIONS && !system->has_side_effects && !system->delay_exits
                    ? &resting
                    : &awake,
        .coordinator = &self->coordinator,
        .may_finish = count > 1 && qd_may_terminate(system),
        .has_side_effects = system->has_side_effects};
    return &self->partition;
}
