#include "devs/structure.h"

#include "devs/handovers.h"
#include "devs/links.h"
#include "devs/observers.h"
#include "devs/reactions.h"
#include "devs/retention.h"
#include "devs/transition.h"
#include "devs/whereabouts.h"

#include <stdlib.h>
#include <string.h>

/* The arena keeps what is outgrown, which doubling holds to the size of the rest. */
static void *enlarged(qd_arena *arena, const void *items, size_t count, size_t wanted,
                      size_t size) {
    void *larger = qd_arena_array(arena, wanted, size);
    return larger && items ? memcpy(larger, items, count * size) : larger;
}

bool qd_structure_resize(qd_simulation *simulation, uint32_t wanted) {
    qd_changes *structure = &simulation->structure;
    qd_arena *arena = &simulation->arena;
    uint32_t size = simulation->population.size;
    if (!structure->vacancies)
        structure->vacancies = QD_NEW(arena, uint32_t, simulation->model->groups.count);
    qd_life *lives = enlarged(arena, structure->lives, size, wanted, sizeof *lives);
    qd_atomic *atomics = simulation->atomics;
    if (wanted > size)
        atomics = enlarged(arena, atomics, size, wanted, sizeof *atomics);
    if (!structure->vacancies || !lives || !atomics ||
        (structure->links.count == 0 && !QD_PUSH(&structure->links, (qd_coupling_link){0})) ||
        (wanted > size && !qd_population_grow(&simulation->population, wanted)))
        return false;
    structure->lives = lives;
    simulation->atomics = atomics;
    return true;
}

static bool reserve(qd_simulation *simulation, uint32_t count) {
    uint32_t size = simulation->population.size;
    if (count > size)
        return qd_structure_resize(simulation, 2 * count);
    return simulation->structure.lives || qd_structure_resize(simulation, size);
}

void qd_structure_free(qd_changes *structure) {
    free(structure->rows.items);
    free(structure->links.items);
    free(structure->waiting.items);
}

/* ---- Changes ---- */

static qd_status begin_change(qd_simulation *simulation, const char *call, qd_error *error) {
    if (!simulation || !simulation->structure.is_open)
        QD_TRY(qd_check_between_cycles(simulation, call, error));
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the check refuses NULL */
    return reserve(simulation, simulation->started) ? QD_OK : qd_out_of_memory(error);
}

/* `cause` has been filled in unless the status is QD_OK. */
static qd_status end_change(qd_simulation *simulation, qd_status status, const qd_error *cause,
                            qd_error *error) {
    if (status == QD_OK)
        return QD_OK;
    if (simulation && simulation->structure.is_open)
        qd_stop(&simulation->context, status == QD_REFUSED ? QD_STOPPED : status, "%s",
                cause->message);
    return qd_fail(error, status, "%s", cause->message);
}

static qd_status refuse_id(const qd_simulation *simulation, const char *call, qd_id id,
                           qd_error *error) {
    if (id.generation == 0 || id.number >= simulation->started)
        return qd_fail(error, QD_REFUSED, "%s was given an id of no component", call);
    bool is_stale = id.generation != qd_id_of(simulation, id.number).generation;
    /* Its number may be another's by now. */
    if (is_stale && qd_is_spawned(simulation, id.number))
        return qd_fail(error, QD_REFUSED,
                       "%s was given an individual of %s, which has been removed", call,
                       qd_name_of(simulation, qd_origin_of(simulation, id.number)->first).text);
    return qd_fail(error, QD_REFUSED, "%s was given %s, which %s", call,
                   qd_name_of(simulation, id.number).text,
                   is_stale ? "has been removed" : "is no atomic in the run");
}

bool qd_give_state(qd_simulation *simulation, uint32_t number, const void *state) {
    const qd_group *prototype = qd_origin_of(simulation, number);
    qd_atomic *atomic = &simulation->atomics[number];
    size_t size = simulation->kinds[prototype->kind].type.state_size;
    /* No type needs more alignment than the lowest set bit of its size. */
    atomic->state =
        size > 0 && size % 32 == 0 ? aligned_alloc(size % 64 ? 32 : 64, size) : malloc(size + 1);
    if (!atomic->state)
        return false;
    if (state)
        memcpy(atomic->state, state, size);
    else
        memset(atomic->state, 0, size);
    atomic->kind = prototype->kind;
    return true;
}

