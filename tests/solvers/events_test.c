/* The event logic, under a method of each kind. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const methods[] = {"auto",    "qss2",    "qss3",      "liqss3",   "cheqss3",
                                      "legqss2", "legqss4", "cvode-bdf", "gsl-rk8pd"};

typedef struct values {
    double at[4];
} values;

/* Runs under every method, and compares the last row with `expected`. */
static void expect_end(const char *text, double stop, const char *record, values expected,
                       double tolerance) {
    qd_system *system = read_model(text);
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        outcome run = simulate_fully(system, settings_for(methods[i], 1e-8, stop, record));
        for (size_t column = 0; column < run.column_count && column < QD_COUNT(expected.at);
             column++)
            cr_expect_float_eq(last_value(&run, column), expected.at[column], tolerance,
                               "%s, column %zu: %.12g, not %.12g", methods[i], column,
                               last_value(&run, column), expected.at[column]);
        forget(&run);
    }
    qd_system_free(system);
}

static void expect_stop(const char *text, double stop, double at, const char *words) {
    qd_system *system = read_model(text);
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        outcome run = simulate(system, settings_for(methods[i], 1e-8, stop, NULL));
        cr_expect_eq(run.status, QD_STOPPED, "%s went on", methods[i]);
        cr_expect(strstr(run.error.message, words) && strstr(run.error.message, "test.mo:"),
                  "%s: %s", methods[i], run.error.message);
        cr_expect_float_eq(run.summary.end_time, at, 0.005 * at, "%s: at %g", methods[i],
                           run.summary.end_time);
        forget(&run);
    }
    qd_system_free(system);
}

Test(events, a_nonlinear_condition_fires_once_at_each_root) {
    /* cos y = 0.5 falls at pi / 3 + 2 pi k. */
    expect_end("model m Real y; Integer n; discrete Real at; equation der(y) = 1;"
               "when cos(y) < 0.5 then n = pre(n) + 1; at = time; end when; end m;",
               100, "n,at", (values){{16, M_PI / 3 + 30 * M_PI}}, 1e-11);
}

Test(events, a_narrow_pulse_in_a_condition_is_found) {
    expect_end("model m Real y; Integer n; equation der(y) = 1;"
               "when exp(-((y - 61.7) / 1e-5) ^ 2) > 0.5 then n = pre(n) + 1; end when; end m;",
               100, "n", (values){{1}}, 0);
}

Test(events, a_near_miss_is_no_event) {
    expect_end("model m Real h, v(start = 2); Integer n; equation der(h) = v; der(v) = -2;"
               "when h > 1.0001 then n = pre(n) + 1; end when; end m;",
               2, "n", (values){{0}}, 0);
}

Test(events, handlers_of_one_instant_read_the_old_values) {
    expect_end("model m Real x; Integer a(start = 1), b(start = 2); equation der(x) = 1;"
               "when x > 0.3 then a = pre(b); end when;"
               "when 2 * x > 0.6 then b = pre(a); end when; end m;",
               1, "a,b", (values){{2, 1}}, 0);
}

Test(events, crossings_that_differ_by_round_off_are_one_event) {
    expect_end("model m Real x, y; Integer a(start = 1), b(start = 2); equation der(x) = 0.1;"
               "der(y) = 0.3; when x > 0.07 then a = pre(b); end when;"
               "when y > 0.21 then b = pre(a); end when; end m;",
               1, "a,b", (values){{2, 1}}, 0);
}

Test(events, a_tick_and_a_time_condition_meet_and_fire_at_the_stop_time) {
    expect_end("model m Integer ticks, both; equation when sample(0, 0.1) then"
               " ticks = pre(ticks) + 1; end when;"
               "when sample(0, 0.1) and time >= 0.3 then both = pre(both) + 1; end when; end m;",
               0.7, "ticks,both", (values){{8, 5}}, 0);
}

