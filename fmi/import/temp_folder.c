#include "import/temp_folder.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* In a session of its own, which Ctrl-C does not reach, and with none of our files open. Batch
 * systems send SIGTERM to all processes of a job. Returns an errno. */
static int start_remover(qd_temp_folder *folder, int input) {
    char shell[] = "sh", option[] = "-c";
    char script[] = "trap '' TERM HUP INT; read -r _; command -p rm -rf -- \"$0\"";
    char *words[] = {shell, option, script, folder->name.text, NULL}, *environment[] = {NULL};
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    if (posix_spawn_file_actions_init(&files) != 0)
        return ENOMEM;
    int failure = ENOMEM;
    if (posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_addclosefrom_np(&files, STDOUT_FILENO) == 0 &&
        posix_spawnattr_init(&attributes) == 0) {
        (void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
        failure = posix_spawn(&folder->remover, "/bin/sh", &files, &attributes, words, environment);
        posix_spawnattr_destroy(&attributes);
    }
    posix_spawn_file_actions_destroy(&files);
    return failure;
}

static int connect_remover(qd_temp_folder *folder) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    int failure = start_remover(folder, ends[1]);
    close(ends[1]);
    if (failure)
        close(ends[0]);
    folder->socket = ends[0];
    return failure;
}

qd_status qd_make_temp_folder(qd_temp_folder *folder, const char *pattern, qd_error *error) {
    const char *given = getenv("TMPDIR"), *base = given && *given ? given : "/tmp";
    qd_file_name absolute;
    qd_temp_folder made = {.owner = getpid()};
    if (!realpath(base, absolute.text) || !qd_join_names(&made.name, absolute.text, pattern) ||
        !mkdtemp(made.name.text))
        return qd_fail(error, QD_IO_FAILED, "cannot unpack to %s: %s", base, strerror(errno));
    int failure = connect_remover(&made);
    if (failure) {
        (void)rmdir(made.name.text);
        return qd_fail(error, QD_IO_FAILED, "cannot start /bin/sh, which is to remove %s: %s",
                       made.name.text, strerror(failure));
    }
    *folder = made;
    return QD_OK;
}

void qd_remove_temp_folder(const qd_temp_folder *folder) {
    if (folder->owner == 0)
        return;
    if (folder->owner == getpid()) {
        (void)shutdown(folder->socket, SHUT_WR); /* a fork may hold it open */
        while (waitpid(folder->remover, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    close(folder->socket);
}
