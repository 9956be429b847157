/* A production line. Parts queue for a press that breaks down, and are then cured in batches, in an
 * oven whose equations are in oven.mo. The more parts are in it, the longer they take to heat.
 *
 *     qdevs run line.c --set oven.soak=8 --plot line.png
 *     qdevs run line.c --stop 30 --trace press,rack */
#include <qdevs/devs.h>
#include <qdevs/discrete.h>

void qd_build(qd_model *model) {
    qd_generator orders = {.interval = qd_exponential(qd_parameter(model, "interval", 5))};
    qd_server pressing = {.service = qd_triangular(2, 3, 4),
                          .uptime = qd_exponential(qd_parameter(model, "uptime", 90)),
                          .repair = qd_uniform(10, 20),
                          .fails_only_when_busy = true};
    qd_batcher loading = {.size = 6, .patience = 20, .places = 1};

    qd_id source = qd_add_generator(model, QD_ROOT, "orders", orders);
    qd_id queue = qd_add_queue(model, QD_ROOT, "queue", (qd_queue){0});
    qd_id press = qd_add_server(model, QD_ROOT, "press", pressing);
    qd_id rack = qd_add_batcher(model, QD_ROOT, "rack", loading);
    qd_id oven = qd_add_modelica_file(model, QD_ROOT, "oven", "oven.mo");
    qd_id lead_time = qd_add_statistics(model, QD_ROOT, "lead_time", (qd_statistics){0});

    qd_couple(model, source, "out", queue, "in");
    qd_couple(model, queue, "out", press, "in");
    qd_couple(model, press, "ready", queue, "next");
    qd_couple(model, press, "out", rack, "in");
    qd_couple(model, rack, "out", oven, "load");
    qd_couple(model, rack, "out", oven, "parts");
    qd_couple(model, oven, "done", rack, "done");
    qd_couple(model, rack, "jobs", lead_time, "in");

    qd_settings *settings = qd_model_settings(model);
    settings->stop = 480;
    settings->time_unit = "min";
    settings->record = "queue.length,press.down,rack.waiting,oven.T,oven.air,lead_time.mean";
}
