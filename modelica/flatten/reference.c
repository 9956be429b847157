/* Names with subscripts to addresses. */
#include "flatten/flattener.h"

#include <math.h>

/* What a subscript selects: all if it is QD_NOTHING, else one element or a vector of them. */
typedef struct axis {
    qd_value index;
    uint32_t extent, stride;
} axis;

/* Elements are those of `instance` if it is set, and else the items of `array`. */
typedef struct selection {
    qd_class_instance *instance;
    qd_value array;
    bool gives_cells, gives_positions;
    uint32_t rank;
    axis axes[QD_MAX_RANK];
} selection;

static qd_value cell_address(qd_value *cell) {
    return (qd_value){.kind = QD_CELL, .cell = cell};
}

static qd_value checked_index(qd_flattener *f, qd_value index, uint32_t extent, const char *name) {
    if (index.type == QD_BOOLEAN && !qd_has_items(index))
        index = qd_choose(f, index, qd_known(QD_INTEGER, 2), qd_known(QD_INTEGER, 1));
    index = qd_settle(f, qd_need_number(f, index));
    if (index.kind == QD_TERM && index.type != QD_INTEGER)
        qd_refuse(f, "a subscript must be an Integer");
    if (index.kind == QD_TERM)
        return index;
    if (index.number != floor(index.number) && !f->at.is_dead_end)
        qd_refuse(f, "a subscript must be a whole number, not %.15g", index.number);
    if (index.number >= 1 && index.number <= extent)
        return index;
    qd_dead_end(f, QD_SAY(f, "the subscript %.15g is out of the range 1:%u of %s", index.number,
                          extent, name));
    return qd_known(QD_INTEGER, 1);
}

static qd_value index_of(qd_flattener *f, const qd_syntax *subscript, uint32_t extent,
                         const char *name) {
    uint32_t end = f->at.end;
    f->at.end = extent;
    qd_value index = qd_value_of(f, subscript);
    f->at.end = end;
    if (qd_rank_of(index) != 1)
        return checked_index(f, index, extent, name);
    qd_value list = qd_new_like(f, index);
    for (uint32_t i = 0; i < list.items->count; i++) {
        list.items->at[i] = checked_index(f, index.items->at[i], extent, name);
        qd_need_known(f, list.items->at[i], "a vector of subscripts");
    }
    return list;
}

static void add_axes(qd_flattener *f, selection *chosen, const qd_dimensions *dimensions,
                     uint32_t from, const qd_syntax *subscript, const char *name) {
    for (uint32_t i = from; i < dimensions->rank; i++) {
        axis *next = &chosen->axes[chosen->rank++];
        *next = (axis){.extent = dimensions->extents[i]};
        if (subscript && subscript->kind != QD_SYNTAX_COLON)
            next->index = index_of(f, subscript, next->extent, name);
        subscript = subscript ? subscript->next : NULL;
    }
    if (subscript)
        qd_reject(&f->reader, subscript->place, "too many subscripts: %s has %u dimensions", name,
                  dimensions->rank - from);
}

static qd_value address_of_element(qd_flattener *f, qd_class_instance *instance, uint32_t element) {
    instance->is_mentioned = true;
    if (instance->is_changing)
        return (qd_value){.kind = QD_STRING, .scalar = instance->first + element};
    if (instance->is_text)
        return qd_bound_element(f, instance, element);
    if (instance->is_primitive)
        return (qd_value){.kind = QD_SCALAR, .scalar = instance->first + element};
    qd_list_components(f, instance);
    qd_value record = qd_new_items(f, QD_RECORD, instance->component_count);
    record.items->record = instance;
    for (uint32_t i = 0; i < instance->component_count; i++)
        record.items->at[i] = qd_address_in(f, instance->components[i], element);
    return record;
}

