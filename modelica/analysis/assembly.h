/* The system that a model becomes, and what the stages that assemble it share. */
#ifndef QD_MODELICA_ANALYSIS_ASSEMBLY_H
#define QD_MODELICA_ANALYSIS_ASSEMBLY_H

#include "analysis/model.h"
#include "native/programs.h"

/* What is added to it, or to its system or plan, must be known to archive.c. */
typedef struct qd_modelica_system {
    qd_system system;
    const struct qd_text_origin *origin; /* or NULL */
    qd_arena strings;
    uint32_t message_count, place_count;
    qd_plan plan;
    qd_externals externals;
    const qd_definition *definitions;
    qd_programs *programs;
} qd_modelica_system;

typedef struct qd_assembly {
    qd_dae *model;
    qd_modelica_system *made;
    qd_arena *arena;            /* the system's */
    uint32_t *slots;            /* by quantity, or QD_NONE */
    const qd_slot *sized_slots; /* by scalar: the one that takes its nominal value */
    const char **places;        /* by line */
    qd_place last_place;
    uint32_t last_line;
} qd_assembly;

/* The number of a place among the system's, which is entered if it is new. */
uint32_t qd_assemble_place(qd_assembly *assembly, qd_place place);
qd_status qd_assembly_check(const qd_assembly *assembly);

/* The stages. */
qd_status qd_assemble_nodes(qd_assembly *assembly);
qd_status qd_assemble_plan(qd_assembly *assembly);

#endif
