/* One run in several processes, and how far a model divides. */
#ifndef QDEVS_RANKS_H
#define QDEVS_RANKS_H

#include <qdevs/run.h>

/* How the processes of a run reach each other, as through MPI. All are one build of one program.
 * Each calls qd_run() or qd_run_model() with the same model and settings, and gets the same status
 * and summary. Only rank 0 uses its recorder and keep_going(), and reads the file to resume from.
 *
 * The functions are called on the caller's thread, and cannot fail: if a rank is lost, they must
 * end the process. Messages from one rank to another arrive in their order. */
struct qd_ranks {
    unsigned rank, count;
    void *self;
    /* Does not wait for the receiver. The bytes stay as they are until flush() returns. */
    void (*send)(void *self, unsigned to, const void *bytes, size_t size);
    void (*flush)(void *self);
    /* Waits for a message, which lasts until the next from that rank, and is aligned as by
     * malloc(). */
    const void *(*receive)(void *self, unsigned from, size_t *size);
    /* Ends all ranks, since one can no longer take part, as when it has no memory for a message. */
    void (*abort)(void *self, const char *why);
};

typedef struct qd_parallelism {
    size_t partitions; /* that can run on different threads and ranks */
    size_t processes;  /* those of them that exchange messages */
    double lookahead;  /* the least between any two of those; 0 in a pipeline */
    double speed_up; /* at the most, going by sizes: that of the model over its largest partition */
    bool is_small;   /* too small for a division to pay, so none was sought */
    char bond[512];  /* what keeps it from dividing further, or empty */
} qd_parallelism;

/* How a run with these settings, or with the defaults for NULL, would be divided. */
QD_API qd_status qd_find_parallelism(const qd_system *system, const qd_settings *settings,
                                     qd_parallelism *parallelism, qd_error *error);

#endif
