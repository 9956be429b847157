/* Weighted values in bounded memory, for quantiles. Values are kept as they are until there are
 * too many different ones, and from then on with as few bits rounded away as will make room. */
#ifndef QD_MODELS_HISTOGRAM_H
#define QD_MODELS_HISTOGRAM_H

#include "base/vector.h"

#include <qdevs/atomic.h>

typedef struct qd_bin {
    double value, weight;
} qd_bin;

/* All zeros is empty. */
typedef struct qd_histogram {
    QD_VECTOR(qd_bin) bins; /* by ascending value */
    unsigned lost_bits;
} qd_histogram;

/* The value must be finite. Returns false if memory is out. */
bool qd_histogram_add(qd_histogram *histogram, qd_bin sample);

/* The least value up to which the weights, with that of `extra`, add up to `weight`. */
double qd_histogram_reach(const qd_histogram *histogram, qd_bin extra, double weight);

void qd_histogram_archive(qd_histogram *histogram, qd_archive *archive);

#endif
