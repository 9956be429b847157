/* What an FMU's modelDescription.xml says, in the same terms for both versions. */
#ifndef QD_FMI_IMPORT_DESCRIPTION_H
#define QD_FMI_IMPORT_DESCRIPTION_H

#include "base/error.h"
#include "base/vector.h"
#include "standard.h"
#include "system/system.h"

/* How values pass through the binary interface. */
typedef enum qd_fmi_type {
    QD_FMI_FLOAT64,
    QD_FMI_FLOAT32,
    QD_FMI_INT8,
    QD_FMI_UINT8,
    QD_FMI_INT16,
    QD_FMI_UINT16,
    QD_FMI_INT32,
    QD_FMI_UINT32,
    QD_FMI_INT64,
    QD_FMI_UINT64,
    QD_FMI_BOOLEAN,
    QD_FMI_NUMERIC_TYPES,
    QD_FMI_STRING = QD_FMI_NUMERIC_TYPES,
    QD_FMI_BINARY,
    QD_FMI_CLOCK,
} qd_fmi_type;

/* "Float64" and so on, for a numeric type. */
const char *qd_fmi_type_name(qd_fmi_type type);

/* A variable's *key* is how others refer to it: its place from 1 in version 2, and its value
 * reference in version 3. */
typedef uint32_t qd_fmi_key;

typedef struct qd_fmi_dimension {
    uint32_t number; /* an extent, or the key of the variable that gives it */
    bool is_key;
} qd_fmi_dimension;

typedef struct qd_fmi_literal {
    const char *name;
    double value;
} qd_fmi_literal;

typedef struct qd_fmi_variable {
    qd_variable declared; /* with a rank, but without extents or a size */
    qd_fmi_dimension dimensions[QD_MAX_RANK];
    qd_fmi_type type;
    qd_fmi_reference reference;
    qd_fmi_key key, state;               /* the second if it is a derivative */
    double start;                        /* of an integer scalar; else NaN */
    size_t first_literal, literal_count; /* of an enumeration */
    bool is_derivative, has_start, is_structural, is_time;
} qd_fmi_variable;

/* A derivative or an event indicator. */
typedef struct qd_fmi_unknown {
    qd_fmi_key key;
    const qd_fmi_key *dependencies; /* NULL if it may depend on anything */
    uint32_t dependency_count;
} qd_fmi_unknown;

typedef QD_VECTOR(qd_fmi_unknown) qd_fmi_unknowns;

typedef struct qd_fmi_capabilities {
    const char *identifier; /* NULL if the FMU lacks this interface */
    bool is_once_a_process, saves_state, needs_completed_steps, takes_any_step;
} qd_fmi_capabilities;

typedef struct qd_fmi_description {
    int version;
    const char *name, *token;
    qd_fmi_capabilities interfaces[2]; /* by qd_fmi_interface */
    qd_experiment experiment;
    uint32_t indicator_count; /* in version 2, which does not list them */
    QD_VECTOR(qd_fmi_variable) variables;
    QD_VECTOR(qd_fmi_literal) literals;
    QD_VECTOR(const char *) complaints; /* the categories of its log for warnings and errors */
    qd_fmi_unknowns derivatives, indicators;
} qd_fmi_description;

/* Texts go into `arena`. Messages name the FMU as `path`. Free the description after a failure too.
 */
qd_status qd_read_description(const char *file, const char *path, qd_arena *arena,
                              qd_fmi_description *description, qd_error *error);
void qd_description_free(qd_fmi_description *description);

#endif
