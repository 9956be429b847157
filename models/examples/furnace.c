/* Ingots queue for a furnace, heat in it by a differential equation, and leave once they are hot.
 * Each cold ingot cools the walls, so how long it stays depends on those that came before it.
 *
 *     qdevs run furnace.c --method cvode-bdf --plot furnace.png */
#include <qdevs/devs.h>
#include <qdevs/discrete.h>

static const char equations[] =
    "model Furnace\n"
    "  input Integer ingot(start = 0) \"the number of the ingot inside; 0 if there is none\";\n"
    "  output Boolean hot = T > 1200;\n"
    "  Real T(start = 300, unit = \"K\") \"of the ingot\";\n"
    "  Real wall(start = 1500, unit = \"K\");\n"
    "  Real heat = if ingot > 0 then 2e-11 * (wall^4 - T^4) else 0;\n"
    "equation\n"
    "  der(T) = heat;\n"
    "  der(wall) = (1500 - wall) / 20 - 0.1 * heat;\n"
    "  when change(ingot) then\n"
    "    reinit(T, 300);\n"
    "  end when;\n"
    "end Furnace;\n";

/* ---- The crane puts an ingot in, and takes it out when the furnace says that it is hot. ---- */

enum {
    IN,
    HOT
};

enum {
    OUT,
    READY,
    INGOT
};

typedef struct crane {
    qd_job job;
    int ingot;
    bool has_hot_ingot;
} crane;

static void start(void *state, qd_context *context) {
    (void)state;
    qd_hold(context, 0);
}

static void handle(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    crane *self = state;
    self->has_hot_ingot = bag.messages[0].port == HOT;
    if (!self->has_hot_ingot)
        self->job = QD_VALUE(qd_job, bag.messages[0]);
    self->ingot = self->has_hot_ingot ? 0 : (int)self->job.number + 1;
    qd_hold(context, 0);
}

static void report(const void *state, qd_context *context) {
    const crane *self = state;
    QD_SEND(context, INGOT, self->ingot);
    if (self->has_hot_ingot)
        QD_SEND(context, OUT, self->job);
    if (self->ingot == 0)
        qd_send(context, READY, NULL, 0);
}

static const qd_atomic_type crane_type = {
    .state_size = sizeof(crane),
    .inputs = QD_PORTS(QD_PORT("in", qd_job), QD_SIGNAL("hot")),
    .outputs = QD_PORTS(QD_PORT("out", qd_job), QD_SIGNAL("ready"), QD_PORT("ingot", int)),
    .start = start,
    .external = handle,
    .output = report,
};

void qd_build(qd_model *model) {
    qd_generator casting = {.interval = qd_exponential(qd_parameter(model, "mean_interval", 18))};
    qd_id caster = qd_add_generator(model, QD_ROOT, "caster", casting);
    qd_id yard = qd_add_queue(model, QD_ROOT, "yard", (qd_queue){0});
    qd_id lift = qd_add_atomic(model, QD_ROOT, "crane", &crane_type, NULL);
    qd_id furnace = qd_add_modelica(model, QD_ROOT, "furnace", equations);
    qd_id stay = qd_add_statistics(model, QD_ROOT, "stay", (qd_statistics){0});

    qd_couple(model, caster, "out", yard, "in");
    qd_couple(model, yard, "out", lift, "in");
    qd_couple(model, lift, "ready", yard, "next");
    qd_couple(model, lift, "ingot", furnace, "ingot");
    qd_couple(model, furnace, "hot", lift, "hot");
    qd_couple(model, lift, "out", stay, "in");

    qd_model_settings(model)->stop = 480;
    qd_model_settings(model)->record = "furnace.T,furnace.wall,yard.length,stay.mean";
}
