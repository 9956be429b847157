/* The model and the settings that the options describe. */
#ifndef QD_CLI_JOB_H
#define QD_CLI_JOB_H

#include "options.h"

#include <qdevs/load.h>
#include <qdevs/table.h>
#include <qdevs/writer.h>

typedef struct job {
    const options *given;
    qd_loader *loader;
    qd_system *system;
    qd_table *inputs, *reference, *times;
    qd_settings settings;
} job;

/* The job is to be freed after a failure too. */
qd_status load_job(const options *given, job *loaded, qd_error *error);
void free_job(job *loaded);

/* Prints the note of a table that has just been read, and gives `settings` its first date. Either
 * may be NULL. */
void note_table(const char *path, const qd_table *table, qd_settings *settings);

/* Refuses tables whose dates count from different times. */
qd_status check_same_start(const char *inputs_path, const qd_table *inputs, const char *path,
                           const qd_table *measurements, qd_error *error);

/* Tells the user of inputs that nothing feeds, other than those that a sweep has `varied`, and if
 * the run reaches beyond the table of inputs, or by default not as far. */
void note_inputs(const job *loaded, const qd_assignment *varied, size_t count);

const char *job_name(const job *loaded);

qd_choices choices_of(const options *given); /* but for its tables */
qd_modelica_options reading_options(const options *given);
qd_writer_options writer_options(const options *given);

#endif
