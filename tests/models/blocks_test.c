#include "support/rig.h"

#include <qdevs/modelica.h>

RIGGED_SUITE(blocks);

static const char *const methods[] = {
    "qss1",    "qss2",    "qss3",    "qss4",    "liqss1",  "liqss2",  "liqss3",  "liqss4",
    "cheqss1", "cheqss2", "cheqss3", "cheqss4", "legqss1", "legqss2", "legqss3", "legqss4"};

static qd_id integrator(const char *name, double start) {
    return qd_add_integrator(model, QD_ROOT, name, (qd_integration){.start = start});
}

static qd_id integral_of(qd_id signal) {
    return feed(signal, integrator("integral", 0), "in");
}

static qd_id line(const char *name, double offset, double slope) {
    return qd_add_ramp(model, QD_ROOT, name, (qd_ramp){.offset = offset, .slope = slope});
}

static qd_id sine(void) {
    return qd_add_sine(model, QD_ROOT, "sine", (qd_sine){.amplitude = 1, .frequency = 0.5 / M_PI});
}

static qd_id apply(const char *function, qd_id x) {
    return feed(x, qd_add_function(model, QD_ROOT, function, function), "in");
}

static qd_id times(const char *name, double gain, qd_id x) {
    return feed(x, qd_add_gain(model, QD_ROOT, name, gain), "in");
}

static qd_id join(qd_id block, qd_id first, qd_id second) {
    return feed(second, feed(first, block, "in[0]"), "in[1]");
}

static qd_id difference(qd_id a, qd_id b) {
    return join(qd_add_sum(model, QD_ROOT, "difference", (double[]){1, -1}, 2), a, b);
}

/* Its output is cos t. */
static qd_id oscillator(void) {
    qd_id x = integrator("x", 1);
    return feed(feed(times("minus", -1, x), integrator("v", 0), "in"), x, "in");
}

Test(blocks, every_method_keeps_to_its_quantum_and_order) {
    for (size_t i = 0; i < COUNT(methods); i++, rig_reset()) {
        settings = (qd_settings){.method = methods[i], .atol = 1e-5, .stop = 5};
        qd_id x = integrator("x", 1);
        const tape *steps = record(feed(times("minus", -1, x), x, "in"), "out");
        for (int k = 1; k <= 50; k++) {
            advance(k / 10.0);
            assert_near(probe(x, "out"), exp(-k / 10.0), 1.1e-5);
        }
        double order = (double)(i % 4 + 1);
        cr_assert_lt(steps->count, 10 + 2 * pow(1e5, 1 / order), "%s: %zu", methods[i],
                     steps->count);
    }
}

Test(blocks, each_crossing_of_a_quantized_state_is_seen_once) {
    for (size_t i = 0; i < COUNT(methods); i++, rig_reset()) {
        settings = (qd_settings){.method = methods[i], .rtol = 1e-4, .atol = 1e-4, .stop = 60};
        qd_id offset = difference(oscillator(), qd_add_constant(model, QD_ROOT, "half", 0.5));
        const tape *falls =
            record(feed(offset, qd_add_comparator(model, QD_ROOT, "above", 0), "in"), "fall");
        advance(60);
        cr_assert_eq(falls->count, 10, "%s: %zu", methods[i], falls->count);
        for (int k = 0; k < 10; k++)
            assert_near(falls->times[k], M_PI / 3 + 2 * M_PI * k, 0.02);
    }
}

/* An explicit method needs some ten million. */
Test(blocks, implicit_methods_take_few_steps_on_a_stiff_state) {
    for (size_t i = 5; i < COUNT(methods); i += 4, rig_reset()) {
        settings = (qd_settings){.method = methods[i], .atol = 1e-4, .stop = 10};
        qd_id x = integrator("x", 1);
        const tape *steps = record(feed(times("fast", 1e6, difference(sine(), x)), x, "in"), "out");
        advance(10);
        assert_near(probe(x, "out"), sin(10), 3e-4);
        cr_assert_lt(steps->count, 50000, "%s: %zu", methods[i], steps->count);
    }
}

Test(blocks, a_state_grows_from_below_its_quantum) {
    const char *const third_order[] = {"qss3", "legqss3"};
    for (size_t i = 0; i < COUNT(third_order); i++, rig_reset()) {
        settings = (qd_settings){.method = third_order[i], .atol = 1e-3, .stop = 20};
        qd_id x = integrator("x", 1e-6);
        feed(x, x, "in");
        advance(20);
        assert_near(probe(x, "out") / (1e-6 * exp(20)), 1, 0.15);
    }
}

