/* Arrays of components whose elements differ, and arrays that an algorithm assigns in part. */
#include "support/trial.h"

#define CHAIN                                                                                      \
    "model Chain parameter Integer n = 1; parameter Real k = 1; Real x[n] = k * time * (1:n);"     \
    "Real y = sum(x); end Chain;"

Test(unlike, elements_differ_in_a_size) {
    findings run = RUN(
        CHAIN "Chain c[3](n = {1, 3, 0}, k = 2:4); Real all[size(c, 1)] = c.y, last = c[2].x[end];"
              "Integer i = if time < 0.5 then 1 else 2; Real picked = c[i].y;");
    EXPECT_LAST(run, "c[2].x[3]", 9);
    EXPECT_LAST(run, "all[1]", 2);
    EXPECT_LAST(run, "all[2]", 18);
    EXPECT_LAST(run, "all[3]", 0);
    EXPECT_LAST(run, "last", 9);
    EXPECT_LAST(run, "picked", 18);
    EXPECT_REFUSED("2 components cannot share out", CHAIN "Chain c[2](n = {1, 2}, k = {1, 2, 3});");
}

Test(unlike, arrays_within_arrays_and_matrices) {
    findings run = RUN(
        CHAIN
        "model Row parameter Integer m; Chain c[m](n = 1:m); end Row;"
        "Row r[2](m = {1, 2}, c(each k = {10, 20})); Chain g[2, 2](n = [1, 2; 3, 1], each k = 2);");
    EXPECT_LAST(run, "r[1].c[1].y", 10);
    EXPECT_LAST(run, "r[2].c[2].y", 60);
    EXPECT_LAST(run, "g[1,2].y", 6);
    EXPECT_LAST(run, "g[2,1].y", 12);
}

Test(unlike, elements_differ_in_a_conditional_connector) {
    findings run = RUN(
        "connector C Real T; flow Real q; end C;"
        "model Heater C c; parameter Real q; equation c.q = -q; end Heater;"
        "model Part parameter Boolean hot; parameter Real q; C c if hot; Heater h(q = q) if hot;"
        "equation connect(h.c, c); end Part; model Sink C c; equation c.T = 0; end Sink;"
        "Part p[3](hot = {false, true, true}, q = {1, 2, 4}); Sink s;"
        "equation for i in 1:3 loop connect(p[i].c, s.c); end for;");
    EXPECT_LAST(run, "s.c.q", 6);
}

Test(unlike, records_take_their_sizes_from_their_values) {
    findings run = RUN("record Curve parameter Real v[:]; end Curve;"
                       "model Pump parameter Curve curve; Real y = sum(curve.v); end Pump;"
                       "parameter Curve curves[2] = {Curve({1, 2}), Curve({3, 4, 5})}; Pump "
                       "p[2](curve = curves);");
    EXPECT_LAST(run, "p[1].y", 3);
    EXPECT_LAST(run, "p[2].y", 12);
}

Test(unlike, an_algorithm_may_assign_into_any_element) {
    findings run = RUN("model A parameter Integer n; Real x[n] = 1:n; input Real u(start = 0); end "
                       "A; A a[2](n = {1, 2});"
                       "algorithm for i in 1:2 loop a[i].u := i * time; end for;");
    EXPECT_LAST(run, "a[2].u", 2);
}

Test(unlike, values_are_set_for_one_element_or_for_all) {
    findings run = RUN(CHAIN "Chain c[2](n = {1, 2});", .set = {"c[2].k", 5});
    EXPECT_LAST(run, "c[1].y", 1);
    EXPECT_LAST(run, "c[2].y", 15);
    run = RUN(CHAIN "Chain c[2](n = {1, 2});", .set_on_loading = {"c.k", 5});
    EXPECT_LAST(run, "c[1].y", 5);
    EXPECT_LAST(run, "c[2].y", 15);
    run = RUN(CHAIN "Chain c[2];", .set_on_loading = {"c[2].n", 3});
    EXPECT_LAST(run, "c[2].y", 6);
}

Test(unlike, only_the_array_that_differs_is_split) {
    qd_error error;
    qd_system *system = read_body(CHAIN "Chain like[50], unlike[2](n = {1, 2});", &error);
    cr_assert(system, "%s", error.message);
    cr_expect_eq(qd_system_variable_count(system), 12, "three instances of four variables");
    cr_expect_str_eq(qd_system_variable(system, 3)->name, "like.y");
    cr_expect_str_eq(qd_system_variable(system, 11)->name, "unlike[2].y");
    qd_system_free(system);
}

Test(unlike, the_rest_of_an_array_that_an_algorithm_assigns_keeps_its_start) {
    findings run =
        RUN("Real x[3](start = {4, 5, 6}), y = sum(x); Integer n[2](start = {7, 8});"
            "algorithm x[2] := time + x[3]; when time > 0.5 then n[1] := n[2] + 1; end when;");
    EXPECT_LAST(run, "x[1]", 4);
    EXPECT_LAST(run, "y", 17);
    EXPECT_LAST(run, "n[1]", 9);
    EXPECT_LAST(run, "n[2]", 8);
}

Test(unlike, equations_or_another_algorithm_may_give_the_rest) {
    findings run = RUN("Real x[2], z[3]; algorithm x[1] := time; z[1] := 2; algorithm z[2] := 3;"
                       "equation x[2] = 3 * x[1];");
    EXPECT_LAST(run, "x[2]", 3);
    EXPECT_LAST(run, "z[2]", 3);
    EXPECT_LAST(run, "z[3]", 0);
    run = RUN("connector Out = output Real; block One Out y = 4; end One; One one; Out y[2];"
              "algorithm y[1] := time; equation connect(one.y, y[2]);");
    EXPECT_LAST(run, "y[2]", 4);
}
