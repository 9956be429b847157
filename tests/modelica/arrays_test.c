/* Array expressions and the built-in functions, and that the flat model stays small. */
#include "flatten/flat.h"
#include "support/trial.h"

#include <stdio.h>
#include <stdlib.h>

static void expect_value(const char *expression, double expected) {
    char body[512];
    (void)snprintf(body, sizeof body,
                   "parameter Real A[2, 3] = [1, 2, 3; 4, 5, 6], v[:] = {7, 8, 9}; Real y = %s;",
                   expression);
    findings run = RUN(body);
    cr_expect_float_eq(first_of(&run, "y"), expected, 1e-12, "%s is %g", expression,
                       first_of(&run, "y"));
}

Test(arrays, subscripts_and_slices) {
    expect_value("A[2, end - 1] + v[end]", 14);
    expect_value("A[2] * v", 122);
    expect_value("A[:, 3] * {1, 10}", 63);
    expect_value("v[{3, 1}] * {1, 10}", 79);
    expect_value("v[end:-2:1] * {1, 10}", 79);
    expect_value("sum(A[:, 2:3]) + size(v[2:1], 1)", 16);
    expect_value("v[size(A[end], 1) + end - 4]", 8);
}

Test(arrays, matrix_arithmetic) {
    expect_value("{1, 10} * A * v", 1270);
    expect_value("(A * transpose(A))[1, 2]", 32);
    expect_value("([1, 1; 1, 0] ^ 10)[1, 2]", 55);
    expect_value("sum(A .* A) + sum(2 .^ {1, 2}) + sum(6 ./ {2, 3}) + sum(1 .+ v)", 129);
    expect_value("sum(-v / 2 + 3 * v)", 60);
    expect_value("cross(v, A[1]) * {1, 10, 100}", 486);
    expect_value("outerProduct(v, {1, 2})[3, 2] + symmetric([1, 2; 3, 4])[2, 1]", 20);
}

Test(arrays, constructors) {
    expect_value("([A; transpose([v])])[3, 2] + ([v, 2 * v])[3, 2]", 26);
    expect_value("(cat(2, A, [10; 20]))[2, 4] + (cat(1, v, {1}))[4]", 21);
    expect_value("({10 * i + j for i in 1:2, j in 1:3})[3, 1]", 13);
    expect_value("sum(fill(v, 2)) + sum(ones(2, 2)) + sum(zeros(3)) + ndims(A)", 54);
    expect_value("(diagonal(v) + identity(3)) * v * {0, 0, 1}", 90);
    expect_value("(linspace(1, 2, 5))[2] + size(0:0.1:0.3, 1)", 5.25);
    expect_value("scalar([3]) + size(vector([1; 2]), 1) + size(matrix(v), 2)", 6);
}

Test(arrays, reductions) {
    expect_value("product(v) + min(A) + max(A)", 511);
    expect_value("sum(i * v[i] for i)", 50);
    expect_value("sum(A[i] * i for i in 1:2) * {1, 0, 0}", 9);
    expect_value("max(A[i, j] - j * j for i in 1:2, j in 1:3)", 3);
    expect_value("sum(i for i in 1:0) + product(i for i in 1:0)", 1);
    expect_value("sum(v[1 + mod(i, 3)] * i for i in 1:300)", 361100);
}

Test(arrays, scalar_functions) {
    expect_value("div(-v[1], 2) + 10 * rem(-v[1], 2) + 100 * mod(-v[1], 2)", 87);
    expect_value("mod(v[1], -2) + 10 * ceil(-v[1] / 2) + 100 * integer(-v[1] / 2)", -431);
    expect_value("sign(-v[1]) + sign(0) + log10(1000) + semiLinear(-2, 3, 5)", -8);
    expect_value("sum(abs(-v)) + homotopy(1, 2) + smooth(0, 4)", 29);
}

Test(arrays, a_variable_subscript_selects) {
    const char *body = "parameter Real table[5] = {2, 3, 5, 7, 11}; Integer k = 1 + integer(time);"
                       "Real area(start = 0); equation der(area) = table[k];";
    findings run = RUN(body, .stop = 4.5);
    EXPECT_LAST(run, "area", 22.5);
    expect_failure((trial){body, .stop = 6}, QD_STOPPED, "out of the range 1:5");
}

