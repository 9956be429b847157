/* Expandable connectors (Modelica 3.6, 9.1.3). One gets a component for each name that a connection
 * mentions, of the type of the other end; two that are connected get each other's components. */
#include "flatten/connect.h"

/* How far a name in a connection leads. */
typedef struct reach {
    qd_class_instance *instance; /* NULL if it is absent */
    qd_identifier *last;
    bool is_missing; /* then the instance is the connector that lacks the last part */
} reach;

static bool is_added(const qd_class_instance *instance) {
    return instance->parent->is_expandable && !instance->home->type;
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
                          .number = size,
                          .next = next};
    return extent;
}

static qd_syntax *extents_of(qd_flattener *f, const qd_dimensions *dimensions, uint32_t from) {
    qd_syntax *list = NULL;
    for (uint32_t i = dimensions->rank; i-- > from;)
        list = extent_of(f, dimensions->extents[i], list);
    return list;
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

/* An array that is connected element by element is as long as its greatest subscript. */
static void make_room(qd_flattener *f, const qd_class_instance *signal,
                      const qd_syntax *subscript) {
    for (qd_syntax *extent = signal->element->dimensions; extent && subscript;
         extent = extent->next, subscript = subscript->next) {
        qd_value indices =
            subscript->kind == QD_SYNTAX_COLON ? qd_new_vector(f, 0) : qd_value_of(f, subscript);
        for (uint32_t i = 0; i < qd_count_of(indices); i++)
            extent->number =
                fmax(extent->number, qd_need_whole(f, qd_item_of(indices, i), "a subscript"));
    }
}

static void add_missing(qd_flattener *f, reach bus, reach other, const qd_syntax *other_name) {
    qd_syntax *extents = NULL;
    if (bus.last->subscripts) {
        for (uint32_t i = qd_syntax_count(bus.last->subscripts); i > 0; i--)
            extents = extent_of(f, 0, extents);
    } else {
        qd_dimensions dimensions = qd_dimensions_in(f, other_name);
        extents = extents_of(f, &dimensions, 0);
    }
    add_like(f, bus.instance, bus.last->name, other.instance, extents);
}

static void share_components(qd_flattener *f, qd_class_instance *from, qd_class_instance *to) {
    qd_list_components(f, from);
    for (uint32_t i = 0; i < from->component_count; i++) {
        qd_class_instance *signal = from->components[i];
        qd_class_instance *twin = qd_member(f, to->scope, signal->element->name);
        qd_open(f, signal);
        if (!twin && !is_added(signal))
            qd_size(f, signal);
        if (!twin)
            twin = add_like(f, to, signal->element->name, signal,
                            is_added(signal)
                                ? signal->element->dimensions
                                : extents_of(f, &signal->dimensions, from->dimensions.rank));
        else if (is_added(signal) && is_added(twin))
            make_room(f, twin, signal->element->dimensions);
        qd_open(f, twin);
        if (signal->is_expandable && twin->is_expandable)
            share_components(f, signal, twin);
    }
}

void qd_expand_connection(qd_flattener *f, const qd_clause *clause) {
    const qd_syntax *names[] = {clause->left, clause->right};
    reach ends[] = {follow(f, names[0]), follow(f, names[1])};
    if (!ends[0].instance || !ends[1].instance || (ends[0].is_missing && ends[1].is_missing))
        return;
    for (int i = 0; i < 2; i++) {
        reach here = ends[i], there = ends[!i];
        f->place = names[i]->place;
        if (here.is_missing)
            add_missing(f, here, there, names[!i]);
        else if (is_added(here.instance))
            make_room(f, here.instance, here.last->subscripts);
        if (!here.is_missing && !there.is_missing && here.instance->is_expandable &&
            there.instance->is_expandable)
            share_components(f, here.instance, there.instance);
    }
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

static bool is_used(qd_flattener *f, uint32_t root) {
    uint32_t joint = root;
    do {
        const qd_class_instance *owner = qd_owner_of(f, qd_scalar_of_joint(joint));
        if (!is_signal(owner) || owner->is_mentioned || qd_prevailing(f, owner->modifiers))
            return true;
        joint = f->joints.items[joint].next;
    } while (joint != root);
    return false;
}

static void drop_unused(qd_flattener *f, qd_class_instance *signal) {
    bool is_present = false;
    for (uint32_t scalar = signal->first; scalar < signal->first + signal->count; scalar++) {
        uint32_t joint = qd_joint_of(scalar, false);
        if (is_used(f, joint))
            is_present = true;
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
