/* An open result file. */
#ifndef QD_IO_H5_RESULT_H
#define QD_IO_H5_RESULT_H

#include "base/error.h"
#include "common/temp_file.h"
#include "h5/read.h"

#include <qdevs/result.h>

struct qd_result {
    qd_contents contents;
    qd_settings settings;
    qd_arena arena;
    qd_temp_file source;
    int cause; /* the errno of the driver's first failure */
    hid_t driver, file, times;
    hid_t checksums; /* of a sweep that has them; otherwise not positive */
    /* By variable: first those of the rows, as in contents.layout, and then those of prototypes. */
    size_t variable_count;
    qd_variable *variables;
    qd_selection *selections;
    const char **dataset_names; /* where their values are, which for an alias is not its own */
};

/* Reports running out of memory, if that is what happened, and otherwise a damaged file. */
qd_status qd_result_damaged(const qd_result *result, const char *what, qd_error *error);

#endif
