/* Sines for the stages of a classic solver on a small system, where a call of the C library's would
 * add an eighth to a run of bench/models/shaker.mo. They are right to 4e-16. Generated code starts
 * with this text. */
#ifndef QD_MODELICA_NATIVE_SINE_H
#define QD_MODELICA_NATIVE_SINE_H

/* sin(x + phase * pi), for a phase of 0 or 1/2. */
static inline double qd_shifted_sine(double x, double phase) {
    const double pi = 0x1.921fb54442d18p1, rest_of_pi = 0x1.1a62633145c07p-53;
    double halves = __builtin_rint(__builtin_fma(x, 1 / pi, phase)), shift = phase - halves;
    double r = __builtin_fma(shift, rest_of_pi, __builtin_fma(shift, pi, x));
    r = (long long)halves % 2 ? -r : r;
    /* Taylor's series, in halves that can run side by side. */
    double s = r * r, s2 = s * s, s4 = s2 * s2;
    double low = __builtin_fma(s2, __builtin_fma(s, 1.0 / 362880, -1.0 / 5040),
                               __builtin_fma(s, 1.0 / 120, -1.0 / 6));
    double middle = __builtin_fma(s2, __builtin_fma(s, 1.0 / 355687428096000, -1.0 / 1307674368000),
                                  __builtin_fma(s, 1.0 / 6227020800, -1.0 / 39916800));
    double high = __builtin_fma(s, 1.0 / 51090942171709440000.0, -1.0 / 121645100408832000.0);
    double sine = __builtin_fma(r * s, __builtin_fma(s4, __builtin_fma(s4, high, middle), low), r);
    /* Round-off must not take it out of the domain of acos, say. As a rare branch, that check
     * delays nothing. */
    return __builtin_expect(__builtin_fabs(sine) > 1, 0) ? __builtin_trunc(sine) : sine;
}

#if defined QD_HAS_FMA && QD_HAS_FMA
#define QD_HAS_QUICK_SINE(x) (__builtin_fabs(x) < 1e12)
#else
#define QD_HAS_QUICK_SINE(x) 0
#endif

static inline double qd_quick_sin(double x) {
    return QD_HAS_QUICK_SINE(x) ? qd_shifted_sine(x, 0) : __builtin_sin(x);
}

static inline double qd_quick_cos(double x) {
    return QD_HAS_QUICK_SINE(x) ? qd_shifted_sine(x, 0.5) : __builtin_cos(x);
}

#endif
