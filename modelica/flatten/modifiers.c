/* Hands modifiers down to what they modify. One is found by its name, at a cost that does not grow
 * with the length of its list. */
#include "flatten/flattener.h"

enum {
    LONGEST_SEARCHED = 12 /* a variable's attributes, for which a search is quicker than a map */
};

/* Copies of the modifiers of one name. Those that only lead on, as in a.x = 1, a.y = 2, are one. */
typedef struct namesakes {
    qd_modifier *first, *last;
    qd_modifier *last_child; /* of the last, once its children are copies too */
} namesakes;

static qd_modifier *copy_alone(qd_flattener *f, const qd_modifier *modifier) {
    qd_modifier *copy = QD_MAKE(&f->reader, qd_modifier);
    *copy = *modifier;
    copy->next = NULL;
    return copy;
}

static bool only_leads_on(const qd_modifier *modifier) {
    return modifier->children && !modifier->value && !modifier->is_final && !modifier->unsupported;
}

static void add_children(qd_flattener *f, namesakes *to, const qd_modifier *children) {
    for (; children; children = children->next) {
        qd_modifier **end = to->last_child ? &to->last_child->next : &to->last->children;
        *end = to->last_child = copy_alone(f, children);
    }
}

static void add_namesake(qd_flattener *f, namesakes *to, const qd_modifier *modifier) {
    qd_modifier *last = to->last;
    if (!last || !only_leads_on(last) || !only_leads_on(modifier) ||
        last->is_each != modifier->is_each) {
        to->last = *(last ? &last->next : &to->first) = copy_alone(f, modifier);
        to->last_child = NULL;
        return;
    }
    if (!to->last_child)
        add_children(f, to, last->children);
    add_children(f, to, modifier->children);
    last->wording.length =
        (uint32_t)(modifier->wording.text - last->wording.text) + modifier->wording.length;
}

static namesakes *entry_for(qd_flattener *f, const qd_modifier *list, const char *name, bool adds) {
    const void *key[] = {list, qd_keep_name(&f->reader, name, strlen(name))};
    namesakes *found = qd_map_find(&f->modifiers, key, sizeof key);
    return found || !adds ? found
                          : qd_map_add(&f->reader, &f->modifiers, key, sizeof key, sizeof *found);
}

/* A short list that has all of those in `list` with this name, and maybe others. */
static const qd_modifier *modifiers_named(qd_flattener *f, const qd_modifier *list,
                                          const char *name) {
    const qd_modifier *rest = list;
    for (int i = 0; rest && i < LONGEST_SEARCHED; i++)
        rest = rest->next;
    if (!rest)
        return list;
    if (!entry_for(f, list, list->name, false))
        for (const qd_modifier *it = list; it; it = it->next)
            add_namesake(f, entry_for(f, list, it->name, true), it);
    const namesakes *found = entry_for(f, list, name, false);
    return found ? found->first : NULL;
}

static uint32_t dimensions_below(uint32_t rank) {
    return (1U << rank) - 1;
}

qd_applied **qd_append_applied(qd_flattener *f, qd_applied **list, qd_applied applied) {
    qd_applied **end = list;
    while (*end)
        end = &(*end)->next;
    *end = QD_MAKE(&f->reader, qd_applied);
    applied.next = NULL;
    **end = applied;
    return end;
}

/* The giver's own dimensions are outside of what it modifies. */
void qd_append_own(qd_flattener *f, qd_applied **list, const qd_modifier *modifier, qd_scope *scope,
                   const qd_class_instance *giver) {
    uint32_t skipped = dimensions_below(giver->dimensions.rank);
    if (modifier->value || modifier->children || modifier->is_final || modifier->unsupported)
        qd_append_applied(f, list,
                          (qd_applied){modifier, modifier, scope, giver, .skipped = skipped});
}

qd_applied *qd_copy_applied(qd_flattener *f, const qd_applied *list) {
    qd_applied *copy = NULL;
    for (qd_applied **end = &copy; list; list = list->next)
        end = qd_append_applied(f, end, *list);
    return copy;
}

