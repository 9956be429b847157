#include "devs/coordinator.h"

#include <assert.h>
#include <float.h>
#include <string.h>

enum {
    PAGE = 64,                /* ids; all those of a page belong to one population */
    MOST_PREFETCHED = 1024,   /* atomics: more would leave the cache before their turn */
    PREFETCHED_TOGETHER = 128 /* far more than the misses that a core can overlap */
};

/* Zero-time cycles count as endless once a chain could have passed through every atomic several
 * times, and they have also taken a good while. */
enum {
    IDLE_CYCLES_PER_ATOMIC = 4,
    IDLE_CYCLES = 1000000,
    IDLE_IMMINENTS = 100000000
};

static qd_population *owner_of(const qd_coordinator *coordinator, uint32_t id) {
    return coordinator->owners.items[id / PAGE];
}

/* Returns the first of `size` new ids, or 0. Page 0 is left out, since id 0 is no atomic. */
static uint32_t claim_ids(qd_coordinator *coordinator, qd_population *population, uint32_t size) {
    size_t first = coordinator->owners.count > 0 ? coordinator->owners.count : 1;
    size_t end = first + ((size_t)size + PAGE - 1) / PAGE;
    if (end > QD_AGENDA_MAX_IDS / PAGE ||
        !QD_RESERVE_IN(qd_recycler_of(coordinator), &coordinator->owners, end) ||
        !qd_agenda_reserve(&coordinator->agenda, (uint32_t)coordinator->owners.capacity * PAGE,
                           size))
        return 0;
    for (size_t page = first; page < end; page++)
        coordinator->owners.items[page] = population;
    coordinator->owners.count = end;
    return (uint32_t)first * PAGE;
}

static void destroy(qd_population *population) {
    qd_recycle(qd_recycler_of(population->coordinator), population->causes);
    qd_recycle(qd_recycler_of(population->coordinator), population->active);
    if (population->type->destroy)
        population->type->destroy(population);
}

bool qd_population_grow(qd_population *population, uint32_t size) {
    assert(size >= population->size);
    qd_recycler *recycler = qd_recycler_of(population->coordinator);
    uint8_t *causes = qd_recycler_resize(recycler, population->causes, (size_t)size + 1, 1);
    population->causes = causes ? causes : population->causes;
    uint32_t *active =
        qd_recycler_resize(recycler, population->active, (size_t)size + 1, sizeof *active);
    population->active = active ? active : population->active;
    uint32_t first = causes && active ? claim_ids(population->coordinator, population, size) : 0;
    if (first == 0)
        return false;
    memset(causes + population->size, 0, size - population->size);
    for (uint32_t member = 0; member < population->size; member++) {
        double time = qd_scheduled_time(population, member);
        qd_schedule(population, member, INFINITY);
        qd_agenda_set(&population->coordinator->agenda, first + member, time);
    }
    population->first_id = first;
    population->size = size;
    return true;
}

qd_status qd_coordinator_add(qd_coordinator *coordinator, qd_population *population,
                             const qd_population_type *type, uint32_t size) {
    assert(type->stage < QD_STAGES && type->transition && type->describe);
    *population = (qd_population){.type = type, .coordinator = coordinator, .stage = type->stage};
    if (qd_population_grow(population, size) &&
        QD_PUSH_IN(qd_recycler_of(coordinator), &coordinator->populations, population))
        return QD_OK;
    destroy(population);
    qd_coordinator_fail(coordinator, QD_NO_MEMORY, "out of memory");
    return QD_NO_MEMORY;
}

void qd_coordinator_remove(qd_population *population) {
    qd_coordinator *coordinator = population->coordinator;
    assert(population->active_count == 0);
    for (uint32_t member = 0; member < population->size; member++)
        qd_schedule(population, member, INFINITY);
    qd_population **all = coordinator->populations.items;
    size_t at = --coordinator->populations.count;
    while (all[at] != population)
        at--;
    memmove(all + at, all + at + 1,
            (coordinator->populations.count - at) * sizeof(qd_population *));
    for (uint32_t member = 0; member < population->size; member += PAGE)
        coordinator->owners.items[(population->first_id + member) / PAGE] = NULL;
    destroy(population);
}

