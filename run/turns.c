#include "turns.h"

#include "checkpoint.h"
#include "math/polynomial.h"
#include "parallel/remote.h"
#include "parallel/windows.h"

#include <assert.h>
#include <math.h>
#include <stdatomic.h>

/* Work counts evaluations and cycles. None of these numbers changes a result. */
enum {
    WORK_A_TURN = 50000,               /* a few milliseconds: enough to pay for a cold cache */
    SHORTEST_WAKING = WORK_A_TURN / 5, /* about what unpacking and packing a partition cost */
    LONGEST_WAKING = 6 * WORK_A_TURN,  /* which makes that cost a few per cent */
    FIRST_TURN = 4,                    /* in cycles, each of which may step a million states */
    LONGEST_TURN = 16384,              /* in cycles: a third of a turn's work at the least */
    LONG_REORDER_BUFFER = 1024,        /* reports: about the memory of a small partition itself */
    PROGRESS_TICKS = 1 << 20,          /* in a run: finer than any display */
    /* A lone partition writes rows itself only while a round costs more than a row does, and ends
     * its turn now and then, so that it can be interrupted. */
    NARROW_ROW = 64,
    ROWS_A_TURN = 64,
    /* Of all logical processes, between two rounds: tens of milliseconds, beside which it costs
     * little to write their rows while they wait. */
    WORK_OF_WINDOWS = 20 * WORK_A_TURN,
};

typedef enum tier {
    COUPLED, /* the logical processes */
    LEADING,
    FOLLOWING,
    TRAILING,
    TIERS
} tier;

/* A run under way. */
typedef struct progress {
    qd_timeline *timeline;
    size_t tier_starts[TIERS + 1];
    bool is_paced; /* some may finish the run while others are ahead, so none goes far ahead */

    /* Of the tier whose turn it is. */
    qd_partition **in_hand;
    size_t turns; /* for each: a tier of few takes more, so as not to hold up the many */
    double limit;

    double destination;     /* the end of the run, or the first halt */
    double checkpointed_at; /* on the wall clock */
    uint64_t unasked_work;  /* of processes on the caller's thread, since keep_going() was called */
    const qd_partition *halted;
    qd_reorder_buffer due;
    atomic_bool is_interrupted;
    atomic_uint_fast64_t ticks; /* of progress, by all partitions */
} progress;

/* ---- One partition's turn ---- */

static uint64_t work_of(const qd_partition *partition) {
    qd_summary counts = {0};
    partition->type->count(partition, &counts);
    return counts.evaluations + partition->coordinator->cycles;
}

/* A cycle may be one state's step or a million states', so a turn's length follows their cost. */
static void adjust_turn(qd_partition *partition) {
    uint64_t work = work_of(partition);
    if (work - partition->work > 2 * (uint64_t)WORK_A_TURN)
        partition->turn -= partition->turn / 2;
    else if (work - partition->work < WORK_A_TURN && partition->turn < LONGEST_TURN)
        partition->turn *= 2;
    partition->work = work;
}

static bool has_room(const qd_timeline *timeline, const qd_partition *partition) {
    return partition->next_row < timeline->next_row + timeline->ring_size;
}

static bool is_over(const qd_timeline *timeline, const qd_partition *partition) {
    return partition->has_arrived && partition->next_row == timeline->grid.row_count &&
           partition->reached == timeline->grid.duration;
}

static bool may_go_on(const progress *self, const qd_partition *partition) {
    double frontier = self->timeline->frontier;
    bool is_far_ahead = (partition->reorder_buffer.reports.count > LONG_REORDER_BUFFER &&
                         partition->reached > frontier) ||
                        (self->is_paced && partition->reached > 2 * frontier);
    bool must_wait = is_far_ahead && partition->reached <= self->destination;
    return !must_wait && has_room(self->timeline, partition) && !partition->has_arrived &&
           !partition->coordinator->halted && !atomic_load(&self->is_interrupted);
}

static qd_status write_row(qd_timeline *timeline, qd_row_time time) {
    const qd_recorder *recorder = &timeline->recorder;
    if (recorder->row)
        QD_TRY(recorder->row(recorder->self, time.absolute,
                             qd_timeline_row(timeline, timeline->next_row), &timeline->error));
    timeline->next_row++;
    timeline->summary.rows++;
    timeline->last_row = time.since_start;
    qd_partition *first = timeline->partitions[0];
    bool follows = timeline->partition_count == 1 && first->type->follow_row;
    return follows ? first->type->follow_row(first, time, &timeline->error) : QD_OK;
}

