/* Writing an atomic model: a state, ports, and the functions of Parallel DEVS.
 *
 * An atomic is *imminent* when its wait is over. Each cycle of a simulation calls output() of all
 * imminent atomics, carries their messages along the couplings, and then makes one transition of
 * each atomic that is imminent (internal), has messages (external) or both (confluent).
 *
 *     typedef struct { int job; } server;
 *
 *     static void take(void *state, qd_context *context, double elapsed, qd_bag bag) {
 *         ((server *)state)->job = QD_VALUE(int, bag.messages[0]);
 *         qd_hold(context, 2.5);
 *     }
 *
 *     static void finish(const void *state, qd_context *context) {
 *         QD_SEND(context, 0, ((const server *)state)->job);
 *     }
 *
 *     static const qd_atomic_type server_type = {
 *         .state_size = sizeof(server),
 *         .inputs = QD_PORTS(QD_PORT("in", int)),
 *         .outputs = QD_PORTS(QD_PORT("out", int)),
 *         .external = take,
 *         .output = finish,
 *     };
 *
 * All times are counted from the start of the run. */
#ifndef QDEVS_ATOMIC_H
#define QDEVS_ATOMIC_H

#include <qdevs/run.h>

#ifdef __cplusplus
extern "C++" {
#include <type_traits>
}
#endif

typedef struct qd_simulation qd_simulation;
typedef struct qd_archive qd_archive;

/* An atomic or coupled model, in a model and in all its simulations. All zeros is no component.
 * Components are numbered in the order in which they are added, from 0 for the model itself. */
typedef struct qd_id {
    uint32_t number, generation;
} qd_id;

/* ---- Ports and messages ---- */

/* With its size, this tells one of C's arithmetic types from the others. */
typedef enum qd_arithmetic {
    QD_NOT_ARITHMETIC,
    QD_BOOL_TYPE,
    QD_SIGNED_TYPE,
    QD_UNSIGNED_TYPE,
    QD_FLOATING_TYPE,
} qd_arithmetic;

/* QD_ARITHMETIC gives that of a type, or of an expression, which it does not evaluate. */
/* clang-format off */
#ifdef __cplusplus
extern "C++" template <typename T> constexpr qd_arithmetic qd_arithmetic_of() {
    return std::is_same<T, bool>::value ? QD_BOOL_TYPE
           : std::is_floating_point<T>::value ? QD_FLOATING_TYPE
           : std::is_unsigned<T>::value ? QD_UNSIGNED_TYPE
           : std::is_signed<T>::value || std::is_enum<T>::value ? QD_SIGNED_TYPE
           : QD_NOT_ARITHMETIC;
}
#define QD_ARITHMETIC(what) qd_arithmetic_of<typename std::decay<__typeof__(what)>::type>()
#else
#define QD_ARITHMETIC(what) _Generic(*(__typeof__(what) *)NULL, \
    bool: QD_BOOL_TYPE, char: (char)-1 > 0 ? QD_UNSIGNED_TYPE : QD_SIGNED_TYPE, \
    signed char: QD_SIGNED_TYPE, short: QD_SIGNED_TYPE, int: QD_SIGNED_TYPE, \
    long: QD_SIGNED_TYPE, long long: QD_SIGNED_TYPE, \
    unsigned char: QD_UNSIGNED_TYPE, unsigned short: QD_UNSIGNED_TYPE, unsigned: QD_UNSIGNED_TYPE, \
    unsigned long: QD_UNSIGNED_TYPE, unsigned long long: QD_UNSIGNED_TYPE, \
    float: QD_FLOATING_TYPE, double: QD_FLOATING_TYPE, long double: QD_FLOATING_TYPE, \
    default: QD_NOT_ARITHMETIC)
#endif
/* clang-format on */

/* Only ports of the same type can be coupled. Ports may share a name if their types differ: a
 * coupling then takes the first pair that fits. */
typedef struct qd_port {
    const char *name;
    const char *type;
    size_t size;    /* of a value */
    uint32_t count; /* if not 0, that many ports, named "name[0]", "name[1]" and so on */
    qd_arithmetic arithmetic;
    /* Of an atomic's output: its messages take this long to arrive, or longer by qd_send_after().
     * That is *lookahead*, by which senders and receivers can run on different cores. */
    double delay;
} qd_port;

