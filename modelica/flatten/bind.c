/* Applies bindings and attributes to the scalars of variables. */
#include "flatten/flattener.h"

#include <math.h>

/* Takes the value of `count` neighbouring scalars. */
typedef void setter(qd_flattener *f, uint32_t first, uint32_t count, qd_value value);

uint32_t qd_element_in(const qd_scope *scope, const qd_class_instance *instance, uint32_t element) {
    const qd_class_instance *owner = scope->instance;
    if (owner->count <= 1)
        return 0;
    if (element == QD_NONE || !qd_is_within(instance, owner))
        return QD_NONE;
    return instance->count > 0 ? element / (instance->count / owner->count) : 0;
}

const qd_applied *qd_attribute(qd_flattener *f, const qd_class_instance *instance,
                               const char *name) {
    return qd_prevailing(f, qd_modifiers_for(f, instance->modifiers, instance, name));
}

/* 1 for the model, and one more for each component further in. Types come after all of those. */
static uint8_t level_of(const qd_applied *applied) {
    unsigned level = applied->giver->is_primitive ? QD_MAX_COMPONENT_DEPTH : 0;
    for (const qd_class_instance *outer = applied->giver; outer; outer = outer->parent)
        level += !outer->shape;
    return (uint8_t)level;
}

/* The binding of the parameter that is the whole value of a modifier, or else NULL. */
static const qd_applied *binding_behind(qd_flattener *f, const qd_applied *applied) {
    qd_interpreter_state before = qd_visit(f, applied->scope, 0);
    const qd_class_instance *named = qd_variable_named(f, applied->modifier->value);
    f->at = before;
    return named ? qd_prevailing(f, named->modifiers) : NULL;
}

/* As in "Start Value Recommended Priority" of the specification: the outermost level along the
 * chain of parameters decides, and then that of the attribute itself. */
qd_priority qd_priority_of(qd_flattener *f, const qd_class_instance *instance,
                           const char *attribute) {
    const qd_applied *applied = qd_attribute(f, instance, attribute);
    if (!applied)
        return QD_LAST_PRIORITY;
    qd_priority priority = {level_of(applied), level_of(applied)};
    /* The count ends a circle of bindings. */
    for (size_t links = 0; applied && links <= f->primitives.count; links++) {
        if (level_of(applied) < priority.level)
            priority.level = level_of(applied);
        applied = binding_behind(f, applied);
    }
    return priority;
}

static qd_value part_for(qd_flattener *f, qd_value value, const qd_class_instance *whole,
                         const qd_class_instance *instance) {
    if (!whole || instance == whole)
        return value;
    value = part_for(f, value, whole, instance->parent);
    return qd_is_piece(instance) ? qd_share_for(f, value, instance)
                                 : qd_field_of(f, value, instance->element->name);
}

qd_value qd_applied_value(qd_flattener *f, const qd_class_instance *instance,
                          const qd_applied *applied, uint32_t element) {
    f->at.scope = applied->scope;
    f->at.element = element;
    f->at.clause = applied->modifier->place;
    qd_value value = qd_value_of(f, applied->part ? applied->part : applied->modifier->value);
    f->place = applied->modifier->place;
    return part_for(f, value, applied->whole, instance);
}

/* Where an element of the instance is in the modifier's value. */
static uint32_t offset_in_value(const qd_class_instance *instance, uint32_t skipped,
                                uint32_t element) {
    uint32_t offset = 0, stride = 1;
    for (uint32_t i = instance->dimensions.rank; i-- > 0;) {
        uint32_t extent = instance->dimensions.extents[i];
        if (!(skipped >> i & 1)) {
            offset += element % extent * stride;
            stride *= extent;
        }
        element /= extent;
    }
    return offset;
}

/* A forgotten `each` is forgiven, as it can mean only one thing. */
static void check_dimensions(qd_flattener *f, const qd_class_instance *instance,
                             const qd_applied *applied, qd_value value) {
    if (value.kind != QD_ARRAY && applied->modifier != &instance->element->modifier)
        return;
    qd_dimensions spanned = {0};
    for (uint32_t i = 0; i < instance->dimensions.rank; i++)
        if (!(applied->skipped >> i & 1))
            qd_add_dimension(f, &spanned, instance->dimensions.extents[i]);
    if (!qd_same_dimensions(spanned, qd_dimensions_of(value)))
        qd_refuse(f, "'%s' needs %s here, not %s", qd_full_name(f, instance),
                  qd_describe_dimensions(f, spanned), qd_describe(f, value));
}

