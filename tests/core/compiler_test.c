#include "base/compiler.h"

#include "base/cache.h"
#include "support/scratch.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The compiler is a script that adds a byte to the file `calls` each time. */
static void set_up(void) {
    enter_scratch();
    write_text("counting", "#!/bin/sh\nprintf x >> calls\nexec cc \"$@\"\n");
    qd_file_name folder;
    cr_assert(chmod("counting", S_IRWXU) == 0 && getcwd(folder.text, sizeof folder.text));
    setenv("XDG_CACHE_HOME", folder.text, 1);
    setenv("CC", "./counting -DEXTRA=2", 1);
}

TestSuite(compiler, .init = set_up, .fini = leave_scratch);

static size_t calls(void) {
    return strlen(text_of("calls"));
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
    write_text("qdevs/old.so", "");
    cr_assert_eq(truncate("qdevs/old.so", 1 << 30), 0);
    cr_assert_eq(utimensat(AT_FDCWD, "qdevs/old.so", (struct timespec[2]){{1, 0}, {1, 0}}, 0), 0);
    cr_expect(compile_answer() == 42 && compile_answer() == 42 && calls() == 1);
    cr_expect_eq(list_cache(NULL), 1);
}

Test(compiler, an_entry_larger_than_the_cache_drives_out_no_other) {
    cr_assert_eq(mkdir("qdevs", S_IRWXU), 0);
    write_text("qdevs/huge.note", "");
    cr_assert_eq(truncate("qdevs/huge.note", (1 << 30) + 1), 0);
    const struct timespec newest[2] = {{INT32_MAX, 0}, {INT32_MAX, 0}};
    cr_assert_eq(utimensat(AT_FDCWD, "qdevs/huge.note", newest, 0), 0);
    cr_expect(compile_answer() == 42 && compile_answer() == 42 && calls() == 1);
    cr_expect_neq(access("qdevs/huge.note", F_OK), 0);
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
    write_text("part.h", "#define PART 5\n");
    write_text("-o $(x) y.c", "#include \"part.h\"\nconst int answer = PART + MORE;\n");
    cr_expect_eq(answer_of(qd_module_load("-o $(x) y.c", (const char *[]){"-DMORE=1", NULL}, NULL)),
                 6);
}

Test(compiler, a_faulty_file_is_refused_in_the_compilers_words) {
    qd_error error;
    write_text("faulty.c", "\nint answer = undeclared;\n");
    cr_expect_null(qd_module_load("faulty.c", NULL, &error));
    cr_expect(error.status == QD_REFUSED && strstr(error.message, "faulty.c:2"), "%s",
              error.message);
    cr_expect_null(qd_module_load("absent.c", NULL, &error));
    cr_expect(error.status == QD_REFUSED && strstr(error.message, "absent.c"));
}
