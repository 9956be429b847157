/* Simulating a system from start to stop, and receiving what it does. */
#ifndef QDEVS_RUN_H
#define QDEVS_RUN_H

#include <qdevs/system.h>
#include <stdio.h>

typedef struct qd_context qd_context;

/* Time series for a system's inputs: linear between rows, and a repeated time is a jump. */
typedef struct qd_table {
    size_t row_count, column_count;
    const char *const *names; /* of the columns, such as "u" or "u[2]" */
    const double *times;      /* never decreasing */
    const double *values;     /* row after row */
} qd_table;

/* The double next above 1e-6. It stands for 1e-6, but tells that nobody has asked for that. */
#define QD_UNNAMED_RTOL 1.0000000000000002e-6

typedef struct qd_ranks qd_ranks; /* see ranks.h */

typedef struct qd_settings {
    const char *method;
    /* The quantum is max(atol * nominal, rtol * |x|). Neither counts as named while it has its
     * default: QD_UNNAMED_RTOL, and for atol any negative number, which stands for rtol / 1000. */
    double rtol, atol;
    double start, stop;
    double interval;     /* between rows; 0: a 500th of the run */
    const double *times; /* if not NULL, the rising times of the rows, in place of the grid */
    size_t time_count;
    const char *record;               /* "A,B[3],C*"; NULL or "*": all that varies, unless hidden */
    const qd_assignment *assignments; /* parameters and start values for this run only */
    size_t assignment_count;
    const qd_table *inputs;
    uint64_t seed;
    unsigned threads; /* 0: the cores there are */

    /* Called many times a second with the time reached, which starts over with each run of the
     * check. Returning false interrupts the run. */
    bool (*keep_going)(void *context, double time);
    void *context;

    /* The seconds on the wall clock between checkpoints, if the recorder takes any; 0: a minute. */
    double checkpoint_period;
    /* A file with a checkpoint to go on from, or NULL. The model, the build of the library and all
     * settings above `threads` must be the same, but `stop` may be later, and an `interval` of 0 is
     * the checkpoint's. The recorder gets what follows the checkpoint. */
    const char *resume;
    /* Any number that changes with the model's C code, such as a hash of its text. A checkpoint or
     * a sweep of another edition is not continued. */
    uint64_t edition;

    /* The error that a recorded variable may have, as a share of its range over the rows. The run
     * is repeated at other tolerances to check that, and those that are named are upper bounds. 0:
     * 1e-3, but no check if both tolerances, or a method and one, are named. Negative: none. */
    double accuracy;

    /* The check repeats a model that has side effects in a child process. A runtime that must know
     * of a fork(), as Python's must, makes it here. NULL: the system's own. */
    int (*fork)(void);

    /* For the result file and its plots. */
    const char *time_unit; /* the model's, such as "h"; NULL: "s" */
    double first_date;     /* that time 0 stands for, in seconds since 1970; 0: none */

    /* For a recorded run of a DEVS model: the atomics to trace, as for qd_trace(), or NULL. A name
     * that stands for none is refused. The run then takes one thread, and has the same result. */
    const char *trace;
    FILE *trace_file; /* NULL: stdout */

    /* For a program that reports crashes. A thread calls it before it runs atomics, with what
     * qd_whereabouts() needs. It keeps that for the thread, and returns what it had kept before,
     * with which it is called again afterwards. */
    const qd_context *(*announce)(const qd_context *context);

    /* The most logical processes to cut a coupled model into, for threads and ranks to share. 0: by
     * its size, if that pays. A resumed run must have the same. */
    unsigned processes;
    const qd_ranks *ranks; /* for qd_run() and qd_run_model() only; NULL: this process is alone */
} qd_settings;

/* The defaults, overridden by the experiment annotation of `system` unless that is NULL. */
QD_API qd_settings qd_default_settings(const qd_system *system);

/* What the check of accuracy has found. */
typedef struct qd_accuracy {
    double estimate;    /* of the largest error, as settings.accuracy counts it; NaN if unchecked */
    double holds_until; /* the end of the run, unless the summary warns; NaN if unchecked */
    char variable[128]; /* with that error, or else the first that does not hold */
    char unchecked[256]; /* why there is no estimate; empty if there is one */
    double rtol;         /* of the run that was recorded */
    uint64_t runs;       /* that were made */
} qd_accuracy;

/* The times for which the solution has slid along a discontinuity. The rest is of the first. */
typedef struct qd_sliding {
    uint64_t count;
    double from, until; /* infinite if it has not ended */
    char surface[256];  /* such as "the condition on v (brake.mo:7)" */
} qd_sliding;