/* A partition that is alone hands most rows on itself, which saves a turn for each. Not the last,
 * before which a checkpoint is due. Returns whether its turn goes on. */
static bool write_row_early(qd_timeline *timeline, const qd_partition *partition,
                            qd_row_time time) {
    if (timeline->partition_count > 1 || partition->next_row == timeline->grid.row_count ||
        timeline->layout.column_count > NARROW_ROW || partition->next_row % ROWS_A_TURN == 0)
        return true;
    timeline->error.status = write_row(timeline, time);
    return timeline->error.status == QD_OK;
}

/* Runs cycles and fills rows until the turn is over, the ring is full or the partition is at
 * the limit. Returns false in the last case. */
static bool take_turn(const progress *self, qd_partition *partition, double limit) {
    qd_timeline *timeline = self->timeline;
    qd_coordinator *coordinator = partition->coordinator;
    uint64_t last_cycle = coordinator->cycles + partition->turn;
    while (has_room(timeline, partition)) {
        bool has_row = partition->next_row < timeline->grid.row_count;
        qd_row_time time = has_row ? qd_grid_time(&timeline->grid, partition->next_row)
                                   : (qd_row_time){INFINITY, INFINITY};
        double row_time = time.since_start, goal = qd_min(row_time, limit);
        bool is_behind = qd_coordinator_run(coordinator, goal, last_cycle - coordinator->cycles);
        if (is_behind || coordinator->halted) {
            partition->reached = qd_max(partition->reached, coordinator->now);
            adjust_turn(partition);
            return true;
        }
        partition->reached = qd_max(partition->reached, goal);
        if (row_time > limit) {
            partition->has_arrived |= limit == self->destination;
            return false;
        }
        if (!partition->type->sample(partition, row_time,
                                     qd_timeline_row(timeline, partition->next_row)))
            break;
        partition->next_row++;
        if (!write_row_early(timeline, partition, time))
            break;
    }
    return true;
}

/* Wakings grow, so that the first rows come soon. A partition that is near its end goes on, which
 * spares it the memory to rest in. */
static bool is_tired(const qd_timeline *timeline, const qd_partition *partition, uint64_t woke_at) {
    double spent = (double)(partition->work - woke_at);
    double left = (double)partition->work * (timeline->grid.duration / partition->reached - 1);
    return spent >= qd_min(qd_max((double)woke_at, SHORTEST_WAKING), LONGEST_WAKING) &&
           !(spent + left < 2 * LONGEST_WAKING);
}

/* Waking costs, so it takes several turns, and stays awake if it was cut short. */
static bool take_turns_awake(const progress *self, qd_partition *partition) {
    const qd_timeline *timeline = self->timeline;
    if (!partition->type->wake(partition))
        return false;
    uint64_t woke_at = partition->work = work_of(partition);
    bool is_free = true;
    do
        is_free = take_turn(self, partition, self->limit);
    while (is_free && !is_tired(timeline, partition, woke_at) && may_go_on(self, partition));
    if (partition->coordinator->halted)
        return false;
    if (is_over(timeline, partition))
        partition->type->rest(partition,
                              timeline->recorder.checkpoint ? QD_CHECKPOINT_ONLY : QD_COUNTS_ONLY);
    else if (is_tired(timeline, partition, woke_at) || work_of(partition) > woke_at + WORK_A_TURN)
        partition->type->rest(partition, QD_MORE_TURNS);
    return is_free;
}

/* ---- A round ---- */

static uint64_t ticks_of(const qd_timeline *timeline, double time) {
    return time > 0 ? (uint64_t)(qd_min(time / timeline->grid.duration, 1) * PROGRESS_TICKS) : 0;
}

/* A round of many partitions is long, so what is shown is how far they have come on average. */
static double time_to_show(const progress *self) {
    const qd_timeline *timeline = self->timeline;
    double ticks = (double)atomic_load(&self->ticks) / (double)timeline->partition_count;
    double mean =
        timeline->partition_count > 1 ? ticks / PROGRESS_TICKS * timeline->grid.duration : 0;
    return timeline->settings.start + qd_max(timeline->frontier, mean);
}

static void ask_to_go_on(progress *self) {
    const qd_settings *settings = &self->timeline->settings;
    if (settings->keep_going && !settings->keep_going(settings->context, time_to_show(self)))
        atomic_store(&self->is_interrupted, true);
}

