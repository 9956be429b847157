#include "rig.h"

#include <string.h>

qd_model *model;
qd_simulation *simulation;
qd_settings settings;

static tape tapes[MAX_TAPES];
static size_t tape_count;

void rig_free(void) {
    qd_simulation_free(simulation);
    qd_model_free(model);
    simulation = NULL;
    model = NULL;
}

void rig_reset(void) {
    rig_free();
    model = qd_model_create("rig", NULL, 0);
    settings = qd_default_settings(NULL);
    tape_count = 0;
}

const tape *record(qd_id sender, const char *port) {
    cr_assert_lt(tape_count, MAX_TAPES);
    tapes[tape_count] = (tape){.sender = sender, .port = port};
    return &tapes[tape_count++];
}

static void note(tape *into, const qd_output *output) {
    size_t at = into->count++;
    if (at >= TAPE_LENGTH)
        return;
    into->times[at] = output->time;
    if (strcmp(into->type, "qd_job") == 0)
        into->jobs[at] = *(const qd_job *)output->value;
    else if (strcmp(into->type, "double") == 0)
        into->jobs[at].value = *(const double *)output->value;
}

static void hear(void *self, const qd_output *output) {
    (void)self;
    for (tape *t = tapes; t < tapes + tape_count; t++) {
        if (t->sender.number != output->sender.number || strcmp(t->port, output->port->name) != 0)
            continue;
        t->type = t->type ? t->type : output->port->type;
        if (strcmp(t->type, output->port->type) == 0)
            note(t, output);
    }
}

static qd_simulation *start(const qd_settings *chosen) {
    qd_error error;
    cr_assert_eq(qd_model_seal(model, &error), QD_OK, "%s", error.message);
    qd_simulation *started = qd_simulation_create(model, chosen, &error);
    cr_assert_not_null(started, "%s", error.message);
    return started;
}

static qd_status try_to_advance(double time, qd_error *error) {
    if (!simulation) {
        simulation = start(&settings);
        if (tape_count > 0)
            cr_assert_eq(qd_observe(simulation, &(qd_observer){.sent = hear}, NULL), QD_OK);
    }
    return qd_run_until(simulation, time, error);
}

void advance(double time) {
    qd_error error;
    if (try_to_advance(time, &error) != QD_OK)
        cr_assert_fail("%s, under %s", error.message, settings.method);
}

double probe(qd_id atomic, const char *name) {
    return qd_probe_value(simulation, atomic, name);
}

qd_id find(const char *name) {
    const uint32_t most = 10000;
    qd_simulation *scout = start(NULL);
    qd_id id = {1, 1};
    for (char path[64]; id.number < most; id.number++) {
        qd_path_name(scout, id, path, sizeof path);
        const char *dot = strrchr(path, '.');
        if (strcmp(dot ? dot + 1 : path, name) == 0)
            break;
    }
    qd_simulation_free(scout);
    cr_assert_lt(id.number, most, "there is no %s", name);
    return id;
}

qd_id feed(qd_id from, qd_id to, const char *port) {
    qd_couple(model, from, "out", to, port);
    return to;
}

qd_id every(const char *name, qd_distribution interval) {
    return qd_add_generator(model, QD_ROOT, name, (qd_generator){.interval = interval});
}

station serve(qd_id source, qd_queue queue, qd_server server) {
    station made = {feed(source, qd_add_queue(model, QD_ROOT, "queue", queue), "in"), {0}};
    made.server = feed(made.queue, qd_add_server(model, QD_ROOT, "server", server), "in");
    qd_couple(model, made.server, "ready", made.queue, "next");
    return made;
}

void assert_times(const tape *heard, const double *times, size_t count, double tolerance) {
    cr_assert_eq(heard->count, count, "%zu messages, not %zu", heard->count, count);
    for (size_t i = 0; i < count; i++)
        assert_near(heard->times[i], times[i], tolerance);
}

static void assert_message(const qd_error *error, const char *name, const char *cause) {
    cr_assert(strstr(error->message, name) && strstr(error->message, cause), "%s", error->message);
    rig_reset();
}

void assert_refused(const char *name, const char *cause) {
    qd_error error;
    cr_assert_eq(qd_model_seal(model, &error), QD_REFUSED, "%s: %s", name, cause);
    assert_message(&error, name, cause);
}

void assert_stops(double by, const char *name, const char *cause) {
    qd_error error;
    qd_status status = try_to_advance(by, &error);
    cr_assert_eq(status, QD_STOPPED, "%s, %s: %s", name, cause,
                 status == QD_OK ? "it ran" : error.message);
    assert_message(&error, name, cause);
}