void qd_coordinator_free(qd_coordinator *coordinator) {
    for (size_t i = coordinator->populations.count; i-- > 0;)
        destroy(coordinator->populations.items[i]);
    qd_recycle(qd_recycler_of(coordinator), coordinator->populations.items);
    qd_recycle(qd_recycler_of(coordinator), coordinator->owners.items);
    qd_agenda_free(&coordinator->agenda);
}

static void restore_owners(qd_coordinator *coordinator, size_t pages, qd_archive *archive) {
    size_t capacity = coordinator->agenda.capacity / PAGE;
    qd_population **owners =
        qd_recycler_new(qd_recycler_of(coordinator), capacity, sizeof(qd_population *));
    if (!owners) {
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
        return;
    }
    qd_recycle(qd_recycler_of(coordinator), coordinator->owners.items);
    coordinator->owners.items = owners;
    coordinator->owners.count = pages;
    coordinator->owners.capacity = capacity;
    for (size_t i = 0; i < coordinator->populations.count; i++) {
        qd_population *population = coordinator->populations.items[i];
        for (uint32_t member = 0; member < population->size; member += PAGE)
            owners[(population->first_id + member) / PAGE] = population;
    }
}

void qd_coordinator_archive(qd_coordinator *coordinator, qd_archive *archive) {
    assert(coordinator->pending_stages == 0);
    size_t pages = coordinator->owners.count;
    QD_ARCHIVE(archive, pages);
    QD_ARCHIVE_SAVED(archive, coordinator);
    qd_agenda_archive(&coordinator->agenda, archive);
    if (archive->is_restoring && !archive->has_failed)
        restore_owners(coordinator, pages, archive);
}

void qd_coordinator_fail(qd_coordinator *coordinator, qd_status status, const char *format, ...) {
    coordinator->halted = true;
    if (coordinator->error.status != QD_OK)
        return;
    va_list arguments;
    va_start(arguments, format);
    qd_vfail(&coordinator->error, status, format, arguments);
    va_end(arguments);
}

__attribute__((cold)) static void fail_endless(qd_coordinator *coordinator, uint32_t id) {
    const qd_population *population = owner_of(coordinator, id);
    char name[256];
    population->type->describe(population, id - population->first_id, name, sizeof name);
    qd_coordinator_fail(coordinator, QD_STOPPED,
                        "time stands still: %s is in an endless zero-time loop", name);
}

static void prefetch(qd_coordinator *coordinator, const uint32_t *ids, uint32_t count) {
    const uint32_t *end = ids + (count < MOST_PREFETCHED ? count : MOST_PREFETCHED);
    while (ids < end && *ids != 0) {
        qd_population *population = owner_of(coordinator, *ids);
        uint32_t members[PREFETCHED_TOGETHER], taken = 0;
        for (; ids < end && taken < PREFETCHED_TOGETHER &&
               *ids - population->first_id < population->size;
             ids++)
            members[taken++] = *ids - population->first_id;
        if (population->type->prefetch)
            population->type->prefetch(population, members, taken, coordinator->now);
    }
}

double qd_coordinator_next(qd_coordinator *coordinator) {
    qd_agenda *agenda = &coordinator->agenda;
    if (coordinator->populations.count == 0)
        return INFINITY;
    double next = qd_agenda_search(agenda);
    if (agenda->arrivals > 0)
        prefetch(coordinator, agenda->tournament.occupants, agenda->arrivals);
    return next;
}

static void check_progress(qd_coordinator *coordinator, uint32_t id, uint32_t imminents) {
    coordinator->cycles_now++;
    coordinator->imminents_now += imminents;
    if ((coordinator->cycles_now > IDLE_CYCLES || coordinator->imminents_now > IDLE_IMMINENTS) &&
        coordinator->cycles_now > coordinator->owners.count * PAGE * IDLE_CYCLES_PER_ATOMIC)
        fail_endless(coordinator, id);
}

static void begin_cycle(qd_coordinator *coordinator, double now) {
    coordinator->cycles++;
    coordinator->now = now;
}

