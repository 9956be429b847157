/* Arrays of components whose elements differ: in a size, in a conditional component, or in the
 * constants of a class. Such an array is split, and so is each around it. It becomes a scalar with
 * a `shape`, whose components are its pieces: one instance for each element, named by its
 * subscripts, with its own share of the modifiers. */
#include "flatten/lessons.h"

const char *qd_bare_name(qd_flattener *f, const qd_class_instance *instance) {
    const qd_class_instance *parent = instance->parent;
    if (qd_is_piece(instance))
        return qd_bare_name(f, parent);
    if (!parent || !parent->parent)
        return instance->element->name;
    return QD_SAY(f, "%s.%s", qd_bare_name(f, parent), instance->element->name);
}

void qd_split_around(qd_flattener *f, const qd_class_instance *instance) {
    bool is_new = false;
    for (; instance && !instance->is_class; instance = instance->parent) {
        qd_lesson *lesson = instance->extents ? qd_lesson_for(f, qd_bare_name(f, instance)) : NULL;
        if (lesson && !lesson->is_split) {
            is_new = lesson->is_split = true;
            qd_revise(f, lesson);
        }
    }
    if (is_new)
        qd_start_again_if_taught(f);
}

bool qd_is_to_be_split(qd_flattener *f, const qd_class_instance *instance) {
    return f->lessons->attempt > 1 && instance->extents && qd_outer_rank(instance) == 0 &&
           qd_lesson_for(f, qd_bare_name(f, instance))->is_split;
}

static uint32_t index_along(const qd_class_instance *piece, uint32_t dimension) {
    const qd_dimensions *shape = piece->parent->shape;
    uint32_t rest = piece->position;
    for (uint32_t i = shape->rank - 1; i > dimension; i--)
        rest /= shape->extents[i];
    return rest % shape->extents[dimension];
}

/* An item of a written array is taken as it stands, so its neighbours may have other sizes. */
static qd_syntax *item_of(qd_flattener *f, const qd_syntax *array, uint32_t index,
                          uint32_t extent) {
    qd_syntax *item = QD_MAKE(&f->reader, qd_syntax);
    if (array->kind == QD_SYNTAX_ARRAY && qd_syntax_count(array->items) == extent) {
        for (array = array->items; index > 0; index--)
            array = array->next;
        *item = *array;
        item->next = NULL;
        return item;
    }
    *item = (qd_syntax){QD_SYNTAX_SHARE, .place = array->place, .share = {index, extent},
                        .items = QD_MAKE(&f->reader, qd_syntax)};
    *item->items = *array;
    item->items->next = NULL;
    return item;
}

static qd_syntax *share_of_syntax(qd_flattener *f, const qd_class_instance *piece,
                                  const qd_syntax *value) {
    const qd_dimensions *shape = piece->parent->shape;
    qd_syntax *share = item_of(f, value, index_along(piece, 0), shape->extents[0]);
    for (uint32_t i = 1; i < shape->rank; i++)
        share = item_of(f, share, index_along(piece, i), shape->extents[i]);
    return share;
}

/* A forgotten `each` before a scalar is forgiven. */
qd_value qd_share_of(qd_flattener *f, qd_value value, uint32_t index, uint32_t extent) {
    if (value.kind != QD_ARRAY)
        return value;
    if (value.items->dimensions.extents[0] != extent)
        qd_refuse(f, "%u components cannot share out %s", extent, qd_describe(f, value));
    return qd_subarray(f, value, 1, index);
}

qd_value qd_share_for(qd_flattener *f, qd_value value, const qd_class_instance *piece) {
    const qd_dimensions *shape = piece->parent->shape;
    for (uint32_t i = 0; i < shape->rank; i++)
        value = qd_share_of(f, value, index_along(piece, i), shape->extents[i]);
    return value;
}

/* Changes a copy. Further in than `is_outermost`, an `each` is about another array. */
static void share_modifier(qd_flattener *f, const qd_class_instance *piece, qd_modifier *modifier,
                           bool is_outermost) {
    if (modifier->value)
        modifier->value = share_of_syntax(f, piece, modifier->value);
    if (modifier->redeclaration && !modifier->redeclaration->definition) {
        qd_element *copy = QD_MAKE(&f->reader, qd_element);
        *copy = *modifier->redeclaration;
        modifier->redeclaration = copy;
        share_modifier(f, piece, &copy->modifier, false);
    }
    for (qd_modifier **child = &modifier->children; *child; child = &(*child)->next) {
        qd_modifier *copy = QD_MAKE(&f->reader, qd_modifier);
        *copy = **child;
        *child = copy;
        if (!is_outermost || !copy->is_each)
            share_modifier(f, piece, copy, false);
    }
}

/* The value of a whole record further out is shared out when it has been evaluated. */
static void share_modifiers(qd_flattener *f, qd_class_instance *piece) {
    piece->modifiers = qd_copy_applied(f, piece->parent->modifiers);
    for (qd_applied *it = piece->modifiers; it; it = it->next) {
        if (it->is_part) {
            it->part = it->whole ? it->part : share_of_syntax(f, piece, it->part);
            continue;
        }
        qd_modifier *copy = QD_MAKE(&f->reader, qd_modifier);
        *copy = *it->modifier;
        share_modifier(f, piece, copy, true);
        it->modifier = copy;
    }
}

static const char *subscripts_of(qd_flattener *f, const qd_class_instance *piece) {
    const char *text = "";
    for (uint32_t i = 0; i < piece->parent->shape->rank; i++)
        text = QD_SAY(f, "%s%c%u", text, i ? ',' : '[', index_along(piece, i) + 1);
    return QD_KEEP(f, "%s]", text);
}

static qd_class_instance *new_piece(qd_flattener *f, qd_class_instance *array, uint32_t position) {
    qd_element *element = QD_MAKE(&f->reader, qd_element);
    *element = *array->element;
    element->condition = NULL;
    element->is_inner = element->is_outer = false;
    qd_class_instance *piece = qd_new_class_instance(f, array->home, element);
    piece->parent = array;
    piece->position = position;
    piece->prefixes = array->prefixes;
    piece->is_evaluated = array->is_evaluated;
    element->name = subscripts_of(f, piece);
    share_modifiers(f, piece);
    qd_open_piece(f, piece);
    return piece;
}

void qd_split(qd_flattener *f, qd_class_instance *array) {
    *array->shape = array->dimensions;
    array->component_count = array->count;
    array->dimensions.rank = 0;
    array->count = 1;
    array->components =
        qd_allocate(&f->reader, &f->reader.arena, array->component_count, sizeof(void *));
    for (uint32_t i = 0; i < array->component_count; i++)
        array->components[i] = new_piece(f, array, i);
    array->at_hand = array->component_count ? array->components[0] : array->at_hand;
}
