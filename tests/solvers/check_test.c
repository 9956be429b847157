/* The check of accuracy: what it promises, what it says, and what the caller sees of its runs. */
#include "support/scratch.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/callbacks.h>
#include <qdevs/devs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TestSuite(check, .init = enter_scratch, .fini = leave_scratch);

/* x = cos(t). Its phase drifts, so the first tolerances do not do for a long run. */
#define OSCILLATOR "Real x(start = 1), v; equation der(x) = v; der(v) = -x;"

static qd_settings unnamed(double stop, const char *record) {
    return settings_for("auto", QD_UNNAMED_RTOL, stop, record);
}

static double error_of_cosine(const outcome *run) {
    double error = 0;
    for (size_t row = 0; row < run->times.count; row++)
        error = fmax(fabs(value_at(run, row, 0) - cos(run->times.items[row])), error);
    return error / 2;
}

static outcome run_text(const char *text, qd_settings settings) {
    qd_system *system = read_model(text);
    outcome run = simulate_fully(system, settings);
    qd_system_free(system);
    return run;
}

Test(check, reaches_the_accuracy_that_is_asked_for_and_does_not_understate_the_error) {
    const double accuracies[] = {0, 1e-2, 1e-5, 1e-8};
    for (size_t i = 0; i < QD_COUNT(accuracies); i++) {
        qd_settings settings = unnamed(20000, "x");
        settings.interval = 97;
        settings.accuracy = accuracies[i];
        outcome run = run_text("model m " OSCILLATOR " end m;", settings);
        const qd_accuracy *found = &run.summary.accuracy;
        cr_expect_leq(error_of_cosine(&run), found->estimate);
        cr_expect_leq(found->estimate, i == 0 ? 1e-3 : accuracies[i]);
        cr_expect(found->holds_until == 20000 && !*found->unchecked && !*run.summary.warning);
        cr_expect_str_eq(found->variable, "x");
        forget(&run);
    }
}

Test(check, is_left_out_for_both_tolerances_or_a_method_and_one) {
    const struct {
        const char *method;
        double rtol, atol, accuracy;
        bool is_checked;
    } cases[] = {
        {"auto", 1e-6, 1e-9, 0, false},
        {"qss3", 1e-6, -1, 0, false},
        {"qss3", QD_UNNAMED_RTOL, 1e-9, 0, false},
        {"auto", QD_UNNAMED_RTOL, -1, -1, false},
        {"qss3", QD_UNNAMED_RTOL, -1, 0, true},
        {"auto", 1e-9, -1, 0, true},
        {"auto", 1e-2, -1, 0, true},
        {"auto", QD_UNNAMED_RTOL, 1e-3, 0, true},
        {"qss3", 1e-2, 1e-2, 1e-3, true},
    };
    for (size_t i = 0; i < QD_COUNT(cases); i++) {
        qd_settings settings = settings_for(cases[i].method, cases[i].rtol, 30, "x");
        settings.atol = cases[i].atol;
        settings.accuracy = cases[i].accuracy;
        outcome run = run_text("model m " OSCILLATOR " end m;", settings);
        const qd_accuracy *found = &run.summary.accuracy;
        cr_expect_eq(found->runs > 1, cases[i].is_checked, "case %zu", i);
        cr_expect_eq(isnan(found->estimate) && *found->unchecked, !cases[i].is_checked, "case %zu",
                     i);
        cr_expect(found->rtol <= cases[i].rtol && error_of_cosine(&run) < 1e-3, "case %zu", i);
        forget(&run);
    }
}

Test(check, holds_an_algebraic_difference_of_large_states_to_its_own_range) {
    outcome run = run_text("model m Real T(start = 1e6), f(start = 1e6), rate = 100 * (T - f);"
                           "equation der(T) = (1e6 + 20 - T) / 600; der(f) = rate; end m;",
                           unnamed(3600, "rate"));
    for (size_t row = 1; row < run.times.count; row++)
        cr_expect_float_eq(value_at(&run, row, 0),
                           20 / (600 - 0.01) * exp(-run.times.items[row] / 600), 1e-3 * 20 / 600);
    cr_expect_str_empty(run.summary.warning);
    forget(&run);
}

