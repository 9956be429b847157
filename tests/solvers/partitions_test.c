/* Systems whose partitions run apart. */
#include "support/faults.h"
#include "support/simulate.h"
#include "system/partitioning.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    SIZE = 600
};

/* x[i] = i t, wrapped at 100. The 450th overflows a counter at t = 1000 / 450. */
static const char sawteeth[] =
    "model m parameter Integer limit = 1000; Real x[600]; Integer n[600]; equation "
    "for i in 1:600 loop der(x[i]) = i; when x[i] > 100 then reinit(x[i], 0);"
    "n[i] = pre(n[i]) + 1; end when; end for; assert(n[450] < limit, \"overflow\"); end m;";

static uint32_t count_partitions(const qd_system *system) {
    qd_arena arena = {0};
    uint32_t count =
        qd_partition_system(system, (qd_capacities){512, 512}, (qd_cut_terms){0}, NULL, &arena)
            .count;
    qd_arena_free(&arena);
    return count;
}

static void expect_sawteeth(const outcome *run, size_t row) {
    for (size_t i = 1; i <= SIZE; i++)
        cr_assert_float_eq(value_at(run, row, i - 1) + 100 * value_at(run, row, SIZE + i - 1),
                           (double)i * run->times.items[row], 1e-9);
}

Test(partitions, any_number_of_threads_records_the_same_in_the_order_of_time) {
    qd_system *system = read_model(sawteeth);
    qd_settings settings = settings_for("qss3", 1e-6, 3.1416, NULL);
    settings.threads = 1;
    outcome alone = simulate_fully(system, settings);
    settings.threads = 4;
    outcome shared = simulate_fully(system, settings);

    size_t wraps = 0;
    for (int i = 1; i <= SIZE; i++)
        wraps += (size_t)(i * 3.1416 / 100);
    cr_assert_eq(alone.jumps.count, 2 * wraps);
    cr_assert_eq(shared.jumps.count, 2 * wraps);
    for (size_t i = 0; i < alone.jumps.count; i++) {
        const qd_jump *a = &alone.jumps.items[i], *b = &shared.jumps.items[i];
        cr_assert(a->time == b->time && a->column == b->column && a->after == b->after);
        cr_assert(i == 0 || a[-1].time <= a->time);
    }
    for (size_t row = 0; row < alone.times.count; row++)
        expect_sawteeth(&alone, row);
    cr_assert_arr_eq(alone.values.items, shared.values.items, alone.values.count * sizeof(double));
    forget(&alone);
    forget(&shared);
    qd_system_free(system);
}

Test(partitions, a_stop_in_one_partition_ends_all_at_its_time) {
    qd_system *system = read_model(sawteeth);
    qd_settings settings = settings_for("qss3", 1e-6, 10, NULL);
    settings.assignments = &(qd_assignment){"limit", 10};
    settings.assignment_count = 1;
    outcome run = simulate(system, settings);
    cr_assert_eq(run.status, QD_STOPPED);
    cr_assert(strstr(run.error.message, "overflow"), "%s", run.error.message);
    cr_assert_eq(run.times.count, 4);
    cr_assert_float_eq(run.times.items[3], 1000.0 / 450, 1e-12);
    expect_sawteeth(&run, 3);
    cr_assert_leq(run.jumps.items[run.jumps.count - 1].time, run.summary.end_time);
    forget(&run);
    qd_system_free(system);
}

Test(partitions, the_output_grid_never_changes_the_solution) {
    qd_system *system = read_model(
        "model m Real x[300](each start = 1), v[300]; equation for i in 1:300 loop der(x[i]) = "
        "v[i];"
        "der(v[i]) = -i * sin(x[i]); when x[i] < -0.5 then reinit(v[i], -0.9 * v[i]); end when;"
        "end for; end m;");
    const char *const methods[] = {"auto", "legqss3", "cvode-bdf"};
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        qd_settings settings = settings_for(methods[i], 1e-5, 1, NULL);
        outcome coarse = simulate_fully(system, settings);
        settings.interval = 0.0037;
        outcome fine = simulate_fully(system, settings);
        for (size_t column = 0; column < coarse.column_count; column++)
            cr_assert_eq(last_value(&coarse, column), last_value(&fine, column), "%s", methods[i]);
        forget(&coarse);
        forget(&fine);
    }
    qd_system_free(system);
}

/* So many partitions that they rest between their turns. A few are busy, and need several. */
static const char crowd[] =
    "model m parameter Real limit = 1e9, period = 1e9; parameter Real unread[9000] = 1:9000;"
    "Real x[9000]; Integer n[9000]; equation for i in 1:9000 loop"
    "  der(x[i]) = if mod(i, 4000) == 0 then 3e4 else 1 / i;"
    "  when x[i] > 1 then reinit(x[i], 0); n[i] = pre(n[i]) + 1; end when; end for;"
    "assert(n[8000] < limit, \"overflow\"); when sample(5, period) then assert(x[9000] < 0, "
    "\"late\");"
    "end when; end m;";
