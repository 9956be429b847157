/* Continuous systems as components of DEVS models. */
#include "support/faults.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/devs.h>
#include <stdlib.h>
#include <string.h>

static const char *const methods[] = {"auto",      "qss2",       "qss3",      "liqss2",   "legqss4",
                                      "cvode-bdf", "arkode-erk", "gsl-rkf45", "gsl-msbdf"};

static qd_simulation *start(qd_model *model, const char *method, double stop) {
    qd_error error;
    qd_settings settings = settings_for(method, 1e-8, stop, NULL);
    qd_model_seal(model, NULL);
    qd_simulation *simulation = qd_simulation_create(model, &settings, &error);
    cr_assert_not_null(simulation, "%s", error.message);
    return simulation;
}

static void run_until(qd_simulation *simulation, double time) {
    qd_error error;
    cr_assert_eq(qd_run_until(simulation, time, &error), QD_OK, "%s", error.message);
}

/* ---- A sampled controller in closed loop ---- */

#define PERIOD 0.25
#define GAIN 3.0

typedef struct controller {
    qd_trajectory measured;
    double samples;
} controller;

static void await_sample(void *state, qd_context *context) {
    qd_hold_until(context, ++((controller *)state)->samples * PERIOD);
}

static void measure(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)context, (void)elapsed;
    ((controller *)state)->measured = QD_VALUE(qd_trajectory, bag.messages[0]);
}

static void command(const void *state, qd_context *context) {
    const qd_trajectory *y = &((const controller *)state)->measured;
    double u = GAIN * (2 - qd_trajectory_value(y, qd_now(context)));
    QD_SEND(context, 0, u);
}

static double read_samples(const void *state, double now) {
    (void)now;
    return ((const controller *)state)->samples - 1;
}

static const qd_atomic_type controller_type = {
    .state_size = sizeof(controller),
    .inputs = QD_PORTS(QD_PORT("y", qd_trajectory)),
    .outputs = QD_PORTS(QD_PORT("u", double)),
    .probes = QD_PROBES({.name = "samples", .read = read_samples, .type = QD_INTEGER}),
    .start = await_sample,
    .output = command,
    .internal = await_sample,
    .external = measure};

static const qd_id lag = {1, 1}; /* the first component of the loop */

static void build_loop(qd_model *model) {
    qd_add_system(
        model, QD_ROOT, "lag",
        read_model("model Lag parameter Real k = 1; input Real u; output Real y;"
                   "  Real x(start = 1); equation der(x) = k * (u - x); y = x; end Lag;"));
    qd_id control = qd_add_atomic(model, QD_ROOT, "control", &controller_type, NULL);
    qd_couple(model, lag, "y", control, "y");
    qd_couple(model, control, "u", lag, "u");
    qd_model_settings(model)->stop = qd_parameter(model, "length", 2.5);
}

/* The exact response to an input that is held between samples. */
static double exact_loop(double k, int samples) {
    double x = 1, u = 0;
    for (int i = 0; i < samples; i++) {
        x = u + (x - u) * exp(-k * PERIOD);
        u = GAIN * (2 - x);
    }
    return x;
}

Test(hybrid, a_discrete_controller_closes_the_loop_under_every_method) {
    qd_model *model = qd_model_create("loop", NULL, 0);
    build_loop(model);
    for (size_t m = 0; qd_method_name(m); m++) {
        bool is_first_order = strstr(qd_method_name(m), "qss1") != NULL;
        qd_simulation *simulation = is_first_order ? NULL : start(model, qd_method_name(m), 2.5);
        for (int i = 1; simulation && i <= 10; i++) {
            run_until(simulation, i * PERIOD);
            cr_assert_float_eq(qd_probe_value(simulation, lag, "x"), exact_loop(1, i), 1e-5, "%s",
                               qd_method_name(m));
        }
        cr_expect(!simulation || qd_run_until(simulation, 3, NULL) == QD_REFUSED);
        qd_simulation_free(simulation);
    }
    qd_model_free(model);
}

