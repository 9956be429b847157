/* The statements that make a partition's clock tick, and that keep its time. */
#include "flatten/clocks.h"

static qd_value now(qd_flattener *f) {
    return qd_leaf_value(f, QD_OP_TIME, 0, QD_REAL, QD_DISCRETE);
}

static qd_value number(double value) {
    return qd_varying(qd_known(QD_REAL, value));
}

/* A scalar that starts with the time at which the run does. */
static uint32_t start_time(qd_flattener *f, qd_variability variability) {
    uint32_t scalar = qd_make_up(f, QD_REAL, variability);
    f->at.is_initial = true;
    qd_add_equation(f, qd_scalar_value(f, scalar), now(f));
    f->at.is_initial = false;
    return scalar;
}

static void assign_on(qd_flattener *f, uint32_t guard, uint32_t scalar, qd_value value) {
    f->at.guard = guard;
    qd_add_statement(f, QD_ASSIGN, scalar, value);
    f->at.guard = QD_NONE;
}

static uint32_t rise_of(qd_flattener *f, qd_value condition) {
    uint32_t scalar = qd_define(f, condition);
    return qd_add_guard(f,
                        qd_calculate2(f, QD_OP_AND, qd_scalar_value(f, scalar),
                                      qd_calculate1(f, QD_OP_NOT, qd_previous_value(f, scalar))));
}

static qd_value times(qd_flattener *f, qd_value value, qd_fraction factor) {
    return qd_calculate2(f, QD_OP_DIVIDE,
                         qd_calculate2(f, QD_OP_MULTIPLY, value, number(factor.numerator)),
                         number(factor.denominator));
}

/* So many intervals of a timed clock, whose source has the value `counter`. */
static qd_value span(qd_flattener *f, const qd_clock_note *base, qd_value counter,
                     qd_fraction count) {
    return qd_calculate2(f, QD_OP_DIVIDE, times(f, counter, count),
                         qd_scalar_value(f, base->setting));
}

static qd_value intervals(qd_flattener *f, const qd_clock_note *base, qd_fraction count) {
    return span(f, base, qd_scalar_value(f, base->source), count);
}

/* A guard for the steps number first + k every. */
static uint32_t counted(qd_flattener *f, uint32_t step, double first, double every) {
    if (first == 0 && every == 1)
        return step;
    uint32_t waiting = qd_make_up(f, QD_REAL, QD_DISCRETE);
    qd_scalar *about = qd_scalar_at(f, waiting);
    about->is_number = true;
    about->number = first;
    qd_value left = qd_previous_value(f, waiting), one = qd_known(QD_REAL, 1);
    qd_value is_due = qd_calculate2(f, QD_OP_LESS, left, one);
    assign_on(f, step, waiting,
              qd_calculate2(f, QD_OP_SUBTRACT, qd_choose(f, is_due, number(every), left), one));
    f->at.guard = step;
    uint32_t guard = qd_add_guard(f, is_due);
    f->at.guard = QD_NONE;
    return guard;
}

static double steps_in(qd_flattener *f, qd_fraction length, qd_fraction step) {
    return qd_fraction_value(qd_fraction_quotient(f, length, step));
}

/* A first time is rounded as the start time is, which may be far coarser than the rule of
 * simultaneity allows. But clocks whose ticks ever meet have the same delay modulo the grid. So
 * only that is added to the start time, and the rest is counted. */
static uint32_t periodic_tick(qd_flattener *f, const qd_clocked_partition *it) {
    qd_fraction grid = it->base->grid;
    qd_fraction rest = qd_fraction_product(f, grid, QD_WHOLE(floor(steps_in(f, it->shift, grid))));
    qd_fraction step = qd_fraction_divisor(f, it->ratio, rest);
    qd_value first =
        qd_calculate2(f, QD_OP_ADD, qd_scalar_value(f, start_time(f, QD_PARAMETER)),
                      intervals(f, it->base, qd_fraction_difference(f, it->shift, rest)));
    qd_value is_due = qd_calculate2(f, QD_OP_SAMPLE, first, intervals(f, it->base, step));
    is_due.variability = QD_DISCRETE;
    return counted(f, rise_of(f, is_due), steps_in(f, rest, step), steps_in(f, it->ratio, step));
}

