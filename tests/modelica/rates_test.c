/* All rates at once against the kernels of the single nodes. */
#include "support/faults.h"
#include "support/simulate.h"
#include "system/evaluator.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

static void expect_agreement(const char *text) {
    qd_system *system = read_model(text);
    const qd_program *program = NULL;
    cr_assert_eq(
        system->maker->program(system, (qd_request){-1, -1, 2, true, false}, &program, NULL),
        QD_OK);
    qd_arena arena = {0};
    qd_evaluator evaluator;
    qd_evaluator_init(&evaluator, system, program->kernels, &arena);
    qd_frame frame = {.values = QD_NEW(&arena, double, system->slot_count),
                      .start = 2,
                      .scratch = qd_new_scratch(program, &arena)};
    double *states = QD_NEW(&arena, double, system->state_count);
    double *rates = QD_NEW(&arena, double, system->state_count);
    cr_assert(!arena.exhausted);
    unsigned short seed[3] = {0};
    for (qd_slot slot = 0; slot < system->slot_count; slot++)
        frame.values[slot] = 0.5 + erand48(seed);
    for (qd_slot state = 0; state < system->state_count; state++)
        states[state] = 0.5 + erand48(seed);
    program->rates(program, &frame, 0.5, states, rates);
    for (qd_slot state = 0; state < system->state_count; state++)
        frame.values[state] = states[state];
    for (qd_slot state = 0; state < system->state_count; state++) {
        double single = qd_evaluate(&evaluator, &frame, state, 0.5);
        cr_assert_float_eq(rates[state], single, 1e-12 * (1 + fabs(single)), "state %u", state);
    }
    program->release(program, &frame);
    qd_arena_free(&arena);
    qd_system_free(system);
}

Test(rates, of_a_small_system) {
    expect_agreement("model m input Real u; Real x, v, f = sin(x * time) + u; equation "
                     "der(x) = v * f; der(v) = if x > 1 then -f else v / x; end m;");
}

Test(rates, of_a_grid_with_inputs_and_shared_terms) {
    expect_agreement(
        "model m constant Integer n = 40; input Real u[n]; parameter Real k[n, n] = ones(n, n);"
        "Real x[n, n], total = sum(x); equation for i in 1:n, j in 1:n loop der(x[i, j]) = "
        "k[i, j] * ((if j > 1 then x[i, j - 1] else u[i]) - x[j, i] * (if i < n then x[i + 1, j] "
        "else u[j]))"
        " + i * exp(x[i, j] / total) * time; end for; end m;");
}

Test(rates, of_vectors_with_every_kind_of_operation) {
    expect_agreement(
        "model m constant Integer n = 101; parameter Real p = 1; Real x[n], y[n]; equation "
        "for i in 1:n loop der(x[i]) = sin(y[i]) * cos(x[i]) + log(x[i]) + x[i] ^ p + tanh(y[i]);"
        "der(y[i]) = noEvent(if x[i] > 1 then sqrt(x[i] - 1) else max(exp(y[i]), 3)); end for; end "
        "m;");
}

Test(rates, of_a_chain_and_of_loops) {
    expect_agreement(
        "model m constant Integer n = 300; Real x[n], a[n], z[n]; equation a[1] = x[1];"
        "for i in 2:n loop a[i] = cos(a[i - 1]) + x[i]; end for; for i in 1:n loop "
        "z[i] + exp(z[i]) = a[i] * x[i]; der(x[i]) = z[i] - a[i]; end for; end m;");
}

Test(rates, each_failed_allocation_while_compiling_is_reported) {
    qd_system *system = read_model("model m Real x[400], z; equation z + exp(z) = x[1]; "
                                   "der(x) = -z * x; end m;");
    bool struck = true;
    for (long successes = 0; struck; successes++) {
        const qd_program *program = NULL;
        plant_fault(ALLOCATION, successes);
        qd_status status =
            system->maker->program(system, (qd_request){1, 2, 3, true, false}, &program, NULL);
        struck = fault_struck() && status != QD_OK; /* tidying the cache may fail unseen */
        cr_assert_eq(status, struck ? QD_NO_MEMORY : QD_OK);
    }
    qd_system_free(system);
}
