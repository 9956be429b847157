/* Where partitions are many, all that they simulate would fill the memory. So that is then made
 * only for a turn, and between turns the partition *rests*: just its archive is kept, packed. */
#ifndef QD_RUN_RESTING_H
#define QD_RUN_RESTING_H

#include "base/packing.h"
#include "checkpoint_file.h"
#include "instance/instance.h"

/* This many take little memory, and stay awake. */
enum {
    QD_FEW_PARTITIONS = 64
};

/* Where the rows are must not change the solution, so an instance may rest only if this holds. */
bool qd_resumes_exactly(const qd_instance *instance);

/* These return false after halting the coordinator. The second leaves `saved` empty. */
bool qd_pack_archive(qd_archive_function *body, void *context, qd_packed *saved,
                     qd_coordinator *coordinator);
bool qd_unpack_archive(qd_archive_function *body, void *context, qd_packed *saved,
                       qd_coordinator *coordinator);

void qd_forget_archive(qd_packed *saved);

#endif
