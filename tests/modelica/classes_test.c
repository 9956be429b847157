/* Lookup, inheritance, modifiers, components and connections. */
#include "support/trial.h"

#include <math.h>

Test(classes, the_outermost_modifier_prevails) {
    findings run = RUN("model A parameter Real p = 1, q = 2, r = 3; Real y = 100 * p + 10 * q + r;"
                       "end A; model B extends A(q = 4, r = 5); end B;"
                       "model C B b(r = 6); end C; model D = C(b.p = 7);"
                       "B b; C c; D d, e(b(q = 8));");
    EXPECT_FIRST(run, "b.y", 145);
    EXPECT_FIRST(run, "c.b.y", 146);
    EXPECT_FIRST(run, "d.b.y", 746);
    EXPECT_FIRST(run, "e.b.y", 786);
}

Test(classes, a_modifier_is_read_where_it_is_written) {
    findings run = RUN("constant Real p = 5; model A parameter Real p = 1; Real y = p; end A;"
                       "model S = A(p = 2 * p); A a(p = p + 1); S s;"
                       "package P constant Real k = 1; model Base Real y = k; end Base; end P;"
                       "model E Real k = 9; extends P.Base; end E; E e;");
    EXPECT_FIRST(run, "a.y", 6);
    EXPECT_FIRST(run, "s.y", 10);
    EXPECT_FIRST(run, "e.y", 1);
}

Test(classes, imports_of_every_form) {
    findings run = RUN("import Modelica.Constants.pi; import K = Modelica.Constants;"
                       "import Modelica.Units.Conversions.*; import Modelica.Math.{asinh, acosh};"
                       "Real a = pi + K.g_n, b = from_degC(20), c = asinh(-1) + acosh(2);"
                       "Real d = .Modelica.Constants.sigma * 1e8;");
    EXPECT_FIRST(run, "a", M_PI + 9.80665);
    EXPECT_FIRST(run, "b", 293.15);
    EXPECT_FIRST(run, "c", asinh(-1) + acosh(2));
    EXPECT_FIRST(run, "d", 5.670374419);
}

Test(classes, types_hand_on_their_attributes) {
    qd_error error;
    qd_system *system = read_body("type T = Modelica.SIunits.Velocity(start = 4); type V = T[2];"
                                  "V v[3] \"speeds\"; equation der(v) = zeros(3, 2);",
                                  &error);
    cr_assert(system, "%s", error.message);
    const qd_variable *v = qd_system_variable(system, 0);
    cr_expect_str_eq(v->unit, "m/s");
    cr_expect_str_eq(v->description, "speeds");
    cr_expect(v->rank == 2 && v->extents[0] == 3 && v->extents[1] == 2);
    qd_system_free(system);
    findings run = RUN("type V = Real[2](start = {1, 2}); V v[2]; equation der(v) = zeros(2, 2);");
    EXPECT_LAST(run, "v[2,1]", 1);
    EXPECT_LAST(run, "v[1,2]", 2);
}

Test(classes, each_says_which_dimensions_a_value_spans) {
    findings run = RUN("model A Real x[2]; equation der(x) = {0, 0}; end A;"
                       "A a[3](each x(start = {1, 2})), b[3](x(each start = {3, 4, 5}));"
                       "A c[2](x(start = [6, 7; 8, 9]));");
    EXPECT_LAST(run, "a[3].x[1]", 1);
    EXPECT_LAST(run, "b[3].x[1]", 5);
    EXPECT_LAST(run, "b[1].x[2]", 3);
    EXPECT_LAST(run, "c[2].x[1]", 8);
}

Test(classes, nested_arrays_of_components) {
    findings run = RUN("model A parameter Real k; Real y = k; end A;"
                       "model B parameter Real base; A a[2](k = {base, 2 * base});"
                       "  Real total = sum(a.y); end B;"
                       "B b[3](base = {1, 10, 100}); Real s = sum(b.a[2].y), t = b[2].a[end].y;");
    EXPECT_FIRST(run, "b[3].total", 300);
    EXPECT_FIRST(run, "s", 222);
    EXPECT_FIRST(run, "t", 20);
}

Test(classes, records_are_built_bound_and_equated) {
    findings run = RUN("record P Real x = 1, y = 2 * x; end P; record S P ends[2]; end S;"
                       "parameter P a = P(x = 3), b = a, c(x = 4); P d;"
                       "parameter S s = S({P(5, 6), a});"
                       "Real u = b.y + 10 * c.y + 100 * s.ends[1].y, w = sum(s.ends.x);"
                       "record Q Real x, y; end Q; Q q; equation q = Q(y = time, x = 7);");
    EXPECT_FIRST(run, "u", 686);
    EXPECT_FIRST(run, "w", 8);
    EXPECT_FIRST(run, "d.y", 2);
    EXPECT_LAST(run, "q.x", 7);
    EXPECT_LAST(run, "q.y", 1);
}

