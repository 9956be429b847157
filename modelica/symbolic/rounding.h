/* Operations whose rounding matters, the same in the library and in generated code, which starts
 * with this text. */
#ifndef QD_MODELICA_SYMBOLIC_ROUNDING_H
#define QD_MODELICA_SYMBOLIC_ROUNDING_H

/* A product that is rounded by itself. Compilers fuse a plain one with the sum that follows, and
 * then a * b - c * d is not zero where the products are equal. That may happen to the higher terms
 * of a series, but not to a value. Adding zero is no slower, and cannot be optimised away. It is a
 * macro, since unoptimised code inlines nothing. */
#if !defined QD_NEVER_FUSES && defined __OPTIMIZE__ &&                                             \
    (defined __FP_FAST_FMA || defined __FMA__ || defined __aarch64__)
#define qd_product(a, b) __builtin_fma(a, b, 0)
#else
#define qd_product(a, b) ((double)(a) * (b))
#endif

/* Infinity has no whole part, and so div(5, 0) has no value. */
static inline double qd_floor(double x) {
    return __builtin_floor(x) + 0 * x;
}

/* `rest` is x - multiple, and belongs between 0 and `divisor`, short of the latter. If round-off
 * has put it outside, as in mod(1.7, 0.1), it is moved back. One that is further out stays, since
 * solvers look past the event at which the multiple changes and need a straight line there.
 *
 * The slack is some ulps of the multiple, and 2e-10 of a period for the place of that event. */
static inline double qd_remainder(double rest, double divisor, double multiple) {
    double size = __builtin_fabs(divisor), sign = divisor > 0   ? 1
                                                  : divisor < 0 ? -1
                                                                : __builtin_nan("");
    double along = sign * rest;
    double slack = 0x1p-49 * __builtin_fabs(multiple) + 0x1p-32 * size;
    double inside = along < 0 ? 0 : along >= size ? size * (1 - 0x1p-53) : along;
    return sign * (__builtin_fabs(inside - along) <= slack ? inside : along);
}

#endif
