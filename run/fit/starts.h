/* The search for the lowest minimum, by descents from several starts. */
#ifndef QD_RUN_FIT_STARTS_H
#define QD_RUN_FIT_STARTS_H

#include "fit/descent.h"

/* Fills `ends` with where `count` descents end, on `total->threads` threads, and adds their runs to
 * `total`. The first starts from the model's own values, as far as the bounds allow. Fails if none
 * comes to a finite cost. */
qd_status qd_descend_from_starts(qd_evaluator *total, qd_fit_point *ends, size_t count,
                                 qd_error *error);

#endif
