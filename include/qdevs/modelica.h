/* Hybrid systems from Modelica text. */
#ifndef QDEVS_MODELICA_H
#define QDEVS_MODELICA_H

#include <qdevs/system.h>

/* All zeros is the default. */
typedef struct qd_modelica_options {
    const char
        *model; /* the class to run; by default the only model, or the one named like the file */
    const char *const *libraries; /* further files or package folders */
    size_t library_count;
    /* Replaces values that the text gives, those that decide array sizes included. */
    const qd_assignment *assignments;
    size_t assignment_count;
} qd_modelica_options;

/* Reads a .mo file or a package folder. Returns NULL on failure. `options` may be NULL. */
QD_API qd_system *qd_modelica_load(const char *path, const qd_modelica_options *options,
                                   qd_error *error);

/* The same for text in memory. Messages use `name` in the place of a file's. */
QD_API qd_system *qd_modelica_read(const char *name, const char *text,
                                   const qd_modelica_options *options, qd_error *error);

/* Whether `name` is a constant, or a parameter that has shaped the system, as an array's size does.
 * Its value can be given only in qd_modelica_options. False for a system of any other make. */
QD_API bool qd_modelica_is_structural(const qd_system *system, const char *name);

#endif
