#include "import/layout.h"

#include "base/hash.h"
#include "system/finish.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_VALUES = 10000000,
    /* Each variable may read each state, and a run keeps some 16 bytes for each such pair. */
    MOST_PAIRS = 100000000
};

typedef struct planner {
    qd_fmu_source source;
    const qd_fmi_variable *variables;
    uint32_t variable_count;
    const qd_assignment *assignments;
    size_t assignment_count;
    qd_system *system;
    qd_fmu_layout *layout;
    qd_arena *arena, scratch;
    qd_error *error;
    uint32_t *by_key;        /* the variables, sorted */
    qd_variable *declared;   /* by variable, with its extents */
    qd_fmu_signal *signals;  /* by variable: only the first of its aliases has one */
    uint32_t *first_aliases; /* by variable */
    qd_slot next_slot;
    qd_node *nodes;
    qd_shape *shapes;
    qd_fmu_node *tasks;
    QD_VECTOR(qd_slot) operands;
    uint32_t *readers; /* by leaf: 1 + the last node that has taken it as an operand */
} planner;

static bool is_exchange(const planner *self) {
    return self->source.interface == QD_MODEL_EXCHANGE;
}

static bool is_numeric(const qd_fmi_variable *variable) {
    return variable->type < QD_FMI_NUMERIC_TYPES && !variable->is_time;
}

/* ---- Finding variables ---- */

static int compare_keys(const void *a, const void *b, void *context) {
    const qd_fmi_variable *variables = ((const planner *)context)->variables;
    uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    if (variables[first].key != variables[second].key)
        return variables[first].key < variables[second].key ? -1 : 1;
    return (first > second) - (first < second);
}

