/* The hold model: on a ring, each atomic waits an exponential time and then sends to one of four
 * neighbours, and both draw a new wait. */
#include "workloads.h"

#include <math.h>

enum {
    NEIGHBOURS = 4
};

/* One draw gives both the wait and the neighbour, which is all the state there is. */
static void wait_anew(void *state, qd_context *context) {
    uint64_t bits = qd_random_bits(context);
    *(uint8_t *)state = bits % NEIGHBOURS;
    qd_hold(context, -log((double)(int64_t)((bits >> 11) + 1) * 0x1p-53));
}

static void receive(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed, (void)bag;
    wait_anew(state, context);
}

static void fire(const void *state, qd_context *context) {
    int token = 1;
    QD_SEND(context, *(const uint8_t *)state, token);
}

void build_hold(qd_model *model, uint32_t atomics) {
    const qd_atomic_type type = {.state_size = 1,
                                 .inputs = QD_PORTS(QD_PORT("in", int)),
                                 .outputs = QD_PORTS(QD_PORT("next", int), QD_PORT("previous", int),
                                                     QD_PORT("up", int), QD_PORT("down", int)),
                                 .start = wait_anew,
                                 .output = fire,
                                 .internal = wait_anew,
                                 .external = receive};
    uint32_t far = (uint32_t)sqrt(atomics);
    const uint32_t distances[NEIGHBOURS] = {1, atomics - 1, far, atomics - far};
    qd_id first = qd_add_atomics(model, QD_ROOT, "atomic", &type, NULL, atomics);
    for (uint32_t i = 0; i < atomics && first.generation != 0; i++)
        for (int k = 0; k < NEIGHBOURS; k++)
            qd_couple(model, qd_element(model, first, i), type.outputs[k].name,
                      qd_element(model, first, (i + distances[k]) % atomics), "in");
}
