/* Builds instances: follows types and extends clauses, and hands modifiers down. */
#include "flatten/flattener.h"

enum {
    MAX_INSTANCES = 5000000
};

static qd_scope *new_scope(qd_flattener *f, qd_class *definition, qd_class_instance *instance,
                           qd_scope *enclosing) {
    if (++f->instance_count > MAX_INSTANCES)
        qd_refuse(f, "the model exceeds the limit of %d instances of classes", MAX_INSTANCES);
    qd_scope *scope = QD_MAKE(&f->reader, qd_scope);
    *scope = (qd_scope){.definition = definition, .instance = instance, .enclosing = enclosing};
    scope->members =
        qd_allocate(&f->reader, &f->reader.arena, definition->components.count, sizeof(void *));
    return scope;
}

qd_class_instance *qd_new_class_instance(qd_flattener *f, qd_scope *home, qd_element *element) {
    if (element->path)
        qd_load_element(f, element);
    qd_class_instance *instance = QD_MAKE(&f->reader, qd_class_instance);
    *instance = (qd_class_instance){.element = element,
                                    .parent = home ? home->instance : NULL,
                                    .home = home,
                                    .count = 1,
                                    .algorithm = QD_NONE,
                                    .reader = QD_NONE,
                                    .shadower = QD_NONE,
                                    .prefixes = element->prefixes,
                                    .is_class = element->definition != NULL};
    instance->in_model = !instance->is_class && instance->parent && instance->parent->in_model;
    return instance;
}

qd_scope *qd_open_top(qd_flattener *f, qd_class *definition, qd_scope *enclosing) {
    qd_element *element = QD_MAKE(&f->reader, qd_element);
    *element = (qd_element){.name = "", .definition = definition};
    qd_class_instance *top = qd_new_class_instance(f, NULL, element);
    top->stage = QD_OPENED;
    top->scope = new_scope(f, definition, top, enclosing);
    return top->scope;
}

static void add_extents(qd_flattener *f, qd_class_instance *instance, const qd_syntax *list,
                        qd_scope *scope) {
    qd_extent **end = &instance->extents;
    while (*end)
        end = &(*end)->next;
    for (; list; list = list->next, end = &(*end)->next) {
        f->place = list->place;
        qd_add_dimension(f, &instance->dimensions, 0);
        *end = QD_MAKE(&f->reader, qd_extent);
        **end = (qd_extent){.syntax = list, .scope = scope};
    }
}

static void add_prefixes(qd_prefixes *to, qd_prefixes from) {
    to->variability = from.variability < to->variability ? from.variability : to->variability;
    to->causality = to->causality == QD_LOCAL ? from.causality : to->causality;
    to->is_flow |= from.is_flow;
    to->is_stream |= from.is_stream;
}

static bool take_primitive_type(qd_class_instance *instance, const qd_syntax *type,
                                qd_applied *modifiers) {
    static const struct {
        const char *name;
        qd_type type;
        bool is_text, is_clock;
    } types[] = {{"Real", .type = QD_REAL},
                 {"Integer", .type = QD_INTEGER},
                 {"Boolean", .type = QD_BOOLEAN},
                 {"String", QD_REAL, .is_text = true},
                 {"Clock", QD_BOOLEAN, .is_clock = true}};
    for (size_t i = 0; !type->parts->next && i < QD_COUNT(types); i++)
        if (strcmp(type->parts->name, types[i].name) == 0) {
            instance->is_primitive = true;
            instance->is_text = types[i].is_text;
            instance->is_clock = types[i].is_clock;
            instance->type = (uint8_t)types[i].type;
            instance->modifiers = modifiers;
            return true;
        }
    return false;
}

static bool take_object_type(qd_class_instance *instance, const qd_syntax *type,
                             qd_applied *modifiers) {
    if (type->parts->next || strcmp(type->parts->name, "ExternalObject") != 0)
        return false;
    instance->is_primitive = true;
    instance->type = QD_INTEGER;
    instance->enumeration = QD_EXTERNAL_OBJECT;
    instance->prefixes.variability = QD_PARAMETER;
    instance->modifiers = modifiers;
    return true;
}

