#include "linear/modes.h"

#include "system/cost.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_BYTES = 32 << 20, /* 500 tables of the largest size */
    /* What the first tables may cost, in the units of cost.h, without counting as an expense. They
     * are made for the whole run, and say nothing of what a unit of time will cost. */
    INVESTMENT = 100000000,
    PRODUCTS_A_UNIT = 2 /* of samples, in the units of cost.h */
};

typedef struct qd_propagator {
    struct qd_propagator *next;
    int level;
    qd_samples *table;
} propagator;

typedef struct qd_mode_entry {
    const double *key;
    qd_dynamics *dynamics;
    const double *constants;
} entry;

typedef struct numbers {
    const double *items;
    size_t count;
} numbers;

static void *allocate(qd_modes *self, size_t count, size_t size) {
    self->bytes += count * size;
    return qd_arena_array(&self->arena, count, size);
}

static bool has_key(const void *entries, uint32_t item, const void *key) {
    const numbers *wanted = key;
    return memcmp(((const entry *)entries)[item].key, wanted->items,
                  wanted->count * sizeof(double)) == 0;
}

/* A new entry has no dynamics, and must be filled in. NULL if memory is out. */
static entry *look_up(qd_mode_table *table, numbers key) {
    uint64_t hash = 0;
    for (size_t i = 0; i < key.count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &key.items[i], sizeof bits);
        hash += qd_hash_mix(i, bits ^ bits >> 32) * (2 * i + 1); /* no term waits for another */
    }
    uint32_t fresh = (uint32_t)table->entries.count;
    if (!QD_RESERVE(&table->entries, (size_t)fresh + 1))
        return NULL;
    uint32_t found = qd_hash_enter(&table->index, hash, fresh, has_key, table->entries.items, &key);
    if (found == fresh)
        table->entries.items[table->entries.count++] = (entry){0};
    return found == UINT32_MAX ? NULL : &table->entries.items[found];
}

static void clear(qd_mode_table *table) {
    free(table->index.cells);
    free(table->entries.items);
    *table = (qd_mode_table){0};
}

void qd_modes_free(qd_modes *self) {
    clear(&self->by_switches);
    clear(&self->by_matrix);
    qd_arena_free(&self->arena);
    self->arena = (qd_arena){0};
    self->bytes = 0;
    self->dynamics = NULL;
}

/* Returns its constant, or NaN unless all is finite. */
static double linearize_row(qd_instance *instance, qd_slot state, double now, double *row) {
    qd_evaluator *evaluator = &instance->evaluator;
    const double *partials = qd_leaf_partials(evaluator, &instance->frame, state, now);
    qd_closure closure = qd_closure_of(evaluator, state);
    double zero = 0;
    memset(row, 0, instance->system->state_count * sizeof *row);
    for (uint32_t k = 0; k < closure.leaf_count; k++) {
        row[closure.leaves[k]] = partials[k];
        zero += 0 * partials[k];
    }
    qd_count_expense(&instance->frame, qd_cost_of(qd_shape_of(instance->system, state)).series);
    return qd_facts_of(instance->system, state).reads_time
               ? zero
               : zero + qd_evaluate_alone(evaluator, &instance->frame, state, now);
}

/* Writes self->matrix too. Returns whether all is finite. */
static bool linearize(qd_modes *self, double now, double *constants) {
    size_t size = self->form.size;
    memset(self->instance->frame.values, 0, size * sizeof(double));
    for (qd_slot state = 0; state < size; state++) {
        double *row = self->matrix + state * size;
        if (self->dynamics && !(self->outdated >> state & 1)) {
            memcpy(row, self->dynamics->matrix + state * size, size * sizeof *row);
            constants[state] = self->constants[state];
        } else if (!isfinite(constants[state] = linearize_row(self->instance, state, now, row))) {
            return false;
        }
    }
    return true;
}

/* Those of self->matrix. NULL if memory is out. */
static qd_dynamics *find_dynamics(qd_modes *self) {
    size_t count = (size_t)self->form.size * self->form.size;
    entry *it = look_up(&self->by_matrix, (numbers){self->matrix, count});
    if (it && !it->dynamics) {
        it->dynamics = allocate(self, 1, sizeof(qd_dynamics) + count * sizeof(double));
        if (!it->dynamics)
            return NULL;
        it->dynamics->opening = INT_MAX;
        it->key = memcpy(it->dynamics->matrix, self->matrix, count * sizeof(double));
    }
    return it ? it->dynamics : NULL;
}

