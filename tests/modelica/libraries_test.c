/* Finding libraries, choosing among their versions, and the addresses of their resources. */
#include "flatten/libraries.h"
#include "support/faults.h"
#include "support/scratch.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(libraries, .init = enter_scratch, .fini = leave_scratch);

static const qd_modelica_options on_shelf = {.library_folders = (const char *[]){"shelf"},
                                             .library_folder_count = 1};

/* Also makes the folders. */
static void put(const char *path, const char *text) {
    char folder[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        (void)snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        (void)mkdir(folder, S_IRWXU);
    }
    write_text(path, text);
}

/* A library whose constant k tells it from the others. */
static void put_library(const char *path, const char *name, int k, const char *annotation) {
    char text[512];
    (void)snprintf(text, sizeof text, "package %s constant Real k = %d; annotation(%s); end %s;",
                   name, k, annotation, name);
    put(path, text);
}

static const char *here(const char *rest) {
    static char path[2 * PATH_MAX];
    char folder[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s", getcwd(folder, sizeof folder), rest);
    return path;
}

static double x_of(const char *path, const qd_modelica_options *options) {
    qd_error error;
    qd_system *system = qd_modelica_load(path, options, &error);
    cr_assert(system, "%s", error.message);
    outcome run = simulate_fully(system, settings_for("qss2", 1e-6, 1, "x"));
    double value = last_value(&run, 0);
    forget(&run);
    qd_system_free(system);
    return value;
}

static const char *model_with(const char *formula, const char *uses) {
    char text[512];
    (void)snprintf(text, sizeof text, "model m Real x = %s; annotation(uses(%s)); end m;", formula,
                   uses);
    put("mine/m.mo", text);
    return "mine/m.mo";
}

static double value_of(const char *formula, const char *uses) {
    return x_of(model_with(formula, uses), &on_shelf);
}

static void expect_refused(const char *path, const char *words) {
    qd_error error;
    cr_assert_null(qd_modelica_load(path, &on_shelf, &error));
    cr_expect(strstr(error.message, words), "%s", error.message);
}

static void put_versions(void) {
    put_library("shelf/A 1.2+maint.om/package.mo", "A", 12, "version = \"1.2\"");
    put_library("shelf/A 1.9.0.mo", "A", 19, "");
    put_library("shelf/clone/A/package.mo", "A", 110,
                "version = \"1.10\", conversion(noneFromVersion = \"1.9\", noneFromVersion = "
                "\"1.8\", from(version = \"1.0\", script = \"convert.mos\"))");
    put_library("shelf/A 1.10 Beta.mo", "A", -1, "");
}

Test(libraries, each_model_has_its_own_version) {
    put_versions();
    cr_expect_eq(value_of("A.k", "A(version = \"1.2.0\")"), 12);
    cr_expect_eq(value_of("A.k", "A(version = \"1.9\")"), 19);
    cr_expect_eq(value_of("A.k", "A(version = \"1.10 Beta\")"), -1);
    cr_expect_eq(value_of("A.k", "A(version = \"1.8\")"), 110);
    cr_expect_eq(value_of("A.k", ""), 110);
}

Test(libraries, an_unfit_version_is_taken_only_if_it_is_given) {
    put_versions();
    const char *path = model_with("A.k", "A(version = \"1.0\")");
    expect_refused(path, "the library A 1.0 is needed; found only");
    expect_refused(path, "qdevs library add URL [TAG]");
    qd_modelica_options given = {.libraries = (const char *[]){"shelf/A 1.9.0.mo"},
                                 .library_count = 1};
    cr_expect_eq(x_of(path, &given), 19);
    cr_expect_eq(value_of("7", "A(version = \"1.0\"), Absent(version = \"1\")"), 7);
}

Test(libraries, the_needs_of_a_library_count_too) {
    put_versions();
    put("shelf/B.mo",
        "package B constant Real k = A.k; annotation(uses(A(version = \"1.2\"))); end B;");
    cr_expect_eq(value_of("B.k", ""), 12);
    expect_refused(model_with("A.k + B.k", "A(version = \"1.9\")"), "'B' needs A 1.2, but");
    expect_refused(model_with("B.k", "A(version = \"1.9\")"), "also serves as the 1.2 of");
}

Test(libraries, a_stand_in_serves_the_library_that_it_uses) {
    put("shelf/A.mo", "package A constant Real k = S.k;"
                      "annotation(version = \"1\", uses(S(version = \"1\"))); end A;");
    put_library("shelf/S.mo", "S", 2,
                "version = \"2\", uses(A(version = \"2\")), conversion(noneFromVersion = \"1\")");
    cr_expect_eq(value_of("A.k", ""), 2);
}

Test(libraries, places_are_searched_in_their_order) {
    const char *places[] = {"home/.openmodelica/libraries/A.mo",
                            "home/.local/share/qdevs/libraries/A.mo", "path/A.mo", "mine/A.mo",
                            "shelf/A.mo"};
    setenv("HOME", here("home"), 1);
    setenv("MODELICAPATH", "absent::path", 1);
    unsetenv("XDG_DATA_HOME");
    unsetenv("OPENMODELICALIBRARY");
    cr_assert_eq(mkdir("shelf", S_IRWXU), 0);
    for (int i = 0; i < (int)QD_COUNT(places); i++) {
        put_library(places[i], "A", i, "");
        cr_expect_eq(value_of("A.k", "A(version = \"1\")"), i);
    }
}

Test(libraries, a_clone_that_is_one_package_has_its_name) {
    put_library("shelf/a-library v1/package.mo", "A", 3, "version = \"1\"");
    put("shelf/a-library v1/.git/HEAD", "");
    cr_expect_eq(value_of("A.k", "A(version = \"1\")"), 3);
}

Test(libraries, a_class_is_run_by_its_name_and_no_other_file_is_read) {
    put("shelf/A/package.mo", "package A package P model M Real x = 4; end M; end P; end A;");
    put("shelf/A/Broken.mo", "not Modelica");
    put("shelf/Broken.mo", "not Modelica");
    put("shelf/M.mo", "model M Real x = 5; end M;");
    cr_expect_eq(x_of("A.P.M", &on_shelf), 4);
    cr_expect_eq(x_of("M", &on_shelf), 5);
    qd_modelica_options by_end = on_shelf;
    by_end.model = "M";
    cr_expect_eq(x_of("A.P", &by_end), 4);
    expect_refused("A.P.N", "A.P holds no class 'N'");
    expect_refused("Z.M", "no such file, and no library 'Z'");
    expect_refused("Broken", "Broken.mo:1:1");
}

Test(libraries, the_built_in_one_serves_where_no_real_one_fits) {
    put("shelf/Modelica 4.1.0.mo",
        "package Modelica package Constants constant Real pi = 3; end Constants; end Modelica;");
    const char *pi = "floor(100 * Modelica.Constants.pi)";
    cr_expect_eq(value_of(pi, ""), 300);
    cr_expect_eq(value_of(pi, "Modelica(version = \"3.2.1\")"), 314);
    put("m.mo", "model m Modelica.SIunits.Mass x = 2; end m;");
    cr_expect_eq(x_of("m.mo", &on_shelf), 2);
    cr_assert_eq(remove("shelf/Modelica 4.1.0.mo"), 0);
    expect_refused("Modelica.Blocks.Examples.Filter", "ModelicaStandardLibrary v4.1.0");
    cr_expect_eq(value_of("Modelica.Constants.eps", ""), 0x1p-52);
}

Test(libraries, a_built_in_unit_has_its_bounds) {
    qd_system *system = read_model("model m parameter Modelica.Units.SI.MassFraction p = 2;"
                                   "Real x = p; end m;");
    outcome run = simulate(system, settings_for("qss2", 1e-6, 1, "x"));
    cr_expect(run.status != QD_OK && strstr(run.error.message, "max"), "%s", run.error.message);
    forget(&run);
    qd_system_free(system);
}

/* Or else the message. */
static const char *try_resolving(qd_flattener *f, const char *uri) {
    if (setjmp(f->reader.escape))
        return f->reader.error->message;
    f->place = f->at.clause = qd_read_classes(f, "m.mo", "model m end m;").place;
    return qd_resolve_uri(f, uri);
}

static void expect_resolves(const char *uri, const char *end) {
    qd_sources sources = {0};
    qd_error error;
    qd_flattener f = {.reader = {.sources = &sources, .error = &error}, .options = &on_shelf};
    const char *path = try_resolving(&f, uri);
    cr_expect(*end == '/' ? strcmp(path, end) == 0 : strstr(path, end) != NULL, "%s", path);
    qd_arena_free(&f.scratch);
    qd_reader_free(&f.reader);
    qd_sources_free(&sources);
}

Test(libraries, addresses_become_absolute_paths) {
    put_library("shelf/A 1/package.mo", "A", 1, "");
    put("shelf/A 1/Sub/package.mo", "within A; package Sub model M end M; end Sub;");
    put_library("shelf/B.mo", "B", 1, "");
    expect_resolves("modelica://A/Resources/a%20b.txt", here("shelf/A 1/Resources/a b.txt"));
    expect_resolves("Modelica://A.Sub.M/t.csv", here("shelf/A 1/Sub/t.csv"));
    expect_resolves("modelica://B/t.csv", here("shelf/t.csv"));
    expect_resolves("FILE:///data/t.csv", "/data/t.csv");
    expect_resolves("50%20.csv", here("50%20.csv"));
    expect_resolves("modelica://Z/t.csv", "the library 'Z', which is not there");
    expect_resolves("modelica://Modelica/t.csv", "qdevs library add https://");
}

Test(libraries, any_allocation_may_fail) {
    put_versions();
    const char *path = model_with("A.k", "A(version = \"1.8\")");
    for (long successes = 0, struck = 1; struck; successes++) {
        qd_flat flat = {0};
        qd_error error = {0};
        plant_fault(ALLOCATION, successes);
        qd_status status = qd_flatten(&flat, path, NULL, &on_shelf, &error);
        struck = fault_struck();
        qd_flat_free(&flat);
        cr_assert_eq(status, struck ? QD_NO_MEMORY : QD_OK, "%ld: %s", successes, error.message);
    }
}
