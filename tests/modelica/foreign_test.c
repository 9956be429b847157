/* A library's C sources, calls that are made while the model is read, records and FORTRAN. */
#include "support/scratch.h"
#include "support/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

TestSuite(foreign, .init = enter_scratch, .fini = leave_scratch);

static void write_sources(void) {
    cr_assert(mkdir("Resources", S_IRWXU) == 0 && mkdir("Resources/Source", S_IRWXU) == 0);
    write_text("Resources/Source/gain.h", "#define GAIN 2\n");
    write_text("Resources/Source/data.c", "#include \"gain.h\"\nconst double gain = GAIN;\n");
    write_text("Resources/Source/a_windows.c",
               "#include <windows.h>\nint other(void) { return 0; }");
    write_text("Resources/Source/scale.c",
               "extern const double gain;\nstatic int calls;\n"
               "double scale(double u)\n{ return gain * u + 100 * calls++; }\n");
    write_text("Resources/Source/lines.c",
               "#include <ModelicaUtilities.h>\n#include <stdio.h>\n"
               "int count(const char *name) { FILE *f = fopen(name, \"r\"); int n = 0;\n"
               "  if (!f) ModelicaFormatError(\"no %s\", name);\n"
               "  while (getc(f) != EOF) n++;\n  fclose(f); return n; }\n");
}

#define SCALE                                                                                      \
    "impure function scale input Real u; output Real y; external \"C\" "                           \
    "annotation(Library = \"NotBuilt\"); end scale; parameter Real p = scale(3); Real y = p;"

Test(foreign, only_the_sources_that_are_needed_are_compiled_and_edits_count) {
    write_sources();
    for (int i = 0; i < 2; i++) {
        findings run = RUN(SCALE);
        EXPECT_LAST(run, "y", 6);
    }
    write_text("Resources/Source/gain.h", "#define GAIN 5\n");
    findings run = RUN(SCALE);
    EXPECT_LAST(run, "y", 15);
}

Test(foreign, a_second_load_starts_no_compiler) {
    write_sources();
    write_text("cc", "#!/bin/sh\necho >> calls\nexec cc \"$@\"\n");
    cr_assert(chmod("cc", S_IRWXU) == 0 && setenv("CC", "./cc", 1) == 0);
    RUN(SCALE);
    cr_assert(remove("calls") == 0);
    findings run = RUN(SCALE);
    EXPECT_LAST(run, "y", 6);
    cr_expect(!exists("calls"));
}

Test(foreign, an_include_that_a_macro_names_is_not_cached) {
    for (int i = 1; i <= 2; i++) {
        write_text("f.h", i == 1 ? "int f(void) { return 1; }" : "int f(void) { return 2; }");
        findings run = RUN("function f output Integer n; external \"C\"; annotation(Include = "
                           "\"#define F <f.h>\n#include F\"); end f; Real y = f();");
        EXPECT_LAST(run, "y", i);
    }
}

#define COUNT                                                                                      \
    "impure function count input String name; output Integer n; external \"C\" "                   \
    "annotation(Library = \"NotBuilt\"); end count;"

Test(foreign, a_size_follows_from_a_file) {
    write_sources();
    write_text("abc", "abc");
    findings run =
        RUN(COUNT "parameter Integer n = count(\"abc\"); Real v[n] = ones(n), y = sum(v);");
    EXPECT_LAST(run, "y", 3);
    EXPECT_REFUSED("count failed: no xyz", COUNT "Real v[count(\"xyz\")];");
}

#define LENGTH                                                                                     \
    "function length input String s; output Integer n; external \"C\" "                            \
    "n = ModelicaStrings_length(s); end length;"
#define PICK                                                                                       \
    LENGTH "function pick input String s[:]; input Integer i; output String one, two[2];"          \
           "external \"C\" one = pick(s, i, two) annotation(Include = \"#include "                 \
           "<ModelicaUtilities.h>\nconst char *pick(const char **s, int i, const char **two) {"    \
           "if (i > 2) ModelicaError(\\\"too far\\\"); two[0] = s[0]; two[1] = \\\"four\\\";"      \
           "return ModelicaDuplicateString(s[i - 1]); }\"); end pick;"

Test(foreign, strings_as_results) {
    findings run = RUN(PICK "function f output Integer n; protected String a, b[2]; algorithm "
                            "(a, b) := pick({\"a\", \"bc\"}, 2);"
                            "n := 100 * length(a) + 10 * length(b[1]) + length(b[2]); end f;"
                            "Real y = f();");
    EXPECT_LAST(run, "y", 214);
    EXPECT_REFUSED("too far", PICK "Real y = length(pick({\"a\"}, 3));");
    EXPECT_REFUSED("a call that gives a string",
                   PICK "Real y = length(pick({\"a\"}, integer(time)));");
}

Test(foreign, a_string_cannot_come_of_what_the_run_changes) {
    EXPECT_REFUSED("cannot see what remove does to \"abc\"",
                   PICK "function remove input String name; external \"C\"; end remove;"
                        "function f output Integer n; algorithm remove(\"abc\");"
                        "n := length(pick({\"abc\"}, 1)); end f; Real y = f();");
}

Test(foreign, nothing_is_called_in_a_branch_that_is_ruled_out) {
    findings run = RUN(PICK "function f output Integer n = 0; algorithm while n == 0 loop "
                            "n := length(pick({\"a\"}, 3)); end while; end f;"
                            "parameter Boolean b = false; Real y = if b then f() else 7;");
    EXPECT_LAST(run, "y", 7);
}

