#include "support/faults.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/compare.h>
#include <string.h>

static const char oscillator[] = "model m Real x(start = 1), v; equation der(x) = v; der(v) = -x;"
                                 "end m;";
static const char *const methods[] = {"qss3", "cvode-bdf"};
static const double tolerances[] = {1e-6, 1e-3};

static qd_comparison *compare(const qd_system *system, qd_settings settings,
                              qd_compare_options options) {
    qd_error error;
    qd_comparison *comparison = qd_compare(system, &settings, &options, &error);
    cr_assert_not_null(comparison, "%s", error.message);
    return comparison;
}

/* The largest error of x, by the closed form. */
static double true_error(const qd_system *system, qd_settings settings) {
    outcome run = simulate_fully(system, settings);
    double error = 0;
    for (size_t row = 0; row < run.times.count; row++)
        error = fmax(error, fabs(value_at(&run, row, 0) - cos(run.times.items[row])));
    forget(&run);
    return error;
}

Test(compare, errors_agree_with_the_closed_form) {
    qd_system *system = read_model(oscillator);
    qd_comparison *comparison =
        compare(system, settings_for(NULL, 1e-6, 20, "x"),
                (qd_compare_options){methods, 2, tolerances, 2, NULL, 0, false});
    const qd_reference *reference = &comparison->reference;
    cr_expect_leq(reference->trust, 1e-8);
    cr_expect_str_neq(reference->method, reference->check_method);
    for (size_t row = 0; row < reference->row_count; row++)
        cr_expect_leq(fabs(reference->values[row] - cos(reference->times[row])), reference->trust);
    cr_assert_eq(comparison->trial_count, 4);
    cr_expect_eq(comparison->trials[0].rtol, 1e-3);
    for (const qd_trial *trial = comparison->trials; trial < comparison->trials + 4; trial++) {
        double wanted = true_error(system, settings_for(trial->method, trial->rtol, 20, "x"));
        cr_expect_leq(fabs(trial->error - wanted), 2 * reference->trust);
        cr_expect(trial->mean_error < 2 * trial->error && trial->steps > 0);
    }
    cr_assert_gt(comparison->advice_count, 0);
    for (size_t i = 0; i < comparison->advice_count; i++)
        cr_expect_leq(comparison->advice[i].trial->error, comparison->advice[i].accuracy);
    qd_comparison_free(comparison);
    qd_system_free(system);
}

Test(compare, event_times_agree_with_the_closed_form) {
    qd_system *system = read_model("model m Real x(start = 1); equation der(x) = -x;"
                                   "when x < 0.5 then reinit(x, 1); end when; end m;");
    qd_comparison *comparison =
        compare(system, settings_for(NULL, 1e-6, 10, "x"),
                (qd_compare_options){methods + 1, 1, tolerances + 1, 1, NULL, 0, false});
    outcome run = simulate_fully(system, settings_for("cvode-bdf", 1e-3, 10, "x"));
    double shift = 0;
    for (size_t k = 0; k < run.jumps.count; k++)
        shift = fmax(shift, fabs(run.jumps.items[k].time - (double)(k + 1) * M_LN2));
    cr_expect_eq(comparison->reference.events, 14);
    cr_expect_eq(comparison->trials[0].events, 14);
    cr_expect_leq(fabs(comparison->trials[0].event_error - shift), 1e-8);
    forget(&run);
    qd_comparison_free(comparison);
    qd_system_free(system);
}

Test(compare, a_method_that_cannot_finish_gets_its_reason_and_the_rest_go_on) {
    qd_system *system =
        read_model("model m Real x; equation der(x) = 1e12 * (cos(time) - x); end m;");
    qd_comparison *comparison =
        compare(system, settings_for(NULL, 1e-6, 10, "x"),
                (qd_compare_options){(const char *const[]){"dopri5", "cvode-bdf"}, 2, tolerances, 2,
                                     NULL, 0.2, false});
    const qd_trial *trials = comparison->trials;
    cr_expect(strstr(trials[0].failure, "out of time") && isnan(trials[0].error));
    cr_expect(strstr(trials[1].failure, "not tried"));
    cr_expect(!trials[3].failure && trials[3].error < 1e-4);
    qd_comparison_free(comparison);
    qd_system_free(system);
}

Test(compare, takes_the_callers_data_at_its_own_times) {
    qd_system *system = read_model(oscillator);
    const double times[] = {0, 0.3, 2, 7.77};
    double values[8];
    for (size_t row = 0; row < 4; row++) {
        values[2 * row] = -sin(times[row]);
        values[2 * row + 1] = cos(times[row]) + (row == 3 ? 0.01 : 0);
    }
    qd_table table = {4, 2, (const char *const[]){"v", "x"}, times, values};
    qd_comparison *comparison =
        compare(system, qd_default_settings(system),
                (qd_compare_options){methods + 1, 1, tolerances, 1, &table, 0, false});
    cr_expect_leq(fabs(comparison->trials[0].error - 0.01), 1e-4);
    cr_expect_str_eq(comparison->reference.names[comparison->trials[0].worst_column], "x");
    cr_expect_leq(comparison->trials[0].errors[2], 1e-4);
    qd_comparison_free(comparison);
    qd_system_free(system);
}

Test(compare, says_why_there_is_nothing_to_compare) {
    qd_system *system = read_model("model m Real x(start = 1); equation der(x) = x ^ 2; end m;");
    qd_settings settings = settings_for(NULL, 1e-6, 2, NULL);
    qd_error error;
    cr_expect_null(qd_compare(system, &settings, NULL, &error));
    cr_expect(error.status == QD_STOPPED && strstr(error.message, "grows"), "%s", error.message);
    qd_compare_options options = {.methods = (const char *const[]){"euler"}, .method_count = 1};
    cr_expect_null(qd_compare(system, &settings, &options, &error));
    cr_expect(error.status == QD_REFUSED && strstr(error.message, "euler"));
    qd_system_free(system);
}

Test(compare, reports_each_failed_allocation) {
    qd_system *system = read_model(oscillator);
    qd_settings settings = settings_for(NULL, 1e-6, 1, "x");
    qd_compare_options options = {
        (const char *const[]){"gsl-msbdf"}, 1, tolerances, 1, NULL, 0, false};
    qd_comparison_free(compare(system, settings, options));
    for (long successes = 0;; successes++) {
        qd_error error = {0};
        plant_fault(ALLOCATION, successes);
        qd_comparison *comparison = qd_compare(system, &settings, &options, &error);
        bool has_struck = fault_struck();
        cr_expect(comparison || (has_struck && error.status == QD_NO_MEMORY), "%s", error.message);
        qd_comparison_free(comparison);
        if (!has_struck)
            break;
    }
    qd_system_free(system);
}

Test(verify, estimates_the_true_error) {
    qd_system *system = read_model(oscillator);
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        qd_settings settings = settings_for(methods[i], 1e-4, 50, "x");
        qd_verification *verification = qd_verify(system, &settings, NULL);
        cr_assert(verification && verification->estimate_count == 1);
        double ratio = verification->estimates[0].absolute / true_error(system, settings);
        cr_expect(ratio > 0.8 && ratio < 1.25, "%s: %g", methods[i], ratio);
        qd_verification_free(verification);
    }
    qd_system_free(system);
}