static qd_scope *base_of_class(const qd_scope *scope, const qd_class *definition) {
    qd_scope *found = NULL;
    for (qd_scope *base = scope->bases; base && !found; base = base->next_base)
        found = base->definition == definition ? base : base_of_class(base, definition);
    return found;
}

static void check_modifier_names(qd_flattener *f, qd_scope *scope, const qd_modifier *modifier) {
    for (const qd_modifier *child = modifier->children; child; child = child->next) {
        if (child->unsupported)
            qd_unsupported(f, child->place, child->unsupported);
        if (scope && !scope->instance->is_primitive && !qd_declares(f, scope, child->name))
            qd_refuse_member(f, scope->instance, child->name, child->place);
    }
}

static void open_class(qd_flattener *f, qd_scope *scope, qd_class_instance *type,
                       qd_applied *modifiers);

static qd_scope *append_base(qd_flattener *f, qd_scope *scope, const qd_element *extends,
                             qd_class *definition, qd_scope *enclosing) {
    qd_scope **end = &scope->bases;
    while (*end)
        end = &(*end)->next_base;
    qd_scope *base = *end = new_scope(f, definition, scope->instance, enclosing);
    base->derived = scope;
    base->extends = extends;
    return base;
}

static void insert_modifier(qd_flattener *f, qd_scope *scope, uint32_t position, qd_applied added) {
    qd_applied **at = &scope->modifiers;
    for (uint32_t i = 0; i < position; i++)
        at = &(*at)->next;
    added.next = *at;
    added.constrains = true;
    *at = QD_MAKE(&f->reader, qd_applied);
    **at = added;
    for (qd_scope *base = scope->bases; base; base = base->next_base)
        insert_modifier(f, base, position, added);
}

/* The modifiers that reach a repeated base go to the one that is kept, but may not contradict it.
 */
static void merge_modifiers(qd_flattener *f, qd_scope *kept, const qd_applied *added) {
    uint32_t position = 0;
    for (const qd_applied *it = kept->modifiers; it; it = it->next, position++)
        if (it->modifier == added->modifier)
            return;
    for (const qd_modifier *child = added->modifier->children; child; child = child->next)
        for (const qd_applied *it = kept->modifiers; it; it = it->next) {
            const qd_modifier *rival = qd_find_modifier(it->modifier->children, child->name);
            if (rival && it->giver == added->giver && qd_declares(f, kept, child->name) &&
                !qd_same_but_for_blanks(rival->wording, child->wording))
                qd_refuse_repetition(f, child->place, child->name);
        }
    insert_modifier(f, kept, position, *added);
}

/* A base that the instance has already is not repeated. */
static qd_scope *add_base(qd_flattener *f, qd_scope *scope, const qd_element *extends,
                          qd_class_instance *type, qd_applied *modifiers) {
    qd_class *definition = type->element->definition;
    for (const qd_scope *derived = scope; derived; derived = derived->derived)
        if (derived->type == type)
            qd_reject(&f->reader, extends->place, "'%s' extends itself", type->element->name);
    qd_scope *base =
        definition->is_short ? NULL : base_of_class(scope->instance->scope, definition);
    for (const qd_applied *it = modifiers; base && it; it = it->next)
        merge_modifiers(f, base, it);
    if (!base) {
        base = append_base(f, scope, extends, definition, type->home);
        open_class(f, base, type, modifiers);
    }
    return base;
}

/* The modifiers of a class hold for each element of an instance. */
static void append_of_class(qd_flattener *f, qd_applied **list, const qd_applied *of_class,
                            const qd_class_instance *instance) {
    for (; of_class; of_class = of_class->next) {
        while (*list)
            list = &(*list)->next;
        if (!of_class->is_part)
            qd_append_own(f, list, of_class->modifier, of_class->scope, instance);
        if (*list)
            (*list)->constrains = of_class->constrains;
    }
}

