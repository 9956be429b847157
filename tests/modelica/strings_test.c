/* String variables that equations, algorithms and whens give. */
#include "support/trial.h"

#define EXPECT_STOPPED(words, ...) expect_failure((trial){.body = __VA_ARGS__}, QD_STOPPED, words)

Test(strings, an_equation_may_follow_the_use) {
    findings run =
        RUN("String a, b; Boolean same = b == \"on!\", before = a < \"on\";"
            "equation b = a + \"!\"; if time > 0.5 then a = \"on\"; else \"off\" = a; end if;");
    EXPECT_FIRST(run, "same", 0);
    EXPECT_LAST(run, "same", 1);
    EXPECT_FIRST(run, "before", 1);
    EXPECT_LAST(run, "before", 0);
    run = RUN("String a, b; Boolean same = b == \"x\"; equation a = \"x\"; a = b;");
    EXPECT_LAST(run, "same", 1);
}

Test(strings, a_when_steps_through_states) {
    findings run =
        RUN("String light(start = \"red\"); Integer greens(start = 0), changes(start = 0);"
            "equation when sample(0.05, 0.1) then light = if pre(light) == \"red\" then \"green\""
            " elseif pre(light) == \"green\" then \"amber\" else \"red\"; end when;"
            "when light == \"green\" then greens = pre(greens) + 1; end when;"
            "when change(light) then changes = pre(changes) + 1; end when;");
    EXPECT_LAST(run, "greens", 4);
    EXPECT_LAST(run, "changes", 10);
}

Test(strings, a_message_shows_the_present_text) {
    EXPECT_STOPPED(
        "mode late",
        "String mode(start = \"early\"); equation when time > 0.3 then mode = \"late\"; end when;"
        "assert(time < 0.5, \"mode \" + mode);");
    EXPECT_STOPPED("x is 1.5",
                   "String s; equation assert(time < 0.5, s); s = \"x is \" + String(3 * "
                   "time, significantDigits = 3);");
    EXPECT_STOPPED(
        "round 3",
        "String s; Integer n(start = 0); algorithm when sample(0.1, 0.1) then n := n + 1;"
        "s := \"round \" + String(n); assert(n < 3, s); end when;");
}

Test(strings, statements_see_what_those_before_them_have_given) {
    EXPECT_STOPPED(
        "at 0.5: 1, 2,",
        "String line; initial algorithm line := line + \"from \" + String(time); line := line + "
        "\".\";"
        "algorithm when time >= 0.5 then line := \"at \" + String(time) + \":\"; for i in 1:2 loop "
        "line := line + \" \" + String(2 * i * time) + \",\"; end for;"
        "if time > 0.2 then assert(false, line); end if; end when;");
}

Test(strings, an_algorithm_builds_one_up) {
    findings run = RUN("String s, words[2]; Boolean right = s == \"123+\"; algorithm s := \"\";"
                       "for i in 1:3 loop s := s + String(i); end for; words := {\"+\", \"-\"};"
                       "if time > 0.5 then s := s + words[1]; end if;");
    EXPECT_FIRST(run, "right", 0);
    EXPECT_LAST(run, "right", 1);
    run = RUN("String s; Boolean early = s == \"a.\", late = s == \"bc.\";"
              "algorithm s := if time > 0.3 then \"b\" else \"a\"; if time > 0.6 then s := s + "
              "\"c\"; end if; s := s + \".\";");
    EXPECT_FIRST(run, "early", 1);
    EXPECT_FIRST(run, "late", 0);
    EXPECT_LAST(run, "late", 1);
}

Test(strings, each_element_of_an_array_has_its_own) {
    findings run = RUN("model A parameter Real t; String s; equation s = if time > t then \"late\" "
                       "else \"early\"; end A;"
                       "A a[2](t = {0.5, 2}); Boolean same = a[1].s == a[2].s;");
    EXPECT_FIRST(run, "same", 1);
    EXPECT_LAST(run, "same", 0);
}

#define REPORTS                                                                                    \
    "function f input Real x; output Real y = x; protected String s = \"\"; algorithm "            \
    "if x > 2 then s := \"got \" + String(x); assert(false, s); end if;"

Test(strings, a_function_may_word_a_message_within_a_branch) {
    findings run = RUN(REPORTS "end f; Real y = f(time);");
    EXPECT_LAST(run, "y", 1);
    EXPECT_STOPPED("got 3", REPORTS "end f; Real y = f(time + 3);");
    EXPECT_REFUSED("whose numbers and wording both change",
                   REPORTS "assert(x < 1, s); end f; Real y = f(time);");
}

Test(strings, what_cannot_be_is_refused) {
    EXPECT_REFUSED("nothing gives the string 's' a value", "String s; Boolean b = s == \"\";");
    EXPECT_REFUSED("'s' needs a string, not a number", "String s; equation s = 1;");
    EXPECT_REFUSED("grows from one event to the next",
                   "String s; equation when sample(0, 1) then s = pre(s) + \"x\"; end when;");
    EXPECT_REFUSED(
        "whose numbers and wording both change",
        "String s; equation when time > 0.5 then s = String(time); end when; assert(time < 2, s);");
}