static const char of_crowd[] = "unread[8765],x[2],x[4000],x[8999],n[2],n[4000],n[8999]";

static void expect_crowd(const outcome *run) {
    const double rates[] = {1.0 / 2, 3e4, 1.0 / 8999};
    for (size_t row = 0; row < run->times.count; row++) {
        cr_assert_eq(value_at(run, row, 0), 8765);
        for (size_t i = 0; i < QD_COUNT(rates); i++)
            cr_assert_float_eq(value_at(run, row, 1 + i) + value_at(run, row, 4 + i),
                               rates[i] * run->times.items[row], 1e-5);
    }
}

Test(partitions, those_that_rest_between_turns_lose_nothing) {
    qd_system *system = read_model(crowd);
    qd_settings settings = settings_for("legqss3", 1e-6, 3.70001, of_crowd);
    settings.threads = 1;
    outcome alone = simulate_fully(system, settings);
    settings.threads = 3;
    outcome shared = simulate_fully(system, settings);
    expect_crowd(&alone);
    cr_assert_eq(alone.jumps.count, 222000 + 2);
    cr_assert_geq(alone.summary.events, 222000);
    cr_assert_eq(alone.summary.steps, shared.summary.steps);
    cr_assert_arr_eq(alone.values.items, shared.values.items, alone.values.count * sizeof(double));
    forget(&alone);
    forget(&shared);
    qd_system_free(system);
}

Test(partitions, those_that_rest_or_have_finished_still_give_a_last_row) {
    qd_system *system = read_model(crowd);
    qd_settings settings = settings_for("legqss3", 1e-6, 4, of_crowd);
    settings.assignments = &(qd_assignment){"limit", 100000};
    settings.assignment_count = 1;
    outcome run = simulate(system, settings);
    cr_assert_eq(run.status, QD_STOPPED);
    cr_assert_float_eq(run.times.items[run.times.count - 1], 100000 / 3e4, 1e-9);
    expect_crowd(&run);
    forget(&run);

    settings.assignments = &(qd_assignment){"period", -1};
    run = simulate(system, settings);
    cr_assert(run.status == QD_REFUSED && run.times.count == 0, "%s", run.error.message);
    forget(&run);
    qd_system_free(system);
}

static const char driven[] =
    "model m input Real u; input Integer gear(start = 2); Real x[700], y[700], lagged[700];"
    "Integer n[700]; discrete Real goal(start = 1); equation"
    "  when time > 0.35 then goal = 3; end when; for i in 1:700 loop"
    "    der(x[i]) = i * goal + gear * u; der(y[i]) = 1; lagged[i] = delay(y[i], 0.001 * i);"
    "    when sample(0.05, 0.2) then n[i] = pre(n[i]) + i; reinit(y[i], 0); end when;"
    "    assert(time < 2 or i <> 600, \"x is \" + String(x[i]));"
    "end for; end m;";

Test(partitions, each_partition_has_a_copy_of_the_clocks_schedules_and_inputs_that_it_reads) {
    qd_system *system = read_model(driven);
    cr_assert_gt(count_partitions(system), 5);

    const qd_table inputs = {3, 2, (const char *const[]){"gear", "u"}, (const double[]){0, 0.5, 4},
                             (const double[]){1, 0, 5, 0.5, 5, 4}};
    qd_settings settings = settings_for("legqss3", 1e-8, 1, "x,lagged,n,goal");
    settings.inputs = &inputs;
    outcome run = simulate_fully(system, settings);
    for (size_t i = 1; i <= 700; i++) {
        double then = 1 - 0.001 * (double)i;
        cr_assert_float_eq(last_value(&run, i - 1), 2.3 * (double)i + 0.125 + 5 * 0.375, 1e-4);
        if (i % 50 != 0)
            cr_assert_float_eq(last_value(&run, 700 + i - 1), fmod(then - 0.05, 0.2), 1e-6);
        cr_assert_eq(last_value(&run, 1400 + i - 1), 5 * i);
    }
    cr_assert_eq(last_value(&run, 2100), 3);
    forget(&run);

    run = simulate(system, settings_for("legqss3", 1e-8, 3, "goal"));
    cr_assert(run.status == QD_STOPPED && strstr(run.error.message, "x is 3180"), "%s",
              run.error.message);
    forget(&run);
    qd_system_free(system);
}

