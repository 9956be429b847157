/* Large and switched loops: what is kept of them, and how an implicit solver sees them. */
#include "native/loop_solver.h"
#include "support/every_family.h"
#include "system/evaluator.h"

#include <criterion/criterion.h>
#include <math.h>

static const char *const implicit[] = {"cvode-bdf", NULL};

/* A run's frame, with kernels of the residuals that count their calls. */
typedef struct bench {
    qd_system *system;
    const qd_program *program;
    qd_arena arena;
    qd_frame frame;
    qd_loop_solver solver;
    qd_kernel loop;
    const qd_slot *operands;
} bench;

typedef struct counter {
    const qd_kernel *inner;
    unsigned *values, *gradients;
} counter;

static void count_value(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                        double t, double *results) {
    const counter *it = kernel->context;
    ++*it->values;
    it->inner->value(it->inner, frame, operands, t, results);
}

static void count_gradient(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                           double t, double *results) {
    const counter *it = kernel->context;
    ++*it->gradients;
    it->inner->gradient(it->inner, frame, operands, t, results);
}

/* Counts the calls for the first residual's routine. */
static void count_calls(bench *b, counter *counts) {
    const qd_loop *loop = b->solver.loop;
    uint32_t last = 0, counted = loop->rows[0].routine;
    for (uint32_t i = 0; i < loop->shape.results; i++)
        last = loop->rows[i].routine > last ? loop->rows[i].routine : last;
    qd_kernel *kernels = qd_arena_copy(&b->arena, b->solver.kernels, last + 1, sizeof *kernels);
    counts->inner = &b->solver.kernels[counted];
    kernels[counted] =
        (qd_kernel){.value = count_value, .gradient = count_gradient, .context = counts};
    b->solver.kernels = kernels;
}

static void set_up(bench *b, const char *text) {
    qd_system *system = read_model(text);
    *b = (bench){.system = system};
    cr_assert_eq(
        system->maker->program(system, (qd_request){-1, -1, 5, true, false}, &b->program, NULL),
        QD_OK);
    b->frame = (qd_frame){.values = QD_NEW(&b->arena, double, system->slot_count),
                          .scratch = qd_new_scratch(b->program, &b->arena)};
    qd_settings settings = qd_default_settings(system);
    double *nominals = QD_NEW(&b->arena, double, system->leaves_end);
    cr_assert_eq(
        system->maker->initialize(system, b->program, &settings, &b->frame, nominals, NULL), QD_OK);
    uint32_t node = system->state_count;
    while (!qd_shape_of(system, node)->is_loop)
        node++;
    b->loop = b->program->kernels[system->nodes[node].shape];
    b->solver = *(const qd_loop_solver *)b->loop.context;
    b->loop.context = &b->solver;
    b->operands = qd_operands_of(system, node);
}

static void tear_down(bench *b) {
    b->program->release(b->program, &b->frame);
    qd_arena_free(&b->arena);
    qd_system_free(b->system);
}

static double *value_named(const bench *b, const char *name) {
    qd_elements found;
    cr_assert(qd_find_elements(b->system, name, &found));
    return &b->frame.values[b->system->bindings[found.variable][found.first].slot];
}

/* Each node of a ring is tied to x by 1 and to the ground by g, so all are at x / (1 + g). */
static double ring_at(bench *b, double x, double g) {
    double results[20];
    *value_named(b, "x") = x;
    *value_named(b, "g") = g;
    b->loop.value(&b->loop, &b->frame, b->operands, 0, results);
    cr_expect_float_eq(results[7], x / (1 + g), 1e-14);
    return results[7];
}

