/* A bar on the terminal for long jobs, and their interruption. */
#ifndef QD_CLI_PROGRESS_H
#define QD_CLI_PROGRESS_H

#include <stdbool.h>

typedef struct progress {
    double started, next_drawing; /* on the wall clock */
    bool drawn;
} progress;

/* From here on, SIGINT and SIGTERM ask the job to end. A second Ctrl-C ends the process. */
progress start_progress(void);

/* `share` runs from 0 to 1. Returns false once the job has been interrupted. */
bool show_progress(progress *bar, double share);
void end_progress(progress *bar);

double wall_seconds(void);
double cpu_seconds(void); /* of the process and its finished children */

#endif
