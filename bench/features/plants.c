/* Many small systems as components: tanks, each under a sampled controller of its own. */
#include <qdevs/blocks.h>
#include <stdio.h>

static const char tank[] = "model tank input Real u; output Real h(start = 1);"
                           "equation der(h) = 2 - u - 0.3 * sqrt(h); end tank;";

void qd_build(qd_model *model) {
    int count = (int)qd_parameter(model, "N", 10);
    for (int i = 1; i <= count; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "loop%d", i);
        qd_id loop = qd_add_coupled(model, QD_ROOT, name, NULL, NULL);
        qd_id plant = qd_add_modelica(model, loop, "tank", tank);
        qd_id control = qd_add_sampler(model, loop, "control", 0.1 + 0.1 * i / count);
        qd_couple(model, plant, "h", control, "in");
        qd_couple(model, control, "out", plant, "u");
    }
    qd_model_settings(model)->stop = 20;
}
