/* Ready-made discrete atomics: jobs and what makes, holds, serves, routes and measures them.
 *
 *     qd_id source = qd_add_generator(model, QD_ROOT, "source",
 *                                     (qd_generator){.interval = qd_exponential(2)});
 *     qd_id queue = qd_add_queue(model, QD_ROOT, "queue", (qd_queue){.capacity = 10});
 *     qd_couple(model, source, "out", queue, "in");
 *
 * Members that are left out are zero, which is always the default. Tables are copied. Times that
 * are given here are those that results show. Invalid values make the model fail. */
#ifndef QDEVS_DISCRETE_H
#define QDEVS_DISCRETE_H

#include <qdevs/distribution.h>
#include <qdevs/model.h>

typedef struct qd_job {
    uint64_t number; /* from 0, in its generator */
    double born;     /* as qd_now() was then */
    double value;
    int priority;
    uint32_t kind;
} qd_job;

/* ---- Generators. "out" sends each job, its value as a double, and a signal. Probe: "count". ----
 */

typedef struct qd_generator {
    /* If it is fixed, jobs come at first + k * interval, without drift. Otherwise the first comes
     * one interval after `first`, or after the start of the run if that is later. */
    qd_distribution interval;
    double first;
    uint64_t count; /* 0: no end */
    qd_distribution value;
    int priority;
    uint32_t kind;
} qd_generator;

QD_API qd_id qd_add_generator(qd_model *model, qd_id parent, const char *name,
                              qd_generator generator);

typedef struct qd_arrival {
    double time, value;
    int priority;
    uint32_t kind;
} qd_arrival;

/* One job a row, but for those before the start of the run. Times must not decrease. */
QD_API qd_id qd_add_timetable(qd_model *model, qd_id parent, const char *name,
                              const qd_arrival *rows, size_t count);

/* ---- Stations. At one instant, jobs leave them before others are turned away. ---- */

typedef struct qd_queue {
    size_t capacity;  /* of waiting jobs; 0: no limit */
    bool by_priority; /* the highest first, and equals in the order of their arrival */
} qd_queue;

/* Takes jobs at "in" and sends one from "out" for each signal at "next", as soon as it has one. A
 * job that finds it full leaves by "dropped". "length" sends a double at each change.
 * Probes: "length", "dropped". */
QD_API qd_id qd_add_queue(qd_model *model, qd_id parent, const char *name, qd_queue queue);

typedef struct qd_server {
    qd_distribution service;
    uint32_t count; /* of jobs that it serves at once; 0: one */
    bool by_value;  /* the service time is multiplied by the job's value */

    qd_distribution uptime; /* from the start or a repair to the next failure; none if left out */
    qd_distribution repair; /* from a failure to its repair */
    bool fails_only_when_busy; /* the uptime does not pass while it has no job */
    bool awaits_repair;        /* in the place of `repair`: by a job or signal at "repaired" */
} qd_server;

/* Takes jobs at "in" and sends them from "out" once served. "ready" sends a signal for each free
 * place, at the start and when a job leaves: couple it to a queue's "next". A job that finds no
 * place leaves by "dropped". "busy" sends a double at each change. Probes: "busy", "dropped".
 *
 * With an uptime it fails, all places at once. Its jobs then keep their places, and go on where
 * they were after the repair. "failed" sends a job for each failure, and "down" a double, 1 or 0,
 * at each change. Probes: "down", "failures". */
QD_API qd_id qd_add_server(qd_model *model, qd_id parent, const char *name, qd_server server);

/* A server with a place for every job, and no "ready" signals. Jobs may overtake each other. */
QD_API qd_id qd_add_delay(qd_model *model, qd_id parent, const char *name, qd_distribution delay);

typedef struct qd_resource {
    uint32_t count; /* of units; 0: one */
    uint32_t users; /* if not 0, "in", "out" and "release" are arrays with a port for each user */
    const uint32_t *needs; /* by user: the units that a job seizes; NULL: one */
    bool by_priority;      /* as in a queue */
} qd_resource;

