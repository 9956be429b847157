/* GSL's distributions over the kernel's random streams. */
#include "part.h"

#include <gsl/gsl_randist.h>
#include <math.h>

typedef enum kind {
    FIXED,
    UNIFORM,
    TRIANGULAR,
    EXPONENTIAL,
    NORMAL,
    LOGNORMAL,
    GAMMA,
    WEIBULL,
    PARETO,
    POISSON,
} kind;

qd_distribution qd_fixed(double value) {
    return (qd_distribution){FIXED, {value}};
}

qd_distribution qd_uniform(double low, double high) {
    return (qd_distribution){UNIFORM, {low, high}};
}

qd_distribution qd_triangular(double low, double mode, double high) {
    return (qd_distribution){TRIANGULAR, {low, mode, high}};
}

qd_distribution qd_exponential(double mean) {
    return (qd_distribution){EXPONENTIAL, {mean}};
}

qd_distribution qd_normal(double mean, double deviation) {
    return (qd_distribution){NORMAL, {mean, deviation}};
}

qd_distribution qd_lognormal(double mean, double deviation) {
    return (qd_distribution){LOGNORMAL, {mean, deviation}};
}

qd_distribution qd_gamma(double shape, double scale) {
    return (qd_distribution){GAMMA, {shape, scale}};
}

qd_distribution qd_weibull(double shape, double scale) {
    return (qd_distribution){WEIBULL, {shape, scale}};
}

qd_distribution qd_pareto(double shape, double least) {
    return (qd_distribution){PARETO, {shape, least}};
}

qd_distribution qd_poisson(double mean) {
    return (qd_distribution){POISSON, {mean}};
}

bool qd_is_fixed(qd_distribution distribution) {
    return distribution.kind == FIXED;
}

double qd_least_draw(qd_distribution duration) {
    switch (duration.kind) {
    case FIXED:
    case UNIFORM:
    case TRIANGULAR: return duration.parameters[0];
    case PARETO: return duration.parameters[1];
    default: return 0;
    }
}

/* What the parameters lack; NULL if they are valid. */
static const char *unmet_need(qd_distribution distribution) {
    const double *p = distribution.parameters;
    if (!isfinite(p[0]) || !isfinite(p[1]) || !isfinite(p[2]))
        return "finite parameters";
    switch (distribution.kind) {
    case FIXED: return NULL;
    case UNIFORM: return p[0] < p[1] ? NULL : "low < high";
    case TRIANGULAR: return p[0] <= p[1] && p[1] <= p[2] && p[0] < p[2] ? NULL : "rising corners";
    case EXPONENTIAL: return p[0] > 0 ? NULL : "a positive mean";
    case NORMAL:
    case LOGNORMAL: return p[1] >= 0 ? NULL : "a deviation that is not negative";
    case GAMMA:
    case WEIBULL:
    case PARETO: return p[0] > 0 && p[1] > 0 ? NULL : "positive parameters";
    case POISSON: return p[0] > 0 && p[0] <= 1e9 ? NULL : "a mean above 0 and up to 1e9";
    default: return "to come from qd_fixed() or its like";
    }
}

bool qd_check_distribution(qd_model *model, const char *name, const char *what,
                           qd_distribution distribution) {
    const char *need = unmet_need(distribution);
    if (need)
        qd_refuse_part(model, name, "the distribution of the %s needs %s", what, need);
    return !need;
}

bool qd_check_duration(qd_model *model, const char *name, const char *what,
                       qd_distribution distribution) {
    if (distribution.kind <= TRIANGULAR && distribution.parameters[0] < 0) {
        qd_refuse_part(model, name, "the %s must not be negative", what);
        return false;
    }
    return qd_check_distribution(model, name, what, distribution);
}

static unsigned long next_integer(void *context) {
    return qd_random_bits(context) >> 32;
}

static double next_real(void *context) {
    return qd_random(context);
}

static double triangular(double u, double low, double mode, double high) {
    double width = high - low;
    return u * width < mode - low ? low + sqrt(u * width * (mode - low))
                                  : high - sqrt((1 - u) * width * (high - mode));
}

double qd_random_from(qd_context *context, qd_distribution distribution) {
    static const gsl_rng_type stream_type = {
        .name = "qdevs", .max = UINT32_MAX, .get = next_integer, .get_double = next_real};
    const char *need = unmet_need(distribution);
    if (need) {
        qd_stop(context, QD_STOPPED, "a distribution needs %s", need);
        return 0;
    }
    const gsl_rng stream = {&stream_type, context};
    const double *p = distribution.parameters;
    switch (distribution.kind) {
    case UNIFORM: return gsl_ran_flat(&stream, p[0], p[1]);
    case TRIANGULAR: return triangular(qd_random(context), p[0], p[1], p[2]);
    case EXPONENTIAL: return qd_random_exponential(context, p[0]);
    case NORMAL: return p[0] + gsl_ran_gaussian_ziggurat(&stream, p[1]);
    case LOGNORMAL: return gsl_ran_lognormal(&stream, p[0], p[1]);
    case GAMMA: return gsl_ran_gamma(&stream, p[0], p[1]);
    case WEIBULL: return gsl_ran_weibull(&stream, p[1], p[0]);
    case PARETO: return gsl_ran_pareto(&stream, p[0], p[1]);
    case POISSON: return gsl_ran_poisson(&stream, p[0]);
    default: return p[0];
    }
}

double qd_draw_end(qd_context *context, qd_distribution duration, double scale) {
    double now = qd_now(context), wait = scale * qd_random_from(context, duration);
    if (!(wait >= 0)) {
        qd_stop(context, QD_STOPPED, "a duration of %g was drawn, and none may be negative", wait);
        return INFINITY;
    }
    return qd_is_fixed(duration) ? qd_time_after(now, wait) : now + wait;
}
