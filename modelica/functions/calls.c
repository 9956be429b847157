#include "functions/calls.h"

#include "functions/derive.h"
#include "functions/enclose.h"
#include "functions/estimate.h"
#include "functions/prune.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

enum {
    /* Instructions in one call. They take about a second, which is as long as Ctrl-C waits. */
    MOST_STEPS = 250000000,
    /* Once one has run out of them. A solver then steps back, and tries hundreds more. */
    FEWER_STEPS = MOST_STEPS / 256,
    /* After each so many of those the allowance halves, down to about ten microseconds. Thus the
     * thousands of calls that look for the place of the failure take less than the first. */
    RUNAWAYS_TO_HALVE = 32,
    MOST_HALVINGS = 8,
    /* Calls that a function remembers: those of some dozens of components, in each direction. */
    MOST_MEMOS = 512,
    MOST_MEMO_NUMBERS = 16384, /* in all of them: a megabyte of Taylor models */
    /* Instructions of a function whose remainders are still bounded. Its loops count once, so this
     * is a few pages of formulas. */
    LONGEST_ENCLOSED = 400,
    HIGHEST_ORDER = 16 /* the bits of qd_instruction.part */
};

/* A call that succeeded: all that it depended on, and its results. */
typedef struct memo {
    bool is_valid;
    const qd_callee *callee;
    uint64_t effects;
    qd_horizon over;
    qd_taylor *listed, *results; /* of values, only the first coefficients count */
    size_t listed_capacity;
    qd_readings readings;
} memo;

/* A function, or one of its derivatives. */
typedef struct qd_variant {
    qd_code code;
    unsigned shift;
    bool is_large;
    double *numbers; /* its registers, as are the next */
    qd_enclosure *enclosures;
    memo **memos[2]; /* of values, and of Taylor models; by the hash of the list */
    uint32_t memo_count;
    struct qd_variant *derivative;
} variant;

void qd_calls_free(qd_calls *calls) {
    qd_machine_free(&calls->machine);
    qd_arena_free(&calls->arena);
    free(calls->variants.items);
    free(calls->listed.items);
    free(calls->models.items);
}

/* Only the last call of one that needs a run can be told from a new one. */
static uint32_t memo_count_of(const qd_function *function) {
    size_t numbers = (size_t)function->argument_count + function->result_count;
    uint32_t count = function->needs_run ? 1 : MOST_MEMOS;
    while (count > 1 && count * numbers > MOST_MEMO_NUMBERS)
        count /= 2;
    return count;
}

/* Opaque code has its derivative within it. */
static variant *new_variant(qd_calls *calls, const qd_callee *callee, const variant *lower) {
    variant *made = QD_NEW(&calls->arena, variant, 1);
    if (!made)
        return NULL;
    made->code = callee->function->code;
    made->memo_count = memo_count_of(callee->function);
    if (lower && !qd_is_opaque(callee)) {
        made->shift = lower->shift + 1;
        if (made->shift > HIGHEST_ORDER ||
            !qd_derive_code(&made->code, &lower->code, &calls->arena))
            return NULL;
    }
    made->numbers = qd_prune_code(&made->code, callee->function, made->shift, &calls->arena);
    made->is_large = lower ? lower->is_large : made->code.count > LONGEST_ENCLOSED;
    return made->numbers ? made : NULL;
}

static variant *variant_for(qd_calls *calls, const qd_invocation *call) {
    const qd_callee *callee = call->callee;
    uint32_t number = callee->function->number, order = call->listed_count - callee->argument_count;
    assert(order <= callee->derivative_order);
    while (calls->variants.count <= number)
        if (!QD_PUSH(&calls->variants, NULL))
            return NULL;
    variant *found = NULL, **link = &calls->variants.items[number];
    for (uint32_t k = 0; k <= order; k++, link = &found->derivative) {
        found = *link = *link ? *link : new_variant(calls, callee, found);
        if (!found)
            return NULL;
    }
    return found;
}

/* Makes room for a call too. NULL if memory is out. */
static memo *memo_for(qd_calls *calls, variant *it, const qd_invocation *call, qd_horizon over) {
    memo ***table = &it->memos[call->models != NULL];
    if (!*table) {
        *table = QD_NEW(&calls->arena, memo *, it->memo_count);
        if (call->models)
            it->enclosures = QD_NEW(&calls->arena, qd_enclosure, it->code.register_count);
    }
    if (calls->arena.exhausted)
        return NULL;
    uint64_t hash = qd_hash_mix(0, qd_bits_of(over.span));
    for (uint32_t i = 0; i < call->listed_count && it->memo_count > 1; i++)
        hash = qd_hash_mix(hash, qd_bits_of(call->listed[i]));
    memo **found = &(*table)[(hash >> 32) * it->memo_count >> 32];
    return *found ? *found : (*found = QD_NEW(&calls->arena, memo, 1));
}

static bool is_same_number(double a, double b) {
    return qd_bits_of(a) == qd_bits_of(b);
}

static bool has_same_list(const memo *last, const qd_invocation *call) {
    for (uint32_t i = 0; i < call->listed_count; i++) {
        const qd_taylor *old = &last->listed[i];
        if (!is_same_number(old->c[0], call->listed[i]) ||
            (call->models && old->remainder != call->models[i].remainder))
            return false;
        for (int k = 1; call->models && k <= last->over.degree; k++)
            if (old->c[k] != call->models[i].c[k])
                return false;
    }
    return true;
}