/* Subscripts that are known only at run time, from `first_axis` on, make choices. */
static qd_value address_at(qd_flattener *f, const selection *chosen, uint32_t offset,
                           uint32_t first_axis) {
    for (uint32_t i = first_axis; i < chosen->rank; i++) {
        const axis *open = &chosen->axes[i];
        if (open->index.kind != QD_TERM)
            continue;
        qd_value choice = qd_new_items(f, QD_CHOICE, open->extent + 1);
        choice.items->at[0] = open->index;
        for (uint32_t k = 0; k < open->extent; k++)
            choice.items->at[k + 1] = address_at(f, chosen, offset + k * open->stride, i + 1);
        return choice;
    }
    if (chosen->instance)
        return address_of_element(f, chosen->instance, offset);
    if (chosen->gives_positions)
        return qd_known(QD_INTEGER, offset);
    qd_value *item = &chosen->array.items->at[offset];
    return chosen->gives_cells ? cell_address(item) : qd_varying(*item);
}

static bool is_sliced(const axis *along) {
    return along->index.kind == QD_NOTHING || along->index.kind == QD_ARRAY;
}

static uint32_t slice_length(const axis *along) {
    return along->index.kind == QD_ARRAY ? along->index.items->count : along->extent;
}

static uint32_t slice_offset(const selection *chosen, uint32_t item) {
    uint32_t offset = 0;
    for (uint32_t i = chosen->rank; i-- > 0;) {
        const axis *along = &chosen->axes[i];
        if (!is_sliced(along))
            continue;
        uint32_t position = item % slice_length(along);
        item /= slice_length(along);
        if (along->index.kind == QD_ARRAY)
            position = (uint32_t)along->index.items->at[position].number - 1;
        offset += position * along->stride;
    }
    return offset;
}

/* `outer` counts in the dimensions before those of the axes. */
static qd_value select_elements(qd_flattener *f, selection *chosen, uint32_t outer) {
    uint32_t stride = 1, offset = 0;
    for (uint32_t i = chosen->rank; i-- > 0; stride *= chosen->axes[i].extent) {
        axis *along = &chosen->axes[i];
        along->stride = stride;
        if (along->index.kind == QD_KNOWN)
            offset += ((uint32_t)along->index.number - 1) * stride;
    }
    offset += outer * stride;
    qd_dimensions dimensions = {0};
    for (uint32_t i = 0; i < chosen->rank; i++)
        if (is_sliced(&chosen->axes[i]))
            dimensions.extents[dimensions.rank++] = slice_length(&chosen->axes[i]);
    /* Only a dead end selects from an empty array. */
    qd_value undefined = qd_known(QD_REAL, NAN);
    if (dimensions.rank == 0)
        return stride ? address_at(f, chosen, offset, 0) : undefined;
    qd_value slice = qd_new_array(f, dimensions);
    for (uint32_t i = 0; i < slice.items->count; i++)
        slice.items->at[i] =
            stride ? address_at(f, chosen, offset + slice_offset(chosen, i), 0) : undefined;
    return slice;
}

static qd_value follow_pieces(qd_flattener *f, qd_class_instance *array, qd_identifier *part,
                              bool is_foreign);

qd_value qd_address_in(qd_flattener *f, qd_class_instance *instance, uint32_t element) {
    qd_size(f, instance);
    if (instance->is_absent)
        return (qd_value){0};
    if (instance->shape)
        return follow_pieces(f, instance, &(qd_identifier){.name = ""}, false);
    selection chosen = {.instance = instance};
    add_axes(f, &chosen, &instance->dimensions, qd_outer_rank(instance), NULL, "");
    return select_elements(f, &chosen, element);
}

static qd_value subscript_of(qd_flattener *f, qd_value value, const qd_syntax *subscripts,
                             const char *name) {
    selection chosen = {.gives_cells = value.kind == QD_CELL};
    chosen.array = chosen.gives_cells ? *value.cell : value;
    qd_dimensions dimensions = qd_dimensions_of(chosen.array);
    add_axes(f, &chosen, &dimensions, 0, subscripts, name);
    return chosen.rank ? select_elements(f, &chosen, 0) : value;
}

qd_value qd_subscript(qd_flattener *f, qd_value array, const qd_syntax *subscripts) {
    return subscript_of(f, array, subscripts, "this array");
}

static qd_value subscripted(qd_flattener *f, qd_value value, const qd_identifier *part) {
    return part->subscripts ? subscript_of(f, value, part->subscripts, part->name) : value;
}

