#include "support/command.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

TestSuite(run, .init = prepare_folder, .fini = leave_scratch);

static const char ramps[] = "model ramps Real x[2000](each start = 0); equation "
                            "for i in 1:2000 loop der(x[i]) = i; end for; end ramps;";
static const char long_run[] = "qdevs run ramps.mo --method qss2 --stop 1e7 --interval 1";

Test(run, writes_hdf5_named_like_the_model_and_a_summary) {
    EXPECT(0, "qdevs run ball.mo --set e=0.9 --stop 1 --json");
    cr_assert(printed("events") == 1 && printed("end_time") == 1 && printed("steps") > 0);
    cr_assert(printed("seconds.wall") > 0 && printed("seconds.setup") > 0 &&
              printed("seconds.simulate") >= 0);
    EXPECT(0, "qdevs export ball.h5 --record v --start 1");
    qd_table *last = read_csv("ball.csv");
    cr_assert_float_eq(last->values[0], 1.9 * sqrt(2 * 9.81) - 9.81, 1e-9);
    qd_table_free(last);
    EXPECT(2, "qdevs export ball.h5");
    SAYS("err", "ball.csv exists");
}

Test(run, refuses_a_faulty_command_line_and_keeps_the_earlier_result) {
    static const char *const faults[][2] = {{"--rtol x", "--rtol takes a number"},
                                            {"--interval 0", "above 0"},
                                            {"--stop", "--stop needs a value"},
                                            {"--stpo 1", "no option --stpo"},
                                            {"-x", "no option -x"},
                                            {"--set e", "NAME=VALUE"},
                                            {"--set f=1", "f"},
                                            {"--method euler", "euler"},
                                            {"--record w", "'w'"},
                                            {"--seed -1", "whole number"},
                                            {"--plot a.jpg", "a.jpg"},
                                            {"--plot a.png --view side", "side"},
                                            {"--input none.csv", "none.csv"},
                                            {"--start 2 --stop 1", "stop"},
                                            {"-o a.txt", ".h5, .csv or .mat"},
                                            {"-o none/a.h5", "No such file"}};
    write_text("ball.h5", "earlier");
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        EXPECT(2, "qdevs run ball.mo %s", faults[i][0]);
        SAYS("err", faults[i][1]);
    }
    cr_assert_str_eq(text_of("ball.h5"), "earlier");
    cr_assert_not(exists("ball.h5.partial"));
    EXPECT(2, "qdevs run");
    EXPECT(2, "qdevs walk ball.mo");
    EXPECT(0, "qdevs run --help");
    SAYS("out", "cvode-bdf");
}

Test(run, follows_measured_inputs) {
    write_text("m.mo", "model m input Real u; Real x(start = 0); equation der(x) = u; end m;");
    write_text("u.csv", "Bench 3\r\ntime;u\r\n0;0\r\n1;1\r\n1;0,5\r\n2;0,5\r\n");
    EXPECT(0, "qdevs run m.mo --input u.csv --stop 2 --interval 1 --record x -o m.csv");
    qd_table *got = read_csv("m.csv");
    cr_assert(fabs(got->values[1] - 0.5) < 1e-6 && fabs(got->values[2] - 1) < 1e-6);
    qd_table_free(got);
}

Test(run, can_be_resampled_exactly_and_verified) {
    EXPECT(0, "qdevs run ball.mo --method qss3 --exact --interval 1 --verify --json");
    cr_assert_lt(printed("verification.errors.0.relative"), 1e-6);
    EXPECT(0, "qdevs export ball.h5 --interval 0.01 --stop 1 --record h,bounces");
    qd_table *got = read_csv("ball.csv");
    cr_assert_eq(got->row_count, 101);
    double landing = sqrt(2 / 9.81);
    for (size_t row = 0; row <= 100; row++) {
        double t = (double)row / 100, since = t - landing;
        double h =
            since < 0 ? 1 - 4.905 * t * t : 0.8 * 9.81 * landing * since - 4.905 * since * since;
        cr_assert(got->times[row] == t && fabs(got->values[2 * row] - h) < 1e-9 &&
                  got->values[2 * row + 1] == (since > 0));
    }
    qd_table_free(got);
}

Test(run, plots_beside_any_result_and_keeps_it_without_gnuplot) {
    EXPECT(0, "qdevs run ball.mo -o a.csv --plot a.svg --view activity && ls -d a.*");
    SAYS("out", "rows\na.csv\na.svg\n");
    SAYS("a.svg", "height h (m)");
    EXPECT(0, "qdevs run ball.mo -o b.h5 && qdevs run ball.mo --set e=0.9 -o c.h5 && qdevs plot "
              "b.h5 c.h5 -o -");
    SAYS("out", "velocity v (m/s)");
    EXPECT(1,
           "mkdir bin && ln -s $(command -v cc; command -v as; command -v ld) bin; "
           "PATH=%s:$PWD/bin qdevs run ball.mo --plot d.png",
           QD_PROGRAM_DIR);
    SAYS("err", "gnuplot-nox");
    cr_assert(exists("ball.h5"));
}

