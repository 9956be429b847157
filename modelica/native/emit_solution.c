/* The C of qd_solution_function, by the recurrences of automatic differentiation (Jorba and Zou, A
 * software package for the numerical integration of ODEs by means of high-order Taylor methods,
 * 2005). Term k of a derivative needs the states' terms up to k, and gives them term k + 1. */
#include "native/emit.h"
#include "symbolic/differentiate.h"
#include "system/graph.h"

#include <stdlib.h>

enum {
    DEGREE = QD_SOLUTION_DEGREE,
    /* With more, compiling takes long, and the overheads of a step no longer matter. */
    MOST_STATES = 16,
    MOST_TERMS = 400,
    MOST_TEXT = 48 << 10,
    /* The order of the zero of a state that starts from rest, or of a function at its extreme. */
    USUAL_FLATNESS = 2,
};

#define ABSENT UINT32_MAX

typedef struct term_facts {
    int degree;          /* above which its coefficients are zero */
    int flatness;        /* the highest order of a zero that is likely, up to DEGREE */
    qd_expr partials[2]; /* of a function, in each input that varies */
} term_facts;

typedef struct writer {
    qd_emitter *out;
    qd_graph *graph; /* of all derivatives, in which an operand is a slot */
    const qd_system *system;
    const qd_routine *routines;
    qd_expr *algebraic; /* by slot from leaves_end on: 1 + its expression, once it has one */
    size_t terms_read;
    qd_expr derivatives[MOST_STATES];
    int grades[MOST_TERMS];
    term_facts facts[MOST_TERMS];
} writer;

/* ---- One graph of all derivatives ---- */

static qd_expr expand_node(writer *w, uint32_t node);

static qd_expr expand_slot(writer *w, qd_slot slot) {
    const qd_system *system = w->system;
    if (slot < system->state_count || slot >= system->continuous_end)
        return qd_operand(w->graph, slot);
    if (slot < system->leaves_end)
        return ABSENT;
    qd_expr *known = &w->algebraic[slot - system->leaves_end];
    if (*known == 0)
        *known = expand_node(w, qd_producer_of(system, slot)) + 1;
    return *known - 1;
}

static qd_expr expand_term(writer *w, uint32_t node, const qd_routine *routine, qd_term term,
                           const qd_expr *earlier) {
    if (term.op == QD_OP_OPERAND)
        return expand_slot(w, qd_operands_of(w->system, node)[routine->positions[term.inputs[0]]]);
    if (term.op == QD_OP_NUMBER)
        return qd_number(w->graph, term.number);
    if (qd_arity(term.op) == 0)
        return qd_leaf(w->graph, term.op, term.inputs[0]);
    for (unsigned k = 0; k < qd_arity(term.op); k++)
        term.inputs[k] = earlier[term.inputs[k]];
    return qd_apply(w->graph, term.op, term.inputs);
}

/* ABSENT if it reads an input, a loop or a call, or the system is too large. */
static qd_expr expand_node(writer *w, uint32_t node) {
    const qd_routine *routine = &w->routines[w->system->nodes[node].shape];
    uint32_t count = routine->pattern.term_count;
    if (!routine->is_inlinable || (w->terms_read += count) > (size_t)2 * MOST_TERMS)
        return ABSENT;
    qd_expr *terms = calloc(count, sizeof *terms), last = terms ? 0 : ABSENT;
    w->graph->exhausted |= !terms;
    for (uint32_t i = 0; i < count && last != ABSENT; i++)
        last = terms[i] = expand_term(w, node, routine, routine->pattern.terms[i], terms);
    free(terms);
    return last;
}

static bool is_kink(qd_op op) {
    return op == QD_OP_ABS || op == QD_OP_MIN || op == QD_OP_MAX;
}

static bool has_own_recurrence(qd_op op) {
    switch (op) {
    case QD_OP_NONNEGATIVE:
    case QD_OP_REMAINDER:
    case QD_OP_NEGATE:
    case QD_OP_ADD:
    case QD_OP_SUBTRACT:
    case QD_OP_MULTIPLY:
    case QD_OP_DIVIDE:
    case QD_OP_SQRT:
    case QD_OP_IF: return true;
    default: return is_kink(op);
    }
}