static void inherit(qd_flattener *f, qd_scope *scope, const qd_element *extends) {
    qd_class_instance *instance = scope->instance;
    const qd_class *definition = scope->definition;
    qd_scope *names = definition->is_short ? scope->enclosing : scope;
    if (extends->unsupported)
        qd_unsupported(f, extends->place, extends->unsupported);
    qd_applied *modifiers = qd_copy_applied(f, scope->modifiers);
    if (definition->redeclarations)
        qd_append_own(f, &modifiers, definition->redeclarations, scope, instance);
    qd_append_own(f, &modifiers, &extends->modifier, names, instance);
    if (definition->is_short)
        append_of_class(f, &modifiers, scope->type->constraints, instance);
    add_prefixes(&instance->prefixes, extends->prefixes);
    add_extents(f, instance, extends->dimensions, names);
    qd_scope *base = NULL;
    if (!extends->type || (!take_primitive_type(instance, extends->type, modifiers) &&
                           !take_object_type(instance, extends->type, modifiers))) {
        qd_class_instance *type =
            extends->type ? qd_find_class(f, names, extends->type) : scope->type->replaced;
        if (!type)
            qd_reject(&f->reader, extends->place, "there is no inherited class to extend");
        base = add_base(f, scope, extends, type, modifiers);
        qd_check_base(f, scope, extends, base);
    }
    check_modifier_names(f, base, &extends->modifier);
}

static void open_class(qd_flattener *f, qd_scope *scope, qd_class_instance *type,
                       qd_applied *modifiers) {
    qd_class_instance *instance = scope->instance;
    const qd_element *element = type->element;
    qd_class *definition = scope->definition;
    if (element->unsupported)
        qd_unsupported(f, element->place, element->unsupported);
    qd_check_class(f, element);
    qd_descend(f);
    append_of_class(f, &modifiers, type->class_modifiers, instance);
    if (!definition->is_short)
        append_of_class(f, &modifiers, type->constraints, instance);
    scope->type = type;
    scope->modifiers = modifiers;
    instance->is_expandable |= definition->is_expandable;
    instance->is_overdetermined |= definition->classes.count > 0 &&
                                   qd_find_element(&f->reader, definition, f->equality_constraint);
    if (definition->is_enumeration) {
        instance->is_primitive = true;
        instance->type = QD_INTEGER;
        instance->enumeration = qd_enumeration_number(f, definition, element->name);
        instance->modifiers = modifiers;
    }
    for (const qd_element *base = definition->bases.first; base; base = base->next)
        inherit(f, scope, base);
    if (definition->redeclarations)
        check_modifier_names(f, scope, definition->redeclarations);
    for (const qd_applied *outer = type->class_modifiers; outer; outer = outer->next)
        if (!outer->is_part)
            check_modifier_names(f, scope, outer->modifier);
    qd_ascend(f);
}

static void open_as(qd_flattener *f, qd_class_instance *instance, qd_class_instance *type) {
    qd_class *definition = type->element->definition;
    instance->kind = (uint8_t)definition->kind;
    instance->scope = new_scope(f, definition, instance, type->home);
    open_class(f, instance->scope, type, qd_copy_applied(f, instance->modifiers));
}

static void check_depth(qd_flattener *f, const qd_class_instance *instance) {
    int depth = 0;
    for (const qd_class_instance *outer = instance; outer; outer = outer->parent)
        if (++depth > QD_MAX_COMPONENT_DEPTH)
            qd_reject(&f->reader, instance->element->place,
                      "components within each other exceed the limit of %d levels; does '%s' "
                      "contain itself?",
                      QD_MAX_COMPONENT_DEPTH, instance->element->name);
}

