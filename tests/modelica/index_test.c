/* Constraints on states, against closed forms and published values. */
#include "support/every_family.h"
#include "support/simulate.h"
#include "support/trial.h"

#include <math.h>
#include <stdio.h>

Test(index, a_prescribed_motion_is_differentiated_as_often_as_needed) {
    findings r = RUN("Real x = sin(2 * time), v = der(x), a = der(v), jerk = der(a);");
    EXPECT_LAST(r, "jerk", -8 * cos(2));
    cr_expect_eq(r.structure.states, 0);
}

#define GEAR(first, second)                                                                        \
    "Real a(" first "), b(" second "), wa, wb, torque; equation der(a) = wa; der(b) = wb; "        \
    "der(wa) = 5 - torque; 4 * der(wb) = 2 * torque; a = 2 * b;"

Test(index, a_start_value_counts_on_either_side_of_a_gear) {
    findings r = RUN(GEAR("start = 6", "nominal = 1"));
    EXPECT_LAST(r, "a", 6 + 1.25);
    cr_expect_eq(r.structure.states, 2);
    r = RUN(GEAR("nominal = 1", "start = 3"));
    EXPECT_LAST(r, "a", 6 + 1.25);
    r = RUN(GEAR("start = 1", "start = 3, fixed = true"));
    EXPECT_LAST(r, "b", 3 + 0.625);
    r = RUN(GEAR("start = 6, fixed = true", "start = 3, fixed = true"));
    EXPECT_LAST(r, "torque", 2.5);
    EXPECT_REFUSED("overdetermined", GEAR("start = 6, fixed = true", "start = 4, fixed = true"));
}

static void expect_states(const char *body, const char *names) {
    qd_error error = {0};
    qd_system *system = read_body(body, &error);
    cr_assert_not_null(system, "%s", error.message);
    char found[256];
    qd_system_state_names(system, found, sizeof found);
    cr_expect_str_eq(found, names);
    qd_system_free(system);
}

Test(index, state_select_chooses) {
    expect_states(GEAR("start = 0", "start = 0"), "a, wa");
    expect_states(GEAR("start = 0", "stateSelect = StateSelect.prefer"), "b, wa");
    expect_states(GEAR("stateSelect = StateSelect.avoid, fixed = true", "start = 0"), "b, wa");
    expect_states(GEAR("stateSelect = StateSelect.prefer", "stateSelect = StateSelect.always"),
                  "b, wa");
    EXPECT_REFUSED("cannot be a state",
                   GEAR("stateSelect = StateSelect.always", "stateSelect = StateSelect.always"));
}

Test(index, what_is_reinitialized_stays_a_state) {
    findings r =
        RUN(GEAR("start = 0", "start = 0") " when time > 0.5 then reinit(wb, 0); end when;");
    EXPECT_LAST(r, "wa", 1.25);
}

/* Choosing the first two as dummies would be singular, which only the numbers show. */
Test(index, dummies_are_chosen_where_the_constraints_are_regular) {
    findings r = RUN("Real a, b, c(start = 0), d(start = 0), f, g; equation der(a) = 1 + f + g; "
                     "der(b) = f + g; der(c) = f; der(d) = -g; a + b + c = 0; a + b - d = 0;");
    EXPECT_LAST(r, "a", 0.6);
    EXPECT_LAST(r, "c", -0.2);
}

#define PENDULUM(x, y, vx)                                                                         \
    "Real x(" x "), y(" y "), vx(" vx "), vy, pull, length = sqrt(x ^ 2 + y ^ 2); equation "       \
    "der(x) = vx; der(y) = vy; der(vx) = -pull * x; der(vy) = -pull * y; x ^ 2 + y ^ 2 = 1;"

Test(index, a_body_goes_round_a_circle_under_any_preference) {
    EACH_METHOD (method) {
        findings r =
            RUN(PENDULUM("start = 0, fixed = true", "start = -1", "start = 2, fixed = true"),
                .method = *method, .stop = 10);
        cr_expect_float_eq(last_of(&r, "x"), sin(20), 1e-4);
        cr_expect_float_eq(last_of(&r, "length"), 1, 1e-14);
    }
    findings r = RUN(PENDULUM("start = 0, fixed = true, stateSelect = StateSelect.prefer",
                              "start = -1", "start = 2, fixed = true"),
                     .stop = 3);
    EXPECT_LAST(r, "y", -cos(6));
}

