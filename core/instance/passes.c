#include "instance/passes.h"

#include "instance/domain.h"
#include "instance/iteration_state.h"
#include "instance/judgement.h"
#include "instance/jumps.h"
#include "instance/short_circuit.h"
#include "instance/state_events.h"
#include "instance/time_conditions.h"
#include "instance/zeno.h"
#include "math/polynomial.h"

#include <assert.h>
#include <math.h>
#include <string.h>

/* An event may ripple through every action in turn, one a pass, and back a few times, and still
 * settle. A counter that an event runs up gets the spare passes. */
enum {
    SPARE_PASSES = 10000,
    PASSES_PER_ACTION = 4,
    MANY_ACTIONS = 16 /* under one guard, so that a second walk through them pays */
};

static void forget(list *items, uint16_t *marks) {
    while (!is_empty(items))
        marks[take_last(items)] = 0;
}

static void make_stale(qd_iteration *iteration, uint32_t algebraic) {
    assert(algebraic >= iteration->system->state_count &&
           algebraic < iteration->system->first_action);
    uint16_t *marks = &iteration->node_marks[algebraic];
    if (!mark(marks, STALE))
        return;
    if (mark(marks, LISTED))
        append(&iteration->stale, algebraic);
    for (uint32_t k = 0; k < qd_shape_of(iteration->system, algebraic)->results; k++)
        append(&iteration->unvisited, iteration->system->nodes[algebraic].target + k);
}

QD_INLINE void tell_direct_readers(qd_iteration *iteration, qd_slot changed) {
    const uint32_t first_action = iteration->system->first_action;
    QD_EACH (reader, &iteration->readers, changed) {
        if (*reader >= first_action)
            qd_ordered_set_add(&iteration->agenda, *reader);
        else if (*reader >= iteration->system->state_count)
            make_stale(iteration, *reader);
        else if (mark(&iteration->node_marks[*reader], LISTED))
            append(&iteration->discontinuous, *reader);
    }
}

/* A stale algebraic node has told its readers already, and none of them has run since. */
static void tell_indirect_readers(qd_iteration *iteration) {
    while (!is_empty(&iteration->unvisited))
        tell_direct_readers(iteration, take_last(&iteration->unvisited));
}

QD_INLINE void tell_readers(qd_iteration *iteration, qd_slot changed) {
    tell_direct_readers(iteration, changed);
    if (!is_empty(&iteration->unvisited))
        tell_indirect_readers(iteration);
}

/* A leaf is read once an event, so that it keeps what reinit gives it. */
static void fetch(qd_iteration *iteration, qd_slot leaf) {
    if (!mark(&iteration->slot_marks[leaf], FETCHED))
        return;
    append(&iteration->fetched, leaf);
    if (iteration->has_begun)
        qd_instance_read(iteration->instance, iteration->now, &leaf, 1);
}

/* The same for all the states that a `when` is about to reset, such as the targets of a spike.
 * Reading them in one go lets their misses and their arithmetic overlap. */
static void fetch_targets(qd_iteration *iteration, qd_slot pulse) {
    const qd_slot *first = iteration->fetched.end;
    QD_EACH (reader, &iteration->readers, pulse) {
        const qd_node *action = &iteration->system->nodes[*reader];
        if (iteration->recipes[action->shape].role == QD_REINIT &&
            mark(&iteration->slot_marks[action->target], FETCHED))
            append(&iteration->fetched, action->target);
    }
    qd_instance_read(iteration->instance, iteration->now, first,
                     (uint32_t)(iteration->fetched.end - first));
}

QD_INLINE void raise_pulse(qd_iteration *iteration, qd_slot pulse) {
    if (iteration->values[pulse] != 0)
        return;
    iteration->values[pulse] = 1;
    unmark(&iteration->slot_marks[pulse], HAS_YET_TO_FIRE);
    append(&iteration->pulses, pulse);
    if (qd_row_length(&iteration->readers, pulse) >= MANY_ACTIONS && iteration->has_begun)
        fetch_targets(iteration, pulse);
    tell_readers(iteration, pulse);
    iteration->has_acted = true;
}

