/* The files of a run: its result and, where a plot needs more than that holds, a scratch one. */
#ifndef QD_CLI_OUTPUTS_H
#define QD_CLI_OUTPUTS_H

#include "job.h"
#include "names.h"

typedef struct outputs {
    file_name result, folder, scratch; /* the last two are empty without a scratch file */
    qd_writer *writers[2];
    size_t count;
} outputs;

/* They are to be freed after a failure too. */
qd_status open_outputs(const options *given, outputs *files, qd_error *error);
qd_recorder outputs_recorder(outputs *files);
void tick_outputs(outputs *files);
void free_outputs(outputs *files);

#endif