Test(check, does_not_warn_of_an_invariant_or_a_balance) {
    outcome run =
        run_text("model m Real a(start = 2), w, b(start = 2), u;"
                 "Real energy = w ^ 2 / 2 - cos(a), gap = a - b; equation der(a) = w;"
                 "der(w) = -sin(a); der(b) = u; der(u) = -2 * sin(b / 2) * cos(b / 2); end m;",
                 unnamed(50, "energy,gap"));
    cr_expect_str_empty(run.summary.warning);
    cr_expect_float_eq(last_value(&run, 0), -cos(2), 1e-8);
    cr_expect_float_eq(last_value(&run, 1), 0, 1e-8);
    forget(&run);
}

/* The peaks of e^(-t / 1e6) cos t pass the level for 1,000 s, each for less time than the last. */
Test(check, counts_brief_events_between_the_rows) {
    outcome run = run_text("model m Integer peaks; Real x(start = 1), v(start = -1e-6); equation "
                           "der(x) = v; der(v) = -x - 2e-6 * v;"
                           "when x > exp(-1e-3) then peaks = pre(peaks) + 1; end when; end m;",
                           unnamed(2000, "peaks"));
    cr_expect_eq(last_value(&run, 0), floor(1000 / (2 * M_PI)));
    forget(&run);
}

Test(check, gives_up_on_a_chaotic_network_after_three_runs_and_says_for_how_long_it_holds) {
    static const char ring[] =
        "model m Real x[200](start = {8 + sin(i) for i in 1:200}); equation for i in 1:200 loop "
        "der(x[i]) = (x[mod(i, 200) + 1] - x[mod(i - 3, 200) + 1]) * x[mod(i - 2, 200) + 1] - x[i] "
        "+ 8;"
        "end for; end m;";
    qd_settings settings = unnamed(200, "x[7]");
    settings.interval = 0.25;
    outcome run = run_text(ring, settings);
    const qd_accuracy *found = &run.summary.accuracy;
    cr_assert(run.summary.complete && found->runs == 3, "%d runs", (int)found->runs);
    cr_expect(strstr(run.summary.warning, "x[7] is within"), "%s", run.summary.warning);
    cr_assert(found->holds_until > 1 && found->holds_until < 20, "%g", found->holds_until);

    settings = settings_for("gsl-rk8pd", 1e-14, 20, "x[7]");
    settings.interval = 0.25;
    outcome truth = run_text(ring, settings);
    const double range = 20; /* of Lorenz's model of 1996 at this forcing */
    for (size_t row = 0; run.times.items[row] <= found->holds_until; row++)
        cr_expect_float_eq(value_at(&run, row, 0), value_at(&truth, row, 0), 1.2e-3 * range);
    forget(&truth);
    forget(&run);
}

Test(check, keeps_rows_that_outgrow_the_memory) {
    qd_settings settings = unnamed(20000, "x,v");
    settings.interval = 0.05;
    settings.accuracy = 1e-2;
    settings.method = "tsit5";
    outcome run = run_text("model m " OSCILLATOR " end m;", settings);
    cr_expect(run.times.count == 400001 && run.summary.rows == 400001);
    cr_expect(run.summary.accuracy.runs > 2 && error_of_cosine(&run) < 1e-2);
    forget(&run);
}

/* ---- What the caller sees ---- */

typedef struct witness {
    outcome run;
    int begins, ends, restarts;
    long calls_left; /* until it interrupts the run */
    size_t rows_saved, jumps_saved;
} witness;

static qd_status note_begin(void *self, const qd_layout *layout, qd_error *error) {
    ((witness *)self)->begins++;
    return recorder_into(self).begin(self, layout, error);
}

static qd_status note_end(void *self, const qd_summary *summary, qd_error *error) {
    (void)summary, (void)error;
    ((witness *)self)->ends++;
    return QD_OK;
}

static void keep_first(witness *self, size_t rows, size_t jumps) {
    self->run.times.count = rows;
    self->run.values.count = rows * self->run.column_count;
    self->run.jumps.count = jumps;
}

static qd_status start_over(void *self, const qd_layout *layout, qd_error *error) {
    (void)layout, (void)error;
    ((witness *)self)->restarts++;
    keep_first(self, 0, 0);
    return QD_OK;
}