/* Spares the pulse an action. Its readers come after the condition, so none can tell. */
QD_INLINE void set_own_pulse(qd_iteration *iteration, qd_slot condition, double value) {
    qd_slot pulse = iteration->system->nodes[own_pulse_of(iteration, condition)].target;
    if (!is_ignored(iteration, condition, value) &&
        iteration->values[iteration->previous[condition]] != value)
        raise_pulse(iteration, pulse);
    else
        iteration->values[pulse] = 0;
}

/* Returns whether the value is new. */
QD_INLINE bool assign(qd_iteration *iteration, qd_slot slot, double value) {
    double before = iteration->values[slot];
    if (before == value)
        return false;
    unsigned marks = iteration->slot_marks[slot];
    iteration->values[slot] = value;
    iteration->slot_marks[slot] = (uint16_t)((marks | CHANGED) & ~(unsigned)IS_REMEMBERED);
    if (!(marks & CHANGED))
        *iteration->changes_end++ = (qd_change){slot, before};
    if (marks & IS_REMEMBERED)
        append(&iteration->changed_in_pass, slot);
    if (marks & HAS_OWN_PULSE)
        set_own_pulse(iteration, slot, value);
    else if (!(marks & idle_mark(value)))
        tell_readers(iteration, slot);
    return true;
}

static void evaluate_closure(qd_iteration *iteration, const qd_closure *closure) {
    for (uint32_t i = 0; i < closure->leaf_count; i++)
        fetch(iteration, closure->leaves[i]);
    for (uint32_t i = 0; i < closure->node_count; i++)
        unmark(&iteration->node_marks[closure->nodes[i]], STALE);
    if (closure->node_count > 0)
        qd_evaluate_closure(&iteration->instance->evaluator, &iteration->instance->frame, closure,
                            iteration->now);
}

static void fetch_operands(qd_iteration *iteration, uint32_t node) {
    qd_closure closure = qd_closure_of(&iteration->instance->evaluator, node);
    evaluate_closure(iteration, &closure);
}

static void place(qd_iteration *iteration, qd_slot leaf, double value) {
    fetch(iteration, leaf);
    assign(iteration, leaf, value);
    if (mark(&iteration->slot_marks[leaf], PLACED))
        tell_readers(iteration, leaf);
}

QD_INLINE void commit_submissions(qd_iteration *iteration) {
    for (const qd_slot *it = iteration->submitted.items; it < iteration->submitted.end; it++) {
        qd_slot slot = *it;
        unmark(&iteration->slot_marks[slot], SUBMITTED);
        if (slot < iteration->system->leaves_end)
            place(iteration, slot, iteration->submissions[slot]);
        else
            assign(iteration, slot, iteration->submissions[slot]);
    }
    iteration->submitted.end = iteration->submitted.items;
}

static void reinit(qd_iteration *iteration, uint32_t node, qd_slot state, double value) {
    assert(state < iteration->system->state_count);
    if (iteration->slot_marks[state] & SUBMITTED && iteration->submissions[state] != value &&
        !iteration->has_committed)
        qd_instance_stop(iteration->instance, iteration->now, node,
                         "two reinits give %s different values at once, and neither prevails",
                         qd_instance_node_name(iteration->instance, node).text);
    submit(iteration, state, value);
}

/* Gives `*kept` a message with its fields filled, unless it has one. */
static void speak(qd_iteration *iteration, uint32_t message, const char **kept) {
    qd_error room;
    if (!*kept) {
        qd_fill_message(iteration->system->messages[message], iteration->quotes, room.message,
                        sizeof room.message);
        *kept = qd_arena_text(&iteration->instance->arena, room.message, strlen(room.message));
    }
    if (!*kept)
        qd_coordinator_fail(iteration->instance->coordinator, QD_NO_MEMORY, "out of memory");
    memset(iteration->quotes, 0, sizeof iteration->quotes);
}

/* The first variable that a node reads, if need be through `depth` nodes without a name, such as
 * its relations. Empty if there is none. */
