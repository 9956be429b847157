/* Whether one class can stand for another (Modelica 3.6, 6.4): a redeclaration for its constraining
 * type, and an inner component for an outer one. That takes classes which may be half open when the
 * question arises, so it is noted then, and answered once the model is complete. */
#include "flatten/flattener.h"

/* The class that a declaration names or defines, apart from the dimensions that it adds. */
static qd_class_instance *class_of(qd_flattener *f, qd_declared_type declared) {
    qd_element *element = declared.element;
    const qd_class *definition = element->definition;
    if (!definition || definition->is_short)
        return qd_open_type(f, declared.scope,
                            definition ? definition->bases.first->type : element->type);
    qd_class_instance *defined =
        declared.defined ? declared.defined : qd_new_class_instance(f, declared.scope, element);
    qd_open(f, defined);
    return defined;
}

static bool inherits(const qd_scope *scope, const qd_class *definition) {
    bool found = scope->definition == definition;
    for (const qd_scope *base = scope->bases; base && !found; base = base->next_base)
        found = inherits(base, definition);
    return found;
}

static const char *describe(qd_flattener *f, const qd_class_instance *type) {
    static const char *const types[] = {
        [QD_REAL] = "a Real", [QD_INTEGER] = "an Integer", [QD_BOOLEAN] = "a Boolean"};
    if (!type->is_primitive)
        return QD_SAY(f, "a %s", qd_class_word(type->scope->definition));
    if (type->is_text || qd_is_object(type))
        return type->is_text ? "a String" : "an external object";
    return type->enumeration
               ? QD_SAY(f, "the enumeration '%s'", qd_enumeration_at(f, type->enumeration)->name)
               : types[type->type];
}

/* enumeration(:) has no literals, and takes any. */
static bool is_same_sort(qd_flattener *f, const qd_class_instance *given,
                         const qd_class_instance *wanted) {
    if (!given->is_primitive || !wanted->is_primitive)
        return given->is_primitive == wanted->is_primitive &&
               (given->kind == QD_CLASS_FUNCTION) == (wanted->kind == QD_CLASS_FUNCTION);
    if (given->enumeration && wanted->enumeration && !qd_is_object(wanted) &&
        qd_enumeration_at(f, wanted->enumeration)->count == 0)
        return true;
    return given->type == wanted->type && given->is_text == wanted->is_text &&
           given->enumeration == wanted->enumeration;
}

static const char *shortfall(qd_flattener *f, qd_class_instance *given, qd_class_instance *wanted);

static const char *shortfall_of_component(qd_flattener *f, const qd_class_instance *given,
                                          const qd_class_instance *wanted) {
    const qd_element *a = given->element, *b = wanted->element;
    if (a->prefixes.is_flow != b->prefixes.is_flow ||
        a->prefixes.is_stream != b->prefixes.is_stream)
        return "differs in flow or stream";
    if (a == b || b->is_replaceable)
        return NULL;
    return shortfall(f, qd_open_type(f, given->home, a->type),
                     qd_open_type(f, wanted->home, b->type));
}

static const char *shortfall_in(qd_flattener *f, qd_class_instance *given,
                                const qd_element_list *elements, qd_scope *wanted) {
    for (const qd_element *it = elements->first; it; it = it->next) {
        const qd_class_instance *needed = it->path ? NULL : qd_member(f, wanted, it->name);
        if (!needed || qd_is_protected(needed))
            continue;
        const qd_class_instance *found = qd_member(f, given->scope, it->name);
        if (!found || qd_is_protected(found) || found->is_class != needed->is_class)
            return QD_SAY(f, "has no public %s '%s'", it->definition ? "class" : "component",
                          it->name);
        const char *fault = it->definition ? NULL : shortfall_of_component(f, found, needed);
        if (fault)
            return QD_SAY(f, "has a component '%s' that %s", it->name, fault);
    }
    return NULL;
}

