/* Refuses parameters whose values depend on each other in a circle (Modelica 3.6, 4.4.3). Libraries
 * close circles on purpose through branches that exclude each other, so a branch is not followed,
 * nor is an argument of a compiled function. Initialization solves those. */
#include "flatten/flattener.h"

enum {
    UNSEEN,
    ON_PATH,
    CLEARED
};

typedef struct search {
    qd_flattener *f;
    uint8_t *marks;  /* by scalar */
    uint32_t *stack; /* a scalar stays on it until all that it needs are cleared */
    size_t height;
    bool *is_needed; /* by term */
} search;

static bool has_formula(const qd_scalar *about) {
    return about->is_bound && about->fixed && !about->is_number && qd_is_present(about->start);
}

/* The scalars on the path above `closer` are those of the circle. */
static _Noreturn void refuse_circle(const search *s, uint32_t closer) {
    qd_flattener *f = s->f;
    uint32_t named[2] = {QD_NONE, QD_NONE};
    for (size_t i = s->height; i-- > 0;) {
        uint32_t scalar = s->stack[i];
        if (s->marks[scalar] == ON_PATH && qd_owner_of(f, scalar) && scalar != named[0]) {
            named[1] = named[0];
            named[0] = scalar;
        }
        if (scalar == closer)
            break;
    }
    const qd_class_instance *owner = qd_owner_of(f, named[0]);
    qd_reject(&f->reader, qd_prevailing(f, owner->modifiers)->modifier->place,
              "the value of '%s' depends on itself%s", qd_scalar_name(f, named[0]),
              named[1] == QD_NONE ? "" : QD_SAY(f, ", through '%s'", qd_scalar_name(f, named[1])));
}

static void push_needs(search *s, qd_formula formula) {
    const qd_formulas *store = &s->f->flat->formulas;
    const qd_pattern *pattern = qd_pattern_of(store, formula);
    s->is_needed[pattern->term_count - 1] = true;
    for (uint32_t i = pattern->term_count; i-- > 0; s->is_needed[i] = false) {
        const qd_term *term = &pattern->terms[i];
        if (!s->is_needed[i] || term->op == QD_OP_CALL)
            continue;
        for (unsigned k = 0; k < (term->op == QD_OP_IF ? 1 : qd_arity(term->op)); k++)
            s->is_needed[term->inputs[k]] = true;
        if (term->op != QD_OP_OPERAND)
            continue;
        uint32_t needed = qd_formula_operands(store, formula)[term->inputs[0]];
        if (s->marks[needed] == ON_PATH)
            refuse_circle(s, needed);
        if (s->marks[needed] == UNSEEN && has_formula(qd_scalar_at(s->f, needed)))
            s->stack[s->height++] = needed;
    }
}

/* Without recursion, since a chain of parameters may be as long as an array. */
static void search_from(search *s, uint32_t first) {
    for (s->stack[s->height++] = first; s->height > 0;) {
        uint32_t scalar = s->stack[s->height - 1];
        if (s->marks[scalar] == UNSEEN) {
            s->marks[scalar] = ON_PATH;
            push_needs(s, qd_scalar_at(s->f, scalar)->start);
        } else {
            s->marks[scalar] = CLEARED;
            s->height--;
        }
    }
}

void qd_check_cycles(qd_flattener *f) {
    const qd_flat *flat = f->flat;
    size_t most = 1;
    for (uint32_t i = 0; i < flat->scalars.count; i++)
        if (has_formula(qd_scalar_at(f, i)))
            most += qd_pattern_of(&flat->formulas, qd_scalar_at(f, i)->start)->operand_count;
    search s = {f, qd_allocate(&f->reader, &f->scratch, flat->scalars.count, sizeof *s.marks),
                qd_allocate(&f->reader, &f->scratch, most, sizeof *s.stack),
                .is_needed = qd_allocate(&f->reader, &f->scratch, flat->formulas.longest, 1)};
    for (uint32_t i = 0; i < flat->scalars.count; i++)
        if (s.marks[i] == UNSEEN && has_formula(qd_scalar_at(f, i)))
            search_from(&s, i);
}
