#include "syntax/tree.h"

#include <string.h>

qd_element *qd_find_element(const qd_reader *reader, const qd_class *owner, const char *name) {
    const void *key[] = {owner, name};
    qd_element **found = qd_map_find(&reader->elements, key, sizeof key);
    return found ? *found : NULL;
}

void qd_append_element(qd_element_list *list, qd_element *element) {
    *(list->last ? &list->last->next : &list->first) = element;
    list->last = element;
    element->next = NULL;
    element->index = list->count++;
}

void qd_add_element(qd_reader *reader, qd_class *owner, qd_element *element) {
    const qd_element *earlier = qd_find_element(reader, owner, element->name);
    if (earlier) {
        qd_position position = qd_position_of(reader->sources, earlier->place);
        qd_reject(reader, element->place, "'%s' is already declared at %s:%u", element->name,
                  position.file, position.line);
    }
    const void *key[] = {owner, element->name};
    *(void **)qd_map_add(reader, &reader->elements, key, sizeof key, sizeof(void *)) = element;
    qd_append_element(element->definition ? &owner->classes : &owner->components, element);
}

const qd_modifier *qd_find_modifier(const qd_modifier *modifiers, const char *name) {
    while (modifiers && strcmp(modifiers->name, name) != 0)
        modifiers = modifiers->next;
    return modifiers;
}

bool qd_same_but_for_blanks(qd_wording a, qd_wording b) {
    for (size_t i = 0, k = 0;; i++, k++) {
        i += strspn(a.text + i, " \t\n");
        k += strspn(b.text + k, " \t\n");
        if (i >= a.length || k >= b.length)
            return i >= a.length && k >= b.length;
        if (a.text[i] != b.text[k])
            return false;
    }
}

const char *qd_last_part(const qd_syntax *name) {
    const qd_identifier *part = name->parts;
    while (part->next)
        part = part->next;
    return part->name;
}

uint32_t qd_syntax_count(const qd_syntax *list) {
    uint32_t count = 0;
    for (; list; list = list->next)
        count++;
    return count;
}
