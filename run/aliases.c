#include "aliases.h"

#include "base/error.h"
#include "base/hash.h"
#include "system/selection.h"

#include <stdlib.h>

/* ---- Finding them ---- */

/* A selection, with the slots of its variable. */
typedef struct member {
    const qd_selection *selection;
    const qd_binding *bindings;
    uint32_t set;     /* the first member with the same slots */
    uint32_t sampled; /* in that first one: the member that stands for the set */
    uint32_t column;  /* in that one: where it starts in a sampled row */
} member;

static qd_binding binding_at(const member *it, uint32_t index) {
    return it->bindings[qd_selected_element(it->selection, index)];
}

static bool is_negated(const member *it) {
    return binding_at(it, 0).negated;
}

/* An element's slot, and whether its sign is that of the first: the same for a and -a. */
static uint32_t key_at(const member *it, uint32_t index) {
    qd_binding binding = binding_at(it, index);
    return 2 * (uint32_t)binding.slot + (binding.negated != is_negated(it));
}

static uint64_t hash_of(const member *it) {
    uint64_t hash = 0;
    for (uint32_t k = 0; k < it->selection->count; k++)
        hash = qd_hash_mix(hash + 1, key_at(it, k));
    return hash;
}

static bool is_alias(const void *members, uint32_t index, const void *other) {
    const member *a = (const member *)members + index, *b = other;
    bool same = a->selection->count == b->selection->count &&
                a->selection->variable->type == b->selection->variable->type;
    for (uint32_t k = 0; same && k < a->selection->count; k++)
        same = key_at(a, k) == key_at(b, k);
    return same;
}

/* Returns the number of sets, or QD_NONE if memory is out. A member that is not negated stands for
 * its set if there is one, since the survey takes the range of a state only from such a column. */
static uint32_t find_sets(member *members, uint32_t count) {
    qd_hash_index index = {0};
    uint32_t done = 0;
    for (; done < count; done++) {
        member *it = &members[done];
        it->set = qd_hash_enter(&index, hash_of(it), done, is_alias, members, it);
        if (it->set == QD_NONE)
            break;
        member *first = &members[it->set];
        if (first == it || (is_negated(&members[first->sampled]) && !is_negated(it)))
            first->sampled = done;
    }
    free(index.cells);
    return done == count ? index.count : QD_NONE;
}

/* ---- Putting them back ---- */

typedef struct expander {
    qd_recorder outer;
    qd_layout layout; /* as the outer recorder has it */
    size_t sampled_count;
    qd_binding *sources; /* by column: its "slot" is the column of a sampled row */
    qd_rows columns;     /* by sampled column: those that have it as their source */
    double *row;
} expander;

static const qd_layout *widened(expander *self, const qd_layout *sampled) {
    qd_layout layout = *sampled;
    layout.selections = self->layout.selections;
    layout.selection_count = self->layout.selection_count;
    layout.column_count = self->layout.column_count;
    self->layout = layout;
    return &self->layout;
}

static qd_status begin(void *context, const qd_layout *layout, qd_error *error) {
    expander *self = context;
    return self->outer.begin(self->outer.self, widened(self, layout), error);
}

static qd_status restart(void *context, const qd_layout *layout, qd_error *error) {
    expander *self = context;
    return self->outer.restart(self->outer.self, widened(self, layout), error);
}

static qd_status row(void *context, double time, const double *values, qd_error *error) {
    const expander *self = context;
    for (size_t c = 0; c < self->layout.column_count; c++)
        self->row[c] = qd_signed_value(self->sources[c], values[self->sources[c].slot]);
    return self->outer.row(self->outer.self, time, self->row, error);
}

static qd_status jump(void *context, const qd_jump *sampled, qd_error *error) {
    const expander *self = context;
    QD_EACH (column, &self->columns, sampled->column) {
        qd_binding source = self->sources[*column];
        qd_jump own = {sampled->time, *column, qd_signed_value(source, sampled->before),
                       qd_signed_value(source, sampled->after)};
        QD_TRY(self->outer.jump(self->outer.self, &own, error));
    }
    return QD_OK;
}

static qd_status segment(void *context, const qd_segment *sampled, qd_error *error) {
    const expander *self = context;
    QD_EACH (column, &self->columns, sampled->column) {
        qd_segment own = {sampled->time, *column, .is_step = sampled->is_step};
        for (int k = 0; k <= QD_MAX_DEGREE; k++)
            own.coefficients[k] = qd_signed_value(self->sources[*column], sampled->coefficients[k]);
        QD_TRY(self->outer.segment(self->outer.self, &own, error));
    }
    return QD_OK;
}