Test(networks, a_matrix_is_factored_once_for_each_setting_and_a_point_solved_once) {
    bench b;
    set_up(&b, "model m Real x, v[20]; discrete Real g; equation der(x) = v[1];"
               "when sample(0, 1) then g = pre(g) + 1; end when; for i in 1:20 loop "
               "v[1 + mod(i, 20)] + v[1 + mod(i - 2, 20)] + x = (3 + g) * v[i]; end for; end m;");
    unsigned values = 0, gradients = 0;
    counter counts = {.values = &values, .gradients = &gradients};
    count_calls(&b, &counts);
    const unsigned kept = 16 + 4 * 20;
    double first = ring_at(&b, 0.3, 1);
    unsigned rows = values;
    cr_assert(rows > 0 && gradients == rows);
    ring_at(&b, 0.3, 1);
    cr_expect_eq(values, rows);
    for (unsigned k = 0; k < 3 * kept; k++)
        ring_at(&b, (double)k / kept, 1 + k % kept);
    cr_expect_eq(gradients, kept * rows);

    for (unsigned k = 0; k < kept; k++)
        ring_at(&b, 1, 100 + k);
    cr_expect_eq(ring_at(&b, 0.3, 1), first);
    cr_expect_eq(gradients, (2 * kept + 1) * rows);
    tear_down(&b);
}

Test(networks, loops_of_one_shape_keep_their_own_factors) {
    /* Loop k divides by 1 + k. */
    expect_end(
        read_model("model m Real x(start = 1), a[4], b[4]; parameter Real g[4] = {1, 2, 3, 4};"
                   "equation der(x) = -120 * a[4]; for k in 1:4 loop "
                   "(2 + g[k]) * a[k] - b[k] = if k > 1 then a[k - 1] else x;"
                   "(2 + g[k]) * b[k] - a[k] = if k > 1 then a[k - 1] else x; end for; end m;"),
        "x", 1, exp(-1), 1e-5);
}

Test(networks, a_stiff_grid_takes_few_steps) {
    /* The lowest mode of the Laplacian, with the eigenvalue e, decays at the rate e / (1 + e).
     * Under a wrong Jacobian, the fast modes would cut the steps. */
    qd_system *system = read_model(
        "model m constant Integer n = 20; constant Real h = 3.141592653589793 / (n + 1);"
        "Real x[n, n](start = {{sin(i * h) * sin(j * h) for j in 1:n} for i in 1:n}), v[n, n];"
        "equation der(x) = 100 * (v - x); for i in 1:n, j in 1:n loop 5 * v[i, j] - x[i, j] ="
        "(if i > 1 then v[i - 1, j] else 0) + (if i < n then v[i + 1, j] else 0) +"
        "(if j > 1 then v[i, j - 1] else 0) + (if j < n then v[i, j + 1] else 0); end for; end m;");
    double h = M_PI / 21, e = 4 - 4 * cos(h);
    outcome run = simulate_fully(system, settings_for("cvode-bdf", 1e-7, 100, "x[10,10]"));
    cr_expect_float_eq(last_value(&run, 0), 0, 1e-8);
    cr_expect_lt(run.summary.steps, 400);
    forget(&run);
    expect_end_by(implicit, system, "x[10,10]", 0.2, pow(sin(10 * h), 2) * exp(-20 * e / (1 + e)),
                  1e-5);
}

Test(networks, ideal_switches_move_the_pivots) {
    /* The stiff y follows x, which decays while the switch is closed. */
    expect_end_by(
        implicit,
        read_model("model m Real x(start = 1), y(start = 1), v, i; Boolean on(start = true);"
                   "equation when sample(0, 0.5) then on = not pre(on); end when;"
                   "der(x) = -i; der(y) = 1e9 * (x - v - i); v + i = y;"
                   "0 = if on then v else i; end m;"),
        "x", 4, exp(-2), 1e-5);
}

Test(networks, diodes_far_down_a_ladder_do_not_hold_up_the_near_ones) {
    /* The source is made so that the voltage halves from rung to rung. Far down, exp() - 1 is
     * noise. */
    qd_system *system = read_model(
        "model m constant Integer n = 80; Real x, v[n], u[n]; equation der(x) = v[1];"
        "for k in 1:n loop u[k] = sin(time) * 0.5 ^ k; 2.5 * v[k] + exp(v[k]) - 1 = exp(u[k]) - 1 +"
        "(if k > 1 then v[k - 1] else sin(time)) + (if k < n then v[k + 1] else u[n] / 2); end "
        "for; end m;");
    outcome run = simulate_fully(system, settings_for("cvode-bdf", 1e-7, M_PI, "x"));
    cr_expect_float_eq(last_value(&run, 0), 1, 1e-5);
    cr_expect_lt(run.summary.steps, 300);
    forget(&run);
    qd_system_free(system);
}
