/* Modelica's operators, on scalars and arrays. */
#include "flatten/flattener.h"

enum {
    LONGEST_STRING = 1 << 16
};

static qd_value compare(qd_flattener *f, qd_operator joint, qd_value a, qd_value b) {
    if (a.kind == QD_TEXT && b.kind == QD_TEXT) {
        int order = strcmp(qd_known_text(f, a), qd_known_text(f, b));
        a = qd_known(QD_INTEGER, order);
        b = qd_known(QD_INTEGER, 0);
    }
    qd_need_type(f, a, a.type);
    qd_need_type(f, b, a.type);
    qd_need_same_enumeration(f, a, b);
    switch (joint) {
    case QD_BELOW: return qd_calculate2(f, QD_OP_LESS, a, b);
    case QD_AT_MOST: return qd_calculate2(f, QD_OP_LESS_EQUAL, a, b);
    case QD_ABOVE: return qd_calculate2(f, QD_OP_LESS, b, a);
    case QD_AT_LEAST: return qd_calculate2(f, QD_OP_LESS_EQUAL, b, a);
    case QD_SAME: return qd_calculate2(f, QD_OP_EQUAL, a, b);
    default: return qd_calculate1(f, QD_OP_NOT, qd_calculate2(f, QD_OP_EQUAL, a, b));
    }
}

static qd_value join_texts(qd_flattener *f, const char *a, const char *b) {
    size_t length = strlen(a) + strlen(b);
    if (length > LONGEST_STRING)
        qd_refuse(f, "this string exceeds the limit of %d bytes", LONGEST_STRING);
    qd_spend(f, (uint32_t)(length / sizeof(qd_value)));
    return qd_text_value(QD_SAY(f, "%s%s", a, b));
}

static bool is_relation(qd_operator joint) {
    return joint >= QD_BELOW && joint <= QD_DIFFERENT;
}

static qd_value combine_scalars(qd_flattener *f, qd_operator joint, qd_value a, qd_value b) {
    static const qd_op ops[] = {
        [QD_PLUS] = QD_OP_ADD,    [QD_MINUS] = QD_OP_SUBTRACT, [QD_TIMES] = QD_OP_MULTIPLY,
        [QD_OVER] = QD_OP_DIVIDE, [QD_RAISED] = QD_OP_POWER,   [QD_BOTH] = QD_OP_AND,
        [QD_EITHER] = QD_OP_OR,
    };
    if (a.kind == QD_RECORD || b.kind == QD_RECORD)
        return qd_operate_on_records(f, joint, a, b);
    if (is_relation(joint))
        return compare(f, joint, a, b);
    if (joint == QD_PLUS && a.kind == QD_TEXT && b.kind == QD_TEXT)
        return join_texts(f, a.text, b.text);
    qd_type type = joint >= QD_BOTH ? QD_BOOLEAN : QD_REAL;
    return qd_calculate2(f, ops[joint], qd_need_type(f, a, type), qd_need_type(f, b, type));
}

static qd_value combine_elements(qd_flattener *f, qd_operator joint, qd_value a, qd_value b) {
    if (a.kind == b.kind)
        qd_need_same_form(f, a, b);
    qd_value result = qd_new_like(f, a.kind == QD_ARRAY ? a : b);
    for (uint32_t i = 0; i < result.items->count; i++)
        result.items->at[i] = combine_scalars(f, joint, qd_item_of(a, i), qd_item_of(b, i));
    return result;
}

qd_value qd_sum_of(qd_flattener *f, qd_value *values, uint32_t count) {
    if (values[0].kind != QD_RECORD)
        return qd_fold(f, QD_OP_ADD, values, count);
    for (uint32_t i = 1; i < count; i++)
        values[0] = qd_operate_on_records(f, QD_PLUS, values[0], values[i]);
    return values[0];
}

static bool holds_records(qd_value value) {
    return qd_count_of(value) > 0 && qd_item_of(value, 0).kind == QD_RECORD;
}

/* Products with a known zero are left out, so that a sparse matrix gives sparse equations. */
static qd_value dot_product(qd_flattener *f, const qd_value *row, const qd_value *column,
                            size_t stride, qd_items *terms) {
    uint32_t count = 0;
    qd_spend(f, terms->count);
    for (uint32_t k = 0; k < terms->count; k++)
        if ((!qd_is_false(row[k]) && !qd_is_false(column[k * stride])) || holds_records(row[k]) ||
            holds_records(column[k * stride]))
            terms->at[count++] = combine_scalars(f, QD_TIMES, row[k], column[k * stride]);
    return count ? qd_lighten(f, qd_sum_of(f, terms->at, count)) : qd_known(QD_INTEGER, 0);
}

