/* All derivatives at once, for the classic solvers. A small system becomes one straight function.
 * A larger one becomes batches of nodes with one shape, whose slots are data: loops that vectorise
 * where slots are neighbours, and tables elsewhere. */
#ifndef QD_MODELICA_NATIVE_RATES_H
#define QD_MODELICA_NATIVE_RATES_H

#include "native/emit.h"

/* What a batch's pointers are made from once the code is loaded. */
typedef struct qd_batch_code {
    uint32_t function; /* QD_NONE if it runs through its kernel */
    size_t first_slot;
} qd_batch_code;

/* All zeros is empty. */
typedef struct qd_rates {
    uint32_t straight; /* the number of a function that is qd_program.rates, or QD_NONE */
    QD_VECTOR(qd_batch) batches;
    QD_VECTOR(qd_batch_code) codes; /* by batch */
    QD_VECTOR(qd_slot) slots;
} qd_rates;

/* `routines` and `kernels` go by shape. The kernels need not be filled in yet. */
void qd_emit_rates(qd_emitter *out, qd_rates *rates, const qd_system *system,
                   const qd_routine *routines, const qd_kernel *kernels);
void qd_link_rates(qd_rates *rates, qd_any_function *const *table);
void qd_rates_free(qd_rates *rates);

#endif
