/* What the specification forbids of classes, prefixes and parameters, and what is let pass. */
#include "support/trial.h"

Test(restrictions, each_fault_is_named) {
    static const char *const cases[][2] = {
        {"'R' is a record, and cannot have equations",
         "record R Real x; equation x = 1; end R; R r;"},
        {"cannot have inputs or outputs", "record R input Real x = 1; end R; R r;"},
        {"'C' is a connector, and cannot have protected",
         "connector C Real e = 1; protected Real p = 1; end C; C c;"},
        {"only one algorithm",
         "function f output Real y; algorithm y := 1; algorithm y := 2; end f; Real x = f();"},
        {"the record 'R' cannot extend the model 'A'",
         "model A Real x = 1; end A; record R extends A; end R; R r;"},
        {"so 'B' can add nothing",
         "model A Real x = 1; end A; model A2 = A[2]; model B extends A2; Real y = 1; end B; B b;"},
        {"'a' is a model, and cannot have the prefix 'parameter'",
         "model A Real x = 1; end A; parameter A a;"},
        {"'a' is a block, and cannot be part of a record",
         "block A Real x = 1; end A; record R A a; end R; R r;"},
        {"the flow variable 'n' must be a Real",
         "connector C Real e = 1; flow Integer n; end C; C c;"},
        {"as all of 'c' is declared output", "connector C input Real u; end C; output C c(u = 1);"},
        {"'Real' is a predefined type", "Integer Real = 1;"},
        {"'start' is an attribute", "type E = enumeration(start, stop); E e = E.stop;"},
        {"'B' is partial", "partial model A Real x = 1; end A; model B = A; B b;"},
        {"a record cannot read 'time'", "record R Real x = time; end R; R r;"},
        {"the constant 'c' cannot depend on the parameter 'p'",
         "parameter Real p = 1; constant Real c = 2 * p;"},
        {"convert its value with Integer()",
         "type E = enumeration(a, b); parameter Integer n = E.b;"},
        {"'a' is a component, through which no class", "model A model B end B; end A; A a; a.B b;"},
        {"'a' is an array, through which no function",
         "model A function f output Real y = 1; end f; end A; A a[2]; Real y = a[1].f();"},
        {"no attribute 'strat'", "parameter String s(strat = \"a\");"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        EXPECT_REFUSED(cases[i][0], cases[i][1]);
}

Test(restrictions, an_icon_may_be_of_any_kind_and_a_block_may_extend_a_model) {
    findings run = RUN("package Icon end Icon; model A extends Icon; Real x = time; end A;"
                       "block B extends A; end B; B b;");
    EXPECT_LAST(run, "b.x", 1);
}

Test(restrictions, a_circle_of_parameters_is_refused) {
    EXPECT_REFUSED("m.mo:2:16: error: the value of 'p' depends on itself, through 'q'",
                   "parameter Real p = 2 * q, q = sin(p);");
    EXPECT_REFUSED("the value of 'a.k' depends on itself",
                   "model A parameter Real k; end A; A a(k = a.k);");
    EXPECT_REFUSED("the value of 'p[1]' depends on itself",
                   "parameter Real p[3] = {p[3], p[1], p[2] + 1};");
}

Test(restrictions, what_only_looks_like_a_circle_is_not) {
    findings run =
        RUN("parameter Boolean by_a = true; parameter Real a = if by_a then 3 else b / 2,"
            "b = if by_a then 2 * a else 1, p[3] = {1, 2 * p[1], p[1] + p[2]};"
            "parameter Real free(fixed = false, start = 1) = 1 + free / 2;"
            "Real y = b, z = p[3], w = free;");
    EXPECT_LAST(run, "y", 6);
    EXPECT_LAST(run, "z", 3);
    EXPECT_LAST(run, "w", 2);
}

Test(restrictions, an_implicit_range_has_the_type_of_its_dimension) {
    findings run =
        RUN("type E = enumeration(a, b); Real x[Boolean, E];"
            "equation for on, e loop x[on, e] = if on and e == E.b then 5 else 1; end for;");
    EXPECT_LAST(run, "x[2,1]", 1);
    EXPECT_LAST(run, "x[2,2]", 5);
    run = RUN("model A Real x[3]; end A; A a[2]; Real y[3] = {4, 5, 6};"
              "equation for k, i loop a[i].x[k] = i * y[k]; end for;");
    EXPECT_LAST(run, "a[2].x[3]", 12);
    EXPECT_REFUSED("dimensions of the sizes 3 and 4",
                   "Real x[3], y[4] = 1:4; equation for i loop x[i] = y[i]; end for;");
}
