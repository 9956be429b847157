/* The public instance: one internal instance under a coordinator of its own, which is made again in
 * recycled memory whenever it has to start over. */
#ifndef QD_RUN_STEPWISE_INSTANCE_H
#define QD_RUN_STEPWISE_INSTANCE_H

#include "instance/instance.h"
#include "methods.h"

#include <qdevs/instance.h>

/* What a program has given an element. */
typedef struct qd_given {
    uint32_t variable, element;
    double value; /* NaN for an input that only gets a slope */
    double slope;
} qd_given;

/* At most one for each slot, in the order in which they came. */
typedef struct qd_given_list {
    qd_given *items;
    uint32_t *places; /* by slot: 1 + its place among the items, or 0 */
    uint32_t count;
} qd_given_list;

struct qd_system_instance {
    qd_population inlet; /* one atomic, which passes the changes on */
    const qd_system *system;
    const qd_method *method;
    qd_settings settings;
    qd_survey *tolerances; /* for each leaf, from its next start on; or NULL */
    qd_arena arena;
    qd_recycler recycler; /* of all that is made again */
    qd_slot *slots;       /* room for those of the largest variable */

    qd_given_list starts;  /* for the initialization */
    qd_given_list changes; /* for an event at the present time */
    bool is_made;          /* the next two are there, and follow from the present `starts` */
    qd_coordinator coordinator;
    qd_instance instance;

    QD_SAVED({
        bool has_advanced;
        double time;
        double now; /* the same, since the start */
    });
};

static inline qd_binding qd_binding_of(const qd_system_instance *self, const qd_given *given) {
    return self->system->bindings[given->variable][given->element];
}

/* The element's entry in a list, which is added, with no value, if there is none. */
qd_given *qd_entry_for(const qd_system_instance *self, qd_given_list *list, uint32_t variable,
                       uint32_t element);

/* Drops the internal instance, so that the next use initializes the system again. */
void qd_unmake(qd_system_instance *self);

/* These two need the system's lock on runs. The first makes the internal instance, at its start.
 * The second makes it if need be, and runs all that is due at the present time. */
qd_status qd_make(qd_system_instance *self, qd_error *error);
qd_status qd_catch_up(qd_system_instance *self, qd_error *error);

/* As qd_make(), but at the present time if there are `present` values, as in qd_primer. */
qd_status qd_make_from(qd_system_instance *self, const double *present, qd_error *error);

/* The last that counts as the stop time. */
double qd_latest_time(const qd_settings *settings);

#endif
