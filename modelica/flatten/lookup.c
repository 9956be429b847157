/* Finds what names mean, and what a misspelt one might have. */
#include "flatten/libraries.h"

static void consider_elements(qd_spelling *guess, const qd_element_list *elements) {
    for (const qd_element *element = elements->first; element; element = element->next)
        if (element->name)
            qd_consider_spelling(guess, element->name);
}

static void consider_members(qd_spelling *guess, const qd_scope *scope) {
    consider_elements(guess, &scope->definition->components);
    consider_elements(guess, &scope->definition->classes);
    for (const qd_scope *base = scope->bases; base; base = base->next_base)
        consider_members(guess, base);
}

static void refuse_if_unsupported(qd_flattener *f, const qd_identifier *part) {
    static const char *const names[] = {"transition",   "initialState", "activeState",
                                        "ticksInState", "timeInState",  "spatialDistribution"};
    for (size_t i = 0; i < QD_COUNT(names); i++)
        if (strcmp(part->name, names[i]) == 0)
            qd_unsupported(f, part->place, QD_SAY(f, "'%s'", part->name));
}

void qd_refuse_unknown(qd_flattener *f, qd_scope *scope, const qd_identifier *part) {
    static const char *const predefined[] = {"time", "Real", "Boolean"};
    refuse_if_unsupported(f, part);
    qd_spelling guess = qd_spelling_of(part->name);
    for (size_t i = f->at.first_iterator; i < f->iterators.count; i++)
        qd_consider_spelling(&guess, f->iterators.items[i].name);
    for (; scope; scope = scope->enclosing) {
        consider_members(&guess, scope);
        consider_elements(&guess, &scope->definition->imports);
    }
    for (size_t i = 0; i < QD_COUNT(predefined); i++)
        qd_consider_spelling(&guess, predefined[i]);
    qd_consider_builtins(&guess);
    qd_reject(&f->reader, part->place, "'%s' is not declared%s%s", part->name,
              qd_spelling_hint(&guess).text, qd_missing_library_hint(f, part->name));
}

void qd_refuse_member(qd_flattener *f, const qd_class_instance *owner, const char *name,
                      qd_place place) {
    qd_spelling guess = qd_spelling_of(name);
    if (owner->scope)
        consider_members(&guess, owner->scope);
    if (qd_is_built_in(f, owner->element->place) && owner->kind == QD_CLASS_PACKAGE)
        qd_reject(&f->reader, place, "'%s.%s' is not built in%s%s", qd_full_name(f, owner), name,
                  qd_spelling_hint(&guess).text, qd_missing_library_hint(f, "Modelica"));
    qd_reject(&f->reader, place, "'%s' has no element '%s'%s", qd_full_name(f, owner), name,
              qd_spelling_hint(&guess).text);
}

bool qd_is_protected(const qd_class_instance *member) {
    bool found = member->prefixes.is_protected;
    for (const qd_scope *scope = member->home; scope->extends; scope = scope->derived)
        found |= scope->extends->prefixes.is_protected;
    return found;
}

void qd_need_public(qd_flattener *f, const qd_class_instance *member, qd_place place) {
    if (qd_is_protected(member))
        qd_reject(&f->reader, place, "'%s' is protected, and only '%s' itself can use it",
                  member->element->name, member->parent->element->name);
}

/* As the specification says, one that is missing is added to the model itself. */
qd_class_instance *qd_inner_for(qd_flattener *f, const qd_class_instance *outer) {
    qd_element element = *outer->element;
    for (const qd_class_instance *it = outer->parent->parent; it; it = it->parent) {
        qd_class_instance *found = it->scope ? qd_member(f, it->scope, element.name) : NULL;
        if (found && found->element->is_inner)
            return found;
    }
    if (!outer->in_model || qd_member(f, f->model->scope, element.name))
        qd_reject(&f->reader, element.place, "no enclosing instance has an inner '%s'",
                  element.name);
    element.is_inner = true;
    element.is_outer = element.prefixes.is_protected = false;
    return qd_add_component(f, f->model, element, outer->home);
}

/* Sharing the other's instance spares each component its own copy of a medium. */
static bool only_renames(const qd_class_instance *instance) {
    const qd_class *definition = instance->element->definition;
    return definition && definition->kind == QD_CLASS_PACKAGE && definition->is_short &&
           !definition->bases.first->modifier.children && !instance->class_modifiers &&
           !instance->constraints;
}

qd_class_instance *qd_renamed_by(qd_flattener *f, qd_class_instance *instance) {
    if (instance->renamed || !only_renames(instance))
        return instance->renamed ? instance->renamed : instance;
    qd_descend(f);
    instance->renamed = qd_renamed_by(
        f, qd_find_class(f, instance->home, instance->element->definition->bases.first->type));
    qd_ascend(f);
    return instance->renamed;
}

static void remember(qd_flattener *f, qd_identifier *part, const void *sought_in,
                     qd_class_instance *found) {
    bool is_outer = found && found->element->is_outer;
    part->found = is_outer ? qd_inner_for(f, found) : found;
    part->is_outer = is_outer;
    part->sought_in = sought_in;
}

