/* What generated code and the library know of each other. This text heads every generated file,
 * after that of the headers that it includes. */
#ifndef QD_MODELICA_NATIVE_PRELUDE_H
#define QD_MODELICA_NATIVE_PRELUDE_H

#include "symbolic/operator.h"
#include "system/kernel.h"

/* A call of a series kernel. */
typedef struct qd_series_call {
    const qd_kernel *kernel;
    const qd_frame *frame;
    const qd_slot *operands;
    double t;
    qd_horizon over;
    int leaf_degree;
    unsigned ranged; /* how many terms have their ranges worked out */
} qd_series_call;

/* Calls a function of the library whose last parameter is the horizon `over`. */
#ifndef QD_CALL_OVER
#define QD_CALL_OVER(function, ...) function(__VA_ARGS__, over)
#endif

/* A list of arguments, from the last back. Its end holds the place of the callee's term. */
typedef struct qd_argument_list {
    const struct qd_argument_list *rest;
    double last;
    const qd_taylor *model; /* of the last, in a series kernel, if it varies */
} qd_argument_list;

/* A generated kernel's context starts with a pointer to this. */
typedef struct qd_runtime {
    const qd_operator_meaning *operators;
    void (*sincos)(qd_taylor *sine, qd_taylor *cosine, const qd_taylor *x, qd_horizon over);
    /* Confines the series of a term to the term's plain range. */
    void (*confine)(qd_series_call *call, unsigned term, qd_taylor *y);
    double (*invoke)(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                     double t, const qd_argument_list *list, double result);
    /* The Taylor model of a QD_OP_CALL. */
    void (*expand)(const qd_series_call *call, const qd_argument_list *list, double result,
                   double condition, qd_taylor *y);
    double (*draw)(const qd_frame *frame, double stream, double time);
} qd_runtime;

static inline const qd_runtime *qd_runtime_of(const qd_kernel *kernel) {
    return *(const qd_runtime *const *)kernel->context;
}

/* Nodes of one shape that are evaluated together. */
typedef struct qd_batch qd_batch;
typedef void qd_batch_function(const qd_batch *batch, const qd_frame *frame, double t,
                               const double *states, double *rates);
struct qd_batch {
    qd_batch_function *run;
    const qd_slot *slots; /* a target and its operands for each node */
    _Bool is_strided;     /* or for just the first, since `run` is a vector loop */
    unsigned count;
    qd_slot state_count;
    const qd_kernel *kernel;
    const struct qd_shape *shape;
};

typedef void qd_any_function(void);

static inline double qd_sign(double x) {
    return x > 0 ? 1 : x < 0 ? -1 : 0;
}

/* A gauge of what may move by 1.5 between samples. */
static inline unsigned qd_gauge_shift(double *reading, double now) {
    double shift = __builtin_fabs(now - *reading);
    *reading = now;
    return (shift <= 0.75 ? 0U : QD_UNEASY) | (shift <= 1.5 ? 0U : QD_WILD);
}

/* The same for an angle. Beneath a curve it may move by only 0.4, which resolves four harmonics. */
static inline unsigned qd_gauge_angle(double *reading, double now) {
    double shift = __builtin_fabs(now - *reading);
    return qd_gauge_shift(reading, now) | (shift <= 0.2 ? 0U : QD_UNEASY_IF_CURVED) |
           (shift <= 0.4 ? 0U : QD_WILD_IF_CURVED);
}

/* A gauge of what must keep its sign, and may grow or shrink by a factor of 4, or a curve by 2. */
static inline unsigned qd_gauge_factor(double *reading, double now) {
    double square = (now - *reading) * (now - *reading), product = now * *reading;
    *reading = now;
    return (square <= 0.12 * product ? 0U : QD_UNEASY_IF_CURVED) |
           (square <= 0.5 * product ? 0U : QD_UNEASY | QD_WILD_IF_CURVED) |
           (square <= 2.25 * product ? 0U : QD_WILD);
}

#endif