/* A further part of a name that starts with an iterator or a function's variable. */
static qd_value field_of(qd_flattener *f, qd_value value, const qd_identifier *part) {
    if (value.kind == QD_CELL && value.cell->kind == QD_ARRAY)
        value = subscript_of(f, value, NULL, "");
    if (value.kind == QD_ARRAY || value.kind == QD_CHOICE) {
        qd_value fields = qd_new_like(f, value);
        for (uint32_t i = 0; i < fields.items->count; i++) {
            qd_value item = value.items->at[i];
            bool is_index = value.kind == QD_CHOICE && i == 0;
            item = is_index ? item : field_of(f, item, part);
            fields.items->at[i] = item.kind == QD_CELL ? subscript_of(f, item, NULL, "") : item;
        }
        return value.kind == QD_ARRAY ? qd_join_items(f, fields) : fields;
    }
    f->place = part->place;
    qd_value *field = qd_find_field(f, value.kind == QD_CELL ? *value.cell : value, part->name);
    return subscripted(f, value.kind == QD_CELL ? cell_address(field) : *field, part);
}

static qd_value follow_value(qd_flattener *f, qd_value value, const qd_identifier *part) {
    value = subscripted(f, value, part);
    while ((part = part->next))
        value = field_of(f, value, part);
    return value;
}

/* Of an enumeration, or for 0, of Boolean. */
static qd_value values_of_type(qd_flattener *f, uint16_t enumeration) {
    qd_type type = enumeration ? QD_INTEGER : QD_BOOLEAN;
    uint32_t count = enumeration ? qd_enumeration_at(f, enumeration)->count : 2;
    qd_value values = qd_new_vector(f, count);
    for (uint32_t i = 0; i < count; i++)
        values.items->at[i] =
            qd_enumerated(qd_varying(qd_known(type, i + (type != QD_BOOLEAN))), enumeration);
    return values;
}

static qd_value value_of_class(qd_flattener *f, qd_class_instance *instance) {
    qd_open(f, instance);
    if (instance->kind == QD_CLASS_FUNCTION && !instance->is_primitive)
        return qd_function_value(f, instance);
    if (!instance->enumeration && !(instance->is_primitive && instance->type == QD_BOOLEAN))
        qd_refuse(f, "'%s' is a class, and has no value", instance->element->name);
    return values_of_type(f, instance->enumeration);
}

/* The instance's own axes are the last that have been chosen. */
static void check_enumerations(qd_flattener *f, const selection *chosen,
                               const qd_class_instance *instance) {
    const axis *along =
        chosen->axes + chosen->rank - (instance->dimensions.rank - qd_outer_rank(instance));
    for (const qd_extent *extent = instance->extents; extent; extent = extent->next, along++)
        if (extent->enumeration)
            qd_need_same_enumeration(f, (qd_value){.enumeration = extent->enumeration},
                                     along->index);
}

/* The element of `owner` that the present expression belongs to, or that has called it. */
static uint32_t element_at_hand(const qd_flattener *f, const qd_scope *owner) {
    uint32_t element = qd_element_in(owner, f->at.scope->instance, f->at.element);
    return element == QD_NONE ? qd_element_in(owner, f->at.caller, f->at.caller_element) : element;
}

static bool hold_the_same(qd_flattener *f, qd_value a, qd_value b) {
    if (!qd_has_items(a))
        return qd_is_identical(qd_settle(f, qd_read(f, a)), qd_settle(f, qd_read(f, b)));
    for (uint32_t i = a.kind == QD_CHOICE; i < a.items->count; i++)
        if (!hold_the_same(f, a.items->at[i], b.items->at[i]))
            return false;
    return true;
}

static qd_value select_from_any(qd_flattener *f, selection *chosen,
                                const qd_class_instance *member) {
    qd_value first = select_elements(f, chosen, 0);
    for (uint32_t i = 1; i < member->parent->count; i++)
        if (!hold_the_same(f, first, select_elements(f, chosen, i)))
            qd_handle_unlike(f, member);
    return first;
}