typedef struct qd_summary {
    char method[32];    /* the one that ran; under auto, the one that it chose */
    char reason[256];   /* why auto chose it */
    char farewell[256]; /* the message of terminate(), if that ended the run */
    char warning[512];  /* a doubt about the result, and the first assertion that warned */
    uint64_t steps, evaluations, events, rows; /* an evaluation is of one derivative */
    double end_time;
    double resumed_at; /* the time of the checkpoint, if settings.resume names one */
    double setup_seconds, simulate_seconds; /* of CPU time */
    bool complete;                          /* it reached the stop time or terminate() */
    qd_accuracy accuracy;
    qd_sliding sliding;
    char note[256]; /* on what may not be meant, as a `when` that starts true and never fires */
} qd_summary;

/* The recorded elements of one variable. Their values are neighbours in a row. */
typedef struct qd_selection {
    const qd_variable *variable;
    const uint32_t *elements; /* ascending; NULL: all of them */
    uint32_t count;
    /* Selections with the same number here, other than 0, are aliases: their values are the same
     * bit for bit. A recorder that changes values on their way to a writer must clear it. */
    uint64_t trajectory;
} qd_selection;

/* What is recorded of each individual that is spawned from a prototype. */
typedef struct qd_prototype_layout {
    const char *name;
    const qd_selection *selections;
    size_t selection_count, column_count;
} qd_prototype_layout;

/* How far a recorder had come at a checkpoint, in numbers of its own choosing. */
typedef struct qd_bookmark {
    uint64_t counts[4], hash;
} qd_bookmark;

/* What a run is about to record. Valid until the recorder's end() returns. */
typedef struct qd_layout {
    const char *model;
    const char *hash;            /* of the model's text */
    const qd_settings *settings; /* with every default filled in */
    const qd_selection *selections;
    size_t selection_count;
    size_t column_count;         /* the selections' counts, added up */
    uint64_t row_count;          /* if the run reaches its stop time */
    const qd_bookmark *bookmark; /* of the checkpoint that the run resumes from, or NULL */
    const qd_prototype_layout *prototypes; /* their variables are in samples, and in no row */
    size_t prototype_count;
} qd_layout;

typedef enum qd_sample_kind {
    QD_AT_ROW,
    QD_AT_BIRTH,
    QD_BEFORE_JUMP,
    QD_AFTER_JUMP,
    QD_AT_REMOVAL,
} qd_sample_kind;

/* The recorded columns of one individual at one time. */
typedef struct qd_sample {
    double time;
    uint64_t individual; /* as from qd_individual() */
    uint32_t prototype;  /* its place in the layout */
    qd_sample_kind kind;
    const double *values;
    size_t count; /* the prototype's column_count */
} qd_sample;

/* A jump of one recorded column. */
typedef struct qd_jump {
    double time;
    uint32_t column;
    double before, after;
} qd_jump;

enum {
    QD_MAX_DEGREE = 5
};

/* From `time` until its next segment, a column is the sum of coefficients[k] * (t - time)^k. */
typedef struct qd_segment {
    double time;
    uint32_t column;
    bool is_step; /* the state itself took a step, as opposed to being told of a neighbour's */
    double coefficients[QD_MAX_DEGREE + 1];
} qd_segment;

/* Receives a run as it goes. Any member may be NULL; a status other than QD_OK ends the run. */
typedef struct qd_recorder {
    void *self;
    qd_status (*begin)(void *self, const qd_layout *layout, qd_error *error);
    qd_status (*row)(void *self, double time, const double *values, qd_error *error);
    qd_status (*jump)(void *self, const qd_jump *jump, qd_error *error);
    qd_status (*segment)(void *self, const qd_segment *segment, qd_error *error);
    /* Called once begin() has succeeded, however the run ends. */
    qd_status (*end)(void *self, const qd_summary *summary, qd_error *error);
    /* The state of the run, periodically, when it is interrupted and before its last row: the
     * contents of a file for settings.resume. It follows on from what the recorder has been given.
     */
    qd_status (*checkpoint)(void *self, const void *bytes, size_t size, qd_error *error);
    /* Called just before that. What it writes comes back in the layout of a resumed run. */
    qd_status (*bookmark)(void *self, qd_bookmark *bookmark, qd_error *error);
    /* Forgets all since begin(), and starts again with this layout. A recorder that can is given
     * the first run of a check as it goes. Any other gets its rows once the check has settled. */
    qd_status (*restart)(void *self, const qd_layout *layout, qd_error *error);
    /* Samples come in order of time. Those that are QD_AT_ROW follow their row, and those of jumps
     * come only if there is a jump() too. */
    qd_status (*sample)(void *self, const qd_sample *sample, qd_error *error);
} qd_recorder;

/* `recorder` and `summary` may be NULL. The summary is filled in for a run that stops early too. */
QD_API qd_status qd_run(const qd_system *system, const qd_settings *settings,
                        const qd_recorder *recorder, qd_summary *summary, qd_error *error);

/* The names that settings.method takes; NULL past the last. */
QD_API const char *qd_method_name(size_t index);

#endif
