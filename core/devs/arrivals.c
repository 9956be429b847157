#include "devs/arrivals.h"

#include "devs/links.h"
#include "devs/posting.h"
#include "devs/sending.h"

void qd_receive_messages(qd_simulation *simulation, const qd_bytes *messages) {
    size_t at = 0;
    for (const qd_envelope *it; (it = qd_next_message(messages, &at));) {
        void *value = qd_put_in_inbox(simulation, it);
        if (value)
            qd_copy_words(value, it + 1, it->size);
    }
}

static void deliver_along_link(qd_context *context, const qd_envelope *message) {
    const qd_link_end *end = (const void *)(message + 1);
    const qd_simulation *simulation = context->simulation;
    qd_id from = {message->sender - simulation->base, end->generation};
    if (qd_is_end(simulation, end->receiver))
        qd_send_along(context, (qd_route){end->receiver.number, end->port},
                      qd_late_sender(simulation, from, message->sender), end + 1,
                      message->size - sizeof *end);
}

/* Each loop follows one pointer further, so that the misses of all the messages overlap. Only the
 * first receiver of each is fetched: a broadcast overlaps its own. */
static void prefetch(qd_simulation *simulation, uint32_t *rows, uint32_t count) {
    const uint32_t fewest_atomics = 1024; /* fewer stay in cache */
    const qd_model *model = simulation->model;
    if (simulation->structure.lives || model->component_count < fewest_atomics)
        return;
    for (uint32_t i = 0; i < count; i++)
        __builtin_prefetch(&model->row_starts[rows[i]]);
    for (uint32_t i = 0; i < count; i++)
        __builtin_prefetch(&model->routes[rows[i] = model->row_starts[rows[i]]]);
    for (uint32_t i = 0; i < count; i++)
        rows[i] = model->routes[rows[i]].receiver;
    simulation->population.type->prefetch(&simulation->population, rows, count,
                                          simulation->context.now);
}

void qd_deliver_arrivals(qd_simulation *simulation) {
    qd_context *context = &simulation->context;
    if (!qd_inbox_open(&simulation->inbox)) {
        qd_coordinator_fail(&simulation->coordinator, QD_NO_MEMORY, "out of memory for messages");
        return;
    }
    if (simulation->inbox.soon_count > 1)
        prefetch(simulation, simulation->inbox.soon, simulation->inbox.soon_count);
    for (const qd_envelope *it; (it = qd_inbox_take(&simulation->inbox));) {
        if (it->address == QD_ALONG_LINK)
            deliver_along_link(context, it);
        else
            qd_send_from_row(context, it->address, it->sender, it + 1, it->size);
    }
}

/* ---- The courier ---- */

static qd_simulation *simulation_of(qd_population *courier) {
    return (qd_simulation *)(void *)((char *)courier - offsetof(qd_simulation, courier));
}

/* Arrivals come before any atomic sends or reacts, so it is the atomics' output phase that delivers
 * them. This starts that phase, unless the coordinator does. */
static void start_output_phase(qd_population *courier, const uint32_t *members, uint32_t count,
                               double now) {
    (void)members, (void)count;
    qd_population *atomics = &simulation_of(courier)->population;
    if (atomics->active_count == 0)
        atomics->type->output(atomics, atomics->active, 0, now);
}

static void await_next(qd_population *courier, const uint32_t *members, uint32_t count,
                       double now) {
    (void)members, (void)count, (void)now;
    qd_schedule(courier, 0, qd_inbox_next_time(&simulation_of(courier)->inbox));
}

static void describe(const qd_population *courier, uint32_t member, char *name, size_t capacity) {
    (void)courier, (void)member;
    (void)snprintf(name, capacity, "a message on its way");
}

static void destroy(qd_population *courier) {
    qd_inbox_free(&simulation_of(courier)->inbox);
}

bool qd_inbox_start(qd_simulation *simulation) {
    static const qd_population_type type = {.output = start_output_phase,
                                            .transition = await_next,
                                            .describe = describe,
                                            .destroy = destroy};
    const qd_model *model = simulation->model;
    simulation->posts = model->has_delays || model->exit_starts;
    simulation->inbox.largest_value = sizeof(qd_link_end) + model->largest_posted;
    return !simulation->posts ||
           qd_coordinator_add(&simulation->coordinator, &simulation->courier, &type, 1) == QD_OK;
}
