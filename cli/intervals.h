/* The confidence intervals over the seeds of a sweep, as `sweep` and `summary` print them. */
#ifndef QD_CLI_INTERVALS_H
#define QD_CLI_INTERVALS_H

#include <jansson.h>
#include <qdevs/statistics.h>

typedef struct interval_request {
    const char *record;
    size_t most_columns, most_lines; /* the latter does not limit JSON */
    json_t *json;                    /* an object that gets them as "intervals"; NULL prints them */
} interval_request;

qd_status report_intervals(const qd_result *sweep, interval_request request, qd_error *error);

#endif
