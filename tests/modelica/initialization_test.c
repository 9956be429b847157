#include "support/trial.h"

#include <math.h>

Test(initialization, steady_state_of_a_nonlinear_chain) {
    findings r = RUN("Real a, b; initial equation der(a) = 0; der(b) = 0; equation "
                     "der(a) = 2 - sqrt(a - b); der(b) = sqrt(a - b) - sqrt(b);");
    EXPECT_FIRST(r, "a", 8);
    EXPECT_FIRST(r, "b", 4);
}

Test(initialization, a_steady_state_of_zero) {
    findings r = RUN("Real a(start = 3), b(start = -7); initial equation der(a) = 0; der(b) = 0; "
                     "equation der(a) = 0.3 * b - sinh(a); der(b) = 0.1 * a - b;");
    EXPECT_FIRST(r, "a", 0);
}

Test(initialization, a_fixed_algebraic_variable_determines_a_state) {
    findings r = RUN("Real x(start = 1), y(start = 8, fixed = true); equation "
                     "der(x) = 1; y = x ^ 3;");
    EXPECT_FIRST(r, "x", 2);
}

Test(initialization, a_start_value_picks_the_position_of_a_comparator_with_feedback) {
    findings r = RUN("Real y(start = 1); equation y = if time + y > 0 then 1 else -1;");
    EXPECT_FIRST(r, "y", 1);
    r = RUN("Real y(start = -1); equation y = if y < time / 2 then -1 else 1;");
    EXPECT_FIRST(r, "y", -1);
    r = RUN("Real y(start = 5), e; Boolean high; equation "
            "e = y - 3 + time; high = e > 0; y = if high then 5 else 0;");
    EXPECT_FIRST(r, "y", 5);
    r = RUN("Real y(start = 5), e, u, w; equation "
            "y = if e > 0 then 5 else 0; e = y - 13 + u; u = 2 * w; w = 5 + sin(time);");
    EXPECT_FIRST(r, "y", 5);
    r = RUN("Real y(start = 1), e; Boolean low; equation "
            "y = if low then 1 else 5; low = e < 0; y - e = 3 + time;");
    EXPECT_FIRST(r, "y", 1);
}

Test(initialization, a_free_parameter_and_those_bound_to_it) {
    findings r = RUN("parameter Real k(fixed = false), twice = 2 * k; "
                     "Real x(start = 4, fixed = true), y(start = twice); "
                     "initial equation der(x) = -2; equation der(x) = -k * x; der(y) = 0;");
    EXPECT_FIRST(r, "y", 1);
    EXPECT_LAST(r, "x", 4 * exp(-0.5));
}

Test(initialization, an_initial_algorithm_runs_in_order) {
    findings r =
        RUN("parameter Real p = 2; Real x(start = 5), y, z = 2 * x; initial algorithm "
            "p := p + 1; x := x + p; x := 2 * x; y := p; equation der(x) = p; der(y) = 0;");
    EXPECT_FIRST(r, "z", 32);
    EXPECT_FIRST(r, "y", 3);
    EXPECT_LAST(r, "x", 19);
}

Test(initialization, plain_numbers_keep_their_place_in_an_initial_algorithm) {
    const char *body = "Real a(start = 5), b, c, d, e, minus; Integer n; initial algorithm "
                       "b := a; a := 1; c := 2; c := c + 1; minus := 7; d := 4; e := 8; e := 9; "
                       "n := 6; equation der(a) = 0; der(b) = 0; der(c) = 0; der(d) = 0; "
                       "der(e) = 0; minus = -d; when time > 0.5 then n = pre(n) + 1; end when;";
    findings r = RUN(body);
    EXPECT_FIRST(r, "a", 1);
    EXPECT_FIRST(r, "b", 5);
    EXPECT_FIRST(r, "c", 3);
    EXPECT_FIRST(r, "d", 4);
    EXPECT_FIRST(r, "e", 9);
    EXPECT_LAST(r, "n", 7);
    r = RUN(body, .set = {"e", -2});
    EXPECT_FIRST(r, "e", -2);
    EXPECT_REFUSED(
        "overdetermined",
        "Real x; initial algorithm x := 1; initial equation x = 2; equation der(x) = 0;");
}

