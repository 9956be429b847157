#include "auto/prices.h"

#include "instance/crossing_screen.h"
#include "system/cost.h"

enum {
    SAMPLE_SIZE = 16,
    LONG_ROW = 16,
    CHECK_PRICE = 40,  /* of looking for a zero crossing on new segments */
    SCREEN_PRICE = 2,  /* of ruling one out, with the few that are then looked for */
    TRACE_PRICE = 60,  /* of a state's segment, for whoever follows it */
    SHORTEST_RUN = 16, /* of like nodes, for a vector loop */
    VECTOR_GAIN = 6
};

static qd_cost cost_of_closure(const qd_system *system, qd_closure closure) {
    qd_cost sum = {0};
    for (uint32_t i = 0; i < closure.node_count; i++) {
        qd_cost cost = qd_cost_of(qd_shape_of(system, closure.nodes[i]));
        sum = (qd_cost){sum.value + cost.value, sum.series + cost.series};
    }
    return sum;
}

/* An aggregate is expanded seldom, and so counts as a leaf. */
static double series_beneath(qd_evaluator *evaluator, uint32_t node) {
    evaluator->cuts = evaluator->system->graph->is_aggregate;
    qd_closure closure = qd_closure_of(evaluator, node);
    evaluator->cuts = NULL;
    return cost_of_closure(evaluator->system, closure).series;
}

static double sample_leaves(qd_evaluator *evaluator, uint32_t count) {
    double leaves = 0;
    for (uint64_t i = 0; i < count; i++)
        leaves += qd_closure_of(evaluator, (uint32_t)(i * evaluator->system->state_count / count))
                      .leaf_count;
    return leaves / count;
}

/* With a border, which is taken to hold as many again. */
static double sample_entries(qd_instance *instance, uint32_t count) {
    qd_arena scratch = {0};
    instance->evaluator.cuts = instance->system->graph->is_aggregate;
    double entries = scratch.exhausted ? 0 : 2 * sample_leaves(&instance->evaluator, count);
    instance->evaluator.cuts = NULL;
    instance->arena.exhausted |= scratch.exhausted;
    qd_arena_free(&scratch);
    return entries;
}

/* A condition on one state alone is left out, since a glance mostly settles it. */
static uint32_t count_comparisons(qd_evaluator *evaluator, qd_slot state) {
    const qd_dependencies *graph = evaluator->system->graph;
    uint32_t count = 0;
    QD_EACH (reader, &graph->crossing_readers, state)
        count += qd_closure_of(evaluator, graph->crossings[*reader]).leaf_count > 1;
    return count;
}

/* Whether a derivative is likely to be computed in a vector loop, with its neighbours. */
static bool is_in_run(const qd_system *system, uint32_t node) {
    const uint32_t shape = system->nodes[node].shape;
    uint32_t first = node, end = node;
    while (first > 0 && node - first < SHORTEST_RUN && system->nodes[first - 1].shape == shape)
        first--;
    while (end < system->state_count && end - first < SHORTEST_RUN &&
           system->nodes[end].shape == shape)
        end++;
    return end - first >= SHORTEST_RUN && !system->shapes[shape].calls_out;
}

qd_traits qd_traits_of(qd_instance *instance, qd_subset all) {
    const qd_system *system = instance->system;
    qd_traits traits = {.conditions = qd_count_conditions(system),
                        .screened = qd_count_screenable(instance)};
    uint32_t count = system->state_count < SAMPLE_SIZE ? system->state_count : SAMPLE_SIZE;
    for (uint64_t i = 0; i < count; i++) {
        uint32_t node = (uint32_t)(i * system->state_count / count);
        double share = (is_in_run(system, node) ? 1.0 / VECTOR_GAIN : 1) / count;
        traits.value += qd_cost_of(qd_shape_of(system, node)).value / (double)count;
        traits.swept_value += share * qd_cost_of(qd_shape_of(system, node)).value;
        traits.series += qd_cost_of(qd_shape_of(system, node)).series / (double)count;
        traits.beneath += series_beneath(&instance->evaluator, node) / count;
        traits.guarded += (qd_facts_of(instance->system, node).form >= QD_GENERAL) * share;
        traits.followed += (instance->audiences[node] & QD_RECORDED ? 1.0 : 0) / count;
        traits.comparisons += count_comparisons(&instance->evaluator, node) / (double)count;
    }
    traits.entries = traits.leaves = sample_leaves(&instance->evaluator, count);
    if (traits.leaves > LONG_ROW)
        traits.entries = fmin(traits.leaves, sample_entries(instance, count));
    if (system->first_action > system->state_count) {
        qd_closure closure = qd_closure_of_nodes(&instance->evaluator, all.states, all.count);
        double beneath = cost_of_closure(system, closure).value / (double)all.count;
        traits.value += beneath;
        traits.swept_value += beneath;
    }
    return traits;
}

qd_price qd_quantized_price(const qd_traits *traits, uint32_t states) {
    return (qd_price){.step = 150,
                      .evaluation = 1.5 * traits->series + CHECK_PRICE * traits->comparisons,
                      .launch = 3000 + states * (60 + 5 * traits->series)};
}

qd_price qd_linear_price(const qd_traits *traits, uint32_t states) {
    return (qd_price){.step = 60,
                      .evaluation = 20 + CHECK_PRICE * traits->comparisons,
                      .launch = 3000 + 100 * states};
}

qd_price qd_exponential_price(const qd_traits *traits, uint32_t states) {
    return (qd_price){.step = 60 + 5 * states + CHECK_PRICE * traits->comparisons * states / 2,
                      .evaluation = 20 + states * (3 + 0.4 * states),
                      .launch = 20000};
}

qd_price qd_classic_price(const qd_traits *traits, uint32_t states, bool is_swept,
                          qd_classic_kind kind) {
    double screened = is_swept ? traits->screened : 0;
    double checks =
        CHECK_PRICE * (traits->conditions - screened) + SCREEN_PRICE * screened +
        states * (0.2 * traits->guarded * traits->series + TRACE_PRICE * traits->followed);
    qd_price price = {.step = 100 + checks,
                      .evaluation = (is_swept ? traits->swept_value + 0.7 : traits->value + 5) +
                                    10.0 / states,
                      .event = (is_swept ? 1 : 3) * states,
                      .launch = 3000 + 60 * states};
    double jacobian = states * (20 + 5 * traits->entries + QD_PARTIALS_IN_VALUES * traits->value);
    if (kind == QD_BDF) {
        price.step += 600 + states * (20 + 5 * traits->entries);
        price.event += 3 * jacobian;
    } else if (kind == QD_ROSENBROCK) {
        price.step += 500 + 30 * states + jacobian;
    }
    if (kind != QD_RUNGE_KUTTA)
        price.launch += (kind == QD_BDF ? 30000 : 10000) + 30 * jacobian;
    return price;
}