static qd_name first_variable_read(const qd_system *system, uint32_t node, int depth) {
    qd_name name = {""};
    for (uint32_t k = 0; k < qd_shape_of(system, node)->operand_count && !name.text[0]; k++) {
        qd_slot slot = qd_operands_of(system, node)[k];
        name = qd_slot_name(system, slot);
        for (uint32_t from = 0; from < system->node_count && depth > 0 && !name.text[0]; from++)
            if (system->nodes[from].target == slot && qd_shape_of(system, from)->role <= QD_ASSIGN)
                name = first_variable_read(system, from, depth - 1);
    }
    return name;
}

/* Components and elements share their place in the text, so a variable tells which has failed. */
static void fail_assertion(qd_iteration *iteration, uint32_t node, uint32_t message) {
    const char *text = NULL;
    speak(iteration, message, &text);
    const int depth = 2; /* a Boolean formula, and a relation in it */
    qd_name read = first_variable_read(iteration->system, node, depth);
    bool is_one_of_many = strpbrk(read.text, ".[") != NULL;
    if (text)
        qd_instance_stop(iteration->instance, iteration->now, node, "%s%san assertion failed: %s",
                         is_one_of_many ? read.text : "", is_one_of_many ? ": " : "", text);
}

static void terminate(qd_iteration *iteration, uint32_t message) {
    speak(iteration, message, &iteration->instance->farewell);
    if (iteration->system->terminal != QD_NONE)
        submit(iteration, iteration->system->terminal, 1);
}

static bool reads_placed_leaf(const qd_iteration *iteration, uint32_t node) {
    qd_closure closure = qd_closure_of(&iteration->instance->evaluator, node);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        if (iteration->slot_marks[closure.leaves[i]] & PLACED)
            return true;
    return false;
}

/* The roles that give no discrete variable a value. */
static void run_statement(qd_iteration *iteration, uint32_t node, qd_role role, double value) {
    qd_slot target = iteration->system->nodes[node].target;
    if (role == QD_REINIT) {
        reinit(iteration, node, target, value);
    } else if (role == QD_COMMIT) {
        commit_submissions(iteration);
        iteration->has_committed = true;
    } else if (role == QD_ASSERT && value == 0) {
        fail_assertion(iteration, node, target);
    } else if (role == QD_WARN && value == 0) {
        speak(iteration, target, &iteration->instance->warning);
    } else if (role == QD_TERMINATE && value != 0) {
        terminate(iteration, target);
    } else if (role == QD_QUOTE && value != 0) {
        iteration->quotes[target] = value;
    }
}

/* Returns false if the run has stopped. */
QD_INLINE bool run_action(qd_iteration *iteration, uint32_t node) {
    qd_instance *instance = iteration->instance;
    const qd_node *action = &iteration->system->nodes[node];
    const qd_slot *operands = iteration->system->operands + action->operands;
    const recipe *how = &iteration->recipes[action->shape];
    if (how->guard != QD_NONE && iteration->values[operands[how->guard]] == 0)
        return true;
    qd_role role = how->role;
    if (role == QD_PROJECT) {
        if (mark(&iteration->node_marks[node], LISTED))
            append(&iteration->projections, node);
        return true;
    }
    if (how->reads_continuous)
        fetch_operands(iteration, node);
    if (qd_is_condition(role) && (iteration->node_marks[node] & IS_TIME_CONDITION)) {
        assign(iteration, action->target,
               qd_time_conditions_judge(instance->time_conditions, node, iteration->now));
        return !instance->coordinator->halted;
    }
    double value;
    how->value(how->kernel, &instance->frame, operands, iteration->now, &value);
    if (isnan(value) && how->reads_continuous)
        value = qd_value_at_edge(instance, node, &(double){iteration->now}, QD_FULL_REACH);
    if (!isfinite(value) && (isnan(value) || role >= QD_FLOOR) && role != QD_QUOTE) {
        qd_instance_stop_undefined(instance, iteration->now, node,
                                   qd_instance_node_name(instance, node));
        return false;
    }
    if (role == QD_ASSIGN) {
        if (assign(iteration, action->target, value))
            iteration->has_acted = true;
    } else if (role == QD_PULSE) {
        if (value != 0)
            raise_pulse(iteration, action->target);
    } else if (qd_is_condition(role)) {
        bool is_placed = how->reads_continuous && reads_placed_leaf(iteration, node);
        assign(
            iteration, action->target,
            qd_state_events_judge(instance->state_events, node, iteration->now, value, is_placed));
    } else {
        run_statement(iteration, node, role, value);
        return !instance->coordinator->halted;
    }
    return true;
}

