/* What each kind of class may hold and extend, and which prefixes suit a component (Modelica 3.6,
 * 4.4.2, 4.7, 7.1.3 and 12.2). */
#include "flatten/flattener.h"

/* The kinds of class, as far as the rules tell them apart. */
typedef enum sort {
    MODEL = 1 << QD_CLASS_MODEL, /* also a block, which libraries let extend a model */
    RECORD = 1 << QD_CLASS_RECORD,
    CONNECTOR = 1 << QD_CLASS_CONNECTOR,
    TYPE = 1 << QD_CLASS_TYPE,
    PACKAGE = 1 << QD_CLASS_PACKAGE,
    FUNCTION = 1 << QD_CLASS_FUNCTION,
} sort;

typedef enum feature {
    SECTION = 1 << 0,
    PROTECTED = 1 << 1,
    INNER_OR_OUTER = 1 << 2,
    DIRECTION = 1 << 3,
    FLOW_OR_STREAM = 1 << 4,
} feature;

/* In the order of their bits. */
static const char *const feature_names[] = {"equations or algorithms", "protected components",
                                            "inner or outer components", "inputs or outputs",
                                            "flow or stream variables"};

static const struct rule {
    const char *word;
    unsigned bases;     /* the sorts that it may extend */
    unsigned forbidden; /* features */
} rules[] = {
    [QD_CLASS_MODEL] = {"model", MODEL | RECORD, 0},
    [QD_CLASS_RECORD] = {"record", RECORD,
                         SECTION | PROTECTED | INNER_OR_OUTER | DIRECTION | FLOW_OR_STREAM},
    [QD_CLASS_CONNECTOR] = {"connector", CONNECTOR | RECORD | TYPE,
                            SECTION | PROTECTED | INNER_OR_OUTER},
    [QD_CLASS_TYPE] = {"type", TYPE, SECTION},
    [QD_CLASS_PACKAGE] = {"package", PACKAGE, SECTION},
    [QD_CLASS_FUNCTION] = {"function", FUNCTION, INNER_OR_OUTER | FLOW_OR_STREAM},
};

const char *qd_class_word(const qd_class *definition) {
    if (definition->is_unrestricted)
        return "class";
    return definition->is_block ? "block" : rules[definition->kind].word;
}

static void forbid(qd_flattener *f, const qd_element *owner, unsigned features, qd_place place) {
    features &= rules[owner->definition->kind].forbidden;
    if (features)
        qd_reject(&f->reader, place, "'%s' is a %s, and cannot have %s", owner->name,
                  qd_class_word(owner->definition), feature_names[__builtin_ctz(features)]);
}

static unsigned features_of(const qd_element *component) {
    qd_prefixes prefixes = component->prefixes;
    return (prefixes.is_protected ? PROTECTED : 0) |
           (component->is_inner || component->is_outer ? INNER_OR_OUTER : 0) |
           (prefixes.causality != QD_LOCAL ? DIRECTION : 0) |
           (prefixes.is_flow || prefixes.is_stream ? FLOW_OR_STREAM : 0);
}

static void check_name(qd_flattener *f, const qd_element *element, bool is_literal) {
    static const char *const reserved[][6] = {{"Real", "Integer", "Boolean", "String"},
                                              {"quantity", "min", "max", "start", "fixed"}};
    for (const char *const *name = reserved[is_literal]; *name; name++)
        if (**name == *element->name && strcmp(*name, element->name) == 0)
            qd_reject(&f->reader, element->place, "'%s' is %s, and cannot be declared anew", *name,
                      is_literal ? "an attribute of every enumeration" : "a predefined type");
}

static void check_sections(qd_flattener *f, const qd_element *owner) {
    uint32_t count = 0;
    for (const qd_section *it = owner->definition->sections; it; it = it->next) {
        if (!it->clauses)
            continue;
        forbid(f, owner, SECTION, it->clauses->place);
        if (owner->definition->kind == QD_CLASS_FUNCTION && it->is_algorithm && count++ > 0)
            qd_reject(&f->reader, it->clauses->place,
                      "the function '%s' can have only one algorithm", owner->name);
    }
}

static void check_operator(qd_flattener *f, const qd_element *owner) {
    const qd_element *stray = owner->definition->components.first;
    for (const qd_element *it = owner->definition->classes.first; it && !stray; it = it->next)
        stray = it->definition->kind == QD_CLASS_FUNCTION ? NULL : it;
    if (stray)
        qd_reject(&f->reader, stray->place,
                  "the operator %s can hold only functions, which '%s' is not", owner->name,
                  stray->name);
}

