/* A run's settings with no default left open, and the times of its rows. */
#ifndef QD_BASE_SETTINGS_H
#define QD_BASE_SETTINGS_H

#include "math/ticks.h"

#include <qdevs/run.h>

enum {
    QD_RTOL_OVER_ATOL = 1000 /* by default */
};

/* The defaults of a model that has none of its own. */
static inline qd_settings qd_plain_settings(void) {
    return (qd_settings){.method = "auto", .rtol = QD_UNNAMED_RTOL, .atol = -1, .stop = 1};
}

static inline const char *qd_time_unit(const qd_settings *settings) {
    return settings && settings->time_unit && *settings->time_unit ? settings->time_unit : "s";
}

/* Divided as a decimal, so that 1e-6 by 1000 gives 1e-9. */
double qd_decimal_quotient(double dividend, int divisor);

double qd_default_atol(double rtol);

/* Fills in the defaults of `settings`, and refuses what makes no sense. */
qd_status qd_settings_complete(qd_settings *settings, qd_error *error);

typedef struct qd_grid {
    const qd_settings *settings;
    qd_ticks since_start, absolute;
    double duration;
    uint64_t row_count;
} qd_grid;

typedef struct qd_row_time {
    double since_start, absolute;
} qd_row_time;

/* Unless the settings list their own times, the last row is at the stop time. */
qd_grid qd_grid_make(const qd_settings *settings);
qd_row_time qd_grid_time(const qd_grid *grid, uint64_t row);

#endif