/* The values are submitted, so that each is computed from the memories as the pass has seen them.
 */
static void take_snapshots(qd_iteration *iteration) {
    for (const uint32_t *index = iteration->snapshots.items; index < iteration->snapshots.end;
         index++) {
        const qd_memory *memory = &iteration->system->memories[*index];
        qd_closure closure =
            qd_closure_of_slots(&iteration->instance->evaluator, &memory->current, 1);
        evaluate_closure(iteration, &closure);
        submit(iteration, memory->previous, iteration->values[memory->current]);
    }
}

/* Returns false, having stopped the run, if there have been too many. */
static bool count_pass(qd_iteration *iteration, uint32_t node) {
    if (iteration->passes_left-- > 0)
        return true;
    qd_instance_stop(iteration->instance, iteration->now, node,
                     "the event never settles: its equations keep flipping each other "
                     "(chattering in zero time), among them that of %s",
                     qd_instance_node_name(iteration->instance, node).text);
    return false;
}

/* In a mixed system it is always the first waiting action that runs. That is Murty's rule (Opsearch
 * 11, 1974), which finds the one consistent setting of any passive network. So neither pre() nor a
 * `when` sees a setting on the way there. */
static bool run_pass(qd_iteration *iteration, uint32_t first) {
    const qd_system *system = iteration->system;
    qd_scan scan = qd_scan_from(&iteration->agenda, first);
    for (uint32_t node = 0, last = 0; qd_scan_take(&iteration->agenda, &scan, &node); last = node) {
        if (!run_action(iteration, node))
            return false;
        if (!iteration->mixed_starts || !iteration->recipes[system->nodes[node].shape].is_mixed)
            continue;
        if (node <= last && !count_pass(iteration, node))
            return false;
        scan =
            qd_scan_from(&iteration->agenda, iteration->mixed_starts[node - system->first_action]);
    }
    return true;
}

static void end_pass(qd_iteration *iteration) {
    iteration->has_committed = false;
    if (!is_empty(&iteration->snapshots))
        take_snapshots(iteration);
    while (!is_empty(&iteration->pulses))
        iteration->values[take_last(&iteration->pulses)] = 0;
    while (!is_empty(&iteration->changed_in_pass)) {
        qd_slot slot = take_last(&iteration->changed_in_pass);
        mark(&iteration->slot_marks[slot], IS_REMEMBERED);
        if (iteration->slot_marks[slot] & HAS_SILENT_MEMORY)
            iteration->values[iteration->previous[slot]] = iteration->values[slot];
        else
            assign(iteration, iteration->previous[slot], iteration->values[slot]);
    }
    while (!is_empty(&iteration->ticks)) {
        qd_slot tick = take_last(&iteration->ticks);
        unmark(&iteration->slot_marks[tick], TICKING);
        assign(iteration, tick, 0);
    }
    commit_submissions(iteration);
}

/* ---- Constraints ---- */

/* Evaluates what some nodes of instance->constraints read, and checks the loops among them. */
static void evaluate_constraints(qd_iteration *iteration, const uint32_t *nodes, uint32_t count) {
    qd_instance *instance = iteration->instance;
    qd_closure closure = qd_closure_of_nodes(&instance->evaluator, nodes, count);
    evaluate_closure(iteration, &closure);
    for (uint32_t i = 0; i < count && !instance->coordinator->halted; i++)
        if (qd_shape_of(iteration->system, nodes[i])->may_be_singular)
            qd_check_short_circuit(instance, nodes[i], iteration->now);
}

/* Moves the states that some of those nodes project. One that hardly moves is spared a restart of
 * its integrator, unless the move `must_show`. Returns whether any move shows. */
