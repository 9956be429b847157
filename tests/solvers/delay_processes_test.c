/* Systems that are cut into logical processes at their delays. */
#include "support/ranks.h"

#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/ranks.h>
#include <string.h>

/* Each state follows x'(t) = -x(t - 1), but through its neighbour, and is scaled by its number. A
 * count goes round the other way, and the neutral term echoes for ever. */
static const char ring[] =
    "model ring parameter Integer n = 6; parameter Real lag = 1; parameter Real last = 100;"
    "Real x[n](start = 1:n); Real echo[n]; discrete Real count[n](start = zeros(n)); Real heard[n];"
    "equation for i in 1:n loop "
    "  der(x[i]) = -i / (mod(i, n) + 1) * delay(x[mod(i, n) + 1], lag);"
    "  echo[i] = x[i] / i + delay(echo[mod(i, n) + 1], lag) / 2;"
    "  when x[i] < i / 2 then count[i] = pre(count[i]) + i; end when;"
    "  heard[mod(i, n) + 1] = delay(count[i], lag) + 0 * x[mod(i, n) + 1];"
    "end for; when x[2] < 2 - 2 * last then terminate(\"low\"); end when; end ring;";

enum {
    X = 0,
    ECHO = 6,
    HEARD = 18
};

/* By the method of steps. */
static double solution(double t) {
    double sum = 1, factorial = 1;
    for (int k = 1; t > k - 1; k++) {
        factorial *= -k;
        sum += pow(t - k + 1, k) / factorial;
    }
    return sum;
}

/* It has been 2 before the start. */
static double echo_at(double t) {
    return t <= 0 ? 2 : solution(t) + echo_at(t - 1) / 2;
}

static qd_settings cut_settings(const char *method, double stop) {
    qd_settings settings = settings_for(method, 1e-7, stop, "x,echo,count,heard");
    settings.processes = 3;
    settings.threads = 1;
    return settings;
}

static void assert_solved(const outcome *run, const char *method) {
    cr_assert_eq(run->status, QD_OK, "%s", run->error.message);
    for (size_t row = 0; row < run->times.count; row++) {
        double t = run->times.items[row];
        for (size_t i = 0; i < 6; i++) {
            cr_assert_float_eq(value_at(run, row, X + i), (double)(i + 1) * solution(t), 1e-4,
                               "%s at %g", method, t);
            cr_assert_float_eq(value_at(run, row, ECHO + i), echo_at(t), 1e-4, "%s at %g", method,
                               t);
            cr_assert_eq(value_at(run, row, HEARD + (i + 1) % 6), t < 1.5 ? 0 : i + 1);
        }
    }
}

Test(delay_processes, follow_the_method_of_steps_alike_on_any_threads_and_ranks) {
    qd_system *system = read_model(ring);
    const char *methods[] = {"auto", "qss3", "cvode-bdf"};
    for (size_t m = 0; m < QD_COUNT(methods); m++) {
        qd_settings settings = cut_settings(methods[m], 4.3);
        qd_parallelism found;
        cr_assert_eq(qd_find_parallelism(system, &settings, &found, NULL), QD_OK);
        cr_assert(found.processes == 3 && found.lookahead == 0.5);
        outcome alone = simulate(system, settings);
        assert_solved(&alone, methods[m]);
        cr_assert_eq(alone.summary.accuracy.runs > 1, m == 0);
        for (unsigned ranks = 1; ranks <= 4; ranks += 1 + (ranks > 1)) {
            settings.threads = 2;
            outcome shared = simulate_on_ranks(ranks, system, settings);
            assert_same_records(&alone, &shared);
            cr_assert_eq(shared.summary.steps, alone.summary.steps);
            cr_assert_arr_eq(&shared.summary.accuracy.estimate, &alone.summary.accuracy.estimate,
                             sizeof(double));
            forget(&shared);
        }
        forget(&alone);
    }
    qd_system_free(system);
}

/* They are so many that they rest between their turns. */
Test(delay_processes, leave_small_loops_whole_among_partitions_on_any_rank) {
    qd_system *system =
        read_model("model m Real x[2](each start = 1); Real y[2000](each start = 1); equation "
                   "der(x[1]) = -delay(x[2], 1); der(x[2]) = -delay(x[1], 1); for i in 1:2000 loop "
                   "der(y[i]) = -y[i] * i / 2000; when y[i] < 0.01 then reinit(y[i], 1); end when; "
                   "end for; end m;");
    qd_settings settings = settings_for("tsit5", 1e-7, 2, NULL);
    settings.threads = 1;
    outcome alone = simulate_fully(system, settings),
            shared = simulate_on_ranks(3, system, settings);
    assert_same_records(&alone, &shared);
    cr_assert_float_eq(last_value(&shared, 0), solution(2), 1e-5);
    for (size_t i = 1; i <= 2000; i++)
        cr_assert_float_eq(last_value(&shared, 1 + i), exp(-(double)i / 1000), 1e-5);
    forget(&alone);
    forget(&shared);
    qd_system_free(system);
}

Test(delay_processes, are_not_cut_without_a_lag) {
    qd_system *system = read_model(ring);
    qd_settings settings = cut_settings("auto", 1);
    settings.assignments = &(qd_assignment){"lag", 0};
    settings.assignment_count = 1;
    qd_parallelism found;
    cr_assert_eq(qd_find_parallelism(system, &settings, &found, NULL), QD_OK);
    cr_assert(found.partitions == 1 && strstr(found.bond, "x[1] is in"), "%s", found.bond);
    qd_system_free(system);
}

Test(delay_processes, end_together_where_one_terminates) {
    qd_system *system = read_model(ring);
    qd_settings settings = cut_settings("auto", 4.3);
    settings.assignments = &(qd_assignment){"last", 0.75};
    settings.assignment_count = 1;
    outcome run = simulate_on_ranks(2, system, settings);
    assert_solved(&run, "auto");
    cr_assert_float_eq(run.times.items[run.times.count - 1], 0.75, 1e-6);
    forget(&run);
    qd_system_free(system);
}

Test(delay_processes, resume_on_other_ranks) {
    qd_system *system = read_model(ring);
    qd_settings settings = cut_settings("qss2", 4.3);
    outcome whole = simulate_fully(system, settings);
    outcome parts = simulate_in_two_parts(system, settings, 1, 2, 3);
    cr_assert(parts.summary.resumed_at > 0 && parts.summary.resumed_at < 4);
    assert_same_records(&whole, &parts);
    forget(&parts);
    forget(&whole);
    qd_system_free(system);
}
