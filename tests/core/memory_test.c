/* A model that uses every feature of the kernel, with each allocation failing in turn. */
#include "support/atomics.h"
#include "support/faults.h"

#include <stdlib.h>

typedef struct tour {
    qd_model *inner, *model;
    qd_simulation *simulation;
    qd_id prototype, total;
    void *bytes;
    FILE *log;
    qd_error error;
} tour;

static const qd_port in[] = {QD_PORT("in", int), {0}}, out[] = {QD_PORT("out", int), {0}};

static qd_cell_change count_up(const qd_cell *cell) {
    return (qd_cell_change){cell->neighbours[0] + cell->neighbours[1] + 1, 0.5 + cell->x};
}

static void build_inner(tour *self) {
    qd_model *model = self->inner = qd_model_create("inner", NULL, 0);
    qd_set_ports(model, in, out);
    qd_id first = qd_add_atomics(model, QD_ROOT, "adder", &adder_type, &(adder){.delay = 0.5}, 2);
    for (uint32_t i = 0; i < 2; i++) {
        qd_couple(model, QD_ROOT, "in", qd_element(model, first, i), "in");
        qd_couple(model, qd_element(model, first, i), "out", QD_ROOT, "out");
    }
    qd_set_select(model, QD_ROOT, NULL, NULL);
}

static void build_outer(tour *self) {
    qd_model *model = self->model = qd_model_create("outer", &(qd_assignment){"period", 1}, 1);
    qd_set_ports(model, in, NULL);
    ticker clock = {.period = qd_parameter(model, "period", 5)};
    qd_id room = qd_add_coupled(model, QD_ROOT, "room", NULL, out);
    qd_id wrapped = qd_add_model(model, QD_ROOT, "wrapped", self->inner);
    self->total = qd_add_atomic(model, QD_ROOT, "total", &adder_type, NULL);
    self->prototype = qd_add_prototype(model, QD_ROOT, "guest", &ticker_type, &clock);
    qd_add_cells(model, room, "cell", &(qd_cell_space){.width = 4, .rule = count_up});
    qd_couple(model, qd_add_atomic(model, room, "clock", &ticker_type, &clock), "out", room, "out");
    qd_couple(model, room, "out", wrapped, "in");
    qd_couple(model, wrapped, "out", self->total, "in");
    qd_couple(model, QD_ROOT, "in", self->total, "in");
    if (model)
        qd_model_settings(model)->threads = 1;
}

static bool invite_guests(tour *self) {
    for (int i = 0; i < 40; i++) {
        qd_id guest = qd_spawn(self->simulation, self->prototype, NULL, &self->error);
        if (guest.generation == 0 ||
            qd_connect(self->simulation, guest, "out", self->total, "in", &self->error) != QD_OK)
            return false;
    }
    return true;
}

static bool save_and_restore(tour *self) {
    size_t size = 0;
    if (qd_simulation_save(self->simulation, &self->bytes, &size, &self->error) != QD_OK)
        return false;
    qd_simulation_free(self->simulation);
    self->simulation = qd_simulation_restore(self->model, NULL, self->bytes, size, &self->error);
    return self->simulation != NULL;
}

static bool take_tour(tour *self) {
    qd_error *error = &self->error;
    build_inner(self);
    if (qd_model_seal(self->inner, error) != QD_OK)
        return false;
    build_outer(self);
    if (qd_model_seal(self->model, error) || qd_model_draw(self->model, self->log, error))
        return false;
    self->simulation = qd_simulation_create(self->model, NULL, error);
    return self->simulation && !qd_trace(self->simulation, self->log, "total", error) &&
           !qd_inject(self->simulation, 3, "in", &(int){1000}, sizeof(int), error) &&
           invite_guests(self) && !qd_run_until(self->simulation, 2, error) &&
           save_and_restore(self) &&
           !qd_post(self->simulation, "in", &(int){10000}, sizeof(int), error) &&
           !qd_run_paced(self->simulation, 3, 1e9, error);
}

Test(memory, each_failed_allocation_is_reported_and_leaks_nothing) {
    FILE *log = tmpfile();
    bool has_struck = true;
    for (long successes = 0; has_struck; successes++) {
        tour self = {.log = log};
        plant_fault(ALLOCATION, successes);
        bool has_finished = take_tour(&self);
        has_struck = fault_struck();
        cr_assert(has_finished != has_struck, "at %ld: %s", successes, self.error.message);
        cr_assert(has_finished || self.error.status == QD_NO_MEMORY, "%s", self.error.message);
        /* The guests' ticks, the two wrapped adders' sums, and the two inputs. */
        cr_assert(!has_finished || qd_probe_value(self.simulation, self.total, "sum") ==
                                       40 * (1 + 2 + 3) + 2 * (1 + 3) + 11000);
        qd_simulation_free(self.simulation);
        qd_model_free(self.model);
        qd_model_free(self.inner);
        free(self.bytes);
    }
    (void)fclose(log);
}