Test(run, plots_more_curves_than_the_key_has_room_for) {
    write_text("m.mo", "model m Real x[40] = {i * time for i in 1:40}; end m;");
    EXPECT(0, "qdevs run m.mo --view lines --plot m.svg && grep -q 'and [0-9]* more' m.svg");
}

Test(run, keeps_quoted_names_as_they_are) {
    write_text(
        "m.mo",
        "model m Real 'a/b, \"c\" %41'(start = 2); equation der('a/b, \"c\" %41') = 0; end m;");
    EXPECT(0, "qdevs run m.mo --interval 1 && qdevs export m.h5");
    cr_assert_str_eq(text_of("m.csv"), "time,\"'a/b, \"\"c\"\" %41'\"\n0,2\n1,2\n");
}

static qd_status check_ramps(void *wrong, double time, const double *values, qd_error *error) {
    (void)error;
    for (int i = 0; i < 2000; i++)
        *(int *)wrong += !(fabs(values[i] - (i + 1) * time) <= 1e-9 * (i + 1) * time);
    return QD_OK;
}

/* Of a run that did not finish. */
static uint64_t count_right_rows(const char *path) {
    qd_error error;
    qd_result *result = qd_result_open(path, &error);
    cr_assert(result, "%s", error.message);
    int wrong = 0;
    cr_assert_eq(qd_result_replay(result, NULL, &(qd_recorder){&wrong, .row = check_ramps}, &error),
                 QD_OK, "%s", error.message);
    cr_assert(wrong == 0 && !qd_result_contents(result)->summary.complete);
    uint64_t rows = qd_result_contents(result)->layout.row_count;
    qd_result_close(result);
    return rows;
}

Test(run, closes_its_file_when_interrupted) {
    write_text("ramps.mo", ramps);
    const int signals[] = {SIGINT, SIGTERM};
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(signal_command(long_run, "ramps.h5.partial", 1 << 20, 0, signals[i]), 130);
        SAYS("err", "interrupted");
        cr_assert_gt(count_right_rows("ramps.h5"), 0);
        cr_assert_not(exists("ramps.h5.partial"));
    }
}

static const char swing[] = "model m Real x(start = 1), v; Integer n; equation der(x) = v;"
                            "der(v) = -x; when x < 0 then n = pre(n) + 1; end when; end m;";

static void expect_same_datasets(const char *a, const char *b) {
    EXPECT(0,
           QD_PYTHON
           " -c 'import h5py\na, b = h5py.File(\"%s\"), h5py.File(\"%s\")\n"
           "def same(name, x):\n"
           "  if isinstance(x, h5py.Dataset):\n"
           "    assert (x[:] == b[name][:]).all(), name\n"
           "    assert x.attrs.get(\"checksum\") == b[name].attrs.get(\"checksum\"), name\n"
           "a.visititems(same)\n"
           "assert b.attrs[\"complete\"] and a.attrs[\"steps\"] == b.attrs[\"steps\"]'",
           a, b);
}

Test(run, goes_on_past_the_stop_time_of_a_finished_run) {
    write_text("m.mo", swing);
    EXPECT(0, "qdevs run m.mo --stop 1.05 --interval 0.1 --exact --checkpoint m.ckpt");
    EXPECT(0, "qdevs run m.mo --stop 5 --exact --checkpoint m.ckpt --resume m.ckpt");
    EXPECT(0, "qdevs run m.mo --stop 9 --exact --resume m.ckpt && qdevs export m.h5");
    qd_table *table = read_csv("m.csv");
    cr_assert_eq(table->row_count, 91);
    for (size_t row = 0; row <= 90; row++) {
        cr_assert(table->times[row] == (double)row / 10);
        cr_assert_float_eq(column_of(table, "x")[3 * row], cos(table->times[row]), 1e-5);
    }
    cr_assert(column_of(table, "n")[3 * (table->row_count - 1)] == 2);
    qd_table_free(table);
}

Test(run, resumes_only_into_its_own_result_or_a_new_one) {
    write_text("m.mo", swing);
    EXPECT(0, "qdevs run m.mo --checkpoint m.ckpt && qdevs run m.mo --set x=2 && cp m.h5 other");
    EXPECT(2, "qdevs run m.mo --stop 2 --resume m.ckpt");
    SAYS("err", "m.h5 does not hold the rows");
    EXPECT(0, "cmp m.h5 other && test ! -e m.h5.partial");
    EXPECT(0, "qdevs run m.mo --stop 2 --resume m.ckpt -o rest.csv");
    SAYS("out", "501 rows after the checkpoint at t = 1");
}

