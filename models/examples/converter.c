/* A buck converter as a block diagram. An integral controller sets the duty cycle so that the
 * output holds its target, also after the supply has dropped.
 *
 *     L i' = (on ? supply : 0) - v      C v' = i - v / R      duty' = gain * (target - v)
 *
 *     qdevs run converter.c --set target=9 --plot converter.png */
#include <qdevs/blocks.h>

void qd_build(qd_model *model) {
    double L = qd_parameter(model, "L", 1e-3), C = qd_parameter(model, "C", 1e-4);
    double R = qd_parameter(model, "R", 3), gain = qd_parameter(model, "gain", 30);

    qd_id supply = qd_add_step(model, QD_ROOT, "supply", 0.01, 24, 18);
    qd_id target = qd_add_constant(model, QD_ROOT, "target", qd_parameter(model, "target", 12));
    qd_id pwm = qd_add_pwm(model, QD_ROOT, "pwm", 1e-4);
    qd_id bridge = qd_add_switch(model, QD_ROOT, "bridge");
    qd_id di = qd_add_sum(model, QD_ROOT, "di", (double[]){1 / L, -1 / L}, 2);
    qd_id dv = qd_add_sum(model, QD_ROOT, "dv", (double[]){1 / C, -1 / (R * C)}, 2);
    qd_id error = qd_add_sum(model, QD_ROOT, "error", (double[]){gain, -gain}, 2);
    qd_id i = qd_add_integrator(model, QD_ROOT, "i", (qd_integration){0});
    qd_id v = qd_add_integrator(model, QD_ROOT, "v", (qd_integration){0});
    qd_id duty = qd_add_integrator(model, QD_ROOT, "duty", (qd_integration){0});

    qd_couple(model, duty, "out", pwm, "in");
    qd_couple(model, pwm, "out", bridge, "control");
    qd_couple(model, supply, "out", bridge, "in[1]");
    qd_couple(model, bridge, "out", di, "in[0]");
    qd_couple(model, v, "out", di, "in[1]");
    qd_couple(model, di, "out", i, "in");
    qd_couple(model, i, "out", dv, "in[0]");
    qd_couple(model, v, "out", dv, "in[1]");
    qd_couple(model, dv, "out", v, "in");
    qd_couple(model, target, "out", error, "in[0]");
    qd_couple(model, v, "out", error, "in[1]");
    qd_couple(model, error, "out", duty, "in");

    qd_settings *settings = qd_model_settings(model);
    settings->stop = 0.025;
    settings->interval = 1e-5;
    settings->record = "v.out,i.out,duty.out";
}
