/* Runs the code of compiled functions. One thread uses a machine at a time. */
#ifndef QD_MODELICA_FUNCTIONS_MACHINE_H
#define QD_MODELICA_FUNCTIONS_MACHINE_H

#include "base/error.h"
#include "functions/branches.h"

/* One call. With `models` it is that of a Taylor model. */
typedef struct qd_invocation {
    const qd_callee *callee;
    const double *listed;
    const qd_taylor *models; /* by item of the list; the origin says whether it varies */
    uint32_t listed_count;
    const uint32_t *operands; /* with `values`, for callee->sources */
    const double *values;
    uint64_t seed;
    double t;
} qd_invocation;

/* An argument that was read in place. */
typedef struct qd_reading {
    uint32_t argument;
    double value;
} qd_reading;

typedef QD_VECTOR(qd_reading) qd_readings;

/* False if it fails, which it reports itself. */
typedef bool qd_external_caller(void *context, const qd_callee *callee, const double *arguments,
                                double *results, double t);

/* All zeros is empty. */
typedef struct qd_machine {
    qd_external_caller *call_external;
    void *context;

    /* The registers of the code at hand, which keep its constants from one call to the next. */
    double *numbers;
    qd_enclosure *enclosures;

    QD_VECTOR(double) saved_numbers, start_numbers;
    QD_VECTOR(double) passed;                                   /* to an external function */
    QD_VECTOR(qd_enclosure) saved_enclosures, start_enclosures; /* if they vary */
    QD_VECTOR(uint32_t) returns;
    QD_VECTOR(qd_taylor) sharp_models; /* scratch for estimate.h, as is the next */
    QD_VECTOR(double) sampled;
    qd_error error;
} qd_machine;

/* What one run of code is given, and what it leaves in the machine's registers. */
typedef struct qd_execution {
    qd_machine *machine;
    const qd_invocation *call;
    const qd_code *code;
    unsigned shift;        /* the order of the derivative that `code` has been transformed to */
    qd_branches *path;     /* NULL for values */
    qd_readings *readings; /* takes at most as many as there are arguments */
    int64_t allowed;       /* the steps that it began with */
    int64_t steps;         /* that are left; negative if it has been cut short */
    const char *failure;   /* if it failed for a reason of its own; see qd_report_failure() */
    const qd_instruction *last;
    const qd_instruction *start; /* the first fork, if later runs can begin there */
    bool has_forked;
} qd_execution;

void qd_machine_free(qd_machine *machine);

/* Whether it reached its end. */
bool qd_execute(qd_execution *run);
/* Puts the message of a failed execution in machine->error. */
void qd_report_failure(const qd_execution *run);

const qd_enclosure *qd_enclosure_in(qd_machine *machine, uint32_t reg);

/* The register that holds a result afterwards. */
static inline uint32_t qd_result_register(const qd_execution *run, uint32_t result) {
    const qd_function *function = run->call->callee->function;
    return (((function->tables[function->results + result] >> 2) + 1) << run->shift) - 1;
}

/* Uniform on [0, 1): the value of QD_OP_RANDOM. */
double qd_draw(uint64_t seed, double stream, double time);

#endif
