/* Differential equations in clocked partitions (Modelica 3.6, 16.8.2). From the second tick on,
 *
 *     x = previous(x) + h (b_0 k_0 + ... + b_n k_n + b der(x)),
 *
 * where k_0 is previous(der(x)), and k_i is der(x) in a copy of the partition that has the share
 * c_i of the step behind it, and x = previous(x) + c_i h k_(i-1). With "External", x is sampled
 * from a continuous copy. */
#include "base/disjoint_sets.h"
#include "flatten/clock_stages.h"

enum {
    MOST_STAGES = 3
};

static const double nodes[MOST_STAGES] = {0.5, 0.5, 1}; /* the c_i, the same for all methods */

typedef struct method {
    const char *name;
    uint32_t stage_count;
    double weights[MOST_STAGES + 1], own_weight;
} method;

static const method methods[QD_AMBIGUOUS_METHOD] = {
    [QD_UNSAID] = {.name = ""},
    [QD_EXPLICIT_EULER] = {"ExplicitEuler", .weights = {1}},
    [QD_EXPLICIT_MIDPOINT] = {"ExplicitMidPoint2", 1, .weights = {0, 1}},
    [QD_RUNGE_KUTTA] = {"ExplicitRungeKutta4", 3, .weights = {1.0 / 6, 1.0 / 3, 1.0 / 3, 1.0 / 6}},
    [QD_IMPLICIT_EULER] = {"ImplicitEuler", .own_weight = 1},
    [QD_IMPLICIT_TRAPEZOID] = {"ImplicitTrapezoid", .weights = {0.5}, .own_weight = 0.5},
    [QD_EXTERNAL_METHOD] = {.name = "External"},
};

qd_discretization qd_method_named(qd_flattener *f, const char *name) {
    for (qd_discretization it = QD_UNSAID; it < QD_AMBIGUOUS_METHOD; it++)
        if (strcmp(methods[it].name, name) == 0)
            return it;
    qd_refuse(f,
              "the solverMethod \"%s\" is none of ExplicitEuler, ExplicitMidPoint2, "
              "ExplicitRungeKutta4, ImplicitEuler, ImplicitTrapezoid and External",
              name);
}

typedef struct scheme {
    const qd_clocking *clocking;
    bool *is_state; /* by scalar */
    qd_clock_stage tick, steps[MOST_STAGES], along, start;
} scheme;

static void note_state(qd_flattener *f, const scheme *s, uint32_t scalar) {
    qd_clocked_partition *it = qd_partition_of(s->clocking, scalar);
    if (!it)
        return;
    if (it->method == QD_UNSAID || it->method == QD_AMBIGUOUS_METHOD)
        qd_refuse(f, "der() of the clocked '%s' needs a clock with %s solverMethod",
                  qd_scalar_name(f, scalar), it->method == QD_UNSAID ? "a" : "only one");
    s->is_state[scalar] = it->has_states = true;
}

/* Returns whether there are any. */
static bool find_states(qd_flattener *f, const scheme *s, size_t count) {
    const qd_formulas *formulas = &f->flat->formulas;
    bool has_states = false;
    for (const qd_equation *it = f->flat->equations.items; it < f->flat->equations.items + count;
         it++) {
        const qd_pattern *pattern = qd_pattern_of(formulas, it->formula);
        f->place = it->place;
        for (uint32_t i = 0; i < pattern->term_count; i++) {
            if (pattern->terms[i].op != QD_OP_DER)
                continue;
            uint32_t scalar =
                qd_formula_operands(formulas, it->formula)[pattern->terms[i].inputs[0]];
            note_state(f, s, scalar);
            has_states |= s->is_state[scalar];
        }
    }
    return has_states;
}

/* ---- Initial conditions, which hold at the first tick ---- */

/* Until then a state has the value that it will have there, so a condition on states alone needs
 * no copy of the partition. */
static void survey_initial_equation(qd_flattener *f, const scheme *s, qd_equation equation) {
    const qd_formulas *formulas = &f->flat->formulas;
    const qd_pattern *pattern = qd_pattern_of(formulas, equation.formula);
    for (const qd_term *term = pattern->terms; term < pattern->terms + pattern->term_count;
         term++) {
        uint32_t scalar = qd_has_operand(term->op)
                              ? qd_formula_operands(formulas, equation.formula)[term->inputs[0]]
                              : QD_NONE;
        qd_clocked_partition *it = qd_partition_of(s->clocking, scalar);
        if (it && (!it->has_states || (term->op == QD_OP_DER && !s->is_state[scalar])))
            qd_reject(&f->reader, equation.place,
                      "the clocked '%s' cannot stand in an initial equation; give it a start value",
                      qd_scalar_name(f, scalar));
        if (it && term->op != QD_OP_PRE)
            it->has_initial_problem |= term->op == QD_OP_DER || !s->is_state[scalar];
    }
}

