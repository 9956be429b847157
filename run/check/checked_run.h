/* Runs a subject once or with the check of accuracy, as its settings call for. */
#ifndef QD_RUN_CHECK_CHECKED_RUN_H
#define QD_RUN_CHECK_CHECKED_RUN_H

#include "check/subject.h"

/* The accuracy to which a run with these settings is checked, or 0 if it is not. */
double qd_accuracy_of(const qd_settings *settings);

/* As qd_run(). */
qd_status qd_run_subject(qd_subject *subject, const qd_settings *settings,
                         const qd_recorder *recorder, qd_summary *summary, qd_error *error);

#endif
