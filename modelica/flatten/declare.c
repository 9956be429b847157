/* Gives components their dimensions and scalars. */
#include "flatten/connect.h"

enum {
    STEPS_PER_SCALAR = 64, /* that each adds to the budget */
};

double qd_extent_value(qd_flattener *f, const qd_syntax *syntax) {
    qd_value value = qd_value_of(f, syntax);
    f->place = syntax->place;
    if (value.kind == QD_ARRAY && qd_names_type(f, syntax))
        return value.items->count;
    return qd_need_whole(f, qd_need_number(f, value), "the size of an array");
}

/* A size written as a colon is that of the value. */
static const qd_applied *giver_of_size(qd_flattener *f, qd_class_instance *instance,
                                       uint32_t dimension) {
    const qd_applied *applied = qd_prevailing(f, instance->modifiers);
    if (!applied && instance->is_primitive)
        applied = qd_attribute(f, instance, "start");
    if (!applied || applied->skipped >> dimension & 1)
        qd_refuse(f, "'%s' needs a value to take its size from", qd_full_name(f, instance));
    return applied;
}

static double deduced_extent(qd_flattener *f, qd_class_instance *instance, uint32_t dimension,
                             uint32_t outer_element) {
    const qd_applied *applied = giver_of_size(f, instance, dimension);
    uint32_t element = qd_element_in(applied->scope, instance->parent, outer_element);
    const qd_class_instance *being_sized = f->being_sized;
    f->being_sized = instance;
    f->at.is_sizing = true;
    qd_dimensions given = qd_dimensions_of(qd_applied_value(f, instance, applied, element));
    f->at.is_sizing = false;
    f->being_sized = being_sized;
    uint32_t position = (uint32_t)__builtin_popcount(~applied->skipped & ((1U << dimension) - 1));
    if (position >= given.rank)
        qd_refuse(f, "'%s' has more dimensions than its value", qd_full_name(f, instance));
    return given.extents[position];
}

static double extent_in(qd_flattener *f, qd_class_instance *instance, qd_extent *extent,
                        uint32_t dimension, uint32_t outer_element) {
    f->place = extent->syntax->place;
    if (extent->syntax->kind == QD_SYNTAX_COLON)
        return deduced_extent(f, instance, dimension, outer_element);
    f->at.scope = extent->scope;
    f->at.element = qd_element_in(extent->scope, instance->parent, outer_element);
    qd_value literals =
        qd_names_type(f, extent->syntax) ? qd_value_of(f, extent->syntax) : (qd_value){0};
    extent->enumeration = qd_count_of(literals) ? qd_item_of(literals, 0).enumeration : 0;
    extent->is_boolean = literals.kind == QD_ARRAY && !extent->enumeration;
    return qd_extent_value(f, extent->syntax);
}

void qd_handle_unlike(qd_flattener *f, const qd_class_instance *instance) {
    qd_split_around(f, instance->parent);
    qd_unsupported(
        f, instance->element->place,
        QD_SAY(f, "an array class whose elements differ in '%s'", instance->element->name));
}

static bool is_absent(qd_flattener *f, const qd_class_instance *instance) {
    const qd_syntax *condition = instance->element->condition;
    bool absent = false;
    for (uint32_t i = 0; condition && i < instance->parent->count; i++) {
        f->at.element = i;
        qd_value present = qd_need_boolean(f, qd_value_of(f, condition));
        bool was_absent = absent;
        absent = qd_need_known(f, present, "the condition of a component") == 0;
        if (i > 0 && absent != was_absent)
            qd_handle_unlike(f, instance);
    }
    return absent;
}

/* How many neighbouring elements of the parent take a size from the same evaluation. */
static uint32_t sharers_of(qd_flattener *f, qd_class_instance *instance, const qd_extent *extent,
                           uint32_t dimension) {
    const qd_class_instance *parent = instance->parent, *source = extent->scope->instance;
    if (parent->count <= 1 || extent->syntax->kind == QD_SYNTAX_NUMBER)
        return parent->count;
    if (extent->syntax->kind == QD_SYNTAX_COLON)
        source = giver_of_size(f, instance, dimension)->scope->instance;
    return qd_is_within(parent, source) ? parent->count / source->count : parent->count;
}

