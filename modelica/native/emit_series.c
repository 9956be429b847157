/* The C of series kernels. Sums and products are straight-line code on the coefficients that can
 * differ from zero. Those above the degree asked for are carried along while they are few, so that
 * they can cancel before they become the remainder. The rest is left to math/series.h. */
#include "native/emit.h"

#include <stdlib.h>

enum {
    MAX_CARRIED_DEGREE = 9
};

/* What is known of a term while its code is written. Its coefficients are v<name>_0 and so on. */
typedef struct model {
    uint32_t name;
    int degree;
    uint32_t
        remainder;   /* the number of its variable r<remainder>, or 0 if the polynomial is exact */
    bool is_packed;  /* it stands in the qd_taylor p<name> too */
    bool has_sincos; /* the segments sine<name> and cosine<name> are there */
} model;

typedef struct writer {
    qd_emitter *out;
    const qd_routine *routine;
    int leaf_degree, degree;
    model *models; /* by term */
    uint32_t remainder_count;
} writer;

static bool is_scalar(const model *x) {
    return x->degree == 0 && !x->remainder;
}

static int higher_degree(const model *a, const model *b) {
    return a->degree > b->degree ? a->degree : b->degree;
}

static void begin_coefficient(const writer *w, const model *y, int k) {
    qd_put(w->out, "double v%u_%d = ", y->name, k);
}

static void put_coefficient(const writer *w, const model *x, int k) {
    if (k <= x->degree)
        qd_put(w->out, "v%u_%d", x->name, k);
    else
        qd_put(w->out, "0.");
}

/* Starts the definition of a remainder, to which terms are then added. r0 is zero. */
static uint32_t begin_remainder(writer *w) {
    qd_put(w->out, "double r%u = ", ++w->remainder_count);
    return w->remainder_count;
}

/* A bound over the span on the terms from `first` on. */
static void put_size(const writer *w, const model *x, int first) {
    for (int k = 0; k < first; k++)
        qd_put(w->out, "span * ");
    for (int k = first; k <= x->degree; k++)
        qd_put(w->out, "%s(__builtin_fabs(v%u_%d)", k > first ? " + span * " : "", x->name, k);
    for (int k = first; k <= x->degree; k++)
        qd_put(w->out, ")");
}

static model truncated(writer *w, model x) {
    if (x.degree <= w->degree)
        return x;
    uint32_t remainder = begin_remainder(w);
    put_size(w, &x, w->degree + 1);
    qd_put(w->out, " + r%u;\n", x.remainder);
    x.degree = w->degree;
    x.remainder = remainder;
    return x;
}

static void put_leaf(const writer *w, model *y, uint32_t position) {
    uint32_t n = y->name;
    y->degree = w->leaf_degree;
    qd_put(w->out, "const qd_taylor *q%u = &frame->segments[operands[%u]];\n", n, position);
    for (int k = 0; k <= y->degree; k++)
        qd_put(w->out, "double v%u_%d = q%u->c[%d];\n", n, k, n, k);
    qd_put(w->out, "double lag%u = t - q%u->origin;\n", n, n);
    for (int done = 0; done < y->degree; done++)
        for (int k = y->degree - 1; k >= done; k--)
            qd_put(w->out, "v%u_%d += lag%u * v%u_%d;\n", n, k, n, n, k + 1);
}

/* Takes y from the segment that p<name> points to. */
static void unpack(writer *w, model *y) {
    y->degree = w->degree;
    y->is_packed = true;
    for (int k = 0; k <= y->degree; k++)
        qd_put(w->out, "double v%u_%d = p%u->c[%d];\n", y->name, k, y->name, k);
    y->remainder = begin_remainder(w);
    qd_put(w->out, "p%u->remainder;\n", y->name);
}

static void put_segment(writer *w, const model *x, const char *segment) {
    model cut = truncated(w, *x);
    for (int k = 0; k <= w->degree; k++) {
        qd_put(w->out, "%s->c[%d] = ", segment, k);
        put_coefficient(w, &cut, k);
        qd_put(w->out, ";\n");
    }
    if (!cut.remainder)
        qd_put(w->out, "%s->remainder = 0;\n", segment);
    else /* Zero times infinity may have left a NaN. */
        qd_put(w->out, "%s->remainder = r%u < __builtin_inf() ? r%u : __builtin_inf();\n", segment,
               cut.remainder, cut.remainder);
}

static void pack(writer *w, model *x) {
    if (x->is_packed)
        return;
    qd_put(w->out, "qd_taylor p%u[1];\n{\nqd_taylor *segment = p%u;\n", x->name, x->name);
    put_segment(w, x, "segment");
    qd_put(w->out, "}\n");
    x->is_packed = true;
}

static void put_operand(writer *w, model *y, uint32_t position) {
    const qd_shape *shape = &w->routine->shape;
    if (position < shape->leaves_end) {
        put_leaf(w, y, position);
    } else if (position < shape->continuous_end) {
        qd_put(w->out, "const qd_taylor *p%u = &frame->segments[operands[%u]];\n", y->name,
               position);
        unpack(w, y);
    } else {
        qd_put(w->out, "double v%u_0 = values[operands[%u]];\n", y->name, position);
    }
}

