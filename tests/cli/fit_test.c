/* The expected optima and errors are those of SciPy's curve_fit, on the dose's closed form. */
#include "support/command.h"
#include "support/faults.h"
#include "support/random_stream.h"

#include <math.h>
#include <qdevs/fit.h>
#include <qdevs/modelica.h>
#include <stdio.h>

#define DOSE "qdevs fit dose.mo --vary ka=0.1..10 --vary ke=0.01..1 --json "
#define WITHIN(path, expected, share)                                                              \
    cr_assert_float_eq(printed(path), expected, fabs(expected) * (share), "%s", text_of("out"))

static void prepare_data(void) {
    prepare_folder();
    EXPECT(0, "cp %s/examples/dose.mo .", QD_SOURCE_DIR);
    write_text("plasma.csv", "time,c\n0.25,2.9\n0.5,5.6\n1,8.1\n2,9.9\n3.5,9.0\n5,8.5\n7,7.1\n"
                             "9,6.5\n12,5.0\n24,2.4\n");
}

TestSuite(fit, .init = prepare_data, .fini = leave_scratch);

Test(fit, finds_the_optimum_and_its_errors_at_any_number_of_threads) {
    EXPECT(0, DOSE "--reference plasma.csv --vary V=5..100 --threads 1 --plot fit.svg");
    cr_assert_str_empty(text_of("err"));
    WITHIN("best.ka", 1.36512486, 1e-4);
    WITHIN("best.ke", 0.07011845, 1e-4);
    WITHIN("best.V", 28.24044219, 1e-4);
    WITHIN("standard_errors.ka", 0.07676008, 1e-3);
    WITHIN("standard_errors.ke", 0.00389853, 1e-3);
    WITHIN("standard_errors.V", 0.65063769, 1e-3);
    WITHIN("correlations.ka.V", 0.72469273, 1e-3);
    SAYS("fit.svg", "residual (mg/L)");
    SAYS("fit.svg", "time (h)");
    double ka = printed("best.ka");
    EXPECT(0, DOSE "--reference plasma.csv --vary V=5..100 --threads 3");
    cr_assert_eq(printed("best.ka"), ka);
}

Test(fit, names_the_columns_of_numbers_that_it_leaves_out) {
    write_text("doses.csv", "ID,remark,Dose,time,c\n1,a,320,1,8.1\n1,b,320,5,8.5\n2,c,160,1,4.2\n");
    EXPECT(0, DOSE "--reference doses.csv");
    SAYS("err", "left out: ID, Dose\n");
}

Test(fit, weighs_by_sigma) {
    EXPECT(0, DOSE "--reference plasma.csv --vary V=5..100 --sigma c=0.1+5%%");
    WITHIN("best.ka", 1.3332368, 1e-4);
    WITHIN("standard_errors.ke", 0.0032371, 1e-3);
}

Test(fit, says_what_the_data_cannot_tell) {
    EXPECT(0, DOSE "--reference plasma.csv --vary V=5..100 --vary D=100..500");
    SAYS("out", "\"undetermined\": [\"V\", \"D\"]");
    WITHIN("standard_errors.ka", 0.07676008, 1e-3);
    /* The two rates may change places, with a volume that makes up for it. */
    EXPECT(0, "qdevs fit dose.mo --reference plasma.csv --vary ka=0.01..10 --vary ke=0.01..10 "
              "--vary V=0.1..100 --json");
    WITHIN("best.ka", 1.36512486, 1e-4);
    WITHIN("rival.ke", 1.36512486, 1e-2);
    SAYS("err", "cannot tell this fit from another");
}

Test(fit, keeps_to_its_bounds) {
    EXPECT(0, DOSE "--reference plasma.csv --vary V=30..100");
    cr_assert_eq(printed("best.V"), 30);
    SAYS("err", "V has ended on its bound");
}

/* x = x0 + k u t */
Test(fit, takes_experiments_from_files_and_from_the_columns_of_parameters) {
    write_text("m.mo", "model m parameter Real k = 1, x0 = 0; input Real u; "
                       "Real x(start = x0); equation der(x) = k * u; end m;");
    write_text("a.csv", "time,x0,u,x\n0,1,1,\n0,5,2,\n2,1,1,7\n1,5,2,11\n");
    write_text("b.csv", "time,u,x\n0,0,0\n2,2,6\n");
    EXPECT(0, "qdevs fit m.mo --reference a.csv --reference b.csv --vary k=-10..10 --json");
    cr_assert_str_empty(text_of("err"));
    WITHIN("best.k", 3.0, 1e-7);
    cr_assert(printed("experiments") == 3 && printed("measurements") == 4);
    write_text("u.csv", "time,u\n0,3\n");
    EXPECT(0, "qdevs fit m.mo --reference b.csv --input u.csv --vary k=-10..10 --json");
    WITHIN("best.k", 1.0, 1e-7);
}

