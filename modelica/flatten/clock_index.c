/* Index reduction within discretized partitions, by the method of Pantelides with dummy derivatives
 * (Mattsson and Söderlind, SIAM J. Sci. Comput. 14, 1993). A solver method must know the states
 * before the analysis begins, and they cannot change during a run. So they are chosen here, by the
 * structure alone.
 *
 * Each der() first becomes a scalar of its own. In the end, der(x) = that scalar for each state. */
#include "flatten/clocks.h"
#include "symbolic/differentiate.h"

enum {
    HIGHEST_ORDER =
        8, /* a chain of drives and filters has some five; a spare equation has no end */
    RANKS_PER_SELECTION = 4,
    RANK_COUNT = RANKS_PER_SELECTION * (QD_SELECT_ALWAYS + 1)
};

typedef struct variable {
    uint32_t derivative, integral; /* scalars, or QD_NONE */
    uint32_t equation;             /* that it is matched to, or QD_NONE */
    uint32_t visit;
    bool is_input, is_open, is_dummy, was_state;
} variable;

typedef struct equation {
    uint32_t derivative, integral; /* equations, or QD_NONE */
    uint32_t order;
    bool is_wanted; /* in the matching at hand */
} equation;

typedef struct reduction {
    const qd_clocking *clocking;
    variable *variables; /* by scalar */
    equation *equations;
    uint32_t *visited, visited_count, visit; /* the variables that the last search has met */
} reduction;

static qd_equation *equation_at(const qd_flattener *f, uint32_t number) {
    return &f->flat->equations.items[number];
}

static bool is_discretized(const qd_clocked_partition *partition) {
    return partition && partition->method != QD_UNSAID;
}

static uint32_t derivative_of(qd_flattener *f, reduction *r, uint32_t scalar) {
    if (r->variables[scalar].derivative == QD_NONE) {
        uint32_t derivative = qd_make_up(f, QD_REAL, QD_CONTINUOUS);
        r->variables[derivative] = (variable){QD_NONE, scalar, QD_NONE, .is_open = true};
        r->variables[scalar].derivative = derivative;
        r->variables[scalar].is_open = false;
    }
    return r->variables[scalar].derivative;
}

static qd_formula kept(qd_flattener *f, qd_expr root) {
    return qd_formula_of(f, &f->flat->formulas, (qd_value){.kind = QD_TERM, .term = root});
}

static qd_formula without_der(qd_flattener *f, reduction *r, qd_formula formula) {
    qd_tidy(f);
    qd_expr root = qd_expand_formula(&f->graph, &f->flat->formulas, formula);
    qd_expr *images = qd_allocate(&f->reader, &f->scratch, (size_t)root + 1, sizeof *images);
    for (qd_expr expr = 0; expr <= root; expr++) {
        qd_term term = qd_term_of(&f->graph, expr);
        for (unsigned k = 0; k < qd_arity(term.op); k++)
            term.inputs[k] = images[term.inputs[k]];
        images[expr] = qd_arity(term.op) > 0 ? qd_apply(&f->graph, term.op, term.inputs) : expr;
        if (term.op == QD_OP_DER && is_discretized(qd_partition_of(r->clocking, term.inputs[0]))) {
            r->variables[term.inputs[0]].was_state = true;
            images[expr] = qd_operand(&f->graph, derivative_of(f, r, term.inputs[0]));
        }
    }
    return kept(f, images[root]);
}

/* ---- Matching ---- */

/* QD_NONE unless the term is the present value of an open variable that this search has not met. */
static uint32_t candidate_at(const qd_flattener *f, const reduction *r, qd_formula formula,
                             uint32_t position) {
    const qd_formulas *formulas = &f->flat->formulas;
    qd_term term = qd_pattern_of(formulas, formula)->terms[position];
    if (term.op != QD_OP_OPERAND)
        return QD_NONE;
    uint32_t scalar = qd_formula_operands(formulas, formula)[term.inputs[0]];
    return r->variables[scalar].is_open && r->variables[scalar].visit != r->visit ? scalar
                                                                                  : QD_NONE;
}

/* It looks for a free variable first, which keeps the paths short. */
static bool augment(qd_flattener *f, reduction *r, uint32_t number) {
    qd_formula formula = equation_at(f, number)->formula;
    uint32_t count = qd_pattern_of(&f->flat->formulas, formula)->term_count;
    bool is_found = false;
    qd_descend(f);
    for (uint32_t i = 0; i < 2 * count && !is_found; i++) {
        uint32_t scalar = candidate_at(f, r, formula, i % count);
        variable *it = scalar == QD_NONE ? NULL : &r->variables[scalar];
        if (!it || (i < count && it->equation != QD_NONE))
            continue;
        it->visit = r->visit;
        r->visited[r->visited_count++] = scalar;
        is_found = it->equation == QD_NONE || augment(f, r, it->equation);
        it->equation = is_found ? number : it->equation;
    }
    qd_ascend(f);
    return is_found;
}

