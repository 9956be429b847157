#include "h5/file.h"

#include "h5/driver.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* An entry of a scale's REFERENCE_LIST. */
struct qd_h5_user {
    hobj_ref_t dataset;
    int dimension;
};

enum {
    MOST_ROOT_ATTRIBUTES = 100
};

static const unsigned in_order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;

void qd_h5_silence(void) {
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

int qd_h5_fail(qd_h5 *h5, int cause) {
    if (h5->cause == 0)
        h5->cause = cause;
    return h5->cause;
}

hid_t qd_h5_check(qd_h5 *h5, hid_t result) {
    if (result < 0)
        qd_h5_fail(h5, errno == ENOMEM ? ENOMEM : EIO);
    return result;
}

void *qd_h5_allocate(qd_h5 *h5, size_t count, size_t size) {
    void *memory = qd_arena_array(&h5->arena, count, size);
    if (!memory)
        qd_h5_fail(h5, ENOMEM);
    return memory;
}

/* Keeps HDF5's cache from growing with the run, yet large enough to hold what one flush changes. */
static void size_cache(qd_h5 *h5, hid_t access) {
    const size_t least = 1 << 18, for_a_dataset = 1 << 13;
    H5AC_cache_config_t config = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    qd_h5_check(h5, H5Pget_mdc_config(access, &config));
    config.set_initial_size = true;
    config.initial_size = config.min_size = config.max_size =
        least + for_a_dataset * QD_H5_DATASETS_A_FLUSH;
    qd_h5_check(h5, H5Pset_mdc_config(access, &config));
}

static hid_t make_access_list(qd_h5 *h5, const qd_temp_file *temp_file) {
    qd_h5_silence();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    h5->driver = qd_h5_check(h5, qd_h5_use_driver(access, &(qd_h5_target){temp_file, &h5->cause}));
    /* The format of 1.10 is only for virtual datasets, which need it. As the lower bound it would
     * mark a file as open, and readers refuse such a file after a kill. */
    qd_h5_check(h5, H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V110));
    qd_h5_check(h5, H5Pset_cache(access, 0, 0, 0, 1)); /* rows come in blocks already */
    size_cache(h5, access);
    h5->temp_file = temp_file;
    return access;
}

void qd_h5_create(qd_h5 *h5, const qd_temp_file *temp_file) {
    hid_t access = make_access_list(h5, temp_file), creation = H5Pcreate(H5P_FILE_CREATE);
    qd_h5_check(h5, H5Pset_link_creation_order(creation, in_order));
    qd_h5_check(h5, H5Pset_obj_track_times(creation, false));
    /* In the root's header, since adding one to an index takes writes that a kill could part. */
    qd_h5_check(h5, H5Pset_attr_phase_change(creation, MOST_ROOT_ATTRIBUTES, 0));
    if (h5->cause == 0)
        h5->file = qd_h5_check(h5, H5Fcreate(temp_file->partial, H5F_ACC_TRUNC, creation, access));
    H5Pclose(creation);
    H5Pclose(access);
    qd_h5_set_count(h5, h5->file, "format_version", QD_FORMAT_VERSION);
    qd_h5_set_text(h5, h5->file, "program", "qdevs");
    qd_h5_set_text(h5, h5->file, "program_version", QD_VERSION);
}

void qd_h5_reopen(qd_h5 *h5, const qd_temp_file *temp_file) {
    hid_t access = make_access_list(h5, temp_file);
    if (h5->cause == 0)
        h5->file = qd_h5_check(h5, H5Fopen(temp_file->partial,
                                           temp_file->is_read_only ? H5F_ACC_RDONLY : H5F_ACC_RDWR,
                                           access));
    H5Pclose(access);
}

int qd_h5_flush(qd_h5 *h5) {
    if (h5->cause == 0)
        qd_h5_check(h5, H5Fflush(h5->file, H5F_SCOPE_LOCAL));
    return h5->cause;
}

int qd_h5_close(qd_h5 *h5) {
    if (h5->file > 0)
        qd_h5_check(h5, H5Fclose(h5->file));
    if (h5->driver > 0)
        H5FDunregister(h5->driver);
    for (qd_h5_scale *scale = h5->scales; scale; scale = scale->next)
        free(scale->users.items);
    qd_arena_free(&h5->arena);
    *h5 = (qd_h5){.cause = h5->cause};
    return h5->cause;
}

/* A `count` of 0 stands for a scalar. */
static hid_t make_space(size_t count) {
    hsize_t extent = count;
    return count == 0 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &extent, NULL);
}

static void set(qd_h5 *h5, hid_t owner, const char *name, hid_t type, const void *items,
                size_t count) {
    if (h5->cause != 0)
        return;
    hid_t space = make_space(count);
    hid_t attribute = H5Aexists(owner, name) > 0
                          ? H5Aopen(owner, name, H5P_DEFAULT)
                          : H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    qd_h5_check(h5, H5Awrite(attribute, type, items));
    H5Aclose(attribute);
    H5Sclose(space);
}

void qd_h5_unset(qd_h5 *h5, hid_t owner, const char *name) {
    if (h5->cause == 0 && H5Aexists(owner, name) > 0)
        qd_h5_check(h5, H5Adelete(owner, name));
}

/* By default each call clears a mebibyte for converting types. HDF5 asks for room for one row. */
hid_t qd_h5_transfer_list(size_t row_width) {
    const size_t least_bytes = 1 << 15;
    hid_t list = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_buffer(list, least_bytes + row_width * sizeof(double), NULL, NULL);
    return list;
}