Test(initialization, without_a_start_value_a_variable_is_as_near_zero_as_its_bounds_allow) {
    findings r =
        RUN("parameter Real p = 3; Real a(min = 2), b(max = -p), c(min = -p, max = p),"
            "d[2](min = {-1, 4}, each max = 9), e(min = p, fixed = true), root(min = 1),"
            "free, follower(min = 1) = free + 5; Integer n(max = -2); equation "
            "der(a) = 0; der(b) = 0; der(c) = 0; der(d) = {0, 0}; der(e) = 0; der(free) = 0;"
            "root * (root - 1.2) = 0; when time > 2 then n = pre(n) - 1; end when;");
    EXPECT_FIRST(r, "a", 2);
    EXPECT_FIRST(r, "b", -3);
    EXPECT_FIRST(r, "c", 0);
    EXPECT_FIRST(r, "d[1]", 0);
    EXPECT_FIRST(r, "d[2]", 4);
    EXPECT_FIRST(r, "e", 3);
    EXPECT_FIRST(r, "root", 1.2);
    EXPECT_FIRST(r, "free", 0);
    EXPECT_FIRST(r, "n", -2);
}

Test(initialization, the_start_value_of_an_alias_counts_before_a_bound) {
    findings r = RUN("Real x(min = 1), a(start = 300), b(min = 1), y(start = 7), z, c(min = 2); "
                     "equation der(x) = 0; a = x; der(y) = 0; b = y; der(z) = 0; c = z;");
    EXPECT_FIRST(r, "x", 300);
    EXPECT_FIRST(r, "y", 7);
    EXPECT_FIRST(r, "z", 2);
}

Test(initialization, the_first_start_value_of_aliases_counts) {
    findings r = RUN("Real a(start = 1), x(start = 2), y(start = 3), b(start = 4); equation "
                     "a = -x; b = y; der(x) = 0; der(y) = 0;");
    EXPECT_FIRST(r, "x", -1);
    EXPECT_FIRST(r, "y", 3);
}

Test(initialization, a_start_value_of_a_type_yields_to_any_other) {
    findings r = RUN("type T = Real(start = 288); model Wall Real t(start = 350); end Wall; "
                     "model House Wall wall; end House; T a, b, c; Real near(start = 1) = -a; "
                     "House house; Real bounded(min = 1) = c; equation b = house.wall.t; "
                     "der(a) = 0; der(b) = 0; der(c) = 0;");
    EXPECT_FIRST(r, "a", -1);
    EXPECT_FIRST(r, "b", 350);
    EXPECT_FIRST(r, "c", 288);
}

#define PAIR                                                                                       \
    "model Pair parameter Real p = 4, q = 5; Real x(start = p), y(start = q); "                    \
    "equation x = y; der(x) = 0; end Pair; "

Test(initialization, the_start_value_that_is_given_furthest_out_counts) {
    findings r =
        RUN(PAIR "model Short = Pair(y(start = 9)); "
                 "model Outer parameter Real s = 6; Pair pair(x(start = 7), q = s); end Outer; "
                 "Pair plain, modified(y(start = 3)), bound(q = 2), both(p = 1, y(start = 8)); "
                 "Short short; Outer low, high(s = 10); Real top(start = 11) = last.x; "
                 "Short last;");
    EXPECT_FIRST(r, "plain.x", 4);
    EXPECT_FIRST(r, "modified.x", 3);
    EXPECT_FIRST(r, "bound.x", 2);
    EXPECT_FIRST(r, "both.x", 8);
    EXPECT_FIRST(r, "short.x", 4);
    EXPECT_FIRST(r, "low.pair.x", 7);
    EXPECT_FIRST(r, "high.pair.x", 10);
    EXPECT_FIRST(r, "last.x", 11);
}

Test(initialization, the_priority_holds_for_first_guesses) {
    findings r = RUN("type T = Real(start = 3); T a; Real b(start = -3) = a; equation a * a = 4;");
    EXPECT_FIRST(r, "a", -2);
}

