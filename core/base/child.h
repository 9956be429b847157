#ifndef QD_BASE_CHILD_H
#define QD_BASE_CHILD_H

/* Runs a program, without a shell, on these three standard streams, and waits for it. `words` end
 * with NULL. Returns 0 and the status of waitpid(), or else an errno. */
int qd_run_child(const char *program, const char *const *words, const int streams[3], int *outcome);

#endif
