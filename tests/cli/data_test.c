/* Working with a user's measurements. */
#include "support/command.h"

/* The model gives x = t, which is half of what was measured. */
static const char measured[] = "time,u,x\n0,1,0\n1,1,2\n2,1,4\n";

static void prepare_data(void) {
    prepare_folder();
    write_text("m.mo", "model m input Real u; Real x(start = 0); equation der(x) = u; end m;");
    write_text("m.csv", measured);
}

TestSuite(data, .init = prepare_data, .fini = leave_scratch);

Test(data, are_never_replaced_by_a_result) {
    EXPECT(2, "qdevs run m.mo --input m.csv -o ./m.csv");
    SAYS("err", "cannot replace");
    EXPECT(2, "cp m.csv u.csv && qdevs compare m.mo --input u.csv --reference m.csv -o m.csv");
    cr_assert_str_eq(text_of("m.csv"), measured);
}

Test(data, that_end_before_the_run_are_pointed_out) {
    EXPECT(0, "qdevs run m.mo --input m.csv --stop 2");
    cr_assert_str_empty(text_of("err"));
    EXPECT(0, "qdevs run m.mo --input m.csv --stop 3");
    SAYS("err", "covers only t = 0 to 2");
}

Test(data, are_compared_without_the_inputs) {
    EXPECT(0, "qdevs compare m.mo --input m.csv --reference m.csv --methods qss2 --json");
    cr_assert_float_eq(printed("runs.0.mean_error"), 0.5, 1e-9);
    write_text("u.csv", "time,u\n0,1\n2,1\n");
    EXPECT(2, "qdevs compare m.mo --input u.csv --reference u.csv");
    SAYS("err", "no column but");
}

Test(data, are_compared_up_to_a_stop_time_that_equals_the_default) {
    EXPECT(0, "qdevs compare m.mo --input m.csv --reference m.csv --methods qss2 --stop 1");
    SAYS("out", "in 2 of its 3 rows");
    SAYS("out", "of your data");
}
