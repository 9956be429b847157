#include "functions/enclose.h"

#include <math.h>

enum {
    /* Each costs a run. More would only serve steps across dozens of kinks, which rarely pass. */
    MOST_PATHS = QD_MOST_FORKS,
    /* A path that the arguments never take need not end. It gets the steps of this many first
     * paths, and of a millisecond. */
    SIDE_PATH_FACTOR = 16,
    SIDE_PATH_STEPS = 200000,
};

static uint32_t result_count(const qd_execution *run) {
    return run->call->callee->result_count;
}

static const qd_taylor *model_of(const qd_execution *run, uint32_t result) {
    return &qd_enclosure_in(run->machine, qd_result_register(run, result))->model;
}

static void cover_path(const qd_execution *run, qd_taylor *results) {
    qd_horizon over = run->path->over;
    for (uint32_t i = 0; i < result_count(run); i++) {
        qd_taylor gap, first = results[i];
        first.remainder = 0;
        qd_series_add(&gap, model_of(run, i), -1, &first, over);
        results[i].remainder =
            fmax(results[i].remainder, qd_interval_abs(qd_series_range(&gap, over)).high);
    }
}

static bool cover_other_paths(qd_execution *run, int64_t steps, qd_taylor *results) {
    for (int paths = 1; !run->path->is_incomplete; paths++) {
        if (!qd_next_path(run->path))
            return true;
        if (paths == MOST_PATHS)
            return false;
        run->steps = steps;
        if (!qd_execute(run))
            return false;
        cover_path(run, results);
    }
    return false;
}

bool qd_enclose(qd_execution *run, qd_horizon over, qd_taylor *results) {
    qd_branches path; /* not cleared as a whole, which would take longer than a short function */
    path.over = over;
    path.passed = path.count = 0;
    path.is_incomplete = false;
    run->path = &path;
    int64_t allowed = run->allowed;
    bool has_ended = qd_execute(run);
    if (has_ended) {
        for (uint32_t i = 0; i < result_count(run); i++)
            results[i] = *model_of(run, i);
        int64_t steps = SIDE_PATH_FACTOR * (allowed - run->steps) + SIDE_PATH_STEPS;
        bool is_covered = cover_other_paths(run, steps < allowed ? steps : allowed, results);
        for (uint32_t i = 0; i < result_count(run); i++)
            if (!is_covered || isnan(results[i].remainder))
                results[i].remainder = INFINITY;
    }
    run->path = NULL;
    return has_ended;
}
