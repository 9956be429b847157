#include "support/command.h"

#include <math.h>
#include <signal.h>
#include <sys/stat.h>

static void set_up(void) {
    prepare_folder();
    write_text("line.mo",
               "model line parameter Real a = 1, b = 0; parameter Integer n = 2; Real x(start = "
               "b), y[n], total = sum(y);"
               "equation der(x) = a; y = fill(x, n); assert(x < 100, \"too far\"); end line;");
}

TestSuite(sweep, .init = set_up, .fini = leave_scratch);

#define PYTHON(code)                                                                               \
    EXPECT(0, "%s -c 'import h5py, numpy as np\nf = h5py.File(\"line-sweep.h5\")\n%s'", QD_PYTHON, \
           code)

Test(sweep, runs_every_combination_in_order) {
    write_text("cases.csv", "remark,b\nlow,10\n,20\n");
    EXPECT(0, "qdevs sweep line.mo --cases cases.csv --vary a=0.3:-0.1:0 --seeds 2 --seed 5 --json "
              "--plot s.svg");
    cr_assert(printed("cases") == 16 && fabs(printed("last.x.mean") - 15.15) < 1e-9);
    SAYS("s.svg", "median");
    PYTHON("assert list(f[\"a\"][:9]) == [0.3, 0.3, 0.2, 0.2, 0.1, 0.1, 0, 0, 0.3]\n"
           "assert list(f[\"b\"]) == [10] * 8 + [20] * 8 and list(f[\"run-seed\"]) == [5, 6] * 8\n"
           "assert np.allclose(f[\"y\"][:, :, 1], f[\"b\"][:][:, None] + np.outer(f[\"a\"], "
           "f[\"time\"]))");
    EXPECT(0, "qdevs export line-sweep.h5 --run 15 --record x --start 1 -o x.csv");
    cr_assert_str_eq(text_of("x.csv"), "time,x\n1,20\n");
}

Test(sweep, keeps_what_is_set_for_all_cases) {
    EXPECT(0, "qdevs sweep line.mo --set b=10 --vary a=1,3 --json");
    cr_assert_float_eq(printed("last.x.mean"), 12, 1e-9);
}

Test(sweep, puts_one_sample_in_each_stratum) {
    EXPECT(0, "qdevs sweep line.mo --vary a=0..1 --vary b=-5..5 --samples 200 --interval 1");
    PYTHON("a, b = f[\"a\"][:], f[\"b\"][:]\n"
           "assert sorted((a * 200).astype(int)) == sorted(((b + 5) * 20).astype(int)) == "
           "list(range(200))\n"
           "assert abs(np.corrcoef(a, b)[0, 1]) < 0.25");
}

Test(sweep, records_a_failed_case_and_goes_on) {
    EXPECT(1, "qdevs sweep line.mo --vary a=1,250,3 --interval 0.25 --json");
    SAYS("err", "run 1 is the first of 1 that failed");
    cr_assert(fabs(printed("last.x.mean") - 2) < 1e-9 &&
              fabs(printed("last.x.deviation") - sqrt(2)) < 1e-9);
    PYTHON(
        "assert list(f[\"run-status\"]) == [0, 1, 0] and np.allclose(f[\"run-end\"], [1, 0.4, 1])\n"
        "assert np.allclose(f[\"x\"][1], [0, 62.5] + [np.nan] * 3, equal_nan=True)\n"
        "assert list(f[\"failed-runs/run\"]) == [1] and b\"too far\" in "
        "f[\"failed-runs/reason\"][0]");
}

static void damage(const char *place) {
    EXPECT(0,
           "%s -c 'import h5py\nf = h5py.File(\"line-sweep.h5\", \"r+\")\nf%s += 1e-9\n"
           "f.attrs.modify(\"complete\", 0)'",
           QD_PYTHON, place);
}

Test(sweep, that_is_damaged_is_refused) {
    const char sweep[] = "qdevs sweep line.mo --vary a=1,2,3";
    EXPECT(0, "%s", sweep);
    damage("[\"y\"][1, 77, 1]");
    EXPECT(0, "qdevs export line-sweep.h5 --run 2");
    EXPECT(2, "qdevs export line-sweep.h5 --run 1 -o one.csv");
    SAYS("err", "is damaged: cannot read y");
    EXPECT(2, "qdevs plot line-sweep.h5");
    damage("[\"a\"][2]");
    EXPECT(2, "qdevs export line-sweep.h5 -o all.csv");
    SAYS("err", "is damaged: cannot read run 2");
    EXPECT(2, "%s", sweep);
    SAYS("err", "remove it to start again");
}

