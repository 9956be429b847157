#include "functions/machine.h"

#include "system/message.h"

#include <Random123/philox.h>
#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum {
    STEPS_PER_SERIES = 16, /* an operation on Taylor models takes about that many on numbers */
    MOST_SAVED = 1 << 22,  /* registers of calls within each other: 320 MiB of Taylor models */
};

/* The loop below is compiled twice, with and without Taylor models. */
#define SPECIALIZED static inline __attribute__((always_inline))

void qd_machine_free(qd_machine *machine) {
    void *blocks[] = {machine->saved_numbers.items, machine->passed.items,
                      machine->returns.items,       machine->saved_enclosures.items,
                      machine->start_numbers.items, machine->start_enclosures.items,
                      machine->sharp_models.items,  machine->sampled.items};
    for (size_t i = 0; i < QD_COUNT(blocks); i++)
        free(blocks[i]);
}

double qd_draw(uint64_t seed, double stream, double time) {
    philox2x64_ctr_t counter = {{qd_bits_of(stream), qd_bits_of(time)}};
    return 0x1p-53 * (double)(philox2x64(counter, (philox2x64_key_t){{seed}}).v[0] >> 11);
}

static const qd_function *function_of(const qd_execution *run) {
    return run->call->callee->function;
}

static bool fail(qd_execution *run, uint32_t failure) {
    run->failure = function_of(run)->failures[failure];
    return false;
}

static bool fail_without_memory(qd_execution *run) {
    run->failure = "out of memory in a function";
    return false;
}

SPECIALIZED void set(qd_machine *machine, uint32_t y, double value, bool has_models) {
    machine->numbers[y] = value;
    if (has_models)
        machine->enclosures[y].model.origin = 0;
}

SPECIALIZED void move(qd_machine *machine, uint32_t to, uint32_t from, bool has_models) {
    machine->numbers[to] = machine->numbers[from];
    qd_enclosure *enclosures = machine->enclosures;
    if (has_models && qd_varies(&enclosures[from].model))
        enclosures[to] = enclosures[from];
    else if (has_models)
        enclosures[to].model.origin = 0;
}

SPECIALIZED void fetch_argument(qd_execution *run, uint32_t y, uint32_t number, bool has_models) {
    const qd_invocation *call = run->call;
    uint32_t source = call->callee->sources ? call->callee->sources[number] : QD_LISTED + number;
    if (source < QD_LISTED) {
        double value = call->values[call->operands[source]];
        set(run->machine, y, value, has_models);
        if (run->readings->count < function_of(run)->argument_count)
            run->readings->items[run->readings->count++] = (qd_reading){number, value};
        return;
    }
    set(run->machine, y, call->listed[source - QD_LISTED], has_models);
    const qd_taylor *model = has_models ? &call->models[source - QD_LISTED] : NULL;
    if (has_models && qd_varies(model))
        run->machine->enclosures[y] =
            (qd_enclosure){*model, qd_series_range(model, run->path->over)};
}

/* The derivative of an argument is 1 in its own direction, and all higher ones are 0. */
static double seed_of(const qd_invocation *call, uint32_t argument, unsigned part) {
    const double *directions = call->listed + call->callee->argument_count;
    return (part & (part - 1)) == 0 && directions[__builtin_ctz(part)] == argument;
}

SPECIALIZED void fetch(qd_execution *run, const qd_instruction *it, qd_location from,
                       bool has_models) {
    uint32_t number = from >> 2;
    if (from % 4 == QD_IN_REGISTER)
        move(run->machine, it->y, (number << run->shift) + it->part, has_models);
    else if (from % 4 == QD_IN_CONSTANT)
        set(run->machine, it->y, it->part ? 0 : function_of(run)->constants[number], has_models);
    else if (it->part)
        set(run->machine, it->y, seed_of(run->call, number, it->part), has_models);
    else
        fetch_argument(run, it->y, number, has_models);
}

SPECIALIZED bool access(qd_execution *run, const qd_instruction *it, bool has_models) {
    const qd_location *table = function_of(run)->tables + it->b;
    double index = run->machine->numbers[it->a];
    if (!(index >= 1 && index <= it->c))
        return fail(run, table[0]);
    qd_location entry = table[(uint32_t)index];
    if (it->op == QD_DO_LOAD)
        fetch(run, it, entry, has_models);
    else
        move(run->machine, (entry >> 2 << run->shift) + it->part, it->y, has_models);
    return true;
}

SPECIALIZED unsigned input_count(const qd_instruction *it) {
    return it->op == QD_DO_MASK ? 2 : qd_arity(it->op);
}

SPECIALIZED bool has_varying_input(const qd_instruction *it, const qd_enclosure *registers) {
    unsigned arity = input_count(it);
    return qd_varies(&registers[it->a].model) ||
           (arity > 1 && qd_varies(&registers[it->b].model)) ||
           (arity > 2 && qd_varies(&registers[it->c].model));
}

