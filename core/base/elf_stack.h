#ifndef QD_BASE_ELF_STACK_H
#define QD_BASE_ELF_STACK_H

#include <stdbool.h>

/* Adds to a shared library the header which says that it runs no code on the stack. Without one,
 * the loader makes all stacks executable, or since glibc 2.41 refuses. False on failure. */
bool qd_forbid_executable_stack(const char *path);

#endif
