#include "report.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

bool complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fflush(stdout);
    (void)fputs("qdevs: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    return false;
}

int conclude(qd_status status, const qd_error *error) {
    if (status == QD_OK)
        return EXIT_SUCCESS;
    complain("%s", error->message);
    if (status == QD_REFUSED)
        return EXIT_REFUSED;
    return status == QD_INTERRUPTED ? EXIT_INTERRUPTED : EXIT_STOPPED;
}

json_t *json_number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_text(const char *text) {
    json_t *value = json_string(text);
    char *plain = value ? NULL : strdup(text);
    if (!plain)
        return value;
    for (char *at = plain; *at; at++)
        if ((unsigned char)*at > 127)
            *at = '?';
    value = json_string(plain);
    free(plain);
    return value;
}

void print_json(json_t *value) {
    if (json_dumpf(value, stdout, 0) == 0)
        putchar('\n');
    else
        complain("cannot print the summary");
    json_decref(value);
}
