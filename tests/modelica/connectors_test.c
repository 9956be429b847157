/* Streams, expandable connectors, connection graphs, and the rules of connections. */
#include "support/trial.h"

#define FLUID                                                                                      \
    "connector Port Real p; flow Real m; stream Real h; end Port;"                                 \
    "model Pump parameter Real h = 1; Real q; Port a; Real seen = inStream(a.h);"                  \
    "equation a.m = -q; a.h = h; end Pump;"                                                        \
    "model Tank Port a; Real seen = inStream(a.h); equation a.p = 1; a.h = 100; end Tank;"

Test(streams, a_junction_mixes_what_flows_towards_it) {
    findings run = RUN(FLUID "Pump f(h = 10, q = 1), g(h = 20, q = 3 - 6 * time); Tank t;"
                             "Real actual = actualStream(g.a.h);"
                             "equation connect(f.a, t.a); connect(g.a, t.a);");
    EXPECT_FIRST(run, "t.seen", (10 + 3 * 20) / 4.0);
    EXPECT_FIRST(run, "actual", 20);
    EXPECT_LAST(run, "g.seen", (10 + 2 * 100) / 3.0);
    EXPECT_LAST(run, "actual", (10 + 2 * 100) / 3.0);
}

Test(streams, mixtures_pass_through_arrays_of_subsystems) {
    findings run =
        RUN(FLUID "model Pair parameter Real k; Port a; Pump f[2](h = k * {10, 20}, q = {1, -3});"
                  "equation connect(f[1].a, a); connect(f[2].a, a); end Pair;"
                  "Pair g[2](k = {1, 2}); Tank t;"
                  "equation connect(g[1].a, t.a); connect(g[2].a, t.a);");
    EXPECT_LAST(run, "g[1].f[2].seen", (10 + 2 * 100) / 3.0);
    EXPECT_LAST(run, "g[2].f[2].seen", (20 + 2 * 100) / 3.0);
    EXPECT_LAST(run, "g[2].a.h", 20);
}

Test(streams, small_flows_mix_by_their_nominal) {
    findings run = RUN(FLUID "Pump f(h = 10, q = 1e-12, a(m(nominal = 1e-12)));"
                             "Pump g(h = 20, q = 3e-12, a(m(nominal = 1e-12))); Tank t;"
                             "equation connect(f.a, t.a); connect(g.a, t.a);");
    EXPECT_LAST(run, "t.seen", 17.5);
}

Test(streams, an_open_port_sees_itself_and_slips_are_refused) {
    findings run = RUN(FLUID "Tank t;");
    EXPECT_LAST(run, "t.seen", 100);
    EXPECT_REFUSED("must be in a connector", "stream Real h = 1;");
    EXPECT_REFUSED("need a stream variable", FLUID "Tank t; Real p = inStream(t.a.p);");
}

#define BUS                                                                                        \
    "expandable connector Bus end Bus; connector In = input Real; connector Out = output Real;"    \
    "model Source parameter Real k; Out y = k; end Source; model Sink In u; end Sink;"

Test(buses, signals_pass_through_sub_buses_and_unused_ones_vanish) {
    findings run = RUN(BUS "expandable connector Main Bus sub; Real idle[3]; end Main;"
                           "Main a, b; Bus c; Source s(k = 4); Sink k;"
                           "equation connect(k.u, b.sub.x); connect(a, b); connect(c, a.sub);"
                           "connect(s.y, c.x);");
    EXPECT_LAST(run, "k.u", 4);
    for (size_t i = 0; i < run.column_count; i++)
        cr_expect_null(strstr(run.names[i], "idle"));
}

Test(buses, an_array_grows_with_all_its_connections) {
    findings run = RUN(BUS "Bus a, b, c; Source s[2](k = {1, 2}); Sink k[2];"
                           "equation connect(a, b); connect(b, c); connect(s[1].y, a.v[1]);"
                           "connect(c.v, k.u); connect(s[2].y, b.v[2]);");
    EXPECT_LAST(run, "k[2].u", 2);
    run = RUN(BUS "expandable connector Open Real v[:]; end Open; Open a; Source s[3](k = 1:3);"
                  "equation connect(s.y, a.v);");
    EXPECT_LAST(run, "a.v[3]", 3);
}

Test(buses, sizes_of_types_and_of_arrays_of_buses_count_once) {
    findings run = RUN(BUS "connector Pair = output Real[2]; Pair p = {1, 2}; Bus a, b, c[2];"
                           "Source s[2](k = {3, 4});"
                           "equation connect(p, a.v); connect(a, b); connect(s.y, c.x);");
    EXPECT_LAST(run, "b.v[2]", 2);
    EXPECT_LAST(run, "c[2].x", 4);
}

