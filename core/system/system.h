/* The description of a hybrid system, which every method runs.
 *
 * All quantities are doubles in one vector of slots:
 *
 *     states | inputs | algebraic variables | discrete variables | parameters and constants
 *
 * States and inputs are the *leaves*: whoever owns one publishes its segment. Each equation is a
 * *node* that applies a *shape* to operand slots:
 *
 *     derivatives, node i for state i | algebraic nodes | actions
 *
 * An algebraic node comes after those that it reads. Actions run at events, in their order. */
#ifndef QD_SYSTEM_SYSTEM_H
#define QD_SYSTEM_SYSTEM_H

#include "base/archive.h"
#include "base/arena.h"
#include "base/channels.h"
#include "base/rows.h"
#include "system/kernel.h"

#include <pthread.h>
#include <qdevs/run.h>
#include <qdevs/system.h>

#define QD_NONE UINT32_MAX

typedef enum qd_role {
    QD_DERIVATIVE,
    QD_ALGEBRAIC, /* gives shape.results neighbouring slots from the target on; many: a loop */

    /* Conditions: actions whose target follows a continuous function z, so they cause events. */
    QD_POSITIVE,     /* z > 0 */
    QD_NON_NEGATIVE, /* z >= 0 */
    QD_FLOOR,        /* floor(z) */

    /* The other actions run when a discrete operand changes or a continuous one jumps. One that
     * has a guard runs only in a pass in which the guard is true, whatever else changes. */
    QD_ASSIGN,
    QD_PULSE,     /* an assignment whose target falls back to 0 after the pass: a guard */
    QD_PROJECT,   /* the target state takes the value once the event has settled */
    QD_REINIT,    /* the target state takes the value at the end of the pass */
    QD_ASSERT,    /* stops the run if the value is 0; the target indexes the messages */
    QD_WARN,      /* the same at warning level: it is noted, and the run goes on */
    QD_TERMINATE, /* ends the run if the value is not 0; the target indexes the messages */
    QD_QUOTE,     /* a value other than 0 fills field number `target` of the next message */
    QD_COMMIT,    /* the reinits so far take effect at once, and later ones may overrule them */
} qd_role;

enum {
    QD_SLIDING = 2
};

/* How a shape depends on its continuous operands and time, from the tamest up. */
typedef enum qd_form {
    QD_AFFINE,
    QD_POLYNOMIAL, /* so a remainder shrinks at least with the power degree + 1 of the span */
    QD_HARMONIC,   /* with sines and cosines of affine terms too, which hide no pulse or pole */
    QD_GENERAL,
    QD_OPAQUE, /* code that we cannot see into: its remainder is an estimate from samples */
} qd_form;

typedef struct qd_cost {
    float value, series;
} qd_cost;

/* Operands come sorted by kind and are told apart by where each kind ends. */
typedef struct qd_shape {
    qd_role role;
    qd_form form;
    uint32_t leaves_end, continuous_end, discrete_end, operand_count;
    uint32_t results;
    bool reads_time;
    /* It is affine in its continuous operands, with coefficients that change only at events. Time
     * may enter in any form, but only through terms that are added. */
    bool is_linear;
    bool reads_self;     /* a derivative whose first operand is its own state */
    bool curves_in_self; /* and which is no polynomial in that operand alone */
    bool guarded;        /* an action whose first discrete operand is its guard, a pulse */
    bool is_partial; /* it may have no value for some continuous operands, as a root or a call */
    bool calls_out;  /* it calls C of the user's, with any operands */
    /* An action of a *mixed system*: equations in which conditions and discrete variables decide
     * each other through algebraic ones, as ideal diodes do. Those of one system are neighbours. */
    bool is_mixed;
    /* A condition z > 0 that is QD_SLIDING while the solution slides along z = 0. */
    bool is_surface;
    bool may_be_singular; /* a linear loop with ideal switches: its results may be infinite */
    bool is_loop;         /* an algebraic node that solves equations for its results */
    qd_cost extra_cost;   /* beyond that of a short formula of its form; see cost.h */
} qd_shape;

