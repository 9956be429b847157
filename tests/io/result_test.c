#include "base/file.h"
#include "h5/file.h"
#include "support/faults.h"
#include "support/sample.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

TestSuite(result, .init = enter_scratch, .fini = leave_scratch);

static qd_error error;

static qd_status export(const char *from, qd_replay *replay, const char *to) {
    qd_result *result = qd_result_open(from, &error);
    qd_writer *writer = result ? qd_writer_new(to, NULL, &error) : NULL;
    qd_status status = writer ? qd_result_replay(result, replay, qd_writer_recorder(writer), &error)
                              : error.status;
    qd_writer_free(writer);
    qd_result_close(result);
    return status;
}

static const char *exported(const char *from, qd_replay replay) {
    cr_assert_eq(export(from, &replay, "out.csv"), QD_OK, "%s", error.message);
    return text_of("out.csv");
}

/* The file is the sample of two seconds as the first release wrote it. Never write it again. */
Test(result, of_format_version_1_stays_readable) {
    const char *path = QD_SOURCE_DIR "/tests/io/version-1.h5";
    cr_assert_eq(check_sample(path), 9);
    qd_result *result = open_result(path);
    const qd_contents *contents = qd_result_contents(result);
    cr_assert(contents->exact && contents->summary.complete && !contents->is_sweep);
    cr_assert_str_eq(contents->layout.model, "sample");
    cr_assert_eq(contents->layout.settings->rtol, 1e-6);
    cr_assert_eq(contents->summary.steps, 7);
    const qd_selection *selections = contents->layout.selections;
    cr_assert_str_eq(selections[0].variable->unit, "m");
    cr_assert_str_eq(selections[0].variable->description, "distance");
    cr_assert(selections[1].variable->type == QD_INTEGER &&
              selections[1].variable->variability == QD_DISCRETE);
    double values[18];
    cr_assert_eq(qd_result_read(result, "A", values, &error), QD_OK);
    cr_assert(values[2] == 12.25 && values[17] == 25);
    cr_assert_eq(qd_result_read(result, "time", values, &error), QD_OK);
    cr_assert_eq(values[8], 2);
    qd_result_close(result);
    cr_assert_str_eq(exported(path, (qd_replay){"x", 1.125, 1.125, .interval = 0.125}),
                     "time,x\n1.125,1.265625\n");
}

Test(result, exports_the_variables_and_times_asked_for) {
    cr_assert_eq(write_sample("a.h5", 2, NULL, &error), QD_OK);
    cr_assert_str_eq(exported("a.h5", (qd_replay){"A[2,3], n", 0.75, .stop = 1}),
                     "time,\"A[2,3]\",n\n0.75,23.75,0\n1,24,1\n");
    cr_assert_eq(export("a.h5", &(qd_replay){.record = "A[1,1]"}, "b.csv"), QD_REFUSED);
    cr_assert_str_eq(error.message, "a.h5: A[1,1] was not recorded");
    cr_assert_eq(export("a.h5", &(qd_replay){.record = "y"}, "b.csv"), QD_REFUSED);
    cr_assert_eq(export("a.h5", &(qd_replay){.start = 3, .stop = 4}, "b.csv"), QD_REFUSED);
    cr_assert_eq(export("a.h5", &(qd_replay){.interval = 1e-300}, "b.csv"), QD_REFUSED);
    cr_assert_not(exists("b.csv"));
    cr_assert_eq(export("a.h5", NULL, "b.h5"), QD_OK);
    cr_assert_eq(check_sample("b.h5"), 9);
}

Test(result, is_resampled_from_segments_and_jumps_or_else_linearly) {
    cr_assert_eq(write_sample("a.h5", 2, &(qd_writer_options){.exact = true}, &error), QD_OK);
    cr_assert_eq(write_sample("b.h5", 2, NULL, &error), QD_OK);
    qd_replay replay = {"x,n", .interval = 0.875};
    cr_assert_eq(export("a.h5", &replay, "a.csv"), QD_OK);
    cr_assert_str_eq(text_of("a.csv"), "time,x,n\n0,0,0\n0.875,0.765625,0\n1.75,3.0625,1\n2,4,2\n");
    cr_assert_null(replay.interpolated);
    cr_assert_eq(export("b.h5", &replay, "b.csv"), QD_OK);
    cr_assert_str_eq(text_of("b.csv"), "time,x,n\n0,0,0\n0.875,0.78125,0\n1.75,3.0625,1\n2,4,2\n");
    cr_assert_not_null(replay.interpolated);
}

