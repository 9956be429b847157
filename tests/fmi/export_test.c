#include "import/run.h"
#include "support/scratch.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <math.h>
#include <qdevs/fmu.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(fmu_export, .init = enter_scratch, .fini = leave_scratch);

static const char lag[] = "model Lag\n"
                          "  parameter Real tau(unit = \"s\") = 1 \"a <time> & \\\"more\\\"\";\n"
                          "  parameter Real k = 1 / tau, period = 0.25, level = 0.1;\n"
                          "  input Real u(start = 0);\n"
                          "  output Real x(start = 1, fixed = true);\n"
                          "  output Integer ticks(start = 0), rings(start = 0);\n"
                          "  output Boolean is_low = x < level;\n"
                          "equation\n"
                          "  der(x) = u - k * x;\n"
                          "  when sample(period, period) then ticks = pre(ticks) + 1; end when;\n"
                          "  when time > 0.5 then rings = pre(rings) + 1; end when;\n"
                          "  when time > 7.1 then terminate(\"done\"); end when;\n"
                          "end Lag;\n";

/* Loads the FMU where there is no compiler and no cache. */
static qd_system *export_and_load(qd_model_source source, int version) {
    qd_error error;
    cr_assert_eq(
        qd_export_fmu(&source, &(qd_fmu_options){.version = version}, "out.fmu", NULL, &error),
        QD_OK, "%s", error.message);
    setenv("CC", "no-such-compiler", 1);
    setenv("XDG_CACHE_HOME", "/dev/null", 1);
    qd_system *system = qd_modelica_load("out.fmu", NULL, &error);
    cr_assert_not_null(system, "%s", error.message);
    return system;
}

static qd_system *export_lag(int version) {
    return export_and_load((qd_model_source){.path = "lag.mo", .text = lag}, version);
}

static void run_lag(int version) {
    qd_system *system = export_lag(version);
    cr_expect_str_eq(qd_system_variable(system, 0)->description, "a <time> & \"more\"");
    cr_expect_str_eq(qd_system_variable(system, 0)->unit, "s");
    qd_settings settings = settings_for(NULL, 1e-6, 10, "x,ticks");
    settings.assignments = (qd_assignment[]){{"tau", 2}, {"x", 3}, {"u", 0.25}};
    settings.assignment_count = 3;
    outcome run = simulate_fully(system, settings);
    for (size_t row = 0; row <= 7; row++) {
        cr_expect_float_eq(value_at(&run, row, 0), 0.5 + 2.5 * exp(-0.5 * (double)row), 1e-7);
        cr_expect_eq(value_at(&run, row, 1), 4 * row);
    }
    cr_expect_float_eq(run.summary.end_time, 7.1, 0.003);
    forget(&run);
    qd_system_free(system);
}

Test(fmu_export, version_2_runs_past_its_own_stop_time_without_a_compiler) {
    run_lag(2);
}

Test(fmu_export, version_3_does_too) {
    run_lag(3);
}

Test(fmu_export, a_state_far_below_the_absolute_tolerance_is_followed) {
    const char *text = "model Tiny Real q(start = 1e-15), p(start = 0);\n"
                       "equation der(q) = 40 * p; der(p) = -40 * q; end Tiny;";
    qd_system *system = export_and_load((qd_model_source){.path = "tiny.mo", .text = text}, 2);
    outcome run = simulate_fully(system, settings_for(NULL, 1e-6, 1, "q"));
    cr_expect_float_eq(last_value(&run, 0), 1e-15 * cos(40), 1e-20);
    forget(&run);
    qd_system_free(system);
}

/* The FMU of a system, called as by any importer. */
typedef struct master {
    const qd_fmu *fmu;
    qd_fmu_instance instance;
    double buffer, time;
} master;

static qd_fmu_batch batch_for(const master *self, const char *name) {
    qd_elements found;
    cr_assert(qd_find_elements(&self->fmu->system, name, &found));
    const qd_fmi_variable *variable = self->fmu->layout.signals[found.variable]->variable;
    return (qd_fmu_batch){variable->type, &variable->reference, 1, 1};
}

static bool set(master *self, const char *name, double value) {
    qd_fmu_batch batch = batch_for(self, name);
    return qd_fmu_set(&self->instance, &batch, &value);
}

static double get(master *self, const char *name) {
    qd_fmu_batch batch = batch_for(self, name);
    double value = NAN;
    cr_assert(qd_fmu_get(&self->instance, &batch, &value), "%s", self->instance.failure);
    return value;
}

static void step_to(master *self, double time) {
    cr_assert(qd_fmu_do_step(&self->instance, self->time, time, &(qd_fmu_news){0}), "%s",
              self->instance.failure);
    self->time = time;
}

static void start(master *self, const qd_system *system) {
    self->fmu = (const qd_fmu *)system;
    self->instance = (qd_fmu_instance){.binary = &self->fmu->binary, .buffer = &self->buffer};
    cr_assert(qd_fmu_instantiate(&self->instance) &&
                  qd_fmu_enter_initialization(&self->instance, 0, 0) &&
                  QD_FMU_CALL(&self->instance, "initialize", exit_initialization),
              "%s", self->instance.failure);
}