typedef struct qd_node {
    uint32_t shape;
    qd_slot target;
    uint32_t operands; /* where they start in system->operands */
} qd_node;

/* After each pass of an event, `previous` takes the value of `current`: Modelica's pre(). If
 * `current` is algebraic, it does so before each pass. A state is its own pre(). */
typedef struct qd_memory {
    qd_slot current, previous;
} qd_memory;

/* sample(): the discrete slot `tick` is true in the first pass at first + k * period. */
typedef struct qd_clock {
    qd_slot tick;
    qd_slot first, period; /* parameters */
    uint32_t place;
} qd_clock;

/* delay(): the input `delayed` repeats `source`, a slot of any kind, `lag` later. */
typedef struct qd_delay {
    qd_slot delayed, source;
    qd_slot lag, longest; /* a slot of any kind, and a parameter that bounds it */
    uint32_t place;
    uint32_t is_received; /* the source is in another logical process, and `source` is the lag */
} qd_delay;

static inline double qd_lookahead_of_lag(double lag) {
    return lag / 2;
}

/* Where the copies of a whole system's delays are, in other logical processes than their sources.
 */
typedef struct qd_delay_exits {
    qd_rows by_delay;
    qd_channel_exit *exits; /* an address is that of the copy among its subsystem's delays */
} qd_delay_exits;

/* der() of an input: the input `rate` follows the slope of the other's segments. */
typedef struct qd_input_rate {
    qd_slot input, rate;
} qd_input_rate;

/* A state that no variable is kept in. An algebraic variable follows from it by a projection on
 * some constraints, and lends it its name. */
typedef struct qd_proxy {
    qd_slot state, variable;
} qd_proxy;

/* Where an element of a declared variable is kept. Aliases share a slot. */
typedef struct qd_binding {
    unsigned slot : 31;
    unsigned negated : 1;
} qd_binding;

/* An element's value from that of its slot, and the reverse. */
static inline double qd_signed_value(qd_binding binding, double value) {
    return binding.negated ? 0 - value : value;
}

static inline bool qd_fits_type(qd_type type, double value) {
    return type == QD_BOOLEAN ? value == 0 || value == 1
                              : type == QD_REAL || value == __builtin_floor(value);
}

/* What a run needs of the kernels. Only that much is compiled. */
typedef struct qd_request {
    int quantized_degree, rate_degree; /* both negative if no state is quantized */
    int segment_degree;
    bool rates;    /* for a classic solver */
    bool solution; /* for the Taylor method */
} qd_request;

static inline bool qd_is_same_request(qd_request a, qd_request b) {
    return a.quantized_degree == b.quantized_degree && a.rate_degree == b.rate_degree &&
           a.segment_degree == b.segment_degree && a.rates == b.rates && a.solution == b.solution;
}

enum {
    QD_SOLUTION_DEGREE = 12
};

/* The Taylor series in s = (time - t) / span of the solution that passes through `states` at t.
 * After the states' come those of the kinks: of |z| in abs(z), and |a - b| in min(a, b) and max(a,
 * b), which lack the highest term. All take the branches that hold just after t, and so are true
 * only until a kink's turns negative. Where there is no series, as for sqrt(0), some terms are not
 * finite. */
typedef void qd_solution_function(const qd_frame *frame, double t, double span,
                                  const double *states, double *series);

typedef struct qd_solution_code {
    qd_solution_function *expand;
    uint32_t kink_count;
    qd_form form; /* the wildest of the derivatives between kinks */
} qd_solution_code;

typedef struct qd_program qd_program;
typedef void qd_rates_function(const qd_program *program, const qd_frame *frame, double t,
                               const double *states, double *rates);
