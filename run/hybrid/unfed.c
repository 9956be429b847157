/* Finding the inputs that nothing feeds. */
#include "base/glob.h"
#include "hybrid/member.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_NAMES = 5 /* that fit a line */
};

typedef struct search {
    const qd_assignment *assignments;
    size_t assignment_count;
    qd_arena arena;
    qd_unfed *unfed;
} search;

/* Which input ports of a model's atomics a route leads to. */
typedef struct coverage {
    const qd_model *model;
    size_t *first_port; /* by number */
    bool *is_fed;
    bool restructures; /* so that events may come along couplings that are yet to be made */
} coverage;

static bool wants_name(const search *self) {
    return self->unfed->count < MOST_NAMES;
}

static QD_PRINTF(2, 3) void append(qd_unfed *unfed, const char *format, ...) {
    size_t length = strlen(unfed->names);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(unfed->names + length, sizeof unfed->names - length, format, arguments);
    va_end(arguments);
}

static void add(search *self, const char *prefix, const char *name) {
    if (wants_name(self))
        append(self->unfed, "%s%s%s", self->unfed->count > 0 ? ", " : "", prefix, name);
    self->unfed->count++;
}

static bool assigns(const qd_assignment *assignments, size_t count, const char *prefix,
                    const qd_variable *variable, uint32_t element) {
    size_t length = strlen(prefix);
    for (size_t i = 0; i < count; i++) {
        const char *name = assignments[i].name;
        if (name && strncmp(name, prefix, length) == 0 &&
            (strcmp(name + length, variable->name) == 0 ||
             qd_element_named(variable, name + length) == element))
            return true;
    }
    return false;
}

static bool is_any(const bool *flags, size_t count) {
    return memchr(flags, true, count) != NULL;
}

/* `is_fed` is by port of the component, and NULL for a system that runs alone. */
static void search_system(search *self, const char *prefix, const qd_component *component,
                          const bool *is_fed) {
    const qd_system *system = component->system;
    const qd_terminal *terminal = is_fed ? component->interface->inputs.items : NULL;
    for (uint32_t v = 0; v < system->variable_count; v++) {
        const qd_variable *variable = &system->variables[v];
        for (uint32_t k = 0; qd_is_terminal(variable, QD_INPUT) && k < variable->size; k++) {
            bool has_route = is_fed && is_any(is_fed + terminal->first_port,
                                              (size_t)__builtin_popcount(terminal->carriers));
            terminal = is_fed ? terminal + 1 : NULL;
            if (has_route ||
                assigns(component->assignments.items, component->assignments.count, "", variable,
                        k) ||
                assigns(self->assignments, self->assignment_count, prefix, variable, k))
                continue;
            qd_name name = {""};
            if (wants_name(self))
                qd_element_name(variable, k, name.text, sizeof name.text);
            add(self, prefix, name.text);
        }
    }
}

/* The declarations from `first` to `end` share a name, and so are one input, or one array. */
static bool is_element_fed(const qd_port_run *first, const qd_port_run *end, const bool *is_fed,
                           uint32_t element) {
    for (const qd_port_run *run = first; run < end; run++)
        if ((element == 0 || element < run->port.count) && is_fed[run->first + element])
            return true;
    return false;
}

static void search_input(search *self, const char *prefix, const coverage *routes,
                         const qd_group *group, const qd_port_run *first, const qd_port_run *end) {
    for (uint32_t number = group->first; number < group->first + qd_atomics_in(group); number++) {
        for (uint32_t k = 0; k == 0 || k < first->port.count; k++) {
            if (is_element_fed(first, end, routes->is_fed + routes->first_port[number], k))
                continue;
            char name[2 * sizeof(qd_path_text)] = "";
            if (wants_name(self))
                (void)snprintf(name, sizeof name, first->port.count > 0 ? "%s.%s[%u]" : "%s.%s",
                               qd_path_of(routes->model, number).text, first->port.name, k);
            add(self, prefix, name);
        }
    }
}

