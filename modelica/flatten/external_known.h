/* C functions of the Modelica Standard Library that qdevs has in its own form: those that it must
 * see into, and those that so many models call that compiling them would slow every start. */
#ifndef QD_MODELICA_FLATTEN_EXTERNAL_KNOWN_H
#define QD_MODELICA_FLATTEN_EXTERNAL_KNOWN_H

#include "flatten/flattener.h"

enum {
    QD_MOST_KNOWN_ARGUMENTS = 15
};

typedef struct qd_known_function {
    const char *name;
    /* A letter for each argument: s for a string, e for an empty one, n for a scalar that is none,
     * v for a vector, m for a matrix, and o for a vector that takes the result. */
    const char *signature;
    /* Arguments beyond the signature are QD_NOTHING, and so is the result if there is none. */
    qd_value (*call)(qd_flattener *f, int variant, const qd_value *arguments);
    int variant;
} qd_known_function;

/* Ends with a row that has no name. */
extern const qd_known_function qd_table_functions[];

/* Runs the clause of the function that is being inlined, if it calls such a function. */
bool qd_call_known(qd_flattener *f, const qd_external_clause *clause);

#endif
