#include "heading.h"

#include "base/units.h"
#include "base/vector.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const qd_variable *variable_named(const qd_system *system, const char *name) {
    qd_elements found;
    return system && qd_find_elements(system, name, &found) ? &system->variables[found.variable]
                                                            : NULL;
}

/* Gives `name` the letters of `spelling`, if but for its subscripts it differs only in case. */
static bool respell(char *name, const char *spelling) {
    for (bool is_subscript = false; *name; name++) {
        is_subscript |= *name == '[' && *spelling != '[';
        if (!is_subscript && tolower((unsigned char)*name) != tolower((unsigned char)*spelling))
            return false;
        if (!is_subscript)
            *name = *spelling++;
        is_subscript &= *name != ']';
    }
    return *spelling == '\0';
}

static void match_in_any_case(const qd_system *system, qd_heading *head) {
    if (!system || !system->variables)
        return;
    for (uint32_t i = 0; i < system->variable_count && !head->twin; i++) {
        const qd_variable *variable = &system->variables[i];
        if (tolower((unsigned char)*variable->name) != tolower((unsigned char)*head->name))
            continue;
        qd_heading tried = *head;
        if (!respell(tried.name, variable->name) || !variable_named(system, tried.name))
            continue;
        if (head->variable) {
            head->twin = variable;
        } else {
            *head = tried;
            head->variable = variable;
            head->differs_in_case = true;
        }
    }
}

void qd_set_heading_unit(qd_heading *heading, const char *text) {
    size_t length = strlen(text);
    bool is_enclosed = length > 1 && ((*text == '(' && text[length - 1] == ')') ||
                                      (*text == '[' && text[length - 1] == ']'));
    (void)snprintf(heading->unit, sizeof heading->unit, "%.*s",
                   (int)(is_enclosed ? length - 2 : length), text + is_enclosed);
}

/* The bracket that the last letter closes, unless the two hold subscripts. */
static char *opening_of_unit(char *name) {
    char *end = strchr(name, '\0'), *at = end;
    if (end == name || !strchr(")]", end[-1]))
        return NULL;
    for (int depth = 0; at-- > name;) {
        depth += (*at == ')' || *at == ']') - (*at == '(' || *at == '[');
        if (depth == 0)
            return at[1 + strspn(at + 1, "0123456789, ")] == ']' ? NULL : at;
    }
    return NULL;
}

static void split_unit(qd_heading *head) {
    char *opening = opening_of_unit(head->name);
    if (!opening)
        return;
    qd_set_heading_unit(head, opening);
    while (opening > head->name && opening[-1] == ' ')
        opening--;
    *opening = '\0';
}

/* Also takes the unit from a name such as "time_ms" or "t / s". */
static bool names_time(qd_heading *head) {
    static const char *const names[] = {"time", "t", "seconds", "timestamp", "datetime", "date"};
    size_t length = strcspn(head->name, "_/ ");
    const char *rest = head->name + length + strspn(head->name + length, "_/ ");
    bool found = false;
    for (size_t i = 0; i < QD_COUNT(names); i++)
        found |= strlen(names[i]) == length &&
                 (length == 1 ? strncmp : strncasecmp)(head->name, names[i], length) == 0;
    qd_unit unit;
    if (!found || (head->name[length] == ' ' && !qd_read_unit(rest, &unit)))
        return false;
    if (*rest)
        qd_set_heading_unit(head, rest);
    else if (strcasecmp(head->name, "seconds") == 0)
        qd_set_heading_unit(head, "s");
    return true;
}

qd_heading qd_read_heading(const qd_system *system, const char *cell, bool may_be_time) {
    qd_heading head = {.variable = NULL};
    (void)snprintf(head.name, sizeof head.name, "%s", cell + strspn(cell, "# "));
    if (!variable_named(system, head.name))
        split_unit(&head);
    head.variable = variable_named(system, head.name);
    head.is_time = may_be_time && !head.variable && names_time(&head);
    if (!head.variable && !head.is_time)
        match_in_any_case(system, &head);
    return head;
}