static qd_status save(void *context, const void *bytes, size_t size, qd_error *error) {
    (void)error;
    witness *self = context;
    self->rows_saved = self->run.times.count;
    self->jumps_saved = self->run.jumps.count;
    FILE *file = fopen("a.ckpt", "wb");
    cr_assert(file && fwrite(bytes, size, 1, file) == 1 && fclose(file) == 0);
    return QD_OK;
}

static bool count_down(void *self, double time) {
    (void)time;
    return --((witness *)self)->calls_left != 0;
}

static qd_status watch(witness *self, const qd_system *system, qd_settings settings,
                       bool restarts) {
    qd_recorder recorder = recorder_into(&self->run);
    recorder.begin = note_begin;
    recorder.end = note_end;
    recorder.checkpoint = save;
    recorder.restart = restarts ? start_over : NULL;
    settings.keep_going = count_down;
    settings.context = self;
    keep_first(self, self->rows_saved, self->jumps_saved);
    return qd_run(system, &settings, &recorder, &self->run.summary, &self->run.error);
}

/* Tiny, so that it takes a refit, and long, so that it takes a tighter run. The sine keeps it from
 * being solved exactly. */
static const char counted_oscillator[] = "model m Real x = 1e12 * p, p(start = 1e-12), v; Integer "
                                         "turns; equation der(p) = v; der(v) = -sin(p);"
                                         "when v > 0 then turns = pre(turns) + 1; end when; end m;";

static void expect_whole_result(const witness *seen, double stop) {
    const outcome *run = &seen->run;
    cr_assert_eq(run->times.count, (size_t)(stop / 500) + 1);
    for (size_t row = 0; row < run->times.count; row++)
        cr_assert_eq(run->times.items[row], 500.0 * (double)row);
    cr_assert_lt(error_of_cosine(run), 1e-3);
    cr_assert_eq(run->jumps.count, (size_t)floor(stop / (2 * M_PI) + 0.5));
    for (size_t i = 0; i < run->jumps.count; i++)
        cr_assert_eq(run->jumps.items[i].after, (double)i + 1);
    cr_assert(run->summary.accuracy.estimate <= 1e-3 && !*run->summary.warning);
}

static qd_settings counted_settings(double stop) {
    qd_settings settings = unnamed(stop, "x,turns");
    settings.interval = 500;
    return settings;
}

Test(check, shows_a_recorder_one_run_or_restarts_it) {
    qd_system *system = read_model(counted_oscillator);
    for (int restarts = 0; restarts < 2; restarts++) {
        witness seen = {0};
        cr_assert_eq(watch(&seen, system, counted_settings(100000), restarts), QD_OK);
        cr_expect(seen.begins == 1 && seen.ends == 1 && seen.restarts == restarts);
        cr_expect_gt(seen.run.summary.accuracy.runs, 3);
        expect_whole_result(&seen, 100000);
        forget(&seen.run);
    }
    qd_system_free(system);
}

Test(check, goes_on_from_an_interruption_in_any_of_its_runs) {
    qd_system *system = read_model(counted_oscillator);
    long interruptions = 0;
    for (long calls = 1;; calls += 1 + calls / 4, interruptions++) {
        witness seen = {.calls_left = calls};
        qd_settings settings = counted_settings(100000);
        qd_status status = watch(&seen, system, settings, true);
        if (status == QD_INTERRUPTED) {
            cr_assert(isnan(seen.run.summary.accuracy.estimate) && seen.run.times.count > 0);
            settings.resume = "a.ckpt";
            cr_assert_eq(watch(&seen, system, settings, true), QD_OK, "%s", seen.run.error.message);
        }
        expect_whole_result(&seen, 100000);
        forget(&seen.run);
        if (status == QD_OK)
            break;
    }
    cr_expect_gt(interruptions, 10);
    qd_system_free(system);
}

Test(check, tightens_when_a_resumed_run_goes_further_than_its_tolerances_held) {
    qd_system *system = read_model(counted_oscillator);
    witness seen = {0};
    qd_settings settings = counted_settings(500);
    settings.method = "dop853";
    cr_assert_eq(watch(&seen, system, settings, true), QD_OK);
    double first_rtol = seen.run.summary.accuracy.rtol;
    settings.stop = 200000;
    settings.resume = "a.ckpt";
    cr_assert_eq(watch(&seen, system, settings, true), QD_OK, "%s", seen.run.error.message);
    cr_expect_lt(seen.run.summary.accuracy.rtol, first_rtol);
    expect_whole_result(&seen, 200000);
    forget(&seen.run);
    qd_system_free(system);
}

