/* Expandable connectors (Modelica 3.6, 9.1.3). One gets a component for each name that a connection
 * mentions, of the type of the other end; two that are connected get each other's components. */
#include "flatten/connect.h"

/* How far a name in a connection leads. */
typedef struct reach {
    qd_class_instance *instance; /* NULL if it is absent */
    qd_identifier *last;
    bool is_missing; /* then the instance is the connector that lacks the last part */
} reach;

/* The label of a size that connections may still raise. */
static const char grows[] = "grows";

static bool is_growing(const qd_class_instance *instance) {
    return instance->stage < QD_SIZING && instance->extents &&
           instance->extents->syntax->label == grows;
}

static reach follow(qd_flattener *f, const qd_syntax *name) {
    reach end = {qd_look_up(f, f->at.scope, name), name->parts, false};
    while (end.instance && !end.instance->is_absent && end.last->next) {
        qd_open(f, end.instance);
        end.last = end.last->next;
        if (end.instance->is_expandable && !qd_member(f, end.instance->scope, end.last->name))
            return (reach){end.last->next ? NULL : end.instance, end.last, true};
        end.instance = qd_look_into(f, end.instance, end.last);
    }
    if (end.instance && (end.instance->is_absent || !end.instance->in_model))
        end.instance = NULL;
    if (end.instance)
        qd_open(f, end.instance);
    return end;
}

static qd_syntax *extent_of(qd_flattener *f, uint32_t size, qd_syntax *next) {
    qd_syntax *extent = QD_MAKE(&f->reader, qd_syntax);
    *extent = (qd_syntax){.kind = QD_SYNTAX_NUMBER,
                          .type = QD_INTEGER,
                          .place = f->place,
                          .label = grows,
                          .number = size,
                          .next = next};
    return extent;
}

bool qd_awaits_size(qd_flattener *f, qd_class_instance *instance) {
    const qd_syntax *written = instance->element->dimensions;
    if (f->pass != QD_SIZING_ALL || !written || written->kind != QD_SYNTAX_COLON ||
        !instance->parent->is_expandable)
        return false;
    qd_open(f, instance);
    if (qd_prevailing(f, instance->modifiers))
        return false;
    for (qd_extent *it = instance->extents; it; it = it->next)
        if (it->syntax->kind == QD_SYNTAX_COLON)
            it->syntax = extent_of(f, 0, NULL);
    return true;
}

/* The dimensions of a signal that is like `model`, from those of an array of such. The first
 * `outer` are of what contains the signal, and the last may come with the type. */
static qd_syntax *extents_of(qd_flattener *f, const qd_class_instance *model,
                             qd_dimensions dimensions, uint32_t outer) {
    uint32_t of_type = 0;
    for (const qd_extent *it = model->extents; it; it = it->next)
        of_type++;
    of_type -= qd_syntax_count(model->element->dimensions);
    qd_syntax *list = NULL;
    for (uint32_t i = dimensions.rank; i-- > outer;)
        if (i + of_type < dimensions.rank)
            list = extent_of(f, dimensions.extents[i], list);
    return list;
}

/* As far as they are known. */
static qd_dimensions own_dimensions(qd_flattener *f, qd_class_instance *signal) {
    qd_dimensions own = {0};
    if (!is_growing(signal))
        qd_size(f, signal);
    uint32_t position = qd_outer_rank(signal);
    for (const qd_extent *it = signal->extents; it; it = it->next, position++)
        qd_add_dimension(f, &own,
                         it->syntax->label == grows ? it->syntax->number
                                                    : signal->dimensions.extents[position]);
    return own;
}

static qd_class_instance *add_like(qd_flattener *f, qd_class_instance *bus, const char *name,
                                   const qd_class_instance *model, qd_syntax *dimensions) {
    qd_element element = {.name = name,
                          .description = model->element->description,
                          .place = f->place,
                          .prefixes = {.variability = model->prefixes.variability},
                          .type = model->element->type,
                          .dimensions = dimensions};
    qd_class_instance *added = qd_add_component(f, bus, element, model->home);
    added->type_given = model->scope ? model->scope->type : NULL;
    qd_open(f, added);
    f->has_expanded = true;
    return added;
}

static void make_room(qd_flattener *f, const qd_class_instance *signal, qd_dimensions least) {
    qd_extent *it = is_growing(signal) ? signal->extents : NULL;
    for (uint32_t i = 0; it && i < least.rank; i++, it = it->next)
        if (it->syntax->label == grows && it->syntax->number < least.extents[i]) {
            it->syntax = extent_of(f, least.extents[i], NULL);
            f->has_expanded = true;
        }
}

/* An array that is connected element by element is as long as its greatest subscript. */
static qd_dimensions reach_of(qd_flattener *f, const qd_syntax *subscript) {
    qd_dimensions dimensions = {0};
    for (; subscript; subscript = subscript->next) {
        qd_value indices =
            subscript->kind == QD_SYNTAX_COLON ? qd_new_vector(f, 0) : qd_value_of(f, subscript);
        double greatest = 0;
        for (uint32_t i = 0; i < qd_count_of(indices); i++)
            greatest = fmax(greatest, qd_need_whole(f, qd_item_of(indices, i), "a subscript"));
        qd_add_dimension(f, &dimensions, greatest);
    }
    return dimensions;
}

/* The rank of a name without its last part. */
static uint32_t rank_around(qd_flattener *f, const qd_syntax *name) {
    qd_syntax around = *name;
    qd_identifier **link = &around.parts;
    for (const qd_identifier *part = name->parts; part->next; part = part->next) {
        *link = QD_MAKE(&f->reader, qd_identifier);
        **link = *part;
        link = &(*link)->next;
    }
    *link = NULL;
    return qd_dimensions_in(f, &around).rank;
}