Test(hybrid, a_model_is_recorded_and_assigned_to_like_a_system) {
    qd_system *system = qd_system_build("loop", build_loop, &(qd_assignment){"lag.k", 2}, 1, NULL);
    cr_assert_not_null(system);
    cr_expect(qd_default_settings(system).stop == 2.5);
    qd_settings settings = settings_for("qss3", 1e-7, 2.5, "lag.x,control.samples,length");
    outcome run = simulate_fully(system, settings);
    for (size_t row = 0; row <= 10; row++) {
        cr_expect_float_eq(value_at(&run, row, 0), exact_loop(2, (int)row), 1e-5);
        cr_expect(value_at(&run, row, 1) == (double)row && value_at(&run, row, 2) == 2.5);
    }
    cr_assert_eq(run.jumps.count, 10);
    cr_expect(run.jumps.items[3].time == 1 && run.jumps.items[3].before == 3);
    forget(&run);

    settings.assignments = &(qd_assignment){"lag.k", 0.5};
    settings.assignment_count = 1;
    run = simulate_fully(system, settings);
    cr_expect_float_eq(last_value(&run, 0), exact_loop(0.5, 10), 1e-5);
    forget(&run);
    settings.assignments = &(qd_assignment){"lag.gain", 0.5};
    run = simulate(system, settings);
    cr_expect(run.status == QD_REFUSED && strstr(run.error.message, "no parameter 'lag.gain'"));
    forget(&run);
    qd_system_free(system);
}

/* ---- Systems joined by trajectories ---- */

Test(hybrid, two_systems_in_a_loop_make_an_oscillator) {
    qd_model *model = qd_model_create("pair", (qd_assignment[]){{"b.k", -1}, {"b.x0", 0}}, 2);
    qd_system *half = read_model("model Half parameter Real k = 1, x0 = 1; input Real u;"
                                 "  Real x(start = x0); output Real y = 2 * x;"
                                 "equation der(x) = k * u / 2; end Half;");
    qd_id a = qd_add_system(model, QD_ROOT, "a", half),
          b = qd_add_system(model, QD_ROOT, "b", half);
    qd_couple(model, a, "y", b, "u");
    qd_couple(model, b, "y", a, "u");
    for (size_t m = 0; m < QD_COUNT(methods); m++) {
        qd_simulation *simulation = start(model, methods[m], 7);
        run_until(simulation, 7);
        cr_expect_float_eq(qd_probe_value(simulation, a, "x"), cos(7), 5e-5, "%s", methods[m]);
        cr_expect_float_eq(qd_probe_value(simulation, b, "x"), -sin(7), 5e-5, "%s", methods[m]);
        qd_simulation_free(simulation);
    }
    qd_model_free(model);
}

/* ---- Initialization from inputs ---- */

/* It starts at rest, at twice its input, and counts how often that rises past 1. */
static const char steady[] =
    "model Steady input Real u(start = -1); output Real x; Integer rises(start = 0);"
    "initial equation der(x) = 0;"
    "equation der(x) = 2 * u - x; when u > 1 then rises = pre(rises) + 1; end when; end Steady;";

/* Three in a row, which are added from the last to the first. Returns the last. */
static qd_id add_steady_chain(qd_model *model, const qd_model *middle) {
    qd_set_ports(model, QD_PORTS(QD_PORT("in", double)), NULL);
    qd_id last = qd_add_modelica(model, QD_ROOT, "last", steady);
    qd_id second = middle ? qd_add_model(model, QD_ROOT, "second", middle)
                          : qd_add_modelica(model, QD_ROOT, "second", steady);
    qd_id first = qd_add_modelica(model, QD_ROOT, "first", steady);
    qd_couple(model, QD_ROOT, "in", first, "u");
    qd_couple(model, first, "x", second, "u");
    qd_couple(model, second, "x", last, "u");
    return last;
}

static qd_simulation *save_and_restore(qd_simulation *simulation, const qd_model *model) {
    void *bytes = NULL;
    size_t size = 0;
    qd_error error;
    cr_assert_eq(qd_simulation_save(simulation, &bytes, &size, &error), QD_OK, "%s", error.message);
    qd_simulation_free(simulation);
    simulation = qd_simulation_restore(model, NULL, bytes, size, &error);
    cr_assert_not_null(simulation, "%s", error.message);
    free(bytes);
    return simulation;
}