Test(check, warns_if_a_recorder_keeps_rows_of_a_run_that_proved_too_loose) {
    qd_system *system = read_model(counted_oscillator);
    witness seen = {.calls_left = 3};
    qd_settings settings = counted_settings(100000);
    cr_assert_eq(watch(&seen, system, settings, false), QD_INTERRUPTED);
    settings.resume = "a.ckpt";
    cr_assert_eq(watch(&seen, system, settings, false), QD_OK);
    cr_expect_eq(seen.run.times.count, 201);
    cr_expect(strstr(seen.run.summary.warning, "too loose"), "%s", seen.run.summary.warning);
    forget(&seen.run);
    qd_system_free(system);
}

/* ---- Side effects ---- */

static double decay(const double *x, void *data) {
    (void)data;
    return -x[0];
}

static void count_and_refill(const double *x, double *y, void *count) {
    (void)x;
    ++*(int *)count;
    y[0] += 1e-12;
}

Test(check, calls_the_handlers_of_a_callback_system_once) {
    int count = 0;
    qd_builder *builder = qd_builder_create("doses", &count);
    qd_symbol x = qd_add_state(builder, "x", 0);
    qd_set_derivative(builder, x, decay, QD_SYMBOLS(x));
    qd_when(builder, qd_add_clock(builder, 0.5, 1), count_and_refill, (qd_symbols){0},
            QD_SYMBOLS(x));
    qd_system *system = qd_builder_finish(builder, NULL);
    outcome run = simulate_fully(system, unnamed(10, "x"));
    cr_expect(count == 10 && run.summary.accuracy.runs > 2, "%d calls", count);
    cr_expect_float_eq(1e12 * last_value(&run, 0), exp(-0.5) * (1 - exp(-10)) / (1 - exp(-1)),
                       1e-3);
    forget(&run);
    qd_system_free(system);
}

/* As if on a lock that another thread held at the fork. */
static double decay_or_wait_in_a_child(const double *x, void *parent) {
    while (getpid() != *(const pid_t *)parent)
        pause();
    return -x[0];
}

Test(check, gives_up_on_a_trial_that_stands_still) {
    pid_t parent = getpid();
    qd_builder *builder = qd_builder_create("locked", &parent);
    qd_symbol x = qd_add_state(builder, "x", 1);
    qd_set_derivative(builder, x, decay_or_wait_in_a_child, QD_SYMBOLS(x));
    qd_system *system = qd_builder_finish(builder, NULL);
    outcome run = simulate_fully(system, unnamed(1, "x"));
    cr_expect(strstr(run.summary.warning, "stood still"), "%s", run.summary.warning);
    cr_expect_float_eq(last_value(&run, 0), exp(-1), 1e-5);
    forget(&run);
    qd_system_free(system);
}

Test(check, lets_external_code_append_to_a_file_once) {
    outcome run = run_text(
        "model m impure function note input Real t; external \"C\" annotation(Include = \""
        "#include <stdio.h>\nvoid note(double t) { FILE *f = fopen(\\\"log\\\", \\\"a\\\");"
        "fprintf(f, \\\"%g \\\", t); fclose(f); }\"); end note;"
        "Real x = 1e12 * p, p(start = 1e-12), v; equation der(p) = v; der(v) = -p;"
        "when sample(1, 3) then note(time); end when; end m;",
        unnamed(9, "x"));
    cr_expect_str_eq(text_of("log"), "1 4 7 ");
    cr_expect(error_of_cosine(&run) < 1e-3 && !*run.summary.warning, "%s", run.summary.warning);
    forget(&run);
}

#define WITH_EXTERNAL(body)                                                                        \
    "model m impure function f input Real t; output Real y; external \"C\" annotation(Include = "  \
    "\"#include <stdio.h>\ndouble f(double t) {" body "}\"); end f;"                               \
    "Real x(start = 1); discrete Real u; equation der(x) = u - x;"                                 \
    "when sample(1, 3) then u = f(time); end when; end m;"

