#include "parallel/windows.h"

#include "math/polynomial.h"
#include "parallel/team.h"

#include <math.h>

/* In evaluations and cycles. Neither changes a result. */
enum {
    WORK_OF_WAKING = 2000, /* a window with less is over before another thread could help */
    WORK_OF_WINDOW = 200   /* what an empty one counts as */
};

typedef struct link {
    uint32_t from, to; /* counted from the first process */
    qd_channel *channel;
} link;

/* What the processes of a rank, or of all, have done in a window. */
typedef struct tally {
    uint64_t work, cycles, halts;
} tally;

typedef struct process {
    qd_partition *partition;
    double bound, earliest;
    double earlier[2]; /* its `earliest` in the window before, and in the one before that */
    bool is_held;
    uint32_t first_link, end_link; /* of those that lead to it */
} process;

struct qd_windows {
    qd_timeline *timeline;
    process *processes;
    double *next; /* by process: n */
    link *links;  /* by receiver */
    uint32_t count, link_count;
    uint32_t first_own, own_count;
    double earliest;
    qd_window_function *function; /* NULL while processes only take in their messages */
    void *context;
};

static void list_links(qd_windows *self, uint32_t to) {
    const qd_network *network = &self->timeline->network;
    self->processes[to].first_link = self->link_count;
    for (uint32_t from = 0; from < self->count; from++) {
        qd_channel *channel =
            qd_channel_between(network, network->first + from, network->first + to);
        if (channel->is_open)
            self->links[self->link_count++] = (link){from, to, channel};
    }
    self->processes[to].end_link = self->link_count;
}

qd_windows *qd_windows_new(qd_timeline *timeline) {
    qd_arena *arena = &timeline->arena;
    uint32_t count = timeline->network.count;
    qd_windows made = {timeline, QD_NEW(arena, process, count), QD_NEW(arena, double, count),
                       QD_NEW(arena, link, (size_t)count * count), .count = count};
    qd_windows *self = qd_arena_copy(arena, &made, 1, sizeof made);
    if (arena->exhausted)
        return NULL;
    for (uint32_t i = 0; i < count; i++) {
        qd_partition *partition = timeline->partitions[timeline->network.first + i];
        self->processes[i].partition = partition;
        list_links(self, i);
        if (!partition->is_remote && self->own_count++ == 0)
            self->first_own = i;
    }
    return self;
}

void qd_windows_reset(qd_windows *self) {
    for (process *it = self->processes; it < self->processes + self->count; it++)
        it->earliest = it->earlier[0] = it->earlier[1] = 0;
}

/* ---- The exchange ---- */

static unsigned rank_of(const qd_windows *self, uint32_t index) {
    return self->processes[index].partition->rank;
}

/* The running totals of this rank. Its share of each n goes into `next`. */
static tally take_stock(qd_windows *self) {
    tally own = {0};
    for (uint32_t i = 0; i < self->count; i++) {
        qd_partition *partition = self->processes[i].partition;
        self->next[i] = INFINITY;
        if (partition->is_remote)
            continue;
        own.work += partition->work;
        own.cycles += partition->coordinator->cycles;
        own.halts += partition->coordinator->halted;
        if (!partition->coordinator->halted)
            self->next[i] = qd_coordinator_next(partition->coordinator);
    }
    for (const link *it = self->links; it < self->links + self->link_count; it++)
        if (it->channel->sent.count > 0)
            self->next[it->to] = qd_min(it->channel->earliest, self->next[it->to]);
    return own;
}

static void write_to_rank(qd_windows *self, unsigned rank, tally own) {
    qd_archive *message = qd_team_write(self->timeline->team, rank);
    QD_ARCHIVE(message, own);
    QD_ARCHIVE_ITEMS(message, self->next, self->count);
    for (const link *it = self->links; it < self->links + self->link_count; it++) {
        qd_bytes *sent = &it->channel->sent;
        if (rank_of(self, it->to) != rank || self->processes[it->from].partition->is_remote)
            continue;
        QD_ARCHIVE(message, sent->count);
        qd_archive_bytes(message, sent->items, sent->count);
        sent->count = 0;
    }
    qd_team_send(self->timeline->team, rank);
}

