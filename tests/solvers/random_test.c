/* The QSS families, auto and the classic solvers against two tight references, on random models.
 * QDEVS_FIRST_SEED and QDEVS_SEEDS choose a longer run. */
#include "support/random_model.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

typedef struct contestant {
    const char *method;
    double rtol, bound;
    bool takes_stiffness;
} contestant;

static const contestant contestants[] = {
    {"auto", 1e-8, 1e-4, true},         {"liqss2", 1e-7, 1e-3, true},
    {"qss3", 1e-8, 1e-4, false},        {"liqss3", 1e-8, 1e-4, true},
    {"cheqss3", 1e-8, 1e-4, true},      {"legqss3", 1e-8, 1e-4, true},
    {"legqss4", 1e-8, 1e-4, true},      {"tsit5", 1e-8, 1e-4, false},
    {"cvode-adams", 1e-8, 1e-4, false}, {"arkode-erk", 1e-8, 1e-4, false},
    {"gsl-rkf45", 1e-8, 1e-4, false},   {"gsl-rk8pd", 1e-8, 1e-4, false},
    {"gsl-msbdf", 1e-8, 1e-4, true},    {"gsl-bsimp", 1e-8, 1e-4, true},
};

static outcome solve(const qd_system *system, const char *method, double rtol) {
    return simulate(system, settings_for(method, rtol, 5, "u"));
}

static double distance(const outcome *a, const outcome *b) {
    if (a->status != QD_OK || b->status != QD_OK)
        return INFINITY;
    double largest = 0;
    for (size_t i = 0; i < a->values.count; i++)
        largest = fmax(largest, fabs(a->values.items[i] - b->values.items[i]));
    return largest;
}

/* Returns whether the model is conditioned well enough to judge by. */
static bool check(unsigned seed) {
    random_model model = make_random_model(seed);
    qd_system *system = read_model(model.text);
    outcome truth = solve(system, "dop853", 1e-11), second = solve(system, "cvode-bdf", 1e-11);
    cr_expect(truth.status == second.status, "seed %u: dop853 '%s', cvode-bdf '%s'\n%s", seed,
              truth.error.message, second.error.message, model.text);
    double doubt = distance(&truth, &second);
    bool is_judged = doubt < 1e-7;
    if (!is_judged)
        cr_log_info("seed %u: the references differ by %g %s", seed, doubt, truth.error.message);
    for (size_t i = 0; i < QD_COUNT(contestants) && is_judged; i++) {
        const contestant *c = &contestants[i];
        if (model.is_stiff && !c->takes_stiffness)
            continue;
        outcome run = solve(system, c->method, c->rtol);
        double error = distance(&truth, &run);
        cr_expect_leq(error, c->bound, "seed %u: %s is off by %g %s\n%s", seed, c->method, error,
                      run.error.message, model.text);
        forget(&run);
    }
    forget(&truth);
    forget(&second);
    qd_system_free(system);
    free(model.text);
    return is_judged;
}

static unsigned setting(const char *name, unsigned otherwise) {
    const char *text = getenv(name);
    return text ? (unsigned)strtoul(text, NULL, 10) : otherwise;
}

Test(random_models, all_methods_agree) {
    unsigned first = setting("QDEVS_FIRST_SEED", 0), judged = 0;
    unsigned count = setting("QDEVS_SEEDS", 3 * SEEDS_A_STRUCTURE);
    for (unsigned seed = first; seed < first + count; seed++)
        judged += check(seed);
    cr_log_info("%u of %u models were judged", judged, count);
    cr_expect_geq(judged, 0.9 * count);
}
