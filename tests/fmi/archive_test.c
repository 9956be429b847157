#include "standard.h"
#include "support/faults.h"
#include "support/random_stream.h"
#include "support/scratch.h"
#include "support/toy.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void enter(void) {
    enter_scratch();
    cr_assert_eq(mkdir("unpacked", S_IRWXU), 0);
    setenv("TMPDIR", "unpacked", 1);
    write_toy("toy.fmu", 2, (edit){0});
}

static void leave(void) {
    cr_expect_eq(rmdir("unpacked"), 0, "files are left behind");
    leave_scratch();
}

TestSuite(fmu_archive, .init = enter, .fini = leave);

typedef struct contents {
    char bytes[1 << 18];
    size_t size;
} contents;

static void read_toy(contents *read) {
    FILE *file = fopen("toy.fmu", "rb");
    cr_assert_not_null(file);
    read->size = fread(read->bytes, 1, sizeof read->bytes, file);
    cr_assert(feof(file) && fclose(file) == 0);
}

static void write_copy(const contents *written) {
    FILE *file = fopen("copy.fmu", "wb");
    cr_assert(file && fwrite(written->bytes, written->size, 1, file) == 1 && fclose(file) == 0);
}

Test(fmu_archive, what_is_missing_cut_short_or_no_archive_is_refused) {
    static contents toy;
    expect_refusal("none.fmu", NULL, "cannot read none.fmu");
    write_text("text.FMU", "model M end M;");
    expect_refusal("text.FMU", NULL, "is damaged, or no FMU");
    read_toy(&toy);
    toy.bytes[200] ^= 1;
    write_copy(&toy);
    expect_refusal("copy.fmu", NULL, "is damaged: binaries/");
    toy.size /= 2;
    write_copy(&toy);
    expect_refusal("copy.fmu", NULL, "is damaged");
    put_in_archive("toy.fmu", "modelDescription.xml", NULL);
    expect_refusal("toy.fmu", NULL, "is no FMU: modelDescription.xml");
}

Test(fmu_archive, a_path_that_leaves_the_folder_is_refused) {
    const char *const names[] = {"../out", "resources/../../out", "..\\out", "/out", "C:/out"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        write_toy("toy.fmu", 2, (edit){0});
        put_in_archive("toy.fmu", names[i], "text");
        expect_refusal("toy.fmu", NULL, "a path that leaves its folder");
    }
}

/* Changes the size that the archive's directory declares for its first file. */
static void declare_size(uint32_t size) {
    static contents toy;
    const size_t size_at = 24;
    read_toy(&toy);
    char *entry = memmem(toy.bytes, toy.size, "PK\1\2", 4);
    cr_assert_not_null(entry);
    memcpy(entry + size_at, &size, sizeof size);
    write_copy(&toy);
}

Test(fmu_archive, no_more_is_unpacked_than_the_limit_or_than_is_declared) {
    declare_size(3U << 30);
    expect_refusal("copy.fmu", NULL, "more than the limit of 2 GiB");
    declare_size(100);
    expect_refusal("copy.fmu", NULL, "is damaged");
}

Test(fmu_archive, a_binary_for_another_machine_is_refused) {
    const char *binary = "binaries/" QD_FMI2_PLATFORM "/toy.so";
    put_in_archive("toy.fmu", binary, "MZ");
    expect_refusal("toy.fmu", NULL, "does not load on this machine");
    put_in_archive("toy.fmu", binary, NULL);
    put_in_archive("toy.fmu", "binaries\\win64\\toy.dll", "MZ");
    expect_refusal("toy.fmu", NULL, "has folders for win64");
}

Test(fmu_archive, a_faulty_description_is_refused_with_its_cause) {
    const struct {
        edit change;
        const char *words;
    } cases[] = {
        {{"'2.0'", "'1.0'"}, "modelDescription.xml:1: it is of FMI 1.0"},
        {{"</ModelVariables>", "</Variables>"}, "mismatched tag"},
        {{"valueReference='1'", ""}, ":8: <ScalarVariable> lacks the attribute valueReference"},
        {{"stopTime='2.2'", "stopTime='2,2'"}, "is no number"},
        {{"index='4'", "index='40'"}, "refers to a variable 40"},
        {{"index='4'", "index='7'"}, "g is not the derivative of a state"},
        {{"index='4'", "index='5'"}, "the state v has two derivatives"},
        {{"dependencies='2'", "dependencies='-2'"}, "must hold whole numbers"},
        {{"Identifier='toy'", "Identifier='../toy'"}, "is a path"},
        {{"Indicators='1'", "Indicators='4000000000'"}, "than the limit"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        write_toy("toy.fmu", 2, cases[i].change);
        expect_refusal("toy.fmu", NULL, cases[i].words);
    }
    write_toy("toy.fmu", 3, (edit){"<ModelExchange", "<Other"});
    expect_refusal("toy.fmu", &(qd_modelica_options){.model = "ModelExchange"},
                   "it has CoSimulation");
}

Test(fmu_archive, a_flipped_bit_is_refused_or_harmless) {
    static contents toy;
    random_stream stream = open_stream(2, 0);
    for (int i = 0; i < 200; i++) {
        read_toy(&toy);
        int near_end = choose(&stream, 300) + 1;
        size_t at = i % 2 ? toy.size - (size_t)near_end : (size_t)choose(&stream, (int)toy.size);
        toy.bytes[at] = (char)(toy.bytes[at] ^ 1 << choose(&stream, 8));
        write_copy(&toy);
        qd_error error = {0};
        qd_system *system = qd_modelica_load("copy.fmu", NULL, &error);
        cr_expect(system ? qd_system_variable_count(system) == 21 : error.message[0] != '\0');
        qd_system_free(system);
    }
}

Test(fmu_archive, loading_survives_each_failed_allocation) {
    for (long successes = 0;; successes++) {
        qd_error error;
        plant_fault(ALLOCATION, successes);
        qd_system *system = qd_modelica_load("toy.fmu", NULL, &error);
        bool has_struck = fault_struck();
        cr_assert(system || (has_struck && error.status == QD_NO_MEMORY), "%s", error.message);
        qd_system_free(system);
        if (!has_struck)
            break;
    }
}

Test(fmu_archive, is_removed_after_a_process_that_is_killed, .timeout = 60) {
    int outcome = 0;
    if (fork() == 0) {
        if (qd_modelica_load("toy.fmu", NULL, NULL))
            (void)raise(SIGKILL);
        _exit(EXIT_FAILURE);
    }
    cr_assert(wait(&outcome) > 0 && WIFSIGNALED(outcome));
    while (rmdir("unpacked") != 0) /* or else the test runs out of time */
        usleep(1000);
    cr_assert_eq(mkdir("unpacked", S_IRWXU), 0);
}

Test(fmu_archive, stays_when_a_fork_frees_its_copy) {
    qd_system *system = qd_modelica_load("toy.fmu", NULL, NULL);
    pid_t child = fork();
    if (child == 0) {
        qd_system_free(system);
        _exit(EXIT_SUCCESS);
    }
    cr_assert(system && waitpid(child, NULL, 0) == child);
    cr_assert_neq(rmdir("unpacked"), 0);
    qd_system_free(system);
}
