/* Writing an HDF5 file by the conventions of netCDF-4. The first failure is kept and later calls
 * do no harm, so one check serves a whole series of them. */
#ifndef QD_IO_H5_FILE_H
#define QD_IO_H5_FILE_H

#include "base/arena.h"
#include "base/vector.h"
#include "common/temp_file.h"

#include <hdf5.h>
#include <stdint.h>

enum {
    QD_FORMAT_VERSION = 2,
    QD_H5_DATASETS_A_FLUSH = 64, /* the most that may change between two */
};

/* A dimension: a dataset of coordinates, and the axes of other datasets that run along it. */
typedef struct qd_h5_scale {
    hid_t dataset;
    hobj_ref_t reference;
    QD_VECTOR(struct qd_h5_user) users;
    struct qd_h5_scale *next;
} qd_h5_scale;

/* All zeros is a closed file. Closing it closes its groups and datasets too. */
typedef struct qd_h5 {
    hid_t file, driver;
    const qd_temp_file *temp_file;
    off_t sent; /* to the disk */
    qd_arena arena;
    qd_h5_scale *scales;
    int cause; /* the errno of the first failure */
} qd_h5;

/* Keeps HDF5 from printing, on this thread, and from touching a failed file at exit. For that it
 * must come before any other call of HDF5. */
void qd_h5_silence(void);

/* Also writes the attributes that say which format and program it is. */
void qd_h5_create(qd_h5 *h5, const qd_temp_file *temp_file);
void qd_h5_reopen(qd_h5 *h5, const qd_temp_file *temp_file);

int qd_h5_flush(qd_h5 *h5);
int qd_h5_close(qd_h5 *h5);

/* Notes a failure, and returns the cause of the first. */
int qd_h5_fail(qd_h5 *h5, int cause);

/* Notes the failure of an HDF5 call, and passes its result on. */
hid_t qd_h5_check(qd_h5 *h5, hid_t result);

/* Zeroed memory that lasts until the file is closed, or NULL. */
void *qd_h5_allocate(qd_h5 *h5, size_t count, size_t size);

/* Attributes. Numbers may be set again; texts that are NULL or empty are left out. */
void qd_h5_set_text(qd_h5 *h5, hid_t owner, const char *name, const char *text);
void qd_h5_set_real(qd_h5 *h5, hid_t owner, const char *name, double value);
void qd_h5_set_count(qd_h5 *h5, hid_t owner, const char *name, uint64_t value);
void qd_h5_set_list(qd_h5 *h5, hid_t owner, const char *name, const uint32_t *items, size_t count);
void qd_h5_unset(qd_h5 *h5, hid_t owner, const char *name);

/* How to write or read blocks of rows. To be closed by the caller. */
hid_t qd_h5_transfer_list(size_t row_width);

hid_t qd_h5_text_type(void);                    /* to be closed by the caller */
hid_t qd_h5_group(qd_h5 *h5, const char *name); /* made if need be */

/* Datasets that are written at once. */
hid_t qd_h5_matrix(qd_h5 *h5, const char *name, const double *items, size_t rows, size_t columns);
hid_t qd_h5_vector(qd_h5 *h5, hid_t parent, const char *name, hid_t type, const void *items,
                   size_t count);
hid_t qd_h5_texts(qd_h5 *h5, hid_t parent, const char *name, const char *const *texts,
                  size_t count);

hobj_ref_t qd_h5_reference(qd_h5 *h5, hid_t parent, const char *name);

/* Makes a dimension of a dataset. NULL if memory is out. */
qd_h5_scale *qd_h5_make_scale(qd_h5 *h5, hid_t dataset, const char *name);
qd_h5_scale *qd_h5_find_scale(qd_h5 *h5, const char *name); /* of those made since opening */
void qd_h5_attach(qd_h5 *h5, hid_t dataset, qd_h5_scale *const *scales, int rank);

/* To be called once every dataset is attached. */
void qd_h5_finish_scales(qd_h5 *h5);

#endif
