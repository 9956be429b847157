/* Converting numbers from and to the arithmetic types of ports and probes. */
#ifndef QD_DEVS_NUMBERS_H
#define QD_DEVS_NUMBERS_H

#include <qdevs/atomic.h>

/* Room for any, at its start. */
typedef union qd_number {
    long double extended;
    double real;
    float single;
    uint64_t bits64;
    uint32_t bits32;
    uint16_t bits16;
    uint8_t bits8;
} qd_number;

/* Exact, for all of C's arithmetic types. */
long double qd_read_number(const void *value, qd_arithmetic type, size_t size);

/* The same, rounded, and quick for the usual types. */
double qd_read_double(const void *value, qd_arithmetic type, size_t size);

/* False if an integer type cannot hold the value, or a floating one would overflow. */
bool qd_write_number(long double value, qd_arithmetic type, size_t size, qd_number *number);

#endif