/* An input that takes a signal is a command, such as a reset, which need never come. */
static void search_atomics(search *self, const char *prefix, const coverage *routes,
                           const qd_group *group) {
    const qd_kind *kind = &routes->model->kinds.items[group->kind];
    const qd_port_run *last = kind->inputs.by_name + kind->inputs.run_count;
    for (const qd_port_run *first = kind->inputs.by_name, *end = first; first < last; first = end) {
        bool is_optional =
            kind->optional_inputs && qd_glob_matches(kind->optional_inputs, first->port.name);
        for (; end < last && strcmp(end->port.name, first->port.name) == 0; end++)
            is_optional |= end->port.size == 0;
        if (!is_optional &&
            (!routes->restructures || qd_takes_trajectories(&kind->inputs, first->first)))
            search_input(self, prefix, routes, group, first, end);
    }
}

/* Nothing is injected into a recorded run, so only a wrapped model's own inputs feed anything. */
static bool cover(coverage *routes, bool is_wrapped, qd_arena *arena) {
    const qd_model *model = routes->model;
    size_t count = 0;
    routes->first_port = QD_NEW(arena, size_t, model->component_count);
    for (size_t i = 0; routes->first_port && i < model->groups.count; i++) {
        const qd_group *group = &model->groups.items[i];
        for (uint32_t k = 0; k == 0 || k < qd_atomics_in(group); k++) {
            routes->first_port[group->first + k] = count;
            count += model->kinds.items[group->kind].inputs.count;
        }
    }
    routes->is_fed = QD_NEW(arena, bool, count);
    if (arena->exhausted)
        return false;
    const qd_route *end = model->routes + model->row_starts[model->row_count];
    for (const qd_route *route = is_wrapped ? model->routes : qd_routes_from(model, 0).end;
         route < end; route++)
        routes->is_fed[routes->first_port[route->receiver] + route->port] = true;
    return true;
}

static void search_model(search *self, const char *prefix, const qd_model *model) {
    coverage routes = {.model = model, .restructures = qd_restructures(model)};
    if (!cover(&routes, *prefix != '\0', &self->arena))
        return;
    for (size_t i = 1; i < model->groups.count; i++) {
        const qd_group *group = &model->groups.items[i];
        const qd_component *component = qd_component_of(model, group);
        if (component && !component->system) /* a block's inputs are known by their ports */
            component = NULL;
        const qd_model *inner = qd_wrapped_model(model, group);
        if (qd_atomics_in(group) > 0 && !component)
            search_atomics(self, prefix, &routes, group);
        for (uint32_t k = 0; (component || inner) && k < qd_atomics_in(group); k++) {
            char path[2 * sizeof(qd_path_text)];
            (void)snprintf(path, sizeof path, "%.250s%s.", prefix,
                           qd_path_of(model, group->first + k).text);
            if (component)
                search_system(self, path, component + k,
                              routes.is_fed + routes.first_port[group->first + k]);
            else
                search_model(self, path, inner);
        }
    }
}

qd_status qd_find_unfed_inputs(const qd_system *system, const qd_assignment *assignments,
                               size_t assignment_count, qd_unfed *unfed, qd_error *error) {
    if (!system || !unfed)
        return qd_fail(error, QD_REFUSED, "qd_find_unfed_inputs needs a system and a result");
    *unfed = (qd_unfed){0};
    search self = {assignments, assignments ? assignment_count : 0, .unfed = unfed};
    if (qd_system_model(system))
        search_model(&self, "", qd_system_model(system));
    else
        search_system(&self, "", &(qd_component){.system = system}, NULL);
    if (unfed->count > MOST_NAMES)
        append(unfed, " and %zu more", unfed->count - MOST_NAMES);
    bool is_exhausted = self.arena.exhausted;
    qd_arena_free(&self.arena);
    return is_exhausted ? qd_out_of_memory(error) : QD_OK;
}
