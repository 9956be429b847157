/* A DEVS model: what is the same in all its simulations.
 *
 * Components are numbered as they are added, and described by *groups*, so that an array costs
 * nothing for each member. Every port that messages leave from is a *row*: an atomic's output, and
 * any port of a coupled model. Sealing turns the couplings into *routes* from atomic to atomic.
 *
 * The model itself, number 0, counts as an atomic that stands for the world outside: its outputs
 * are the model's inputs, and its inputs the model's outputs. */
#ifndef QD_DEVS_MODEL_H
#define QD_DEVS_MODEL_H

#include "base/channels.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/vector.h"
#include "devs/ports.h"

#include <pthread.h>
#include <qdevs/model.h>

enum {
    QD_MAX_COMPONENTS = 1 << 27, /* a quarter of the agenda's ids, which growing doubles */
    QD_MAX_ROWS = 1 << 30,       /* clear of the bit that marks a rewired atomic */
    QD_NO_KIND = 0               /* of a number with no atomic behind it */
};

/* The model's copy of an atomic type, or the ports of a coupled model. */
typedef struct qd_kind {
    qd_atomic_type type; /* its lists of ports are NULL */
    qd_ports inputs, outputs;
    /* For an atomic whose variables are no probes: gives the value of one, if it has that name. */
    bool (*read_variable)(void *state, const char *name, double *value);
    const char *optional_inputs; /* a pattern for those that need not be fed, or NULL */
    bool holds_values;           /* a number at any of its ports stands until the next */
    /* May be NULL. For an atomic that calls qd_give_notice(): how long in advance, or 0 if not. */
    double (*notice_of)(const void *state);
} qd_kind;

typedef enum qd_group_role {
    QD_BOUNDARY,
    QD_COUPLED,
    QD_PROTOTYPE, /* the numbers that either spans after the first are those of a wrapped model */
    QD_SINGLE,
    QD_ARRAY,
} qd_group_role;

typedef struct qd_group {
    const char *name;
    const void *state;
    uint32_t first, count;
    uint32_t parent; /* a group */
    uint32_t first_row;
    uint32_t width, height; /* of an array that is a grid; else 0 */
    uint16_t kind;
    qd_group_role role;
} qd_group;

typedef struct qd_route {
    uint32_t receiver, port;
} qd_route;

/* Until sealing, a route with this for its port leads to the row `receiver`, of a coupled model. */
#define QD_VIA_ROW UINT32_MAX

typedef struct qd_coupling {
    uint32_t row;
    qd_route route;
} qd_coupling;

typedef struct qd_selector {
    uint32_t coupled;
    qd_select_function *select;
    void *data;
} qd_selector;

/* An atomic that waits for its round of the opening. */
typedef struct qd_latecomer {
    uint32_t round, number;
    bool is_wrapper;
} qd_latecomer;

/* Something that the model frees with itself. */
typedef struct qd_possession {
    void *thing;
    void (*destroy)(void *thing);
} qd_possession;

typedef struct qd_model_assignment {
    qd_assignment assignment;
    bool is_used;
} qd_model_assignment;

typedef struct qd_assignment_list {
    const qd_assignment *items;
    size_t count;
} qd_assignment_list;

typedef struct qd_system_use {
    const qd_system *system;
    const char *method; /* NULL for that of the run */
} qd_system_use;

/* What the kernel tells a layer above it that keeps something for a whole model, and for each of
 * its simulations. The last three come before the change, and may refuse it. */
typedef struct qd_extension {
    qd_status (*seal)(qd_model *model);                             /* once it has its routes */
    bool (*is_assignable)(const qd_model *model, const char *name); /* in a sealed model */
    bool (*lay_out)(
        qd_simulation *simulation); /* before any atomic starts; false if memory is out */
    void (*archive)(qd_simulation *simulation, qd_archive *archive); /* after the atomics */
    void (*observe)(qd_simulation *simulation); /* all that is sent from now on is seen */
    qd_status (*connect)(qd_simulation *simulation, uint32_t sender, uint32_t port, qd_route route,
                         qd_error *error);
    qd_status (*disconnect)(qd_simulation *simulation, qd_route route, qd_error *error);
    qd_status (*remove)(qd_simulation *simulation, uint32_t number, qd_error *error);
} qd_extension;