hid_t qd_h5_text_type(void) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

void qd_h5_set_text(qd_h5 *h5, hid_t owner, const char *name, const char *text) {
    if (!text || !*text)
        return;
    hid_t type = qd_h5_text_type();
    set(h5, owner, name, type, &text, 0);
    H5Tclose(type);
}

/* The only kind of text that the dimension scale convention takes. */
static void set_fixed_text(qd_h5 *h5, hid_t owner, const char *name, const char *text) {
    hid_t type = H5Tcopy(H5T_C_S1);
    qd_h5_check(h5, H5Tset_size(type, strlen(text) + 1));
    set(h5, owner, name, type, text, 0);
    H5Tclose(type);
}

void qd_h5_set_real(qd_h5 *h5, hid_t owner, const char *name, double value) {
    set(h5, owner, name, H5T_NATIVE_DOUBLE, &value, 0);
}

void qd_h5_set_count(qd_h5 *h5, hid_t owner, const char *name, uint64_t value) {
    set(h5, owner, name, H5T_NATIVE_UINT64, &value, 0);
}

void qd_h5_set_list(qd_h5 *h5, hid_t owner, const char *name, const uint32_t *items, size_t count) {
    set(h5, owner, name, H5T_NATIVE_UINT32, items, count);
}

hid_t qd_h5_group(qd_h5 *h5, const char *name) {
    if (H5Lexists(h5->file, name, H5P_DEFAULT) > 0)
        return qd_h5_check(h5, H5Gopen2(h5->file, name, H5P_DEFAULT));
    hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    qd_h5_check(h5, H5Pset_link_creation_order(creation, in_order));
    hid_t group = qd_h5_check(h5, H5Gcreate2(h5->file, name, H5P_DEFAULT, creation, H5P_DEFAULT));
    H5Pclose(creation);
    return group;
}

static hid_t write_array(qd_h5 *h5, hid_t parent, const char *name, hid_t type, const void *items,
                         int rank, const hsize_t *extents) {
    if (h5->cause != 0)
        return H5I_INVALID_HID;
    hid_t space = H5Screate_simple(rank, extents, NULL);
    hid_t dataset = H5Dcreate2(parent, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    qd_h5_check(h5, H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, items));
    H5Sclose(space);
    return dataset;
}

hid_t qd_h5_matrix(qd_h5 *h5, const char *name, const double *items, size_t rows, size_t columns) {
    return write_array(h5, h5->file, name, H5T_NATIVE_DOUBLE, items, 2, (hsize_t[]){rows, columns});
}

hid_t qd_h5_vector(qd_h5 *h5, hid_t parent, const char *name, hid_t type, const void *items,
                   size_t count) {
    return write_array(h5, parent, name, type, items, 1, (hsize_t[]){count});
}

hid_t qd_h5_texts(qd_h5 *h5, hid_t parent, const char *name, const char *const *texts,
                  size_t count) {
    hid_t type = qd_h5_text_type();
    hid_t dataset = qd_h5_vector(h5, parent, name, type, texts, count);
    H5Tclose(type);
    return dataset;
}

hobj_ref_t qd_h5_reference(qd_h5 *h5, hid_t parent, const char *name) {
    hobj_ref_t reference = 0;
    qd_h5_check(h5, H5Rcreate(&reference, parent, name, H5R_OBJECT, -1));
    return reference;
}

/* Scales are written here by their specification, since H5DSattach_scale() rewrites the whole list
 * of users at each call, which is quadratic in the number of variables. */

qd_h5_scale *qd_h5_make_scale(qd_h5 *h5, hid_t dataset, const char *name) {
    set_fixed_text(h5, dataset, "CLASS", "DIMENSION_SCALE");
    set_fixed_text(h5, dataset, "NAME", name);
    qd_h5_scale *scale = qd_h5_allocate(h5, 1, sizeof *scale);
    if (scale) {
        *scale = (qd_h5_scale){dataset, qd_h5_reference(h5, dataset, "."), .next = h5->scales};
        h5->scales = scale;
    }
    return scale;
}

qd_h5_scale *qd_h5_find_scale(qd_h5 *h5, const char *name) {
    hobj_ref_t reference = qd_h5_reference(h5, h5->file, name);
    qd_h5_scale *scale = h5->scales;
    while (scale && scale->reference != reference)
        scale = scale->next;
    return scale;
}

void qd_h5_attach(qd_h5 *h5, hid_t dataset, qd_h5_scale *const *scales, int rank) {
    hobj_ref_t reference = qd_h5_reference(h5, dataset, ".");
    hvl_t lists[H5S_MAX_RANK];
    for (int axis = 0; axis < rank && h5->cause == 0; axis++) {
        lists[axis] = (hvl_t){1, &scales[axis]->reference};
        if (!QD_PUSH(&scales[axis]->users, (struct qd_h5_user){reference, axis}))
            qd_h5_fail(h5, ENOMEM);
    }
    hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    set(h5, dataset, "DIMENSION_LIST", type, lists, (size_t)rank);
    H5Tclose(type);
}

void qd_h5_finish_scales(qd_h5 *h5) {
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(struct qd_h5_user));
    H5Tinsert(type, "dataset", offsetof(struct qd_h5_user, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(struct qd_h5_user, dimension), H5T_NATIVE_INT);
    for (const qd_h5_scale *scale = h5->scales; scale; scale = scale->next)
        if (scale->users.count > 0)
            set(h5, scale->dataset, "REFERENCE_LIST", type, scale->users.items, scale->users.count);
    H5Tclose(type);
}
