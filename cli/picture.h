/* What `plot` and --plot share. */
#ifndef QD_CLI_PICTURE_H
#define QD_CLI_PICTURE_H

#include "job.h"

#include <qdevs/plot.h>

typedef struct picture {
    qd_plot_options options; /* which point to the axes below */
    qd_plot_axis y[12];
} picture;

/* Without --record and the times, which a run has applied already. */
qd_status picture_options(const options *given, picture *chosen, qd_error *error);

/* Refuses a faulty --plot or --view before a long job. */
qd_status check_picture(const options *given, qd_error *error);

/* `reference` names a file of measurements, or is NULL. */
qd_status draw_files(const char *const *files, size_t count, const char *reference,
                     const char *path, const qd_plot_options *chosen, qd_error *error);

/* Draws --plot, if it is given, from what a job has just written. Returns the job's exit code,
 * unless that is 0 and the plot fails. */
int draw_after(const job *done, const char *file, int code);

#endif