static void apply(qd_flattener *f, qd_class_instance *instance, const qd_applied *applied,
                  setter *set) {
    if (!applied)
        return;
    const qd_class_instance *owner = applied->scope->instance;
    uint32_t elements = qd_is_within(instance, owner) ? owner->count : 1;
    uint32_t block = instance->count / elements;
    for (uint32_t element = 0; element < elements; element++) {
        qd_tidy(f);
        qd_value value = qd_applied_value(f, instance, applied,
                                          qd_element_in(applied->scope, instance, element * block));
        check_dimensions(f, instance, applied, value);
        uint32_t first = instance->first + element * block;
        if (value.kind != QD_ARRAY)
            set(f, first, block, value);
        for (uint32_t i = 0; value.kind == QD_ARRAY && i < block; i++)
            set(f, first + i, 1, value.items->at[offset_in_value(instance, applied->skipped, i)]);
    }
}

qd_value qd_applied_element(qd_flattener *f, qd_class_instance *instance, const qd_applied *applied,
                            uint32_t element) {
    f->irregularities++;
    qd_place place = f->place;
    qd_interpreter_state before = qd_visit(f, applied->scope, 0);
    qd_value value =
        qd_applied_value(f, instance, applied, qd_element_in(applied->scope, instance, element));
    check_dimensions(f, instance, applied, value);
    f->at = before;
    f->place = place;
    return qd_item_of(value, offset_in_value(instance, applied->skipped, element));
}

qd_value qd_bound_element(qd_flattener *f, qd_class_instance *instance, uint32_t element) {
    const qd_applied *applied = qd_prevailing(f, instance->modifiers);
    if (!applied)
        applied = qd_attribute(f, instance, "start");
    if (!applied)
        qd_refuse(f, "the string '%s' has no value", qd_full_name(f, instance));
    return qd_applied_element(f, instance, applied, element);
}

static qd_value before_the_run(qd_flattener *f, uint32_t scalar, qd_value value, qd_type type) {
    if (qd_need_type(f, value, type).variability > QD_PARAMETER)
        qd_refuse(f, "this value for '%s' may depend on parameters and constants only",
                  qd_scalar_name(f, scalar));
    value = qd_convert(f, value, type, qd_owner_of(f, scalar)->enumeration);
    if (value.kind == QD_KNOWN && isnan(value.number))
        qd_refuse(f, "this value for '%s' is undefined", qd_scalar_name(f, scalar));
    return value;
}

static void set_start(qd_flattener *f, uint32_t first, uint32_t count, qd_value value) {
    value = before_the_run(f, first, value, qd_scalar_at(f, first)->type);
    qd_formula formula =
        value.kind == QD_TERM ? qd_formula_of(f, &f->flat->formulas, value) : QD_NO_FORMULA;
    for (qd_scalar *scalar = qd_scalar_at(f, first); count-- > 0; scalar++) {
        scalar->is_number = value.kind == QD_KNOWN;
        if (scalar->is_number)
            scalar->number = value.number;
        else
            scalar->start = formula;
    }
}

static void check_constant(qd_flattener *f, uint32_t scalar) {
    const qd_scalar *about = qd_scalar_at(f, scalar);
    if (about->variability != QD_CONSTANT || about->is_number)
        return;
    const qd_formulas *store = &f->flat->formulas;
    for (uint32_t i = 0; i < qd_pattern_of(store, about->start)->operand_count; i++) {
        uint32_t operand = qd_formula_operands(store, about->start)[i];
        if (qd_owner_of(f, operand) && qd_scalar_at(f, operand)->variability == QD_PARAMETER)
            qd_refuse(f, "the constant '%s' cannot depend on the parameter '%s'",
                      qd_scalar_name(f, scalar), qd_scalar_name(f, operand));
    }
}

static void set_binding(qd_flattener *f, uint32_t first, uint32_t count, qd_value value) {
    if (value.enumeration && !qd_owner_of(f, first)->enumeration &&
        value.enumeration != QD_EXTERNAL_OBJECT)
        qd_refuse(f, "'%s' is no enumeration; convert its value with Integer()",
                  qd_scalar_name(f, first));
    set_start(f, first, count, value);
    check_constant(f, first);
    for (uint32_t i = 0; i < count; i++)
        qd_scalar_at(f, first + i)->is_bound = true;
}

static void set_fixed(qd_flattener *f, uint32_t first, uint32_t count, qd_value value) {
    bool fixed = qd_need_known(f, qd_need_boolean(f, value), "the attribute 'fixed'") != 0;
    for (uint32_t i = 0; i < count; i++)
        qd_scalar_at(f, first + i)->fixed = fixed;
}