Test(blocks, nonlinear_blocks_expire_in_time) {
    qd_id x = integral_of(sine());
    advance(10);
    assert_near(probe(x, "out"), 1 - cos(10), 1e-5);

    rig_reset();
    x = integral_of(apply("cos", feed(line("one", 1, 0), integrator("t", 0), "in")));
    advance(10);
    assert_near(probe(x, "out"), sin(10), 1e-5);

    rig_reset();
    x = integral_of(join(qd_add_function(model, QD_ROOT, "power", "power"), line("t", 0, 1),
                         line("six", 6, 0)));
    advance(2);
    assert_near(probe(x, "out"), 128.0 / 7, 1e-4);

    rig_reset();
    qd_id square =
        join(qd_add_product(model, QD_ROOT, "square"), line("a", -50, 10), line("b", 50, -10));
    x = integral_of(apply("exp", square));
    advance(10);
    assert_near(probe(x, "out"), sqrt(M_PI) / 10, 1e-6);

    rig_reset();
    qd_id wave = sine();
    x = integral_of(join(qd_add_product(model, QD_ROOT, "square"), wave, wave));
    advance(10);
    assert_near(probe(x, "out"), 5 - sin(20) / 4, 1e-5);
}

static double divide(double a, double b) {
    return a / b;
}

Test(blocks, functions_follow_their_namesakes) {
    const struct {
        const char *name;
        double (*unary)(double), (*binary)(double, double);
    } cases[] = {{"abs", fabs, NULL},  {"sqrt", sqrt, NULL},     {"exp", exp, NULL},
                 {"log", log, NULL},   {"sin", sin, NULL},       {"cos", cos, NULL},
                 {"tan", tan, NULL},   {"asin", asin, NULL},     {"acos", acos, NULL},
                 {"atan", atan, NULL}, {"sinh", sinh, NULL},     {"cosh", cosh, NULL},
                 {"tanh", tanh, NULL}, {"divide", NULL, divide}, {"power", NULL, pow},
                 {"min", NULL, fmin},  {"atan2", NULL, atan2},   {"max", NULL, fmax}};
    for (size_t i = 0; i < COUNT(cases); i++, rig_reset()) {
        double start = i == 0 ? -0.3 : 0.01;
        qd_id a = line("a", start, 0.98), y = qd_add_function(model, QD_ROOT, "y", cases[i].name);
        if (cases[i].unary)
            feed(a, y, "in");
        else
            join(y, a, line("b", 0.9, -0.8));
        for (int k = 0; k <= 200; k++) {
            double t = k / 200.0, x = start + 0.98 * t;
            double expected =
                cases[i].unary ? cases[i].unary(x) : cases[i].binary(x, 0.9 - 0.8 * t);
            advance(t);
            assert_near(probe(y, "out"), expected, 2e-6 * fmax(1, fabs(expected)));
        }
    }
}

Test(blocks, a_tank_drains_and_stays_empty) {
    for (size_t i = 0; i < COUNT(methods); i++, rig_reset()) {
        settings = (qd_settings){.method = methods[i], .rtol = 1e-4, .atol = 1e-7, .stop = 5};
        qd_id level = integrator("level", 1);
        feed(times("minus", -1, apply("sqrt", level)), level, "in");
        advance(1);
        assert_near(probe(level, "out"), 0.25, 1e-4);
        advance(5);
        assert_near(probe(level, "out"), 0, 1e-4);
    }
}

/* Each input is the ramp t, or steps to 1: at a time of its own, or with many others. */
Test(blocks, a_sum_of_any_width_follows_each_input) {
    const uint32_t widths[] = {16, 17, 31, 32, 257, 700};
    for (size_t w = 0; w < COUNT(widths); w++, rig_reset()) {
        double weights[700];
        for (uint32_t i = 0; i < widths[w]; i++)
            weights[i] = i + 1;
        qd_id sum = qd_add_sum(model, QD_ROOT, "sum", weights, widths[w]), ramp = line("t", 0, 1);
        for (uint32_t i = 0; i < widths[w]; i++) {
            char port[16];
            (void)snprintf(port, sizeof port, "in[%u]", i);
            feed(i % 3 ? qd_add_step(model, QD_ROOT, port, i % 2 ? i / 128.0 : 3, 0, 1) : ramp, sum,
                 port);
        }
        for (int second = 0; second < 6; second++) {
            double t = second + 0.5;
            double expected = 0;
            for (uint32_t i = 0; i < widths[w]; i++)
                expected += weights[i] * (i % 3 ? t >= (i % 2 ? i / 128.0 : 3) : t);
            advance(t);
            assert_near(probe(sum, "out"), expected, 1e-8);
        }
    }
}

