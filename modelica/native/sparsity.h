/* The pattern of a square matrix. */
#ifndef QD_MODELICA_NATIVE_SPARSITY_H
#define QD_MODELICA_NATIVE_SPARSITY_H

#include <klu.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    /* Up to here dense factors that skip their zeros are quicker than KLU's, which it allocates
     * anew each time. It is also the bits of a word. */
    QD_MAX_DENSE_SIZE = 64
};

/* In compressed rows. Each row names a column at most once. */
typedef struct qd_sparsity {
    int size;
    int *starts, *columns;
    klu_symbolic *ordering;
    unsigned char places[QD_MAX_DENSE_SIZE]; /* of the columns in dense factors */
    bool may_be_singular; /* it then has the factors of limit_solver.h, whatever its entries */
    bool is_steady;       /* its entries serve so many solutions that an inverse pays */
} qd_sparsity;

static inline size_t qd_entry_count(const qd_sparsity *sparsity) {
    return (size_t)sparsity->starts[sparsity->size];
}

#endif
