/* The variables of a DEVS model: its parameters, its atomics' probes and its systems' variables. */
#ifndef QD_RUN_HYBRID_CATALOG_H
#define QD_RUN_HYBRID_CATALOG_H

#include "devs/model.h"

/* Where a variable comes from. */
typedef struct qd_provenance {
    const qd_group *group; /* NULL for a parameter of the model */
    uint32_t index;        /* of that parameter, the group's probe or its system's variable */
    /* NULL, unless it is a variable of individuals. `group` is then this or one of its contents. */
    const qd_group *prototype;
} qd_provenance;

typedef struct qd_catalog {
    qd_variable *variables;
    qd_provenance *provenances;
    uint32_t count;
    const char *hash; /* of the model */
} qd_catalog;

/* Refuses a model in which two variables have one name. */
qd_status qd_catalog_make(qd_catalog *catalog, const qd_model *model, qd_arena *arena,
                          qd_error *error);

/* As qd_run_model(). The layout shows `variables`, which are those of the catalog or a copy. */
qd_status qd_run_catalog(const qd_model *model, const qd_catalog *catalog,
                         const qd_variable *variables, const qd_settings *settings,
                         const qd_recorder *recorder, qd_summary *summary, qd_error *error);

#endif
