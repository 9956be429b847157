#include "support/faults.h"
#include "support/sample.h"
#include "support/scratch.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(writer, .init = enter_scratch, .fini = leave_scratch);

static const char one_second[] =
    "time,x,n,\"A[1,2]\",\"A[2,3]\"\n0,0,0,12,23\n0.25,0.0625,0,12.25,23.25\n"
    "0.5,0.25,0,12.5,23.5\n0.75,0.5625,0,12.75,23.75\n1,1,1,13,24\n";
static qd_error error;

Test(writer, gives_csv_a_header_and_the_rows) {
    cr_assert_eq(write_sample("a.csv", 1, NULL, &error), QD_OK);
    cr_assert_str_eq(text_of("a.csv"), one_second);
    cr_assert_not(exists("a.csv.partial"));
}

Test(writer, keeps_every_row_and_jump_of_many_blocks) {
    cr_assert_eq(write_sample("a.h5", 40000, NULL, &error), QD_OK);
    cr_assert_eq(check_sample("a.h5"), 160001);
}

Test(writer, refuses_a_place_that_cannot_be_written) {
    cr_assert_eq(write_sample("a.txt", 1, NULL, &error), QD_REFUSED);
    cr_assert_eq(write_sample("a.csv", 1, &(qd_writer_options){.exact = true}, &error), QD_REFUSED);
    cr_assert_eq(write_sample("nowhere/a.h5", 1, NULL, &error), QD_REFUSED);
    cr_assert_str_eq(error.message, "cannot write nowhere/a.h5: No such file or directory");
    cr_assert_eq(mkdir("folder.h5", 0700), 0);
    cr_assert_eq(write_sample("folder.h5", 1, NULL, &error), QD_REFUSED);
}

Test(writer, replaces_a_result_that_is_open_elsewhere_without_disturbing_it) {
    cr_assert_eq(write_sample("a.h5", 1, NULL, &error), QD_OK);
    qd_result *earlier = open_result("a.h5");
    cr_assert_eq(write_sample("a.h5", 2, NULL, &error), QD_OK);
    double x[5];
    cr_assert_eq(qd_result_read(earlier, "x", x, &error), QD_OK);
    cr_assert_eq(x[2], 0.25);
    cr_assert_eq(check_sample("a.h5"), 9);
    qd_result_close(earlier);
}

static void write_the_same_file(int second) {
    before_second = NULL;
    cr_assert_eq(write_sample("a.h5", second + 1, NULL, &error), QD_REFUSED);
    cr_assert(strstr(error.message, "another run is writing it"));
}

Test(writer, keeps_a_second_run_out_of_its_file) {
    before_second = write_the_same_file;
    cr_assert_eq(write_sample("a.h5", 3, NULL, &error), QD_OK);
    cr_assert_eq(check_sample("a.h5"), 13);
}

static void dawdle(int second) {
    if (second == 1)
        cr_assert_eq(usleep(2100000), 0);
    if (second == 2)
        cr_assert_geq(check_sample("a.h5.partial"), 4);
}

Test(writer, flushes_rows_that_have_waited) {
    before_second = dawdle;
    cr_assert_eq(write_sample("a.h5", 2, NULL, &error), QD_OK);
}

static void check_failure(const char *path, qd_status status) {
    cr_assert(status == QD_IO_FAILED || status == QD_NO_MEMORY, "%d: %s", status, error.message);
    cr_assert(strstr(error.message, status == QD_NO_MEMORY ? "memory" : "No space left"), "%s",
              error.message);
    cr_assert_str_eq(text_of(path), "earlier");
}

Test(writer, survives_a_failure_at_each_write_and_allocation) {
    for (fault_kind kind = ALLOCATION; kind <= WRITE; kind++) {
        long count = 0;
        for (;; count++) {
            write_text("a.h5", "earlier");
            (void)unlink("a.h5.partial");
            plant_fault(kind, count);
            qd_status status = write_sample("a.h5", 3, &(qd_writer_options){.exact = true}, &error);
            if (!fault_struck())
                break;
            check_failure("a.h5", status);
            if (exists("a.h5.partial"))
                check_sample("a.h5.partial");
        }
        cr_assert_gt(count, 5);
        cr_assert_eq(check_sample("a.h5"), 13);
    }
}

Test(writer, leaves_whole_lines_after_each_failure) {
    for (fault_kind kind = ALLOCATION; kind <= WRITE; kind++)
        for (long count = 0;; count++) {
            write_text("a.csv", "earlier");
            plant_fault(kind, count);
            qd_status status = write_sample("a.csv", 1, NULL, &error);
            if (!fault_struck())
                break;
            check_failure("a.csv", status);
            const char *kept = text_of("a.csv.partial");
            cr_assert(!*kept || (kept[strlen(kept) - 1] == '\n' &&
                                 strncmp(kept, one_second, strlen(kept)) == 0));
        }
}

