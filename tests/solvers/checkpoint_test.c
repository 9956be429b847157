/* Runs that are resumed from checkpoints, against those that were never interrupted. */
#include "support/faults.h"
#include "support/scratch.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/devs.h>
#include <qdevs/discrete.h>
#include <stdio.h>
#include <string.h>

TestSuite(checkpoints, .init = enter_scratch, .fini = leave_scratch);

/* Conditions, a clock, a delay, an input, a warning and a loop that needs its last solution. */
static const char plant[] =
    "model plant parameter Real e = 0.9; input Real u; Real h(start = 1), v, x(start = 1), y;"
    "  discrete Real held; equation der(h) = v; der(v) = -9.81;"
    "  when h < 0 then reinit(v, -e * pre(v)); end when;"
    "  when sample(0, 0.3) then held = h; end when;"
    "  y + y ^ 3 = x; der(x) = held + u - delay(y, 0.7);"
    "  assert(time < 0.1 or time > 0.2, \"early\", AssertionLevel.warning); end plant;";

/* Many alike, so that many steps fall together. Without `link` it splits into parts. */
#define SAWTEETH(size, link)                                                                       \
    "model saws Real x[" size "], y[" size "]; equation for i in 1:" size " loop"                  \
    "  der(x[i]) = 1 + mod(i, 5) + 0.1 * y[i]; der(y[i]) = x[i] - y[i] " link ";"                  \
    "  when x[i] > 1 then reinit(x[i], 0); end when; end for; end saws;"

static const qd_table inputs = {4, 1, (const char *const[]){"u"}, (const double[]){0, 1, 1, 4},
                                (const double[]){0, 1, -1, 2}};

enum {
    MOST_KEPT = 32
};

/* Keeps the checkpoints 1, 3, 9 and so on, in files named by their place among those. */
typedef struct keeper {
    outcome run;
    size_t offered, wanted, kept;
    size_t rows[MOST_KEPT], jumps[MOST_KEPT];
    long calls_left; /* until it interrupts the run */
} keeper;

typedef struct file_name {
    char text[32];
} file_name;

static file_name name_of(size_t index) {
    file_name name;
    (void)snprintf(name.text, sizeof name.text, "%zu.ckpt", index);
    return name;
}

static qd_status keep(void *context, const void *bytes, size_t size, qd_error *error) {
    (void)error;
    keeper *self = context;
    if (++self->offered < self->wanted)
        return QD_OK;
    self->wanted = 3 * self->offered;
    self->rows[self->kept] = self->run.times.count;
    self->jumps[self->kept] = self->run.jumps.count;
    FILE *file = fopen(name_of(self->kept++).text, "wb");
    cr_assert(file && fwrite(bytes, size, 1, file) == 1 && fclose(file) == 0);
    return QD_OK;
}

static void run_keeping(keeper *self, const qd_system *system, qd_settings settings) {
    qd_recorder recorder = recorder_into(&self->run);
    recorder.checkpoint = keep;
    self->run.status = qd_run(system, &settings, &recorder, &self->run.summary, &self->run.error);
}

/* That `part` is `whole` after so many rows and jumps. */
static void expect_rest(const outcome *whole, const outcome *part, size_t rows, size_t jumps,
                        double tolerance) {
    const char *method = whole->summary.method;
    cr_assert_eq(rows + part->times.count, whole->times.count, "%s", method);
    for (size_t row = 0; row < part->times.count; row++) {
        cr_assert(part->times.items[row] == whole->times.items[rows + row]);
        for (size_t column = 0; column < whole->column_count; column++) {
            double gap = value_at(part, row, column) - value_at(whole, rows + row, column);
            if (!(fabs(gap) <= tolerance))
                cr_assert_fail("%s, from row %zu: off by %g in row %zu", method, rows, gap, row);
        }
    }
    cr_assert_str_eq(part->summary.warning, whole->summary.warning);
    cr_assert_eq(part->summary.events, whole->summary.events, "%s", method);
    if (tolerance > 0)
        return;
    cr_assert(part->summary.steps == whole->summary.steps && !strcmp(part->summary.method, method));
    cr_assert_eq(jumps + part->jumps.count, whole->jumps.count, "%s", method);
    for (size_t i = 0; i < part->jumps.count; i++) {
        const qd_jump *a = &part->jumps.items[i], *b = &whole->jumps.items[jumps + i];
        if (a->time != b->time || a->column != b->column || a->after != b->after)
            cr_assert_fail("%s, from row %zu: jump %zu differs", method, rows, i);
    }
}

