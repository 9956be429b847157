#ifndef QD_RUN_EQUATIONS_RUN_H
#define QD_RUN_EQUATIONS_RUN_H

#include "base/processes.h"
#include "instance/survey.h"

/* As qd_run() without a recorder. If the run is checked, `*settled` becomes a survey with the
 * tolerances that the check has come to, which is to be freed. */
qd_status qd_run_for_tolerances(const qd_system *system, const qd_settings *settings,
                                qd_survey **settled, qd_summary *summary, qd_error *error);

/* How a run with these complete settings divides the system. The table by slot is in `scratch`. */
qd_status qd_cut_system(const qd_system *system, const qd_settings *settings, qd_arena *scratch,
                        qd_cut *cut, qd_error *error);

#endif
