#include "system/partitioning.h"

#include <math.h>

enum {
    /* Slots. A smaller system has its derivatives in one straight function, and its runs are often
     * as short as the start of another instance. */
    SMALLEST_SPLIT = 256,
    MANY_READERS = 16,  /* fewer only tie together a few components that could be apart */
    LARGEST_SOURCE = 64 /* slots, with all that it follows from: a copy is then cheap */
};

typedef struct search {
    const qd_system *system;
    uint32_t tie_count;
    bool may_terminate;
    qd_system_partitioning found;
    bool *is_source;
    double *lookaheads; /* by leaf: that of its delay, if that is a link; or NULL */
    qd_partitioner graph;
} search;

bool qd_may_terminate(const qd_system *system) {
    for (uint32_t node = system->first_action; node < system->node_count; node++)
        if (qd_shape_of(system, node)->role == QD_TERMINATE)
            return true;
    return false;
}

static bool calls_out(const qd_system *system, uint32_t tie) {
    return system->has_side_effects && tie < system->node_count &&
           qd_shape_of(system, tie)->calls_out;
}

uint32_t qd_tie_count(const qd_system *system) {
    return system->node_count + system->memory_count + system->clock_count + system->delay_count +
           system->input_rate_count;
}

/* A commit goes wherever its guard does. */
static inline qd_tie tie_of_node(const qd_system *system, uint32_t node) {
    const qd_shape *shape = qd_shape_of(system, node);
    qd_tie tie = {.target = system->nodes[node].target,
                  .results = shape->role < QD_ASSERT ? shape->results : 0,
                  .read_count = shape->discrete_end,
                  .operands = qd_operands_of(system, node)};
    if (shape->role == QD_COMMIT && shape->guarded) {
        tie.target = qd_tie_read(&tie, shape->continuous_end);
        tie.results = 1;
    }
    return tie;
}

static qd_tie tie_of_delay(const qd_system *system, const qd_delay *delay) {
    qd_tie tie = {.target = delay->delayed, .results = 1};
    if (delay->source < system->discrete_end)
        tie.others[tie.read_count++] = delay->source;
    if (delay->lag < system->discrete_end)
        tie.others[tie.read_count++] = delay->lag;
    return tie;
}

static inline qd_tie tie_at(const qd_system *system, uint32_t number) {
    if (number < system->node_count)
        return tie_of_node(system, number);
    number -= system->node_count;
    if (number < system->memory_count) {
        qd_memory memory = system->memories[number];
        return (qd_tie){memory.previous, 1, 1, .others = {memory.current}};
    }
    number -= system->memory_count;
    if (number < system->clock_count)
        return (qd_tie){.target = system->clocks[number].tick, .results = 1};
    number -= system->clock_count;
    if (number < system->delay_count)
        return tie_of_delay(system, &system->delays[number]);
    qd_input_rate it = system->input_rates[number - system->delay_count];
    return (qd_tie){it.rate, 1, 1, .others = {it.input}};
}

qd_tie qd_tie_at(const qd_system *system, uint32_t number) {
    return tie_at(system, number);
}

static void index_writers(search *s, qd_arena *arena) {
    qd_rows *writers = &s->found.writers;
    for (qd_rows_begin(writers, s->system->discrete_end, arena); qd_rows_pass(writers, arena);) {
        for (uint32_t number = 0; number < s->tie_count; number++) {
            qd_tie tie = tie_at(s->system, number);
            for (uint32_t k = 0; k < tie.results; k++)
                qd_rows_add(writers, tie.target + k, number);
        }
    }
}

/* ---- Sources ---- */

/* A slot and all that it follows from. */
typedef struct lineage {
    qd_slot slots[LARGEST_SOURCE];
    uint32_t count;
    bool keeps_time; /* with a clock, or with a time condition that it may set again and again */
} lineage;

/* Returns false if that makes it unfit for a source. Copies of a state would drift apart. */
static bool include(const qd_system *system, lineage *line, qd_slot slot) {
    for (uint32_t i = 0; i < line->count; i++)
        if (line->slots[i] == slot)
            return true;
    if (slot < system->state_count || line->count == LARGEST_SOURCE)
        return false;
    line->slots[line->count++] = slot;
    return true;
}

static bool keeps_time(const qd_system *system, uint32_t tie) {
    if (tie >= system->node_count)
        return tie >= system->node_count + system->memory_count;
    const qd_shape *shape = qd_shape_of(system, tie);
    return qd_is_condition(shape->role) && shape->discrete_end > shape->continuous_end;
}