qd_class_instance *qd_look_into(qd_flattener *f, qd_class_instance *owner, qd_identifier *part) {
    owner = owner->shape ? owner->at_hand : owner;
    if (part->sought_in != owner) {
        qd_class_instance *actual = qd_renamed_by(f, owner);
        qd_open(f, actual);
        qd_class_instance *found = actual->scope ? qd_member(f, actual->scope, part->name) : NULL;
        if (!found)
            qd_refuse_member(f, actual, part->name, part->place);
        qd_need_public(f, found, part->place);
        remember(f, part, owner, found);
    }
    return part->found;
}

static qd_class_instance *top_level(qd_flattener *f, const char *name) {
    qd_class_instance *found = qd_member(f, f->top, name);
    return found ? found : qd_member(f, f->top->enclosing, name);
}

static qd_class_instance *imported(qd_flattener *f, const qd_element *import) {
    qd_identifier *part = import->type->parts;
    qd_class_instance *found = top_level(f, part->name);
    if (!found)
        qd_refuse_unknown(f, f->top, part);
    while ((part = part->next))
        found = qd_look_into(f, found, part);
    return found;
}

/* As in the QSS Solver's dialect, where `import math;` brings in all of its functions. */
static bool imports_all(qd_flattener *f, const qd_element *import) {
    const qd_identifier *part = import->type->parts;
    return !import->name || (!part->next && strcmp(part->name, "math") == 0 &&
                             qd_is_built_in(f, imported(f, import)->element->place));
}

static qd_class_instance *imported_with_all(qd_flattener *f, const qd_element *import,
                                            const char *name) {
    if (!imports_all(f, import))
        return NULL;
    qd_class_instance *package = imported(f, import);
    qd_open(f, package);
    qd_class_instance *found = package->scope ? qd_member(f, package->scope, name) : NULL;
    return found && !found->element->prefixes.is_protected ? found : NULL;
}

static qd_class_instance *imported_by_name(qd_flattener *f, const qd_element *import,
                                           const char *name) {
    return import->name == name ? imported(f, import) : NULL;
}

static qd_class_instance *
look_through_imports(qd_flattener *f, const qd_scope *scope, const char *name,
                     qd_class_instance *(*look)(qd_flattener *, const qd_element *, const char *)) {
    qd_class_instance *found = NULL;
    for (const qd_element *import = scope->definition->imports.first; import;
         import = import->next) {
        qd_class_instance *another = look(f, import, name);
        if (found && another && another != found)
            qd_reject(&f->reader, import->place, "two imports give '%s' different meanings", name);
        found = another ? another : found;
    }
    return found;
}

static qd_class_instance *look_outwards(qd_flattener *f, qd_scope *scope, const char *name) {
    while (scope) {
        qd_class_instance *found = qd_member(f, scope, name);
        if (!found)
            found = look_through_imports(f, scope, name, imported_by_name);
        if (!found)
            found = look_through_imports(f, scope, name, imported_with_all);
        if (found)
            return found;
        scope = scope->definition->is_encapsulated ? f->top->enclosing : scope->enclosing;
    }
    return NULL;
}

qd_class_instance *qd_look_up(qd_flattener *f, qd_scope *scope, const qd_syntax *name) {
    qd_identifier *part = name->parts;
    if (part->sought_in != scope) {
        qd_class_instance *found =
            name->is_global ? top_level(f, part->name) : look_outwards(f, scope, part->name);
        remember(f, part, scope, found);
    }
    return part->found;
}

qd_class_instance *qd_variable_named(qd_flattener *f, const qd_syntax *syntax) {
    qd_class_instance *found =
        syntax->kind == QD_SYNTAX_NAME ? qd_look_up(f, f->at.scope, syntax) : NULL;
    for (const qd_identifier *part = found ? syntax->parts->next : NULL; found && part;
         part = part->next) {
        found = found->shape ? found->at_hand : found;
        found = found->scope ? qd_member(f, found->scope, part->name) : NULL;
        found = found && found->element->is_outer ? qd_inner_for(f, found) : found;
    }
    return found && found->in_model ? found : NULL;
}

/* Components may lead the way to a function (Modelica 3.6, 5.3.2), unless they are arrays. */
static void check_way(qd_flattener *f, qd_class_instance *owner, const qd_identifier *part,
                      bool may_pass) {
    if (owner->is_class)
        return;
    qd_open(f, owner);
    if (!may_pass || owner->extents)
        qd_reject(&f->reader, part->place, "'%s' is %s, through which no %s can be looked up",
                  part->name, may_pass ? "an array" : "a component",
                  may_pass ? "function" : "class");
}

static qd_class_instance *find_class(qd_flattener *f, qd_scope *scope, const qd_syntax *name,
                                     bool is_called) {
    qd_class_instance *found = qd_look_up(f, scope, name);
    if (!found)
        qd_refuse_unknown(f, scope, name->parts);
    for (qd_identifier *part = name->parts; part->next; part = part->next) {
        check_way(f, found, part, is_called);
        is_called &= !found->is_class;
        found = qd_look_into(f, found, part->next);
    }
    if (!found->is_class)
        qd_reject(&f->reader, name->place, "'%s' is a component, not a class or function",
                  found->element->name);
    return found;
}

qd_class_instance *qd_find_called(qd_flattener *f, qd_scope *scope, const qd_syntax *name) {
    return find_class(f, scope, name, true);
}

qd_class_instance *qd_find_class(qd_flattener *f, qd_scope *scope, const qd_syntax *name) {
    return find_class(f, scope, name, false);
}
