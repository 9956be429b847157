#include "hybrid/assignments.h"

#include "hybrid/batch.h"

#include <string.h>

/* The components of a group that have a variable of this full name, and its name in their system.
 */
static qd_inner_name find_variable(const qd_model *model, const qd_component *component,
                                   const char *name) {
    qd_inner_name found = qd_name_within(model, qd_group_of(model, component->number), name);
    bool has_it = found.count > 0 && component->system &&
                  qd_find_elements(component->system, found.rest, &(qd_elements){0});
    return has_it ? found : (qd_inner_name){0};
}

bool qd_has_assignable(const qd_model *model, const char *name) {
    const qd_continuous_part *part = model->extension_data;
    for (size_t i = 0; i < part->components.count;) {
        const qd_component *first = part->components.items[i];
        if (find_variable(model, first, name).count > 0)
            return true;
        i += qd_group_of(model, first->number)->count;
    }
    return false;
}

/* ---- While the model is built ---- */

/* By component of the group: the model's assignments that name it. */
static qd_rows list_claims(qd_model *model, const qd_component *components, uint32_t count,
                           qd_arena *scratch) {
    qd_rows claims;
    for (qd_rows_begin(&claims, count, scratch); qd_rows_pass(&claims, scratch);) {
        for (uint32_t i = 0; i < model->assignment_count; i++) {
            qd_model_assignment *given = &model->assignments[i];
            qd_inner_name found = find_variable(model, components, given->assignment.name);
            given->is_used |= found.count > 0;
            for (uint32_t k = 0; k < found.count; k++)
                qd_rows_add(&claims, found.first - components->number + k, i);
        }
    }
    return claims;
}

void qd_claim_assignments(qd_model *model, qd_component *components, const qd_array_assignment *own,
                          size_t own_count) {
    const qd_group *group = qd_group_of(model, components->number);
    if (model->assignment_count + own_count == 0)
        return;
    qd_arena scratch = {0};
    qd_rows claims = list_claims(model, components, group->count, &scratch);
    const char **names = QD_NEW(&scratch, const char *, own_count);
    for (size_t k = 0; names && k < own_count; k++)
        names[k] = qd_keep_text(model, own[k].name);
    if (scratch.exhausted)
        qd_model_fail(model, QD_NO_MEMORY, "out of memory");
    for (uint32_t i = 0; i < group->count && !scratch.exhausted; i++) {
        size_t count = own_count + qd_row_length(&claims, i);
        qd_assignment *next = qd_model_keep(model, NULL, count * sizeof *next);
        if (!next)
            break;
        components[i].assignments = (qd_assignment_list){next, count};
        for (size_t k = 0; k < own_count; k++)
            *next++ = (qd_assignment){names[k], own[k].values[i]};
        QD_EACH (claim, &claims, i) {
            qd_assignment given = model->assignments[*claim].assignment;
            *next++ = (qd_assignment){qd_name_within(model, group, given.name).rest, given.value};
        }
    }
    qd_arena_free(&scratch);
}

/* ---- In a run ---- */

qd_assignment_list qd_member_assignments(const qd_gateway *gateway, uint32_t place,
                                         qd_arena *arena) {
    const qd_simulation *simulation = gateway->simulation;
    const qd_component *member = gateway->cluster->members[place];
    size_t count = member->assignments.count;
    if (simulation->assignments.count == 0)
        return member->assignments;
    qd_assignment *all = QD_NEW(arena, qd_assignment, count + simulation->assignments.count);
    if (!all)
        return member->assignments;
    if (count > 0)
        memcpy(all, member->assignments.items, count * sizeof *all);
    for (size_t i = 0; i < simulation->assignments.count; i++) {
        qd_assignment given = simulation->assignments.items[i];
        qd_inner_name found = find_variable(simulation->model, member, given.name);
        if (member->number - found.first < found.count)
            all[count++] = (qd_assignment){found.rest, given.value};
    }
    return (qd_assignment_list){all, count};
}

static const char *prefixed(qd_arena *arena, const char *path, const char *name) {
    char *text = QD_NEW(arena, char, strlen(path) + strlen(name) + 2);
    if (text)
        stpcpy(stpcpy(stpcpy(text, path), "."), name);
    return text;
}

qd_assignment_list qd_gateway_assignments(const qd_gateway *gateway, qd_arena *arena) {
    const qd_cluster *cluster = gateway->cluster;
    if (gateway->rejoined)
        return (qd_assignment_list){0};
    if (!cluster->templates)
        return qd_member_assignments(gateway, 0, arena);
    size_t count = 0, room = cluster->member_count * gateway->simulation->assignments.count;
    for (uint32_t i = 0; cluster->batch && i < cluster->member_count; i++)
        room += cluster->members[i]->assignments.count;
    qd_assignment *all = QD_NEW(arena, qd_assignment, room);
    for (uint32_t i = 0; all && room > 0 && i < cluster->member_count; i++) {
        qd_assignment_list own = qd_member_assignments(gateway, i, arena);
        const char *path = cluster->batch ? cluster->batch->paths[i] : cluster->paths[i];
        for (size_t k = cluster->batch ? 0 : cluster->members[i]->assignments.count; k < own.count;
             k++)
            all[count++] =
                (qd_assignment){prefixed(arena, path, own.items[k].name), own.items[k].value};
    }
    return (qd_assignment_list){all, count};
}
