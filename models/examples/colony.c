/* A colony that grows from one cell until its food runs out. Each cell has the equations in
 * cell.mo. One that is ripe is replaced by two unequal daughters, which inherit its contents.
 *
 *     qdevs run colony.c --set cell.growth=1.5 --plot colony.png */
#include <qdevs/devs.h>
#include <stdlib.h>

static const char dish_text[] = "model Dish\n"
                                "  parameter Real appetite = 0.01;\n"
                                "  input Integer cells;\n"
                                "  output Real food(start = 1);\n"
                                "equation\n"
                                "  der(food) = -appetite * cells * food;\n"
                                "end Dish;";

typedef struct colony {
    qd_id prototype, dish;
    double share; /* of the smaller daughter */
    int cells;
    bool is_founded;
    qd_id *ripe; /* NULL between cycles, so a checkpoint needs no archive function */
    size_t ripe_count;
} colony;

static void start(void *state, qd_context *context) {
    (void)state;
    qd_hold(context, 0);
}

static void hear(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    colony *self = state;
    self->ripe = calloc(bag.count, sizeof *self->ripe);
    if (!self->ripe)
        qd_stop(context, QD_NO_MEMORY, "out of memory");
    for (size_t i = 0; self->ripe && i < bag.count; i++)
        self->ripe[self->ripe_count++] = qd_sender(context, bag.messages[i]);
    qd_hold(context, 0);
}

static void tell_count(const void *state, qd_context *context) {
    QD_SEND(context, 0, ((const colony *)state)->cells);
}

/* A change that fails in here stops the run, so none needs a check. */
static void add_cell(const colony *self, qd_simulation *run, qd_id me, double volume,
                     double enzyme) {
    qd_assignment contents[] = {{"volume", volume}, {"enzyme", enzyme}};
    qd_id cell = qd_spawn_with(run, self->prototype, contents, 2, NULL);
    qd_connect(run, self->dish, "food", cell, "food", NULL);
    qd_connect(run, cell, "ripe", me, "ripe", NULL);
}

static void divide(void *state, qd_simulation *run, qd_id me) {
    colony *self = state;
    if (!self->is_founded)
        add_cell(self, run, me, 1, 0.2);
    self->is_founded = true;
    for (size_t i = 0; i < self->ripe_count; i++) {
        double volume = qd_probe_value(run, self->ripe[i], "volume");
        double enzyme = qd_probe_value(run, self->ripe[i], "enzyme");
        qd_remove(run, self->ripe[i], NULL);
        self->cells++;
        add_cell(self, run, me, self->share * volume, self->share * enzyme);
        add_cell(self, run, me, (1 - self->share) * volume, (1 - self->share) * enzyme);
    }
    free(self->ripe);
    self->ripe = NULL;
    self->ripe_count = 0;
}

void qd_build(qd_model *model) {
    qd_model *contents = qd_model_create("cell", NULL, 0);
    qd_add_modelica_file(contents, QD_ROOT, "cell", "cell.mo");
    colony first = {qd_add_prototype_model(model, QD_ROOT, "cell", contents),
                    qd_add_modelica(model, QD_ROOT, "dish", dish_text),
                    .share = qd_parameter(model, "share", 0.43), .cells = 1};
    qd_atomic_type type = {.state_size = sizeof first,
                           .inputs = QD_PORTS(QD_SIGNAL("ripe")),
                           .outputs = QD_PORTS(QD_PORT("cells", int)),
                           .start = start,
                           .external = hear,
                           .output = tell_count,
                           .restructure = divide};
    qd_id keeper = qd_add_atomic(model, QD_ROOT, "colony", &type, &first);
    qd_couple(model, keeper, "cells", first.dish, "cells");

    qd_settings *settings = qd_model_settings(model);
    settings->stop = 14;
    settings->time_unit = "h";
}