/* The size that a signal must have for the other end of a connection. */
static qd_syntax *extents_for(qd_flattener *f, const qd_syntax *name, reach other,
                              const qd_syntax *other_name) {
    if (is_growing(other.instance) && !other.last->subscripts)
        return extents_of(f, other.instance, own_dimensions(f, other.instance), 0);
    return extents_of(f, other.instance, qd_dimensions_in(f, other_name), rank_around(f, name));
}

static qd_syntax *empty_extents(qd_flattener *f, const qd_syntax *subscripts) {
    return subscripts ? extent_of(f, 0, empty_extents(f, subscripts->next)) : NULL;
}

static void share_components(qd_flattener *f, qd_class_instance *from, qd_class_instance *to) {
    qd_list_components(f, from);
    for (uint32_t i = 0; i < from->component_count; i++) {
        qd_class_instance *signal = from->components[i];
        qd_class_instance *twin = qd_member(f, to->scope, signal->element->name);
        qd_open(f, signal);
        qd_dimensions dimensions = own_dimensions(f, signal);
        if (!twin)
            twin = add_like(f, to, signal->element->name, signal,
                            extents_of(f, signal, dimensions, 0));
        qd_open(f, twin);
        make_room(f, twin, dimensions);
        if (signal->is_expandable && twin->is_expandable)
            share_components(f, signal, twin);
    }
}

static void expand_end(qd_flattener *f, reach here, const qd_syntax *name, reach there,
                       const qd_syntax *other_name) {
    const qd_syntax *subscripts = here.last->subscripts;
    f->place = name->place;
    if (here.is_missing) {
        add_like(f, here.instance, here.last->name, there.instance,
                 subscripts ? empty_extents(f, subscripts)
                            : extents_for(f, name, there, other_name));
        return;
    }
    if (is_growing(here.instance) && (subscripts || !there.is_missing))
        make_room(f, here.instance,
                  reach_of(f, subscripts ? subscripts : extents_for(f, name, there, other_name)));
    if (!there.is_missing && here.instance->is_expandable && there.instance->is_expandable)
        share_components(f, here.instance, there.instance);
}

void qd_expand_connection(qd_flattener *f, const qd_clause *clause) {
    const qd_syntax *names[] = {clause->left, clause->right};
    reach ends[] = {follow(f, names[0]), follow(f, names[1])};
    if (!ends[0].instance || !ends[1].instance || (ends[0].is_missing && ends[1].is_missing))
        return;
    for (int i = 0; i < 2; i++)
        expand_end(f, ends[i], names[i], ends[!i], names[!i]);
}

bool qd_joins_absent_signal(qd_flattener *f, const qd_clause *clause) {
    reach a = follow(f, clause->left), b = follow(f, clause->right);
    return a.is_missing != b.is_missing && !(a.is_missing ? b : a).instance &&
           qd_locate_connector(f, a.is_missing ? clause->right : clause->left).kind == QD_NOTHING;
}

void qd_expand_connectors(qd_flattener *f) {
    do {
        f->has_expanded = false;
        qd_run_sections(f, QD_EXPANDING);
    } while (f->has_expanded);
    qd_size_all(f, f->model);
}

static bool is_signal(const qd_class_instance *instance) {
    return instance->parent->is_expandable && instance->in_model &&
           instance->prefixes.variability > QD_PARAMETER;
}

/* What the set of a signal has besides signals that no equation mentions. */
typedef struct company {
    uint32_t reader; /* the joint of a component's input, or 0 */
    bool has_others;
} company;

static company company_of(qd_flattener *f, uint32_t root) {
    company found = {0};
    uint32_t joint = root;
    do {
        const qd_class_instance *owner = qd_owner_of(f, qd_scalar_of_joint(joint));
        if (is_signal(owner))
            found.has_others |= owner->is_mentioned;
        else if (owner->prefixes.causality == QD_INPUT && !qd_is_from_within(joint))
            found.reader = joint;
        else
            found.has_others = true;
        joint = f->joints.items[joint].next;
    } while (joint != root && !found.has_others);
    return found;
}

static void drop_unused(qd_flattener *f, qd_class_instance *signal) {
    bool is_present = false;
    for (uint32_t scalar = signal->first; scalar < signal->first + signal->count; scalar++) {
        uint32_t joint = qd_joint_of(scalar, false);
        company others = company_of(f, joint);
        if (others.has_others)
            is_present = true;
        else if (others.reader)
            qd_reject(&f->reader, f->joints.items[others.reader].place,
                      "the signal '%s' is connected to inputs only; is its name misspelt?",
                      qd_scalar_name(f, scalar));
        else if (qd_root_joint(f, joint) == joint)
            qd_add_equation(f, qd_scalar_value(f, scalar), qd_known(signal->type, 0));
    }
    signal->is_absent = !is_present;
}

/* One that is declared, but connected to nothing else than its like, does not exist. */
void qd_drop_unused_signals(qd_flattener *f) {
    for (size_t i = 0; i < f->primitives.count; i++) {
        const qd_class_instance *it = f->primitives.items[i];
        for (uint32_t scalar = it->first; is_signal(it) && scalar < it->first + it->count; scalar++)
            qd_unite_joints(f, qd_joint_of(scalar, false), qd_joint_of(scalar, true));
    }
    for (size_t i = 0; i < f->primitives.count; i++)
        if (is_signal(f->primitives.items[i]))
            drop_unused(f, f->primitives.items[i]);
}
