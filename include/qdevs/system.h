/* A hybrid system: differential equations with events. It is constant once made, so any number of
 * runs may share it, on any threads. See modelica.h and callbacks.h for ways to make one. */
#ifndef QDEVS_SYSTEM_H
#define QDEVS_SYSTEM_H

#include <qdevs/error.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct qd_system qd_system;

enum {
    QD_MAX_RANK = 8
};

typedef enum qd_type {
    QD_REAL,
    QD_INTEGER, /* enumerations too */
    QD_BOOLEAN,
} qd_type;

typedef enum qd_variability {
    QD_CONSTANT,
    QD_PARAMETER,
    QD_DISCRETE,
    QD_CONTINUOUS,
} qd_variability;

typedef enum qd_causality {
    QD_LOCAL,
    QD_INPUT,
    QD_OUTPUT,
} qd_causality;

/* A variable as it was declared: a scalar, or an array with its elements in row-major order. */
typedef struct qd_variable {
    /* Without the subscripts of its dimensions: "r.v" stands for r[1].v, r[2].v, ... Where the
     * elements of r are variables of their own, those are their names. */
    const char *name;
    const char *unit; /* empty if there is none, as is the description */
    const char *description;
    qd_type type;
    qd_variability variability;
    qd_causality causality;
    uint32_t rank;
    uint32_t extents[QD_MAX_RANK];
    uint32_t subscript_at[QD_MAX_RANK]; /* how many bytes of the name precede each subscript */
    uint32_t size;                      /* the number of elements */
    bool is_hidden;        /* a protected part of a component, which is not recorded by default */
    const char *prototype; /* NULL, unless each individual that is spawned from this has its own */
} qd_variable;

/* NAME=VALUE for a parameter or a start value. The name of an array sets all its elements. */
typedef struct qd_assignment {
    const char *name;
    double value;
} qd_assignment;

QD_API const char *qd_system_name(const qd_system *system);
QD_API size_t qd_system_variable_count(const qd_system *system);
QD_API const qd_variable *qd_system_variable(const qd_system *system, size_t index);
QD_API void qd_system_free(qd_system *system);

/* Sizes, counted in scalars. */
typedef struct qd_structure {
    size_t parameters, variables, discretes, inputs; /* as declared; the last two are variables */
    size_t states, algebraics;                       /* what is left to compute of them */
    size_t shapes;                                   /* distinct equations: each is compiled once */
    size_t loops, largest_loop;
    size_t conditions, clocks, delays, actions; /* an action is computed at events */
    size_t surfaces;                            /* the conditions that it may slide along */
    bool has_side_effects;                      /* a run calls C of the user's, or prints */
} qd_structure;

/* Equations that are solved numerically, and together. */
typedef struct qd_loop_report {
    size_t size;
    const char *place;  /* "file.mo:line" of one of them */
    char unknowns[256]; /* the first few names */
} qd_loop_report;

QD_API qd_structure qd_system_structure(const qd_system *system);
/* Lists the first states, as many as fit: "a, b[1], b[2], ...". Those that stand in for a choice
 * that changes during a run are marked with an asterisk. */
QD_API void qd_system_state_names(const qd_system *system, char *names, size_t capacity);
/* Describes the first loops, and returns how many it has described. */
QD_API size_t qd_system_loops(const qd_system *system, qd_loop_report *loops, size_t capacity);

/* Writes the name of one element, such as "A[1,2]", cutting it short as snprintf does. */
QD_API size_t qd_element_name(const qd_variable *variable, uint32_t element, char *name,
                              size_t capacity);

#endif
