#include "base/summary.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

void qd_add_slides(qd_sliding *sum, const qd_sliding *more) {
    uint64_t count = sum->count + more->count;
    if (more->count > 0 && (sum->count == 0 || more->from < sum->from))
        *sum = *more;
    sum->count = count;
}

void qd_summary_add(qd_summary *sum, const qd_summary *more) {
    sum->steps += more->steps;
    sum->evaluations += more->evaluations;
    sum->events += more->events;
    qd_add_slides(&sum->sliding, &more->sliding);
    if (!sum->farewell[0])
        memcpy(sum->farewell, more->farewell, sizeof sum->farewell);
    if (!sum->warning[0])
        memcpy(sum->warning, more->warning, sizeof sum->warning);
    if (!sum->note[0])
        memcpy(sum->note, more->note, sizeof sum->note);
    if (!sum->method[0]) {
        memcpy(sum->method, more->method, sizeof sum->method);
        memcpy(sum->reason, more->reason, sizeof sum->reason);
    }
}

void qd_summary_warn(qd_summary *summary, const char *format, ...) {
    qd_error doubt, both;
    va_list arguments;
    va_start(arguments, format);
    qd_vfail(&doubt, QD_OK, format, arguments);
    va_end(arguments);
    qd_fail(&both, QD_OK, "%s%s%s", doubt.message, summary->warning[0] ? ". Also: " : "",
            summary->warning);
    (void)snprintf(summary->warning, sizeof summary->warning, "%.*s",
                   (int)sizeof summary->warning - 1, both.message);
}

void qd_mark_unchecked(qd_accuracy *accuracy, const char *reason) {
    accuracy->estimate = accuracy->holds_until = NAN;
    qd_copy_text(accuracy->unchecked, sizeof accuracy->unchecked, reason);
}

void qd_copy_text(char *to, size_t capacity, const char *text) {
    size_t length = strnlen(text, capacity - 1);
    memcpy(to, text, length);
    to[length] = '\0';
}
