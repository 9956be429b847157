/* When a model's code is optimised, and that no result shows it. */
#include "support/scratch.h"
#include "support/simulate.h"
#include "system/system.h"

#include <criterion/criterion.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STATES = 24,
    LONG_RUN = 800 /* enough to repay optimising the rates */
};

/* The compiler is a script that adds a byte to the file `calls` each time that it optimises. */
static void set_up(void) {
    enter_scratch();
    write_text("calls", "");
    write_text("counting", "#!/bin/sh\ncase \"$*\" in *-O0*) ;; *) printf x >> calls;; esac\n"
                           "test -e broken || PATH=$REAL_PATH exec cc \"$@\"\nexit 1\n");
    char folder[PATH_MAX];
    const char *path = getenv("PATH");
    cr_assert(path && chmod("counting", S_IRWXU) == 0 && getcwd(folder, sizeof folder));
    setenv("REAL_PATH", path, 1);
    setenv("XDG_CACHE_HOME", folder, 1);
    setenv("CC", "./counting", 1);
    unsetenv("QDEVS_OPTIMIZE");
}

TestSuite(tiers, .init = set_up, .fini = leave_scratch);

static size_t optimizations(void) {
    return strlen(text_of("calls"));
}

/* No two equations have one pattern. The first state is sin(3 * time), and drives the others. */
static qd_system *read_distinct_equations(void) {
    static const char *const functions[] = {"sin", "cos", "tanh", "atan", "exp"};
    char text[1 << 13];
    int length =
        sprintf(text, "model m Real x[%d]; equation der(x[1]) = 3 * cos(3 * time);", STATES);
    for (int i = 2; i <= STATES; i++)
        length +=
            sprintf(text + length, "der(x[%d]) = %s(x[%d]) * %s(x[1]) / (2 + x[%d] ^ 2) - x[%d];",
                    i, functions[i % 5], i - 1, functions[i / 5], i, i);
    (void)sprintf(text + length, "end m;");
    return read_model(text);
}

static outcome run_anew(const char *method, double stop) {
    qd_system *system = read_distinct_equations();
    outcome run = simulate_fully(system, settings_for(method, 1e-8, stop, "x"));
    qd_system_free(system);
    cr_expect_float_eq(last_value(&run, 0), sin(3 * stop), 1e-3);
    return run;
}

/* Forgets the second. */
static void expect_same(const outcome *a, outcome b) {
    cr_assert_eq(a->values.count, b.values.count);
    cr_expect_arr_eq(a->values.items, b.values.items, b.values.count * sizeof(double));
    forget(&b);
}

static outcome run_unoptimized(const char *method, double stop) {
    setenv("QDEVS_OPTIMIZE", "never", 1);
    setenv("XDG_CACHE_HOME", "/dev/null", 1);
    return run_anew(method, stop);
}

Test(tiers, a_short_run_waits_for_no_optimizer_with_tcc_or_without) {
    outcome first = run_anew("qss3", 1);
    setenv("PATH", "/absent", 1);
    expect_same(&first, run_anew("qss3", 1));
    cr_expect_eq(optimizations(), 0);
    forget(&first);
}

Test(tiers, the_stack_does_not_become_executable) {
    outcome run = run_anew("dopri5", 1);
    forget(&run);
    FILE *maps = fopen("/proc/self/maps", "re");
    cr_assert(maps);
    for (char line[PATH_MAX]; fgets(line, sizeof line, maps);)
        cr_expect(!strstr(line, "[stack]") || strstr(line, " rw-p "), "%s", line);
    (void)fclose(maps);
}

typedef struct job {
    const qd_system *system;
    outcome run;
} job;

static void *run_long(void *context) {
    job *self = context;
    self->run = simulate(self->system, settings_for("dopri5", 1e-8, LONG_RUN, "x"));
    return NULL;
}

Test(tiers, long_runs_on_two_threads_are_optimized_on_the_way_and_repeat) {
    qd_system *system = read_distinct_equations();
    job mine = {.system = system}, other = mine;
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, run_long, &other), 0);
    run_long(&mine);
    pthread_join(thread, NULL);
    qd_system_free(system);
    cr_expect_gt(optimizations(), 0);
    expect_same(&mine.run, other.run);
    expect_same(&mine.run, run_unoptimized("dopri5", LONG_RUN));
    forget(&mine.run);
}

Test(tiers, short_runs_add_up_across_loads) {
    outcome first = run_anew("dopri5", LONG_RUN / 20.0);
    cr_assert_eq(optimizations(), 0);
    for (int i = 0; i < 100 && !optimizations(); i++)
        expect_same(&first, run_anew("dopri5", LONG_RUN / 20.0));
    cr_expect_gt(optimizations(), 0);
    forget(&first);
}

Test(tiers, a_run_goes_on_if_the_optimizer_fails) {
    qd_system *system = read_distinct_equations();
    outcome run = simulate_fully(system, settings_for("dopri5", 1e-8, 1, "x"));
    forget(&run);
    write_text("broken", "");
    run = simulate_fully(system, settings_for("dopri5", 1e-8, LONG_RUN, "x"));
    cr_expect(optimizations() > 0 && optimizations() <= 2, "once in the cache and once outside");
    cr_expect_float_eq(last_value(&run, 0), sin(3 * LONG_RUN), 1e-3);
    forget(&run);
    qd_system_free(system);
}
