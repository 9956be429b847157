/* Names the scalars, and lists the model's variables. */
#include "flatten/flattener.h"

enum {
    LONGEST_NAME = 256
};

static void mark_subscripts(qd_flattener *f, qd_variable *variable,
                            const qd_class_instance *instance) {
    for (; instance->parent && !instance->is_class; instance = instance->parent)
        for (uint32_t i = qd_outer_rank(instance); i < instance->dimensions.rank; i++)
            variable->subscript_at[i] = (uint32_t)strlen(qd_full_name(f, instance));
}

qd_variable qd_variable_of(qd_flattener *f, const qd_class_instance *instance) {
    qd_variable variable = {.name = qd_full_name(f, instance),
                            .unit = "",
                            .description = instance->element->description,
                            .type = instance->type,
                            .rank = instance->dimensions.rank,
                            .size = instance->count};
    memcpy(variable.extents, instance->dimensions.extents, sizeof variable.extents);
    mark_subscripts(f, &variable, instance);
    return variable;
}

const char *qd_scalar_name(qd_flattener *f, uint32_t scalar) {
    const qd_class_instance *owner = qd_owner_of(f, scalar);
    if (!owner)
        return "a part of an expression";
    if (owner->is_text)
        return qd_full_name(f, owner);
    qd_variable variable = qd_variable_of(f, owner);
    char name[LONGEST_NAME];
    qd_element_name(&variable, scalar - owner->first, name, sizeof name);
    return QD_SAY(f, "%s", name);
}

/* Only the model's own inputs and outputs, and those in its records and connectors, face out. */
static qd_causality causality_of(qd_flattener *f, const qd_class_instance *instance) {
    for (const qd_class_instance *outer = instance; outer->parent; outer = outer->parent)
        if (outer->kind == QD_CLASS_MODEL || outer->prefixes.is_protected)
            return QD_LOCAL;
    bool is_given =
        instance->prefixes.variability <= QD_PARAMETER || qd_prevailing(f, instance->modifiers);
    return instance->prefixes.causality == QD_INPUT && is_given ? QD_LOCAL
                                                                : instance->prefixes.causality;
}

/* Protection keeps a component's workings from its user. The model's own variables, with those in
 * its records and connectors, are that user's, whether protected or not. */
static bool is_hidden(const qd_class_instance *instance) {
    bool in_component = false, in_protected = false;
    for (const qd_class_instance *outer = instance; outer->parent && !outer->is_class;
         outer = outer->parent) {
        in_component |= outer->kind == QD_CLASS_MODEL;
        in_protected |= qd_is_protected(outer);
    }
    return in_component && in_protected;
}

static const char *unit_of(qd_flattener *f, const qd_class_instance *instance) {
    const qd_applied *applied = qd_attribute(f, instance, "unit");
    qd_value unit = applied ? qd_applied_value(f, instance, applied, 0) : qd_text_value("");
    unit = qd_count_of(unit) ? qd_item_of(unit, 0) : unit;
    if (applied && unit.kind != QD_TEXT)
        qd_reject(&f->reader, applied->modifier->place, "a unit must be a string");
    return qd_known_text(f, unit);
}

static void check_value(qd_flattener *f, const qd_class_instance *instance, uint32_t scalar) {
    if (instance->is_mentioned && !qd_has_value(qd_scalar_at(f, scalar), instance))
        qd_reject(&f->reader, instance->element->place, "'%s' has no value",
                  qd_scalar_name(f, scalar));
}

static const char *kept(qd_flattener *f, const char *text) {
    const char *copy = *text ? qd_arena_text(&f->flat->arena, text, strlen(text)) : "";
    qd_require_memory(&f->reader, copy);
    return copy;
}

static void declare(qd_flattener *f, const qd_class_instance *instance) {
    qd_declared declared = {qd_variable_of(f, instance), instance->first, instance->element->place,
                            qd_priority_of(f, instance, "start")};
    qd_variable *variable = &declared.variable;
    variable->name = kept(f, variable->name);
    variable->unit = kept(f, unit_of(f, instance));
    variable->description = kept(f, variable->description);
    variable->causality = causality_of(f, instance);
    variable->is_hidden = is_hidden(instance);
    for (uint32_t i = instance->first; i < instance->first + instance->count; i++) {
        check_value(f, instance, i);
        if (qd_scalar_at(f, i)->variability > variable->variability)
            variable->variability = qd_scalar_at(f, i)->variability;
    }
    QD_APPEND(f, &f->flat->variables, declared);
}

/* The QSS Solver passes over a variable that nothing mentions, and its models have some. */
static void hold_if_unused(qd_flattener *f, const qd_class_instance *instance) {
    if (!f->is_dialect || instance->is_mentioned || instance->prefixes.causality != QD_LOCAL ||
        instance->prefixes.variability <= QD_PARAMETER || qd_prevailing(f, instance->modifiers))
        return;
    for (uint32_t i = instance->first; i < instance->first + instance->count; i++) {
        qd_scalar_at(f, i)->variability = QD_PARAMETER;
        qd_scalar_at(f, i)->fixed = true;
    }
}

static void declare_all(qd_flattener *f, const qd_class_instance *instance) {
    qd_tidy(f);
    if (qd_is_object(instance) && !qd_prevailing(f, instance->modifiers))
        qd_reject(&f->reader, instance->element->place, "'%s' needs a call of its constructor",
                  instance->element->name);
    if (instance->is_primitive && !instance->is_text && !qd_is_object(instance)) {
        hold_if_unused(f, instance);
        declare(f, instance);
    }
    for (uint32_t i = 0; i < instance->component_count; i++)
        if (qd_exists(instance->components[i]))
            declare_all(f, instance->components[i]);
}

void qd_publish(qd_flattener *f) {
    qd_flat *flat = f->flat;
    declare_all(f, f->model);
    for (size_t i = 0; i < flat->scalars.count; i++)
        flat->scalars.items[i].variable = QD_NONE;
    for (uint32_t i = 0; i < flat->variables.count; i++) {
        const qd_declared *declared = &flat->variables.items[i];
        for (uint32_t k = 0; k < declared->variable.size; k++)
            flat->scalars.items[declared->first + k].variable = i;
    }
}
