#include "plot/figure.h"

#include "base/units.h"
#include "common/number.h"
#include "date.h"

#include <math.h>
#include <string.h>

const char *qd_figure_text(qd_figure *figure, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *copy = qd_arena_text(&figure->arena, text, strlen(text));
    return copy ? copy : "";
}

qd_curve *qd_figure_add_curve(qd_figure *figure, qd_panel *panel, size_t capacity) {
    qd_curve *curve = QD_NEW(&figure->arena, qd_curve, 1);
    qd_point *points = QD_NEW(&figure->arena, qd_point, capacity);
    if (!curve || !points)
        return NULL;
    *curve = (qd_curve){.colour = panel->curve_count++, .points = points};
    *(panel->curves ? &panel->last_curve->next : &panel->curves) = curve;
    return panel->last_curve = curve;
}

const char *qd_figure_quantity(qd_figure *figure, const char *name, const char *unit) {
    if (!*unit)
        return qd_figure_text(figure, "%s", name);
    return qd_figure_text(figure, "%s%s(%s)", name, *name ? " " : "", unit);
}

/* Dates are for spans of some seconds at least, up to the year 9999. */
static bool show_dates(qd_figure *figure, qd_time_span span, double origin, qd_axis *axis) {
    const double least_seconds = 5, last_date = 2.5e11;
    qd_unit unit;
    if (span.first_date == 0 || axis->logarithmic || !qd_read_unit(span.unit, &unit))
        return false;
    double seconds = (double)unit.factor, first = span.first_date + span.start * seconds;
    double length = (axis->high - axis->low) * seconds;
    if (!(length >= least_seconds && fabs(first) + length < last_date))
        return false;
    axis->label = qd_figure_text(figure, "date, from %.10s", qd_date_text((int64_t)first).text);
    axis->date = span.first_date + origin * seconds;
    axis->seconds_a_unit = seconds;
    return true;
}

qd_axis qd_figure_time_axis(qd_figure *figure, qd_time_span span, double *origin) {
    const qd_plot_axis *asked = &span.asked;
    if (asked->low != asked->high) {
        span.start = isfinite(asked->low) ? asked->low : span.start;
        span.stop = isfinite(asked->high) ? asked->high : span.stop;
    }
    double length = span.stop > span.start ? span.stop - span.start : 1;
    *origin = fabs(span.start) > 1e3 * length && !asked->logarithmic ? span.start : 0;
    qd_axis axis = {qd_figure_quantity(figure, "time", span.unit), span.start - *origin,
                    span.start - *origin + length, asked->logarithmic, .is_time = true};
    if (!show_dates(figure, span, *origin, &axis) && *origin != 0)
        axis.label = qd_figure_text(figure, "time since %s (%s)", qd_number_text(span.start).text,
                                    span.unit);
    return axis;
}

enum {
    FIRST,
    LOWEST,
    HIGHEST,
    LAST
};

qd_thinner qd_thinner_make(qd_curve *curve, const qd_axis *x) {
    double low = x->logarithmic ? log(x->low) : x->low,
           high = x->logarithmic ? log(x->high) : x->high;
    return (qd_thinner){curve, low, QD_THIN_COLUMNS / (high - low),
                        .is_logarithmic = x->logarithmic};
}

static void keep(qd_curve *curve, qd_point point) {
    const qd_point *end = curve->points + curve->count;
    bool repeats = curve->count > 0 && end[-1].x == point.x && end[-1].y == point.y;
    bool stays_level = curve->count > 1 && end[-2].y == point.y && end[-1].y == point.y;
    if (stays_level)
        curve->points[curve->count - 1] = point;
    else if (!repeats && curve->count < QD_THIN_CAPACITY)
        curve->points[curve->count++] = point;
}

void qd_thinner_finish(qd_thinner *thinner) {
    if (!thinner->started)
        return;
    keep(thinner->curve, thinner->kept[FIRST]);
    keep(thinner->curve, thinner->kept[thinner->highest_first ? HIGHEST : LOWEST]);
    keep(thinner->curve, thinner->kept[thinner->highest_first ? LOWEST : HIGHEST]);
    keep(thinner->curve, thinner->kept[LAST]);
    thinner->started = false;
}

/* What is beyond either end of the axis makes one column. */
static double end_of_column(const qd_thinner *thinner, double x) {
    double place = thinner->is_logarithmic ? log(x) : x;
    double column = fmax(floor((place - thinner->low) * thinner->columns_per_x), -1);
    double end =
        column < QD_THIN_COLUMNS ? thinner->low + (column + 1) / thinner->columns_per_x : INFINITY;
    return thinner->is_logarithmic ? exp(end) : end;
}

void qd_thinner_add(qd_thinner *thinner, qd_point point) {
    qd_point *kept = thinner->kept;
    if (!thinner->started || point.x > thinner->column_end) {
        qd_thinner_finish(thinner);
        thinner->column_end = end_of_column(thinner, point.x);
        thinner->started = true;
        kept[FIRST] = kept[LOWEST] = kept[HIGHEST] = point;
    } else if (point.y < kept[LOWEST].y || isnan(kept[LOWEST].y)) {
        kept[LOWEST] = point;
        kept[HIGHEST] = isnan(kept[HIGHEST].y) ? point : kept[HIGHEST];
        thinner->highest_first = true;
    } else if (point.y > kept[HIGHEST].y) {
        kept[HIGHEST] = point;
        thinner->highest_first = false;
    }
    kept[LAST] = point;
}
