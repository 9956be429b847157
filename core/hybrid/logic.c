#include "hybrid/logic.h"

#include "base/ordered_set.h"
#include "hybrid/message.h"
#include "hybrid/watchers.h"
#include "math/polynomial.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* An event may ripple through every action in turn, one a pass, and still settle. */
enum {
    SPARE_PASSES = 10000,
    PASSES_PER_ACTION = 4
};

/* What this event has done with a slot, and with a node. */
enum {
    FETCHED = 1,
    CHANGED = 2,
    CHANGED_IN_PASS = 4,
    SUBMITTED = 8,
    TICKING = 16,
    RESTARTS = 32,
    PLACED = 64, /* a leaf whose value the model has set, so that it has no round-off */
    /* For good: a condition that only `when`s read, none of which fires as it takes this value. */
    IDLE_IF_FALSE = 128,
    IDLE_IF_TRUE = 256
};
enum {
    STALE = 1,
    LISTED = 2
};

/* Each list holds a slot or node at most once, so its room is known in advance. */
typedef struct list {
    uint32_t *items;
    uint32_t count;
} list;

struct qd_logic {
    qd_population population;
    qd_plant *plant;
    const qd_system *system;
    double *values;
    double now;

    qd_rows readers;   /* by slot: the nodes that a change of it concerns */
    qd_slot *previous; /* by slot: a discrete variable's memory, or 0 */
    list snapshots;    /* the memories of algebraic variables */
    uint16_t *slot_marks, *node_marks;
    double *submissions; /* by slot: the value that it is about to take */

    list submitted, ticks, pulses, fetched, changed_in_pass;
    qd_ordered_set agenda; /* of actions: those that a pass has gone by are left to the next */
    list stale, bent, jumped, unvisited;
    qd_change *changes;
    uint32_t change_count, undone_count;
    bool has_begun, has_acted, has_reset, has_committed;
    double quotes[QD_MAX_FIELDS];
};

static uint32_t take_last(list *from) {
    return from->items[--from->count];
}

static void append(list *to, uint32_t item) {
    to->items[to->count++] = item;
}

/* Sets a mark and tells whether it is new. */
static bool mark(uint16_t *marks, uint16_t bit) {
    bool is_new = !(*marks & bit);
    *marks |= bit;
    return is_new;
}

static void unmark(uint16_t *marks, uint16_t bit) {
    *marks &= (uint16_t)~bit;
}

static void make_stale(qd_logic *logic, uint32_t algebraic) {
    uint16_t *marks = &logic->node_marks[algebraic];
    if (!mark(marks, STALE))
        return;
    if (mark(marks, LISTED))
        append(&logic->stale, algebraic);
    for (uint32_t k = 0; k < qd_shape_of(logic->system, algebraic)->results; k++)
        append(&logic->unvisited, logic->system->nodes[algebraic].target + k);
}

QD_INLINE void tell_direct_readers(qd_logic *logic, qd_slot changed) {
    const uint32_t first_action = logic->system->first_action;
    QD_EACH (reader, &logic->readers, changed) {
        if (*reader >= first_action)
            qd_ordered_set_add(&logic->agenda, *reader);
        else if (*reader >= logic->system->state_count)
            make_stale(logic, *reader);
        else if (mark(&logic->node_marks[*reader], LISTED))
            append(&logic->bent, *reader);
    }
}

/* A stale algebraic node has told its readers already, and none of them has run since. */
static void tell_indirect_readers(qd_logic *logic) {
    while (logic->unvisited.count > 0)
        tell_direct_readers(logic, take_last(&logic->unvisited));
}

QD_INLINE void tell_readers(qd_logic *logic, qd_slot changed) {
    tell_direct_readers(logic, changed);
    if (logic->unvisited.count > 0)
        tell_indirect_readers(logic);
}

/* A leaf is read once an event, so that it keeps what reinit gives it. */
static void fetch(qd_logic *logic, qd_slot leaf) {
    if (!mark(&logic->slot_marks[leaf], FETCHED))
        return;
    append(&logic->fetched, leaf);
    if (logic->has_begun)
        qd_plant_read(logic->plant, logic->now, &leaf, 1);
}

