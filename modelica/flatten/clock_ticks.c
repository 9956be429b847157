/* The equations that clocks and their operators stand for. */
#include "flatten/clocks.h"

static qd_value now(qd_flattener *f) {
    return qd_leaf_value(f, QD_OP_TIME, 0, QD_REAL, QD_DISCRETE);
}

static qd_value number(double value) {
    return qd_varying(qd_known(QD_REAL, value));
}

static qd_value discrete(qd_flattener *f, qd_value value) {
    value.variability = QD_DISCRETE;
    return qd_scalar_value(f, qd_define(f, value));
}

/* A scalar that starts with the time at which the run does. */
static uint32_t start_time(qd_flattener *f, qd_variability variability) {
    uint32_t scalar = qd_make_up(f, QD_REAL, variability);
    f->at.is_initial = true;
    qd_add_equation(f, qd_scalar_value(f, scalar), now(f));
    f->at.is_initial = false;
    return scalar;
}

static void update_on(qd_flattener *f, qd_value tick, uint32_t scalar, qd_value value) {
    qd_add_equation(f, qd_scalar_value(f, scalar),
                    qd_choose(f, tick, value, qd_previous_value(f, scalar)));
}

static qd_value rise_of(qd_flattener *f, qd_value condition) {
    uint32_t scalar = qd_define(f, condition);
    return discrete(f, qd_calculate2(f, QD_OP_AND, qd_scalar_value(f, scalar),
                                     qd_calculate1(f, QD_OP_NOT, qd_previous_value(f, scalar))));
}

static bool is_periodic(const qd_flattener *f, const qd_clock_note *base) {
    return base->role == QD_TIMED_CLOCK &&
           qd_scalar_at(f, base->source)->variability <= QD_PARAMETER;
}

static qd_value multiple_of_period(qd_flattener *f, const qd_clocked_partition *it, double factor) {
    return qd_calculate2(f, QD_OP_MULTIPLY, qd_scalar_value(f, it->base->source), number(factor));
}

static qd_value periodic_tick(qd_flattener *f, const qd_clocked_partition *it) {
    qd_value first = qd_calculate2(f, QD_OP_ADD, qd_scalar_value(f, start_time(f, QD_PARAMETER)),
                                   multiple_of_period(f, it, fmax(it->shift, 0)));
    qd_value is_due = qd_calculate2(f, QD_OP_SAMPLE, first, multiple_of_period(f, it, it->ratio));
    is_due.variability = QD_DISCRETE;
    return rise_of(f, is_due);
}

static qd_value varying_tick(qd_flattener *f, const qd_clock_note *base) {
    uint32_t next = start_time(f, QD_DISCRETE);
    qd_value time = qd_leaf_value(f, QD_OP_TIME, 0, QD_REAL, QD_CONTINUOUS);
    qd_value is_running =
        qd_calculate1(f, QD_OP_NOT, qd_leaf_value(f, QD_OP_INITIAL, 0, QD_BOOLEAN, QD_DISCRETE));
    qd_value tick = rise_of(
        f, qd_calculate2(f, QD_OP_AND, is_running,
                         qd_calculate2(f, QD_OP_LESS_EQUAL, qd_previous_value(f, next), time)));
    update_on(f, tick, next, qd_calculate2(f, QD_OP_ADD, now(f), qd_scalar_value(f, base->source)));
    return tick;
}

/* Of a base clock whose ticks are not known in advance, and so are counted. */
static qd_value counted_tick(qd_flattener *f, const qd_clocked_partition *it, qd_value base_tick) {
    double ratio = round(it->ratio), shift = round(it->shift);
    if (fabs(it->ratio - ratio) + fabs(it->shift - shift) > 1e-9)
        qd_unsupported(f, it->base->place, "a tick between those of a clock that is not periodic");
    uint32_t waiting = qd_make_up(f, QD_INTEGER, QD_DISCRETE);
    qd_scalar *about = qd_scalar_at(f, waiting);
    about->is_number = true;
    about->number = shift;
    qd_value left = qd_previous_value(f, waiting), one = qd_known(QD_INTEGER, 1);
    qd_value is_due = qd_calculate2(f, QD_OP_LESS, left, one);
    update_on(f, base_tick, waiting,
              qd_calculate2(f, QD_OP_SUBTRACT,
                            qd_choose(f, is_due, qd_varying(qd_known(QD_INTEGER, ratio)), left),
                            one));
    return discrete(f, qd_calculate2(f, QD_OP_AND, base_tick, is_due));
}