/* The rule for a^b has a^(b - 1) in it, whose own rule would have the next power, without end. */
static qd_expr partial_of(qd_graph *graph, qd_expr y, qd_term term, unsigned input) {
    if (term.op == QD_OP_POWER && input == 0)
        return qd_binary(graph, QD_OP_MULTIPLY, term.inputs[1],
                         qd_binary(graph, QD_OP_DIVIDE, y, term.inputs[0]));
    if (term.op == QD_OP_POWER)
        return qd_binary(graph, QD_OP_MULTIPLY, y, qd_unary(graph, QD_OP_LOG, term.inputs[0]));
    qd_expr tangents[3] = {qd_number(graph, input == 0), qd_number(graph, input == 1)};
    return qd_chain_rule(graph, term.op, y, term.inputs, tangents);
}

static int degree_of(const writer *w, qd_term term) {
    int in[3] = {0}, highest = 0;
    for (unsigned k = 0; k < qd_arity(term.op); k++) {
        in[k] = w->facts[term.inputs[k]].degree;
        highest = in[k] > highest ? in[k] : highest;
    }
    if (term.op == QD_OP_MULTIPLY)
        return in[0] + in[1] < DEGREE ? in[0] + in[1] : DEGREE;
    if (term.op == QD_OP_REMAINDER)
        return in[0];
    bool is_curved =
        term.op == QD_OP_DIVIDE ? in[1] > 0 : term.op == QD_OP_SQRT || !has_own_recurrence(term.op);
    return is_curved && highest > 0 ? DEGREE : highest;
}

static int flatness_of(const writer *w, qd_term term) {
    int sum = 0, highest = 0;
    for (unsigned k = 0; k < qd_arity(term.op); k++) {
        int flatness = w->facts[term.inputs[k]].flatness;
        sum += flatness;
        highest = flatness > highest ? flatness : highest;
    }
    if (term.op == QD_OP_MULTIPLY)
        return sum < DEGREE ? sum : DEGREE;
    return has_own_recurrence(term.op) || highest == 0 ? highest : USUAL_FLATNESS;
}

/* Between kinks. The defect tests only the states' series, so that of a product may be too flat to
 * show a kink ahead. Such a one is left to the guard. */
static int grade_of(const writer *w, qd_term term) {
    qd_pattern all = {.terms = w->graph->terms.items};
    if (is_kink(term.op) && flatness_of(w, term) <= USUAL_FLATNESS)
        term = (qd_term){QD_OP_ADD, {term.inputs[0], term.inputs[qd_arity(term.op) - 1]}, {0}};
    return qd_grade_of_operation(&all, &term, w->grades);
}

/* Adds the terms that its recurrence reads to the graph. False if it may jump. */
static bool study(writer *w, qd_expr y) {
    qd_graph *graph = w->graph;
    qd_term term = qd_term_of(graph, y);
    term_facts *facts = &w->facts[y];
    if (qd_arity(term.op) == 0) {
        bool is_state = term.op == QD_OP_OPERAND && term.inputs[0] < w->system->state_count;
        facts->degree = is_state ? DEGREE : term.op == QD_OP_TIME && term.inputs[0] == QD_ELAPSED;
        facts->flatness = is_state ? USUAL_FLATNESS : facts->degree;
        w->grades[y] = facts->degree > 0 ? QD_AFFINE : QD_STEADY;
        return true;
    }
    facts->degree = degree_of(w, term);
    facts->flatness = flatness_of(w, term);
    w->grades[y] = grade_of(w, term);
    if (facts->degree == 0)
        return true;
    if (qd_has_trait(term.op, QD_STEPPING) ||
        (term.op == QD_OP_IF && w->facts[term.inputs[0]].degree > 0))
        return false;
    if (term.op == QD_OP_MIN || term.op == QD_OP_MAX) /* each abs() is listed as a kink */
        qd_unary(graph, QD_OP_ABS,
                 qd_binary(graph, QD_OP_SUBTRACT, term.inputs[0], term.inputs[1]));
    for (unsigned k = 0; k < qd_arity(term.op) && !has_own_recurrence(term.op); k++)
        if (w->facts[term.inputs[k]].degree > 0)
            facts->partials[k] = partial_of(graph, y, term, k);
    return true;
}

/* A polynomial has no guard against pulses. At a zero of high order its series shows nothing of one
 * that follows. */
