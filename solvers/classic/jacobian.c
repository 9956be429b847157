#include "classic/jacobian.h"

#include <math.h>
#include <string.h>

enum {
    MAX_ENTRIES = 1 << 25
};

/* The leaves of all rows' closures, counted until they are too many. */
static size_t count_leaves(const qd_ode *ode) {
    size_t total = 0;
    for (uint32_t row = 0; row < ode->size && total <= MAX_ENTRIES; row++)
        total += qd_closure_of(&ode->plant->evaluator, ode->states[row]).leaf_count;
    return total;
}

/* `latest` holds each column's last entry so far: a leaf may be an operand more than once. */
static void lay_out(qd_jacobian *jacobian, uint32_t *latest) {
    const qd_ode *ode = jacobian->ode;
    uint32_t count = 0, *destination = jacobian->destinations;
    for (uint32_t row = 0; row < ode->size; row++) {
        uint32_t start = jacobian->starts[row] = count;
        jacobian->columns[count++] = row;
        qd_closure closure = qd_closure_of(&ode->plant->evaluator, ode->states[row]);
        for (uint32_t i = 0; i < closure.leaf_count; i++) {
            uint32_t column = qd_ode_index(ode, closure.leaves[i]);
            if (column == QD_NONE || column == row) {
                *destination++ = column == row ? start : QD_NONE;
                continue;
            }
            if (latest[column] <= start) {
                latest[column] = count;
                jacobian->columns[count++] = column;
            }
            *destination++ = latest[column];
        }
    }
    jacobian->starts[ode->size] = count;
}

qd_status qd_jacobian_init(qd_jacobian *jacobian, const qd_ode *ode) {
    qd_plant *plant = ode->plant;
    size_t leaves = count_leaves(ode);
    if (leaves > MAX_ENTRIES) {
        qd_coordinator_fail(plant->coordinator, QD_REFUSED,
                            "the Jacobian of these %u states has more entries than the limit of "
                            "%d; choose a method that needs none, such as cvode-adams",
                            ode->size, MAX_ENTRIES);
        return QD_REFUSED;
    }
    *jacobian = (qd_jacobian){
        .ode = ode,
        .starts = QD_NEW(&plant->arena, uint32_t, ode->size + 1),
        .columns = QD_NEW(&plant->arena, uint32_t, leaves + ode->size),
        .entries = QD_NEW(&plant->arena, double, leaves + ode->size),
        .destinations = QD_NEW(&plant->arena, uint32_t, leaves),

    };
    uint32_t *latest = QD_NEW(&plant->arena, uint32_t, ode->size);
    QD_TRY(qd_plant_check_memory(plant));
    lay_out(jacobian, latest);
    return QD_OK;
}

void qd_jacobian_evaluate(qd_jacobian *jacobian, double t, const double *y) {
    const qd_ode *ode = jacobian->ode;
    qd_ode_load(ode, t, y);
    memset(jacobian->entries, 0, jacobian->starts[ode->size] * sizeof *jacobian->entries);
    const uint32_t *destination = jacobian->destinations;
    for (uint32_t row = 0; row < ode->size; row++) {
        qd_evaluator *evaluator = &ode->plant->evaluator;
        uint32_t count = qd_closure_of(evaluator, ode->states[row]).leaf_count;
        const double *slopes = qd_leaf_slopes(evaluator, &ode->plant->frame, ode->states[row], t);
        for (uint32_t i = 0; i < count; i++, destination++)
            if (*destination != QD_NONE && isfinite(slopes[i]))
                jacobian->entries[*destination] += slopes[i];
    }
}
