/* What must survive when loops are unrolled and functions inlined. */
#include "support/trial.h"

#include <math.h>

Test(unrolling, a_long_loop_reads_each_element_of_an_outer_iterator) {
    findings run =
        RUN("Real x[12]; equation for row in {{1, 1, 1, 1, 1, 2, 3, 4, 5, 6, 1, 1}} loop "
            "for i in 1:12 loop x[i] = row[i] * time; end for; end for;");
    EXPECT_LAST(run, "x[9]", 5);
}

Test(unrolling, a_loop_runs_over_the_values_that_it_began_with) {
    findings run = RUN("discrete Real v[3](start = {1, 2, 3}), s; algorithm when time > 0.5 then "
                       "for e in v loop v[3] := 100; s := s + e; end for; end when;");
    EXPECT_LAST(run, "s", 6);
}

Test(unrolling, and_and_or_guard_subscripts_and_assertions) {
    findings run = RUN("parameter Real t[2] = {0.2, 0.4}; Integer k(start = 1, fixed = true);"
                       "function f input Real x; output Real y;"
                       "algorithm assert(x > 0, \"negative\"); y := log(x); end f;"
                       "Real x = 1 - 2 * time, z; Boolean done = k > 2 or t[k] > 1; equation "
                       "when pre(k) <= 2 and time >= t[pre(k)] then k = pre(k) + 1; end when;"
                       "der(z) = if x > 0.1 and f(x) > -1 then 1 else 0;");
    EXPECT_LAST(run, "k", 3);
    EXPECT_LAST(run, "done", 1);
    EXPECT_LAST(run, "z", (1 - exp(-1)) / 2);
    expect_failure((trial){.body =
                               "parameter Real t[2] = {1, 2}; Integer k = integer(1 + 2.5 * time);"
                               "Boolean b = k > 1 and t[k] > 1;"},
                   QD_STOPPED, "out of the range");
}

Test(unrolling, a_function_causes_events_for_any_discrete_variable) {
    findings run =
        RUN("function late input Real t; output Boolean b = t > 0.3; end late;"
            "function both input Real t; output Real y = t; output Integer k = integer(1.6 * t);"
            "end both; Boolean a = late(time), b; Integer k; Real y, ta, tb, tk;"
            "algorithm b := late(time / 2); equation (y, k) = both(time);"
            "when a then ta = time; end when; when b then tb = time; end when;"
            "when change(k) then tk = time; end when;");
    EXPECT_LAST(run, "ta", 0.3);
    EXPECT_LAST(run, "tb", 0.6);
    EXPECT_LAST(run, "tk", 0.625);
}

Test(unrolling, only_a_size_written_as_a_colon_may_change) {
    findings run =
        RUN("function positive input Real v[:]; output Real p[:] = fill(0, 0); algorithm "
            "for e in v loop if e > 0 then p := cat(1, p, {e}); end if; end for; end positive;"
            "function down output Real y[n]; protected Integer n = 2; algorithm "
            "while n > 0 loop y[n] := n; n := n - 1; end while; end down;"
            "parameter Real q[3] = {1, -2, 3}; Real p[2] = positive(q), d[2] = down();");
    EXPECT_FIRST(run, "p[2]", 3);
    EXPECT_FIRST(run, "d[2]", 2);
    EXPECT_REFUSED("'v' of f must be an array of size [3]",
                   "function f output Real y; protected Real v[3];"
                   "algorithm v := {1, 2}; y := sum(v); end f; Real y = f();");
}

Test(unrolling, a_branch_of_a_when_gives_a_variable_one_equation) {
    EXPECT_REFUSED(
        "'a' has an equation in this branch already",
        "Real a; equation when time > 0.5 then for i in 1:2 loop a = i; end for; end when;");
}

Test(unrolling, modifiers_reach_each_record_of_a_local_array) {
    findings run =
        RUN("record R Real a, b = 2 * a, v[2]; end R; record S R r[2]; end S;"
            "function f input Real x; output Real y; protected "
            "R q[2](a = {x, 2 * x}, each v = {3, 4});"
            "S s[2](r(a = [5, 6; 7, 8], each v = [1, 2; 3, 4]));"
            "algorithm y := q[2].b + 10 * q[2].v[1] + 100 * s[2].r[1].a + 1000 * s[2].r[1].v[2];"
            "end f; Real y = f(time);");
    EXPECT_LAST(run, "y", 4734);
}

Test(unrolling, an_outer_modifier_amends_the_value_of_a_local_record) {
    findings run = RUN("record R Real a, b; end R; record S R r = R(3, 4); end S;"
                       "function f output Real y; protected S s(r(a = 7));"
                       "algorithm y := 10 * s.r.a + s.r.b; end f; Real y = f();");
    EXPECT_FIRST(run, "y", 74);
}

Test(unrolling, each_iteration_of_a_long_loop_draws_a_number_of_its_own) {
    findings run = RUN(
        "import math; parameter Real w = rand(1) + rand(1) + rand(1); Real x[20], y[20];"
        "Real equal = sum(if noEvent(abs(x[i] - y[k]) > 0) then 0 else 1 for i in 1:20, k in 1:20);"
        "initial equation for i in 1:20 loop x[i] = rand(1); end for;"
        "y = {rand(1) for i in 1:20}; equation der(x) = zeros(20); der(y) = zeros(20);");
    EXPECT_FIRST(run, "equal", 0);
}

Test(unrolling, any_int_but_zero_from_c_is_true) {
    findings run = RUN("function bit input Integer n; output Boolean b; external \"C\" annotation("
                       "Include = \"int bit(int n) { return n & 4; }\"); end bit;"
                       "Boolean b = bit(4), same = b == true;");
    EXPECT_FIRST(run, "b", 1);
    EXPECT_FIRST(run, "same", 1);
}

#define BISECTION(condition, step)                                                                 \
    "function find input Real x, v[:]; output Integer lo = 1; protected Integer hi = size(v, 1), " \
    "mid;"                                                                                         \
    "algorithm while " condition " loop mid := div(lo + hi, 2);" step "end while; end find;"       \
    "Real z; equation der(z) = find(time, (0:10) / 10);"

Test(unrolling, a_search_in_a_table_ends_with_the_table) {
    const char *const searches[] = {
        BISECTION("hi - lo > 1", "if v[mid] > x then hi := mid; else lo := mid; end if;"),
        BISECTION("lo < hi", "if v[mid + 1] > x then hi := mid; else lo := mid + 1; end if;"),
        BISECTION("lo <= hi",
                  "if v[mid] + 0.1 > x then hi := mid - 1; else lo := mid + 1; end if;"),
        BISECTION("hi > 0 and lo < 11",
                  "if v[lo + 1] > x then hi := 0; else lo := lo + 1; end if;"),
    };
    for (size_t i = 0; i < sizeof searches / sizeof *searches; i++) {
        findings run = RUN(searches[i]);
        EXPECT_LAST(run, "z", 5.5);
        cr_expect_leq(run.structure.conditions, 11);
    }
}

Test(unrolling, a_search_that_does_not_halve_its_range_is_not_split_without_end) {
    qd_error error;
    qd_system *system =
        read_body("function f input Real x; output Integer i = 1; algorithm "
                  "while i < 90 loop if x > 0.01 * i then i := i + 1; else i := i + 2; end if;"
                  "end while; end f; Real y = f(time);",
                  &error);
    cr_expect(system, "%s", error.message);
    qd_system_free(system);
}
