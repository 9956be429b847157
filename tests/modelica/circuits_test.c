/* Random switched circuits against their piecewise exact solutions. These variables choose a longer
 * run, whose failures and totals --verbose lists:
 *
 *     QDEVS_SEEDS        how many seeds in a row, in place of the sample
 *     QDEVS_FIRST_SEED   from this one on
 *     QDEVS_DUMP         a folder for each circuit's SEED.mo, which ends with the solution */
#include "support/circuit.h"
#include "support/random_stream.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const double most_error = 2e-3;

/* Against each store's range. One that hardly moves is held to a thousandth of what the source
 * could drive, since the reference's own leaks move it. The first row may come before or after a
 * jump. */
static double error_of(const circuit *it, double found[][MOST_STORES],
                       double truth[][MOST_STORES]) {
    double worst = 0;
    for (size_t k = 0; k < MOST_STORES; k++) {
        double range = 1e-5 * it->parts[0].value;
        for (int row = 1; row < CIRCUIT_ROWS; row++)
            range = fmax(range, fabs(truth[row][k]));
        for (int row = 1; row < CIRCUIT_ROWS; row++)
            worst = fmax(worst, fabs(found[row][k] - truth[row][k]) / range);
    }
    return worst;
}

static double error_of_run(const circuit *it, const outcome *run, double truth[][MOST_STORES]) {
    double found[CIRCUIT_ROWS][MOST_STORES] = {0};
    for (size_t k = 0; k < run->column_count; k++)
        for (size_t row = 0; row < CIRCUIT_ROWS; row++)
            found[row][k] = value_at(run, row, k);
    return error_of(it, found, truth);
}

/* Some jumps depend on the ratios of the valves' tiny resistances, which an ideal circuit lacks. */
static bool is_reference_sure(const circuit *it, double truth[][MOST_STORES]) {
    double other[CIRCUIT_ROWS][MOST_STORES] = {0};
    return solve_circuit(it, 1.5, other) > 0 && error_of(it, other, truth) < most_error / 2;
}

static void dump(unsigned seed, const char *text, double truth[][MOST_STORES]) {
    const char *folder = getenv("QDEVS_DUMP");
    char path[512];
    if (!folder)
        return;
    (void)snprintf(path, sizeof path, "%s/%u.mo", folder, seed);
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0, "cannot write %s", path);
    for (int k = 0; k < CIRCUIT_ROWS * MOST_STORES; k++)
        (void)fprintf(file, "%s %.7g%s", k % MOST_STORES ? "" : "//",
                      truth[k / MOST_STORES][k % MOST_STORES], (k + 1) % MOST_STORES ? "" : "\n");
    cr_assert_eq(fclose(file), 0);
}

static bool is_right(unsigned seed, const char *method) {
    circuit it = make_circuit(seed);
    double truth[CIRCUIT_ROWS][MOST_STORES] = {0};
    bool has_reference = solve_circuit(&it, 1, truth) > 0;
    char *text = circuit_text(&it);
    dump(seed, text, truth);
    outcome run = {.status = QD_REFUSED};
    qd_system *system = qd_modelica_read("circuit.mo", text, NULL, &run.error);
    if (system) {
        qd_settings settings =
            method ? settings_for(method, 1e-7, CIRCUIT_STOP, NULL) : qd_default_settings(system);
        settings.stop = CIRCUIT_STOP;
        settings.interval = CIRCUIT_STOP / (CIRCUIT_ROWS - 1);
        settings.record = "stores";
        run = simulate(system, settings);
    }
    double error = run.status == QD_OK ? error_of_run(&it, &run, truth) : INFINITY;
    bool is_judged = has_reference && (error < most_error || is_reference_sure(&it, truth));
    bool is_simply_right = is_judged && error < most_error && !run.summary.warning[0];
    if (!is_judged)
        cr_log_warn("seed %u has no sure reference", seed);
    cr_expect(is_simply_right || (!is_judged && run.status == QD_OK), "seed %u: error %.2g. %s%s",
              seed, error, run.error.message, run.summary.warning);
    forget(&run);
    qd_system_free(system);
    free(text);
    return is_simply_right;
}

static void try_seeds(const char *method, unsigned sample) {
    unsigned first = chosen_number("QDEVS_FIRST_SEED", 0),
             count = chosen_number("QDEVS_SEEDS", sample), right = 0;
    for (unsigned seed = first; seed < first + count; seed++)
        right += is_right(seed, method);
    cr_log_info("%u of %u circuits are right", right, count);
    cr_expect_geq(right, count * 9 / 10);
}

Test(circuits, a_default_run_agrees_with_the_exact_solution) {
    try_seeds(NULL, 18);
}

Test(circuits, so_does_a_stiff_solver) {
    try_seeds("cvode-bdf", 6);
    try_seeds("rodas5p", 6);
}

Test(circuits, an_ideal_diode_on_its_edge_does_not_stop_the_run) {
    const unsigned seeds[] = {394, 464, 478, 500};
    for (size_t i = 0; i < sizeof seeds / sizeof *seeds; i++)
        cr_expect(is_right(seeds[i], NULL));
}
