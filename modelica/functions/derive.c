#include "functions/derive.h"

#include "functions/prune.h"
#include "symbolic/differentiate.h"

#include <assert.h>
#include <stdlib.h>

typedef struct deriver {
    qd_graph graph; /* whose operands are registers */
    QD_VECTOR(qd_instruction) out;
    QD_VECTOR(uint32_t) registers; /* by rank in the graph's walk */
    uint32_t register_count;
    bool *is_steady; /* by register of the code: it holds a constant */
} deriver;

static void put(deriver *d, qd_instruction instruction) {
    d->graph.exhausted |= !QD_PUSH(&d->out, instruction);
}

static uint32_t put_temporary(deriver *d, qd_instruction instruction) {
    instruction.y = d->register_count++;
    put(d, instruction);
    return instruction.y;
}

static uint32_t put_term(deriver *d, qd_term term) {
    uint32_t in[3] = {0};
    for (unsigned k = 0; k < qd_arity(term.op); k++)
        in[k] = d->registers.items[d->graph.ranks.items[term.inputs[k]]];
    if (term.op == QD_OP_OPERAND)
        return term.inputs[0];
    if (term.op == QD_OP_NO_EVENT)
        return in[0];
    if (term.op == QD_OP_NUMBER)
        return put_temporary(d, qd_number_instruction(0, term.number));
    return put_temporary(d, (qd_instruction){.op = (uint16_t)term.op, .a = in[0], in[1], in[2]});
}

/* `reg` is one of the derived code, as in all that follows. */
static bool may_vary(const deriver *d, uint32_t reg) {
    return !d->is_steady[reg / 2];
}

/* Returns the register of the derivative of `it` through the inputs that have a bit in `through`.
 */
static uint32_t put_chain_rule(deriver *d, qd_instruction it, unsigned through) {
    qd_graph *graph = &d->graph;
    qd_graph_clear(graph);
    const uint32_t in[] = {it.a, it.b, it.c};
    qd_expr inputs[3], tangents[3], result = qd_operand(graph, it.y);
    for (unsigned k = 0; k < 3; k++) {
        inputs[k] = qd_operand(graph, in[k]);
        bool counts = k < qd_arity(it.op) && through >> k & 1 && may_vary(d, in[k]);
        tangents[k] = counts ? qd_operand(graph, in[k] + 1) : qd_number(graph, 0);
    }
    qd_expr root = qd_chain_rule(graph, it.op, result, inputs, tangents);
    size_t count = qd_walk(graph, &root, 1);
    graph->exhausted |= !QD_RESERVE(&d->registers, count + 1);
    if (graph->exhausted)
        return 0;
    for (size_t i = 0; i < count; i++)
        d->registers.items[i + 1] = put_term(d, qd_term_of(graph, graph->order.items[i]));
    return d->registers.items[count];
}

/* An input that stands still must add nothing, even where the partial derivative in it does not
 * exist, as that in the exponent of a negative number's power. */
static uint32_t put_tangent(deriver *d, qd_instruction it) {
    if (qd_has_trait(it.op, QD_TOTAL) || !qd_operators[it.op].derivative)
        return put_chain_rule(d, it, ~0U);
    const uint32_t in[] = {it.a, it.b, it.c};
    uint32_t sum = UINT32_MAX;
    for (unsigned k = 0; k < qd_arity(it.op) && k < QD_COUNT(in); k++) {
        if (!may_vary(d, in[k]))
            continue;
        uint32_t term = put_chain_rule(d, it, 1U << k);
        term = put_temporary(d, (qd_instruction){.op = QD_DO_MASK, .a = term, .b = in[k] + 1});
        sum = sum == UINT32_MAX
                  ? term
                  : put_temporary(d, (qd_instruction){.op = QD_OP_ADD, .a = sum, .b = term});
    }
    return sum == UINT32_MAX ? put_temporary(d, qd_number_instruction(0, 0)) : sum;
}

static void derive_operation(deriver *d, qd_instruction it) {
    it = (qd_instruction){it.op, 0, 2 * it.y, 2 * it.a, 2 * it.b, 2 * it.c};
    put(d, it);
    if (it.op >= QD_OP_COUNT) {
        put(d, (qd_instruction){it.op, 0, it.y + 1, it.a + 1, it.b, it.c});
        return;
    }
    uint32_t first_temporary = d->register_count, tangent = put_tangent(d, it);
    if (!d->graph.exhausted && tangent >= first_temporary && tangent + 1 == d->register_count) {
        d->out.items[d->out.count - 1].y = it.y + 1;
        d->register_count--;
    } else {
        put(d, (qd_instruction){.op = QD_DO_MOVE, .y = it.y + 1, .a = tangent});
    }
}

static void derive_access(deriver *d, qd_instruction it) {
    it.y *= 2;
    it.part *= 2;
    it.a *= it.op == QD_DO_FETCH ? 1 : 2;
    put(d, it);
    it.y++;
    it.part++;
    put(d, it);
}

static void derive(deriver *d, qd_instruction it) {
    assert(it.op != QD_DO_EXTERNAL);
    switch (it.op) {
    case QD_OP_NUMBER:
        it.y *= 2;
        put(d, it);
        put(d, qd_number_instruction(it.y + 1, 0));
        return;
    case QD_DO_FETCH:
    case QD_DO_LOAD:
    case QD_DO_STORE: derive_access(d, it); return;
    case QD_DO_SAVE:
    case QD_DO_RESTORE: it.c *= 2; /* fall through */
    case QD_DO_BRANCH: it.a *= 2; break;
    default: break;
    }
    (it.op <= QD_DO_MASK ? derive_operation : put)(d, it);
}

/* The constants of pruned code follow its last way out. */
static void find_constants(const deriver *d, const qd_code *code) {
    for (uint32_t i = code->count; i-- > 0 && code->instructions[i].op == QD_OP_NUMBER;)
        d->is_steady[code->instructions[i].y] = true;
}

bool qd_derive_code(qd_code *derived, const qd_code *code, qd_arena *arena) {
    deriver d = {.register_count = 2 * code->register_count,
                 .is_steady = calloc(code->register_count, sizeof(bool))};
    uint32_t *moved = calloc(code->count, sizeof *moved); /* where each instruction now stands */
    d.graph.exhausted =
        !moved || !d.is_steady || code->register_count + 32.0 * code->count > UINT32_MAX / 4.0;
    if (!d.graph.exhausted)
        find_constants(&d, code);
    for (uint32_t i = 0; i < code->count && !d.graph.exhausted; i++) {
        moved[i] = (uint32_t)d.out.count;
        derive(&d, code->instructions[i]);
    }
    bool is_whole = !d.graph.exhausted;
    if (is_whole) {
        qd_retarget_jumps(d.out.items, d.out.count, moved);
        *derived = (qd_code){qd_arena_copy(arena, d.out.items, d.out.count, sizeof *d.out.items),
                             (uint32_t)d.out.count, moved[code->entry], d.register_count};
    }
    free(moved);
    free(d.is_steady);
    free(d.out.items);
    free(d.registers.items);
    qd_graph_free(&d.graph);
    return is_whole && derived->instructions;
}
