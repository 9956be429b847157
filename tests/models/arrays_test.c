/* Arrays of systems. */
#include "support/rig.h"
#include "support/scratch.h"
#include "support/simulate.h"

#include <qdevs/writer.h>
#include <stdlib.h>
#include <string.h>

RIGGED_SUITE(arrays);

static const char *const methods[] = {"qss3", "cvode-bdf"};

/* It climbs from 0 towards 2, and starts over at 1: after log(2) / rate. */
static const char saw_text[] =
    "model Saw parameter Real rate = 1; input Real push(start = 0); Real v[2] = {x, 2 * x};"
    "output Real x(start = 0); output Integer teeth(start = 0);"
    "equation der(x) = (rate + push) * (2 - x);"
    "when x > 1 then reinit(x, 0); teeth = pre(teeth) + 1; end when; end Saw;";

static double rate_of(size_t index) {
    return 1.5 + 0.5 * sin(1.7 * (double)index);
}

static double saw_at(double phase) {
    return 2 - 2 * exp(-fmod(phase, log(2)));
}

static qd_id add_saws(uint32_t count) {
    double *rates = calloc(count, sizeof *rates);
    for (size_t i = 0; i < count; i++)
        rates[i] = rate_of(i);
    qd_id first = qd_add_systems(model, QD_ROOT, "saw", read_model(saw_text), count,
                                 &(qd_array_assignment){"rate", rates}, 1);
    free(rates);
    return first;
}

static void use(const char *method, const qd_assignment *assignments, size_t count) {
    rig_reset();
    qd_model_free(model);
    model = qd_model_create("rig", assignments, count);
    settings = settings_for(method, 1e-8, 2, NULL);
}

static outcome run_model(void) {
    outcome run = {0};
    qd_recorder recorder = recorder_into(&run);
    cr_assert_eq(qd_model_seal(model, &run.error), QD_OK, "%s", run.error.message);
    run.status = qd_run_model(model, &settings, &recorder, &run.summary, &run.error);
    return run;
}

Test(arrays, each_has_its_own_parameters_and_its_own_column) {
    enum {
        SAWS = 37 /* several batches, and a rest */
    };
    const qd_assignment given[] = {{"saw.x", 0.5}, {"saw[20].rate", 3}};
    for (size_t m = 0; m < COUNT(methods); m++) {
        use(methods[m], given, COUNT(given));
        add_saws(SAWS);
        settings.record = "saw.x,saw[30].v[2]";
        outcome run = run_model();
        cr_assert_eq(run.status, QD_OK, "%s", run.error.message);
        cr_assert_eq(run.column_count, SAWS + 1);
        for (size_t i = 0; i < SAWS; i++)
            assert_near(last_value(&run, i), saw_at(2 * (i == 19 ? 3 : rate_of(i)) + log(4.0 / 3)),
                        1e-5);
        cr_assert_eq(last_value(&run, SAWS), 2 * last_value(&run, 29));
        forget(&run);
    }
}

Test(arrays, each_has_its_own_ports_and_can_be_removed) {
    for (size_t m = 0; m < COUNT(methods); m++) {
        use(methods[m], NULL, 0);
        qd_id first = add_saws(12), pushed = qd_element(model, first, 2);
        qd_id wired = qd_element(model, first, 5), removed = qd_element(model, first, 3);
        qd_couple(model, TIMETABLE("boss", {.time = 1, .value = 0.5}), "out", pushed, "push");
        qd_id ramp =
            qd_add_modelica(model, QD_ROOT, "ramp", "model Ramp output Real y = time; end Ramp;");
        qd_couple(model, ramp, "y", wired, "push");
        qd_id teeth = qd_add_statistics(model, QD_ROOT, "teeth", (qd_statistics){0});
        qd_couple(model, qd_element(model, first, 11), "teeth", teeth, "in");
        advance(1.2);
        cr_assert_eq(qd_remove(simulation, removed, NULL), QD_OK);
        advance(2);
        for (uint32_t i = 0; i < 12; i++)
            if (i != 3)
                assert_near(probe(qd_element(model, first, i), "x"),
                            saw_at(2 * rate_of(i) + (i == 2   ? 0.5
                                                     : i == 5 ? 2
                                                              : 0)),
                            1e-5);
        cr_assert_eq(probe(teeth, "max"), floor(2 * rate_of(11) / log(2)));
    }
}

Test(arrays, each_has_its_own_delay) {
    const double lags[] = {0.25, 0.5, 1, 1.5};
    use("qss3", NULL, 0);
    qd_id first = qd_add_systems(
        model, QD_ROOT, "echo",
        read_model("model Echo parameter Real lag = 1; Real x(start = 0), y(start = 0);"
                   "equation der(x) = 1; der(y) = delay(x, lag); end Echo;"),
        COUNT(lags), &(qd_array_assignment){"lag", lags}, 1);
    advance(2);
    for (uint32_t i = 0; i < COUNT(lags); i++)
        assert_near(probe(qd_element(model, first, i), "y"), pow(2 - lags[i], 2) / 2, 1e-6);
}