static void visit(void *context, size_t index, unsigned worker) {
    progress *self = context;
    const qd_timeline *timeline = self->timeline;
    qd_partition *partition = self->in_hand[index];
    assert(worker == 0 || !partition->has_side_effects);
    bool is_free = !partition->is_remote;
    for (size_t turn = 0; is_free && turn < self->turns && may_go_on(self, partition); turn++) {
        uint64_t ticks = ticks_of(timeline, partition->reached);
        is_free = partition->type->wake ? take_turns_awake(self, partition)
                                        : take_turn(self, partition, self->limit);
        atomic_fetch_add(&self->ticks, ticks_of(timeline, partition->reached) - ticks);
        if (worker == 0)
            ask_to_go_on(self);
    }
}

/* All others may be waiting for the earliest, so that one does not wait for them. */
static void take_window(void *context, qd_partition *process, double limit, bool is_earliest,
                        unsigned worker) {
    progress *self = context;
    if (is_earliest ? atomic_load(&self->is_interrupted) : !may_go_on(self, process))
        return;
    uint64_t before = process->work;
    take_turn(self, process, qd_min(limit, self->destination));
    process->work = work_of(process);
    if (worker == 0 && (self->unasked_work += process->work - before) >= WORK_A_TURN) {
        self->unasked_work = 0;
        ask_to_go_on(self);
    }
}

static size_t size_of_tier(const progress *self, tier which) {
    return self->tier_starts[which + 1] - self->tier_starts[which];
}

static void take_own_turns(progress *self, const qd_order *order) {
    qd_timeline *timeline = self->timeline;
    size_t count = size_of_tier(self, order->tier);
    self->limit = order->limit;
    self->destination = order->destination;
    self->in_hand = timeline->by_tier + self->tier_starts[order->tier];
    self->turns = timeline->partition_count / count;
    if (order->tier == COUPLED)
        qd_run_windows(timeline->windows, WORK_OF_WINDOWS, take_window, self);
    else
        qd_workers_run(timeline->workers, count, visit, self);
}

static void run_round(progress *self) {
    qd_timeline *timeline = self->timeline;
    qd_order order = {QD_TAKE_TURNS, .limit = self->destination, .destination = self->destination};
    for (order.tier = 0; order.tier < TIERS; order.tier++) {
        if (size_of_tier(self, order.tier) == 0)
            continue;
        qd_give_order(timeline, &order);
        take_own_turns(self, &order);
        qd_gather_answers(timeline, &order);
        for (size_t i = 0; i < size_of_tier(self, order.tier); i++)
            order.limit = qd_min(order.limit, self->in_hand[i]->reached);
    }
    if (timeline->windows || timeline->team) /* or else it has been asked after each turn */
        ask_to_go_on(self);
}

static qd_status write_reports(progress *self, double before) {
    qd_timeline *timeline = self->timeline;
    for (size_t i = 0; i < timeline->partition_count; i++)
        if (!qd_reorder_buffer_move(&timeline->partitions[i]->reorder_buffer, before, &self->due))
            return qd_out_of_memory(&timeline->error);
    return qd_reorder_buffer_flush(&self->due, &timeline->recorder, &timeline->error);
}

/* At one time, a failure counts before an orderly end. */
static bool ends_before(const qd_partition *partition, const qd_partition *other) {
    if (!other || partition->reached != other->reached)
        return !other || partition->reached < other->reached;
    return partition->coordinator->error.status != QD_OK &&
           other->coordinator->error.status == QD_OK;
}

/* Finds how far all partitions have come, and tells whether any has further to go. */
static bool take_stock(progress *self, uint64_t *complete_rows) {
    qd_timeline *timeline = self->timeline;
    bool is_under_way = false;
    timeline->frontier = self->destination;
    for (size_t i = 0; i < timeline->partition_count; i++) {
        const qd_partition *partition = timeline->partitions[i];
        if (partition->coordinator->halted && ends_before(partition, self->halted)) {
            self->halted = partition;
            self->destination = partition->reached;
        }
        is_under_way |= !partition->coordinator->halted && !partition->has_arrived;
        timeline->frontier = qd_min(timeline->frontier, partition->reached);
        *complete_rows =
            partition->next_row < *complete_rows ? partition->next_row : *complete_rows;
    }
    return is_under_way;
}

/* A run of which a partition has halted is about to end, and keeps the checkpoint that it has. None
 * follows the last row, which a longer run may want at another time. */
