#include "plot/calendar.h"

#include "base/vector.h"
#include "date.h"

#include <math.h>
#include <time.h>

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    MONTH = 2629746, /* on average */
    YEAR = 12 * MONTH,
    FIRST_MONDAY = 4 * DAY, /* of 1970 */
};

/* A part of "2024-01-31 18:00:00". */
typedef struct excerpt {
    int first, length;
} excerpt;

static const struct {
    int unit, counts[5];
    excerpt shown;
} steps[] = {{1, {1, 2, 5, 15, 30}, {11, 8}},   {MINUTE, {1, 2, 5, 15, 30}, {11, 5}},
             {HOUR, {1, 2, 3, 6, 12}, {11, 5}}, {DAY, {1, 2, 2, 7, 14}, {5, 5}},
             {MONTH, {1, 2, 3, 3, 6}, {0, 7}},  {YEAR, {1, 2, 5, 20, 500}, {0, 4}}};
static const excerpt at_midnight = {5, 5};

/* The first multiple of `step` from `date` on. Steps of months follow the calendar. */
static time_t round_up(time_t date, time_t step) {
    if (step < MONTH) {
        time_t rest = (FIRST_MONDAY - date) % step;
        return date + (rest < 0 ? rest + step : rest);
    }
    struct tm fields;
    gmtime_r(&(time_t){date - 1}, &fields);
    int count = (int)(step / MONTH), months = 12 * (fields.tm_year + 1900) + fields.tm_mon;
    months += count - months % count;
    return timegm(&(struct tm){.tm_year = months / 12 - 1900, .tm_mon = months % 12, .tm_mday = 1});
}

static time_t choose_step(double least, excerpt *shown) {
    time_t step = 0;
    for (size_t i = 0; i < QD_COUNT(steps); i++)
        for (size_t k = 0; k < QD_COUNT(steps->counts) && (step == 0 || (double)step < least);
             k++) {
            step = (time_t)steps[i].unit * steps[i].counts[k];
            *shown = steps[i].shown;
        }
    return step;
}

size_t qd_date_ticks(const qd_axis *axis, int most, qd_tick_mark *ticks) {
    double first = axis->date + axis->low * axis->seconds_a_unit;
    double last = axis->date + axis->high * axis->seconds_a_unit;
    excerpt shown = {0};
    time_t step = choose_step((last - first) / most, &shown);
    size_t count = 0;
    for (time_t date = round_up((time_t)ceil(first), step);
         (double)date <= last && count < QD_MAX_TICKS; date = round_up(date + 1, step)) {
        qd_tick_mark *tick = &ticks[count++];
        tick->at = ((double)date - axis->date) / axis->seconds_a_unit;
        excerpt part = step < DAY && date % DAY == 0 ? at_midnight : shown;
        qd_date_string whole = qd_date_text(date);
        (void)snprintf(tick->label, sizeof tick->label, "%.*s", part.length,
                       whole.text + part.first);
    }
    return count;
}