Test(check, lets_no_trial_empty_or_remove_a_file) {
    write_text("count", "41");
    write_text("once", "");
    outcome run =
        run_text(WITH_EXTERNAL(
                     "int n = 0; FILE *f = fopen(\\\"count\\\", \\\"r\\\");"
                     "if (fscanf(f, \\\"%d\\\", &n) != 1) return 0; fclose(f);"
                     "n += remove(\\\"once\\\") == 0 ? 10 : 1; f = fopen(\\\"count\\\", \\\"w\\\");"
                     "fprintf(f, \\\"%d\\\", n); return fclose(f) == 0;"),
                 unnamed(9, "x"));
    cr_expect_str_eq(text_of("count"), "53");
    cr_expect_str_empty(run.summary.warning);
    cr_expect_float_eq(last_value(&run, 0), 1 + (exp(-1) - 1) * exp(-8), 1e-5);
    forget(&run);
}

Test(check, says_that_it_cannot_check_code_that_reads_back_what_it_wrote) {
    write_text("exchange", "0");
    outcome run = run_text(
        WITH_EXTERNAL(
            "FILE *f = fopen(\\\"exchange\\\", \\\"w\\\"); fputs(\\\"2\\\", f); fclose(f);"
            "f = fopen(\\\"exchange\\\", \\\"r\\\"); t = fgetc(f) - '0'; fclose(f); return t;"),
        unnamed(9, "x"));
    cr_expect(strstr(run.summary.accuracy.unchecked, "own C code"), "%s", run.summary.warning);
    cr_expect_float_eq(last_value(&run, 0), 2 + (exp(-1) - 2) * exp(-8), 1e-5);
    forget(&run);
}

/* p2 = P - (P - p0) (5 exp(-t / 5) - 2 exp(-t / 2)) / 3 passes 1e6 where the first term is 5. */
Test(check, finds_a_crossing_by_a_few_tolerances_or_else_warns) {
    static const char valve[] =
        "model m Real p1(start = 1e5), p2(start = 1e5), x; equation der(p1) = (1000005 - p1) / 5;"
        "der(p2) = (p1 - p2) / 2; der(x) = if p2 > 1e6 then 1 else 0; end m;";
    const double open_for = 200 - 5 * log(900005.0 / 3);
    outcome run = run_text(valve, unnamed(200, "x"));
    cr_expect_float_eq(last_value(&run, 0), open_for, 1e-3 * open_for);
    cr_expect_str_empty(run.summary.warning);
    forget(&run);
    run = run_text(valve, settings_for("tsit5", 1e-6, 200, "x"));
    cr_expect(fabs(last_value(&run, 0) - open_for) < 10 || strstr(run.summary.warning, "p2"));
    forget(&run);
}

/* After whole periods of 2 pi, the planet is back at its nearest point. */
Test(check, does_not_take_the_drift_of_an_orbit_for_chaos) {
    outcome run =
        run_text("model m Real x(start = 0.7), y, u, v(start = sqrt(1.3 / 0.7)); equation "
                 "der(x) = u; der(y) = v; der(u) = -x / (x ^ 2 + y ^ 2) ^ 1.5;"
                 "der(v) = -y / (x ^ 2 + y ^ 2) ^ 1.5; end m;",
                 unnamed(3183 * 2 * M_PI, "y"));
    cr_expect_float_eq(last_value(&run, 0), 0, 2e-3);
    cr_expect_str_empty(run.summary.warning);
    forget(&run);
}

/* x - 300 = exp(-40 sin(t / 40)) falls below the round-off of 300, and is back at 1 by t = 126. */
Test(check, warns_of_a_state_that_round_off_keeps_on_an_unstable_equilibrium) {
    outcome run = run_text(
        "model m Real x(start = 301); equation der(x) = -cos(time / 40) * (x - 300); end m;",
        unnamed(126, "x"));
    cr_expect(strstr(run.summary.warning, "x "), "%s", run.summary.warning);
    cr_expect_lt(exp(-40 * sin(run.summary.accuracy.holds_until / 40)), 1e-3);
    forget(&run);
}

Test(check, holds_an_element_to_its_own_range_beside_a_far_larger_one) {
    outcome run = run_text("model m Real c[2](start = {1, 1e-18}), v; equation der(c[1]) = -c[1];"
                           "der(c[2]) = v; der(v) = -c[2]; end m;",
                           unnamed(500, "c"));
    for (size_t row = 0; row < run.times.count; row++)
        cr_assert_float_eq(value_at(&run, row, 1) * 1e18, cos(run.times.items[row]), 2e-3);
    forget(&run);
}

