#include "functions/estimate.h"

#include "functions/enclose.h"
#include "math/polynomial.h"

#include <float.h>
#include <math.h>

/* The polynomials along the path that the function takes just after the origin. */
static bool expand_at_origin(qd_execution *run, int degree, qd_taylor *results) {
    const qd_invocation *call = run->call;
    qd_invocation sharp = *call;
    qd_taylor *models = run->machine->sharp_models.items;
    for (uint32_t i = 0; i < call->listed_count; i++) {
        models[i] = call->models[i];
        models[i].remainder = 0;
    }
    sharp.models = models;
    run->call = &sharp;
    bool has_ended = qd_enclose(run, (qd_horizon){degree, QD_INSTANT}, results);
    run->call = call;
    return has_ended;
}

/* The errors of the polynomials at the end of a span, with one argument `moved` by its remainder.
 * Those that may be round-off count as none. */
static bool find_errors(const qd_execution *run, qd_horizon at, uint32_t moved, double *errors,
                        const qd_taylor *results) {
    const double round_off = 1000 * DBL_EPSILON; /* as in symbolic/round_off.c */
    qd_invocation plain = *run->call;
    double *listed = run->machine->sampled.items;
    for (uint32_t i = 0; i < plain.listed_count; i++)
        listed[i] = qd_polynomial_at(plain.models[i].c, at.degree, at.span) +
                    (i == moved ? plain.models[i].remainder : 0);
    plain.listed = listed;
    plain.models = NULL;
    qd_execution sample = *run;
    sample.call = &plain;
    sample.start = NULL;
    sample.steps = run->allowed;
    if (!qd_execute(&sample))
        return false;
    for (uint32_t i = 0; i < plain.callee->result_count; i++) {
        double value = run->machine->numbers[qd_result_register(run, i)];
        double error = fabs(value - qd_polynomial_at(results[i].c, at.degree, at.span));
        errors[i] = isfinite(error) ? (error > round_off * fabs(value) ? error : 0) : INFINITY;
    }
    return true;
}

static bool find_remainders(const qd_execution *run, qd_horizon over, qd_taylor *results) {
    static const double shares[] = {1, 0.43}; /* irregular, so that no period fits them */
    const double margin = 2;
    const qd_invocation *call = run->call;
    uint32_t count = call->callee->result_count;
    double *errors = run->machine->sampled.items + call->listed_count;
    for (size_t k = 0; k < QD_COUNT(shares); k++) {
        qd_horizon at = {over.degree, shares[k] * over.span};
        if (!find_errors(run, at, UINT32_MAX, errors, results))
            return false;
        for (uint32_t i = 0; i < count; i++)
            results[i].remainder = fmax(results[i].remainder, margin * errors[i]);
    }
    for (uint32_t moved = 0; moved < call->listed_count; moved++) {
        if (call->models[moved].remainder == 0)
            continue;
        if (!find_errors(run, (qd_horizon){over.degree, 0}, moved, errors, results))
            return false;
        for (uint32_t i = 0; i < count; i++)
            results[i].remainder += errors[i];
    }
    return true;
}

bool qd_estimate_models(qd_execution *run, qd_horizon over, qd_taylor *results) {
    uint32_t count = run->call->callee->result_count;
    size_t listed = run->call->listed_count;
    if (!QD_RESERVE(&run->machine->sharp_models, listed + 1) ||
        !QD_RESERVE(&run->machine->sampled, listed + count) ||
        !expand_at_origin(run, over.degree, results))
        return false;
    for (uint32_t i = 0; i < count; i++)
        results[i].remainder = 0;
    bool is_defined = over.span == QD_INSTANT || find_remainders(run, over, results);
    for (uint32_t i = 0; i < count && !is_defined; i++)
        results[i].remainder = INFINITY;
    return true;
}