/* The interval is known at the tick that begins it, and so can be divided into steps. */
static uint32_t varying_step(qd_flattener *f, const qd_clock_note *base) {
    uint32_t next = start_time(f, QD_DISCRETE);
    qd_value time = qd_leaf_value(f, QD_OP_TIME, 0, QD_REAL, QD_CONTINUOUS);
    qd_value is_running =
        qd_calculate1(f, QD_OP_NOT, qd_leaf_value(f, QD_OP_INITIAL, 0, QD_BOOLEAN, QD_DISCRETE));
    qd_value due = qd_previous_value(f, next);
    uint32_t step = rise_of(
        f, qd_calculate2(f, QD_OP_AND, is_running, qd_calculate2(f, QD_OP_LESS_EQUAL, due, time)));
    assign_on(f, step, next, qd_calculate2(f, QD_OP_ADD, now(f), intervals(f, base, base->grid)));
    f->at.guard = step;
    qd_add_check(f, QD_ASSERT, qd_calculate2(f, QD_OP_LESS, due, qd_scalar_value(f, next)),
                 "the interval of a clock must be positive");
    f->at.guard = QD_NONE;
    return step;
}

static uint32_t step_of(qd_flattener *f, qd_clock_note *base) {
    if (base->role == QD_EVENT_CLOCK && base->grid.denominator != 1)
        qd_refuse(f, "no clock can tick between two ticks of this event clock");
    if (!base->step)
        base->step = base->role == QD_EVENT_CLOCK ? rise_of(f, qd_previous_value(f, base->source))
                                                  : varying_step(f, base);
    return base->step;
}

void qd_make_tick(qd_flattener *f, qd_clocked_partition *partition) {
    qd_clock_note *base = partition->base;
    partition->tick = qd_is_periodic(f, base)
                          ? periodic_tick(f, partition)
                          : counted(f, step_of(f, base), steps_in(f, partition->shift, base->grid),
                                    steps_in(f, partition->ratio, base->grid));
}

qd_value qd_is_first_tick(qd_flattener *f, qd_clocked_partition *partition) {
    if (!partition->has_ticked) {
        partition->has_ticked = qd_make_up(f, QD_BOOLEAN, QD_DISCRETE);
        assign_on(f, partition->tick, partition->has_ticked, qd_truth(true));
    }
    return qd_calculate1(f, QD_OP_NOT, qd_previous_value(f, partition->has_ticked));
}

qd_value qd_tick_interval(qd_flattener *f, qd_clocked_partition *partition) {
    const qd_clock_note *base = partition->base;
    if (qd_is_periodic(f, base))
        return intervals(f, base, partition->ratio);
    if (!partition->last_time) {
        partition->last_time = qd_make_up(f, QD_REAL, QD_DISCRETE);
        assign_on(f, partition->tick, partition->last_time, now(f));
    }
    qd_value first = base->role == QD_EVENT_CLOCK
                         ? times(f, qd_scalar_value(f, base->setting), partition->ratio)
                         : span(f, base, qd_previous_value(f, base->source), partition->ratio);
    qd_value since =
        qd_calculate2(f, QD_OP_SUBTRACT, now(f), qd_previous_value(f, partition->last_time));
    return qd_choose(f, qd_is_first_tick(f, partition), first, since);
}

void qd_put_on_clock(qd_flattener *f, uint32_t scalar, const qd_clocked_partition *partition) {
    qd_scalar_at(f, scalar)->variability = QD_DISCRETE;
    QD_APPEND(f, &f->flat->clocked, (qd_clocked){scalar, partition->tick});
}
