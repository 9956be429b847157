/* The names of a model's components. */
#include "devs/model.h"

#include <stdlib.h>
#include <string.h>

/* From the end backwards, since a path may be too long for recursion. */
size_t qd_write_path(const qd_model *model, const qd_group *group, char *text, size_t capacity) {
    const qd_group *groups = model->groups.items;
    size_t length = strlen(group->name);
    for (const qd_group *inner = group; inner->parent != 0; inner = &groups[inner->parent])
        length += 1 + strlen(groups[inner->parent].name);
    for (size_t end = length; capacity > 0; group = &groups[group->parent]) {
        size_t start = end - strlen(group->name);
        for (size_t at = start; at <= end && at < capacity; at++)
            text[at] = (char)(at < end ? group->name[at - start] : '.');
        if (start == 0)
            break;
        end = start - 1;
    }
    if (capacity > 0)
        text[length < capacity ? length : capacity - 1] = '\0';
    return length;
}

const char *qd_keep_path(qd_arena *arena, const qd_model *model, const qd_group *group,
                         const char *member) {
    size_t length = qd_write_path(model, group, NULL, 0), size = length + strlen(member) + 2;
    char *text = qd_arena_array(arena, size, 1);
    if (text) {
        qd_write_path(model, group, text, size);
        (void)snprintf(text + length, size - length, ".%s", member);
    }
    return text;
}

uint32_t qd_extents_of(const qd_group *group, uint32_t *extents) {
    if (group->role != QD_ARRAY)
        return 0;
    uint32_t width = group->width ? group->width : group->count;
    uint32_t height = group->width ? group->height : 1, depth = group->count / width / height;
    uint32_t rank = 0;
    if (depth > 1)
        extents[rank++] = depth;
    if (depth > 1 || height > 1)
        extents[rank++] = height;
    extents[rank++] = width;
    return rank;
}

qd_path_text qd_subscript_of(const qd_group *group, uint32_t number) {
    qd_variable array = {.name = "", .size = group->count};
    array.rank = qd_extents_of(group, array.extents);
    qd_path_text subscript;
    qd_element_name(&array, number - group->first, subscript.text, sizeof subscript.text);
    return subscript;
}

qd_path_text qd_path_of(const qd_model *model, uint32_t number) {
    const qd_group *group = qd_group_of(model, number);
    qd_path_text path;
    size_t length = qd_write_path(model, group, path.text, sizeof path.text);
    if (length < sizeof path.text)
        (void)snprintf(path.text + length, sizeof path.text - length, "%.40s",
                       qd_subscript_of(group, number).text);
    return path;
}

qd_inner_name qd_name_within(const qd_model *model, const qd_group *group, const char *name) {
    qd_path_text path;
    size_t length = qd_write_path(model, group, path.text, sizeof path.text);
    if (length >= sizeof path.text || strncmp(name, path.text, length) != 0)
        return (qd_inner_name){0};
    name += length;
    if (*name == '.')
        return (qd_inner_name){group->first, group->role == QD_ARRAY ? group->count : 1, name + 1};
    uint32_t extents[3], rank = qd_extents_of(group, extents), index = 0;
    for (uint32_t k = 0; k < rank; k++) {
        char *end = NULL;
        unsigned long subscript = *name == (k == 0 ? '[' : ',') ? strtoul(name + 1, &end, 10) : 0;
        if (subscript < 1 || subscript > extents[k])
            return (qd_inner_name){0};
        index = index * extents[k] + (uint32_t)subscript - 1;
        name = end;
    }
    return rank > 0 && strncmp(name, "].", 2) == 0
               ? (qd_inner_name){group->first + index, 1, name + 2}
               : (qd_inner_name){0};
}

qd_full_name qd_name_in_contents(const qd_model *contents, const char *name) {
    qd_full_name full;
    (void)snprintf(full.text, sizeof full.text, "%s%s%s",
                   contents->is_transparent ? contents->groups.items[1].name : "",
                   contents->is_transparent ? "." : "", name);
    return full;
}

bool qd_is_assignable(const qd_model *contents, const char *name) {
    return contents->extension &&
           contents->extension->is_assignable(contents, qd_name_in_contents(contents, name).text);
}
