/* Keeping a run's rows in memory. */
#ifndef QDEVS_COLLECTOR_H
#define QDEVS_COLLECTOR_H

#include <qdevs/run.h>

typedef struct qd_collector qd_collector;

/* Valid until the collector is freed, or given another run. All zeros before a run has begun. */
typedef struct qd_collection {
    qd_layout layout;     /* without settings; row_count is that of the rows below */
    const double *times;  /* of the rows */
    const double *values; /* row after row */
} qd_collection;

/* Returns NULL if memory is out. */
QD_API qd_collector *qd_collector_new(void);
QD_API void qd_collector_free(qd_collector *collector);

/* To be passed to qd_run(). Each run takes the place of the one before. */
QD_API const qd_recorder *qd_collector_recorder(const qd_collector *collector);

QD_API const qd_collection *qd_collected(const qd_collector *collector);

#endif