Test(events, a_branch_is_not_entered_before_its_condition_holds) {
    expect_end("model m Real x(start = -0.7), y; equation der(x) = 1.1;"
               "der(y) = if x > 0 then sqrt(x) else 0; end m;",
               2, "y", (values){{pow(1.5, 1.5) / 1.5 / 1.1}}, 1e-5);
}

Test(events, roundings_and_kinks_integrate_exactly) {
    expect_end("model m Real a, b, c, d; equation der(a) = floor(time); der(b) = mod(time, 0.7);"
               "der(c) = abs(sin(time)); der(d) = noEvent(if time > 1.234 then 1 else 0); end m;",
               3.5, "a,b,c,d", (values){{4.5, 5 * 0.245, 3 + cos(3.5), 3.5 - 1.234}}, 1e-5);
}

Test(events, a_nanosecond_oscillator_is_not_taken_for_zeno_behaviour) {
    expect_end("model m Real q; Integer n; equation der(q) = if time > 1 then 1e-3 else 0;"
               "when q > 1e-12 then reinit(q, 0); n = pre(n) + 1; end when; end m;",
               1 + 5000.5e-9, "n", (values){{5000}}, 0);
}

Test(events, a_delay_carries_a_jump) {
    expect_end("model m Real x, y; equation der(x) = 1; der(y) = delay(x, 0.25);"
               "when x > 1 then reinit(x, 0); end when; end m;",
               1.75, "y", (values){{0.5 + 0.125}}, 1e-6);
}

Test(events, bouncing_without_end_is_named_whatever_the_restitution) {
    expect_stop("model m Real h(start = 1), v; equation der(h) = v; der(v) = -2;"
                "when h < 0 then reinit(v, -0.5 * pre(v)); end when; end m;",
                5, 3, "Zeno");
    expect_stop("model m Real h(start = 101), v; equation der(h) = v; der(v) = -2;"
                "when h <= 100 then reinit(v, -0.05 * pre(v)); end when; end m;",
                5, 1.05 / 0.95, "Zeno");
}

Test(events, chatter_that_has_no_sliding_mode_is_named) {
    expect_stop("model m Real x(start = 1); Integer n; equation der(x) = if x > 0 then -0.5 else 1;"
                "when x > 0 then n = pre(n) + 1; end when; end m;",
                5, 2, "chatter");
    expect_stop("model m Real x(start = 1); equation der(x) = -1 - 2 * noEvent(floor(x / 8));"
                "end m;",
                5, 1, "chatter");
}

Test(events, an_event_that_never_settles_is_named) {
    expect_stop("model m Boolean b; equation b = time > 1 and not pre(b); end m;", 2, 1,
                "never settles");
}

Test(events, a_condition_without_a_value_is_named) {
    expect_stop("model m Real x(start = 1); Boolean b; equation der(x) = -1; b = sqrt(x) > 2;"
                "end m;",
                2, 1, "domain");
}

Test(events, terminate_ends_the_run_with_a_last_row) {
    qd_system *system = read_model("model m Real x; equation der(x) = 2;"
                                   "when x > 0.9 then terminate(\"full\"); end when; end m;");
    outcome run = simulate_fully(system, settings_for("auto", 1e-6, 1, NULL));
    cr_assert_str_eq(run.summary.farewell, "full");
    cr_assert_eq(run.times.count, 6);
    cr_assert_float_eq(run.times.items[5], 0.45, 1e-14);
    cr_assert_float_eq(last_value(&run, 0), 0.9, 1e-14);
    forget(&run);
    qd_system_free(system);
}

Test(events, jumps_of_states_and_of_what_depends_on_them_are_reported) {
    qd_system *system = read_model("model m Real x, y = 3 - 2 * x; equation der(x) = 1;"
                                   "when x > 0.75 then reinit(x, 0.25); end when; end m;");
    outcome run = simulate_fully(system, settings_for("auto", 1e-6, 1, "x,y"));
    cr_assert_eq(run.jumps.count, 2);
    const qd_jump expected[] = {{0.75, 0, 0.75, 0.25}, {0.75, 1, 1.5, 2.5}};
    for (size_t i = 0; i < 2; i++) {
        cr_assert_eq(run.jumps.items[i].column, expected[i].column);
        cr_assert_float_eq(run.jumps.items[i].time, expected[i].time, 1e-14);
        cr_assert_float_eq(run.jumps.items[i].before, expected[i].before, 1e-14);
        cr_assert_float_eq(run.jumps.items[i].after, expected[i].after, 1e-14);
    }
    forget(&run);
    qd_system_free(system);
}

