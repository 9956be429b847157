/* Operator records, on dual numbers a + b e with e e = 0. */
#include "support/trial.h"

#define DUAL                                                                                       \
    "operator record D Real a, b;"                                                                 \
    "operator 'constructor' function of input Real a, b = 0; output D r(a = a, b = b); end of;"    \
    "end 'constructor';"                                                                           \
    "operator function '0' output D r = D(0); end '0';"                                            \
    "operator function '+' input D x, y; output D r = D(x.a + y.a, x.b + y.b); end '+';"           \
    "operator '-' function negate input D x; output D r = D(-x.a, -x.b); end negate;"              \
    "function subtract input D x, y; output D r = x + (-y); end subtract; end '-';"                \
    "operator function '*' input D x, y; output D r = D(x.a * y.a, x.a * y.b + x.b * y.a); end "   \
    "'*';"                                                                                         \
    "operator function '<' input D x, y; output Boolean r = x.a < y.a; end '<';"                   \
    "operator function 'String' input D x; input String unit = \"e\";"                             \
    "output String s = String(x.a) + \"+\" + String(x.b) + unit; end 'String'; end D;"

Test(overloads, numbers_are_converted_and_equations_solved) {
    findings run = RUN(DUAL "D x = D(3, 1), y = 2 * x * x - x + 1, z; Boolean less = x < y;"
                            "equation z * x = D(6);");
    EXPECT_LAST(run, "y.a", 16);
    EXPECT_LAST(run, "y.b", 11);
    EXPECT_LAST(run, "z.b", -2.0 / 3);
    EXPECT_LAST(run, "less", 1);
}

Test(overloads, arrays_take_the_operators_of_their_elements) {
    findings run = RUN(DUAL "D v[2] = D({1, 2}, {3, 4}), s = sum(v), d = v * v, e[2] = -v .* v;"
                            "D m[2] = {{1, 2}, {0, 4}} * v, r = sum(i * v[i] for i in 1:2);"
                            "D none[0], zero = sum(none);");
    EXPECT_LAST(run, "s.b", 7);
    EXPECT_LAST(run, "d.b", 22);
    EXPECT_LAST(run, "e[2].b", -16);
    EXPECT_LAST(run, "m[1].b", 11);
    EXPECT_LAST(run, "r.a", 5);
    EXPECT_LAST(run, "zero.a", 0);
}

Test(overloads, string_takes_further_arguments) {
    expect_failure((trial){.body = DUAL "D x = D(time, 2);"
                                        "equation assert(time < 0.5, String(x, unit = \"j\"));"},
                   QD_STOPPED, "0.5+2j");
}

Test(overloads, what_no_function_takes_is_refused) {
    EXPECT_REFUSED("no operator '/'", DUAL "D x = D(1) / D(2);");
    EXPECT_REFUSED("no operator 'String'",
                   "record R Real a; end R; equation assert(time < 2, String(R(1)));");
    EXPECT_REFUSED("one output", "operator record R Real a; operator 'constructor' function f "
                                 "input Integer i; output R r(a = i), s(a = i); end f;"
                                 "end 'constructor'; end R; R r = R(1);");
}