void qd_destroy_atomic(qd_simulation *simulation, uint32_t number) {
    qd_atomic *atomic = &simulation->atomics[number];
    if (qd_type_of(simulation, atomic)->destroy) {
        qd_visit visit = qd_begin_visit(simulation, simulation->context.now);
        qd_enter(&simulation->context, number);
        qd_type_of(simulation, atomic)->destroy(atomic->state);
        qd_end_visit(simulation, visit);
    }
    if (number >= simulation->model->component_count)
        free(atomic->state);
    atomic->state = NULL;
    atomic->kind = QD_NO_KIND;
}

/* A number keeps its rows and its prototype for good. */
static qd_status add_vacancy(qd_simulation *simulation, uint32_t group, qd_error *error) {
    const qd_group *prototype = &simulation->model->groups.items[group];
    uint32_t number = simulation->started;
    if (number >= QD_MAX_COMPONENTS)
        return qd_fail(error, QD_REFUSED, "the run has more atomics than the limit of %d",
                       QD_MAX_COMPONENTS);
    if (!reserve(simulation, number + 1) ||
        !qd_add_rows(&simulation->structure, &simulation->atomics[number],
                     simulation->kinds[prototype->kind].outputs.count))
        return qd_out_of_memory(error);
    simulation->structure.lives[number].group = group;
    simulation->structure.vacancies[group] = simulation->started++;
    return QD_OK;
}

/* What a spawn differs in from its prototype. */
typedef struct variation {
    const void *state;
    qd_assignment_list assignments;
} variation;

static qd_status give_birth(qd_simulation *simulation, const qd_group *prototype, const void *state,
                            qd_id *spawned, qd_error *error) {
    qd_changes *structure = &simulation->structure;
    uint32_t group = (uint32_t)(prototype - simulation->model->groups.items);
    if (structure->vacancies[group] == 0)
        QD_TRY(add_vacancy(simulation, group, error));
    uint32_t number = structure->vacancies[group], caller = simulation->context.number;
    if (!qd_give_state(simulation, number, state))
        return qd_out_of_memory(error);
    qd_life *life = &structure->lives[number];
    structure->vacancies[group] = life->incoming;
    life->incoming = 0;
    life->individual = ++structure->lives[prototype->first].individual;
    simulation->atomics[number].draws = simulation->atomics[number].draws_carry = 0;
    qd_start_atomic(simulation, number);
    qd_enter(&simulation->context, caller);
    QD_TRY(qd_simulation_status(simulation, error));
    *spawned = qd_id_of(simulation, number);
    qd_notify_spawned(simulation, *spawned);
    return QD_OK;
}

static qd_status spawn(qd_simulation *simulation, qd_id id, variation own, qd_id *spawned,
                       qd_error *error) {
    QD_TRY(begin_change(simulation, "qd_spawn", error));
    const qd_group *prototype = qd_group_with(simulation->model, id);
    if (!prototype || prototype->role != QD_PROTOTYPE)
        return qd_fail(error, QD_REFUSED, "qd_spawn was given %s, which is no prototype",
                       prototype ? qd_name_of(simulation, id.number).text : "an id");
    const qd_model *contents = qd_wrapped_model(simulation->model, prototype);
    if (contents ? own.state != NULL : own.assignments.count > 0)
        return qd_fail(error, QD_REFUSED, "the prototype %s takes %s",
                       qd_name_of(simulation, id.number).text,
                       contents ? "no state, but assignments in qd_spawn_with()"
                                : "no assignments, but a state in qd_spawn()");
    if (!contents)
        return give_birth(simulation, prototype, own.state ? own.state : prototype->state, spawned,
                          error);
    for (size_t i = 0; i < own.assignments.count; i++) {
        const char *name = own.assignments.items ? own.assignments.items[i].name : NULL;
        if (!name || !qd_is_assignable(contents, name))
            return qd_fail(error, QD_REFUSED, "cannot spawn %s: it has no variable '%s' to set",
                           qd_name_of(simulation, id.number).text, name ? name : "");
    }
    qd_wrapper_state state = *(const qd_wrapper_state *)prototype->state;
    state.assignments[1] = own.assignments;
    return give_birth(simulation, prototype, &state, spawned, error);
}

static qd_id try_spawn(qd_simulation *simulation, qd_id prototype, variation own, qd_error *error) {
    qd_id spawned = {0};
    qd_error cause;
    end_change(simulation, spawn(simulation, prototype, own, &spawned, &cause), &cause, error);
    return spawned;
}

qd_id qd_spawn(qd_simulation *simulation, qd_id prototype, const void *state, qd_error *error) {
    return try_spawn(simulation, prototype, (variation){.state = state}, error);
}