static const char *shortfall_for(qd_flattener *f, qd_class_instance *given, qd_scope *wanted) {
    if (inherits(given->scope, wanted->definition))
        return NULL;
    const char *fault = shortfall_in(f, given, &wanted->definition->components, wanted);
    fault = fault ? fault : shortfall_in(f, given, &wanted->definition->classes, wanted);
    for (qd_scope *base = wanted->bases; base && !fault; base = base->next_base)
        fault = shortfall_for(f, given, base);
    return fault;
}

static const char *difference_in_sort(qd_flattener *f, const qd_class_instance *given,
                                      const qd_class_instance *wanted) {
    return is_same_sort(f, given, wanted)
               ? NULL
               : QD_SAY(f, "is %s, not %s", describe(f, given), describe(f, wanted));
}

/* Why `given` is no subtype of `wanted`, as a predicate; or NULL. Dimensions are left aside. */
static const char *shortfall(qd_flattener *f, qd_class_instance *given, qd_class_instance *wanted) {
    const char *fault = difference_in_sort(f, given, wanted);
    if (fault || wanted->is_primitive)
        return fault;
    qd_descend(f);
    fault = shortfall_for(f, given, wanted->scope);
    qd_ascend(f);
    return fault;
}

/* Without a constraining clause, libraries swap one component for a sibling that has other
 * parameters. An element that is missed is then refused where it is used. */
static void check_constraint(qd_flattener *f, qd_obligation it) {
    f->place = it.given.element->place;
    qd_class_instance *given = class_of(f, it.given), *wanted = class_of(f, it.wanted);
    bool is_explicit = !it.wanted.element->name;
    const char *fault =
        is_explicit ? shortfall(f, given, wanted) : difference_in_sort(f, given, wanted);
    if (!fault && is_explicit && given->dimensions.rank != wanted->dimensions.rank)
        fault =
            QD_SAY(f, "has %u dimensions, not %u", given->dimensions.rank, wanted->dimensions.rank);
    if (fault)
        qd_reject(&f->reader, it.given.element->place,
                  "the type of '%s' is no subtype of its constraining type '%s': it %s", it.name,
                  wanted->element->name, fault);
}

static const char *difference_in_size(qd_flattener *f, const qd_class_instance *inner,
                                      const qd_class_instance *outer, uint32_t type_rank) {
    const qd_element *element = outer->element;
    uint32_t at = qd_outer_rank(inner), rank = inner->dimensions.rank - at;
    uint32_t wanted = qd_syntax_count(element->dimensions) +
                      qd_syntax_count(element->type_dimensions) + type_rank;
    if (rank != wanted)
        return QD_SAY(f, "has %u dimensions, not %u", rank, wanted);
    for (const qd_syntax *it = element->dimensions; it; it = it->next, at++) {
        uint32_t extent = inner->dimensions.extents[at];
        if (it->kind != QD_SYNTAX_COLON && qd_extent_value(f, it) != extent)
            return QD_SAY(f, "has the size %u, not %.0f", extent, qd_extent_value(f, it));
    }
    return NULL;
}

static void check_outer(qd_flattener *f, const qd_class_instance *outer) {
    const qd_element *element = outer->element;
    qd_class_instance *inner = qd_inner_for(f, outer);
    qd_size(f, inner);
    if (!qd_exists(inner) || !qd_exists(outer->parent) || inner->shape)
        return;
    f->place = element->place;
    qd_interpreter_state before = qd_visit(f, outer->home, 0);
    qd_class_instance *wanted = qd_open_type(f, outer->home, element->type);
    const char *fault = shortfall(f, inner, wanted);
    fault = fault ? fault : difference_in_size(f, inner, outer, wanted->dimensions.rank);
    if (fault)
        qd_reject(&f->reader, element->place, "the inner '%s' does not fit this outer one: it %s",
                  qd_full_name(f, inner), fault);
    f->at = before;
}

void qd_check_subtypes(qd_flattener *f) {
    for (; f->obligations_met < f->obligations.count; f->obligations_met++) {
        qd_obligation it = f->obligations.items[f->obligations_met];
        qd_tidy(f);
        if (it.outer)
            check_outer(f, it.outer);
        else
            check_constraint(f, it);
    }
}
