/* The statements of an algorithm run in their order, whether or not they stand in whens. */
#include "support/trial.h"

Test(sequence, a_plain_statement_does_not_see_what_a_later_when_assigns) {
    findings run = RUN("Integer a, n, b; algorithm a := n;"
                       "when time > 0.5 then n := n + 1; b := a + 10; end when;");
    EXPECT_LAST(run, "b", 10);
    EXPECT_LAST(run, "a", 1);
    run = RUN("Integer y, n, z; algorithm when time > 0.5 then n := 1; end when; y := n;"
              "when time > 0.5 then n := 2; z := y; end when;");
    EXPECT_LAST(run, "z", 1);
    EXPECT_LAST(run, "y", 2);
}

Test(sequence, nor_what_a_later_iteration_assigns) {
    findings run =
        RUN("Real y[2], h[3](each start = 1), old[2]; algorithm for i in 1:2 loop "
            "when time > 0.5 then h[i] := 5; old[i] := if i > 1 then y[i - 1] else 0; end when;"
            "y[i] := h[i + 1] * time; end for; equation h[3] = 1;");
    EXPECT_LAST(run, "old[2]", 0.5);
    EXPECT_LAST(run, "y[1]", 5);
}

Test(sequence, when_initial_gives_what_plain_statements_assign_too) {
    findings run = RUN("Integer n, m; Real x(start = 2); algorithm when initial() then n := 5;"
                       "if x > 3 then m := 1; else m := 2; end if; end when;"
                       "if time > 0.5 then n := 6; end if; if time > 2 then m := 7; end if;"
                       "equation der(x) = 0;");
    EXPECT_FIRST(run, "n", 5);
    EXPECT_LAST(run, "n", 6);
    EXPECT_LAST(run, "m", 2);
}

Test(sequence, a_condition_on_such_a_variable_has_no_edge_at_the_start) {
    findings run = RUN("Integer n(start = 5), m, a; algorithm a := n;"
                       "when time > 0.5 then n := 6; end when; when n > 2 then m := 1; end when;");
    EXPECT_LAST(run, "a", 6);
    EXPECT_LAST(run, "m", 0);
}

Test(sequence, what_a_when_overrules_falls_back_after_it) {
    findings run = RUN("Boolean strobe; Integer n; algorithm strobe := false;"
                       "when sample(0.1, 0.2) then strobe := true; end when;"
                       "equation when strobe then n = pre(n) + 1; end when;");
    EXPECT_LAST(run, "strobe", 0);
    EXPECT_LAST(run, "n", 5);
}

Test(sequence, a_variable_of_a_branch_that_is_ruled_out_keeps_its_start_value) {
    findings run =
        RUN("model A parameter Integer n; Real x[2] = {time, n}, y(start = 3), z; algorithm "
            "for i in 2:n loop y := x[i]; end for; z := y + 1; end A; A a[2](n = {1, 2});");
    EXPECT_LAST(run, "a[1].y", 3);
    EXPECT_LAST(run, "a[1].z", 4);
    EXPECT_LAST(run, "a[2].z", 3);
}

Test(sequence, initialization_finds_what_a_plain_statement_reads_before_a_when) {
    findings run = RUN("Real x, y; Integer n; initial equation n = 2; y = 5; algorithm y := x + n;"
                       "when time > 0.5 then n := n + 1; end when; equation der(x) = 0;");
    EXPECT_FIRST(run, "x", 3);
    EXPECT_LAST(run, "y", 6);
    run = RUN("Real x, y, u; initial equation der(x) = 0; x = 2; algorithm y := u - x;"
              "when time > 2 then u := 3; end when; equation der(x) = y;");
    EXPECT_FIRST(run, "u", 2);
}
