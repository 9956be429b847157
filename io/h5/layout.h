/* How a run's variables and settings appear in an HDF5 file. */
#ifndef QD_IO_H5_LAYOUT_H
#define QD_IO_H5_LAYOUT_H

#include "h5/table.h"
#include "h5/variable.h"

#include <qdevs/writer.h>

/* No identifier has a hyphen, so these cannot be the names of variables. */
#define QD_H5_EVENTS "event-log"
#define QD_H5_OMITS_JUMPS "omits_jumps" /* an attribute of the file */
#define QD_H5_SEGMENTS "exact-segments"
#define QD_H5_CHECKSUMS "run-checksums"
#define QD_H5_ELEMENTS "-element" /* after a variable's name, as is the next */
#define QD_H5_LAST "-last"
#define QD_H5_SAMPLES "-samples" /* after a prototype's name */

/* A member of a struct that is kept as an attribute of the root. */
typedef struct qd_h5_member {
    const char *name; /* NULL at the end of a table */
    enum {
        QD_H5_REAL,
        QD_H5_COUNT,
        QD_H5_TEXT
    } kind;
    size_t offset, size;
} qd_h5_member;

extern const qd_h5_member qd_h5_settings[], qd_h5_statistics[]; /* of qd_settings, qd_summary */

static inline hid_t qd_h5_member_type(const qd_h5_member *member) {
    return member->kind == QD_H5_REAL ? H5T_NATIVE_DOUBLE : H5T_NATIVE_UINT64;
}

void qd_h5_set_members(qd_h5 *h5, const qd_h5_member *members, const void *owner);

/* A name with `suffix` added, and with %XX for what HDF5 or netCDF would misread; and the way back,
 * which gives NULL if memory is out. */
const char *qd_h5_dataset_name(qd_h5 *h5, const char *name, const char *suffix);
const char *qd_h5_variable_name(const char *dataset_name, qd_arena *arena);

/* That of a prototype's group, for a reader. NULL if memory is out. */
const char *qd_h5_samples_name(const char *prototype, qd_arena *arena);

/* Gives `field` the name, type and attributes of a selection, and adds the dimensions of its array.
 */
void qd_h5_plan_variable(qd_h5 *h5, const qd_selection *selection, qd_h5_field *field);

/* Adds a dimension of its own, which counts from 1. */
void qd_h5_add_places(qd_h5 *h5, const char *name, uint32_t count, qd_h5_field *field);

/* A dimension `time` whose coordinates are all known. */
qd_h5_scale *qd_h5_time_scale(qd_h5 *h5, const double *times, size_t count, const char *unit);

/* Writes the model and the settings as attributes of the root. */
void qd_h5_describe_run(qd_h5 *h5, const qd_layout *layout, const qd_writer_options *options);

#endif