Test(arrays, a_branch_that_parameters_rule_out_may_be_out_of_range) {
    findings run =
        RUN("parameter Integer k = 0; Real x[2] = {3, 4}, y = if k > 0 then x[3] else x[1];");
    EXPECT_FIRST(run, "y", 3);
}

Test(arrays, faults_name_their_cause) {
    EXPECT_REFUSED("size [2] does not match an array of size [3]",
                   "Real x[2]; equation x = {1, 2, 3};");
    EXPECT_REFUSED("needs an array of size [2] here", "Real x[2] = 1;");
    EXPECT_REFUSED("cannot be multiplied", "Real x = {1, 2} * {1, 2, 3};");
    EXPECT_REFUSED("too many subscripts", "Real x[2] = {1, 2}, y = x[1, 1];");
    EXPECT_REFUSED("whole number, not 1.5", "Real x[2] = {1, 2}, y = x[3 / 2];");
    EXPECT_REFUSED("subscript 0 is out", "Real x[2] = {1, 2}, y = if time > 1 then x[0] else 1;");
    EXPECT_REFUSED("expected a Boolean", "Real x = if 1 then 2 else 3;");
    EXPECT_REFUSED("expected a number", "Real x = true + 1;");
    EXPECT_REFUSED("must follow from", "Integer n = 2; Real x[n];");
}

static qd_flat flat_loop(const char *range, const char *equation) {
    char text[512];
    (void)snprintf(
        text, sizeof text,
        "model m Real x[200], y[200, 3]; constant Real c[:] = {mod(k, 9) for k in 1:200};"
        "equation for i in %s loop %s; end for; end m;",
        range, equation);
    qd_flat flat = {0};
    qd_error error;
    cr_assert_eq(qd_flatten(&flat, "m.mo", text, NULL, &error), QD_OK, "%s", error.message);
    return flat;
}

static bool have_same_equations(const qd_flat *a, const qd_flat *b) {
    bool same = a->equations.count == b->equations.count;
    for (size_t i = 0; same && i < a->equations.count; i++) {
        qd_formula left = a->equations.items[i].formula, right = b->equations.items[i].formula;
        same = left.pattern == right.pattern &&
               memcmp(qd_formula_operands(&a->formulas, left),
                      qd_formula_operands(&b->formulas, right),
                      qd_formula_words(&a->formulas, left) * sizeof(uint32_t)) == 0;
    }
    return same;
}

/* A loop over an array takes no shortcut, and one over a range may. */
Test(arrays, the_shortcut_through_a_loop_changes_nothing) {
    const char *subscripts[] = {
        "i", "i + 1", "2 * i",     "41 - i",        "3 * (41 - i) - 1",  "17",
        "1", "2",     "max(i, 9)", "1 + mod(i, 7)", "div(i * i, 9) + 1", "integer(c[i]) + 1"};
    const char *factors[] = {"2",      "i",        "c[i]", "(if c[i] > 0 then 1 else 0)",
                             "sum(x)", "sum(y[i])"};
    unsigned seed = 1;
    for (int round = 0; round < 300; round++) {
        const char *at[4];
        for (size_t i = 0; i < QD_COUNT(at); i++)
            at[i] = subscripts[(size_t)rand_r(&seed) % (round % 3 ? 8 : QD_COUNT(subscripts))];
        char equation[256];
        (void)snprintf(equation, sizeof equation,
                       "der(x[%s]) = max(x[%s], x[%s]) * %s; y[i] = -y[%s]", at[0], at[1], at[2],
                       factors[(size_t)rand_r(&seed) % QD_COUNT(factors)], at[3]);
        qd_flat quick = flat_loop("1:40", equation), slow = flat_loop("vector(1:40)", equation);
        cr_expect(have_same_equations(&quick, &slow), "%s", equation);
        qd_flat_free(&quick);
        qd_flat_free(&slow);
    }
    EXPECT_REFUSED("out of the range", "Real x[50], y[50]; equation y = x;"
                                       "for i in 1:50 loop der(x[i]) = x[i + 3]; end for;");
}