static qd_dimensions dimensions_of(qd_flattener *f, qd_class_instance *instance) {
    const qd_class_instance *parent = instance->parent;
    qd_dimensions dimensions = parent->dimensions;
    for (qd_extent *extent = instance->extents; extent; extent = extent->next) {
        double size = parent->count ? extent_in(f, instance, extent, dimensions.rank, 0) : 0;
        uint32_t step = sharers_of(f, instance, extent, dimensions.rank);
        for (uint32_t i = step; i < parent->count; i += step)
            if (extent_in(f, instance, extent, dimensions.rank, i) != size)
                qd_handle_unlike(f, instance);
        qd_add_dimension(f, &dimensions, size);
        instance->dimensions.extents[dimensions.rank - 1] = (uint32_t)size;
        instance->sized_rank = (uint8_t)dimensions.rank;
    }
    return dimensions;
}

static void add_scalars(qd_flattener *f, qd_class_instance *instance) {
    qd_scalar scalar = {.variable = (uint32_t)f->primitives.count,
                        .type = instance->type,
                        .variability = instance->prefixes.variability,
                        .start = QD_NO_FORMULA};
    if (qd_is_declared_discrete(instance))
        scalar.variability = QD_DISCRETE;
    scalar.fixed = scalar.variability <= QD_PARAMETER;
    instance->first = qd_add_scalars(f, scalar, instance->count);
    QD_APPEND(f, &f->primitives, instance);
    f->budget += (int64_t)instance->count * STEPS_PER_SCALAR;
}

static void fill(qd_flattener *f, qd_class_instance *instance) {
    instance->is_changing = qd_is_changing_string(f, instance);
    if (instance->shape)
        qd_split(f, instance);
    else if (instance->is_changing)
        qd_add_strings(f, instance);
    else if (instance->is_primitive && !instance->is_text)
        add_scalars(f, instance);
}

/* A modifier of what only stands for another component would be lost. */
static void note_outer(qd_flattener *f, const qd_class_instance *instance) {
    const qd_element *element = instance->element;
    qd_inner_for(f, instance);
    QD_APPEND(f, &f->obligations, (qd_obligation){.outer = instance});
    const qd_modifier *own = &element->modifier, *lost = own->value || own->children ? own : NULL;
    for (const qd_applied *it =
             qd_modifiers_for(f, instance->home->modifiers, instance->parent, element->name);
         it; it = it->next)
        lost = it->is_part || it->modifier->redeclaration ? lost : it->modifier;
    if (lost && !element->is_inner)
        qd_reject(&f->reader, lost->place, "'%s' is outer; modify the inner one in its place",
                  element->name);
}

void qd_size(qd_flattener *f, qd_class_instance *instance) {
    if (instance->stage >= QD_SIZED || instance->is_class)
        return;
    if (instance->stage == QD_SIZING)
        qd_refuse(f, "the size of '%s' depends on itself", qd_full_name(f, instance));
    qd_size(f, instance->parent);
    qd_place place = f->place;
    f->place = instance->element->place;
    qd_interpreter_state before = qd_visit(f, instance->home, 0);
    qd_descend(f);
    uint8_t stage = instance->stage;
    instance->stage = QD_SIZING;
    instance->is_absent = is_absent(f, instance);
    if (!instance->is_absent && instance->element->is_outer) {
        note_outer(f, instance);
        instance->is_absent = !instance->element->is_inner;
    }
    instance->stage = stage;
    if (!instance->is_absent) {
        qd_open(f, instance);
        instance->stage = QD_SIZING;
        instance->dimensions = dimensions_of(f, instance);
        f->place = instance->element->place;
        instance->count = qd_element_count(f, instance->dimensions);
        fill(f, instance);
    }
    instance->stage = QD_SIZED;
    qd_ascend(f);
    f->at = before;
    f->place = place;
}

void qd_size_all(qd_flattener *f, qd_class_instance *instance) {
    qd_tidy(f);
    if (qd_awaits_size(f, instance))
        return;
    qd_size(f, instance);
    if (!qd_exists(instance))
        return;
    qd_list_components(f, instance);
    for (uint32_t i = 0; i < instance->component_count; i++)
        qd_size_all(f, instance->components[i]);
}
