/* Modelica's event semantics, against what the specification says. */
#include "support/trial.h"

#include <math.h>

Test(events, a_relation_and_its_complement_are_one_condition) {
    findings r = RUN("Real x; Boolean high = x > 0.5, low = x <= 0.5; Integer n; equation "
                     "der(x) = 1; when 0.5 < x then n = pre(n) + 1; end when;");
    EXPECT_LAST(r, "high", 1);
    EXPECT_LAST(r, "low", 0);
    EXPECT_LAST(r, "n", 1);
    cr_expect_eq(r.structure.conditions, 1);
}

Test(events, a_plain_when_costs_a_guard_and_its_body) {
    findings r = RUN("Real x; equation der(x) = 1; when x >= 0.3 then reinit(x, 0); end when;");
    EXPECT_LAST(r, "x", 0.1);
    cr_expect_eq(r.structure.actions, 2);
}

Test(events, no_event_spares_only_what_is_beneath_it) {
    findings r = RUN("Real x(start = 0.5), y; equation der(x) = -1; "
                     "y = noEvent(if x > 0 then sqrt(x) else 0) + (if x > 0 then 1 else 2);");
    EXPECT_LAST(r, "y", 2);
    cr_expect_eq(r.structure.conditions, 1);
}

Test(events, a_condition_in_a_branch_not_taken_may_be_undefined) {
    findings r = RUN("Real x(start = -1), area; equation der(x) = 1; "
                     "der(area) = if x > 0.25 then (if log(x) > 0 then 2 else 1) else 0;",
                     .stop = 3);
    EXPECT_LAST(r, "area", 2.75);
}

Test(events, a_discrete_divisor_may_be_zero_in_a_branch_not_taken) {
    findings r =
        RUN("Real x; discrete Real d(start = 2); equation "
            "der(x) = if d > 0 then time / d else 0; when time > 0.5 then d = 0; end when;");
    EXPECT_LAST(r, "x", 0.0625);
}

Test(events, a_when_body_sees_what_equations_make_of_another) {
    findings r = RUN("discrete Real a, c; Real b; equation "
                     "when time > 0.5 then c = b; end when; b = a + time; "
                     "when time > 0.5 then a = 10; end when;");
    EXPECT_LAST(r, "c", 10.5);
}

Test(events, pre_of_an_algebraic_variable_is_its_left_limit) {
    findings r = RUN("discrete Real a(start = 1), short, long; Real b = a * time, c(start = 1); "
                     "equation c + c ^ 3 = 2 * a; "
                     "when time > 0.5 then a = 5; short = pre(b); long = pre(c); end when;");
    EXPECT_LAST(r, "short", 0.5);
    EXPECT_LAST(r, "long", 1);
    EXPECT_LAST(r, "c", 2);
}

Test(events, statements_of_an_algorithm_keep_their_order) {
    findings r = RUN("discrete Real a(start = 1), b; algorithm "
                     "when time > 0.5 then b := a; a := 2; b := 10 * b + a; end when; "
                     "when time > 0.5 then a := 3 * a; end when;");
    EXPECT_LAST(r, "b", 12);
    EXPECT_LAST(r, "a", 6);
}

Test(events, an_earlier_when_sees_a_later_assignment_in_the_next_pass) {
    findings r = RUN("Boolean flag; Integer n; algorithm "
                     "when flag then n := n + 1; end when; "
                     "when time > 0.5 then flag := true; end when;");
    EXPECT_LAST(r, "n", 1);
}

Test(events, a_when_may_undo_its_own_condition) {
    findings r = RUN("Integer n, laps; algorithm when sample(0.05, 0.1) then n := n + 1; end when; "
                     "when n >= 3 then n := 0; laps := laps + 1; end when;");
    EXPECT_LAST(r, "laps", 3);
    EXPECT_LAST(r, "n", 1);
}

Test(events, a_when_body_agrees_with_the_condition_that_fired) {
    findings r = RUN("Real x; discrete Real speed(start = 1); equation der(x) = speed; "
                     "when {x > 1, x < 0} then "
                     "speed = if x > 1 then -1 elseif time > 9 then 5 else 2; end when;",
                     .stop = 2.25);
    EXPECT_LAST(r, "x", 0.5);
    cr_expect_eq(r.structure.conditions, 2);
    r = RUN("Integer m, n; algorithm m := 0; if time > 0.5 then m := 2; end if; "
            "when time > 0.5 then n := n + m; end when;");
    EXPECT_LAST(r, "n", 2);
}

