/* The text of a model: tokens, grammar, messages and limits. */
#include "support/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static qd_error refusal_of(const char *text) {
    qd_error error = {0};
    qd_system *system = qd_modelica_read("m.mo", text, NULL, &error);
    cr_expect_null(system, "accepted: %.80s", text);
    cr_expect_eq(error.status, QD_REFUSED);
    qd_system_free(system);
    return error;
}

static char *nested(const char *front, const char *open, const char *middle, const char *close,
                    size_t count) {
    char *text =
        malloc(strlen(front) + count * (strlen(open) + strlen(close)) + strlen(middle) + 2);
    char *end = stpcpy(text, front);
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, open);
    end = stpcpy(end, middle);
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, close);
    stpcpy(end, ";");
    return text;
}

Test(syntax, operators_bind_as_the_specification_says) {
    findings run = RUN("Real a = -2 ^ 2, b = 2 - 3 - 4, c = 24 / 4 / 2, d = 2 * -3, e = 2 ^ -1;"
                       "Real f = 1 + 2 * 3 ^ 2, g = 1.e1 + .5 + 2E-1 + 3.;"
                       "Boolean h = not 1 > 2 and false or true, k = not true and false;"
                       "Real p = if false then 1 elseif true then 2 else 3 + 4;");
    EXPECT_FIRST(run, "a", -4);
    EXPECT_FIRST(run, "b", -5);
    EXPECT_FIRST(run, "c", 3);
    EXPECT_FIRST(run, "d", -6);
    EXPECT_FIRST(run, "e", 0.5);
    EXPECT_FIRST(run, "f", 19);
    EXPECT_FIRST(run, "g", 13.7);
    EXPECT_FIRST(run, "h", 1);
    EXPECT_FIRST(run, "k", 0);
    EXPECT_FIRST(run, "p", 2);
}

Test(syntax, a_message_has_the_place_the_line_and_a_caret) {
    cr_expect_str_eq(refusal_of("model m\n\tReal x \"é\", y = (1;\nend m;").message,
                     "m.mo:2:20: error: expected ')' before ';'\n"
                     "   Real x \"é\", y = (1;\n"
                     "                     ^");
}

Test(syntax, common_slips_are_named) {
    EXPECT_REFUSED("m.mo:2:7: error: expected ';'", "Real x\nReal y;");
    EXPECT_REFUSED("assigns with ':='", "Real x; algorithm x = 1;");
    EXPECT_REFUSED("written with '='", "Real x; equation x := 1;");
    EXPECT_REFUSED("after the word 'equation'", "Real x; der(x) = 1;");
    EXPECT_REFUSED("expected 'end when'", "equation when time > 1 then end if;");
    EXPECT_REFUSED("needs parentheses", "Real x = 2 ^ 3 ^ 2;");
    EXPECT_REFUSED("already declared at m.mo:2", "Real x;\nReal x;");
    EXPECT_REFUSED("comment never ends", "/* Real x;");
    EXPECT_REFUSED("string never ends", "Real x \"oops;");
    EXPECT_REFUSED("too large", "Real x = 1e999;");
    cr_expect(strstr(refusal_of("model m end n;").message, "the name of the class, 'm'"));
    cr_expect(strstr(refusal_of("").message, "no model"));
}

Test(syntax, files_from_any_editor_read_alike) {
    const char *texts[] = {
        "model m\n Real x(unit = \"°C\") = 1 \"a\nb\"; // é\nend m;\n",
        "\xEF\xBB\xBFmodel\u00A0m\r\n\tReal x(unit = \"°C\") = 1 \"a\r\nb\"; // é\r\nend m;",
        "model m\r Real x(unit = \"°C\") = 1 \"a\\n\" + \"b\"; // \xE9\rend m;\r",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        qd_error error;
        qd_system *system = qd_modelica_read("m.mo", texts[i], NULL, &error);
        cr_assert(system, "%s", error.message);
        cr_expect_str_eq(qd_system_variable(system, 0)->unit, "°C");
        cr_expect_str_eq(qd_system_variable(system, 0)->description, "a\nb");
        qd_system_free(system);
    }
}

Test(syntax, a_string_in_another_encoding_is_refused_at_its_place) {
    qd_error error;
    cr_assert_null(
        qd_modelica_read("m.mo", "model m\nReal x(unit = \"\260C\") = 1; end m;", NULL, &error));
    cr_expect(strstr(error.message, "m.mo:2:16") && strstr(error.message, "not UTF-8"), "%s",
              error.message);
}

Test(syntax, a_quoted_name_is_only_a_name) {
    findings run = RUN("Real 'x*/\"; %s'(start = 1); equation der('x*/\"; %s') = 2;");
    EXPECT_LAST(run, "'x*/\"; %s'", 3);
}

Test(syntax, what_is_not_used_does_no_harm) {
    findings run =
        RUN("connector Port stream Real h; end Port; expandable connector Bus end Bus;"
            "operator record Z Real re; encapsulated operator '+' end '+'; end Z;"
            "model Odd extends Nowhere(redeclare package P = Q(a = {1, 2}), break r);"
            "  inner outer replaceable A.B c constrainedby A.C(d = 1) \"c\";"
            "  redeclare model extends Base(k = 2) end Base; function g = der(f, x);"
            "equation y = h(function g(a = 1), 2); when Clock(0.1) then end when; end Odd;"
            "Real x = 1 annotation(Placement(t(extent = {{-1, 1}, {2, 2}})), __V = (a[_d], [1:n]));"
            "annotation(Icon(graphics = {Text(s = DynamicSelect(\"a\", b))}));");
    EXPECT_FIRST(run, "x", 1);
}

Test(syntax, what_is_unsupported_is_refused_by_name) {
    EXPECT_REFUSED("'spatialDistribution' is not", "Real x = spatialDistribution(0, 0, 0, true);");
    EXPECT_REFUSED("'break' in a modifier is not",
                   "model A Real x = 1; end A; extends A(break x);");
    EXPECT_REFUSED("the library Modelica is needed",
                   "Modelica.Electrical.Analog.Basic.Resistor r;");
}

Test(syntax, limits_are_stated) {
    char *deep = nested("Real x = ", "(", "1", ")", 100000);
    EXPECT_REFUSED("limit of 500 levels", deep);
    free(deep);
    EXPECT_REFUSED("limit of 20000000 elements", "Real x[5000, 5000];");
    EXPECT_REFUSED("limit of 8 dimensions", "Real x[1, 1, 1, 1, 1, 1, 1, 1, 1];");
    EXPECT_REFUSED("limit of 20000000 numbers", "Real x = sum(i for i in 1:1e12);");
    EXPECT_REFUSED("contain itself", "model A A a; end A; A a;");
    EXPECT_REFUSED("extends itself", "model A extends B; end A; model B extends A; end B; A a;");
    EXPECT_REFUSED("limit of 2000 levels",
                   "function f input Real x; output Real y = f(x + 1); end f; Real x = f(1);");
    EXPECT_REFUSED("never end", "function f output Real y; algorithm while true loop end while;"
                                "end f; Real x = f();");
}

Test(syntax, a_long_sum_is_no_nesting) {
    char *sum = nested("Real x = ", "", "time", " + time", 9999);
    findings run = RUN(sum);
    EXPECT_LAST(run, "x", 10000);
    free(sum);
}
