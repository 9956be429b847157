/* The elements that a class declares or inherits, each made an instance when it is first needed. */
#include "flatten/flattener.h"

void qd_refuse_repetition(qd_flattener *f, qd_place place, const char *name) {
    qd_reject(&f->reader, place, "'%s' is inherited twice, with modifiers", name);
}

/* The scope that declares `name`: this one, or the first of its bases. */
static qd_scope *declarer_of(qd_flattener *f, qd_scope *scope, const char *name,
                             qd_element **element) {
    *element = qd_find_element(&f->reader, scope->definition, name);
    qd_scope *found = *element ? scope : NULL;
    for (qd_scope *base = scope->bases; base && !found; base = base->next_base)
        found = declarer_of(f, base, name, element);
    return found;
}

static bool is_hint(const qd_modifier *attribute) {
    return strcmp(attribute->name, "stateSelect") == 0;
}

/* The standard library repeats some declarations with a hint for the solver added. */
static bool repeats(const qd_modifier *kept, const qd_modifier *repeated) {
    const qd_modifier *both[] = {kept, repeated};
    for (int i = 0; i < 2; i++)
        for (const qd_modifier *it = both[i]->children; it; it = it->next) {
            const qd_modifier *same = qd_find_modifier(both[!i]->children, it->name);
            if (same ? !qd_same_but_for_blanks(same->wording, it->wording) : !is_hint(it))
                return false;
        }
    return !kept->value && !repeated->value;
}

static bool are_alike(const qd_element *a, const qd_element *b) {
    if (a->definition && b->definition && a->definition->is_short && b->definition->is_short)
        return are_alike(a->definition->bases.first, b->definition->bases.first);
    bool same_type = a->type && b->type ? qd_last_part(a->type) == qd_last_part(b->type)
                                        : a->definition && b->definition;
    if (!same_type || a->prefixes.variability != b->prefixes.variability)
        return false;
    bool are_plain = a->type && !a->dimensions && !b->dimensions && !a->condition && !b->condition;
    return (are_plain && repeats(&a->modifier, &b->modifier)) ||
           (a->wording.text && b->wording.text && qd_same_but_for_blanks(a->wording, b->wording));
}

/* An element may be inherited along with a declaration of the same name only if they are alike. */
static void check_alike(qd_flattener *f, qd_element *kept, const qd_element *repeated) {
    if (kept->path)
        qd_load_element(f, kept);
    if (kept->unsupported)
        qd_unsupported(f, kept->place, kept->unsupported);
    if (are_alike(kept, repeated))
        return;
    qd_position position = qd_position_of(f->reader.sources, repeated->place);
    qd_reject(&f->reader, kept->place, "'%s' is also inherited, with another declaration at %s:%u",
              kept->name, position.file, position.line);
}

/* Only the modifiers that reach the kept declaration will take effect. */
static void check_modified_alike(qd_flattener *f, const qd_scope *kept, const qd_scope *repeated,
                                 const char *name) {
    const qd_applied *effective = qd_modifiers_for(f, kept->modifiers, kept->instance, name);
    for (const qd_applied *lost = qd_modifiers_for(f, repeated->modifiers, kept->instance, name);
         lost; lost = lost->next) {
        const qd_applied *same = effective;
        while (same && same->modifier != lost->modifier &&
               (same->is_part || lost->is_part ||
                !qd_same_but_for_blanks(same->modifier->wording, lost->modifier->wording)))
            same = same->next;
        if (!same)
            qd_refuse_repetition(f, lost->modifier->place, name);
    }
}

static qd_class_instance *component_member(qd_flattener *f, qd_scope *scope, qd_element *element) {
    qd_class_instance **member = &scope->members[element->index];
    if (*member)
        return *member;
    qd_element *first = element;
    qd_scope *home =
        scope->derived ? declarer_of(f, scope->instance->scope, element->name, &first) : scope;
    if (first != element) {
        check_alike(f, first, element);
        check_modified_alike(f, home, scope, element->name);
    }
    *member = first == element ? qd_new_class_instance(f, scope, element)
                               : component_member(f, home, first);
    return *member;
}

