/* Additions to the flat model. */
#include "flatten/clocks.h"
#include "flatten/unit.h"

enum {
    FAN_IN = 16,
    HEAVY = 64,
    STEPS_PER_SPILL = 16,
};

uint32_t qd_add_scalars(qd_flattener *f, qd_scalar scalar, uint32_t count) {
    qd_flat *flat = f->flat;
    size_t first = flat->scalars.count;
    if (first + count > QD_MAX_SCALARS)
        qd_refuse(f, "the model exceeds the limit of %d scalars", QD_MAX_SCALARS);
    qd_require_memory(&f->reader, QD_RESERVE(&flat->scalars, first + count));
    while (flat->scalars.count < first + count)
        flat->scalars.items[flat->scalars.count++] = scalar;
    return (uint32_t)first;
}

uint32_t qd_make_up(qd_flattener *f, qd_type type, qd_variability variability) {
    qd_scalar scalar = {.variable = QD_NONE,
                        .type = (uint8_t)type,
                        .variability = (uint8_t)variability,
                        .start = QD_NO_FORMULA};
    return qd_add_scalars(f, scalar, 1);
}

void qd_append_equation(qd_flattener *f, qd_equations *list, qd_equation equation) {
    if (list->count == QD_MAX_SCALARS)
        qd_refuse(f, "the model exceeds the limit of %d equations", QD_MAX_SCALARS);
    QD_APPEND(f, list, equation);
}

static void add_equation(qd_flattener *f, bool is_initial, qd_value left, qd_value right) {
    qd_value both = qd_calculate2(f, QD_OP_EQUATION, left, right);
    qd_append_equation(f, is_initial ? &f->flat->initial_equations : &f->flat->equations,
                       (qd_equation){qd_formula_of(f, &f->flat->formulas, both), f->at.clause});
}

void qd_add_equation(qd_flattener *f, qd_value left, qd_value right) {
    add_equation(f, f->at.is_initial, left, right);
    if (f->at.clock)
        qd_note_clocked_equation(f, f->flat->equations.items[f->flat->equations.count - 1].formula);
}

void qd_add_statement(qd_flattener *f, qd_role role, uint32_t target, qd_value value) {
    qd_statements *list = f->at.is_initial ? &f->flat->initial_statements : &f->flat->statements;
    if (list->count == QD_MAX_SCALARS)
        qd_refuse(f, "the model exceeds the limit of %d statements", QD_MAX_SCALARS);
    qd_statement statement = {.role = role,
                              .target = target & QD_MAX_TARGET,
                              .guard = f->at.guard,
                              .section = f->at.section,
                              .value = qd_formula_of(f, &f->flat->formulas, value),
                              .place = f->at.clause};
    QD_APPEND(f, list, statement);
}

qd_value qd_exceeds_half(qd_flattener *f, qd_value value, bool no_event) {
    bool before = f->at.no_event;
    f->at.no_event = no_event;
    qd_value truth = qd_calculate2(f, QD_OP_LESS, qd_known(QD_REAL, 0.5), value);
    f->at.no_event = before;
    return truth;
}

uint32_t qd_define(qd_flattener *f, qd_value value) {
    bool is_continuous = value.variability == QD_CONTINUOUS && value.type == QD_REAL;
    uint32_t scalar = qd_make_up(f, value.type, is_continuous ? QD_CONTINUOUS : QD_DISCRETE);
    add_equation(f, false, qd_scalar_value(f, scalar), value);
    return scalar;
}

uint32_t qd_add_guard(qd_flattener *f, qd_value condition) {
    uint32_t guard = qd_make_up(f, QD_BOOLEAN, f->at.is_initial ? QD_PARAMETER : QD_DISCRETE);
    qd_scalar_at(f, guard)->is_pulse = !f->at.is_initial;
    qd_add_statement(f, f->at.is_initial ? QD_ASSIGN : QD_PULSE, guard, condition);
    return guard;
}

static bool is_same_spill(const void *flattener, uint32_t item, const void *key) {
    const qd_flattener *f = flattener;
    const qd_formulas *formulas = &f->flat->formulas;
    const qd_spilled *a = &f->spills.items[item], *b = key;
    return a->formula.pattern == b->formula.pattern && a->is_initial == b->is_initial &&
           memcmp(qd_formula_operands(formulas, a->formula),
                  qd_formula_operands(formulas, b->formula),
                  qd_formula_words(formulas, a->formula) * sizeof(uint32_t)) == 0;
}