Test(fmu_export, parameters_are_tuned_between_steps_and_no_event_comes_twice) {
    qd_system *system = export_lag(2);
    master it = {0};
    start(&it, system);
    step_to(&it, 0.5);
    cr_assert(set(&it, "tau", 0.25) && set(&it, "level", 0.7) && set(&it, "period", 0.125));
    cr_expect_eq(get(&it, "k"), 4);
    cr_expect_eq(get(&it, "is_low"), 1);
    step_to(&it, 1);
    cr_expect_float_eq(get(&it, "x"), exp(-2.5), 1e-8);
    cr_expect_eq(get(&it, "ticks"), 2 + 4);
    cr_expect_eq(get(&it, "rings"), 1);
    cr_assert(set(&it, "u", 2) && set(&it, "tau", 0.5));
    step_to(&it, 3);
    cr_expect_float_eq(get(&it, "x"), 1 + (exp(-2.5) - 1) * exp(-4), 1e-7);
    cr_expect_eq(get(&it, "is_low"), 0);
    double ticks = get(&it, "ticks");
    step_to(&it, nextafter(3.125, 0));
    cr_expect_eq(get(&it, "ticks"), ticks + 1);
    cr_expect_not(set(&it, "k", 1));
    cr_expect_not_null(strstr(it.instance.failure, "k cannot be set"));
    qd_fmu_free(&it.instance);
    qd_system_free(system);
}

static bool holds_gsl(const char *path) {
    static char bytes[1 << 26];
    FILE *file = fopen(path, "rb");
    cr_assert_not_null(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    cr_assert_eq(fclose(file), 0);
    return memmem(bytes, size, "gsl_odeiv2_step_apply", strlen("gsl_odeiv2_step_apply")) ||
           memmem(bytes, size, "libgsl", strlen("libgsl"));
}

Test(fmu_export, it_brings_its_libraries_tables_and_c_and_nothing_of_gsl) {
    cr_assert(mkdir("shelf", S_IRWXU) == 0 && mkdir("shelf/Parts", S_IRWXU) == 0);
    write_text("shelf/Parts/package.mo", "package Parts end Parts;");
    write_text("shelf/Parts/twice.mo",
               "within Parts; function twice input Real x; output Real y;\n"
               "external \"C\" annotation(Include = \"#include <twice.h>\");\n"
               "end twice;");
    write_text("shelf/Parts/twice.h", "static double twice(double x) { return 2 * x; }\n");
    write_text("ramp.txt", "#1\ndouble ramp(2,2)\n0 0\n1 3\n");
    write_text(
        "top.mo",
        "model top class Curve extends ExternalObject;\n"
        "  function constructor input String file; input Real t[:, :] = [0, 0]; output Curve c;\n"
        "    external \"C\" c = ModelicaStandardTables_CombiTable1D_init3(file, \"ramp\", t,\n"
        "      1, 2, {2}, 1, 1, 2, false, \",\", 0); end constructor;\n"
        "  function destructor input Curve c;\n"
        "    external \"C\" ModelicaStandardTables_CombiTable1D_close(c); end destructor;\n"
        "  end Curve;\n"
        "  function at input Curve c; input Real u; output Real y;\n"
        "    external \"C\" y = ModelicaStandardTables_CombiTable1D_getValue(c, 1, u); end at;\n"
        "  Curve ramp = Curve(\"ramp.txt\"); Real x(start = 0);\n"
        "equation der(x) = Parts.twice(at(ramp, time)); end top;");
    qd_system *system =
        export_and_load((qd_model_source){.path = "top.mo",
                                          .options = {.library_folders = (const char *[]){"shelf"},
                                                      .library_folder_count = 1}},
                        3);
    cr_assert(rename("shelf", "gone") == 0 && unlink("ramp.txt") == 0 && unlink("top.mo") == 0);
    outcome run = simulate_fully(system, settings_for(NULL, 1e-6, 1, "x"));
    cr_expect_float_eq(last_value(&run, 0), 3, 1e-7);
    forget(&run);
    qd_file_name pattern;
    glob_t found;
    cr_assert(
        qd_join_names(&pattern, ((qd_fmu *)system)->unpacked.folder.name.text, "binaries/*/*"));
    cr_assert_eq(glob(pattern.text, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        cr_expect_not(holds_gsl(found.gl_pathv[i]), "%s", found.gl_pathv[i]);
    globfree(&found);
    qd_system_free(system);
}

Test(fmu_export, a_refusal_leaves_the_file_that_is_there) {
    qd_model_source source = {.path = "lag.mo", .text = lag};
    qd_choices choices = qd_no_choices();
    qd_error error;
    choices.method = "gsl-rk8pd";
    write_text("out.fmu", "earlier");
    cr_expect_eq(
        qd_export_fmu(&source, &(qd_fmu_options){.choices = &choices}, "out.fmu", NULL, &error),
        QD_REFUSED);
    cr_expect_not_null(strstr(error.message, "GSL"));
    cr_expect_eq(qd_export_fmu(&source, &(qd_fmu_options){.version = 1}, "out.fmu", NULL, NULL),
                 QD_REFUSED);
    cr_expect_eq(qd_export_fmu(&source, NULL, "lag.mo", NULL, NULL), QD_REFUSED);
    source.text = "model M Real x; end M;";
    cr_expect_eq(qd_export_fmu(&source, NULL, "out.fmu", NULL, NULL), QD_REFUSED);
    cr_expect_str_eq(text_of("out.fmu"), "earlier");
}
