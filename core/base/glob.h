/* Lists of names such as "A,B[1,2],C*", in which a star stands for any text. */
#ifndef QD_BASE_GLOB_H
#define QD_BASE_GLOB_H

#include <stdbool.h>

bool qd_glob_matches(const char *pattern, const char *name);

/* Cuts off the next name, at a comma outside brackets and quotes. After the last, `*rest` is NULL.
 */
char *qd_glob_next(char **rest);

#endif
