#include "instance/clocks.h"

#include "instance/iteration.h"
#include "instance/time_events.h"
#include "math/ticks.h"

#include <math.h>
#include <stdio.h>

typedef struct clock_state {
    qd_ticks ticks;
    uint64_t count; /* of the next tick */
} clock_state;

typedef struct qd_clocks {
    qd_population population;
    qd_instance *instance;
    clock_state *members;
} qd_clocks;

static void set(const qd_clocks *clocks, uint32_t member) {
    const clock_state *clock = &clocks->members[member];
    qd_time_events_set(clocks->instance->time_events, QD_TICK, member,
                       qd_tick(&clock->ticks, clock->count));
}

static void tick(qd_population *population, const uint32_t *members, uint32_t count, double now) {
    (void)now;
    qd_clocks *clocks = (qd_clocks *)population;
    const qd_instance *instance = clocks->instance;
    for (const uint32_t *member = members; member < members + count; member++) {
        if (*member == instance->system->clock_count) {
            qd_iteration_submit(instance->iteration, instance->system->terminal, 1);
            continue;
        }
        qd_iteration_submit_tick(instance->iteration, instance->system->clocks[*member].tick);
        clocks->members[*member].count++;
        set(clocks, *member);
    }
}

static void archive_state(qd_population *population, qd_archive *archive) {
    qd_clocks *clocks = (qd_clocks *)population;
    QD_ARCHIVE_ITEMS(archive, clocks->members, clocks->instance->system->clock_count);
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    (void)member;
    (void)snprintf(name, capacity, "a clock of %s",
                   ((const qd_clocks *)population)->instance->system->name);
}

static qd_status wind(qd_clocks *clocks, uint32_t member) {
    const qd_instance *instance = clocks->instance;
    const qd_clock *clock = &instance->system->clocks[member];
    double first = instance->frame.values[clock->first],
           period = instance->frame.values[clock->period];
    if (!(period > QD_COMPUTED_ERROR * instance->duration && isfinite(period + first)))
        return qd_fail(&instance->coordinator->error, QD_REFUSED,
                       "%s: sample() needs a positive period that the run's clock can resolve, "
                       "not %g",
                       instance->system->places[clock->place], period);
    clock_state *state = &clocks->members[member];
    state->ticks = qd_ticks_make(first, period, instance->frame.start);
    double now = instance->coordinator->now;
    state->count =
        qd_ticks_reaching(&state->ticks, instance->primer.present ? nextafter(now, INFINITY) : now);
    set(clocks, member);
    return QD_OK;
}

qd_status qd_clocks_start(qd_instance *instance) {
    static const qd_population_type type = {.stage = QD_SOURCE_STAGE,
                                            .transition = tick,
                                            .describe = describe,
                                            .archive = archive_state};
    uint32_t count = instance->system->clock_count;
    qd_clocks *clocks = QD_NEW(&instance->arena, qd_clocks, 1);
    clock_state *members = QD_NEW(&instance->arena, clock_state, count);
    QD_TRY(qd_instance_check_memory(instance));
    *clocks = (qd_clocks){.instance = instance, .members = members};
    QD_TRY(qd_instance_populate(instance, &clocks->population, &type, count + 1));
    QD_TRY(qd_time_events_add(instance->time_events, QD_TICK, &clocks->population, count));
    for (uint32_t member = 0; member < count; member++)
        QD_TRY(wind(clocks, member));
    if (instance->system->terminal != QD_NONE)
        qd_schedule(&clocks->population, count, instance->duration);
    return QD_OK;
}
