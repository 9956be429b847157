#ifndef QD_BASE_VECTORIZED_H
#define QD_BASE_VECTORIZED_H

#include <stdint.h> /* which tells the C library */

/* Compiles a function for several processors, of which the loader picks one. The variants round
 * alike. ThreadSanitizer is not ready by the time that the loader picks. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) &&                  \
    !defined(__clang__)
#define QD_VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define QD_VECTORIZED
#endif

/* No round of the loop that follows reads what another writes. */
#ifdef __clang__
#define QD_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define QD_INDEPENDENT _Pragma("GCC ivdep")
#endif

#endif
