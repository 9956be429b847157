#include "system/selection.h"

#include "base/error.h"
#include "base/glob.h"
#include "base/spelling.h"
#include "system/system.h"

#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_NAME = 1024
};

/* Hears of each element that a name stands for, with QD_NONE for all of a variable. */
typedef struct matcher {
    const qd_variable *variables;
    size_t count;
    void (*take)(struct matcher *self, size_t index, uint32_t element);
} matcher;

static bool take_matching_elements(matcher *self, size_t index, const char *pattern) {
    const qd_variable *variable = &self->variables[index];
    bool found = false;
    for (uint32_t element = 0; variable->rank > 0 && element < variable->size; element++) {
        char name[LONGEST_NAME];
        qd_element_name(variable, element, name, sizeof name);
        if (qd_glob_matches(pattern, name)) {
            self->take(self, index, element);
            found = true;
        }
    }
    return found;
}

/* A star matches only what varies, and the default, a star alone, nothing that is hidden. */
static bool is_open_to(const qd_variable *variable, const char *pattern) {
    return variable->variability >= QD_DISCRETE &&
           !(variable->is_hidden && strcmp(pattern, "*") == 0);
}

static bool matches(const char *pattern, const char *name, bool is_glob) {
    return is_glob ? qd_glob_matches(pattern, name) : strcmp(pattern, name) == 0;
}

/* Whether a variable such as "a[1].x" is meant by "a.x", as it would be if that were one array. */
static bool matches_without_subscripts(const char *pattern, const char *name, bool is_glob) {
    char bare[LONGEST_NAME], *next = bare;
    if (!strchr(name, '[') || strlen(name) >= sizeof bare)
        return false;
    for (bool is_quoted = false, is_subscript = false; *name; name++) {
        is_quoted ^= *name == '\'';
        is_subscript |= *name == '[' && !is_quoted;
        if (!is_subscript)
            *next++ = *name;
        is_subscript &= *name != ']';
    }
    *next = '\0';
    return matches(pattern, bare, is_glob);
}

static bool take_from(matcher *self, size_t index, const char *pattern, bool starred) {
    const qd_variable *variable = &self->variables[index];
    bool is_glob = starred && is_open_to(variable, pattern);
    if (matches(pattern, variable->name, is_glob) ||
        matches_without_subscripts(pattern, variable->name, is_glob)) {
        self->take(self, index, QD_NONE);
        return true;
    }
    if (is_glob && strchr(pattern, '['))
        return take_matching_elements(self, index, pattern);
    uint32_t element = qd_element_named(variable, pattern);
    if (element != QD_NONE)
        self->take(self, index, element);
    return element != QD_NONE;
}

static bool take_all_named(matcher *self, const char *pattern) {
    bool starred = strchr(pattern, '*') != NULL, found = false;
    for (size_t i = 0; i < self->count; i++) {
        if (!take_from(self, i, pattern, starred))
            continue;
        found = true;
        if (!starred && !strchr(self->variables[i].name, '['))
            break; /* no other variable has that name */
    }
    return found || !*pattern || strcmp(pattern, "*") == 0 || strcmp(pattern, "time") == 0;
}

/* ---- Selecting ---- */

/* What has been named of one variable. */
typedef struct mention {
    bool listed, whole;
    bool *elements;
} mention;

typedef struct selector {
    matcher base;
    qd_arena *arena;
    mention *mentions;
    qd_selection *selections;
    size_t selection_count;
} selector;

static void select_element(matcher *base, size_t index, uint32_t element) {
    selector *self = (selector *)base;
    const qd_variable *variable = &base->variables[index];
    mention *named = &self->mentions[index];
    if (!named->listed && variable->size > 0)
        self->selections[self->selection_count++].variable = variable;
    named->listed = true;
    named->whole |= element == QD_NONE;
    if (!named->whole && !named->elements)
        named->elements = QD_NEW(self->arena, bool, variable->size);
    if (!named->whole && named->elements)
        named->elements[element] = true;
}