const qd_enclosure *qd_enclosure_in(qd_machine *machine, uint32_t reg) {
    qd_enclosure *it = &machine->enclosures[reg];
    if (!qd_varies(&it->model))
        *it = qd_steady_enclosure(machine->numbers[reg]);
    return it;
}

SPECIALIZED qd_interval range_in(const qd_machine *machine, uint32_t reg) {
    const qd_enclosure *it = &machine->enclosures[reg];
    double number = machine->numbers[reg];
    return qd_varies(&it->model) ? it->range : (qd_interval){number, number};
}

/* As most in a search are. */
SPECIALIZED bool is_sure_relation(const qd_machine *machine, const qd_instruction *it) {
    if (it->op == QD_DO_MASK || !qd_has_trait(it->op, QD_LOGICAL) || qd_arity(it->op) != 2)
        return false;
    qd_interval a = range_in(machine, it->a), b = range_in(machine, it->b);
    return a.high < b.low || b.high < a.low;
}

/* Keeps the registers as they are at the first fork, where all other paths can then start.
 * Copying a register takes about a step, so a fork that comes early is reached again instead. */
static void keep_start(qd_execution *run, const qd_instruction *it) {
    qd_machine *m = run->machine;
    size_t count = run->code->register_count;
    if (m->returns.count > 0 || run->allowed - run->steps < (int64_t)count ||
        !QD_RESERVE(&m->start_numbers, count) || !QD_RESERVE(&m->start_enclosures, count))
        return;
    memcpy(m->start_numbers.items, m->numbers, count * sizeof(double));
    memcpy(m->start_enclosures.items, m->enclosures, count * sizeof(qd_enclosure));
    run->start = it;
}

static void expand(qd_execution *run, const qd_instruction *it) {
    qd_machine *machine = run->machine;
    const uint32_t inputs[] = {it->a, it->b, it->c};
    for (unsigned k = 0; k < input_count(it) && k < QD_COUNT(inputs); k++)
        qd_enclosure_in(machine, inputs[k]);
    qd_expand_instruction(run->path, it, machine->enclosures);
    machine->numbers[it->y] = machine->enclosures[it->y].model.c[0];
    run->steps -= STEPS_PER_SERIES;
    if (!run->has_forked && run->path->passed > 0)
        keep_start(run, it);
    run->has_forked |= run->path->passed > 0;
}

/* Nine instructions in ten are arithmetic, which a call through the table would slow threefold. */
SPECIALIZED double value_of(unsigned op, double a, double b, const double *c) {
    switch (op) {
    case QD_OP_ADD: return a + b;
    case QD_OP_SUBTRACT: return a - b;
    case QD_OP_MULTIPLY: return a * b;
    case QD_OP_DIVIDE: return a / b;
    case QD_DO_MASK: return b == 0 && !isfinite(a) ? 0 : a;
    default: return qd_compute(op, a, b, *c);
    }
}

SPECIALIZED void operate(qd_execution *run, const qd_instruction *it, unsigned op,
                         bool has_models) {
    qd_machine *machine = run->machine;
    double *numbers = machine->numbers;
    if (has_models && has_varying_input(it, machine->enclosures) &&
        !is_sure_relation(machine, it)) {
        expand(run, it);
        return;
    }
    set(machine, it->y, value_of(op, numbers[it->a], numbers[it->b], &numbers[it->c]), has_models);
}

static bool save(qd_execution *run, const qd_instruction *it) {
    qd_machine *m = run->machine;
    size_t at = m->saved_numbers.count, count = it->c - it->a;
    if (!QD_RESERVE(&m->saved_numbers, at + count + 1) ||
        (run->path && !QD_RESERVE(&m->saved_enclosures, at + count + 1)))
        return fail_without_memory(run);
    memcpy(m->saved_numbers.items + at, m->numbers + it->a, count * sizeof(double));
    if (run->path)
        memcpy(m->saved_enclosures.items + at, m->enclosures + it->a, count * sizeof(qd_enclosure));
    m->saved_numbers.count += count;
    return true;
}

static void restore(qd_execution *run, const qd_instruction *it) {
    qd_machine *m = run->machine;
    size_t count = it->c - it->a;
    assert(m->saved_numbers.count >= count);
    size_t at = m->saved_numbers.count -= count;
    memcpy(m->numbers + it->a, m->saved_numbers.items + at, count * sizeof(double));
    if (run->path)
        memcpy(m->enclosures + it->a, m->saved_enclosures.items + at, count * sizeof(qd_enclosure));
}

