/* What `fit` prints. */
#ifndef QD_CLI_FIT_REPORT_H
#define QD_CLI_FIT_REPORT_H

#include <qdevs/fit.h>

/* The summary on standard output, and any doubts on standard error. */
void report_fit(const qd_fit_result *fit, const char *model, double seconds, bool as_json);

#endif
