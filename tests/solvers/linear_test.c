/* Small blocks that are linear between events, under auto. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>

/* Each neuron has an alpha synapse, whose matrix has no basis of eigenvectors. */
static const char neurons[] =
    "model m parameter Real tau = 2; Real v[20], g[20], h[20]; equation for i in 1:20 loop"
    "  der(h[i]) = -h[i] / tau; der(g[i]) = h[i] - g[i] / tau; der(v[i]) = g[i] - v[i] / tau;"
    "  when time > i / 4 then reinit(h[i], pre(h[i]) + 1); end when; end for; end m;";

Test(linear, a_chain_of_equal_decays_follows_its_closed_form) {
    qd_system *system = read_model(neurons);
    for (int i = 0; i < 6; i++) {
        qd_assignment tau = {"tau", 1 + 0.7 * i};
        double rtol = pow(10, -3 - i);
        qd_settings settings = settings_for("auto", rtol, 8, "v");
        settings.atol = rtol;
        settings.assignments = &tau;
        settings.assignment_count = 1;
        outcome run = simulate_fully(system, settings);
        cr_assert_str_eq(run.summary.method, "linear");
        for (size_t k = 0; k < 20; k++) {
            double age = 8 - (double)(k + 1) / 4;
            cr_assert_float_eq(last_value(&run, k), age * age / 2 * exp(-age / tau.value),
                               10 * rtol);
        }
        forget(&run);
    }
    qd_system_free(system);
}

/* Each spikes after log(1 + 1 / i), and then stands still for 0.25. */
Test(linear, refractory_neurons_spike_on_time) {
    qd_system *system = read_model(
        "model m Real v[20]; discrete Real last[20](each start = -1); equation for i in 1:20 loop"
        "  der(v[i]) = if time > last[i] + 0.25 then 1 + i - v[i] else 0;"
        "  when v[i] > 1 then reinit(v[i], 0); last[i] = time; end when; end for; end m;");
    outcome run = simulate_fully(system, settings_for("auto", 1e-8, 10, "last"));
    cr_assert_str_eq(run.summary.method, "linear");
    for (size_t k = 0; k < 20; k++) {
        double period = log(1 + 1 / (double)(k + 1)) + 0.25;
        cr_assert_float_eq(last_value(&run, k), floor(10.25 / period) * period - 0.25, 1e-6);
    }
    forget(&run);
    qd_system_free(system);
}

Test(linear, a_block_that_turns_very_stiff_goes_to_another_method) {
    qd_system *system =
        read_model("model m Real x[20]; equation for i in 1:20 loop"
                   "  der(x[i]) = if time > i / 20 then 1e12 * (i - x[i]) else 1; end for; end m;");
    outcome run = simulate_fully(system, settings_for("auto", 1e-6, 10, "x"));
    for (size_t k = 0; k < 20; k++)
        cr_assert_float_eq(last_value(&run, k), (double)k + 1, 1e-4);
    cr_assert_lt(run.summary.steps, 100000);
    forget(&run);
    qd_system_free(system);
}

Test(linear, an_overflow_stops_the_run) {
    qd_system *system =
        read_model("model m Real x[20](each start = 1); equation for i in 1:20 loop"
                   "  der(x[i]) = if time > i / 20 then 100 * x[i] else 0; end for; end m;");
    outcome run = simulate(system, settings_for("auto", 1e-3, 10, "x"));
    cr_assert_neq(run.status, QD_OK);
    forget(&run);
    qd_system_free(system);
}