qd_id qd_spawn_with(qd_simulation *simulation, qd_id prototype, const qd_assignment *assignments,
                    size_t count, qd_error *error) {
    return try_spawn(simulation, prototype, (variation){.assignments = {assignments, count}},
                     error);
}

static void drop_all(qd_changes *structure, const uint32_t *head) {
    while (*head != 0)
        qd_drop_link(structure, *head);
}

/* False if memory is out. */
static bool note_removal(qd_simulation *simulation, uint32_t number) {
    const qd_changes *structure = &simulation->structure;
    qd_atomic *atomic = &simulation->atomics[number];
    const qd_ports *outputs = &simulation->kinds[atomic->kind].outputs;
    if (!outputs->has_trajectories)
        return true;
    if (!qd_rewire(simulation, atomic))
        return false;
    const qd_coupling_link *links = structure->links.items;
    for (uint32_t port = 0; port < outputs->count; port++)
        for (uint32_t at = structure->rows.items[atomic->rows - QD_REWIRED + port]; at != 0;
             at = links[at].lists[QD_OUTGOING].next)
            if (!qd_note_disconnection(simulation, number, port, links[at].route))
                return false;
    return true;
}

static qd_status remove_atomic(qd_simulation *simulation, qd_id id, qd_error *error) {
    qd_changes *structure = &simulation->structure;
    const qd_atomic *atomic = &simulation->atomics[id.number];
    const qd_kind *kind = &simulation->kinds[atomic->kind];
    if (qd_extension_of(simulation))
        QD_TRY(qd_extension_of(simulation)->remove(simulation, id.number, error));
    if (!note_removal(simulation, id.number))
        return qd_out_of_memory(error);
    qd_notify_removed(simulation, id);
    qd_forget_retained(&simulation->retention, id.number);
    qd_life *life = &structure->lives[id.number];
    for (uint32_t port = 0; atomic->rows & QD_REWIRED && port < kind->outputs.count; port++)
        drop_all(structure, &structure->rows.items[atomic->rows - QD_REWIRED + port]);
    drop_all(structure, &life->incoming);
    qd_schedule(&simulation->population, id.number, INFINITY);
    qd_destroy_atomic(simulation, id.number);
    /* A number that has run out of generations is retired. */
    if (++life->removals < UINT32_MAX - 1 && id.number >= simulation->model->component_count) {
        life->incoming = structure->vacancies[life->group];
        structure->vacancies[life->group] = id.number;
    }
    return QD_OK;
}

/* A parent precedes its children. */
static bool is_within(const qd_model *model, const qd_group *group, const qd_group *coupled) {
    while (group > coupled)
        group = &model->groups.items[group->parent];
    return group == coupled;
}

static qd_status remove_component(qd_simulation *simulation, qd_id id, qd_error *error) {
    QD_TRY(begin_change(simulation, "qd_remove", error));
    if (qd_is_alive(simulation, id))
        return remove_atomic(simulation, id, error);
    const qd_group *coupled = qd_group_with(simulation->model, id);
    if (!coupled || coupled->role != QD_COUPLED)
        return refuse_id(simulation, "qd_remove", id, error);
    for (uint32_t number = id.number; number < simulation->started; number++)
        if (simulation->atomics[number].kind != QD_NO_KIND &&
            is_within(simulation->model, qd_origin_of(simulation, number), coupled))
            QD_TRY(remove_atomic(simulation, qd_id_of(simulation, number), error));
    return QD_OK;
}

qd_status qd_remove(qd_simulation *simulation, qd_id atomic, qd_error *error) {
    qd_error cause;
    return end_change(simulation, remove_component(simulation, atomic, &cause), &cause, error);
}

typedef struct wire {
    const char *call;
    qd_id from, to;
    const char *from_port, *to_port;
} wire;

static qd_status refuse_wire(const qd_simulation *simulation, const wire *given, const char *why,
                             qd_error *error) {
    return qd_fail(
        error, QD_REFUSED, "%s from %s.%s to %s.%s: %s", given->call,
        qd_name_of(simulation, given->from.number).text, given->from_port ? given->from_port : "?",
        qd_name_of(simulation, given->to.number).text, given->to_port ? given->to_port : "?", why);
}