/* HDF5 keeps texts in a heap that has no checksum. */
Test(sweep, whose_texts_are_damaged_is_refused) {
    static const char *const harms[] = {"f.attrs[\"varied\"] = \"\"",
                                        "f[\"x\"].attrs[\"variability\"] = \"continuouq\""};
    for (int i = 0; i < 2; i++) {
        EXPECT(0,
               "qdevs sweep line.mo --vary a=1,2 && %s -c 'import h5py\n"
               "f = h5py.File(\"line-sweep.h5\", \"r+\")\n%s'",
               QD_PYTHON, harms[i]);
        EXPECT(2, "qdevs export line-sweep.h5");
        SAYS("err", "is damaged");
    }
}

Test(sweep, varies_the_size_of_an_array) {
    EXPECT(0, "qdevs sweep line.mo --vary n=1:3 --record total --json");
    cr_assert(fabs(printed("last.total.least") - 1) < 1e-9 &&
              fabs(printed("last.total.greatest") - 3) < 1e-9);
}

Test(sweep, takes_an_inductance_down_to_zero) {
    write_text("m.mo", "model m parameter Real L = 1; Real i(start = 0);"
                       "equation L * der(i) = 1 - i; end m;");
    const char *const commands[] = {"qdevs sweep m.mo --vary L=1,0 --json -o list.h5",
                                    "qdevs sweep m.mo --vary L=0:1 --json -o range.h5"};
    for (int i = 0; i < 2; i++) {
        EXPECT(0, "%s", commands[i]);
        cr_assert(fabs(printed("last.i.least") - (1 - exp(-1))) < 1e-3 &&
                  printed("last.i.greatest") == 1);
    }
}

Test(sweep, never_takes_one_element_for_another) {
    write_text("m.mo", "model m parameter Integer n = 2; Real A[n, 5 - n];"
                       "equation A = {{10 * i + j + time for j in 1:5 - n} for i in 1:n}; end m;");
    EXPECT(1, "qdevs sweep m.mo --vary n=2,3");
    SAYS("err", "differ in size");
    EXPECT(0, "qdevs sweep m.mo --vary n=2,3 --record 'A[2,1]' --json");
    cr_assert(printed("last.A[2,1].least") == 22 && printed("last.A[2,1].greatest") == 22);
}

Test(sweep, keeps_the_warnings_of_its_cases) {
    write_text("line.mo", "model line parameter Real a = 1; Real x(start = 0, max = 2);"
                          "equation der(x) = a; end line;");
    EXPECT(0, "qdevs sweep line.mo --vary a=1,3,1.5,4 --json");
    SAYS("err", "run 1 is the first of 2 with a warning: 'x' is above its max");
    cr_assert(printed("warned") == 2 && printed("failed") == 0);
    PYTHON("assert list(f[\"warned-runs/run\"]) == [1, 3]");
}

Test(sweep, refuses_what_no_case_can_run) {
    static const char *const faults[] = {"",
                                         "--vary a",
                                         "--vary a=1,,2",
                                         "--vary a=2:1:1",
                                         "--vary a=1:0:2",
                                         "--vary c=1,2",
                                         "--vary a=1 --vary a=2",
                                         "--vary a=0..1",
                                         "--vary a=0:1e-12:1",
                                         "--vary a=1 --method euler",
                                         "--vary a=1 -o a.csv"};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        EXPECT(2, "qdevs sweep line.mo %s", faults[i]);
    cr_assert_not(exists("line-sweep.h5") || exists("line-sweep.h5.partial"));
}

/* First-order steps make it last long enough to be signalled in mid-course. */
#define MANY "qdevs sweep line.mo --vary a=50..110 --samples 3000 --method qss1 --rtol 0.01"

static void assert_same_as_one_thread(void) {
    EXPECT(1, MANY " --threads 1 -o plain.h5");
    PYTHON("g = h5py.File(\"plain.h5\")\n"
           "assert f.attrs[\"complete\"] and f[\"x\"].shape == (3000, 501) and "
           "len(f[\"failed-runs/run\"]) == 500\n"
           "for name in [n for n in g if \"-runs\" not in n] + [\"failed-runs/run\", "
           "\"failed-runs/reason\"]:\n"
           "    assert f[name][:].tobytes() == g[name][:].tobytes(), name");
}

Test(sweep, is_the_same_on_any_number_of_threads) {
    EXPECT(1, MANY " --threads 5");
    assert_same_as_one_thread();
}

