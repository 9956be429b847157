/* Redeclarations in all their forms, their constraining types, and bases that are repeated. */
#include "support/trial.h"

#define SOURCES                                                                                    \
    "partial model Source parameter Real k = 1; Real y; end Source;"                               \
    "model Flat extends Source; equation y = k; end Flat;"                                         \
    "model Ramp extends Source; parameter Real c = 0; equation y = c + 2 * k * time; end Ramp;"

Test(redeclare, a_component_by_a_modifier_or_an_element) {
    findings run = RUN(SOURCES "model A replaceable Flat s(k = 3); end A;"
                               "model B extends A; redeclare Ramp s(c = 1); end B;"
                               "model C extends A(redeclare Ramp s(k = 5)); end C;"
                               "A a, m(redeclare Ramp s); B b; C c, d(s(k = 7));");
    EXPECT_LAST(run, "a.s.y", 3);
    EXPECT_LAST(run, "m.s.y", 6);
    EXPECT_LAST(run, "b.s.y", 7);
    EXPECT_LAST(run, "c.s.y", 10);
    EXPECT_LAST(run, "d.s.y", 14);
}

Test(redeclare, only_the_modifiers_of_a_constraining_clause_are_kept) {
    findings run =
        RUN(SOURCES "model A replaceable Ramp s(c = 10) constrainedby Source(k = 4); end A;"
                    "model B = A(replaceable Flat s(k = 9));"
                    "A a, r(redeclare Ramp s); B b, c(redeclare Ramp s);");
    EXPECT_LAST(run, "a.s.y", 18);
    EXPECT_LAST(run, "r.s.y", 8);
    EXPECT_LAST(run, "b.s.y", 9);
    EXPECT_LAST(run, "c.s.y", 8);
}

Test(redeclare, an_array_keeps_its_dimensions_and_a_variable_its_prefixes) {
    findings run = RUN(SOURCES "model A replaceable Flat s[2]; replaceable parameter Real p = 1;"
                               "Real x(start = p); equation der(x) = 0; end A;"
                               "A a(redeclare Ramp s(k = {1, 2}), redeclare Real p = 6);");
    EXPECT_LAST(run, "a.s[2].y", 4);
    EXPECT_LAST(run, "a.x", 6);
}

Test(redeclare, a_model_holds_for_every_component_of_it) {
    findings run =
        RUN(SOURCES "model A replaceable model S = Flat constrainedby Source;"
                    "S one, two(k = 2); end A; A a(redeclare model S = Ramp(c = 1, k = 5));");
    EXPECT_LAST(run, "a.one.y", 11);
    EXPECT_LAST(run, "a.two.y", 5);
}

#define MEDIA                                                                                      \
    "partial package Medium constant Real cp; constant Integer n = 1;"                             \
    "replaceable record State Real T; end State;"                                                  \
    "replaceable partial function h input State s; output Real y; end h;"                          \
    "function twice input State s; output Real y = 2 * h(s); end twice; end Medium;"               \
    "package Air extends Medium(cp = 1);"                                                          \
    "redeclare function extends h algorithm y := cp * s.T; end h; end Air;"                        \
    "package Steam extends Medium(cp = 2, n = 3);"                                                 \
    "redeclare record extends State Real p = 5; end State;"                                        \
    "redeclare function extends h algorithm y := cp * s.T + s.p; end h; end Steam;"                \
    "model Volume replaceable package M = Air constrainedby Medium; M.State s(T = 10 * time);"     \
    "Real X[M.n] = 1:M.n; Real y = M.twice(s); end Volume;"

Test(redeclare, a_package_is_handed_down_with_the_classes_that_it_extends) {
    findings run =
        RUN(MEDIA "model Pipe replaceable package M = Air; Volume v(redeclare package M = M);"
                  "end Pipe; Pipe air, steam(redeclare package M = Steam),"
                  "hot(redeclare package M = Air(cp = 7));");
    EXPECT_LAST(run, "air.v.y", 20);
    EXPECT_LAST(run, "steam.v.y", 50);
    EXPECT_LAST(run, "steam.v.X[3]", 3);
    EXPECT_LAST(run, "hot.v.y", 140);
}

