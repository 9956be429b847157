/* Takes out each term c * der(x) whose coefficient the parameters make zero, as that of a capacitor
 * that a transistor's data leave out. Then x need be no state, and the equations are of another
 * structure, so those parameters become structural. The derivative may have a name, as in a =
 * der(v) and m * a = f. */
#include "analysis/estimate.h"

enum {
    DEEPEST = 8 /* definitions of variables that are followed, one within the other */
};

typedef enum verdict {
    UNJUDGED,
    NONZERO,
    ZERO,
    FIXED_AS_ZERO /* by making its parameters structural */
} verdict;

enum {
    NAMES_RATE = 1,    /* an equation has it on one side, and a der() on the other */
    DIFFERENTIATED = 2 /* then it is a state, whose coefficients leave the structure alone */
};

typedef struct term_note {
    double value; /* if it is known */
    bool is_known, is_zero, has_rate;
    bool is_relied_on; /* to stay zero, or if it is known to keep its value */
} term_note;

typedef struct search {
    qd_dae *model;
    qd_estimator estimator;
    qd_equation *equations;
    uint32_t *definitions; /* by scalar: 1 + the first equation that has it alone on its left */
    uint8_t *verdicts;     /* by scalar */
    uint8_t *roles;        /* by scalar */
    uint32_t *integrals;   /* by scalar that names a rate: the one whose rate that is */
} search;

static bool is_rate(const search *s, const qd_term *term, const uint32_t *operands) {
    return term->op == QD_OP_DER ||
           (term->op == QD_OP_OPERAND && s->roles[operands[term->inputs[0]]] == NAMES_RATE);
}

static bool is_zero_variable(search *s, uint32_t scalar, int depth);

static term_note note_operand(search *s, uint32_t scalar, int depth) {
    qd_dae *model = s->model;
    if (qd_quantity_at(model, scalar)->kind != QD_KIND_PARAMETER)
        return (term_note){.is_zero = is_zero_variable(s, scalar, depth + 1)};
    return (term_note){.value = qd_estimate_quantity(&s->estimator, scalar),
                       .is_known = qd_is_quantity_known(&s->estimator, scalar)};
}

static term_note note_operation(const qd_term *term, const term_note *notes) {
    term_note in[3] = {0}, it = {.is_known = qd_has_trait(term->op, QD_FOLDS | QD_ADDITIVE)};
    it.is_zero = qd_is_additive(term->op) || term->op == QD_OP_NO_EVENT;
    for (unsigned k = 0; k < qd_arity(term->op); k++) {
        in[k] = notes[term->inputs[k]];
        it.is_known &= in[k].is_known;
        it.is_zero &= in[k].is_zero;
        it.has_rate |= in[k].has_rate;
    }
    if (it.is_known)
        it.value = qd_compute(term->op, in[0].value, in[1].value, in[2].value);
    if (term->op == QD_OP_MULTIPLY || term->op == QD_OP_DIVIDE)
        it.is_zero = in[0].is_zero || (term->op == QD_OP_MULTIPLY && in[1].is_zero);
    else if (term->op == QD_OP_IF)
        it.is_zero =
            in[0].is_known ? in[in[0].value != 0 ? 1 : 2].is_zero : in[1].is_zero && in[2].is_zero;
    return it;
}

/* The caller frees them. NULL if memory is out. */
static term_note *note_terms(search *s, qd_formula formula, int depth) {
    const qd_formulas *formulas = s->model->formulas;
    qd_pattern pattern = *qd_pattern_of(formulas, formula);
    term_note *notes = calloc(pattern.term_count, sizeof *notes);
    s->model->exhausted |= !notes;
    for (uint32_t i = 0; notes && i < pattern.term_count; i++) {
        const qd_term *term = &pattern.terms[i];
        const uint32_t *operands = qd_formula_operands(formulas, formula);
        if (term->op == QD_OP_DATUM)
            notes[i] =
                (term_note){qd_datum_at(&pattern, operands, term->inputs[0]), .is_known = true};
        else if (term->op == QD_OP_OPERAND)
            notes[i] = note_operand(s, operands[term->inputs[0]], depth);
        else if (qd_arity(term->op) == 0)
            notes[i] = (term_note){term->number, .is_known = term->op == QD_OP_NUMBER};
        else
            notes[i] = note_operation(term, notes);
        notes[i].has_rate |= is_rate(s, term, operands);
        notes[i].is_zero |= notes[i].is_known && notes[i].value == 0;
    }
    return notes;
}

