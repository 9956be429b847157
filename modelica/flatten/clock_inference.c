/* Finds the clocked partitions and their clocks (Modelica 3.6, 16.7). */
#include "base/disjoint_sets.h"
#include "flatten/clocks.h"

/* Ratios are quotients of Integers, and carry only the round-off of a few products. */
static const double ratio_tolerance = 1e-12;

static qd_clocked_partition *set_of(const qd_clocking *clocking, uint32_t scalar) {
    return &clocking->partitions[qd_set_of(clocking->sets, scalar)];
}

qd_clocked_partition *qd_partition_of(const qd_clocking *clocking, uint32_t scalar) {
    return scalar < clocking->scalar_count && set_of(clocking, scalar)->base
               ? set_of(clocking, scalar)
               : NULL;
}

/* Joins the variables of a formula to `first`, which may be QD_NONE. */
static void join_operands(qd_flattener *f, uint32_t *sets, qd_formula formula, uint32_t first) {
    const qd_formulas *formulas = &f->flat->formulas;
    for (uint32_t k = 0; k < qd_pattern_of(formulas, formula)->operand_count; k++) {
        uint32_t scalar = qd_formula_operands(formulas, formula)[k];
        if (qd_scalar_at(f, scalar)->variability <= QD_PARAMETER)
            continue;
        first = first == QD_NONE ? scalar : first;
        qd_join_sets(sets, first, scalar);
    }
}

static bool has_varying_interval(const qd_flattener *f, const qd_clock_note *note) {
    return note->role == QD_TIMED_CLOCK &&
           qd_scalar_at(f, note->source)->variability > QD_PARAMETER;
}

static void find_partitions(qd_flattener *f, uint32_t *sets) {
    const qd_flat *flat = f->flat;
    for (uint32_t i = 0; i < flat->scalars.count; i++)
        sets[i] = i;
    for (size_t i = 0; i < flat->equations.count; i++)
        join_operands(f, sets, flat->equations.items[i].formula, QD_NONE);
    for (size_t i = 0; i < flat->statements.count; i++) {
        const qd_statement *it = &flat->statements.items[i];
        join_operands(f, sets, it->value, it->role <= QD_REINIT ? it->target : QD_NONE);
    }
    for (size_t i = 0; i < f->clock_notes.count; i++) {
        const qd_clock_note *note = &f->clock_notes.items[i];
        if (note->role == QD_SAME_CLOCK || has_varying_interval(f, note))
            qd_join_sets(sets, note->source, note->result);
    }
}

static bool are_close(double a, double b) {
    return fabs(a - b) <= ratio_tolerance * fmax(fabs(a), fabs(b));
}

/* The interval of a periodic base clock, or else NaN. */
static double period_of(qd_flattener *f, const qd_clock_note *base) {
    qd_value interval = base->role == QD_TIMED_CLOCK
                            ? qd_settle(f, qd_scalar_value(f, base->source))
                            : (qd_value){0};
    return interval.kind == QD_KNOWN ? interval.number : NAN;
}

/* Returns whether the partition had no clock before. */
static bool give_clock(qd_flattener *f, qd_clocked_partition *to, qd_clocked_partition clock,
                       qd_place place) {
    bool is_new = !to->base || (!to->method && clock.method);
    to->method = to->method ? to->method : clock.method;
    if (!to->base) {
        clock.method = to->method;
        *to = clock;
    }
    double scale = to->base == clock.base ? 1 : period_of(f, clock.base) / period_of(f, to->base);
    if (!are_close(to->ratio, clock.ratio * scale) ||
        !are_close(to->ratio + to->shift, to->ratio + clock.shift * scale))
        qd_reject(&f->reader, place, "this joins variables that have different clocks");
    return is_new;
}

static bool pass_on(qd_flattener *f, const qd_clocking *clocking, const qd_clock_note *note) {
    qd_clocked_partition *source = set_of(clocking, note->source),
                         *result = set_of(clocking, note->result);
    bool has_changed = false;
    if (source->base)
        has_changed = give_clock(f, result,
                                 (qd_clocked_partition){source->base, source->ratio * note->ratio,
                                                        source->shift + note->shift * source->ratio,
                                                        .method = source->method},
                                 note->place);
    double ratio = result->ratio / note->ratio;
    if (result->base)
        has_changed |= give_clock(f, source,
                                  (qd_clocked_partition){result->base, ratio,
                                                         result->shift - note->shift * ratio,
                                                         .method = result->method},
                                  note->place);
    return has_changed;
}

static void spread_clocks(qd_flattener *f, const qd_clocking *clocking) {
    const qd_clock_note *notes = f->clock_notes.items, *end = notes + f->clock_notes.count;
    for (const qd_clock_note *it = notes; it < end; it++) {
        qd_clocked_partition *partition = set_of(clocking, it->result);
        partition->method = it->method ? it->method : partition->method;
        if (it->role <= QD_EVENT_CLOCK)
            give_clock(f, partition, (qd_clocked_partition){it, .ratio = 1}, it->place);
    }
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (const qd_clock_note *it = notes; it < end; it++)
            if (it->role == QD_CONVERSION && it->ratio > 0)
                has_changed |= pass_on(f, clocking, it);
    }
}

static void check_sides(qd_flattener *f, const qd_clocking *clocking, const qd_clock_note *note) {
    const qd_clocked_partition *result = qd_partition_of(clocking, note->result);
    bool has_clocked_source = qd_partition_of(clocking, note->source);
    if (result && (note->role == QD_HOLDING))
        qd_reject(&f->reader, note->place, "the result of hold() is used with clocked variables");
    if (has_clocked_source && (note->role == QD_SAMPLING || note->role == QD_EVENT_CLOCK))
        qd_reject(&f->reader, note->place,
                  "what is sampled here has a clock itself; is a hold() or a sample() missing?");
    if (!result && note->role != QD_HOLDING)
        qd_reject(&f->reader, note->place, "no clock can be inferred for this");
    if (result && result->shift < -ratio_tolerance * result->ratio)
        qd_reject(&f->reader, note->place, "this clock would tick before its base clock does");
}

qd_clocking qd_infer_clocks(qd_flattener *f) {
    size_t count = f->flat->scalars.count;
    qd_clocking clocking = {
        qd_allocate(&f->reader, &f->reader.arena, count, sizeof(uint32_t)),
        qd_allocate(&f->reader, &f->reader.arena, count, sizeof(qd_clocked_partition)),
        (uint32_t)count};
    find_partitions(f, clocking.sets);
    spread_clocks(f, &clocking);
    for (size_t i = 0; i < f->clock_notes.count; i++)
        check_sides(f, &clocking, &f->clock_notes.items[i]);
    return clocking;
}
