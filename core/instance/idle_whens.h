/* A `when` fires as its condition becomes true, so one that is true from the start may never do so.
 * That is seldom what its author has meant, as with a dose at time 0. */
#ifndef QD_INSTANCE_IDLE_WHENS_H
#define QD_INSTANCE_IDLE_WHENS_H

#include "instance/instance.h"

/* After initialization; sets instance->find_idle_when if there are any. It passes over other files
 * than the model's own, since the components of libraries have many such, and mean them. */
void qd_mark_idle_whens(struct qd_iteration *iteration);

#endif