void qd_check_class(qd_flattener *f, const qd_element *element) {
    qd_class *definition = element->definition;
    if (definition->is_checked)
        return;
    definition->is_checked = true;
    check_name(f, element, false);
    check_sections(f, element);
    for (const qd_element *it = definition->components.first; it; it = it->next) {
        check_name(f, it, definition->is_enumeration);
        forbid(f, element, features_of(it), it->place);
    }
    if (definition->kind == QD_CLASS_PACKAGE && definition->is_operator)
        check_operator(f, element);
    for (const qd_element *it = definition->classes.first;
         it && definition->kind != QD_CLASS_PACKAGE; it = it->next)
        check_name(f, it, false);
}

/* Libraries take their icons from classes of any kind. */
static bool is_empty(const qd_scope *scope) {
    const qd_class *definition = scope->definition;
    if (definition->components.count || definition->classes.count || definition->sections ||
        scope->instance->is_primitive)
        return false;
    for (const qd_scope *base = scope->bases; base; base = base->next_base)
        if (!is_empty(base))
            return false;
    return true;
}

/* Whether a short definition on the way adds dimensions or prefixes. */
static bool is_decorated(const qd_scope *scope) {
    for (; scope && scope->definition->is_short; scope = scope->bases) {
        const qd_element *base = scope->definition->bases.first;
        if (base->dimensions || base->prefixes.causality != QD_LOCAL)
            return true;
    }
    return false;
}

void qd_check_base(qd_flattener *f, const qd_scope *scope, const qd_element *extends,
                   const qd_scope *base) {
    const qd_class *derived = scope->definition, *inherited = base->definition;
    if (derived->is_short || is_empty(base))
        return;
    const char *name = scope->type->element->name, *base_name = base->type->element->name;
    if (!derived->is_unrestricted && !inherited->is_unrestricted &&
        !(rules[derived->kind].bases >> inherited->kind & 1))
        qd_reject(&f->reader, extends->place, "the %s '%s' cannot extend the %s '%s'",
                  qd_class_word(derived), name, qd_class_word(inherited), base_name);
    if (is_decorated(base) && !scope->instance->is_primitive &&
        (derived->components.count > 0 || derived->bases.count > 1))
        qd_reject(&f->reader, extends->place,
                  "'%s' has dimensions or a prefix, so '%s' can add nothing to it", base_name,
                  name);
}

static const char *word_of_prefix(qd_prefixes prefixes) {
    static const char *const variabilities[] = {[QD_CONSTANT] = "constant",
                                                [QD_PARAMETER] = "parameter",
                                                [QD_DISCRETE] = "discrete",
                                                [QD_CONTINUOUS] = NULL};
    if (prefixes.is_flow || prefixes.is_stream)
        return prefixes.is_flow ? "flow" : "stream";
    if (prefixes.causality != QD_LOCAL)
        return prefixes.causality == QD_INPUT ? "input" : "output";
    return variabilities[prefixes.variability];
}

static void check_model_component(qd_flattener *f, const qd_class_instance *instance) {
    const qd_element *element = instance->element;
    const char *word = qd_class_word(instance->scope->definition);
    const char *prefix = word_of_prefix(element->prefixes);
    const qd_class *owner = instance->home->definition;
    if (prefix)
        qd_reject(&f->reader, element->place, "'%s' is a %s, and cannot have the prefix '%s'",
                  element->name, word, prefix);
    if (owner->kind != QD_CLASS_MODEL && owner->kind != QD_CLASS_PACKAGE)
        qd_reject(&f->reader, element->place, "'%s' is a %s, and cannot be part of a %s",
                  element->name, word, qd_class_word(owner));
}

static bool repeats_prefix(qd_prefixes whole, qd_prefixes part) {
    return (whole.causality != QD_LOCAL && part.causality != QD_LOCAL) ||
           ((whole.is_flow || whole.is_stream) && (part.is_flow || part.is_stream));
}

void qd_check_component(qd_flattener *f, const qd_class_instance *instance) {
    const qd_element *element = instance->element;
    const qd_class_instance *parent = instance->parent;
    if (instance->kind == QD_CLASS_MODEL && !instance->scope->definition->is_unrestricted)
        check_model_component(f, instance);
    if (parent->kind == QD_CLASS_CONNECTOR && !parent->is_expandable && !parent->shape &&
        repeats_prefix(parent->prefixes, element->prefixes))
        qd_reject(&f->reader, element->place,
                  "'%s' cannot be declared %s, as all of '%s' is declared %s", element->name,
                  word_of_prefix(element->prefixes), qd_full_name(f, parent),
                  word_of_prefix(parent->prefixes));
    if ((instance->prefixes.is_flow || instance->prefixes.is_stream) && instance->is_primitive &&
        (instance->type != QD_REAL || instance->is_text))
        qd_reject(&f->reader, element->place, "the %s variable '%s' must be a Real",
                  word_of_prefix(instance->prefixes), element->name);
}
