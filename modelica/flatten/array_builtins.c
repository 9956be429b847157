/* The built-in functions of arrays. Those that Modelica can express are in built_in/. */
#include "flatten/flattener.h"

#include <float.h>

static qd_value whole_number(double number) {
    return qd_varying(qd_known(QD_INTEGER, number));
}

static uint32_t dimension_of(qd_flattener *f, const qd_syntax *syntax, uint32_t rank) {
    double dimension = qd_need_whole(f, qd_value_of(f, syntax), "the number of a dimension");
    if (dimension < 1 || dimension > rank)
        qd_refuse(f, "there is no dimension %g among %u", dimension, rank);
    return (uint32_t)dimension - 1;
}

static qd_value size(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    qd_dimensions dimensions = qd_dimensions_in(f, call->items);
    if (call->items->next)
        return whole_number(
            dimensions.extents[dimension_of(f, call->items->next, dimensions.rank)]);
    qd_value sizes = qd_new_vector(f, dimensions.rank);
    for (uint32_t i = 0; i < dimensions.rank; i++)
        sizes.items->at[i] = whole_number(dimensions.extents[i]);
    return sizes;
}

static qd_value rank(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    return qd_known(QD_INTEGER, qd_dimensions_in(f, call->items).rank);
}

static qd_value filled(qd_flattener *f, qd_value value, const qd_syntax *sizes) {
    qd_dimensions dimensions = {0}, inner = qd_dimensions_of(value);
    for (; sizes; sizes = sizes->next)
        qd_add_dimension(f, &dimensions, qd_extent_value(f, sizes));
    for (uint32_t i = 0; i < inner.rank; i++)
        qd_add_dimension(f, &dimensions, inner.extents[i]);
    qd_value array = qd_new_array(f, dimensions);
    for (uint32_t i = 0; i < array.items->count; i++)
        array.items->at[i] = qd_item_of(value, i % qd_count_of(value));
    return array;
}

static qd_value fill(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    return filled(f, qd_value_of(f, call->items), call->items->next);
}

static qd_value neutral_of(qd_op op) {
    if (op == QD_OP_MIN || op == QD_OP_MAX)
        return qd_known(QD_REAL, op == QD_OP_MIN ? DBL_MAX : -DBL_MAX);
    return qd_known(QD_INTEGER, op == QD_OP_MULTIPLY);
}

/* zeros and ones */
static qd_value neutrals(qd_flattener *f, qd_op op, const qd_syntax *call) {
    return filled(f, neutral_of(op), call->items);
}

static qd_value array(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    const qd_syntax *first = call->items;
    if (first->kind != QD_SYNTAX_COMPREHENSION || first->is_braced)
        return qd_vector_of(f, first, call->place);
    return qd_join_levels(f, qd_comprehend(f, first), qd_syntax_count(first->items->next));
}

static qd_value concatenation(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    qd_items *parts = qd_new_vector(f, qd_syntax_count(call->items->next)).items;
    qd_value *part = parts->at;
    for (const qd_syntax *syntax = call->items->next; syntax; syntax = syntax->next, part++) {
        *part = qd_value_of(f, syntax);
        if (qd_rank_of(*part) != qd_rank_of(parts->at[0]))
            qd_refuse(f, "cat needs arrays with the same number of dimensions");
    }
    uint32_t along = dimension_of(f, call->items, qd_rank_of(parts->at[0]));
    return qd_concatenate(f, along, 0, parts->at, parts->count);
}

/* Drops or adds dimensions of size 1, so that `rank` of them are left. */
static qd_value reshaped(qd_flattener *f, const qd_syntax *call, uint32_t rank) {
    qd_value value = qd_value_of(f, call->items);
    qd_dimensions given = qd_dimensions_of(value), wanted = {0};
    for (uint32_t i = 0; i < given.rank && wanted.rank < rank; i++)
        if (rank > 1 || given.extents[i] != 1)
            qd_add_dimension(f, &wanted, given.extents[i]);
    while (wanted.rank < rank)
        qd_add_dimension(f, &wanted, 1);
    qd_value result = qd_new_array(f, wanted);
    if (result.items->count != qd_count_of(value))
        qd_refuse(f, "'%s' cannot be made of %s", call->parts->name, qd_describe(f, value));
    for (uint32_t i = 0; i < result.items->count; i++)
        result.items->at[i] = qd_item_of(value, i);
    return rank ? result : result.items->at[0];
}

static qd_value scalar(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    return reshaped(f, call, 0);
}

static qd_value vector(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    return reshaped(f, call, 1);
}

static qd_value matrix(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    return reshaped(f, call, 2);
}

static qd_value transpose(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    qd_value value = qd_value_of(f, call->items);
    if (qd_rank_of(value) < 2)
        qd_refuse(f, "transpose needs a matrix, not %s", qd_describe(f, value));
    qd_value result = qd_new_like(f, value);
    uint32_t rows = value.items->dimensions.extents[0],
             columns = value.items->dimensions.extents[1];
    result.items->dimensions.extents[0] = columns;
    result.items->dimensions.extents[1] = rows;
    for (uint32_t i = 0; i < value.items->count; i++) {
        uint32_t block = value.items->count / (rows * columns), at = i / block;
        result.items->at[(at % columns * rows + at / columns) * block + i % block] =
            value.items->at[i];
    }
    return result;
}

