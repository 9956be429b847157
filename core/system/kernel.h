/* The functions through which a system's equations are evaluated, be they generated from Modelica
 * or wrapped around C callbacks. Times are counted from the start of the run. */
#ifndef QD_SYSTEM_KERNEL_H
#define QD_SYSTEM_KERNEL_H

#include "math/taylor.h"

/* The resistance of an ideal switch that is closed, and the leak of one that is open. What is
 * within the second factor of it is infinitesimal, and what is within that factor of its inverse,
 * infinite. That leaves 1e-27 to 1e27 for what is neither. */
#define QD_INFINITESIMAL 0x1p-180
#define QD_MOST_OF_INFINITESIMAL 0x1p90

static inline _Bool qd_is_infinite(double value) {
    return __builtin_fabs(value) * QD_INFINITESIMAL * QD_MOST_OF_INFINITESIMAL > 1;
}

/* A place in a run's vector of values. */
typedef unsigned qd_slot;

/* Where a loop looks first for one of its unknowns: on the segment, which stands still from
 * `until`. */
typedef struct qd_guess {
    qd_taylor segment;
    double until;
    double least, most; /* that the unknown has been so far */
} qd_guess;

/* The part of a run's state that kernels see. One thread uses a frame at a time. */
typedef struct qd_frame {
    double *values;            /* by slot */
    const qd_taylor *segments; /* by slot, for leaves and algebraic variables */
    const qd_guess *guesses;   /* by slot; if NULL, loops start from `values` */
    double start;              /* the model's `time` is start + t */
    void *scratch;             /* as the program asks, and zero at first; no result depends on it */
    unsigned long long seed;
    double
        longest_sampled_span; /* beyond it, a series made from samples has an infinite remainder */
    struct qd_recycler *recycler; /* for what initializing and solving allocate, or NULL */
    /* If not 0: for a later time, a loop soon gives up a guess that leads nowhere. The caller then
     * tries a nearer time. */
    double patient_until;
    double *expense; /* adds up what series and partials of algebraic nodes cost; or NULL */
} qd_frame;

typedef struct qd_kernel qd_kernel;

/* Reads all operands from frame->values. Writes one number a result. A result that does not exist
 * (outside a domain, a loop without a solution) is NaN. */
typedef void qd_value_function(const qd_kernel *kernel, const qd_frame *frame,
                               const qd_slot *operands, double t, double *results);

/* Reads continuous operands from frame->segments and writes one segment a result: origin t, the
 * exact Taylor coefficients at t up to the degree asked for (higher ones are left alone), and a
 * remainder that bounds the rest over [t, t + span]. Where no bound holds, the remainder is
 * infinite.
 *
 * A leaf's segment has any origin and is taken as exact. An algebraic operand's segment has origin
 * t and its remainder counts. At a kink the branch that holds just after t is taken. Where only the
 * value exists, as for sqrt(0), the other coefficients are zero and the remainder covers the range.
 * Requires 0 < span < infinity. */
typedef void qd_series_function(const qd_kernel *kernel, const qd_frame *frame,
                                const qd_slot *operands, double t, double span, qd_taylor *results);

typedef double qd_diagonal_function(const qd_kernel *kernel, const qd_frame *frame,
                                    const qd_slot *operands, double t);

/* How the arguments of a shape's functions have moved between two samples. */
enum {
    QD_UNEASY = 1,           /* they would be wild at twice the distance */
    QD_WILD = 2,             /* so far that a pulse, a pole or a kink may lie between */
    QD_UNEASY_IF_CURVED = 4, /* see qd_kernel.gauges_curve */
    QD_WILD_IF_CURVED = 8
};

/* Reads operands as a value function does, and gives an algebraic variable's result. Compares the
 * arguments with `readings`, which it then replaces, and returns those bits. */
typedef unsigned qd_gauge_function(const qd_kernel *kernel, const qd_frame *frame,
                                   const qd_slot *operands, double t, double *readings,
                                   double *result);

/* Nodes of one shape, none of which reads another. All arrays are by node. */
typedef struct qd_gauge_run {
    unsigned long count;
    const double *const *operands; /* an array for each position */
    double *readings;              /* an array for each reading, one after the other */
    double *results;
    unsigned *unrest;
} qd_gauge_run;

/* The same for a run, in a vector loop. Returns the bits of all its nodes together. */
typedef unsigned qd_gauge_run_function(const qd_frame *frame, double t, const qd_gauge_run *run);

/* The derivatives of an algebraic loop F(y, x) = 0, at the root y that is in frame->values. The
 * matrix dy/dx is full, so it is never formed. Where dF/dy is singular, it is taken as zero. */
typedef struct qd_loop_partials {
    /* The pattern of F's own partial derivatives, in compressed rows. A column is a position among
     * the node's operands, which end with y. */
    const unsigned *starts, *positions;
    /* Gives those, and returns whether dF/dy is regular. */
    _Bool (*evaluate)(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                      double t, double *partials);
    /* The partial derivatives of the sum of weights[i] y[i] in each continuous operand. */
    void (*pull_back)(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                      double t, const double *weights, double *partials);
    /* About how far each result may move if each continuous operand moves by up to sizes[k], and
     * each term of F in y by up to `share` of itself. */
    void (*propagate)(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                      double t, const double *sizes, double share, double *results);
} qd_loop_partials;

/* The code of one shape. What a shape's role or the request does not call for is NULL. */
struct qd_kernel {
    /* Derivatives and algebraic variables, from leaves of request.quantized_degree to results of
     * request.rate_degree. */
    qd_series_function *quantized;
    /* For a derivative that reads its own state and no algebraic variable: its slope in that state
     * at t, from leaves of request.quantized_degree in frame->segments. */
    qd_diagonal_function *diagonal;
    /* Conditions, algebraic variables and, if request.rates, derivatives that are not affine: from
     * leaves of request.segment_degree to results of the same degree. */
    qd_series_function *exact;
    /* Loops that may have several roots: as `exact`, but the remainders are infinite unless
     * Newton's method leads from the segments to the same branch of roots throughout the span. */
    qd_series_function *predict;
    /* Every shape. */
    qd_value_function *value;
    /* Derivatives, algebraic variables and conditions: the partial derivative in each continuous
     * operand. A loop has `loop` instead. */
    qd_value_function *gradient;
    const qd_loop_partials *loop;
    /* May be NULL. The size of the terms in a value, also of those that cancel, as in a - b + b -
     * a. Its round-off is about an epsilon of that. */
    qd_value_function *term_size;
    /* If request.rates: derivatives, and what they read, that are neither polynomials nor opaque.
     */
    qd_gauge_function *gauge;
    qd_gauge_run_function *gauge_run; /* only if the shape has many nodes */
    unsigned reading_count;
    /* An argument that must not near zero is not affine, so it may dip often, and faster than the
     * angles beneath it turn. */
    _Bool gauges_curve;
    const void *context; /* for kernels that are not generated */
};

#endif
