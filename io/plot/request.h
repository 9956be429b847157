/* The limits, labels, scales and size that the user asks of a figure. */
#ifndef QD_IO_PLOT_REQUEST_H
#define QD_IO_PLOT_REQUEST_H

#include "plot/figure.h"

#include <qdevs/plot.h>

/* Once the figure is composed, with any axis of time as asked already. */
qd_status qd_apply_request(qd_figure *figure, const qd_plot_options *options, qd_error *error);

#endif