static void check_outside_modifier(qd_flattener *f, qd_class_instance *instance,
                                   const qd_applied *applied) {
    const qd_modifier *modifier = applied->modifier;
    for (const qd_applied *inner = applied->next; inner && modifier->children; inner = inner->next)
        if (inner->modifier->is_final && !inner->is_part && !instance->is_primitive &&
            !inner->constrains && inner->root != applied->root)
            qd_refuse_final(f, modifier);
    check_modifier_names(f, instance->scope, modifier);
    for (const qd_modifier *child = modifier->children; child && !instance->is_primitive;
         child = child->next)
        qd_need_public(f, qd_member(f, instance->scope, child->name), child->place);
}

/* A short definition is as partial as what it names. */
static bool is_partial(const qd_scope *scope) {
    return scope->definition->is_partial ||
           (scope->definition->is_short && scope->bases && is_partial(scope->bases));
}

static void check_type(qd_flattener *f, const qd_class_instance *instance,
                       const qd_class_instance *type, qd_place place) {
    const qd_class *definition = type->element->definition;
    const qd_class_instance *parent = instance->parent;
    bool takes_function = definition->kind == QD_CLASS_FUNCTION && parent->is_class &&
                          parent->kind == QD_CLASS_FUNCTION &&
                          instance->prefixes.causality == QD_INPUT;
    bool lacks_parts = is_partial(instance->scope);
    if ((lacks_parts || definition->kind >= QD_CLASS_PACKAGE) && !takes_function)
        qd_reject(&f->reader, place, "'%s' is %s, and no component can have it as its type",
                  type->element->name, lacks_parts ? "partial" : "a package or function");
}

/* A redeclaration keeps the prefixes and dimensions that it does not give anew. */
static qd_declaration declare(qd_flattener *f, qd_class_instance *instance) {
    qd_class_instance *parent = instance->parent;
    qd_element *original = instance->element;
    qd_declaration held =
        qd_declaration_of(f, instance->home, original,
                          qd_modifiers_for(f, instance->home->modifiers, parent, original->name));
    qd_note_constraints(f, instance->home, original, &held, NULL);
    add_prefixes(&instance->prefixes, held.element->prefixes);
    if (!parent->is_class)
        add_prefixes(&instance->prefixes, parent->prefixes);
    instance->is_evaluated = original->is_evaluated || parent->is_evaluated;
    f->evaluates |= instance->is_evaluated;
    instance->dimensions.rank = parent->dimensions.rank;
    bool resizes = held.element->dimensions || held.element->type_dimensions;
    const qd_element *sized = resizes ? held.element : original;
    add_extents(f, instance, sized->dimensions, resizes ? held.scope : instance->home);
    add_extents(f, instance, sized->type_dimensions, resizes ? held.scope : instance->home);
    qd_applied **end = &instance->modifiers;
    for (*end = held.outer; *end;)
        end = &(*end)->next;
    *end = held.inner;
    return held;
}

static void finish_component(qd_flattener *f, qd_class_instance *instance,
                             const qd_applied *modifiers) {
    f->has_expandable |= instance->is_expandable;
    qd_check_component(f, instance);
    if (instance->parent->is_expandable)
        instance->prefixes.causality = QD_LOCAL;
    for (const qd_class_instance *it = instance; it && instance->is_expandable; it = it->parent)
        if (it->shape)
            qd_unsupported(f, instance->element->place,
                           "an expandable connector in an array of components that differ");
    for (; modifiers; modifiers = modifiers->next)
        if (!modifiers->is_part)
            check_outside_modifier(f, instance, modifiers);
    if (instance->is_primitive)
        qd_modify(f, instance);
}

/* It has no members of its own: they are those of its pieces. */
static void open_to_be_split(qd_flattener *f, qd_class_instance *array, qd_class_instance *type) {
    array->shape = QD_MAKE(&f->reader, qd_dimensions);
    array->type_given = array->at_hand = type;
    array->kind = (uint8_t)type->element->definition->kind;
    array->scope = new_scope(f, QD_MAKE(&f->reader, qd_class), array, array->home);
}

void qd_open_piece(qd_flattener *f, qd_class_instance *piece) {
    piece->stage = QD_OPENED;
    open_as(f, piece, piece->parent->type_given);
    check_type(f, piece, piece->parent->type_given, piece->element->place);
    finish_component(f, piece, piece->modifiers);
}

