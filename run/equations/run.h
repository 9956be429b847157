#ifndef QD_RUN_EQUATIONS_RUN_H
#define QD_RUN_EQUATIONS_RUN_H

#include "instance/survey.h"

/* As qd_run() without a recorder. If the run is checked, `*settled` becomes a survey with the
 * tolerances that the check has come to, which is to be freed. */
qd_status qd_run_for_tolerances(const qd_system *system, const qd_settings *settings,
                                qd_survey **settled, qd_summary *summary, qd_error *error);

#endif