/* A half-wave rectifier whose diode watches its current while on and its voltage while off. The
 * mean current of an ideal one with L / R = 0 is 1 / pi. */
Test(events, a_switch_that_rescales_its_own_condition_does_not_chatter) {
    qd_system *system =
        read_model("model m Real i, charge, s = if on then i else 1e5 * i; Boolean on; equation"
                   " der(i) = (sin(time) - (if on then 1 else 1e5) * i) / 1e-5; der(charge) = i;"
                   "when s > 0 then on = true; elsewhen s < 0 then on = false; end when; end m;");
    const char *const stiff_methods[] = {"auto", "liqss2", "legqss3", "cvode-bdf"};
    for (size_t i = 0; i < QD_COUNT(stiff_methods); i++) {
        outcome run =
            simulate_fully(system, settings_for(stiff_methods[i], 1e-4, 20 * M_PI, "charge"));
        cr_expect_float_eq(last_value(&run, 0), 20, 0.02, "%s", stiff_methods[i]);
        forget(&run);
    }
    qd_system_free(system);
}

/* Each slip starts at f = 1 and ends at f = 0.2, and the pull then builds up at 0.6 a second. */
Test(events, a_state_that_is_reset_to_its_threshold_is_not_beyond_it) {
    double slip = (2 * M_PI - 2 * atan(0.4 * M_SQRT2 / 0.6)) / M_SQRT2, cycle = slip + 0.8 / 0.6;
    expect_end("model m Real x, v, f = 2 * (0.3 * time - x); Boolean slips; equation der(x) = v;"
               "der(v) = if slips then f - 0.6 else 0;"
               "when not pre(slips) and f > 1 then slips = true;"
               "elsewhen pre(slips) and v < 0 then slips = false; reinit(v, 0); end when; end m;",
               1 / 0.6 + 3 * cycle - 0.5, "x", (values){{0.3 * 3 * cycle}}, 1e-5);
}

Test(events, a_ball_that_is_put_back_on_the_floor_still_bounces_without_end) {
    expect_stop("model m Real h(start = 1), v; equation der(h) = v; der(v) = -2;"
                "when h < 0 then reinit(h, 0); reinit(v, -0.5 * pre(v)); end when; end m;",
                5, 3, "Zeno");
}

Test(events, bounces_pile_up_even_if_each_changes_a_mode) {
    expect_stop("model m Real h(start = 1), v, load; Integer n; equation der(h) = v; der(v) = -2;"
                "der(load) = n; when h < 0 then reinit(v, -0.5 * pre(v)); n = pre(n) + 1; end when;"
                "end m;",
                5, 3, "Zeno");
}

Test(events, a_condition_changes_through_a_pole) {
    expect_end("model m Real x(start = 1), y; equation der(x) = -1;"
               "der(y) = if 1 / x > 2 then 1 else 0; end m;",
               2.1, "y", (values){{0.5}}, 1e-7);
}

Test(events, a_condition_changes_where_its_function_comes_to_rest_on_the_threshold) {
    expect_end("model m Real x, y, z; equation der(x) = 1; der(y) = if min(2 * x, 1) >= 1 then 1"
               " else 0; der(z) = floor(min(x, 1)); end m;",
               2, "y,z", (values){{1.5, 1}}, 1e-7);
}

Test(events, a_condition_is_as_exact_on_tiny_values) {
    expect_end("model m Real y; equation der(y) = if exp(-time) > 1e-20 then 1 else 0; end m;", 100,
               "y", (values){{20 * M_LN10}}, 1e-7);
}

