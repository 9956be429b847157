/* Problems with published solutions: Pollution and Pleiades from the Bari test set for initial
 * value problem solvers, Arenstorf's orbit and the Brusselator from Hairer, Norsett and Wanner. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>

typedef struct problem {
    const char *path, *record;
    double last[20];
    double gain; /* the most by which it may magnify rtol */
} problem;

static const problem pollution = {
    QD_SOURCE_DIR "/tests/solvers/models/pollution.mo",
    "NO2,NO,O3P,O3,HO2,OH,HCHO,CO,ALD,MEO2,C2O3,CO2,PAN,CH3O,HNO3,O1D,SO2,SO4,NO3,N2O5",
    {5.646255480022769e-2, 1.342484130422339e-1, 4.139734331099427e-9, 5.523140207484359e-3,
     2.018977262302196e-7, 1.464541863493966e-7, 7.784249118997964e-2, 3.245075353396018e-1,
     7.494013383880406e-3, 1.622293157301561e-8, 1.135863833257075e-8, 2.230505975721359e-3,
     2.087162882798630e-4, 1.396921016840158e-5, 8.964884856898295e-3, 4.352846369330103e-18,
     6.899219696263405e-3, 1.007803037365946e-4, 1.772146513969984e-6, 5.682943292316392e-5},
    100};
static const problem pleiades = {QD_SOURCE_DIR "/tests/solvers/models/pleiades.mo",
                                 "x,y",
                                 {0.3706139143970502, 3.237284092057233, -3.222559032418324,
                                  0.6597091455775310, 0.3425581707156584, 1.562172101400631,
                                  -0.7003092922212495, -3.943437585517392, -3.271380973972550,
                                  5.225081843456543, -2.590612434977470, 1.198213693392275,
                                  -0.2429682344935824, 1.091449240428980},
                                 1e5};
static const problem arenstorf = {QD_SOURCE_DIR "/tests/solvers/models/arenstorf.mo",
                                  "x,y,vx,vy",
                                  {0.994, 0, 0, -2.00158510637908252},
                                  1e6};
static const problem brusselator = {QD_SOURCE_DIR "/tests/solvers/models/brusselator.mo",
                                    "x,y",
                                    {0.4986370712683478, 4.596780349452011},
                                    1e3};

/* The largest error at the end, relative to the largest value. */
static double error_of(const qd_system *system, const problem *p, const char *method, double rtol) {
    double stop = qd_default_settings(system).stop, error = 0, size = 0;
    outcome run = simulate_fully(system, settings_for(method, rtol, stop, p->record));
    for (size_t column = 0; column < run.column_count; column++) {
        error = fmax(error, fabs(last_value(&run, column) - p->last[column]));
        size = fmax(size, fabs(p->last[column]));
    }
    forget(&run);
    return error / size;
}

static void check(const problem *p) {
    qd_error error;
    qd_system *system = qd_modelica_load(p->path, NULL, &error);
    cr_assert_not_null(system, "%s", error.message);
    for (int digits = 4; digits <= 10; digits += 2) {
        double rtol = pow(10, -digits);
        double bdf = error_of(system, p, "cvode-bdf", rtol),
               ours = error_of(system, p, "auto", rtol);
        cr_expect_leq(bdf, p->gain * rtol, "cvode-bdf at %g is off by %g", rtol, bdf);
        cr_expect_leq(ours, 3 * bdf, "auto at %g is off by %g, cvode-bdf by %g", rtol, ours, bdf);
    }
    qd_system_free(system);
}

Test(test_set, pollution) {
    check(&pollution);
}

Test(test_set, pleiades) {
    check(&pleiades);
}

Test(test_set, arenstorf) {
    check(&arenstorf);
}

Test(test_set, brusselator) {
    check(&brusselator);
}
