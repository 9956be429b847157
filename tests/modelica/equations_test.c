/* Aliases, matching, solving and loops, against closed forms. */
#include "support/faults.h"
#include "support/trial.h"

#include <math.h>
#include <stdio.h>

Test(equations, aliases_keep_their_signs_and_start_values) {
    findings r = RUN("Real a, b, c(start = 2), d; equation "
                     "0 = a + b; -c = -b; d - a = 0; der(d) = c;");
    EXPECT_FIRST(r, "a", -2);
    EXPECT_LAST(r, "b", 2 * exp(-1));
    EXPECT_LAST(r, "d", -2 * exp(-1));
    cr_expect_eq(r.structure.states, 1);
    cr_expect_eq(r.structure.algebraics, 0);
}

Test(equations, a_cycle_of_aliases_is_an_equation) {
    findings r = RUN("Real a, b, y; equation a = b; a = -b; y = a + time;");
    EXPECT_LAST(r, "a", 0);
    EXPECT_LAST(r, "y", 1);
}

Test(equations, two_states_that_are_aliases_are_one) {
    findings r = RUN("Real u(start = 1, fixed = true), v, i, j; equation "
                     "u = v; 1 * der(u) = i; 3 * der(v) = j; i + j + v = 0;");
    EXPECT_LAST(r, "v", exp(-0.25));
    EXPECT_LAST(r, "j", -0.75 * exp(-0.25));
}

Test(equations, an_unknown_that_enters_linearly_needs_no_loop) {
    findings r = RUN("Real x(start = 1), y, z; equation "
                     "(2 + time) * der(x) + x = der(x) * time; 1 = (y - x) / 4 + y; "
                     "x = if time < 0.5 then z else 2 * z;");
    EXPECT_LAST(r, "x", exp(-0.5));
    EXPECT_LAST(r, "y", (4 + exp(-0.5)) / 5);
    EXPECT_LAST(r, "z", exp(-0.5) / 2);
    cr_expect_eq(r.structure.loops, 0);
}

Test(equations, matching_undoes_a_first_choice) {
    findings r = RUN("Real a, b, c; equation a = 2 * b; b = 3 * c; a = 6 * time;");
    EXPECT_LAST(r, "c", 1);
}

Test(equations, loops_that_are_alike_share_a_shape) {
    findings r = RUN("Real a[20], b[20]; equation for i in 1:20 loop "
                     "a[i] + b[i] = i * time; a[i] - 2 * b[i] = 1; end for;");
    EXPECT_LAST(r, "a[7]", 5);
    EXPECT_LAST(r, "b[7]", 2);
    cr_expect_eq(r.structure.loops, 20);
    cr_expect_leq(r.structure.shapes, 2);
}

Test(equations, a_start_value_picks_the_root) {
    findings r = RUN("Real y(start = -3); equation y * y = 3 + time;");
    EXPECT_LAST(r, "y", -2);
}

Test(equations, a_derivative_may_be_implicit) {
    findings r = RUN("Real x; equation der(x) + der(x) ^ 3 = 10;");
    EXPECT_LAST(r, "x", 2);
}

Test(equations, der_of_an_expression_follows_the_chain_rule) {
    findings r = RUN("parameter Real k = 3; Real x(start = 1), y; equation "
                     "der(x * x + k * time) = 6; y = der(sin(x));");
    EXPECT_LAST(r, "x", 2);
    EXPECT_LAST(r, "y", cos(2) * 0.75);
}

Test(equations, der_of_a_variable_that_an_equation_gives) {
    findings r = RUN("Real a(start = 1), b, gap = b - a, y = u * u, u = sin(time), rates; equation "
                     "der(a) = -a; der(b) = 2; rates = der(gap) + der(y);");
    EXPECT_LAST(r, "rates", 2 + exp(-1) + sin(2));
    cr_expect_eq(r.structure.states, 2);
}

Test(equations, an_ideal_diode_is_a_loop_with_a_switch) {
    findings r = RUN("Real s, v, i, charge; Boolean off; equation off = s < 0; "
                     "v = if off then s else 0; i = if off then 0 else s; "
                     "-cos(time) = v + 2 * i; der(charge) = i;",
                     .stop = 6);
    EXPECT_FIRST(r, "off", 1);
    EXPECT_FIRST(r, "v", -1);
    EXPECT_LAST(r, "charge", 1);
}

Test(equations, a_delay_of_an_expression) {
    findings r = RUN("Real y = delay(time * time + 1, 0.25);");
    EXPECT_FIRST(r, "y", 1);
    EXPECT_LAST(r, "y", 1.5625);
}