static void note_change(qd_logic *logic, qd_slot slot, double before) {
    if (mark(&logic->slot_marks[slot], CHANGED))
        logic->changes[logic->change_count++] = (qd_change){slot, before};
}

bool qd_logic_ignores(const qd_logic *logic, qd_slot slot, double value) {
    return logic->slot_marks[slot] & (value != 0 ? IDLE_IF_TRUE : IDLE_IF_FALSE);
}

QD_INLINE void assign(qd_logic *logic, qd_slot slot, double value) {
    if (logic->values[slot] == value)
        return;
    note_change(logic, slot, logic->values[slot]);
    logic->values[slot] = value;
    if (logic->previous[slot] && mark(&logic->slot_marks[slot], CHANGED_IN_PASS))
        append(&logic->changed_in_pass, slot);
    if (!qd_logic_ignores(logic, slot, value))
        tell_readers(logic, slot);
}

static void evaluate_closure(qd_logic *logic, const qd_closure *closure) {
    for (uint32_t i = 0; i < closure->leaf_count; i++)
        fetch(logic, closure->leaves[i]);
    for (uint32_t i = 0; i < closure->node_count; i++)
        unmark(&logic->node_marks[closure->nodes[i]], STALE);
    if (closure->node_count > 0)
        qd_evaluate_closure(&logic->plant->evaluator, &logic->plant->frame, closure, logic->now);
}

static void fetch_operands(qd_logic *logic, uint32_t node) {
    qd_closure closure = qd_closure_of(&logic->plant->evaluator, node);
    evaluate_closure(logic, &closure);
}

static void submit(qd_logic *logic, qd_slot slot, double value) {
    logic->submissions[slot] = value;
    if (mark(&logic->slot_marks[slot], SUBMITTED))
        append(&logic->submitted, slot);
}

static void place(qd_logic *logic, qd_slot leaf, double value) {
    fetch(logic, leaf);
    assign(logic, leaf, value);
    if (mark(&logic->slot_marks[leaf], PLACED))
        tell_readers(logic, leaf);
}

QD_INLINE void commit_submissions(qd_logic *logic) {
    for (uint32_t i = 0; i < logic->submitted.count; i++) {
        qd_slot slot = logic->submitted.items[i];
        unmark(&logic->slot_marks[slot], SUBMITTED);
        if (slot < logic->system->leaves_end)
            place(logic, slot, logic->submissions[slot]);
        else
            assign(logic, slot, logic->submissions[slot]);
    }
    logic->submitted.count = 0;
}

static void raise_pulse(qd_logic *logic, qd_slot pulse) {
    if (logic->values[pulse] != 0)
        return;
    logic->values[pulse] = 1;
    append(&logic->pulses, pulse);
    tell_readers(logic, pulse);
    logic->has_acted = true;
}

static void reinit(qd_logic *logic, uint32_t node, qd_slot state, double value) {
    if (logic->slot_marks[state] & SUBMITTED && logic->submissions[state] != value &&
        !logic->has_committed)
        qd_plant_stop(logic->plant, logic->now, node,
                      "two reinits give %s different values at once, and neither prevails",
                      qd_plant_node_name(logic->plant, node).text);
    submit(logic, state, value);
}

/* Gives `*kept` a message with its fields filled, unless it has one. */
static void speak(qd_logic *logic, uint32_t message, const char **kept) {
    qd_error room;
    if (!*kept) {
        qd_fill_message(logic->system->messages[message], logic->quotes, room.message,
                        sizeof room.message);
        *kept = qd_arena_text(&logic->plant->arena, room.message, strlen(room.message));
    }
    if (!*kept)
        qd_coordinator_fail(logic->plant->coordinator, QD_NO_MEMORY, "out of memory");
    memset(logic->quotes, 0, sizeof logic->quotes);
}

static void fail_assertion(qd_logic *logic, uint32_t node, uint32_t message) {
    const char *text = NULL;
    speak(logic, message, &text);
    if (text)
        qd_plant_stop(logic->plant, logic->now, node, "an assertion failed: %s", text);
}