Test(initialization, an_initial_equation_overrules_the_start_value_of_least_priority) {
    findings r =
        RUN("type T = Real(start = 288); Real a(start = 1), c(start = 3), d, e(start = 5), f; "
            "T b; initial equation a + b = 10; c = d; e = f + 1; equation "
            "der({a, b, c, d, e, f}) = zeros(6);");
    EXPECT_FIRST(r, "a", 1);
    EXPECT_FIRST(r, "b", 9);
    EXPECT_FIRST(r, "d", 3);
    EXPECT_FIRST(r, "e", 1);
}

/* A nominal of zero is refused, which shows whether it counts. */
Test(initialization, the_priority_holds_for_nominal_values) {
    findings r =
        RUN("type T = Real(nominal = 0); Real a(nominal = 2); T b = a; equation der(a) = 1;");
    EXPECT_LAST(r, "b", 1);
    EXPECT_REFUSED(
        "nominal",
        "type T = Real(nominal = 2); Real a(nominal = 0); T b = a; equation der(a) = 1;");
}

Test(initialization, switches_settle) {
    findings r = RUN("Real x; initial equation der(x) = 0; equation "
                     "der(x) = (if x > 1 then 5 else 3) - x;");
    EXPECT_FIRST(r, "x", 5);
}

Test(initialization, a_start_value_picks_the_side_of_a_hysteresis) {
    findings r = RUN("Boolean a(start = true), b(start = false); Real x = 1.5 + time / 4; equation "
                     "a = x > (if a then 1 else 2); b = x > (if b then 1 else 2);");
    EXPECT_LAST(r, "a", 1);
    EXPECT_LAST(r, "b", 0);
}

Test(initialization, a_discrete_variable_may_be_given_or_its_pre) {
    findings r =
        RUN("Integer a, b; discrete Real c; initial equation a = 3; pre(b) = 4; 2 * c = a; "
            "equation when time > 0.5 then a = pre(a) + 1; b = pre(b) + 1; c = 2 * pre(c); "
            "end when;");
    EXPECT_LAST(r, "a", 4);
    EXPECT_LAST(r, "b", 5);
    EXPECT_LAST(r, "c", 3);
}

Test(initialization, when_initial_is_part_of_it) {
    findings r = RUN("Real x; discrete Real u; Integer n(start = 10, fixed = true); "
                     "initial equation der(x) = 0; equation der(x) = u - x; "
                     "when {initial(), time > 2} then u = 4 - x; n = pre(n) + 1; end when;");
    EXPECT_FIRST(r, "x", 2);
    EXPECT_LAST(r, "n", 11);
}

Test(initialization, only_a_literal_initial_makes_a_when_active) {
#define COUNT(name, condition) "when " condition " then " name " = pre(" name ") + 1; end when; "
    findings r = RUN(
        "constant Boolean yes = true; Boolean first = initial(); "
        "Integer a, b, c, d, e, f, g; equation " COUNT("a", "initial() or time > 0.5")
            COUNT("b", "initial() and yes") COUNT("c", "first") COUNT(
                "d", "{time > 0.5, initial() and time < 1}") COUNT("e", "initial() or time >= 0")
                COUNT("f", "{time > 0.5, initial()}") "when time > 0.5 then g = 10 * pre(g); "
                                                      "elsewhen initial() then g = 3; end when;");
    const char *names[] = {"a", "b", "c", "d", "e", "f", "g"};
    const double first[] = {0, 0, 0, 0, 0, 1, 3}, last[] = {1, 0, 0, 1, 0, 2, 30};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        EXPECT_FIRST(r, names[i], first[i]);
        EXPECT_LAST(r, names[i], last[i]);
    }
}

Test(initialization, when_not_initial_fires_just_after_it) {
    findings r = RUN("Integer n; equation when not initial() then n = pre(n) + 1; end when;");
    EXPECT_LAST(r, "n", 1);
}