/* A node of HDF5's index holds 64 chunks, and a chunk of the event log 1024 jumps. Nothing is
 * written after a failure, so each one leaves the file as a kill at that moment would. */
enum {
    SPLIT_SECOND = 65 * 1024
};
static long writes_allowed;

static void fail_at_the_split(int second) {
    if (second == SPLIT_SECOND)
        plant_fault(WRITE, writes_allowed);
    if (second == SPLIT_SECOND + 1)
        writes_allowed = fault_struck() ? writes_allowed : -1;
}

Test(writer, loses_no_row_at_any_step_of_splitting_an_index) {
    before_second = fail_at_the_split;
    while (write_sample("a.h5", SPLIT_SECOND + 2, NULL, &error) != QD_OK) {
        cr_assert(fault_struck());
        cr_assert_gt(check_sample("a.h5.partial"), 200000);
        writes_allowed++;
        cr_assert_lt(writes_allowed, 100);
    }
    cr_assert_eq(writes_allowed, -1);
}

static qd_status run_from_text(const char *text, const char *method) {
    qd_system *system = qd_modelica_read("m.mo", text, NULL, &error);
    qd_writer *writer = system ? qd_writer_new("a.h5", NULL, &error) : NULL;
    qd_settings settings = settings_for(method, 1e-6, 1, NULL);
    qd_status status =
        writer ? qd_run(system, &settings, qd_writer_recorder(writer), NULL, &error) : error.status;
    qd_writer_free(writer);
    qd_system_free(system);
    return status;
}

Test(writer, reports_each_failed_allocation_from_text_to_file) {
    static const char *const methods[] = {"auto", "qss3", "cvode-bdf", "gsl-rk8pd"};
    char *ball = strdup(text_of(QD_SOURCE_DIR "/examples/ball.mo"));
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        cr_assert_eq(run_from_text(ball, methods[i]), QD_OK, "%s", error.message);
        for (long count = 0;; count++) {
            plant_fault(ALLOCATION, count);
            qd_status status = run_from_text(ball, methods[i]);
            if (!fault_struck())
                break;
            cr_assert(status == QD_NO_MEMORY || status == QD_OK, "%s, allocation %ld: %s",
                      methods[i], count, error.message);
            qd_result *result = open_result("a.h5");
            cr_assert(qd_result_contents(result)->summary.complete, "%s, allocation %ld",
                      methods[i], count);
            qd_result_close(result);
        }
    }
    free(ball);
}

static qd_status run_ramp(const qd_system *ramp, const char *path, double stop) {
    qd_writer *writer = qd_writer_new(path, &(qd_writer_options){.checkpoint = "a.ckpt"}, &error);
    qd_settings settings = settings_for("qss2", 1e-6, stop, NULL);
    settings.interval = 0.5;
    settings.resume = stop > 1 ? "a.ckpt" : NULL;
    qd_status status =
        writer ? qd_run(ramp, &settings, qd_writer_recorder(writer), NULL, &error) : error.status;
    qd_writer_free(writer);
    return status;
}

Test(writer, resumes_to_a_whole_file_after_a_failure_at_each_write_and_allocation) {
    qd_system *ramp = read_model("model m Real x; equation der(x) = 2; end m;");
    for (int round = 0; round < 4; round++) {
        const char *path = round < 2 ? "a.csv" : "a.h5";
        for (long count = 0, struck = 1; struck; count++) {
            cr_assert_eq(run_ramp(ramp, path, 1), QD_OK, "%s", error.message);
            plant_fault(round % 2 ? WRITE : ALLOCATION, count);
            qd_status status = run_ramp(ramp, path, 2);
            struck = fault_struck();
            cr_assert_eq(status != QD_OK, struck, "%d, %ld: %s", round, count, error.message);
            cr_assert_eq(run_ramp(ramp, path, 2), QD_OK, "%d, %ld: %s", round, count,
                         error.message);
            if (round < 2) {
                cr_assert_str_eq(text_of(path), "time,x\n0,0\n0.5,1\n1,2\n1.5,3\n2,4\n");
                continue;
            }
            double x[5];
            qd_result *result = open_result(path);
            cr_assert(qd_result_contents(result)->layout.row_count == 5 &&
                      qd_result_read(result, "x", x, &error) == QD_OK && x[1] == 1 && x[4] == 4);
            qd_result_close(result);
        }
    }
    qd_system_free(ramp);
}
