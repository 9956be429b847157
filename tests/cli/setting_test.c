/* --set with values that are no numbers, and --times. */
#include "support/command.h"

static const char model[] =
    "model m type Mode = enumeration(off, slow, fast);"
    " model Cell parameter Real k = 1; parameter Mode mode = Mode.off; end Cell; Cell cell[2];"
    " parameter Real k[:] = {1, 2}; parameter Real A[:, 2] = [0, 0];"
    " parameter Mode mode = Mode.off; parameter String label = \"none\";"
    " Real x[2](each start = 0); Real total = sum(k) + 10 * sum(A) + 100 * cell[2].k;"
    " Real modes = Integer(mode) + 10 * Integer(cell[1].mode) + 100 * Integer(cell[2].mode);"
    " Real named = if label == \"a=\\\"b\\\\\" then 1 elseif label == \"42\" then 2 else 0;"
    " initial equation x[1] = 7; equation der(x) = {1, 1}; end m;";

static void prepare(void) {
    prepare_folder();
    write_text("m.mo", model);
}

TestSuite(setting, .init = prepare, .fini = leave_scratch);

static double first_value(const char *options, const char *name) {
    EXPECT(0, "qdevs run m.mo %s -o m.csv", options);
    qd_table *table = read_csv("m.csv");
    double value = *column_of(table, name);
    qd_table_free(table);
    return value;
}

Test(setting, takes_arrays_of_any_size) {
    cr_assert_eq(first_value("--set 'k={1,2,4}' --set 'A=[1,2;3,4]'", "total"), 207);
    cr_assert_eq(first_value("--set 'k[3]=9' --set 'k={1,2,4}' --set 'cell.k={2,3}'", "total"),
                 312);
    cr_assert_eq(first_value("--set 'x={3,4}'", "x[2]"), 4);
    cr_assert_eq(first_value("--set 'x={3,4}'", "x[1]"), first_value("--set 'x[1]=3'", "x[1]"));
}

Test(setting, takes_literals) {
    cr_assert_eq(first_value("--set mode=fast --set 'cell[2].mode=Mode.slow'", "modes"), 213);
    cr_assert_eq(first_value("--set 'cell.mode={slow,m.Mode.fast}'", "modes"), 321);
}

Test(setting, takes_strings_as_they_are) {
    cr_assert_eq(first_value("--set 'label=a=\"b\\'", "named"), 1);
    cr_assert_eq(first_value("--set 'label=\"42\"'", "named"), 2);
}

Test(setting, refuses_a_value_that_does_not_fit) {
    static const char *const faults[][2] = {{"mode=quick", "only off, slow, fast"},
                                            {"x={1,2,3}", "'x' needs"},
                                            {"k={1,", "set:1:"},
                                            {"x[1]=0,5", "the end of the value"},
                                            {"x=nan", "'nan'"},
                                            {"label=42", "double quotes"},
                                            {"mood=fast", "no such variable"}};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        EXPECT(2, "qdevs run m.mo --set '%s'", faults[i][0]);
        SAYS("err", faults[i][1]);
    }
}

Test(setting, takes_times_from_a_list_or_a_table) {
    static const char *const files[] = {"0.1\n0.25\n0.4\n",
                                        "\xEF\xBB\xBFTime\r\n0,4\r\n0,1\r\n0,25",
                                        "h,time,remark\n1,0.1,a\n,0.25,\n3,0.4,b\n"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        write_text("times.csv", files[i]);
        EXPECT(0, "qdevs run ball.mo --times times.csv --record h -o ball.csv --json");
        qd_table *table = read_csv("ball.csv");
        cr_assert(table->row_count == 3 && table->times[1] == 0.25 && printed("end_time") == 0.4);
        cr_assert_float_eq(table->values[1], 1 - 9.81 / 32, 1e-9);
        qd_table_free(table);
    }
    EXPECT(0, "qdevs run ball.mo --times times.csv --stop 0.3 --json");
    cr_assert_eq(printed("rows"), 2);
    EXPECT(2, "qdevs run ball.mo --times times.csv --interval 1");
    EXPECT(2, "qdevs run ball.mo --times times.csv -o times.csv");
    write_text("times.csv", "1,2\n");
    EXPECT(2, "qdevs run ball.mo --times times.csv");
    write_text("times.csv", "0.1\nsoon\n");
    EXPECT(2, "qdevs run ball.mo --times times.csv");
    SAYS("err", "row 2");
}
