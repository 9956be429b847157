#include "support/random_stream.h"
#include "support/scratch.h"
#include "support/simulate.h"
#include "support/toy.h"

#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/hybrid.h>
#include <qdevs/instance.h>

TestSuite(fmu_import, .init = enter_scratch, .fini = leave_scratch);

#define EACH_VERSION for (int version = 2; version <= 3; version++)

/* Of a ball that falls from 1 m under g = 2, and so first lands at t = 1. */
static double height_at(double t, double e) {
    double landing = 1, speed = 2 * e;
    if (t <= landing)
        return 1 - t * t;
    while (t > landing + speed) {
        landing += speed;
        speed *= e;
    }
    return (t - landing) * (speed - (t - landing));
}

static qd_settings with(qd_settings settings, const qd_assignment *assignments, size_t count) {
    settings.assignments = assignments;
    settings.assignment_count = count;
    return settings;
}

Test(fmu_import, every_method_follows_the_ball_the_lag_and_the_timer) {
    EACH_VERSION {
        qd_system *system = load_toy(version, NULL, (edit){0});
        for (size_t i = 0; qd_method_name(i); i++) {
            const char *method = qd_method_name(i);
            bool is_first_order = strstr(method, "qss1");
            qd_settings settings =
                settings_for(method, is_first_order ? 1e-3 : 1e-7, 2.2, "h,x,bounces,ticks");
            settings.atol = settings.rtol;
            outcome run = simulate_fully(system, settings);
            for (size_t row = 0; row < run.times.count; row++) {
                double t = run.times.items[row], allowed = 200 * settings.rtol;
                cr_expect_float_eq(value_at(&run, row, 0), height_at(t, 0.5), allowed, "%s",
                                   method);
                cr_expect_float_eq(value_at(&run, row, 1), exp(-t), allowed, "%s", method);
                cr_expect_eq(value_at(&run, row, 3), floor(4 * t), "%s", method);
            }
            cr_expect_eq(last_value(&run, 2), 2, "%s", method);
            forget(&run);
        }
        qd_system_free(system);
    }
}

Test(fmu_import, no_bounce_is_lost_to_round_off_or_to_an_indicator_that_is_a_sign) {
    const char *const methods[] = {"cvode-bdf", "dop853", "qss3", "legqss4"};
    random_stream stream = open_stream(1, 0);
    qd_system *system = load_toy(2, NULL, (edit){0});
    for (int i = 0; i < 48; i++) {
        double e = uniform(&stream, 0.7, 0.95);
        qd_assignment given[] = {{"e", e}, {"gives_signs", i / 4 % 2}};
        qd_settings settings = with(settings_for(methods[i % 4], 1e-9, 4.7, "h"), given, 2);
        outcome run = simulate_fully(system, settings);
        cr_expect_float_eq(last_value(&run, 0), height_at(4.7, e), 1e-5, "%d", i);
        forget(&run);
    }
    qd_system_free(system);
}

Test(fmu_import, a_jump_is_recorded_with_the_value_from_before_the_event) {
    qd_system *system = load_toy(3, NULL, (edit){0});
    outcome run = simulate_fully(system, settings_for("dop853", 1e-9, 1.1, "y"));
    cr_assert_eq(run.jumps.count, 1);
    cr_expect_float_eq(run.jumps.items[0].time, 1, 1e-9);
    cr_expect_float_eq(run.jumps.items[0].before, -2, 1e-8);
    cr_expect_float_eq(run.jumps.items[0].after, 11, 1e-8);
    forget(&run);
    qd_system_free(system);
}

Test(fmu_import, a_default_run_is_checked_and_has_the_declared_units) {
    qd_system *system = load_toy(2, NULL, (edit){"stopTime=", "tolerance='1e-4' stopTime="});
    qd_settings settings = qd_default_settings(system);
    settings.method = "cvode-bdf";
    outcome run = simulate_fully(system, settings);
    cr_expect_lt(run.summary.accuracy.estimate, 1e-3);
    cr_expect_eq(run.summary.end_time, 2.2);
    cr_expect_str_eq(qd_system_variable(system, 0)->unit, "m");
    forget(&run);
    qd_system_free(system);
}

/* u = 1, with a gain of 3 from t = 0.6 on. */
static const qd_table gain_step = {3, 2, (const char *const[]){"u", "gain"},
                                   (const double[]){0, 0.6, 2}, (const double[]){1, 1, 1, 3, 1, 3}};