static void put_sum(writer *w, model *y, const model *a, char sign, const model *b) {
    y->degree = higher_degree(a, b);
    for (int k = 0; k <= y->degree; k++) {
        begin_coefficient(w, y, k);
        if (k <= a->degree)
            put_coefficient(w, a, k);
        if (k <= b->degree)
            qd_put(w->out, " %c v%u_%d", sign, b->name, k);
        qd_put(w->out, ";\n");
    }
    y->remainder = b->remainder;
    if (a->remainder) {
        y->remainder = begin_remainder(w);
        qd_put(w->out, "r%u + r%u;\n", a->remainder, b->remainder);
    }
}

static void put_convolution(const writer *w, const model *a, const model *b, int k) {
    bool is_square = a->name == b->name;
    int first = k > b->degree ? k - b->degree : 0;
    for (int i = first; i <= a->degree && i <= (is_square ? k / 2 : k); i++)
        qd_put(w->out, "%s%sv%u_%d * v%u_%d", i > first ? " + " : "",
               is_square && 2 * i < k ? "2 * " : "", a->name, i, b->name, k - i);
    qd_put(w->out, ";\n");
}

/* What the remainder of `a` adds to that of a product. A factor of zero switches off even a term
 * for which no bound holds. */
static void put_carried_remainder(const writer *w, const model *a, const model *b) {
    if (!a->remainder)
        return;
    if (is_scalar(b))
        qd_put(w->out, "v%u_0 == 0 ? 0 : ", b->name);
    qd_put(w->out, "r%u * ", a->remainder);
    put_size(w, b, 0);
    qd_put(w->out, " + ");
}

static void put_product(writer *w, model *y, model a, model b) {
    if (a.degree + b.degree > MAX_CARRIED_DEGREE && a.degree && b.degree) {
        a = truncated(w, a);
        b = a.name == b.name ? a : truncated(w, b);
    }
    y->degree = a.degree + b.degree;
    qd_put(w->out, "double v%u_0 = qd_product(v%u_0, v%u_0);\n", y->name, a.name, b.name);
    for (int k = 1; k <= y->degree; k++) {
        begin_coefficient(w, y, k);
        put_convolution(w, &a, &b, k);
    }
    if (!a.remainder && !b.remainder)
        return;
    y->remainder = begin_remainder(w);
    put_carried_remainder(w, &a, &b);
    put_carried_remainder(w, &b, &a);
    if (a.remainder && b.remainder)
        qd_put(w->out, "r%u * r%u;\n", a.remainder, b.remainder);
    else
        qd_put(w->out, "r0;\n");
}

static void put_scalar_quotient(writer *w, model *y, const model *a, const model *b) {
    y->degree = a->degree;
    qd_put(w->out, "double v%u_0 = v%u_0 / v%u_0;\n", y->name, a->name, b->name);
    for (int k = 1; k <= y->degree; k++)
        qd_put(w->out, "double v%u_%d = v%u_%d * (1 / v%u_0);\n", y->name, k, a->name, k, b->name);
    if (a->remainder) {
        y->remainder = begin_remainder(w);
        qd_put(w->out, "r%u * __builtin_fabs(1 / v%u_0);\n", a->remainder, b->name);
    }
}

static void put_choice(writer *w, model *y, const model *condition, const model *a,
                       const model *b) {
    y->degree = higher_degree(a, b);
    uint32_t test = condition->name;
    for (int k = 0; k <= y->degree; k++) {
        qd_put(w->out, "double v%u_%d = ", y->name, k);
        if (k == 0)
            qd_put(w->out, "v%u_0 != v%u_0 ? v%u_0 : ", test, test, test);
        qd_put(w->out, "v%u_0 != 0 ? ", test);
        put_coefficient(w, a, k);
        qd_put(w->out, " : ");
        put_coefficient(w, b, k);
        qd_put(w->out, ";\n");
    }
    if (a->remainder || b->remainder) {
        y->remainder = begin_remainder(w);
        qd_put(w->out, "v%u_0 != 0 ? r%u : r%u;\n", test, a->remainder, b->remainder);
    }
}

static void put_remainder(const writer *w, model *y, const qd_term *term) {
    const model *rest = &w->models[term->inputs[0]];
    qd_put_term(w->out, w->routine, y->name, term);
    y->degree = rest->degree;
    y->remainder = rest->remainder;
    for (int k = 1; k <= y->degree; k++)
        qd_put(w->out, "double v%u_%d = v%u_%d;\n", y->name, k, rest->name, k);
}

static void put_wave(writer *w, model *y, model *x, const char *which) {
    uint32_t n = x->name;
    pack(w, x);
    if (!x->has_sincos)
        qd_put(w->out,
               "qd_taylor sine%u, cosine%u;\n"
               "QD_CALL_OVER(run->sincos, &sine%u, &cosine%u, p%u);\n",
               n, n, n, n, n);
    x->has_sincos = true;
    qd_put(w->out, "const qd_taylor *p%u = &%s%u;\n", y->name, which, n);
    unpack(w, y);
}

