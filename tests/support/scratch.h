/* A folder of its own for each test that makes files. */
#ifndef QD_TESTS_SCRATCH_H
#define QD_TESTS_SCRATCH_H

#include <stdbool.h>

/* A suite's .init and .fini. */
void enter_scratch(void);
void leave_scratch(void);

void write_text(const char *path, const char *text);

/* Valid until the next call. Empty if there is no such file. */
const char *text_of(const char *path);

bool exists(const char *path);

#endif
