/* Reading the samples of a result file, a block at a time, in the order in which the run gave them.
 */
#ifndef QD_IO_H5_SAMPLE_READER_H
#define QD_IO_H5_SAMPLE_READER_H

#include "h5/result.h"

typedef struct qd_sample_reader qd_sample_reader;

/* For the prototypes of `layout`. The reader lives in the arena. */
qd_status qd_open_samples(const qd_result *result, const qd_layout *layout, qd_arena *arena,
                          qd_sample_reader **reader, qd_error *error);

/* Passes on those that come before the row at this time, or with it. `reader` may be NULL. */
qd_status qd_play_samples(qd_sample_reader *reader, double time, bool includes_row,
                          const qd_recorder *recorder, qd_error *error);

#endif
