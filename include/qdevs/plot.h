/* Pictures of results, drawn by gnuplot. A path ends in ".png", ".svg", ".pdf" or ".gif"; "-" has
 * gnuplot draw with characters on standard output. */
#ifndef QDEVS_PLOT_H
#define QDEVS_PLOT_H

#include <qdevs/compare.h>
#include <qdevs/fit.h>
#include <qdevs/result.h>

typedef enum qd_view {
    QD_VIEW_TIME,      /* a panel for each unit, and a heat map for each large array */
    QD_VIEW_LINES,     /* the same with a curve for each element of any array */
    QD_VIEW_HEAT,      /* the same with a heat map for any array */
    QD_VIEW_PHASE,     /* the second of two variables against the first */
    QD_VIEW_ACTIVITY,  /* when each state took its steps; for a result with exact segments */
    QD_VIEW_SPECTRUM,  /* the amplitude of each frequency */
    QD_VIEW_MAP,       /* arrays of two dimensions, at the last time */
    QD_VIEW_ANIMATION, /* the same over time, as ".gif" */
} qd_view;

/* All zeros is the default. */
typedef struct qd_plot_axis {
    const char *label;
    double low, high; /* unless both are 0; one that is infinite fits the curves */
    bool logarithmic;
} qd_plot_axis;

/* All zeros is the default. */
typedef struct qd_plot_options {
    qd_view view;
    const char *record;        /* as in qd_settings */
    double start, stop;        /* the times to show, unless both are 0 */
    const char *title;         /* by default the model's name; "" for none */
    const qd_table *reference; /* measurements, drawn as dots on the curves that they name */

    qd_plot_axis x;
    /* From the top panel down. Those that remain are like the last, but for its label. In a map
     * they describe the colours. */
    const qd_plot_axis *y;
    size_t y_count;
    const char *panels;   /* "a,b;c": the variables of each, in the place of `record` */
    double width, height; /* in centimetres */
} qd_plot_options;

/* Refuses options that no plot can have. */
QD_API qd_status qd_plot_check_options(const qd_plot_options *options, qd_error *error);

/* Refuses a path that no plot can have: worth knowing before a long run. */
QD_API qd_status qd_plot_check_path(const char *path, qd_error *error);

/* Draws one result, or several over each other. A sweep is drawn as its median within bands, or
 * with a curve for each case if those are few.
 * `options` may be NULL. */
QD_API qd_status qd_plot(const qd_result *const *results, size_t count, const char *path,
                         const qd_plot_options *options, qd_error *error);

/* A work-precision diagram beside the trajectories and their errors. `title` may be NULL. */
QD_API qd_status qd_plot_comparison(const qd_comparison *comparison, const char *title,
                                    const char *path, qd_error *error);

/* The best fit on the measurements, with their residuals. `options` may be NULL. Its view, record,
 * times and reference do not apply. */
QD_API qd_status qd_plot_fit(const qd_fit_result *fit, const char *path,
                             const qd_plot_options *options, qd_error *error);

#endif
