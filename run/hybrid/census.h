/* The *individuals* of a recorded run: all that is spawned from its model's prototypes. They have
 * no columns in its rows. Each is sampled instead: at its birth, at each row while it lives, on
 * both sides of its jumps, and at its removal. */
#ifndef QD_RUN_HYBRID_CENSUS_H
#define QD_RUN_HYBRID_CENSUS_H

#include "hybrid/catalog.h"
#include "timeline.h"

typedef struct qd_census qd_census;

/* For the prototypes in the timeline's layout, whose selections are of `variables`. NULL if memory
 * is out. */
qd_census *qd_census_new(const qd_model *model, const qd_catalog *catalog,
                         const qd_variable *variables, const qd_timeline *timeline);
void qd_census_free(qd_census *census);

/* Follows a simulation of the whole model, with the individuals that it has. `recorder` must last.
 */
qd_status qd_census_start(qd_census *census, qd_simulation *simulation, const qd_recorder *recorder,
                          qd_error *error);

/* Samples all that live, at a time before the next cycle. */
qd_status qd_census_sample(qd_census *census, qd_row_time time, qd_error *error);

/* Adds the counts of the systems that have been removed with their individuals. */
void qd_census_count(const qd_census *census, qd_summary *summary);

/* To restore, it has just been started on the restored simulation. */
void qd_census_archive(qd_census *census, qd_archive *archive);

#endif