/* clang-format off */
#define QD_PORT(name, type) {name, #type, sizeof(type), 0, QD_ARITHMETIC(type), 0}
#define QD_PORT_ARRAY(name, type, count) {name, #type, sizeof(type), count, QD_ARITHMETIC(type), 0}
#define QD_SIGNAL(name) {name, "void", 0, 0, QD_NOT_ARITHMETIC, 0} /* its messages have no value */
#define QD_DELAYED_PORT(name, type, delay) {name, #type, sizeof(type), 0, QD_ARITHMETIC(type), delay}
#define QD_DELAYED_PORTS(name, type, count, delay) \
    {name, #type, sizeof(type), count, QD_ARITHMETIC(type), delay}
/* A list of ports, which ends with an all-zero one. They are numbered from 0 in their order. */
#define QD_PORTS(...) (const qd_port[]){__VA_ARGS__, {NULL, NULL, 0, 0, QD_NOT_ARITHMETIC, 0}}
/* clang-format on */

typedef struct qd_port_name {
    char text[128];
} qd_port_name;

/* The name of the port `index` places after the first of an array, for qd_couple() and the like. It
 * counts from 0 for atomics and systems alike, and lasts to the end of the statement. For an
 * element of a system's matrix, `array` is a row from this function. */
QD_API qd_port_name qd_port_at(const char *array, uint32_t index);
#define QD_AT(array, index) (qd_port_at(array, index).text)

typedef struct qd_message {
    const void *value; /* a copy of what was sent, valid until the transition returns */
    uint32_t port;     /* the input at which it arrived */
    uint32_t sender;   /* the number of the atomic that sent it; 0 if it was injected */
} qd_message;

#define QD_VALUE(type, message) (*(const type *)(message).value)

/* The messages of one cycle, by the number of their sender, then as it sent them, then by port. */
typedef struct qd_bag {
    const qd_message *messages;
    size_t count;
} qd_bag;

/* ---- The atomic ---- */

/* A number in an atomic's state, as QD_MEMBER() describes it. */
typedef struct qd_state_member {
    size_t offset, size;
    qd_arithmetic arithmetic;
} qd_state_member;

/* A quantity that runs record as "atomic.name": what `read` returns, or else a member.
 *
 *     .probes = QD_PROBES(QD_PROBE(tank, fills),
 *                         {"top", .member = QD_MEMBER(tank, levels[2]), .unit = "m"},
 *                         {"age", age_at, .continuous = true}) */
typedef struct qd_atomic_probe {
    const char *name;
    double (*read)(const void *state, double now);
    const char *unit; /* may be NULL */
    qd_type type;     /* by default real, or that of the member */
    bool continuous;  /* it also changes between the atomic's transitions */
    qd_state_member member;
} qd_atomic_probe;

/* clang-format off */
#define QD_MEMBER(type, member) \
    {offsetof(type, member), sizeof(((type *)NULL)->member), QD_ARITHMETIC(((type *)NULL)->member)}
#define QD_PROBE(type, member) {#member, NULL, NULL, QD_REAL, false, QD_MEMBER(type, member)}
#define QD_PROBES(...) (const qd_atomic_probe[]){__VA_ARGS__, \
    {NULL, NULL, NULL, QD_REAL, false, {0, 0, QD_NOT_ARITHMETIC}}}
/* clang-format on */

/* Any member may be left out, but an atomic with inputs needs external() and one with outputs needs
 * output(), unless it reacts. Models copy the type and its lists, so it may be a local variable. */