/* The first is the form of the Modelica specification's example. Neither may sink in. */
Test(events, a_ball_with_a_mode_for_resting_comes_to_rest) {
    const char *const restitutions[] = {"0.1", "0.7", "0.95"};
    for (size_t i = 0; i < QD_COUNT(restitutions); i++) {
        char text[512];
        (void)snprintf(text, sizeof text,
                       "model m Real h(start = 2), v; Boolean flying = not (h <= 1 and v <= 0);"
                       "equation der(h) = v; der(v) = if flying then -9.81 else 0;"
                       "when h < 1 then reinit(v, -%s * pre(v)); end when; end m;",
                       restitutions[i]);
        expect_end(text, 100, "h,v,flying", (values){{1, 0, 0}}, 1e-6);
        (void)snprintf(text, sizeof text,
                       "model m Real h(start = 1), v; Boolean flying(start = true), hit = h <= 0;"
                       "equation der(h) = v; der(v) = if flying then -9.81 else 0;"
                       "when {hit and v <= 0, hit} then flying = edge(hit);"
                       "reinit(v, if flying then -%s * pre(v) else 0); end when; end m;",
                       restitutions[i]);
        expect_end(text, 100, "h,v,flying", (values){{0, 0, 0}}, 1e-6);
    }
}

Test(events, a_ball_whose_modes_give_no_rest_still_stops_at_its_zeno_point) {
    expect_stop("model m Real h(start = 1), v; discrete Real g(start = 9.81); equation der(h) = v;"
                "der(v) = -g; when h < 0 then reinit(v, -0.7 * pre(v)); g = pre(g) + 1e-9; end "
                "when; end m;",
                5, sqrt(2 / 9.81) * 1.7 / 0.3, "Zeno");
}

Test(events, timers_that_were_due_together_can_be_put_off_singly) {
    /* The odd ones lose half a second, so they tick for 2.51 s and the others for 3.01 s. */
    expect_end("model m Integer n[6]; discrete Real next[6](start = {1, 1, 1, 2, 2, 2} / 8);"
               "algorithm when time > 1.03 then"
               "  for i in 1:2:5 loop next[i] := next[i] + 0.5; end for; end when;"
               "for i in 1:6 loop when time > next[i] then"
               "  n[i] := n[i] + 1; next[i] := next[i] + (if i <= 3 then 1 else 2) / 8;"
               "end when; end for; end m;",
               3.01, "n[1],n[2],n[5],n[6]", (values){{20, 24, 10, 12}}, 0);
}

Test(events, a_deadline_that_moves_as_it_falls_due_does_not_fire) {
    expect_end("model m discrete Real d(start = 1), at; Integer n; equation "
               "when time > 1 then d = 2.5; end when;"
               "when time > d then n = pre(n) + 1; at = time; end when; end m;",
               3, "at,n", (values){{2.5, 1}}, 0);
}

Test(events, a_condition_that_time_makes_false_can_be_made_true_again) {
    expect_end("model m discrete Real d(start = 1), rose, fell; Integer falls; equation "
               "when time > 2 then d = 4; end when;"
               "when 3 * time < 3 * d then rose = time; end when;"
               "when not time < d then fell = time; falls = pre(falls) + 1; end when; end m;",
               5, "rose,fell,falls", (values){{2, 4, 2}}, 0);
}

Test(events, a_timer_that_all_but_stands_still_stops_the_run) {
    expect_stop("model m discrete Real next(start = 1); equation "
                "when time > pre(next) then next = pre(next) + 1e-14; end when; end m;",
                2, 1, "Zeno");
}

/* ---- Simultaneity ---- */