struct qd_model {
    qd_arena arena;
    qd_error error;
    qd_settings settings;
    QD_VECTOR(qd_kind) kinds;
    QD_VECTOR(qd_group) groups; /* by ascending number */
    QD_VECTOR(qd_coupling) couplings;
    QD_VECTOR(qd_selector) selectors;
    QD_VECTOR(qd_latecomer) latecomers; /* once it is sealed, by round */
    QD_VECTOR(qd_possession) possessions;
    QD_VECTOR(qd_assignment) parameters; /* those asked for, with the values that they got */
    qd_hash_index kind_index, parameter_index;
    qd_model_assignment *assignments;
    size_t assignment_count;
    uint32_t component_count, row_count;
    uint64_t contents_hash; /* of the systems and the wrapped models in it */
    uint32_t depth_of_wrapping;
    bool is_sealed, has_ports, has_delays;
    uint32_t largest_posted; /* of the values that may wait in an inbox */
    bool is_transparent;     /* it has the ports and the variables of its one component, number 1 */
    bool ends_at_stop;       /* it has a system, at any depth, that cannot run past the stop time */
    bool spawns_latecomers;  /* a prototype has some */
    /* What is integrated, at any depth. */
    QD_VECTOR(qd_system_use) systems;
    pthread_mutex_t *run_lock; /* that of one of those systems, if any has one */

    const qd_extension *extension; /* or NULL */
    void *extension_data;
    /* NULL, or by number: the first of the atomics that it is integrated with. */
    uint32_t *leaders;

    uint32_t *row_starts;
    qd_route *routes;
    const uint64_t *streams; /* by group, as streams.h says; NULL in a partition */

    /* Of the atomics that react. Ranks count from 1, and other components have 0. */
    uint32_t *ranks, *reactors;
    uint32_t reactor_count;
    bool feeds_through; /* an input of the model leads to one of them */

    /* For a partition: the whole model, and by number, the number there. */
    const qd_model *whole;
    uint32_t *origins;
    /* For a logical process, by row: where else its messages go. An exit's address is one of the
     * rows that follow the atomics' own in the other process. */
    uint32_t *exit_starts;
    qd_channel_exit *exits;
};

/* Whether a call may add to the model. Adding to a sealed one is a failure that sealing reports. */
bool qd_model_is_open(qd_model *model);

/* Refuses a model that is NULL, has failed or is not sealed. */
qd_status qd_check_sealed(const qd_model *model, qd_error *error);

/* Adds atomics or a coupled model. Of `group`, it reads name, state, count and role. */
qd_id qd_add_group(qd_model *model, qd_id parent, qd_group group, const qd_atomic_type *type);

/* Gives a group its kind and its rows. */
qd_status qd_give_type(qd_model *model, qd_group *group, const qd_atomic_type *type,
                       qd_error *error);

/* The kind of a component that has just been added; NULL if the model has failed. */
qd_kind *qd_added_kind(qd_model *model, qd_id id);

/* These set `optional_inputs` or `holds_values` of that kind, and return `id`. */
qd_id qd_allow_unfed(qd_model *model, qd_id id, const char *inputs);
qd_id qd_hold_values(qd_model *model, qd_id id);

/* Whether any of its atomics or prototypes has a restructure function. */
bool qd_restructures(const qd_model *model);

/* NULL unless the group is from qd_add_model() or qd_add_prototype_model(). */
const qd_model *qd_wrapped_model(const qd_model *model, const qd_group *group);

/* The kind of a type, entered if it is new; QD_NO_KIND on failure. */
uint16_t qd_enter_kind(qd_model *model, const qd_atomic_type *type, qd_error *error);

/* A copy in the model, as from qd_model_keep(). */
const char *qd_keep_text(qd_model *model, const char *text);
/* As a list for a model that passes their messages on, and so adds no delay. */
const qd_port *qd_keep_ports(qd_model *model, const qd_ports *ports);

void qd_keep_assignments(qd_model *model, const qd_assignment *assignments, size_t count);

/* Fails the model if nothing has asked for one of them. */
void qd_check_assignments(qd_model *model);

