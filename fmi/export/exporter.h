/* The making of an FMU. */
#ifndef QD_FMI_EXPORT_EXPORTER_H
#define QD_FMI_EXPORT_EXPORTER_H

#include "base/compiler.h"
#include "bundle/bundle.h"

/* A file of the archive: a copy of `file`, or else these bytes. */
typedef struct qd_fmu_entry {
    const char *name, *file;
    const void *bytes;
    size_t size;
} qd_fmu_entry;

typedef struct qd_exporter {
    int version;
    const qd_system *system;
    const char *identifier;
    qd_bundle bundle;
    const double *starts; /* by scalar */
    qd_arena *arena;      /* the journal's */
    QD_VECTOR(qd_fmu_entry) entries;
    qd_error *error;
} qd_exporter;

/* These two leave the arena exhausted if memory is out. The text is then empty. */
QD_PRINTF(2, 3) const char *qd_exporter_text(qd_exporter *self, const char *format, ...);
void qd_add_fmu_entry(qd_exporter *self, qd_fmu_entry entry);

/* Writes the entries. `path` is replaced only by a whole archive. */
qd_status qd_write_fmu(const qd_exporter *self, const char *path);

#endif