/* A bucket tips `tips` times between two ticks, the last time at the tick. */
static void expect_no_tip_is_late(double empty, double full, int tips, const char *others) {
    char text[1024];
    (void)snprintf(text, sizeof text,
                   "model m Real x(start = %.17g); Integer tips, late, k[100]; equation"
                   " der(x) = %.17g; when x >= %.17g then reinit(x, %.17g); tips = pre(tips) + 1;"
                   " end when; when sample(0.1, 0.1) then"
                   " late = pre(late) + abs(%d * integer(10 * time + 0.5) - tips); end when;"
                   "for i in 1:100 loop when %s then k[i] = tips; end when; end for; end m;",
                   empty, 10 * tips * (full - empty), full, empty, tips, others);
    expect_end(text, 9.73, "late", (values){{0}}, 0);
}

Test(events, a_crossing_joins_a_tick_among_any_number_of_timers) {
    expect_no_tip_is_late(0, 1, 1, "sample(0, 0.5 + i / 77)");
    expect_no_tip_is_late(0, 0.7e12, 1, "time > i / 13");
}

Test(events, a_crossing_joins_a_tick_after_many_resets_and_at_an_offset) {
    expect_no_tip_is_late(0, 1, 100, "initial()");
    expect_no_tip_is_late(1000, 1001, 1, "initial()");
}

Test(events, a_timer_that_adds_up_its_period_stays_with_the_clock) {
    expect_end("model m discrete Real next(start = 0.1); Integer rings, apart; equation "
               "when time >= pre(next) then next = pre(next) + 0.1; rings = pre(rings) + 1;"
               "end when; when sample(0.1, 0.1) then"
               " apart = pre(apart) + abs(integer(10 * time + 0.5) - rings); end when; end m;",
               500, "apart,rings", (values){{0, 5000}}, 0);
}

Test(events, timers_that_differ_by_round_off_are_one_event) {
    expect_end("model m parameter Real tenth = 0.1; Integer a(start = 1), b(start = 2); equation "
               "when time >= 0.3 then a = pre(b); end when;"
               "when time >= 3 * tenth then b = pre(a); end when; end m;",
               1, "a,b", (values){{2, 1}}, 0);
}

Test(events, a_nanosecond_pulse_is_two_events) {
    expect_end("model m Real q; equation"
               " der(q) = if time > 1e4 and time < 1e4 + 1e-9 then 1e9 else 0; end m;",
               2e4, "q", (values){{1}}, 2e-3);
}

Test(events, an_assertion_holds_where_an_event_stops_the_state_on_its_limit) {
    expect_end("model m Real h(start = 1); equation der(h) = if h > 0 then -0.3 else 0;"
               "assert(h >= 0, \"dry\"); end m;",
               5, "h", (values){{0}}, 1e-12);
    expect_stop("model m Real h(start = 1); equation der(h) = if h > 0 then -0.5 else -1e-3;"
                "assert(h >= 0, \"dry\"); end m;",
                5, 2, "dry");
}

/* ---- Hysteresis ---- */

static void expect_count(const char *declarations, const char *equations, const char *condition,
                         double stop, int count) {
    char text[1024];
    (void)snprintf(
        text, sizeof text,
        "model m %s Integer n; equation %s when %s then n = pre(n) + 1; end when; end m;",
        declarations, equations, condition);
    expect_end(text, stop, "n", (values){{count}}, 0);
}

Test(events, a_threshold_that_is_only_approached_is_not_crossed) {
    expect_count("Real T(start = 20);", "der(T) = (60 - T) / 10;", "T >= 60", 1000, 0);
    expect_count("Real T(start = 20), U(start = 90);",
                 "der(T) = (U - T) / 10; der(U) = (T - U) / 3;", "T > U", 1000, 0);
    expect_count("Real x(start = 1), v;", "der(x) = v; der(v) = -x - 3 * v;", "x < 0", 200, 0);
}

Test(events, the_one_peak_of_a_dose_is_the_only_one) {
    expect_end("model m Real gut(start = 100), blood; discrete Real at; equation"
               " der(gut) = -1.5 * gut; der(blood) = 1.5 * gut - 0.5 * blood;"
               "when der(blood) < 0 then at = time; end when; end m;",
               168, "at", (values){{log(3)}}, 1e-5);
}