static bool project(qd_iteration *iteration, const uint32_t *nodes, uint32_t count,
                    bool must_show) {
    const double negligible = 1e-3; /* of a quantum */
    qd_instance *instance = iteration->instance;
    const qd_system *system = iteration->system;
    evaluate_constraints(iteration, nodes, count);
    for (uint32_t i = 0; i < count; i++)
        if (qd_shape_of(system, nodes[i])->role == QD_PROJECT)
            fetch(iteration, system->nodes[nodes[i]].target);
    qd_find_projections(instance, nodes, count, iteration->now);
    bool shows = false;
    for (uint32_t i = 0; i < count && !instance->coordinator->halted; i++) {
        qd_slot state = system->nodes[nodes[i]].target;
        if (qd_shape_of(system, nodes[i])->role != QD_PROJECT || isnan(instance->projected[i]))
            continue;
        double value = instance->projected[i];
        double least = negligible * qd_instance_quantum(instance, state, value) +
                       QD_COMPUTED_ERROR * fabs(value);
        if (must_show || fabs(value - iteration->values[state]) > least)
            shows |= assign(iteration, state, value);
        else
            iteration->values[state] = value;
    }
    return shows;
}

/* What has drifted since the last event must not pass for an impulse in this one. */
static void project_all(qd_iteration *iteration) {
    qd_instance *instance = iteration->instance;
    iteration->must_project = false;
    project(iteration, instance->constraints, instance->constraint_count, false);
}

/* That is for the settled event only: a setting that the switches have merely passed through makes
 * no state jump. Returns whether the event goes on. */
static bool project_settled(qd_iteration *iteration, bool must_show) {
    list *nodes = &iteration->projections;
    for (const uint32_t *node = iteration->stale.items; node < iteration->stale.end; node++)
        if (qd_shape_of(iteration->system, *node)->may_be_singular)
            evaluate_constraints(iteration, node, 1);
    bool shows = project(iteration, nodes->items, length_of(nodes), must_show);
    forget(nodes, iteration->node_marks);
    return shows;
}

/* ---- An event ---- */

/* A change that was spared an event belongs to one that comes at the same time after all. If the
 * first pass takes it back, as by moving a threshold, there has been no edge. */
static void recall_spared(qd_iteration *iteration) {
    forget_old_spared(iteration, iteration->now);
    while (!is_empty(&iteration->spared)) {
        qd_slot slot = take_last(&iteration->spared);
        if (iteration->slot_marks[slot] & SUBMITTED)
            continue;
        iteration->values[iteration->previous[slot]] = iteration->values[slot] == 0;
        unmark(&iteration->slot_marks[slot], IS_REMEMBERED);
        append(&iteration->changed_in_pass, slot);
    }
}

/* Returns whether it has, or else the run has stopped. */
static bool settle(qd_iteration *iteration) {
    uint32_t first = qd_ordered_set_least(&iteration->agenda);
    do {
        if (iteration->instance->coordinator->halted ||
            (first != QD_END_OF_SET &&
             !(count_pass(iteration, first) && run_pass(iteration, first))))
            return false;
        end_pass(iteration);
        first = qd_ordered_set_least(&iteration->agenda);
    } while (first != QD_END_OF_SET || !is_empty(&iteration->changed_in_pass));
    return true;
}

/* After a jump the conditions see no impulse any more, and may throw switches again. A jump that is
 * not linear in the states takes a few rounds, as in Newton's method. */
static void settle_with_constraints(qd_iteration *iteration) {
    const int most_rounds = 8;
    qd_slot gain = iteration->system->impulse_gain;
    bool has_acted = false;
    if (gain != QD_NONE)
        iteration->values[gain] = qd_impulse_gain(iteration->instance->duration);
    for (int round = 0; settle(iteration); round++) {
        has_acted |= iteration->has_acted;
        round = iteration->has_acted ? 0 : round;
        iteration->has_acted = false;
        if (round == most_rounds || !project_settled(iteration, round == 0 && gain != QD_NONE))
            break;
    }
    iteration->has_acted |= has_acted;
    forget(&iteration->projections, iteration->node_marks);
    if (gain != QD_NONE)
        iteration->values[gain] = 0;
}