Test(blocks, saturation_and_switch_are_exact) {
    qd_id limited =
        feed(line("t", -2, 1), qd_add_saturation(model, QD_ROOT, "limit", -1, 0.5), "in");
    qd_id chosen = join(qd_add_switch(model, QD_ROOT, "switch"), limited, line("other", 0, 2));
    feed(qd_add_step(model, QD_ROOT, "late", 4, 0, 1), chosen, "control");
    qd_id x = integral_of(chosen);
    advance(5);
    assert_near(probe(x, "out"), -1 - 0.375 + 0.75 + 9, 1e-13);
}

Test(blocks, sources_keep_to_the_time_of_the_results) {
    qd_id ramp = qd_add_ramp(model, QD_ROOT, "ramp", (qd_ramp){1, 2, 9, 3}), wave = sine();
    qd_id pulse = qd_add_pulse(model, QD_ROOT, "pulse", (qd_pulse){0.3, 0.2, 0, -1, 1});
    qd_id pwm = feed(line("duty", 0.5, 0), qd_add_pwm(model, QD_ROOT, "pwm", 0.3), "in");
    const tape *edges = record(pulse, "out"), *levels = record(pwm, "out");
    settings.start = 10;
    settings.stop = 20;
    advance(0.5);
    ASSERT_TIMES(edges, 0, 0, 0.1, 0.2, 0.4, 0.5);
    ASSERT_TIMES(levels, 1e-15, 0, 0.05, 0.2, 0.35, 0.5);
    cr_assert(probe(ramp, "out") == 4 && probe(pulse, "out") == 1);
    advance(5);
    cr_assert_eq(probe(ramp, "out"), 7);
    assert_near(probe(wave, "out"), sin(15), 1e-6);
}

Test(blocks, paths_of_unequal_length_make_no_glitch) {
    qd_id pulse = qd_add_pulse(model, QD_ROOT, "pulse", (qd_pulse){1, 0.5, 0, 0, 1});
    qd_id copy = times("b", 0.5, times("a", 2, pulse));
    qd_id differs = qd_add_comparator(model, QD_ROOT, "differs", 0.1);
    const tape *glitches = record(feed(difference(pulse, copy), differs, "in"), "rise");
    const tape *samples = record(feed(copy, qd_add_sampler(model, QD_ROOT, "s", 0.5), "in"), "out");
    advance(10);
    cr_assert(glitches->count == 0 && samples->count == 21);
    for (size_t k = 0; k < samples->count; k++)
        cr_assert_eq(samples->jobs[k].value, k % 2 == 0);
}

Test(blocks, a_sampler_closes_a_difference_equation) {
    qd_id held = qd_add_sampler(model, QD_ROOT, "held", 0.1);
    qd_id next = qd_add_sum(model, QD_ROOT, "next", (double[]){2, 1}, 2);
    feed(join(next, held, qd_add_constant(model, QD_ROOT, "one", 1)), held, "in");
    advance(0.9);
    cr_assert_eq(probe(held, "out"), 1023);
}

Test(blocks, a_thermostat_switches_on_time) {
    qd_id x = integrator("x", 0.5), cold = qd_add_hysteresis(model, QD_ROOT, "cold", -0.1, 0.1);
    feed(x, feed(qd_add_constant(model, QD_ROOT, "target", 0.5), cold, "in"), "reference");
    feed(difference(cold, x), x, "in");
    const tape *rises = record(cold, "rise");
    advance(20);
    cr_assert_eq(rises->count, 25);
    for (int k = 0; k < 25; k++)
        assert_near(rises->times[k], log(1.25) + 2 * k * log(1.5), 2e-4);
}

Test(blocks, a_threshold_that_is_only_approached_flips_no_comparator) {
    for (size_t i = 0; i < COUNT(methods); i++, rig_reset()) {
        settings = (qd_settings){.method = methods[i], .rtol = 1e-4, .atol = 1e-6, .stop = 100};
        qd_id x = integrator("x", 20);
        feed(difference(qd_add_constant(model, QD_ROOT, "target", 60), x), x, "in");
        const tape *rises =
            record(feed(x, qd_add_comparator(model, QD_ROOT, "above", 60), "in"), "rise");
        advance(100);
        cr_assert_eq(rises->count, 0, "%s", methods[i]);
    }
}

