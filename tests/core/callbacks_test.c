#include "support/every_family.h"
#include "support/faults.h"

#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/callbacks.h>
#include <string.h>

static qd_system *finish(qd_builder *builder) {
    qd_error error;
    qd_system *system = qd_builder_finish(builder, &error);
    cr_assert_not_null(system, "%s", error.message);
    return system;
}

static double same(const double *x, void *data) {
    (void)data;
    return x[0];
}

static double opposite(const double *x, void *data) {
    (void)data;
    return -x[0];
}

static double cosine(const double *x, void *data) {
    (void)data;
    return cos(x[0]);
}

static double difference(const double *x, void *data) {
    (void)data;
    return x[0] - x[1];
}

static void rebound(const double *x, double *y, void *data) {
    (void)data;
    y[0] *= -x[0];
    y[1] += 1;
}

static qd_system *make_ball(void) {
    qd_builder *b = qd_builder_create("ball", NULL);
    qd_symbol h = qd_add_state(b, "h", 1), v = qd_add_state(b, "v", 0);
    qd_symbol g = qd_add_parameter(b, "g", 2), e = qd_add_parameter(b, "e", 0.5);
    qd_symbol bounces = qd_add_discrete(b, "bounces", 0);
    qd_set_derivative(b, h, same, QD_SYMBOLS(v));
    qd_set_derivative(b, v, opposite, QD_SYMBOLS(g));
    qd_when(b, qd_add_condition(b, NULL, opposite, QD_SYMBOLS(h)), rebound, QD_SYMBOLS(e),
            QD_SYMBOLS(v, bounces));
    return finish(b);
}

/* It lands at 1, 2, 2.5, 2.75 and so on. */
Test(callbacks, a_ball_bounces) {
    expect_end(make_ball(), "h", 2.625, 1.0 / 64, 1e-7);
    expect_end(make_ball(), "bounces", 2.9, 5, 0);
}

Test(callbacks, endless_bouncing_is_named) {
    qd_system *ball = make_ball();
    EACH_METHOD (method) {
        outcome run = simulate(ball, settings_for(*method, 1e-6, 4, "h"));
        cr_expect_eq(run.status, QD_STOPPED, "%s", *method);
        cr_expect_float_eq(run.summary.end_time, 3, 1e-3, "%s", *method);
        forget(&run);
    }
    qd_system_free(ball);
}

Test(callbacks, assignments_set_parameters_and_starts) {
    qd_system *ball = make_ball();
    qd_settings settings = settings_for("qss3", 1e-6, 1, "h");
    settings.assignments = (qd_assignment[]){{"h", 10}, {"g", 4}, {"gravity", 1}};
    settings.assignment_count = 2;
    outcome run = simulate_fully(ball, settings);
    cr_expect_float_eq(last_value(&run, 0), 8, 1e-6);
    forget(&run);
    settings.assignment_count = 3;
    run = simulate(ball, settings);
    cr_expect(run.status == QD_REFUSED && strstr(run.error.message, "gravity"));
    forget(&run);
    qd_system_free(ball);
}

Test(callbacks, a_derivative_follows_a_state_that_never_steps) {
    qd_builder *b = qd_builder_create("drift", NULL);
    qd_symbol x = qd_add_state(b, "x", 0), y = qd_add_state(b, "y", 0);
    qd_symbol wave = qd_add_algebraic(b, "wave", cosine, QD_SYMBOLS(y));
    qd_set_derivative(b, x, same, QD_SYMBOLS(wave));
    qd_set_derivative(b, y, same, QD_SYMBOLS(qd_add_input(b, "speed", 1)));
    expect_end(finish(b), "x", 10, sin(10), 1e-5);
}

static double pulse(const double *x, void *width) {
    return exp(-pow((x[0] - 6.3) / *(double *)width, 2)) / *(double *)width;
}

