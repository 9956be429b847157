#include "base/child.h"

#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

int qd_run_child(const char *program, const char *const *words, const int streams[3],
                 int *outcome) {
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    for (int i = 0; i < 3 && !failure; i++)
        failure = posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    union {
        const char *const *given;
        char *const *taken; /* and not changed */
    } arguments = {words};
    pid_t child = 0;
    if (!failure)
        failure = posix_spawnp(&child, program, &actions, NULL, arguments.taken, environ);
    posix_spawn_file_actions_destroy(&actions);
    while (!failure && waitpid(child, outcome, 0) < 0 && errno == EINTR)
        continue;
    return failure;
}