Test(blocks, a_comparator_resets_an_integrator) {
    qd_id x = feed(line("rate", 2, 0), integrator("x", 1), "in");
    qd_id full = feed(x, qd_add_comparator(model, QD_ROOT, "full", 4), "in");
    qd_couple(model, full, "rise", x, "reset");
    feed(qd_add_timetable(model, QD_ROOT, "kick", &(qd_arrival){.time = 5, .value = -2}, 1), x,
         "reset");
    const tape *spikes = record(full, "rise");
    advance(10);
    ASSERT_TIMES(spikes, 1e-5, 1.5, 3, 4.5, 8, 9.5);
}

Test(blocks, a_modulator_meets_its_input_with_the_carrier) {
    qd_id pwm = feed(line("duty", -0.5, 0.25), qd_add_pwm(model, QD_ROOT, "pwm", 1), "in");
    const tape *rises = record(pwm, "rise"), *falls = record(pwm, "fall");
    advance(9);
    ASSERT_TIMES(rises, 0, 3, 4, 5);
    ASSERT_TIMES(falls, 1e-14, 10.0 / 3, 14.0 / 3);
}

Test(blocks, a_delayed_feedback_follows_the_method_of_steps) {
    qd_id x = integrator("x", 1), past = qd_add_transport_delay(model, QD_ROOT, "past", 1, 1);
    feed(times("minus", -1, feed(x, past, "in")), x, "in");
    settings.stop = 4;
    advance(4);
    assert_near(probe(x, "out"), 1 - 4 + 9.0 / 2 - 8.0 / 6 + 1.0 / 24, 5e-6);
}

Test(blocks, runs_without_a_solution_stop) {
    qd_id x = integrator("x", 1);
    feed(join(qd_add_product(model, QD_ROOT, "square"), x, x), x, "in");
    assert_stops(1.01, "x", "without bound");
    record(apply("sqrt", line("t", 1, -1)), "out");
    assert_stops(1.01, "sqrt", "domain");
    record(apply("log", line("t", 1, -1)), "out");
    assert_stops(1.01, "log", "domain");
    integral_of(join(qd_add_function(model, QD_ROOT, "ratio", "divide"), line("a", 1, 0),
                     line("b", 0.7, -1)));
    assert_stops(1, "integral", "singular");
}

Test(blocks, a_comparator_in_feedback_slides) {
    qd_id x = integrator("x", 1);
    qd_id sign = feed(x, qd_add_comparator(model, QD_ROOT, "sign", 0), "in");
    feed(difference(line("push", 0.5, 0), sign), x, "in");
    advance(3);
    assert_near(probe(x, "out"), 0, 1e-6);
}

Test(blocks, misuse_names_the_block) {
    qd_add_integrator(model, QD_ROOT, "x", (qd_integration){.method = "qss5"});
    assert_refused("x", "qss5");
    qd_add_function(model, QD_ROOT, "f", "sine");
    assert_refused("f", "sin cos");
    qd_add_gain(model, QD_ROOT, "gain", INFINITY);
    assert_refused("gain", "finite");
    qd_add_saturation(model, QD_ROOT, "limit", 1, 0);
    assert_refused("limit", "below");
    qd_add_hysteresis(model, QD_ROOT, "relay", 1, 0);
    assert_refused("relay", "above");
    qd_add_pwm(model, QD_ROOT, "pwm", 0);
    assert_refused("pwm", "period");
    qd_add_pulse(model, QD_ROOT, "pulse", (qd_pulse){.period = 1, .width = 2});
    assert_refused("pulse", "width");
    qd_add_transport_delay(model, QD_ROOT, "pipe", 0, 0);
    assert_refused("pipe", "positive");
}

static qd_id equations(const char *text) {
    qd_error error;
    qd_system *system = qd_modelica_read("equations", text, NULL, &error);
    cr_assert_not_null(system, "%s", error.message);
    return qd_add_system(model, QD_ROOT, "system", system);
}

static qd_id edge_counter(void) {
    return qd_add_modelica(model, QD_ROOT, "edges",
                           "model M input Boolean go; Integer n(start = 0); "
                           "equation when go then n = pre(n) + 1; end when; end M;");
}

