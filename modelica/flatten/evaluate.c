/* Expressions to values. */
#include "flatten/flattener.h"

enum {
    LONGEST_CHAIN = 400 /* in terms */
};

/* A known result of `and` or `or` makes the rest harmless, as in i > 1 and x[i - 1] > 0. */
static bool is_decided(qd_value value, qd_operator joint) {
    return value.type == QD_BOOLEAN &&
           ((joint == QD_BOTH && qd_is_false(value)) || (joint == QD_EITHER && qd_is_true(value)));
}

/* So does a result that the run decides. */
static qd_value operand_after(qd_flattener *f, qd_value result, const qd_syntax *item) {
    if (item->joint < QD_BOTH || result.kind != QD_TERM || result.type != QD_BOOLEAN)
        return qd_value_of(f, item);
    qd_value is_open = item->joint == QD_BOTH ? result : qd_calculate1(f, QD_OP_NOT, result);
    return qd_value_if(f, is_open, item);
}

static qd_value chain(qd_flattener *f, const qd_syntax *syntax) {
    qd_value result = qd_value_of(f, syntax->items);
    for (const qd_syntax *item = syntax->items->next; item; item = item->next) {
        if (is_decided(result, item->joint))
            break;
        if (result.weight > LONGEST_CHAIN && !f->at.keeps_whole)
            result = qd_spill(f, result);
        qd_value operand = operand_after(f, result, item);
        f->place = item->place;
        bool compares_texts =
            result.kind == QD_TEXT && operand.kind == QD_TEXT && item->joint >= QD_BELOW;
        result = compares_texts ? qd_compare_texts(f, item->joint, result, operand)
                                : qd_operate(f, item->joint, item->elementwise, result, operand);
    }
    return result;
}

static qd_value values_of(qd_flattener *f, const qd_syntax *list) {
    qd_value values = qd_new_vector(f, qd_syntax_count(list));
    for (qd_value *item = values.items->at; list; list = list->next)
        *item++ = qd_varying(qd_value_of(f, list));
    return values;
}

qd_value qd_vector_of(qd_flattener *f, const qd_syntax *list, qd_place place) {
    qd_value values = values_of(f, list);
    f->place = place;
    return qd_join_items(f, values);
}

static qd_value matrix(qd_flattener *f, const qd_syntax *syntax) {
    qd_items *rows = qd_new_vector(f, qd_syntax_count(syntax->items)).items;
    qd_value *row = rows->at;
    for (const qd_syntax *list = syntax->items; list; list = list->next) {
        qd_items *parts = values_of(f, list->items).items;
        f->place = list->place;
        *row++ = qd_concatenate(f, 1, 2, parts->at, parts->count);
    }
    f->place = syntax->place;
    return qd_concatenate(f, 0, 2, rows->at, rows->count);
}

static qd_value range_array(qd_flattener *f, const qd_syntax *syntax) {
    qd_iterator_range range = qd_range_of(f, syntax, false);
    qd_value array = qd_new_vector(f, range.count);
    for (uint32_t i = 0; i < range.count; i++)
        array.items->at[i] = qd_range_item(f, &range, i);
    return array;
}

static qd_value evaluate(qd_flattener *f, const qd_syntax *syntax) {
    switch ((qd_syntax_kind)syntax->kind) {
    case QD_SYNTAX_NUMBER: return qd_known(syntax->type, syntax->number);
    case QD_SYNTAX_STRING: return qd_text_value(syntax->text);
    case QD_SYNTAX_NAME: return qd_read(f, qd_locate(f, syntax));
    case QD_SYNTAX_CALL: return qd_call(f, syntax);
    case QD_SYNTAX_CHAIN: return chain(f, syntax);
    case QD_SYNTAX_NEGATE: return qd_negate(f, QD_OP_NEGATE, qd_value_of(f, syntax->items));
    case QD_SYNTAX_NOT: return qd_negate(f, QD_OP_NOT, qd_value_of(f, syntax->items));
    case QD_SYNTAX_IF: return qd_conditional_value(f, syntax);
    case QD_SYNTAX_RANGE: return range_array(f, syntax);
    case QD_SYNTAX_ARRAY: return qd_vector_of(f, syntax->items, syntax->place);
    case QD_SYNTAX_MATRIX: return matrix(f, syntax);
    case QD_SYNTAX_COMPREHENSION:
        if (!syntax->is_braced)
            qd_refuse(f, "iterators belong in braces, or in sum, product, min or max");
        return qd_join_levels(f, qd_comprehend(f, syntax), qd_syntax_count(syntax->items->next));
    case QD_SYNTAX_SUBSCRIPTED:
        return qd_read(f, qd_subscript(f, qd_value_of(f, syntax->items), syntax->items->next));
    case QD_SYNTAX_SHARE:
        return qd_share_of(f, qd_value_of(f, syntax->items), syntax->share.index,
                           syntax->share.extent);
    case QD_SYNTAX_END:
        if (f->at.end == QD_NONE)
            qd_refuse(f, "'end' stands for a size only within a subscript");
        f->reach = 0;
        return qd_varying(qd_known(QD_INTEGER, f->at.end));
    case QD_SYNTAX_TUPLE: qd_refuse(f, "a list in parentheses can only take the outputs of a call");
    case QD_SYNTAX_OMITTED:
    case QD_SYNTAX_COLON: break;
    }
    qd_refuse(f, "expected an expression");
}

qd_value qd_value_of(qd_flattener *f, const qd_syntax *syntax) {
    f->place = syntax->place;
    qd_descend(f);
    qd_value value = evaluate(f, syntax);
    qd_ascend(f);
    f->place = syntax->place;
    return value;
}