static void send_alone(qd_coordinator *coordinator, qd_population *sender, uint32_t id,
                       double now) {
    coordinator->agenda.now = now;
    begin_cycle(coordinator, now);
    uint32_t member = id - sender->first_id;
    sender->next_pending = NULL;
    coordinator->pending[sender->stage] = sender;
    coordinator->pending_stages = 1U << sender->stage;
    sender->active_count = 1;
    sender->active[0] = member;
    sender->causes[member] = QD_IMMINENT;
    if (sender->type->output)
        sender->type->output(sender, sender->active, 1, now);
}

/* Outputs add to the active lists, so only the members that are imminent are passed on. */
static void send_from(qd_population *sender, double now) {
    for (; sender; sender = sender->next_pending) {
        if (!sender->type->output)
            continue;
        uint32_t count = sender->active_count;
        while (!(sender->causes[sender->active[count - 1]] & QD_IMMINENT))
            count--;
        sender->type->output(sender, sender->active, count, now);
    }
}

static void send_together(qd_coordinator *coordinator, double now) {
    uint32_t count = 0;
    bool follows_another = now == coordinator->agenda.now; /* which was alone, if not counted */
    const uint32_t *ids = qd_agenda_take_all(&coordinator->agenda, now, &count);
    begin_cycle(coordinator, now);
    if (now != coordinator->counted_at) {
        coordinator->counted_at = now;
        coordinator->cycles_now = coordinator->imminents_now = follows_another;
    }
    check_progress(coordinator, ids[0], count);
    for (uint32_t i = 0; i < count; i++) {
        qd_population *population = owner_of(coordinator, ids[i]);
        qd_add_cause(population, ids[i] - population->first_id, QD_IMMINENT);
    }
    qd_population *senders[QD_STAGES];
    memcpy(senders, coordinator->pending, sizeof senders);
    for (unsigned stages = coordinator->pending_stages; stages; stages &= stages - 1)
        send_from(senders[__builtin_ctz(stages)], now);
}

static inline void run_transitions(qd_coordinator *coordinator) {
    for (unsigned stages; (stages = coordinator->pending_stages);) {
        qd_population **pending = &coordinator->pending[__builtin_ctz(stages)];
        qd_population *population = *pending;
        *pending = population->next_pending;
        if (!*pending)
            coordinator->pending_stages = stages & (stages - 1);
        population->type->transition(population, population->active, population->active_count,
                                     coordinator->now);
        uint8_t *causes = population->causes;
        const uint32_t *member = population->active, *end = member + population->active_count;
        population->active_count = 0;
        do
            causes[*member] = 0;
        while (++member < end);
    }
}

void qd_coordinator_send(qd_coordinator *coordinator, double now) {
    assert(now >= coordinator->now);
    if (qd_coordinator_next(coordinator) == now)
        send_together(coordinator, now);
    coordinator->now = now;
}

void qd_coordinator_transit(qd_coordinator *coordinator) {
    run_transitions(coordinator);
}

static bool run_cycles(qd_coordinator *coordinator, double until, uint64_t limit) {
    assert(coordinator->pending_stages == 0);
    const qd_agenda *agenda = &coordinator->agenda;
    if (coordinator->populations.count == 0)
        return false;
    qd_population *sender = coordinator->populations.items[0];
    for (until = until < DBL_MAX ? until : DBL_MAX; !coordinator->halted; limit--) {
        uint32_t id = qd_agenda_sole_earliest(agenda);
        double next = id ? agenda->nodes[id].time : qd_coordinator_next(coordinator);
        if (next > until)
            return false;
        if (limit == 0)
            return true;
        if (id) {
            /* Guessing the last sender again lets the processor run ahead of the look-up. */
            if (id - sender->first_id >= sender->size)
                sender = owner_of(coordinator, id);
            send_alone(coordinator, sender, id, next);
        } else {
            send_together(coordinator, next);
        }
        run_transitions(coordinator);
    }
    return false;
}

bool qd_coordinator_run(qd_coordinator *coordinator, double until, uint64_t limit) {
    const struct qd_context *before =
        coordinator->announce ? coordinator->announce(coordinator->context) : NULL;
    bool is_behind = run_cycles(coordinator, until, limit);
    if (coordinator->announce)
        coordinator->announce(before);
    return is_behind;
}
