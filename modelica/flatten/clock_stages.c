#include "flatten/clock_stages.h"

qd_clock_stage qd_new_stage(qd_flattener *f, const qd_clocking *clocking, qd_stage_kind kind,
                            double node) {
    size_t count = clocking->scalar_count;
    uint32_t *scalars = qd_allocate(&f->reader, &f->reader.arena, 2 * count, sizeof *scalars);
    return (qd_clock_stage){clocking, kind, node, scalars, scalars + count, NULL};
}

static uint32_t new_scalar(qd_flattener *f, const qd_clock_stage *stage, uint32_t like) {
    qd_type type = qd_scalar_at(f, like)->type;
    if (stage->kind == QD_AT_THE_START)
        return qd_make_up(f, type, QD_PARAMETER);
    uint32_t scalar = qd_make_up(f, type, type == QD_REAL ? QD_CONTINUOUS : QD_DISCRETE);
    if (stage->kind != QD_ALL_ALONG)
        qd_put_on_clock(f, scalar, qd_partition_of(stage->clocking, like));
    return scalar;
}

/* A copy has the start value of its original, which is the first guess in a loop. */
qd_value qd_value_at_stage(qd_flattener *f, const qd_clock_stage *stage, uint32_t scalar) {
    if (stage->kind == QD_AT_TICK || (stage->keeps && stage->keeps[scalar]))
        return qd_scalar_value(f, scalar);
    if (!stage->values[scalar]) {
        stage->values[scalar] = new_scalar(f, stage, scalar);
        qd_formula guess = qd_formula_of(f, &f->flat->formulas, qd_start_value(f, scalar));
        qd_scalar_at(f, stage->values[scalar])->start = guess;
    }
    return qd_scalar_value(f, stage->values[scalar]);
}

qd_value qd_rate_at_stage(qd_flattener *f, const qd_clock_stage *stage, uint32_t state) {
    if (!stage->rates[state])
        stage->rates[state] = new_scalar(f, stage, state);
    return qd_scalar_value(f, stage->rates[state]);
}

static qd_value part_of_rest(qd_flattener *f, const qd_clock_stage *stage, qd_value whole) {
    return qd_calculate2(f, QD_OP_MULTIPLY, qd_known(QD_REAL, 1 - stage->node), whole);
}

/* Within a step, a smooth input is interpolated, and any other keeps its last value. */
static qd_value input_at(qd_flattener *f, const qd_clock_stage *stage,
                         qd_clocked_partition *partition, uint32_t scalar, bool is_smooth) {
    qd_value latest = qd_scalar_value(f, scalar);
    if (stage->kind != QD_IN_STEP || stage->node == 1)
        return latest;
    qd_value within = qd_previous_value(f, scalar);
    if (is_smooth)
        within =
            qd_calculate2(f, QD_OP_SUBTRACT, latest,
                          part_of_rest(f, stage, qd_calculate2(f, QD_OP_SUBTRACT, latest, within)));
    return qd_choose(f, qd_is_first_tick(f, partition), latest, within);
}

/* previous() is an input like any other. */
static qd_value previous_at(qd_flattener *f, const qd_clock_stage *stage,
                            qd_clocked_partition *partition, uint32_t scalar) {
    qd_value previous = qd_previous_value(f, scalar);
    if (stage->kind == QD_AT_TICK || stage->kind == QD_AT_THE_START)
        return previous;
    uint32_t kept = qd_define(f, previous);
    qd_put_on_clock(f, kept, partition);
    return input_at(f, stage, partition, kept, false);
}

static qd_value time_at(qd_flattener *f, const qd_clock_stage *stage,
                        qd_clocked_partition *partition) {
    qd_value time = qd_leaf_value(f, QD_OP_TIME, 0, QD_REAL, QD_CONTINUOUS);
    if (stage->kind != QD_IN_STEP)
        return time;
    qd_value within = qd_calculate2(f, QD_OP_SUBTRACT, time,
                                    part_of_rest(f, stage, qd_tick_interval(f, partition)));
    return qd_choose(f, qd_is_first_tick(f, partition), time, within);
}