static qd_status offer_checkpoint(progress *self, double period) {
    if (!self->timeline->recorder.checkpoint || self->halted ||
        self->timeline->next_row == self->timeline->grid.row_count ||
        qd_wall_seconds() - self->checkpointed_at < period)
        return QD_OK;
    qd_status status = qd_checkpoint_save(self->timeline, qd_archive_partitions, self->timeline);
    self->checkpointed_at = qd_wall_seconds();
    return status;
}

static qd_status check_work(qd_timeline *timeline) {
    uint64_t work = 0;
    for (size_t i = 0; timeline->terms.work_limit > 0 && i < timeline->partition_count; i++)
        work += timeline->partitions[i]->work;
    if (work <= timeline->terms.work_limit)
        return QD_OK;
    return qd_fail(&timeline->error, QD_REFUSED, "its steps were too many, at t = %.12g",
                   timeline->settings.start + timeline->frontier);
}

static qd_status advance_all(progress *self) {
    qd_timeline *timeline = self->timeline;
    for (bool is_under_way = true; is_under_way;) {
        if (atomic_load(&self->is_interrupted))
            return QD_INTERRUPTED;
        run_round(self);
        uint64_t complete_rows = UINT64_MAX;
        is_under_way = take_stock(self, &complete_rows);
        QD_TRY(timeline->error.status);
        QD_TRY(write_reports(self, timeline->settings.start + timeline->frontier));
        while (timeline->next_row < complete_rows) {
            if (timeline->next_row + 1 == timeline->grid.row_count)
                QD_TRY(offer_checkpoint(self, 0));
            QD_TRY(write_row(timeline, qd_grid_time(&timeline->grid, timeline->next_row)));
        }
        if (is_under_way && !atomic_load(&self->is_interrupted))
            QD_TRY(offer_checkpoint(self, timeline->settings.checkpoint_period));
        if (is_under_way)
            QD_TRY(check_work(timeline));
    }
    if (self->halted)
        timeline->error = self->halted->coordinator->error;
    return timeline->error.status;
}

/* ---- The end ---- */

/* Brings a partition to the frontier, and fills its columns of `row` unless that is NULL. One that
 * has run past the frontier, or kept only its counts, is run again. */
static bool settle(qd_timeline *timeline, qd_partition *partition, double *row) {
    const qd_partition_type *type = partition->type;
    bool runs_again = partition->reached > timeline->frontier ||
                      (row && type->rest && is_over(timeline, partition));
    if (!runs_again && !row)
        return true;
    if (runs_again) {
        assert(!partition->has_side_effects);
        partition->recorder = (qd_recorder){0};
        type->start(partition, false);
    }
    if ((type->wake && !type->wake(partition)) ||
        (runs_again && partition->coordinator->error.status != QD_OK))
        return false;
    if (runs_again)
        qd_coordinator_run(partition->coordinator, timeline->frontier, UINT64_MAX);
    bool has_values = !row || type->sample(partition, timeline->frontier, row);
    if (type->rest)
        type->rest(partition, QD_COUNTS_ONLY);
    return has_values;
}

static void catch_up(void *context, qd_partition *process, double limit, bool is_earliest,
                     unsigned worker) {
    (void)is_earliest, (void)worker;
    const qd_timeline *timeline = context;
    qd_coordinator_run(process->coordinator, qd_min(limit, timeline->frontier), LONGEST_TURN);
    process->work = work_of(process);
}

/* One cannot run again without the others. */
static void run_processes_again(qd_timeline *timeline) {
    for (size_t i = timeline->network.first; i < timeline->partition_count; i++) {
        qd_partition *process = timeline->partitions[i];
        if (process->is_remote)
            continue;
        process->recorder = (qd_recorder){0};
        process->type->start(process, false);
        process->reached = timeline->frontier;
        process->work = 0;
    }
    qd_windows_reset(timeline->windows);
    while (qd_run_windows(timeline->windows, UINT64_MAX, catch_up, timeline))
        continue;
}

/* Returns whether all have filled their columns, if they were to. */
static bool settle_own(qd_timeline *timeline, const qd_order *order) {
    bool has_row = order->has_row;
    if (order->restarts_processes)
        run_processes_again(timeline);
    for (size_t i = 0; i < timeline->partition_count; i++)
        if (!timeline->partitions[i]->is_remote)
            has_row &= settle(timeline, timeline->partitions[i],
                              has_row ? qd_timeline_row(timeline, timeline->next_row) : NULL);
    return has_row;
}

