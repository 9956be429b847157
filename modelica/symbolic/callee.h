/* What a QD_OP_CALL calls: a function in C, or a Modelica function that has been compiled. */
#ifndef QD_MODELICA_SYMBOLIC_CALLEE_H
#define QD_MODELICA_SYMBOLIC_CALLEE_H

#include <stdbool.h>
#include <stdint.h>

#define QD_ANY_ORDER UINT32_MAX
#define QD_LISTED 0x80000000U

typedef struct qd_callee {
    uint32_t number; /* among those in C */
    uint32_t argument_count, result_count;
    /* Up to this order, it gives its own partial derivatives: a list with k more items than
     * arguments asks for the k-th, in the arguments that those items number from 0. */
    uint32_t derivative_order;

    const struct qd_function *function; /* NULL if it is in C */
    /* Both NULL, unless the call reads some arguments in place, as those of a table. Then the list
     * has only `argument_count` others, and `listed` has the function's number for each. By that
     * number, `sources` has a position among the node's operands, or QD_LISTED + one in the list.
     */
    const uint32_t *listed, *sources;

    /* The rest is for those in C. See functions/externals.h. */
    const char *body; /* of a qd_external_function, with the parameters qd_x, qd_y, qd_objects and
                         qd_strings */
    const char **strings; /* those that it takes, and then room for those that it gives */
    const struct qd_callee *destructor; /* if it is a constructor */
    bool has_occasion;                  /* and the other hidden arguments */
    bool in_when;    /* so it is called each time, even with the same arguments */
    bool is_pure;    /* it has no effects, even if it has an occasion */
    bool is_sequel;  /* it calls nothing, and gives the results of the last call of its occasion */
    bool is_message; /* as print(): it cannot affect any other call */
} qd_callee;

/* Whether it runs code that we cannot see into, and so has no Taylor model. */
static inline bool qd_is_opaque(const qd_callee *callee) {
    return callee->derivative_order != QD_ANY_ORDER;
}

#endif
