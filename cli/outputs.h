/* The files of a run: its result and, where a plot needs more than that holds, a scratch one. */
#ifndef QD_CLI_OUTPUTS_H
#define QD_CLI_OUTPUTS_H

#include "job.h"
#include "names.h"

typedef struct outputs {
    file_name result, folder, scratch; /* the last two are empty without a scratch file */
    qd_writer *writers[2];
    size_t count;
    bool is_open;      /* between the recorder's begin() and end() */
    bool has_ranks;    /* so a run that does not answer may have lost one */
    qd_summary so_far; /* what the rows tell, for a run that cannot end them itself */
} outputs;

/* They are to be freed after a failure too. */
qd_status open_outputs(const options *given, outputs *files, qd_error *error);

/* It passes the run to each file, and lets the watchdog of interrupt.h close them at any time. */
qd_recorder outputs_recorder(outputs *files);
void tick_outputs(outputs *files);
void free_outputs(outputs *files);

#endif
