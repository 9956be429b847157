/* What the declarations of connectors must be like (Modelica 3.6, 9.1.3, 9.3, 9.2 and 15.1). */
#include "flatten/connect.h"

bool qd_is_on_bus(const qd_class_instance *instance) {
    while (instance->parent && !instance->parent->is_expandable)
        instance = instance->parent;
    return instance->parent;
}

typedef struct balance {
    double potentials, flows; /* NaN if it is not known */
    bool is_connected;
} balance;

/* How many equations the equalityConstraint of an overdetermined class gives. */
static double residue_size(qd_flattener *f, const qd_class_instance *record) {
    qd_class_instance *function = qd_member_of_class(f, record, f->equality_constraint);
    qd_open(f, function);
    qd_list_components(f, function);
    for (uint32_t i = 0; i < function->component_count; i++) {
        const qd_element *it = function->components[i]->element;
        if (it->prefixes.causality == QD_OUTPUT && it->dimensions &&
            it->dimensions->kind == QD_SYNTAX_NUMBER)
            return it->dimensions->number;
    }
    return NAN;
}

static void weigh_primitive(const qd_flattener *f, const qd_class_instance *it, balance *sum) {
    if (it->is_text || it->prefixes.variability <= QD_PARAMETER)
        return;
    for (uint32_t joint = qd_joint_of(it->first, false);
         joint < qd_joint_of(it->first + it->count, false) && joint < f->joints.count; joint++)
        sum->is_connected |= f->joints.items[joint].uses > 0;
    if (it->prefixes.is_flow)
        sum->flows += it->count;
    else if (!it->prefixes.is_stream && it->prefixes.causality == QD_LOCAL)
        sum->potentials += it->count;
}

static void weigh(qd_flattener *f, const qd_class_instance *it, balance *sum) {
    if (!qd_exists(it))
        return;
    double before = sum->potentials;
    if (it->is_primitive)
        weigh_primitive(f, it, sum);
    for (uint32_t i = 0; i < it->component_count; i++)
        weigh(f, it->components[i], sum);
    if (it->is_overdetermined && !sum->is_connected)
        sum->potentials =
            before + residue_size(f, it) * (it->is_primitive ? it->parent : it)->count;
    sum->is_connected |= it->is_expandable;
}

/* Older libraries have unbalanced connectors, which work as long as they are connected. But the
 * zero flows of an open one then stand for another number of equations than a connection gives. */
static void check_balance(qd_flattener *f, const qd_class_instance *connector) {
    balance sum = {0};
    weigh(f, connector, &sum);
    if (!sum.is_connected && sum.flows > 0 && fabs(sum.flows - sum.potentials) > 0)
        qd_refuse(f, "the open connector '%s' needs as many potentials as flows, not %g and %g",
                  qd_full_name(f, connector), sum.potentials / connector->count,
                  sum.flows / connector->count);
}

static void check_flow_record(qd_flattener *f, const qd_class_instance *record) {
    static const char *const needed[] = {"'+'", "'-'", "'0'"};
    for (size_t i = 0; i < QD_COUNT(needed); i++)
        if (!qd_member_of_class(f, record, qd_keep_name(&f->reader, needed[i], strlen(needed[i]))))
            qd_refuse(f, "the flow '%s' is an operator record, and so needs the operator %s",
                      qd_full_name(f, record), needed[i]);
}

static void check_primitive(qd_flattener *f, const qd_class_instance *it, bool in_connector) {
    if (it->prefixes.is_stream && !in_connector)
        qd_refuse(f, "the stream variable '%s' must be in a connector", qd_full_name(f, it));
    if (it->parent->is_expandable && it->prefixes.variability > QD_PARAMETER &&
        qd_prevailing(f, it->modifiers))
        qd_refuse(f, "the signal '%s' of an expandable connector can have no binding; connect it",
                  qd_full_name(f, it));
}

static void check_within(qd_flattener *f, const qd_class_instance *it, bool in_connector) {
    if (!qd_exists(it))
        return;
    f->place = it->element->place;
    bool is_connector = it->kind == QD_CLASS_CONNECTOR;
    if (is_connector && it->element->prefixes.variability <= QD_PARAMETER &&
        !it->parent->is_expandable)
        qd_refuse(f, "the connector '%s' cannot be a parameter or constant", qd_full_name(f, it));
    if (is_connector && !in_connector)
        check_balance(f, it);
    if (it->is_primitive)
        check_primitive(f, it, in_connector || is_connector);
    else if (it->prefixes.is_flow && in_connector && it->scope->definition->is_operator)
        check_flow_record(f, it);
    for (uint32_t i = 0; i < it->component_count; i++)
        check_within(f, it->components[i], in_connector || is_connector);
}

void qd_check_connectors(qd_flattener *f) {
    for (uint32_t i = 0; i < f->model->component_count; i++)
        check_within(f, f->model->components[i], f->model->kind == QD_CLASS_CONNECTOR);
}