Test(events, a_relation_in_an_algorithm_sees_what_was_just_assigned) {
    findings r = RUN("discrete Real next(start = 0.5); Boolean late; algorithm "
                     "when time > next then next := 2; late := time > next; end when;");
    EXPECT_LAST(r, "late", 0);
}

Test(events, the_first_branch_wins) {
    findings r = RUN("Integer n; equation when time > 0.5 then n = 1; "
                     "elsewhen time > 0.5 then n = 2; end when;");
    EXPECT_LAST(r, "n", 1);
}

Test(events, hysteresis_through_pre) {
    findings r = RUN("Real x; Boolean up(start = true); equation der(x) = if up then 1 else -1; "
                     "up = x < -1 or (pre(up) and x < 1);",
                     .stop = 3.5);
    EXPECT_LAST(r, "x", -0.5);
    EXPECT_LAST(r, "up", 1);
}

Test(events, reinit_reaches_a_state_through_a_negated_alias) {
    findings r = RUN("Real x, y = -x; equation der(x) = 1; "
                     "when time > 0.5 then reinit(y, 3); end when;");
    EXPECT_LAST(r, "x", -2.5);
}

Test(events, a_condition_may_read_a_derivative) {
    findings r = RUN("Real x; discrete Real top; equation der(x) = cos(time); "
                     "when der(x) < 0 then top = x; end when;",
                     .stop = 2);
    EXPECT_LAST(r, "top", 1);
}

Test(events, a_discrete_real_that_nothing_assigns_is_held) {
    findings r = RUN("discrete Real gain; Real x; initial algorithm gain := 3; "
                     "equation der(x) = gain;");
    EXPECT_LAST(r, "x", 3);
}

Test(events, what_has_no_meaning_is_refused) {
    EXPECT_REFUSED("u is assigned in a when-equation and depends on its own new value",
                   "discrete Real u; Real y = time + u; equation "
                   "when sample(0, 0.1) then u = 2 * y; end when;");
    EXPECT_REFUSED("no event can tell", "function f input Real x; output Boolean y = x > 1; end f; "
                                        "Boolean b = noEvent(f(time)); Integer n; equation "
                                        "when b then n = 1; end when;");
    EXPECT_REFUSED("delay", "Real y = delay(time, time);");
}

Test(events, a_relation_of_an_undefined_value_stops_the_run) {
    expect_failure((trial){.body = "Real x = 0.5 - time; discrete Real y; equation "
                                   "when time > 0.75 then y = if sqrt(x) > 0.6 then 1 else 2; "
                                   "end when;"},
                   QD_STOPPED, "y has no finite value");
    const char *methods[] = {"qss3", "liqss2", "cvode-bdf"};
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
        expect_failure((trial){.body = "Real x(start = 0.5), y; equation der(x) = -1;"
                                       "der(y) = noEvent(if sqrt(x) > 0.5 then 1 else 2);",
                               .method = methods[i]},
                       QD_STOPPED, "der(y)");
    EXPECT_REFUSED("q is nan", "parameter Real p = -1, q = if sqrt(p) > 1 then 1 else 2;");
    EXPECT_REFUSED("undefined", "Real y = if sqrt(-1) > 1 then 1 else 2;");
    EXPECT_REFUSED("undefined", "parameter Real p = -1; Real y; equation "
                                "if sqrt(p) > 1 then y = 1; else y = 2; end if;");
}

Test(events, an_undefined_relation_that_is_not_reached_is_harmless) {
    const char *methods[] = {"qss3", "cvode-bdf"};
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        findings r = RUN("Real x(start = 0.5), a, b; discrete Real c; equation der(x) = -1;"
                         "der(a) = noEvent(if x > 0 and sqrt(x) > 0.5 then 1 else 2);"
                         "der(b) = noEvent(if x <= 0 or sqrt(x) > 0.5 then 1 else 2);"
                         "when time > 0.75 then "
                         "c = if x < 0 then 3 elseif sqrt(x) > 1 then 4 else 5; end when;",
                         .method = methods[i]);
        cr_expect_float_eq(last_of(&r, "a"), 1.75, 1e-4);
        cr_expect_float_eq(last_of(&r, "b"), 1.25, 1e-4);
        EXPECT_LAST(r, "c", 3);
    }
}

Test(events, reals_that_only_switch_may_form_a_loop) {
    const char *latch = "Real set = if time > 0.25 and time < 0.5 then 1 else 0, q, off;"
                        "equation off = if set + q > 0.5 then 0 else 1;"
                        "q = if off > 0.5 or time < 0.1 then 0 else 1;";
    findings run = RUN(latch);
    EXPECT_FIRST(run, "q", 0);
    EXPECT_LAST(run, "q", 1);
}

