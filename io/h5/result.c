#include "h5/result.h"

#include "base/summary.h"
#include "base/vector.h"
#include "h5/alias.h"
#include "h5/driver.h"
#include "h5/layout.h"
#include "system/selection.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

qd_status qd_result_damaged(const qd_result *result, const char *what, qd_error *error) {
    if (result->arena.exhausted || result->cause == ENOMEM)
        return qd_out_of_memory(error);
    return qd_fail(error, QD_REFUSED, "%s is damaged: cannot read %s", result->contents.path, what);
}

static void read_settings(qd_result *result) {
    hid_t root = result->file;
    qd_settings *settings = &result->settings;
    qd_layout *layout = &result->contents.layout;
    layout->settings = settings;
    layout->model = qd_h5_get_text(root, "model", &result->arena);
    layout->hash = qd_h5_get_text(root, "model_hash", &result->arena);
    settings->method = qd_h5_get_text(root, "method", &result->arena);
    const char *record = qd_h5_get_text(root, "record", &result->arena);
    settings->record = *record ? record : NULL;
    settings->time_unit = qd_h5_get_text(result->times, "units", &result->arena);
    for (const qd_h5_member *member = qd_h5_settings; member->name; member++)
        qd_h5_get(root, member->name, qd_h5_member_type(member), (char *)settings + member->offset,
                  1);
}

static void read_summary(qd_result *result) {
    qd_summary *summary = &result->contents.summary;
    for (const qd_h5_member *member = qd_h5_statistics; member->name; member++) {
        char *target = (char *)summary + member->offset;
        if (member->kind == QD_H5_TEXT)
            (void)snprintf(target, member->size, "%s",
                           qd_h5_get_text(result->file, member->name, &result->arena));
        else
            qd_h5_get(result->file, member->name, qd_h5_member_type(member), target, 1);
    }
    if (summary->accuracy.runs == 0)
        qd_mark_unchecked(&summary->accuracy, "the file has no estimate");
    uint64_t complete = 0;
    summary->complete = qd_h5_get_count(result->file, "complete", &complete) && complete;
    summary->rows = result->contents.layout.row_count;
}

static bool read_extents(hid_t dataset, qd_variable *variable) {
    for (uint32_t rank = 1; rank <= QD_MAX_RANK && variable->rank == 0; rank++)
        if (qd_h5_get(dataset, "extents", H5T_NATIVE_UINT32, variable->extents, rank) &&
            qd_h5_get(dataset, "subscript_at", H5T_NATIVE_UINT32, variable->subscript_at, rank))
            variable->rank = rank;
    variable->size = 1;
    for (uint32_t axis = 0, earlier = 0; axis < variable->rank; axis++) {
        uint32_t at = variable->subscript_at[axis];
        if (at < earlier || at > strlen(variable->name) ||
            __builtin_mul_overflow(variable->size, variable->extents[axis], &variable->size))
            return false;
        earlier = at;
    }
    return variable->size > 0;
}

/* Of an array that was recorded in part. */
static bool read_elements(qd_result *result, const char *name, qd_selection *selection) {
    uint32_t *elements = QD_NEW(&result->arena, uint32_t, selection->count);
    double *positions = QD_NEW(&result->arena, double, selection->count);
    char scale[PATH_MAX];
    (void)snprintf(scale, sizeof scale, "%s" QD_H5_ELEMENTS, name);
    hid_t dataset = H5Dopen2(result->file, scale, H5P_DEFAULT);
    bool valid =
        elements && positions && qd_h5_read(dataset, &(qd_h5_slab){0}, positions, selection->count);
    H5Dclose(dataset);
    for (uint32_t i = 0; valid && i < selection->count; i++) {
        valid = positions[i] >= (i > 0 ? positions[i - 1] + 1 : 1) &&
                positions[i] <= selection->variable->size;
        elements[i] = valid ? (uint32_t)positions[i] - 1 : 0;
    }
    selection->elements = elements;
    return valid;
}

/* Which elements the dataset holds, by its shape. */
static bool read_selection(qd_result *result, hid_t dataset, const char *name,
                           qd_selection *selection) {
    const qd_variable *variable = selection->variable;
    hsize_t shape[H5S_MAX_RANK];
    int leading = result->contents.is_sweep ? 2 : 1, rank = qd_h5_shape(dataset, shape) - leading;
    if (rank == 1 && shape[leading] > 0 && shape[leading] < variable->size) {
        selection->count = (uint32_t)shape[leading];
        return read_elements(result, name, selection);
    }
    selection->count = variable->size;
    bool whole = rank == (int)variable->rank;
    for (int axis = 0; whole && axis < rank; axis++)
        whole = shape[leading + axis] == variable->extents[axis];
    return whole;
}