Test(classes, enumerations_count_index_and_compare) {
    findings run = RUN("type E = enumeration(low \"l\", mid, high); Real x[E], b[Boolean] = {3, 4};"
                       "E e = if time < 0.5 then E.low else E.high; Real y = x[e] + b[e > E.mid];"
                       "equation for k in E loop x[k] = 10 * Integer(k); end for;");
    EXPECT_FIRST(run, "y", 13);
    EXPECT_LAST(run, "y", 34);
}

Test(classes, a_base_inherited_twice_counts_once) {
    findings run =
        RUN("model A Real x; equation der(x) = 1; end A;"
            "model B extends A; Real y = x; end B; model C extends A; Real z = 2 * x; end C;"
            "extends B; extends C;");
    EXPECT_LAST(run, "z", 2);
}

#define PARTS                                                                                      \
    "import Modelica.Electrical.Analog.Interfaces.*;"                                              \
    "model R extends OnePort; parameter Real r = 1; equation v = r * i; end R;"                    \
    "model V extends OnePort; equation v = 12; end V;"                                             \
    "model G Pin p; equation p.v = 0; end G; V v; G g;"

Test(classes, flows_change_sign_at_the_border_of_a_component) {
    findings run =
        RUN(PARTS "model Pair Pin p, n; R a(r = 3), b(r = 6); equation connect(p, a.p);"
                  "  connect(p, b.p); connect(a.n, n); connect(b.n, n); end Pair;"
                  "Pair pair; R open; equation connect(v.p, pair.p); connect(pair.n, v.n);"
                  "connect(v.n, g.p); connect(g.p, pair.n); connect(open.p, v.p);");
    EXPECT_FIRST(run, "pair.p.i", 6);
    EXPECT_FIRST(run, "pair.b.i", 2);
    EXPECT_FIRST(run, "v.i", -6);
    EXPECT_FIRST(run, "open.n.v", 12);
}

Test(classes, arrays_of_connectors_and_absent_components) {
    findings run =
        RUN(PARTS "parameter Boolean shunted = false; R r[3](r = {1, 2, 3}), s if shunted;"
                  "equation connect(r[1:2].n, r[2:3].p); connect(v.p, r[1].p);"
                  "connect(r[3].n, g.p); connect(v.n, g.p);"
                  "connect(s.p, v.p); connect(s.n, v.n);");
    EXPECT_FIRST(run, "v.i", -2);
    EXPECT_FIRST(run, "r[3].v", 6);
}

Test(classes, signals_connect_blocks) {
    findings run = RUN("block Gain extends Modelica.Blocks.Interfaces.SISO; parameter Real k;"
                       "  equation y = k * u; end Gain;"
                       "Gain a(k = 2, u = time), b(k = 3); equation connect(a.y, b.u);");
    EXPECT_LAST(run, "b.y", 6);
}

Test(classes, faults_name_their_cause) {
    EXPECT_REFUSED("has no element 'gian'; did you mean gain?",
                   "model A parameter Real gain = 1; end A; A a(gian = 2);");
    EXPECT_REFUSED("no attribute 'strat'; did you mean start?", "Real x(strat = 1) = 1;");
    EXPECT_REFUSED("did you mean Voltage?", "Modelica.Units.SI.Voltag v = 1;");
    EXPECT_REFUSED("is final", "model A final parameter Real p = 1; end A; A a(p = 2);");
    EXPECT_REFUSED("modified twice", "Real x(start = 1, start = 2) = 1;");
    EXPECT_REFUSED("is partial", "partial model A end A; A a;");
    EXPECT_REFUSED("'p' has no value", "parameter Real p; Real x = p;");
    EXPECT_REFUSED("depends on itself", "parameter Integer a = b, b = a; Real x[a];");
    EXPECT_REFUSED("parameters and constants only", "parameter Real p = time;");
    EXPECT_REFUSED("constants alone", "parameter Real p = 1; model A Real y = p; end A; A a;");
    EXPECT_REFUSED("another declaration", "model A Real x = 1; end A; extends A; Real x = 2;");
    EXPECT_REFUSED("is absent", "Real a = 1 if false; Real b = a;");
    EXPECT_REFUSED("only connectors", "Real a, b; equation connect(a, b);");
    EXPECT_REFUSED("cannot be connected",
                   "connector A Real e; flow Real f; end A;"
                   "connector B flow Real e; Real f; end B; A a; B b; equation connect(a, b);");
    EXPECT_REFUSED("an array class whose elements differ in 'x'",
                   "model A parameter Integer n; Real x[n] = 1:n; end A;"
                   "model A2 = A[2]; A2 a(n = {1, 2});");
}

Test(classes, a_short_definition_may_be_modified_again_beside_it) {
    findings run = RUN("type T = Real(start = 1); type U = T(start = 2); U x; T y(start = 3);"
                       "model A parameter Real k = 1; Real z = k; end A; model B = A(k = 5);"
                       "B b(k = 7); equation der(x) = 0; der(y) = 0;");
    EXPECT_LAST(run, "x", 2);
    EXPECT_LAST(run, "y", 3);
    EXPECT_LAST(run, "b.z", 7);
    EXPECT_REFUSED("modified twice", "model A Real x = 1; end A; A a(x.start = 1, x(start = 2));");
}
