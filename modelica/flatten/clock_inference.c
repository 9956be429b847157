/* Finds the clocked partitions and their clocks (Modelica 3.6, 16.7). */
#include "base/disjoint_sets.h"
#include "flatten/clocks.h"

/* Where two base clocks meet, their periods carry the round-off of a few operations. */
static const double period_tolerance = 1e-14;

static qd_clocked_partition *set_of(const qd_clocking *clocking, uint32_t scalar) {
    return &clocking->partitions[qd_set_of(clocking->sets, scalar)];
}

qd_clocked_partition *qd_partition_of(const qd_clocking *clocking, uint32_t scalar) {
    return scalar < clocking->scalar_count && set_of(clocking, scalar)->base
               ? set_of(clocking, scalar)
               : NULL;
}

qd_clocked_partition *qd_partition_in(const qd_flattener *f, const qd_clocking *clocking,
                                      qd_formula formula) {
    const qd_formulas *formulas = &f->flat->formulas;
    qd_clocked_partition *found = NULL;
    for (uint32_t k = 0; !found && k < qd_pattern_of(formulas, formula)->operand_count; k++)
        found = qd_partition_of(clocking, qd_formula_operands(formulas, formula)[k]);
    return found;
}

bool qd_is_periodic(const qd_flattener *f, const qd_clock_note *base) {
    return base->role == QD_TIMED_CLOCK &&
           qd_scalar_at(f, base->source)->variability <= QD_PARAMETER;
}

/* ---- Partitions ---- */

/* Joins the variables of a formula to `first`, which may be QD_NONE, and returns one of them. */
static uint32_t join_operands(qd_flattener *f, const qd_clocking *clocking, qd_formula formula,
                              uint32_t first) {
    const qd_formulas *formulas = &f->flat->formulas;
    for (uint32_t k = 0; k < qd_pattern_of(formulas, formula)->operand_count; k++) {
        uint32_t scalar = qd_formula_operands(formulas, formula)[k];
        if (qd_scalar_at(f, scalar)->variability <= QD_PARAMETER || clocking->timed[scalar])
            continue;
        first = first == QD_NONE ? scalar : first;
        qd_join_sets(clocking->sets, first, scalar);
    }
    return first;
}

static void find_partitions(qd_flattener *f, const qd_clocking *clocking) {
    const qd_flat *flat = f->flat;
    for (uint32_t i = 0; i < flat->scalars.count; i++)
        clocking->sets[i] = i;
    for (const qd_spilled *it = f->spills.items; it < f->spills.items + f->spills.count; it++)
        if (qd_scalar_at(f, it->scalar)->variability > QD_PARAMETER &&
            join_operands(f, clocking, it->formula, QD_NONE) == QD_NONE)
            clocking->timed[it->scalar] = &it->formula;
    for (size_t i = 0; i < flat->equations.count; i++)
        join_operands(f, clocking, flat->equations.items[i].formula, QD_NONE);
    for (size_t i = 0; i < flat->statements.count; i++) {
        const qd_statement *it = &flat->statements.items[i];
        join_operands(f, clocking, it->value, it->role <= QD_REINIT ? it->target : it->guard);
    }
    for (size_t i = 0; i < f->clock_notes.count; i++) {
        const qd_clock_note *note = &f->clock_notes.items[i];
        if ((note->role >= QD_SAME_CLOCK && !clocking->timed[note->result]) ||
            (note->role == QD_TIMED_CLOCK && !qd_is_periodic(f, note)))
            qd_join_sets(clocking->sets, note->source, note->result);
    }
}

/* ---- Clocks ---- */

/* NaN for a clock that is not periodic. */
static double period_of(qd_flattener *f, const qd_clock_note *base) {
    if (!qd_is_periodic(f, base))
        return NAN;
    qd_value period = qd_settle(f, qd_calculate2(f, QD_OP_DIVIDE, qd_scalar_value(f, base->source),
                                                 qd_scalar_value(f, base->setting)));
    return period.kind == QD_KNOWN ? period.number : NAN;
}

static bool are_close(double a, double b) {
    return fabs(a - b) <= period_tolerance * fmax(fabs(a), fabs(b));
}

/* How many ticks of one clock there are to each of another. 0 unless those are among them, and the
 * first is the same. */
static double ticks_for_each(qd_flattener *f, const qd_clocked_partition *fast,
                             const qd_clocked_partition *slow) {
    double scale =
        fast->base == slow->base ? 1 : period_of(f, slow->base) / period_of(f, fast->base);
    double factor = scale * qd_fraction_value(slow->ratio) / qd_fraction_value(fast->ratio);
    return are_close(factor, round(factor)) &&
                   are_close(qd_fraction_value(fast->shift), scale * qd_fraction_value(slow->shift))
               ? round(factor)
               : 0;
}

/* Returns whether the partition had no clock before. */
static bool give_clock(qd_flattener *f, qd_clocked_partition *to, qd_clocked_partition clock) {
    bool is_new = !to->base;
    if (is_new)
        *to = clock;
    else if (ticks_for_each(f, to, &clock) != 1)
        qd_refuse(f, "this joins variables that have different clocks");
    return is_new;
}

static qd_clocked_partition converted(qd_flattener *f, const qd_clocked_partition *source,
                                      const qd_clock_note *note) {
    qd_fraction delay = qd_fraction_product(f, note->shift, source->ratio);
    return (qd_clocked_partition){source->base, qd_fraction_product(f, source->ratio, note->ratio),
                                  .shift = qd_fraction_sum(f, source->shift, delay)};
}

