#include "base/units.h"

#include "base/vector.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum {
    METRE,
    KILOGRAM,
    SECOND,
    AMPERE,
    KELVIN,
    MOLE,
    RADIAN,
};

typedef struct known_unit {
    const char *symbols; /* parted by bars; one of four letters or more may be in any case */
    long double factor;
    signed char exponents[QD_BASE_UNIT_COUNT];
    bool takes_prefix;
    const char *time; /* if that is its kind */
    long double offset;
} known_unit;

#define TIME(symbols, name, seconds)                                                               \
    { symbols, seconds, {[SECOND] = 1}, .time = (name) }

/* From the SI Brochure, 9th edition, and NIST Special Publication 811. The year is Julian. */
static const known_unit known_units[] = {
    TIME("s|sec|secs|second|seconds", "s", 1),
    TIME("ms|msec|millisecond|milliseconds", "ms", 1e-3L),
    TIME("us|µs|μs|microsecond|microseconds", "us", 1e-6L),
    TIME("ns", "ns", 1e-9L),
    TIME("ps", "ps", 1e-12L),
    TIME("min|mins|minute|minutes", "min", 60),
    TIME("h|hr|hrs|hour|hours", "h", 3600),
    TIME("d|day|days", "d", 86400),
    TIME("wk|week|weeks", "wk", 604800),
    TIME("yr|a|year|years", "yr", 31557600),
    {"1|-", .factor = 1},
    {"%|percent", .factor = 1e-2L},
    {"ppm", .factor = 1e-6L},
    {"m|metre|metres|meter|meters", 1, {1}, .takes_prefix = true},
    {"in|inch", .factor = 0.0254L, {1}},
    {"ft|feet", .factor = 0.3048L, {1}},
    {"mi|mile|miles", .factor = 1609.344L, {1}},
    {"L|l|litre|litres|liter|liters", 1e-3L, {3}, .takes_prefix = true},
    {"g|gram|grams", 1e-3L, {0, 1}, .takes_prefix = true},
    {"mcg", .factor = 1e-9L, {0, 1}},
    {"t|tonne|tonnes", .factor = 1000, {0, 1}},
    {"lb", .factor = 0.45359237L, {0, 1}},
    {"A", 1, {[AMPERE] = 1}, .takes_prefix = true},
    {"K|kelvin", 1, {[KELVIN] = 1}, .takes_prefix = true},
    {"degC|°C|°c|ºC|℃|deg C|° C|celsius", 1, {[KELVIN] = 1}, .offset = 273.15L},
    {"degF|°F|°f|ºF|℉|deg F|° F|fahrenheit", 5 / 9.L, {[KELVIN] = 1}, .offset = 459.67L * 5 / 9},
    {"mol", 1, {[MOLE] = 1}, .takes_prefix = true},
    {"M", 1000, {-3, [MOLE] = 1}, .takes_prefix = true},
    {"rad", 1, {[RADIAN] = 1}, .takes_prefix = true},
    {"deg|°|degree|degrees", .factor = M_PIl / 180, {[RADIAN] = 1}},
    {"rev", .factor = 2 * M_PIl, {[RADIAN] = 1}},
    {"rpm|RPM", .factor = M_PIl / 30, {[SECOND] = -1, [RADIAN] = 1}},
    {"mph", .factor = 0.44704L, {1, 0, -1}},
    {"Hz", 1, {[SECOND] = -1}, .takes_prefix = true},
    {"N", 1, {1, 1, -2}, .takes_prefix = true},
    {"Pa", 1, {-1, 1, -2}, .takes_prefix = true},
    {"bar", 1e5L, {-1, 1, -2}, .takes_prefix = true},
    {"atm", .factor = 101325, {-1, 1, -2}},
    {"psi", .factor = 6894.757293168361337L, {-1, 1, -2}},
    {"mmHg", .factor = 133.322387415L, {-1, 1, -2}},
    {"J|Nm|Ws", 1, {2, 1, -2}, .takes_prefix = true},
    {"Wh", 3600, {2, 1, -2}, .takes_prefix = true},
    {"cal", 4.184L, {2, 1, -2}, .takes_prefix = true},
    {"W|VA|watt|watts", 1, {2, 1, -3}, .takes_prefix = true},
    {"C|As", 1, {0, 0, 1, 1}, .takes_prefix = true},
    {"Ah", 3600, {0, 0, 1, 1}, .takes_prefix = true},
    {"V|volt|volts", 1, {2, 1, -3, -1}, .takes_prefix = true},
    {"F", 1, {-2, -1, 4, 2}, .takes_prefix = true},
    {"Ohm|ohm|\u03A9|\u2126", 1, {2, 1, -3, -2}, .takes_prefix = true},
    {"S", 1, {-2, -1, 3, 2}, .takes_prefix = true},
    {"Wb", 1, {2, 1, -2, -1}, .takes_prefix = true},
    {"T", 1, {0, 1, -2, -1}, .takes_prefix = true},
    {"H", 1, {2, 1, -2, -2}, .takes_prefix = true},
};

