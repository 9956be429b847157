#include "import/completion.h"

#include "import/functions.h"
#include "instance/iteration.h"

#include <math.h>
#include <stdio.h>

typedef struct completion {
    qd_population population;
    qd_listener listener;
    qd_instance *instance;
    qd_slot *leaves; /* all */
    double last;
} completion;

static void complete(completion *self, double now) {
    qd_instance *instance = self->instance;
    qd_fmu_run *run = *qd_fmu_run_in(&instance->frame);
    qd_fmu_news news;
    self->last = now;
    qd_instance_read(instance, now, self->leaves, instance->system->leaves_end);
    if (!qd_fmu_move_to(run, now, instance->frame.values) ||
        !qd_fmu_complete_step(&run->instance, &news)) {
        qd_instance_stop_undefined(instance, now, QD_NONE, (qd_name){"a step"});
        return;
    }
    qd_fmu_forget_all(run);
    run->asks_to_end = news.terminates;
    if (news.needs_event || news.terminates)
        qd_iteration_submit_tick(instance->iteration, run->fmu->layout.request);
}

/* Where no state takes a step, the FMU is still visited as often as any sampled code. */
static void transition(qd_population *population, const uint32_t *members, uint32_t count,
                       double now) {
    (void)members, (void)count;
    completion *self = (completion *)population;
    const qd_instance *instance = self->instance;
    if (now > self->last && now > (*qd_fmu_run_in(&instance->frame))->now)
        complete(self, now);
    double next = now + 1.5 * instance->frame.longest_sampled_span;
    qd_schedule(population, 0, next < instance->duration ? next : INFINITY);
}

static void hear_segment(qd_listener *listener, qd_slot leaf, double now, bool is_step) {
    completion *self = (completion *)((char *)listener - offsetof(completion, listener));
    if (is_step && leaf < self->instance->system->state_count && now > self->last)
        qd_schedule(&self->population, 0, now);
}

static void archive_state(qd_population *population, qd_archive *archive) {
    QD_ARCHIVE(archive, ((completion *)population)->last);
}

static void prolong(qd_population *population, double now) {
    qd_schedule(population, 0, now);
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    (void)member;
    (void)snprintf(name, capacity, "the steps of %s",
                   ((const completion *)population)->instance->system->name);
}

qd_status qd_completion_start(qd_instance *instance) {
    static const qd_population_type type = {.stage = QD_SOURCE_STAGE,
                                            .transition = transition,
                                            .describe = describe,
                                            .archive = archive_state,
                                            .prolong = prolong};
    const qd_system *system = instance->system;
    completion *self = QD_NEW(&instance->arena, completion, 1);
    qd_slot *leaves = QD_NEW(&instance->arena, qd_slot, system->leaves_end);
    QD_TRY(qd_instance_check_memory(instance));
    double now = instance->coordinator->now;
    *self = (completion){
        .listener.segment = hear_segment, .instance = instance, .leaves = leaves, .last = now};
    for (qd_slot leaf = 0; leaf < system->leaves_end; leaf++)
        leaves[leaf] = leaf;
    for (qd_slot state = 0; state < system->state_count; state++)
        instance->audiences[state] |= QD_RECORDED;
    QD_TRY(qd_instance_populate(instance, &self->population, &type, 1));
    qd_instance_listen(instance, &self->listener);
    qd_schedule(&self->population, 0, now);
    return QD_OK;
}