Test(fit, refuses_a_faulty_request) {
    static const char *const faults[][2] = {
        {"--vary ka=1,2", "NAME=LOW..HIGH"},
        {"--vary kx=1..2", "cannot set kx"},
        {"--vary ka=1..2 --vary ka=1..3", "varied twice"},
        {"--vary ka=1..2 --sigma gut=1", "no measurements"},
        {"--vary ka=1..2 --sigma c=0", "must be above 0"},
        {"--vary ka=1..2 --vary V=1..2 --stop 0.3", "as many measurements"},
    };
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        EXPECT(2, "qdevs fit dose.mo --reference plasma.csv %s", faults[i][0]);
        SAYS("err", faults[i][1]);
    }
}

enum {
    POINTS = 30
};

static qd_fit_result *fit_wave(const qd_system *system, const qd_settings *settings,
                               const double *times, const double *values, qd_error *error) {
    qd_table table = {POINTS, 1, (const char *[]){"x"}, times, values};
    qd_fit_options options = {(qd_fit_unknown[]){{"w", 1, 12}, {"a", 1e-10, 1e-7}}, 2,
                              &(qd_fit_data){.measurements = &table}, .data_count = 1};
    return qd_fit(system, settings, &options, error);
}

static bool refuse(void *context, double time) {
    (void)context, (void)time;
    return false;
}

/* A frequency has many local minima, and the amplitude is far below the default tolerances. */
Test(fit, recovers_random_waves_from_unsorted_data_in_memory) {
    qd_error error;
    qd_system *system = qd_modelica_read(
        "m",
        "model m parameter Real w = 1, a = 1e-9; "
        "Real x(start = a), y(start = 0); equation der(x) = -w * y; der(y) = w * x; end m;",
        NULL, &error);
    random_stream stream = open_stream(17, 0);
    double times[POINTS], values[POINTS];
    for (int trial = 0; trial < 6; trial++) {
        double w = uniform(&stream, 1.5, 11.5), a = 1e-9 * uniform(&stream, 0.5, 20);
        for (int i = 0; i < POINTS; i++) {
            times[i] = uniform(&stream, 0, 5);
            values[i] = a * cos(w * times[i]);
        }
        qd_fit_result *fit = fit_wave(system, NULL, times, values, &error);
        cr_assert(fit, "%s", error.message);
        cr_assert_float_eq(fit->best[0].value, w, 1e-5 * w);
        cr_assert_float_eq(fit->best[1].value, a, 1e-5 * a);
        qd_fit_free(fit);
    }
    qd_settings settings = qd_default_settings(system);
    settings.keep_going = refuse;
    cr_assert(!fit_wave(system, &settings, times, values, &error) &&
              error.status == QD_INTERRUPTED);
    qd_system_free(system);
}

Test(fit, survives_a_failed_allocation) {
    qd_error error;
    qd_system *system = qd_modelica_read(
        "m", "model m parameter Real w = 2, a = 1e-8; Real x = a * cos(w * time); end m;", NULL,
        &error);
    double times[POINTS], values[POINTS];
    for (int i = 0; i < POINTS; i++) {
        times[i] = i / 10.0;
        values[i] = 1e-8 * cos(2 * times[i]);
    }
    qd_settings settings = qd_default_settings(system);
    settings.threads = 1;
    qd_fit_free(fit_wave(system, &settings, times, values, &error)); /* compiles the model */
    int refusals = 0;
    for (long successes = 0; successes < 30; successes++) {
        plant_fault(ALLOCATION, successes);
        qd_fit_result *fit = fit_wave(system, &settings, times, values, &error);
        cr_assert(fault_struck());
        cr_assert(fit ? fabs(fit->best[0].value - 2) < 1e-5 : error.status == QD_NO_MEMORY);
        refusals += !fit;
        qd_fit_free(fit);
    }
    cr_assert_gt(refusals, 0);
    qd_system_free(system);
}
