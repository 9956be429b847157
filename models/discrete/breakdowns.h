/* When a server fails and is repaired. */
#ifndef QD_MODELS_BREAKDOWNS_H
#define QD_MODELS_BREAKDOWNS_H

#include <qdevs/distribution.h>

/* Its maker sets the first four members. */
typedef struct qd_breakdowns {
    qd_distribution uptime, repair;
    bool only_when_busy;
    bool awaits_repair; /* by a call of qd_breakdowns_toggle() */

    bool is_down, is_wearing;
    uint64_t failures;
    double due;         /* of the next failure or repair; infinite if that waits for something */
    double uptime_left; /* while it is up, but does not wear */
    double failed_at;
} qd_breakdowns;

void qd_breakdowns_start(qd_breakdowns *self, qd_context *context);

/* Fails if it is up, and is repaired if it is down. */
void qd_breakdowns_toggle(qd_breakdowns *self, qd_context *context);

/* After either of those, and whenever the server may have become busy or idle. */
void qd_breakdowns_wear(qd_breakdowns *self, double now, bool is_busy);

#endif