typedef struct qd_atomic_type {
    size_t state_size;
    const qd_port *inputs, *outputs;
    const qd_atomic_probe *probes;

    /* Once in each simulation, on a copy of the initial state. */
    void (*start)(void *state, qd_context *context);
    void (*output)(const void *state, qd_context *context);
    void (*internal)(void *state, qd_context *context);
    /* `elapsed` is the time since the atomic's last transition. */
    void (*external)(void *state, qd_context *context, double elapsed, qd_bag bag);
    /* By default internal(), and then external() with no time elapsed. */
    void (*confluent)(void *state, qd_context *context, qd_bag bag);
    /* Gives the wait after start() and each transition, in the place of qd_hold(). */
    double (*time_advance)(const void *state);

    /* Direct feedthrough, in the place of the five functions above: it may both send and hold, and
     * is passive unless it holds. It is called once in a cycle in which the atomic is imminent or
     * has messages, after all that send to it. qd_elapsed() tells the time since its last call.
     * Sealing refuses a loop of such atomics, unless a port in it has a delay. */
    void (*react)(void *state, qd_context *context, qd_bag bag);

    /* Dynamic structure: follows each transition, once the cycle is over, and may call qd_spawn(),
     * qd_remove(), qd_connect() and qd_disconnect(). Atomics take turns by their numbers. */
    void (*restructure)(void *state, qd_simulation *simulation, qd_id self);

    /* For a state that holds pointers. destroy() follows start() or a restoring archive(), even one
     * that failed. archive() saves and restores with qd_archive_bytes(); it restores onto a copy of
     * the initial state, which start() never sees. Without it the state's bytes are saved. */
    void (*destroy)(void *state);
    void (*archive)(void *state, qd_archive *archive);

    /* Writes the state for a trace, as snprintf does. */
    void (*describe)(const void *state, char *text, size_t capacity);

    /* Its functions change nothing but the atomic's own state, and read nothing that others change.
     * So they may run on threads, and ahead of other atomics. */
    bool self_contained;
} qd_atomic_type;

/* ---- What its functions can call ---- */

/* From start() and transitions: become imminent after `wait`, or at `time`. Zero and INFINITY are
 * valid waits. An atomic that calls neither is passive after start() and internal(), and keeps the
 * time that it had after external(). For clocks that do not drift, see ticks.h. */
QD_API void qd_hold(qd_context *context, double wait);
QD_API void qd_hold_until(qd_context *context, double time);

/* From output(): sends a copy of the value, whose size must be that of the port's type. */
QD_API void qd_send(qd_context *context, uint32_t port, const void *value, size_t size);

/* The same, but that a number is converted to the port's arithmetic type. If that cannot hold it,
 * as an int cannot hold 0.5, the run stops. Integers of one size convert as in C. */
QD_API void qd_send_typed(qd_context *context, uint32_t port, const void *value, size_t size,
                          qd_arithmetic type);
#define QD_SEND(context, port, variable)                                                           \
    qd_send_typed(context, port, &(variable), sizeof(variable), QD_ARITHMETIC(variable))

/* As qd_send(), from a port with a delay. The message goes to those that are coupled now, and
 * arrives after `wait`, which may be no less than that delay. */
QD_API void qd_send_after(qd_context *context, double wait, uint32_t port, const void *value,
                          size_t size);

QD_API double qd_now(const qd_context *context);
/* The time since the atomic's last transition or reaction, or since it started. */
QD_API double qd_elapsed(const qd_context *context);
/* With every default filled in. Results show the time `start` + qd_now(). */
QD_API const qd_settings *qd_run_settings(const qd_context *context);
QD_API qd_id qd_self(const qd_context *context);
/* Who has sent a message, if that is in the same model. A wrapped model sends as one atomic. */
QD_API qd_id qd_sender(const qd_context *context, qd_message message);
/* The atomic's place in its array; 0 for a single one. */
QD_API uint32_t qd_index(const qd_context *context);

/* Each atomic has its own random stream, which depends only on the seed and its path. Siblings of
 * one name, and atomics from one prototype, are told apart by their order. */
QD_API uint64_t qd_random_bits(qd_context *context);
QD_API double qd_random(qd_context *context); /* uniform, and neither 0 nor 1 */
QD_API double qd_random_exponential(qd_context *context, double mean);

/* End the run after this cycle: in good order, or with an error that names the atomic and time. */
QD_API void qd_finish(qd_context *context);
QD_API __attribute__((format(printf, 3, 4))) void qd_stop(qd_context *context, qd_status status,
                                                          const char *format, ...);

/* For a handler of signals: see `announce` in qd_settings. Writes the time and the atomic that is
 * running, if any, as snprintf does: "at t = 2.5, shop.till[2]". */
QD_API size_t qd_whereabouts(const qd_context *context, char *text, size_t capacity);

/* From archive(): writes the bytes when saving, and reads them when restoring. */
QD_API void qd_archive_bytes(qd_archive *archive, void *bytes, size_t size);
/* The same for `*count` items in a block from malloc(), whose address `items` points to. Restoring
 * allocates the block, and leaves NULL and 0 if it fails. */
QD_API void qd_archive_array(qd_archive *archive, void *items, size_t *count, size_t size);
QD_API bool qd_is_restoring(const qd_archive *archive);

#endif
