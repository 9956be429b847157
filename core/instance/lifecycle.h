/* Puts an instance together from its atomics, saves and restores it, and frees it. */
#ifndef QD_INSTANCE_LIFECYCLE_H
#define QD_INSTANCE_LIFECYCLE_H

#include "instance/instance.h"

/* Initializes the system and adds its atomics, but for integrators, to a coordinator. The
 * instance comes as zeros, but for its primer. Only one without tables may start after
 * time 0. `settings` must have no default left open. Free the instance after the coordinator, even
 * if this fails; the reason is then in the coordinator's error. */
qd_status qd_instance_init(qd_instance *instance, const qd_system *system,
                           const qd_settings *settings, qd_request request, qd_survey_site site,
                           qd_coordinator *coordinator);
void qd_instance_free(qd_instance *instance);

/* Between cycles. To restore, the instance has just been started as the saved one was, with the
 * same stop time, on which auto's first choice depends. The coordinator is restored after it. */
void qd_instance_archive(qd_instance *instance, qd_archive *archive);

/* Once its coordinator is restored too, lets an instance that was saved with a shorter duration go
 * on from `now`, a time before its next cycle. All that had looked no further than the old end
 * starts afresh there. An instance that cannot fails the archive. */
void qd_instance_prolong(qd_instance *instance, double duration, double now, qd_archive *archive);

/* Has all that looks ahead start afresh from the present, before the source stage. */
void qd_instance_relaunch(qd_instance *instance);

#endif
