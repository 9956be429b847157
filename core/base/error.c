#include "base/error.h"

#include <stdio.h>

qd_status qd_vfail(qd_error *error, qd_status status, const char *format, va_list arguments) {
    if (error) {
        /* A copy, so that the new message may quote the old one. */
        qd_error failure = {.status = status};
        (void)vsnprintf(failure.message, sizeof failure.message, format, arguments);
        *error = failure;
    }
    return status;
}

qd_status qd_fail(qd_error *error, qd_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    qd_vfail(error, status, format, arguments);
    va_end(arguments);
    return status;
}
