/* The standard tables, through a library of our own that declares their C functions. */
#include "support/every_family.h"
#include "support/scratch.h"
#include "support/trial.h"

#include <math.h>
#include <stdio.h>

TestSuite(tables, .init = enter_scratch, .fini = leave_scratch);

#define OBJECT(Name, Kind, inputs, arguments)                                                      \
    "class " Name " extends ExternalObject; function constructor input Real t[:, :] = [0, 0];"     \
    "input Integer kind = 1, beyond = 2, header = 0;"                                              \
    "input String file = \"NoName\", name = \"NoName\", delimiter = \",\";" inputs "output " Name  \
    " o; external \"C\" o = ModelicaStandardTables_" Kind                                          \
    "_init3(file, name, t, size(t, 1), size(t, 2), " arguments ", false, delimiter, header);"      \
    "end constructor; function destructor input " Name " o; external \"C\" "                       \
    "ModelicaStandardTables_" Kind "_close(o); end destructor; end " Name ";"

#define CURVE                                                                                      \
    OBJECT("Curve", "CombiTable1D", "", "{2}, 1, kind, beyond")                                    \
    "function at input Curve c; input Real u; output Real y; external \"C\" "                      \
    "y = ModelicaStandardTables_CombiTable1D_getValue(c, 1, u); end at;"

#define SURFACE                                                                                    \
    OBJECT("Surface", "CombiTable2D", "", "kind, beyond")                                          \
    "function at input Surface s; input Real u, v; output Real y; external \"C\" "                 \
    "y = ModelicaStandardTables_CombiTable2D_getValue(s, u, v); end at;"

/* Gives y, and counts its events. */
#define OF_TIME(arguments, scale)                                                                  \
    OBJECT("Course", "CombiTimeTable",                                                             \
           "input Real start = -1e9, shift = 0; input Integer events = 1;",                        \
           "start, {2}, 1, kind, beyond, shift, events")                                           \
    "function at input Course c; input Real t, next; output Real y; external \"C\" "               \
    "y = ModelicaStandardTables_CombiTimeTable_getValue(c, 1, t, next, next); end at;"             \
    "function after input Course c; input Real t; output Real y; external \"C\" "                  \
    "y = ModelicaStandardTables_CombiTimeTable_nextTimeEvent(c, t); end after;"                    \
    "Course c = Course(" arguments "); discrete Real next(start = 0, fixed = true);"               \
    "Integer count(start = -1, fixed = true); Real y = at(c, time / " scale ", next), x;"          \
    "equation der(x) = y; when {time >= pre(next) * " scale ", initial()} then "                   \
    "next = after(c, time / " scale "); count = pre(count) + 1; end when;"

#define POINTS "[0, 0; 1, 2; 2.5, 3; 3, 1; 5, 1.5; 6, 4]"

static void expect_integral(const char *body, double stop, double value) {
    qd_error error;
    qd_system *system = read_body(body, &error);
    cr_assert_not_null(system, "%s", error.message);
    expect_end(system, "x", stop, value, 1e-4);
}

/* The values are those of SciPy's Akima1DInterpolator and PchipInterpolator. */
Test(tables, splines_agree_with_scipy) {
    findings run = RUN(CURVE "Curve a = Curve(" POINTS ", 2), b = Curve(" POINTS ", 4);"
                             "Real p = at(a, 0.4 + 5.1 * time), q = at(b, 2.2 + 1.8 * time);");
    EXPECT_FIRST(run, "p", 0.9244444444444445);
    EXPECT_LAST(run, "p", 2.512019230769231);
    EXPECT_FIRST(run, "q", 2.9456551724137934);
    EXPECT_LAST(run, "q", 1.125);
    expect_integral(CURVE "Curve a = Curve(" POINTS ", 2); Real x; equation der(x) = at(a, time);",
                    6, 10.388030766173937);
}

