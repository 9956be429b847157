/* Building models, and the mistakes that can be made in it. */
#include "support/atomics.h"

#include <math.h>
#include <stdlib.h>

static const qd_port in[] = {QD_PORT("in", int), {0}}, out[] = {QD_PORT("out", int), {0}};

typedef struct shop {
    qd_model *model;
    qd_id clock, room, tills;
} shop;

static shop make_shop(void) {
    shop self = {.model = qd_model_create("shop", NULL, 0)};
    self.clock = qd_add_atomic(self.model, QD_ROOT, "clock", &ticker_type, &(ticker){.period = 1});
    self.room = qd_add_coupled(self.model, QD_ROOT, "room", in, out);
    self.tills = qd_add_atomics(self.model, self.room, "till", &adder_type, NULL, 3);
    return self;
}

Test(model, a_wrong_coupling_names_both_ends) {
    shop s = make_shop();
    qd_couple(s.model, s.room, "in", qd_element(s.model, s.tills, 1), "inn");
    expect_failure(s.model, QD_REFUSED,
                   "room.in to room.till[2].inn: there is no input 'inn'; the inputs are: in");
    s = make_shop();
    qd_couple(s.model, s.clock, "out", s.tills, "in");
    expect_failure(s.model, QD_REFUSED, "clock.out to room.till[1].in: they are neither siblings");
    s = make_shop();
    qd_couple(s.model, s.room, "in", qd_element(s.model, s.tills, 3), "in");
    expect_failure(s.model, QD_REFUSED, "the receiver is no component");
    s = make_shop();
    qd_couple(s.model, s.room, "out", s.room, "in");
    expect_failure(s.model, QD_REFUSED, "cannot be coupled to itself");
    s = make_shop();
    qd_couple(s.model, s.clock, NULL, s.room, "in");
    expect_failure(s.model, QD_REFUSED, "the name of the output is NULL");
    s = make_shop();
    qd_set_ports(s.model, NULL, QD_PORTS(QD_PORT("out", float)));
    qd_couple(s.model, s.clock, "out", QD_ROOT, "out");
    expect_failure(s.model, QD_REFUSED, "one carries int (4 bytes) and the other float (4 bytes)");
}

static void expect_refused_type(const qd_atomic_type *type, const char *words) {
    shop s = make_shop();
    qd_id odd = qd_add_atomic(s.model, s.room, "odd", type, NULL);
    qd_couple(s.model, s.room, "in", odd, "in");
    expect_failure(s.model, QD_REFUSED, words);
}

Test(model, a_faulty_component_is_the_failure_that_is_kept) {
    expect_refused_type(NULL, "cannot add 'odd': its type is NULL");
    expect_refused_type(&(qd_atomic_type){.inputs = in},
                        "'odd': its type has inputs but no external");
    expect_refused_type(&(qd_atomic_type){.outputs = out}, "has outputs but no output function");
    expect_refused_type(&(qd_atomic_type){.probes = QD_PROBES({.name = "x"})}, "'x' has no read");
    expect_refused_type(&(qd_atomic_type){.inputs = QD_PORTS(in[0], in[0])}, "declared twice");
    shop s = make_shop();
    qd_add_atomic(s.model, s.clock, "odd", &adder_type, NULL);
    expect_failure(s.model, QD_REFUSED, "its parent is no coupled model");
    s = make_shop();
    qd_add_atomics(s.model, QD_ROOT, "crowd", &adder_type, NULL, UINT32_MAX);
    expect_failure(s.model, QD_REFUSED, "more components than the limit");
    s = make_shop();
    qd_model_seal(s.model, NULL);
    qd_couple(s.model, s.clock, "out", s.room, "in");
    expect_failure(s.model, QD_REFUSED, "shop was changed after it was sealed");
}

Test(model, assignments_override_parameters) {
    const qd_assignment given[] = {{"rate", 2}, {"rate", 3}, {"lenght", 1}};
    qd_model *model = qd_model_create("m", given, 3);
    cr_expect(qd_parameter(model, "rate", 1) == 3);
    cr_expect(qd_parameter(model, "length", 5) == 5);
    expect_failure(model, QD_REFUSED, "m has no parameter 'lenght'; did you mean length?");
}

Test(model, nesting_has_no_limit) {
    qd_model *model = qd_model_create("deep", NULL, 0);
    qd_set_ports(model, in, NULL);
    qd_id level = QD_ROOT;
    for (int depth = 0; depth < 200000; depth++) {
        qd_id inner = qd_add_coupled(model, level, "level", in, out);
        qd_couple(model, level, "in", inner, "in");
        level = inner;
    }
    qd_id core = qd_add_atomic(model, level, "core", &adder_type, NULL);
    qd_couple(model, level, "in", core, "in");
    qd_simulation *simulation = simulation_of(model);
    qd_inject(simulation, 1, "in", &(int){7}, sizeof(int), NULL);
    qd_run_until(simulation, INFINITY, NULL);
    cr_expect(qd_probe_value(simulation, core, "sum") == 7);
    char name[9];
    cr_expect_eq(qd_path_name(simulation, core, name, sizeof name), 200000 * 6 + 4);
    cr_expect_str_eq(name, "level.le");
    qd_simulation_free(simulation);
    qd_model_free(model);
}

Test(model, couplings_that_multiply_without_end_are_refused_at_once) {
    const qd_port *pair = QD_PORTS(QD_PORT_ARRAY("in", int, 2));
    qd_model *model = qd_model_create("bomb", NULL, 0);
    qd_set_ports(model, pair, NULL);
    qd_id level = QD_ROOT;
    for (int depth = 0; depth < 80; depth++) {
        qd_id inner = qd_add_coupled(model, level, "level", pair, NULL);
        for (int k = 0; k < 4; k++)
            qd_couple(model, level, k / 2 ? "in[1]" : "in[0]", inner, k % 2 ? "in[1]" : "in[0]");
        level = inner;
    }
    qd_couple(model, level, "in[0]", qd_add_atomic(model, level, "core", &adder_type, NULL), "in");
    expect_failure(model, QD_REFUSED, "bomb flattens to more couplings than the limit");
}

Test(model, the_graph_shows_clusters_arrays_and_routes) {
    shop s = make_shop();
    qd_add_atomic(s.model, QD_ROOT, "a \"b\"", &adder_type, NULL);
    qd_couple(s.model, s.clock, "out", s.room, "in");
    for (uint32_t i = 0; i < 3; i++)
        qd_couple(s.model, s.room, "in", qd_element(s.model, s.tills, i), "in");
    qd_model_seal(s.model, NULL);
    cr_expect_eq(qd_model_measure(s.model).routes, 3);
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    cr_assert_eq(qd_model_draw(s.model, file, NULL), QD_OK);
    (void)fclose(file);
    cr_expect_str_eq(text, "digraph \"shop\" {\nrankdir=LR;\nnode [shape=box];\n"
                           "n1 [label=\"clock\"];\n"
                           "subgraph cluster2 { label=\"room\";\n"
                           "n3 [label=\"till[3]\", shape=box3d];\n}\n"
                           "n4 [label=\"a \\\"b\\\"\"];\n"
                           "n1 -> n3 [label=\"out : in\"];\n}\n");
    free(text);
    qd_model_free(s.model);
}