static const struct {
    const char *symbol;
    long double factor;
} prefixes[] = {{"p", 1e-12L}, {"n", 1e-9L}, {"u", 1e-6L}, {"\u00B5", 1e-6L}, {"\u03BC", 1e-6L},
                {"m", 1e-3L},  {"c", 1e-2L}, {"d", 1e-1L}, {"h", 1e2L},       {"k", 1e3L},
                {"M", 1e6L},   {"G", 1e9L},  {"T", 1e12L}};

static const known_unit *find_symbol(const char *text, size_t length) {
    const size_t least_word = 4;
    for (const known_unit *unit = known_units; unit < known_units + QD_COUNT(known_units); unit++)
        for (const char *symbol = unit->symbols; *symbol; symbol += *symbol == '|') {
            size_t own = strcspn(symbol, "|");
            if (own == length && (own < least_word ? strncmp : strncasecmp)(symbol, text, own) == 0)
                return unit;
            symbol += own;
        }
    return NULL;
}

static bool skip(const char **text, const char *mark) {
    bool is_there = strncmp(*text, mark, strlen(mark)) == 0;
    *text += is_there ? strlen(mark) : 0;
    return is_there;
}

const char *qd_common_time(const char *a, const char *b) {
    if (!a || !b)
        return a ? a : b;
    return strcmp(a, b) == 0 ? a : "";
}

static void multiply(qd_unit *unit, const known_unit *by, long double prefix, int power) {
    unit->factor *= powl(prefix * by->factor, power);
    for (int i = 0; i < QD_BASE_UNIT_COUNT; i++)
        unit->exponents[i] += power * by->exponents[i];
    if (by->exponents[SECOND] != 0)
        unit->time = qd_common_time(unit->time, by->time ? by->time : "s");
}

static bool multiply_by_symbol(qd_unit *unit, const char *text, size_t length, int power) {
    const known_unit *found = find_symbol(text, length);
    if (found)
        multiply(unit, found, 1, power);
    for (size_t i = 0; !found && i < QD_COUNT(prefixes); i++) {
        const char *rest = text;
        if (skip(&rest, prefixes[i].symbol) && rest < text + length)
            found = find_symbol(rest, length - (size_t)(rest - text));
        found = found && found->takes_prefix ? found : NULL;
        if (found)
            multiply(unit, found, prefixes[i].factor, power);
    }
    return found != NULL;
}

/* "2", "^2", "²", "-1" or "⁻¹"; 0 if there is none. */
static int read_power(const char **text) {
    static const char *const raised[] = {"¹", "²", "³", "⁴"};
    const char *at = *text;
    skip(&at, "^");
    int sign = skip(&at, "-") || skip(&at, "⁻") ? -1 : 1, power = 0;
    if (isdigit((unsigned char)*at))
        power = *at++ - '0';
    for (int i = 0; power == 0 && i < (int)QD_COUNT(raised); i++)
        power = skip(&at, raised[i]) ? i + 1 : 0;
    *text = power > 0 ? at : *text;
    return sign * power;
}

static bool skip_separator(const char **text) {
    return skip(text, ".") || skip(text, "*") || skip(text, " ") || skip(text, "·") ||
           skip(text, "⋅") || skip(text, "(") || skip(text, ")");
}

static const char *end_of_symbol(const char *text) {
    const char *end = text + 1, *ahead = end;
    while (*end && *end != '/' && !skip_separator(&ahead) && read_power(&ahead) == 0)
        ahead = ++end;
    return end;
}

/* All that follows a slash is divided by, as in mg/kg/h and W/m2.K. An offset counts only in a unit
 * that stands alone: in J/degC, degC is a difference. */
bool qd_read_unit(const char *text, qd_unit *unit) {
    *unit = (qd_unit){.factor = 1};
    const known_unit *alone = find_symbol(text, strlen(text));
    if (alone) {
        multiply(unit, alone, 1, 1);
        unit->offset = alone->offset;
        return true;
    }
    int sign = 1, count = 0, depth = 0;
    while (*text) {
        depth += (*text == '(') - (*text == ')');
        if (skip_separator(&text))
            continue;
        if (skip(&text, "/")) {
            if (depth > 0 && sign < 0) /* a/(b/c) */
                return false;
            sign = -1;
            continue;
        }
        const char *symbol = text, *end = text = end_of_symbol(text);
        int power = read_power(&text);
        if (!multiply_by_symbol(unit, symbol, (size_t)(end - symbol), sign * (power ? power : 1)))
            return false;
        count++;
    }
    return count > 0;
}

bool qd_is_power_of_time(const qd_unit *unit, int power) {
    int exponents[QD_BASE_UNIT_COUNT] = {[SECOND] = power};
    return memcmp(unit->exponents, exponents, sizeof exponents) == 0;
}

bool qd_find_conversion(const char *from, const char *to, qd_conversion *conversion) {
    *conversion = (qd_conversion){1, 0};
    if (!*from || !*to || strcmp(from, to) == 0)
        return true;
    qd_unit source, target;
    if (!qd_read_unit(from, &source) || !qd_read_unit(to, &target) ||
        memcmp(source.exponents, target.exponents, sizeof source.exponents) != 0)
        return false;
    *conversion = (qd_conversion){source.factor / target.factor,
                                  (source.offset - target.offset) / target.factor};
    return true;
}
