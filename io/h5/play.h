/* Reading the tables of a result file, a block at a time. */
#ifndef QD_IO_H5_PLAY_H
#define QD_IO_H5_PLAY_H

#include "h5/result.h"

/* The layout of the stored variables that `record` names. It lives in `arena`. The second is for
 * those who read only rows, and refuses a list that names nothing but what was spawned. */
qd_status qd_result_select_with_samples(const qd_result *result, const char *record,
                                        qd_arena *arena, qd_layout *layout, qd_error *error);
qd_status qd_result_select(const qd_result *result, const char *record, qd_arena *arena,
                           qd_layout *layout, qd_error *error);

/* Of a result that has rows. */
qd_status qd_result_last_time(const qd_result *result, double *time, qd_error *error);

/* Calls the recorder's row(), jump(), segment() and sample() for those columns, in order of time.
 * It ends after the first row at or past `until`. */
qd_status qd_result_play(const qd_result *result, const qd_layout *layout, uint64_t run,
                         double until, const qd_recorder *recorder, qd_error *error);

#endif
