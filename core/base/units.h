/* Units as Modelica writes them, "kg.m2/s", and as people do: "µg/mL", "°C", "m s^-1", "hours". */
#ifndef QD_BASE_UNITS_H
#define QD_BASE_UNITS_H

#include <stdbool.h>

enum {
    /* m, kg, s, A, K, mol, and rad, so that Hz is never taken for rad/s */
    QD_BASE_UNIT_COUNT = 7
};

/* A value v is factor * v + offset in the base units. The extra digits keep decimals exact. */
typedef struct qd_unit {
    long double factor, offset;
    int exponents[QD_BASE_UNIT_COUNT];
    /* The unit of time that it is built on, as "h" for mg/h and "s" for W. NULL if there is none,
     * and empty if there are several. The text is static. */
    const char *time;
} qd_unit;

/* False if the text is empty or is no unit that we know. */
bool qd_read_unit(const char *text, qd_unit *unit);

/* Whether it is time to this power, and nothing else. */
bool qd_is_power_of_time(const qd_unit *unit, int power);

/* The unit of time that two units, or groups of them, are built on; as in qd_unit. */
const char *qd_common_time(const char *a, const char *b);

typedef struct qd_conversion {
    long double factor, offset;
} qd_conversion;

/* False if the units differ in kind, or differ in spelling and one is unknown. If either is empty,
 * values stay as they are. */
bool qd_find_conversion(const char *from, const char *to, qd_conversion *conversion);

static inline double qd_converted(qd_conversion conversion, long double value) {
    return (double)(conversion.factor * value + conversion.offset);
}

#endif