Test(redeclare, a_function_with_bound_inputs) {
    findings run =
        RUN("partial function F input Real x; output Real y; end F;"
            "function same extends F; algorithm y := x; end same;"
            "function scaled extends F; input Real k; algorithm y := k * x; end scaled;"
            "model A replaceable function f = same constrainedby F; Real y = f(time); end A;"
            "parameter Real p = 4; A a, b(redeclare function f = scaled(k = p));");
    EXPECT_LAST(run, "a.y", 1);
    EXPECT_LAST(run, "b.y", 4);
}

Test(redeclare, a_class_that_extends_its_namesake_keeps_its_equations) {
    findings run =
        RUN("model A replaceable model M parameter Real k = 1; Real x = k; end M; M m; end A;"
            "model B extends A; redeclare replaceable model extends M(k = 2) Real y = 3 * x; end "
            "M; end B;"
            "model C extends B; redeclare model extends M Real z = x + y; end M; end C; C c;");
    EXPECT_LAST(run, "c.m.z", 8);
}

Test(redeclare, what_may_not_be_replaced_is_not) {
    EXPECT_REFUSED("'s' is not replaceable",
                   SOURCES "model A Flat s; end A; A a(redeclare Ramp s);");
    EXPECT_REFUSED("'s' is final",
                   SOURCES "model A replaceable Flat s; end A;"
                           "model B = A(redeclare final Flat s); B b(redeclare Ramp s);");
    EXPECT_REFUSED("must be redeclared as one",
                   SOURCES "model A replaceable Flat s; end A; A a(redeclare model s = Ramp);");
    EXPECT_REFUSED("'S' is protected",
                   SOURCES "model A S s; protected replaceable model S = Flat; end A;"
                           "A a(redeclare model S = Ramp);");
    EXPECT_REFUSED("'s' is public", SOURCES "model A replaceable Flat s; end A;"
                                            "extends A; protected redeclare Ramp s;");
}

#define CONSTRAINED SOURCES "model A replaceable Flat s constrainedby Source; end A;"

Test(redeclare, a_subtype_needs_the_elements_but_not_the_base) {
    findings run =
        RUN(CONSTRAINED
            "model Own parameter Real k = 2; Real y = 3 * k; end Own; A a(redeclare Own s);");
    EXPECT_LAST(run, "a.s.y", 6);
    EXPECT_REFUSED("m.mo:3:19: error: the type of 's' is no subtype of its constraining type "
                   "'Source': it has no public component 'k'",
                   CONSTRAINED "model Own Real y = 1; end Own;\nA a(redeclare Own s);");
    EXPECT_REFUSED(
        "has a component 'y' that is a Boolean, not a Real", CONSTRAINED
        "model Own parameter Real k = 1; Boolean y = true; end Own; A a(redeclare Own s);");
    EXPECT_REFUSED("no public component 'c'", SOURCES "replaceable Flat s constrainedby Ramp;");
    EXPECT_REFUSED("no public component 'cp'",
                   MEDIA "package Odd end Odd; model A replaceable package M = Air constrainedby "
                         "Medium; end A; A a(redeclare package M = Odd);");
    EXPECT_REFUSED("it is a model, not a Real",
                   SOURCES "model A replaceable Real s; end A; A a(redeclare Flat s);");
}

Test(redeclare, without_a_constraining_clause_a_sibling_will_do) {
    findings run = RUN(SOURCES "model A replaceable Ramp s(k = 3); end A; A a(redeclare Flat s);");
    EXPECT_LAST(run, "a.s.y", 3);
}

Test(redeclare, a_base_that_comes_twice_counts_once) {
    findings run = RUN(
        "model Base parameter Real k = 1; Real x(start = 0); equation der(x) = k; end Base;"
        "model L extends Base; Real l = 2 * x; end L; model R extends Base; Real r = 3 * x; end R;"
        "model Both extends L; extends R(k = 4); end Both; Both b, c(k = 5);");
    EXPECT_LAST(run, "b.l", 8);
    EXPECT_LAST(run, "c.r", 15);
}

Test(redeclare, two_inherited_defaults_may_differ_if_both_are_replaced) {
    findings run = RUN(
        MEDIA "model L replaceable package M = Medium; Real l = M.n; end L;"
              "model R replaceable package M = Air; Real r = M.cp; end R;"
              "model Both extends L; extends R; end Both; Both b(redeclare package M = Steam);");
    EXPECT_LAST(run, "b.l", 3);
    EXPECT_LAST(run, "b.r", 2);
}
