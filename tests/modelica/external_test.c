#include "support/every_family.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

Test(external, a_function_of_the_c_library) {
    expect_end(
        read_model("model m function erf input Real u; output Real y; external \"C\"; end erf;"
                   "Real x; equation der(x) = erf(time); end m;"),
        "x", 2, 2 * erf(2) + (exp(-4) - 1) / sqrt(M_PI), 1e-5);
}

#define CUBE                                                                                       \
    "function cube input Real u; output Real y; external \"C\" y = step(u) "                       \
    "annotation(Include = \"double step(double u) { return u * u * u; }\"); end cube;"

Test(external, in_parameters_conditions_and_loops) {
    expect_end(
        read_model(
            "model m " CUBE "parameter Real p = cube(2); Real y; discrete Real hit;"
            "equation y + cube(y) = time; when cube(y) > p then hit = time; end when; end m;"),
        "hit", 20, 10, 1e-6);
}

Test(external, in_a_steady_start) {
    expect_end(read_model("model m " CUBE "Real x(start = 1); initial equation der(x) = 0;"
                          "equation der(x) = 27 - cube(x); end m;"),
               "x", 1e-3, 3, 1e-6);
}

Test(external, arrays_strings_and_several_outputs) {
    expect_end(
        read_model(
            "model m function f input Real a[:]; input Integer k; input String s; output Real b[2];"
            "output Integer c; external \"C\" annotation(Include = \"size_t strlen(const char *);\n"
            "void f(const double *a, size_t n, int k, const char *s, double *b, size_t m, int *c) {"
            "b[0] = a[n - 1] * k; b[m - 1] = a[0]; *c = strlen(s); }\"); end f;"
            "Real b[2], x; Real c; equation (b, c) = f({1, 2, time}, 4, \"\\\"); ?\\\\\");"
            "der(x) = b[1] + b[2] + c; end m;"),
        "x", 1, 2 + 1 + 6, 1e-6);
}

Test(external, parts_of_outputs_go_by_address) {
    expect_end(
        read_model("model m record R Real s; Integer n; Real v[2]; end R; function f input Real u; "
                   "input Integer k; output R r; output Real w[4]; external \"C\" w[4] = "
                   "f(u, r.s, r.n, r.v, w[1:2], w[k]) annotation(Include = \"double f(double u, "
                   "double *s, "
                   "int *n, double *v, double *w, double *z) { *s = u; *n = 2; v[1] = 4; w[1] = 8; "
                   "*z = 16; return 32; }\"); end f; function g input Real u; input Integer k; "
                   "output Real y; "
                   "protected R r; Real w[4]; algorithm (r, w) := f(u, k); "
                   "y := r.s + r.n + r.v[2] + w[2] + w[3] + w[4]; end g; parameter Integer k = 3; "
                   "Real x; equation der(x) = g(time, k); end m;"),
        "x", 1, 62.5, 1e-6);
}

Test(external, protected_variables_go_by_address_and_constants_by_value) {
    expect_end(
        read_model("model m function f input Real u; output Real y; protected Integer n = 2; "
                   "Real work[5000]; constant Real c = 3; external \"C\" y = f(u, n, work, c) "
                   "annotation(Include = \"double f(double u, int *n, double *work, double c) { "
                   "work[4999] += u; return ++*n * c * work[4999]; }\"); end f; "
                   "Real x; equation der(x) = f(time); end m;"),
        "x", 2, 18, 1e-6);
}

Test(external, a_branch_not_taken_makes_no_call) {
    expect_end(
        read_model("model m function f input Real u; output Real y; external \"C\" annotation("
                   "Include = \"double f(double u) { if (u < 0.5) __builtin_trap(); return 1; }\");"
                   "end f; Real x; equation der(x) = if time > 1 then f(time) else 0; end m;"),
        "x", 3, 2, 1e-6);
}

Test(external, a_when_calls_once_each_time) {
    qd_system *system = read_model(
        "model m impure function next output Real y; external \"C\" annotation("
        "Include = \"double next(void) { static int n; return ++n; }\"); end next; discrete Real a;"
        "algorithm when sample(1, 1) then a := 100 * next() + next(); end when; end m;");
    outcome run = simulate_fully(system, settings_for("qss2", 1e-6, 3.5, "a"));
    cr_expect_eq(last_value(&run, 0), 506);
    forget(&run);
    qd_system_free(system);
}

Test(external, one_call_gives_all_outputs) {
    expect_end(
        read_model(
            "model m impure function next output Real a, b; external \"C\" annotation("
            "Include = \"void next(double *a, double *b) { static int n; *a = *b = ++n; }\");"
            "end next; discrete Real a, b; Real x; equation der(x) = a - b + 1;"
            "when sample(1, 1) then (a, b) = next(); end when; end m;"),
        "x", 3.5, 3.5, 1e-6);
}

Test(external, a_string_shows_the_values_of_the_run) {
    expect_end(read_model("model m function atof input String s; output Real y; external \"C\";"
                          "end atof; discrete Real y; equation when time > 0.25 then "
                          "y = atof(String(time) + \"e2\"); end when; end m;"),
               "y", 1, 25, 0);
}

#define GAIN                                                                                       \
    "class Gain extends ExternalObject;"                                                           \
    "function constructor input Real k; output Gain g; external \"C\" g = make(k) annotation("     \
    "Include = \"#include \\\"gain.c\\\"\"); end constructor;"                                     \
    "function destructor input Gain g; external \"C\" drop(g); end destructor; end Gain;"          \
    "function apply input Gain g; input Real u; output Real y; external \"C\"; end apply;"