static qd_status end(void *context, const qd_summary *summary, qd_error *error) {
    const qd_recorder *outer = &((const expander *)context)->outer;
    return outer->end(outer->self, summary, error);
}

static qd_status checkpoint(void *context, const void *bytes, size_t size, qd_error *error) {
    const qd_recorder *outer = &((const expander *)context)->outer;
    return outer->checkpoint(outer->self, bytes, size, error);
}

static qd_status bookmark(void *context, qd_bookmark *place, qd_error *error) {
    const qd_recorder *outer = &((const expander *)context)->outer;
    return outer->bookmark(outer->self, place, error);
}

/* A run goes by which members a recorder has. */
static qd_recorder recorder_of(expander *self) {
    const qd_recorder *outer = &self->outer;
    return (qd_recorder){self,
                         outer->begin ? begin : NULL,
                         outer->row ? row : NULL,
                         outer->jump ? jump : NULL,
                         outer->segment ? segment : NULL,
                         outer->end ? end : NULL,
                         outer->checkpoint ? checkpoint : NULL,
                         outer->bookmark ? bookmark : NULL,
                         .restart = outer->restart ? restart : NULL};
}

/* ---- The two layouts ---- */

static void list_sampled(expander *self, member *members, qd_selection *next) {
    for (uint32_t i = 0; i < self->layout.selection_count; i++) {
        if (members[members[i].set].sampled != i)
            continue;
        *next++ = *members[i].selection;
        members[i].column = (uint32_t)self->sampled_count;
        self->sampled_count += members[i].selection->count;
    }
}

static void list_all(expander *self, const member *members, qd_selection *next) {
    qd_binding *source = self->sources;
    self->layout.selections = next;
    for (const member *it = members; it < members + self->layout.selection_count; it++) {
        const member *sampled = &members[members[it->set].sampled];
        bool negated = is_negated(it) != is_negated(sampled);
        *next = *it->selection;
        (next++)->trajectory = 1 + 2 * (uint64_t)it->set + negated;
        for (uint32_t k = 0; k < it->selection->count; k++)
            *source++ = (qd_binding){(sampled->column + k) & INT32_MAX, negated};
    }
}

static void index_columns(expander *self, qd_arena *arena) {
    for (qd_rows_begin(&self->columns, (uint32_t)self->sampled_count, arena);
         qd_rows_pass(&self->columns, arena);)
        for (uint32_t c = 0; c < self->layout.column_count; c++)
            qd_rows_add(&self->columns, self->sources[c].slot, c);
}

static void narrow(member *members, uint32_t set_count, qd_layout *layout, qd_recorder *recorder,
                   qd_arena *arena) {
    expander *self = QD_NEW(arena, expander, 1);
    qd_selection *sampled = QD_NEW(arena, qd_selection, set_count);
    qd_selection *all = QD_NEW(arena, qd_selection, layout->selection_count);
    qd_binding *sources = QD_NEW(arena, qd_binding, layout->column_count);
    double *values = QD_NEW(arena, double, layout->column_count);
    if (arena->exhausted)
        return;
    *self = (expander){*recorder, *layout, .sources = sources, .row = values};
    list_sampled(self, members, sampled);
    list_all(self, members, all);
    index_columns(self, arena);
    layout->selections = sampled;
    layout->selection_count = set_count;
    layout->column_count = self->sampled_count;
    *recorder = recorder_of(self);
}

qd_status qd_set_aliases_aside(const qd_variable *variables, const qd_binding *const *bindings,
                               qd_layout *layout, qd_recorder *recorder, qd_arena *arena,
                               qd_error *error) {
    uint32_t count = (uint32_t)layout->selection_count;
    member *members = QD_NEW(arena, member, count);
    if (arena->exhausted)
        return qd_out_of_memory(error);
    for (uint32_t i = 0; i < count; i++) {
        members[i].selection = &layout->selections[i];
        members[i].bindings = bindings[layout->selections[i].variable - variables];
    }
    uint32_t set_count = find_sets(members, count);
    if (set_count < count)
        narrow(members, set_count, layout, recorder, arena);
    return set_count == QD_NONE || arena->exhausted ? qd_out_of_memory(error) : QD_OK;
}
