#include "devs/partitioning.h"

#include <assert.h>

enum {
    PARTITION_WEIGHT = 256, /* atomics: enough to pay for a coordinator */
    LIGHTEST_SPLIT = 2048   /* a smaller model stays in cache as it is */
};

qd_load qd_plain_load(const qd_model *model, const qd_group *group) {
    return (qd_load){group->role == QD_SINGLE ? group->count : 1,
                     .is_pinned = !model->kinds.items[group->kind].type.self_contained};
}

/* A select function orders the transitions of all atomics, and a restructure function may couple or
 * remove any. So with either, every atomic depends on every other. */
const qd_group *qd_find_global_bond(const qd_model *model) {
    const qd_group *groups = model->groups.items;
    for (const qd_group *group = groups; group < groups + model->groups.count; group++)
        if (model->kinds.items[group->kind].type.restructure)
            return group;
    return model->selectors.count > 0 ? groups : NULL;
}

double qd_lookahead_of(const qd_model *model, const qd_group *group, uint32_t port) {
    const qd_kind *kind = &model->kinds.items[group->kind];
    return port == 0 && kind->notice_of ? kind->notice_of(group->state)
                                        : kind->outputs.delays[port];
}

static void list_routes(const void *context, qd_link_function *visit, void *sink) {
    const qd_model *model = context;
    for (const qd_group *group = model->groups.items;
         group < model->groups.items + model->groups.count; group++) {
        uint32_t row = group->first_row, ports = model->kinds.items[group->kind].outputs.count;
        for (uint32_t number = group->first; number < group->first + qd_atomics_in(group);
             number++) {
            for (uint32_t port = 0; port < ports; port++) {
                double lookahead = qd_lookahead_of(model, group, port);
                for (qd_route_range r = qd_routes_of_row(model, row++); r.first < r.end; r.first++)
                    if (r.first->receiver != 0)
                        visit(sink, number, r.first->receiver, lookahead);
            }
        }
    }
}

static void bind_if_immediate(void *graph, uint32_t from, uint32_t to, double lookahead) {
    if (lookahead == 0)
        qd_add_edge(graph, from, to);
}

static uint64_t weigh(const qd_model *model, qd_load_function *load_of,
                      const qd_partitioner *graph) {
    uint64_t total = 0;
    for (const qd_group *group = model->groups.items;
         group < model->groups.items + model->groups.count; group++) {
        if (qd_atomics_in(group) == 0)
            continue;
        qd_load load = load_of(model, group);
        total += (uint64_t)qd_atomics_in(group) * load.weight;
        for (uint32_t i = 0; graph && i < qd_atomics_in(group); i++) {
            graph->weights[group->first + i] = load.weight;
            graph->sorts[group->first + i] = load.is_pinned ? QD_PINNED : QD_CALM;
            if (model->leaders)
                qd_add_edge(graph, group->first + i, model->leaders[group->first + i]);
        }
    }
    return total;
}

qd_cut qd_partition_model(const qd_model *model, qd_load_function *load_of, qd_cut_terms terms,
                          qd_arena *scratch) {
    assert(model->is_sealed && !model->whole);
    qd_cut cut = {.partitioning.count = 1, .obstacle = QD_TOO_LIGHT};
    if (qd_find_global_bond(model) ||
        (terms.processes < 2 && weigh(model, load_of, NULL) < LIGHTEST_SPLIT))
        return cut;
    uint32_t *partition_of = QD_NEW(scratch, uint32_t, model->component_count);
    if (!partition_of)
        return cut;
    qd_partitioner graph = qd_partitioner_make(model->component_count, partition_of, scratch);
    if (scratch->exhausted)
        return cut;
    weigh(model, load_of, &graph);
    /* Latecomers wait until nothing at all is due, and a wrapper passes on values that are stored
     * already. Neither works across the stages of a pipeline. */
    if (model->latecomers.count > 0 || model->depth_of_wrapping > 0)
        list_routes(model, bind_if_immediate, &graph);
    cut = qd_cut_and_gather(&graph, (qd_links){list_routes, model}, terms,
                            (qd_capacities){PARTITION_WEIGHT, PARTITION_WEIGHT}, scratch);
    /* Partitions are copies. They pay only if they can halve the time, or what is in cache. */
    if (cut.process_count == 0 && 2 * cut.partitioning.heaviest > cut.partitioning.total_weight)
        cut.partitioning.count = 1;
    return cut;
}
