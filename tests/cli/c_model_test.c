/* Models in .c files, and the tutorial's. */
#include "support/command.h"

#include <math.h>

TestSuite(c_model, .init = prepare_folder, .fini = leave_scratch);

static void save_tutorial(void) {
    EXPECT(0, QD_SOURCE_DIR "/tests/docs/block.sh tutorial.md station.c > station.c");
}

Test(c_model, the_tutorial_is_short_and_has_a_graph) {
    save_tutorial();
    EXPECT(0, "test $(wc -l < station.c) -lt 60 && qdevs check station.c --graph station.dot");
    EXPECT(2, "qdevs check station.c --graph station.c");
    SAYS("station.dot", "full : leave");
}

/* A charge takes ln(4) / 2, so this is an M/D/1 queue: Pollaczek and Khinchine give its length. */
Test(c_model, the_tutorials_queue_agrees_with_theory) {
    save_tutorial();
    EXPECT(0, "qdevs run station.c --stop 40000 --interval 1 --set interval=1.5 "
              "--record queue.length -o long.csv");
    qd_table *table = read_csv("long.csv");
    double load = log(4) / 2 / 1.5, mean = 0;
    for (size_t row = 0; row < table->row_count; row++)
        mean += table->values[row] / (double)table->row_count;
    cr_expect_float_eq(mean, load + load * load / (2 * (1 - load)), 0.03);
    qd_table_free(table);
}

Test(c_model, a_model_may_choose_its_seed) {
    write_text("dice.c", "#include <qdevs/discrete.h>\n"
                         "void qd_build(qd_model *model) {\n"
                         "    qd_generator throws = {.interval = qd_exponential(0.01)};\n"
                         "    qd_add_generator(model, QD_ROOT, \"throws\", throws);\n"
                         "    qd_model_settings(model)->seed = 7;\n"
                         "}\n");
    EXPECT(0, "qdevs run dice.c -o own.csv && qdevs run dice.c --seed 7 -o 7.csv && "
              "qdevs run dice.c --seed 0 -o 0.csv && cmp own.csv 7.csv && ! cmp own.csv 0.csv");
}

Test(c_model, faults_are_refused_with_their_place) {
    write_text("bad.c", "#include <qdevs/devs.h>\nvoid qd_build(qd_model *model) { oops; }\n");
    EXPECT(2, "qdevs run bad.c");
    SAYS("err", "bad.c:2");
    write_text("empty.c", "int nothing;\n");
    EXPECT(2, "qdevs check empty.c");
    SAYS("err", "empty.c must define void qd_build");
    save_tutorial();
    EXPECT(2, "qdevs run station.c --set intervall=2");
    SAYS("err", "did you mean interval?");
    EXPECT(2, "sed 's/der(charge)/der(chrage)/' station.c > typo.c && qdevs run typo.c");
    SAYS("err", "charger:6");
    cr_expect(!exists("station.h5") && !exists("typo.h5"));
}

Test(c_model, of_blocks_is_not_checked_against_the_very_same_run) {
    EXPECT(0, "qdevs compare " QD_SOURCE_DIR "/models/examples/converter.c --stop 1e-3 "
              "--methods qss3 --tols 1e-4 --json");
    cr_assert_gt(printed("reference.trust"), 1e-14);
}

Test(c_model, of_blocks_is_never_said_to_run_under_a_classic_solver) {
    EXPECT(0, "qdevs compare " QD_SOURCE_DIR "/models/examples/converter.c --stop 1e-3 "
              "--methods qss3,dop853 --tols 1e-4");
    SAYS("out", "not tried: the model has no system of equations");
    EXPECT(0, "qdevs run " QD_SOURCE_DIR "/models/examples/converter.c --stop 1e-3 --method tsit5");
    SAYS("out", "legqss4: integrator blocks always quantize");
}