static qd_status settle_all(qd_timeline *timeline) {
    qd_order order = {QD_SETTLE, .has_row = timeline->frontier > timeline->last_row};
    for (size_t i = 0; i < timeline->network.count; i++)
        order.restarts_processes |=
            timeline->partitions[timeline->network.first + i]->reached > timeline->frontier;
    qd_give_order(timeline, &order);
    bool has_row = settle_own(timeline, &order);
    has_row &= qd_gather_answers(timeline, &order);
    for (size_t i = 0; i < timeline->partition_count; i++)
        if (timeline->partitions[i]->coordinator->error.status == QD_NO_MEMORY)
            return qd_out_of_memory(&timeline->error);
    qd_row_time time = {timeline->frontier, timeline->settings.start + timeline->frontier};
    return has_row ? write_row(timeline, time) : QD_OK;
}

/* A run that ends between rows gets a last one, unless the user would have to wait for it. */
static qd_status end_early(qd_timeline *timeline, qd_status status) {
    bool is_hurried = status == QD_INTERRUPTED && timeline->partition_count > 1;
    if (is_hurried)
        timeline->frontier = qd_max(timeline->last_row, 0);
    double end = timeline->summary.end_time = timeline->settings.start + timeline->frontier;
    if (status == QD_INTERRUPTED)
        qd_fail(&timeline->error, status, "interrupted at t = %.12g", end);
    if (!is_hurried)
        QD_TRY(settle_all(timeline));
    return status;
}

static qd_status simulate(progress *self) {
    qd_timeline *timeline = self->timeline;
    qd_summary *summary = &timeline->summary;
    qd_status status = advance_all(self);
    summary->end_time = status == QD_OK && !self->halted
                            ? timeline->settings.stop
                            : timeline->settings.start + timeline->frontier;
    if (status != QD_OK && status != QD_STOPPED && status != QD_INTERRUPTED)
        return status;
    QD_TRY(write_reports(self, nextafter(summary->end_time, INFINITY)));
    if (status == QD_INTERRUPTED)
        QD_TRY(offer_checkpoint(self, 0));
    return self->halted || status == QD_INTERRUPTED ? end_early(timeline, status) : status;
}

static tier tier_of(const qd_timeline *timeline, size_t index) {
    const qd_partition *partition = timeline->partitions[index];
    if (index - timeline->network.first < timeline->network.count)
        return COUPLED;
    return partition->has_side_effects ? TRAILING : partition->may_finish ? LEADING : FOLLOWING;
}

qd_status qd_prepare_turns(qd_timeline *timeline) {
    timeline->by_tier = QD_NEW(&timeline->arena, qd_partition *, timeline->partition_count);
    if (timeline->network.count > 0)
        timeline->windows = qd_windows_new(timeline);
    for (size_t i = 0; i < timeline->partition_count; i++) {
        qd_partition *partition = timeline->partitions[i];
        partition->turn = partition->turn > 0 ? partition->turn : FIRST_TURN;
    }
    return timeline->arena.exhausted ? qd_out_of_memory(&timeline->error) : QD_OK;
}

/* Logical processes keep near each other by themselves. */
static void sort_into_tiers(progress *self) {
    const qd_timeline *timeline = self->timeline;
    size_t count = 0;
    for (tier t = 0; t < TIERS; self->tier_starts[++t] = count)
        for (size_t i = 0; i < timeline->partition_count; i++)
            if (tier_of(timeline, i) == t)
                timeline->by_tier[count++] = timeline->partitions[i];
    const qd_partition *first = timeline->partitions[0];
    self->is_paced = size_of_tier(self, LEADING) + (timeline->network.count > 0) > 1 ||
                     (count > 1 && first->has_side_effects && first->may_finish);
}

qd_status qd_take_turns(qd_timeline *timeline) {
    progress self = {.timeline = timeline,
                     .destination = timeline->grid.duration,
                     .checkpointed_at = qd_wall_seconds()};
    sort_into_tiers(&self);
    for (size_t i = 0; i < timeline->partition_count; i++)
        self.ticks += ticks_of(timeline, timeline->partitions[i]->reached);
    qd_status status = simulate(&self);
    qd_reorder_buffer_free(&self.due);
    return status;
}

void qd_follow_orders(qd_timeline *timeline) {
    progress self = {.timeline = timeline};
    if (timeline->by_tier)
        sort_into_tiers(&self);
    for (qd_order order; qd_await_order(timeline, &order);) {
        if (order.kind == QD_TAKE_TURNS)
            take_own_turns(&self, &order);
        qd_answer_order(timeline, &order, order.kind == QD_SETTLE && settle_own(timeline, &order));
    }
}
