/* The tables of the Modelica Standard Library. The external object of one is its index in a list,
 * and its functions are those of built_in/tables.mo, which the solvers see into like any other. */
#ifndef QD_MODELICA_FLATTEN_TABLE_H
#define QD_MODELICA_FLATTEN_TABLE_H

#include "flatten/flattener.h"

#define QD_TABLES "'tables'"

typedef enum qd_table_kind {
    QD_TABLE_OF_TIME,
    QD_CURVE_TABLE,
    QD_SURFACE_TABLE
} qd_table_kind;

/* These three have the numbers of the library's enumerations. */
typedef enum qd_smoothness {
    QD_LINEAR_SEGMENTS = 1,
    QD_AKIMA_SPLINE,
    QD_CONSTANT_SEGMENTS,
    QD_FRITSCH_BUTLAND_SPLINE,
    QD_STEFFEN_SPLINE,
    QD_MODIFIED_AKIMA_SPLINE
} qd_smoothness;

typedef enum qd_extrapolation {
    QD_HOLD_LAST_POINT = 1,
    QD_LAST_TWO_POINTS,
    QD_PERIODIC_TABLE,
    QD_NO_EXTRAPOLATION
} qd_extrapolation;

typedef enum qd_table_events {
    QD_EVENTS_ALWAYS = 1,
    QD_EVENTS_AT_JUMPS,
    QD_EVENTS_AT_ENDS
} qd_table_events;

/* Numbers and expressions of parameters, in a form that outlasts qd_tidy. */
typedef struct qd_kept_array {
    qd_dimensions dimensions;
    struct qd_kept_item *items;
} qd_kept_array;

typedef struct qd_standard_table {
    const char *name; /* for messages: "the table of 'a.b'" */
    qd_table_kind kind;
    qd_smoothness smoothness;
    qd_extrapolation extrapolation;
    qd_table_events events;
    qd_kept_array start, shift; /* of time */
    qd_kept_array axes[2];
    /* Of curves, one for each column that is used; a surface has one. Only splines have slopes:
     * those of a surface are along each axis, and then across. */
    uint32_t value_count;
    qd_kept_array *values, *slopes;
} qd_standard_table;

/* What a constructor is given. Those of the values that it lacks are QD_NOTHING. */
typedef struct qd_table_request {
    qd_table_kind kind;
    qd_value file, name, matrix, columns, smoothness, extrapolation;
    qd_value start, shift, events, delimiter, header_lines;
} qd_table_request;

/* Returns the external object. */
qd_value qd_make_table(qd_flattener *f, const qd_table_request *request);
const qd_standard_table *qd_table_of(qd_flattener *f, qd_value object, qd_table_kind kind);

qd_value qd_kept_value(qd_flattener *f, qd_kept_array array);
qd_value qd_kept_item(qd_flattener *f, qd_kept_array array, uint32_t index);

static inline int qd_degree_of(const qd_standard_table *table) {
    return table->smoothness == QD_CONSTANT_SEGMENTS ? 0
           : table->smoothness == QD_LINEAR_SEGMENTS ? 1
                                                     : 3;
}

#endif