Test(arrays, a_fault_names_its_element) {
    double rates[40] = {[33] = 1};
    qd_add_systems(model, QD_ROOT, "pole",
                   read_model("model Pole parameter Real a = 0; Real x(start = 0), y = sqrt(1 - x);"
                              "equation der(x) = a; end Pole;"),
                   COUNT(rates), &(qd_array_assignment){"a", rates}, 1);
    settings = settings_for("cvode-bdf", 1e-6, 2, NULL);
    outcome run = run_model();
    cr_assert(run.status == QD_STOPPED && strstr(run.error.message, "pole[34].y"), "%s",
              run.error.message);
    forget(&run);

    rig_reset();
    qd_add_systems(model, QD_ROOT, "tank",
                   read_model("model Tank parameter Real a = 0; Real x(start = 0);"
                              "equation der(x) = a; assert(x < 1, \"full\"); end Tank;"),
                   COUNT(rates), &(qd_array_assignment){"a", rates}, 1);
    settings = settings_for("qss3", 1e-6, 2, NULL);
    run = run_model();
    cr_assert(strstr(run.error.message, "tank[34].x: an assertion failed: full"), "%s",
              run.error.message);
    forget(&run);

    use("qss3", &(qd_assignment){"saw[14].teeth", 0.5}, 1);
    add_saws(20);
    run = run_model();
    cr_assert(run.status == QD_REFUSED && strstr(run.error.message, "saw[14].teeth"), "%s",
              run.error.message);
    cr_assert_null(strstr(run.error.message, "joined"), "%s", run.error.message);
    forget(&run);

    rig_reset();
    qd_add_systems(model, QD_ROOT, "saw", read_model(saw_text), 3,
                   &(qd_array_assignment){"rat", rates}, 1);
    assert_refused("saw", "has no variable rat");
    qd_add_systems(model, QD_ROOT, "saw", read_model(saw_text), 0, NULL, 0);
    assert_refused("saw", "at least one");
}

Test(arrays, a_spawned_array_takes_assignments_for_all_or_for_one) {
    use("qss3", NULL, 0);
    qd_model *contents = qd_model_create("contents", NULL, 0);
    qd_add_systems(contents, QD_ROOT, "saw", read_model(saw_text), 5, NULL, 0);
    qd_id prototype = qd_add_prototype_model(model, QD_ROOT, "mill", contents);
    advance(1);
    qd_assignment given[] = {{"saw.rate", 2}, {"saw[4].rate", 3}};
    qd_id mill = qd_spawn_with(simulation, prototype, given, COUNT(given), NULL);
    advance(2);
    assert_near(probe(mill, "saw[1].x"), saw_at(2), 1e-6);
    assert_near(probe(mill, "saw[4].x"), saw_at(3), 1e-6);
}

/* So many that their partitions rest between turns. */
/* Runs to 0.6, and then from its checkpoint to 1. */
static outcome run_and_prolong(void) {
    qd_model_seal(model, NULL);
    settings = settings_for("qss3", 1e-5, 0.6, "saw.x");
    qd_writer *writer =
        qd_writer_new("run.h5", &(qd_writer_options){.checkpoint = "run.ckpt"}, NULL);
    cr_assert_eq(qd_run_model(model, &settings, qd_writer_recorder(writer), NULL, NULL), QD_OK);
    qd_writer_free(writer);
    settings.resume = "run.ckpt";
    settings.stop = 1;
    outcome run = run_model();
    cr_assert_eq(run.status, QD_OK, "%s", run.error.message);
    cr_assert_eq(run.summary.resumed_at, 0.6);
    return run;
}

Test(arrays, a_large_array_goes_on_from_a_checkpoint) {
    enum {
        SAWS = 3000
    };
    enter_scratch();
    use("qss3", NULL, 0);
    add_saws(SAWS);
    outcome run = run_and_prolong();
    for (size_t i = 0; i < SAWS; i++)
        if (fabs(remainder(rate_of(i), log(2))) > 1e-3)
            assert_near(last_value(&run, i), saw_at(rate_of(i)), 1e-3);
    forget(&run);
    leave_scratch();
}

static double a_while(const void *state) {
    (void)state;
    return 0.35;
}

static void remove_next(void *state, qd_simulation *run, qd_id me) {
    (void)me;
    qd_id *next = state;
    qd_remove(run, *next, NULL);
    *next = qd_element(model, *next, 1);
}

Test(arrays, members_leave_before_and_after_a_run_is_prolonged) {
    enter_scratch();
    use("qss3", NULL, 0);
    qd_id first = add_saws(3);
    qd_atomic_type reaper = {sizeof first, .time_advance = a_while, .restructure = remove_next};
    qd_add_atomic(model, QD_ROOT, "reaper", &reaper, &first);
    outcome run = run_and_prolong();
    const double lives[] = {0.35, 0.7, 1};
    for (size_t i = 0; i < COUNT(lives); i++)
        assert_near(last_value(&run, i), saw_at(lives[i] * rate_of(i)), 1e-3);
    forget(&run);
    leave_scratch();
}
