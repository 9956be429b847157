/* The views of results. Each fills in a figure. */
#ifndef QD_IO_PLOT_VIEWS_H
#define QD_IO_PLOT_VIEWS_H

#include "plot/scene.h"

qd_status qd_view_time(qd_scene *scene, size_t most_panels, qd_error *error);
qd_status qd_view_phase(qd_scene *scene, qd_error *error);
qd_status qd_view_activity(qd_scene *scene, qd_error *error);
qd_status qd_view_spectrum(qd_scene *scene, qd_error *error);
qd_status qd_view_planes(qd_scene *scene, qd_error *error);
qd_status qd_view_ensemble(qd_scene *scene, qd_error *error);

#endif