static void write_gain(void) {
    write_text("gain.c",
               "#include <stdio.h>\n#include <stdlib.h>\n#include \"ModelicaUtilities.h\"\n"
               "void *make(double k) { double *g = malloc(sizeof k); *g = k; return g; }"
               "void drop(void *g) { FILE *log = fopen(\"log\", \"a\"); fputc('x', log);"
               "  fclose(log); free(g); }"
               "double apply(void *g, double u) { if (u > 2) ModelicaError(\"\");"
               "  return *(double *)g * u; }");
}

Test(external, an_object_follows_its_parameters, .init = enter_scratch, .fini = leave_scratch) {
    write_gain();
    qd_system *system =
        read_model("model m " GAIN "parameter Real k = 3; Gain a = Gain(k), b = Gain(k);"
                   "Real x; equation der(x) = apply(a, time) + apply(b, 1); end m;");
    qd_settings settings = settings_for("auto", 1e-8, 1, "x");
    settings.assignments = &(qd_assignment){"k", 4};
    for (size_t count = 0; count < 2; count++) {
        settings.assignment_count = count;
        outcome run = simulate_fully(system, settings);
        cr_expect_float_eq(last_value(&run, 0), count ? 6 : 4.5, 1e-6);
        cr_expect_str_eq(text_of("log"), count ? "xxxx" : "xx");
        forget(&run);
    }
    qd_system_free(system);
}

Test(external, an_error_stops_the_run, .init = enter_scratch, .fini = leave_scratch) {
    write_gain();
    qd_system *system = read_model("model m " GAIN "Gain a = Gain(1); discrete Real y; equation "
                                   "when sample(0, 1) then y = apply(a, time); end when; end m;");
    outcome run = simulate(system, settings_for("auto", 1e-6, 5, "y"));
    cr_expect(run.status == QD_STOPPED && strstr(run.error.message, "t = 3,"), "%s",
              run.error.message);
    forget(&run);
    qd_system_free(system);
}

Test(external, files_are_found_within_the_package, .init = enter_scratch, .fini = leave_scratch) {
    cr_assert(mkdir("Top", S_IRWXU) == 0 && mkdir("Top/Inner", S_IRWXU) == 0 &&
              mkdir("Top/Inner/c code", S_IRWXU) == 0);
    write_text("Top/package.mo", "package Top end Top;");
    write_text("Top/Inner/c code/twice.c", "double twice(double u) { return 2 * u; }");
    write_text(
        "Top/Inner/package.mo",
        "within Top; package Inner function twice input Real u; output Real y; external \"C\" "
        "annotation(Include = \"#include \\\"twice.c\\\"\", Library = \"m\","
        "IncludeDirectory = \"modelica://Top.Inner/c code\"); end twice;"
        "model M Real x; equation der(x) = twice(time); end M; end Inner;");
    qd_error error;
    qd_system *system =
        qd_modelica_load("Top", &(qd_modelica_options){.model = "Top.Inner.M"}, &error);
    cr_assert_not_null(system, "%s", error.message);
    expect_end(system, "x", 3, 9, 1e-5);
}

static void expect_refusal(const char *text, const char *words) {
    qd_error error;
    cr_assert_null(qd_modelica_read("m.mo", text, NULL, &error));
    cr_expect(error.status == QD_REFUSED && strstr(error.message, "m.mo:2:") &&
                  strstr(error.message, words),
              "%s", error.message);
}

Test(external, faults_are_refused_at_the_clause) {
    expect_refusal(
        "model m function absent input Real u; output Real y;\nexternal \"C\"; end absent;"
        "Real x = absent(time); end m;",
        "absent");
    expect_refusal(
        "model m function f input Real u; output Real y;\nexternal \"C\" y = 'a();b'(u); end f;"
        "Real x = f(time); end m;",
        "not the name of a C function");
    expect_refusal("model m function f input Real u; output Real y;\nexternal \"Pascal\"; end f;"
                   "Real x = f(time); end m;",
                   "other than C");
    expect_refusal("model m " GAIN "\nGain a; Real x = apply(a, time); end m;", "constructor");
    expect_refusal("model m " GAIN "\nReal x = apply(1, time); end m;", "is no number");
}

static outcome draw(const qd_system *system, const char *method, uint64_t seed) {
    qd_settings settings = settings_for(method, 1e-6, 1, "first,later,square");
    settings.seed = seed;
    return simulate_fully(system, settings);
}

Test(external, random_numbers_follow_the_seed_and_not_the_method) {
    qd_system *system = read_model(
        "model m import math; constant Integer n = 1000; parameter Real p[n];"
        "Real first = sum(p) / n; discrete Real later, square; initial algorithm "
        "for i in 1:n loop p[i] := rand(4); end for; algorithm when sample(0.001, 0.001) then "
        "later := later + exponential(3) / n; square := square + normal(2) ^ 2 / n; end when; end "
        "m;");
    outcome runs[] = {draw(system, "qss2", 1), draw(system, "cvode-bdf", 1),
                      draw(system, "qss2", 2)};
    const double means[] = {2, 3, 4}, deviations[] = {4 / sqrt(12), 3, 4 * M_SQRT2};
    for (size_t k = 0; k < 3; k++) {
        cr_expect_float_eq(last_value(&runs[0], k), means[k], 4 * deviations[k] / sqrt(1000));
        cr_expect_eq(last_value(&runs[0], k), last_value(&runs[1], k));
        cr_expect_neq(last_value(&runs[0], k), last_value(&runs[2], k));
    }
    for (size_t i = 0; i < 3; i++)
        forget(&runs[i]);
    qd_system_free(system);
}
