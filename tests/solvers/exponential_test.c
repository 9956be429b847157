/* Small systems that are linear between events and stiff, under auto. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

static outcome run_exponential(const qd_system *system, double rtol, double stop,
                               const char *record) {
    qd_settings settings = settings_for("auto", rtol, stop, record);
    settings.atol = rtol / 100;
    outcome run = simulate_fully(system, settings);
    cr_assert_str_eq(run.summary.method, "exponential");
    return run;
}

/* The fast state follows a square wave, and the slow ones make a chain of equal decays, whose
 * matrix has no basis of eigenvectors. */
Test(exponential, a_chain_behind_a_stiff_switch_follows_its_closed_form) {
    qd_system *system = read_model(
        "model m Real f, x, y; Boolean on(start = true, fixed = true); equation"
        "  when sample(0.25, 0.25) then on = not pre(on); end when; assert(y < 9, \"y\");"
        "  der(f) = 1e12 * ((if on then 1 else 0) - f); der(x) = f - x; der(y) = x - y; end m;");
    double expected = 0;
    for (int k = 0; k < 21; k++) {
        double age = 5.1 - 0.25 * k;
        expected += (k % 2 ? -1 : 1) * (1 - (1 + age) * exp(-age));
    }
    for (int digits = 3; digits <= 9; digits += 3) {
        outcome run = run_exponential(system, pow(10, -digits), 5.1, "y");
        cr_assert_float_eq(last_value(&run, 0), expected, pow(10, -digits));
        cr_assert_lt(run.summary.steps, 2000);
        forget(&run);
    }
    qd_system_free(system);
}

/* Each source u drives x' = u - x, which has the solution given beside it. */
Test(exponential, sources_of_any_form_in_time_are_followed) {
    const double t = 3;
    const struct {
        const char *source;
        double expected;
    } cases[] = {{"sin(5 * time)", (sin(5 * t) - 5 * cos(5 * t) + 5 * exp(-t)) / 26},
                 {"2 * wave", 2 * (sin(5 * t) - 5 * cos(5 * t) + 5 * exp(-t)) / 26},
                 {"time", t - 1 + exp(-t)},
                 {"exp(-time) / (1 + time)", exp(-t) * log(1 + t)},
                 {"(if time > 1 then time else 0)", t - 1},
                 {"abs(time - 1)", t - 2 + 2 * exp(1 - t) - 2 * exp(-t)}};
    char text[1024], *end = text;
    end += sprintf(end, "model m Real x[6], f, wave = sin(5 * time); equation"
                        " der(f) = 1e9 * (x[1] + x[2] + x[3] + x[4] + x[5] + x[6] - f);");
    for (size_t i = 0; i < 6; i++)
        end += sprintf(end, " der(x[%zu]) = %s - x[%zu];", i + 1, cases[i].source, i + 1);
    (void)sprintf(end, " end m;");
    qd_system *system = read_model(text);
    outcome run = run_exponential(system, 1e-7, t, "x");
    for (size_t i = 0; i < 6; i++)
        cr_assert_float_eq(last_value(&run, i), cases[i].expected, 1e-6, "%s", cases[i].source);
    forget(&run);
    qd_system_free(system);
}

/* An inductor and a capacitor ring through a diode for half a period, which doubles the supply. The
 * diode's voltage is the unknown of a loop. */
Test(exponential, a_diode_ends_a_resonant_charge_at_twice_the_supply) {
    qd_system *system = read_model(
        "model m Real i, v, s, across, through; Boolean off(start = true); discrete Real at;"
        "equation off = s < 0; across = s * (if off then 1 else 1e-7);"
        "  through = s * (if off then 1e-9 else 1); through + 1e-9 * (across + v) = i;"
        "  der(i) = (if time > 1 then 1 else -1e-9) - across - v; der(v) = through;"
        "  when off then at = time; end when; end m;");
    outcome run = run_exponential(system, 1e-7, 10, "v,at");
    cr_assert_float_eq(last_value(&run, 0), 2, 1e-5);
    cr_assert_float_eq(last_value(&run, 1), 1 + M_PI, 1e-5);
    forget(&run);
    qd_system_free(system);
}

/* Each sample makes a new mode. Between samples, x moves a share 1 - exp(-T) of the way to u. */
Test(exponential, a_sampled_controller_gives_its_difference_equation) {
    qd_system *system =
        read_model("model m Real f, x; discrete Real u; equation assert(x < 9, \"x\");"
                   "  when sample(0, 0.01) then u = pre(u) + 0.02 * (1 - x); end when;"
                   "  der(f) = 1e11 * (u - f); der(x) = f - x; end m;");
    double x = 0, u = 0;
    for (int k = 0; k < 300; k++) {
        u += 0.02 * (1 - x);
        x += (u - x) * -expm1(-0.01);
    }
    outcome run = run_exponential(system, 1e-6, 3, "x");
    cr_assert_float_eq(last_value(&run, 0), x, 1e-7);
    forget(&run);
    qd_system_free(system);
}

/* The small difference of two large states has their round-off, which is far above its tolerance.
 */
Test(exponential, round_off_does_not_shorten_the_steps) {
    qd_system *system = read_model(
        "model m Real x(start = 1e6), y(start = 1e6), d; equation assert(d < 9, \"d\");"
        "  der(x) = -x; der(y) = -y + 1e-6; der(d) = 3e9 * y - 3e9 * x - 3e9 * d; end m;");
    qd_settings settings = settings_for("auto", 1e-9, 1, "d");
    settings.atol = 1e-15;
    outcome run = simulate_fully(system, settings);
    cr_assert_str_eq(run.summary.method, "exponential");
    cr_assert_float_eq(last_value(&run, 0), 1e-6 * -expm1(-1), 1e-8);
    cr_assert_lt(run.summary.steps, 2000);
    forget(&run);
    qd_system_free(system);
}

/* Six switches in turn make dozens of modes, whose tables must not be held against the method. Each
 * state follows a square wave, and y their sum, whose mean is 3. */
Test(exponential, it_is_kept_while_it_meets_its_modes) {
    qd_system *system = read_model(
        "model m Real f[6], y(start = 3); equation for i in 1:6 loop"
        "  der(f[i]) = if sin(600 * time + i) > 0 then 1e9 * (1 - f[i]) else -2e9 * f[i];"
        "end for; der(y) = sum(f) - y; end m;");
    outcome run = run_exponential(system, 1e-7, 1, "y");
    cr_assert_float_eq(last_value(&run, 0), 3, 2e-3);
    forget(&run);
    qd_system_free(system);
}

Test(exponential, a_coefficient_that_varies_in_time_goes_to_another_method) {
    qd_system *system =
        read_model("model m Real f, x(start = 1), rate = cos(time); equation assert(x < 9, \"x\");"
                   "  der(f) = 1e9 * (x - f); der(x) = rate * x; end m;");
    outcome run = simulate_fully(system, settings_for("auto", 1e-7, 2, "x"));
    cr_assert_str_neq(run.summary.method, "exponential");
    cr_assert_float_eq(last_value(&run, 0), exp(sin(2)), 1e-4);
    forget(&run);
    qd_system_free(system);
}
