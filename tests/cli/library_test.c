/* qdevs library, on a repository in the scratch folder, and the commands on a library's classes. */
#include "support/command.h"

#define GIT "git -C tanks.git -c user.name=t -c user.email=t@example.org "
#define HOME "data/qdevs/libraries"

static void commit_version(int version) {
    char text[512];
    (void)snprintf(
        text, sizeof text,
        "package Tanks class Guide end Guide; partial model Base Real x; end Base;"
        "model Full extends Base(x = %d); annotation(experiment(StopTime = 2)); end Full;"
        "package Parts block Valve \"lets go\" end Valve; end Parts;"
        "annotation(version = \"%d.0\"); end Tanks;",
        version, version);
    write_text("tanks.git/Tanks/package.mo", text);
    EXPECT(0, GIT "add . && " GIT "commit -m next && " GIT "tag v%d", version);
}

static void prepare_repository(void) {
    prepare_folder();
    char *folder = realpath(".", NULL), *data = NULL;
    cr_assert(asprintf(&data, "%s/data", folder) > 0 && setenv("XDG_DATA_HOME", data, 1) == 0);
    free(folder);
    free(data);
    setenv("GIT_CONFIG_GLOBAL", "/dev/null", 1);
    EXPECT(0, "mkdir -p tanks.git/Tanks && " GIT "init");
    commit_version(1);
    commit_version(2);
}

TestSuite(library, .init = prepare_repository, .fini = leave_scratch);

static void expect_x(const char *model, double value) {
    EXPECT(0, "qdevs run %s --record x -o x.csv", model);
    qd_table *table = read_csv("x.csv");
    cr_expect_eq(*column_of(table, "x"), value);
    qd_table_free(table);
}

Test(library, versions_are_added_side_by_side) {
    write_text("m.mo",
               "model m extends Tanks.Full; annotation(uses(Tanks(version = \"1.0\"))); end m;");
    EXPECT(0, "qdevs library add tanks.git/");
    SAYS("out", HOME "/tanks/Tanks/package.mo");
    EXPECT(2, "qdevs run m.mo");
    SAYS("err", "Tanks 1.0 is needed; found only 2.0; get it with: qdevs library add");
    EXPECT(0, "qdevs library add \"file://$PWD/tanks.git\" v1");
    expect_x("m.mo", 1);
    expect_x("Tanks.Full", 2);
    EXPECT(0, "qdevs library list | grep -c ^Tanks");
    cr_expect_str_eq(text_of("out"), "2\n");
    EXPECT(2, "qdevs library add tanks.git v1");
    SAYS("err", "is there already");
}

Test(library, a_failure_leaves_nothing) {
    EXPECT(1, "qdevs library add tanks.git v3");
    EXPECT(1, "qdevs library add -- --bare");
    SAYS("err", "could not clone --bare");
    EXPECT(1, "qdevs library add -- tanks.git --bare");
    EXPECT(0, GIT "mv Tanks/package.mo README && " GIT "commit -m none");
    EXPECT(2, "qdevs library add tanks.git");
    SAYS("err", "no Modelica library");
    EXPECT(0, "rmdir " HOME);
    EXPECT(2, "qdevs library add");
    EXPECT(2, "qdevs library");
}

Test(library, a_result_is_named_after_its_class) {
    EXPECT(0, "qdevs run Tanks.Full --library tanks.git");
    cr_expect(exists("Full.h5"));
    EXPECT(2, "qdevs run Tanks.Full --library absent");
    SAYS("err", "no folder of libraries 'absent'");
}

Test(library, check_lists_the_models_of_a_package) {
    EXPECT(0, "qdevs check Tanks --library tanks.git");
    cr_expect_str_eq(text_of("out"), "* Tanks.Full\n  Tanks.Parts.Valve\n"
                                     "Tanks holds 2 models, 1 of them with an experiment (*)\n");
    EXPECT(0, "qdevs check tanks.git/Tanks --json");
    SAYS("out", "lets go");
    EXPECT(0, "qdevs check tanks.git/Tanks --model Full");
    SAYS("out", "Full is ready to run");
    write_text("tanks.git/Tanks/Torn.mo", "within Tanks; model Torn");
    EXPECT(2, "qdevs check tanks.git/Tanks");
    SAYS("err", "Torn.mo:1:");
}
