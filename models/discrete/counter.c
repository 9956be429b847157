#include "part.h"

#include <qdevs/discrete.h>

enum {
    RESET
};

enum {
    COUNT,
    REACHED
};

typedef struct counter {
    uint64_t limit, count;
    uint64_t untold_multiples;
} counter;

static void external(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    counter *self = state;
    for (size_t i = 0; i < bag.count; i++)
        if (bag.messages[i].port == RESET)
            self->count = 0;
    for (size_t i = 0; i < bag.count; i++) {
        if (bag.messages[i].port == RESET)
            continue;
        self->count++;
        self->untold_multiples += self->limit > 0 && self->count % self->limit == 0;
    }
    qd_hold(context, 0);
}

static void output(const void *state, qd_context *context) {
    const counter *self = state;
    qd_send_double(context, COUNT, (double)self->count);
    for (uint64_t i = 0; i < self->untold_multiples; i++)
        qd_send_signal(context, REACHED);
}

static void internal(void *state, qd_context *context) {
    (void)context;
    ((counter *)state)->untold_multiples = 0;
}

static const qd_atomic_type counter_type = {
    .state_size = sizeof(counter),
    .inputs =
        QD_PORTS(QD_SIGNAL("reset"), QD_PORT("in", qd_job), QD_PORT("in", double), QD_SIGNAL("in")),
    .outputs = QD_PORTS(QD_PORT("count", double), QD_SIGNAL("reached")),
    .probes = QD_PROBES(QD_PROBE(counter, count)),
    .external = external,
    .output = output,
    .internal = internal,
    .self_contained = true,
};

qd_id qd_add_counter(qd_model *model, qd_id parent, const char *name, uint64_t limit) {
    return qd_add_atomic(model, parent, name, &counter_type, &(counter){.limit = limit});
}