static bool may_hide_pulse(const writer *w, qd_expr derivative) {
    return w->grades[derivative] < QD_GENERAL && w->facts[derivative].flatness == DEGREE;
}

static bool make_graph(writer *w) {
    for (qd_slot state = 0; state < w->system->state_count; state++) {
        w->derivatives[state] = expand_node(w, state);
        if (w->derivatives[state] == ABSENT)
            return false;
    }
    for (qd_expr y = 0; y < w->graph->terms.count; y++)
        if (y == MOST_TERMS || w->graph->exhausted || !study(w, y))
            return false;
    for (qd_slot state = 0; state < w->system->state_count; state++)
        if (may_hide_pulse(w, w->derivatives[state]))
            return false;
    return !w->graph->exhausted;
}

/* ---- Coefficient k > 0 of a term ---- */

static bool has_term(const writer *w, qd_expr x, int k) {
    return k <= w->facts[x].degree;
}

static void put_term(const writer *w, const char *before, qd_expr x, int k) {
    if (has_term(w, x, k))
        qd_put(w->out, "%sv%u_%d", before, x, k);
    else
        qd_put(w->out, "%s(%s0.)", before, *before == '+' ? "-" : ""); /* no operation */
}

/* Adds a_j b_(k-j) for j from `first` to `last`, each times j if `is_weighted`. It goes from the
 * middle outwards, so that the sum waits for the newest coefficients only at its end. */
static void put_products(const writer *w, qd_expr a, qd_expr b, int k, int first, int last,
                         bool is_weighted) {
    for (int i = 0; i <= k; i++) {
        int j = (k + i) % 2 ? (k + i + 1) / 2 : (k - i) / 2;
        if (j < first || j > last || !has_term(w, a, j) || !has_term(w, b, k - j))
            continue;
        if (is_weighted && j > 1)
            qd_put(w->out, "+%d*v%u_%d*v%u_%d", j, a, j, b, k - j);
        else
            qd_put(w->out, "+v%u_%d*v%u_%d", a, j, b, k - j);
    }
}

/* The same for a = b and j from `first` to k - first, with half the products. */
static void put_square(const writer *w, qd_expr a, int k, int first) {
    qd_put(w->out, "2*(-0.");
    put_products(w, a, a, k, first, (k - 1) / 2, false);
    qd_put(w->out, ")");
    if (k % 2 == 0)
        put_products(w, a, a, k, k / 2, k / 2, false);
}

/* y' is the sum of each partial derivative times its input's derivative. */
static void put_chain_rule(const writer *w, qd_expr y, qd_term term, int k) {
    qd_put(w->out, "(-0.");
    for (unsigned i = 0; i < qd_arity(term.op); i++)
        if (w->facts[term.inputs[i]].degree > 0)
            put_products(w, term.inputs[i], w->facts[y].partials[i], k, 1, k, true);
    qd_put(w->out, ")*(1./%d)", k);
}

/* s<y> is the sign of the first coefficient of a - b, or of a, that is not zero. */
static void put_side(const writer *w, qd_expr y, qd_term term, int k) {
    if (k == 0)
        qd_put(w->out, "double s%u = 0;\n", y);
    qd_put(w->out, "if (__builtin_expect(s%u == 0, 0)) s%u = qd_sign(", y, y);
    put_term(w, "", term.inputs[0], k);
    if (term.op != QD_OP_ABS)
        put_term(w, "-", term.inputs[1], k);
    qd_put(w->out, ");\n");
}

