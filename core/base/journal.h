/* What loading a model takes from this machine, kept so that it can be loaded on another that has
 * no compiler and none of the data files. Loading is deterministic, so the entries are simply given
 * back in their order. Code in it is for any processor of this architecture. */
#ifndef QD_BASE_JOURNAL_H
#define QD_BASE_JOURNAL_H

#include "base/archive.h"

/* The keys of two kinds of entry. That of generated code is a hash of its text. */
enum {
    QD_EXTERNAL_CODE,
    QD_TABLE_DATA
};

typedef struct qd_journal_entry {
    uint64_t key; /* of what was asked for */
    char *bytes;
    size_t size;
} qd_journal_entry;

/* All zeros is an empty one, to be written. */
typedef struct qd_journal {
    qd_arena arena;
    QD_VECTOR(qd_journal_entry) entries;
    QD_VECTOR(const char *) sources; /* the files of Modelica that were read; not archived */
    bool is_replayed;
    size_t next;
} qd_journal;

/* Holds for the calling thread, until it is called with NULL. */
void qd_use_journal(qd_journal *journal);

bool qd_has_journal(void);
bool qd_is_replaying(void);

/* These two do nothing unless the thread is writing one. Check the journal's arena afterwards. */
void qd_journal_add(uint64_t key, const void *bytes, size_t size);
void qd_journal_add_source(const char *path);

/* A copy of the next entry, to be freed. NULL on failure. */
void *qd_replay(uint64_t key, size_t *size, qd_error *error);

/* One that is restored is to be replayed. */
void qd_journal_archive(qd_journal *journal, qd_archive *archive);
void qd_journal_free(qd_journal *journal);

#endif