static qd_clocked_partition reverted(qd_flattener *f, const qd_clocked_partition *result,
                                     const qd_clock_note *note) {
    qd_fraction ratio = qd_fraction_quotient(f, result->ratio, note->ratio);
    qd_fraction delay = qd_fraction_product(f, note->shift, ratio);
    return (qd_clocked_partition){result->base, ratio,
                                  .shift = qd_fraction_difference(f, result->shift, delay)};
}

static bool pass_clock(qd_flattener *f, const qd_clock_note *note, qd_clocked_partition *source,
                       qd_clocked_partition *result) {
    if (note->role != QD_CONVERSION)
        return false;
    if (source->base)
        return give_clock(f, result, converted(f, source, note));
    return result->base && give_clock(f, source, reverted(f, result, note));
}

static bool give_method(qd_clocked_partition *to, qd_discretization method) {
    qd_discretization before = to->method;
    if (method != QD_UNSAID && method != before)
        to->method = before == QD_UNSAID ? method : QD_AMBIGUOUS_METHOD;
    return to->method != before;
}

static bool pass_method(qd_flattener *f, const qd_clock_note *note, qd_clocked_partition *source,
                        qd_clocked_partition *result) {
    (void)f, (void)note;
    return (!result->has_own_method && give_method(result, source->method)) ||
           (!source->has_own_method && give_method(source, result->method));
}

/* Goes through the conversions, to and fro, until `pass` changes nothing. */
static void spread(qd_flattener *f, const qd_clocking *clocking,
                   bool (*pass)(qd_flattener *, const qd_clock_note *, qd_clocked_partition *,
                                qd_clocked_partition *)) {
    size_t count = f->clock_notes.count;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t i = 0; i < 2 * count; i++) {
            const qd_clock_note *it = &f->clock_notes.items[i < count ? i : 2 * count - 1 - i];
            f->place = it->place;
            if (qd_converts(it->role))
                has_changed |=
                    pass(f, it, set_of(clocking, it->source), set_of(clocking, it->result));
        }
    }
}

static void spread_clocks(qd_flattener *f, const qd_clocking *clocking) {
    qd_clock_note *notes = f->clock_notes.items, *end = notes + f->clock_notes.count;
    for (qd_clock_note *it = notes; it < end; it++) {
        f->place = it->place;
        if (it->role <= QD_EVENT_CLOCK)
            give_clock(f, set_of(clocking, it->result),
                       (qd_clocked_partition){it, QD_WHOLE(1), .shift = QD_WHOLE(0)});
    }
    spread(f, clocking, pass_clock);
    for (const qd_clock_note *it = notes; it < end; it++)
        set_of(clocking, it->result)->has_own_method |=
            give_method(set_of(clocking, it->result), it->method);
    spread(f, clocking, pass_method);
}

/* ---- Checks ---- */

static void check_sides(qd_flattener *f, const qd_clocking *clocking, const qd_clock_note *note) {
    bool has_clocked_result = qd_partition_of(clocking, note->result),
         has_clocked_source = qd_partition_of(clocking, note->source);
    if (has_clocked_result && note->role == QD_HOLDING)
        qd_refuse(f, "the result of hold() is used with clocked variables");
    if (has_clocked_source && (note->role == QD_SAMPLING || note->role == QD_EVENT_CLOCK))
        qd_refuse(f, "what is sampled here has a clock itself; is a hold() or a sample() missing?");
    bool needs_clocked_result = note->role < QD_SAME_CLOCK && note->role != QD_HOLDING,
         needs_clocked_source = note->role == QD_SAME_CLOCK || qd_converts(note->role);
    if ((needs_clocked_result && !has_clocked_result) ||
        (needs_clocked_source && !has_clocked_source))
        qd_refuse(f, "no clock can be inferred for this");
}

static void check_conversion(qd_flattener *f, const qd_clocking *clocking,
                             const qd_clock_note *note) {
    const qd_clocked_partition *source = set_of(clocking, note->source),
                               *result = set_of(clocking, note->result);
    if (source->shift.numerator < 0 || result->shift.numerator < 0)
        qd_refuse(f, "this clock would tick before its base clock does");
    if ((note->role == QD_SLOWER && ticks_for_each(f, source, result) == 0) ||
        (note->role == QD_FASTER && ticks_for_each(f, result, source) == 0))
        qd_refuse(f, "no whole factor leads from the clock of this argument to that of the result");
}

qd_clocking qd_infer_clocks(qd_flattener *f) {
    size_t count = f->flat->scalars.count;
    qd_arena *arena = &f->reader.arena;
    qd_clocking clocking = {qd_allocate(&f->reader, arena, count, sizeof(uint32_t)),
                            qd_allocate(&f->reader, arena, count, sizeof(const qd_formula *)),
                            qd_allocate(&f->reader, arena, count, sizeof(qd_clocked_partition)),
                            (uint32_t)count};
    find_partitions(f, &clocking);
    spread_clocks(f, &clocking);
    for (size_t i = 0; i < f->clock_notes.count; i++) {
        const qd_clock_note *note = &f->clock_notes.items[i];
        f->place = note->place;
        check_sides(f, &clocking, note);
        if (qd_converts(note->role))
            check_conversion(f, &clocking, note);
    }
    return clocking;
}