static void put_recurrence(const writer *w, qd_expr y, qd_term term, int k) {
    qd_expr a = term.inputs[0], b = term.inputs[1];
    switch (term.op) {
    case QD_OP_TIME: qd_put(w->out, "span"); break;
    case QD_OP_OPERAND:
        put_term(w, "", w->derivatives[a], k - 1);
        qd_put(w->out, "*(span*(1./%d))", k);
        break;
    case QD_OP_NONNEGATIVE:
    case QD_OP_REMAINDER: put_term(w, "", a, k); break;
    case QD_OP_NEGATE: put_term(w, "-", a, k); break;
    case QD_OP_ADD:
    case QD_OP_SUBTRACT:
        put_term(w, "+", a, k);
        put_term(w, term.op == QD_OP_ADD ? "+" : "-", b, k);
        break;
    case QD_OP_MULTIPLY:
        if (a == b)
            put_square(w, a, k, 0);
        else
            put_products(w, a, b, k, 0, k, false);
        break;
    case QD_OP_DIVIDE: /* from y b = a */
        put_term(w, "(", a, k);
        qd_put(w->out, "-(-0.");
        put_products(w, y, b, k, 0, k - 1, false);
        qd_put(w->out, "))*(1/v%u_0)", b);
        break;
    case QD_OP_SQRT: /* from y y = a */
        put_term(w, "(", a, k);
        qd_put(w->out, "-(");
        put_square(w, y, k, 1);
        qd_put(w->out, "))*(.5/v%u_0)", y);
        break;
    case QD_OP_ABS: qd_put(w->out, "s%u*v%u_%d", y, a, k); break;
    case QD_OP_MIN:
    case QD_OP_MAX:
        qd_put(w->out, "s%u %c 0", y, term.op == QD_OP_MIN ? '<' : '>');
        put_term(w, "?", a, k);
        put_term(w, ":", b, k);
        break;
    case QD_OP_IF:
        qd_put(w->out, "v%u_0 != 0", a);
        put_term(w, "?", b, k);
        put_term(w, ":", term.inputs[2], k);
        break;
    default: put_chain_rule(w, y, term, k);
    }
}

/* ---- The function ---- */

static void put_coefficient(const writer *w, qd_expr y, int k) {
    qd_term term = qd_term_of(w->graph, y);
    if (is_kink(term.op) && w->facts[y].degree > 0)
        put_side(w, y, term, k);
    if (k > 0) {
        qd_put(w->out, "double v%u_%d=", y, k);
        put_recurrence(w, y, term, k);
        qd_put(w->out, ";\n");
    } else if (term.op == QD_OP_OPERAND) {
        qd_put(w->out, "double v%u_0 = %s[%u];\n", y, w->facts[y].degree > 0 ? "states" : "values",
               term.inputs[0]);
    } else {
        qd_put_term(w->out, NULL, y, &term);
    }
}

/* The states come first among the terms. Returns the number of kinks. */
static uint32_t put_order(const writer *w, int k) {
    uint32_t states = w->system->state_count, count = 0;
    for (qd_expr y = 0; y < w->graph->terms.count; y++) {
        bool is_known = k < DEGREE || y < states;
        if (is_known && has_term(w, y, k))
            put_coefficient(w, y, k);
        if (y >= states && (qd_term_of(w->graph, y).op != QD_OP_ABS || w->facts[y].degree == 0))
            continue;
        qd_put(w->out, "series[%u]", count++ * (DEGREE + 1) + (uint32_t)k);
        put_term(w, "=", y, is_known ? k : DEGREE + 1);
        qd_put(w->out, ";\n");
    }
    return count - states;
}

static uint32_t put_function(const writer *w, qd_solution_code *code) {
    qd_emitter *out = w->out;
    qd_begin_function(out, QD_SOLUTION_FUNCTION, NULL);
    qd_put(out, "#define sin qd_quick_sin\n#define cos qd_quick_cos\n");
    for (int k = 0; k <= DEGREE; k++)
        code->kink_count = put_order(w, k);
    qd_put(out, "#undef sin\n#undef cos\n");
    if (out->text.count - out->current.start > MOST_TEXT) {
        out->text.count = out->current.start;
        return QD_NONE;
    }
    for (qd_slot state = 0; state < w->system->state_count; state++)
        if (w->grades[w->derivatives[state]] > (int)code->form)
            code->form = (qd_form)w->grades[w->derivatives[state]];
    return qd_end_function(out);
}

uint32_t qd_emit_solution(qd_emitter *out, const qd_system *system, const qd_routine *routines,
                          qd_solution_code *code) {
    if (system->state_count == 0 || system->state_count > MOST_STATES)
        return QD_NONE;
    writer w = {.out = out, .graph = &out->graph, .system = system, .routines = routines};
    w.algebraic = calloc(system->continuous_end - system->leaves_end + 1, sizeof *w.algebraic);
    out->graph.exhausted |= !w.algebraic;
    qd_graph_clear(w.graph);
    for (qd_slot state = 0; state < system->state_count; state++)
        qd_operand(w.graph, state);
    uint32_t function = w.algebraic && make_graph(&w) ? put_function(&w, code) : QD_NONE;
    free(w.algebraic);
    return function;
}