static void expect_steady_start(const qd_model *middle, const char *method) {
    qd_model *model = qd_model_create("chain", NULL, 0);
    qd_id last = add_steady_chain(model, middle);
    qd_simulation *simulation = start(model, method, 2);
    /* The start value of an input counts only where no wire ends. */
    cr_expect_eq(qd_probe_value(simulation, last, "x"), middle ? -2 : -8);
    qd_inject(simulation, 0, "in", &(double){3}, sizeof(double), NULL);
    while (qd_next_time(simulation) == 0) {
        simulation = save_and_restore(simulation, model);
        cr_assert_eq(qd_step(simulation, NULL), QD_OK);
    }
    cr_expect_float_eq(qd_probe_value(simulation, last, "x"), 24, 1e-12, "%s", method);
    run_until(simulation, 2);
    cr_expect_float_eq(qd_probe_value(simulation, last, "x"), 24, 1e-6, "%s", method);
    cr_expect_eq(qd_probe_value(simulation, last, "rises"), 0);
    qd_simulation_free(simulation);
    qd_model_free(model);
}

Test(hybrid, initial_equations_see_what_arrives_at_time_zero) {
    qd_model *middle = qd_model_create("middle", NULL, 0);
    qd_set_ports(middle, QD_PORTS(QD_PORT("u", qd_trajectory)),
                 QD_PORTS(QD_PORT("x", qd_trajectory)));
    qd_id inner = qd_add_modelica(middle, QD_ROOT, "inner", steady);
    qd_couple(middle, QD_ROOT, "u", inner, "u");
    qd_couple(middle, inner, "x", QD_ROOT, "x");
    qd_model_seal(middle, NULL);
    for (size_t m = 0; m < QD_COUNT(methods); m++) {
        expect_steady_start(NULL, methods[m]);
        expect_steady_start(middle, methods[m]);
    }
    qd_model_free(middle);
}

Test(hybrid, a_discrete_input_starts_with_its_first_message_and_changes_with_the_next) {
    qd_model *model = qd_model_create("m", NULL, 0);
    qd_set_ports(model, QD_PORTS(QD_PORT("in", int)), NULL);
    qd_id counter =
        qd_add_modelica(model, QD_ROOT, "counter",
                        "model M input Integer k; Integer n; initial equation n = 10 * k;"
                        "equation when change(k) then n = pre(n) + 1; end when; end M;");
    qd_couple(model, QD_ROOT, "in", counter, "k");
    for (size_t m = 0; m < QD_COUNT(methods); m++) {
        qd_simulation *simulation = start(model, methods[m], 1);
        qd_inject(simulation, 0, "in", &(int){4}, sizeof(int), NULL);
        qd_inject(simulation, 0, "in", &(int){5}, sizeof(int), NULL);
        run_until(simulation, 1);
        cr_expect_eq(qd_probe_value(simulation, counter, "n"), 41);
        qd_simulation_free(simulation);
    }
    qd_model_free(model);
}

static void build_without_a_start(qd_model *model) {
    qd_id source = qd_add_modelica(model, QD_ROOT, "source", "model M output Real y = -1; end M;");
    qd_id root = qd_add_modelica(model, QD_ROOT, "root",
                                 "model M input Real u(start = 1); Real x;"
                                 "initial equation x = sqrt(u); equation der(x) = u; end M;");
    qd_couple(model, source, "y", root, "u");
}

Test(hybrid, a_first_input_without_a_solution_stops_the_run) {
    qd_system *system = qd_system_build("m", build_without_a_start, NULL, 0, NULL);
    outcome run = simulate(system, settings_for("auto", 1e-6, 1, NULL));
    cr_expect(run.status == QD_STOPPED && strstr(run.error.message, "root: "), "%s",
              run.error.message);
    forget(&run);
    qd_system_free(system);
}

/* ---- A furnace: loads come from outside, and leave on a threshold ---- */

typedef struct departures {
    double times[4];
    int count;
} departures;

static void note_departure(void *data, const qd_output *output) {
    departures *self = data;
    if (self->count < 4)
        self->times[self->count] = output->time;
    self->count++;
}

static qd_model *make_furnace(void) {
    qd_model *model = qd_model_create("works", NULL, 0);
    qd_set_ports(model, QD_PORTS(QD_SIGNAL("load"), QD_PORT("heat", double)),
                 QD_PORTS(QD_SIGNAL("done")));
    qd_id oven = qd_add_system(
        model, QD_ROOT, "oven",
        read_model(
            "model Oven input Boolean load; input Real heat(start = 1000); Real T(start = 20);"
            "  output Boolean hot = T > 900; equation der(T) = heat - T;"
            "  when load then reinit(T, 20); end when; end Oven;"));
    qd_couple(model, QD_ROOT, "load", oven, "load");
    qd_couple(model, QD_ROOT, "heat", oven, "heat");
    qd_couple(model, oven, "hot", QD_ROOT, "done");
    return model;
}