struct qd_program {
    const qd_kernel *kernels; /* by shape */
    /* If request.rates: all derivatives at once, from `states` and the other operands in
     * frame->values. The algebraic values that they need, and state slots, may be overwritten. */
    qd_rates_function *rates;
    /* If request.solution, and the system is small and has only formulas without jumps in its
     * derivatives. Otherwise `expand` is NULL. It applies to no subsystem. */
    qd_solution_code solution;
    /* May be NULL. Replaces each of `programs`, which are this one, by a copy whose `rates` are
     * those of a subsystem of `whole`. Check arena->exhausted afterwards. */
    void (*narrow)(const qd_system *whole, const qd_system *const *subsystems,
                   const qd_program **programs, uint32_t count, qd_arena *arena);
    bool is_narrowed; /* it is such a copy; otherwise `rates` applies to no subsystem */
    /* May be NULL. A copy for each row of `nodes`, whose `rates` evaluates just those derivatives
     * and algebraic nodes of `system`. Check arena->exhausted afterwards. */
    void (*confine)(const qd_program *program, const qd_system *system, const qd_rows *nodes,
                    const qd_program **copies, qd_arena *arena);
    size_t scratch_bytes;
    /* Frees what kernels have hung on a frame's scratch. Call it, unless NULL, before that goes. */
    void (*release)(const qd_program *program, const qd_frame *frame);
    /* These are NULL without external C. The first gives the message of the error that it has
     * reported for `t` or a later time, or NULL. The second saves or restores its state. */
    const char *(*external_error)(const qd_program *program, const qd_frame *frame, double t);
    void (*archive)(const qd_program *program, const qd_frame *frame, qd_archive *archive);
};

struct qd_instance;

typedef struct qd_name {
    char text[128];
} qd_name;

/* What the maker of a system does for it. Safe to call from several threads at once. */
typedef struct qd_system_maker {
    /* The program lives as long as the system. Asking for the same again takes no lock. */
    qd_status (*program)(const qd_system *system, qd_request request, const qd_program **program,
                         qd_error *error);
    /* Fills frame->values as they stand after initialization under settings->assignments: with
     * conditions and memories consistent, `when initial()` done and no tick or pulse true. They
     * arrive as zeros, but for inputs that are driven from outside, which hold their first values,
     * and those that are not, which hold NaN. Also gives each leaf its nominal size. */
    qd_status (*initialize)(const qd_system *system, const qd_program *program,
                            const qd_settings *settings, const qd_frame *frame, double *nominals,
                            qd_error *error);
    /* May be NULL. Adds atomics of its own to an instance that has all others but integrators. */
    qd_status (*attach)(struct qd_instance *instance);
    /* For a DEVS model, which has no equations, in the place of those: all of qd_run(). */
    qd_status (*run)(const qd_system *system, const qd_settings *settings,
                     const qd_recorder *recorder, qd_summary *summary, qd_error *error);
    /* May be NULL. From now on, no run starts on unoptimised code. That changes no result. */
    void (*optimize)(const qd_system *system);
    void (*destroy)(qd_system *system); /* frees what is not in the arena */
    /* May be NULL. In the place of qd_slot_name(), for a system with the variables of another. */
    qd_name (*name_slot)(const qd_system *system, qd_slot slot);
} qd_system_maker;

/* The experiment annotation; NaN or NULL where it is silent. */
typedef struct qd_experiment {
    double start, stop, interval, rtol, atol;
    const char *method, *record;
    uint64_t seed;
    const char *time_unit; /* where it is silent, qd_default_settings() goes by the parameters */
} qd_experiment;

typedef struct qd_slot_range {
    qd_slot first;
    uint32_t count;
} qd_slot_range;

/* An input, and the column of a table that drives it. */
typedef struct qd_feed {
    qd_slot slot;
    uint32_t column;
} qd_feed;

typedef struct qd_feeds {
    const qd_feed *items;
    uint32_t count;
} qd_feeds;

struct qd_system {
    const qd_system_maker *maker;
    qd_arena arena; /* holds the system itself */
    const char *name, *hash;