Test(partitions, a_delay_stays_with_what_gives_its_time) {
    qd_system *system = read_model("model m Real x[600], lag[600], y[600]; equation "
                                   "for i in 1:600 loop der(x[i]) = i; der(lag[i]) = 0.25;"
                                   "y[i] = delay(x[i], lag[i] + 0.1, 1); end for; end m;");
    outcome run = simulate_fully(system, settings_for("legqss3", 1e-8, 1, "y"));
    for (size_t i = 1; i <= SIZE; i++)
        cr_assert_float_eq(last_value(&run, i - 1), 0.65 * (double)i, 1e-4);
    forget(&run);
    qd_system_free(system);
}

Test(partitions, a_failed_allocation_is_reported_or_changes_nothing) {
    qd_system *system = read_model(crowd);
    qd_settings settings = settings_for("legqss3", 1e-6, 0.01, of_crowd);
    settings.threads = 1;
    qd_summary whole, summary;
    qd_error error;
    cr_assert_eq(qd_run(system, &settings, NULL, &whole, &error), QD_OK);
    for (long successes = 0;; successes += 1 + successes / 8) {
        plant_fault(ALLOCATION, successes);
        qd_status status = qd_run(system, &settings, NULL, &summary, &error);
        if (!fault_struck())
            break;
        cr_assert(status == QD_NO_MEMORY || (status == QD_OK && summary.steps == whole.steps),
                  "after %ld: %s", successes, error.message);
    }
    qd_system_free(system);
}

/* x[i] = exp(-i t / 100), put back to 1 at each half. The text goes into the model. */
static qd_system *read_decays(int count, const char *declarations, const char *equations) {
    char text[2000];
    (void)snprintf(text, sizeof text,
                   "model m %s Real x[%d](each start = 1); equation %s for i in 1:%d loop "
                   "der(x[i]) = -i / 100 * x[i]; when x[i] < 0.5 then reinit(x[i], 1); end when;"
                   "end for; end m;",
                   declarations, count, equations, count);
    return read_model(text);
}

static void expect_decays(const outcome *run, size_t first_column, size_t count) {
    double t = run->times.items[run->times.count - 1];
    for (size_t i = 1; i <= count; i++)
        cr_assert_float_eq(last_value(run, first_column + i - 1),
                           exp(-fmod((double)i / 100 * t, log(2))), 1e-5, "x[%zu]", i);
}

/* Runs on one thread and on three, which must record the same. */
static outcome simulate_alike(const qd_system *system, qd_settings settings) {
    settings.threads = 3;
    outcome shared = simulate_fully(system, settings);
    settings.threads = 1;
    outcome alone = simulate_fully(system, settings);
    cr_assert(alone.values.count == shared.values.count && alone.jumps.count == shared.jumps.count);
    cr_assert_arr_eq(alone.values.items, shared.values.items, alone.values.count * sizeof(double));
    cr_assert_eq(alone.summary.evaluations, shared.summary.evaluations);
    forget(&shared);
    return alone;
}

/* Unsplit, each of the 1,100 events would cost a step of all 600 states. */
Test(partitions, a_classic_solver_restarts_only_the_partition_of_an_event) {
    qd_system *system = read_decays(SIZE, "", "");
    const char *const methods[] = {"tsit5", "cvode-adams", "gsl-rkf45", "auto"};
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        outcome run = simulate_alike(system, settings_for(methods[i], 1e-9, 0.53, "x"));
        expect_decays(&run, 0, SIZE);
        cr_expect_lt(run.summary.evaluations, run.summary.events * SIZE, "%s", methods[i]);
        forget(&run);
    }
    qd_system_free(system);
}

/* The rod's rates are vector loops, tables and algebraic levels, all narrowed to its partition. */
Test(partitions, events_elsewhere_cost_a_calm_component_nothing) {
    const char *rod = "Real u[700](start = {sin(3.141592653589793 * i / 701) for i in 1:700}), "
                      "f[701]; parameter Real k[701] = fill(2e4, 701), c[701] = fill(2, 701);";
    qd_system *system =
        read_decays(100, rod,
                    "f[1] = k[1] / c[1] * u[1]; f[701] = -k[701] / c[701] * u[700];"
                    "for i in 2:700 loop f[i] = k[i] / c[i] * (u[i] - u[i - 1]); end for;"
                    "for i in 1:700 loop der(u[i]) = 1e-4 * (f[i + 1] - f[i]) - u[i]; end for;");
    outcome run = simulate_alike(system, settings_for("tsit5", 1e-9, 10, "u,x"));
    double rate = 1 + 4 * pow(sin(M_PI / 1402), 2);
    for (size_t i = 1; i <= 700; i++)
        cr_assert_float_eq(value_at(&run, 1, i - 1), sin(M_PI * (double)i / 701) * exp(-rate),
                           1e-7);
    expect_decays(&run, 700, 100);
    cr_expect_lt(run.summary.evaluations, run.summary.events * 700 * 6 / 2);
    forget(&run);
    qd_system_free(system);
}