typedef struct sizes {
    size_t patterns, scalars, longest;
} sizes;

static sizes sizes_at(double n) {
    const char *text =
        "model m parameter Integer n = 1;"
        "function horner input Real x, c[:]; output Real y = 0;"
        "  algorithm for k in 1:size(c, 1) loop y := y * x + c[k]; end for; end horner;"
        "model Cell parameter Real k; Real x; equation der(x) = -k * x; end Cell;"
        "Cell c[n](k = {sin(i) for i in 1:n}); Real y[n], z = horner(time, y), s;"
        "equation for i in 1:n loop y[i] = sum(c.x) * cos(i) + sum(c[j].x ^ 2 for j in 1:n); end "
        "for;"
        "algorithm s := 0; for i in 1:n loop s := s + y[i] / i; end for; end m;";
    qd_modelica_options options = {.assignments = &(qd_assignment){"n", n}, .assignment_count = 1};
    qd_flat flat = {0};
    qd_error error;
    cr_assert_eq(qd_flatten(&flat, "m.mo", text, &options, &error), QD_OK, "%s", error.message);
    sizes found = {flat.formulas.patterns.count, flat.scalars.count, flat.formulas.longest};
    qd_flat_free(&flat);
    return found;
}

Test(arrays, patterns_do_not_grow_with_the_model) {
    sizes small = sizes_at(512), large = sizes_at(16384);
    cr_expect_leq(large.patterns, small.patterns + 4);
    cr_expect_leq(large.longest, 100);
    cr_expect_leq(large.scalars, (size_t)4 * 16384);
}

Test(arrays, a_dimension_may_ask_for_an_earlier_one) {
    findings run = RUN("parameter Real A[:, size(A, 1)] = [1, 2; 3, 4]; Real y = A[2, end];");
    EXPECT_FIRST(run, "y", 4);
    EXPECT_REFUSED("[2, 2]", "parameter Real A[:, size(A, 1)] = [1, 2, 3; 4, 5, 6];");
}

Test(arrays, vectors_and_matrices_of_the_standard_library) {
    findings run = RUN("import Modelica.Math.{Vectors, Matrices};"
                       "Real A[3, 3] = [0, 2, 1; time, 1, 0; 1, 0, 3], v[2] = {3, -4} * time;"
                       "Real d = Matrices.det(A), x[3] = Matrices.solve(A, A * {1, 2, 3});"
                       "Real one = Matrices.trace(Matrices.inv(A) * A) / 3;"
                       "Real flat = Matrices.det([0, 1; 0, time]), u[2] = Vectors.normalize(v);"
                       "Real n[3] = {Vectors.norm(v), Vectors.norm(v, 1),"
                       "  Vectors.norm(Vectors.reverse(v), Modelica.Constants.inf)};",
                       .stop = 2);
    EXPECT_FIRST(run, "d", -1);
    EXPECT_LAST(run, "d", -13);
    EXPECT_FIRST(run, "x[1]", 1);
    EXPECT_LAST(run, "x[2]", 2);
    EXPECT_LAST(run, "x[3]", 3);
    EXPECT_LAST(run, "one", 1);
    EXPECT_LAST(run, "flat", 0);
    EXPECT_FIRST(run, "u[1]", 0);
    EXPECT_LAST(run, "u[2]", -0.8);
    EXPECT_LAST(run, "n[1]", 10);
    EXPECT_LAST(run, "n[2]", 14);
    EXPECT_LAST(run, "n[3]", 8);
}

Test(arrays, reals_may_be_compared_for_equality) {
    findings run = RUN("Real x = if time < 0.5 then 0 else 2; Real y = if x == 2 then 5 else 1, z "
                       "= if x <> 0 then 7 else 3;");
    EXPECT_FIRST(run, "y", 1);
    EXPECT_LAST(run, "y", 5);
    EXPECT_FIRST(run, "z", 3);
    EXPECT_LAST(run, "z", 7);
}