static void expect_departures(qd_model *model, const char *method) {
    qd_simulation *simulation = start(model, method, 12);
    run_until(simulation, 1);
    simulation = save_and_restore(simulation, model);
    departures left = {0};
    qd_observe(simulation, &(qd_observer){&left, .output = note_departure}, NULL);
    qd_inject(simulation, 3, "load", NULL, 0, NULL);
    qd_inject(simulation, 7, "load", NULL, 0, NULL);
    qd_inject(simulation, 8, "heat", &(double){1500}, sizeof(double), NULL);
    run_until(simulation, 12);
    const double wanted[] = {log(9.8), 3 + log(9.8), 8 + log((500 + 980 * exp(-1)) / 600)};
    cr_expect_eq(left.count, 3, "%s: %d, at %g, %g, %g", method, left.count, left.times[0],
                 left.times[1], left.times[2]);
    for (int i = 0; i < 3; i++)
        cr_expect_float_eq(left.times[i], wanted[i], 1e-5, "%s: %.9g", method, left.times[i]);
    qd_simulation_free(simulation);
}

Test(hybrid, a_furnace_gives_the_same_departures_under_all_families_wrapped_and_restored) {
    qd_model *inner = make_furnace(), *outer = qd_model_create("outer", NULL, 0);
    qd_model_seal(inner, NULL);
    qd_set_ports(outer, QD_PORTS(QD_SIGNAL("load"), QD_PORT("heat", double)),
                 QD_PORTS(QD_SIGNAL("done")));
    qd_id works = qd_add_model(outer, QD_ROOT, "works", inner);
    qd_couple(outer, QD_ROOT, "load", works, "load");
    qd_couple(outer, QD_ROOT, "heat", works, "heat");
    qd_couple(outer, works, "done", QD_ROOT, "done");
    for (size_t m = 0; m < QD_COUNT(methods); m++) {
        expect_departures(inner, methods[m]);
        expect_departures(outer, methods[m]);
    }
    qd_model_free(outer);
    qd_model_free(inner);
}

Test(hybrid, an_invalid_input_stops_the_run) {
    qd_model *model = make_furnace();
    qd_simulation *simulation = start(model, "qss3", 12);
    qd_error error;
    qd_inject(simulation, 1, "heat", &(double){NAN}, sizeof(double), NULL);
    cr_expect_eq(qd_run_until(simulation, 2, &error), QD_STOPPED);
    cr_expect(strstr(error.message, "at t = 1, oven: its input heat was sent nan"), "%s",
              error.message);
    qd_simulation_free(simulation);
    qd_model_free(model);
}

Test(hybrid, an_output_that_is_true_only_inside_an_event_still_signals) {
    qd_model *model = qd_model_create("m", NULL, 0);
    qd_set_ports(model, NULL, QD_PORTS(QD_SIGNAL("tipped")));
    qd_id bucket =
        qd_add_system(model, QD_ROOT, "bucket",
                      read_model("model Bucket Real level; output Boolean full = level > 2;"
                                 "equation der(level) = 1;"
                                 "  when full then reinit(level, 0); end when; end Bucket;"));
    qd_couple(model, bucket, "full", QD_ROOT, "tipped");
    qd_simulation *simulation = start(model, "auto", 7);
    departures tips = {0};
    qd_observe(simulation, &(qd_observer){&tips, .output = note_departure}, NULL);
    run_until(simulation, 7);
    cr_expect_eq(tips.count, 3);
    cr_expect_float_eq(tips.times[2], 6, 1e-9);
    qd_simulation_free(simulation);
    qd_model_free(model);
}

Test(hybrid, any_allocation_of_a_recorded_run_may_fail) {
    qd_system *system = qd_system_build("loop", build_loop, NULL, 0, NULL);
    qd_settings settings = settings_for("qss3", 1e-4, 1, NULL);
    cr_assert_eq(qd_run(system, &settings, NULL, NULL, NULL), QD_OK);
    bool has_struck = true;
    for (long successes = 0; has_struck; successes++) {
        qd_error error;
        plant_fault(ALLOCATION, successes);
        qd_status status = qd_run(system, &settings, NULL, NULL, &error);
        has_struck = fault_struck();
        cr_assert_eq(status, has_struck ? QD_NO_MEMORY : QD_OK, "at %ld", successes);
    }
    qd_system_free(system);
}
