/* One dataset of a table. */
#ifndef QD_IO_H5_FIELD_H
#define QD_IO_H5_FIELD_H

#include "h5/file.h"

#include <qdevs/system.h>

/* Whatever its type in the file, it is given doubles. */
typedef struct qd_h5_field {
    const char *name;
    hid_t type;
    bool is_verbatim; /* but for this: it is given the bytes of its type, in the room of doubles */
    int rank;         /* of one row's values */
    hsize_t extents[QD_MAX_RANK + 1];
    qd_h5_scale *scales[QD_MAX_RANK + 1];
    const qd_variable *variable;    /* that its attributes describe, or NULL */
    const char *unit, *coordinates; /* attributes, or NULL */
    /* An earlier field of the same type and shape, whose values this one is given too; or NULL.
     * They are then stored only there: see alias.h. */
    const struct qd_h5_field *original;

    /* Filled in by qd_h5_table_create(). */
    hobj_ref_t reference;
    size_t width;
    double *block;
    uint64_t sum;
} qd_h5_field;

#endif