Test(tables, steffen_keeps_a_parabola_and_modified_akima_a_plateau) {
    findings run = RUN(CURVE "Curve a = Curve([1, 1; 2, 4; 4, 16; 5, 25], 5);"
                             "Curve b = Curve([0, 0; 1, 1; 2, 2; 3, 2; 4, 2; 5, 2], 6);"
                             "Real p = at(a, 2.5 + time), q = at(b, 2.5 + time);");
    EXPECT_FIRST(run, "p", 2.5 * 2.5);
    EXPECT_FIRST(run, "q", 2);
}

Test(tables, index_reduction_differentiates_a_table) {
    findings run = RUN(CURVE "Curve a = Curve(" POINTS ", 2); Real x, v;"
                             "equation x = at(a, 0.4 + 1.8 * time); der(x) = v;");
    EXPECT_FIRST(run, "v", 1.8 * 2.0148148148148146);
    EXPECT_LAST(run, "v", 1.8 * 0.01967938087341045);
}

Test(tables, no_method_steps_over_a_narrow_peak) {
    expect_integral(CURVE "Curve a = Curve([0, 0; 0.6, 0; 0.60001, 1e5; 0.60002, 0; 1, 0]);"
                          "Real x; equation der(x) = at(a, time);",
                    1, 1);
}

Test(tables, extrapolations) {
    findings run = RUN(CURVE "parameter Real t[:, 2] = [0, 1; 1, 3; 2, 2];"
                             "Curve a = Curve(t, 1, 1), b = Curve(t, 1, 2), c = Curve(t, 1, 3),"
                             "d = Curve(t, 3, 3); Real u = 6 * time - 1.5;"
                             "Real p = at(a, u), q = at(b, u), r = at(c, u), s = at(d, u);");
    const char *names[] = {"p", "q", "r", "s"};
    const double first[] = {1, -2, 2, 1}, last[] = {2, -0.5, 2, 1};
    for (int i = 0; i < 4; i++) {
        EXPECT_FIRST(run, names[i], first[i]);
        EXPECT_LAST(run, names[i], last[i]);
    }
    expect_failure(
        (trial){.body = CURVE "Curve a = Curve([0, 0; 0.5, 1], 1, 4); Real y = at(a, time);"},
        QD_STOPPED, "allows no extrapolation");
}

#define WITH_PARAMETER                                                                             \
    CURVE "parameter Real p = 1; Curve a = Curve([0, 0; p, 1; 4, 4], 1); Real y = at(a, time);"

Test(tables, entries_stay_parameters_and_are_checked) {
    findings run = RUN(WITH_PARAMETER, .set = {"p", 2});
    EXPECT_LAST(run, "y", 0.5);
    expect_failure((trial){.body = WITH_PARAMETER, .set = {"p", 5}}, QD_STOPPED,
                   "row 3 must start");
    EXPECT_REFUSED("row 2 must start", CURVE "Curve a = Curve([1, 0; 1, 1]);");
}

/* Akima's surface is exact for u^2 v, on an even grid. */
Test(tables, surfaces) {
    findings run = RUN(
        SURFACE
        "parameter Real t[:, :] = [0, 0, 1, 2; 0, 0, 0, 0; 1, 0, 1, 2; 2, 0, 4, 8; 3, 0, 9, 18];"
        "Surface a = Surface(t, 1), b = Surface(t, 2), c = Surface(t, 3, 1);"
        "Real u = 1.5 + time, v = 0.5 + 2 * time;"
        "Real p = at(a, u, v), q = at(b, u, v), r = at(c, u, v);");
    EXPECT_FIRST(run, "p", 2.5 * 0.5);
    EXPECT_LAST(run, "p", 6.5 * 2.5);
    EXPECT_FIRST(run, "q", 1.5 * 1.5 * 0.5);
    EXPECT_LAST(run, "q", 2.5 * 2.5 * 2.5);
    EXPECT_LAST(run, "r", 8);
}

#define SAW "[0, 0; 1, 1; 2, 2; 2, -1; 3, 0]"

Test(tables, a_table_of_time_jumps_and_repeats) {
    expect_integral(OF_TIME(SAW ", 1, 3", "0.1"), 3, 1.5);
    expect_integral(OF_TIME(SAW ", 1, 3, events = 2", "0.1"), 3, 1.5);
    expect_integral(OF_TIME(SAW ", 3, 1, start = 1.5, shift = 0.25", "1"), 4, 0.75 - 1);
}