Test(sweep, resumes_after_a_kill_and_after_an_interruption) {
    cr_assert_eq(signal_command(MANY, "line-sweep.h5.partial", 10 << 20, 0, SIGKILL), -SIGKILL);
    struct stat killed;
    cr_assert_eq(stat("line-sweep.h5.partial", &killed), 0);
    cr_assert_eq(
        signal_command(MANY, "line-sweep.h5.partial", killed.st_size + (4 << 20), 0, SIGTERM), 130);
    SAYS("err", "resuming");
    EXPECT(1, MANY " --json");
    cr_assert(printed("resumed") > 500 && printed("done") == 3000 && printed("failed") == 500);
    assert_same_as_one_thread();
}

Test(sweep, starts_again_if_the_cases_have_changed) {
    cr_assert_eq(signal_command(MANY, "line-sweep.h5.partial", 10 << 20, 0, SIGKILL), -SIGKILL);
    EXPECT(1, MANY " --set b=1 --json");
    cr_assert_eq(printed("resumed"), 0);
}

static void mark_unfinished(void) {
    EXPECT(0,
           "%s -c 'import h5py\nh5py.File(\"m-sweep.h5\", \"r+\").attrs.modify(\"complete\", 0)'",
           QD_PYTHON);
}

Test(sweep, starts_again_if_a_fit_has_another_start_time) {
    write_text("x.csv", "time,x\n2,1\n");
    const char fit[] = "qdevs sweep line.mo --vary a=1,3 --reference x.csv -o m-sweep.h5 --json";
    EXPECT(0, "%s", fit);
    mark_unfinished();
    EXPECT(0, "%s --start 1", fit);
    cr_assert(printed("resumed") == 0 && fabs(printed("last.x.mean") - 2) < 1e-9);
}

Test(sweep, and_a_checkpoint_notice_an_edit_of_c_code) {
    write_text("m.c", "#include \"rate.h\"\n#include \"model.c\"\n");
    write_text("rate.h", "#define RATE 1\n");
    EXPECT(0, "cp %s/models/examples/mm1.c model.c", QD_SOURCE_DIR);
    const char sweep[] = "qdevs sweep m.c --seeds 2 --stop 1 --json";
    EXPECT(0, "%s && qdevs run m.c --stop 1 --checkpoint m.ckpt", sweep);
    mark_unfinished();
    write_text("rate.h", "#define RATE 2\n");
    EXPECT(0, "%s", sweep);
    cr_assert_eq(printed("resumed"), 0);
    EXPECT(2, "qdevs run m.c --stop 2 --resume m.ckpt");
    SAYS("err", "another edition of the model's code");
}

Test(sweep, notices_an_edit_of_an_external_function) {
    write_text("m.mo", "model m function f input Real x; output Real y; external \"C\" "
                       "annotation(Include = \"#include <math.h>\\n#include <f.c>\"); end f;"
                       "parameter Real a = 1; Real y = f(a + time); end m;");
    const char sweep[] = "qdevs sweep m.mo --vary a=1 --json";
    write_text("f.c", "double f(double x) { return x; }");
    EXPECT(0, "%s", sweep);
    mark_unfinished();
    write_text("f.c", "double f(double x) { return 3 * x; }");
    EXPECT(0, "%s", sweep);
    cr_assert(printed("resumed") == 0 && printed("last.y.mean") == 6);
}

#ifdef QD_MPIEXEC
Test(sweep, is_the_same_across_ranks) {
    EXPECT(1, MPIEXEC " -n 3 " MANY " --json");
    cr_assert_eq(printed("ranks"), 3);
    assert_same_as_one_thread();
}

Test(sweep, refuses_ranks_that_were_given_different_jobs) {
    EXPECT(0, "mkdir edited && sed 's/9.81/1.62/' ball.mo > edited/ball.mo");
    const char *const others[] = {"ball.mo --vary e=0.5,0.7", "edited/ball.mo --vary e=0.5,0.6"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        EXPECT(2, MPIEXEC " -n 1 qdevs sweep ball.mo --vary e=0.5,0.6 : -n 1 qdevs sweep %s",
               others[i]);
        SAYS("err", "rank 1 was given a different job");
    }
    cr_assert(!exists("ball-sweep.h5") && !exists("ball-sweep.h5.partial"));
}
#endif

Test(sweep, plots_runs_that_ended_early_at_their_last_row) {
    write_text("m.mo", "model m parameter Real a = 1; Real x(start = 0); equation der(x) = 1; "
                       "when x > a then terminate(\"full\"); end when; end m;");
    EXPECT(0, "qdevs sweep m.mo --vary a=0.2,0.3,2 --plot m.svg");
    EXPECT(0, "grep -q 'ended early' m.svg");
}
