#include "children.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* 0 if the process is gone. Its line reads "PID (NAME) STATE PARENT ...", with any bytes in NAME.
 */
static pid_t parent_of(pid_t process) {
    char path[sizeof "/proc/2147483647/stat"], line[128];
    (void)snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    (void)fclose(file);
    const char *rest = strrchr(line, ')');
    return rest && strlen(rest) > sizeof ") R" ? (pid_t)strtol(rest + sizeof ") R", NULL, 10) : 0;
}

/* A process is stopped while its children are found, so that it neither starts others nor takes
 * their end for a failure. One in a session of its own is meant to outlive us, and tidy up. */
static void signal_descendants(pid_t ancestor, int number) {
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process > 0 && parent_of(process) == ancestor && getsid(process) == getsid(0)) {
            (void)kill(process, SIGSTOP);
            signal_descendants(process, number);
            (void)kill(process, number);
            (void)kill(process, SIGCONT);
        }
    }
    (void)closedir(processes);
}

void signal_children(int number) {
    signal_descendants(getpid(), number);
}