static bool is_fixed_algebraic(const qd_flattener *f, const scheme *s, uint32_t scalar) {
    const qd_clocked_partition *it = qd_partition_of(s->clocking, scalar);
    const qd_class_instance *owner = it && it->has_states ? qd_owner_of(f, scalar) : NULL;
    return owner && qd_scalar_at(f, scalar)->fixed && !s->is_state[scalar] &&
           !qd_is_declared_discrete(owner);
}

static void fix_algebraic(qd_flattener *f, const scheme *s, uint32_t scalar) {
    qd_tidy(f);
    qd_partition_of(s->clocking, scalar)->has_initial_problem = true;
    f->at.clause = qd_owner_of(f, scalar)->element->place;
    f->at.is_initial = true;
    qd_add_equation(f, qd_scalar_value(f, scalar), qd_start_value(f, scalar));
    f->at.is_initial = false;
}

static qd_priority priority_of(qd_flattener *f, uint32_t scalar) {
    const qd_class_instance *owner = qd_owner_of(f, scalar);
    return owner ? qd_priority_of(f, owner, "start") : QD_LAST_PRIORITY;
}

static bool has_better_start(qd_flattener *f, uint32_t scalar, uint32_t than) {
    return qd_outranks(priority_of(f, scalar), priority_of(f, than));
}

/* As in a continuous model, the best start value among those that equal a state counts for it. */
static void share_starts(qd_flattener *f, const scheme *s, size_t equation_count) {
    const qd_formulas *formulas = &f->flat->formulas;
    uint32_t count = s->clocking->scalar_count;
    uint32_t *sets = qd_allocate(&f->reader, &f->reader.arena, 2 * (size_t)count, sizeof *sets),
             *best = sets + count;
    for (uint32_t i = 0; i < count; i++)
        sets[i] = best[i] = i;
    for (size_t i = 0; i < equation_count; i++) {
        qd_formula formula = f->flat->equations.items[i].formula;
        const qd_pattern *pattern = qd_pattern_of(formulas, formula);
        const uint32_t *sides = qd_formula_operands(formulas, formula);
        if (pattern->term_count == 3 && pattern->terms[0].op == QD_OP_OPERAND &&
            pattern->terms[1].op == QD_OP_OPERAND && qd_partition_of(s->clocking, sides[0]) &&
            qd_partition_of(s->clocking, sides[1]))
            qd_join_sets(sets, sides[0], sides[1]);
    }
    for (uint32_t i = 0; i < count; i++)
        if (qd_partition_of(s->clocking, i) && has_better_start(f, i, best[qd_set_of(sets, i)]))
            best[qd_set_of(sets, i)] = i;
    for (uint32_t i = 0; i < count; i++) {
        qd_scalar *state = qd_scalar_at(f, i);
        uint32_t giver = best[qd_set_of(sets, i)];
        if (s->is_state[i] && !state->fixed && !state->is_set && has_better_start(f, giver, i)) {
            state->start = qd_formula_of(f, &f->flat->formulas, qd_start_value(f, giver));
            state->is_number = false;
        }
    }
}

static void rewrite_initial_equations(qd_flattener *f, const scheme *s) {
    qd_equations *list = &f->flat->initial_equations;
    for (qd_equation *it = list->items; it < list->items + list->count; it++) {
        qd_clocked_partition *partition = qd_partition_in(f, s->clocking, it->formula);
        if (partition)
            it->formula = qd_formula_at_stage(f, &s->start, partition, it->formula);
    }
}

/* ---- Steps ---- */

static void add_copy(qd_flattener *f, const qd_clock_stage *stage, qd_clocked_partition *partition,
                     qd_equation equation) {
    equation.formula = qd_formula_at_stage(f, stage, partition, equation.formula);
    qd_append_equation(
        f, stage->kind == QD_AT_THE_START ? &f->flat->initial_equations : &f->flat->equations,
        equation);
}

static void spread_equation(qd_flattener *f, const scheme *s, size_t number) {
    qd_equation equation = f->flat->equations.items[number];
    qd_clocked_partition *it = qd_partition_in(f, s->clocking, equation.formula);
    if (!it || !it->has_states)
        return;
    f->at.clause = equation.place;
    for (uint32_t i = 0; i < methods[it->method].stage_count; i++)
        add_copy(f, &s->steps[i], it, equation);
    if (it->method == QD_EXTERNAL_METHOD)
        add_copy(f, &s->along, it, equation);
    if (it->has_initial_problem)
        add_copy(f, &s->start, it, equation);
    equation.formula = qd_formula_at_stage(f, &s->tick, it, equation.formula);
    f->flat->equations.items[number] = equation;
}

static qd_value scaled(qd_flattener *f, double factor, qd_value value) {
    return qd_calculate2(f, QD_OP_MULTIPLY, qd_known(QD_REAL, factor), value);
}