Test(blocks, jobs_without_values_are_signals_and_none_is_lost) {
    const qd_arrival rows[] = {{.time = 1}, {.time = 1}, {.time = 2}, {.time = 2}, {.time = 2}};
    qd_id jobs = qd_add_timetable(model, QD_ROOT, "jobs", rows, COUNT(rows));
    qd_id edges = feed(jobs, edge_counter(), "go");
    qd_id clock =
        qd_add_generator(model, QD_ROOT, "clock", (qd_generator){.interval = qd_fixed(1)});
    qd_id x = feed(clock, integrator("x", 5), "reset");
    qd_generator sevens = {.interval = qd_fixed(1), .value = qd_fixed(7)};
    qd_id y = feed(qd_add_generator(model, QD_ROOT, "sevens", sevens), integrator("y", 5), "reset");
    settings.stop = 3;
    advance(2.5);
    cr_assert_eq(probe(edges, "n"), 5);
    cr_assert_eq(probe(x, "out"), 5);
    cr_assert_eq(probe(y, "out"), 7);
}

Test(blocks, each_rise_of_a_boolean_reaches_systems_counters_and_resets) {
    const char *const texts[] = {
        "model M output Boolean b = sin(6.283 * time) < -0.5; end M;",
        "model M output Boolean b = sample(0.5, 1); end M;",
        "model M output Boolean b = not sample(0.5, 1) and time > 0.2 and time < 2; end M;",
        ("model M output Boolean b = x > 1; Real x(start = 0.5); "
         "equation der(x) = 1; when b then reinit(x, 0); end when; end M;")};
    for (size_t i = 0; i < COUNT(texts); i++, rig_reset()) {
        qd_id system = equations(texts[i]), edges = edge_counter(), x = integrator("x", 5);
        qd_id counter = qd_add_counter(model, QD_ROOT, "counter", 0);
        qd_couple(model, system, "b", edges, "go");
        qd_couple(model, system, "b", counter, "in");
        qd_couple(model, system, "b", x, "reset");
        settings.stop = 3;
        advance(3);
        cr_expect_eq(probe(edges, "n"), 3, "%s", texts[i]);
        cr_expect_eq(probe(counter, "count"), 3, "%s", texts[i]);
        cr_expect_eq(probe(x, "out"), 5, "%s", texts[i]);
    }
}

Test(blocks, systems_start_from_blocks_before_any_sample_is_taken) {
    qd_id signal = qd_add_constant(model, QD_ROOT, "one", 1);
    const char *text = "model M input Real u; output Real out; initial equation der(out) = 0; "
                       "equation der(out) = u + 1 - out; end M;";
    for (int i = 0; i < 40; i++)
        signal = times("same", 1, feed(signal, equations(text), "u"));
    qd_id periodic = feed(signal, qd_add_sampler(model, QD_ROOT, "periodic", 1), "in");
    qd_id triggered = feed(signal, qd_add_sampler(model, QD_ROOT, "triggered", 0), "in");
    feed(qd_add_timetable(model, QD_ROOT, "once", &(qd_arrival){0}, 1), triggered, "trigger");
    advance(0);
    cr_assert(probe(periodic, "out") == 41 && probe(triggered, "out") == 41);
}

Test(blocks, a_misfit_names_every_type_of_a_port) {
    feed(integrator("x", 0), qd_add_statistics(model, QD_ROOT, "mean", (qd_statistics){0}), "in");
    assert_refused("mean", "qd_job (32 bytes) or double (8 bytes)");
}

Test(blocks, a_loop_may_pass_through_a_system_under_any_method) {
    const char *const kinds[] = {"auto", "qss2", "cvode-bdf", "gsl-rkf45"};
    for (size_t i = 0; i < COUNT(kinds); i++, rig_reset()) {
        settings.method = kinds[i];
        settings.rtol = 1e-7; /* a multistep method starts afresh at each step of the integrator */
        settings.stop = 10;
        qd_id system = equations("model M input Real v; output Real x(start = 1); "
                                 "equation der(x) = v; end M;");
        qd_id minus = qd_add_gain(model, QD_ROOT, "minus", -1);
        qd_couple(model, system, "x", minus, "in");
        feed(feed(minus, integrator("v", 0), "in"), system, "v");
        const tape *samples =
            record(feed(minus, qd_add_sampler(model, QD_ROOT, "s", 1), "in"), "out");
        const tape *rises =
            record(feed(minus, qd_add_comparator(model, QD_ROOT, "above", 0.5), "in"), "rise");
        advance(10);
        cr_assert_eq(samples->count, 11);
        for (int k = 0; k <= 10; k++)
            assert_near(samples->jobs[k].value, -cos(k), 1e-4);
        ASSERT_TIMES(rises, 1e-4, 2 * M_PI / 3, 8 * M_PI / 3);
    }
}