/* Units, such as workers or pallets, that jobs hold while they pass through other parts. A job at
 * "in" waits its turn among those of all users, seizes its units and leaves by "out". A job or
 * signal at "release" gives them back. "busy", in units, and "waiting", in jobs, send a double at
 * each change, and are also probes. */
QD_API qd_id qd_add_resource(qd_model *model, qd_id parent, const char *name, qd_resource resource);

typedef struct qd_batcher {
    uint32_t size;   /* the most jobs in a batch */
    uint32_t least;  /* a batch leaves once it has so many; 0: `size` */
    double patience; /* or once its first job has waited this long; 0: for ever */
    uint32_t places; /* for batches that are away and not yet done; 0: they leave for good */
} qd_batcher;

/* Gathers the jobs at "in". "out" sends each batch as one job, whose value is the number of its
 * members, with their earliest birth, their highest priority and the kind of the first. It also
 * sends that number as a double, and a signal. "waiting" sends a double at each change.
 *
 * With places, a batch waits for one and its members are kept. They leave by "jobs" when the batch
 * comes back to "done", where a signal stands for the oldest. Probes: "waiting", "batches". */
QD_API qd_id qd_add_batcher(qd_model *model, qd_id parent, const char *name, qd_batcher batcher);

/* ---- Routing and logic ---- */

typedef enum qd_routing {
    QD_IN_TURN,
    QD_AT_RANDOM,
    QD_BY_KIND,     /* to out[job.kind] */
    QD_LEAST_LOADED /* to the first out[i] with the fewest jobs that have not reached done[i] */
} qd_routing;

typedef struct qd_router {
    uint32_t count;
    qd_routing routing;
    const double *weights; /* for QD_AT_RANDOM; NULL: all equal */
} qd_router;

/* Passes each job from "in" to one of "out[0]", "out[1]" and so on, at once. */
QD_API qd_id qd_add_router(qd_model *model, qd_id parent, const char *name, qd_router router);

/* Counts the jobs, doubles or signals at "in", from 0 again after a signal at "reset". "count"
 * sends a double at each change. "reached" sends a signal at each multiple of `limit`, unless that
 * is 0. Probe: "count". */
QD_API qd_id qd_add_counter(qd_model *model, qd_id parent, const char *name, uint64_t limit);

typedef struct qd_machine_row {
    const char *from, *to;
    const char *on;   /* the input that takes this row; if NULL, it is taken `after` a time */
    const char *emit; /* the output that then sends a signal; may be NULL */
    double after;     /* counted from when a row last led to `from` */
} qd_machine_row;

/* A state machine of up to 4096 rows, whose ports are the signals that they name. An input for
 * which the state has no row is ignored. States are numbered as they first appear in the table,
 * and it starts in state 0. "state" sends the number as a double. Probe: "state". */
QD_API qd_id qd_add_machine(qd_model *model, qd_id parent, const char *name,
                            const qd_machine_row *rows, size_t count);

/* ---- Statistics ---- */

enum {
    QD_MAX_QUANTILES = 4
};

typedef struct qd_statistics {
    bool over_time; /* each value weighs as long as it lasts; the value is 0 before the first */
    double warm_up; /* nothing counts until the run has lasted this long */
    double quantiles[QD_MAX_QUANTILES]; /* between 0 and 1, up to the first 0; none: 0.5 and 0.95 */
} qd_statistics;

/* Takes doubles at "in", or jobs, which stand for their age. Probes: "count", "mean", "deviation",
 * "min", "max", and "p50" for the quantile 0.5; all are 0 until something counts. Quantiles are
 * exact up to 8192 different values; beyond that, values are rounded to keep memory bounded. */
QD_API qd_id qd_add_statistics(qd_model *model, qd_id parent, const char *name,
                               qd_statistics statistics);

#endif