static void terminate(qd_logic *logic, uint32_t message) {
    speak(logic, message, &logic->plant->farewell);
    if (logic->system->terminal != QD_NONE)
        submit(logic, logic->system->terminal, 1);
}

static bool reads_placed_leaf(const qd_logic *logic, uint32_t node) {
    qd_closure closure = qd_closure_of(&logic->plant->evaluator, node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        if (logic->slot_marks[closure.leaves[i]] & PLACED)
            return true;
    return false;
}

/* The roles that give no discrete variable a value. */
static void run_statement(qd_logic *logic, uint32_t node, qd_role role, double value) {
    qd_slot target = logic->system->nodes[node].target;
    if (role == QD_REINIT) {
        reinit(logic, node, target, value);
    } else if (role == QD_COMMIT) {
        commit_submissions(logic);
        logic->has_committed = true;
    } else if (role == QD_ASSERT && value == 0) {
        fail_assertion(logic, node, target);
    } else if (role == QD_WARN && value == 0) {
        speak(logic, target, &logic->plant->warning);
    } else if (role == QD_TERMINATE && value != 0) {
        terminate(logic, target);
    } else if (role == QD_QUOTE && value != 0) {
        logic->quotes[target] = value;
    }
}

/* Returns false if the run has stopped. */
QD_INLINE bool run_action(qd_logic *logic, uint32_t node) {
    const qd_system *system = logic->system;
    qd_plant *plant = logic->plant;
    const qd_shape *shape = qd_shape_of(system, node);
    if (shape->guarded && logic->values[qd_operands_of(system, node)[shape->continuous_end]] == 0)
        return true;
    if (shape->continuous_end > 0)
        fetch_operands(logic, node);
    qd_slot target = system->nodes[node].target;
    double value = qd_evaluate_alone(&plant->evaluator, &plant->frame, node, logic->now);
    qd_role role = shape->role;
    if (!isfinite(value) && (isnan(value) || role >= QD_FLOOR) && role != QD_QUOTE) {
        qd_plant_stop_undefined(plant, logic->now, node, qd_plant_node_name(plant, node));
        return false;
    }
    if (role == QD_ASSIGN) {
        logic->has_acted |= logic->values[target] != value;
        assign(logic, target, value);
    } else if (role == QD_PULSE) {
        if (value != 0)
            raise_pulse(logic, target);
    } else if (qd_is_condition(role)) {
        bool is_placed = shape->continuous_end > 0 && reads_placed_leaf(logic, node);
        assign(logic, target,
               qd_watchers_judge(plant->watchers, node, logic->now, value, is_placed));
    } else {
        run_statement(logic, node, role, value);
        return !plant->coordinator->halted;
    }
    return true;
}

static void take_snapshots(qd_logic *logic) {
    for (uint32_t i = 0; i < logic->snapshots.count; i++) {
        const qd_memory *memory = &logic->system->memories[logic->snapshots.items[i]];
        qd_closure closure = qd_closure_of_slots(&logic->plant->evaluator, &memory->current, 1);
        evaluate_closure(logic, &closure);
        assign(logic, memory->previous, logic->values[memory->current]);
    }
}

static bool run_pass(qd_logic *logic, uint32_t first) {
    for (uint32_t node = first; node != QD_END_OF_SET;
         node = qd_ordered_set_next(&logic->agenda, node)) {
        qd_ordered_set_remove(&logic->agenda, node);
        if (!run_action(logic, node))
            return false;
    }
    return true;
}

static void end_pass(qd_logic *logic) {
    logic->has_committed = false;
    while (logic->pulses.count > 0)
        logic->values[take_last(&logic->pulses)] = 0;
    while (logic->changed_in_pass.count > 0) {
        qd_slot slot = take_last(&logic->changed_in_pass);
        unmark(&logic->slot_marks[slot], CHANGED_IN_PASS);
        qd_slot previous = logic->previous[slot];
        if (qd_row_length(&logic->readers, previous) > 0 || logic->previous[previous])
            assign(logic, previous, logic->values[slot]);
        else
            logic->values[previous] = logic->values[slot];
    }
    while (logic->ticks.count > 0) {
        qd_slot tick = take_last(&logic->ticks);
        unmark(&logic->slot_marks[tick], TICKING);
        assign(logic, tick, 0);
    }
    commit_submissions(logic);
    if (logic->snapshots.count > 0)
        take_snapshots(logic);
}

static void iterate(qd_logic *logic) {
    qd_plant *plant = logic->plant;
    uint64_t actions = logic->system->node_count - logic->system->first_action;
    for (uint32_t i = 0; i < logic->change_count; i++) {
        fetch(logic, logic->changes[i].slot);
        logic->values[logic->changes[i].slot] = logic->changes[i].before;
    }
    for (uint32_t i = 0; i < logic->jumped.count; i++)
        fetch(logic, logic->jumped.items[i]);
    if (logic->snapshots.count > 0)
        take_snapshots(logic);
    commit_submissions(logic);
    uint32_t first = qd_ordered_set_least(&logic->agenda);
    uint64_t passes_left = SPARE_PASSES + PASSES_PER_ACTION * actions;
    do {
        if (first != QD_END_OF_SET && passes_left-- == 0)
            qd_plant_stop(plant, logic->now, first,
                          "the event never settles: its equations keep flipping each other "
                          "(chattering in zero time), among them that of %s",
                          qd_plant_node_name(plant, first).text);
        if (plant->coordinator->halted || !run_pass(logic, first))
            return;
        end_pass(logic);
        first = qd_ordered_set_least(&logic->agenda);
    } while (first != QD_END_OF_SET || logic->changed_in_pass.count > 0);
}

/* Drops what has returned to its old value, and lists the leaves among the rest. */
static void settle_changes(qd_logic *logic) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < logic->change_count; i++) {
        qd_change change = logic->changes[i];
        unmark(&logic->slot_marks[change.slot], CHANGED);
        if (logic->values[change.slot] == change.before)
            continue;
        logic->changes[i] = logic->changes[kept];
        logic->changes[kept++] = change;
        logic->has_reset |= change.slot < logic->system->leaves_end;
        if (change.slot < logic->system->leaves_end &&
            mark(&logic->slot_marks[change.slot], RESTARTS))
            append(&logic->jumped, change.slot);
    }
    logic->undone_count = logic->change_count - kept;
    logic->change_count = kept;
}

