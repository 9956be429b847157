#include "workloads.h"

#include <qdevs/blocks.h>

void build_diagram(qd_model *model, const char *method) {
    qd_id x = qd_add_integrator(model, QD_ROOT, "x", (qd_integration){18, .method = method});
    qd_id y = qd_add_integrator(model, QD_ROOT, "y", (qd_integration){7, .method = method});
    qd_id xy = qd_add_product(model, QD_ROOT, "xy");
    qd_id dx = qd_add_sum(model, QD_ROOT, "dx", (double[]){2, -0.4}, 2);
    qd_id dy = qd_add_sum(model, QD_ROOT, "dy", (double[]){-1, 0.1}, 2);
    qd_couple(model, x, "out", xy, "in[0]");
    qd_couple(model, y, "out", xy, "in[1]");
    qd_couple(model, x, "out", dx, "in[0]");
    qd_couple(model, y, "out", dy, "in[0]");
    qd_couple(model, xy, "out", dx, "in[1]");
    qd_couple(model, xy, "out", dy, "in[1]");
    qd_couple(model, dx, "out", x, "in");
    qd_couple(model, dy, "out", y, "in");
    if (model)
        *qd_model_settings(model) = (qd_settings){.atol = 1e-6, .stop = 150};
}
