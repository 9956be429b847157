/* Independent queueing lines: a generator, a queue, a server and a counter each. */
#include <qdevs/devs.h>
#include <qdevs/discrete.h>
#include <stdio.h>

static void add_line(qd_model *model, int index) {
    char name[32];
    (void)snprintf(name, sizeof name, "line%d", index);
    qd_id line = qd_add_coupled(model, QD_ROOT, name, NULL, NULL);
    qd_id source =
        qd_add_generator(model, line, "source", (qd_generator){.interval = qd_exponential(1)});
    qd_id queue = qd_add_queue(model, line, "queue", (qd_queue){0});
    qd_id server =
        qd_add_server(model, line, "server", (qd_server){.service = qd_exponential(0.8)});
    qd_couple(model, source, "out", queue, "in");
    qd_couple(model, queue, "out", server, "in");
    qd_couple(model, server, "ready", queue, "next");
    qd_couple(model, server, "out", qd_add_counter(model, line, "served", 0), "in");
}

void qd_build(qd_model *model) {
    int count = (int)qd_parameter(model, "N", 100);
    for (int i = 1; i <= count; i++)
        add_line(model, i);
    qd_model_settings(model)->stop = 20;
}