Test(events, errors_about_an_empty_tank_fail_no_assertion) {
    expect_end("model m Real c[8](start = {1, 0, 0, 0, 0, 0, 0, 0}); equation der(c[1]) = -c[1];"
               "for i in 2:8 loop der(c[i]) = c[i - 1] - c[i]; end for;"
               "for i in 1:8 loop assert(c[i] >= 0, \"negative\"); end for; end m;",
               200, "c[8]", (values){{0}}, 1e-6);
}

Test(events, a_crossing_is_not_delayed_for_being_within_the_tolerance) {
    expect_end("model m Real x(start = 1e9); discrete Real at; equation der(x) = 1;"
               "when x > 1e9 + 0.5 then at = time; end when; end m;",
               1, "at", (values){{0.5}}, 1e-6);
}

/* The stop gives way by less than a quantum of x. SciPy's RK45 at an rtol of 1e-10 finds one
 * contact in each period of the drive. */
Test(events, a_body_leaves_a_stop_that_it_dents_by_less_than_the_tolerance) {
    qd_system *system = read_model(
        "model m Real x, v; Integer contact, releases; equation der(x) = v;"
        "der(v) = sin(0.9 * time) - x - 0.3 * v - contact * (1e4 * (x - 1) + 20 * v);"
        "when x > 1 then contact = 1; releases = pre(releases);"
        "elsewhen x < 1 then contact = 0; releases = pre(releases) + 1; end when; end m;");
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        for (int divisor = 100; divisor <= 200; divisor += 50) {
            qd_settings settings = settings_for(methods[i], 1.0 / divisor, 70, "releases");
            settings.atol = settings.rtol;
            outcome run = simulate_fully(system, settings);
            cr_expect_eq(last_value(&run, 0), 10, "%s: %g releases", methods[i],
                         last_value(&run, 0));
            forget(&run);
        }
    }
    qd_system_free(system);
}

/* Each gap between two falling balls stays the same to the last bit, until the impacts get there.
 */
Test(events, a_condition_whose_function_stands_still_does_not_stop_the_time) {
    qd_system *system = read_model(
        "model m Real x[40](start = {0.011 * i for i in 1:40}), v[40], f[41]; equation"
        " f[1] = 1e8 * max(0.01 - x[1], 0); f[41] = 0; for i in 2:40 loop"
        " f[i] = if x[i] - x[i - 1] < 0.01 then 1e8 * (0.01 - x[i] + x[i - 1]) else 0; end for;"
        "der(x) = v; der(v) = f[1:40] - f[2:41] - fill(9.81, 40); end m;");
    for (int k = 1; k <= 4; k++) {
        outcome run = simulate_fully(system, settings_for("legqss3", 1e-3 * k, 0.03, "x[40]"));
        cr_expect_float_eq(last_value(&run, 0), 0.44 - 9.81 / 2 * 0.03 * 0.03, 1e-12);
        forget(&run);
    }
    qd_system_free(system);
}

Test(events, a_root_stays_defined_while_its_argument_dies_away) {
    expect_end("model m Real x(start = 1), y = if x > 0 then sqrt(x) else 0, sum; equation"
               " der(x) = -x; der(sum) = y; end m;",
               100, "sum", (values){{2}}, 1e-2);
}

/* Two windings with a little leakage, whose fluxes are the states. One feeds 1 ohm through a diode,
 * and the other is all but open. Each half wave passes a charge of 2, less 2e-4 for the leakage,
 * which also holds back 2e-4 of the last. */
Test(events, a_diode_switches_though_its_voltage_is_a_tiny_difference_of_fluxes) {
    qd_system *system = read_model(
        "model m Real p(start = 1), a(start = 1), b(start = 1), x, s, u, i, j; equation "
        "der(p) = -sin(time); 0.01 * (2 * i + j) = p - a; 0.01 * (i + 2 * j) = p - b;"
        "i = s * (if s < 0 then 1e-5 else 1); der(a) = s * (if s < 0 then 1 else 1e-5) + i;"
        "j = 1e-5 * u; der(b) = u; der(x) = max(0, i); end m;");
    for (int digits = 5; digits < 9; digits++) {
        qd_settings settings =
            settings_for(digits % 2 ? "rodas5p" : "cvode-bdf", pow(10, -digits), 4 * M_PI, "x");
        settings.atol = settings.rtol;
        outcome run = simulate_fully(system, settings);
        cr_expect_float_eq(last_value(&run, 0), 3.9994, 3e-4, "%d", digits);
        forget(&run);
    }
    qd_system_free(system);
}

