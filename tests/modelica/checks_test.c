/* What the specification forbids is reported, and messages show their values. */
#include "support/simulate.h"
#include "support/trial.h"

#define EXPECT_STOPPED(words, ...) expect_failure((trial){.body = __VA_ARGS__}, QD_STOPPED, words)

Test(checks, an_integer_holds_no_fraction) {
    EXPECT_STOPPED("'n' is given a fraction", "Integer n = if time > 0.5 then 2.5 else 1;");
    EXPECT_STOPPED("'n' is given a fraction",
                   "parameter Real p = 3; Integer n; equation p / 2 = n;");
    EXPECT_REFUSED("cannot follow a Real", "Real x = time; Integer n = 2.5 * x;");
    findings run = RUN("Integer n = floor(2.5 * time), k = 3; Real x; equation k = 2 * x;");
    EXPECT_LAST(run, "n", 2);
    EXPECT_LAST(run, "x", 1.5);
}

Test(checks, a_sum_of_integers_is_solved_for_any_of_them) {
    findings run = RUN("Integer a = integer(4.5 * time), b, c; equation b + 1 = a; 0 = a - c + b;");
    EXPECT_FIRST(run, "b", -1);
    EXPECT_LAST(run, "b", 3);
    EXPECT_LAST(run, "c", 7);
    EXPECT_REFUSED("", "Integer a = 3, b; equation b + 0.5 = a;");
}

#define HALF_WAVE                                                                                  \
    "function f input Real x; output Real y, unused; algorithm if x < 2 then y := x; end if; "     \
    "end f;"

Test(checks, an_output_needs_an_assignment) {
    EXPECT_REFUSED("without assigning its output 'y'",
                   "function f input Real x; output Real y; protected Real z; algorithm z := x;"
                   "end f; Real y = f(time);");
    EXPECT_REFUSED("without assigning its output 'unused'",
                   HALF_WAVE "Real a, b; equation (a, b) = f(1);");
    EXPECT_REFUSED("without assigning all of its output 'y'",
                   "function f input Real x; output Real y[3]; algorithm y[1:2] := {x, 0}; end f;"
                   "Real y[3] = f(time);");
    EXPECT_STOPPED("t = 0.5", HALF_WAVE "Real y = f(4 * time);");
    findings run = RUN(HALF_WAVE "Real y = f(time);");
    EXPECT_LAST(run, "y", 1);
}

#define SECRETIVE                                                                                  \
    "model A protected parameter Real k = 2; public Real y = k; end A;"                            \
    "model B protected extends A; end B;"

Test(checks, protected_elements_are_for_their_class_and_its_heirs) {
    EXPECT_REFUSED("'k' is protected", SECRETIVE "A a; Real z = a.k;");
    EXPECT_REFUSED("'k' is protected", SECRETIVE "A a(k = 3);");
    EXPECT_REFUSED("'y' is protected", SECRETIVE "B b; Real z = b.y;");
    findings run = RUN(SECRETIVE "model C extends A(k = 3); Real z = k * y; end C; C c;");
    EXPECT_FIRST(run, "c.z", 9);
}

Test(checks, imports_may_not_disagree) {
    EXPECT_REFUSED("two imports give 'k'",
                   "package P constant Real k = 1; end P; package Q constant Real k = 2; end Q;"
                   "import m.P.*; import m.Q.*; Real y = k;");
}

#define TWO_ENUMERATIONS                                                                           \
    "type Gear = enumeration(low, high); type Door = enumeration(open, shut);"                     \
    "type Range = enumeration(low, high);"

Test(checks, enumerations_do_not_mix) {
    const char *words = "are different enumerations";
    EXPECT_REFUSED(words, TWO_ENUMERATIONS "Gear g = Gear.low; Boolean b = pre(g) == Door.open;");
    EXPECT_REFUSED(words, TWO_ENUMERATIONS "Gear g = Door.open;");
    EXPECT_REFUSED(words, TWO_ENUMERATIONS "parameter Gear g = Door.open;");
    EXPECT_REFUSED(words, TWO_ENUMERATIONS "Gear g; equation when time > 1 then g = Door.shut;"
                                           "end when;");
    EXPECT_REFUSED(words, TWO_ENUMERATIONS "Real x[Gear] = {1, 2}, y = x[Door.open];");
    EXPECT_STOPPED("'g' is above its max", TWO_ENUMERATIONS "parameter Gear g = Gear.low;",
                   .set = {"g", 3});
    EXPECT_STOPPED("no literal", TWO_ENUMERATIONS "Gear g = Gear(1 + integer(3 * time));");
    findings run = RUN(TWO_ENUMERATIONS "Gear g = Range.high; Boolean b = Integer(g) == 2;");
    EXPECT_FIRST(run, "b", 1);
}

