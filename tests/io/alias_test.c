#include "aliases.h"
#include "base/file.h"
#include "support/faults.h"
#include "support/sample.h"
#include "support/scratch.h"
#include "support/simulate.h"
#include "system/selection.h"

#include <criterion/criterion.h>
#include <hdf5.h>
#include <math.h>
#include <qdevs/writer.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static qd_error error;
static qd_system *sawtooth;

/* x rises at the rate 1, and falls from 0.625 to 0. */
static void set_up(void) {
    enter_scratch();
    sawtooth = read_model("model m Real minus, x, y(unit = \"m\") \"again\", less, A[2], B[2];\n"
                          "equation der(x) = 1; y = x; minus = -y; less + x = 0;\n"
                          "  A = {x, -x}; B = -A;\n"
                          "  when time > 0.625 then reinit(x, 0); end when;\n"
                          "end m;");
}

static void tear_down(void) {
    qd_system_free(sawtooth);
    leave_scratch();
}

TestSuite(alias, .init = set_up, .fini = tear_down);

static qd_status run_to(const char *path) {
    qd_writer *writer = qd_writer_new(path, &(qd_writer_options){.exact = true}, &error);
    qd_settings settings = settings_for("qss2", 1e-6, 1, NULL);
    settings.interval = 0.25;
    qd_status status = writer
                           ? qd_run(sawtooth, &settings, qd_writer_recorder(writer), NULL, &error)
                           : error.status;
    qd_writer_free(writer);
    return status;
}

Test(alias, is_left_out_of_what_a_run_samples_and_checks) {
    qd_arena arena = {0};
    qd_layout layout = {0};
    qd_recorder recorder = {0};
    cr_assert_eq(
        qd_select(sawtooth->variables, sawtooth->variable_count, NULL, &arena, &layout, &error),
        QD_OK);
    cr_assert_eq(qd_set_aliases_aside(sawtooth->variables, sawtooth->bindings, &layout, &recorder,
                                      &arena, &error),
                 QD_OK);
    cr_assert(layout.selection_count == 2 && layout.column_count == 3);
    cr_assert_str_eq(layout.selections[0].variable->name, "x");
    cr_assert_str_eq(layout.selections[1].variable->name, "A");
    cr_assert(!recorder.row && !recorder.segment && !recorder.restart);
    qd_arena_free(&arena);
}

Test(alias, has_its_own_column_and_jumps_for_a_recorder) {
    static const double signs[] = {-1, 1, 1, -1, 1, -1, -1, 1};
    outcome run = simulate_fully(sawtooth, settings_for("qss2", 1e-6, 1, NULL));
    cr_assert(run.column_count == QD_COUNT(signs) && run.jumps.count == QD_COUNT(signs));
    unsigned jumped = 0;
    for (size_t i = 0; i < QD_COUNT(signs); i++) {
        cr_assert_float_eq(last_value(&run, i), signs[i] * 0.375, 1e-12);
        cr_assert_not(signbit(value_at(&run, 0, i)));
        qd_jump jump = run.jumps.items[i];
        cr_assert_float_eq(jump.before, signs[jump.column] * 0.625, 1e-12);
        jumped |= 1U << jump.column;
    }
    cr_assert_eq(jumped, 0xFF);
    forget(&run);
}

static hsize_t bytes_of(const char *path, const char *name) {
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    cr_assert_geq(dataset, 0);
    hsize_t bytes = H5Dget_storage_size(dataset);
    H5Dclose(dataset);
    H5Fclose(file);
    return bytes;
}

static qd_status export(const char *from, qd_replay replay, const char *to) {
    qd_result *result = qd_result_open(from, &error);
    qd_writer *writer = result ? qd_writer_new(to, NULL, &error) : NULL;
    qd_status status = writer
                           ? qd_result_replay(result, &replay, qd_writer_recorder(writer), &error)
                           : error.status;
    qd_writer_free(writer);
    qd_result_close(result);
    return status;
}

Test(alias, takes_no_room_and_keeps_its_own_description) {
    cr_assert_eq(run_to("a.h5"), QD_OK, "%s", error.message);
    cr_assert(bytes_of("a.h5", "x") == 5 * sizeof(double) && bytes_of("a.h5", "y") == 0);
    cr_assert(bytes_of("a.h5", "minus") == 5 * sizeof(double) && bytes_of("a.h5", "less") == 0);
    qd_result *result = open_result("a.h5");
    const qd_selection *selections = qd_result_contents(result)->layout.selections;
    cr_assert(!*selections[1].variable->unit && !*selections[1].variable->description);
    cr_assert_str_eq(selections[2].variable->unit, "m");
    cr_assert_str_eq(selections[2].variable->description, "again");
    qd_result_close(result);
}

