/* What a run keeps from start to stop: its settings, its rows and its partitions.
 *
 * *Partitions* need no common agenda, since they cannot affect each other or else do so through
 * channels. Each has its own coordinator and runs for a while on its own, in cache and on any
 * thread or rank. Only the caller's thread on rank 0 calls the recorder. */
#ifndef QD_RUN_TIMELINE_H
#define QD_RUN_TIMELINE_H

#include "base/arena.h"
#include "base/channels.h"
#include "base/file.h"
#include "base/processes.h"
#include "base/settings.h"
#include "base/summary.h"
#include "base/workers.h"
#include "devs/coordinator.h"
#include "instance/survey.h"
#include "reorder_buffer.h"

typedef struct qd_partition qd_partition;

/* What may still be asked of a partition that is to rest. */
typedef enum qd_outlook {
    QD_MORE_TURNS,
    QD_CHECKPOINT_ONLY,
    QD_COUNTS_ONLY
} qd_outlook;

typedef struct qd_partition_type {
    /* Readies it for time 0, or for a checkpoint; or halts it with an error. A rank's first
     * starts before the others, on the caller's thread. One that has run starts over. */
    void (*start)(qd_partition *partition, bool is_to_be_restored);
    void (*destroy)(qd_partition *partition); /* whether it has started or not */
    /* Writes its columns of a row, at a time before its next cycle; or halts and returns false. */
    bool (*sample)(qd_partition *partition, double t, double *row);
    /* Adds its steps, evaluations and events to the summary, and any message that it has. */
    void (*count)(const qd_partition *partition, qd_summary *summary);
    /* Saves all that it simulates, or restores that onto a partition that has yet to run. */
    void (*archive)(qd_partition *partition, qd_archive *archive);
    /* NULL, unless it may give up its memory between turns. Waking readies it for a turn, if it is
     * not ready, or halts it and returns false. */
    bool (*wake)(qd_partition *partition);
    void (*rest)(qd_partition *partition, qd_outlook outlook);
    /* May be NULL. For one that is alone, and so still at that time: the recorder has had a row. */
    qd_status (*follow_row)(qd_partition *partition, qd_row_time time, qd_error *error);
    /* For a logical process, between its turns: takes in the messages of a channel. */
    void (*receive)(qd_partition *partition, const qd_bytes *messages);
} qd_partition_type;

/* Its maker sets the first four members. */
struct qd_partition {
    const qd_partition_type *type;
    qd_coordinator *coordinator; /* from its start on, at the latest */
    bool may_finish;             /* it may end the run in good order, before the stop time */
    /* It runs code that need not be thread-safe, and whose effects cannot be taken back. Only the
     * first partition may. */
    bool has_side_effects;
    unsigned rank;
    bool is_remote;       /* another rank runs it, and here it never starts */
    qd_recorder recorder; /* for its jumps and segments */
    qd_reorder_buffer reorder_buffer;

    QD_SAVED({
        double reached; /* since the start */
        uint64_t next_row;
        uint64_t turn, work; /* the cycles of one turn, and what all its turns have cost */
        bool has_arrived;    /* at the time up to which the run goes */
    });
};

/* What the check of accuracy asks of one run, beside the settings. */
typedef struct qd_run_terms {
    qd_survey *survey;          /* or NULL */
    const qd_bytes *checkpoint; /* if not NULL, what settings.resume stands for */
    uint64_t work_limit;        /* in evaluations and cycles, past which it is refused; 0: none */
    const char *unchecked;      /* why it is the only run, if it is */
} qd_run_terms;

typedef struct qd_timeline {
    qd_settings settings;
    qd_run_terms terms;
    qd_recorder recorder;
    qd_layout layout;
    qd_grid grid;
    qd_bookmark bookmark;
    qd_summary summary;
    qd_error error;
    qd_arena arena; /* lives as long as the timeline */
    qd_workers *workers;
    qd_partition **partitions;
    size_t partition_count;
    qd_partition *first_own; /* of those that are not remote */
    qd_network network;
    struct qd_windows *windows; /* NULL without logical processes */
    qd_partition **by_tier;     /* see turns.h */
    double first_duration; /* of the run before it was ever prolonged, which its division follows */

    /* NULL in a run without ranks. */
    struct qd_team *team;
    struct qd_remote *remote;

    double *rows; /* a ring of those that some partitions have filled in */
    uint64_t ring_size;
    qd_stopwatch stopwatch;
    double began; /* by that */

    QD_SAVED({
        uint64_t next_row; /* of the grid: the recorder has had those before it */
        double frontier;   /* every partition has come this far */
        double last_row;   /* its time */
    });
} qd_timeline;

static inline double *qd_timeline_row(const qd_timeline *timeline, uint64_t row) {
    return timeline->rows + row % timeline->ring_size * timeline->layout.column_count;
}

/* Completes the settings, and `layout`, which gives the model's name and hash and the selections.
 * Here and below, a failure's message is in timeline->error. */
qd_status qd_timeline_init(qd_timeline *timeline, const qd_settings *settings, qd_run_terms terms,
                           const qd_recorder *recorder, const qd_layout *layout);

/* How to cut the model, given how many of the shortest lookahead a run may last by default. */
qd_cut_terms qd_cut_terms_of(const qd_settings *settings, double duration, double most_windows);

qd_standing qd_standing_of(const qd_settings *settings);

/* Its state, after its size, so that another rank can pass it on or skip it. */
void qd_archive_state_of(qd_partition *partition, qd_archive *archive);

/* Calls the recorder's end(). Returns `status`, unless the results are lost. */
qd_status qd_timeline_end(qd_timeline *timeline, qd_status status);

/* Hands out the outcome and frees the timeline with its partitions. */
qd_status qd_timeline_close(qd_timeline *timeline, qd_status status, qd_summary *summary,
                            qd_error *error);

#endif
