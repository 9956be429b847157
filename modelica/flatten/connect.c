/* Connected scalars form sets: potentials in a set are equal, and its flows sum to zero. */
#include "flatten/connect.h"

qd_joint *qd_joint_at(qd_flattener *f, uint32_t joint) {
    while (f->joints.count <= joint)
        QD_APPEND(f, &f->joints, (qd_joint){0});
    qd_joint *found = &f->joints.items[joint];
    if (found->parent == 0)
        *found = (qd_joint){joint, joint, .place = f->at.clause};
    return found;
}

uint32_t qd_root_joint(qd_flattener *f, uint32_t joint) {
    qd_joint_at(f, joint);
    qd_joint *joints = f->joints.items;
    while (joints[joint].parent != joint)
        joint = joints[joint].parent = joints[joints[joint].parent].parent;
    return joint;
}

bool qd_unite_joints(qd_flattener *f, uint32_t a, uint32_t b) {
    a = qd_root_joint(f, a);
    b = qd_root_joint(f, b);
    qd_joint *joints = f->joints.items;
    uint32_t next = joints[a].next;
    joints[b].parent = a;
    joints[a].next = joints[b].next;
    joints[b].next = next;
    joints[a].source = joints[a].source ? joints[a].source : joints[b].source;
    return a != b;
}

typedef struct connector {
    qd_value address;
    bool is_own; /* it belongs to the class that connects it, and not to one of its components */
    bool is_protected;
} connector;

/* A signal of an expandable connector is an input or an output as its connections make it. */
static uint32_t use_joint(qd_flattener *f, connector end) {
    uint32_t joint = qd_joint_of(end.address.scalar, end.is_own);
    const qd_class_instance *owner = qd_owner_of(f, end.address.scalar);
    qd_causality causality = owner->prefixes.causality;
    qd_joint *it = qd_joint_at(f, joint);
    if (it->uses++ == 0 &&
        (end.is_own ? causality == QD_INPUT && !end.is_protected : causality == QD_OUTPUT) &&
        !qd_is_on_bus(owner))
        it->source = joint;
    return joint;
}

static void check_sources(qd_flattener *f, uint32_t a, uint32_t b) {
    a = f->joints.items[qd_root_joint(f, a)].source;
    b = f->joints.items[qd_root_joint(f, b)].source;
    if (a && b && a != b)
        qd_refuse(f, "this gives one signal two sources, '%s' and '%s'",
                  qd_scalar_name(f, qd_scalar_of_joint(a)),
                  qd_scalar_name(f, qd_scalar_of_joint(b)));
}

static bool are_compatible(const qd_class_instance *a, const qd_class_instance *b) {
    qd_prefixes one = a->prefixes, other = b->prefixes;
    return one.is_flow == other.is_flow && one.is_stream == other.is_stream && a->type == b->type &&
           a->enumeration == b->enumeration && a->is_clock == b->is_clock &&
           (one.variability == other.variability ||
            (one.variability > QD_PARAMETER && other.variability > QD_PARAMETER)) &&
           ((one.causality == QD_LOCAL) == (other.causality == QD_LOCAL) ||
            one.variability <= QD_PARAMETER || qd_is_on_bus(a) || qd_is_on_bus(b));
}

static void connect_scalars(qd_flattener *f, connector a, connector b) {
    uint32_t left = a.address.scalar, right = b.address.scalar;
    const qd_class_instance *first = qd_owner_of(f, left);
    if (!are_compatible(first, qd_owner_of(f, right)))
        qd_refuse(f, "'%s' and '%s' differ in type or prefixes, and cannot be connected",
                  qd_scalar_name(f, left), qd_scalar_name(f, right));
    uint32_t one = use_joint(f, a), other = use_joint(f, b);
    if (first->prefixes.variability <= QD_PARAMETER) {
        qd_value same = qd_calculate2(f, QD_OP_EQUAL, qd_read(f, a.address), qd_read(f, b.address));
        qd_add_check(f, QD_ASSERT, same, "connected parameters must be equal");
        return;
    }
    check_sources(f, one, other);
    if (qd_unite_joints(f, one, other) && !first->prefixes.is_flow && !first->prefixes.is_stream &&
        !qd_add_optional_edge(f, left, right))
        qd_add_equation(f, qd_scalar_value(f, left), qd_scalar_value(f, right));
}

static connector part_of(connector whole, qd_value address) {
    whole.address = address;
    return whole;
}

static void check_outer_parts(qd_flattener *f, const qd_class_instance *a,
                              const qd_class_instance *b) {
    for (uint32_t i = 0; i < a->component_count; i++) {
        const qd_element *part = a->components[i]->element;
        const qd_class_instance *partner =
            part->is_outer ? qd_member(f, b->scope, part->name) : NULL;
        if (partner && partner->element->is_outer)
            qd_refuse(f, "'%s' is outer at both ends, and cannot be connected", part->name);
    }
}

static void connect_parts(qd_flattener *f, connector a, connector b) {
    if (a.address.kind == QD_NOTHING || b.address.kind == QD_NOTHING)
        return;
    if (a.address.kind == QD_SCALAR && b.address.kind == QD_SCALAR) {
        connect_scalars(f, a, b);
        return;
    }
    if (a.address.kind == QD_TEXT && qd_is_identical(a.address, b.address))
        return;
    if (a.address.kind == QD_CHOICE || b.address.kind == QD_CHOICE)
        qd_refuse(f, "the subscripts of a connection must follow from parameters");
    const qd_items *left = a.address.items, *right = b.address.items;
    bool are_records = a.address.kind == QD_RECORD && b.address.kind == QD_RECORD;
    if (are_records ? left->count != right->count ||
                          left->record->is_expandable != right->record->is_expandable
                    : a.address.kind != QD_ARRAY || !qd_same_form(a.address, b.address))
        qd_refuse(f, "%s cannot be connected to %s", qd_describe(f, a.address),
                  qd_describe(f, b.address));
    if (are_records)
        check_outer_parts(f, left->record, right->record);
    for (uint32_t i = 0; i < left->count; i++) {
        qd_value partner =
            are_records ? *qd_find_field(f, b.address, left->record->components[i]->element->name)
                        : right->at[i];
        connect_parts(f, part_of(a, left->at[i]), part_of(b, partner));
    }
}

