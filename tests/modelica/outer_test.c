/* Inner and outer elements, and the annotation Evaluate. */
#include "support/trial.h"

#define WORLD                                                                                      \
    "model World parameter Real g = 10; Real t = time; end World;"                                 \
    "model Body outer World world; parameter Real m = 1; Real f = m * world.g * world.t; end "     \
    "Body;"

Test(outer, the_nearest_inner_holds) {
    findings run =
        RUN(WORLD "model Moon inner World world(g = 2); Body b; end Moon;"
                  "model Box Body b; end Box; inner World world(g = 9); Moon moon; Box box;"
                  "Real seen = moon.b.world.g;");
    EXPECT_LAST(run, "moon.b.f", 2);
    EXPECT_LAST(run, "box.b.f", 9);
    EXPECT_LAST(run, "seen", 2);
}

Test(outer, a_missing_inner_is_added_once) {
    findings run = RUN(WORLD "Body a, b(m = 2);");
    EXPECT_LAST(run, "b.f", 20);
    EXPECT_LAST(run, "world.t", 1);
    EXPECT_REFUSED("no enclosing instance has an inner 'world'", WORLD "World world; Body b;");
}

Test(outer, one_that_is_both_reads_from_outside_and_gives_to_the_inside) {
    findings run = RUN(
        "model Leaf outer Real level; Real y = level; end Leaf;"
        "model Middle inner outer Real level = 2 * level; Leaf leaf; Real y = level; end Middle;"
        "inner Real level = 3 * time; Middle middle;");
    EXPECT_LAST(run, "middle.y", 3);
    EXPECT_LAST(run, "middle.leaf.y", 6);
}

Test(outer, each_element_of_an_array_has_its_own_inner) {
    findings run = RUN(WORLD "model Planet inner World world; Body b[2](m = {1, 2}); end Planet;"
                             "Planet p[2](world(g = {3, 5}));");
    EXPECT_LAST(run, "p[1].b[2].f", 6);
    EXPECT_LAST(run, "p[2].b[1].f", 5);
    EXPECT_LAST(run, "p[2].b[2].f", 10);
}

Test(outer, flows_add_up_in_an_inner_connector) {
    findings run = RUN("connector C Real e; flow Real q; end C;"
                       "model Sum C c; Real total = c.q; equation c.e = 0; end Sum;"
                       "model Holder outer Sum all; parameter Real q; model S C c; parameter Real "
                       "q; equation c.q = -q; end S;"
                       "S s(q = q); equation connect(s.c, all.c); end Holder;"
                       "inner Sum all; Holder h[2](q = {2, 5});");
    EXPECT_LAST(run, "all.total", 7);
}

Test(outer, a_function_may_be_outer) {
    findings run = RUN("partial function F input Real x; output Real y; end F;"
                       "function square extends F; algorithm y := x * x; end square;"
                       "model A outer function f = F; Real y = f(3 * time); end A; inner function "
                       "f = square; A a;");
    EXPECT_LAST(run, "a.y", 9);
}

Test(outer, the_inner_must_fit) {
    EXPECT_REFUSED("the inner 'x' does not fit this outer one: it is a Real, not an Integer",
                   "model A outer Integer x; end A; inner Real x = 1; A a;");
    EXPECT_REFUSED("has the size 3, not 2",
                   "model A outer Real x[2]; end A; inner Real x[3] = 1:3; A a;");
    EXPECT_REFUSED("has 1 dimensions, not 0",
                   "model A outer Real x; end A; inner Real x[3] = 1:3; A a;");
    EXPECT_REFUSED("no public component 'g'",
                   WORLD "model Other Real t = 0; end Other; inner Other world; Body b;");
    EXPECT_REFUSED("'world' is outer; modify the inner",
                   WORLD "inner World world; Body b(world(g = 1));");
}

#define GAIN(annotation) "parameter Real k = 2" annotation "; Real y = k * time;"

Test(outer, an_evaluated_parameter_shapes_the_model) {
    findings run =
        RUN("parameter Real m = 0 annotation(Evaluate = true); parameter Real half = m / 2;"
            "Real x; equation half * der(x) = time - x;");
    EXPECT_LAST(run, "x", 1);
    cr_expect_eq(run.structure.states, 0);
    EXPECT_REFUSED("shapes the model", GAIN(" annotation(Evaluate = true)"), .set = {"k", 5});
    run = RUN(GAIN(" annotation(Evaluate = true)"), .set_on_loading = {"k", 5});
    EXPECT_LAST(run, "y", 5);
    run = RUN(GAIN(" annotation(Evaluate = false)"), .set = {"k", 5});
    EXPECT_LAST(run, "y", 5);
}
