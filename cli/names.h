/* The names of the files that a command writes. */
#ifndef QD_CLI_NAMES_H
#define QD_CLI_NAMES_H

#include "options.h"

#include <limits.h>

/* False if either is NULL or missing. */
bool are_one_file(const char *a, const char *b);

/* Refuses an -o that names the file of --input, --reference or --times. */
qd_status protect_data(const options *given, qd_error *error);

typedef struct file_name {
    char text[PATH_MAX];
} file_name;

/* The -o option, or else the name of the first file or of the class with another ending, in the
 * current folder. */
file_name output_name(const options *given, const char *ending);

/* Before an interrupted job's file takes the place of `result`, this keeps that as NAME.earlier,
 * unless an earlier interruption has left one. A job that ends by itself drops it. */
void keep_earlier_result(const char *result);
void drop_earlier_result(const char *result);

#endif
