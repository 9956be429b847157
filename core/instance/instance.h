/* One run of a system under a coordinator: its values, its event iteration and the zero-crossing
 * detectors of its conditions. Integrators advance its states and publish their segments; they know
 * nothing of events but that one has disturbed them. Times are counted from the start of the
 * run. */
#ifndef QD_INSTANCE_INSTANCE_H
#define QD_INSTANCE_INSTANCE_H

#include "base/rows.h"
#include "devs/coordinator.h"
#include "instance/survey.h"
#include "system/evaluator.h"

/* The order of a cycle's transitions. Stage 0 is that of the discrete atomics. */
enum {
    QD_SOURCE_STAGE = 1,
    QD_EVENT_STAGE,
    QD_INTEGRATOR_STAGE,
    QD_ZERO_CROSSING_STAGE
};

typedef struct qd_instance qd_instance;
typedef struct qd_integrator qd_integrator;
typedef struct qd_iteration qd_iteration;

/* What an event did to the continuous part. */
typedef struct qd_disturbance {
    const qd_slot *jumped;        /* leaves with a new value, which is in instance->frame.values */
    const qd_slot *discontinuous; /* states whose derivative reads a discrete value that changed */
    const uint32_t *algebraic_nodes; /* those that depend on any change */
    uint32_t jumped_count, discontinuous_count, algebraic_count;
} qd_disturbance;

typedef struct qd_integrator_type {
    /* Writes values[state] for each of its own states listed, at a time in its present step. */
    void (*read)(qd_integrator *integrator, double t, const qd_slot *states, uint32_t count,
                 double *values);
    /* Called from the event stage with all of the instance's changes, its own or not. Before the
     * zero-crossing stage, the integrator publishes the segments that no longer hold. */
    void (*disturb)(qd_integrator *integrator, double now, const qd_disturbance *disturbance);
    /* A leaf that it follows has a new segment, which joins the old one without a jump. This may
     * come in any phase: it may schedule its atomics, for now at the earliest, but not activate
     * them. */
    void (*follow)(qd_integrator *integrator, double now, qd_slot leaf);
    /* Starts afresh from instance->frame.values, and schedules itself. */
    void (*launch)(qd_integrator *integrator, double now);
    /* May be NULL. It has lost its states. */
    void (*pause)(qd_integrator *integrator);
    /* May be NULL. An aggregate (graph.h) that its derivatives read, as it has kept track of it.
     * The remainder is how well it knows it. */
    qd_taylor (*aggregate)(const qd_integrator *integrator, qd_slot slot);
    bool resumes_exactly; /* from an archive that was made while it was active */
} qd_integrator_type;

/* The states that one integrator is to advance. */
typedef struct qd_subset {
    const qd_slot *states; /* ascending */
    uint32_t count;
} qd_subset;

/* The first member of a method's state. */
struct qd_integrator {
    qd_population population;
    const qd_integrator_type *type;
    qd_instance *instance;
    qd_subset subset;
    qd_integrator *next;

    QD_SAVED({
        uint64_t steps, evaluations;
        uint64_t evaluations_to_read; /* more, made only for rows and checkpoints: nothing may
                                         depend on them */
        uint64_t stiff_steps;  /* those of a quantizer that its state's own decay had a say in */
        double time_constants; /* that a quantizer's steps have spanned, added up */
        uint64_t review_at;    /* the evaluations after which it wakes the instance's supervisor */
        bool is_active;        /* it owns its part */
    });
};

/* A discrete variable or a leaf that an event changed. The new value is in
 * instance->frame.values. */
typedef struct qd_change {
    qd_slot slot;
    double before;
} qd_change;

typedef struct qd_event {
    double time;
    const qd_change *changes;
    const uint32_t *algebraic_nodes; /* those that depend on the changes */
    uint32_t change_count, algebraic_count;
    uint32_t undone_count; /* of changes that a later pass took back; they follow the others */
} qd_event;

/* The first member of whatever observes an instance. Either function may be NULL. */
typedef struct qd_listener qd_listener;
struct qd_listener {
    /* Called from the event stage, once the integrators have heard of the event. */
    void (*event)(qd_listener *listener, const qd_event *event);
    /* Called for each new segment of a leaf that has QD_RECORDED in its audience. */
    void (*segment)(qd_listener *listener, qd_slot leaf, double now, bool is_step);
    qd_listener *next;
};

