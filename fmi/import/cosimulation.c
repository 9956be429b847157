#include "import/cosimulation.h"

#include "math/polynomial.h"

#include <math.h>
#include <string.h>

/* Of a step. Points that are closer are one, apart by round-off. */
#define SAME_POINT 1e-9

static double step_of(const qd_fmu_run *run) {
    double declared = run->fmu->description.experiment.interval;
    return declared > 0 ? declared : run->settings.interval;
}

/* The points are the multiples of the step and, if the FMU takes any step, the times of the rows.
 */
static void plan_step(qd_fmu_run *run) {
    const qd_grid *rows = &run->rows;
    double step = step_of(run), blur = SAME_POINT * step;
    qd_ticks ticks = qd_ticks_make(0, step, 0);
    run->next = qd_tick(&ticks, qd_ticks_reaching(&ticks, run->now + blur));
    while (run->row < rows->row_count &&
           qd_grid_time(rows, run->row).since_start <= run->now + blur)
        run->row++;
    for (uint64_t i = run->row; i < rows->row_count; i++) {
        double row = qd_grid_time(rows, i).since_start;
        if (row > run->next + blur)
            return;
        if (run->fmu->capabilities.takes_any_step || row >= run->next - blur) {
            run->next = row;
            return;
        }
    }
}

bool qd_cosimulation_start(qd_fmu_run *run) {
    plan_step(run);
    return qd_fmu_read(run, QD_FMU_DISCRETES, run->known);
}

/* No second run could show this error, so it is told of. */
static void doubt_held_inputs(const qd_fmu_run *run, const qd_frame *frame, bool is_late) {
    bool is_held = is_late;
    for (qd_slot input = 0; input < run->fmu->system.leaves_end; input++)
        for (int k = 1; k < QD_TAYLOR_TERMS; k++)
            is_held |= frame->segments[input].c[k] != 0;
    if (is_held && !*run->warning)
        *run->warning =
            "an input of a co-simulation FMU changes within its steps, but is held over "
            "each, and that error is not checked; try shorter steps";
}

static bool step(qd_fmu_run *run, double t) {
    qd_fmu_news news;
    double time = run->settings.start + t;
    if (time > run->time) {
        if (!qd_fmu_do_step(&run->instance, run->time, time, &news))
            return false;
        run->has_ended = news.terminates;
        run->time = time;
    }
    run->now = t;
    run->epoch++;
    plan_step(run);
    return qd_fmu_read(run, QD_FMU_DISCRETES, run->known);
}

bool qd_cosimulation_update(qd_fmu_run *run, const qd_frame *frame, double t) {
    const double *values = frame->values;
    bool has_new_inputs = qd_fmu_group_differs(run, values, QD_FMU_INPUTS) ||
                          qd_fmu_group_differs(run, values, QD_FMU_DISCRETE_INPUTS);
    bool is_apart = t > run->now + SAME_POINT * step_of(run);
    bool steps = qd_fmu_is_due(run, values) || (is_apart && run->fmu->capabilities.takes_any_step);
    if (run->has_ended)
        return true;
    doubt_held_inputs(run, frame, is_apart && !steps && has_new_inputs);
    if (steps && !step(run, t))
        return false;
    if (run->has_ended || (is_apart && !steps))
        return true;
    memcpy(run->known, values, run->fmu->system.leaves_end * sizeof *values);
    return qd_fmu_write(run, QD_FMU_INPUTS, values) &&
           qd_fmu_write(run, QD_FMU_DISCRETE_INPUTS, values);
}
