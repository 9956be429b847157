/* Working with a user's measurements. */
#include "support/command.h"

#include <math.h>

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

Test(data, that_outlast_the_default_run_are_pointed_out) {
    EXPECT(0, "qdevs run m.mo --input m.csv");
    SAYS("err", "add --stop 2");
}

Test(data, are_fitted_by_a_sweep_and_drawn_as_dots) {
    write_text("twice.csv", "time,u,x\n0.3,1,1.3\n0.3,1,1.9\n4,1,9\n");
    EXPECT(0, "qdevs sweep m.mo --input twice.csv --reference twice.csv --vary x=0:0.1:3 --json "
              "--plot s.svg");
    /* The data lie 1, 1.6 and 5 above x = t, and the least squares are at the mean of those. */
    cr_assert(printed("best.values.x") == 2.5 && printed("best.run") == 25);
    cr_assert_float_eq(printed("best.misfit"), sqrt((1.5 * 1.5 + 0.9 * 0.9 + 2.5 * 2.5) / 3) / 9,
                       1e-9);
    EXPECT(0,
           "qdevs export m-sweep.h5 && grep -q run-misfit m-sweep.csv && grep -q measured s.svg");
    EXPECT(0, "qdevs run m.mo --input m.csv --stop 2 && qdevs plot m.h5 --reference m.csv -o m.svg "
              "&& grep -q 'x, measured' m.svg");
    write_text("u.csv", "time,u\n0,1\n2,1\n");
    EXPECT(2, "qdevs sweep m.mo --input u.csv --reference u.csv --vary x=0,1");
    EXPECT(2, "qdevs plot m.h5 --record x --reference u.csv");
}

Test(data, are_fitted_in_any_order_and_with_gaps) {
    write_text("two.mo", "model two parameter Real a = 1; Real x = a * time, y = a; end two;");
    write_text("lab.csv", "sample,time,x,y\nA,2,4,\nA,1,NA,1\nB,0.5,1\n");
    EXPECT(0, "qdevs sweep two.mo --reference lab.csv --vary a=2 --json");
    /* Of the three measurements only that of y is off, by all of its size. */
    cr_assert_float_eq(printed("best.misfit"), sqrt(1.0 / 3), 1e-12);
    EXPECT(0, "qdevs run two.mo --stop 2 && qdevs plot two.h5 --reference lab.csv -o two.svg && "
              "grep -q 'y, measured' two.svg");
}

Test(data, with_dates_must_start_together) {
    write_text("u.csv", "time,u\n2024-01-01,1\n2024-01-03,1\n");
    write_text("x.csv", "time,x\n2024-01-02,1\n2024-01-03,1\n");
    EXPECT(2, "qdevs compare m.mo --input u.csv --reference x.csv");
    SAYS("err", "same date");
}
