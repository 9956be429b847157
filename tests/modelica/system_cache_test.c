/* Large systems that come from the cache. */
#include "support/scratch.h"
#include "support/trial.h"

#include <glob.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void set_up(void) {
    enter_scratch();
    char folder[PATH_MAX];
    cr_assert(getcwd(folder, sizeof folder));
    setenv("XDG_CACHE_HOME", folder, 1);
}

TestSuite(system_cache, .init = set_up, .fini = leave_scratch);

/* The inode of the one entry that is large enough to be a system, which is new each time that it is
 * written; or 0. */
static ino_t kept_system(char *path) {
    glob_t found = {0};
    ino_t inode = 0;
    (void)glob("qdevs/*.note", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct stat about;
        if (stat(found.gl_pathv[i], &about) == 0 && about.st_size > 100000) {
            inode = about.st_ino;
            (void)snprintf(path, PATH_MAX, "%s", found.gl_pathv[i]);
        }
    }
    globfree(&found);
    return inode;
}

#define LARGE "parameter Real ballast[50000] = fill(2, 50000);\n"

/* With a loop, a clock, a delay, a message and a port. */
static const char body[] =
    LARGE "parameter Real k = 1; output Real x(start = 1, fixed = true, nominal = 2);\n"
          "Real a, b, late = delay(x, 0.5); Integer n; equation\n"
          "a + b = x; a - b = ballast[7] * b; der(x) = -k * (a + b);\n"
          "when sample(0.1, 0.25) then n = pre(n) + 1; end when;\n"
          "assert(x < 3, \"too large\");";

Test(system_cache, a_system_runs_the_same_from_the_cache_and_a_damaged_one_is_made_anew) {
    char path[PATH_MAX];
    ino_t last = 0;
    for (int round = 0; round < 3; round++) {
        findings result = RUN(body, "dopri5", .set = {"k", 2});
        EXPECT_LAST(result, "x", exp(-2));
        EXPECT_LAST(result, "b", exp(-2) / 4);
        EXPECT_LAST(result, "late", exp(-1));
        EXPECT_LAST(result, "n", 4);
        ino_t inode = kept_system(path);
        cr_assert(inode != 0 && (inode == last) == (round == 1));
        last = inode;
        if (round == 1)
            cr_assert_eq(truncate(path, 200000), 0);
    }
    trial growing = {body, "dopri5", .set = {"k", -2}};
    expect_failure(growing, QD_STOPPED, "too large (m.mo:7)");
}

Test(system_cache, another_value_on_loading_makes_another_system) {
    for (int k = 1; k <= 2; k++) {
        findings result = RUN(LARGE "constant Real k = 0; Real x = k;", .set_on_loading = {"k", k});
        EXPECT_LAST(result, "x", k);
    }
}

Test(system_cache, a_model_that_reads_a_file_sees_it_change) {
    for (int k = 1; k <= 2; k++) {
        write_text("t.txt",
                   k == 1 ? "#1\ndouble t(2,2)\n0 1\n9 1\n" : "#1\ndouble t(2,2)\n0 2\n9 2\n");
        findings result =
            RUN(LARGE "class Curve extends ExternalObject; function constructor output Curve o;"
                      "protected Real t[1, 2] = [0, 0]; Integer columns[1] = {2};"
                      "external \"C\" o = ModelicaStandardTables_CombiTable1D_init2(\"t.txt\", "
                      "\"t\", t, 1, 2, columns, 1, 1, 2, false); end constructor;"
                      "function destructor input Curve o; external \"C\" "
                      "ModelicaStandardTables_CombiTable1D_close(o); end destructor; end Curve;"
                      "function at input Curve c; input Real u; output Real y; external \"C\" y = "
                      "ModelicaStandardTables_CombiTable1D_getValue(c, 1, u); end at;"
                      "Curve c = Curve(); Real x = at(c, time);");
        EXPECT_LAST(result, "x", k);
    }
}