static qd_builder *pulsed(double *width) {
    qd_builder *b = qd_builder_create("pulse", width);
    qd_set_derivative(b, qd_add_state(b, "x", 0), pulse, QD_SYMBOLS(QD_TIME));
    return b;
}

Test(callbacks, a_pulse_as_wide_as_the_longest_step_is_found) {
    double width = 10.0 / 500 / 2;
    expect_end(finish(pulsed(&width)), "x", 10, sqrt(M_PI), 1e-4);
    width = 5e-4;
    qd_builder *b = pulsed(&width);
    qd_set_longest_step(b, 2 * width);
    expect_end(finish(b), "x", 10, sqrt(M_PI), 1e-4);
}

static void copy(const double *x, double *y, void *data) {
    (void)data;
    y[0] = x[0];
}

static void count(const double *x, double *y, void *data) {
    (void)x, (void)data;
    y[0] += 1;
}

static void toggle(const double *x, double *y, void *data) {
    (void)x, (void)data;
    y[0] = y[0] == 0;
}

Test(callbacks, a_clock_samples_and_holds) {
    qd_builder *b = qd_builder_create("hold", NULL);
    qd_symbol x = qd_add_state(b, "x", 1), held = qd_add_discrete(b, "held", 0);
    qd_set_derivative(b, x, opposite, QD_SYMBOLS(held));
    qd_when(b, qd_add_clock(b, 0, 0.1), copy, QD_SYMBOLS(x), QD_SYMBOLS(held));
    expect_end(finish(b), "x", 1, pow(0.9, 10), 1e-9);
}

Test(callbacks, a_handler_triggers_others_and_each_sees_the_last) {
    qd_builder *b = qd_builder_create("divider", NULL);
    qd_symbol odd = qd_add_discrete(b, "odd", 0), rises = qd_add_discrete(b, "rises", 0);
    qd_set_type(b, odd, QD_BOOLEAN);
    qd_when(b, odd, count, (qd_symbols){0}, QD_SYMBOLS(rises));
    qd_when(b, odd, count, (qd_symbols){0}, QD_SYMBOLS(rises));
    qd_when(b, qd_add_clock(b, 1, 1), toggle, (qd_symbols){0}, QD_SYMBOLS(odd));
    expect_end(finish(b), "rises", 5.5, 6, 0);
}

Test(callbacks, a_condition_ends_the_run_on_time) {
    qd_builder *b = qd_builder_create("cooling", NULL);
    qd_symbol room = qd_add_parameter(b, "room", 290), cup = qd_add_state(b, "cup", 370);
    qd_set_derivative(b, cup, difference, QD_SYMBOLS(room, cup));
    qd_symbol limit = qd_add_parameter(b, "limit", 330);
    qd_end_when(b, qd_add_condition(b, "cool", difference, QD_SYMBOLS(limit, cup)), "drink");
    qd_system *system = finish(b);
    EACH_METHOD (method) {
        outcome run = simulate_fully(system, settings_for(*method, 1e-8, 5, "cup"));
        cr_expect_float_eq(run.summary.end_time, M_LN2, 1e-6, "%s", *method);
        cr_expect_str_eq(run.summary.farewell, "drink");
        forget(&run);
    }
    qd_system_free(system);
}

Test(callbacks, an_array_shares_one_function) {
    qd_builder *b = qd_builder_create("cascade", NULL);
    qd_symbol x = qd_add_states(b, "x", 4, (double[]){1, 0, 0, 0});
    qd_set_derivative(b, x, opposite, QD_SYMBOLS(x));
    for (size_t i = 1; i < 4; i++)
        qd_set_derivative(b, qd_nth(b, x, i), difference,
                          QD_SYMBOLS(qd_nth(b, x, i - 1), qd_nth(b, x, i)));
    expect_end(finish(b), "x[4]", 3, 27 * exp(-3) / 6, 1e-6);
}

