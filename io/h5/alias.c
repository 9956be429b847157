#include "h5/alias.h"

#include "base/hash.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct candidates {
    const qd_selection *selections;
    const qd_h5_field *fields;
} candidates;

static bool is_repeated_by(const void *context, uint32_t earlier, const void *index) {
    const candidates *all = context;
    uint32_t later = *(const uint32_t *)index;
    const qd_h5_field *a = &all->fields[earlier], *b = &all->fields[later];
    return all->selections[earlier].trajectory == all->selections[later].trajectory &&
           a->type == b->type && a->rank == b->rank &&
           memcmp(a->extents, b->extents, (size_t)a->rank * sizeof *a->extents) == 0;
}

void qd_h5_find_originals(qd_h5 *h5, const qd_layout *layout, qd_h5_field *fields) {
    const candidates all = {layout->selections, fields};
    qd_hash_index index = {0};
    for (uint32_t i = 0; i < layout->selection_count && h5->cause == 0; i++) {
        uint64_t trajectory = layout->selections[i].trajectory;
        if (trajectory == 0)
            continue;
        uint32_t first =
            qd_hash_enter(&index, qd_hash_mix(0, trajectory), i, is_repeated_by, &all, &i);
        if (first == UINT32_MAX)
            qd_h5_fail(h5, ENOMEM);
        else if (first != i)
            fields[i].original = &fields[first];
    }
    free(index.cells);
}

/* A mapping takes the name of its source as a format, in which a percent sign is doubled. */
static const char *as_format(qd_h5 *h5, const char *name) {
    char *format = qd_h5_allocate(h5, 2 * strlen(name) + 1, 1);
    for (char *next = format; next && *name; name++) {
        *next++ = *name;
        if (*name == '%')
            *next++ = '%';
    }
    return format;
}

static char *from_format(char *format) {
    for (char *at = format; (at = strstr(at, "%%")); at++)
        memmove(at, at + 1, strlen(at));
    return format;
}

/* All the rows that there will be. */
static hid_t select_rows(qd_h5 *h5, const qd_h5_field *field) {
    hsize_t empty[H5S_MAX_RANK] = {0}, all[H5S_MAX_RANK] = {H5S_UNLIMITED};
    hsize_t start[H5S_MAX_RANK] = {0}, once[H5S_MAX_RANK] = {1};
    for (int axis = 1; axis <= field->rank; axis++) {
        empty[axis] = all[axis] = field->extents[axis - 1];
        once[axis] = 1;
    }
    hid_t space = H5Screate_simple(field->rank + 1, empty, all);
    qd_h5_check(h5, H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, once, all));
    return space;
}

hid_t qd_h5_create_alias(qd_h5 *h5, hid_t group, const qd_h5_field *field) {
    const char *same_file = ".", *source = as_format(h5, field->original->name);
    if (!source)
        return H5I_INVALID_HID;
    hid_t rows = select_rows(h5, field), creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    qd_h5_check(h5, H5Pset_virtual(creation, rows, same_file, source, rows));
    hid_t dataset = qd_h5_check(
        h5, H5Dcreate2(group, field->name, field->type, rows, H5P_DEFAULT, creation, H5P_DEFAULT));
    H5Pclose(creation);
    H5Sclose(rows);
    return dataset;
}

static const char *source_of(hid_t creation, qd_arena *arena) {
    ssize_t length = H5Pget_virtual_dsetname(creation, 0, NULL, 0);
    char *format = length > 0 ? QD_NEW(arena, char, (size_t)length + 1) : NULL;
    if (!format || H5Pget_virtual_dsetname(creation, 0, format, (size_t)length + 1) < 0)
        return NULL;
    return from_format(format);
}

const char *qd_h5_original_name(hid_t dataset, const char *name, qd_arena *arena) {
    hid_t creation = H5Dget_create_plist(dataset);
    const char *original = H5Pget_layout(creation) == H5D_VIRTUAL
                               ? source_of(creation, arena)
                               : qd_arena_text(arena, name, strlen(name));
    H5Pclose(creation);
    return original;
}