/* The right side of an equation x = f. */
static uint32_t right_side_of(const qd_dae *model, qd_formula formula) {
    const qd_pattern *pattern = qd_pattern_of(model->formulas, formula);
    return pattern->terms[pattern->term_count - 1].inputs[1];
}

static bool is_zero_variable(search *s, uint32_t scalar, int depth) {
    if (s->verdicts[scalar] == UNJUDGED && s->definitions[scalar] && depth <= DEEPEST) {
        qd_formula formula = s->equations[s->definitions[scalar] - 1].formula;
        s->verdicts[scalar] = NONZERO;
        term_note *notes = note_terms(s, formula, depth);
        if (notes && notes[right_side_of(s->model, formula)].is_zero)
            s->verdicts[scalar] = ZERO;
        free(notes);
    }
    return s->verdicts[scalar] >= ZERO;
}

/* ---- Making parameters structural ---- */

static void rely_on_scalar(search *s, uint32_t scalar);

static void rely_on_inputs(const qd_term *term, term_note it, term_note *notes) {
    const term_note *first = &notes[term->inputs[0]];
    for (unsigned k = 0; k < qd_arity(term->op); k++) {
        term_note *input = &notes[term->inputs[k]];
        if (term->op == QD_OP_IF && first->is_known)
            input->is_relied_on |= k == 0 || k == (first->value != 0 ? 1U : 2U);
        else if (term->op == QD_OP_MULTIPLY && it.is_zero)
            input->is_relied_on |= input->is_zero && (k == 0 || !first->is_zero);
        else
            input->is_relied_on |= it.is_known || input->is_zero;
    }
}

/* Follows the terms that are relied on down to their operands. */
static void rely_on_terms(search *s, qd_formula formula, term_note *notes) {
    qd_pattern pattern = *qd_pattern_of(s->model->formulas, formula);
    for (uint32_t i = pattern.term_count; i-- > 0;) {
        const qd_term *term = &pattern.terms[i];
        if (notes[i].is_relied_on && term->op == QD_OP_OPERAND)
            rely_on_scalar(s, qd_formula_operands(s->model->formulas, formula)[term->inputs[0]]);
        else if (notes[i].is_relied_on && qd_arity(term->op) > 0)
            rely_on_inputs(term, notes[i], notes);
    }
}

static void rely_on_scalar(search *s, uint32_t scalar) {
    if (qd_quantity_at(s->model, scalar)->kind == QD_KIND_PARAMETER)
        qd_make_structural(&s->estimator, qd_operand_formula(s->model, scalar));
    if (s->verdicts[scalar] != ZERO)
        return;
    s->verdicts[scalar] = FIXED_AS_ZERO;
    qd_formula formula = s->equations[s->definitions[scalar] - 1].formula;
    term_note *notes = note_terms(s, formula, DEEPEST);
    if (notes) {
        notes[right_side_of(s->model, formula)].is_relied_on = true;
        rely_on_terms(s, formula, notes);
    }
    free(notes);
}

/* ---- The equations ---- */

static qd_formula without_relied_terms(qd_dae *model, qd_formula formula, const term_note *notes) {
    qd_graph *graph = &model->graph;
    const qd_pattern *pattern = qd_pattern_of(model->formulas, formula);
    qd_expr *images = QD_NEW(&model->scratch, qd_expr, pattern->term_count);
    if (!images)
        return formula;
    qd_graph_clear(graph);
    qd_expand_pattern(graph, pattern, qd_formula_operands(model->formulas, formula), images);
    for (uint32_t i = 0; i < pattern->term_count; i++) {
        qd_term term = pattern->terms[i];
        for (unsigned k = 0; k < qd_arity(term.op); k++)
            term.inputs[k] = images[term.inputs[k]];
        if (notes[i].is_relied_on)
            images[i] = qd_number(graph, 0);
        else if (qd_arity(term.op) > 0)
            images[i] = qd_apply(graph, term.op, term.inputs);
    }
    return qd_intern(graph, model->formulas, images[pattern->term_count - 1]);
}

/* The speed of a body without mass may jump, so those of the others say how the model starts. */
static void avoid_as_state(search *s, const qd_term *factor, const uint32_t *operands) {
    if (factor->op != QD_OP_OPERAND || !is_rate(s, factor, operands))
        return;
    qd_attributes *it = &s->model->attributes[s->integrals[operands[factor->inputs[0]]]];
    if (it->state_select == QD_SELECT_UNSAID || it->state_select == QD_SELECT_DEFAULT)
        it->state_select = QD_SELECT_AVOID;
}

