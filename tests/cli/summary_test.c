/* Results in a few numbers, in other formats, and with notes. */
#include "support/command.h"
#include "support/random_stream.h"
#include "support/simulate.h"

#include <math.h>
#include <qdevs/compare.h>

#define NEAR(path, expected, reach)                                                                \
    cr_assert_float_eq(printed(path), expected, reach, "%s: %s", path, text_of("out"))

/* x = cos(w t), and a square wave of 1 Hz, on rows that are too few to show either. */
static void prepare_waves(void) {
    prepare_folder();
    write_text("m.mo", "model m parameter Real w = 6.283185307179586;\n"
                       "Real x(start = 1, unit = \"V\") \"cosine\", y(start = 0), u;\n"
                       "discrete Real s(start = 1);\n"
                       "equation der(x) = -w * y; der(y) = w * x; u = 3 + s;\n"
                       "when sample(0.5, 0.5) then s = -pre(s); end when;\n"
                       "annotation(experiment(StopTime = 3.3, Interval = 0.37)); end m;");
}

TestSuite(summary, .init = prepare_waves, .fini = leave_scratch);

Test(summary, has_the_fourier_series_of_the_last_whole_periods) {
    EXPECT(0, "qdevs run m.mo --exact && qdevs summary m.h5 --fundamental 1 --json >json && cat "
              "json >out");
    NEAR("start", 0.3, 1e-12);
    NEAR("variables.x.rms", M_SQRT1_2, 1e-5);
    NEAR("variables.y.harmonics.0.phase", -M_PI_2, 1e-5);
    NEAR("variables.u.mean", 3, 1e-12);
    NEAR("variables.u.harmonics.8.amplitude", 4 / (9 * M_PI), 1e-11);
    NEAR("variables.s.harmonics.1.amplitude", 0, 1e-11);
    NEAR("variables.s.distortion", sqrt(M_PI * M_PI / 8 - 1), 1e-11);
    SAYS("err", "u has no exact segments");
    EXPECT(2, "qdevs summary m.h5 --fundamental 1 --start 2.5");
    SAYS("err", "no whole period");
}

Test(summary, does_not_take_a_log_that_was_turned_off_for_a_lack_of_jumps) {
    EXPECT(0, "qdevs run m.mo --record s --no-event-log && qdevs export m.h5 -o copy.h5");
    EXPECT(0, "qdevs summary copy.h5");
    SAYS("err", "copy.h5 has no event log, so s is known only at the stored rows");
    EXPECT(0, "qdevs export m.h5 --interval 0.1 -o fine.csv");
    SAYS("err", "m.h5 has no event log");
}

Test(summary, integrates_over_random_windows_under_either_kind_of_method) {
    random_stream stream = open_stream(17, 1);
    for (int trial = 0; trial < 6; trial++) {
        double a = uniform(&stream, 0, 0.4), b = uniform(&stream, 0.6, 1.4), w = 2 * M_PI;
        EXPECT(0, "qdevs run m.mo --exact --rtol 1e-8 --method %s",
               trial % 2 ? "qss3" : "cvode-bdf");
        EXPECT(0, "qdevs summary m.h5 --record x --start %g --stop %g --json", a, b);
        cr_assert_str_empty(text_of("err"));
        NEAR("variables.x.mean", (sin(w * b) - sin(w * a)) / (w * (b - a)), 1e-5);
        NEAR("variables.x.rms", sqrt(0.5 + (sin(2 * w * b) - sin(2 * w * a)) / (4 * w * (b - a))),
             1e-5);
        NEAR("variables.x.least", -1, 1e-5);
        NEAR("variables.x.least_at", 0.5, 1e-4);
    }
}