static qd_type type_of(hid_t dataset) {
    hid_t type = H5Dget_type(dataset);
    bool is_real = H5Tget_class(type) == H5T_FLOAT, is_byte = H5Tget_size(type) == 1;
    H5Tclose(type);
    if (is_real)
        return QD_REAL;
    return is_byte ? QD_BOOLEAN : QD_INTEGER;
}

static bool read_variable(qd_result *result, hid_t dataset, const char *name,
                          qd_variable *variable) {
    qd_arena *arena = &result->arena;
    *variable = (qd_variable){.name = qd_h5_variable_name(name, arena),
                              .unit = qd_h5_get_text(dataset, "units", arena),
                              .description = qd_h5_get_text(dataset, "long_name", arena),
                              .type = type_of(dataset),
                              .variability = QD_CONSTANT};
    if (!variable->name)
        return false;
    if (strcmp(variable->description, variable->name) == 0)
        variable->description = "";
    const char *variability = qd_h5_get_text(dataset, "variability", arena);
    for (; strcmp(variability, qd_h5_variabilities[variable->variability]) != 0;
         variable->variability++)
        if (variable->variability == QD_CONTINUOUS)
            return false;
    return read_extents(dataset, variable);
}

/* Goes on to the dataset that holds the values, so that its checksum guards an alias too. */
static bool read_storage(qd_result *result, hid_t dataset, const char *name, size_t index,
                         qd_selection *selection) {
    const char *stored = qd_h5_original_name(dataset, name, &result->arena);
    hobj_ref_t reference = 0;
    if (!stored || H5Rcreate(&reference, result->file, stored, H5R_OBJECT, -1) < 0)
        return false;
    result->dataset_names[index] = stored;
    selection->trajectory = reference;
    return true;
}

typedef struct survey {
    qd_result *result;
    size_t capacity;
    const char *prototype; /* whose group it is in, or NULL */
} survey;

/* A variable is a dataset that has a variability. */
static herr_t visit(hid_t group, const char *name, const H5L_info_t *link, void *context) {
    const survey *found = context;
    qd_result *result = found->result;
    if (link->type != H5L_TYPE_HARD)
        return 0;
    htri_t is_variable = H5Aexists_by_name(group, name, "variability", H5P_DEFAULT);
    size_t index = result->variable_count;
    if (is_variable <= 0 || index == found->capacity)
        return is_variable == 0 ? 0 : -1;
    hid_t dataset = H5Dopen2(group, name, H5P_DEFAULT);
    qd_selection *selection = &result->selections[index];
    selection->variable = &result->variables[index];
    bool read = read_variable(result, dataset, name, &result->variables[index]) &&
                (found->prototype ? (result->dataset_names[index] =
                                         qd_arena_string(&result->arena, name)) != NULL
                                  : read_storage(result, dataset, name, index, selection)) &&
                read_selection(result, dataset, name, selection);
    H5Dclose(dataset);
    if (!read)
        return -1;
    result->variables[result->variable_count++].prototype = found->prototype;
    result->contents.layout.column_count += selection->count;
    return 0;
}

/* Without room for variables yet, it only counts how many there may be. */
static herr_t visit_samples(hid_t root, const char *name, const H5L_info_t *link, void *context) {
    survey *found = context;
    const char *suffix = strrchr(name, '-');
    H5G_info_t group;
    if (link->type != H5L_TYPE_HARD || !suffix || strcmp(suffix, QD_H5_SAMPLES) != 0 ||
        H5Gget_info_by_name(root, name, &group, H5P_DEFAULT) < 0)
        return 0;
    if (!found->result->variables) {
        found->capacity += group.nlinks;
        return 0;
    }
    qd_arena *arena = &found->result->arena;
    const char *bare = qd_arena_text(arena, name, (size_t)(suffix - name));
    found->prototype = bare ? qd_h5_variable_name(bare, arena) : NULL;
    return found->prototype ? H5Literate_by_name(root, name, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL,
                                                 visit, found, H5P_DEFAULT)
                            : -1;
}

static bool visit_root(survey *found, H5L_iterate_t visitor) {
    return H5Literate(found->result->file, H5_INDEX_CRT_ORDER, H5_ITER_INC, NULL, visitor, found) >=
           0;
}

