/* Overdetermined connectors (Modelica 3.6, 9.4). Records that have an equalityConstraint are the
 * nodes of a graph. A connection between two that the graph joins already would repeat equations,
 * and so gives only the few of that function. */
#include "base/disjoint_sets.h"
#include "base/rows.h"
#include "flatten/connect.h"

#include <float.h>

typedef struct qd_graph_node node;
typedef struct qd_graph_edge edge;

static qd_class_instance *overdetermined_around(const qd_flattener *f, uint32_t scalar) {
    qd_class_instance *instance = qd_owner_of(f, scalar);
    while (instance && !instance->is_overdetermined)
        instance = instance->parent;
    return instance;
}

/* QD_NONE if the scalar lies in no such record. */
static uint32_t node_around(qd_flattener *f, uint32_t scalar) {
    qd_class_instance *record = scalar == QD_NONE ? NULL : overdetermined_around(f, scalar);
    if (!record)
        return QD_NONE;
    const qd_class_instance *owner = qd_owner_of(f, scalar);
    uint32_t element = (scalar - owner->first) / (owner->count / record->parent->count);
    const uintptr_t key[] = {(uintptr_t)record, element};
    uint32_t *number = qd_map_find(&f->node_numbers, key, sizeof key);
    if (number)
        return *number;
    number = qd_map_add(&f->reader, &f->node_numbers, key, sizeof key, sizeof *number);
    QD_APPEND(f, &f->nodes, (node){record, element, .priority = INFINITY, .depth = QD_NONE});
    return *number = (uint32_t)f->nodes.count - 1;
}

static uint32_t node_named(qd_flattener *f, const qd_syntax *name) {
    uint32_t found = name ? node_around(f, qd_first_scalar(qd_locate(f, name))) : QD_NONE;
    if (found == QD_NONE)
        qd_refuse(f, "this needs a record of a connector whose class has an equalityConstraint");
    return found;
}

bool qd_add_optional_edge(qd_flattener *f, uint32_t a, uint32_t b) {
    edge next = {{node_around(f, a), node_around(f, b)}, .place = f->at.clause};
    if (next.ends[0] == QD_NONE || next.ends[1] == QD_NONE)
        return false;
    edge last = f->edges.count ? f->edges.items[f->edges.count - 1] : (edge){.is_required = true};
    if (last.is_required || memcmp(last.ends, next.ends, sizeof next.ends) != 0)
        QD_APPEND(f, &f->edges, next);
    return true;
}

/* As the angles of a direct current are, in a library that serves alternating ones too. */
static bool is_empty(qd_flattener *f, const qd_syntax *name) {
    qd_value address = name ? qd_locate(f, name) : (qd_value){0};
    return address.kind == QD_ARRAY && qd_count_of(address) == 0;
}

void qd_run_graph_clause(qd_flattener *f, const qd_syntax *call) {
    if (is_empty(f, call->items))
        return;
    const char *name = qd_last_part(call);
    uint32_t first = node_named(f, call->items);
    if (strcmp(name, "branch") == 0) {
        edge branch = {{first, node_named(f, call->items->next)}, true, .place = call->place};
        QD_APPEND(f, &f->edges, branch);
        return;
    }
    double priority = -INFINITY;
    if (strcmp(name, "potentialRoot") == 0) {
        const qd_syntax *given = qd_argument(call, 1, "priority");
        priority = given ? qd_need_whole(f, qd_value_of(f, given), "a priority") : 0;
    } else if (strcmp(name, "root") != 0) {
        qd_refuse(f, "Connections has no statement '%s'", name);
    }
    f->nodes.items[first].priority = fmin(f->nodes.items[first].priority, priority);
}

static uint32_t *numbers_for_nodes(qd_flattener *f) {
    return qd_allocate(&f->reader, &f->reader.arena, f->nodes.count, sizeof(uint32_t));
}

static void add_to_forest(qd_flattener *f, uint32_t *trees, bool are_required) {
    for (edge *it = f->edges.items; it < f->edges.items + f->edges.count; it++) {
        if (it->is_required != are_required)
            continue;
        it->is_cut = qd_set_of(trees, it->ends[0]) == qd_set_of(trees, it->ends[1]);
        if (it->is_cut && are_required)
            qd_reject(&f->reader, it->place,
                      "this branch closes a loop of branches, or joins two roots");
        qd_join_sets(trees, it->ends[0], it->ends[1]);
    }
}

/* The definite roots count as joined, so that no tree gets two. A tree without one takes its
 * potential root of the lowest priority number. */
