/* What a kind of result file does for the writer. */
#ifndef QD_IO_COMMON_FORMAT_H
#define QD_IO_COMMON_FORMAT_H

#include "common/temp_file.h"
#include "system/selection.h"

#include <qdevs/writer.h>

/* `self` is `size` bytes that start as zeros. Those that return int give 0, or an errno. */
typedef struct qd_format {
    size_t size;
    int (*begin)(void *self, const qd_temp_file *temp_file, const qd_layout *layout,
                 const qd_writer_options *options);
    /* In the place of begin(), for a file that the temporary file holds: ESTALE unless it has all
     * that leads up to layout->bookmark. Unless the temporary file is read-only, it drops what
     * follows that. */
    int (*resume)(void *self, const qd_temp_file *temp_file, const qd_layout *layout,
                  const qd_writer_options *options);
    qd_bookmark (*bookmark)(const void *self); /* after a flush */
    int (*row)(void *self, double time, const double *values);
    int (*jump)(void *self, const qd_jump *jump);          /* may be NULL */
    int (*segment)(void *self, const qd_segment *segment); /* may be NULL */
    int (*flush)(void *self);
    int (*end)(void *self, const qd_summary *summary);
    void (*release)(void *self); /* at any stage */
    /* Passes on the rows that resume() has found. May be NULL. */
    qd_status (*recall)(const void *self, const qd_recorder *recorder, qd_error *error);
    int (*sample)(void *self, const qd_sample *sample); /* may be NULL */
} qd_format;

extern const qd_format qd_csv_format, qd_hdf5_format, qd_mat_format;

#endif