Test(index, a_start_may_lie_where_its_own_choice_is_singular) {
    findings r = RUN(PENDULUM("start = 1, fixed = true", "start = 0", "start = 0, fixed = true"));
    EXPECT_LAST(r, "x", 1);
    EXPECT_LAST(r, "vy", 0);
}

/* The drive keeps the true error bounded, so any growth would be drift. */
Test(index, thousands_of_turns_at_a_loose_tolerance_do_not_change_the_speed) {
    qd_system *system =
        read_model("model m Real x(start = 1), y(start = 0), vx(start = 0), vy(start = 1), pull; "
                   "Real speed = x * vy - y * vx; equation der(x) = vx; der(y) = vy; "
                   "der(vx) = -pull * x - y * (1 - speed); der(vy) = -pull * y + x * (1 - speed); "
                   "x ^ 2 + y ^ 2 = 1; end m;");
    qd_settings settings = settings_for("cvode-bdf", 1e-5, 6000, "x,y");
    outcome run = simulate_fully(system, settings);
    double turned = atan2(last_value(&run, 1), last_value(&run, 0)) -
                    atan2(value_at(&run, 9, 1), value_at(&run, 9, 0));
    cr_expect_float_eq(remainder(turned - 600, 2 * M_PI), 0, 0.3);
    forget(&run);
    qd_system_free(system);
}

Test(index, a_capacitor_across_a_measured_voltage_carries_its_slope) {
    const double times[] = {0, 0.55, 2}, values[] = {0, 1.1, -0.35};
    const qd_table table = {.column_count = 1,
                            .row_count = 3,
                            .names = (const char *[]){"u"},
                            .times = times,
                            .values = values};
    EACH_METHOD (method) {
        findings r = RUN("input Real u; Real v, i, heat(start = 0), slope = der(u); equation "
                         "v = 2 * u; 3 * der(v) = i; der(heat) = i ^ 2;",
                         .method = *method, .inputs = &table);
        EXPECT_FIRST(r, "i", 12);
        EXPECT_LAST(r, "slope", -1);
        EXPECT_LAST(r, "heat", 144 * 0.55 + 36 * 0.45);
    }
}

Test(index, a_coefficient_of_zero_takes_a_state_away) {
    const char *body = "parameter Real L = 0; Real i; equation L * der(i) = time - 2 * i;";
    findings r = RUN(body);
    EXPECT_LAST(r, "i", 0.5);
    EXPECT_REFUSED("shapes the model", body, .set = {"L", 1});
}

/* With perfect coupling, the flux is the one state. */
Test(index, a_singular_matrix_of_inductances_is_a_constraint) {
    findings r = RUN(
        "parameter Real L1 = 1, L2 = 4, M = sqrt(L1 * L2); Real i1, i2, flux = L1 * i1 + M * i2; "
        "initial equation flux = 0; equation "
        "L1 * der(i1) + M * der(i2) = 1 - i1; M * der(i1) + L2 * der(i2) = -4 * i2;");
    EXPECT_LAST(r, "flux", 1 - exp(-0.5));
    cr_expect_eq(r.structure.states, 1);
}

static qd_structure structure_of(const char *format, int size) {
    char body[1024];
    (void)snprintf(body, sizeof body, "constant Integer N = %d; %s", size, format);
    qd_error error = {0};
    qd_system *system = read_body(body, &error);
    cr_assert_not_null(system, "%s", error.message);
    qd_structure structure = qd_system_structure(system);
    qd_system_free(system);
    return structure;
}

Test(index, an_array_of_constrained_components_has_the_shapes_of_one) {
    const char *body = "model Gear " GEAR("start = 0", "start = 0") " end Gear; Gear gears[N];";
    cr_expect_eq(structure_of(body, 20000).shapes, structure_of(body, 5).shapes);
    cr_expect_eq(structure_of(body, 20000).states, 40000);
}