/* Each lag stays behind what it follows, and the sum is conserved. */
Test(events, a_small_difference_of_stiff_states_does_not_cross_by_a_slow_error) {
    static const char *const models[] = {
        "Real a, b, z = b - a; equation der(a) = 1 - a; der(b) = 1e4 * (a - b);",
        "Real a(start = 1000), b(start = 1000), c(start = 1000), z = c - b; equation"
        " der(a) = 1001 - a; der(b) = 1e4 * (a - b); der(c) = 100 * (a - c);",
        "Real a(start = 1), b, c, z = a + b + c - 1; equation"
        " der(a) = b - 1e3 * a; der(b) = 1e3 * a - b - b * b; der(c) = b * b;"};
    static const char *const implicit[] = {"auto", "rodas5p", "cvode-bdf"};
    for (size_t i = 0; i < QD_COUNT(models); i++) {
        char text[400];
        (void)snprintf(text, sizeof text,
                       "model m Integer n; %s when z > 0 then n = pre(n) + 1; end when; end m;",
                       models[i]);
        qd_system *system = read_model(text);
        for (size_t k = 0; k < 2 * QD_COUNT(implicit); k++) {
            outcome run =
                simulate_fully(system, settings_for(implicit[k / 2], k % 2 ? 1e-6 : 1e-3, 50, "n"));
            cr_expect_eq(last_value(&run, 0), 0, "%s: %s", implicit[k / 2], text);
            forget(&run);
        }
        qd_system_free(system);
    }
}

/* The peaks of t sin t are at the roots of tan t = -t, the third at 14.2074367252. */
Test(events, a_peak_detector_does_not_chatter_while_it_follows) {
    expect_end("model m Real u = time * sin(time), y; equation"
               " der(y) = if u >= y and der(u) > 0 then der(u) else 0; end m;",
               17, "y", (values){{14.2074367252 * sin(14.2074367252)}}, 1e-4);
}

/* y leaves the ceiling where that rises at 0.3, at cos t = 0.6. */
Test(events, a_relation_that_no_longer_matters_does_not_pile_up) {
    double release = 6 * M_PI - acos(0.6);
    expect_end("model m Real top = 1 + 0.5 * sin(time), y; Boolean held; equation"
               " held = (pre(held) or y > top) and 0.3 > der(top);"
               "der(y) = if held then der(top) else 0.3; end m;",
               20, "y", (values){{0.6 + 0.3 * (20 - release)}}, 1e-4);
}

Test(events, a_ball_that_is_let_through_after_many_bounces_is_no_zeno_behaviour) {
    expect_end("model m Real h(start = 1), v; Integer n; equation der(h) = v; der(v) = -2;"
               "when h < 0 then n = pre(n) + 1; reinit(v, if n < 9 then -0.5 * pre(v) else pre(v));"
               "end when; end m;",
               10, "n", (values){{9}}, 0);
}

/* From x = 1 it takes sqrt(2) to reach 0, at a speed of sqrt(2). A half turn at the speed v lasts
 * v / 3 + v / sqrt(3), and leaves v / sqrt(3). */
Test(events, switching_that_spirals_in_does_not_go_on_within_the_hysteresis) {
    expect_stop("model m Real x(start = 1), v; equation der(x) = v;"
                "der(v) = (if x > 0 then -2 else 2) + (if v > 0 then -1 else 1); end m;",
                100, M_SQRT2 * (1 + (1 / 3.0 + 1 / sqrt(3)) / (1 - 1 / sqrt(3))), "Zeno");
}