static void take_out_terms(search *s, qd_equation *equation) {
    qd_formula formula = equation->formula;
    qd_pattern pattern = *qd_pattern_of(s->model->formulas, formula);
    term_note *notes = note_terms(s, formula, 0);
    bool has_any = false;
    for (uint32_t i = 0; notes && i < pattern.term_count; i++) {
        notes[i].is_relied_on =
            pattern.terms[i].op == QD_OP_MULTIPLY && notes[i].is_zero && notes[i].has_rate;
        has_any |= notes[i].is_relied_on;
        for (unsigned k = 0; notes[i].is_relied_on && k < 2; k++)
            avoid_as_state(s, &pattern.terms[pattern.terms[i].inputs[k]],
                           qd_formula_operands(s->model->formulas, formula));
    }
    if (has_any) {
        qd_formula rest = without_relied_terms(s->model, formula, notes);
        equation->formula = qd_is_present(rest) ? rest : formula;
        rely_on_terms(s, formula, notes);
    }
    free(notes);
}

static void note_roles(search *s, qd_formula formula) {
    const qd_pattern *pattern = qd_pattern_of(s->model->formulas, formula);
    const uint32_t *operands = qd_formula_operands(s->model->formulas, formula);
    const qd_term *terms = pattern->terms, *root = &terms[pattern->term_count - 1];
    for (const qd_term *it = terms; it < root; it++)
        if (it->op == QD_OP_DER)
            s->roles[operands[it->inputs[0]]] |= DIFFERENTIATED;
    for (unsigned side = 0; root->op == QD_OP_EQUATION && side < 2; side++) {
        const qd_term *name = &terms[root->inputs[side]], *rate = &terms[root->inputs[1 - side]];
        if (name->op != QD_OP_OPERAND || rate->op != QD_OP_DER)
            continue;
        s->roles[operands[name->inputs[0]]] |= NAMES_RATE;
        s->integrals[operands[name->inputs[0]]] = operands[rate->inputs[0]];
    }
}

static bool multiplies_rate(const search *s, qd_formula formula) {
    const qd_pattern *pattern = qd_pattern_of(s->model->formulas, formula);
    const uint32_t *operands = qd_formula_operands(s->model->formulas, formula);
    for (const qd_term *it = pattern->terms; it < pattern->terms + pattern->term_count; it++)
        if (it->op == QD_OP_MULTIPLY && (is_rate(s, &pattern->terms[it->inputs[0]], operands) ||
                                         is_rate(s, &pattern->terms[it->inputs[1]], operands)))
            return true;
    return false;
}

static qd_status prepare(search *s) {
    qd_dae *model = s->model;
    s->definitions = QD_NEW(&model->scratch, uint32_t, model->scalar_count);
    s->verdicts = QD_NEW(&model->scratch, uint8_t, model->scalar_count);
    QD_TRY(qd_estimator_init(&s->estimator, model));
    for (uint32_t i = (uint32_t)model->flat->equations.count; i-- > 0;) {
        qd_formula formula = s->equations[i].formula;
        const qd_pattern *pattern = qd_pattern_of(model->formulas, formula);
        const qd_term *root = &pattern->terms[pattern->term_count - 1];
        if (root->op == QD_OP_EQUATION && pattern->terms[root->inputs[0]].op == QD_OP_OPERAND)
            s->definitions[qd_argument_of(model, formula, 0)] = i + 1;
    }
    return QD_OK;
}

qd_status qd_drop_zero_coefficients(qd_dae *model) {
    search s = {.model = model,
                .equations = model->flat->equations.items,
                .roles = QD_NEW(&model->scratch, uint8_t, model->scalar_count),
                .integrals = QD_NEW(&model->scratch, uint32_t, model->scalar_count)};
    QD_TRY(qd_model_check(model));
    for (size_t i = 0; i < model->flat->equations.count; i++)
        note_roles(&s, s.equations[i].formula);
    for (size_t i = 0; i < model->flat->equations.count; i++) {
        if (!multiplies_rate(&s, s.equations[i].formula))
            continue;
        if (!s.verdicts)
            QD_TRY(prepare(&s));
        take_out_terms(&s, &s.equations[i]);
    }
    return QD_OK;
}
