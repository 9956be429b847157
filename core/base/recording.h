/* What loading a model takes from this machine, kept so that it can be loaded on another that has
 * no compiler and none of the data files. Loading is deterministic, so the entries are simply given
 * back in their order. Code that is recorded is for any processor of this architecture. */
#ifndef QD_BASE_RECORDING_H
#define QD_BASE_RECORDING_H

#include "base/archive.h"

/* The keys of two kinds of entry. That of generated code is a hash of its text. */
enum {
    QD_EXTERNAL_CODE,
    QD_TABLE_DATA
};

typedef struct qd_recorded {
    uint64_t key; /* of what was asked for */
    char *bytes;
    size_t size;
} qd_recorded;

/* All zeros is one to record to. */
typedef struct qd_recording {
    qd_arena arena;
    QD_VECTOR(qd_recorded) entries;
    QD_VECTOR(const char *) sources; /* the files of Modelica that were read; not archived */
    bool is_replayed;
    size_t next;
} qd_recording;

/* Holds for the calling thread, until it is called with NULL. */
void qd_use_recording(qd_recording *recording);

bool qd_has_recording(void);
bool qd_is_replaying(void);

/* These two do nothing unless the thread is recording. Check the recording's arena afterwards. */
void qd_record(uint64_t key, const void *bytes, size_t size);
void qd_record_source(const char *path);

/* A copy of the next entry, to be freed. NULL on failure. */
void *qd_replay(uint64_t key, size_t *size, qd_error *error);

/* One that is restored is to be replayed. */
void qd_recording_archive(qd_recording *recording, qd_archive *archive);
void qd_recording_free(qd_recording *recording);

#endif
