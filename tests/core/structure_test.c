/* Dynamic structure. */
#include "support/atomics.h"

#include <math.h>
#include <stdlib.h>

enum {
    PLACES = 12
};

/* Adders that come and go, with a matrix for their couplings. A kick to one passes one step on. */
typedef struct crowd {
    qd_model *model;
    qd_simulation *simulation;
    qd_id prototype, ids[PLACES];
    bool is_coupled[PLACES][PLACES];
    unsigned short seed[3];
} crowd;

static int draw(crowd *self, int bound) {
    return (int)(nrand48(self->seed) % bound);
}

static void toggle_atomic(crowd *self, int place) {
    qd_id old = self->ids[place];
    if (!qd_state(self->simulation, old)) {
        self->ids[place] = qd_spawn(self->simulation, self->prototype, NULL, NULL);
        cr_assert(qd_state(self->simulation, self->ids[place]) && !qd_state(self->simulation, old));
        return;
    }
    cr_assert_eq(qd_remove(self->simulation, old, NULL), QD_OK);
    for (int other = 0; other < PLACES; other++)
        self->is_coupled[place][other] = self->is_coupled[other][place] = false;
}

static void change_coupling(crowd *self, int from, int to, bool wanted) {
    qd_simulation *simulation = self->simulation;
    bool exist = qd_state(simulation, self->ids[from]) && qd_state(simulation, self->ids[to]);
    qd_status status = (wanted ? qd_connect : qd_disconnect)(simulation, self->ids[from], "out",
                                                             self->ids[to], "in", NULL);
    cr_assert_eq(status, exist && (wanted || self->is_coupled[from][to]) ? QD_OK : QD_REFUSED);
    self->is_coupled[from][to] = exist && wanted;
}

static void expect_matrix(crowd *self, int from) {
    qd_simulation *simulation = self->simulation;
    if (qd_connect(simulation, QD_ROOT, "kick", self->ids[from], "in", NULL) != QD_OK)
        return;
    qd_inject(simulation, qd_simulation_time(simulation), "kick", &(int){1}, sizeof(int), NULL);
    qd_step(simulation, NULL);
    double sums[PLACES];
    for (int place = 0; place < PLACES; place++)
        sums[place] = qd_probe_value(simulation, self->ids[place], "sum");
    qd_step(simulation, NULL);
    for (int to = 0; to < PLACES; to++) {
        double sum = qd_probe_value(simulation, self->ids[to], "sum");
        double wanted = fmod(sums[to] + (self->is_coupled[from][to] ? sums[from] : 0), 1e6);
        cr_assert(sum == wanted || (isnan(sum) && isnan(wanted)));
    }
    qd_disconnect(simulation, QD_ROOT, "kick", self->ids[from], "in", NULL);
}

static void save_and_restore(crowd *self) {
    void *bytes = NULL;
    size_t size = 0;
    cr_assert_eq(qd_simulation_save(self->simulation, &bytes, &size, NULL), QD_OK);
    qd_simulation_free(self->simulation);
    self->simulation = qd_simulation_restore(self->model, NULL, bytes, size, NULL);
    free(bytes);
}

static void add_if_kicked(void *state, qd_context *context, double elapsed, qd_bag bag) {
    adder_type.external(state, context, elapsed, bag);
    qd_hold(context, bag.messages[0].sender == 0 ? 1 : INFINITY);
}

Test(structure, random_changes_leave_the_couplings_of_a_plain_matrix) {
    qd_atomic_type type = adder_type;
    type.external = add_if_kicked;
    for (unsigned short seed = 0; seed < 20; seed++) {
        crowd self = {.model = qd_model_create("crowd", NULL, 0), .seed = {seed, 1, 2}};
        qd_set_ports(self.model, QD_PORTS(QD_PORT("kick", int)), NULL);
        self.prototype = qd_add_prototype(self.model, QD_ROOT, "guest", &type, NULL);
        for (int place = 0; place < PLACES / 2; place++) {
            self.ids[place] = qd_add_atomic(self.model, QD_ROOT, "host", &type, NULL);
            for (int to = 0; to <= place; to += 2) {
                qd_couple(self.model, self.ids[place], "out", self.ids[to], "in");
                self.is_coupled[place][to] = true;
            }
        }
        self.simulation = simulation_of(self.model);
        for (int round = 0; round < 200; round++) {
            if (draw(&self, 4) == 0)
                toggle_atomic(&self, draw(&self, PLACES));
            int from = draw(&self, PLACES), to = draw(&self, PLACES);
            change_coupling(&self, from, to, draw(&self, 3) > 0);
            if (draw(&self, 20) == 0)
                save_and_restore(&self);
            expect_matrix(&self, draw(&self, PLACES));
        }
        qd_simulation_free(self.simulation);
        qd_model_free(self.model);
    }
}

/* After one period it reports to the counter, and gives way to two of its kind. */
typedef struct amoeba {
    ticker life;
    qd_id prototype, counter;
} amoeba;

static void divide(void *state, qd_simulation *simulation, qd_id self) {
    amoeba child = *(amoeba *)state;
    child.life.sent = 0;
    for (int i = 0; i < 2; i++)
        qd_connect(simulation, qd_spawn(simulation, child.prototype, &child, NULL), "out",
                   child.counter, "in", NULL);
    qd_remove(simulation, self, NULL);
}

Test(structure, atomics_multiply_and_remove_themselves) {
    qd_atomic_type type = ticker_type;
    type.state_size = sizeof(amoeba);
    type.restructure = divide;
    qd_model *model = qd_model_create("dish", NULL, 0);
    amoeba first = {{.period = 1},
                    .prototype = qd_add_prototype(model, QD_ROOT, "amoeba", &type, NULL)};
    first.counter = qd_add_atomic(model, QD_ROOT, "counter", &adder_type, NULL);
    qd_id eve = qd_add_atomic(model, QD_ROOT, "eve", &type, &first);
    qd_couple(model, eve, "out", first.counter, "in");
    qd_simulation *simulation = simulation_of(model);
    qd_error error;
    cr_assert_eq(qd_run_until(simulation, 15, &error), QD_OK, "%s", error.message);
    cr_expect(qd_probe_value(simulation, first.counter, "sum") == (1 << 15) - 1);

    cr_expect_eq(qd_remove(simulation, eve, &error), QD_REFUSED);
    EXPECT_WORDS(error, "qd_remove was given eve, which has been removed");
    cr_expect_eq(qd_spawn(simulation, first.counter, NULL, &error).generation, 0);
    EXPECT_WORDS(error, "counter, which is no prototype");
    qd_id child = qd_spawn(simulation, first.prototype, &first, NULL);
    cr_expect_eq(qd_connect(simulation, child, "in", first.counter, "in", &error), QD_REFUSED);
    EXPECT_WORDS(error, "qd_connect from amoeba#");
    qd_simulation_free(simulation);
    qd_model_free(model);
}
