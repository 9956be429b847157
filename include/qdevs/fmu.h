/* Handing a model over as an FMU. To run one, give its path to qd_modelica_load(). */
#ifndef QDEVS_FMU_H
#define QDEVS_FMU_H

#include <qdevs/load.h>

/* All zeros is the default. */
typedef struct qd_fmu_options {
    int version;                                    /* of FMI: 2, the default, or 3 */
    const qd_choices *choices;                      /* the FMU's method and experiment */
    bool (*keep_going)(void *context, double time); /* as in qd_settings */
    void *context;
} qd_fmu_options;

/* Writes a model in Modelica as a co-simulation FMU, which holds the model's text. `path` ends with
 * .fmu, and is replaced only by a whole archive.
 *
 * The FMU gets the tolerances that a checked run comes to, unless the choices rule a check out.
 * `summary` is of that run, and warns if it stops. It may be NULL, as may `options`. */
QD_API qd_status qd_export_fmu(const qd_model_source *source, const qd_fmu_options *options,
                               const char *path, qd_summary *summary, qd_error *error);

#endif
