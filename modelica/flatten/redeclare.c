/* Chooses among the declarations of an element (Modelica 3.6, 7.3). The outermost holds. Of those
 * that it replaces, the modifiers of each constraining clause are kept, and those of the original
 * declaration if that has no such clause. */
#include "flatten/flattener.h"

/* `at` is the modifier that has brought the declaration. */
static void keep(qd_flattener *f, qd_applied **list, const qd_modifier *modifier, qd_applied at,
                 bool constrains) {
    if (!modifier->value && !modifier->children && !modifier->is_final && !modifier->unsupported)
        return;
    at.modifier = at.root = modifier;
    at.constrains |= constrains;
    qd_append_applied(f, list, at);
}

/* Of a short class, those after the name of its base. */
static const qd_modifier *own_modifier(const qd_element *element) {
    const qd_class *definition = element->definition;
    return definition && definition->is_short ? &definition->bases.first->modifier
                                              : &element->modifier;
}

static bool has_same_type(const qd_element *a, const qd_element *b) {
    return !a->definition && qd_last_part(a->type) == qd_last_part(b->type);
}

static void check_replacement(qd_flattener *f, const qd_element *held, const qd_element *replaced,
                              bool is_original) {
    if (!held->definition != !replaced->definition)
        qd_reject(&f->reader, held->place, "'%s' is a %s, and must be redeclared as one",
                  held->name, replaced->definition ? "class" : "component");
    if (replaced->modifier.is_final)
        qd_reject(&f->reader, held->place, "'%s' is final, and cannot be redeclared", held->name);
    if (is_original && !replaced->is_replaceable && !has_same_type(held, replaced))
        qd_reject(&f->reader, held->place, "'%s' is not replaceable", held->name);
}

/* Only an element of a class has a section to stand in. */
static void check_visibility(qd_flattener *f, const qd_applied *at, const qd_element *original) {
    const qd_element *element = at->modifier->redeclaration;
    if (at->root == at->scope->definition->redeclarations &&
        element->prefixes.is_protected != original->prefixes.is_protected)
        qd_reject(&f->reader, element->place, "'%s' is %s, and must be redeclared as such",
                  element->name, original->prefixes.is_protected ? "protected" : "public");
}

static void add_declaration(qd_flattener *f, qd_declaration *held, qd_element *element,
                            qd_applied at, bool is_original) {
    if (held->element) {
        check_replacement(f, held->element, element, is_original);
        if (is_original && !element->constraint)
            keep(f, &held->inner, own_modifier(element), at, true);
    } else {
        *held = (qd_declaration){element, at.scope, held->outer, .rest = at.next};
        if (!element->definition)
            keep(f, &held->outer, &element->modifier, at, false);
    }
    if (element->constraint)
        keep(f, &held->inner, &element->constraint->modifier, at, true);
}

qd_declaration qd_declaration_of(qd_flattener *f, qd_scope *home, qd_element *original,
                                 const qd_applied *modifiers) {
    qd_declaration held = {0};
    for (const qd_applied *it = modifiers; it; it = it->next) {
        if (it->modifier->redeclaration) {
            check_visibility(f, it, original);
            add_declaration(f, &held, it->modifier->redeclaration, *it, false);
        } else {
            qd_append_applied(f, held.element ? &held.inner : &held.outer, *it);
        }
    }
    const qd_class_instance *giver = home->instance;
    qd_applied own = {.scope = home, .giver = giver, .skipped = (1U << giver->dimensions.rank) - 1};
    add_declaration(f, &held, original, own, true);
    return held;
}

/* A constraining clause is wanted of what comes further out, and is then given to the next. */
static void constrain(qd_flattener *f, qd_obligation *next, qd_element *element, qd_scope *scope) {
    next->wanted = (qd_declared_type){.element = element, .scope = scope};
    QD_APPEND(f, &f->obligations, *next);
    next->given = next->wanted;
}

void qd_note_constraints(qd_flattener *f, qd_scope *home, qd_element *original,
                         const qd_declaration *held, qd_class_instance *defined) {
    qd_obligation next = {original->name, .given = {held->element, held->scope, defined}};
    if (held->element != original && held->element->constraint)
        constrain(f, &next, held->element->constraint, held->scope);
    for (const qd_applied *it = held->rest; it; it = it->next)
        if (it->modifier->redeclaration && it->modifier->redeclaration->constraint)
            constrain(f, &next, it->modifier->redeclaration->constraint, it->scope);
    if (original->constraint)
        constrain(f, &next, original->constraint, home);
    else if (held->element != original && !original->definition)
        constrain(f, &next, original, home);
}