Test(events, no_time_has_passed_since_the_time_that_was_just_noted) {
    const double starts[] = {0, -7, 1000};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
        findings r = RUN("discrete Real since(start = -10); Integer periods, lapses, rings;"
                         "Integer period = integer((time - since) / 0.7); equation "
                         "when sample(-6.95, 0.1) then since = time; end when;"
                         "when change(since) then periods = pre(periods) + abs(period); end when;"
                         "when time < since then lapses = pre(lapses) + 1; end when;"
                         "when time > since then rings = pre(rings) + 1; end when;",
                         .start = starts[i], .stop = starts[i] + 5);
        EXPECT_LAST(r, "periods", 0);
        EXPECT_LAST(r, "lapses", 0);
        EXPECT_LAST(r, "rings", 50);
    }
}

Test(events, a_root_of_the_time_since_an_event_stays_defined) {
    findings r = RUN("discrete Real since(start = 2000); Real x, area;"
                     "Boolean is_wet = time >= since and x < 1; equation der(x) = 1;"
                     "when x > 0.1 then since = time; reinit(x, 0); end when;"
                     "der(area) = if is_wet then sqrt(time - since) else 0;",
                     .start = 1000, .stop = 1001.05);
    EXPECT_LAST(r, "area", (9 * pow(0.1, 1.5) + pow(0.05, 1.5)) * 2 / 3);
}

Test(events, a_discrete_quotient_cancels_exactly) {
    findings r = RUN("parameter Real tenths = 10, full = 49; Integer j(start = 3), n(start = 49);"
                     "Real x, y; Boolean is_short = y < 0; equation "
                     "when time > 2 then j = 0; n = 0; end when;"
                     "der(x) = sqrt(0.3 - j / tenths) + 1; der(y) = n / full - 1;");
    EXPECT_LAST(r, "x", 1);
    EXPECT_LAST(r, "is_short", 0);
}

Test(events, a_threshold_that_moves_on_as_it_is_reached_makes_no_edge) {
    const char *methods[] = {"legqss4", "tsit5"};
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++) {
        findings r = RUN("discrete Real due(start = 0.1), level(start = 1.1); Real x(start = 1);"
                         "Integer early, low, raises; equation der(x) = x;"
                         "when time >= pre(due) then due = pre(due) + 0.1; end when;"
                         "when time < due then early = pre(early) + 1; end when;"
                         "when x > pre(level) then level = pre(level) + 0.1; "
                         "raises = pre(raises) + 1; end when;"
                         "when x <= level then low = pre(low) + 1; end when;",
                         .method = methods[i]);
        EXPECT_LAST(r, "raises", 17);
        EXPECT_LAST(r, "early", 0);
        EXPECT_LAST(r, "low", 0);
    }
}

Test(events, each_equation_of_a_pass_sees_the_same_pre_of_a_real) {
    findings r = RUN("Boolean s = sample(0, 0.1), t = s and not pre(s); discrete Real last, gap; "
                     "equation last = if t then time else pre(last); "
                     "gap = if t then time - pre(last) else pre(gap);",
                     .stop = 0.35);
    EXPECT_LAST(r, "last", 0.3);
    EXPECT_LAST(r, "gap", 0.1);
}

/* The shaft has the inertia 1, and the brakes hold 1 and 2 - w^2 / 100. The torque 6 t exceeds
 * both at t = 0.5, and then w' = 6 t - 3 + w^2 / 100, whose series gives 0.75 + 0.09 / 160 + ... */
Test(events, two_brakes_on_one_shaft_slip_together) {
    findings r =
        RUN("model Brake input Real w, a, limit; Real s, f; Boolean starts, slips(start = false, "
            "fixed = true), locked; equation starts = not pre(slips) and s > limit; "
            "locked = not (starts or pre(slips)); a = if locked then 0 else s - limit; "
            "f = if locked then s else limit; slips = not locked and w > 1e-9; end Brake; "
            "Real w(start = 0, fixed = true); Brake a(w = w, a = der(w), limit = 1), "
            "b(w = w, a = der(w), limit = 1); equation der(w) = 6 * time - a.f - (2 - w ^ 2 / 100) "
            "* b.f;");
    EXPECT_LAST(r, "w", 0.75 + 0.09 / 160 + 6 * 0.09 / 500 / 100 / 256);
}
