#include "math/ticks.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

/* A few operations on short decimals, as in 0.13 * 1e-4, stray this far from the decimal result. */
#define SLACK (2 * DBL_EPSILON)
/* A fraction of more digits than this could fit a number by chance. */
#define CHANCE 1e13
#define LARGEST_EXACT 0x1p53

/* In lowest terms. A denominator of 0 stands for a number that is no simple fraction. */
typedef struct fraction {
    int64_t numerator, denominator;
} fraction;

static int64_t common_divisor(int64_t a, int64_t b) {
    return b == 0 ? llabs(a) : common_divisor(b, a % b);
}

static fraction reduced(int64_t numerator, int64_t denominator) {
    int64_t divisor = common_divisor(numerator, denominator);
    return (fraction){numerator / divisor, denominator / divisor};
}

static bool fits(double x, double numerator, double denominator) {
    return fabs(numerator / denominator - x) <= SLACK * fabs(x);
}

static fraction as_decimal(double x) {
    for (int64_t power = 1; fabs(x) * (double)power < CHANCE; power *= 10) {
        double digits = rint(x * (double)power);
        if (fits(x, digits, (double)power))
            return reduced((int64_t)digits, power);
        if (power > INT64_MAX / 10)
            break;
    }
    return (fraction){0};
}

/* The first convergent of the continued fraction that fits. */
static fraction as_ratio(double x) {
    double denominator = 1, previous = 0, rest = fabs(x);
    while (denominator < CHANCE && fabs(x) * denominator * denominator < CHANCE) {
        double numerator = rint(x * denominator);
        if (fits(x, numerator, denominator))
            return reduced((int64_t)numerator, (int64_t)denominator);
        rest = 1 / (rest - floor(rest));
        double next = floor(rest) * denominator + previous;
        previous = denominator;
        denominator = next;
    }
    return (fraction){0};
}

static fraction as_fraction(double x) {
    fraction decimal = as_decimal(x);
    return decimal.denominator ? decimal : as_ratio(x);
}

/* Brings both to one denominator, if doubles hold the results exactly. */
static bool align(fraction *a, fraction *b) {
    if (!a->denominator || !b->denominator)
        return false;
    fraction scale = reduced(a->denominator, b->denominator);
    double denominator = (double)a->denominator * (double)scale.denominator;
    if (denominator >= 0x1p63 ||
        fabs((double)a->numerator * (double)scale.denominator) >= LARGEST_EXACT ||
        fabs((double)b->numerator * (double)scale.numerator) >= LARGEST_EXACT)
        return false;
    *a = (fraction){a->numerator * scale.denominator, a->denominator * scale.denominator};
    *b = (fraction){b->numerator * scale.numerator, a->denominator};
    return (int64_t)denominator == a->denominator;
}

static fraction exact_difference(double time, double origin) {
    fraction later = as_fraction(time), earlier = as_fraction(origin);
    if (time == origin)
        return (fraction){0, 1};
    if (!align(&later, &earlier))
        return (fraction){0};
    return reduced(later.numerator - earlier.numerator, later.denominator);
}

double qd_time_since(double time, double origin) {
    fraction since = exact_difference(time, origin);
    return since.denominator ? (double)since.numerator / (double)since.denominator : time - origin;
}

qd_ticks qd_ticks_make(double first, double period, double origin) {
    fraction offset = exact_difference(first, origin), step = as_fraction(period);
    if (!align(&offset, &step))
        return (qd_ticks){qd_time_since(first, origin), period, 1};
    return (qd_ticks){(double)offset.numerator, (double)step.numerator, (double)step.denominator};
}

uint64_t qd_ticks_reaching(const qd_ticks *ticks, double time) {
    double estimate = ceil((time * ticks->denominator - ticks->first) / ticks->period);
    if (estimate >= 0x1p62)
        return UINT64_C(1) << 62;
    /* The estimate is off by one at most, unless ticks are closer than doubles: so bisect. */
    uint64_t low = 0, high = estimate > 0 ? (uint64_t)estimate : 0;
    if (high > 0 && qd_tick(ticks, high - 1) < time)
        low = high;
    while (qd_tick(ticks, high) < time && high < UINT64_C(1) << 62) {
        low = high + 1;
        high = 2 * high + 1;
    }
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (qd_tick(ticks, middle) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