static bool match(qd_flattener *f, reduction *r, uint32_t number) {
    f->place = equation_at(f, number)->place;
    r->visit++;
    r->visited_count = 0;
    return augment(f, r, number);
}

/* ---- Differentiation ---- */

typedef struct differentiation {
    const reduction *r;
    bool reads_input;
} differentiation;

static qd_expr slope_of_leaf(void *context, qd_graph *graph, qd_expr leaf) {
    differentiation *d = context;
    qd_term term = qd_term_of(graph, leaf);
    if (term.op != QD_OP_OPERAND)
        return qd_number(graph, term.op == QD_OP_TIME);
    const variable *it = &d->r->variables[term.inputs[0]];
    d->reads_input |= it->is_input;
    return it->derivative == QD_NONE ? qd_number(graph, 0) : qd_operand(graph, it->derivative);
}

static uint32_t differentiate(qd_flattener *f, reduction *r, uint32_t number) {
    qd_tidy(f);
    qd_equation given = *equation_at(f, number);
    qd_graph *graph = &f->graph;
    qd_term root = qd_term_of(graph, qd_expand_formula(graph, &f->flat->formulas, given.formula));
    differentiation d = {r, false};
    qd_expr left = qd_total_slope(graph, root.inputs[0], slope_of_leaf, &d),
            right = qd_total_slope(graph, root.inputs[1], slope_of_leaf, &d);
    if (d.reads_input)
        qd_reject(&f->reader, given.place,
                  "this ties states to a sampled value, which has no derivative; put a filter "
                  "between them");
    uint32_t derivative = (uint32_t)f->flat->equations.count;
    given.formula = kept(f, qd_binary(graph, QD_OP_EQUATION, left, right));
    qd_append_equation(f, &f->flat->equations, given);
    r->equations[derivative] = (equation){QD_NONE, number, r->equations[number].order + 1, false};
    return r->equations[number].derivative = derivative;
}

/* After a search that has failed: all that it has met, and the equation at which it began. */
static uint32_t differentiate_visited(qd_flattener *f, reduction *r, uint32_t number) {
    bool is_possible = r->equations[number].order < HIGHEST_ORDER;
    for (uint32_t i = 0; i < r->visited_count; i++)
        is_possible &= qd_scalar_at(f, r->visited[i])->variability == QD_CONTINUOUS &&
                       r->equations[r->variables[r->visited[i]].equation].order < HIGHEST_ORDER;
    if (!is_possible)
        qd_refuse(f, "this equation is one too many in its clocked partition");
    for (uint32_t i = 0; i < r->visited_count; i++)
        derivative_of(f, r, r->visited[i]);
    for (uint32_t i = 0; i < r->visited_count; i++) {
        const variable *it = &r->variables[r->visited[i]];
        r->variables[it->derivative].equation = differentiate(f, r, it->equation);
    }
    return differentiate(f, r, number);
}

/* ---- The choice of states ---- */

/* The higher, the better a state. */
static uint32_t rank_of(const qd_flattener *f, const reduction *r, uint32_t scalar) {
    const qd_scalar *about = qd_scalar_at(f, scalar);
    uint32_t selection = about->state_select ? about->state_select : QD_SELECT_DEFAULT;
    uint32_t merit =
        about->variable == QD_NONE ? 0 : 1U + r->variables[scalar].was_state + about->fixed;
    return RANKS_PER_SELECTION * selection + merit;
}

/* Matches the wanted equations to some of the derivatives that are open. A variable that is matched
 * stays so, and those of the worst states are offered first. */
static void choose_dummies(qd_flattener *f, reduction *r) {
    uint32_t count = (uint32_t)f->flat->scalars.count;
    bool *is_candidate = qd_allocate(&f->reader, &f->reader.arena, count, sizeof(bool));
    bool *is_matched =
        qd_allocate(&f->reader, &f->reader.arena, f->flat->equations.count, sizeof(bool));
    for (uint32_t i = 0; i < count; i++) {
        is_candidate[i] = r->variables[i].is_open && r->variables[i].integral != QD_NONE;
        r->variables[i].equation = QD_NONE;
    }
    for (uint32_t rank = 0; rank < RANK_COUNT; rank++) {
        for (uint32_t i = 0; i < count; i++)
            r->variables[i].is_open =
                is_candidate[i] && rank_of(f, r, r->variables[i].integral) <= rank;
        for (uint32_t k = 0; k < f->flat->equations.count; k++)
            is_matched[k] = is_matched[k] || (r->equations[k].is_wanted && match(f, r, k));
    }
}