Test(alias, is_exported_with_its_jumps_and_segments_and_without_its_original) {
    cr_assert_eq(run_to("a.h5"), QD_OK, "%s", error.message);
    qd_replay fine = {"y,less,B[2]", 0.5, 0.75, .interval = 0.1875};
    cr_assert_eq(export("a.h5", fine, "a.csv"), QD_OK, "%s", error.message);
    cr_assert_str_eq(text_of("a.csv"),
                     "time,y,less,B[2]\n0.5625,0.5625,-0.5625,0.5625\n0.75,0.125,-0.125,0.125\n");
    cr_assert_eq(export("a.h5", (qd_replay){.record = "y,x,less"}, "b.h5"), QD_OK);
    cr_assert(bytes_of("b.h5", "y") > 0 && bytes_of("b.h5", "x") == 0);
    cr_assert_eq(export("b.h5", (qd_replay){"x,less", 1, .stop = 1}, "b.csv"), QD_OK);
    cr_assert_str_eq(text_of("b.csv"), "time,x,less\n1,0.375,-0.375\n");
}

Test(alias, is_guarded_by_the_checksum_of_its_original) {
    cr_assert_eq(run_to("a.h5"), QD_OK, "%s", error.message);
    qd_bytes bytes = {0};
    cr_assert_eq(qd_read_file("a.h5", 1 << 22, &bytes, &error), QD_OK);
    const double rows[] = {0.25, 0.5, 0.125};
    const char *value = memmem(bytes.items, bytes.count, rows, sizeof rows);
    FILE *file = fopen("a.h5", "r+");
    cr_assert(value && file && fseek(file, value - bytes.items, SEEK_SET) == 0);
    cr_assert(fputc(1, file) == 1 && fclose(file) == 0);
    free(bytes.items);
    cr_assert_eq(export("a.h5", (qd_replay){.record = "y"}, "a.csv"), QD_REFUSED);
    cr_assert_str_eq(error.message, "a.h5 is damaged: cannot read y");
}

Test(alias, whose_values_differ_after_all_fails_the_writer) {
    const qd_selection both[] = {{&sawtooth->variables[1], .count = 1, .trajectory = 7},
                                 {&sawtooth->variables[2], .count = 1, .trajectory = 7}};
    qd_settings settings = settings_for("qss3", 1e-6, 1, NULL);
    qd_layout layout = {"m", "", &settings, both, 2, 2, .row_count = 2};
    qd_writer *writer = qd_writer_new("a.h5", NULL, &error);
    const qd_recorder *to = qd_writer_recorder(writer);
    cr_assert_eq(to->begin(to->self, &layout, &error), QD_OK);
    cr_assert_eq(to->row(to->self, 0, (double[]){1, 1}, &error), QD_OK);
    cr_assert_eq(to->row(to->self, 1, (double[]){1, 2}, &error), QD_IO_FAILED);
    qd_writer_free(writer);
    cr_assert_not(exists("a.h5"));
}

Test(alias, survives_a_failure_at_each_write_and_allocation) {
    cr_assert_eq(run_to("a.h5"), QD_OK, "%s", error.message);
    for (fault_kind kind = ALLOCATION; kind <= WRITE; kind++)
        for (long count = 0, struck = 1; struck; count++) {
            (void)unlink("a.h5.partial");
            plant_fault(kind, count);
            qd_status status = run_to("a.h5");
            struck = fault_struck();
            cr_assert(status == QD_OK || status == (kind == WRITE ? QD_IO_FAILED : QD_NO_MEMORY),
                      "%ld: %s", count, error.message);
            qd_result *result = open_result(exists("a.h5.partial") ? "a.h5.partial" : "a.h5");
            double less[5] = {0};
            cr_assert_eq(qd_result_read(result, "less", less, &error), QD_OK, "%s", error.message);
            cr_assert_eq(less[4], qd_result_contents(result)->layout.row_count ? -0.375 : 0);
            qd_result_close(result);
        }
}