static qd_syntax *copy_syntax(qd_flattener *f, const qd_syntax *syntax) {
    qd_syntax *copy = QD_MAKE(&f->reader, qd_syntax);
    *copy = *syntax;
    return copy;
}

static void extend_name(qd_flattener *f, qd_syntax *syntax, const char *name) {
    qd_identifier **end = &syntax->parts;
    for (const qd_identifier *part = syntax->parts; part; part = part->next, end = &(*end)->next) {
        *end = QD_MAKE(&f->reader, qd_identifier);
        **end = *part;
    }
    *end = QD_MAKE(&f->reader, qd_identifier);
    **end = (qd_identifier){.name = name, .place = syntax->place};
}

/* An expression for one component of a record's value, as {a.x, b.x} is for {a, b}. So the others
 * need not be read, or even be sized. NULL if there is none. */
static qd_syntax *component_of(qd_flattener *f, const qd_syntax *value, const char *name) {
    qd_syntax *copy = copy_syntax(f, value), **item = &copy->items;
    if (value->kind == QD_SYNTAX_NAME) {
        extend_name(f, copy, name);
        return copy;
    }
    if (value->kind == QD_SYNTAX_IF) {
        *item = copy_syntax(f, *item);
        item = &(*item)->next;
    } else if (value->kind != QD_SYNTAX_ARRAY && value->kind != QD_SYNTAX_COMPREHENSION) {
        return NULL;
    }
    for (; *item; item = &(*item)->next) {
        *item = component_of(f, *item, name);
        if (!*item || value->kind == QD_SYNTAX_COMPREHENSION)
            return *item ? copy : NULL;
    }
    return copy;
}

qd_applied *qd_modifiers_for(qd_flattener *f, const qd_applied *modifiers,
                             const qd_class_instance *owner, const char *name) {
    uint32_t own =
        dimensions_below(owner->dimensions.rank) & ~dimensions_below(qd_outer_rank(owner));
    qd_applied *list = NULL, **end = &list;
    for (const qd_applied *outer = modifiers; outer; outer = outer->next) {
        qd_applied inner = *outer;
        if (outer->modifier->value && !owner->is_primitive) {
            const qd_syntax *value = outer->part ? outer->part : outer->modifier->value;
            const qd_syntax *part = outer->whole ? NULL : component_of(f, value, name);
            inner.part = part ? part : value;
            inner.whole = part || outer->whole ? outer->whole : owner;
            inner.is_part = true;
            end = qd_append_applied(f, end, inner);
        }
        const qd_modifier *child =
            outer->is_part ? NULL : modifiers_named(f, outer->modifier->children, name);
        for (; (child = qd_find_modifier(child, name)); child = child->next) {
            uint32_t skipped = outer->skipped | (child->is_each ? own : 0);
            end = qd_append_applied(f, end,
                                    (qd_applied){child, outer->root, outer->scope, outer->giver,
                                                 .skipped = skipped,
                                                 .constrains = outer->constrains});
        }
    }
    return list;
}

void qd_refuse_final(qd_flattener *f, const qd_modifier *outer) {
    qd_reject(&f->reader, outer->place, "'%s' is final, and cannot be modified", outer->name);
}

const qd_applied *qd_prevailing(qd_flattener *f, const qd_applied *modifiers) {
    const qd_applied *first = NULL;
    for (const qd_applied *applied = modifiers; applied; applied = applied->next) {
        const qd_modifier *modifier = applied->modifier;
        if (first && !first->is_part && modifier->is_final && !applied->constrains)
            qd_refuse_final(f, first->modifier);
        if (first && !first->is_part && !applied->is_part && modifier->value && modifier->name &&
            applied->root == first->root)
            qd_reject(&f->reader, modifier->place, "'%s' is modified twice", modifier->name);
        if (!first && modifier->value)
            first = applied;
    }
    return first;
}
