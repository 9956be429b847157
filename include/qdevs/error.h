/* How every call reports a failure. The library never prints, exits or aborts. */
#ifndef QDEVS_ERROR_H
#define QDEVS_ERROR_H

#ifdef __cplusplus
#define QD_API extern "C" __attribute__((visibility("default")))
#else
#define QD_API __attribute__((visibility("default")))
#endif

typedef enum qd_status {
    QD_OK,
    QD_REFUSED,     /* a faulty model, file, setting or call; nothing was run */
    QD_STOPPED,     /* the simulation cannot go on; results up to there are valid */
    QD_INTERRUPTED, /* the caller asked to stop; results up to there are valid */
    QD_NO_MEMORY,
    QD_IO_FAILED, /* a file could not be written, or a child process failed */
} qd_status;

/* Filled in by a call that fails. Wherever one is asked for, NULL will do. */
typedef struct qd_error {
    qd_status status;
    char message[1024]; /* the cause and the place, for a person; may span lines */
} qd_error;

#endif
