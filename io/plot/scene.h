/* The results that a figure shows, and what all views ask of them. */
#ifndef QD_IO_PLOT_SCENE_H
#define QD_IO_PLOT_SCENE_H

#include "plot/figure.h"

#include <qdevs/plot.h>

/* One of the results that are drawn together. */
typedef struct qd_plotted_result {
    const qd_result *result;
    const qd_contents *contents;
    qd_layout layout; /* of what is to be drawn */
    const char *name; /* what tells it from the others; NULL if it is alone */
    size_t index;
} qd_plotted_result;

typedef struct qd_scene {
    qd_figure figure;
    qd_plot_options options;
    qd_plotted_result *sources;
    size_t source_count;
    double start, stop, origin;
    qd_axis time;
    bool shows_reference;
} qd_scene;

/* Replays the scene's span of time, with about `rows` rows if fewer are stored. */
qd_status qd_scene_replay(const qd_scene *scene, const qd_plotted_result *source, double rows,
                          const qd_recorder *recorder, qd_error *error);

/* The name of the `index`th element of a selection, and the label of an axis that shows only it. */
const char *qd_scene_element(qd_scene *scene, const qd_selection *selection, uint32_t index);
const char *qd_scene_quantity(qd_scene *scene, const qd_variable *variable, const char *name);

/* Adds the reference's values of that element, if it has any, to a panel. */
void qd_scene_add_reference(qd_scene *scene, const qd_selection *selection, uint32_t index,
                            qd_panel *panel, size_t colour);

/* Gives each of the first few columns a panel over time. Refuses results that differ in them. */
qd_status qd_scene_add_panels(qd_scene *scene, qd_error *error);
/* A sentence for the figure's note if those are not all columns, or else nothing. */
const char *qd_scene_overflow(const qd_scene *scene);

/* Which of `count` equal bins of the axis of time holds `time`. */
size_t qd_scene_bin(const qd_scene *scene, double time, size_t count);

#endif
