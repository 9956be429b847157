/* Arithmetic on scalar values. */
#include "flatten/unit.h"

#include <math.h>

qd_value qd_leaf_value(qd_flattener *f, qd_op op, uint32_t operand, qd_type type,
                       qd_variability variability) {
    return (qd_value){.kind = QD_TERM,
                      .type = (uint8_t)type,
                      .variability = (uint8_t)variability,
                      .weight = 1,
                      .term = qd_leaf(&f->graph, op, operand)};
}

qd_value qd_scalar_value(qd_flattener *f, uint32_t scalar) {
    const qd_scalar *about = qd_scalar_at(f, scalar);
    const qd_class_instance *owner = about->type == QD_INTEGER ? qd_owner_of(f, scalar) : NULL;
    return qd_enumerated(qd_leaf_value(f, QD_OP_OPERAND, scalar, about->type, about->variability),
                         owner ? owner->enumeration : 0);
}

qd_value qd_previous_value(qd_flattener *f, uint32_t scalar) {
    qd_value now = qd_scalar_value(f, scalar);
    return qd_enumerated(qd_leaf_value(f, QD_OP_PRE, scalar, now.type, QD_DISCRETE),
                         now.enumeration);
}

static qd_expr term_for(qd_flattener *f, qd_value value) {
    if (value.kind == QD_TERM)
        return value.term;
    return value.varies ? qd_datum(&f->graph, value.number) : qd_number(&f->graph, value.number);
}

qd_formula qd_formula_of(qd_flattener *f, qd_formulas *store, qd_value value) {
    qd_formula formula = qd_intern(&f->graph, store, term_for(f, value));
    qd_require_memory(&f->reader, qd_is_present(formula));
    return formula;
}

bool qd_is_identical(qd_value a, qd_value b) {
    if (a.kind != b.kind || a.is_register != b.is_register)
        return false;
    if (a.kind == QD_KNOWN)
        return qd_bits_of(a.number) == qd_bits_of(b.number);
    if (a.kind == QD_TEXT)
        return strcmp(a.text, b.text) == 0;
    return a.kind == QD_TERM ? a.term == b.term : qd_has_items(a) && a.items == b.items;
}

static qd_type type_of(qd_op op, const qd_value *in) {
    if (!qd_has_trait(op, QD_KEEPS_TYPE))
        return qd_has_trait(op, QD_LOGICAL) ? QD_BOOLEAN : QD_REAL;
    in += op == QD_OP_IF;
    return qd_arity(op) == 1 || op == QD_OP_REMAINDER || in[0].type == in[1].type ? in[0].type
                                                                                  : QD_REAL;
}

static qd_value apply(qd_flattener *f, qd_op op, const qd_value *in) {
    qd_value result = {.kind = QD_TERM, .type = (uint8_t)type_of(op, in), .weight = 1};
    result.is_partial = !qd_has_trait(op, QD_TOTAL);
    qd_expr terms[3] = {0};
    for (unsigned i = 0; i < qd_arity(op); i++) {
        terms[i] = term_for(f, in[i]);
        result.variability =
            in[i].variability > result.variability ? in[i].variability : result.variability;
        result.has_events |= in[i].has_events;
        result.is_partial |= in[i].is_partial;
        result.weight = qd_weight_of((uint32_t)result.weight + in[i].weight);
    }
    result.term = qd_apply(&f->graph, op, terms);
    qd_require_memory(&f->reader, !f->graph.exhausted);
    qd_term root = qd_term_of(&f->graph, result.term);
    if (root.op > QD_OP_DATUM)
        return result;
    qd_value number = qd_known(result.type, root.number);
    return root.op == QD_OP_DATUM ? qd_varying(number) : number;
}

/* A relation or rounding, which steps where its inputs are smooth. */
static qd_value apply_step(qd_flattener *f, qd_op op, qd_value *in) {
    bool is_continuous = in[0].variability == QD_CONTINUOUS || in[1].variability == QD_CONTINUOUS;
    if (!is_continuous)
        return apply(f, op, in);
    if (f->at.no_event || op == QD_OP_EQUAL) {
        /* The events of a function's arguments must not end up beneath its noEvent. */
        for (unsigned i = 0; i < qd_arity(op); i++)
            in[i] = in[i].has_events ? qd_spill(f, in[i]) : in[i];
        return apply(f, QD_OP_NO_EVENT, (qd_value[3]){apply(f, op, in)});
    }
    qd_value result = apply(f, op, in);
    result.variability = QD_DISCRETE;
    result.has_events = true;
    return result;
}