Test(initialization, reinit_in_when_initial) {
    findings r = RUN("Real x(start = 1); equation der(x) = 1; "
                     "when initial() then reinit(x, 5); end when;");
    EXPECT_LAST(r, "x", 6);
}

Test(initialization, equations_catch_up_with_pre) {
    findings r = RUN("Integer a = 7, b = pre(a);");
    EXPECT_LAST(r, "b", 7);
}

Test(initialization, a_spare_equation_must_agree) {
    findings r = RUN("Real a(start = 2, fixed = true), b(start = -2, fixed = true); "
                     "equation a = -b; der(a) = 0;");
    EXPECT_FIRST(r, "b", -2);
    EXPECT_REFUSED(
        "m.mo:3: initialization is overdetermined",
        "Real x(start = 2, fixed = true); initial equation\nx = 3; equation der(x) = 0;");
}

Test(initialization, faults_are_named) {
    EXPECT_REFUSED("y is inf", "parameter Real p = 0; Real y = 1 / p;");
    EXPECT_REFUSED("k is not fixed", "parameter Real k(fixed = false); Real y = k * time;");
    EXPECT_REFUSED("no solution for x",
                   "Real x; initial equation der(x) = 0; equation der(x) = 1 + x * x;");
    EXPECT_REFUSED("m.mo:2: root is nan",
                   "parameter Real p = -1, root = sqrt(p); Real y = root * time;");
    expect_failure((trial){.body = "parameter Real p = 1; Real y = time; initial equation "
                                   "assert(p > 2, \"too small\");"},
                   QD_STOPPED, "too small");
}

static const char settable[] =
    "parameter Integer N = 2; parameter Real k = 1, twice = 2 * k; Real x[N](each start = k), "
    "y = -x[1], z = twice * time, rest; Integer n(start = 1); initial equation der(rest) = 0; "
    "equation der(x) = zeros(N); der(rest) = k - rest; "
    "when initial() then n = pre(n) + 1; end when;";

Test(settings, a_parameter_carries_what_depends_on_it) {
    findings r = RUN(settable, .set = {"k", 3});
    EXPECT_LAST(r, "x[2]", 3);
    EXPECT_LAST(r, "z", 6);
    EXPECT_LAST(r, "rest", 3);
    r = RUN(settable, .set = {"twice", 5});
    EXPECT_LAST(r, "z", 5);
}

Test(settings, start_values) {
    findings r = RUN(settable, .set = {"y", 4});
    EXPECT_LAST(r, "x[1]", -4);
    EXPECT_LAST(r, "x[2]", 1);
    r = RUN(settable, .set = {"x", 4});
    EXPECT_LAST(r, "x[2]", 4);
    r = RUN(settable, .set = {"n", 4});
    EXPECT_LAST(r, "n", 5);
    r = RUN(settable, .set = {"N", 2});
    EXPECT_LAST(r, "n", 2);
}

Test(settings, none_is_ignored) {
    EXPECT_REFUSED("did you mean twice?", settable, .set = {"twcie", 1});
    EXPECT_REFUSED("cannot set x[3]", settable, .set = {"x[3]", 1});
    EXPECT_REFUSED("shapes the model", settable, .set = {"N", 3});
    EXPECT_REFUSED("follows from the equation", settable, .set = {"z", 3});
    EXPECT_REFUSED("follows from the equation", settable, .set = {"rest", 3});
    EXPECT_REFUSED("an Integer", settable, .set = {"n", 0.5});
}

Test(settings, structural_parameters_are_known) {
    qd_system *system = read_body(settable, NULL);
    cr_assert_not_null(system);
    cr_expect(qd_modelica_is_structural(system, "N"));
    cr_expect_not(qd_modelica_is_structural(system, "k"));
    qd_system_free(system);
}

Test(settings, inputs_are_driven_or_keep_their_start_values) {
    const char *body = "input Real u(start = 1); input Integer k(start = 2); Real x; "
                       "initial equation der(x) = 0; equation der(x) = k * u - x;";
    qd_table table = {2, 2, (const char *[]){"u", "k"}, (double[]){0, 1}, (double[]){3, 5, 3, 5}};
    findings r = RUN(body, .inputs = &table);
    EXPECT_FIRST(r, "x", 15);
    EXPECT_LAST(r, "x", 15);
    r = RUN(body);
    EXPECT_LAST(r, "x", 2);
}