static void set_state_select(qd_flattener *f, uint32_t first, uint32_t count, qd_value value) {
    double choice = qd_need_known(f, value, "the attribute 'stateSelect'");
    if (value.type != QD_INTEGER || choice < QD_SELECT_NEVER || choice > QD_SELECT_ALWAYS)
        qd_refuse(f, "the attribute 'stateSelect' takes a value such as StateSelect.prefer");
    for (uint32_t i = 0; i < count; i++)
        qd_scalar_at(f, first + i)->state_select = (unsigned)choice & 7;
}

static void add_magnitude(qd_flattener *f, qd_magnitude_kind kind, uint32_t first, uint32_t count,
                          qd_value value) {
    qd_magnitude magnitude = {first, count, qd_formula_of(f, &f->flat->formulas, value),
                              .kind = (uint8_t)kind};
    QD_APPEND(f, &f->flat->magnitudes, magnitude);
}

static void set_nominal(qd_flattener *f, uint32_t first, uint32_t count, qd_value value) {
    add_magnitude(f, QD_NOMINAL, first, count,
                  qd_varying(before_the_run(f, first, value, QD_REAL)));
}

static void set_nominals(qd_flattener *f, qd_class_instance *instance) {
    qd_priority priority = qd_priority_of(f, instance, "nominal");
    size_t first = f->flat->magnitudes.count;
    apply(f, instance, qd_attribute(f, instance, "nominal"), set_nominal);
    for (size_t i = first; i < f->flat->magnitudes.count; i++)
        f->flat->magnitudes.items[i].priority = priority;
}

static void set_equal(qd_flattener *f, uint32_t first, uint32_t count, qd_value value) {
    for (uint32_t i = 0; i < count; i++)
        qd_equate(f, qd_scalar_value(f, first + i), value);
}

static void clamp_start(qd_flattener *f, uint32_t first, uint32_t count, qd_value bound,
                        qd_op clamp) {
    bound = before_the_run(f, first, bound, qd_scalar_at(f, first)->type);
    if (bound.kind == QD_KNOWN && (clamp == QD_OP_MAX ? bound.number <= 0 : bound.number >= 0))
        return;
    for (uint32_t scalar = first; scalar < first + count; scalar++)
        set_start(f, scalar, 1, qd_calculate2(f, clamp, bound, qd_start_value(f, scalar)));
}

static void raise_start(qd_flattener *f, uint32_t first, uint32_t count, qd_value least) {
    clamp_start(f, first, count, least, QD_OP_MAX);
}

static void lower_start(qd_flattener *f, uint32_t first, uint32_t count, qd_value most) {
    clamp_start(f, first, count, most, QD_OP_MIN);
}

/* A variable without a start value starts as near to zero as it may. */
static void set_fallback(qd_flattener *f, qd_class_instance *instance) {
    if (instance->enumeration)
        set_start(f, instance->first, instance->count, qd_known(QD_INTEGER, 1));
    apply(f, instance, qd_attribute(f, instance, "min"), raise_start);
    apply(f, instance, qd_attribute(f, instance, "max"), lower_start);
}

bool qd_has_value(const qd_scalar *about, const qd_class_instance *owner) {
    return about->variability > QD_PARAMETER || about->is_number || qd_is_present(about->start) ||
           !about->fixed || owner->assigned_initially;
}

/* A variable is computed only to a tolerance, so it gets some slack, and a warning. */
static void check_bound(qd_flattener *f, uint32_t first, uint32_t count, qd_value bound,
                        qd_operator within) {
    static const double slack = 1e-6, unbounded = 1e60;
    const qd_class_instance *owner = qd_owner_of(f, first);
    bound = qd_varying(before_the_run(f, first, bound, QD_REAL));
    if (bound.kind == QD_KNOWN && fabs(bound.number) >= unbounded)
        return;
    bool is_parameter = owner->prefixes.variability <= QD_PARAMETER, is_min = within == QD_AT_LEAST;
    if (!is_parameter) {
        qd_value size =
            qd_calculate2(f, QD_OP_MAX, qd_calculate1(f, QD_OP_ABS, bound), qd_known(QD_REAL, 1));
        qd_value margin = qd_calculate2(f, QD_OP_MULTIPLY, size, qd_known(QD_REAL, slack));
        bound = qd_calculate2(f, is_min ? QD_OP_SUBTRACT : QD_OP_ADD, bound, margin);
        add_magnitude(f, is_min ? QD_LEAST : QD_MOST, first, count, bound);
    }
    const char *complaint =
        QD_SAY(f, "'%s' is %s", qd_full_name(f, owner), is_min ? "below its min" : "above its max");
    for (uint32_t scalar = first; scalar < first + count; scalar++)
        if (qd_has_value(qd_scalar_at(f, scalar), owner))
            qd_add_check(f, is_parameter ? QD_ASSERT : QD_WARN,
                         qd_operate(f, within, false, qd_scalar_value(f, scalar), bound),
                         complaint);
}

