#include "h5/read.h"

#include "h5/file.h"

#include <string.h>

bool qd_h5_get(hid_t owner, const char *name, hid_t type, void *values, size_t count) {
    if (H5Aexists(owner, name) <= 0)
        return false;
    hid_t attribute = H5Aopen(owner, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    bool read = H5Sget_simple_extent_npoints(space) == (hssize_t)count &&
                H5Aread(attribute, type, values) >= 0;
    H5Sclose(space);
    H5Aclose(attribute);
    return read;
}

bool qd_h5_get_count(hid_t owner, const char *name, uint64_t *value) {
    return qd_h5_get(owner, name, H5T_NATIVE_UINT64, value, 1);
}

const char *qd_h5_get_text(hid_t owner, const char *name, qd_arena *arena) {
    hid_t type = qd_h5_text_type();
    char *text = NULL;
    const char *copy = NULL;
    if (qd_h5_get(owner, name, type, &text, 1) && text)
        copy = qd_arena_text(arena, text, strlen(text));
    H5free_memory(text);
    H5Tclose(type);
    return copy ? copy : "";
}

int qd_h5_shape(hid_t dataset, hsize_t *shape) {
    hid_t space = H5Dget_space(dataset);
    int rank = H5Sget_simple_extent_dims(space, shape, NULL);
    H5Sclose(space);
    return rank;
}

size_t qd_h5_row_width(hid_t dataset) {
    hsize_t shape[H5S_MAX_RANK];
    size_t width = 1;
    for (int axis = qd_h5_shape(dataset, shape) - 1; axis > 0; axis--)
        width *= shape[axis];
    return width;
}

bool qd_h5_read(hid_t dataset, const qd_h5_slab *slab, double *values, size_t size) {
    hsize_t start[H5S_MAX_RANK] = {0}, count[H5S_MAX_RANK];
    int rank = qd_h5_shape(dataset, count);
    if (rank < slab->rank)
        return false;
    memcpy(start, slab->start, (size_t)slab->rank * sizeof *start);
    memcpy(count, slab->count, (size_t)slab->rank * sizeof *count);
    hid_t source = H5Dget_space(dataset), target = H5Screate_simple(rank, count, NULL);
    hid_t transfer = qd_h5_transfer_list(rank > 0 && count[0] > 0 ? size / count[0] : size);
    bool read = H5Sget_simple_extent_npoints(target) == (hssize_t)size &&
                H5Sselect_hyperslab(source, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
                H5Dread(dataset, H5T_NATIVE_DOUBLE, target, source, transfer, values) >= 0;
    H5Pclose(transfer);
    H5Sclose(source);
    H5Sclose(target);
    return read;
}

bool qd_h5_read_column(hid_t dataset, size_t position, uint64_t first, size_t count,
                       double *values) {
    hsize_t shape[H5S_MAX_RANK];
    qd_h5_slab slab = {qd_h5_shape(dataset, shape), {first}, {count}};
    if (slab.rank < 1 || slab.rank > (int)QD_COUNT(slab.start))
        return false;
    for (int axis = slab.rank - 1; axis > 0 && shape[axis] > 0; position /= shape[axis--]) {
        slab.start[axis] = position % shape[axis];
        slab.count[axis] = 1;
    }
    return qd_h5_read(dataset, &slab, values, count);
}

uint64_t qd_h5_add_to_sum(uint64_t sum, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double value = values[i] + 0.0; /* an integer keeps no sign of zero */
        uint64_t bits = 0;
        memcpy(&bits, &value, sizeof bits);
        sum += bits;
    }
    return sum;
}

bool qd_h5_has_sum(hid_t dataset, uint64_t sum) {
    uint64_t stored = 0;
    return !qd_h5_get_count(dataset, "checksum", &stored) || stored == sum;
}