static bool include_tie(const qd_system *system, lineage *line, uint32_t number) {
    qd_tie tie = tie_at(system, number);
    bool fits = !calls_out(system, number);
    for (uint32_t k = 0; k < tie.results && fits; k++)
        fits = include(system, line, tie.target + k);
    for (uint32_t k = 0; k < tie.read_count && fits; k++)
        fits = include(system, line, qd_tie_read(&tie, k));
    line->keeps_time |= keeps_time(system, number);
    return fits;
}

static bool is_computed(const search *s, qd_slot slot) {
    QD_EACH (tie, &s->found.writers, slot) {
        qd_role role = *tie < s->system->node_count ? qd_shape_of(s->system, *tie)->role : QD_PULSE;
        if (role == QD_ASSIGN || role == QD_ALGEBRAIC)
            return true;
    }
    return false;
}

/* A value that a clock updates may change seldom, and then each copy would tick for nothing. */
static void try_source(search *s, qd_slot slot) {
    lineage line = {.count = 0};
    bool fits = include(s->system, &line, slot);
    for (uint32_t i = 0; i < line.count && fits; i++) {
        fits = qd_row_length(&s->found.writers, line.slots[i]) <= LARGEST_SOURCE &&
               !(s->may_terminate && line.slots[i] == s->system->terminal);
        QD_EACH (tie, &s->found.writers, line.slots[i])
            fits = fits && include_tie(s->system, &line, *tie);
    }
    if (!fits || (line.keeps_time && is_computed(s, slot)))
        return;
    for (uint32_t i = 0; i < line.count; i++)
        s->is_source[line.slots[i]] = true;
}

static void find_sources(search *s, uint8_t *readers) {
    for (uint32_t number = 0; number < s->tie_count; number++) {
        qd_tie tie = tie_at(s->system, number);
        for (uint32_t k = 0; k < tie.read_count; k++) {
            qd_slot read = qd_tie_read(&tie, k);
            if (readers[read] < MANY_READERS && ++readers[read] == MANY_READERS)
                try_source(s, read);
        }
    }
}

/* ---- The graph ---- */

/* A slot of the component that a tie belongs to. */
static qd_slot anchor_of(const search *s, qd_tie tie) {
    if (tie.results > 0)
        return tie.target;
    for (uint32_t k = 0; k < tie.read_count; k++)
        if (!s->is_source[qd_tie_read(&tie, k)])
            return qd_tie_read(&tie, k);
    return 0;
}

static qd_sort sort_of(const qd_system *system, uint32_t tie) {
    if (calls_out(system, tie))
        return QD_PINNED;
    bool causes_events = tie < system->node_count
                             ? qd_is_condition(qd_shape_of(system, tie)->role)
                             : tie >= system->node_count + system->memory_count;
    return causes_events ? QD_EVENTFUL : QD_CALM;
}

static bool is_link(const search *s, qd_slot slot) {
    return s->lookaheads && slot < s->system->leaves_end && s->lookaheads[slot] > 0;
}

static bool has_fixed_lag(const qd_system *system, const qd_delay *delay) {
    return delay->lag >= system->discrete_end && delay->source < system->discrete_end;
}

/* Its values are found by an initialization of their own, which must have no side effects. */
bool qd_may_cut_at_delays(const qd_system *system, qd_cut_terms terms) {
    if (system->has_side_effects || terms.processes == 1 ||
        (terms.processes == 0 && system->discrete_end < QD_LIGHTEST_CUT))
        return false;
    for (uint32_t i = 0; i < system->delay_count; i++)
        if (has_fixed_lag(system, &system->delays[i]))
            return true;
    return false;
}

static void find_links(const search *s, const double *values, double shortest) {
    for (const qd_delay *it = s->system->delays; it < s->system->delays + s->system->delay_count;
         it++) {
        double lookahead = qd_lookahead_of_lag(values[it->lag]);
        if (has_fixed_lag(s->system, it) && !s->is_source[it->source] && lookahead >= shortest &&
            lookahead < INFINITY)
            s->lookaheads[it->delayed] = lookahead;
    }
}

static void list_links(const void *context, qd_link_function *visit, void *sink) {
    const search *s = context;
    for (uint32_t number = 0; s->lookaheads && number < s->tie_count; number++) {
        qd_tie tie = tie_at(s->system, number);
        for (uint32_t k = 0; k < tie.read_count; k++) {
            qd_slot read = qd_tie_read(&tie, k);
            if (is_link(s, read))
                visit(sink, read, anchor_of(s, tie), s->lookaheads[read]);
        }
    }
}

