/* Systems whose parts run apart. */
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

enum {
    SIZE = 600
};

/* x[i] = i t, wrapped at 100. The 450th overflows a counter at t = 1000 / 450. */
static const char sawteeth[] =
    "model m parameter Integer limit = 1000; Real x[600]; Integer n[600]; equation "
    "for i in 1:600 loop der(x[i]) = i; when x[i] > 100 then reinit(x[i], 0);"
    "n[i] = pre(n[i]) + 1; end when; end for; assert(n[450] < limit, \"overflow\"); end m;";

static void expect_sawteeth(const outcome *run, size_t row) {
    for (size_t i = 1; i <= SIZE; i++)
        cr_assert_float_eq(value_at(run, row, i - 1) + 100 * value_at(run, row, SIZE + i - 1),
                           (double)i * run->times.items[row], 1e-9);
}

Test(islands, any_number_of_threads_records_the_same_in_the_order_of_time) {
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

Test(islands, a_stop_in_one_part_ends_all_at_its_time) {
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

Test(islands, the_output_grid_never_changes_the_solution) {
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
