#include "devs/ports.h"

#include "base/error.h"

#include <ctype.h>
#include <math.h>
#include <qdevs/hybrid.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PORTS = 1 << 24,   /* far beyond any use, and safe to multiply by a size */
    LARGEST_VALUE = 1 << 30 /* bytes: sizes are kept in 32 bits */
};

/* The runs that a name stands for, and its subscript. */
typedef struct candidates {
    const qd_port_run *first, *end;
    bool has_subscript;
    unsigned long subscript;
} candidates;

static int compare_runs(const void *a, const void *b) {
    const qd_port_run *x = a, *y = b;
    int order = strcmp(x->port.name, y->port.name);
    return order != 0 ? order : (x->first > y->first) - (x->first < y->first);
}

static uint32_t length_of(const qd_port *port) {
    return port->count > 0 ? port->count : 1;
}

static bool have_one_type(const qd_port *a, const qd_port *b) {
    return a->size == b->size && strcmp(a->type, b->type) == 0;
}

/* A port that was declared without QD_PORT() may be known by the name of its type. */
uint8_t qd_content_of(const qd_port *port) {
    static const qd_port trajectory = QD_PORT("", qd_trajectory);
    static const qd_port usual[] = {QD_PORT("", double), QD_PORT("", int), QD_PORT("", bool)};
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++)
        if (have_one_type(port, &usual[i]))
            return (uint8_t)usual[i].arithmetic;
    if (have_one_type(port, &trajectory))
        return QD_TRAJECTORY_CONTENT;
    bool is_number =
        port->size > 0 && port->size <= sizeof(long double) && port->arithmetic <= QD_FLOATING_TYPE;
    return is_number ? (uint8_t)port->arithmetic : QD_NOT_ARITHMETIC;
}

static qd_status count_ports(qd_ports *ports, const qd_port *list, qd_error *error) {
    for (const qd_port *port = list; port && port->name; port++, ports->run_count++) {
        if (!port->type)
            return qd_fail(error, QD_REFUSED, "port '%s' has no type", port->name);
        if (port->size > LARGEST_VALUE)
            return qd_fail(error, QD_REFUSED,
                           "the values of port '%s' exceed the limit of %d bytes", port->name,
                           LARGEST_VALUE);
        if (!(port->delay >= 0 && port->delay < INFINITY))
            return qd_fail(error, QD_REFUSED, "the delay of port '%s' cannot be %g", port->name,
                           port->delay);
        if (length_of(port) > MOST_PORTS - ports->count)
            return qd_fail(error, QD_REFUSED, "it has more ports than the limit of %d", MOST_PORTS);
        ports->count += length_of(port);
    }
    return QD_OK;
}

static qd_status check_distinct(const qd_ports *ports, qd_error *error) {
    const qd_port_run *runs = ports->by_name;
    for (uint32_t i = 1; i < ports->run_count; i++)
        for (uint32_t k = i; k-- > 0 && strcmp(runs[k].port.name, runs[i].port.name) == 0;)
            if (have_one_type(&runs[k].port, &runs[i].port))
                return qd_fail(error, QD_REFUSED, "port '%s' is declared twice", runs[i].port.name);
    return QD_OK;
}

qd_status qd_ports_copy(qd_ports *ports, const qd_port *list, qd_arena *arena, qd_error *error) {
    *ports = (qd_ports){0};
    QD_TRY(count_ports(ports, list, error));
    qd_port_run *runs = QD_NEW(arena, qd_port_run, ports->run_count);
    uint32_t *sizes = QD_NEW(arena, uint32_t, ports->count);
    uint8_t *contents = QD_NEW(arena, uint8_t, ports->count);
    double *delays = QD_NEW(arena, double, ports->count);
    if (!runs || !sizes || !contents || !delays)
        return qd_out_of_memory(error);
    for (uint32_t i = 0, number = 0; i < ports->run_count; i++) {
        runs[i] = (qd_port_run){list[i], number};
        runs[i].port.name = qd_arena_text(arena, list[i].name, strlen(list[i].name));
        runs[i].port.type = qd_arena_text(arena, list[i].type, strlen(list[i].type));
        memset(contents + number, qd_content_of(&list[i]), length_of(&list[i]));
        ports->has_trajectories |= contents[number] == QD_TRAJECTORY_CONTENT;
        ports->has_delays |= list[i].delay > 0;
        for (; number < runs[i].first + length_of(&list[i]); number++) {
            sizes[number] = (uint32_t)list[i].size;
            delays[number] = list[i].delay;
        }
    }
    qd_port_run *by_name = qd_arena_copy(arena, runs, ports->run_count, sizeof *runs);
    if (arena->exhausted)
        return qd_out_of_memory(error);
    qsort(by_name, ports->run_count, sizeof *by_name, compare_runs);
    ports->runs = runs;
    ports->by_name = by_name;
    ports->sizes = sizes;
    ports->contents = contents;
    ports->delays = delays;
    return check_distinct(ports, error);
}

