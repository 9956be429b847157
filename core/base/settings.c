#include "base/settings.h"

#include "base/error.h"

#include <assert.h>
#include <math.h>

#define DEFAULT_RTOL 1e-6 /* the usual default of Modelica tools */
#define FINEST_RTOL 1e-15 /* a few units in the last place */
/* Beyond these, round-off decides, or two runs that agree may still be nothing alike. */
#define FINEST_ACCURACY 1e-10
#define LOOSEST_ACCURACY 0.1
#define MOST_ROWS 1e10 /* more is surely a slip in the interval */

enum {
    DEFAULT_INTERVALS = 500,       /* as in other Modelica tools */
    DEFAULT_CHECKPOINT_PERIOD = 60 /* seconds: little to lose, and long beside a save */
};

double qd_decimal_quotient(double dividend, int divisor) {
    qd_ticks fraction = qd_ticks_make(0, dividend, 0);
    return fraction.period / (fraction.denominator * divisor);
}

double qd_default_atol(double rtol) {
    return qd_decimal_quotient(rtol, QD_RTOL_OVER_ATOL);
}

static qd_status check_tolerances(const qd_settings *settings, qd_error *error) {
    if (!(settings->rtol == 0 || (settings->rtol >= FINEST_RTOL && settings->rtol < 1)))
        return qd_fail(error, QD_REFUSED, "rtol must be 0, or from %g to below 1, not %g",
                       FINEST_RTOL, settings->rtol);
    if (!(settings->atol > 0 && isfinite(settings->atol)))
        return qd_fail(error, QD_REFUSED, "atol must be positive, not %g", settings->atol);
    if (!(settings->accuracy <= 0 ||
          (settings->accuracy >= FINEST_ACCURACY && settings->accuracy <= LOOSEST_ACCURACY)))
        return qd_fail(error, QD_REFUSED, "the accuracy must be from %g to %g, not %g",
                       FINEST_ACCURACY, LOOSEST_ACCURACY, settings->accuracy);
    return QD_OK;
}

static qd_status check_times(const qd_settings *settings, qd_error *error) {
    double duration = settings->stop - settings->start;
    if (!(duration >= 0 && isfinite(duration)))
        return qd_fail(error, QD_REFUSED,
                       "the stop time, %.12g, must not come before the start, %.12g",
                       settings->stop, settings->start);
    if (!(settings->interval > 0 && isfinite(settings->interval)))
        return qd_fail(error, QD_REFUSED, "the interval must be positive, not %g",
                       settings->interval);
    if (duration / settings->interval > MOST_ROWS)
        return qd_fail(error, QD_REFUSED, "an interval of %g gives more rows than the limit of %g",
                       settings->interval, MOST_ROWS);
    double earliest = settings->start;
    for (size_t i = 0; settings->times && i < settings->time_count; i++) {
        if (!(settings->times[i] >= earliest && settings->times[i] <= settings->stop))
            return qd_fail(error, QD_REFUSED,
                           "the time of row %zu, %.12g, is out of order or outside the run", i + 1,
                           settings->times[i]);
        earliest = settings->times[i];
    }
    return QD_OK;
}

qd_status qd_settings_complete(qd_settings *settings, qd_error *error) {
    if (!settings->method)
        settings->method = "auto";
    if (settings->rtol == QD_UNNAMED_RTOL)
        settings->rtol = DEFAULT_RTOL;
    if (settings->atol < 0)
        settings->atol = qd_default_atol(settings->rtol);
    if (settings->stop == settings->start) { /* so there is one row, whatever these are */
        settings->method = "dopri5";         /* which, unlike a quantizer, can do without a step */
        settings->interval = settings->interval == 0 ? 1 : settings->interval;
    }
    if (settings->interval == 0)
        settings->interval = qd_time_since(settings->stop, settings->start) / DEFAULT_INTERVALS;
    if (!(settings->checkpoint_period > 0))
        settings->checkpoint_period = DEFAULT_CHECKPOINT_PERIOD;
    QD_TRY(check_times(settings, error));
    return check_tolerances(settings, error);
}

qd_grid qd_grid_make(const qd_settings *settings) {
    assert(settings->interval > 0);
    qd_grid grid = {
        .settings = settings,
        .since_start = qd_ticks_make(0, settings->interval, 0),
        .absolute = qd_ticks_make(settings->start, settings->interval, 0),
        .duration = qd_time_since(settings->stop, settings->start),
        .row_count = settings->time_count,
    };
    /* A tick that misses the stop time by the round-off of the interval is the last row. */
    double near_end = grid.duration - 1e-6 * fmin(settings->interval, grid.duration);
    if (!settings->times)
        grid.row_count = qd_ticks_reaching(&grid.since_start, near_end) + 1;
    return grid;
}

qd_row_time qd_grid_time(const qd_grid *grid, uint64_t row) {
    assert(row < grid->row_count);
    const qd_settings *settings = grid->settings;
    if (settings->times)
        return (qd_row_time){qd_time_since(settings->times[row], settings->start),
                             settings->times[row]};
    if (row + 1 == grid->row_count)
        return (qd_row_time){grid->duration, settings->stop};
    return (qd_row_time){qd_tick(&grid->since_start, row), qd_tick(&grid->absolute, row)};
}