Test(checks, a_missing_start_value_is_in_range) {
    findings run =
        RUN(TWO_ENUMERATIONS "Gear g; Integer n(min = 3), k(min = -3); equation "
                             "when time > 0.5 then g = Gear.high; n = 9; k = 9; end when;");
    EXPECT_FIRST(run, "g", 1);
    EXPECT_FIRST(run, "n", 3);
    EXPECT_FIRST(run, "k", 0);
}

Test(checks, a_parameter_keeps_to_its_bounds) {
    const char *body = "type Share = Real(min = 0, max = 1); parameter Share s = 1, spare;"
                       "Real y = s;";
    findings run = RUN(body);
    EXPECT_LAST(run, "y", 1);
    EXPECT_STOPPED("'s' is above its max", body, .set = {"s", 1.5});
    EXPECT_STOPPED("'s' is below its min", body, .set = {"s", -1e-9});
}

Test(checks, a_variable_out_of_bounds_gets_a_warning) {
    const char *body =
        "Real x[2](each min = 0, each start = 1); equation der(x) = {-100 * x[1], -1};";
    cr_expect_str_empty(RUN(body).warning);
    findings run = RUN(body, .stop = 2);
    cr_expect_str_eq(run.warning, "'x' is below its min");
    EXPECT_LAST(run, "x[2]", -1);
}

Test(checks, messages_show_values) {
    EXPECT_STOPPED("x = 0.25, twice 0.50, on: true, high,   7|0", TWO_ENUMERATIONS
                   "parameter Integer n = 7; Real x(start = 0), still = 0; Boolean on = x > 0.1;"
                   "Gear g = if on then Gear.high else Gear.low; equation der(x) = 1;"
                   "assert(x < 0.25, \"x = \" + String(x) + \", twice \" + String(2 * x, format = "
                   "\".2f\") + \", on: \" + String(on) + \", \" + String(g) + \", \" + String(n, "
                   "minimumLength = 3, leftJustified = false) + \"|\" + String(still));");
    EXPECT_STOPPED("root of -0.333",
                   "function f input Real x; output Real y = x; algorithm assert(x > 0, \"root of "
                   "\" + String(x, significantDigits = 3)); end f; Real y = f(time - 1 / 3);");
    EXPECT_STOPPED(
        "too late",
        "equation assert(time < 0.5, \"too \" + (if time > 0.2 then \"late\" else \"soon\"));");
    EXPECT_STOPPED("100%s of 3", "parameter Real p = 3; initial algorithm "
                                 "assert(p < 2, \"100%s of \" + String(p));");
    findings run = RUN("equation when time > 0.5 then assert(false, \"at \" + String(time), "
                       "AssertionLevel.warning); end when;");
    cr_expect_str_eq(run.warning, "at 0.5");
}

Test(checks, a_string_of_parameters_has_their_values) {
    findings run = RUN("parameter Integer n = 2; Boolean b = \"a\" + String(n) == \"a2\";");
    EXPECT_FIRST(run, "b", 1);
}

Test(checks, reinits_in_algorithms_take_turns) {
    findings run = RUN("Real total(start = 0), a(start = 1), b(start = 2), c(start = 3);"
                       "equation der(total) = 0; der(a) = 0; der(b) = 0; der(c) = 0; algorithm "
                       "for i in 1:4 loop when time > 0.5 then reinit(total, total + i); end when;"
                       "end for; when time > 0.5 then reinit(a, b); reinit(b, a); end when;"
                       "when time > 0.5 then reinit(c, b); reinit(b, c); end when;");
    EXPECT_LAST(run, "total", 10);
    EXPECT_LAST(run, "a", 2);
    EXPECT_LAST(run, "b", 3);
    EXPECT_LAST(run, "c", 1);
}

Test(checks, in_the_dialect_every_later_when_sees_a_reinit) {
    findings run = RUN("Real x; discrete Real seen; equation der(x) = 0; algorithm "
                       "when time > 0.5 then reinit(x, 3); end when;"
                       "when time > 0.5 then seen := x; end when;"
                       "annotation(experiment(MMO_Solver = QSS2));");
    EXPECT_LAST(run, "seen", 3);
}

Test(checks, reinits_in_equations_may_not_disagree) {
    const char *body = "parameter Real t = 0.75, to = 2; Real x; equation der(x) = 0;"
                       "when time > 0.5 then reinit(x, 1); end when;"
                       "when time > t then reinit(x, to); end when;";
    findings run = RUN(body);
    EXPECT_LAST(run, "x", 2);
    EXPECT_STOPPED("two reinits give x different values", body, .set = {"t", 0.5});
}

Test(checks, a_split_model_shows_values_from_any_part) {
    qd_system *system = read_model(
        "model m Real x[5000], y; equation der(x) = 1:5000; y = delay(time, x[4000] / 8000, 1);"
        "assert(time < 0.5, String(y) + \" \" + String(x[3000])); end m;");
    outcome run = simulate(system, settings_for("qss2", 1e-6, 1, "y"));
    cr_expect_not_null(strstr(run.error.message, "0.25 1500"), "%s", run.error.message);
    forget(&run);
    qd_system_free(system);
}
