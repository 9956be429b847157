#include "base/compiler.h"

#include "base/cache.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char folder[] = "/tmp/qdevs-compiler-XXXXXX";

static void write_file(const char *name, const char *text, mode_t mode) {
    FILE *file = fopen(name, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0 && chmod(name, mode) == 0);
}

/* The compiler is a script that adds a byte to the file `calls` each time. */
static void set_up(void) {
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    write_file("counting", "#!/bin/sh\nprintf x >> calls\nexec cc \"$@\"\n", S_IRWXU);
    write_file("calls", "", S_IRWXU);
    setenv("XDG_CACHE_HOME", folder, 1);
    setenv("CC", "./counting -DEXTRA=2", 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void tear_down(void) {
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(compiler, .init = set_up, .fini = tear_down);

static long calls(void) {
    struct stat status;
    return stat("calls", &status) == 0 ? status.st_size : -1;
}

static int answer_of(qd_module *module) {
    const int *answer = qd_module_symbol(module, "answer");
    int value = answer ? *answer : -1;
    qd_module_free(module);
    return value;
}

static int compile_answer(void) {
    return answer_of(qd_compile_cached("const int answer = 40 + EXTRA;", NULL, NULL));
}

static size_t list_cache(qd_file_name *first) {
    glob_t found;
    size_t count = glob("qdevs/*", 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    if (count && first)
        qd_join_names(first, ".", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

Test(compiler, a_hit_starts_no_process_and_a_change_is_no_hit) {
    cr_expect_eq(compile_answer(), 42);
    cr_expect_eq(compile_answer(), 42);
    cr_expect_eq(calls(), 1);
    setenv("CC", "./counting -DEXTRA=3", 1);
    cr_expect_eq(compile_answer(), 43);
    struct stat status;
    cr_expect(stat("qdevs", &status) == 0 && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0);
}

Test(compiler, a_damaged_entry_is_rebuilt) {
    qd_file_name entry;
    cr_assert(compile_answer() == 42 && list_cache(&entry) == 1);
    int file = open(entry.text, O_WRONLY);
    cr_assert(pwrite(file, "damage", 6, 1000) == 6 && close(file) == 0);
    cr_expect_eq(compile_answer(), 42);
    cr_assert_eq(truncate(entry.text, 3), 0);
    cr_expect_eq(compile_answer(), 42);
    cr_expect_eq(compile_answer(), 42);
    cr_expect_eq(calls(), 3);
}

Test(compiler, a_cache_that_others_can_write_is_not_used) {
    cr_assert(mkdir("qdevs", S_IRWXU) == 0 && chmod("qdevs", S_IRWXU | S_IRWXO) == 0);
    cr_expect_eq(compile_answer(), 42);
    cr_expect_eq(list_cache(NULL), 0);
}

Test(compiler, the_oldest_entries_make_room) {
    cr_assert_eq(mkdir("qdevs", S_IRWXU), 0);
    write_file("qdevs/old.so", "", S_IRWXU);
    cr_assert_eq(truncate("qdevs/old.so", 1 << 30), 0);
    cr_assert_eq(utimensat(AT_FDCWD, "qdevs/old.so", (struct timespec[2]){{1, 0}, {1, 0}}, 0), 0);
    cr_expect(compile_answer() == 42 && compile_answer() == 42 && calls() == 1);
    cr_expect_eq(list_cache(NULL), 1);
}

Test(compiler, processes_share_the_cache) {
    for (int i = 0; i < 6; i++)
        if (fork() == 0)
            _exit(compile_answer());
    for (int i = 0, outcome = 0; i < 6; i++)
        cr_expect(wait(&outcome) > 0 && WIFEXITED(outcome) && WEXITSTATUS(outcome) == 42);
    cr_expect_eq(list_cache(NULL), 1);
}

Test(compiler, a_missing_compiler_is_named) {
    qd_error error;
    setenv("CC", "no-such-compiler", 1);
    cr_expect_null(qd_compile_cached("", NULL, &error));
    cr_expect(strstr(error.message, "no-such-compiler") && strstr(error.message, "install"));
}

Test(compiler, a_file_is_compiled_whatever_its_name) {
    write_file("part.h", "#define PART 5\n", S_IRWXU);
    write_file("-o $(x) y.c", "#include \"part.h\"\nconst int answer = PART + MORE;\n", S_IRWXU);
    cr_expect_eq(answer_of(qd_module_load("-o $(x) y.c", (const char *[]){"-DMORE=1", NULL}, NULL)),
                 6);
}

Test(compiler, a_faulty_file_is_refused_in_the_compilers_words) {
    qd_error error;
    write_file("faulty.c", "\nint answer = undeclared;\n", S_IRWXU);
    cr_expect_null(qd_module_load("faulty.c", NULL, &error));
    cr_expect(error.status == QD_REFUSED && strstr(error.message, "faulty.c:2"), "%s",
              error.message);
    cr_expect_null(qd_module_load("absent.c", NULL, &error));
    cr_expect(error.status == QD_REFUSED && strstr(error.message, "absent.c"));
}