static qd_class_instance *new_class(qd_flattener *f, qd_scope *home, qd_element *original,
                                    const qd_applied *modifiers) {
    qd_declaration held = qd_declaration_of(f, home, original, modifiers);
    qd_class_instance *instance = qd_new_class_instance(f, held.scope, held.element);
    instance->class_modifiers = held.outer;
    instance->prefixes.is_protected |= original->prefixes.is_protected;
    qd_note_constraints(f, home, original, &held, instance);
    if (held.element != original && held.element->definition->extends_namesake)
        instance->replaced = new_class(f, home, original, held.rest);
    else
        instance->constraints = held.inner;
    return instance;
}

static qd_class_instance *class_member(qd_flattener *f, qd_scope *scope, qd_element *element) {
    const void *key[] = {scope, element};
    void **member = qd_map_find(&f->classes, key, sizeof key);
    if (member)
        return *member;
    qd_element *first = NULL;
    qd_scope *home = declarer_of(f, scope->instance->scope, element->name, &first);
    qd_class_instance *instance =
        home != scope
            ? class_member(f, home, first)
            : new_class(f, scope, element,
                        qd_modifiers_for(f, scope->modifiers, scope->instance, element->name));
    /* Two defaults may differ if neither is used. */
    if (home != scope && (instance->element == first || !element->is_replaceable))
        check_alike(f, first, element);
    *(void **)qd_map_add(&f->reader, &f->classes, key, sizeof key, sizeof *member) = instance;
    return instance;
}

/* A base that was left out as a repetition is found through the instance's own scope. */
static bool lacks_a_base(const qd_scope *scope) {
    uint32_t count = 0;
    for (const qd_scope *base = scope->bases; base; base = base->next_base, count++)
        if (lacks_a_base(base))
            return true;
    return count < scope->definition->bases.count;
}

static qd_scope *home_of(qd_flattener *f, qd_scope *scope, const char *name, qd_element **element) {
    qd_scope *home = declarer_of(f, scope, name, element);
    if (!home && scope->derived && lacks_a_base(scope))
        home = declarer_of(f, scope->instance->scope, name, element);
    return home;
}

bool qd_declares(qd_flattener *f, qd_scope *scope, const char *name) {
    qd_element *element = NULL;
    return home_of(f, scope, name, &element);
}

qd_class_instance *qd_member(qd_flattener *f, qd_scope *scope, const char *name) {
    qd_element *element = NULL;
    qd_scope *home = home_of(f, scope, name, &element);
    if (!home)
        return NULL;
    return element->definition ? class_member(f, home, element)
                               : component_member(f, home, element);
}

qd_class_instance *qd_member_of_class(qd_flattener *f, const qd_class_instance *instance,
                                      const char *name) {
    qd_element *element = NULL;
    const qd_scope *home = declarer_of(f, instance->scope, name, &element);
    if (!home || !home->type)
        return NULL;
    qd_open(f, home->type);
    return qd_member(f, home->type->scope, name);
}

static uint32_t count_components(const qd_scope *scope) {
    uint32_t count = scope->definition->components.count;
    for (const qd_scope *base = scope->bases; base; base = base->next_base)
        count += count_components(base);
    return count;
}

static void list_scope(qd_flattener *f, qd_scope *scope) {
    qd_class_instance *instance = scope->instance;
    qd_scope *base = scope->bases;
    for (qd_element *element = scope->definition->components.first; element || base;) {
        if (base && (!element || base->extends->components_before <= element->index)) {
            list_scope(f, base);
            base = base->next_base;
            continue;
        }
        qd_class_instance *member = component_member(f, scope, element);
        if (member->element == element) {
            member->position = instance->component_count++;
            instance->components[member->position] = member;
        }
        element = element->next;
    }
}

void qd_list_components(qd_flattener *f, qd_class_instance *instance) {
    qd_open(f, instance);
    if (instance->components || instance->is_primitive)
        return;
    instance->components = qd_allocate(&f->reader, &f->reader.arena,
                                       count_components(instance->scope), sizeof(void *));
    list_scope(f, instance->scope);
}