static qd_expr expression_at(qd_flattener *f, const qd_clock_stage *stage,
                             qd_clocked_partition *partition, qd_formula formula);

static qd_expr leaf_at(qd_flattener *f, const qd_clock_stage *stage,
                       qd_clocked_partition *partition, qd_expr leaf) {
    qd_term term = qd_term_of(&f->graph, leaf);
    if (term.op == QD_OP_TIME)
        return time_at(f, stage, partition).term;
    uint32_t scalar = qd_has_operand(term.op) ? term.inputs[0] : QD_NONE;
    if (scalar < stage->clocking->scalar_count && stage->clocking->timed[scalar] &&
        stage->kind == QD_IN_STEP)
        return expression_at(f, stage, partition, *stage->clocking->timed[scalar]);
    if (!qd_partition_of(stage->clocking, scalar))
        return leaf;
    if (term.op == QD_OP_PRE)
        return previous_at(f, stage, partition, scalar).term;
    return (term.op == QD_OP_DER ? qd_rate_at_stage : qd_value_at_stage)(f, stage, scalar).term;
}

static qd_expr expression_at(qd_flattener *f, const qd_clock_stage *stage,
                             qd_clocked_partition *partition, qd_formula formula) {
    const qd_formulas *formulas = &f->flat->formulas;
    qd_pattern pattern = *qd_pattern_of(formulas, formula);
    qd_expr *images = qd_allocate(&f->reader, &f->scratch, pattern.term_count, sizeof *images);
    qd_descend(f);
    qd_expand_pattern(&f->graph, &pattern, qd_formula_operands(formulas, formula), images);
    for (uint32_t i = 0; i < pattern.term_count; i++) {
        qd_term term = pattern.terms[i];
        for (unsigned k = 0; k < qd_arity(term.op); k++)
            term.inputs[k] = images[term.inputs[k]];
        images[i] = qd_arity(term.op) > 0 ? qd_apply(&f->graph, term.op, term.inputs)
                                          : leaf_at(f, stage, partition, images[i]);
    }
    qd_ascend(f);
    return images[pattern.term_count - 1];
}

qd_formula qd_formula_at_stage(qd_flattener *f, const qd_clock_stage *stage,
                               qd_clocked_partition *partition, qd_formula formula) {
    qd_tidy(f);
    qd_value image = {.kind = QD_TERM, .term = expression_at(f, stage, partition, formula)};
    return qd_formula_of(f, &f->flat->formulas, image);
}

/* What an operator will give at the first tick. */
static qd_value first_result(qd_flattener *f, const qd_clock_note *note,
                             qd_clocked_partition *partition) {
    bool begins_with_run =
        partition->base->role == QD_TIMED_CLOCK && partition->shift.numerator == 0;
    if (!begins_with_run || qd_converts(note->role))
        qd_unsupported(f, note->place,
                       "an initial condition on more than the states of a discretized partition, "
                       "if that begins later or has another partition's values,");
    if (note->role == QD_SAMPLING)
        return qd_scalar_value(f, note->source);
    return note->role == QD_INTERVAL ? qd_tick_interval(f, partition) : qd_truth(true);
}

void qd_feed_stage(qd_flattener *f, const qd_clock_stage *stage, const qd_clock_note *note) {
    if (note->role >= QD_SAME_CLOCK || !stage->values[note->result])
        return;
    qd_tidy(f);
    f->at.clause = note->place;
    qd_clocked_partition *partition = qd_partition_of(stage->clocking, note->result);
    qd_value input = stage->kind == QD_AT_THE_START
                         ? first_result(f, note, partition)
                         : input_at(f, stage, partition, note->result, note->is_smooth);
    f->at.is_initial = stage->kind == QD_AT_THE_START;
    qd_add_equation(f, qd_value_at_stage(f, stage, note->result), input);
    f->at.is_initial = false;
}