qd_value qd_calculate(qd_flattener *f, qd_op op, const qd_value *inputs) {
    qd_value in[3] = {0};
    bool all_known = qd_has_trait(op, QD_FOLDS), varies = false;
    for (unsigned i = 0; i < qd_arity(op); i++) {
        in[i] = inputs[i];
        all_known &= in[i].kind == QD_KNOWN;
        varies |= in[i].varies;
    }
    if (all_known) {
        qd_value result =
            qd_known(type_of(op, in), qd_compute(op, in[0].number, in[1].number, in[2].number));
        if (qd_is_undecidable(result)) {
            qd_dead_end(f, QD_UNDECIDABLE);
            result.number = 0;
        }
        return varies ? qd_varying(result) : result;
    }
    if (f->at.unit && qd_is_compiled(f, op, in))
        return qd_compile_operation(f, op, type_of(op, in), in);
    /* The code for a small whole power is much better when the exponent is part of it. */
    if (op == QD_OP_POWER && in[1].kind == QD_KNOWN && fabs(in[1].number) <= QD_SMALL_EXPONENT &&
        in[1].number == floor(in[1].number))
        in[1].varies = false;
    return qd_has_trait(op, QD_STEPPING) ? apply_step(f, op, in) : apply(f, op, in);
}

qd_value qd_calculate1(qd_flattener *f, qd_op op, qd_value a) {
    return qd_calculate(f, op, (qd_value[3]){a});
}

qd_value qd_calculate2(qd_flattener *f, qd_op op, qd_value a, qd_value b) {
    return qd_calculate(f, op, (qd_value[3]){a, b});
}

qd_value qd_choose(qd_flattener *f, qd_value condition, qd_value then, qd_value otherwise) {
    if (condition.kind == QD_KNOWN)
        return condition.number != 0 ? then : otherwise;
    then.is_unset &= otherwise.is_unset;
    if (qd_is_identical(then, otherwise))
        return then;
    if (then.kind == QD_TEXT && otherwise.kind == QD_TEXT)
        return qd_choose_text(f, condition, then, otherwise);
    qd_need_same_form(f, then, otherwise);
    if (qd_has_items(then)) {
        qd_value result = qd_new_like(f, then);
        for (uint32_t i = 0; i < result.items->count; i++)
            result.items->at[i] =
                qd_choose(f, condition, then.items->at[i], otherwise.items->at[i]);
        return result;
    }
    qd_need_type(f, then, otherwise.type);
    qd_need_type(f, otherwise, then.type);
    qd_need_same_enumeration(f, then, otherwise);
    return qd_enumerated(qd_calculate(f, QD_OP_IF, (qd_value[3]){condition, then, otherwise}),
                         then.enumeration);
}

qd_value qd_truncate(qd_flattener *f, qd_value value) {
    qd_value down = qd_calculate1(f, QD_OP_FLOOR, value);
    qd_value up = qd_calculate1(f, QD_OP_FLOOR, qd_calculate1(f, QD_OP_NEGATE, value));
    qd_value is_negative = qd_calculate2(f, QD_OP_LESS, value, qd_known(QD_REAL, 0));
    return qd_typed(qd_choose(f, is_negative, qd_calculate1(f, QD_OP_NEGATE, up), down),
                    QD_INTEGER);
}

qd_value qd_need_type(qd_flattener *f, qd_value value, qd_type type) {
    bool is_scalar = value.kind == QD_KNOWN || value.kind == QD_TERM;
    if (!is_scalar || (value.type == QD_BOOLEAN) != (type == QD_BOOLEAN))
        qd_refuse(f, "expected %s, not %s", type == QD_BOOLEAN ? "a Boolean" : "a number",
                  qd_describe(f, value));
    return value;
}

qd_value qd_need_number(qd_flattener *f, qd_value value) {
    return qd_need_type(f, value, QD_REAL);
}

qd_value qd_need_boolean(qd_flattener *f, qd_value value) {
    return qd_need_type(f, value, QD_BOOLEAN);
}
