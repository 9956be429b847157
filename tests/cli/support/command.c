#include "command.h"

#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

void prepare_folder(void) {
    enter_scratch();
    char *path = NULL;
    cr_assert(asprintf(&path, "%s:%s", QD_PROGRAM_DIR, getenv("PATH")) > 0 &&
              setenv("PATH", path, 1) == 0);
    free(path);
    cr_assert_eq(symlink(QD_SOURCE_DIR "/examples/ball.mo", "ball.mo"), 0);
    cr_assert_eq(symlink(QD_SOURCE_DIR "/tests/cases", "cases"), 0);
}

static pid_t start(const char *prefix, const char *line) {
    char script[4096];
    (void)snprintf(script, sizeof script, "exec >out 2>err; %s%s", prefix, line);
    pid_t child = 0;
    cr_assert_eq(
        posix_spawn(&child, "/bin/sh", NULL, NULL, (char *[]){"sh", "-c", script, NULL}, environ),
        0);
    return child;
}

static int finish(pid_t child) {
    int status = 0;
    cr_assert_eq(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int shell(const char *format, ...) {
    char line[4000];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    return finish(start("", line));
}

static bool is_running(pid_t child) {
    siginfo_t ended = {0};
    return waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           ended.si_pid == 0;
}

int signal_command(const char *line, const char *file, off_t bytes, unsigned microseconds,
                   int number) {
    /* At the lowest priority, so that it cannot outrun this loop on a busy machine. */
    pid_t child = start("exec nice -n 19 ", line);
    for (struct stat status;
         is_running(child) && (stat(file, &status) != 0 || status.st_size < bytes);)
        (void)usleep(500);
    (void)usleep(microseconds);
    cr_assert_eq(kill(child, number), 0);
    return finish(child);
}

double printed(const char *path) {
    json_t *whole = json_load_file("out", 0, NULL), *value = whole;
    char keys[128], *rest = keys;
    (void)snprintf(keys, sizeof keys, "%s", path);
    for (const char *key; (key = strsep(&rest, "."));)
        value = json_is_array(value) ? json_array_get(value, strtoul(key, NULL, 10))
                                     : json_object_get(value, key);
    cr_assert(json_is_number(value), "no %s in %s", path, text_of("out"));
    double number = json_number_value(value);
    json_decref(whole);
    return number;
}

qd_table *read_csv(const char *path) {
    qd_error error;
    qd_table *table = qd_table_read(path, NULL, &error);
    cr_assert(table, "%s", error.message);
    return table;
}

const double *column_of(const qd_table *table, const char *name) {
    size_t column = 0;
    while (column < table->column_count && strcmp(table->names[column], name) != 0)
        column++;
    cr_assert_lt(column, table->column_count, "there is no column %s", name);
    return table->values + column;
}
