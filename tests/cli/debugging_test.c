/* Traces of models in C, and reports of their crashes. */
#include "support/command.h"

TestSuite(debugging, .init = prepare_folder, .fini = leave_scratch);

/* The ramp's file lies beside the model's, in another folder. */
Test(debugging, a_trace_shows_jobs_and_trajectories_once_and_changes_no_result) {
    EXPECT(0, "mkdir shop");
    write_text("shop/ramp.mo", "model ramp output Real y = 3 - 2 * time; output Real x(start = 1); "
                               "equation der(x) = -x; end ramp;");
    write_text(
        "shop/m.c",
        "#include <qdevs/devs.h>\n#include <qdevs/discrete.h>\n"
        "static void hear(void *state, qd_context *context, qd_bag bag) {}\n"
        "void qd_build(qd_model *m) {\n"
        "  qd_id hall = qd_add_coupled(m, QD_ROOT, \"hall\", NULL, NULL);\n"
        "  qd_arrival row = {.time = 0.25, .value = 1.5, .priority = -2};\n"
        "  qd_couple(m, qd_add_timetable(m, hall, \"door\", &row, 1), \"out\",\n"
        "            qd_add_delay(m, hall, \"walk\", qd_fixed(0.5)), \"in\");\n"
        "  qd_atomic_type ear = {0, QD_PORTS(QD_PORT(\"in\", qd_trajectory)), .react = hear};\n"
        "  qd_couple(m, qd_add_modelica_file(m, QD_ROOT, \"ramp\", \"ramp.mo\"), \"y\",\n"
        "            qd_add_atomics(m, QD_ROOT, \"ear\", &ear, NULL, 2), \"in\");\n}\n");
    EXPECT(0,
           "qdevs run shop/m.c -o plain.csv && qdevs run shop/m.c --trace hall,ear -o m.csv > t");
    EXPECT(0, "cmp plain.csv m.csv && ! grep ' ramp ' t && grep 'hall.* sends out' t");
    cr_expect_str_eq(
        text_of("out"),
        "0.25         hall.door sends out = job 0 (born 0.25, value 1.5, priority -2)\n"
        "0.75         hall.walk sends out = job 0 (born 0.25, value 1.5, priority -2)\n");
    SAYS("t", "0            ear[1] external on in = 3 - 2 s (s = t - 0)");
    EXPECT(2, "qdevs run shop/m.c --trace ear,hall.wakl");
    SAYS("err", "no atomic 'hall.wakl' to trace; did you mean hall.walk?");
    EXPECT(2, "qdevs run shop/m.c --record hall.walk.bussy");
    SAYS("err", "did you mean hall.walk.busy?");
    EXPECT(2, "qdevs run ball.mo --trace h");
    SAYS("err", "--trace takes a model in C");
}

static const char fragile[] =
    "#include <qdevs/devs.h>\n#include <stdlib.h>\n"
    "static int fault, *volatile nowhere;\n"
    "static int dive(volatile int *depth) { volatile int more = *depth + 1; return dive(&more) + "
    "more; }\n"
    "static void start(void *state, qd_context *context) { qd_hold(context, qd_index(context)); }\n"
    "static void act(void *state, qd_context *context) {\n"
    "  if (qd_index(context) == 2500 && fault == 1)\n"
    "    *nowhere = 1;\n"
    "  if (qd_index(context) == 2500 && fault == 2)\n"
    "    dive(&fault);\n"
    "}\n"
    "static double age(const void *state, double now) { return now > 7 && fault == 3 ? *nowhere : "
    "0; }\n"
    "static void destroy(void *state) { if (fault == 4) abort(); }\n"
    "static void save(void *state, qd_archive *archive) { if (fault == 5) abort(); }\n"
    "static qd_model *inner;\n"
    "void qd_build(qd_model *m) {\n"
    "  fault = (int)qd_parameter(m, \"fault\", 0);\n"
    "  qd_atomic_type type = {.start = start, .internal = act, .self_contained = true};\n"
    "  qd_model *home = qd_parameter(m, \"wraps\", 0) ? inner = qd_model_create(\"inner\", NULL, "
    "0) : m;\n"
    "  qd_add_atomics(home, QD_ROOT, \"cell\", &type, NULL, 3000);\n"
    "  if (inner && qd_model_seal(inner, NULL) == QD_OK)\n"
    "    qd_add_model(m, QD_ROOT, \"box\", inner);\n"
    "  type = (qd_atomic_type){.probes = QD_PROBES({\"age\", age}), .destroy = destroy, save};\n"
    "  qd_add_atomic(m, QD_ROOT, \"clock\", &type, NULL);\n"
    "  qd_model_settings(m)->stop = 5000;\n"
    "}\n";

static void expect_crash(const char *options, const char *report, const char *line) {
    cr_assert_neq(shell("ulimit -c 0; qdevs run m.c %s", options), 0);
    SAYS("err", report);
    SAYS("err", line);
}

Test(debugging, a_crash_names_the_atomic_the_time_and_the_line) {
    write_text("m.c", fragile);
    expect_crash("--set fault=1 --trace 'cell[2500]'", "at t = 2500, cell[2501]: crashed (Segm",
                 "act at m.c:8");
    SAYS("out", "2499         cell[2500] internal");
    expect_crash("--set fault=2 --threads 2", "at t = 2500, cell[2501]: crashed", "dive at m.c:4");
    expect_crash("--set fault=1 --set wraps=1", "at t = 2500, box.cell[2501]: crashed", "m.c:8");
    expect_crash("--set fault=3", "at t = 10, clock: crashed", "age at m.c:12");
    expect_crash("--set fault=4", "clock: crashed (Aborted)", "destroy at m.c:13");
    expect_crash("--set fault=5 --checkpoint m.ckpt", "clock: crashed", "save at m.c:14");
}

Test(debugging, a_trace_of_many_partitions_is_in_order_and_may_start_from_any_checkpoint) {
    write_text("m.c", fragile);
    EXPECT(0, "qdevs run m.c --trace cell | grep internal > t && sort -cg t && wc -l < t");
    cr_expect_str_eq(text_of("out"), "3000\n");
    EXPECT(0, "qdevs run m.c --stop 2990 --checkpoint m.ckpt");
    EXPECT(0, "qdevs run m.c --resume m.ckpt --trace cell | grep -c internal");
    cr_expect_str_eq(text_of("out"), "9\n");
}

/* A debugger opens the file by the name that the loader has for it. */
Test(debugging, the_lines_of_a_model_can_be_read_while_it_runs) {
    write_text("m.c", "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <qdevs/devs.h>\n"
                      "#include <stdlib.h>\nvoid qd_build(qd_model *m) {\n"
                      "  Dl_info own;\n  dladdr(qd_build, &own);\n"
                      "  setenv(\"CODE\", own.dli_fname, 1);\n"
                      "  system(\"readelf --debug-dump=decodedline $CODE > lines\");\n}\n");
    EXPECT(0, "mkdir tmp; TMPDIR=tmp qdevs run m.c; grep -E '^m.c +7 ' lines && rmdir tmp");
}