/* Saving must change nothing under any method. Returns the method that ran. */
static qd_summary expect_resumable(const qd_system *system, qd_settings settings,
                                   double tolerance) {
    outcome whole = simulate_fully(system, settings);
    keeper saved = {0};
    settings.checkpoint_period = 1e-15;
    run_keeping(&saved, system, settings);
    cr_assert(saved.run.status == QD_OK && saved.kept >= 2, "%s", saved.run.error.message);
    expect_rest(&whole, &saved.run, 0, 0, 0);
    for (size_t i = 0; i < saved.kept; i++) {
        file_name name = name_of(i);
        settings.resume = name.text;
        outcome rest = simulate_fully(system, settings);
        expect_rest(&whole, &rest, saved.rows[i], saved.jumps[i], tolerance);
        forget(&rest);
    }
    forget(&saved.run);
    forget(&whole);
    return whole.summary;
}

static qd_settings plant_settings(const char *method, double rtol) {
    qd_settings settings = settings_for(method, rtol, 4, NULL);
    settings.interval = 0.043;
    settings.inputs = &inputs;
    return settings;
}

Test(checkpoints, give_the_same_bits_under_quantized_methods) {
    qd_system *system = read_model(plant);
    const char *methods[] = {"qss2", "liqss2", "cheqss2", "legqss4"};
    for (size_t m = 0; m < QD_COUNT(methods); m++)
        cr_assert_str_eq(expect_resumable(system, plant_settings(methods[m], 1e-4), 0).warning,
                         "early");
    qd_system_free(system);
}

Test(checkpoints, keep_pairs_slaves_and_debts) {
    qd_system *system = read_model(
        "model m Real a(start = 1), b, leak, u[2]; equation der(a) = 1e8 * (b - a) + cos(9 * time);"
        "der(b) = 1e8 * (a - b) - leak; der(leak) = 1e4 * (b - 1e5 * leak);"
        "der(u[1]) = 50 * (floor(time + 1) - u[1] - u[1] ^ 3); der(u[2]) = 50 * (u[1] - u[2] ^ 3); "
        "end m;");
    expect_resumable(system, settings_for("legqss2", 1e-5, 4, NULL), 0);
    qd_system_free(system);
}

Test(checkpoints, keep_within_tolerance_under_classic_solvers) {
    qd_system *system = read_model(plant);
    qd_system *smooth = read_model("model m Real x(start = 1), v;"
                                   "equation der(x) = v; der(v) = -x; end m;");
    for (size_t m = 0; qd_method_name(m); m++) {
        if (strstr(qd_method_name(m), "qss"))
            continue;
        expect_resumable(system, plant_settings(qd_method_name(m), 1e-9), 1e-5);
        expect_resumable(smooth, settings_for(qd_method_name(m), 1e-9, 10, NULL), 1e-6);
    }
    qd_system_free(smooth);
    qd_system_free(system);
}

Test(checkpoints, keep_the_order_of_simultaneous_steps_in_a_large_system) {
    qd_system *system = read_model(SAWTEETH("2500", "+ 0.1 * y[mod(i, 2500) + 1]"));
    expect_resumable(system, settings_for("legqss3", 1e-3, 0.7, "x[7],y"), 0);
    qd_system_free(system);
}

static bool count_down(void *context, double time) {
    (void)time;
    return --((keeper *)context)->calls_left > 0;
}

