/* Sums over many states, which are quantized as signals. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>

/* The mean decays at the rate k, and jumps by 1 at t = 0.5. */
Test(signals, readers_of_a_mean_follow_its_jump_and_their_own_switch) {
    qd_system *system = read_model(
        "model m Real v[300](each start = 1), mean = sum(v) / 300; discrete Real k(start = 1);"
        "equation for i in 1:300 loop der(v[i]) = -k * mean; end for;"
        "when time > 0.5 then reinit(v[1], v[1] + 300); end when;"
        "when time > 1 then k = 2; end when; end m;");
    const char *methods[] = {"qss2", "legqss3", "liqss4"};
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        outcome run = simulate_fully(system, settings_for(methods[i], 1e-6, 2, "v[7]"));
        cr_expect_float_eq(last_value(&run, 0), (exp(-0.5) + 1) * exp(-2.5) - 1, 1e-5, "%s",
                           methods[i]);
        forget(&run);
    }
    qd_system_free(system);
}

/* A thousand kicks raise the mean by 1e-6 each, and by one quantum in all. */
Test(signals, a_jump_within_the_quantum_of_a_mean_costs_its_readers_nothing) {
    qd_system *system =
        read_model("model m Real v[1000](each start = 1), mean = sum(v) / 1000;"
                   "equation for i in 1:1000 loop der(v[i]) = mean - v[i]; end for;"
                   "when sample(0.0005, 0.001) then reinit(v[1], v[1] + 0.001); end when; end m;");
    outcome run = simulate_fully(system, settings_for("legqss3", 1e-3, 1, "mean"));
    cr_assert_float_eq(last_value(&run, 0), 1.001, 2e-3);
    cr_assert_lt(run.summary.evaluations, 1000 * 1000 / 10);
    forget(&run);
    qd_system_free(system);
}
