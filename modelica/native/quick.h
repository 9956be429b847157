/* What only unoptimised code needs. Its file starts with this text. */
#ifndef QD_MODELICA_NATIVE_QUICK_H
#define QD_MODELICA_NATIVE_QUICK_H

#ifdef __TINYC__
double fabs(double), sqrt(double), floor(double), rint(double), trunc(double);
double fma(double, double, double), nan(const char *);
#define __builtin_fabs fabs
#define __builtin_sqrt sqrt
#define __builtin_floor floor
#define __builtin_rint rint
#define __builtin_trunc trunc
#define __builtin_fma fma
#define __builtin_nan nan
#define __builtin_inf() 1e999
#define __builtin_isfinite(x) ((x) - (x) == 0)
#define __builtin_isunordered(a, b) ((a) != (a) || (b) != (b))
/* The x86-64 ABI passes a qd_horizon as it would its two members, which tcc 0.9.27 does not. */
#define QD_CALL_OVER(function, ...) ((void (*)())function)(__VA_ARGS__, over.degree, over.span)
#endif

/* How the functions of such a file give way to optimised ones. Its variable `qd_meter` is this. */
typedef struct qd_work_meter {
    void (*volatile *optimized)(void);         /* by function; NULL until there is one */
    volatile unsigned long long *work, *limit; /* by unit, in bytes of text that have been run */
    void (*optimize)(void *context, unsigned unit);
    void *context;
} qd_work_meter;

/* Threads share the counters without a lock, since a lost count changes no result. So that they
 * seldom meet there, one call in 16 counts for all, chosen by Fibonacci hashing of the time. */
#define QD_METER(function, unit, bytes)                                                            \
    if ((*(unsigned long long *)&t + (function)) * 0x9e3779b97f4a7c15 >> 60 == 0 &&                \
        (qd_meter.work[unit] += 16ULL * (bytes)) > qd_meter.limit[unit])                           \
    qd_meter.optimize(qd_meter.context, unit)

#endif
