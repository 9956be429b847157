/* What libraries of fluids do: large property functions, ports that close, preferred states. */
#include "support/trial.h"

#include <math.h>
#include <stdio.h>

/* T_n(x) = cos(n acos x) by its recurrence, whose terms cancel as those of a fitted polynomial do.
 */
static const char *chebyshev(char *text, size_t size, int degree, const char *rest) {
    int length = snprintf(text, size,
                          "function property input Real x; output Real y, unused;"
                          "protected Real a = 1, b; algorithm y := x; unused := 1;"
                          "while unused < 3 loop unused := unused + x * x + 1; end while;");
    for (int n = 2; n <= degree; n++)
        length +=
            snprintf(text + length, size - (size_t)length, "b := 2 * x * y - a; a := y; y := b;");
    (void)snprintf(text + length, size - (size_t)length, "end property; %s", rest);
    return text;
}

Test(fluids, a_large_function_has_values_slopes_and_crossings) {
    char text[8000];
    findings run = RUN(chebyshev(text, sizeof text, 150,
                                 "Real x = 0.02 * time, y = property(x), rate = der(y);"
                                 "discrete Real at(start = 0);"
                                 "equation when y > 0 then at = time; end when;"));
    double angle = 150 * acos(0.02);
    EXPECT_LAST(run, "y", cos(angle));
    EXPECT_LAST(run, "rate", 0.02 * 150 * sin(angle) / sqrt(1 - 0.02 * 0.02));
    EXPECT_LAST(run, "at", sin(M_PI / 300) / 0.02);
}

Test(fluids, an_assertion_on_a_loop_fails_at_its_exact_time) {
    expect_failure((trial){.body = "Real q(start = 0); equation q ^ 3 + q = 7 * time;"
                                   "assert(q < 1, \"too much\");"},
                   QD_STOPPED, "t = 0.285714");
}

Test(fluids, a_preferred_variable_says_how_a_state_starts) {
    findings run = RUN("Real level(start = 0.8, stateSelect = StateSelect.prefer), m;"
                       "equation m = 1000 * level + 100; der(m) = -100;");
    EXPECT_FIRST(run, "m", 900);
    EXPECT_LAST(run, "level", 0.7);
}

Test(fluids, a_pipe_may_start_between_two_closed_valves) {
    findings run =
        RUN("Boolean open = time > 0.5; Real q, a(start = 1), b(start = 1), v(start = 0);"
            "equation 0 = if open then a - 3 else q; 0 = if open then b else q;"
            "a - b + 7 = q + q ^ 3; der(v) = q;");
    EXPECT_FIRST(run, "q", 0);
    EXPECT_LAST(run, "q", 2);
    EXPECT_LAST(run, "v", 1);
}

Test(fluids, a_small_function_adds_no_unknowns_to_a_loop) {
    findings run = RUN("function loss input Real q; output Real y = q; algorithm for i in 1:8 loop"
                       "  y := if y > 0 then (y + y) / 2 else (y + y + y) / 3; end for;"
                       "  y := y + y ^ 3; end loss;"
                       "Real q(start = 1); equation loss(q) = 2 + 8 * time;");
    EXPECT_LAST(run, "q", 2);
    cr_expect_eq(run.structure.largest_loop, 1);
}

Test(fluids, a_run_may_end_at_its_start) {
    findings run = RUN("Real x(start = 2, fixed = true), y = x * x; equation der(x) = 1;",
                       .start = 1, .stop = 1);
    EXPECT_FIRST(run, "y", 4);
    EXPECT_LAST(run, "y", 4);
}

Test(fluids, a_connection_graph_ignores_an_empty_angle) {
    findings run =
        RUN("type Angle extends Real; function equalityConstraint input Angle a[:], b[:];"
            "output Real r[0]; end equalityConstraint; end Angle;"
            "connector Pin Angle theta[0]; Real v; flow Real i; end Pin;"
            "model Feed Pin p; equation Connections.potentialRoot(p.theta);"
            "p.v = if Connections.isRoot(p.theta) then 1 else 2; end Feed; Feed f;");
    EXPECT_LAST(run, "f.p.v", 2);
}

Test(fluids, an_absent_input_adds_no_signal_to_a_bus) {
    findings run = RUN("expandable connector Bus end Bus; connector Out = output Real;"
                       "block Source Out y = 3; end Source; Source s, t if false; Bus b;"
                       "equation connect(s.y, b.x); connect(t.y, b.z); connect(b.w, t.y);");
    EXPECT_LAST(run, "b.x", 3);
}

Test(fluids, an_assertion_in_a_branch_holds_as_the_branch_is_entered) {
    findings run = RUN("function soft input Real x, n; output Real y; protected Real a; algorithm"
                       "  if abs(x) > 0.05 then y := abs(x) ^ n; else a := 0.05 ^ n;"
                       "  for i in 1:6 loop a := (a + a) / 2; end for;"
                       "  y := a; assert(a > 0, \"no\"); end if; end soft;"
                       "parameter Real n = 0.24; Real x(start = 1), y = soft(x, n);"
                       "equation der(x) = -3 * x;");
    EXPECT_LAST(run, "y", pow(0.05, 0.24));
}

/* Of the roots T = 2 and T = 4, the type's start alone would lead to the wrong one. */
Test(fluids, the_start_of_a_type_gives_way_to_that_of_a_variable) {
    findings run = RUN("type Density = Real(start = -50); Density d; Real T(start = 4.1);"
                       "equation d = T + 1; d * d - 8 * d + 15 = (d - T - 1) * T;");
    EXPECT_FIRST(run, "T", 4);
}