static void check_min(qd_flattener *f, uint32_t first, uint32_t count, qd_value value) {
    check_bound(f, first, count, value, QD_AT_LEAST);
}

static void check_max(qd_flattener *f, uint32_t first, uint32_t count, qd_value value) {
    check_bound(f, first, count, value, QD_AT_MOST);
}

/* A run may be given any number for a parameter. */
static void check_literals(qd_flattener *f, const qd_class_instance *instance) {
    qd_value last = qd_known(QD_INTEGER, qd_enumeration_at(f, instance->enumeration)->count);
    f->at.clause = instance->element->place;
    check_min(f, instance->first, instance->count, qd_known(QD_INTEGER, 1));
    check_max(f, instance->first, instance->count, last);
}

static void check_attribute_names(qd_flattener *f, const qd_class_instance *instance) {
    static const char *const names[] = {"start",       "fixed",    "nominal",     "unit",
                                        "min",         "max",      "displayUnit", "quantity",
                                        "stateSelect", "unbounded"};
    for (const qd_applied *applied = instance->modifiers; applied; applied = applied->next) {
        const qd_modifier *child = applied->is_part ? NULL : applied->modifier->children;
        for (; child; child = child->next) {
            qd_spelling guess = qd_spelling_of(child->name);
            size_t i = 0;
            while (i < QD_COUNT(names) && strcmp(names[i], child->name) != 0)
                i++;
            if (i < QD_COUNT(names))
                continue;
            for (i = 0; i < QD_COUNT(names); i++)
                qd_consider_spelling(&guess, names[i]);
            qd_reject(&f->reader, child->place, "a variable has no attribute '%s'%s", child->name,
                      qd_spelling_hint(&guess).text);
        }
    }
}

static bool is_known(const qd_flattener *f, const qd_class_instance *instance) {
    for (uint32_t i = 0; i < instance->count; i++)
        if (!qd_scalar_at(f, instance->first + i)->is_number)
            return false;
    return true;
}

/* A parameter that follows from evaluated ones alone is evaluated too. */
static void bind(qd_flattener *f, qd_class_instance *instance) {
    if (instance->stage == QD_BOUND)
        return;
    if (instance->stage == QD_BINDING)
        qd_refuse(f, "the value of '%s' depends on itself", qd_full_name(f, instance));
    instance->stage = QD_BINDING;
    qd_place place = f->place;
    qd_interpreter_state before = qd_visit(f, instance->home, 0);
    qd_descend(f);
    check_attribute_names(f, instance);
    bool is_parameter = instance->prefixes.variability <= QD_PARAMETER;
    const qd_applied *binding = is_parameter ? qd_prevailing(f, instance->modifiers) : NULL;
    apply(f, instance, qd_attribute(f, instance, "fixed"), set_fixed);
    if (instance->type != QD_BOOLEAN && !is_parameter && !qd_attribute(f, instance, "start"))
        set_fallback(f, instance);
    size_t evaluations = f->evaluations;
    apply(f, instance, binding ? binding : qd_attribute(f, instance, "start"),
          binding ? set_binding : set_start);
    instance->is_evaluated |= binding && f->evaluations > evaluations && is_known(f, instance);
    f->evaluations = evaluations;
    if (!is_parameter) {
        set_nominals(f, instance);
        apply(f, instance, qd_attribute(f, instance, "stateSelect"), set_state_select);
    }
    qd_override(f, instance);
    instance->stage = QD_BOUND;
    qd_ascend(f);
    f->at = before;
    f->place = place;
}

void qd_bind(qd_flattener *f, qd_class_instance *instance) {
    f->holds++;
    bind(f, instance);
    f->holds--;
}

void qd_bind_all(qd_flattener *f, qd_class_instance *instance) {
    if (instance->is_text) {
        check_attribute_names(f, instance);
    } else if (instance->is_primitive) {
        bind(f, instance);
        f->at.is_initial = false;
        f->at.wants_events = qd_is_declared_discrete(instance);
        if (instance->prefixes.variability > QD_PARAMETER)
            apply(f, instance, qd_prevailing(f, instance->modifiers), set_equal);
        f->at.wants_events = false;
        if (instance->enumeration && !qd_is_object(instance) &&
            instance->prefixes.variability == QD_PARAMETER)
            check_literals(f, instance);
        if (instance->type != QD_BOOLEAN) {
            apply(f, instance, qd_attribute(f, instance, "min"), check_min);
            apply(f, instance, qd_attribute(f, instance, "max"), check_max);
        }
    }
    for (uint32_t i = 0; i < instance->component_count; i++)
        if (qd_exists(instance->components[i]))
            qd_bind_all(f, instance->components[i]);
}