Test(buses, flows_on_a_bus_sum_to_zero) {
    findings run =
        RUN(BUS "connector Pin Real v; flow Real i; end Pin;"
                "model Part parameter Real v, r; Pin p; equation p.v = v + r * p.i; end Part;"
                "model Unit Bus b; Part x; equation connect(x.p, b.pin); end Unit;"
                "Unit u(x(v = 6, r = 1)), w(x(v = 0, r = 2)); equation connect(u.b, w.b);");
    EXPECT_LAST(run, "w.x.p.i", 2);
}

Test(buses, a_signal_needs_one_source) {
    EXPECT_REFUSED("connected to inputs only",
                   BUS "Bus b; Source s(k = 1); Sink k;"
                       "equation connect(s.y, b.speed); connect(k.u, b.sped);");
    EXPECT_REFUSED("two sources", BUS "Bus b; Source s(k = 1), t(k = 2);"
                                      "equation connect(s.y, b.x); connect(t.y, b.x);");
    EXPECT_REFUSED("no binding", "expandable connector Bus Real x = 1; end Bus; Bus b;");
}

#define GRID                                                                                       \
    "record Angle Real g; function equalityConstraint input Angle a, b; output Real r[0];"         \
    "end equalityConstraint; end Angle; connector Pin Angle r; Real v; flow Real i; end Pin;"      \
    "model Line Pin a, b; Boolean down = Connections.rooted(a.r); equation "                       \
    "Connections.branch(a.r, b.r); a.r.g = b.r.g; a.i + b.i = 0; a.v - b.v = a.i; end Line;"       \
    "model Feed parameter Real g; parameter Integer rank; Pin a; equation a.v = g + a.i;"          \
    "if rank < 0 then Connections.root(a.r); else Connections.potentialRoot(a.r, rank); end if;"   \
    "if Connections.isRoot(a.r) then a.r.g = g; end if; end Feed;"

Test(connection_graphs, a_loop_is_cut) {
    findings run = RUN(GRID "Feed f(g = 7, rank = 0); Line l[3];"
                            "equation connect(f.a, l[1].a); connect(l[1].b, l[2].a);"
                            "connect(l[2].b, l[3].b); connect(l[3].a, f.a);");
    EXPECT_LAST(run, "l[3].b.r.g", 7);
    EXPECT_LAST(run, "l[1].down", 1);
}

Test(connection_graphs, the_best_root_prevails_and_definite_ones_part_the_tree) {
#define FEEDS(f, g)                                                                                \
    GRID "Feed f(g = 7, rank = " f "), g(g = 8, rank = " g "); Line l;"                            \
         "equation connect(f.a, l.a); connect(l.b, g.a);"
    findings run = RUN(FEEDS("2", "1"));
    EXPECT_LAST(run, "f.a.r.g", 8);
    EXPECT_LAST(run, "l.down", 0);
    run = RUN(FEEDS("-1", "0"));
    EXPECT_LAST(run, "g.a.r.g", 7);
    run = RUN(FEEDS("-1", "-1"));
    EXPECT_LAST(run, "f.a.r.g", 7);
    EXPECT_LAST(run, "g.a.r.g", 8);
    EXPECT_REFUSED("is a root or a potential root",
                   GRID "Line l, m; equation connect(l.b, m.a); connect(m.b, l.a);");
}

#define PIN "connector Pin Real v; flow Real i; end Pin;"

Test(connectors, cardinality_counts_for_each_element) {
    findings run =
        RUN(PIN "model A Pin p; equation p.v = cardinality(p); end A;"
                "model B Pin p; equation p.i = 1; end B; A a[3]; B b, c, d if false;"
                "equation connect(a[2].p, b.p); connect(a[2].p, c.p); connect(a[3].p, d.p);");
    EXPECT_LAST(run, "a[1].p.v", 0);
    EXPECT_LAST(run, "a[2].p.v", 2);
    EXPECT_LAST(run, "a[3].p.v", 0);
}

Test(connectors, mismatches_are_refused) {
    EXPECT_REFUSED(
        "differ in type or prefixes",
        "connector In = input Real; connector Plain = Real; model M In u; Plain y = 1; end M;"
        "M m; equation connect(m.u, m.y);");
    EXPECT_REFUSED("cannot be a parameter", "connector In = input Real; parameter In u = 1;");
    EXPECT_REFUSED(
        "needs the operator '+'",
        "operator record R Real x; end R; connector C R e; flow R f; end C; C c(e(x = 1));");
}

Test(connectors, an_unbalanced_one_must_be_connected) {
#define OLD                                                                                        \
    "connector C Real p, T; flow Real m; end C; model A C c; equation c.p = 1; c.T = 2; end A;"    \
    "model B C c; equation c.m = 3; end B;"
    findings run = RUN(OLD "A a; B b; equation connect(a.c, b.c);");
    EXPECT_LAST(run, "b.c.T", 2);
    EXPECT_REFUSED("as many potentials as flows, not 2 and 1", OLD "A a;");
}