Test(check, keeps_its_rows_in_memory_if_there_is_no_folder_for_them) {
    qd_system *system = read_model("model m " OSCILLATOR " end m;");
    qd_settings settings = unnamed(60, "x");
    outcome run = simulate_fully(system, settings); /* the compiler needs the folder */
    forget(&run);
    cr_assert_eq(setenv("TMPDIR", "nowhere", 1), 0);
    settings.interval = 1e-4;
    run = simulate_fully(system, settings);
    cr_expect(error_of_cosine(&run) < 1e-3 && run.summary.accuracy.estimate < 1e-3);
    forget(&run);
    qd_system_free(system);
}

/* Sends the numbers of one file, a second apart, and copies them to another. */
typedef struct player {
    FILE *from, *to;
    double next;
} player;

static void read_next(void *state, qd_context *context) {
    player *self = state;
    char line[32];
    bool has_line = fgets(line, sizeof line, self->from) != NULL;
    if (has_line) {
        self->next = strtod(line, NULL);
        (void)fputs(line, self->to);
        (void)fflush(self->to);
    }
    qd_hold(context, has_line ? 1 : INFINITY);
}

static void play(const void *state, qd_context *context) {
    QD_SEND(context, 0, ((const player *)state)->next);
}

Test(check, holds_for_a_devs_model_whose_atomics_read_and_write_open_files) {
    write_text("volts", "1\n3\n");
    player files = {fopen("volts", "r"), fopen("copy", "w"), 0};
    cr_assert(files.from && files.to);
    const qd_atomic_type type = {.state_size = sizeof(player),
                                 .outputs = (const qd_port[]){QD_PORT("out", double), {0}},
                                 .start = read_next,
                                 .output = play,
                                 .internal = read_next};
    qd_model *model = qd_model_create("circuit", NULL, 0);
    qd_id source = qd_add_atomic(model, QD_ROOT, "source", &type, &files);
    qd_id rc = qd_add_modelica(model, QD_ROOT, "rc",
                               "model rc input Real u(start = 0); Real q, v = q / 1e-12; equation "
                               "der(q) = (u - v) / 1e12; end rc;");
    qd_couple(model, source, "out", rc, "u");
    cr_assert_eq(qd_model_seal(model, NULL), QD_OK);
    outcome run = {0};
    qd_settings settings = unnamed(3, "rc.v");
    qd_recorder recorder = recorder_into(&run);
    cr_assert_eq(qd_run_model(model, &settings, &recorder, &run.summary, NULL), QD_OK);
    cr_expect_float_eq(last_value(&run, 0), 1 - exp(-2) + 2 * (1 - exp(-1)), 2e-3);
    cr_expect(run.summary.accuracy.runs > 2 && !*run.summary.warning, "%s", run.summary.warning);
    cr_assert(fclose(files.from) == 0 && fclose(files.to) == 0);
    cr_expect_str_eq(text_of("copy"), "1\n3\n");
    forget(&run);
    qd_model_free(model);
}

/* A row falls on each wrap, where the runs' errors decide between pi and -pi. */
Test(check, an_angle_that_wraps_around_at_a_row_is_no_disagreement) {
    qd_settings settings = unnamed(40 * M_PI, "x,angle");
    settings.interval = M_PI / 100;
    outcome run = run_text("model m Real angle = atan2(v, x); " OSCILLATOR " end m;", settings);
    cr_expect(!*run.summary.warning, "%s", run.summary.warning);
    cr_expect_leq(error_of_cosine(&run), 1e-3);
    forget(&run);
}

/* It comes back to zero, and what it reads rises, but nothing that it does feeds it. */
Test(check, an_integrator_that_is_reset_needs_no_deeper_tolerance) {
    outcome run = run_text("model m Real sum, a(start = 1); equation der(a) = 0.1 * a;"
                           "der(sum) = if mod(time, 1) < 0.5 then 0 else a ^ 2;"
                           "when sample(1, 1) then reinit(sum, 0); end when; end m;",
                           unnamed(9.75, "sum"));
    cr_expect_float_eq(last_value(&run, 0), 5 * (exp(1.95) - exp(1.9)), 1e-5);
    cr_expect_eq(run.summary.accuracy.runs, 2);
    forget(&run);
}