Test(fmu_import, inputs_drive_both_interfaces) {
    const char *const interfaces[] = {"ModelExchange", "cosimulation"};
    for (int i = 0; i < 4; i++) {
        qd_system *system = load_toy(2 + i / 2, interfaces[i % 2], (edit){0});
        qd_settings settings = settings_for("dop853", 1e-9, 1.3, "x");
        settings.inputs = &gain_step;
        outcome run = simulate_fully(system, settings);
        for (size_t row = 0; row < run.times.count; row++) {
            double t = run.times.items[row];
            cr_expect_float_eq(value_at(&run, row, 0), t < 0.6 ? 1 : 3 - 2 * exp(0.6 - t), 1e-8);
        }
        cr_expect_str_empty(run.summary.warning);
        forget(&run);
        qd_system_free(system);
    }
}

Test(fmu_import, co_simulation_steps_to_each_row_from_any_start) {
    qd_system *system =
        load_toy(2, "CoSimulation", (edit){"stopTime=", "stepSize='0.3' stopTime="});
    qd_settings settings = settings_for(NULL, 1e-6, 2.1, "x");
    settings.start = 0.1;
    settings.times = (const double[]){0.1, 0.123, 0.7, 0.7, 1.9};
    settings.time_count = 5;
    outcome run = simulate_fully(system, settings);
    for (size_t row = 0; row < settings.time_count; row++)
        cr_expect_float_eq(value_at(&run, row, 0), exp(0.1 - settings.times[row]), 1e-14);
    forget(&run);
    qd_system_free(system);
}

Test(fmu_import, an_input_that_is_held_over_steps_gets_a_warning) {
    qd_system *system = load_toy(3, "CoSimulation", (edit){0});
    qd_settings settings = settings_for(NULL, 1e-6, 1, "x");
    settings.inputs = &(qd_table){2, 2, gain_step.names, (double[]){0, 1}, (double[]){0, 1, 1, 1}};
    outcome run = simulate_fully(system, settings);
    cr_expect_not_null(strstr(run.summary.warning, "held over each"));
    forget(&run);
    qd_system_free(system);
}

Test(fmu_import, the_fmu_ends_a_run_or_stops_it_in_its_own_words) {
    for (int i = 0; i < 4; i++) {
        qd_system *system = load_toy(2 + i / 2, i % 2 ? "CoSimulation" : NULL, (edit){0});
        qd_settings settings = settings_for("tsit5", 1e-6, 2.5, "x");
        outcome ended = simulate_fully(system, with(settings, &(qd_assignment){"last", 3}, 1));
        cr_expect_eq(ended.summary.end_time, 0.75);
        outcome failed = simulate(system, with(settings, &(qd_assignment){"fails_at", 0.6}, 1));
        cr_expect_eq(failed.status, QD_STOPPED);
        cr_expect_not_null(strstr(failed.error.message, "100% too late"), "%s",
                           failed.error.message);
        cr_expect_geq(failed.times.count, 3);
        forget(&ended);
        forget(&failed);
        qd_system_free(system);
    }
}

Test(fmu_import, a_completed_step_may_ask_for_an_event) {
    qd_system *system = load_toy(3, NULL, (edit){0});
    outcome run = simulate_fully(system, with(settings_for("qss2", 1e-4, 0.5, "answers"),
                                              &(qd_assignment){"asks_at", 0.3}, 1));
    cr_assert_eq(run.jumps.count, 1);
    cr_expect_float_eq(run.jumps.items[0].time, 0.301, 0.001);
    forget(&run);
    qd_system_free(system);
}

Test(fmu_import, a_dependency_that_is_not_declared_is_refused_where_it_would_count) {
    qd_system *system = load_toy(2, NULL, (edit){"dependencies='2'", "dependencies=''"});
    outcome quantized = simulate(system, settings_for("qss2", 1e-6, 0.5, "h"));
    cr_expect_eq(quantized.status, QD_REFUSED);
    cr_expect_not_null(strstr(quantized.error.message, "der(h) depends on v"));
    outcome classic = simulate_fully(system, settings_for("dop853", 1e-6, 0.5, "h"));
    cr_expect_float_eq(last_value(&classic, 0), 0.75, 1e-9);
    forget(&quantized);
    forget(&classic);
    qd_system_free(system);
}

static double value_of(qd_system_instance *instance, const qd_system *system, const char *name) {
    qd_handle handle;
    double value = NAN;
    cr_assert_eq(qd_find_variable(system, name, &handle, NULL), QD_OK);
    cr_assert_eq(qd_get_values(instance, handle, &value, NULL), QD_OK);
    return value;
}

