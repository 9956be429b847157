/* Reading attributes and parts of datasets, and the sums that guard them. */
#ifndef QD_IO_H5_READ_H
#define QD_IO_H5_READ_H

#include "base/arena.h"

#include <hdf5.h>
#include <qdevs/system.h>

/* False if the attribute is missing or is not `count` values of that kind. */
bool qd_h5_get(hid_t owner, const char *name, hid_t type, void *values, size_t count);
bool qd_h5_get_count(hid_t owner, const char *name, uint64_t *value);

/* Empty if it is missing. */
const char *qd_h5_get_text(hid_t owner, const char *name, qd_arena *arena);

/* A part of a dataset, as doubles: `count` places from `start` on its first `rank` axes, and all of
 * the others. False unless that comes to `size` values. */
typedef struct qd_h5_slab {
    int rank;
    hsize_t start[QD_MAX_RANK + 2], count[QD_MAX_RANK + 2];
} qd_h5_slab;

bool qd_h5_read(hid_t dataset, const qd_h5_slab *slab, double *values, size_t size);

/* Returns the rank, which is negative after a failure. */
int qd_h5_shape(hid_t dataset, hsize_t *shape);
size_t qd_h5_row_width(hid_t dataset);

/* One value from each of `count` rows: that at `position` in the flattened row. */
bool qd_h5_read_column(hid_t dataset, size_t position, uint64_t first, size_t count,
                       double *values);

/* Adds values to a dataset's checksum. HDF5's own is a filter, which a kill would defeat. */
uint64_t qd_h5_add_to_sum(uint64_t sum, const double *values, size_t count);

/* Such a sum as a sweep keeps it for each run: a whole number that a double can hold. */
static inline double qd_h5_case_checksum(uint64_t sum) {
    return (double)(sum % ((UINT64_C(1) << 53) - 1));
}

/* Whether `sum` is that of the whole dataset. A killed run's has none to differ from. */
bool qd_h5_has_sum(hid_t dataset, uint64_t sum);

#endif