/* Who wants a leaf's segment. An integrator must publish those that anyone wants. */
enum {
    QD_WATCHED = 1,
    QD_WATCHED_CLOSELY = 2,
    QD_FOLLOWED = 4,
    QD_RECORDED = 8
};

/* Writes the first values of inputs to their slots, for initialization to go by. */
typedef struct qd_primer {
    void (*give)(const void *context, double *values); /* may be NULL */
    const void *context;
    /* May be NULL. The values by slot of an instance with other parameters, which has run all that
     * is due at present. The new one goes on from them. They are read only as it starts. */
    const double *present;
} qd_primer;

struct qd_instance {
    qd_primer primer;
    const qd_system *system;
    const qd_program *program;
    qd_coordinator *coordinator;
    qd_arena arena; /* lives as long as the instance */
    qd_evaluator evaluator;
    qd_frame frame; /* its continuous values are scratch: read them before use */
    qd_request request;
    const char *method, *reason; /* as in qd_summary */
    const char *farewell;        /* the message of terminate(), once that has halted the run */
    const char *warning;         /* the first, such as that of a failed assertion of that level */
    const char *doubt;           /* about the result, unless `is_checked` by another run */
    bool is_checked;

    /* By leaf. A segment holds until its expiry at the latest, when its owner publishes the next.
     * Its remainder is how far later segments may stray from it before then: the width of a
     * quantizer's band, and infinite for any other owner. */
    qd_taylor *segments;
    double *expiries;
    double *nominals;
    qd_tolerance *tolerances;
    qd_feature *features; /* NULL until the first is found */
    uint8_t *audiences;
    qd_integrator **owners; /* NULL for an input */
    struct qd_follower **followers;
    qd_slot *input_rates; /* of an input, or 0; NULL if none has one */

    uint64_t first_values; /* a hash of all, as they stood after initialization */
    QD_VECTOR(qd_population *) populations;
    qd_integrator *integrators;
    qd_population *supervisor; /* an atomic that may replace the integrators, or NULL */
    qd_listener *listeners;
    qd_iteration *iteration;
    struct qd_time_conditions *time_conditions;
    struct qd_state_events *state_events;
    struct qd_affine_form *affine_forms;     /* of some of its detectors */
    uint32_t *member_of;                     /* by action: a condition's number among those two */
    uint32_t *constraints, constraint_count; /* the nodes of projections.h */
    double *projected;                       /* scratch, for jumps.h */
    bool has_ideal_switches;
    struct qd_time_events *time_events;
    struct qd_delays *delays;             /* NULL if there are none */
    struct qd_continuation *continuation; /* NULL unless a loop may have several roots */
    struct qd_surveyor *surveyor;         /* or NULL */
    /* The place of a `when` that was true at the start and has not fired, if any. May be NULL. */
    const char *(*find_idle_when)(const struct qd_iteration *iteration);

    QD_SAVED({
        double rtol, atol; /* as the settings have them; each leaf has its own */
        double duration;
        bool is_crowded;      /* with events, since the supervisor last looked */
        unsigned refinements; /* by which the tolerances are finer than asked, while events crowd */
        double fineness;      /* the factor that this comes to */
        uint64_t events;
        double expense; /* as in qd_frame */
        qd_sliding sliding;
        uint32_t first_slide; /* its condition */
    });
};

/* Fails the run if the instance's arena has run out of memory. */
qd_status qd_instance_check_memory(qd_instance *instance);

/* Adds a population that lives in the instance's arena, unless that has run out of memory. */
qd_status qd_instance_populate(qd_instance *instance, qd_population *population,
                               const qd_population_type *type, uint32_t size);

void qd_instance_listen(qd_instance *instance, qd_listener *listener);

/* Whether program->rates evaluates the derivatives of just these states. */
static inline bool qd_instance_sweeps(const qd_instance *instance, uint32_t state_count) {
    return state_count == instance->system->state_count && instance->program->rates &&
           (!instance->system->whole || instance->program->is_narrowed);
}

/* The finest difference that the tolerances resolve in a leaf of this size. */
static inline double qd_instance_quantum(const qd_instance *instance, qd_slot leaf, double value) {
    double quantum = qd_quantum(instance->tolerances[leaf], value);
    if (__builtin_expect(instance->features != NULL, 0))
        quantum = qd_min(qd_feature_quantum(&instance->features[leaf], value), quantum);
    return instance->fineness * quantum;
}

