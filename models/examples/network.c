/* An unstable plant, kept upright over a network that delays and drops packets. A packet that is
 * overtaken by a newer one is ignored. With too many losses the plant falls over.
 *
 *     qdevs run network.c --set loss=0.5 --plot network.png */
#include <qdevs/blocks.h>
#include <qdevs/devs.h>
#include <qdevs/discrete.h>
#include <qdevs/modelica.h>

static const char equations[] = "model Pendulum\n"
                                "  input Real torque(start = 0);\n"
                                "  output Real error = 3 * angle + 2 * speed;\n"
                                "  Real angle(start = 0.5), speed(start = 0);\n"
                                "equation\n"
                                "  der(angle) = speed;\n"
                                "  der(speed) = sin(angle) + torque;\n"
                                "end Pendulum;\n";

/* Both ends of the link answer at once, so react() is all they need. Its state counts packets. */

static void pack(void *state, qd_context *context, qd_bag bag) {
    uint64_t *sent = state;
    qd_job packet = {.number = ++*sent, .value = QD_VALUE(double, bag.messages[0])};
    QD_SEND(context, 0, packet);
}

static const qd_atomic_type sensor_type = {
    .state_size = sizeof(uint64_t),
    .inputs = QD_PORTS(QD_PORT("in", double)),
    .outputs = QD_PORTS(QD_PORT("out", qd_job)),
    .react = pack,
};

static void control(void *state, qd_context *context, qd_bag bag) {
    uint64_t *newest = state;
    for (size_t i = 0; i < bag.count; i++) {
        qd_job packet = QD_VALUE(qd_job, bag.messages[i]);
        if (packet.number < *newest)
            continue;
        *newest = packet.number;
        double torque = -packet.value;
        QD_SEND(context, 0, torque);
    }
}

static const qd_atomic_type controller_type = {
    .state_size = sizeof(uint64_t),
    .inputs = QD_PORTS(QD_PORT("in", qd_job)),
    .outputs = QD_PORTS(QD_PORT("out", double)),
    .react = control,
};

void qd_build(qd_model *model) {
    qd_error error;
    qd_system *system = qd_modelica_read("network.c", equations, NULL, &error);
    if (!system) {
        qd_model_fail(model, error.status, "%s", error.message);
        return;
    }
    double loss = qd_parameter(model, "loss", 0.2);
    qd_router losses = {2, QD_AT_RANDOM, (double[]){1 - loss, loss}};
    qd_distribution latency = qd_uniform(0.02, qd_parameter(model, "worst_latency", 0.25));

    qd_id plant = qd_add_system(model, QD_ROOT, "plant", system);
    qd_id sampler = qd_add_sampler(model, QD_ROOT, "sampler", qd_parameter(model, "period", 0.1));
    qd_id sensor = qd_add_atomic(model, QD_ROOT, "sensor", &sensor_type, NULL);
    qd_id radio = qd_add_router(model, QD_ROOT, "radio", losses);
    qd_id link = qd_add_delay(model, QD_ROOT, "link", latency);
    qd_id lost = qd_add_counter(model, QD_ROOT, "lost", 0);
    qd_id controller = qd_add_atomic(model, QD_ROOT, "controller", &controller_type, NULL);

    qd_couple(model, plant, "error", sampler, "in");
    qd_couple(model, sampler, "out", sensor, "in");
    qd_couple(model, sensor, "out", radio, "in");
    qd_couple(model, radio, "out[0]", link, "in");
    qd_couple(model, radio, "out[1]", lost, "in");
    qd_couple(model, link, "out", controller, "in");
    qd_couple(model, controller, "out", plant, "torque");

    qd_model_settings(model)->stop = 8;
    qd_model_settings(model)->record = "plant.angle,plant.speed,plant.torque,lost.count";
}
