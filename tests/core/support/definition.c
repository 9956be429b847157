/* The abstract simulator of Zeigler, Praehofer and Kim, "Theory of Modeling and Simulation": every
 * coupled model passes messages to and from its children, and nothing is flattened or indexed. */
#include "base/vector.h"
#include "random_models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct parcel {
    letter letter;
    int sender, serial;
} parcel;

typedef QD_VECTOR(parcel) bag;

typedef struct machine {
    const blueprint *plan;
    actor states[MOST_NODES];
    double last[MOST_NODES];
    bool acts[MOST_NODES]; /* it is imminent and, in classic DEVS, selected */
    bag inputs[MOST_NODES];
    story told;
} machine;

static double next_time(const machine *m, int number) {
    const node *nodes = m->plan->nodes;
    if (!nodes[number].is_coupled)
        return m->last[number] + m->states[number].wait;
    double next = INFINITY;
    for (int child = number + 1; child < nodes[number].end; child = nodes[child].end)
        next = fmin(next, next_time(m, child));
    return next;
}

static void put(bag *into, parcel item) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every node has a bag */
    if (!QD_PUSH(into, item))
        abort();
}

/* Couplings are a set. */
static bool is_repeat(const node *coupled, int index) {
    for (int i = 0; i < index; i++)
        if (memcmp(&coupled->wires[i], &coupled->wires[index], sizeof(wire)) == 0)
            return true;
    return false;
}

/* Passes what `from` has on along the couplings of `number`, and empties the bag. */
static void pass_on(machine *m, int number, int from, bag *messages, bag *outputs) {
    const node *coupled = &m->plan->nodes[number];
    for (size_t i = 0; i < messages->count; i++) {
        for (int k = 0; k < coupled->wire_count; k++) {
            wire w = coupled->wires[k];
            parcel item = messages->items[i];
            if (w.from != from || w.from_port != item.letter.port || is_repeat(coupled, k))
                continue;
            item.letter.port = w.to_port;
            put(w.to == number ? outputs : &m->inputs[w.to], item);
        }
    }
    free(messages->items);
    *messages = (bag){0};
}

static bag output_of(machine *m, int number, double now) {
    const node *nodes = m->plan->nodes;
    bag outputs = {0};
    m->acts[number] = true;
    letter sent[MOST_SENT];
    int sent_count = nodes[number].is_coupled ? 0 : act_output(&m->states[number], sent);
    for (int i = 0; i < sent_count; i++)
        put(&outputs, (parcel){sent[i], number, i});
    int imminent[MOST_NODES];
    size_t count = 0;
    for (int child = number + 1; child < nodes[number].end; child = nodes[child].end)
        if (next_time(m, child) == now)
            imminent[count++] = child;
    for (size_t i = 0; i < count; i++) {
        if (m->plan->is_classic && i != select_among(number, count))
            continue;
        bag messages = output_of(m, imminent[i], now);
        pass_on(m, number, imminent[i], &messages, &outputs);
    }
    return outputs;
}

static int compare_parcels(const void *a, const void *b) {
    const parcel *x = a, *y = b;
    if (x->sender != y->sender)
        return x->sender - y->sender;
    return x->serial != y->serial ? x->serial - y->serial : x->letter.port - y->letter.port;
}

/* Empties the bag into a list in the specified order. */
static letter *open_bag(bag *messages) {
    letter *letters = calloc(messages->count + 1, sizeof *letters);
    if (messages->count > 0)
        qsort(messages->items, messages->count, sizeof(parcel), compare_parcels);
    for (size_t i = 0; i < messages->count; i++)
        letters[i] = messages->items[i].letter;
    free(messages->items);
    *messages = (bag){0};
    return letters;
}

static void change_atomic(machine *m, int number, double now) {
    actor *state = &m->states[number];
    size_t count = m->inputs[number].count;
    letter *letters = open_bag(&m->inputs[number]);
    bool acts = m->acts[number];
    if (acts && count > 0 && m->plan->nodes[number].has_confluent) {
        act_confluent(state, letters, count);
    } else {
        if (acts)
            act_internal(state);
        if (count > 0)
            act_external(state, acts ? 0 : now - m->last[number], letters, count);
    }
    m->last[number] = acts || count > 0 ? now : m->last[number];
    m->told.transitions += acts + (count > 0);
    free(letters);
}

static void change(machine *m, int number, double now) {
    const node *nodes = m->plan->nodes;
    if (nodes[number].is_coupled)
        pass_on(m, number, number, &m->inputs[number], NULL);
    else
        change_atomic(m, number, now);
    for (int child = number + 1; child < nodes[number].end; child = nodes[child].end)
        change(m, child, now);
    m->acts[number] = false;
}

story run_by_definition(const blueprint *plan) {
    machine m = {.plan = plan};
    for (int number = 0; number < plan->count; number++)
        m.states[number] = first_state(number);
    for (int next = 0;;) {
        double now =
            fmin(next_time(&m, 0), next < INJECTIONS ? plan->injections[next].time : INFINITY);
        if (now > STORY_END)
            break;
        int first = next;
        for (; next < INJECTIONS && plan->injections[next].time == now; next++)
            put(&m.inputs[0],
                (parcel){{plan->injections[next].value, plan->injections[next].port}, 0, next});
        bag outputs = plan->is_classic && next > first ? (bag){0} : output_of(&m, 0, now);
        size_t count = outputs.count;
        letter *letters = open_bag(&outputs);
        for (size_t i = 0; i < count; i++)
            note_output(&m.told, now, letters[i]);
        free(letters);
        change(&m, 0, now);
    }
    for (int number = 0; number < plan->count; number++)
        m.told.atomics += plan->nodes[number].is_coupled ? 0 : m.states[number].hash;
    return m.told;
}