bool qd_ports_equal(const qd_ports *ports, const qd_port *list) {
    uint32_t i = 0;
    for (; list && list[i].name; i++) {
        if (i == ports->run_count || !list[i].type)
            return false;
        const qd_port *port = &ports->runs[i].port;
        if (port->count != list[i].count || port->delay != list[i].delay ||
            strcmp(port->name, list[i].name) != 0 || !have_one_type(port, &list[i]))
            return false;
    }
    return i == ports->run_count;
}

const qd_port_run *qd_port_run_of(const qd_ports *ports, uint32_t number) {
    const qd_port_run *run = ports->runs;
    for (uint32_t count = ports->run_count; count > 1; count -= count / 2)
        run += run[count / 2].first <= number ? count / 2 : 0;
    return run;
}

/* Compares a port's name with `name` up to `end`, or all of it. Names are short, so a call to the
 * library would cost more than the comparison. */
static int compare_name(const qd_port_run *run, const char *name, const char *end) {
    const char *own = run->port.name;
    for (; name != end && *own && *own == *name; name++)
        own++;
    return (unsigned char)*own - (name == end ? 0 : (unsigned char)*name);
}

static inline candidates runs_named(const qd_ports *ports, const char *name, const char *name_end) {
    const qd_port_run *first = ports->by_name, *last = first + ports->run_count;
    for (const qd_port_run *end = last; first < end;) {
        const qd_port_run *middle = first + (end - first) / 2;
        if (compare_name(middle, name, name_end) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    candidates found = {.first = first, .end = first};
    while (found.end < last && compare_name(found.end, name, name_end) == 0)
        found.end++;
    return found;
}

bool qd_are_namesakes(const qd_ports *ports, uint32_t a, uint32_t b) {
    const qd_port_run *x = qd_port_run_of(ports, a), *y = qd_port_run_of(ports, b);
    return a - x->first == b - y->first && strcmp(x->port.name, y->port.name) == 0;
}

bool qd_takes_trajectories(const qd_ports *ports, uint32_t number) {
    candidates found = runs_named(ports, qd_port_run_of(ports, number)->port.name, NULL);
    for (const qd_port_run *run = found.first; run < found.end; run++)
        if (ports->contents[run->first] == QD_TRAJECTORY_CONTENT)
            return true;
    return false;
}

static bool admits(const candidates *found, const qd_port_run *run) {
    return found->has_subscript ? found->subscript < run->port.count : run->port.count == 0;
}

__attribute__((cold)) static qd_status refuse_name(const qd_port_choice *choice, qd_error *error) {
    char names[256] = " none";
    size_t length = 0;
    for (uint32_t i = 0; i < choice->ports->run_count && length < sizeof names; i++) {
        const qd_port *port = &choice->ports->runs[i].port;
        if (i > 0 && strcmp(port->name, choice->ports->runs[i - 1].port.name) == 0)
            continue;
        char *end = names + length;
        size_t room = sizeof names - length;
        length += (size_t)(port->count > 0
                               ? snprintf(end, room, " %s[0..%u]", port->name, port->count - 1)
                               : snprintf(end, room, " %s", port->name));
    }
    qd_fail(error, QD_REFUSED, "there is no %s '%s'; the %ss are:%s", choice->side, choice->name,
            choice->side, names);
    return QD_REFUSED;
}

/* Where `name` ends in `opening`, a number and `closing`, gives the number and where that starts.
 */
static const char *split_number(const char *name, char opening, const char *closing,
                                unsigned long *number) {
    const char *mark = strrchr(name, opening);
    if (!mark || !isdigit((unsigned char)mark[1]))
        return NULL;
    char *rest = NULL;
    *number = strtoul(mark + 1, &rest, 10);
    return strcmp(rest, closing) == 0 && *number < MOST_PORTS ? mark : NULL;
}

/* Of an array whose ports are declared one by one, as a system's are. `indices` is such as "@0@2",
 * which with a `first` of 1 stands for "[1,3]". */
static candidates runs_subscripted(const qd_ports *ports, const char *name, const char *indices,
                                   unsigned long first) {
    char whole[2 * sizeof(qd_port_name)];
    size_t length = (size_t)snprintf(whole, sizeof whole, "%.*s", (int)(indices - name), name);
    for (char *rest = NULL, opening = '['; *indices && length < sizeof whole; opening = ',') {
        unsigned long subscript = first + strtoul(indices + 1, &rest, 10);
        length += (size_t)snprintf(whole + length, sizeof whole - length, "%c%lu%s", opening,
                                   subscript, *rest ? "" : "]");
        indices = rest;
    }
    return length < sizeof whole ? runs_named(ports, whole, NULL) : (candidates){0};
}

/* Where the run of "@" and numbers starts that `name` ends in. */
static const char *indices_of(const char *name) {
    const char *start = name + strlen(name);
    for (const char *at = start; at > name && strchr("0123456789@", at[-1]); at--)
        start = at[-1] == '@' ? at - 1 : start;
    return start;
}

/* "name[i]" is of one declaration. "name@i", from qd_port_at(), may also be of a system's array,
 * whose names count from 1. */
static candidates element_named(const qd_ports *ports, const char *name) {
    unsigned long index = 0;
    const char *at = split_number(name, '@', "", &index);
    const char *end = at ? at : split_number(name, '[', "]", &index);
    if (!end)
        return (candidates){0};
    candidates found = runs_named(ports, name, end);
    if (!at || found.first < found.end)
        return (candidates){found.first, found.end, true, index};
    const char *indices = indices_of(name);
    char zeroth[sizeof(qd_port_name) + 4];
    (void)snprintf(zeroth, sizeof zeroth, "%.*s[0]", (int)(indices - name), name);
    found = runs_named(ports, zeroth, NULL);
    return runs_subscripted(ports, name, indices, found.first == found.end);
}

qd_port_name qd_port_at(const char *array, uint32_t index) {
    qd_port_name name;
    /* A name that is cut short must not be that of another port. */
    if (snprintf(name.text, sizeof name.text, "%s@%u", array ? array : "", index) >=
        (int)sizeof name.text)
        memcpy(name.text + sizeof name.text - sizeof "...", "...", sizeof "...");
    return name;
}

static qd_status find(const qd_port_choice *choice, candidates *found, qd_error *error) {
    if (!choice->name) {
        qd_fail(error, QD_REFUSED, "the name of the %s is NULL", choice->side);
        return QD_REFUSED;
    }
    *found = runs_named(choice->ports, choice->name, NULL);
    if (found->first == found->end)
        *found = element_named(choice->ports, choice->name);
    while (found->first < found->end && !admits(found, found->first))
        found->first++;
    if (found->first < found->end)
        return QD_OK;
    return refuse_name(choice, error);
}

typedef struct type_list {
    char text[256];
} type_list;

static type_list types_of(const candidates *found) {
    type_list list = {""};
    size_t length = 0;
    for (const qd_port_run *run = found->first; run < found->end && length < sizeof list.text;
         run++)
        if (admits(found, run))
            length +=
                (size_t)snprintf(list.text + length, sizeof list.text - length, "%s%s (%zu bytes)",
                                 length > 0 ? " or " : "", run->port.type, run->port.size);
    return list;
}

qd_status qd_ports_match(qd_port_choice *from, qd_port_choice *to, qd_error *error) {
    candidates sources = {0}, targets = {0};
    QD_TRY(find(from, &sources, error));
    QD_TRY(find(to, &targets, error));
    for (const qd_port_run *source = sources.first; source < sources.end; source++) {
        for (const qd_port_run *target = targets.first; target < targets.end; target++) {
            from->number = source->first + (uint32_t)sources.subscript;
            to->number = target->first + (uint32_t)targets.subscript;
            if (admits(&sources, source) && admits(&targets, target) &&
                have_one_type(&source->port, &target->port))
                return QD_OK;
        }
    }
    return qd_fail(error, QD_REFUSED, "one carries %s and the other %s", types_of(&sources).text,
                   types_of(&targets).text);
}

qd_status qd_ports_fit(qd_port_choice *choice, size_t size, qd_error *error) {
    candidates found = {0};
    QD_TRY(find(choice, &found, error));
    for (const qd_port_run *run = found.first; run < found.end; run++) {
        choice->number = run->first + (uint32_t)found.subscript;
        if (admits(&found, run) && run->port.size == size)
            return QD_OK;
    }
    return qd_fail(error, QD_REFUSED, "%s '%s' carries %s, not a value of %zu bytes", choice->side,
                   choice->name, types_of(&found).text, size);
}
