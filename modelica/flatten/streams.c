/* Stream variables (Modelica 3.6, 15.2). What enters a connector is the mixture of what the others
 * of its set deliver:
 *
 *     inStream(h) = sum(max(m_k, eps) h_k) / sum(max(m_k, eps)),
 *
 * where m_k is the flow towards the junction. One whose bounds allow no such flow takes no part. */
#include "flatten/connect.h"

/* The eps above, in nominal flows. It only has to keep the mixture defined at a standstill. */
static const double least_flow = 1e-10;

static uint32_t flow_beside(qd_flattener *f, uint32_t stream) {
    const qd_class_instance *owner = qd_owner_of(f, stream), *port = owner->parent;
    while (port && port->kind != QD_CLASS_CONNECTOR)
        port = port->parent;
    const qd_class_instance *flow = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; port && i < port->component_count; i++)
        if (port->components[i]->prefixes.is_flow) {
            flow = port->components[i];
            count += flow->is_primitive && flow->count == port->count ? 1 : 2;
        }
    if (count != 1)
        qd_reject(&f->reader, owner->element->place,
                  "a stream variable belongs in a connector that has one scalar flow");
    return flow->first + (stream - owner->first) / (owner->count / port->count);
}

/* QD_NOTHING if it has none. */
static qd_value attribute_of(qd_flattener *f, uint32_t flow, const char *name) {
    qd_class_instance *owner = qd_owner_of(f, flow);
    const qd_applied *applied = qd_attribute(f, owner, name);
    return applied ? qd_applied_element(f, owner, applied, flow - owner->first) : (qd_value){0};
}

static bool may_deliver(qd_flattener *f, uint32_t joint) {
    bool from_within = qd_is_from_within(joint);
    qd_value bound =
        attribute_of(f, flow_beside(f, qd_scalar_of_joint(joint)), from_within ? "max" : "min");
    bound = bound.kind == QD_NOTHING ? bound : qd_settle(f, bound);
    return bound.kind != QD_KNOWN || (from_within ? bound.number > 0 : bound.number < 0);
}

static qd_value weight_of(qd_flattener *f, uint32_t joint) {
    uint32_t scalar = flow_beside(f, qd_scalar_of_joint(joint));
    qd_value nominal = attribute_of(f, scalar, "nominal"), least = qd_known(QD_REAL, least_flow);
    if (nominal.kind != QD_NOTHING)
        least = qd_calculate2(f, QD_OP_MULTIPLY, least, qd_calculate1(f, QD_OP_ABS, nominal));
    qd_value flow = qd_scalar_value(f, scalar);
    return qd_calculate2(f, QD_OP_MAX,
                         qd_is_from_within(joint) ? flow : qd_calculate1(f, QD_OP_NEGATE, flow),
                         least);
}

static qd_value mixture_for(qd_flattener *f, uint32_t joint);

static qd_value delivered_by(qd_flattener *f, uint32_t joint) {
    uint32_t scalar = qd_scalar_of_joint(joint);
    return qd_is_from_within(joint) ? mixture_for(f, qd_joint_of(scalar, false))
                                    : qd_scalar_value(f, scalar);
}

static qd_value mixture_for(qd_flattener *f, uint32_t joint) {
    uint32_t others = 0, count = 0;
    for (uint32_t it = qd_joint_at(f, joint)->next; it != joint; it = f->joints.items[it].next)
        others++;
    qd_value *values = qd_new_vector(f, others).items->at;
    qd_value *weights = qd_new_vector(f, others).items->at;
    for (uint32_t it = f->joints.items[joint].next; it != joint; it = f->joints.items[it].next)
        if (others == 1 || may_deliver(f, it)) {
            values[count] = delivered_by(f, it);
            weights[count++] = weight_of(f, it);
        }
    if (count == 0)
        return qd_is_from_within(joint) ? delivered_by(f, joint)
                                        : qd_scalar_value(f, qd_scalar_of_joint(joint));
    if (count == 1)
        return values[0];
    for (uint32_t i = 0; i < count; i++)
        values[i] = qd_calculate2(f, QD_OP_MULTIPLY, weights[i], values[i]);
    return qd_lighten(f, qd_calculate2(f, QD_OP_DIVIDE, qd_fold(f, QD_OP_ADD, values, count),
                                       qd_fold(f, QD_OP_ADD, weights, count)));
}

void qd_mix_stream(qd_flattener *f, uint32_t scalar) {
    uint32_t within = qd_joint_of(scalar, true);
    flow_beside(f, scalar);
    qd_tidy(f);
    if (qd_joint_at(f, within)->next != within)
        qd_add_equation(f, qd_scalar_value(f, scalar), mixture_for(f, within));
}

static uint32_t stream_of(qd_flattener *f, qd_value value) {
    qd_term term = value.kind == QD_TERM && !value.is_register ? qd_term_of(&f->graph, value.term)
                                                               : (qd_term){0};
    const qd_class_instance *owner =
        term.op == QD_OP_OPERAND ? qd_owner_of(f, term.inputs[0]) : NULL;
    if (!owner || !owner->prefixes.is_stream)
        qd_refuse(f, "inStream and actualStream need a stream variable");
    f->irregularities++;
    return term.inputs[0];
}

qd_value qd_in_stream(qd_flattener *f, qd_op op, const qd_value *arguments) {
    (void)op;
    return mixture_for(f, qd_joint_of(stream_of(f, arguments[0]), false));
}

/* It causes no event: its use is a product with the flow, which is continuous. */
qd_value qd_actual_stream(qd_flattener *f, qd_op op, const qd_value *arguments) {
    qd_value flow = qd_scalar_value(f, flow_beside(f, stream_of(f, arguments[0])));
    bool no_event = f->at.no_event;
    f->at.no_event = true;
    qd_value enters = qd_calculate2(f, QD_OP_LESS, qd_known(QD_REAL, 0), flow);
    f->at.no_event = no_event;
    return qd_choose(f, enters, qd_in_stream(f, op, arguments), arguments[0]);
}
