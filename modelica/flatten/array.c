/* Values with items: arrays and records. */
#include "flatten/flattener.h"

qd_value qd_new_items(qd_flattener *f, qd_value_kind kind, uint32_t count) {
    qd_spend(f, count + 4);
    size_t words = (sizeof(qd_items) + count * sizeof(qd_value)) / sizeof(double);
    qd_items *items = qd_allocate(&f->reader, &f->scratch, words, sizeof(double));
    items->count = count;
    return (qd_value){.kind = (uint8_t)kind, .items = items};
}

qd_value qd_new_array(qd_flattener *f, qd_dimensions dimensions) {
    qd_value array = qd_new_items(f, QD_ARRAY, qd_element_count(f, dimensions));
    array.items->dimensions = dimensions;
    return array;
}

qd_value qd_new_vector(qd_flattener *f, uint32_t count) {
    return qd_new_array(f, (qd_dimensions){1, {count}});
}

qd_value qd_new_like(qd_flattener *f, qd_value model) {
    qd_value like = qd_new_items(f, model.kind, model.items->count);
    *like.items = *model.items;
    return like;
}

qd_value qd_copy_value(qd_flattener *f, qd_value value) {
    if (!qd_has_items(value))
        return value;
    qd_value copy = qd_new_like(f, value);
    for (uint32_t i = 0; i < copy.items->count; i++)
        copy.items->at[i] = qd_copy_value(f, value.items->at[i]);
    return copy;
}

static _Noreturn void refuse_size(qd_flattener *f) {
    qd_refuse(f, "this array exceeds the limit of %d elements", QD_MAX_SCALARS);
}

void qd_add_dimension(qd_flattener *f, qd_dimensions *dimensions, double extent) {
    if (dimensions->rank == QD_MAX_RANK)
        qd_refuse(f, "this array exceeds the limit of %d dimensions", QD_MAX_RANK);
    if (extent < 0)
        qd_refuse(f, "the size of an array cannot be %g", extent);
    if (extent > QD_MAX_SCALARS)
        refuse_size(f);
    dimensions->extents[dimensions->rank++] = (uint32_t)extent;
}

uint32_t qd_element_count(qd_flattener *f, qd_dimensions dimensions) {
    /* An empty array's other dimensions count too, so that any product of extents is safe. */
    uint64_t count = 1, bound = 1;
    for (uint32_t i = 0; i < dimensions.rank; i++) {
        count *= dimensions.extents[i];
        bound *= dimensions.extents[i] ? dimensions.extents[i] : 1;
        if (bound > QD_MAX_SCALARS)
            refuse_size(f);
    }
    return (uint32_t)count;
}

bool qd_same_dimensions(qd_dimensions a, qd_dimensions b) {
    return a.rank == b.rank && memcmp(a.extents, b.extents, a.rank * sizeof *a.extents) == 0;
}

static bool same_components(const qd_class_instance *a, const qd_class_instance *b) {
    if (a->component_count != b->component_count)
        return false;
    for (uint32_t i = 0; i < a->component_count; i++)
        if (a->components[i]->element->name != b->components[i]->element->name)
            return false;
    return true;
}

bool qd_same_form(qd_value a, qd_value b) {
    if (!qd_has_items(a) || !qd_has_items(b) || a.kind != b.kind)
        return !qd_has_items(a) && !qd_has_items(b);
    if (a.kind == QD_RECORD)
        return same_components(a.items->record, b.items->record);
    return qd_same_dimensions(a.items->dimensions, b.items->dimensions);
}

void qd_need_same_form(qd_flattener *f, qd_value a, qd_value b) {
    if (!qd_same_form(a, b))
        qd_refuse(f, "%s does not match %s", qd_describe(f, a), qd_describe(f, b));
}

qd_value qd_join_items(qd_flattener *f, qd_value array) {
    const qd_items *parts = array.items;
    if (parts->count == 0)
        return array;
    for (uint32_t i = 1; i < parts->count; i++) {
        if (f->being_sized && !qd_same_form(parts->at[0], parts->at[i]))
            qd_split_around(f, f->being_sized->parent);
        qd_need_same_form(f, parts->at[0], parts->at[i]);
    }
    if (parts->at[0].kind != QD_ARRAY)
        return array;
    const qd_items *first = parts->at[0].items;
    qd_dimensions dimensions = parts->dimensions;
    for (uint32_t i = 0; i < first->dimensions.rank; i++)
        qd_add_dimension(f, &dimensions, first->dimensions.extents[i]);
    qd_value joined = qd_new_array(f, dimensions);
    for (size_t i = 0; i < parts->count; i++)
        memcpy(joined.items->at + i * first->count, parts->at[i].items->at,
               first->count * sizeof(qd_value));
    return joined;
}

