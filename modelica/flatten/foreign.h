/* What flattening keeps about code and data from outside the model's text. */
#ifndef QD_MODELICA_FLATTEN_FOREIGN_H
#define QD_MODELICA_FLATTEN_FOREIGN_H

#include "flatten/flattener.h"

/* C that has been loaded to be called while the model is read. */
typedef struct qd_early_code {
    qd_externals externals;
    struct qd_external_run *run; /* NULL before the first call */
} qd_early_code;

typedef struct qd_foreign {
    qd_map sources; /* of C functions; see external_options.c */

    /* A result of the latest call that initialization makes for its effects alone, within the
     * function that is being inlined; or QD_NOTHING. */
    qd_value preparation;

    /* See external_early.c. */
    QD_VECTOR(qd_early_code *) early_code;
    qd_map early_index, early_results, deferred_callees, changed_names;
    uint32_t needs; /* unless zero, the value that is being settled cannot be left to the run */

    QD_VECTOR(struct qd_standard_table *) tables;
    qd_map table_files;
    uint64_t hash; /* of what has been read from files, and of what C has given */
} qd_foreign;

qd_foreign *qd_foreign_of(qd_flattener *f);
/* Adds to the hash of the model. */
void qd_note_foreign_data(qd_flattener *f, const void *bytes, size_t size);
void qd_free_foreign(qd_flattener *f);

/* Refuses a constructor that would have to be called more than once a run. */
void qd_check_construction(qd_flattener *f, qd_place place);

/* Calls a function of a built-in package, such as 'tables'. Returns the vector of its outputs. */
qd_value qd_call_own(qd_flattener *f, const char *package, const char *name,
                     const qd_value *arguments, uint32_t count);
/* The same, but it is never compiled. */
qd_value qd_inline_own(qd_flattener *f, const char *package, const char *name,
                       const qd_value *arguments, uint32_t count);
#define QD_CALL_OWN(f, package, name, ...)                                                         \
    qd_call_own(f, package, name, (qd_value[]){__VA_ARGS__},                                       \
                sizeof((qd_value[]){__VA_ARGS__}) / sizeof(qd_value))

#endif