Test(index, a_chain_of_pendulums_keeps_its_lengths_and_its_energy) {
    qd_system *system = read_model(
        "model m constant Integer N = 20; Real x[N](start = 0.6 * (1:N), each fixed = true), "
        "y[N](start = -0.8 * (1:N)), vx[N](each fixed = true), vy[N], f[N + 1], dx[N + 1], dy[N + "
        "1]; "
        "Real stretch = max(abs(dx[i] ^ 2 + dy[i] ^ 2 - 1) for i in 1:N), "
        "energy = sum((vx[i] ^ 2 + vy[i] ^ 2) / 2 + 10 * y[i] for i in 1:N); equation "
        "f[N + 1] = 0; dx[N + 1] = 0; dy[N + 1] = 0; for i in 1:N loop "
        "dx[i] = x[i] - (if i > 1 then x[i - 1] else 0); dy[i] = y[i] - (if i > 1 then y[i - 1] "
        "else 0); "
        "der(x[i]) = vx[i]; der(y[i]) = vy[i]; der(vx[i]) = f[i + 1] * dx[i + 1] - f[i] * dx[i]; "
        "der(vy[i]) = f[i + 1] * dy[i + 1] - f[i] * dy[i] - 10; dx[i] ^ 2 + dy[i] ^ 2 = 1; end "
        "for; end m;");
    outcome run = simulate_fully(system, settings_for("dop853", 1e-7, 1, "stretch,energy"));
    cr_expect_lt(last_value(&run, 0), 1e-12);
    cr_expect_float_eq(last_value(&run, 1), -8 * 210, 1e-3);
    forget(&run);
    qd_system_free(system);
}

static void expect_published(const char *file, const char *name, double bound, const double *values,
                             size_t count) {
    qd_error error = {0};
    qd_system *system = qd_modelica_load(file, NULL, &error);
    cr_assert_not_null(system, "%s", error.message);
    outcome run = simulate_fully(
        system, settings_for("dop853", 1e-9, qd_default_settings(system).stop, name));
    cr_assert_eq(run.column_count, count);
    for (size_t k = 0; k < count; k++)
        cr_expect_float_eq(last_value(&run, k), values[k], bound * fabs(values[k]), "%s[%zu]", name,
                           k + 1);
    forget(&run);
    qd_system_free(system);
}

/* Both are from the Test Set for IVP Solvers (Mazzia and Magherini, University of Bari). */
Test(index, the_transistor_amplifier_gives_the_published_values) {
    const double voltages[] = {-0.5562145012e-2, 3.006522472, 2.849958789, 2.926422536,
                               2.704617865,      2.761837778, 4.770927632, 1.236995868};
    expect_published(QD_SOURCE_DIR "/tests/modelica/published/amplifier.mo", "u", 1e-6, voltages,
                     8);
}

Test(index, andrews_squeezing_mechanism_gives_the_published_values) {
    const double angles[] = {15.81077120,  -15.75637106, 0.04082224013, -0.5347301163,
                             0.5244099659, 0.5347301163, 1.048080741};
    expect_published(QD_SOURCE_DIR "/tests/modelica/published/andrews.mo", "q", 1e-7, angles, 7);
}

#define BRANCH                                                                                     \
    "connector Pin Real v; flow Real i; end Pin; model Ground Pin p; equation p.v = 0; end "       \
    "Ground; "                                                                                     \
    "partial model Branch Pin p, n; Real v = p.v - n.v; equation 0 = p.i + n.i; end Branch; "      \
    "model Source extends Branch; equation v = 1; end Source; "                                    \
    "model Load extends Branch; equation v = 2 * p.i + der(p.i); end Load; "

Test(index, a_missing_ground_is_named) {
    const char *body = BRANCH
        "Source source; Load load; equation connect(source.p, load.p); connect(source.n, load.n);";
    EXPECT_REFUSED("connect a ground", body);
    EXPECT_REFUSED("load.p.i", body);
    body = BRANCH "Source source; Load a, b; equation connect(source.p, a.p); connect(a.p, b.p); "
                  "connect(source.n, a.n); connect(a.n, b.n);";
    EXPECT_REFUSED("connect a ground", body);
    EXPECT_REFUSED("a.p.i, b.p.i, source.p.i", body);
}

Test(index, sources_in_parallel_are_named) {
    const char *body = BRANCH
        "Source a, b; Ground g; equation connect(a.p, b.p); connect(a.n, b.n); connect(a.n, g.p);";
    EXPECT_REFUSED("sources in parallel", body);
    EXPECT_REFUSED("no equation determines a.p.i", body);
    EXPECT_REFUSED("already determine a.p.v", body);
}