Test(foreign, the_string_functions_of_the_standard_library) {
    findings run =
        RUN(LENGTH "function part input String s; input Integer a, b; output String t; external "
                   "\"C\" t = ModelicaStrings_substring(s, a, b); end part;"
                   "function order input String a, b; input Boolean c; output Integer n; external "
                   "\"C\" n = ModelicaStrings_compare(a, b, c); end order;"
                   "Real a = length(part(\"abcd\", 2, 9)), b = order(part(\"x.CSV\", 2, 5), "
                   "\".csv\", false), c = order(\"B\", \"a\", true);");
    EXPECT_LAST(run, "a", 3);
    EXPECT_LAST(run, "b", 2);
    EXPECT_LAST(run, "c", 1);
}

Test(foreign, records_go_as_structs) {
    findings run = RUN(
        "record P Integer n; Real x; end P; record Q Boolean b; P p; end Q;"
        "function f input Q q; output P p; output Q r; external \"C\" p = f(q, r) annotation("
        "Include = \"typedef struct { int n; double x; } P; typedef struct { int b; P p; } Q;"
        "P f(const Q *q, Q *r) { r->b = !q->b; r->p.x = q->p.n; return (P){7, 2 * q->p.x}; }\");"
        "end f; function g input Real u; output Real y; protected P p; Q r; algorithm "
        "(p, r) := f(Q(false, P(3, u))); y := if r.b then 100 * p.n + 10 * r.p.x + p.x else 0;"
        "end g; Real y = g(time);");
    EXPECT_LAST(run, "y", 732);
}

#define SOLVE(rows)                                                                                \
    "function solve input Real A[:, :], b[:]; output Real x[size(b, 1)] = b; output Integer info;" \
    "protected Real W[:, :] = A, work[64]; Integer m = " rows                                      \
    ", n = size(A, 2); String t = \"N\";"                                                          \
    "external \"FORTRAN 77\" DGELS(t, m, n, 1, W, size(A, 1), x, size(b, 1), work, 64, info) "     \
    "annotation(Library = \"lapack\"); end solve;"

Test(foreign, lapack_in_the_run_and_in_a_constant) {
    findings run = RUN(SOLVE(
        "size(A, 1)") "constant Real c[3] = solve([1, 2; 0, 1; 1, 0], {8, 3, 2});"
                      "Real x[3] = solve([1, 2; 0, 1; 1, 0], {2 + time, 1, time}), y = c[2];");
    EXPECT_LAST(run, "y", 3);
    EXPECT_FIRST(run, "x[1]", 0);
    EXPECT_LAST(run, "x[1]", 1);
    EXPECT_REFUSED("argument 2 of DGELS",
                   SOLVE("-1") "constant Real c[1] = solve([1], {1}); Real y = c[1];");
}

Test(foreign, a_when_takes_a_call_of_thousands_of_numbers) {
    findings run =
        RUN("function turn input Real a[:]; output Real b[size(a, 1)]; external \"C\" annotation("
            "Include = \"void turn(const double *a, size_t n, double *b, size_t m) {"
            "while (m--) b[m] = a[n - 1 - m]; }\"); end turn;"
            "function f input Real u; output Real y; protected Real b[2100] = turn(u * (1:2100));"
            "algorithm y := b[2] + b[2100]; end f;"
            "discrete Real y; equation when sample(0.25, 0.5) then y = f(time); end when;");
    EXPECT_LAST(run, "y", 0.75 * 2100);
}

Test(foreign, a_constant_handle_waits_for_the_call_that_sets_it_up) {
    findings run = RUN(
        "function put input Real u; external \"C\" annotation(Include = \"static double kept;"
        "void put(double u) { kept = u; } double get(int id) { return id * kept; }\"); end put;"
        "impure function get input Integer id; output Real y; external \"C\" annotation(Include = "
        "\"\"); end get; function open input Real u; output Integer id = 2; algorithm put(u); end "
        "open;"
        "parameter Real seed(fixed = false); parameter Integer id(fixed = false); discrete Real y;"
        "initial equation seed = 21; id = open(seed);"
        "equation when initial() then y = get(id); end when;");
    EXPECT_LAST(run, "y", 42);
}

#define BOXED                                                                                      \
    "class Box extends ExternalObject; function constructor input Real u; output Box b; external " \
    "\"C\" b = box(u) annotation(Include = \"#include <stdlib.h>\nvoid *box(double u) { double "   \
    "*b = malloc(8); *b = u; return b; } double unbox(void *b) { return *(double *)b; }\"); end "  \
    "constructor; function destructor input Box b; external \"C\" free(b) annotation(Include = "   \
    "\"\"); end destructor; end Box; function unbox input Box b; output Real y; external \"C\" "   \
    "annotation(Include = \"\"); end unbox; function f input Real u; output Real y; protected "    \
    "Box b = Box(u); algorithm y := unbox(b); end f;"

Test(foreign, a_function_of_parameters_may_have_an_object) {
    findings run = RUN(BOXED "parameter Real p = 3; Real y = f(p) + time * f(4);");
    EXPECT_LAST(run, "y", 7);
    EXPECT_REFUSED("called during the run", BOXED "Real y = f(time);");
}