static void read_from_rank(qd_windows *self, unsigned rank, tally *all) {
    qd_archive message = qd_team_receive(self->timeline->team, rank);
    tally other;
    QD_ARCHIVE(&message, other);
    *all = (tally){all->work + other.work, all->cycles + other.cycles, all->halts + other.halts};
    const double *next = qd_archive_take(&message, self->count * sizeof *next);
    for (uint32_t i = 0; i < self->count; i++)
        self->next[i] = qd_min(next[i], self->next[i]);
    for (const link *it = self->links; it < self->links + self->link_count; it++) {
        qd_bytes *sent = &it->channel->sent;
        if (rank_of(self, it->from) != rank || self->processes[it->to].partition->is_remote)
            continue;
        QD_ARCHIVE(&message, sent->count);
        if (!QD_RESERVE(sent, sent->count))
            qd_team_abort(self->timeline->team);
        qd_archive_bytes(&message, sent->items, sent->count);
    }
}

/* Returns the totals of all ranks. */
static tally exchange(qd_windows *self) {
    qd_team *team = self->timeline->team;
    tally all = take_stock(self);
    if (team) {
        const qd_ranks *ranks = self->timeline->settings.ranks;
        for (unsigned rank = 0; rank < ranks->count; rank++)
            if (rank != ranks->rank)
                write_to_rank(self, rank, all);
        for (unsigned rank = 0; rank < ranks->count; rank++)
            if (rank != ranks->rank)
                read_from_rank(self, rank, &all);
        qd_team_flush(team);
    }
    for (const link *it = self->links; it < self->links + self->link_count; it++) {
        qd_bytes spare = it->channel->arriving;
        assert(spare.count == 0);
        it->channel->arriving = it->channel->sent;
        it->channel->sent = spare;
    }
    return all;
}

/* ---- A window ---- */

/* Bellman and Ford's relaxation. It returns whether any e has fallen. */
static bool relax(qd_windows *self) {
    bool has_fallen = false;
    for (process *it = self->processes; it < self->processes + self->count; it++) {
        it->bound = INFINITY;
        for (const link *in = self->links + it->first_link; in < self->links + it->end_link; in++)
            it->bound = qd_min(qd_earliest_arrival(in->channel, self->processes[in->from].earliest),
                               it->bound);
        has_fallen |= it->bound < it->earliest;
        it->earliest = qd_min(it->bound, it->earliest);
    }
    return has_fallen;
}

/* A sender that nothing bounds, as the head of a pipeline, would fill the memory with messages. So
 * it is held while a receiver has yet to come to where the sender was two windows ago. */
static void open_window(qd_windows *self) {
    self->earliest = INFINITY;
    for (uint32_t i = 0; i < self->count; i++) {
        process *it = &self->processes[i];
        it->earlier[1] = it->earlier[0];
        it->earlier[0] = it->earliest;
        it->earliest = self->next[i];
        it->is_held = false;
        self->earliest = qd_min(it->earliest, self->earliest);
    }
    while (relax(self))
        continue;
    for (const link *it = self->links; it < self->links + self->link_count; it++)
        self->processes[it->from].is_held |=
            self->processes[it->to].earliest < self->processes[it->from].earlier[1];
}

static void visit(void *context, size_t task, unsigned worker) {
    const qd_windows *self = context;
    const process *it = &self->processes[self->first_own + task];
    qd_partition *partition = it->partition;
    for (const link *in = self->links + it->first_link; in < self->links + it->end_link; in++) {
        if (in->channel->arriving.count > 0 && !partition->coordinator->halted)
            partition->type->receive(partition, &in->channel->arriving);
        in->channel->arriving.count = 0;
    }
    if (self->function && !partition->coordinator->halted)
        self->function(self->context, partition,
                       nextafter(it->is_held ? it->earliest : it->bound, -INFINITY),
                       it->earliest == self->earliest, worker);
}

bool qd_run_windows(qd_windows *self, uint64_t work, qd_window_function *function, void *context) {
    tally first = exchange(self), last = first;
    uint64_t last_work = WORK_OF_WAKING;
    bool has_moved = true;
    self->context = context;
    if (work > first.work + WORK_OF_WAKING) /* so that the first rows come soon */
        work = first.work + WORK_OF_WAKING;
    for (uint64_t windows = 0;; windows++) {
        bool goes_on = has_moved && last.halts == first.halts &&
                       last.work - first.work + windows * WORK_OF_WINDOW < work;
        self->function = goes_on ? function : NULL;
        if (goes_on)
            open_window(self);
        qd_workers_run(last_work < WORK_OF_WAKING ? NULL : self->timeline->workers, self->own_count,
                       visit, self);
        if (!goes_on)
            return has_moved;
        tally now = exchange(self);
        has_moved = now.cycles != last.cycles;
        last_work = now.work - last.work;
        last = now;
    }
}
