/* What an exported FMU keeps in its resources. Its binary is the same for all models: our own front
 * end and methods. That loads the model from its files, and takes compiled code from here. */
#ifndef QD_FMI_BUNDLE_BUNDLE_H
#define QD_FMI_BUNDLE_BUNDLE_H

#include "base/journal.h"
#include "instance/survey.h"

#include <qdevs/modelica.h>

#define QD_BUNDLE_FILE "model.bin"

/* What a scalar is to an importer. */
typedef enum qd_fmu_role {
    QD_FMU_CONSTANT,
    QD_FMU_CALCULATED_PARAMETER,
    QD_FMU_COMPUTED,
    QD_FMU_STATE_WITH_START, /* this and the rest can be set */
    QD_FMU_PARAMETER,
    QD_FMU_INPUT,
} qd_fmu_role;

/* Its value reference is its place from 1, and 0 is that of time. */
typedef struct qd_fmu_scalar {
    uint32_t variable, element;
    qd_fmu_role role;
} qd_fmu_scalar;

typedef struct qd_bundle {
    const char *token;
    /* The arguments for loading. Paths, if `is_file`, are relative to the resources. */
    const char *path, *text;
    bool is_file;
    qd_modelica_options options;
    qd_settings settings;  /* of which the method, tolerances, times and seed are kept */
    qd_survey *tolerances; /* for each leaf, or NULL */
    uint64_t outline;      /* qd_outline_of() the system */
    const qd_fmu_scalar *scalars;
    size_t scalar_count;
    qd_journal journal;
} qd_bundle;

/* A hash of its variables and where they are kept. */
uint64_t qd_outline_of(const qd_system *system);

/* What is restored lives in the journal's arena. */
void qd_bundle_archive(qd_bundle *bundle, qd_archive *archive);
void qd_bundle_free(qd_bundle *bundle);

#endif