/* How many times coarser than the present ones the tolerances were asked for. */
double qd_instance_refinement(const qd_instance *instance);

/* Makes the tolerances finer by another factor, as far as doubles allow, and wakes the supervisor;
 * or else restores them. */
void qd_instance_refine(qd_instance *instance, bool is_finer);

/* Whether a state with this slope in itself would take an explicit method a million steps or so. */
static inline bool qd_is_very_stiff(const qd_instance *instance, double slope) {
    return -slope * instance->duration > 1e6;
}

/* For how long a state with this slope in itself gathers round-off: its time constant, or else one
 * of about a thousand steps in a run. */
static inline double qd_memory_of_state(const qd_instance *instance, double slope) {
    return qd_min(1 / __builtin_fabs(slope), instance->duration / 1000);
}

/* No segment is cut shorter than this. What an enclosure cannot decide within it is stepped over.
 * It is two to four units in the last place of the time, and near time 0 that of 1e-12 of the run.
 */
static inline double qd_shortest_span(const qd_instance *instance, double now) {
    return qd_least_span(now, instance->duration);
}

/* Writes the leaves' values at `t`, a time before the next cycle, to instance->frame.values. */
void qd_instance_read(qd_instance *instance, double t, const qd_slot *leaves, uint32_t count);

/* The value of any slot at such a time. */
double qd_instance_value(qd_instance *instance, double t, qd_slot slot);

/* Gives a leaf a constant segment at its value in the frame. */
void qd_instance_hold(qd_instance *instance, qd_slot leaf, double now);

/* Gives the instance an integrator for `part`, already added to the coordinator. The part's list
 * must last as long as the instance. */
void qd_instance_enlist(qd_instance *instance, qd_integrator *integrator,
                        const qd_integrator_type *type, qd_subset subset);

/* Makes an integrator the owner of its part, in place of any other, and launches it. All states'
 * values and segments must be those of the present, as they are at first and after
 * qd_instance_pause. */
void qd_instance_assign(qd_integrator *integrator);

/* Takes all states from their owners where they stand, after the integrator stage. */
void qd_instance_pause(qd_instance *instance);

static inline void qd_integrator_archive(qd_integrator *integrator, qd_archive *archive) {
    QD_ARCHIVE_SAVED(archive, integrator);
}

/* An integrator calls this after each of its transitions. */
static inline void qd_integrator_report(qd_integrator *integrator) {
    if (integrator->evaluations >= integrator->review_at)
        qd_activate(integrator->instance->supervisor, 0);
}

/* Asks that the segment of a leaf that is not the integrator's own be kept in
 * instance->segments. */
qd_status qd_instance_follow(qd_instance *instance, qd_integrator *integrator, qd_slot leaf);

/* Has only the integrators that follow it look at a leaf again. */
void qd_instance_tell_followers(qd_instance *instance, qd_slot leaf, double now);

/* Adds its counts to a summary, and its messages where that has none. */
void qd_instance_count(const qd_instance *instance, qd_summary *summary);

/* Writes what a node computes, for a message: "der(x)", "y" or "the condition on x". */
qd_name qd_instance_node_name(qd_instance *instance, uint32_t node);

/* The same with its place, as the name of its atomic. */
void qd_instance_describe_node(qd_instance *instance, uint32_t node, char *name, size_t capacity);

/* Halts the run with "at t = ..., <message> (<the node's place>)". `node` may be QD_NONE. */
QD_PRINTF(4, 5)
void qd_instance_stop(qd_instance *instance, double now, uint32_t node, const char *format, ...);

/* The same if a node, as last evaluated, lacks a value because a loop does. Returns whether so. */
bool qd_instance_stop_at_loop(qd_instance *instance, double now, uint32_t node);

/* The same for a value that is not finite. */
void qd_instance_stop_undefined(qd_instance *instance, double now, uint32_t node, qd_name name);

/* The same for a condition whose crossings pile up. */
void qd_instance_stop_zeno(qd_instance *instance, double now, uint32_t node);

/* The same for a derivative whose steps stay tiny because it keeps jumping without an event. */
void qd_instance_stop_chatter(qd_instance *instance, double now, uint32_t node);

#endif
