/* The function of a condition that is affine in a few leaves but reads them through a loop, as that
 * of a diode does. Its coefficients are kept between the events that concern it, so a few products
 * can show that it stays far from its edges, where its own series would solve the loop for each
 * term. */
#ifndef QD_INSTANCE_AFFINE_FORMS_H
#define QD_INSTANCE_AFFINE_FORMS_H

#include "instance/instance.h"
#include "system/crossing.h"

enum {
    QD_MOST_FORM_LEAVES = 12
};

/* z = offset + the sum of gains[i] * leaves[i]. */
typedef struct qd_affine_form {
    double offset, size; /* the latter of the terms that the offset was found from */
    double gains[QD_MOST_FORM_LEAVES];
    qd_slot leaves[QD_MOST_FORM_LEAVES];
    uint32_t leaf_count;
} qd_affine_form;

bool qd_has_affine_form(qd_instance *instance, uint32_t node);

/* Finds it from the condition's partial derivatives, which have just been evaluated in the frame.
 */
void qd_fit_affine_form(qd_affine_form *form, qd_instance *instance, uint32_t node,
                        const double *partials, double now);

/* Writes the segment of z, and returns whether that keeps inside the range by far more than
 * round-off. */
bool qd_affine_form_is_clear(const qd_affine_form *form, const qd_instance *instance,
                             qd_range range, double now, double span, qd_taylor *z);

#endif