    qd_slot state_count, leaves_end, continuous_end, discrete_end, slot_count;
    uint32_t first_action, node_count; /* algebraic nodes start at state_count */
    uint32_t shape_count, memory_count, clock_count, delay_count, variable_count;
    const qd_shape *shapes;
    const qd_node *nodes;
    const qd_slot *operands;
    const qd_memory *memories;
    const qd_clock *clocks;
    const qd_delay *delays;
    const qd_input_rate *input_rates; /* each after that of its input, if that is a rate too */
    const qd_proxy *proxies; /* those that have a name, by their states; none in a subsystem */
    uint32_t input_rate_count, proxy_count;
    qd_slot initial, terminal; /* the discrete slots of initial() and terminal(), or QD_NONE */
    /* The discrete slot by which conditions weigh impulses, or QD_NONE. It is 0 between events. */
    qd_slot impulse_gain;
    const struct qd_dependencies *graph; /* see graph.h; qd_system_finish() makes it */

    const qd_variable *variables;
    const qd_binding *const *bindings; /* by variable, then by element */
    qd_rows by_name;                   /* see qd_index_names() */
    const char *const *messages;
    const char *const *places; /* "file.mo:line" */
    const uint32_t *node_places;
    const char *file; /* that holds the model's own class, as places name it; or NULL */

    qd_experiment experiment;
    const qd_settings *settings; /* a DEVS model's own defaults, whole; or NULL */
    double longest_sampled_span; /* as in qd_frame; 0 for the default */
    /* A run may act outside the simulation: it calls the user's C, as print() does too. */
    bool has_side_effects;
    pthread_mutex_t *run_lock; /* if that need not be thread-safe; see qd_lock_runs() */

    /* For a subsystem: the whole system, and its slots there, in their order here. */
    const qd_system *whole;
    const qd_slot_range *origins;
    uint32_t origin_count;
    const uint32_t *delay_origins;     /* its delays' numbers there */
    const qd_delay_exits *delay_exits; /* NULL without logical processes */
    qd_feeds feeds;                    /* from the table of the run that it was cut for */
};

static inline void *qd_new_scratch(const qd_program *program, qd_arena *arena) {
    return QD_NEW(arena, qd_taylor, program->scratch_bytes / sizeof(qd_taylor) + 1);
}

/* An impulse counts as if it took 1e-10 of a run. The round-off of a state then counts for a
 * millionth of its scale, and a jump of a thousandth outweighs what it does in a millionth of the
 * run. */
static inline double qd_impulse_gain(double duration) {
    return 1e10 / duration;
}

static inline bool qd_is_condition(qd_role role) {
    return role >= QD_POSITIVE && role <= QD_FLOOR;
}

static inline const qd_shape *qd_shape_of(const qd_system *system, uint32_t node) {
    return &system->shapes[system->nodes[node].shape];
}

static inline const qd_slot *qd_operands_of(const qd_system *system, uint32_t node) {
    return system->operands + system->nodes[node].operands;
}

static inline const char *qd_place_of(const qd_system *system, uint32_t node) {
    return system->places[system->node_places[node]];
}

/* Sets has_side_effects and makes the lock. False if memory is out. */
bool qd_declare_side_effects(qd_system *system);

/* External C need not be thread-safe, and may count on what an earlier call has left in a library.
 * So the runs that share such code take turns, each holding this lock from start to end. Its holder
 * may take it again, but not in a forked child, which is another thread. NULL is no lock. */
void qd_lock_runs(pthread_mutex_t *run_lock);
void qd_unlock_runs(pthread_mutex_t *run_lock);

uint32_t qd_count_conditions(const qd_system *system);

/* Neighbouring elements of one variable. */
typedef struct qd_elements {
    uint32_t variable, first, count;
} qd_elements;

/* Once it has its variables, makes finding one take constant time.
 * Check arena->exhausted afterwards. */
void qd_index_names(qd_system *system, qd_arena *arena);

/* Finds one element, "A[1,2]" or "r[2].v", or all of a variable, "A". */
bool qd_find_elements(const qd_system *system, const char *name, qd_elements *found);
/* Which element of `variable` is called `name`, or QD_NONE. */
uint32_t qd_element_named(const qd_variable *variable, const char *name);

/* The name of the first element kept in `slot`; empty if there is none. Slow: for messages. */
qd_name qd_slot_name(const qd_system *system, qd_slot slot);

#endif