static qd_value tick_of(qd_flattener *f, const qd_clocking *clocking, qd_clocked_partition *it) {
    if (it->tick)
        return qd_scalar_value(f, it->tick);
    qd_clocked_partition *root = qd_partition_of(clocking, it->base->result);
    qd_value tick;
    if (is_periodic(f, it->base))
        tick = periodic_tick(f, it);
    else if (it != root)
        tick = counted_tick(f, it, tick_of(f, clocking, root));
    else if (it->base->role == QD_EVENT_CLOCK)
        tick = rise_of(f, qd_previous_value(f, it->base->source));
    else
        tick = varying_tick(f, it->base);
    it->tick = qd_term_of(&f->graph, tick.term).inputs[0];
    return tick;
}

static qd_value is_first_tick(qd_flattener *f, qd_clocked_partition *it) {
    if (!it->has_ticked) {
        it->has_ticked = qd_make_up(f, QD_BOOLEAN, QD_DISCRETE);
        update_on(f, qd_scalar_value(f, it->tick), it->has_ticked, qd_truth(true));
    }
    return qd_calculate1(f, QD_OP_NOT, qd_previous_value(f, it->has_ticked));
}

static qd_value interval_of(qd_flattener *f, qd_clocked_partition *it) {
    const qd_clock_note *base = it->base;
    if (is_periodic(f, base))
        return multiple_of_period(f, it, it->ratio);
    if (!it->last_time) {
        it->last_time = qd_make_up(f, QD_REAL, QD_DISCRETE);
        update_on(f, qd_scalar_value(f, it->tick), it->last_time, now(f));
    }
    qd_value first = base->role == QD_EVENT_CLOCK ? qd_scalar_value(f, base->first_interval)
                                                  : qd_previous_value(f, base->source);
    return qd_choose(f, is_first_tick(f, it),
                     qd_calculate2(f, QD_OP_MULTIPLY, first, number(it->ratio)),
                     qd_calculate2(f, QD_OP_SUBTRACT, now(f), qd_previous_value(f, it->last_time)));
}

static qd_value result_of(qd_flattener *f, const qd_clock_note *note, qd_clocked_partition *it) {
    switch (note->role) {
    case QD_SAMPLING: return qd_previous_value(f, note->source);
    case QD_CONVERSION:
    case QD_HOLDING: return qd_scalar_value(f, note->source);
    case QD_INTERVAL: return interval_of(f, it);
    case QD_FIRST_TICK: return is_first_tick(f, it);
    default: return qd_truth(true);
    }
}

static void put_on_clock(qd_flattener *f, uint32_t scalar, const qd_clocked_partition *it) {
    qd_scalar_at(f, scalar)->variability = QD_DISCRETE;
    QD_APPEND(f, &f->flat->clocked, (qd_clocked){scalar, it->tick});
}

/* x = previous(x) + h ((1 - theta) previous(der(x)) + theta der(x)), from the second tick on. */
static uint32_t discretize(qd_flattener *f, uint32_t state, qd_clocked_partition *it) {
    static const double thetas[] = {
        [QD_EXPLICIT_EULER] = 0, [QD_IMPLICIT_EULER] = 1, [QD_IMPLICIT_TRAPEZOID] = 0.5};
    if (it->method == QD_UNSAID)
        qd_refuse(f, "der() of the clocked '%s' needs a clock with a solverMethod",
                  qd_scalar_name(f, state));
    if (it->method == QD_OTHER_METHOD)
        qd_unsupported(
            f, f->place,
            "a solverMethod other than ExplicitEuler, ImplicitEuler or ImplicitTrapezoid");
    uint32_t rate = qd_make_up(f, QD_REAL, QD_DISCRETE);
    put_on_clock(f, rate, it);
    double theta = thetas[it->method];
    qd_value slope = qd_calculate2(
        f, QD_OP_ADD,
        qd_calculate2(f, QD_OP_MULTIPLY, qd_known(QD_REAL, 1 - theta), qd_previous_value(f, rate)),
        qd_calculate2(f, QD_OP_MULTIPLY, qd_known(QD_REAL, theta), qd_scalar_value(f, rate)));
    qd_value step = qd_choose(f, is_first_tick(f, it), qd_known(QD_REAL, 0), interval_of(f, it));
    qd_add_equation(f, qd_scalar_value(f, state),
                    qd_calculate2(f, QD_OP_ADD, qd_previous_value(f, state),
                                  qd_calculate2(f, QD_OP_MULTIPLY, step, slope)));
    return rate;
}

