/* The values of --vary. */
#ifndef QD_CLI_FACTORS_H
#define QD_CLI_FACTORS_H

#include "options.h"

#include <qdevs/sweep.h>

typedef struct factor_list {
    qd_factor *items;
    size_t count;
    char *names;    /* one after another, as are */
    double *values; /* those of the lists */
} factor_list;

/* The list is to be freed after a failure too. */
qd_status read_factors(const options *given, factor_list *list, qd_error *error);
void free_factors(factor_list *list);

#endif