static void put_library_call(writer *w, model *y, const qd_term *term) {
    bool loses_range = false;
    for (unsigned k = 0; k < qd_arity(term->op); k++) {
        model *input = &w->models[term->inputs[k]];
        pack(w, input);
        loses_range |= input->remainder || input->degree > w->degree;
    }
    uint32_t n = y->name;
    qd_put(w->out, "qd_taylor p%u[1];\n", n);
    static const char *const members[] = {NULL, "unary", "binary", "ternary"};
    qd_put(w->out, "QD_CALL_OVER(run->operators[%d].%s, p%u", term->op, members[qd_arity(term->op)],
           n);
    for (unsigned k = 0; k < qd_arity(term->op); k++)
        qd_put(w->out, ", p%u", term->inputs[k]);
    qd_put(w->out, ");\n");
    if (loses_range)
        qd_put(w->out, "if (qd_series_is_loose(p%u, over)) run->confine(&call, %u, p%u);\n", n, n,
               n);
    unpack(w, y);
}

/* A list counts as varying if any of its items does. */
static void put_argument(writer *w, model *y, const model *list, model *item) {
    y->degree = 1;
    if (!is_scalar(item))
        pack(w, item);
    qd_put(w->out, "qd_argument_list v%u_0 = {&v%u_0, v%u_0", y->name, list->name, item->name);
    if (!is_scalar(item))
        qd_put(w->out, ", p%u", item->name);
    qd_put(w->out, "};\n");
}

static void put_function_call(writer *w, model *y, const qd_term *term) {
    const uint32_t *in = term->inputs;
    qd_put(w->out, "qd_taylor p%u[1];\nrun->expand(&call, &v%u_0, v%u_0, v%u_0, p%u);\n", y->name,
           in[0], in[1], in[2], y->name);
    unpack(w, y);
}

static void put_operation(writer *w, model *y, const qd_term *term) {
    model *a = &w->models[term->inputs[0]], *b = &w->models[term->inputs[1]];
    qd_op op = term->op;
    if (op == QD_OP_NEGATE)
        put_sum(w, y, &(model){.degree = -1}, '-', a);
    else if (op == QD_OP_ADD || op == QD_OP_SUBTRACT)
        put_sum(w, y, a, op == QD_OP_ADD ? '+' : '-', b);
    else if (op == QD_OP_MULTIPLY)
        put_product(w, y, *a, *b);
    else if (op == QD_OP_DIVIDE && is_scalar(b))
        put_scalar_quotient(w, y, a, b);
    else if (op == QD_OP_IF && is_scalar(a))
        put_choice(w, y, a, b, &w->models[term->inputs[2]]);
    else if (op == QD_OP_ARGUMENT)
        put_argument(w, y, a, b);
    else if (op == QD_OP_CALL)
        put_function_call(w, y, term);
    else if (op == QD_OP_REMAINDER)
        put_remainder(w, y, term);
    else if (op == QD_OP_SIN || op == QD_OP_COS)
        put_wave(w, y, a, op == QD_OP_SIN ? "sine" : "cosine");
    else
        put_library_call(w, y, term);
}

static void put_term(writer *w, uint32_t index) {
    const qd_term *term = &w->routine->pattern.terms[index];
    model *y = &w->models[index];
    y->name = index;
    bool varies = false;
    for (unsigned k = 0; k < qd_arity(term->op); k++)
        varies |= !is_scalar(&w->models[term->inputs[k]]);
    if (term->op == QD_OP_OPERAND)
        put_operand(w, y, w->routine->positions[term->inputs[0]]);
    else if (varies)
        put_operation(w, y, term);
    else
        qd_put_term(w->out, w->routine, index, term);
    if (term->op == QD_OP_TIME && term->inputs[0] == QD_ELAPSED) {
        y->degree = 1;
        qd_put(w->out, "double v%u_1 = 1;\n", index);
    }
}

uint32_t qd_emit_series(qd_emitter *out, qd_function_kind kind, const qd_routine *routine,
                        int leaf_degree, int degree) {
    uint32_t count = routine->pattern.term_count;
    model *models = calloc(count, sizeof *models);
    writer w = {out, routine, leaf_degree, degree, models, 0};
    if (!models) {
        out->graph.exhausted = true;
        return 0;
    }
    qd_begin_function(out, kind, routine);
    qd_put(out, "const double r0 = -0.; /* adding it is no operation */\n"
                "const qd_runtime *run = qd_runtime_of(kernel);\n");
    qd_put(out, "qd_horizon over = {%d, span};\n", degree);
    qd_put(out, "qd_series_call call = {kernel, frame, operands, t, over, %d, 0};\n", leaf_degree);
    for (uint32_t i = 0; i < count; i++)
        put_term(&w, i);
    put_segment(&w, &w.models[count - 1], "result");
    qd_put(out, "result->origin = t;\n");
    free(models);
    return qd_end_function(out);
}