static qd_status find_key(const planner *self, qd_fmi_key key, uint32_t *variable) {
    uint32_t low = 0, high = self->variable_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (self->variables[self->by_key[middle]].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    *variable = low < self->variable_count ? self->by_key[low] : 0;
    if (low < self->variable_count && self->variables[*variable].key == key)
        return QD_OK;
    qd_fail(self->error, QD_REFUSED,
            "%s: modelDescription.xml refers to a variable %u, which it does not have",
            self->source.path, key);
    return QD_REFUSED;
}

static qd_fmu_signal *signal_of(const planner *self, uint32_t variable) {
    return &self->signals[self->first_aliases[variable]];
}

static bool is_alias(const void *variables, uint32_t number, const void *key) {
    const qd_fmi_variable *a = (const qd_fmi_variable *)variables + number, *b = key;
    return a->type == b->type && a->reference == b->reference;
}

static qd_status index_variables(planner *self) {
    qd_hash_index index = {0};
    bool has_room = true;
    for (uint32_t v = 0; v < self->variable_count && has_room; v++) {
        const qd_fmi_variable *it = &self->variables[v];
        self->by_key[v] = v;
        self->first_aliases[v] = qd_hash_enter(&index, qd_hash_mix(it->type, it->reference), v,
                                               is_alias, self->variables, it);
        has_room = self->first_aliases[v] != UINT32_MAX;
    }
    free(index.cells);
    if (!has_room)
        return qd_out_of_memory(self->error);
    qsort_r(self->by_key, self->variable_count, sizeof *self->by_key, compare_keys, self);
    return QD_OK;
}

/* ---- Sizes ---- */

static qd_status find_extent(const planner *self, qd_fmi_dimension dimension, double *extent) {
    *extent = dimension.number;
    if (!dimension.is_key)
        return QD_OK;
    uint32_t v = 0;
    QD_TRY(find_key(self, dimension.number, &v));
    const char *name = self->variables[v].declared.name;
    *extent = self->variables[v].start;
    for (size_t i = 0; i < self->assignment_count; i++)
        if (strcmp(self->assignments[i].name, name) == 0)
            *extent = self->assignments[i].value;
    if (!qd_fmi_type_holds(QD_FMI_UINT32, *extent))
        return qd_fail(self->error, QD_REFUSED, "%s: %s is the size of an array, and cannot be %g",
                       self->source.path, name, *extent);
    return QD_OK;
}

static qd_status refuse_size(const planner *self, const char *what, int limit) {
    return qd_fail(self->error, QD_REFUSED, "%s has more %s than the limit of %d",
                   self->source.path, what, limit);
}

static qd_status size_variables(planner *self) {
    double total = self->source.description->indicator_count;
    for (uint32_t v = 0; v < self->variable_count && total <= MOST_VALUES; v++) {
        qd_variable *it = &self->declared[v];
        double size = 1;
        *it = self->variables[v].declared;
        for (uint32_t k = 0; k < it->rank; k++) {
            double extent = 0;
            QD_TRY(find_extent(self, self->variables[v].dimensions[k], &extent));
            it->extents[k] = (uint32_t)extent;
            it->subscript_at[k] = (uint32_t)strlen(it->name);
            size *= extent;
        }
        total += size;
        it->size = (uint32_t)fmin(size, MOST_VALUES);
        if (it->size != self->declared[self->first_aliases[v]].size)
            return qd_fail(self->error, QD_REFUSED, "%s: %s is not of the size of its alias",
                           self->source.path, it->name);
    }
    return total <= MOST_VALUES ? QD_OK : refuse_size(self, "values", MOST_VALUES);
}

/* ---- Slots ---- */

static qd_fmu_group_id group_of(const planner *self, const qd_variable *variable) {
    bool is_continuous = variable->variability == QD_CONTINUOUS;
    if (variable->variability <= QD_PARAMETER)
        return QD_FMU_PARAMETERS;
    if (variable->causality == QD_INPUT)
        return is_continuous ? QD_FMU_INPUTS : QD_FMU_DISCRETE_INPUTS;
    if (!is_continuous || !is_exchange(self))
        return QD_FMU_DISCRETES;
    return variable->causality == QD_OUTPUT ? QD_FMU_OUTPUTS : QD_FMU_LOCALS;
}

/* Where aliases differ, an input decides, and otherwise the one that varies most. */
static void gather_signals(const planner *self) {
    for (uint32_t v = 0; v < self->variable_count; v++) {
        const qd_fmi_variable *it = &self->variables[v];
        qd_fmu_signal *signal = signal_of(self, v);
        if (!is_numeric(it))
            continue;
        qd_fmu_group_id group = group_of(self, &it->declared);
        bool is_input = group == QD_FMU_INPUTS || group == QD_FMU_DISCRETE_INPUTS;
        if (!signal->variable)
            *signal = (qd_fmu_signal){it, group, QD_NONE, self->declared[v].size, false, false};
        if (is_input || (!signal->is_input && group < signal->group))
            signal->group = group;
        signal->is_input |= is_input;
        signal->has_start |= it->has_start && it->declared.variability != QD_CONSTANT;
    }
}

static void place(planner *self, qd_fmu_signal *signal) {
    signal->first = self->next_slot;
    self->next_slot += signal->size;
}

static qd_status find_state(const planner *self, const qd_fmi_unknown *derivative,
                            qd_fmu_signal **state) {
    uint32_t v = 0, w = 0;
    QD_TRY(find_key(self, derivative->key, &v));
    if (self->variables[v].is_derivative)
        QD_TRY(find_key(self, self->variables[v].state, &w));
    *state = signal_of(self, w);
    if (!self->variables[v].is_derivative || !(*state)->variable || (*state)->is_input)
        return qd_fail(self->error, QD_REFUSED, "%s: %s is not the derivative of a state",
                       self->source.path, self->variables[v].declared.name);
    return QD_OK;
}

static qd_status place_states(planner *self) {
    const qd_fmi_unknowns *derivatives = &self->source.description->derivatives;
    for (size_t i = 0; is_exchange(self) && i < derivatives->count; i++) {
        qd_fmu_signal *state = NULL;
        QD_TRY(find_state(self, &derivatives->items[i], &state));
        if (state->first != QD_NONE)
            return qd_fail(self->error, QD_REFUSED, "%s: the state %s has two derivatives",
                           self->source.path, state->variable->declared.name);
        state->group = QD_FMU_STATES;
        place(self, state);
    }
    self->layout->groups[QD_FMU_STATES].size = self->system->state_count = self->next_slot;
    return QD_OK;
}

static void place_group(planner *self, qd_fmu_group_id id) {
    qd_fmu_group *group = &self->layout->groups[id];
    qd_fmi_reference *references = QD_NEW(self->arena, qd_fmi_reference, self->variable_count);
    group->first = self->next_slot;
    for (qd_fmi_type type = 0; references && type < QD_FMI_NUMERIC_TYPES; type++) {
        qd_fmu_batch batch = {.type = type, .references = references};
        for (qd_fmu_signal *it = self->signals; it < self->signals + self->variable_count; it++) {
            if (!it->variable || it->group != id || it->variable->type != type)
                continue;
            place(self, it);
            references[batch.count] = it->variable->reference;
            batch.count += it->size > 0;
            batch.value_count += it->size;
        }
        references += batch.count;
        if (batch.count > 0)
            group->batches[group->batch_count++] = batch;
    }
    group->size = self->next_slot - group->first;
}

static qd_status count_indicators(const planner *self) {
    const qd_fmi_description *description = self->source.description;
    double count = is_exchange(self) ? description->indicator_count : 0;
    for (size_t i = 0; is_exchange(self) && i < description->indicators.count; i++) {
        uint32_t v = 0;
        QD_TRY(find_key(self, description->indicators.items[i].key, &v));
        count += self->declared[v].size;
    }
    if (count > MOST_VALUES)
        return refuse_size(self, "event indicators", MOST_VALUES);
    self->layout->sizes[QD_FMU_INDICATOR] = (uint32_t)count;
    return QD_OK;
}

static qd_status place_slots(planner *self) {
    qd_system *system = self->system;
    qd_fmu_layout *layout = self->layout;
    QD_TRY(place_states(self));
    QD_TRY(count_indicators(self));
    place_group(self, QD_FMU_INPUTS);
    system->leaves_end = self->next_slot;
    place_group(self, QD_FMU_OUTPUTS);
    place_group(self, QD_FMU_LOCALS);
    system->continuous_end = self->next_slot;
    place_group(self, QD_FMU_DISCRETE_INPUTS);
    layout->conditions = self->next_slot;
    self->next_slot += layout->sizes[QD_FMU_INDICATOR];
    layout->due = self->next_slot++;
    layout->request = self->next_slot++;
    layout->epoch = self->next_slot++;
    layout->next_time = self->next_slot++;
    layout->has_jumped = self->next_slot++;
    place_group(self, QD_FMU_DISCRETES);
    system->discrete_end = self->next_slot;
    place_group(self, QD_FMU_PARAMETERS);
    system->slot_count = self->next_slot;
    layout->sizes[QD_FMU_DERIVATIVE] = system->state_count;
    layout->sizes[QD_FMU_OUTPUT] = layout->groups[QD_FMU_OUTPUTS].size;
    layout->sizes[QD_FMU_LOCAL] = layout->groups[QD_FMU_LOCALS].size;
    if ((double)system->leaves_end * (system->continuous_end + layout->sizes[QD_FMU_INDICATOR]) >
        MOST_PAIRS)
        return refuse_size(self, "pairs of a state and a continuous variable", MOST_PAIRS);
    return QD_OK;
}

static qd_variability variability_in(qd_fmu_group_id group, const qd_variable *variable) {
    if (group == QD_FMU_PARAMETERS)
        return variable->variability;
    return group <= QD_FMU_LOCALS ? QD_CONTINUOUS : QD_DISCRETE;
}

static void list_variables(const planner *self) {
    qd_system *system = self->system;
    qd_binding *by_slot = QD_NEW(self->arena, qd_binding, system->slot_count + 1);
    qd_variable *variables = QD_NEW(self->arena, qd_variable, self->variable_count);
    const qd_binding **bindings = QD_NEW(self->arena, const qd_binding *, self->variable_count);
    const qd_fmu_signal **signals =
        QD_NEW(self->arena, const qd_fmu_signal *, self->variable_count);
    for (qd_slot slot = 0; by_slot && slot < system->slot_count; slot++)
        by_slot[slot].slot = slot & INT32_MAX;
    for (uint32_t v = 0; !self->arena->exhausted && v < self->variable_count; v++) {
        const qd_fmu_signal *signal = signal_of(self, v);
        if (!is_numeric(&self->variables[v]) || strcmp(self->declared[v].name, "time") == 0)
            continue;
        uint32_t at = system->variable_count++;
        variables[at] = self->declared[v];
        variables[at].variability = variability_in(signal->group, &variables[at]);
        bindings[at] = by_slot + signal->first;
        signals[at] = signal;
    }
    system->variables = variables;
    system->bindings = bindings;
    self->layout->signals = signals;
}

/* ---- Nodes ---- */

/* Its operands are added next. */
static void begin_node(planner *self, qd_role role, qd_slot target, qd_fmu_task task,
                       uint32_t row) {
    uint32_t node = self->system->node_count++;
    bool is_own = task == QD_FMU_DUE;
    self->nodes[node] = (qd_node){node, target, (uint32_t)self->operands.count};
    self->shapes[node] = (qd_shape){.role = role,
                                    .form = is_own ? QD_AFFINE : QD_OPAQUE,
                                    .results = 1,
                                    .reads_time = task <= QD_FMU_UPDATE,
                                    .guarded = task == QD_FMU_NEW_STATE,
                                    .calls_out = !is_own};
    self->tasks[node] = (qd_fmu_node){task, row, &self->shapes[node]};
}

/* Leaves come first. One that the node has already is skipped. */
static void add_operands(planner *self, qd_slot first, uint32_t count) {
    uint32_t node = self->system->node_count - 1;
    qd_shape *shape = &self->shapes[node];
    for (qd_slot slot = first; slot < first + count; slot++) {
        bool is_leaf = slot < self->system->leaves_end;
        if (is_leaf && self->readers[slot] == node + 1)
            continue;
        if (is_leaf)
            self->readers[slot] = node + 1;
        self->arena->exhausted |= !QD_PUSH(&self->operands, slot);
        shape->continuous_end = shape->leaves_end += is_leaf;
        shape->discrete_end = ++shape->operand_count;
    }
}

/* Gives a function the leaves that are declared, with `own` first if it is among them. One that is
 * said to depend on a computed variable may depend on any leaf. */
static qd_status add_dependencies(planner *self, const qd_fmi_unknown *unknown, qd_slot own) {
    bool reads_all = !unknown || !unknown->dependencies, reads_own = reads_all;
    for (int pass = 0; pass < 2; pass++) {
        for (uint32_t k = 0, v = 0; !reads_all && k < unknown->dependency_count; k++) {
            QD_TRY(find_key(self, unknown->dependencies[k], &v));
            const qd_fmu_signal *it = signal_of(self, v);
            if (!it->variable || it->group > QD_FMU_LOCALS)
                continue;
            reads_all = it->group > QD_FMU_INPUTS;
            reads_own |= reads_all || (own >= it->first && own < it->first + it->size);
            if (pass == 1)
                add_operands(self, it->first, it->size);
        }
        if (pass == 0 && reads_own && own != QD_NONE) {
            self->shapes[own].reads_self = self->shapes[own].curves_in_self = true;
            add_operands(self, own, 1);
        }
    }
    add_operands(self, 0, reads_all ? self->system->leaves_end : 0);
    add_operands(self, self->layout->epoch, 1);
    return QD_OK;
}

static qd_status add_derivatives(planner *self) {
    const qd_fmi_unknown *unknown = self->source.description->derivatives.items;
    for (qd_slot slot = 0; slot < self->system->state_count; unknown++) {
        qd_fmu_signal *state = NULL;
        QD_TRY(find_state(self, unknown, &state));
        for (; slot < state->first + state->size; slot++) {
            begin_node(self, QD_DERIVATIVE, slot, QD_FMU_DERIVATIVE, slot);
            QD_TRY(add_dependencies(self, unknown, slot));
            self->layout->is_sparse |= self->shapes[slot].leaves_end < self->system->leaves_end;
        }
    }
    return QD_OK;
}

/* Nothing is declared of locals. What is of outputs is often wrong, and would save little. */
static qd_status add_algebraics(planner *self, qd_fmu_task task, qd_fmu_group_id id) {
    const qd_fmu_group *group = &self->layout->groups[id];
    for (uint32_t row = 0; row < group->size; row++) {
        begin_node(self, QD_ALGEBRAIC, group->first + row, task, row);
        QD_TRY(add_dependencies(self, NULL, QD_NONE));
    }
    return QD_OK;
}

/* An indicator's domains are z > 0 and z <= 0. */
static qd_status add_indicators(planner *self) {
    const qd_fmi_unknowns *listed = &self->source.description->indicators;
    for (uint32_t row = 0, i = 0; row < self->layout->sizes[QD_FMU_INDICATOR]; i++) {
        const qd_fmi_unknown *unknown = i < listed->count ? &listed->items[i] : NULL;
        uint32_t v = 0;
        if (unknown)
            QD_TRY(find_key(self, unknown->key, &v));
        for (uint32_t end = row + (unknown ? self->declared[v].size : 1); row < end; row++) {
            begin_node(self, QD_POSITIVE, self->layout->conditions + row, QD_FMU_INDICATOR, row);
            QD_TRY(add_dependencies(self, unknown, QD_NONE));
        }
    }
    return QD_OK;
}

static void add_consequence(planner *self, qd_role role, qd_slot target, qd_fmu_task task,
                            uint32_t row) {
    begin_node(self, role, target, task, row);
    add_operands(self, self->layout->epoch, 1);
}

static void add_event(planner *self) {
    const qd_fmu_layout *layout = self->layout;
    const qd_fmu_group *discretes = &layout->groups[QD_FMU_DISCRETES];
    begin_node(self, QD_NON_NEGATIVE, layout->due, QD_FMU_DUE, 0);
    add_operands(self, layout->next_time, 1);
    begin_node(self, QD_ASSIGN, layout->epoch, QD_FMU_UPDATE, 0);
    add_operands(self, 0, self->system->leaves_end);
    add_operands(self, self->system->continuous_end, layout->epoch - self->system->continuous_end);
    for (uint32_t row = 0; row < discretes->size; row++)
        add_consequence(self, QD_ASSIGN, discretes->first + row, QD_FMU_DISCRETE, row);
    add_consequence(self, QD_ASSIGN, layout->next_time, QD_FMU_NEXT_TIME, 0);
    add_consequence(self, QD_PULSE, layout->has_jumped, QD_FMU_HAS_JUMPED, 0);
    for (qd_slot state = 0; state < self->system->state_count; state++) {
        begin_node(self, QD_REINIT, state, QD_FMU_NEW_STATE, state);
        add_operands(self, state, 1);
        add_operands(self, layout->has_jumped, 1);
    }
    add_consequence(self, QD_TERMINATE, 0, QD_FMU_HAS_ENDED, 0);
}

static qd_status add_nodes(planner *self) {
    qd_system *system = self->system;
    size_t most = (size_t)system->discrete_end + system->state_count + 1;
    system->nodes = self->nodes = QD_NEW(self->arena, qd_node, most);
    system->shapes = self->shapes = QD_NEW(self->arena, qd_shape, most);
    system->node_places = QD_NEW(self->arena, uint32_t, most);
    self->layout->nodes = self->tasks = QD_NEW(self->arena, qd_fmu_node, most);
    self->readers = QD_NEW(&self->scratch, uint32_t, system->leaves_end);
    if (self->arena->exhausted || self->scratch.exhausted)
        return qd_out_of_memory(self->error);
    QD_TRY(add_derivatives(self));
    QD_TRY(add_algebraics(self, QD_FMU_OUTPUT, QD_FMU_OUTPUTS));
    QD_TRY(add_algebraics(self, QD_FMU_LOCAL, QD_FMU_LOCALS));
    system->first_action = system->node_count;
    QD_TRY(add_indicators(self));
    add_event(self);
    system->shape_count = system->node_count;
    system->operands =
        qd_arena_copy(self->arena, self->operands.items, self->operands.count, sizeof(qd_slot));
    return QD_OK;
}

static qd_status plan(planner *self) {
    self->by_key = QD_NEW(&self->scratch, uint32_t, self->variable_count);
    self->first_aliases = QD_NEW(&self->scratch, uint32_t, self->variable_count);
    self->declared = QD_NEW(&self->scratch, qd_variable, self->variable_count);
    self->signals = QD_NEW(self->arena, qd_fmu_signal, self->variable_count);
    if (self->arena->exhausted || self->scratch.exhausted)
        return qd_out_of_memory(self->error);
    QD_TRY(index_variables(self));
    QD_TRY(size_variables(self));
    gather_signals(self);
    QD_TRY(place_slots(self));
    list_variables(self);
    QD_TRY(add_nodes(self));
    return !self->arena->exhausted && qd_system_finish(self->system, self->arena)
               ? QD_OK
               : qd_out_of_memory(self->error);
}

qd_status qd_lay_out_fmu(qd_fmu_source source, const qd_assignment *assignments, size_t count,
                         qd_system *system, qd_fmu_layout *layout, qd_error *error) {
    planner self = {.source = source,
                    .variables = source.description->variables.items,
                    .variable_count = (uint32_t)source.description->variables.count,
                    .assignments = assignments,
                    .assignment_count = count,
                    .system = system,
                    .layout = layout,
                    .arena = &system->arena,
                    .error = error};
    qd_status status = plan(&self);
    free(self.operands.items);
    qd_arena_free(&self.scratch);
    return status;
}