static void list_elements(const selector *self, qd_selection *selection) {
    const mention *named = &self->mentions[selection->variable - self->base.variables];
    uint32_t size = selection->variable->size, count = 0;
    for (uint32_t element = 0; named->elements && element < size; element++)
        count += named->elements[element];
    selection->count = named->whole ? size : count;
    if (selection->count == size)
        return;
    uint32_t *next = QD_NEW(self->arena, uint32_t, count);
    selection->elements = next;
    for (uint32_t element = 0; next && named->elements && element < size; element++)
        if (named->elements[element])
            *next++ = element;
}

static qd_status refuse_name(const qd_variable *variables, size_t count, const char *name,
                             qd_error *error) {
    qd_spelling spelling = qd_spelling_of(name);
    for (size_t i = 0; i < count && !strchr(name, '['); i++)
        qd_consider_spelling(&spelling, variables[i].name);
    return qd_fail(error, QD_REFUSED, "there is no variable or element '%s' to record%s", name,
                   qd_spelling_hint(&spelling).text);
}

qd_status qd_select(const qd_variable *variables, size_t count, const char *list, qd_arena *arena,
                    qd_layout *layout, qd_error *error) {
    selector self = {{variables, count, select_element},
                     arena,
                     QD_NEW(arena, mention, count + 1),
                     .selections = QD_NEW(arena, qd_selection, count + 1)};
    list = list ? list : "*";
    char *rest = qd_arena_text(arena, list, strlen(list));
    if (!self.mentions || !self.selections || !rest)
        return qd_out_of_memory(error);
    while (rest) {
        const char *name = qd_glob_next(&rest);
        if (!take_all_named(&self.base, name))
            return refuse_name(variables, count, name, error);
    }
    layout->selections = self.selections;
    layout->selection_count = self.selection_count;
    layout->column_count = 0;
    for (size_t i = 0; i < self.selection_count; i++) {
        list_elements(&self, &self.selections[i]);
        layout->column_count += self.selections[i].count;
    }
    qd_set_prototypes_apart(layout, arena);
    return arena->exhausted ? qd_out_of_memory(error) : QD_OK;
}

/* ---- Prototypes ---- */

static bool is_of(const qd_selection *selection, const char *prototype) {
    const char *own = selection->variable->prototype;
    return own && prototype ? strcmp(own, prototype) == 0 : own == prototype;
}

/* Copies those of one prototype, or of none, to `*next`. */
static qd_prototype_layout gather(const qd_layout *all, const char *name, qd_selection **next) {
    qd_prototype_layout found = {name, .selections = *next};
    for (size_t i = 0; i < all->selection_count; i++) {
        if (!is_of(&all->selections[i], name))
            continue;
        *(*next)++ = all->selections[i];
        found.selection_count++;
        found.column_count += all->selections[i].count;
    }
    return found;
}

void qd_set_prototypes_apart(qd_layout *layout, qd_arena *arena) {
    const qd_layout all = *layout;
    size_t room = 0, count = 0;
    for (size_t i = 0; i < all.selection_count; i++)
        room += !is_of(&all.selections[i], NULL);
    layout->prototype_count = 0;
    if (room == 0)
        return;
    qd_selection *next = QD_NEW(arena, qd_selection, all.selection_count);
    qd_prototype_layout *prototypes = QD_NEW(arena, qd_prototype_layout, room);
    if (!next || !prototypes)
        return;
    qd_prototype_layout row = gather(&all, NULL, &next);
    for (const qd_selection *it = all.selections; it < all.selections + all.selection_count; it++) {
        bool is_gathered = is_of(it, NULL);
        for (size_t k = 0; k < count; k++)
            is_gathered |= is_of(it, prototypes[k].name);
        if (!is_gathered)
            prototypes[count++] = gather(&all, it->variable->prototype, &next);
    }
    layout->selections = row.selections;
    layout->selection_count = row.selection_count;
    layout->column_count = row.column_count;
    layout->prototypes = prototypes;
    layout->prototype_count = count;
}