/* From -3 the root of y^3 - 3 y = 1 that Newton's method finds alone is -1.53. */
Test(initialization, homotopy_leads_from_the_simplified_root) {
    findings r = RUN("Real y(start = -3); equation homotopy(y ^ 3 - 3 * y - 1, y - 5) = 0;");
    EXPECT_LAST(r, "y", 2 * cos(M_PI / 9));
    r = RUN(
        "Real x(start = -3); initial equation 0 = homotopy(simplified = 5 - x, actual = der(x)); "
        "equation der(x) = 1 + 3 * x - x ^ 3;");
    EXPECT_FIRST(r, "x", 2 * cos(M_PI / 9));
}

Test(initialization, either_form_of_a_homotopy_may_be_undefined_at_the_other_end) {
    findings r = RUN("Real y(start = -1); equation homotopy(log(y), y - 1) = 1;");
    EXPECT_FIRST(r, "y", exp(1));
    r = RUN("Real y; equation homotopy(y + 2, sqrt(y + 1.9) - 2) = 0;");
    EXPECT_FIRST(r, "y", -2);
}

Test(initialization, bounds_choose_among_roots) {
    findings r = RUN("Real y(max = 0); equation y ^ 2 = 4;");
    EXPECT_LAST(r, "y", -2);
    r = RUN("Real y(start = 0.1, min = 0); equation (y + 1) * (y - 3) = 0;");
    EXPECT_LAST(r, "y", 3);
    cr_expect_str_empty(r.warning);
}

Test(initialization, a_nominal_value_says_where_to_look) {
    findings r = RUN("Real p(nominal = 1e7), share = p / 1e7; equation noEvent(if p > 5e6 then (p "
                     "/ 1e7) ^ 2 else 0) = 4;");
    EXPECT_LAST(r, "share", 2);
}

Test(initialization, semi_linear_says_what_is_carried_while_nothing_flows) {
    findings r =
        RUN("Real m = max(0.5 - time, 0), h, left, right; equation left = semiLinear(-m, h, 300); "
            "right = semiLinear(m, h, 200); left + right = 0;");
    EXPECT_LAST(r, "h", 300);
    r = RUN("Real m = -time, h, carried; equation carried = semiLinear(m, 300, h); carried = "
            "semiLinear(m, h, 200);");
    EXPECT_FIRST(r, "h", 300);
    EXPECT_LAST(r, "h", 200);
    r = RUN("Real m, h, carried; equation m = 0; 0 = carried; carried = semiLinear(m, h, 200);");
    EXPECT_LAST(r, "h", 200);
}

/* A point 1 from the origin and sqrt(2) from (0, 1) is at x = 1 or -1. */
Test(initialization, start_values_are_handed_on_to_unknowns_that_have_none) {
    static const char body[] =
        "model Rod parameter Real length; Real s(start = 0), e[2], r[2]; equation "
        "s = sqrt(r * r); e = r / s; e * r = length; end Rod; parameter Real side = 1; "
        "Rod a(length = 1, r(start = {0.5 * side, 0.2})), b(length = sqrt(2)); Real x = a.r[1]; "
        "equation b.r = a.r - {0, 1};";
    for (int side = -1; side <= 1; side += 2) {
        findings r = RUN(body, .set = {"side", side});
        EXPECT_FIRST(r, "x", side);
    }
}

Test(initialization, a_brake_that_starts_at_rest_may_hold_any_force) {
    findings r = RUN("Real v, s, x, a = der(v); Boolean locked = time < 0.5; initial equation "
                     "a = 0; equation a = if locked then 0 else s; a + s = 2 + x; der(x) = 0;");
    EXPECT_FIRST(r, "a", 0);
    cr_expect_float_eq(last_of(&r, "v"), (2 + last_of(&r, "x")) / 4, 1e-6);
}