static void choose_roots(qd_flattener *f) {
    node *nodes = f->nodes.items;
    uint32_t *trees = numbers_for_nodes(f), *best = numbers_for_nodes(f), definite = QD_NONE;
    for (uint32_t i = 0; i < f->nodes.count; i++) {
        definite = definite == QD_NONE && nodes[i].priority == -INFINITY ? i : definite;
        trees[i] = nodes[i].priority == -INFINITY ? definite : i;
        best[i] = i;
    }
    add_to_forest(f, trees, true);
    add_to_forest(f, trees, false);
    for (uint32_t i = 0; i < f->nodes.count; i++)
        if (nodes[i].priority < nodes[best[qd_set_of(trees, i)]].priority)
            best[qd_set_of(trees, i)] = i;
    for (uint32_t i = 0; i < f->nodes.count; i++)
        if (nodes[i].priority == -INFINITY ||
            (best[qd_set_of(trees, i)] == i && nodes[i].priority < INFINITY))
            nodes[i].depth = 0;
}

/* Breadth first, from the roots. */
static void measure_depths(qd_flattener *f) {
    qd_arena *arena = &f->reader.arena;
    qd_rows neighbours;
    for (qd_rows_begin(&neighbours, (uint32_t)f->nodes.count, arena);
         qd_rows_pass(&neighbours, arena);)
        for (const edge *it = f->edges.items; it < f->edges.items + f->edges.count; it++)
            for (int end = 0; end < 2 && !it->is_cut; end++)
                qd_rows_add(&neighbours, it->ends[end], it->ends[!end]);
    qd_require_memory(&f->reader, !arena->exhausted);
    node *nodes = f->nodes.items;
    uint32_t *queue = numbers_for_nodes(f), count = 0;
    for (uint32_t i = 0; i < f->nodes.count; i++)
        if (nodes[i].depth == 0)
            queue[count++] = i;
    for (uint32_t i = 0; i < count; i++)
        QD_EACH (next, &neighbours, queue[i])
            if (nodes[*next].depth == QD_NONE) {
                nodes[*next].depth = nodes[queue[i]].depth + 1;
                queue[count++] = *next;
            }
}

static void add_equations_of(qd_flattener *f, edge connection) {
    qd_tidy(f);
    f->place = f->at.clause = connection.place;
    qd_value ends[2];
    for (int i = 0; i < 2; i++) {
        node end = f->nodes.items[connection.ends[i]];
        ends[i] = qd_read(f, qd_address_in(f, end.record, end.element));
    }
    if (!connection.is_cut) {
        qd_equate(f, ends[0], ends[1]);
        return;
    }
    qd_class_instance *function =
        qd_member_of_class(f, f->nodes.items[connection.ends[0]].record, f->equality_constraint);
    qd_value residue = qd_call_with(f, function, ends, 2);
    for (uint32_t i = 0; i < qd_count_of(residue); i++)
        qd_equate(f, qd_item_of(residue, i), qd_known(QD_REAL, 0));
}

void qd_span_connection_graph(qd_flattener *f) {
    if (f->nodes.count == 0)
        return;
    choose_roots(f);
    measure_depths(f);
    for (size_t i = 0; i < f->edges.count; i++) {
        edge it = f->edges.items[i];
        if (!it.is_required)
            add_equations_of(f, it);
        else if (f->nodes.items[it.ends[0]].depth == QD_NONE)
            qd_reject(&f->reader, it.place,
                      "nothing that is connected to '%s' is a root or a potential root",
                      qd_full_name(f, f->nodes.items[it.ends[0]].record));
    }
}

static bool is_rooted(qd_flattener *f, uint32_t first) {
    for (const edge *it = f->edges.items; it < f->edges.items + f->edges.count; it++)
        if (it->is_required && it->ends[0] == first)
            return f->nodes.items[first].depth < f->nodes.items[it->ends[1]].depth;
    qd_refuse(f, "rooted() needs the first argument of a Connections.branch()");
}

qd_value qd_ask_connection_graph(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    if (f->pass != QD_EQUATING)
        qd_refuse(f, "the connection graph can decide no size or connection");
    if (is_empty(f, call->items))
        return qd_truth(false);
    uint32_t asked = node_named(f, call->items);
    f->irregularities++;
    return qd_truth(strcmp(qd_last_part(call), "isRoot") == 0 ? f->nodes.items[asked].depth == 0
                                                              : is_rooted(f, asked));
}
