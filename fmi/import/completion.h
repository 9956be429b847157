/* The atomic that tells a model-exchange FMU of each step that stands. There an FMU stores the past
 * of its delays, and may ask for an event, as to choose other states. */
#ifndef QD_FMI_IMPORT_COMPLETION_H
#define QD_FMI_IMPORT_COMPLETION_H

#include "instance/instance.h"

qd_status qd_completion_start(qd_instance *instance);

#endif