qd_value qd_join_levels(qd_flattener *f, qd_value array, uint32_t levels) {
    for (uint32_t i = 0; levels > 1 && i < array.items->count; i++)
        array.items->at[i] = qd_join_levels(f, array.items->at[i], levels - 1);
    return qd_join_items(f, array);
}

qd_value qd_subarray(qd_flattener *f, qd_value array, uint32_t rank, uint32_t index) {
    qd_dimensions all = qd_dimensions_of(array), rest = {0};
    if (rank == all.rank)
        return qd_item_of(array, index);
    for (uint32_t i = rank; i < all.rank; i++)
        qd_add_dimension(f, &rest, all.extents[i]);
    qd_value part = qd_new_array(f, rest);
    size_t count = part.items->count;
    memcpy(part.items->at, array.items->at + index * count, count * sizeof(qd_value));
    return part;
}

qd_value *qd_find_field(qd_flattener *f, qd_value record, const char *name) {
    if (record.kind != QD_RECORD)
        qd_refuse(f, "expected a record with the component '%s', not %s", name,
                  qd_describe(f, record));
    const qd_class_instance *definition = record.items->record;
    for (uint32_t i = 0; i < definition->component_count; i++)
        if (definition->components[i]->element->name == name)
            return &record.items->at[i];
    qd_refuse_member(f, definition, name, f->place);
}

qd_value qd_field_of(qd_flattener *f, qd_value value, const char *name) {
    if (value.kind != QD_ARRAY)
        return *qd_find_field(f, value, name);
    qd_value fields = qd_new_like(f, value);
    for (uint32_t i = 0; i < fields.items->count; i++)
        fields.items->at[i] = *qd_find_field(f, value.items->at[i], name);
    return qd_join_items(f, fields);
}

qd_value qd_as_assigned(qd_flattener *f, qd_value value) {
    qd_value copy = qd_has_items(value) ? qd_new_like(f, value) : value;
    copy.is_unset = false;
    for (uint32_t i = 0; qd_has_items(value) && i < value.items->count; i++)
        copy.items->at[i] = qd_as_assigned(f, value.items->at[i]);
    return copy;
}

void qd_count_scalars(qd_census *census, qd_value value) {
    uint64_t hash = census->hash;
    for (uint32_t i = 0; qd_has_items(value) && i < value.items->count; i++)
        qd_count_scalars(census, value.items->at[i]);
    if (value.kind == QD_ARRAY)
        census->hash = qd_hash_mix(hash, value.items->count);
    else if (qd_is_function(value))
        census->hash = qd_hash_mix(census->hash, (uintptr_t)value.items->record);
    else if (value.kind == QD_KNOWN && value.type != QD_REAL)
        census->hash = qd_hash_mix(hash, qd_bits_of(value.number));
    census->all += value.kind == QD_KNOWN || value.kind == QD_TERM;
    census->terms += value.kind == QD_TERM;
    census->continuous += value.kind == QD_TERM && value.variability == QD_CONTINUOUS;
}

const char *qd_describe_dimensions(qd_flattener *f, qd_dimensions dimensions) {
    if (dimensions.rank == 0)
        return "a scalar";
    const char *text = "an array of size [";
    for (uint32_t i = 0; i < dimensions.rank; i++)
        text =
            QD_SAY(f, "%s%u%s", text, dimensions.extents[i], i + 1 < dimensions.rank ? ", " : "]");
    return text;
}

const char *qd_describe(qd_flattener *f, qd_value value) {
    switch (value.kind) {
    case QD_NOTHING: return "something without a value";
    case QD_STRING: return "a string that changes";
    case QD_TEXT: return "a string";
    case QD_ARRAY: return qd_describe_dimensions(f, value.items->dimensions);
    case QD_RECORD:
        return QD_SAY(f, "the %s '%s'",
                      value.items->record->kind == QD_CLASS_FUNCTION ? "function" : "components of",
                      value.items->record->element->name);
    case QD_KNOWN:
    case QD_TERM: return value.type == QD_BOOLEAN ? "a Boolean" : "a number";
    default: return "a scalar";
    }
}
