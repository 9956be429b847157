#include "fit_report.h"

#include "report.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_CORRELATED = 12 /* unknowns whose correlations fit on a line */
};

static json_t *correlations_json(const qd_fit_result *fit) {
    json_t *matrix = json_object();
    const double *next = fit->correlations;
    for (size_t i = 0; i < fit->unknown_count; i++) {
        json_t *row = json_object();
        for (size_t k = 0; k < fit->unknown_count; k++)
            put_number(row, fit->best[k].name, *next++);
        json_object_set_new(matrix, fit->best[i].name, row);
    }
    return matrix;
}

static void put_unknowns(json_t *object, const qd_fit_result *fit) {
    json_t *best = json_object(), *errors = json_object(), *rival = json_object();
    json_t *undetermined = json_array(), *at_bound = json_array();
    for (const qd_fitted *each = fit->best; each < fit->best + fit->unknown_count; each++) {
        put_number(best, each->name, each->value);
        put_number(errors, each->name, each->error);
        if (!isnan(each->rival))
            put_number(rival, each->name, each->rival);
        if (!each->is_determined)
            json_array_append_new(undetermined, json_text(each->name));
        if (each->is_at_bound)
            json_array_append_new(at_bound, json_text(each->name));
    }
    json_object_set_new(object, "best", best);
    json_object_set_new(object, "standard_errors", errors);
    json_object_set_new(object, "correlations", correlations_json(fit));
    json_object_set_new(object, "undetermined", undetermined);
    json_object_set_new(object, "at_bound", at_bound);
    json_object_set_new(object, "rival", rival);
}

static json_t *fit_json(const qd_fit_result *fit, const char *model, double seconds) {
    json_t *object = json_object();
    put_text(object, "model", model);
    put_unknowns(object, fit);
    put_number(object, "misfit", fit->misfit);
    put_number(object, "chi_square", fit->chi_square);
    put_count(object, "degrees_of_freedom", fit->degrees_of_freedom);
    put_count(object, "measurements", fit->measurement_count);
    put_count(object, "experiments", fit->experiment_count);
    put_count(object, "starts", fit->starts);
    put_count(object, "starts_at_best", fit->starts_at_best);
    put_count(object, "runs", fit->runs);
    put_count(object, "failed_runs", fit->failed_runs);
    json_object_set_new(object, "converged", json_boolean(fit->has_converged));
    put_text(object, "warning", fit->warning);
    json_object_set_new(object, "seconds", json_pack("{sf}", "wall", seconds));
    return object;
}

static void print_unknown(const qd_fit_result *fit, size_t index, size_t correlated) {
    const qd_fitted *fitted = &fit->best[index];
    printf("  %-14s %12.6g", fitted->name, fitted->value);
    if (isfinite(fitted->error))
        printf(" %12.3g  %-8s", fitted->error, fitted->unit);
    else
        printf(" %12s  %-8s", isinf(fitted->error) ? "unbounded" : "-", fitted->unit);
    for (size_t k = 0; k < index && k < correlated; k++) {
        double correlation = fit->correlations[index * fit->unknown_count + k];
        (void)(isnan(correlation) ? printf(" %7s", "-") : printf(" %7.3f", correlation));
    }
    printf("\n");
}

static void print_fit(const qd_fit_result *fit, const char *model, double seconds) {
    printf("%s fitted to %zu measurements", model, fit->measurement_count);
    if (fit->experiment_count > 1)
        printf(" of %zu experiments", fit->experiment_count);
    printf(", with a misfit of %.3g %%\n", 100 * fit->misfit);
    size_t correlated = fit->unknown_count <= MOST_CORRELATED ? fit->unknown_count - 1 : 0;
    printf("  %-14s %12s %12s  %-8s", "", "value", "std. error", "unit");
    for (size_t k = 0; k < correlated; k++)
        printf(" %7.7s", fit->best[k].name);
    puts(correlated > 0 ? "  (correlations)" : "");
    for (size_t i = 0; i < fit->unknown_count; i++)
        print_unknown(fit, i, correlated);
    printf("  best    ");
    for (size_t i = 0; i < fit->unknown_count; i++)
        printf(" --set %s=%.7g", fit->best[i].name, fit->best[i].value);
    printf("\n  search   %zu of %zu starts ended this low; %" PRIu64 " runs", fit->starts_at_best,
           fit->starts, fit->runs);
    if (fit->failed_runs > 0)
        printf(", of which %" PRIu64 " failed,", fit->failed_runs);
    printf(" in %.3f s\n", seconds);
}

static void note_unknown(const qd_fitted *fitted) {
    if (isinf(fitted->error))
        complain("warning: the data cannot tell %s: other values fit as well, if need be with "
                 "changes to other such parameters",
                 fitted->name);
    else if (!fitted->is_determined)
        complain("warning: the data cannot tell %s: its standard error is too large for its %s",
                 fitted->name, fitted->error > fabs(fitted->value) ? "value" : "span");
    if (fitted->is_at_bound)
        complain("warning: %s has ended on its bound, %g; a wider span may fit better",
                 fitted->name, fitted->value);
}

static void note_doubts(const qd_fit_result *fit) {
    char rival[1024];
    size_t used = 0;
    for (const qd_fitted *each = fit->best; each < fit->best + fit->unknown_count; each++) {
        note_unknown(each);
        if (!isnan(each->rival) && used < sizeof rival)
            used += (size_t)snprintf(rival + used, sizeof rival - used, " --set %s=%.4g",
                                     each->name, each->rival);
    }
    if (used > 0)
        complain("warning: the data cannot tell this fit from another:%s", rival);
    if (fit->starts_at_best == 1 && fit->starts > 1)
        complain("note: only one start ended this low, so more --starts may find a better fit");
    if (!fit->has_converged)
        complain("warning: the fit was still improving when it reached its limit of iterations");
    if (*fit->warning)
        complain("warning: at the best fit: %s", fit->warning);
}

void report_fit(const qd_fit_result *fit, const char *model, double seconds, bool as_json) {
    if (as_json)
        print_json(fit_json(fit, model, seconds));
    else
        print_fit(fit, model, seconds);
    note_doubts(fit);
}