/* Only constants are seen through a class, or from within a class that is defined further in. */
static qd_value follow_instance(qd_flattener *f, qd_class_instance *instance, qd_identifier *part,
                                bool is_foreign) {
    const qd_class_instance *head = instance;
    uint32_t outer = element_at_hand(f, instance->home);
    selection chosen; /* not cleared as a whole, which would take longer than the rest */
    chosen.rank = 0;
    for (;; part = part->next, instance = qd_look_into(f, instance, part)) {
        f->place = part->place;
        if (part->is_outer) {
            is_foreign = false;
            head = instance;
            outer = element_at_hand(f, instance->home);
            chosen.rank = 0;
        }
        if (instance->is_class) {
            is_foreign = true;
            outer = chosen.rank = 0;
        } else if (!instance->element->type) {
            return qd_enumerated(qd_known(QD_INTEGER, instance->element->index + 1),
                                 instance->parent->enumeration);
        } else {
            qd_size(f, instance);
            if (instance->is_absent)
                return (qd_value){0};
            if (instance->shape)
                return follow_pieces(f, instance, part, is_foreign);
            add_axes(f, &chosen, &instance->dimensions, qd_outer_rank(instance), part->subscripts,
                     part->name);
            check_enumerations(f, &chosen, instance);
        }
        if (!part->next)
            break;
    }
    if (instance->is_class)
        return value_of_class(f, instance);
    if (is_foreign && instance->prefixes.variability != QD_CONSTANT)
        qd_reject(&f->reader, part->place,
                  "'%s' belongs to another class, whose constants alone can be used here",
                  part->name);
    chosen.instance = instance;
    return outer == QD_NONE ? select_from_any(f, &chosen, head)
                            : select_elements(f, &chosen, outer);
}

/* `positions` are those of the pieces, in the arrays and choices that the subscripts have made. */
static qd_value follow_positions(qd_flattener *f, qd_class_instance *array, qd_value positions,
                                 qd_identifier *rest, bool is_foreign) {
    if (qd_has_items(positions)) {
        qd_value found = qd_new_like(f, positions);
        for (uint32_t i = 0; i < found.items->count; i++) {
            qd_value item = positions.items->at[i];
            bool is_index = positions.kind == QD_CHOICE && i == 0;
            found.items->at[i] =
                is_index ? item : follow_positions(f, array, item, rest, is_foreign);
        }
        return found.kind == QD_ARRAY ? qd_join_items(f, found) : found;
    }
    if (isnan(positions.number))
        return positions;
    qd_class_instance *piece = array->at_hand = array->components[(size_t)positions.number];
    qd_size(f, piece);
    return rest ? follow_instance(f, qd_look_into(f, piece, rest), rest, is_foreign)
                : qd_address_in(f, piece, 0);
}

static qd_value follow_pieces(qd_flattener *f, qd_class_instance *array, qd_identifier *part,
                              bool is_foreign) {
    selection chosen = {.gives_positions = true};
    f->irregularities++;
    add_axes(f, &chosen, array->shape, 0, part->subscripts, part->name);
    return follow_positions(f, array, select_elements(f, &chosen, 0), part->next, is_foreign);
}

static const qd_value *iterator_named(qd_flattener *f, const qd_syntax *name) {
    for (size_t i = f->iterators.count; i-- > f->at.first_iterator;)
        if (f->iterators.items[i].name == name->parts->name && !name->is_global) {
            f->reach = i + 1 < f->reach ? i + 1 : f->reach;
            f->irregularities += qd_has_items(f->iterators.items[i].value);
            return &f->iterators.items[i].value;
        }
    return NULL;
}

static qd_value predefined(qd_flattener *f, const qd_identifier *part) {
    bool is_plain = !part->next && !part->subscripts;
    if (is_plain && strcmp(part->name, "Boolean") == 0)
        return values_of_type(f, 0);
    if (!is_plain || strcmp(part->name, "time") != 0)
        qd_refuse_unknown(f, f->at.scope, part);
    if (f->at.scope->instance->kind == QD_CLASS_FUNCTION)
        qd_refuse(f, "a function cannot read 'time'; make it an input");
    const qd_class *definition = f->at.scope->definition;
    if (definition->kind == QD_CLASS_RECORD || definition->kind == QD_CLASS_CONNECTOR)
        qd_refuse(f, "a %s cannot read 'time'; only a model or block can",
                  qd_class_word(definition));
    return qd_leaf_value(f, QD_OP_TIME, 0, QD_REAL, QD_CONTINUOUS);
}

