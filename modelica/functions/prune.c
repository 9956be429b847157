#include "functions/prune.h"

typedef struct pruner {
    const qd_function *function;
    unsigned shift;
    bool *is_needed;  /* by register: at some time, whichever instruction has written it */
    uint8_t *writers; /* by register: counted up to 2 */
    bool has_grown;
} pruner;

static void need(pruner *p, uint32_t reg) {
    p->has_grown |= !p->is_needed[reg];
    p->is_needed[reg] = true;
}

static void note_writer(pruner *p, uint32_t reg) {
    p->writers[reg] = p->writers[reg] ? 2 : 1;
}

static void each_in_table(pruner *p, uint32_t first, uint32_t count, uint32_t part,
                          void (*visit)(pruner *, uint32_t)) {
    for (const qd_location *it = p->function->tables + first; count > 0; it++, count--)
        if (*it % 4 == QD_IN_REGISTER)
            visit(p, (*it >> 2 << p->shift) + part);
}

/* A load is none, as its subscript may be out of range. */
static bool is_assignment(const qd_instruction *it) {
    return it->op <= QD_DO_FETCH;
}

static void note_writes(pruner *p, const qd_instruction *it) {
    if (it->op <= QD_DO_LOAD)
        note_writer(p, it->y);
    if (it->op == QD_DO_STORE)
        each_in_table(p, it->b + 1, it->c, it->part, note_writer);
    if (it->op == QD_DO_EXTERNAL) {
        const qd_callee *callee = p->function->externals[it->a];
        each_in_table(p, it->b + callee->argument_count, callee->result_count, 0, note_writer);
    }
}

static void need_inputs(pruner *p, const qd_instruction *it) {
    const uint32_t inputs[] = {it->a, it->b, it->c};
    for (unsigned k = 0; it->op < QD_OP_COUNT && k < qd_arity(it->op) && k < QD_COUNT(inputs); k++)
        need(p, inputs[k]);
    switch (it->op) {
    case QD_DO_MASK: need(p, it->b); break;
    case QD_DO_MOVE:
    case QD_DO_BRANCH: break;
    case QD_DO_LOAD: each_in_table(p, it->b + 1, it->c, it->part, need); break;
    case QD_DO_STORE: need(p, it->y); break;
    case QD_DO_FETCH:
        if (it->a % 4 == QD_IN_REGISTER)
            need(p, (it->a >> 2 << p->shift) + it->part);
        return;
    case QD_DO_EXTERNAL:
        each_in_table(p, it->b, p->function->externals[it->a]->argument_count, 0, need);
        return;
    case QD_DO_FAIL: each_in_table(p, it->b, it->c, 0, need); return;
    default: return;
    }
    need(p, it->a);
}

static bool is_live(const pruner *p, const qd_instruction *it) {
    return !is_assignment(it) || p->is_needed[it->y];
}

static bool sets_constant(const pruner *p, const qd_instruction *it) {
    return it->op == QD_OP_NUMBER && p->writers[it->y] == 1;
}

/* Going backwards finds all in one pass but what a loop carries round. */
static void analyse(pruner *p, const qd_code *code) {
    for (uint32_t i = 0; i < code->count; i++)
        note_writes(p, &code->instructions[i]);
    each_in_table(p, p->function->results, p->function->result_count, (1U << p->shift) - 1, need);
    while (p->has_grown) {
        p->has_grown = false;
        for (uint32_t i = code->count; i-- > 0;)
            if (is_live(p, &code->instructions[i]))
                need_inputs(p, &code->instructions[i]);
    }
}

/* `moved` takes where each instruction now stands. */
static void copy_live(const pruner *p, qd_code *code, qd_instruction *out, uint32_t *moved,
                      double *registers) {
    const qd_instruction *old = code->instructions;
    uint32_t count = 0;
    for (uint32_t i = 0; i < code->count; i++) {
        moved[i] = count;
        if (is_live(p, &old[i]) && !sets_constant(p, &old[i]))
            out[count++] = old[i];
    }
    qd_retarget_jumps(out, count, moved);
    for (uint32_t i = 0; i < code->count; i++)
        if (is_live(p, &old[i]) && sets_constant(p, &old[i])) {
            out[count++] = old[i];
            registers[old[i].y] = qd_number_in(&old[i]);
        }
    *code = (qd_code){out, count, moved[code->entry], code->register_count};
}

void qd_retarget_jumps(qd_instruction *instructions, size_t count, const uint32_t *moved) {
    for (qd_instruction *it = instructions; it < instructions + count; it++)
        it->b = it->op >= QD_DO_START && it->op <= QD_DO_ENTER ? moved[it->b] : it->b;
}

double *qd_prune_code(qd_code *code, const qd_function *function, unsigned shift, qd_arena *arena) {
    qd_arena brief = {0};
    pruner p = {function, shift, QD_NEW(&brief, bool, code->register_count),
                QD_NEW(&brief, uint8_t, code->register_count), false};
    uint32_t *moved = QD_NEW(&brief, uint32_t, code->count);
    qd_instruction *out = QD_NEW(arena, qd_instruction, code->count);
    double *registers = QD_NEW(arena, double, code->register_count);
    bool has_memory = !brief.exhausted && !arena->exhausted;
    if (has_memory) {
        analyse(&p, code);
        copy_live(&p, code, out, moved, registers);
    }
    qd_arena_free(&brief);
    return has_memory ? registers : NULL;
}