Test(index, a_redundant_constraint_is_named) {
    EXPECT_REFUSED("constraint on b, a repeats or contradicts",
                   "Real a, b, f, g; equation der(a) = 1 + f + g; der(b) = -2 * f - 3 * g; a = 2 * "
                   "b; 3 * a = 6 * b;");
    EXPECT_REFUSED("not unique", "Real a, b, f, g; equation der(a) = 1 + f + g; der(b) = -2 * f - "
                                 "3 * g; a = 2 * b; 3 * a = 6 * b;");
}

Test(index, a_step_across_capacitors_conserves_their_charge) {
    EACH_METHOD (method) {
        findings r = RUN("Real a, b, i, u = if time > 0.5 then 10 else 0; equation a + b = u; "
                         "der(a) = i; 3 * der(b) = i;",
                         .method = *method);
        EXPECT_LAST(r, "b", 2.5);
    }
}

Test(index, a_shift_of_gears_conserves_momentum) {
    findings r =
        RUN("Real a(start = 10), b(start = 5), t, r = if time > 0.5 then 1 else 2; equation "
            "a = r * b; der(a) = -t; der(b) = r * t;");
    EXPECT_LAST(r, "b", 7.5);
}

Test(index, a_kink_in_a_position_is_an_impact) {
    EACH_METHOD (method) {
        findings r = RUN("Real x, y, F; equation der(der(x)) = F; 3 * der(der(y)) = F; x + y = "
                         "max(0, time - 0.5);",
                         .method = *method);
        EXPECT_LAST(r, "y", 0.125);
    }
}

/* Angular momentum about the pivot stays as the rod starts to shorten. */
Test(index, a_kink_in_a_projected_constraint_is_one_too) {
    findings r = RUN("Real x(start = 0, fixed = true), y(start = -1), vx(start = 9, fixed = true), "
                     "vy, pull, spin = x * vy - y * vx; "
                     "equation der(x) = vx; der(y) = vy; der(vx) = -pull * x; der(vy) = -pull * y; "
                     "x ^ 2 + y ^ 2 = (if time > 0.5 then 1.5 - time else 1) ^ 2;");
    cr_expect_float_eq(last_of(&r, "spin"), 9, 1e-3);
    cr_expect_float_eq(last_of(&r, "x"), 0.5 * sin(13.5), 1e-3);
}

/* Both masses move at the speed 1 until one is stopped. What is a state keeps its value. */
Test(index, a_preferred_state_keeps_its_value_at_a_reinit) {
    static const char body[] =
        "parameter StateSelect choice = StateSelect.default; Real a, b, gap = b - a; "
        "Real u(start = 1, fixed = true), v(start = 1, fixed = true); "
        "Real closing(stateSelect = choice) = der(gap); equation der(a) = u; der(b) = v; "
        "der(u) = 0; der(v) = 0; when time > 0.5 then reinit(v, 0); end when;";
    findings r = RUN(body);
    EXPECT_LAST(r, "a", 1);
    r = RUN(body, .set_on_loading = {"choice", 4});
    EXPECT_LAST(r, "a", 0.5);
}

/* Start values in arithmetic progression would make the matrix singular. */
Test(index, constraints_are_judged_at_a_generic_point) {
    findings r = RUN("Real T[4, 4], x[4], f[4]; equation T = identity(4) + fill(time, 4, 4); "
                     "T * x = fill(time, 4); der(x) = f;");
    EXPECT_LAST(r, "x[1]", 0.2);
}

Test(index, the_zeros_of_an_array_tie_no_equations_together) {
    qd_error error;
    qd_system *system =
        read_body("constant Real axis[3] = {0, 0, 1}; Real y[3]; equation for i in 1:3 loop "
                  "y[i] = time + axis[i] * y[1] + (axis[1] + (i - 1) * 0) * sin(y[3]); end for;",
                  &error);
    cr_assert_not_null(system, "%s", error.message);
    cr_expect_eq(qd_system_structure(system).largest_loop, 0);
    qd_system_free(system);
}

/* A mass on a radial damper. Its distance has the derivative, but the coordinates can give it. */
Test(index, a_constant_pivot_spares_a_projection) {
    static const char body[] =
        "Real r[2](start = {3, 4}, each fixed = true, each stateSelect = StateSelect.avoid); "
        "Real v[2](start = {0.6, 0.8}, each fixed = true), s = sqrt(r * r); "
        "equation der(r) = v; der(v) = -der(s) * r / s;";
    findings r = RUN(body);
    EXPECT_LAST(r, "s", 6 - exp(-1));
    cr_expect_eq(r.structure.states, 4);
}
