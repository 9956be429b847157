/* A user's choices, laid over a model's own settings. */
#include "choices.h"

#include "base/error.h"
#include "loader.h"

#include <limits.h>
#include <math.h>

qd_choices qd_no_choices(void) {
    return (qd_choices){
        .accuracy = NAN, .rtol = NAN, .atol = NAN, .start = NAN, .stop = NAN, .interval = NAN};
}

static void override(double *setting, double chosen) {
    if (!isnan(chosen))
        *setting = chosen;
}

void qd_keep_times_in_span(qd_settings *settings) {
    for (; settings->time_count > 0 && *settings->times < settings->start; settings->time_count--)
        settings->times++;
    while (settings->time_count > 0 && settings->times[settings->time_count - 1] > settings->stop)
        settings->time_count--;
}

static qd_status take_times(const qd_choices *choices, qd_settings *settings, qd_error *error) {
    if (!isnan(choices->interval))
        return qd_fail(error, QD_REFUSED, "give the rows either times or an interval, not both");
    settings->times = choices->times;
    settings->time_count = choices->time_count;
    double last = -INFINITY;
    for (size_t i = 0; i < choices->time_count; last = choices->times[i++])
        if (!isfinite(choices->times[i]) || choices->times[i] < last)
            return qd_fail(error, QD_REFUSED,
                           "the times must be finite and never fall, but that of row %zu is %.12g",
                           i + 1, choices->times[i]);
    if (isnan(choices->stop) && last > settings->start)
        settings->stop = last;
    return QD_OK;
}

static qd_status choose_rows(const qd_choices *choices, qd_settings *settings, qd_error *error) {
    if (choices->times)
        QD_TRY(take_times(choices, settings, error));
    if (settings->times && (!isnan(choices->start) || !isnan(choices->stop)))
        qd_keep_times_in_span(settings);
    if (choices->times && settings->time_count == 0)
        return qd_fail(error, QD_REFUSED, "none of the times is from t = %.12g to %.12g",
                       settings->start, settings->stop);
    if (settings->time_count == 0 || !isnan(choices->interval))
        settings->times = NULL;
    return QD_OK;
}

qd_status qd_choose_settings(const qd_loader *loader, const qd_system *system,
                             const qd_choices *choices, qd_settings *settings, qd_error *error) {
    *settings = qd_default_settings(system);
    settings->edition += qd_loader_edition(loader);
    override(&settings->accuracy, choices->accuracy);
    override(&settings->rtol, choices->rtol);
    override(&settings->atol, choices->atol);
    override(&settings->start, choices->start);
    override(&settings->stop, choices->stop);
    override(&settings->interval, choices->interval);
    if (choices->method)
        settings->method = choices->method;
    if (choices->record)
        settings->record = choices->record;
    if (choices->inputs)
        settings->inputs = choices->inputs;
    if (choices->has_seed)
        settings->seed = choices->seed;
    if (choices->threads > 0)
        settings->threads = choices->threads < UINT_MAX ? (unsigned)choices->threads : UINT_MAX;
    return choose_rows(choices, settings, error);
}