static qd_value multiply_matrices(qd_flattener *f, qd_value a, qd_value b) {
    qd_dimensions left = a.items->dimensions, right = b.items->dimensions, outer = {0};
    uint32_t inner = right.extents[0];
    if (left.rank > 2 || right.rank > 2 || left.extents[left.rank - 1] != inner)
        qd_refuse(f, "%s cannot be multiplied by %s", qd_describe(f, a), qd_describe(f, b));
    if (left.rank == 2)
        qd_add_dimension(f, &outer, left.extents[0]);
    if (right.rank == 2)
        qd_add_dimension(f, &outer, right.extents[1]);
    size_t columns = right.rank == 2 ? right.extents[1] : 1;
    qd_items *product = qd_new_array(f, outer).items, *terms = qd_new_vector(f, inner).items;
    for (size_t i = 0; i < product->count; i++)
        product->at[i] = dot_product(f, a.items->at + i / columns * inner,
                                     b.items->at + (inner ? i % columns : 0), columns, terms);
    return outer.rank ? (qd_value){.kind = QD_ARRAY, .items = product} : product->at[0];
}

static qd_value raise_matrix(qd_flattener *f, qd_value matrix, qd_value exponent) {
    qd_dimensions dimensions = qd_dimensions_of(matrix);
    uint32_t size = dimensions.extents[0];
    if (dimensions.rank != 2 || size != dimensions.extents[1])
        qd_refuse(f, "'^' needs a scalar or a square matrix; '.^' raises each element");
    double power = qd_need_whole(f, qd_need_number(f, exponent), "the exponent of a matrix");
    if (power < 0 || power > QD_MAX_SCALARS)
        qd_refuse(f, "a matrix cannot be raised to the power %g", power);
    qd_value result = qd_new_like(f, matrix);
    for (uint32_t i = 0; i < result.items->count; i++)
        result.items->at[i] = qd_known(QD_INTEGER, i / size == i % size);
    for (uint32_t i = 0; i < (uint32_t)power; i++)
        result = multiply_matrices(f, result, matrix);
    return result;
}

qd_value qd_operate(qd_flattener *f, qd_operator joint, bool elementwise, qd_value a, qd_value b) {
    if (a.kind != QD_ARRAY && b.kind != QD_ARRAY)
        return combine_scalars(f, joint, a, b);
    if (elementwise)
        return combine_elements(f, joint, a, b);
    qd_value overloaded = holds_records(a) || holds_records(b)
                              ? qd_operate_on_records(f, joint, a, b)
                              : (qd_value){0};
    if (overloaded.kind != QD_NOTHING)
        return overloaded;
    if (is_relation(joint))
        qd_refuse(f, "only scalars can be compared");
    if (joint == QD_TIMES && a.kind == b.kind)
        return multiply_matrices(f, a, b);
    if (joint == QD_RAISED)
        return raise_matrix(f, a, b);
    if (joint == QD_OVER && b.kind == QD_ARRAY)
        qd_refuse(f, "'/' cannot divide by an array; './' divides by each element");
    if (joint != QD_TIMES && joint != QD_OVER)
        qd_need_same_form(f, a, b);
    return combine_elements(f, joint, a, b);
}

qd_value qd_negate(qd_flattener *f, qd_op op, qd_value value) {
    qd_value overloaded = holds_records(value)
                              ? qd_apply_overload(f, op == QD_OP_NOT ? "'not'" : "'-'", &value, 1)
                              : (qd_value){0};
    if (overloaded.kind != QD_NOTHING)
        return overloaded;
    if (value.kind != QD_ARRAY)
        return qd_calculate1(f, op, qd_need_type(f, value, op == QD_OP_NOT ? QD_BOOLEAN : QD_REAL));
    qd_value result = qd_new_like(f, value);
    for (uint32_t i = 0; i < result.items->count; i++)
        result.items->at[i] = qd_negate(f, op, value.items->at[i]);
    return result;
}

static qd_dimensions promoted(qd_flattener *f, qd_value value, uint32_t rank) {
    qd_dimensions dimensions = qd_dimensions_of(value);
    while (dimensions.rank < rank)
        qd_add_dimension(f, &dimensions, 1);
    return dimensions;
}

qd_value qd_concatenate(qd_flattener *f, uint32_t along, uint32_t rank, qd_value *parts,
                        uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        rank = qd_rank_of(parts[i]) > rank ? qd_rank_of(parts[i]) : rank;
    qd_dimensions whole = promoted(f, parts[0], rank);
    for (uint32_t i = 1; i < count; i++) {
        qd_dimensions part = promoted(f, parts[i], rank);
        part.extents[along] = whole.extents[along] += part.extents[along];
        if (!qd_same_dimensions(whole, part))
            qd_refuse(f, "%s cannot be joined to %s along dimension %u", qd_describe(f, parts[i]),
                      qd_describe(f, parts[0]), along + 1);
        qd_element_count(f, whole);
    }
    uint32_t blocks = 1;
    for (uint32_t i = 0; i < along; i++)
        blocks *= whole.extents[i];
    qd_value result = qd_new_array(f, whole), *to = result.items->at;
    for (uint32_t block = 0; block < blocks && result.items->count > 0; block++)
        for (uint32_t i = 0; i < count; i++)
            for (uint32_t k = 0, size = qd_count_of(parts[i]) / blocks; k < size; k++)
                *to++ = qd_item_of(parts[i], block * size + k);
    return result;
}
