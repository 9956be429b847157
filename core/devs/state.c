#include "devs/state.h"

#include <inttypes.h>

qd_id qd_id_of(const qd_simulation *simulation, uint32_t number) {
    const qd_life *lives = simulation->structure.lives;
    return (qd_id){number, QD_ROOT.generation + (lives ? lives[number].removals : 0)};
}

bool qd_is_alive(const qd_simulation *simulation, qd_id id) {
    return id.number > 0 && id.number < simulation->started &&
           simulation->atomics[id.number].kind != QD_NO_KIND &&
           qd_id_of(simulation, id.number).generation == id.generation;
}

const qd_group *qd_origin_of(const qd_simulation *simulation, uint32_t number) {
    const qd_model *model = simulation->model;
    if (number < model->component_count)
        return qd_group_of(model, number);
    return &model->groups.items[simulation->structure.lives[number].group];
}

qd_simulation *qd_simulation_within(const qd_simulation *simulation, uint32_t number) {
    const qd_atomic *atomic = &simulation->atomics[number];
    return atomic->kind != QD_NO_KIND &&
                   qd_wrapped_model(simulation->model, qd_origin_of(simulation, number))
               ? qd_wrapped_simulation(atomic->state)
               : NULL;
}

uint64_t qd_individual(const qd_simulation *simulation, qd_id atomic) {
    return simulation && qd_is_alive(simulation, atomic) && qd_is_spawned(simulation, atomic.number)
               ? simulation->structure.lives[atomic.number].individual
               : 0;
}

bool qd_is_end(const qd_simulation *simulation, qd_id id) {
    return qd_is_alive(simulation, id) || (id.number == 0 && id.generation == QD_ROOT.generation);
}

/* As snprintf at the end of `length` bytes, which may not all have fitted. */
QD_PRINTF(4, 5)
static size_t append(char *name, size_t capacity, size_t length, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    bool has_room = length < capacity;
    int added = vsnprintf(has_room ? name + length : NULL, has_room ? capacity - length : 0, format,
                          arguments);
    va_end(arguments);
    return length + (size_t)added;
}

/* `number` is that in the whole model. */
static size_t write_name(const qd_simulation *simulation, uint32_t number, char *name,
                         size_t capacity) {
    const qd_simulation *outer = simulation->outer;
    size_t length = outer ? write_name(outer, simulation->wrapper, name, capacity) : 0;
    if (outer && (number == 0 || (number == 1 && simulation->model->is_transparent)))
        return length;
    length = outer ? append(name, capacity, length, ".") : 0;
    const qd_model *model = qd_whole_of(simulation->model);
    bool is_spawned = number >= model->component_count;
    const qd_group *group =
        is_spawned ? qd_origin_of(simulation, number) : qd_group_of(model, number);
    size_t kept = length < capacity ? length : capacity;
    length += qd_write_path(model, group, kept ? name + kept : name, capacity - kept);
    if (is_spawned)
        return append(name, capacity, length, "#%" PRIu64,
                      simulation->structure.lives[number].individual);
    return append(name, capacity, length, "%s", qd_subscript_of(group, number).text);
}

qd_path_text qd_name_of(const qd_simulation *simulation, uint32_t number) {
    qd_path_text path;
    write_name(simulation, qd_number_in_whole(simulation->model, number), path.text,
               sizeof path.text);
    return path;
}

size_t qd_path_name(const qd_simulation *simulation, qd_id component, char *name, size_t capacity) {
    if (!simulation ||
        (!qd_is_alive(simulation, component) && !qd_group_with(simulation->model, component)))
        return append(name, capacity, 0, "%s", "");
    return write_name(simulation, component.number, name, capacity);
}

qd_status qd_simulation_status(const qd_simulation *simulation, qd_error *error) {
    const qd_error *failure = &simulation->coordinator.error;
    if (failure->status != QD_OK && error)
        *error = *failure;
    return failure->status;
}

qd_status qd_check_between_cycles(const qd_simulation *simulation, const char *call,
                                  qd_error *error) {
    if (!simulation || simulation->is_inside) {
        qd_fail(error, QD_REFUSED, "%s %s", call,
                simulation ? "cannot be called from inside a cycle" : "needs a simulation");
        return QD_REFUSED;
    }
    return qd_simulation_status(simulation, error);
}

int qd_compare_numbers(const void *a, const void *b) {
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}