static void announce(qd_logic *logic) {
    qd_plant *plant = logic->plant;
    qd_disturbance disturbance = {logic->jumped.items, logic->bent.items, logic->jumped.count,
                                  logic->bent.count};
    bool disturbs = disturbance.jumped_count + disturbance.bent_count > 0;
    for (qd_integrator *it = plant->integrators; it && disturbs; it = it->next)
        if (it->is_active)
            it->type->disturb(it, logic->now, &disturbance);
    qd_watchers_note_event(plant->watchers, logic->now, logic->has_reset,
                           disturbance.bent_count > 0);
    plant->events += disturbs || logic->has_acted;

    qd_event event = {logic->now,          logic->changes,     logic->stale.items,
                      logic->change_count, logic->stale.count, logic->undone_count};
    for (qd_listener *listener = plant->listeners; listener; listener = listener->next)
        if (listener->event)
            listener->event(listener, &event);
}

/* An event that stops the run leaves the values from before it, and not half of those after. */
static void undo_changes(qd_logic *logic) {
    for (uint32_t i = 0; i < logic->change_count; i++)
        logic->values[logic->changes[i].slot] = logic->changes[i].before;
}

static void forget(list *items, uint16_t *marks) {
    while (items->count > 0)
        marks[take_last(items)] = 0;
}

static void run_event(qd_population *population, const uint32_t *members, uint32_t count,
                      double now) {
    (void)members, (void)count;
    qd_logic *logic = (qd_logic *)population;
    logic->now = now;
    iterate(logic);
    settle_changes(logic);
    if (population->coordinator->halted)
        undo_changes(logic);
    else
        announce(logic);
    population->coordinator->halted |= logic->plant->farewell != NULL;

    forget(&logic->fetched, logic->slot_marks);
    forget(&logic->stale, logic->node_marks);
    forget(&logic->bent, logic->node_marks);
    logic->change_count = logic->jumped.count = 0;
    logic->has_acted = logic->has_reset = false;
    logic->has_begun = true;
}

