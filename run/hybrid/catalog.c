#include "hybrid/catalog.h"

#include "hybrid/member.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct lister {
    QD_VECTOR(qd_variable) variables;
    QD_VECTOR(qd_provenance) provenances;
    qd_arena *arena;
} lister;

static void add(lister *self, qd_variable variable, qd_provenance from) {
    self->arena->exhausted |=
        !QD_PUSH(&self->variables, variable) || !QD_PUSH(&self->provenances, from);
}

static uint32_t variables_in(const qd_model *model, const qd_group *group) {
    const qd_component *component = qd_component_of(model, group);
    if (component)
        return component->interface->variable_count;
    uint32_t count = 0;
    while (group->role >= QD_PROTOTYPE && model->kinds.items[group->kind].type.probes[count].name)
        count++;
    return count;
}

/* That of one of the group's components. */
static qd_variable own_variable(const qd_model *model, const qd_group *group, uint32_t index) {
    const qd_component *component = qd_component_of(model, group);
    if (component)
        return component->interface->variables[index];
    const qd_atomic_probe *probe = &model->kinds.items[group->kind].type.probes[index];
    return (qd_variable){
        probe->name, probe->unit, "", probe->type, probe->continuous ? QD_CONTINUOUS : QD_DISCRETE,
        .size = 1};
}

/* That of all of the group's components, whose subscripts come first. */
static qd_variable within_group(const qd_model *model, const qd_group *group, qd_variable own,
                                qd_arena *arena) {
    qd_variable variable = own;
    uint32_t path = (uint32_t)qd_write_path(model, group, NULL, 0);
    variable.rank = qd_extents_of(group, variable.extents);
    for (uint32_t k = 0; k < variable.rank; k++)
        variable.subscript_at[k] = path;
    for (uint32_t k = 0; k < own.rank; k++, variable.rank++) {
        variable.extents[variable.rank] = own.extents[k];
        variable.subscript_at[variable.rank] = path + 1 + own.subscript_at[k];
    }
    variable.size *= group->role == QD_ARRAY ? group->count : 1;
    variable.name = qd_keep_path(arena, model, group, own.name);
    variable.causality = QD_LOCAL;
    return variable;
}

static qd_variable variable_of(const qd_model *model, qd_provenance from, qd_arena *arena) {
    return within_group(model, from.group, own_variable(model, from.group, from.index), arena);
}

/* As the prototype has it, which may stand for the one component of its contents. */
static qd_variable variable_of_contents(const qd_model *contents, qd_provenance from,
                                        qd_arena *arena) {
    qd_variable variable = variable_of(contents, from, arena);
    if (!contents->is_transparent || !variable.name)
        return variable;
    uint32_t skipped = (uint32_t)strlen(contents->groups.items[1].name) + 1;
    variable.name += skipped;
    for (uint32_t k = 0; k < variable.rank; k++)
        variable.subscript_at[k] -= skipped;
    return variable;
}

static void list_prototype(lister *self, const qd_model *model, const qd_group *prototype) {
    size_t first = self->variables.count, size = qd_write_path(model, prototype, NULL, 0) + 1;
    char *path = QD_NEW(self->arena, char, size);
    qd_write_path(model, prototype, path, path ? size : 0);
    for (qd_provenance from = {prototype, .prototype = prototype};
         from.index < variables_in(model, prototype); from.index++)
        add(self, variable_of(model, from, self->arena), from);
    const qd_model *contents = qd_wrapped_model(model, prototype);
    for (size_t i = 0; contents && i < contents->groups.count; i++) {
        qd_provenance from = {&contents->groups.items[i], .prototype = prototype};
        for (; qd_atomics_in(from.group) > 0 && from.index < variables_in(contents, from.group);
             from.index++) {
            qd_variable own = variable_of_contents(contents, from, self->arena);
            if (own.name)
                add(self, within_group(model, prototype, own, self->arena), from);
        }
    }
    for (size_t i = first; i < self->variables.count; i++)
        self->variables.items[i].prototype = path;
}

/* Those of prototypes come last, so that the others' places do not depend on them. */
static void list_variables(lister *self, const qd_model *model) {
    const qd_group *groups = model->groups.items, *end = groups + model->groups.count;
    for (uint32_t i = 0; i < model->parameters.count; i++)
        add(self,
            (qd_variable){model->parameters.items[i].name, "", "", QD_REAL, QD_PARAMETER,
                          .size = 1},
            (qd_provenance){.index = i});
    for (const qd_group *group = groups; group < end; group++)
        for (qd_provenance from = {.group = group};
             qd_atomics_in(group) > 0 && from.index < variables_in(model, group); from.index++)
            add(self, variable_of(model, from, self->arena), from);
    for (const qd_group *group = groups; group < end; group++)
        if (group->role == QD_PROTOTYPE)
            list_prototype(self, model, group);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static qd_status check_distinct(const qd_catalog *catalog, qd_arena *arena, qd_error *error) {
    const char **names = QD_NEW(arena, const char *, catalog->count);
    if (arena->exhausted)
        return qd_out_of_memory(error);
    for (uint32_t i = 0; i < catalog->count; i++)
        names[i] = catalog->variables[i].name;
    qsort(names, catalog->count, sizeof *names, compare_names);
    for (uint32_t i = 1; i < catalog->count; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            return qd_fail(error, QD_REFUSED,
                           "two variables are named %s; give their components different names",
                           names[i]);
    return QD_OK;
}

qd_status qd_catalog_make(qd_catalog *catalog, const qd_model *model, qd_arena *arena,
                          qd_error *error) {
    QD_TRY(qd_check_sealed(model, error));
    lister self = {.arena = arena};
    list_variables(&self, model);
    size_t count = arena->exhausted ? 0 : self.variables.count;
    char hash[32];
    int length = snprintf(hash, sizeof hash, "%016" PRIx64, qd_model_hash(model));
    *catalog =
        (qd_catalog){qd_arena_copy(arena, self.variables.items, count, sizeof(qd_variable)),
                     qd_arena_copy(arena, self.provenances.items, count, sizeof(qd_provenance)),
                     (uint32_t)count, qd_arena_text(arena, hash, (size_t)length)};
    free(self.variables.items);
    free(self.provenances.items);
    return check_distinct(catalog, arena, error);
}
