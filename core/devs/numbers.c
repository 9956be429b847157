#include "devs/numbers.h"

#include <limits.h>
#include <math.h>
#include <string.h>

static uint64_t bits_of(const qd_number *number, size_t size) {
    switch (size) {
    case sizeof(uint8_t): return number->bits8;
    case sizeof(uint16_t): return number->bits16;
    case sizeof(uint32_t): return number->bits32;
    default: return number->bits64;
    }
}

/* How many values an integer of this size has. */
static long double modulus_of(size_t size) {
    return 2 * (long double)(UINT64_C(1) << (size < sizeof(uint64_t) ? size * CHAR_BIT - 1 : 63));
}

long double qd_read_number(const void *value, qd_arithmetic type, size_t size) {
    qd_number number = {0};
    memcpy(&number, value, size < sizeof number ? size : sizeof number);
    if (type == QD_FLOATING_TYPE && size == sizeof(float))
        return number.single;
    if (type == QD_FLOATING_TYPE)
        return size == sizeof(double) ? number.real : number.extended;
    long double whole = (long double)bits_of(&number, size), modulus = modulus_of(size);
    return type == QD_SIGNED_TYPE && whole >= modulus / 2 ? whole - modulus : whole;
}

double qd_read_double(const void *value, qd_arithmetic type, size_t size) {
    qd_number number;
    if (size == sizeof(double) && (type == QD_FLOATING_TYPE || type == QD_UNSIGNED_TYPE)) {
        memcpy(&number, value, sizeof(double));
        return type == QD_FLOATING_TYPE ? number.real : (double)number.bits64;
    }
    return (double)qd_read_number(value, type, size);
}

static bool write_floating(long double value, size_t size, qd_number *number) {
    if (size == sizeof(float))
        number->single = (float)value;
    else if (size == sizeof(double))
        number->real = (double)value;
    else
        number->extended = value;
    return !isfinite(value) || isfinite(qd_read_number(number, QD_FLOATING_TYPE, size));
}

bool qd_write_number(long double value, qd_arithmetic type, size_t size, qd_number *number) {
    if (type == QD_FLOATING_TYPE)
        return write_floating(value, size, number);
    long double modulus = type == QD_BOOL_TYPE ? 2 : modulus_of(size);
    long double least = type == QD_SIGNED_TYPE ? -modulus / 2 : 0;
    if (!(value >= least && value < least + modulus && value == floorl(value)))
        return false;
    uint64_t bits = (uint64_t)(value < 0 ? value + modulus : value);
    switch (size) {
    case sizeof(uint8_t): number->bits8 = (uint8_t)bits; break;
    case sizeof(uint16_t): number->bits16 = (uint16_t)bits; break;
    case sizeof(uint32_t): number->bits32 = (uint32_t)bits; break;
    default: number->bits64 = bits;
    }
    return true;
}