Test(checkpoints, hold_the_partitions_of_a_split_system_at_their_different_times) {
    qd_system *system = read_model(SAWTEETH("400", ""));
    expect_resumable(system, settings_for("tsit5", 1e-9, 3, NULL), 1e-6);
    qd_settings settings = settings_for("legqss3", 1e-3, 3, NULL);
    settings.atol = 1e-6;
    expect_resumable(system, settings, 0);

    outcome whole = simulate_fully(system, settings);
    keeper stopped = {.calls_left = 14};
    qd_settings interrupted = settings;
    interrupted.threads = 1;
    interrupted.keep_going = count_down;
    interrupted.context = &stopped;
    run_keeping(&stopped, system, interrupted);
    cr_assert(stopped.run.status == QD_INTERRUPTED && stopped.offered == 1);
    settings.resume = "0.ckpt";
    outcome rest = simulate_fully(system, settings);
    expect_rest(&whole, &rest, stopped.run.times.count, stopped.run.jumps.count, 0);
    cr_assert(rest.summary.rows == rest.times.count && rest.summary.resumed_at > 0);
    forget(&rest);
    forget(&stopped.run);
    forget(&whole);
    qd_system_free(system);
}

Test(checkpoints, hold_partitions_that_rest_or_have_finished) {
    qd_system *system =
        read_model("model m Real x[12000]; equation for i in 1:12000 loop"
                   "  der(x[i]) = if i == 5000 then 1e5 else 1 / i;"
                   "  when x[i] > 1 then reinit(x[i], 0); end when; end for; end m;");
    expect_resumable(system, settings_for("legqss3", 1e-3, 3, "x[1],x[4999]"), 0);
    qd_system_free(system);
}

Test(checkpoints, remake_the_integrators_that_auto_has_chosen) {
    qd_system *system = read_model("model m Real a(start = 2), b, x[200]; equation"
                                   " der(a) = 1e5 * (b - a) - a / 50; der(b) = 1e5 * (a - b);"
                                   "for i in 1:200 loop der(x[i]) = a * (1.5 + sin(i) / 2);"
                                   "when x[i] > 1 then reinit(x[i], 0); end when; end for; end m;");
    qd_settings settings = settings_for("auto", 1e-6, 100, "a,b");
    cr_assert_str_eq(expect_resumable(system, settings, 1e-4).method, "legqss4+cvode-bdf");
    qd_system_free(system);
}

Test(checkpoints, find_the_modes_of_a_switched_linear_system_again) {
    qd_system *system =
        read_model("model m Real x, f; equation der(x) = f - x + sin(3 * time);"
                   "der(f) = 1e9 * ((if sin(20 * time) > 0.5 then 1 else -x) - f); end m;");
    qd_settings settings = settings_for("auto", 1e-8, 4, "x");
    cr_assert_str_eq(expect_resumable(system, settings, 1e-6).method, "exponential");
    qd_system_free(system);
}

static void build_pair(qd_model *model) {
    qd_id a = qd_add_system(model, QD_ROOT, "a",
                            read_model("model A input Real u; output Real x(start = 1);"
                                       "equation der(x) = u; end A;"));
    qd_id b = qd_add_system(model, QD_ROOT, "b",
                            read_model("model B input Real u; output Real x;"
                                       "equation der(x) = -u; end B;"));
    qd_couple(model, a, "x", b, "u");
    qd_couple(model, b, "x", a, "u");
}

Test(checkpoints, serve_devs_models_with_continuous_components) {
    qd_system *system = qd_system_build("pair", build_pair, NULL, 0, NULL);
    expect_resumable(system, settings_for("qss3", 1e-5, 7, NULL), 0);
    expect_resumable(system, settings_for("auto", 1e-7, 7, NULL), 1e-4);
    qd_system_free(system);
}

