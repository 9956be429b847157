/* Ranges, and the iterators that run over them. */
#include "flatten/flattener.h"

#include <float.h>
#include <math.h>

static qd_iterator_range numbers_from(qd_flattener *f, qd_value first, qd_value step,
                                      qd_value last) {
    qd_type type = first.type == last.type && step.type == QD_INTEGER ? first.type : QD_REAL;
    double from = qd_need_known(f, first, "a range"), by = qd_need_known(f, step, "a range");
    double to = qd_need_known(f, last, "a range");
    qd_need_same_enumeration(f, first, last);
    /* Rounding must not cost 0:0.1:0.3 its last number. */
    double slack = 4 * DBL_EPSILON * fmax(fabs(from), fabs(to)) / fabs(by);
    double steps = floor((to - from) / by + (type == QD_REAL ? fmin(slack, 0.01) : 0));
    if (by == 0 || isnan(steps))
        qd_refuse(f, by == 0 ? "the step of a range cannot be zero" : "this range is undefined");
    if (steps >= QD_MAX_SCALARS)
        qd_refuse(f, "this range exceeds the limit of %d numbers", QD_MAX_SCALARS);
    return (qd_iterator_range){.first = qd_enumerated(qd_known(type, from), first.enumeration),
                               .step = by,
                               .count = steps < 0 ? 0 : (uint32_t)steps + 1};
}

qd_iterator_range qd_range_of(qd_flattener *f, const qd_syntax *syntax, bool may_be_open) {
    if (syntax->kind != QD_SYNTAX_RANGE) {
        qd_value array = qd_value_of(f, syntax);
        if (array.kind != QD_ARRAY)
            qd_refuse(f, "an iterator needs a range or an array, not %s", qd_describe(f, array));
        /* The loop's statements may assign to what it runs over. */
        array = may_be_open ? qd_snapshot(f, array) : array;
        return (qd_iterator_range){.array = array, .count = array.items->dimensions.extents[0]};
    }
    const qd_syntax *second = syntax->items->next;
    qd_value first = qd_value_of(f, syntax->items);
    qd_value step = second->next ? qd_value_of(f, second) : qd_known(QD_INTEGER, 1);
    qd_value last = qd_value_of(f, second->next ? second->next : second);
    f->place = syntax->place;
    first = qd_settle(f, first);
    last = qd_settle(f, last);
    if (!may_be_open || (first.kind != QD_TERM && last.kind != QD_TERM))
        return numbers_from(f, first, step, last);
    return (qd_iterator_range){.first = qd_spill(f, qd_need_number(f, first)),
                               .last = qd_spill(f, qd_need_number(f, last)),
                               .step = qd_need_known(f, step, "the step of a range"),
                               .count = QD_NONE};
}

qd_value qd_range_item(qd_flattener *f, const qd_iterator_range *range, uint32_t index) {
    if (range->array.kind == QD_ARRAY)
        return qd_varying(qd_subarray(f, range->array, 1, index));
    double distance = index * range->step;
    qd_type type = distance == floor(distance) ? range->first.type : QD_REAL;
    if (range->first.kind == QD_KNOWN)
        return qd_enumerated(qd_varying(qd_known(type, range->first.number + distance)),
                             range->first.enumeration);
    return qd_calculate2(f, QD_OP_ADD, range->first, qd_varying(qd_known(type, distance)));
}

static const qd_iterator_range no_range = {.count = QD_NONE};

/* The first subscript of a dimension, which Boolean or an enumeration may have sized. */
static qd_value first_subscript(qd_flattener *f, const qd_syntax *name, uint32_t position) {
    qd_class_instance *array = qd_look_up(f, f->at.scope, name);
    for (qd_identifier *part = name->parts->next; array && part; part = part->next)
        array = qd_look_into(f, array, part);
    const qd_extent *extent = array ? array->extents : NULL;
    while (extent && position-- > 0)
        extent = extent->next;
    if (extent && extent->is_boolean)
        return qd_truth(false);
    return qd_enumerated(qd_known(QD_INTEGER, 1), extent ? extent->enumeration : 0);
}

/* A copy of subscripts, with 1 for each name that means nothing here. */
static qd_syntax *firsts_for(qd_flattener *f, const qd_syntax *subscripts) {
    if (!subscripts)
        return NULL;
    bool is_unknown = subscripts->kind == QD_SYNTAX_NAME && !qd_look_up(f, f->at.scope, subscripts);
    for (size_t i = f->at.first_iterator; is_unknown && i < f->iterators.count; i++)
        is_unknown = f->iterators.items[i].name != subscripts->parts->name;
    qd_syntax *copy = qd_allocate(&f->reader, &f->scratch, 1, sizeof *copy);
    *copy = is_unknown
                ? (qd_syntax){QD_SYNTAX_NUMBER, QD_INTEGER, .place = subscripts->place, .number = 1}
                : *subscripts;
    copy->next = firsts_for(f, subscripts->next);
    return copy;
}

/* The subscripts of the dimension that `subscript` stands in, in the part `last` of `name`. Those
 * before it may hold iterators that have no value yet, so the first element speaks for all. */
