#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/collector.h>
#include <qdevs/load.h>
#include <qdevs/watch.h>

static const char text[] =
    "model m parameter Real k = 1; Real x(start = 1); equation "
    "der(x) = -k * x; when time > 0.55 then terminate(\"\"); end when; end m;";

static bool refuse_to_go_on(void *calls, double time) {
    (void)time;
    ++*(int *)calls;
    return false;
}

Test(collector, keeps_the_rows_of_the_latest_run) {
    qd_loader *loader = qd_loader_new(&(qd_model_source){"m", .text = text}, NULL);
    qd_system *system = qd_load(loader, &(qd_assignment){"k", 2}, 1, NULL);
    qd_collector *collector = qd_collector_new();
    const qd_recorder *recorder = qd_collector_recorder(collector);
    qd_choices choices = qd_no_choices();
    choices.interval = 0.25;
    qd_settings settings;
    cr_assert_eq(qd_choose_settings(loader, system, &choices, &settings, NULL), QD_OK);

    int calls = 0;
    qd_watch *watch = qd_watch_new(refuse_to_go_on, &calls, 0);
    qd_settings watched = settings;
    qd_watch_runs(watch, &watched);
    cr_assert_eq(qd_run(system, &watched, recorder, NULL, NULL), QD_INTERRUPTED);
    cr_assert_gt(calls, 0);
    qd_watch_free(watch);

    cr_assert_eq(qd_run(system, &settings, recorder, NULL, NULL), QD_OK);
    qd_system_free(system);
    qd_loader_free(loader);
    const qd_collection *rows = qd_collected(collector);
    cr_assert(rows->layout.row_count == 4 && rows->layout.column_count == 1);
    cr_assert_str_eq(rows->layout.selections->variable->name, "x");
    cr_assert_float_eq(rows->times[3], 0.55, 1e-12);
    for (size_t row = 0; row < 4; row++)
        cr_assert_float_eq(rows->values[row], exp(-2 * rows->times[row]), 1e-4);
    qd_collector_free(collector);
}