Test(checkpoints, keep_the_tally_of_a_wide_condition) {
    qd_system *system = read_model(
        "model m Real x[70](each start = 1), v[70]; Integer n(start = 0); equation der(x) = v;"
        "  der(v) = {-i * x[i] for i in 1:70}; when sum(x) > 3 then n = pre(n) + 1; end when; end "
        "m;");
    expect_resumable(system, settings_for("qss3", 1e-4, 7, "n"), 0);
    qd_system_free(system);
}

static void build_sources(qd_model *model) {
    for (int i = 0; i < 2500; i++) {
        qd_generator source = {.interval = i % 2 ? qd_exponential(1) : qd_fixed(0.5)};
        qd_add_generator(model, QD_ROOT, name_of((size_t)i).text, source);
    }
}

Test(checkpoints, serve_devs_models_whose_parts_run_apart) {
    qd_system *system = qd_system_build("sources", build_sources, NULL, 0, NULL);
    expect_resumable(system, settings_for("auto", 1e-6, 7, NULL), 0);
    qd_system_free(system);
}

/* From early checkpoints and from the last, of a run that stops at `stop`. */
static void expect_prolongable(const qd_system *system, qd_settings settings, double stop,
                               double tolerance) {
    outcome whole = simulate_fully(system, settings);
    for (int only_last = 0; only_last < 2; only_last++) {
        qd_settings shorter = settings, longer = settings;
        shorter.stop = stop;
        shorter.checkpoint_period = only_last ? 1e9 : 1e-15;
        keeper saved = {0};
        run_keeping(&saved, system, shorter);
        cr_assert(saved.run.status == QD_OK && saved.kept > 0, "%s", saved.run.error.message);
        for (size_t i = 0; i < saved.kept; i++) {
            file_name name = name_of(i);
            longer.resume = name.text;
            longer.interval = 0;
            outcome rest = simulate_fully(system, longer);
            expect_rest(&whole, &rest, saved.rows[i], saved.jumps[i], tolerance);
            forget(&rest);
        }
        forget(&saved.run);
    }
    forget(&whole);
}

Test(checkpoints, go_on_past_their_stop_time) {
    qd_system *system = read_model(plant);
    /* At the first stop, it has nothing in sight: no step, no crossing and no alarm. */
    qd_system *calm = read_model("model m Real x, y, z; discrete Real at(start = 0); equation"
                                 " der(x) = 1; der(y) = if time > 2.1 then 1 else 0;"
                                 " der(z) = delay(sin(time), 1.9) + abs(time - 1.7);"
                                 " when x > 3.3 then at = time; end when; end m;");
    const char *methods[] = {"auto", "qss3", "liqss3", "legqss4", "cvode-bdf", "gsl-rk8pd"};
    for (size_t m = 0; m < QD_COUNT(methods); m++) {
        qd_settings settings = plant_settings(methods[m], 1e-9);
        expect_prolongable(system, settings, 1.5, 1e-5); /* at a tick, and between rows */
        settings.inputs = NULL;
        expect_prolongable(calm, settings, 0.43, 1e-6);
    }
    qd_system_free(calm);
    qd_system_free(system);
}

Test(checkpoints, of_split_systems_and_devs_models_go_on_past_their_stop_time) {
    qd_system *saws = read_model(SAWTEETH("9000", ""));
    qd_system *pair = qd_system_build("pair", build_pair, NULL, 0, NULL);
    qd_settings settings = settings_for("legqss3", 1e-6, 0.6, "x[7],y[8999]");
    settings.interval = 0.07;
    expect_prolongable(saws, settings, 0.25, 1e-4);
    settings = settings_for("qss3", 1e-8, 7, NULL);
    settings.interval = 0.1;
    expect_prolongable(pair, settings, 2, 1e-5);
    qd_system_free(pair);
    qd_system_free(saws);
}

