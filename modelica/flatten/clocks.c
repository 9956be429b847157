/* Turns the notes of clocked operators into partitions, ticks and equations. */
#include "flatten/clocks.h"

static void lay_grids(qd_flattener *f, const qd_clocking *clocking) {
    for (uint32_t set = 0; set < clocking->scalar_count; set++) {
        const qd_clocked_partition *it = &clocking->partitions[set];
        qd_clock_note *base = it->base;
        if (!base)
            continue;
        f->place = base->place;
        base->grid = qd_fraction_divisor(f, base->grid, it->ratio);
        if (!qd_is_periodic(f, base))
            base->grid = qd_fraction_divisor(f, base->grid, it->shift);
    }
}

static void put_on_clocks(qd_flattener *f, const qd_clocking *clocking) {
    for (uint32_t scalar = 0; scalar < clocking->scalar_count; scalar++) {
        qd_clocked_partition *it = qd_partition_of(clocking, scalar);
        if (!it)
            continue;
        qd_tidy(f);
        f->place = f->at.clause = it->base->place;
        if (!it->tick)
            qd_make_tick(f, it);
        qd_put_on_clock(f, scalar, it);
    }
}

/* An assertion about clocked variables is checked at their ticks only. */
static void guard_checks(qd_flattener *f, const qd_clocking *clocking, size_t count) {
    for (qd_statement *it = f->flat->statements.items; it < f->flat->statements.items + count;
         it++) {
        bool has_target = it->role <= QD_REINIT;
        const qd_clocked_partition *partition =
            qd_partition_of(clocking, has_target ? it->target : it->guard);
        partition = partition ? partition : qd_partition_in(f, clocking, it->value);
        if (partition && has_target)
            qd_reject(&f->reader, it->place,
                      "a when of a Boolean cannot use clocked variables; is a hold() missing?");
        it->guard = partition ? partition->tick : it->guard;
    }
}

static qd_value result_of(qd_flattener *f, const qd_clock_note *note, qd_clocked_partition *it) {
    switch (note->role) {
    case QD_TIMED_CLOCK:
    case QD_EVENT_CLOCK: return qd_truth(true);
    case QD_SAMPLING: return qd_previous_value(f, note->source);
    case QD_INTERVAL: return qd_tick_interval(f, it);
    case QD_FIRST_TICK: return qd_is_first_tick(f, it);
    default: return qd_scalar_value(f, note->source);
    }
}

static bool has_clocked_operator(const qd_flattener *f) {
    for (size_t i = 0; i < f->clock_notes.count; i++)
        if (f->clock_notes.items[i].role != QD_TOGETHER)
            return true;
    return false;
}

void qd_resolve_clocks(qd_flattener *f) {
    if (!has_clocked_operator(f))
        return;
    f->at.is_initial = false;
    qd_clocking clocking = qd_infer_clocks(f);
    if (qd_reduce_clocked_index(f, &clocking))
        clocking = qd_infer_clocks(f);
    size_t equation_count = f->flat->equations.count, statement_count = f->flat->statements.count;
    lay_grids(f, &clocking);
    put_on_clocks(f, &clocking);
    guard_checks(f, &clocking, statement_count);
    qd_discretize(f, &clocking, equation_count);
    for (size_t i = 0; i < f->clock_notes.count; i++) {
        const qd_clock_note *note = &f->clock_notes.items[i];
        qd_tidy(f);
        f->at.clause = note->place;
        if (note->role < QD_SAME_CLOCK)
            qd_add_equation(f, qd_scalar_value(f, note->result),
                            result_of(f, note, qd_partition_of(&clocking, note->result)));
    }
}
