/* PHOLD (Fujimoto, 1990). Each site starts with some events. An event makes one more, after the
 * lookahead and an exponential time: with the chance `remote` at one of the site's far neighbours,
 * which are chosen at random, and otherwise at the site itself. */
#include <qdevs/devs.h>

enum {
    NEIGHBOURS = 8 /* and then the site itself */
};

typedef struct rules {
    double lookahead, mean, remote;
    uint32_t first_events;
} rules;

typedef struct site {
    const rules *rules;
    uint64_t handled;
} site;

static void start(void *state, qd_context *context) {
    (void)state;
    qd_hold(context, 0);
}

static void make_event(const rules *given, qd_context *context) {
    double draw = qd_random(context);
    uint32_t port =
        draw < given->remote ? (uint32_t)(draw / given->remote * NEIGHBOURS) : NEIGHBOURS;
    qd_send_after(context, given->lookahead + qd_random_exponential(context, given->mean), port,
                  NULL, 0);
}

static void handle(void *state, qd_context *context, qd_bag bag) {
    site *self = state;
    self->handled += bag.count;
    for (size_t i = 0; i < (bag.count > 0 ? bag.count : self->rules->first_events); i++)
        make_event(self->rules, context);
}

static double read_handled(const void *state, double now) {
    (void)now;
    return (double)((const site *)state)->handled;
}

/* The pointer is not part of a checkpoint. */
static void archive(void *state, qd_archive *saved) {
    qd_archive_bytes(saved, &((site *)state)->handled, sizeof(uint64_t));
}

/* Knuth's generator for MMIX. */
static uint32_t draw_below(uint64_t *seed, uint32_t count) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)((*seed >> 32) * count >> 32);
}

void qd_build(qd_model *model) {
    uint32_t count = (uint32_t)qd_parameter(model, "sites", 131072);
    rules given = {qd_parameter(model, "lookahead", 1), qd_parameter(model, "mean", 1),
                   qd_parameter(model, "remote", 0.25),
                   (uint32_t)qd_parameter(model, "events", 16)};
    qd_port out = QD_SIGNAL("out");
    out.count = NEIGHBOURS + 1;
    out.delay = given.lookahead;
    qd_atomic_type type = {
        .state_size = sizeof(site),
        .inputs = QD_PORTS(QD_SIGNAL("in")),
        .outputs = QD_PORTS(out),
        .probes = QD_PROBES({"handled", read_handled, .type = QD_INTEGER, .continuous = true}),
        .start = start,
        .react = handle,
        .archive = archive,
        .self_contained = true};
    site first = {.rules = qd_model_keep(model, &given, sizeof given)};
    qd_id sites = qd_add_atomics(model, QD_ROOT, "site", &type, &first, count);

    qd_port_name ports[NEIGHBOURS + 1];
    for (uint32_t k = 0; k <= NEIGHBOURS; k++)
        ports[k] = qd_port_at("out", k);
    uint64_t seed = 1;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; k <= NEIGHBOURS; k++)
            qd_couple(model, qd_element(model, sites, i), ports[k].text,
                      qd_element(model, sites, k < NEIGHBOURS ? draw_below(&seed, count) : i),
                      "in");

    qd_settings *settings = qd_model_settings(model);
    settings->stop = 50;
    settings->interval = 10;
}