/* Makes the model free `thing`, at once if that fails. */
bool qd_model_possess(qd_model *model, void *thing, void (*destroy)(void *thing));

/* `number` is below the count of components. */
const qd_group *qd_group_of(const qd_model *model, uint32_t number);

/* NULL unless `id` is a component of the model. */
const qd_group *qd_group_with(const qd_model *model, qd_id id);

static inline uint32_t qd_atomics_in(const qd_group *group) {
    return group->role == QD_ARRAY ? group->count : group->role == QD_SINGLE;
}

/* The row of a component's first output. A coupled model's inputs follow its outputs. */
static inline uint32_t qd_first_row(const qd_model *model, const qd_group *group, uint32_t number) {
    return group->first_row +
           (number - group->first) * model->kinds.items[group->kind].outputs.count;
}

typedef struct qd_route_range {
    const qd_route *first, *end;
} qd_route_range;

/* Those of all of an atomic's outputs, once the couplings are flattened. */
static inline qd_route_range qd_routes_in(const qd_model *model, const qd_group *group,
                                          uint32_t number) {
    return (qd_route_range){model->routes + model->row_starts[qd_first_row(model, group, number)],
                            model->routes +
                                model->row_starts[qd_first_row(model, group, number + 1)]};
}

static inline qd_route_range qd_routes_of_row(const qd_model *model, uint32_t row) {
    return (qd_route_range){model->routes + model->row_starts[row],
                            model->routes + model->row_starts[row + 1]};
}

static inline qd_route_range qd_routes_from(const qd_model *model, uint32_t number) {
    return qd_routes_in(model, qd_group_of(model, number), number);
}

/* The model that users know, and a component's number there. */
static inline const qd_model *qd_whole_of(const qd_model *model) {
    return model->whole ? model->whole : model;
}

static inline uint32_t qd_number_in_whole(const qd_model *model, uint32_t number) {
    return model->origins ? model->origins[number] : number;
}

typedef struct qd_path_text {
    char text[256];
} qd_path_text;

/* Writes the dotted path of a group, as snprintf does. That of the model itself is its name. */
size_t qd_write_path(const qd_model *model, const qd_group *group, char *text, size_t capacity);

/* "path.member", in the arena; NULL if memory is out. */
const char *qd_keep_path(qd_arena *arena, const qd_model *model, const qd_group *group,
                         const char *member);

/* Writes the extents of an array, the slowest first, and returns how many there are: 0 to 3. */
uint32_t qd_extents_of(const qd_group *group, uint32_t *extents);

/* Such as "[2,3]", counted from 1 as in results; empty outside an array. */
qd_path_text qd_subscript_of(const qd_group *group, uint32_t number);

/* The path of a component, with its subscript, for a message. */
qd_path_text qd_path_of(const qd_model *model, uint32_t number);

/* Some neighbouring components of one group, and a name within each. */
typedef struct qd_inner_name {
    uint32_t first, count; /* no count if the name is of another group */
    const char *rest;
} qd_inner_name;

/* Takes "path.rest" apart, which means all of the group, or "path[2].rest". */
qd_inner_name qd_name_within(const qd_model *model, const qd_group *group, const char *name);

typedef struct qd_full_name {
    char text[2 * sizeof(qd_path_text)];
} qd_full_name;

/* What a wrapped model itself calls the variable that is known outside it by `name`. */
qd_full_name qd_name_in_contents(const qd_model *contents, const char *name);

/* Whether a spawn of these contents can be given a value for that name. */
bool qd_is_assignable(const qd_model *contents, const char *name);

/* Of a sealed model's names, sizes and routes, and the texts of its systems. */
uint64_t qd_model_hash(const qd_model *model);

/* Of ports that are known to fit. */
void qd_add_coupling(qd_model *model, qd_coupling coupling);

qd_status qd_flatten_couplings(qd_model *model);

static inline bool qd_has_systems(const qd_model *model) {
    return model->systems.count > 0;
}

static inline void qd_note_system(qd_model *model, qd_system_use system) {
    if (!QD_PUSH(&model->systems, system))
        qd_model_fail(model, QD_NO_MEMORY, "out of memory");
}

#endif
