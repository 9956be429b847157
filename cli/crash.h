/* Says where the C code of a model has crashed. */
#ifndef QD_CLI_CRASH_H
#define QD_CLI_CRASH_H

#include <qdevs/atomic.h>

/* The signal still ends the process afterwards, and may leave a core. */
void report_crashes(void);

/* For settings.announce. */
const qd_context *note_context(const qd_context *context);

#endif
