#include "instance/affine_forms.h"

#include <math.h>

/* Of the terms. It leaves seven digits for what cancels within a loop. */
#define MARGIN 0x1p-30

bool qd_has_affine_form(qd_instance *instance, uint32_t node) {
    qd_facts facts = qd_facts_of(instance->system, node);
    if (facts.form != QD_AFFINE || facts.reads_time || facts.reads_aggregate || facts.reads_relay)
        return false;
    qd_closure closure = qd_closure_of(&instance->evaluator, node);
    bool has_loop = false;
    for (uint32_t i = 0; i < closure.node_count; i++)
        has_loop |= qd_shape_of(instance->system, closure.nodes[i])->is_loop;
    return has_loop && closure.leaf_count > 1 && closure.leaf_count <= QD_MOST_FORM_LEAVES;
}

void qd_fit_affine_form(qd_affine_form *form, qd_instance *instance, uint32_t node,
                        const double *partials, double now) {
    qd_closure closure = qd_closure_of(&instance->evaluator, node);
    form->offset = qd_evaluate_alone(&instance->evaluator, &instance->frame, node, now);
    form->size = fabs(form->offset);
    form->leaf_count = closure.leaf_count;
    for (uint32_t i = 0; i < closure.leaf_count; i++) {
        double term = partials[i] * instance->frame.values[closure.leaves[i]];
        form->leaves[i] = closure.leaves[i];
        form->gains[i] = partials[i];
        form->offset -= term;
        form->size += fabs(term);
    }
}

bool qd_affine_form_is_clear(const qd_affine_form *form, const qd_instance *instance,
                             qd_range range, double now, double span, qd_taylor *z) {
    double c[QD_TAYLOR_TERMS] = {form->offset}, size = form->size;
    for (uint32_t i = 0; i < form->leaf_count; i++) {
        qd_taylor leaf = instance->segments[form->leaves[i]];
        if (leaf.origin != now)
            qd_taylor_advance(&leaf, QD_TAYLOR_DEGREE, now);
        QD_UNROLL
        for (int k = 0; k < QD_TAYLOR_TERMS; k++)
            c[k] += form->gains[i] * leaf.c[k];
        size += fabs(form->gains[i] * leaf.c[0]);
    }
    *z = (qd_taylor){{c[0], c[1], c[2], c[3], c[4], c[5]}, now, 0};
    double hull[QD_TAYLOR_TERMS];
    qd_polynomial_hull(c, span, hull);
    return qd_clearance(hull, range) > MARGIN * (size + fabs(hull[QD_TAYLOR_DEGREE]));
}