static uint32_t scalar_for(qd_flattener *f, qd_value value, qd_formula formula) {
    if (value.variability <= QD_PARAMETER) {
        uint32_t parameter = qd_make_up(f, value.type, QD_PARAMETER);
        qd_scalar *about = qd_scalar_at(f, parameter);
        about->fixed = about->is_bound = true;
        about->start = formula;
        return parameter;
    }
    if (!f->at.is_initial)
        return qd_define(f, value);
    uint32_t unknown = qd_make_up(f, value.type, QD_PARAMETER);
    add_equation(f, true, qd_scalar_value(f, unknown), value);
    return unknown;
}

/* Equal values share one scalar. */
static uint32_t shared_scalar_for(qd_flattener *f, qd_value value) {
    qd_formulas *formulas = &f->flat->formulas;
    qd_spilled spill = {.formula = qd_formula_of(f, formulas, value),
                        .is_initial = f->at.is_initial && value.variability > QD_PARAMETER};
    uint64_t hash = spill.formula.pattern;
    for (uint32_t i = 0; i < qd_formula_words(formulas, spill.formula); i++)
        hash = qd_hash_mix(hash, qd_formula_operands(formulas, spill.formula)[i]);
    uint32_t fresh = (uint32_t)f->spills.count;
    uint32_t found = qd_hash_enter(&f->spill_index, hash, fresh, is_same_spill, f, &spill);
    qd_require_memory(&f->reader, found != UINT32_MAX);
    if (found != fresh) {
        formulas->operands.count = spill.formula.operands;
        return f->spills.items[found].scalar;
    }
    spill.scalar = scalar_for(f, value, spill.formula);
    QD_APPEND(f, &f->spills, spill);
    return spill.scalar;
}

static uint32_t temporary_for(qd_flattener *f, qd_value value) {
    uint32_t temporary = qd_make_up(f, value.type, f->at.is_initial ? QD_PARAMETER : QD_DISCRETE);
    qd_add_statement(f, QD_ASSIGN, temporary, value);
    f->reach = 0;
    return temporary;
}

qd_value qd_spill(qd_flattener *f, qd_value value) {
    if (f->at.unit)
        return qd_freeze(f, value);
    /* Only statements can change what is not of parameter variability. */
    bool may_change = f->at.is_direct && value.variability > QD_PARAMETER;
    if (value.kind != QD_TERM || (value.weight == 1 && !may_change))
        return value;
    qd_spend(f, STEPS_PER_SPILL);
    f->irregularities++;
    qd_value kept = value;
    if (value.is_partial && f->at.path.kind == QD_TERM) {
        kept = qd_choose(f, f->at.path, value, qd_known(value.type, 0));
        f->reach = 0;
    }
    /* What steps without an event can only be kept in a continuous variable. */
    bool steps = kept.variability == QD_CONTINUOUS && kept.type != QD_REAL && !f->at.is_direct;
    if (steps)
        kept.type = QD_REAL;
    bool is_temporary = f->at.is_direct && kept.variability > QD_PARAMETER;
    uint32_t scalar = is_temporary ? temporary_for(f, kept) : shared_scalar_for(f, kept);
    qd_value result = qd_leaf_value(f, QD_OP_OPERAND, scalar, value.type, kept.variability);
    result.enumeration = value.enumeration;
    return steps && value.type == QD_BOOLEAN ? qd_exceeds_half(f, result, true) : result;
}

qd_value qd_lighten(qd_flattener *f, qd_value value) {
    bool stays = f->at.keeps_whole && value.weight <= HEAVY * HEAVY &&
                 (value.variability == QD_CONTINUOUS || f->at.path.variability == QD_CONTINUOUS);
    return value.weight > HEAVY && !stays ? qd_spill(f, value) : value;
}

static qd_value chain(qd_flattener *f, qd_op op, const qd_value *values, uint32_t count) {
    qd_value result = values[0];
    for (uint32_t i = 1; i < count; i++)
        result = qd_calculate2(f, op, result, values[i]);
    return result;
}

qd_value qd_fold(qd_flattener *f, qd_op op, qd_value *values, uint32_t count) {
    if (count <= FAN_IN)
        return chain(f, op, values, count);
    while (count > 1) {
        uint32_t groups = 0;
        for (uint32_t i = 0; i < count; i += FAN_IN)
            values[groups++] =
                qd_spill(f, chain(f, op, values + i, count - i < FAN_IN ? count - i : FAN_IN));
        count = groups;
    }
    return values[0];
}