/* Only over the longer run does p count as very stiff, so there auto starts with another method. */
Test(checkpoints, go_on_under_the_method_that_the_shorter_run_chose) {
    qd_system *system =
        read_model("model m Real x(start = 1), p(start = 1), q; equation"
                   " der(x) = (if time < 6 then 0 else 1) - delay(x, 0.5 + 0.3 * sin(time), 1);"
                   " der(p) = 2e5 * (q - p) - 0.1 * p; der(q) = 2e5 * (p - q); end m;");
    qd_settings settings = settings_for("auto", 1e-8, 10, NULL);
    settings.interval = 0.1;
    expect_prolongable(system, settings, 0.3, 1e-5);
    qd_system_free(system);
}

static void expect_refusal(const qd_system *system, qd_settings settings, const char *words) {
    outcome run = simulate(system, settings);
    cr_assert(run.status == QD_REFUSED && strstr(run.error.message, words) && !run.column_count,
              "%s: %s", words, run.error.message);
}

Test(checkpoints, of_resting_parts_with_a_terminal_refuse_another_stop_before_recording) {
    qd_system *system = read_model("model m Real x[12000], last[12000]; equation for i in 1:12000"
                                   " loop der(x[i]) = 1; when terminal() then last[i] = x[i];"
                                   " end when; end for; end m;");
    qd_settings settings = settings_for("legqss3", 1e-3, 1, "x[1]");
    settings.checkpoint_period = 1e9;
    keeper saved = {0};
    run_keeping(&saved, system, settings);
    forget(&saved.run);
    settings.resume = "0.ckpt";
    settings.stop = 2;
    settings.interval = 0;
    expect_refusal(system, settings, "must keep its stop time");
    qd_system_free(system);
}

static qd_settings save_plant(const qd_system *system, const char *method) {
    qd_settings settings = plant_settings(method, 1e-3);
    settings.checkpoint_period = 1e-15;
    keeper saved = {.wanted = 4};
    run_keeping(&saved, system, settings);
    forget(&saved.run);
    settings.resume = "0.ckpt";
    return settings;
}

Test(checkpoints, of_another_run_or_damaged_are_refused) {
    qd_system *system = read_model(plant);
    qd_settings same = save_plant(system, "qss2"), other = same;
    other.method = "liqss2";
    expect_refusal(system, other, "another method");
    other = same, other.stop = 3;
    expect_refusal(system, other, "a later stop time");
    other = same, other.assignments = &(qd_assignment){"e", 0.5}, other.assignment_count = 1;
    expect_refusal(system, other, "other parameters");
    qd_table shorter = inputs;
    shorter.row_count--;
    other = same, other.inputs = &shorter;
    expect_refusal(system, other, "other inputs");

    char edited[sizeof plant];
    memcpy(edited, plant, sizeof plant);
    *strstr(edited, "9.81") = '8';
    qd_system *lighter = read_model(edited);
    expect_refusal(lighter, same, "has been edited");
    qd_system_free(lighter);

    FILE *file = fopen("0.ckpt", "r+b");
    cr_assert(file && !fseek(file, 900, SEEK_SET) && fputs("dent", file) > 0 && !fclose(file));
    expect_refusal(system, same, "damaged");
    write_text("0.ckpt", "time,x");
    expect_refusal(system, same, "not a qdevs checkpoint");
    qd_system_free(system);
}

static qd_status drop(void *self, const void *bytes, size_t size, qd_error *error) {
    (void)self, (void)bytes, (void)size, (void)error;
    return QD_OK;
}

static bool never(void *context, double time) {
    (void)context, (void)time;
    return false;
}

Test(checkpoints, any_allocation_of_resuming_and_saving_may_fail) {
    qd_system *system = read_model(plant);
    qd_settings settings = save_plant(system, "qss2");
    settings.keep_going = never;
    bool has_struck = true;
    for (long successes = 0; has_struck; successes++) {
        plant_fault(ALLOCATION, successes);
        qd_status status =
            qd_run(system, &settings, &(qd_recorder){.checkpoint = drop}, NULL, NULL);
        has_struck = fault_struck();
        cr_assert_eq(status, has_struck ? QD_NO_MEMORY : QD_INTERRUPTED, "at %ld", successes);
    }
    qd_system_free(system);
}
