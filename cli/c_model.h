/* A .c file that builds a DEVS model. */
#ifndef QD_CLI_C_MODEL_H
#define QD_CLI_C_MODEL_H

#include "options.h"

#include <qdevs/module.h>
#include <qdevs/system.h>

bool is_c_file(const char *path);

/* Compiles and loads the file that the options name. Returns NULL on failure. */
qd_module *compile_c_model(const options *given, qd_error *error);

/* The module must outlive the system. Returns NULL on failure. */
qd_system *build_c_model(const options *given, qd_module *module, assignment_list assignments,
                         qd_error *error);

#endif