Test(run, that_starts_at_a_checkpoint_is_resampled_only_from_there) {
    write_text("m.mo", "model m Real x(start = 5); equation der(x) = 0; end m;");
    EXPECT(0, "qdevs run m.mo --stop 2 --interval 1 --checkpoint m.ckpt");
    EXPECT(0, "qdevs run m.mo --stop 3 --resume m.ckpt -o rest.h5");
    EXPECT(0, "qdevs export rest.h5 --interval 0.5");
    cr_assert_str_eq(text_of("rest.csv"), "time,x\n2,5\n2.5,5\n3,5\n");
}

Test(run, that_is_resumed_into_csv_is_plotted_from_its_start) {
    write_text("m.mo", "model m Real x = 1000 - 500 * time; end m;");
    EXPECT(0, "qdevs run m.mo --stop 2 --interval 0.5 -o whole.csv --plot - | tail -n +7 > whole");
    EXPECT(0, "qdevs run m.mo --interval 0.5 -o m.csv --checkpoint m.ckpt");
    EXPECT(0, "qdevs run m.mo --stop 2 -o m.csv --resume m.ckpt --plot - | tail -n +7 > resumed");
    EXPECT(0, "grep -q 1000 whole && cmp whole resumed");
}

#if __has_builtin(__builtin_clear_padding)
/* The stack holds addresses, which differ from run to run, and the heap what the variable says. */
Test(run, saves_no_uninitialised_memory_in_a_checkpoint) {
    static const char *const methods[] = {"auto", "liqss2", "cvode-bdf"};
    for (size_t i = 0; i < sizeof methods / sizeof *methods; i++)
        EXPECT(0,
               "for n in 1 2; do MALLOC_PERTURB_=$n qdevs run ball.mo --method %s --checkpoint "
               "$n.ckpt; done; cmp 1.ckpt 2.ckpt >&2",
               methods[i]);
}
#endif

Test(run, goes_on_from_a_checkpoint_after_an_interruption_or_a_kill) {
    write_text("m.mo", swing);
    const char line[] = "qdevs run m.mo --method qss2 --rtol 1e-8 --stop 300 --interval 0.1";
    EXPECT(0, "%s -o whole.csv && %s -o whole.h5", line, line);
    const int signals[] = {SIGTERM, SIGKILL}, codes[] = {130, -SIGKILL};
    for (int i = 0; i < 4; i++) {
        const char *file = i < 2 ? "m.csv" : "m.h5";
        char saving[256];
        (void)snprintf(saving, sizeof saving, "%s -o %s --checkpoint m.ckpt --every 0.01", line,
                       file);
        cr_assert_eq(signal_command(saving, "m.ckpt", 1, 0, signals[i % 2]), codes[i % 2]);
        EXPECT(2, "%s --seed 1 --resume m.ckpt", line);
        SAYS("err", "another seed");
        EXPECT(0, "%s -o %s --resume m.ckpt", line, file);
        SAYS("out", "rows added to those before the checkpoint at t = ");
        if (i < 2)
            EXPECT(0, "cmp m.csv whole.csv");
        else
            expect_same_datasets("whole.h5", "m.h5");
        EXPECT(0, "test ! -e %s.partial && rm %s m.ckpt", file, file);
    }
    EXPECT(2, "%s --checkpoint m.mo", line);
    EXPECT(2, "%s --checkpoint none/m.ckpt", line);
    EXPECT(2, "%s --resume m.ckpt", line);
}

/* QDEVS_KILLS sets how often. */
Test(run, leaves_only_right_rows_when_killed) {
    write_text("ramps.mo", ramps);
    write_text("ramps.h5", "earlier");
    const char *asked = getenv("QDEVS_KILLS");
    unsigned seed = 1;
    for (long left = asked ? strtol(asked, NULL, 10) : 10; left > 0; left--) {
        (void)unlink("ramps.h5.partial");
        unsigned delay = (unsigned)rand_r(&seed) % (asked ? 400000 : 40000);
        cr_assert_eq(signal_command(long_run, "ramps.h5.partial", 5 << 20, delay, SIGKILL),
                     -SIGKILL);
        cr_assert_gt(count_right_rows("ramps.h5.partial"), 0);
    }
    cr_assert_str_eq(text_of("ramps.h5"), "earlier");
}

Test(run, reports_a_file_that_cannot_grow) {
    write_text("ramps.mo", ramps);
    write_text("ramps.h5", "earlier");
    EXPECT(1, "ulimit -f 12000; %s", long_run);
    SAYS("err", "cannot write ramps.h5.partial: File too large");
    cr_assert_gt(count_right_rows("ramps.h5.partial"), 0);
    cr_assert_str_eq(text_of("ramps.h5"), "earlier");
    EXPECT(1, "ulimit -f 1000; %s -o ramps.csv", long_run);
    qd_table_free(read_csv("ramps.csv.partial"));
}

