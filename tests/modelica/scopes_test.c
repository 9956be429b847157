/* What a name means where classes are inherited twice, or defined within arrays of components. */
#include "support/trial.h"

#define REPLACEABLE                                                                                \
    "package P replaceable function f input Real x; output Real y = x; end f;"                     \
    "function g input Real x; output Real y = f(x); end g; end P;"

Test(scopes, a_redeclared_class_holds_where_only_its_base_uses_it) {
    findings run =
        RUN(REPLACEABLE
            "function h input Real x; output Real y = 2 * x; end h;"
            "package Q extends P; redeclare function f = h; end Q;"
            "package R extends P; redeclare function extends f algorithm y := 3; end f; end R;"
            "Real y = Q.g(1), z = R.g(1);");
    EXPECT_LAST(run, "y", 2);
    EXPECT_LAST(run, "z", 3);
    run = RUN("model A Real x = 1; end A; model B Real x = 2; end B;"
              "model C replaceable model M = A; M m; end C;"
              "model D extends C; redeclare model M = B; end D; D d;");
    EXPECT_LAST(run, "d.m.x", 2);
}

Test(scopes, an_inherited_class_may_be_repeated_but_not_replaced) {
    findings run = RUN("model A type T = Real(start = 2); T x; equation der(x) = 0; end A;"
                       "model B extends A; type T = Real(start=2); end B; B b;");
    EXPECT_LAST(run, "b.x", 2);
    EXPECT_REFUSED("'T' is also inherited, with another declaration",
                   "model A type T = Real(start = 2); T x; equation der(x) = 0; end A;"
                   "model B extends A; type T = Real(start = 3); end B; B b;");
}

Test(scopes, the_modifiers_of_a_class_are_checked) {
    EXPECT_REFUSED("no element 'kk'", "model A parameter Real k = 1; end A;"
                                      "model B model M = A; M m; end B; B b(M(kk = 2));");
    EXPECT_REFUSED("no element 'zz'", "model Z end Z; model A replaceable Z z; end A;"
                                      "model B model M = A; M m; end B; B b(M(redeclare Z zz));");
}

#define TWINS                                                                                      \
    "model L parameter Real k = 1; end L; model R parameter Real k = 1; Real y = k; end R;"

Test(scopes, a_modifier_of_what_is_inherited_twice_is_never_lost) {
    findings run = RUN(TWINS "model A extends L(k = 5); extends R(k=5); end A; A a, b(k = 6);");
    EXPECT_FIRST(run, "a.y", 5);
    EXPECT_FIRST(run, "b.y", 6);
    EXPECT_REFUSED("'k' is inherited twice",
                   TWINS "model A extends L; extends R(k = 5); end A; A a;");
    EXPECT_REFUSED("'k' is inherited twice",
                   TWINS "model A extends R(k = 5); parameter Real k = 1; end A; A a;");
    run = RUN(TWINS "model S extends R; end S; model A extends R; extends S(k = 5); end A; A a;");
    EXPECT_FIRST(run, "a.y", 5);
    EXPECT_REFUSED("'k' is inherited twice",
                   TWINS "model S extends R; end S;"
                         "model A extends R(k = 4); extends S(k = 5); end A; A a;");
}

Test(scopes, a_final_component_has_final_parts) {
    EXPECT_REFUSED("'a' is final", "model A parameter Real k = 1; end A;"
                                   "model B final A a(k = 3); end B; B b(a(k = 2));");
    EXPECT_REFUSED("'a' is final", "model A parameter Real k = 1, c = 1; end A; model B A a; end B;"
                                   "model C = B(final a(c = 3)); C c(a.k = 2);");
}

Test(scopes, a_local_function_sees_the_element_that_calls_it) {
    findings run = RUN("function f input Real x, k; output Real y = k * x; end f;"
                       "model A parameter Real p; constant Real c; function g = f(k = p);"
                       "function h input Real x; output Real y = c * g(x); end h;"
                       "record R Real a = c; end R; model In Real w = g(1); end In;"
                       "Real y = g(time), z = h(time); R r = R(); In inside[2]; end A;"
                       "A a[2](p = {2, 3}, c = {4, 5});");
    EXPECT_LAST(run, "a[1].z", 8);
    EXPECT_LAST(run, "a[2].y", 3);
    EXPECT_LAST(run, "a[2].z", 15);
    EXPECT_LAST(run, "a[2].r.a", 5);
    EXPECT_LAST(run, "a[1].inside[2].w", 2);
    EXPECT_LAST(run, "a[2].inside[1].w", 3);
}

#define WITH_PACKAGE                                                                               \
    "model A constant Real c[2]; package P constant Real d = sum(c); end P; Real y = P.d; end A;"

Test(scopes, a_local_package_has_the_constants_of_its_element) {
    findings run = RUN(WITH_PACKAGE "A a[2](each c = {1, 2}), b[2](c = [1, 2; 1, 3]);");
    EXPECT_FIRST(run, "a[2].y", 3);
    EXPECT_FIRST(run, "b[1].y", 3);
    EXPECT_FIRST(run, "b[2].y", 4);
    run = RUN("package B constant Real d = 0; end B; model A constant Real c;"
              "package P = B(d = c); Real y = P.d; end A; A a[2](c = {1, 2});");
    EXPECT_FIRST(run, "a[1].y", 1);
    EXPECT_FIRST(run, "a[2].y", 2);
}

Test(scopes, a_model_may_have_the_name_of_a_built_in_function) {
    findings run = RUN("model delay Real y = delay(time, 0.25); end delay; delay d;");
    EXPECT_LAST(run, "d.y", 0.75);
}

Test(scopes, a_value_for_a_long_array_of_components_is_sized_once) {
    qd_error error;
    qd_system *system = read_body("model C parameter Real k[:]; Real y = sum(k) * time; end C;"
                                  "C c[10000](k = fill(1, 10000, 2));",
                                  &error);
    cr_expect(system, "%s", error.message);
    qd_system_free(system);
    findings run =
        RUN("model C parameter Real k[:]; Real y = sum(k); end C;"
            "model D parameter Integer n; C c[2](each k = ones(n)); end D; D d[2](n = {1, 2});");
    EXPECT_FIRST(run, "d[2].c[1].y", 2);
}
