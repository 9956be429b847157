/* The partitions of a run that are on other ranks.
 *
 * Rank 0 leads the run. It gives the others *orders*, and each answers with what its partitions
 * have done: how far they have come, their columns of the rows, and their jumps and segments. So
 * rank 0 sees a remote partition as it would one of its own, between turns. */
#ifndef QD_RUN_PARALLEL_REMOTE_H
#define QD_RUN_PARALLEL_REMOTE_H

#include "timeline.h"

typedef enum qd_order_kind {
    QD_TAKE_TURNS,
    QD_SETTLE, /* at the frontier, where the run has ended early */
    QD_SAVE,
    QD_FINISH,
    QD_CALL_OFF /* before the run has begun */
} qd_order_kind;

typedef struct qd_order {
    qd_order_kind kind;
    unsigned tier; /* whose turn it is */
    bool has_row;  /* settling fills the next one */
    bool restarts_processes;
    double limit, destination;
} qd_order;

/* Once the timeline has its partitions and its network: shares them out among the first ranks. */
void qd_assign_ranks(qd_timeline *timeline, unsigned ranks);

/* Before any partition starts. `owners` gives each column's partition. */
qd_status qd_stand_in_for_remote(qd_timeline *timeline, const uint32_t *owners);

/* On all ranks, with the status of their setting up. Rank 0 gets that of the first that has failed.
 * Whatever this returns, the run is to end with qd_finish_ranks() and the order that it gives. */
qd_status qd_muster_ranks(qd_timeline *timeline, qd_status status);

/* ---- Rank 0. All of these do nothing in a run without ranks. ---- */

/* To take turns or to settle. Once it has done so itself, it gathers what the others have done.
 * That returns whether all of them have filled their columns, if they were to settle. */
void qd_give_order(qd_timeline *timeline, const qd_order *order);
bool qd_gather_answers(qd_timeline *timeline, const qd_order *order);

/* For a checkpoint: fetches the states of the remote partitions, and then passes each on in turn.
 */
void qd_fetch_states(qd_timeline *timeline, qd_archive *archive);
void qd_save_remote_state(qd_timeline *timeline, const qd_partition *partition,
                          qd_archive *archive);

/* Ends their part in the run. If it has begun, their counts are then there to be added. */
void qd_finish_ranks(qd_timeline *timeline, bool has_run);
void qd_count_remote(const qd_timeline *timeline, size_t partition, qd_summary *summary);

/* ---- The others ---- */

/* The next order to take turns or to settle, with the timeline brought up to date; false at the end
 * of the run. It sees to the other orders itself. */
bool qd_await_order(qd_timeline *timeline, qd_order *order);
void qd_answer_order(qd_timeline *timeline, const qd_order *order, bool has_values);

#endif
