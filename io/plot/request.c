#include "plot/request.h"

#include <math.h>

static const double points_a_centimetre = 72 / 2.54;
static const double least_width = 5, least_height = 3, longest_side = 100; /* in centimetres */

static qd_status check_axis(const qd_plot_axis *axis, qd_error *error) {
    if (!(axis->low <= axis->high) || (axis->low == axis->high && axis->low != 0))
        return qd_fail(error, QD_REFUSED, "the limits of an axis must rise, unlike %g to %g",
                       axis->low, axis->high);
    if (axis->logarithmic && axis->low != axis->high &&
        (axis->high <= 0 || (axis->low <= 0 && isfinite(axis->low))))
        return qd_fail(error, QD_REFUSED, "the limits of a logarithmic axis must be above 0");
    if (fmax(fabs(axis->low), fabs(axis->high)) > 1e300 && isfinite(axis->low) &&
        isfinite(axis->high))
        return qd_fail(error, QD_REFUSED, "the limits of an axis must be within 1e300");
    return QD_OK;
}

static bool is_in_range(double length, double least) {
    return length == 0 || (length >= least && length <= longest_side);
}

qd_status qd_plot_check_options(const qd_plot_options *options, qd_error *error) {
    QD_TRY(check_axis(&options->x, error));
    for (size_t i = 0; i < options->y_count; i++)
        QD_TRY(check_axis(&options->y[i], error));
    if (!is_in_range(options->width, least_width) || !is_in_range(options->height, least_height))
        return qd_fail(error, QD_REFUSED, "the size of a plot is from %g by %g cm to %g by %g cm",
                       least_width, least_height, longest_side, longest_side);
    if (options->panels && options->view != QD_VIEW_TIME && options->view != QD_VIEW_LINES)
        return qd_fail(error, QD_REFUSED, "panels can be chosen only for curves over time");
    return QD_OK;
}

static void apply(const qd_plot_axis *asked, qd_axis *axis) {
    axis->label = asked->label ? asked->label : axis->label;
    if (axis->is_time)
        return;
    axis->logarithmic |= asked->logarithmic;
    if (asked->low == asked->high)
        return;
    bool is_open = axis->low == axis->high;
    axis->low = isfinite(asked->low) || is_open ? asked->low : axis->low;
    axis->high = isfinite(asked->high) || is_open ? asked->high : axis->high;
}

static bool loses_values(const qd_panel *panel) {
    const qd_heat_map *image = &panel->image;
    for (size_t i = 0; image->scale.logarithmic && i < image->width * image->height; i++)
        if (image->cells[i] < 0)
            return true;
    for (const qd_curve *curve = panel->curves; curve; curve = curve->next)
        for (const qd_point *point = curve->points; point < curve->points + curve->count; point++)
            if ((panel->x.logarithmic && point->x < 0) || (panel->y.logarithmic && point->y < 0))
                return true;
    return false;
}

static qd_status apply_to_panels(qd_figure *figure, const qd_plot_options *options,
                                 qd_error *error) {
    size_t index = 0;
    qd_plot_axis y = {0};
    for (qd_panel *panel = figure->panels; panel < figure->panels + figure->panel_count; panel++) {
        if (panel->image.cells &&
            (options->x.logarithmic || (!panel->x.is_time && options->x.low != options->x.high)))
            return qd_fail(error, QD_REFUSED, "a map cannot have such an x axis; see --view lines");
        apply(&options->x, &panel->x);
        if (panel->is_auxiliary)
            continue;
        y.label = NULL;
        y = index < options->y_count ? options->y[index] : y;
        index++;
        apply(&y, panel->image.cells ? &panel->image.scale : &panel->y);
    }
    if (options->y_count > index)
        return qd_fail(error, QD_REFUSED, "%zu y axes are described, but the plot has %zu",
                       options->y_count, index);
    return QD_OK;
}

qd_status qd_apply_request(qd_figure *figure, const qd_plot_options *options, qd_error *error) {
    if (figure->arena.exhausted)
        return qd_out_of_memory(error);
    QD_TRY(apply_to_panels(figure, options, error));
    bool is_lossy = false;
    for (size_t i = 0; i < figure->panel_count; i++)
        is_lossy |= loses_values(&figure->panels[i]);
    if (is_lossy)
        figure->note = qd_figure_text(figure, "%s%sNegative values are left out.",
                                      figure->note ? figure->note : "", figure->note ? " " : "");
    figure->width = options->width > 0 ? options->width * points_a_centimetre : figure->width;
    figure->height = options->height * points_a_centimetre;
    return QD_OK;
}
