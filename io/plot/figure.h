/* A picture, described without regard to what draws it. */
#ifndef QD_IO_PLOT_FIGURE_H
#define QD_IO_PLOT_FIGURE_H

#include "base/arena.h"
#include "base/error.h"

#include <qdevs/plot.h>
#include <stdio.h>

enum {
    QD_MAX_PANELS = 12,
    QD_GREY = 10, /* among the colours */
};

typedef struct qd_point {
    double x, y; /* a line is broken at a y that is NaN */
} qd_point;

typedef struct qd_curve {
    const char *label; /* NULL: not in the key */
    const char *unit;  /* for a view that has yet to finish the label */
    enum {
        QD_LINE,
        QD_MARKED_LINE,
        QD_DOTS,
        QD_BAND /* a translucent polygon */
    } style;
    size_t colour, dash;
    qd_point *points;
    size_t count;
    struct qd_curve *next;
} qd_curve;

typedef struct qd_axis {
    const char *label;
    double low, high; /* if they are equal, it fits the curves, as does one that is infinite */
    bool logarithmic, whole;
    bool is_time;
    double date, seconds_a_unit; /* at 0, in seconds since 1970; the latter is 0 without dates */
} qd_axis;

/* Cells that fill their panel, from the bottom row up, and frame after frame. NaN is blank. */
typedef struct qd_heat_map {
    qd_axis scale; /* of the colours */
    size_t width, height;
    double *cells;
    const char **row_names; /* or NULL */
    bool shows_counts;
} qd_heat_map;

typedef struct qd_panel {
    int column; /* 0 or 1. The panels of a column are stacked and share their x axis. */
    qd_axis x, y;
    qd_curve *curves, *last_curve;
    size_t curve_count;
    qd_heat_map image; /* in the place of curves, if it has cells */
    double aspect;     /* its width over its height; 0: as there is room */
    bool is_auxiliary; /* as one of residuals is: what is asked of y axes passes it by */
} qd_panel;

/* All zeros is an empty figure. Everything in it lives in its arena. */
typedef struct qd_figure {
    qd_arena arena;
    const char *title, *note; /* above and below the panels, or NULL */
    qd_panel panels[QD_MAX_PANELS];
    size_t panel_count;
    double width, height;      /* in points; 0: as the panels need */
    size_t frame_count;        /* more than 1 in an animation */
    const char **frame_titles; /* in the place of its title */
} qd_figure;

/* When memory is out these give "" or NULL, and qd_figure_draw() reports it. */
QD_PRINTF(2, 3) const char *qd_figure_text(qd_figure *figure, const char *format, ...);
qd_curve *qd_figure_add_curve(qd_figure *figure, qd_panel *panel, size_t capacity);

/* "name (unit)", or the name alone. */
const char *qd_figure_quantity(qd_figure *figure, const char *name, const char *unit);

typedef struct qd_time_span {
    double start, stop; /* on a logarithmic axis, the former is above 0 */
    const char *unit;
    double first_date; /* as in qd_settings */
    qd_plot_axis asked;
} qd_time_span;

/* Its x is the time less `*origin`, which is 0 unless ticks would differ in late digits only. */
qd_axis qd_figure_time_axis(qd_figure *figure, qd_time_span span, double *origin);

/* Draws the figure if `status` is QD_OK, and frees it in any case. */
qd_status qd_figure_draw(qd_figure *figure, qd_status status, const char *path, qd_error *error);

/* Thins a curve whose x never decreases to four points for each column of pixels: the first, the
 * lowest, the highest and the last. The line through those covers the same pixels. */
typedef struct qd_thinner {
    qd_curve *curve;
    double low, columns_per_x, column_end;
    qd_point kept[4];
    bool is_logarithmic, highest_first, started;
} qd_thinner;

enum {
    QD_THIN_COLUMNS = 2000, /* more than a picture has pixels across */
    QD_THIN_CAPACITY = 4 * (QD_THIN_COLUMNS + 2),
};

qd_thinner qd_thinner_make(qd_curve *curve, const qd_axis *x);
void qd_thinner_add(qd_thinner *thinner, qd_point point);
void qd_thinner_finish(qd_thinner *thinner);

#endif