void qd_logic_submit(qd_logic *logic, qd_slot slot, double value) {
    submit(logic, slot, value);
    qd_activate(&logic->population, 0);
}

bool qd_logic_submit_tick(qd_logic *logic, qd_slot tick) {
    bool is_new = mark(&logic->slot_marks[tick], TICKING);
    if (is_new)
        append(&logic->ticks, tick);
    qd_logic_submit(logic, tick, 1);
    return is_new;
}

void qd_logic_submit_jump(qd_logic *logic, qd_slot input, double before, double after) {
    note_change(logic, input, before);
    qd_logic_submit(logic, input, after);
}

void qd_logic_submit_restart(qd_logic *logic, qd_slot leaf) {
    if (leaf < logic->system->state_count && mark(&logic->slot_marks[leaf], RESTARTS))
        append(&logic->jumped, leaf);
}

/* A pulse marks an edge, and a memory that catches up with its variable makes none. */
static bool ends_an_edge(const qd_logic *logic, uint32_t node, qd_slot operand) {
    const qd_shape *shape = qd_shape_of(logic->system, node);
    if (shape->role != QD_PULSE || logic->previous[operand])
        return false;
    for (uint32_t k = shape->continuous_end; k < shape->discrete_end; k++)
        if (operand > 0 && logic->previous[qd_operands_of(logic->system, node)[k]] == operand)
            return true;
    return false;
}

/* Integrators know best what a leaf's jump means for derivatives, so those are left out. */
static void add_readings(qd_logic *logic, uint32_t node) {
    const qd_shape *shape = qd_shape_of(logic->system, node);
    const qd_slot *operands = qd_operands_of(logic->system, node);
    uint32_t first = shape->role == QD_DERIVATIVE ? shape->leaves_end : 0;
    if (shape->guarded)
        qd_rows_add(&logic->readers, operands[shape->continuous_end], node);
    else
        for (uint32_t k = first; k < shape->discrete_end; k++)
            if (!ends_an_edge(logic, node, operands[k]))
                qd_rows_add(&logic->readers, operands[k], node);
}

static void allocate(qd_logic *logic, qd_arena *arena) {
    const qd_system *system = logic->system;
    qd_slot slots = system->discrete_end;
    uint32_t actions = system->node_count - system->first_action;
    logic->agenda = qd_ordered_set_make(system->node_count, arena);
    logic->previous = QD_NEW(arena, qd_slot, slots);
    logic->slot_marks = QD_NEW(arena, uint16_t, slots);
    logic->node_marks = QD_NEW(arena, uint16_t, system->node_count);
    logic->submissions = QD_NEW(arena, double, slots);
    logic->changes = QD_NEW(arena, qd_change, slots);
    const struct {
        list *list;
        uint32_t room;
    } rooms[] = {
        {&logic->snapshots, system->memory_count},
        {&logic->submitted, slots},
        {&logic->ticks, slots - system->continuous_end},
        {&logic->pulses, actions},
        {&logic->fetched, system->leaves_end},
        {&logic->changed_in_pass, system->memory_count},
        {&logic->stale, system->first_action - system->state_count},
        {&logic->bent, system->state_count},
        {&logic->jumped, system->leaves_end},
        {&logic->unvisited, system->continuous_end - system->leaves_end + 1},
    };
    for (size_t i = 0; i < QD_COUNT(rooms); i++)
        rooms[i].list->items = QD_NEW(arena, uint32_t, rooms[i].room);
}

static void index_readers(qd_logic *logic, qd_arena *arena) {
    const qd_system *system = logic->system;
    for (uint32_t i = 0; i < system->memory_count; i++) {
        if (system->memories[i].current < system->continuous_end)
            append(&logic->snapshots, i);
        else
            logic->previous[system->memories[i].current] = system->memories[i].previous;
    }
    for (qd_rows_begin(&logic->readers, system->discrete_end, arena);
         qd_rows_pass(&logic->readers, arena);)
        for (uint32_t node = 0; node < system->node_count; node++)
            add_readings(logic, node);
}