static void open_component(qd_flattener *f, qd_class_instance *instance) {
    check_depth(f, instance);
    qd_declaration held = declare(f, instance);
    const qd_syntax *name = held.element->type;
    const qd_applied *modifiers = instance->modifiers;
    instance->kind = QD_CLASS_TYPE;
    if (instance->type_given || !take_primitive_type(instance, name, instance->modifiers)) {
        qd_class_instance *type =
            instance->type_given ? instance->type_given : qd_find_class(f, held.scope, name);
        if (qd_is_to_be_split(f, instance)) {
            open_to_be_split(f, instance, type);
            return;
        }
        open_as(f, instance, type);
        check_type(f, instance, type, name->place);
    }
    finish_component(f, instance, modifiers);
}

void qd_open(qd_flattener *f, qd_class_instance *instance) {
    if (instance->stage != QD_CREATED)
        return;
    instance->stage = QD_OPENED;
    qd_place place = f->place;
    jmp_buf *retreat = f->at.retreat;
    f->place = instance->element->place;
    f->at.retreat = NULL; /* which would leave it half open */
    if (instance->is_class)
        open_as(f, instance, instance);
    else
        open_component(f, instance);
    f->at.retreat = retreat;
    f->place = place;
}

qd_class_instance *qd_open_type(qd_flattener *f, qd_scope *scope, const qd_syntax *name) {
    qd_class_instance predefined = {.is_class = true, .kind = QD_CLASS_TYPE, .stage = QD_OPENED};
    if (!take_primitive_type(&predefined, name, NULL)) {
        qd_class_instance *type = qd_renamed_by(f, qd_find_class(f, scope, name));
        qd_open(f, type);
        return type;
    }
    predefined.element = QD_MAKE(&f->reader, qd_element);
    predefined.element->name = name->parts->name;
    qd_class_instance *kept = QD_MAKE(&f->reader, qd_class_instance);
    *kept = predefined;
    return kept;
}

void qd_open_model(qd_flattener *f, qd_class_instance *model_class) {
    qd_class_instance *model = qd_new_class_instance(f, NULL, model_class->element);
    f->model = model;
    model->is_class = false;
    model->in_model = true;
    model->stage = QD_SIZED;
    open_as(f, model, model_class);
    if (model->is_primitive || model->dimensions.rank > 0)
        qd_refuse(f, "'%s' is no model that can be run", model->element->name);
}

/* It comes in a base class of its own. */
qd_class_instance *qd_add_component(qd_flattener *f, qd_class_instance *owner, qd_element element,
                                    qd_scope *names) {
    static const qd_element comes_last = {.components_before = UINT32_MAX};
    qd_list_components(f, owner);
    qd_class *definition = QD_MAKE(&f->reader, qd_class);
    qd_element *kept = QD_MAKE(&f->reader, qd_element);
    *kept = element;
    qd_add_element(&f->reader, definition, kept);
    qd_class_instance *added =
        qd_member(f, append_base(f, owner->scope, &comes_last, definition, names), element.name);
    added->position = owner->component_count++;
    qd_class_instance **components =
        qd_allocate(&f->reader, &f->reader.arena, owner->component_count, sizeof(void *));
    memcpy(components, owner->components, added->position * sizeof(void *));
    components[added->position] = added;
    owner->components = components;
    return added;
}

bool qd_is_within(const qd_class_instance *instance, const qd_class_instance *ancestor) {
    while (instance && instance != ancestor)
        instance = instance->is_class ? NULL : instance->parent;
    return instance;
}

const char *qd_full_name(qd_flattener *f, const qd_class_instance *instance) {
    const qd_class_instance *parent = instance->parent;
    if (!parent || !parent->parent)
        return instance->element->name;
    return QD_SAY(f, "%s%s%s", qd_full_name(f, parent), parent->shape ? "" : ".",
                  instance->element->name);
}
