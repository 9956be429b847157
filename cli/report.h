/* Messages, exit codes and JSON. */
#ifndef QD_CLI_REPORT_H
#define QD_CLI_REPORT_H

#include <jansson.h>
#include <qdevs/error.h>
#include <stdbool.h>

enum {
    EXIT_STOPPED = 1,
    EXIT_REFUSED = 2,
    EXIT_INTERRUPTED = 130,
};

/* Prints a line on standard error, and returns false. */
__attribute__((format(printf, 1, 2))) bool complain(const char *format, ...);

/* Prints the error's message unless `status` is QD_OK, and returns the exit code. */
int conclude(qd_status status, const qd_error *error);

/* JSON has neither NaN nor bytes outside UTF-8: they become null and question marks. */
json_t *json_number(double value);
json_t *json_text(const char *text);

/* Prints and frees it. */
void print_json(json_t *value);

#endif