Test(fmu_import, an_instance_is_saved_and_restored_with_the_state_of_the_fmu) {
    EACH_VERSION {
        qd_system *system = load_toy(version, NULL, (edit){0});
        qd_system_instance *instance = qd_instantiate(system, NULL, NULL);
        void *bytes = NULL;
        size_t size = 0;
        cr_assert_eq(qd_advance(instance, 1.3, NULL), QD_OK);
        cr_assert_eq(qd_save_state(instance, &bytes, &size, NULL), QD_OK);
        cr_assert_eq(qd_restore_state(instance, bytes, size, NULL), QD_OK);
        cr_assert_eq(qd_advance(instance, 2.2, NULL), QD_OK);
        cr_expect_eq(value_of(instance, system, "bounces"), 2);
        cr_expect_float_eq(value_of(instance, system, "h"), height_at(2.2, 0.5), 1e-6);
        free(bytes);
        qd_system_instance_free(instance);
        qd_system_free(system);
    }
}

Test(fmu_import, one_that_allows_one_instance_gets_no_second) {
    qd_system *system = load_toy(
        2, NULL, (edit){"canSerial", "canBeInstantiatedOnlyOncePerProcess='true' canSerial"});
    qd_error error;
    qd_system_instance *first = qd_instantiate(system, NULL, NULL);
    cr_assert_not_null(first);
    cr_expect_null(qd_instantiate(system, NULL, &error));
    cr_expect_not_null(strstr(error.message, "one instance"));
    qd_system_instance_free(first);
    qd_system_free(system);
}

Test(fmu_import, strings_and_start_values_are_set_and_the_rest_is_refused) {
    write_toy("toy.fmu", 3, (edit){0});
    qd_modelica_options options = {.assignments = &(qd_assignment){"x", 4},
                                   .assignment_count = 1,
                                   .modifiers = (const char *[]){"label=\"a b\"", "k={3}"},
                                   .modifier_count = 2};
    qd_system *system = qd_modelica_load("toy.fmu", &options, NULL);
    cr_assert_not_null(system);
    outcome run = simulate_fully(system, settings_for("dop853", 1e-9, 0.5, "x,letters"));
    cr_expect_float_eq(last_value(&run, 0), 4 * exp(-1.5), 1e-8);
    cr_expect_eq(last_value(&run, 1), 3);
    forget(&run);
    qd_system_free(system);
    options.assignments = &(qd_assignment){"y", 1};
    expect_refusal("toy.fmu", &options, "y cannot be set");
    options.assignments = &(qd_assignment){"last", 3e9};
    expect_refusal("toy.fmu", &options, "is of type Int32");
    options.assignments = &(qd_assignment){"gaim", 1};
    expect_refusal("toy.fmu", &options, "did you mean gain?");
    options.modifiers = (const char *[]){"k={1,2}", "label="};
    expect_refusal("toy.fmu", &options, "k has 1 values, but is given 2");
}

/* The lag of one FMU drives that of another, and its timer that one's gain. */
static void build_chain(qd_model *model) {
    qd_modelica_options options = {.model =
                                       qd_parameter(model, "steps", 0) ? "CoSimulation" : NULL};
    qd_id first = qd_add_system(model, QD_ROOT, "a", qd_modelica_load("toy.fmu", NULL, NULL));
    qd_id second = qd_add_system(model, QD_ROOT, "b", qd_modelica_load("toy.fmu", &options, NULL));
    qd_couple(model, first, "x", second, "u");
    qd_couple(model, first, "bounces", second, "gain");
}

Test(fmu_import, fmus_are_components_of_a_devs_model) {
    write_toy("toy.fmu", 2, (edit){0});
    for (int steps = 0; steps <= 1; steps++) {
        qd_error error;
        qd_system *system =
            qd_system_build("chain", build_chain, &(qd_assignment){"steps", steps}, 1, &error);
        cr_assert_not_null(system, "%s", error.message);
        qd_settings settings = settings_for("dopri5", 1e-8, 1.5, "b.x");
        settings.interval = 0.001;
        outcome run = simulate_fully(system, settings);
        /* From the bounce at t = 1 on, der(x) = exp(-t) - x. */
        cr_expect_float_eq(last_value(&run, 0), 1.5 * exp(-1.5), steps ? 1e-3 : 1e-6);
        forget(&run);
        qd_system_free(system);
    }
}