static void iterate(qd_iteration *iteration) {
    uint64_t actions = iteration->system->node_count - iteration->system->first_action;
    iteration->passes_left = SPARE_PASSES + PASSES_PER_ACTION * actions;
    for (const qd_change *change = iteration->changes; change < iteration->changes_end; change++) {
        fetch(iteration, change->slot);
        iteration->values[change->slot] = change->before;
    }
    for (const qd_slot *leaf = iteration->jumped.items; leaf < iteration->jumped.end; leaf++)
        fetch(iteration, *leaf);
    if (iteration->must_project || iteration->instance->has_ideal_switches)
        project_all(iteration);
    if (!is_empty(&iteration->snapshots))
        take_snapshots(iteration);
    if (!is_empty(&iteration->spared))
        recall_spared(iteration);
    commit_submissions(iteration);
    if (iteration->instance->constraint_count > 0)
        settle_with_constraints(iteration);
    else
        settle(iteration);
}

/* Drops what has returned to its old value, and lists the leaves among the rest. */
static void settle_changes(qd_iteration *iteration) {
    const qd_slot leaves_end = iteration->system->leaves_end;
    qd_change *kept = iteration->changes, *end = iteration->changes_end;
    for (qd_change *it = kept; it < end; it++) {
        qd_change change = *it;
        if (iteration->values[change.slot] == change.before)
            continue;
        *it = *kept;
        *kept++ = change;
        if (change.slot >= leaves_end)
            continue;
        iteration->has_reset |= (iteration->slot_marks[change.slot] & PLACED) != 0;
        if (mark(&iteration->slot_marks[change.slot], RESTARTS))
            append(&iteration->jumped, change.slot);
    }
    iteration->undone_count = (uint32_t)(end - kept);
    iteration->changes_end = kept;
}

static void announce(qd_iteration *iteration) {
    qd_instance *instance = iteration->instance;
    qd_disturbance disturbance = {iteration->jumped.items,
                                  iteration->discontinuous.items,
                                  iteration->stale.items,
                                  length_of(&iteration->jumped),
                                  length_of(&iteration->discontinuous),
                                  length_of(&iteration->stale)};
    bool disturbs = disturbance.jumped_count + disturbance.discontinuous_count > 0;
    for (qd_integrator *it = instance->integrators; it && disturbs; it = it->next)
        if (it->is_active)
            it->type->disturb(it, iteration->now, &disturbance);
    qd_state_events_note_event(instance->state_events, iteration->now, iteration->has_reset,
                               disturbance.discontinuous_count > 0);
    instance->events += disturbs || iteration->has_acted;

    qd_event event = {iteration->now,
                      iteration->changes,
                      iteration->stale.items,
                      (uint32_t)(iteration->changes_end - iteration->changes),
                      length_of(&iteration->stale),
                      iteration->undone_count};
    for (qd_listener *listener = instance->listeners; listener; listener = listener->next)
        if (listener->event)
            listener->event(listener, &event);
}

/* An event that stops the run leaves the values from before it, and not half of those after. */
static void undo_changes(qd_iteration *iteration) {
    for (const qd_change *change = iteration->changes; change < iteration->changes_end; change++)
        iteration->values[change->slot] = change->before;
}

void qd_iteration_run_event(qd_population *population, const uint32_t *members, uint32_t count,
                            double now) {
    (void)members, (void)count;
    qd_iteration *iteration = (qd_iteration *)population;
    assert(is_empty(&iteration->fetched) && is_empty(&iteration->stale));
    iteration->now = now;
    iterate(iteration);
    settle_changes(iteration);
    if (population->coordinator->halted)
        undo_changes(iteration);
    else
        announce(iteration);
    population->coordinator->halted |= iteration->instance->farewell != NULL;

    for (const qd_change *it = iteration->changes;
         it < iteration->changes_end + iteration->undone_count; it++)
        unmark(&iteration->slot_marks[it->slot], CHANGED);
    forget(&iteration->fetched, iteration->slot_marks);
    forget(&iteration->stale, iteration->node_marks);
    forget(&iteration->discontinuous, iteration->node_marks);
    iteration->changes_end = iteration->changes;
    iteration->jumped.end = iteration->jumped.items;
    iteration->has_acted = iteration->has_reset = false;
    iteration->has_begun = true;
}