Test(run, keeps_the_earlier_result_if_a_checkpoint_finds_no_room) {
    write_text("m.mo", "model m Real x[2000]; equation der(x) = ones(2000); end m;");
    const char line[] = "qdevs run m.mo --interval 0.5 --record 'x[1]' -o m.csv";
    EXPECT(0, "%s && cp m.csv earlier", line);
    EXPECT(1, "ulimit -f 200; %s --checkpoint m.ckpt", line);
    SAYS("err", "cannot write m.ckpt.partial");
    EXPECT(0, "cmp m.csv earlier && test -s m.csv.partial");
}

Test(run, names_a_missing_compiler) {
    write_text("ball.h5", "earlier");
    cr_assert_neq(shell("CC=no-such-cc XDG_CACHE_HOME=$PWD qdevs run ball.mo"), 0);
    SAYS("err", "no-such-cc");
    cr_assert_str_eq(text_of("ball.h5"), "earlier");
}

Test(run, shares_one_cache_among_processes_and_mends_a_damaged_entry) {
    EXPECT(0,
           "export XDG_CACHE_HOME=$PWD/cache; mkdir cache;"
           "seq 6 | xargs -P 6 -I N qdevs run ball.mo -o N.csv &&"
           "find cache -type f -size +1 -exec truncate -s 700 {} + && qdevs run ball.mo -o 0.csv &&"
           "for n in $(seq 6); do cmp 0.csv $n.csv || exit 1; done");
}

Test(run, is_checked_without_running) {
    EXPECT(0, "qdevs check ball.mo --json");
    cr_assert(printed("states") == 2 && printed("parameters") == 2 && printed("conditions") == 1);
    EXPECT(0, "qdevs check cases/nonlinear_loop.mo");
    SAYS("out", "a loop of");
    EXPECT(2, "qdevs check cases/refuse_missing_equation.mo");
    cr_assert_not(exists("ball.h5"));
}

Test(run, is_compared_across_methods) {
    EXPECT(0, "qdevs compare cases/decay.mo --methods qss2,cvode-bdf --tols 1e-3,1e-6 --json -o "
              "c.csv --plot c.svg");
    cr_assert(printed("runs.1.rtol") == 1e-6 &&
              printed("runs.1.error") < printed("runs.0.error") / 100);
    cr_assert(printed("runs.3.steps") > 0 && printed("runs.3.seconds") > 0);
    SAYS("c.csv", "method,rtol,atol,error,mean_error,");
    SAYS("c.csv", "\ncvode-bdf,1e-6,");
    SAYS("c.svg", "CPU time (s)");
    EXPECT(
        0,
        "qdevs compare cases/ball.mo --stop 3 --reference cases/ball.csv --methods qss3 -o c.h5");
    SAYS("out", "--method qss3");
    EXPECT(2, "qdevs plot c.h5");
    SAYS("err", "holds a comparison");
}

Test(run, keeps_whole_numbers_in_rows_wider_than_a_conversion_buffer) {
    write_text("m.mo", "model m Integer n[9000]; equation for i in 1:9000 loop"
                       " n[i] = if time < 0.7 then i else -i; end for; end m;");
    EXPECT(0, "qdevs run m.mo --interval 0.5 && qdevs export m.h5 && "
              "tail -1 m.csv | grep -q '^1,-1,-2,.*,-8999,-9000$'");
}

Test(run, keeps_the_order_of_record_across_arrays_in_every_csv) {
    write_text("m.mo", "model m parameter Real k = 1; Real a[3] = {1, 2, 3} * time; "
                       "Real b[2] = {4, 5} * k * time; end m;");
    const char run[] = "m.mo --interval 1 --record 'a[3],b[2],a[1],b'";
    const char rows[] = "time,a[3],b[2],a[1],b[1]\n0,0,0,0,0\n1,3,5,1,4\n";
    EXPECT(0, "qdevs run %s -o direct.csv && qdevs run %s && qdevs export m.h5", run, run);
    cr_assert_str_eq(text_of("direct.csv"), rows);
    cr_assert_str_eq(text_of("m.csv"), rows);
    EXPECT(0, "qdevs export m.h5 --record 'b[2],a,b[1]' -o m.csv");
    cr_assert_str_eq(text_of("m.csv"), "time,b[2],a[1],a[3],b[1]\n0,0,0,0,0\n1,5,1,3,4\n");
    EXPECT(0, "qdevs sweep %s --vary k=2 && qdevs export m-sweep.h5", run);
    SAYS("m-sweep.csv", ",a[3],b[2],a[1],b[1]\n0,2,0,0,1,3,10,1,8\n");
}