/* Takes no longer than the call did. Calls that lay their arguments out alike share a memo. */
static bool still_holds(const qd_calls *calls, const memo *last, const qd_invocation *call,
                        qd_horizon over) {
    const qd_callee *callee = call->callee;
    if (!last->is_valid || last->effects != calls->effects || last->over.span != over.span ||
        last->over.degree != over.degree ||
        last->callee->argument_count != callee->argument_count ||
        last->readings.count == callee->function->argument_count || !has_same_list(last, call))
        return false;
    if (last->callee != callee && (!callee->listed || !last->callee->listed ||
                                   memcmp(last->callee->listed, callee->listed,
                                          callee->argument_count * sizeof(uint32_t)) != 0))
        return false;
    for (size_t i = 0; i < last->readings.count; i++) {
        qd_reading old = last->readings.items[i];
        if (!is_same_number(old.value, call->values[call->operands[callee->sources[old.argument]]]))
            return false;
    }
    return true;
}

static bool begin_memo(qd_calls *calls, memo *last, const qd_invocation *call, qd_horizon over) {
    const qd_function *function = call->callee->function;
    if (!last->results) {
        last->results = QD_NEW(&calls->arena, qd_taylor, function->result_count);
        last->readings.items = QD_NEW(&calls->arena, qd_reading, function->argument_count);
    }
    if (last->listed_capacity < call->listed_count) {
        last->listed_capacity = call->listed_count;
        last->listed = QD_NEW(&calls->arena, qd_taylor, call->listed_count);
    }
    last->is_valid = false;
    if (calls->arena.exhausted)
        return false;
    for (uint32_t i = 0; i < call->listed_count; i++)
        last->listed[i] = call->models ? call->models[i] : (qd_taylor){.c = {call->listed[i]}};
    last->callee = call->callee;
    last->over = over;
    last->readings.count = 0;
    return true;
}

static bool compute_values(qd_execution *run, qd_taylor *results) {
    if (!qd_execute(run))
        return false;
    for (uint32_t i = 0; i < run->call->callee->result_count; i++)
        results[i].c[0] = run->machine->numbers[qd_result_register(run, i)];
    return true;
}

static const qd_taylor *fail(qd_calls *calls, qd_execution *run, const char *failure) {
    run->failure = failure;
    if (failure)
        qd_report_failure(run);
    calls->has_failed |= failure != NULL;
    return NULL;
}

static int64_t allowed_steps(const qd_calls *calls) {
    if (calls->runaways == 0)
        return MOST_STEPS;
    uint64_t halvings = calls->runaways / RUNAWAYS_TO_HALVE;
    return 2 * calls->longest +
           (FEWER_STEPS >> (halvings < MOST_HALVINGS ? halvings : MOST_HALVINGS));
}

/* NULL if it fails. Only a call for values says why: one for Taylor models is followed by that. */
static const qd_taylor *results_of(qd_calls *calls, const qd_invocation *call, qd_horizon over) {
    int64_t allowed = allowed_steps(calls);
    qd_execution run = {
        .machine = &calls->machine, .call = call, .allowed = allowed, .steps = allowed};
    variant *it = variant_for(calls, call);
    memo *last = it ? memo_for(calls, it, call, over) : NULL;
    if (last && still_holds(calls, last, call, over))
        return last->results;
    if (!last || !begin_memo(calls, last, call, over))
        return fail(calls, &run, "out of memory in a function");
    calls->machine.numbers = it->numbers;
    calls->machine.enclosures = it->enclosures;
    run.code = &it->code;
    run.shift = it->shift;
    run.readings = &last->readings;
    last->is_valid =
        !call->models ? compute_values(&run, last->results)
                      : (it->is_large ? qd_estimate_models : qd_enclose)(&run, over, last->results);
    last->effects = calls->effects;
    calls->runaways += !last->is_valid && run.steps < 0;
    if (!last->is_valid)
        return fail(calls, &run, call->models ? NULL : run.failure);
    if (!call->models && calls->longest < allowed - run.steps)
        calls->longest = allowed - run.steps;
    return last->results;
}

double qd_call_value(qd_calls *calls, const qd_invocation *call, uint32_t result) {
    assert(!call->models && result < call->callee->result_count);
    const qd_taylor *results = results_of(calls, call, (qd_horizon){0});
    return results ? results[result].c[0] : NAN;
}

void qd_call_series(qd_calls *calls, const qd_invocation *call, uint32_t result, qd_horizon over,
                    qd_taylor *y) {
    assert(call->models && !qd_is_opaque(call->callee));
    const qd_taylor *results = results_of(calls, call, over);
    if (results && isfinite(results[result].c[0])) {
        qd_series_scale(y, &results[result], 1, 0, over);
        return;
    }
    /* The path at the origin itself may be another, as in `if x > 0 then x * log(x) else 0`. */
    qd_invocation plain = *call;
    plain.models = NULL;
    qd_series_constant(y, qd_call_value(calls, &plain, result), over);
    y->remainder = INFINITY;
}
