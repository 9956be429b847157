#ifndef QD_RUN_CHOICES_H
#define QD_RUN_CHOICES_H

#include <qdevs/run.h>

/* Drops those of settings->times that are before the start or after the stop. */
void qd_keep_times_in_span(qd_settings *settings);

#endif