/* Folds the first `levels` dimensions of an array away. */
static qd_value reduce(qd_flattener *f, qd_op op, qd_value values, uint32_t levels) {
    if (values.items->count == 0)
        return neutral_of(op);
    qd_value result = qd_subarray(f, values, levels, 0);
    uint32_t width = qd_count_of(result), count = values.items->count / width;
    qd_items *column = qd_new_vector(f, count).items;
    bool is_ordering = op == QD_OP_MIN || op == QD_OP_MAX;
    for (uint32_t k = 0; k < width; k++) {
        for (uint32_t i = 0; i < count; i++) {
            column->at[i] = values.items->at[i * width + k];
            if (op != QD_OP_ADD || column->at[i].kind != QD_RECORD)
                qd_need_type(f, column->at[i], is_ordering ? values.items->at[0].type : QD_REAL);
        }
        *(result.kind == QD_ARRAY ? &result.items->at[k] : &result) =
            op == QD_OP_ADD ? qd_sum_of(f, column->at, count) : qd_fold(f, op, column->at, count);
    }
    return result;
}

static qd_value reduce_argument(qd_flattener *f, qd_op op, const qd_syntax *argument) {
    if (argument->kind == QD_SYNTAX_COMPREHENSION && !argument->is_braced) {
        uint32_t levels = qd_syntax_count(argument->items->next);
        return reduce(f, op, qd_join_levels(f, qd_comprehend(f, argument), levels), levels);
    }
    qd_value values = qd_value_of(f, argument);
    if (op == QD_OP_ADD && qd_count_of(values) == 0)
        return qd_zero_for(f, argument);
    return values.kind == QD_ARRAY ? reduce(f, op, values, qd_rank_of(values))
                                   : qd_need_number(f, values);
}

/* The result of a large reduction is one operand or a number, and is kept for the next iteration
 * of the loop that it stands in, unless it depends on that. */
static qd_value reduction(qd_flattener *f, qd_op op, const qd_syntax *call) {
    if (f->iterators.count == 0 || f->at.is_direct || f->at.activation || f->at.unit)
        return reduce_argument(f, op, call->items);
    const uintptr_t key[] = {(uintptr_t)call, (uintptr_t)f->at.scope, f->at.element};
    qd_value *kept = qd_map_find(&f->reductions, key, sizeof key);
    if (kept && kept->kind == QD_KNOWN)
        return *kept;
    if (kept)
        return qd_leaf_value(f, QD_OP_OPERAND, kept->scalar, kept->type, kept->variability);
    size_t reach = f->reach;
    f->reach = SIZE_MAX;
    qd_value result = reduce_argument(f, op, call->items);
    qd_term term = result.kind == QD_TERM ? qd_term_of(&f->graph, result.term) : (qd_term){0};
    if (f->reach > f->iterators.count && (result.kind == QD_KNOWN || term.op == QD_OP_OPERAND)) {
        kept = qd_map_add(&f->reader, &f->reductions, key, sizeof key, sizeof *kept);
        *kept = result;
        if (result.kind == QD_TERM) {
            kept->kind = QD_SCALAR;
            kept->scalar = term.inputs[0];
        }
    }
    f->reach = reach < f->reach ? reach : f->reach;
    return result;
}

static qd_value extreme(qd_flattener *f, qd_op op, const qd_syntax *call) {
    if (!call->items->next)
        return reduction(f, op, call);
    qd_value a = qd_value_of(f, call->items), b = qd_value_of(f, call->items->next);
    return qd_calculate2(f, op, qd_need_type(f, a, a.type), qd_need_type(f, b, a.type));
}

const qd_builtin qd_array_builtins[] = {
    {"size", 1, 2, .special = size},
    {"ndims", 1, 1, .special = rank},
    {"fill", 2, QD_ANY_NUMBER, .special = fill},
    {"zeros", 1, QD_ANY_NUMBER, .special = neutrals, .op = QD_OP_ADD},
    {"ones", 1, QD_ANY_NUMBER, .special = neutrals, .op = QD_OP_MULTIPLY},
    {"array", 1, QD_ANY_NUMBER, .special = array},
    {"cat", 2, QD_ANY_NUMBER, .special = concatenation},
    {"scalar", 1, 1, .special = scalar},
    {"vector", 1, 1, .special = vector},
    {"matrix", 1, 1, .special = matrix},
    {"transpose", 1, 1, .special = transpose},
    {"sum", 1, 1, .special = reduction, .op = QD_OP_ADD},
    {"product", 1, 1, .special = reduction, .op = QD_OP_MULTIPLY},
    {"min", 1, 2, .special = extreme, .op = QD_OP_MIN},
    {"max", 1, 2, .special = extreme, .op = QD_OP_MAX},
    {0},
};