static connector connector_of(qd_flattener *f, const qd_syntax *name) {
    qd_value address = qd_locate_connector(f, name);
    qd_class_instance *instance = qd_look_up(f, f->at.scope, name);
    bool in_connector = instance && instance->kind == QD_CLASS_CONNECTOR;
    connector found = {address, in_connector && !name->parts->is_outer,
                       instance && instance->prefixes.is_protected};
    for (qd_identifier *part = name->parts->next; instance && part && !instance->is_absent;
         part = part->next) {
        instance = qd_look_into(f, instance, part);
        in_connector |= instance->kind == QD_CLASS_CONNECTOR;
    }
    if (address.kind != QD_NOTHING && (!in_connector || !instance->in_model))
        qd_reject(&f->reader, name->place, "only connectors can be connected");
    return found;
}

void qd_connect_clause(qd_flattener *f, const qd_clause *clause) {
    if (f->at.is_initial || f->at.is_direct || f->at.is_paired || f->at.exits)
        qd_refuse(f, "a connection cannot be initial, nor depend on a condition that may change");
    if (f->pass == QD_EXPANDING && clause->kind == QD_CLAUSE_CONNECT)
        qd_expand_connection(f, clause);
    if (f->pass != QD_CONNECTING)
        return;
    if (clause->kind == QD_CLAUSE_GRAPH) {
        qd_run_graph_clause(f, clause->left);
        return;
    }
    if (f->has_expandable && qd_joins_absent_signal(f, clause))
        return;
    connector a = connector_of(f, clause->left), b = connector_of(f, clause->right);
    f->place = clause->place;
    connect_parts(f, a, b);
}

void qd_connect_all(qd_flattener *f) {
    if (f->has_expandable)
        qd_expand_connectors(f);
    qd_run_sections(f, QD_CONNECTING);
    f->at.is_initial = false;
    qd_check_connectors(f);
    qd_span_connection_graph(f);
    f->pass = QD_EQUATING;
    for (size_t i = 0; f->has_expandable && i < f->primitives.count; i++) {
        qd_class_instance *signal = f->primitives.items[i];
        signal->is_mentioned &= !signal->parent->is_expandable;
    }
}

static void sum_set(qd_flattener *f, uint32_t root) {
    const qd_joint *joints = f->joints.items;
    uint32_t count = 1;
    for (uint32_t joint = joints[root].next; joint != root; joint = joints[joint].next)
        count++;
    qd_tidy(f);
    f->at.clause = f->place = joints[root].place;
    qd_value *flows = qd_new_vector(f, count).items->at;
    for (uint32_t i = 0, joint = root; i < count; i++, joint = joints[joint].next) {
        flows[i] = qd_scalar_value(f, qd_scalar_of_joint(joint));
        if (qd_is_from_within(joint))
            flows[i] = qd_calculate1(f, QD_OP_NEGATE, flows[i]);
    }
    qd_add_equation(f, qd_fold(f, QD_OP_ADD, flows, count), qd_known(QD_REAL, 0));
}

/* A flow that nothing outside its component is connected to is a set of its own, and so zero. */
static void sum_flow(qd_flattener *f, uint32_t scalar) {
    uint32_t outside = qd_joint_of(scalar, false), within = qd_joint_of(scalar, true);
    if (qd_root_joint(f, outside) == outside)
        sum_set(f, outside);
    if (within < f->joints.count && f->joints.items[within].parent == within)
        sum_set(f, within);
}

static bool is_in_connector(const qd_class_instance *instance) {
    while (instance && instance->kind != QD_CLASS_CONNECTOR)
        instance = instance->parent;
    return instance;
}

void qd_close_connections(qd_flattener *f) {
    f->at.is_initial = false;
    for (size_t i = 0; i < f->primitives.count; i++) {
        const qd_class_instance *it = f->primitives.items[i];
        if (!(it->prefixes.is_flow || it->prefixes.is_stream) || !it->in_model ||
            !is_in_connector(it))
            continue;
        for (uint32_t scalar = it->first; scalar < it->first + it->count; scalar++) {
            f->at.clause = it->element->place;
            (it->prefixes.is_flow ? sum_flow : qd_mix_stream)(f, scalar);
        }
    }
    if (f->has_expandable)
        qd_drop_unused_signals(f);
}

uint32_t qd_first_scalar(qd_value address) {
    uint32_t scalar = address.kind == QD_SCALAR ? address.scalar : QD_NONE;
    for (uint32_t i = 0; qd_has_items(address) && scalar == QD_NONE && i < address.items->count;
         i++)
        scalar = qd_first_scalar(address.items->at[i]);
    return scalar;
}

qd_value qd_cardinality(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    if (f->pass != QD_EQUATING || f->at.activation)
        qd_refuse(f,
                  "cardinality() can stand in no function, and can decide no size or connection");
    uint32_t scalar = qd_first_scalar(connector_of(f, call->items).address), count = 0;
    for (int side = 0; side < 2 && scalar != QD_NONE; side++)
        if (qd_joint_of(scalar, side) < f->joints.count)
            count += f->joints.items[qd_joint_of(scalar, side)].uses;
    f->irregularities++;
    return qd_varying(qd_known(QD_INTEGER, count));
}
