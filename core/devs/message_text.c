#include "devs/message_text.h"

#include "devs/numbers.h"
#include "devs/ports.h"

#include <inttypes.h>
#include <math.h>
#include <qdevs/discrete.h>
#include <qdevs/hybrid.h>
#include <string.h>

enum {
    MOST_BYTES = 16 /* that are shown of a type which is not known */
};

static void write_job(FILE *file, const qd_job *job, double start) {
    (void)fprintf(file, "job %" PRIu64 " (born %.10g", job->number, start + job->born);
    if (job->value != 0)
        (void)fprintf(file, ", value %.10g", job->value);
    if (job->priority != 0)
        (void)fprintf(file, ", priority %d", job->priority);
    if (job->kind != 0)
        (void)fprintf(file, ", kind %" PRIu32, job->kind);
    (void)fputc(')', file);
}

static void write_trajectory(FILE *file, const qd_trajectory *trajectory, double start) {
    const double *coefficients = trajectory->coefficients;
    double origin = start + trajectory->origin;
    bool varies = false;
    (void)fprintf(file, "%.10g", coefficients[0]);
    for (int k = 1; k <= QD_MAX_DEGREE; k++) {
        if (coefficients[k] == 0)
            continue;
        varies = true;
        (void)fprintf(file, " %c %.6g s", coefficients[k] < 0 ? '-' : '+', fabs(coefficients[k]));
        if (k > 1)
            (void)fprintf(file, "^%d", k);
    }
    if (varies)
        (void)fprintf(file, " (s = t %c %.10g)", origin < 0 ? '+' : '-', fabs(origin));
    if (trajectory->expiry < INFINITY)
        (void)fprintf(file, " until %.10g", start + trajectory->expiry);
}

static void write_number(FILE *file, const void *value, qd_arithmetic type, size_t size) {
    long double number = qd_read_number(value, type, size);
    if (type == QD_BOOL_TYPE)
        (void)fputs(number != 0 ? "true" : "false", file);
    else if (type == QD_FLOATING_TYPE)
        (void)fprintf(file, "%.*Lg", size == sizeof(float) ? 7 : 10, number);
    else
        (void)fprintf(file, "%.0Lf", number);
}

static void write_bytes(FILE *file, const qd_port *port, const unsigned char *bytes) {
    (void)fprintf(file, "%s ", port->type);
    for (size_t i = 0; i < port->size && i < MOST_BYTES; i++)
        (void)fprintf(file, "%02x", bytes[i]);
    (void)fputs(port->size > MOST_BYTES ? "..." : "", file);
}

void qd_write_message(FILE *file, const qd_port *port, uint32_t element, const void *value,
                      double start) {
    (void)fputs(port->name, file);
    if (port->count > 0)
        (void)fprintf(file, "[%u]", element);
    if (port->size == 0)
        return;
    (void)fputs(" = ", file);
    unsigned content = qd_content_of(port);
    if (content == QD_TRAJECTORY_CONTENT)
        write_trajectory(file, value, start);
    else if (content != QD_NOT_ARITHMETIC)
        write_number(file, value, (qd_arithmetic)content, port->size);
    else if (port->size == sizeof(qd_job) && strcmp(port->type, "qd_job") == 0)
        write_job(file, value, start);
    else
        write_bytes(file, port, value);
}
