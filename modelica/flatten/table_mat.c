/* A table in a MAT file of any version. Matio is loaded only for that: it brings a few dozen
 * libraries with it, among them an HDF5 that need not be ours. */
#include "base/error.h"
#include "flatten/table_file.h"

#include <dlfcn.h>
#include <errno.h>
#include <matio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct matio {
    __typeof__(Mat_Open) *open;
    __typeof__(Mat_Close) *close;
    __typeof__(Mat_VarRead) *read;
    __typeof__(Mat_VarFree) *free;
    __typeof__(Mat_VarGetStructFieldByName) *field;
} matio;

/* It stays loaded, since HDF5 leaves handlers behind for the end of the process. */
static bool load(matio *it) {
    void *library = dlopen(QD_MATIO, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return false;
    *it = (matio){dlsym(library, "Mat_Open"), dlsym(library, "Mat_Close"),
                  dlsym(library, "Mat_VarRead"), dlsym(library, "Mat_VarFree"),
                  dlsym(library, "Mat_VarGetStructFieldByName")};
    dlclose(library);
    return it->open && it->close && it->read && it->free && it->field;
}

static double element_of(const matvar_t *matrix, size_t i) {
    switch (matrix->data_type) {
    case MAT_T_DOUBLE: return ((const double *)matrix->data)[i];
    case MAT_T_SINGLE: return ((const float *)matrix->data)[i];
    case MAT_T_INT8: return ((const int8_t *)matrix->data)[i];
    case MAT_T_UINT8: return ((const uint8_t *)matrix->data)[i];
    case MAT_T_INT16: return ((const int16_t *)matrix->data)[i];
    case MAT_T_UINT16: return ((const uint16_t *)matrix->data)[i];
    case MAT_T_INT32: return ((const int32_t *)matrix->data)[i];
    case MAT_T_UINT32: return ((const uint32_t *)matrix->data)[i];
    case MAT_T_INT64: return (double)((const int64_t *)matrix->data)[i];
    case MAT_T_UINT64: return (double)((const uint64_t *)matrix->data)[i];
    default: return NAN;
    }
}

static qd_status take_matrix(qd_table_source source, const matvar_t *matrix, qd_table_data *data,
                             qd_error *error) {
    if (!matrix)
        return qd_fail(error, QD_REFUSED, "%s has no variable \"%s\" that can be read", source.path,
                       source.name);
    if (matrix->rank != 2 || matrix->isComplex || matrix->class_type < MAT_C_DOUBLE ||
        matrix->class_type > MAT_C_UINT64 || !matrix->data)
        return qd_fail(error, QD_REFUSED, "\"%s\" in %s is not a full matrix of real numbers",
                       source.name, source.path);
    data->rows = matrix->dims[0];
    data->columns = matrix->dims[1];
    for (size_t row = 0; row < data->rows; row++)
        for (size_t column = 0; column < data->columns; column++) {
            double number = element_of(matrix, column * data->rows + row);
            if (!isfinite(number))
                return qd_fail(error, QD_REFUSED, "%s(%zu, %zu) in %s is not a finite number",
                               source.name, row + 1, column + 1, source.path);
            if (!QD_PUSH(&data->numbers, number))
                return qd_out_of_memory(error);
        }
    return QD_OK;
}

/* A name such as a.b leads into structures. */
static qd_status read_variable(const matio *it, mat_t *file, qd_table_source source,
                               qd_table_data *data, qd_error *error) {
    char *name = strdup(source.name), *rest = name;
    if (!name)
        return qd_out_of_memory(error);
    matvar_t *variable = it->read(file, strsep(&rest, ".")), *part = variable;
    while (part && rest)
        part = part->class_type == MAT_C_STRUCT ? it->field(part, strsep(&rest, "."), 0) : NULL;
    qd_status status = take_matrix(source, part, data, error);
    it->free(variable);
    free(name);
    return status;
}

qd_status qd_read_mat_table(qd_table_source source, qd_table_data *data, qd_error *error) {
    matio it;
    if (access(source.path, R_OK) != 0)
        return qd_fail(error, QD_REFUSED, "cannot read %s: %s", source.path, strerror(errno));
    if (!load(&it))
        return qd_fail(error, QD_REFUSED, "reading %s takes " QD_MATIO ", which is not installed",
                       source.path);
    mat_t *file = it.open(source.path, MAT_ACC_RDONLY);
    if (!file)
        return qd_fail(error, QD_REFUSED, "%s is not a MAT file; in Octave, save it with -v7",
                       source.path);
    qd_status status = read_variable(&it, file, source, data, error);
    it.close(file);
    return status;
}
