/* What is spawned from a prototype, as a group with one table: a row for each sample. */
#ifndef QD_IO_H5_SAMPLES_H
#define QD_IO_H5_SAMPLES_H

#include "h5/table.h"

#include <qdevs/run.h>

/* The first fields of such a table. The first counts the samples of all prototypes together, which
 * keeps their order, and tells a resumed run how many of each came before its checkpoint. */
enum {
    QD_SAMPLE_SERIAL,
    QD_SAMPLE_TIME,
    QD_SAMPLE_INDIVIDUAL,
    QD_SAMPLE_KIND,
    QD_SAMPLE_FIELDS
};

extern const char *const qd_h5_sample_fields[QD_SAMPLE_FIELDS];

/* Makes the group if need be, and gives a table that is ready to be created or reopened. */
qd_h5_table qd_h5_plan_samples(qd_h5 *h5, const qd_layout *layout, size_t prototype);

/* `room` is for the values of all the fields. Returns the file's cause. */
int qd_h5_append_sample(qd_h5_table *table, uint64_t serial, const qd_sample *sample, double *room);

/* How many rows of a reopened table are among the first `count` samples of the run. */
uint64_t qd_h5_samples_among(const qd_h5_table *table, uint64_t count);

#endif