static int robertson(double t, const double y[], double dydt[], void *params) {
    (void)t, (void)params;
    dydt[0] = -0.04 * y[0] + 1e4 * y[1] * y[2];
    dydt[2] = 3e7 * y[1] * y[1];
    dydt[1] = -dydt[0] - dydt[2];
    return 0;
}

static int robertson_jacobian(double t, const double y[], double *dfdy, double dfdt[],
                              void *calls) {
    (void)t;
    const double rows[3][3] = {{-0.04, 1e4 * y[2], 1e4 * y[1]},
                               {0.04, -1e4 * y[2] - 6e7 * y[1], -1e4 * y[1]},
                               {0, 6e7 * y[1], 0}};
    memcpy(dfdy, rows, sizeof rows);
    memset(dfdt, 0, 3 * sizeof *dfdt);
    ++*(int *)calls;
    return 0;
}

Test(callbacks, stiff_code_for_gsl_runs_with_and_without_its_jacobian) {
    static const char *const stiff[] = {"liqss2", "legqss3", "cvode-bdf", "gsl-msbdf"};
    for (size_t i = 0; i < 2 * QD_COUNT(stiff); i++) {
        int calls = 0;
        qd_odeiv ode = {robertson, i % 2 ? robertson_jacobian : NULL, 3, &calls, NULL, NULL};
        qd_builder *b = qd_builder_create("robertson", NULL);
        qd_add_odeiv(b, "y", &ode, (double[]){1, 0, 0});
        qd_system *system = finish(b);
        outcome run = simulate_fully(system, settings_for(stiff[i / 2], 1e-7, 40, "y[1]"));
        cr_expect_float_eq(last_value(&run, 0), 0.7158270687, 1e-5, "%s", stiff[i / 2]);
        cr_expect_lt(run.summary.steps, 100000, "%s", stiff[i / 2]);
        cr_expect(calls > 0 || !ode.jacobian || !strchr(stiff[i / 2], '-'));
        forget(&run);
        qd_system_free(system);
    }
}

enum {
    CELLS = 30
};

static int rod(double t, const double y[], double dydt[], void *params) {
    (void)t, (void)params;
    for (int i = 0; i < CELLS; i++)
        dydt[i] = 100 * ((i > 0 ? y[i - 1] : 0) - 2 * y[i] + (i + 1 < CELLS ? y[i + 1] : 0));
    return 0;
}

static qd_system *make_rod(size_t forgetful_row) {
    size_t starts[CELLS + 1] = {0}, columns[2 * CELLS], count = 0;
    double start[CELLS];
    for (size_t i = 0; i < CELLS; i++) {
        start[i] = sin(M_PI * (double)(i + 1) / (CELLS + 1));
        if (i > 0 && i != forgetful_row)
            columns[count++] = i - 1;
        if (i + 1 < CELLS)
            columns[count++] = i + 1;
        starts[i + 1] = count;
    }
    qd_builder *b = qd_builder_create("rod", NULL);
    qd_symbol before = qd_add_state(b, "before", 0);
    qd_set_derivative(b, before, same, QD_SYMBOLS(QD_TIME));
    qd_add_odeiv(b, "T", &(qd_odeiv){rod, NULL, CELLS, NULL, starts, columns}, start);
    return finish(b);
}

Test(callbacks, sparse_code_for_gsl_decays_in_its_first_mode) {
    double angle = M_PI / (CELLS + 1);
    expect_end(make_rod(CELLS), "T[10]", 0.5, sin(10 * angle) * exp(100 * (cos(angle) - 1)), 1e-5);
}

Test(callbacks, a_wrong_sparsity_is_refused) {
    for (size_t row = 1; row < CELLS; row++) {
        qd_system *system = make_rod(row);
        outcome run = simulate(system, settings_for("qss2", 1e-3, 1, NULL));
        cr_expect(run.status == QD_REFUSED && strstr(run.error.message, "sparsity"), "row %zu",
                  row);
        forget(&run);
        qd_system_free(system);
    }
}