/* Returns its anchor. */
static qd_slot add_tie(const search *s, uint32_t number, qd_tie tie) {
    const qd_partitioner *graph = &s->graph;
    qd_slot anchor = anchor_of(s, tie);
    for (uint32_t k = 0; k < tie.read_count; k++)
        if (!s->is_source[qd_tie_read(&tie, k)] && !is_link(s, qd_tie_read(&tie, k)))
            qd_add_edge(graph, anchor, qd_tie_read(&tie, k));
    for (uint32_t k = 1; k < tie.results; k++)
        qd_add_edge(graph, anchor, anchor + k);
    qd_sort sort = sort_of(s->system, number);
    if (sort > graph->sorts[anchor])
        graph->sorts[anchor] = (uint8_t)sort;
    graph->weights[anchor] |= sort == QD_PINNED;
    return anchor;
}

/* From the last tie on, since a quote belongs with the check that follows it. terminate() makes
 * terminal() true, and so belongs with all that reads that. */
static void make_graph(const search *s) {
    const qd_system *system = s->system;
    for (qd_slot slot = 0; slot < system->discrete_end; slot++)
        s->graph.weights[slot] = !s->is_source[slot];
    qd_slot of_next_check = 0;
    for (uint32_t number = s->tie_count; number-- > 0;) {
        qd_tie tie = tie_at(system, number);
        qd_slot anchor = add_tie(s, number, tie);
        if (tie.results > 0)
            continue;
        qd_role role = qd_shape_of(system, number)->role;
        if (role == QD_QUOTE)
            qd_add_edge(&s->graph, anchor, of_next_check);
        else
            of_next_check = anchor;
        if (role == QD_TERMINATE && system->terminal != QD_NONE)
            qd_add_edge(&s->graph, anchor, system->terminal);
    }
}

static void share_out(search *s, qd_arena *arena) {
    qd_system_partitioning *to = &s->found;
    to->delay_homes = QD_NEW(arena, uint32_t, s->system->delay_count);
    for (uint32_t i = 0; to->delay_homes && i < s->system->delay_count; i++) {
        qd_slot delayed = s->system->delays[i].delayed;
        to->delay_homes[i] = is_link(s, delayed) ? to->partition_of[delayed] : QD_NONE;
    }
    for (qd_rows_begin(&to->slots, to->count, arena); qd_rows_pass(&to->slots, arena);)
        for (qd_slot slot = 0; slot < s->system->discrete_end; slot++)
            qd_rows_add(&to->slots, to->partition_of[slot], slot);
    for (qd_rows_begin(&to->checks, to->count, arena); qd_rows_pass(&to->checks, arena);) {
        for (uint32_t node = s->system->first_action; node < s->system->node_count; node++) {
            qd_tie tie = tie_of_node(s->system, node);
            if (tie.results == 0)
                qd_rows_add(&to->checks, to->partition_of[anchor_of(s, tie)], node);
        }
    }
}

qd_system_partitioning qd_partition_system(const qd_system *system, qd_capacities capacities,
                                           qd_cut_terms terms, const double *values,
                                           qd_arena *arena) {
    search s = {.system = system,
                .tie_count = qd_tie_count(system),
                .found = {.count = 1, .cut = {.partitioning.count = 1, .obstacle = QD_TOO_LIGHT}}};
    bool is_small =
        system->discrete_end <= SMALLEST_SPLIT || system->discrete_end <= capacities.eventful;
    if ((is_small && !values) ||
        !(s.found.partition_of = QD_NEW(arena, uint32_t, system->slot_count)))
        return s.found;
    qd_arena scratch = {0};
    s.may_terminate = qd_may_terminate(system);
    s.is_source = QD_NEW(&scratch, bool, system->discrete_end);
    s.graph = qd_partitioner_make(system->discrete_end, s.found.partition_of, &scratch);
    uint8_t *readers = QD_NEW(&scratch, uint8_t, system->discrete_end);
    s.lookaheads = values ? QD_NEW(&scratch, double, system->leaves_end) : NULL;
    arena->exhausted |= scratch.exhausted;
    index_writers(&s, arena);
    if (!arena->exhausted) {
        find_sources(&s, readers);
        if (values)
            find_links(&s, values, terms.shortest);
        make_graph(&s);
        s.found.cut =
            qd_cut_and_gather(&s.graph, (qd_links){list_links, &s}, terms, capacities, arena);
        s.found.count = s.found.cut.partitioning.count;
    }
    if (s.found.count > 1)
        share_out(&s, arena);
    qd_arena_free(&scratch);
    return s.found;
}