static bool read_variables(qd_result *result) {
    H5G_info_t root;
    if (H5Gget_info(result->file, &root) < 0)
        return false;
    survey found = {result, .capacity = root.nlinks};
    if (!visit_root(&found, visit_samples))
        return false;
    result->selections = QD_NEW(&result->arena, qd_selection, found.capacity);
    result->variables = QD_NEW(&result->arena, qd_variable, found.capacity);
    result->dataset_names = QD_NEW(&result->arena, const char *, found.capacity);
    if (result->arena.exhausted || !visit_root(&found, visit) || !visit_root(&found, visit_samples))
        return false;
    result->contents.layout.selections = result->selections;
    result->contents.layout.selection_count = result->variable_count;
    qd_set_prototypes_apart(&result->contents.layout, &result->arena);
    return true;
}

static bool read_counts(qd_result *result) {
    qd_contents *contents = &result->contents;
    contents->exact = H5Lexists(result->file, QD_H5_SEGMENTS, H5P_DEFAULT) > 0;
    contents->omits_jumps = H5Aexists(result->file, QD_H5_OMITS_JUMPS) > 0;
    contents->is_sweep = H5Aexists(result->file, "cases") > 0;
    hsize_t shape[H5S_MAX_RANK];
    result->times = H5Dopen2(result->file, "time", H5P_DEFAULT);
    if (H5Lexists(result->file, QD_H5_CHECKSUMS, H5P_DEFAULT) > 0 &&
        (result->checksums = H5Dopen2(result->file, QD_H5_CHECKSUMS, H5P_DEFAULT)) < 0)
        return false;
    uint64_t rows = 0;
    bool valid =
        qd_h5_shape(result->times, shape) == 1 && qd_h5_get_count(result->file, "rows", &rows);
    contents->run_count = contents->is_sweep ? rows : 1;
    contents->layout.row_count = valid && contents->is_sweep ? shape[0] : rows;
    return valid && contents->layout.row_count <= shape[0];
}

static qd_status open_file(qd_result *result, const char *path, qd_error *error) {
    if (access(path, R_OK) != 0)
        return qd_fail(error, QD_REFUSED, "cannot read %s: %s", path, strerror(errno));
    qd_h5_silence();
    hid_t list = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fclose_degree(list, H5F_CLOSE_STRONG);
    H5Pset_cache(list, 0, 0, 0, 1);
    result->driver = qd_h5_use_driver(list, &(qd_h5_target){&result->source, &result->cause});
    if (result->driver > 0 && qd_temp_file_inspect(&result->source, path))
        result->file = H5Fopen(path, H5F_ACC_RDONLY, list);
    H5Pclose(list);
    if (result->cause == ENOMEM)
        return qd_out_of_memory(error);
    uint64_t version = 0;
    if (!qd_h5_get_count(result->file, "format_version", &version))
        return qd_fail(error, QD_REFUSED, "%s is damaged, or is not an HDF5 result of qdevs", path);
    if (version > QD_FORMAT_VERSION)
        return qd_fail(error, QD_REFUSED,
                       "%s has format version %" PRIu64 ", from a newer qdevs; this one reads up "
                       "to version %d",
                       path, version, QD_FORMAT_VERSION);
    return QD_OK;
}

static qd_status read_contents(qd_result *result, const char *path, qd_error *error) {
    result->contents.path = qd_arena_text(&result->arena, path, strlen(path));
    if (!result->contents.path)
        return qd_out_of_memory(error);
    QD_TRY(open_file(result, path, error));
    if (H5Aexists(result->file, "trials") > 0)
        return qd_fail(error, QD_REFUSED, "%s holds a comparison, not a run", path);
    if (!read_counts(result))
        return qd_result_damaged(result, "its times", error);
    read_settings(result);
    read_summary(result);
    bool has_variables = read_variables(result);
    if (result->cause != 0)
        return qd_result_damaged(result, "its texts", error);
    if (!has_variables || result->arena.exhausted)
        return qd_result_damaged(result, "its variables", error);
    return QD_OK;
}

qd_result *qd_result_open(const char *path, qd_error *error) {
    qd_result *result = calloc(1, sizeof *result);
    if ((result ? read_contents(result, path, error) : qd_out_of_memory(error)) == QD_OK)
        return result;
    qd_result_close(result);
    return NULL;
}

const qd_contents *qd_result_contents(const qd_result *result) {
    return &result->contents;
}

void qd_result_close(qd_result *result) {
    if (!result)
        return;
    if (result->file > 0)
        H5Fclose(result->file);
    if (result->driver > 0)
        H5FDunregister(result->driver);
    qd_temp_file_leave(&result->source);
    qd_arena_free(&result->arena);
    free(result);
}
