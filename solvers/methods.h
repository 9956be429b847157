/* The table of all methods. */
#ifndef QD_SOLVERS_METHODS_H
#define QD_SOLVERS_METHODS_H

#include "classic.h"
#include "qss.h"

typedef struct qd_method {
    const char *name;
    qd_qss_method qss;              /* of order 0 unless the states are quantized */
    const qd_stepper_type *stepper; /* NULL unless it is a classic solver */
} qd_method;

/* Refuses a name that is not in the table. */
qd_status qd_method_find(const char *name, const qd_method **method, qd_error *error);

/* Initializes `plant` as qd_plant_init does, and gives its states to `method`. Writes the method
 * that runs, and the reason for it, to `summary`, which must last as long as the plant. */
qd_status qd_method_start(const qd_method *method, qd_plant *plant, const qd_system *system,
                          const qd_settings *settings, qd_coordinator *coordinator,
                          qd_summary *summary);

#endif