static const char *const three_methods[] = {"legqss3", "tsit5", "auto"};

Test(partitions, terminate_ends_all_at_its_time_and_none_runs_past_it) {
    qd_system *system =
        read_decays(SIZE, "Real fuel(start = 1); Integer last[20];",
                    "der(fuel) = -1 / 0.53; when fuel < 0 then terminate(\"empty\");"
                    "end when; for i in 1:20 loop when terminal() then last[i] = i;"
                    "end when; end for; assert(x[600] > 2 * time - 1, \"late\");");
    cr_assert_gt(count_partitions(system), 2);
    for (size_t i = 0; i < QD_COUNT(three_methods); i++) {
        outcome run = simulate_alike(system, settings_for(three_methods[i], 1e-9, 100, "last,x"));
        cr_assert_float_eq(run.summary.end_time, 0.53, 1e-9);
        cr_assert_str_eq(run.summary.farewell, "empty");
        for (size_t k = 1; k <= 20; k++)
            cr_assert_eq(last_value(&run, k - 1), k);
        expect_decays(&run, 20, SIZE);
        cr_assert_leq(run.jumps.items[run.jumps.count - 1].time, run.summary.end_time);
        forget(&run);
    }
    qd_system_free(system);
}

Test(partitions, the_earliest_of_many_terminates_counts) {
    qd_system *system =
        read_model("model m Real x[600]; equation for i in 1:600 loop der(x[i]) = i;"
                   "when x[i] > 600 then terminate(String(i)); end when; end for;"
                   "end m;");
    for (size_t i = 0; i < QD_COUNT(three_methods); i++) {
        outcome run = simulate_alike(system, settings_for(three_methods[i], 1e-6, 7, NULL));
        cr_assert_str_eq(run.summary.farewell, "600");
        for (size_t k = 1; k <= SIZE; k++)
            cr_assert_float_eq(last_value(&run, k - 1), (double)k, 1e-9);
        forget(&run);
    }
    qd_system_free(system);
}

/* The counter is kept by the C code, which fails if it is called after the others have ended. */
Test(partitions, external_code_has_one_partition_which_never_runs_ahead) {
    qd_system *system = read_decays(
        SIZE,
        "impure function count input Real t; output Real n; external \"C\" n = count(t) "
        "annotation(Include = \"#include <stdlib.h>\n"
        "double count(double t) { static int n; if (t > 0.54) abort(); return ++n; }\"); end count;"
        "function twice input Real a; output Real b; external \"C\" b = twice(a) "
        "annotation(Include = \"double twice(double a) { return 2 * a; }\"); end twice;"
        "discrete Real calls; Real y(start = 1), fuel(start = 1);",
        "when sample(0.05, 0.1) then calls = count(time); end when; der(y) = -twice(y);"
        "der(fuel) = -1 / 0.53; when fuel < 0 then terminate(\"empty\"); end when;");
    cr_assert_gt(count_partitions(system), 2);
    for (size_t i = 0; i < QD_COUNT(three_methods); i++) {
        outcome run = simulate_alike(system, settings_for(three_methods[i], 1e-9, 9, "calls,y,x"));
        cr_assert_eq(last_value(&run, 0), 5);
        cr_assert_float_eq(last_value(&run, 1), exp(-1.06), 1e-6);
        expect_decays(&run, 2, SIZE);
        forget(&run);
    }
    qd_system_free(system);
}

Test(partitions, each_takes_its_own_columns_of_a_wide_table) {
    qd_system *system = read_model("model m input Real u[600]; Real x[600]; equation der(x) = u;"
                                   "end m;");
    static char texts[SIZE][16];
    static const char *names[SIZE];
    static double values[2 * SIZE];
    for (int column = 0; column < SIZE; column++) {
        (void)snprintf(texts[column], sizeof texts[column], "u[%d]", SIZE - column);
        names[column] = texts[column];
        values[SIZE + column] = 2 * (SIZE - column);
    }
    cr_assert_gt(count_partitions(system), 1);
    qd_settings settings = settings_for("legqss3", 1e-8, 1, "x");
    settings.inputs = &(qd_table){2, SIZE, names, (const double[]){0, 1}, values};
    outcome run = simulate_alike(system, settings);
    for (size_t i = 1; i <= SIZE; i++)
        cr_assert_float_eq(last_value(&run, i - 1), (double)i, 1e-6);
    forget(&run);
    qd_system_free(system);
}
