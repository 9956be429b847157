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
    /* Where to look for libraries, before MODELICAPATH and the user's own. */
    const char *const *library_folders;
    size_t library_folder_count;
    /* NAME=VALUE, for values that are no numbers: any expression, such as {1,2} or [0,1;2,3], an
     * enumeration's literal, or a string, which needs no quotes. Assignments prevail over them. */
    const char *const *modifiers;
    size_t modifier_count;
} qd_modelica_options;

/* Reads a .mo file, a package folder or, if there is no such file, the class of a library that has
 * this full name. Returns NULL on failure. `options` may be NULL.
 *
 * It also reads an .fmu file, whose code then runs in this process. There `model` may choose
 * between "ModelExchange", the default, and "CoSimulation". */
QD_API qd_system *qd_modelica_load(const char *path, const qd_modelica_options *options,
                                   qd_error *error);

/* The same for text in memory. Messages use `name` in the place of a file's. */
QD_API qd_system *qd_modelica_read(const char *name, const char *text,
                                   const qd_modelica_options *options, qd_error *error);

/* Whether `name` is a constant, or a parameter that has shaped the system, as an array's size does.
 * Its value can be given only in qd_modelica_options. False for a system of any other make. */
QD_API bool qd_modelica_is_structural(const qd_system *system, const char *name);

/* The texts that a visitor is given last until it returns. */
typedef struct qd_listed_model {
    const char *name, *description;
    bool has_experiment; /* an annotation of its own, which marks it as meant to be run */
} qd_listed_model;
typedef void qd_model_visitor(void *context, const qd_listed_model *model);

/* Visits the models and blocks that are not partial, in a package and those within it. `path` is as
 * for qd_modelica_load(), and is refused if it is no package. */
QD_API qd_status qd_modelica_list_models(const char *path, const qd_modelica_options *options,
                                         qd_model_visitor *visit, void *context, qd_error *error);

typedef struct qd_listed_library {
    const char *name, *version, *file; /* the version is empty if there is none */
} qd_listed_library;
typedef void qd_library_visitor(void *context, const qd_listed_library *library);

/* Visits each version of each library that can be found, in the order of search. */
QD_API qd_status qd_modelica_list_libraries(const qd_modelica_options *options,
                                            qd_library_visitor *visit, void *context,
                                            qd_error *error);

/* The user's own folder of libraries, which need not exist. False if the environment names no home,
 * or if `size` is too small. */
QD_API bool qd_modelica_library_folder(char *path, size_t size);

#endif
