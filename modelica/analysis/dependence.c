#include "analysis/dependence.h"

qd_vertex *qd_vertex_of(qd_dependence *graph, uint32_t quantity) {
    while (!graph->model->exhausted && graph->vertices.count <= quantity)
        QD_APPEND(graph->model, &graph->vertices, (qd_vertex){.row = QD_NONE});
    return &graph->vertices.items[quantity < graph->vertices.count ? quantity : 0];
}

static void link_to(qd_dependence *graph, uint32_t reader, uint32_t source) {
    if (source == QD_NONE || source == reader ||
        qd_quantity_at(graph->model, source)->kind == QD_KIND_PARAMETER)
        return;
    qd_vertex *vertex = qd_vertex_of(graph, source);
    QD_APPEND(graph->model, &graph->links, (qd_reader_link){reader, vertex->first_reader});
    vertex->first_reader = (uint32_t)graph->links.count;
}

qd_row qd_row_of(qd_dependence *graph, uint32_t quantity) {
    uint32_t row = qd_vertex_of(graph, quantity)->row;
    const qd_quantity *it = qd_quantity_at(graph->model, quantity);
    if (row != QD_NONE)
        return graph->model->rows.items[row];
    return (qd_row){quantity, it->origin == QD_WATCHED ? it->definition : QD_NO_FORMULA, it->place};
}

void qd_link_reader(qd_dependence *graph, uint32_t reader, qd_row row) {
    link_to(graph, reader, row.target);
    QD_EACH_OPERAND (operand, graph->model, row.formula)
        link_to(graph, reader, *operand);
}

static void note_holders(qd_dependence *graph) {
    const qd_dae *model = graph->model;
    const qd_statements *statements = &model->flat->statements;
    for (const qd_statement *it = statements->items; it < statements->items + statements->count;
         it++)
        QD_EACH_OPERAND (operand, model, it->value)
            graph->vertices.items[*operand].is_held |=
                it->role < QD_ASSERT || it->role == QD_TERMINATE;
    for (uint32_t i = 0; i < qd_quantity_count(model); i++)
        if (qd_quantity_at(model, i)->origin == QD_REMEMBERED)
            graph->vertices.items[qd_quantity_at(model, i)->partner].is_held = true;
}

qd_status qd_dependence_init(qd_dependence *graph, const qd_matching *matching,
                             const qd_rows *blocks) {
    qd_dae *model = matching->model;
    *graph = (qd_dependence){.model = model, .first_row_count = model->rows.count};
    if (!QD_RESERVE(&graph->vertices, qd_quantity_count(model)))
        return qd_out_of_memory(model->error);
    qd_vertex_of(graph, qd_quantity_count(model) - 1);
    for (uint32_t block = 0; block < blocks->count; block++) {
        QD_EACH (row, blocks, block) {
            uint32_t unknown = matching->unknowns[*row];
            graph->vertices.items[unknown].row = *row;
            graph->vertices.items[unknown].in_loop = qd_row_length(blocks, block) > 1;
            qd_link_reader(graph, unknown, model->rows.items[*row]);
        }
    }
    for (uint32_t i = 0; i < qd_quantity_count(model); i++) {
        const qd_quantity *it = qd_quantity_at(model, i);
        if (it->origin == QD_WATCHED)
            qd_link_reader(graph, i, (qd_row){QD_NONE, it->definition, it->place});
    }
    note_holders(graph);
    return qd_estimator_init(&graph->estimator, model);
}

void qd_dependence_free(qd_dependence *graph) {
    free(graph->vertices.items);
    free(graph->links.items);
    free(graph->downstream.items);
    free(graph->upstream.items);
}

static void reach_downstream(qd_dependence *graph, uint32_t quantity) {
    graph->work++;
    if (!qd_is_downstream(graph, quantity))
        QD_APPEND(graph->model, &graph->downstream, quantity);
    qd_vertex_of(graph, quantity)->downstream = graph->downstream_search;
}

void qd_search_downstream(qd_dependence *graph, const uint32_t *sources, size_t count) {
    graph->downstream.count = 0;
    graph->downstream_search++;
    for (size_t i = 0; i < count; i++)
        reach_downstream(graph, sources[i]);
    for (size_t i = 0; i < graph->downstream.count && !graph->model->exhausted; i++) {
        uint32_t quantity = graph->downstream.items[i];
        for (uint32_t link = graph->vertices.items[quantity].first_reader; link;
             link = graph->links.items[link - 1].next)
            reach_downstream(graph, graph->links.items[link - 1].reader);
    }
}

static void reach_upstream(qd_dependence *graph, uint32_t quantity) {
    graph->work++;
    if (quantity == QD_NONE || !qd_is_continuous(graph->model, quantity))
        return;
    qd_vertex *vertex = qd_vertex_of(graph, quantity);
    if (vertex->upstream != graph->upstream_search)
        QD_APPEND(graph->model, &graph->upstream, quantity);
    vertex->upstream = graph->upstream_search;
}

void qd_search_upstream(qd_dependence *graph, qd_formula formula) {
    const qd_dae *model = graph->model;
    graph->upstream.count = 0;
    graph->upstream_search++;
    QD_EACH_OPERAND (operand, model, formula)
        reach_upstream(graph, *operand);
    for (size_t i = 0; i < graph->upstream.count; i++) {
        uint32_t row = qd_vertex_of(graph, graph->upstream.items[i])->row;
        if (row == QD_NONE)
            continue;
        reach_upstream(graph, model->rows.items[row].target);
        QD_EACH_OPERAND (operand, model, model->rows.items[row].formula)
            reach_upstream(graph, *operand);
    }
}