/* Whether a node is a pulse on just this condition, which stays down if that takes `value`. */
static bool stays_down(qd_logic *logic, uint32_t node, qd_slot condition, double value) {
    const qd_shape *shape = qd_shape_of(logic->system, node);
    const qd_slot *operands = qd_operands_of(logic->system, node);
    qd_slot previous = logic->previous[condition];
    if (shape->role != QD_PULSE || shape->form == QD_OPAQUE || shape->reads_time ||
        shape->operand_count != 2 || !previous ||
        (operands[0] != previous && operands[1] != previous))
        return false;
    double *values = logic->values, kept[2] = {values[condition], values[previous]}, raised = 0;
    values[condition] = value;
    for (int before = 0; before <= 1; before++) {
        values[previous] = before;
        raised += qd_evaluate_alone(&logic->plant->evaluator, &logic->plant->frame, node, 0) != 0;
    }
    values[condition] = kept[0];
    values[previous] = kept[1];
    return raised == 0;
}

static void find_idle_changes(qd_logic *logic) {
    const qd_system *system = logic->system;
    for (uint32_t node = system->first_action; node < system->node_count; node++) {
        qd_role role = qd_shape_of(system, node)->role;
        qd_slot condition = system->nodes[node].target;
        for (int value = 0; value <= 1 && (role == QD_POSITIVE || role == QD_NON_NEGATIVE);
             value++) {
            bool is_idle = qd_row_length(&logic->readers, condition) > 0;
            QD_EACH (reader, &logic->readers, condition)
                is_idle = is_idle && stays_down(logic, *reader, condition, value);
            logic->slot_marks[condition] |= is_idle ? IDLE_IF_FALSE << value : 0;
        }
    }
}

/* The first event ends the initialization and checks every assertion. */
static void prepare_first_event(qd_logic *logic) {
    const qd_system *system = logic->system;
    for (uint32_t i = 0; i < system->memory_count; i++) {
        qd_memory memory = system->memories[i];
        if (memory.current >= system->continuous_end)
            submit(logic, memory.previous, logic->values[memory.current]);
    }
    for (uint32_t node = system->first_action; node < system->node_count; node++)
        if (qd_shape_of(system, node)->role >= QD_ASSERT)
            qd_ordered_set_add(&logic->agenda, node);
    if (system->initial != QD_NONE)
        submit(logic, system->initial, 0);
    qd_schedule(&logic->population, 0, 0);
}

static void archive_state(qd_population *population, qd_archive *archive) {
    qd_logic *logic = (qd_logic *)population;
    QD_ARCHIVE(archive, logic->has_begun);
    QD_ARCHIVE_ITEMS(archive, logic->slot_marks, logic->system->discrete_end);
    QD_ARCHIVE_ITEMS(archive, logic->node_marks, logic->system->node_count);
    QD_ARCHIVE(archive, logic->submitted.count);
    QD_ARCHIVE_ITEMS(archive, logic->submitted.items, logic->submitted.count);
    /* Between cycles only the first event has actions waiting, and a new plant has those. */
    while (logic->has_begun && qd_ordered_set_take(&logic->agenda) != QD_END_OF_SET) {
    }
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    (void)member;
    (void)snprintf(name, capacity, "the events of %s",
                   ((const qd_logic *)population)->system->name);
}

qd_status qd_logic_start(qd_plant *plant) {
    static const qd_population_type type = {.stage = QD_LOGIC_STAGE,
                                            .transition = run_event,
                                            .describe = describe,
                                            .archive = archive_state};
    qd_logic *logic = plant->logic = QD_NEW(&plant->arena, qd_logic, 1);
    if (!logic)
        return qd_plant_check_memory(plant);
    *logic = (qd_logic){.plant = plant, .system = plant->system, .values = plant->frame.values};
    allocate(logic, &plant->arena);
    QD_TRY(qd_plant_check_memory(plant));
    index_readers(logic, &plant->arena);
    QD_TRY(qd_plant_populate(plant, &logic->population, &type, 1));
    find_idle_changes(logic);
    prepare_first_event(logic);
    return QD_OK;
}