static qd_status resolve(qd_simulation *simulation, const wire *given, qd_coupling_link *link,
                         qd_error *error) {
    QD_TRY(begin_change(simulation, given->call, error));
    if (!qd_is_end(simulation, given->from))
        return refuse_id(simulation, given->call, given->from, error);
    if (!qd_is_end(simulation, given->to))
        return refuse_id(simulation, given->call, given->to, error);
    if (given->from.number == 0 && given->to.number == 0)
        return refuse_wire(simulation, given, "a model cannot be coupled to itself", error);
    if (!qd_comes_in_time(simulation->model, given->from.number, given->to.number) ||
        (simulation->outer && given->from.number == 0 &&
         qd_type_of(simulation, &simulation->atomics[given->to.number])->react))
        return refuse_wire(simulation, given, "the receiver reacts before the sender", error);
    qd_atomic *sender = &simulation->atomics[given->from.number];
    const qd_atomic *receiver = &simulation->atomics[given->to.number];
    qd_port_choice out = {&simulation->kinds[sender->kind].outputs, given->from_port,
                          .side = given->from.number == 0 ? "input" : "output"};
    qd_port_choice in = {&simulation->kinds[receiver->kind].inputs, given->to_port,
                         .side = given->to.number == 0 ? "output" : "input"};
    if (qd_ports_match(&out, &in, error) != QD_OK)
        return refuse_wire(simulation, given, error->message, error);
    if (!qd_rewire(simulation, sender) || !qd_reserve_links(&simulation->structure, 1))
        return qd_out_of_memory(error);
    *link = (qd_coupling_link){sender->rows - QD_REWIRED + out.number,
                               .route = {given->to.number, in.number}};
    return QD_OK;
}

static uint32_t output_of(const qd_simulation *simulation, qd_id sender,
                          const qd_coupling_link *link) {
    return link->row - (simulation->atomics[sender.number].rows - QD_REWIRED);
}

qd_status qd_connect(qd_simulation *simulation, qd_id from, const char *from_port, qd_id to,
                     const char *to_port, qd_error *error) {
    qd_coupling_link link = {0};
    qd_error cause;
    qd_status status =
        resolve(simulation, &(wire){__func__, from, to, from_port, to_port}, &link, &cause);
    if (status != QD_OK || qd_find_link(&simulation->structure, &link) != 0)
        return end_change(simulation, status, &cause, error);
    uint32_t port = output_of(simulation, from, &link);
    if (qd_extension_of(simulation))
        status =
            qd_extension_of(simulation)->connect(simulation, from.number, port, link.route, &cause);
    if (status == QD_OK && !qd_note_connection(simulation, from.number, port, link.route))
        status = qd_out_of_memory(&cause);
    if (status == QD_OK)
        qd_add_link(&simulation->structure, link.row, link.route);
    return end_change(simulation, status, &cause, error);
}

qd_status qd_disconnect(qd_simulation *simulation, qd_id from, const char *from_port, qd_id to,
                        const char *to_port, qd_error *error) {
    const wire given = {__func__, from, to, from_port, to_port};
    qd_coupling_link link = {0};
    qd_error cause;
    qd_status status = resolve(simulation, &given, &link, &cause);
    if (status == QD_OK && qd_find_link(&simulation->structure, &link) == 0)
        status = refuse_wire(simulation, &given, "they are not coupled", &cause);
    if (status == QD_OK && qd_extension_of(simulation))
        status = qd_extension_of(simulation)->disconnect(simulation, link.route, &cause);
    if (status == QD_OK && !qd_note_disconnection(simulation, from.number,
                                                  output_of(simulation, from, &link), link.route))
        status = qd_out_of_memory(&cause);
    /* Flattening may have left several routes between two ports. */
    for (uint32_t at; status == QD_OK && (at = qd_find_link(&simulation->structure, &link)) != 0;)
        qd_drop_link(&simulation->structure, at);
    return end_change(simulation, status, &cause, error);
}

/* ---- Restructure functions ---- */

void qd_await_restructuring(qd_simulation *simulation, uint32_t number) {
    qd_enter(&simulation->context, number);
    if (!QD_PUSH(&simulation->structure.waiting, qd_id_of(simulation, number)))
        qd_stop(&simulation->context, QD_NO_MEMORY, "out of memory");
}

void qd_restructure(qd_simulation *simulation) {
    qd_changes *structure = &simulation->structure;
    qd_id *waiting = structure->waiting.items;
    qsort(waiting, structure->waiting.count, sizeof *waiting, qd_compare_numbers);
    structure->is_open = true;
    for (size_t i = 0; i < structure->waiting.count; i++) {
        if (!qd_is_alive(simulation, waiting[i]))
            continue;
        qd_enter(&simulation->context, waiting[i].number);
        const qd_atomic *atomic = simulation->context.atomic;
        qd_type_of(simulation, atomic)->restructure(atomic->state, simulation, waiting[i]);
    }
    structure->is_open = false;
    structure->waiting.count = 0;
}
