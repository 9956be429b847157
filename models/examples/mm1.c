/* An M/M/1 queue. At a load r = arrival_rate / service_rate, r^2 / (1 - r) jobs wait on average,
 * and a job's stay is exponential with the mean 1 / (service_rate - arrival_rate).
 *
 *     qdevs run mm1.c --set arrival_rate=0.9 --plot mm1.png */
#include <qdevs/devs.h>
#include <qdevs/discrete.h>

void qd_build(qd_model *model) {
    qd_generator arrivals = {.interval =
                                 qd_exponential(1 / qd_parameter(model, "arrival_rate", 0.75))};
    qd_server service = {.service = qd_exponential(1 / qd_parameter(model, "service_rate", 1))};

    qd_id source = qd_add_generator(model, QD_ROOT, "source", arrivals);
    qd_id queue = qd_add_queue(model, QD_ROOT, "queue", (qd_queue){0});
    qd_id server = qd_add_server(model, QD_ROOT, "server", service);
    qd_id stay = qd_add_statistics(model, QD_ROOT, "stay", (qd_statistics){0});
    qd_id waiting =
        qd_add_statistics(model, QD_ROOT, "waiting", (qd_statistics){.over_time = true});

    qd_couple(model, source, "out", queue, "in");
    qd_couple(model, queue, "out", server, "in");
    qd_couple(model, server, "ready", queue, "next");
    qd_couple(model, server, "out", stay, "in");
    qd_couple(model, queue, "length", waiting, "in");

    qd_model_settings(model)->stop = 20000;
    qd_model_settings(model)->record = "queue.length,waiting.mean,stay.mean,stay.p95";
}