/* `rates` has the scalar that stands for der() of each, or 0. */
static qd_formula without_der(qd_flattener *f, const qd_clocking *clocking, uint32_t *rates,
                              qd_formula formula) {
    qd_formulas *formulas = &f->flat->formulas;
    qd_pattern pattern = *qd_pattern_of(formulas, formula);
    qd_term *terms = NULL;
    for (uint32_t i = 0; i < pattern.term_count; i++) {
        size_t at = formula.operands + pattern.terms[i].inputs[0];
        uint32_t state = pattern.terms[i].op == QD_OP_DER ? formulas->operands.items[at] : QD_NONE;
        if (!qd_partition_of(clocking, state))
            continue;
        if (!rates[state])
            rates[state] = discretize(f, state, qd_partition_of(clocking, state));
        if (!terms)
            pattern.terms = terms =
                memcpy(qd_allocate(&f->reader, &f->scratch, pattern.term_count, sizeof *terms),
                       pattern.terms, pattern.term_count * sizeof *terms);
        terms[i].op = QD_OP_OPERAND;
        formulas->operands.items[at] = rates[state];
    }
    formula.pattern = terms ? qd_add_pattern(formulas, &pattern) : formula.pattern;
    qd_require_memory(&f->reader, qd_is_present(formula));
    return formula;
}

static void discretize_all(qd_flattener *f, const qd_clocking *clocking) {
    uint32_t *rates =
        qd_allocate(&f->reader, &f->reader.arena, clocking->scalar_count, sizeof *rates);
    qd_equations *lists[] = {&f->flat->equations, &f->flat->initial_equations};
    for (size_t k = 0; k < QD_COUNT(lists); k++)
        for (size_t i = 0, count = lists[k]->count; i < count; i++) {
            f->place = f->at.clause = lists[k]->items[i].place;
            qd_formula formula = without_der(f, clocking, rates, lists[k]->items[i].formula);
            lists[k]->items[i].formula = formula;
        }
}

/* Before its first tick a partition holds start values, which no assertion is about. */
static void guard_checks(qd_flattener *f, const qd_clocking *clocking) {
    const qd_formulas *formulas = &f->flat->formulas;
    for (size_t i = 0, count = f->flat->statements.count; i < count; i++) {
        qd_statement statement = f->flat->statements.items[i];
        const qd_clocked_partition *it = NULL;
        for (uint32_t k = 0; !it && k < qd_pattern_of(formulas, statement.value)->operand_count;
             k++)
            it = qd_partition_of(clocking, qd_formula_operands(formulas, statement.value)[k]);
        if (it && statement.role <= QD_REINIT)
            qd_reject(&f->reader, statement.place,
                      "a when of a Boolean cannot use clocked variables; is a hold() missing?");
        f->at.clause = statement.place;
        uint32_t guard = it ? qd_add_guard(f, qd_scalar_value(f, it->tick)) : statement.guard;
        f->flat->statements.items[i].guard = guard;
    }
}

void qd_resolve_clocks(qd_flattener *f) {
    if (f->clock_notes.count == 0)
        return;
    f->at.is_initial = false;
    qd_clocking clocking = qd_infer_clocks(f);
    for (uint32_t scalar = 0; scalar < clocking.scalar_count; scalar++) {
        qd_clocked_partition *it = qd_partition_of(&clocking, scalar);
        if (!it)
            continue;
        qd_tidy(f);
        f->at.clause = it->base->place;
        tick_of(f, &clocking, it);
        put_on_clock(f, scalar, it);
    }
    guard_checks(f, &clocking);
    discretize_all(f, &clocking);
    for (size_t i = 0; i < f->clock_notes.count; i++) {
        const qd_clock_note *note = &f->clock_notes.items[i];
        f->at.clause = note->place;
        if (note->role != QD_SAME_CLOCK)
            qd_add_equation(f, qd_scalar_value(f, note->result),
                            result_of(f, note, qd_partition_of(&clocking, note->result)));
    }
}