static bool enter(qd_execution *run, const qd_instruction *it) {
    qd_machine *machine = run->machine;
    if (machine->saved_numbers.count + machine->returns.count > MOST_SAVED)
        run->steps = -1;
    return QD_PUSH(&machine->returns, (uint32_t)(it + 1 - run->code->instructions)) ||
           fail_without_memory(run);
}

static bool call_external(qd_execution *run, const qd_instruction *it) {
    qd_machine *machine = run->machine;
    const qd_callee *callee = function_of(run)->externals[it->a];
    const qd_location *table = function_of(run)->tables + it->b;
    uint32_t count = callee->argument_count;
    assert(!run->path && run->shift == 0);
    if (!QD_RESERVE(&machine->passed, (size_t)count + callee->result_count + 1))
        return fail_without_memory(run);
    double *passed = machine->passed.items;
    bool is_defined = true;
    for (uint32_t i = 0; i < count; i++)
        is_defined &= !isnan(passed[i] = machine->numbers[table[i] >> 2]);
    if (is_defined &&
        !machine->call_external(machine->context, callee, passed, passed + count, run->call->t))
        return false;
    for (uint32_t i = count; i < count + callee->result_count; i++)
        machine->numbers[table[i] >> 2] = is_defined ? passed[i] : NAN;
    return true;
}

/* Returns the next instruction, or NULL at the end or on a failure. */
SPECIALIZED const qd_instruction *step(qd_execution *run, const qd_instruction *it,
                                       bool has_models) {
    qd_machine *machine = run->machine;
    const double *numbers = machine->numbers;
    const qd_instruction *first = run->code->instructions;
    bool goes_on = true;
    switch (it->op) {
    case QD_OP_NUMBER: set(machine, it->y, qd_number_in(it), has_models); break;
    case QD_OP_RANDOM:
        set(machine, it->y, qd_draw(run->call->seed, numbers[it->a], numbers[it->b]), has_models);
        break;
    case QD_DO_MOVE: move(machine, it->y, it->a, has_models); break;
    case QD_DO_FETCH: fetch(run, it, it->a, has_models); break;
    case QD_DO_LOAD:
    case QD_DO_STORE: goes_on = access(run, it, has_models); break;
    case QD_DO_START:
        return run->call->listed_count > run->call->callee->argument_count ? first + it->b : first;
    case QD_DO_ENTER: goes_on = enter(run, it); /* fall through */
    case QD_DO_JUMP:
        goes_on = goes_on && (run->steps >= 0 || first + it->b > it || fail(run, it->c));
        return goes_on ? first + it->b : NULL;
    case QD_DO_BRANCH:
        if (numbers[it->a] == 0)
            return first + it->b;
        goes_on = !isnan(numbers[it->a]) || fail(run, it->c);
        break;
    case QD_DO_LEAVE: return first + machine->returns.items[--machine->returns.count];
    case QD_DO_SAVE: goes_on = save(run, it); break;
    case QD_DO_RESTORE: restore(run, it); break;
    case QD_DO_EXTERNAL: goes_on = call_external(run, it); break;
    case QD_DO_FAIL: goes_on = fail(run, it->a); break;
    case QD_DO_END: return NULL;
    case QD_OP_ADD: operate(run, it, QD_OP_ADD, has_models); break;
    case QD_OP_MULTIPLY: operate(run, it, QD_OP_MULTIPLY, has_models); break;
    default: operate(run, it, it->op, has_models);
    }
    return goes_on ? it + 1 : NULL;
}

SPECIALIZED void run_code(qd_execution *run, bool has_models) {
    const qd_instruction *it = run->start ? run->start : run->code->instructions + run->code->entry;
    for (const qd_instruction *next; (next = step(run, it, has_models)); it = next)
        run->steps--;
    run->last = it;
}

bool qd_execute(qd_execution *run) {
    qd_machine *machine = run->machine;
    size_t count = run->code->register_count;
    run->failure = NULL;
    run->last = NULL;
    machine->saved_numbers.count = machine->returns.count = 0;
    if (run->start) {
        memcpy(machine->numbers, machine->start_numbers.items, count * sizeof(double));
        memcpy(machine->enclosures, machine->start_enclosures.items, count * sizeof(qd_enclosure));
    }
    if (run->path)
        run_code(run, true);
    else
        run_code(run, false);
    return run->last->op == QD_DO_END;
}

void qd_report_failure(const qd_execution *run) {
    qd_machine *machine = run->machine;
    double shown[QD_MAX_FIELDS] = {0};
    for (uint32_t i = 0; run->last && run->last->op == QD_DO_FAIL && i < run->last->c; i++)
        shown[i] = machine->numbers[function_of(run)->tables[run->last->b + i] >> 2 << run->shift];
    machine->error.status = QD_STOPPED;
    qd_fill_message(run->failure, shown, machine->error.message, sizeof machine->error.message);
}
