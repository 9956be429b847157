#include "devs/links.h"

#include <assert.h>

static uint32_t *head_of(const qd_changes *structure, const qd_coupling_link *link, int list) {
    return list == QD_OUTGOING ? &structure->rows.items[link->row]
                               : &structure->lives[link->route.receiver].incoming;
}

void qd_add_link(qd_changes *structure, uint32_t row, qd_route route) {
    qd_coupling_link *links = structure->links.items;
    uint32_t index = structure->vacant_link;
    if (index != 0)
        structure->vacant_link = links[index].lists[QD_OUTGOING].next;
    else
        index = (uint32_t)structure->links.count++;
    assert(index < structure->links.capacity);
    links[index] = (qd_coupling_link){.row = row, .route = route};
    for (int list = QD_OUTGOING; list <= QD_INCOMING; list++) {
        uint32_t *head = head_of(structure, &links[index], list);
        links[index].lists[list].next = *head;
        links[*head].lists[list].previous = index;
        *head = index;
    }
}

void qd_drop_link(qd_changes *structure, uint32_t index) {
    qd_coupling_link *links = structure->links.items;
    for (int list = QD_OUTGOING; list <= QD_INCOMING; list++) {
        uint32_t next = links[index].lists[list].next, previous = links[index].lists[list].previous;
        *(previous ? &links[previous].lists[list].next : head_of(structure, &links[index], list)) =
            next;
        links[next].lists[list].previous = previous;
    }
    links[index].lists[QD_OUTGOING].next = structure->vacant_link;
    structure->vacant_link = index;
}

/* It would be in both lists, so the shorter bounds the search. */
uint32_t qd_find_link(const qd_changes *structure, const qd_coupling_link *wanted) {
    const qd_coupling_link *links = structure->links.items;
    uint32_t at[] = {*head_of(structure, wanted, QD_OUTGOING),
                     *head_of(structure, wanted, QD_INCOMING)};
    for (int list = QD_OUTGOING; at[list] != 0; list = !list) {
        const qd_coupling_link *link = &links[at[list]];
        if (link->row == wanted->row && link->route.receiver == wanted->route.receiver &&
            link->route.port == wanted->route.port)
            return at[list];
        at[list] = link->lists[list].next;
    }
    return 0;
}

bool qd_is_linked(const qd_simulation *simulation, uint32_t number, uint32_t port, qd_route route) {
    assert(simulation->atomics[number].rows & QD_REWIRED);
    qd_coupling_link wanted = {simulation->atomics[number].rows - QD_REWIRED + port,
                               .route = route};
    return qd_find_link(&simulation->structure, &wanted) != 0;
}

bool qd_is_input_linked(const qd_simulation *simulation, qd_route route) {
    const qd_coupling_link *links = simulation->structure.links.items;
    const qd_ports *inputs = &simulation->kinds[simulation->atomics[route.receiver].kind].inputs;
    uint32_t at = simulation->structure.lives[route.receiver].incoming;
    while (at != 0 && !qd_are_namesakes(inputs, links[at].route.port, route.port))
        at = links[at].lists[QD_INCOMING].next;
    return at != 0;
}

bool qd_reserve_links(qd_changes *structure, size_t more) {
    size_t wanted = structure->links.count + more;
    return wanted <= UINT32_MAX && QD_RESERVE(&structure->links, wanted);
}

bool qd_add_rows(qd_changes *structure, qd_atomic *atomic, uint32_t count) {
    size_t first = structure->rows.count;
    if (first + count > QD_MAX_ROWS || !QD_RESERVE(&structure->rows, first + count))
        return false;
    while (structure->rows.count < first + count)
        structure->rows.items[structure->rows.count++] = 0;
    atomic->rows = QD_REWIRED + (uint32_t)first;
    return true;
}

bool qd_rewire(qd_simulation *simulation, qd_atomic *atomic) {
    if (atomic->rows & QD_REWIRED)
        return true;
    const qd_route *routes = simulation->model->routes;
    const uint32_t *starts = simulation->model->row_starts + atomic->rows;
    uint32_t ports = simulation->kinds[atomic->kind].outputs.count;
    qd_changes *structure = &simulation->structure;
    if (!qd_reserve_links(structure, starts[ports] - starts[0]) ||
        !qd_add_rows(structure, atomic, ports))
        return false;
    for (uint32_t port = 0; port < ports; port++)
        for (uint32_t at = starts[port]; at < starts[port + 1]; at++)
            if (simulation->atomics[routes[at].receiver].kind != QD_NO_KIND)
                qd_add_link(structure, atomic->rows - QD_REWIRED + port, routes[at]);
    return true;
}

uint32_t qd_late_sender(const qd_simulation *simulation, qd_id from, uint32_t sender) {
    if (!qd_is_spawned(simulation, from.number) || qd_is_alive(simulation, from))
        return sender;
    return simulation->base + qd_origin_of(simulation, from.number)->first;
}