qd_status qd_check_for_rows(const qd_layout *layout, qd_error *error) {
    if (layout->selection_count > 0 || layout->prototype_count == 0)
        return QD_OK;
    return qd_fail(error, QD_REFUSED,
                   "%s is in no row, since each spawn of %s has its own; read the samples in the "
                   "result of a run",
                   layout->prototypes->selections->variable->name, layout->prototypes->name);
}

size_t qd_first_column_of(const qd_layout *layout, size_t prototype) {
    size_t column = layout->column_count;
    for (size_t i = 0; i < prototype; i++)
        column += layout->prototypes[i].column_count;
    return column;
}

const qd_selection *qd_selection_at(const qd_layout *layout, size_t index) {
    if (index < layout->selection_count)
        return &layout->selections[index];
    index -= layout->selection_count;
    for (size_t i = 0; i < layout->prototype_count;
         index -= layout->prototypes[i++].selection_count)
        if (index < layout->prototypes[i].selection_count)
            return &layout->prototypes[i].selections[index];
    return NULL;
}

/* ---- Elements ---- */

static int compare_elements(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

uint32_t qd_selected_position(const qd_selection *selection, uint32_t element) {
    if (!selection->elements)
        return element;
    const uint32_t *found =
        bsearch(&element, selection->elements, selection->count, sizeof element, compare_elements);
    return found ? (uint32_t)(found - selection->elements) : QD_NONE;
}

/* ---- Ordering ---- */

typedef struct orderer {
    matcher base; /* over the variables of the selections */
    const qd_layout *layout;
    uint32_t *first_columns; /* by selection */
    bool *is_placed;         /* by column */
    uint32_t *next;
} orderer;

static void place_element(matcher *base, size_t index, uint32_t element) {
    orderer *self = (orderer *)base;
    const qd_selection *selection = &self->layout->selections[index];
    uint32_t first = element == QD_NONE ? 0 : qd_selected_position(selection, element);
    uint32_t count = element == QD_NONE ? selection->count : first != QD_NONE;
    for (uint32_t column = self->first_columns[index] + first; count > 0; count--, column++) {
        if (!self->is_placed[column])
            *self->next++ = column;
        self->is_placed[column] = true;
    }
}

uint32_t *qd_order_columns(const qd_layout *layout, const char *list, qd_arena *arena) {
    size_t count = layout->selection_count;
    qd_variable *variables = QD_NEW(arena, qd_variable, count);
    uint32_t *order = QD_NEW(arena, uint32_t, layout->column_count);
    orderer self = {{variables, count, place_element},
                    layout,
                    QD_NEW(arena, uint32_t, count + 1),
                    QD_NEW(arena, bool, layout->column_count),
                    order};
    char *rest = list ? qd_arena_text(arena, list, strlen(list)) : NULL;
    if (arena->exhausted)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        variables[i] = *layout->selections[i].variable;
        self.first_columns[i + 1] = self.first_columns[i] + layout->selections[i].count;
    }
    while (rest)
        take_all_named(&self.base, qd_glob_next(&rest));
    for (size_t i = 0; i < count; i++)
        place_element(&self.base, i, QD_NONE);
    return order;
}

static qd_selection copy_selection(qd_arena *arena, qd_selection selection) {
    qd_variable variable = *selection.variable;
    variable.name = qd_arena_string(arena, variable.name);
    variable.unit = qd_arena_string(arena, variable.unit);
    variable.description = qd_arena_string(arena, variable.description);
    selection.variable = qd_arena_copy(arena, &variable, 1, sizeof variable);
    if (selection.elements)
        selection.elements =
            qd_arena_copy(arena, selection.elements, selection.count, sizeof(uint32_t));
    return selection;
}

qd_layout qd_copy_layout(const qd_layout *layout, qd_arena *arena) {
    qd_selection *selections = QD_NEW(arena, qd_selection, layout->selection_count);
    for (size_t i = 0; selections && i < layout->selection_count; i++)
        selections[i] = copy_selection(arena, layout->selections[i]);
    return (qd_layout){.model = qd_arena_string(arena, layout->model),
                       .hash = qd_arena_string(arena, layout->hash),
                       .selections = selections,
                       .selection_count = layout->selection_count,
                       .column_count = layout->column_count,
                       .row_count = layout->row_count};
}