Test(result, from_a_newer_version_is_refused) {
    cr_assert_eq(write_sample("a.h5", 1, NULL, &error), QD_OK);
    qd_temp_file temp_file;
    qd_h5 h5 = {0};
    cr_assert_eq(rename("a.h5", "a.h5.partial"), 0);
    cr_assert_eq(qd_temp_file_reopen(&temp_file, "a.h5", &error), QD_OK);
    qd_h5_reopen(&h5, &temp_file);
    qd_h5_set_count(&h5, h5.file, "format_version", 3);
    cr_assert_eq(qd_temp_file_conclude(&temp_file, qd_h5_close(&h5), &error), QD_OK);
    cr_assert_null(qd_result_open("a.h5", &error));
    cr_assert(strstr(error.message, "format version 3, from a newer qdevs"));
}

Test(result, that_is_cut_short_or_foreign_is_refused) {
    cr_assert_eq(write_sample("a.h5", 1, NULL, &error), QD_OK);
    for (off_t size = 40000; size >= 0; size -= 2500) {
        cr_assert_eq(truncate("a.h5", size), 0);
        cr_assert_null(qd_result_open("a.h5", &error));
        cr_assert(error.status == QD_REFUSED && strstr(error.message, "a.h5 is damaged"));
    }
    write_text("a.h5", "time,x\n0,1\n");
    cr_assert_null(qd_result_open("a.h5", &error));
    cr_assert_null(qd_result_open("b.h5", &error));
    cr_assert_str_eq(error.message, "cannot read b.h5: No such file or directory");
}

/* HDF5 itself would never return from most of these. */
Test(result, with_zeros_in_its_heap_of_texts_is_refused_or_read_right) {
    cr_assert_eq(write_sample("a.h5", 1, NULL, &error), QD_OK);
    qd_bytes bytes = {0};
    cr_assert_eq(qd_read_file("a.h5", 1 << 20, &bytes, &error), QD_OK);
    const char *heap = memmem(bytes.items, bytes.count, "GCOL", 4), zeros[48] = {0};
    FILE *file = fopen("a.h5", "r+");
    cr_assert(heap && file);
    int refusals = 0;
    for (const char *at = heap; at < heap + 2048; at += 24) {
        cr_assert_eq(pwrite(fileno(file), zeros, sizeof zeros, at - bytes.items), sizeof zeros);
        qd_result *result = qd_result_open("a.h5", &error);
        double x[5] = {0};
        if (result)
            cr_assert(qd_result_read(result, "x", x, &error) == QD_OK && x[3] == 0.5625);
        else
            cr_assert(error.status == QD_REFUSED && strstr(error.message, "a.h5 is damaged"));
        refusals += !result;
        qd_result_close(result);
        cr_assert_eq(pwrite(fileno(file), at, sizeof zeros, at - bytes.items), sizeof zeros);
    }
    cr_assert_gt(refusals, 0);
    cr_assert_eq(fclose(file), 0);
    free(bytes.items);
}

Test(result, with_a_changed_value_is_refused) {
    cr_assert_eq(write_sample("a.h5", 1, NULL, &error), QD_OK);
    qd_bytes bytes = {0};
    cr_assert_eq(qd_read_file("a.h5", 1 << 20, &bytes, &error), QD_OK);
    const char *value = memmem(bytes.items, bytes.count, &(double){0.5625}, sizeof(double));
    FILE *file = fopen("a.h5", "r+");
    cr_assert(value && file && fseek(file, value - bytes.items, SEEK_SET) == 0);
    cr_assert(fputc(1, file) == 1 && fclose(file) == 0);
    free(bytes.items);
    cr_assert_eq(export("a.h5", NULL, "a.csv"), QD_REFUSED);
    cr_assert_str_eq(error.message, "a.h5 is damaged: cannot read x");
    cr_assert_not(exists("a.csv"));
}

Test(result, reports_each_failed_allocation) {
    cr_assert_eq(write_sample("a.h5", 2, &(qd_writer_options){.exact = true}, &error), QD_OK);
    for (long count = 0;; count++) {
        plant_fault(ALLOCATION, count);
        qd_status status = export("a.h5", &(qd_replay){"x,A", .interval = 0.1}, "a.csv");
        if (!fault_struck())
            break;
        cr_assert_eq(status, QD_NO_MEMORY, "allocation %ld: %s", count, error.message);
        cr_assert_not(exists("a.csv"));
    }
}