static void expect_refusal(qd_builder *builder, const char *words) {
    qd_error error;
    cr_assert_null(qd_builder_finish(builder, &error));
    cr_expect(error.status == QD_REFUSED && strncmp(error.message, "tank: ", 6) == 0 &&
                  strstr(error.message, words),
              "%s", error.message);
}

static qd_builder *tank(qd_symbol *level, qd_symbol *area) {
    qd_builder *b = qd_builder_create("tank", NULL);
    *level = qd_add_states(b, "level", 2, NULL);
    *area = qd_add_parameter(b, "area", 1);
    return b;
}

Test(callbacks, misuse_is_named) {
    qd_symbol level, area;
    qd_builder *b = tank(&level, &area);
    qd_set_derivative(b, level, same, QD_SYMBOLS(area));
    expect_refusal(b, "level[2] has no derivative");
    qd_set_derivative(b = tank(&level, &area), level, NULL, QD_SYMBOLS(area));
    expect_refusal(b, "function for level[1] is NULL");
    qd_set_derivative(b = tank(&level, &area), area, same, QD_SYMBOLS(area));
    expect_refusal(b, "area is not a state");
    qd_set_derivative(b = tank(&level, &area), level, same, QD_SYMBOLS(area, {99}));
    expect_refusal(b, "symbol 2 in a list for level[1]");
    qd_add_state(b = tank(&level, &area), "area", 0);
    expect_refusal(b, "area is taken");
    qd_add_state(b = tank(&level, &area), "flow", NAN);
    expect_refusal(b, "flow cannot be nan");
    qd_nth(b = tank(&level, &area), level, 2);
    expect_refusal(b, "2 places after level[1]");
    qd_when(b = tank(&level, &area), area, copy, QD_SYMBOLS(area), QD_SYMBOLS(level));
    expect_refusal(b, "area is not Boolean");
    b = tank(&level, &area);
    qd_when(b, qd_add_clock(b, 0, 1), copy, QD_SYMBOLS(level), QD_SYMBOLS(area));
    expect_refusal(b, "cannot write area");
    qd_add_clock(b = tank(&level, &area), 0, 0);
    expect_refusal(b, "period of 0");
    qd_add_odeiv(b = tank(&level, &area), "y", &(qd_odeiv){.function = rod, .dimension = 100000},
                 NULL);
    expect_refusal(b, "need row_starts");
}

Test(callbacks, a_null_builder_means_no_memory) {
    qd_error error;
    qd_symbol x = qd_add_state(NULL, "x", 0);
    qd_set_derivative(NULL, x, same, QD_SYMBOLS(x));
    qd_when(NULL, qd_add_clock(NULL, 0, 1), copy, QD_SYMBOLS(x), QD_SYMBOLS(x));
    cr_expect_null(qd_builder_finish(NULL, &error));
    cr_expect_eq(error.status, QD_NO_MEMORY);
}

Test(callbacks, each_failed_allocation_is_reported) {
    bool struck = true;
    for (long successes = 0; struck; successes++) {
        plant_fault(ALLOCATION, successes);
        qd_builder *b = qd_builder_create("rod", NULL);
        qd_symbol y = qd_add_odeiv(b, "T", &(qd_odeiv){.function = rod, .dimension = CELLS}, NULL);
        qd_when(b, qd_add_clock(b, 0, 0.5), count, (qd_symbols){0}, QD_SYMBOLS(y));
        qd_end_when(b, qd_add_condition(b, "hot", same, QD_SYMBOLS(y)), "hot");
        qd_error error = {0};
        qd_system *system = qd_builder_finish(b, &error);
        qd_settings settings = settings_for("qss2", 1e-2, 0.01, NULL);
        qd_status status = system ? qd_run(system, &settings, NULL, NULL, &error) : error.status;
        struck = fault_struck();
        cr_assert_eq(status, struck ? QD_NO_MEMORY : QD_OK, "%ld: %s", successes, error.message);
        qd_system_free(system);
    }
}
