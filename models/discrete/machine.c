/* The table-driven state machine. */
#include "part.h"

#include <math.h>
#include <qdevs/discrete.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_ROWS = 4096,
    STATE_PORT = 0,
    NO_PORT = INT32_MAX, /* as an input: the row's time is up */
};

typedef struct edge {
    uint32_t from, to, input, output;
    double after;
    size_t untold; /* how often it has been taken since the last output */
} edge;

typedef struct machine {
    uint32_t state;
    bool has_news;
    double deadline;
    size_t edge_count;
    edge edges[];
} machine;

static edge *find_edge(machine *self, uint32_t from, uint32_t input) {
    for (size_t i = 0; i < self->edge_count; i++)
        if (self->edges[i].from == from && self->edges[i].input == input)
            return &self->edges[i];
    return NULL;
}

static void enter(machine *self, qd_context *context, uint32_t state) {
    const edge *timeout = find_edge(self, state, NO_PORT);
    self->state = state;
    self->deadline = timeout ? qd_time_after(qd_now(context), timeout->after) : INFINITY;
    self->has_news = true;
    qd_hold(context, 0);
}

static void follow(machine *self, qd_context *context, uint32_t input) {
    edge *taken = find_edge(self, self->state, input);
    if (!taken)
        return;
    taken->untold++;
    enter(self, context, taken->to);
}

static void start(void *state, qd_context *context) {
    enter(state, context, 0);
}

static void output(const void *state, qd_context *context) {
    const machine *self = state;
    if (!self->has_news)
        return;
    qd_send_double(context, STATE_PORT, self->state);
    for (const edge *e = self->edges; e < self->edges + self->edge_count; e++)
        for (size_t i = 0; i < e->untold && e->output != NO_PORT; i++)
            qd_send_signal(context, e->output);
}

static void internal(void *state, qd_context *context) {
    machine *self = state;
    for (size_t i = 0; i < self->edge_count; i++)
        self->edges[i].untold = 0;
    self->has_news = false;
    if (self->deadline <= qd_now(context))
        follow(self, context, NO_PORT);
    else
        qd_hold_until(context, self->deadline);
}

static void external(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)elapsed;
    for (size_t i = 0; i < bag.count; i++)
        follow(state, context, bag.messages[i].port);
}

QD_READER(read_state, machine, self->state)

/* Three lists of signals, which each have room for all names of the table and their end. */
typedef struct names {
    qd_port *states, *inputs, *outputs;
} names;

/* The place of a name in a list, to which it is added if it is new. */
static uint32_t place_of(qd_port *list, const char *name) {
    if (!name)
        return NO_PORT;
    uint32_t place = 0;
    while (list[place].name && strcmp(list[place].name, name) != 0)
        place++;
    if (!list[place].name)
        list[place] = (qd_port)QD_SIGNAL(name);
    return place;
}

/* Returns what is wrong with the row, or NULL. */
static const char *add_edge(machine *self, const names *known, const qd_machine_row *row) {
    if (!row->from || !row->to)
        return "lacks a state";
    if (!(row->after >= 0 && isfinite(row->after)))
        return "has a time that is negative or not finite";
    if (row->on && row->after > 0)
        return "has both an input and a time";
    edge added = {.from = place_of(known->states, row->from), .after = row->after};
    added.to = place_of(known->states, row->to);
    added.input = place_of(known->inputs, row->on);
    added.output = place_of(known->outputs, row->emit);
    if (added.output == STATE_PORT)
        return "emits 'state', which is the name of the machine's own output";
    if (find_edge(self, added.from, added.input))
        return "has the state and the cause of an earlier row";
    self->edges[self->edge_count++] = added;
    return NULL;
}

static qd_id add_machine(qd_model *model, qd_id parent, const char *name,
                         const qd_machine_row *rows, size_t count, const names *known) {
    qd_atomic_type type = {
        .inputs = known->inputs,
        .outputs = known->outputs,
        .probes = QD_PROBES({.name = "state", .read = read_state, .type = QD_INTEGER}),
        .start = start,
        .output = output,
        .internal = internal,
        .external = external,
        .self_contained = true,
    };
    machine *self = qd_new_state(model, name, &type, sizeof *self, count, sizeof(edge));
    if (!self)
        return (qd_id){0};
    known->outputs[STATE_PORT] = (qd_port)QD_PORT("state", double);
    const char *fault = NULL;
    while (!fault && self->edge_count < count)
        fault = add_edge(self, known, &rows[self->edge_count]);
    qd_id id = fault ? qd_refuse_part(model, name, "row %zu %s", self->edge_count, fault)
                     : qd_add_atomic(model, parent, name, &type, self);
    free(self);
    return id;
}

qd_id qd_add_machine(qd_model *model, qd_id parent, const char *name, const qd_machine_row *rows,
                     size_t count) {
    if (!rows || count == 0 || count > MOST_ROWS)
        return qd_refuse_part(model, name, "a state machine has from 1 to %d rows", MOST_ROWS);
    size_t room = 2 * count + 2;
    qd_port *lists = calloc(3 * room, sizeof *lists);
    if (!lists)
        return qd_part_lacks_memory(model, name);
    names known = {lists, lists + room, lists + 2 * room};
    qd_id id = add_machine(model, parent, name, rows, count, &known);
    free(lists);
    return id;
}