/* Goes from the dummies that were just chosen, and their equations, to one order lower. Returns
 * whether there are such equations that are derivatives still. */
static bool lower_order(const qd_flattener *f, reduction *r) {
    for (uint32_t i = 0; i < f->flat->scalars.count; i++) {
        variable *it = &r->variables[i];
        it->is_open = false;
        it->is_dummy |= it->equation != QD_NONE;
        if (it->equation != QD_NONE)
            r->variables[it->integral].is_open = true;
    }
    bool has_more = false;
    for (equation *it = r->equations; it < r->equations + f->flat->equations.count; it++) {
        if (it->is_wanted && it->order > 1)
            has_more = r->equations[it->integral].is_wanted = true;
        it->is_wanted = false;
    }
    return has_more;
}

static void choose_states(qd_flattener *f, reduction *r) {
    bool has_more = false;
    for (equation *it = r->equations; it < r->equations + f->flat->equations.count; it++) {
        it->is_wanted = it->order > 0 && it->derivative == QD_NONE;
        has_more |= it->is_wanted;
    }
    for (; has_more; has_more = lower_order(f, r))
        choose_dummies(f, r);
    for (uint32_t i = 0; i < f->flat->scalars.count; i++) {
        const variable *it = &r->variables[i];
        if (it->integral == QD_NONE || it->is_dummy)
            continue;
        const qd_class_instance *owner = qd_owner_of(f, it->integral);
        qd_tidy(f);
        f->at.clause = owner ? owner->element->place : f->flat->place;
        qd_add_equation(f, qd_leaf_value(f, QD_OP_DER, it->integral, QD_REAL, QD_CONTINUOUS),
                        qd_scalar_value(f, i));
    }
}

/* ---- The whole ---- */

static reduction new_reduction(qd_flattener *f, const qd_clocking *clocking, size_t size) {
    qd_arena *arena = &f->reader.arena;
    size_t room = (HIGHEST_ORDER + 1) * size, count = clocking->scalar_count;
    reduction r = {
        clocking, qd_allocate(&f->reader, arena, count + room, sizeof(variable)),
        qd_allocate(&f->reader, arena, f->flat->equations.count + room, sizeof(equation)),
        .visited = qd_allocate(&f->reader, arena, size, sizeof(uint32_t))};
    for (uint32_t i = 0; i < count; i++)
        r.variables[i] = (variable){QD_NONE, QD_NONE, QD_NONE, .is_input = clocking->timed[i],
                                    .is_open = is_discretized(qd_partition_of(clocking, i))};
    for (const qd_clock_note *it = f->clock_notes.items;
         it < f->clock_notes.items + f->clock_notes.count; it++)
        if (it->role < QD_SAME_CLOCK)
            r.variables[it->result] =
                (variable){QD_NONE, QD_NONE, QD_NONE,
                           .is_input = qd_scalar_at(f, it->result)->type == QD_REAL};
    return r;
}

static bool is_in_reach(const qd_flattener *f, const qd_clocking *clocking, qd_equation it) {
    return is_discretized(qd_partition_in(f, clocking, it.formula));
}

bool qd_reduce_clocked_index(qd_flattener *f, const qd_clocking *clocking) {
    uint32_t count = (uint32_t)f->flat->equations.count;
    size_t size = 0; /* no fewer than the variables, and than the equations */
    for (uint32_t i = 0; i < clocking->scalar_count; i++)
        size += is_discretized(qd_partition_of(clocking, i));
    for (uint32_t k = 0; k < count; k++)
        size += is_in_reach(f, clocking, *equation_at(f, k));
    if (size == 0)
        return false;
    reduction r = new_reduction(f, clocking, size);
    for (uint32_t k = 0; k < count; k++) {
        qd_equation *it = equation_at(f, k);
        r.equations[k] = (equation){QD_NONE, QD_NONE, 0, is_in_reach(f, clocking, *it)};
        it->formula = r.equations[k].is_wanted ? without_der(f, &r, it->formula) : it->formula;
    }
    qd_equations *initial = &f->flat->initial_equations;
    for (qd_equation *it = initial->items; it < initial->items + initial->count; it++)
        it->formula = is_in_reach(f, clocking, *it) ? without_der(f, &r, it->formula) : it->formula;
    for (uint32_t k = 0; k < count; k++)
        for (uint32_t number = k; r.equations[k].is_wanted && !match(f, &r, number);)
            number = differentiate_visited(f, &r, number);
    choose_states(f, &r);
    return true;
}