static bool fill_in(qd_modes *self, entry *mode, double now) {
    double *key = allocate(self, (size_t)self->switch_count + self->form.size, sizeof(double));
    self->bytes += sizeof(entry) + 4 * sizeof(qd_hash_cell);
    if (!key || !linearize(self, now, key + self->switch_count))
        return false;
    *mode = (entry){memcpy(key, self->key, self->switch_count * sizeof *key), find_dynamics(self),
                    key + self->switch_count};
    return mode->dynamics != NULL;
}

bool qd_modes_enter(qd_modes *self, double now) {
    if (self->bytes > MOST_BYTES)
        qd_modes_free(self);
    if (self->dynamics && !self->outdated)
        return true;
    for (uint32_t i = 0; i < self->switch_count; i++)
        self->key[i] = self->instance->frame.values[self->switches[i]];
    entry *mode = look_up(&self->by_switches, (numbers){self->key, self->switch_count});
    if (!mode || (!mode->dynamics && !fill_in(self, mode, now))) {
        qd_modes_free(self);
        return false;
    }
    self->dynamics = mode->dynamics;
    self->constants = mode->constants;
    self->outdated = 0;
    return true;
}

const qd_samples *qd_modes_propagator(qd_modes *self, int level) {
    qd_dynamics *dynamics = self->dynamics;
    for (const propagator *it = dynamics->propagators; it; it = it->next)
        if (it->level == level)
            return it->table;
    propagator *made = allocate(self, 1, sizeof *made);
    qd_samples *table =
        allocate(self, self->form.size * qd_coefficient_count(&self->form), sizeof *table);
    if (self->arena.exhausted)
        return NULL;
    double products =
        qd_find_propagator(&self->form, dynamics->matrix, ldexp(1, level), table, self->room);
    self->products += products;
    if (self->products / PRODUCTS_A_UNIT > INVESTMENT)
        qd_count_expense(&self->instance->frame, products / PRODUCTS_A_UNIT);
    *made = (propagator){dynamics->propagators, level, table};
    dynamics->propagators = made;
    return table;
}

/* ---- Making ---- */

static void mark_switches(const qd_system *system, uint32_t node, bool *is_switch) {
    const qd_shape *shape = qd_shape_of(system, node);
    for (uint32_t k = shape->continuous_end; k < shape->discrete_end; k++)
        is_switch[qd_operands_of(system, node)[k] - system->continuous_end] = true;
}

static void list_switches(qd_modes *self) {
    qd_instance *instance = self->instance;
    const qd_system *system = instance->system;
    uint32_t count = system->discrete_end - system->continuous_end;
    bool *is_switch = QD_NEW(&instance->arena, bool, count);
    qd_slot *switches = QD_NEW(&instance->arena, qd_slot, count);
    if (instance->arena.exhausted)
        return;
    for (qd_slot state = 0; state < system->state_count; state++) {
        qd_closure closure = qd_closure_of(&instance->evaluator, state);
        mark_switches(system, state, is_switch);
        for (uint32_t k = 0; k < closure.node_count; k++)
            mark_switches(system, closure.nodes[k], is_switch);
    }
    for (uint32_t i = 0; i < count; i++)
        if (is_switch[i])
            switches[self->switch_count++] = system->continuous_end + i;
    self->switches = switches;
}

void qd_modes_init(qd_modes *self, qd_instance *instance) {
    uint32_t size = instance->system->state_count;
    assert(size <= QD_MOST_PROPAGATED);
    *self = (qd_modes){.instance = instance, .form.size = size};
    for (qd_slot state = 0; state < size; state++)
        if (qd_facts_of(instance->system, state).reads_time)
            self->form.forced[self->form.forced_count++] = state;
    list_switches(self);
    self->key = QD_NEW(&instance->arena, double, self->switch_count);
    self->matrix = QD_NEW(&instance->arena, double, (size_t)size *size);
    self->room = QD_NEW(&instance->arena, qd_samples, qd_propagator_room(&self->form));
}