static qd_iterator_range range_at(qd_flattener *f, const qd_syntax *name, const qd_identifier *last,
                                  const qd_syntax *subscript) {
    qd_syntax front = *name;
    qd_identifier **end = &front.parts;
    for (const qd_identifier *part = name->parts; part != last->next; part = part->next) {
        *end = qd_allocate(&f->reader, &f->scratch, 1, sizeof **end);
        **end =
            (qd_identifier){.name = part->name,
                            .place = part->place,
                            .subscripts = part == last ? NULL : firsts_for(f, part->subscripts)};
        end = &(*end)->next;
    }
    qd_dimensions dimensions = qd_dimensions_in(f, &front);
    uint32_t position = qd_syntax_count(last->subscripts) - qd_syntax_count(subscript);
    if (position >= dimensions.rank)
        return no_range;
    return (qd_iterator_range){.first = first_subscript(f, &front, position),
                               .step = 1,
                               .count = dimensions.extents[position]};
}

static bool is_iterator(const qd_syntax *syntax, const char *iterator) {
    return syntax->kind == QD_SYNTAX_NAME && syntax->parts->name == iterator &&
           !syntax->parts->next && !syntax->parts->subscripts;
}

/* Every dimension that the iterator subscripts must give it the same range. */
static void agree(qd_flattener *f, qd_iterator_range *found, qd_iterator_range another,
                  const qd_syntax *subscript) {
    if (found->count == QD_NONE)
        *found = another;
    else if (another.count != QD_NONE && another.count != found->count)
        qd_reject(&f->reader, subscript->place,
                  "'%s' has no range, and subscripts dimensions of the sizes %u and %u",
                  subscript->parts->name, found->count, another.count);
}

static void deduce_from_syntax(qd_flattener *f, const char *iterator, const qd_syntax *syntax,
                               qd_iterator_range *found) {
    if (!syntax)
        return;
    for (const qd_identifier *part = syntax->kind == QD_SYNTAX_NAME ? syntax->parts : NULL; part;
         part = part->next)
        for (const qd_syntax *at = part->subscripts; at; at = at->next)
            if (is_iterator(at, iterator))
                agree(f, found, range_at(f, syntax, part, at), at);
            else
                deduce_from_syntax(f, iterator, at, found);
    for (const qd_syntax *item = syntax->items; item; item = item->next)
        deduce_from_syntax(f, iterator, item, found);
}

static void deduce_from_clauses(qd_flattener *f, const char *iterator, const qd_clause *clause,
                                qd_iterator_range *found) {
    for (; clause; clause = clause->next) {
        if (clause->kind == QD_CLAUSE_FOR && clause->left->label == iterator)
            continue;
        deduce_from_syntax(f, iterator, clause->left, found);
        deduce_from_syntax(f, iterator, clause->right, found);
        deduce_from_clauses(f, iterator, clause->body, found);
        deduce_from_clauses(f, iterator, clause->otherwise, found);
    }
}

qd_iterator_range qd_range_of_iterator(qd_flattener *f, const qd_syntax *range,
                                       const qd_syntax *body, const qd_clause *clauses) {
    if (range->kind != QD_SYNTAX_OMITTED)
        return qd_range_of(f, range, !body && f->at.exits);
    qd_iterator_range found = no_range;
    deduce_from_syntax(f, range->label, body, &found);
    deduce_from_clauses(f, range->label, clauses, &found);
    if (found.count == QD_NONE)
        qd_reject(&f->reader, range->place, "'%s' has no range, and is no subscript to give it one",
                  range->label);
    return found;
}

/* The last iterator is the outermost. */
/* Outside functions and algorithms only values and quotes refer to the scratch. So all that went
 * into a plain number can go at once, which a large table would else keep for each entry. */
static qd_value element_of(qd_flattener *f, const qd_syntax *body) {
    qd_arena mark = f->scratch;
    size_t quote_count = f->quotes.count;
    qd_value value = qd_varying(qd_value_of(f, body));
    bool is_in_statement = f->at.activation || f->at.exits || f->first_tracked || f->open_branches;
    if (value.kind == QD_KNOWN && !is_in_statement && f->quotes.count == quote_count)
        qd_arena_rewind(&f->scratch, &mark);
    return value;
}

static qd_value comprehend(qd_flattener *f, const qd_syntax *body, const qd_syntax *const *ranges,
                           uint32_t count) {
    const qd_syntax *syntax = ranges[count - 1];
    qd_iterator_range range = qd_range_of_iterator(f, syntax, body, NULL);
    qd_value values = qd_new_vector(f, range.count);
    size_t slot = f->iterators.count;
    QD_APPEND(f, &f->iterators, (qd_iterator){.name = syntax->label});
    for (uint32_t i = 0; i < range.count; i++) {
        f->iterators.items[slot].value = qd_range_item(f, &range, i);
        values.items->at[i] =
            count > 1 ? comprehend(f, body, ranges, count - 1) : element_of(f, body);
    }
    f->iterators.count = slot;
    return values;
}

qd_value qd_comprehend(qd_flattener *f, const qd_syntax *comprehension) {
    const qd_syntax *ranges[QD_MAX_RANK] = {comprehension->items->next};
    uint32_t count = 1;
    for (const qd_syntax *range = ranges[0]->next; range; range = range->next) {
        if (count == QD_MAX_RANK)
            qd_refuse(f, "these iterators exceed the limit of %d", QD_MAX_RANK);
        ranges[count++] = range;
    }
    return comprehend(f, comprehension->items, ranges, count);
}
