/* Dates as ISO 8601 writes them, in which a day cannot be taken for a month. */
#ifndef QD_IO_DATE_H
#define QD_IO_DATE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct qd_date {
    int64_t seconds; /* since 1970 */
    double fraction;
} qd_date;

/* From "2024-01-31" to "2024-01-31T18:00:00.25+01:00". One without a zone is taken as UTC. */
bool qd_read_date(const char *text, qd_date *date);

typedef struct qd_date_string {
    char text[sizeof "2024-01-31 18:00:00"];
} qd_date_string;

/* In UTC. Empty unless the year has four digits. */
qd_date_string qd_date_text(int64_t seconds);

#endif