Test(tables, events_come_as_they_are_asked_for) {
    findings all = RUN(OF_TIME(SAW, "1"), .stop = 4),
             jumps = RUN(OF_TIME(SAW ", events = 2", "1"), .stop = 4),
             ends = RUN(OF_TIME(SAW ", events = 3", "1"), .stop = 4);
    EXPECT_LAST(all, "count", 3);
    EXPECT_LAST(jumps, "count", 2);
    EXPECT_LAST(ends, "count", 1);
    EXPECT_LAST(ends, "y", 1);
}

Test(tables, round_off_from_a_distant_start_loses_no_event) {
    EACH_METHOD (method) {
        findings run = RUN(OF_TIME("[1e-3, 0; 2e-3, 1; 3e-3, 5; 7e-3, 2], 1, 1", "0.3"), *method,
                           .start = -1000.1);
        EXPECT_LAST(run, "count", 4);
        EXPECT_LAST(run, "y", 2);
    }
}

#define FROM(file, options)                                                                        \
    CURVE "Curve a = Curve(file = \"" file "\", name = \"t\"" options "); Real y = at(a, time);"

Test(tables, files_as_people_save_them) {
    write_text("a.txt", "\xef\xbb\xbf#1\r\ndouble tt(1,2)\r\n7 7\r\n\r\nfloat t (2, 2) # two\r\n"
                        "0,\t1;\r\n# between\r\n2\r\n0.5D1");
    write_text("a.CSV", "Title\n\"t [s]\";y\r\n0; 1;\r\n;;\r\n\"2\";5e0;\r\n\r\n");
    /* Version 4: the type, the sizes, the name, and the numbers by columns. */
    FILE *file = fopen("a.mat", "we");
    cr_assert(file && fwrite((int32_t[]){0, 2, 2, 0, 2}, 4, 5, file) == 5 &&
              fwrite("t", 1, 2, file) == 2 && fwrite((double[]){0, 2, 1, 5}, 8, 4, file) == 4 &&
              fclose(file) == 0);
    const char *bodies[] = {FROM("a.txt", ""), FROM("a.mat", ""),
                            FROM("a.CSV", ", delimiter = \";\", header = 2")};
    for (int i = 0; i < 3; i++) {
        findings run = RUN(bodies[i]);
        EXPECT_LAST(run, "y", 3);
    }
}

Test(tables, faults_in_files_are_refused_at_their_lines) {
    static const char *const cases[][3] = {
        {"a.txt", "#1\ndouble u(1,2)\n0 1\n", "has no table \"t\""},
        {"a.txt", "#1\ndouble t(3,2)\n0 1\n1 2\n",
         "a.txt:2: \"t\" is declared with 3 rows, and has 2"},
        {"a.txt", "#1\ndouble t(1,2)\n0 1\n1 2\n", "a.txt:4: \"t\" has more than"},
        {"a.txt", "#1\ndouble t(2,2)\n0 1,5\n1 2\n", "a.txt:3: row 1"},
        {"a.txt", "#1\ndouble t(2,2)\n0 1\n1 NaN\n", "a.txt:4: \"NaN\""},
        {"a.csv", "t,y\n0,1\n", "nHeaderLines"},
        {"a.csv", "0,1\n#N/A,2\n", "a.csv:2: \"#N/A\""},
        {"a.csv", "0;1,5\n", "delimiter"},
        {"a.csv", "0,1,2\n1,,2\n", "a.csv:2: column 2 is empty"},
        {"a.csv", "0,1\n1,2,3\n", "a.csv:2: this row has 3"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_text(cases[i][0], cases[i][1]);
        EXPECT_REFUSED(cases[i][2], cases[i][0][2] == 't' ? FROM("a.txt", "") : FROM("a.csv", ""));
    }
    EXPECT_REFUSED("cannot read", FROM("none.mat", ""));
}