qd_value qd_locate_connector(qd_flattener *f, const qd_syntax *name) {
    f->place = name->place;
    if (name->kind != QD_SYNTAX_NAME)
        qd_refuse(f, "expected the name of a variable");
    const qd_value *iterator = iterator_named(f, name);
    if (iterator)
        return follow_value(f, *iterator, name->parts);
    qd_class_instance *instance = qd_look_up(f, f->at.scope, name);
    if (!instance)
        return predefined(f, name->parts);
    qd_value *local = f->at.activation ? qd_local(f, instance) : NULL;
    return local ? follow_value(f, cell_address(local), name->parts)
                 : follow_instance(f, instance, name->parts,
                                   instance->parent != f->at.scope->instance);
}

qd_value qd_locate(qd_flattener *f, const qd_syntax *name) {
    qd_value address = qd_locate_connector(f, name);
    if (address.kind == QD_NOTHING)
        qd_refuse(f, "this component is absent, as its condition is false");
    f->place = name->place;
    return address;
}

qd_value qd_locate_target(qd_flattener *f, const qd_syntax *name) {
    if (name->kind != QD_SYNTAX_NAME)
        qd_reject(&f->reader, name->place, "only a variable can be assigned%s",
                  f->at.exits ? "" : ", as the left side of an equation in a when is");
    const qd_class_instance *instance =
        iterator_named(f, name) ? NULL : qd_look_up(f, f->at.scope, name);
    if (instance && f->at.activation && instance->prefixes.causality == QD_INPUT)
        qd_reject(&f->reader, name->place, "'%s' is an input, and cannot be assigned",
                  name->parts->name);
    if (instance && f->at.activation)
        qd_note_assignment(f, instance);
    return qd_locate(f, name);
}

/* The instance that a name without subscripts stands for, or else NULL. */
static qd_class_instance *plain_instance(qd_flattener *f, const qd_syntax *syntax) {
    if (syntax->kind != QD_SYNTAX_NAME || iterator_named(f, syntax))
        return NULL;
    qd_class_instance *instance = qd_look_up(f, f->at.scope, syntax);
    if (!instance || qd_local(f, instance))
        return NULL;
    for (qd_identifier *part = syntax->parts; !part->subscripts; part = part->next) {
        if (!part->next)
            return instance;
        qd_open(f, qd_renamed_by(f, instance));
        if (instance->shape)
            return NULL;
        instance = qd_look_into(f, instance, part->next);
    }
    return NULL;
}

bool qd_names_type(qd_flattener *f, const qd_syntax *syntax) {
    const qd_class_instance *instance = plain_instance(f, syntax);
    return instance ? instance->is_class
                    : syntax->kind == QD_SYNTAX_NAME && strcmp(syntax->parts->name, "Boolean") == 0;
}

qd_dimensions qd_dimensions_in(qd_flattener *f, const qd_syntax *syntax) {
    if (syntax->kind != QD_SYNTAX_NAME)
        return qd_dimensions_of(qd_value_of(f, syntax));
    qd_class_instance *instance = plain_instance(f, syntax);
    if (instance && !instance->is_class && instance->element->type) {
        /* As in A[:, size(A, 1)], a dimension may ask for those before it. */
        bool is_partly_sized = instance->stage == QD_SIZING && instance->sized_rank > 0;
        if (!is_partly_sized)
            qd_size(f, instance);
        if (instance->shape && !is_partly_sized)
            return *instance->shape;
        uint32_t rank = is_partly_sized ? instance->sized_rank : instance->dimensions.rank;
        qd_dimensions own = {0};
        uint32_t from = qd_outer_rank(qd_look_up(f, f->at.scope, syntax));
        for (uint32_t i = from; i < rank; i++)
            own.extents[own.rank++] = instance->dimensions.extents[i];
        return own;
    }
    qd_value address = qd_locate(f, syntax);
    return qd_dimensions_of(address.kind == QD_CELL ? *address.cell : address);
}
