/* The one way in which a model is run: divide it into partitions, share out the columns, start the
 * partitions and take them from start to stop. */
#ifndef QD_RUN_RUNNER_H
#define QD_RUN_RUNNER_H

#include "parallel/remote.h"

typedef struct qd_division qd_division;

/* The first member of what a kind of model keeps for one run. */
struct qd_division {
    /* Makes the timeline's partitions, which have yet to start, and its network. Then it calls
     * qd_assign_ranks(). */
    qd_status (*divide)(qd_division *division);
    /* Gives a column to a partition that has that element, and returns which; or QD_NONE if memory
     * is out. */
    uint32_t (*place_column)(qd_division *division, uint32_t variable, uint32_t element,
                             uint32_t column);
    const qd_layout *layout;      /* the model's name and hash, and the selections */
    const qd_variable *variables; /* that those are of */

    /* The runner's to make and to free. */
    qd_timeline timeline;
    qd_arena scratch; /* until the columns are placed */
};

qd_status qd_run_division(qd_division *division, const qd_settings *settings, qd_run_terms terms,
                          const qd_recorder *recorder, qd_summary *summary, qd_error *error);

#endif
