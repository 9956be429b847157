/* Threads that share out numbered tasks. NULL stands for the calling thread alone. */
#ifndef QD_BASE_WORKERS_H
#define QD_BASE_WORKERS_H

#include <stddef.h>

typedef struct qd_workers qd_workers;

/* `worker` counts from 0, which is the calling thread. */
typedef void qd_task_function(void *context, size_t task, unsigned worker);

/* The cores that this process may use, if `threads` is 0; else `threads`. */
unsigned qd_thread_count(unsigned threads);

/* Up to `count` threads, the caller included. Short of threads or memory there are fewer, since
 * results never depend on their number. */
qd_workers *qd_workers_start(unsigned count);
void qd_workers_stop(qd_workers *workers);

/* Returns when all the tasks below `count` have run. */
void qd_workers_run(qd_workers *workers, size_t count, qd_task_function *function, void *context);

/* The monotonic clock. */
double qd_wall_seconds(void);

/* The CPU time of the calling thread and of the workers so far. */
double qd_cpu_seconds(const qd_workers *workers);

/* That time, and when it was read. All zeros before the first reading. */
typedef struct qd_stopwatch {
    double cpu_seconds, read_at;
} qd_stopwatch;

/* As qd_cpu_seconds(). That is a system call, of which a short run would spend a twentieth on
 * three. So for a tenth of a millisecond after one, a lone thread is taken to have been running. */
double qd_read_stopwatch(qd_stopwatch *watch, const qd_workers *workers);

#endif