static qd_value advanced(qd_flattener *f, qd_clocked_partition *it, uint32_t state,
                         qd_value slope) {
    qd_value before = qd_previous_value(f, state);
    qd_value step = qd_calculate2(f, QD_OP_MULTIPLY, qd_tick_interval(f, it), slope);
    return qd_choose(f, qd_is_first_tick(f, it), before, qd_calculate2(f, QD_OP_ADD, before, step));
}

static void add_step(qd_flattener *f, const scheme *s, qd_clocked_partition *it, uint32_t state) {
    const method *rule = &methods[it->method];
    qd_value mean = scaled(f, rule->own_weight, qd_rate_at_stage(f, &s->tick, state));
    qd_value slope = qd_previous_value(f, s->tick.rates[state]);
    mean = qd_calculate2(f, QD_OP_ADD, mean, scaled(f, rule->weights[0], slope));
    for (uint32_t i = 0; i < rule->stage_count && i < MOST_STAGES; i++) {
        qd_value there = advanced(f, it, state, scaled(f, nodes[i], slope));
        qd_add_equation(f, qd_value_at_stage(f, &s->steps[i], state), there);
        slope = qd_rate_at_stage(f, &s->steps[i], state);
        mean = qd_calculate2(f, QD_OP_ADD, mean, scaled(f, rule->weights[i + 1], slope));
    }
    qd_add_equation(f, qd_scalar_value(f, state), advanced(f, it, state, mean));
}

/* The continuous copy rests until the first tick. */
static void add_integrator(qd_flattener *f, const scheme *s, qd_clocked_partition *it,
                           uint32_t state) {
    qd_value copy = qd_value_at_stage(f, &s->along, state);
    uint32_t integral = s->along.values[state];
    qd_value slope = qd_rate_at_stage(f, &s->along, state);
    qd_add_equation(f, qd_leaf_value(f, QD_OP_DER, integral, QD_REAL, QD_CONTINUOUS),
                    qd_choose(f, qd_is_first_tick(f, it), qd_known(QD_REAL, 0), slope));
    qd_add_equation(f, qd_scalar_value(f, state), qd_previous_value(f, integral));
    qd_scalar_at(f, integral)->start = QD_NO_FORMULA; /* or it might decide that of the state */
    f->at.is_initial = true;
    qd_add_equation(f, copy, qd_scalar_value(f, state));
    f->at.is_initial = false;
}

static void add_steps(qd_flattener *f, const scheme *s) {
    for (uint32_t state = 0; state < s->clocking->scalar_count; state++) {
        if (!s->is_state[state])
            continue;
        qd_tidy(f);
        qd_clocked_partition *it = qd_partition_of(s->clocking, state);
        const qd_class_instance *owner = qd_owner_of(f, state);
        f->at.clause = owner ? owner->element->place : it->base->place;
        (it->method == QD_EXTERNAL_METHOD ? add_integrator : add_step)(f, s, it, state);
    }
}

static void feed_stages(qd_flattener *f, const scheme *s) {
    for (size_t k = 0; k < f->clock_notes.count; k++) {
        const qd_clock_note *note = &f->clock_notes.items[k];
        for (uint32_t i = 0; i < MOST_STAGES; i++)
            qd_feed_stage(f, &s->steps[i], note);
        qd_feed_stage(f, &s->along, note);
        qd_feed_stage(f, &s->start, note);
    }
}

static void make_stages(qd_flattener *f, scheme *s) {
    s->tick = qd_new_stage(f, s->clocking, QD_AT_TICK, 1);
    for (uint32_t i = 0; i < MOST_STAGES; i++)
        s->steps[i] = qd_new_stage(f, s->clocking, QD_IN_STEP, nodes[i]);
    s->along = qd_new_stage(f, s->clocking, QD_ALL_ALONG, 0);
    s->start = qd_new_stage(f, s->clocking, QD_AT_THE_START, 0);
    s->start.keeps = s->is_state;
}

void qd_discretize(qd_flattener *f, const qd_clocking *clocking, size_t count) {
    scheme s = {clocking, .is_state = qd_allocate(&f->reader, &f->reader.arena,
                                                  clocking->scalar_count, sizeof(bool))};
    bool has_states = find_states(f, &s, count);
    for (size_t i = 0; i < f->flat->initial_equations.count; i++)
        survey_initial_equation(f, &s, f->flat->initial_equations.items[i]);
    if (!has_states)
        return;
    share_starts(f, &s, count);
    make_stages(f, &s);
    for (uint32_t scalar = 0; scalar < clocking->scalar_count; scalar++)
        if (is_fixed_algebraic(f, &s, scalar))
            fix_algebraic(f, &s, scalar);
    rewrite_initial_equations(f, &s);
    for (size_t i = 0; i < count; i++)
        spread_equation(f, &s, i);
    add_steps(f, &s);
    feed_stages(f, &s);
}