/* Student's t for 4 degrees of freedom is 2.7764 in the tables. */
Test(summary, of_seeds_has_an_interval_for_each_case) {
    write_text("r.mo", "model r import math; parameter Real k = 0; discrete Real n; Real x;\n"
                       "initial algorithm n := k + uniform(0, 1); equation der(x) = 0; end r;");
    EXPECT(0, "qdevs sweep r.mo --vary k=10,20 --seeds 5 --record n -o r.h5");
    SAYS("out", "k = 20, 5 seeds");
    qd_result *sweep = qd_result_open("r.h5", NULL);
    double sum = 0, squares = 0;
    for (uint64_t run = 5; run < 10; run++) {
        outcome rows = {.column_count = 1};
        qd_recorder recorder = recorder_into(&rows);
        cr_assert_eq(qd_result_replay(sweep, &(qd_replay){.run = run}, &recorder, NULL), QD_OK);
        sum += last_value(&rows, 0);
        squares += pow(last_value(&rows, 0), 2);
        forget(&rows);
    }
    qd_result_close(sweep);
    double deviation = sqrt((squares - sum * sum / 5) / 4);
    EXPECT(0, "qdevs summary r.h5 --json");
    cr_assert(printed("intervals.1.values.k") == 20 && deviation > 0);
    NEAR("intervals.1.last.n.high", sum / 5 + 2.7764 * deviation / sqrt(5), 1e-4);
}

Test(summary, leaves_the_rows_to_export_which_writes_mat_files_too) {
    EXPECT(0, "qdevs run m.mo --record x,s && qdevs export m.h5 -o m.mat");
    write_text("read.py",
               "import numpy as np, xarray as xr\n"
               "file, found = open('m.mat', 'rb'), {}\n"
               "while header := file.read(20):\n"
               "    kind, rows, columns, _, length = np.frombuffer(header, 'i4')\n"
               "    name = file.read(length)[:-1].decode()\n"
               "    type = np.dtype({0: 'f8', 20: 'i4', 51: 'u1'}[kind])\n"
               "    values = np.frombuffer(file.read(rows * columns * type.itemsize), type)\n"
               "    found[name] = values.reshape(columns, rows)\n"
               "texts = lambda rows: [bytes(row).rstrip(b'\\0').decode() for row in rows]\n"
               "assert texts(found['Aclass'].T) == ['Atrajectory', '1.1', '', 'binTrans']\n"
               "assert texts(found['name']) == ['time', 'x', 's']\n"
               "assert texts(found['description'])[1] == 'cosine [V]'\n"
               "assert list(found['dataInfo'][2]) == [2, 3, 0, -1]\n"
               "rows = xr.open_dataset('m.h5').to_dataframe().reset_index()\n"
               "assert (found['data_2'] == rows.to_numpy()).all()\n");
    EXPECT(0, QD_PYTHON " read.py");
    EXPECT(2, "qdevs run m.mo -o m.mat --checkpoint m.ckpt");
    EXPECT(2, "qdevs compare m.mo -o m.mat");
}

Test(summary, notes_a_when_that_starts_true_only_if_it_is_ours_and_never_fires) {
    write_text("part.mo",
               "model part Integer n; equation when time >= 0 then n = 1; end when; end part;");
    write_text("w.mo", "model w parameter Real t0 = 0; Real x(start = 0); Integer n, k; part p;\n"
                       "equation der(x) = -x;\n"
                       "when time >= t0 then reinit(x, 1); end when;\n"
                       "when {initial(), x < 2} then n = pre(n) + 1; end when;\n"
                       "when sin(10 * time + 1) > 0 then k = pre(k) + 1; end when; end w;");
    EXPECT(0, "qdevs run w.mo part.mo");
    SAYS("err", "the when at w.mo:3 is true at the start");
    EXPECT(0, "qdevs run w.mo part.mo --set t0=0.5");
    cr_assert_str_empty(text_of("err"));
}

static bool count_down(void *left, double time) {
    (void)time;
    return --*(int *)left > 0;
}

Test(summary, of_an_interrupted_comparison_has_the_trials_up_to_there) {
    qd_system *system = read_model("model m Real x(start = 1); equation der(x) = -x; end m;");
    qd_settings settings = qd_default_settings(system);
    qd_compare_options options = {(const char *[]){"qss2", "qss3"}, .method_count = 2};
    int left = INT32_MAX;
    settings.keep_going = count_down;
    settings.context = &left;
    qd_comparison *whole = qd_compare(system, &settings, &options, NULL);
    left = (INT32_MAX - left) * 3 / 4;
    qd_comparison *part = qd_compare(system, &settings, &options, NULL);
    cr_assert(whole && !whole->is_interrupted && part && part->is_interrupted);
    cr_assert(part->trial_count > 0 && part->trial_count < whole->trial_count);
    cr_assert_eq(part->trials[part->trial_count - 1].error,
                 whole->trials[part->trial_count - 1].error);
    qd_comparison_free(whole);
    qd_comparison_free(part);
    qd_system_free(system);
}
