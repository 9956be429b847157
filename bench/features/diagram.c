/* A block diagram: a ring of pendulums, each pulled along by the one before. */
#include <math.h>
#include <qdevs/blocks.h>
#include <stdio.h>

static qd_id add_pendulum(qd_model *model, int index) {
    char name[32];
    (void)snprintf(name, sizeof name, "p%d", index);
    qd_id self = qd_add_coupled(model, QD_ROOT, name, QD_PORTS(QD_PORT("in", qd_trajectory)),
                                QD_PORTS(QD_PORT("out", qd_trajectory)));
    qd_id angle = qd_add_integrator(model, self, "angle", (qd_integration){.start = sin(index)});
    qd_id speed = qd_add_integrator(model, self, "speed", (qd_integration){0});
    qd_id sine = qd_add_function(model, self, "sine", "sin");
    qd_id torque = qd_add_sum(model, self, "torque", (double[]){-1, -0.2, 0.1}, 3);
    qd_couple(model, angle, "out", sine, "in");
    qd_couple(model, sine, "out", torque, "in[0]");
    qd_couple(model, speed, "out", torque, "in[1]");
    qd_couple(model, self, "in", torque, "in[2]");
    qd_couple(model, torque, "out", speed, "in");
    qd_couple(model, speed, "out", angle, "in");
    qd_couple(model, angle, "out", self, "out");
    return self;
}

void qd_build(qd_model *model) {
    int count = (int)qd_parameter(model, "N", 100);
    qd_id first = add_pendulum(model, 1), last = first;
    for (int i = 2; i <= count; i++) {
        qd_id next = add_pendulum(model, i);
        qd_couple(model, last, "out", next, "in");
        last = next;
    }
    qd_couple(model, last, "out", first, "in");
    qd_model_settings(model)->stop = 10;
}