static size_t shapes_of_chain(int length) {
    char body[512];
    (void)snprintf(
        body, sizeof body,
        "constant Integer N = %d; Real x[N], y[N], total = sum(x); equation y[1] = x[1]; "
        "for i in 2:N loop y[i] = sin(y[i - 1]) + x[i] / i; end for; "
        "for i in 1:N loop der(x[i]) = y[i] - i * total; end for;",
        length);
    qd_error error = {0};
    qd_system *system = read_body(body, &error);
    cr_assert_not_null(system, "%s", error.message);
    size_t shapes = qd_system_structure(system).shapes;
    qd_system_free(system);
    return shapes;
}

Test(equations, shapes_do_not_grow_with_the_size) {
    cr_expect_leq(shapes_of_chain(500), 30);
    cr_expect_leq(shapes_of_chain(50000), 30);
}

Test(equations, those_that_differ_in_numbers_alone_share_a_shape) {
    findings r = RUN("Real a, b, c, d, e; equation der(a) = 2 - 3 * a; der(b) = 4 - 5 * b; "
                     "der(c) = 6 - 7 * c; der(d) = 8 - 9 * d; der(e) = 3 - 2 * e;");
    EXPECT_LAST(r, "a", 2.0 / 3 * (1 - exp(-3)));
    EXPECT_LAST(r, "e", 1.5 * (1 - exp(-2)));
    cr_expect_eq(r.structure.shapes, 1);
}

Test(equations, faults_of_structure_are_named) {
    EXPECT_REFUSED("lacks 2 equations: nothing determines a, b", "Real a, b, c = a + b;");
    EXPECT_REFUSED("m.mo:4:1: error: the model has 1 equation too many: others, such as that at "
                   "m.mo:3, already determine a",
                   "Real a; equation\na = time;\na = 2;");
    EXPECT_REFUSED("singular: no equation determines b", "Real a, b; equation a = time; a = 2;");
    EXPECT_REFUSED("cancels", "Real a; equation a = a + 1;");
    EXPECT_REFUSED("pre()", "Boolean b; equation b = b or time > 1;");
    EXPECT_REFUSED("reinit() needs a state",
                   "Real y = time; equation when y > 1 then reinit(y, 0); end when;");
}

static unsigned draw(unsigned *seed, unsigned below) {
    return (unsigned)rand_r(seed) % below;
}

/* Diagonally dominant, so regular, with the rows shuffled and the solution x[i] = i * time. */
static void write_linear_system(FILE *text, unsigned size, unsigned *seed) {
    (void)fprintf(text, "Real x[%u]; equation ", size);
    for (unsigned row = 0, shift = draw(seed, size); row < size; row++) {
        unsigned own = 1 + (row + shift) % size, total = 10 * own;
        for (unsigned terms = draw(seed, 3); terms > 0; terms--) {
            unsigned other = 1 + draw(seed, size), weight = 1 + draw(seed, 3);
            (void)fprintf(text, "%u * x[%u] + ", weight, other);
            total += weight * other;
        }
        (void)fprintf(text, "10 * x[%u] = %u * time;\n", own, total);
    }
}

Test(equations, random_linear_systems_are_solved) {
    for (unsigned round = 0, seed = 1; round < 4; round++) {
        char *body = NULL;
        size_t length = 0;
        FILE *text = open_memstream(&body, &length);
        write_linear_system(text, 30, &seed);
        (void)fclose(text);
        findings r = RUN(body);
        free(body);
        EXPECT_LAST(r, "x[1]", 1);
        for (size_t i = 0; i < r.column_count; i++)
            cr_expect_float_eq(r.last[i], (double)i + 1, 1e-7);
    }
}

Test(equations, each_failed_allocation_is_reported) {
    const char *text =
        "model m parameter Real k(fixed = false); Real x(start = 2 * k, nominal = 3), y = -x, s, "
        "gap = x * x; "
        "Real a, b, c, d, late = delay(a + b, 0.1); Boolean off = s < 0; discrete Real u; "
        "initial algorithm u := 1; u := 2 * u; initial equation k ^ 3 = 8; der(a) = 0; equation "
        "der(x * time + x) = y / u; s + (if off then 0 else s) = der(gap); der(a) = 1 - 2 * a; "
        "der(b) = 2 - 3 * b; der(c) = 3 - 4 * c; der(d) = 4 - 5 * d; "
        "when {sample(0, 0.1), x > 1} then u = pre(u) + pre(s); reinit(b, 0); end when; "
        "public type E = enumeration(a, b); E e(min = E.a) = E.b; equation "
        "assert(delay(a, b, 9) < 5, String(e) + String(a)); end m;";
    bool has_struck = true, is_past_cache = false; /* without which the model is just read */
    for (long successes = 0; has_struck; successes++) {
        qd_error error = {0};
        plant_fault(ALLOCATION, successes);
        qd_system *system = qd_modelica_read("m.mo", text, NULL, &error);
        has_struck = fault_struck();
        is_past_cache |= !system;
        cr_assert_eq(error.status, has_struck && is_past_cache ? QD_NO_MEMORY : QD_OK, "%ld: %s",
                     successes, error.message);
        qd_system_free(system);
    }
    cr_assert(is_past_cache);
}
