#include "functions/external_run.h"

#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

/* 16 MiB, or some 500,000 calls. Every checkpoint holds the whole journal. */
enum {
    MOST_JOURNAL_NUMBERS = 2 << 20
};

/* For each call, the number of its callee and then its arguments. */
typedef QD_VECTOR(double) call_list;

/* The last call of an occasion, or of a callee that has none. Results are asked for one at a time,
 * and sampling often repeats a call. */
typedef struct memo {
    double *numbers; /* the arguments and then the results; NULL before the first call */
    uint32_t argument_count;
    uint64_t effects;
    char *error; /* NULL if it succeeded */
} memo;

struct qd_external_run {
    const qd_externals *externals;
    qd_module *module;
    qd_external_function *const *functions; /* by callee */
    memo *memos;                            /* by callee, and then by occasion */
    double *unwanted;                       /* room for the results of any callee */
    qd_calls calls;
    QD_VECTOR(void *) objects;
    QD_VECTOR(const qd_callee *) destructors; /* of the objects from index 1 on */

    bool is_initializing;
    call_list waiting_messages;

    bool gives_values; /* so that the run can depend on the state of the code */
    bool is_replaying, has_lost_journal;
    call_list journal;
    uint64_t journal_hash; /* of its calls' results */

    jmp_buf escape;
    qd_error error;
    qd_error report;    /* of the latest failed call */
    double report_time; /* NaN if there is none */
};

/* ---- ModelicaUtilities.h ---- */

/* The run whose call is in progress. Those functions take no argument that could tell, and a
 * shared library that several runs use is bound to those of just one copy. */
static _Thread_local qd_external_run *caller;

__attribute__((format(printf, 1, 0))) static void write_message(const char *format,
                                                                va_list arguments) {
    if (!caller || !caller->is_replaying)
        (void)vfprintf(stderr, format, arguments);
}

__attribute__((format(printf, 1, 0))) static void write_warning(const char *format,
                                                                va_list arguments) {
    if (!caller || !caller->is_replaying) {
        (void)vfprintf(stderr, format, arguments);
        (void)fputc('\n', stderr);
    }
}

__attribute__((format(printf, 1, 0))) static void raise_error(const char *format,
                                                              va_list arguments) {
    char *message = caller->error.message;
    (void)vsnprintf(message, sizeof caller->error.message, format, arguments);
    for (size_t length = strlen(message); length > 0 && message[length - 1] == '\n';)
        message[--length] = '\0';
    longjmp(caller->escape, 1);
}

/* ---- Making a call ---- */

static bool fail(qd_external_run *run, const char *message) {
    qd_fail(&run->error, QD_STOPPED, "%s", message);
    return false;
}

/* False, with the message in run->error, if it calls ModelicaError. */
static bool enter(qd_external_run *run, const qd_callee *callee, const double *arguments,
                  double *results) {
    qd_external_run *const outer = caller; /* the code may run a model itself */
    caller = run;
    if (setjmp(run->escape)) {
        caller = outer;
        return false;
    }
    run->functions[callee->number](arguments, results, run->objects.items, callee->strings);
    caller = outer;
    return true;
}

const char *qd_call_plainly(qd_external_run *run, const qd_callee *callee, const double *arguments,
                            double *results) {
    return enter(run, callee, arguments, results) ? NULL : run->error.message;
}

static bool construct(qd_external_run *run, const qd_callee *constructor, const double *arguments,
                      double *object) {
    size_t index = run->objects.count;
    if (!QD_RESERVE(&run->objects, index + 1) || !QD_RESERVE(&run->destructors, index))
        return fail(run, "out of memory");
    if (!enter(run, constructor, arguments, object))
        return false;
    if (!run->objects.items[0])
        return fail(run, "a constructor returned a null pointer");
    run->objects.items[run->objects.count++] = run->objects.items[0];
    run->objects.items[0] = NULL;
    run->destructors.items[run->destructors.count++] = constructor->destructor;
    *object = (double)index;
    return true;
}

static bool add_call(call_list *list, const qd_callee *callee, const double *arguments) {
    if (!QD_RESERVE(list, list->count + 1 + callee->argument_count))
        return false;
    list->items[list->count] = callee->number;
    memcpy(list->items + list->count + 1, arguments, callee->argument_count * sizeof *arguments);
    list->count += 1 + callee->argument_count;
    return true;
}

static uint64_t with_results(uint64_t hash, const qd_callee *callee, const double *results) {
    for (uint32_t i = 0; i < callee->result_count; i++)
        hash = qd_hash_mix(hash, qd_bits_of(results[i]));
    return hash;
}

static void add_to_journal(qd_external_run *run, const qd_callee *callee, const double *arguments,
                           const double *results) {
    run->journal_hash = with_results(run->journal_hash, callee, results);
    if (run->has_lost_journal ||
        (run->journal.count < MOST_JOURNAL_NUMBERS && add_call(&run->journal, callee, arguments)))
        return;
    free(run->journal.items);
    run->journal = (call_list){0};
    run->has_lost_journal = true;
}

static bool make_call(qd_external_run *run, const qd_callee *callee, const double *arguments,
                      double *results) {
    if (callee->is_message && run->is_initializing)
        return add_call(&run->waiting_messages, callee, arguments) || fail(run, "out of memory");
    bool has_effects = callee->has_occasion && !callee->is_pure && !callee->is_message;
    run->calls.effects += has_effects;
    if (!(callee->destructor ? construct : enter)(run, callee, arguments, results))
        return false;
    if (has_effects && callee->in_when && !run->is_initializing && run->gives_values)
        add_to_journal(run, callee, arguments, results);
    return true;
}

/* Returns the hash of the results. It ends early at a call that fails. */
static uint64_t make_calls(qd_external_run *run, const call_list *list) {
    double *results = run->unwanted;
    uint64_t hash = 0;
    for (size_t at = 0; at < list->count;) {
        const qd_callee *callee = run->externals->callees.items[(size_t)list->items[at]];
        if (!enter(run, callee, list->items + at + 1, results))
            return ~hash;
        hash = with_results(hash, callee, results);
        at += 1 + callee->argument_count;
    }
    return hash;
}

/* ---- Results ---- */

static bool still_holds(const qd_external_run *run, const memo *last, const qd_callee *callee,
                        const double *arguments, uint32_t result) {
    if (!last->numbers ||
        memcmp(last->numbers, arguments, callee->argument_count * sizeof *arguments) != 0)
        return false;
    if (callee->has_occasion && run->is_initializing)
        return !callee->is_message;
    /* A when asks for the first result before the others. */
    return callee->in_when ? result > 0 : last->effects == run->calls.effects;
}

static bool renew(qd_external_run *run, memo *last, const qd_callee *callee,
                  const double *arguments) {
    size_t count = callee->argument_count;
    if (!last->numbers)
        last->numbers = calloc(count + callee->result_count + 1, sizeof(double));
    if (!last->numbers)
        return fail(run, "out of memory");
    memcpy(last->numbers, arguments, count * sizeof *arguments);
    last->argument_count = callee->argument_count;
    bool has_succeeded = make_call(run, callee, arguments, last->numbers + count);
    free(last->error);
    last->error = has_succeeded ? NULL : strdup(run->error.message);
    last->effects = run->calls.effects;
    if (!has_succeeded && !last->error) {
        free(last->numbers);
        last->numbers = NULL;
    }
    return has_succeeded;
}

static void report_error(qd_external_run *run, double t) {
    qd_fail(&run->report, QD_STOPPED, "external C failed: %s", run->error.message);
    run->report_time = t;
}

static bool call_for_function(void *context, const qd_callee *callee, const double *arguments,
                              double *results, double t) {
    bool has_succeeded = make_call(context, callee, arguments, results);
    if (!has_succeeded)
        report_error(context, t);
    return has_succeeded;
}

static double result_of_c(qd_external_run *run, const qd_callee *callee, const double *arguments,
                          uint32_t result, double t) {
    size_t count = callee->argument_count, index = callee->number;
    for (size_t i = 0; i < count + (callee->has_occasion ? QD_HIDDEN_ARGUMENTS : 0); i++)
        if (isnan(arguments[i]))
            return NAN;
    if (callee->has_occasion)
        index = run->externals->callees.count + (size_t)arguments[count + QD_OCCASION];
    memo *last = &run->memos[index];
    if (callee->is_sequel)
        return last->numbers && !last->error ? last->numbers[last->argument_count + result] : NAN;
    bool is_defined = still_holds(run, last, callee, arguments, result)
                          ? !last->error || fail(run, last->error)
                          : renew(run, last, callee, arguments);
    if (is_defined)
        return last->numbers[count + result];
    report_error(run, t);
    return NAN;
}

static void report_failure(qd_external_run *run, double t) {
    if (!run->calls.has_failed)
        return;
    run->calls.has_failed = false;
    /* The search for the edge of a domain meets the same failure again, a little earlier. */
    bool is_repeated = strcmp(run->report.message, run->calls.machine.error.message) == 0;
    run->report = run->calls.machine.error;
    run->report_time = is_repeated ? fmax(run->report_time, t) : t;
}

void qd_delegate_calls(qd_external_run *run, qd_external_caller *call, void *context) {
    run->calls.machine.call_external = call;
    run->calls.machine.context = context;
}

static double delegated_result(qd_external_run *run, const qd_invocation *call, uint32_t result) {
    const qd_machine *machine = &run->calls.machine;
    double results[QD_MAX_CALL_SIZE] = {0};
    return machine->call_external(machine->context, call->callee, call->listed, results, call->t)
               ? results[result]
               : NAN;
}

qd_calls *qd_calls_of(qd_external_run *run) {
    return &run->calls;
}

double qd_external_result(qd_external_run *run, const qd_invocation *call, uint32_t result) {
    if (!call->callee->function && !run->module)
        return delegated_result(run, call, result);
    if (!call->callee->function)
        return result_of_c(run, call->callee, call->listed, result, call->t);
    double value = qd_call_value(&run->calls, call, result);
    report_failure(run, call->t);
    return value;
}

void qd_external_series(qd_external_run *run, const qd_invocation *call, uint32_t result,
                        qd_horizon over, qd_taylor *y) {
    qd_call_series(&run->calls, call, result, over, y);
    report_failure(run, call->t);
}

const char *qd_external_error(const qd_external_run *run, double t) {
    return run && run->report_time >= t ? run->report.message : NULL;
}

void qd_forget_external_error(qd_external_run *run) {
    if (run)
        run->report_time = NAN;
}

/* ---- The course of a run ---- */

static bool load(qd_external_run *run, qd_error *error) {
    run->module = qd_load_image(&run->externals->image, error);
    if (!run->module)
        return false;
    run->functions = qd_module_symbol(run->module, "qd_callees");
    void (**reporters)(const char *, va_list) = qd_module_symbol(run->module, "qd_reporters");
    if (!run->functions || !reporters) {
        qd_fail(error, QD_IO_FAILED, "the C compiler hid the model's external code");
        return false;
    }
    reporters[0] = write_message;
    reporters[1] = write_warning;
    reporters[2] = raise_error;
    return true;
}

static size_t memo_count(const qd_externals *externals) {
    return externals->callees.count + externals->occasion_count;
}

qd_external_run *qd_external_run_new(const qd_externals *externals, qd_error *error) {
    qd_external_run *run = calloc(1, sizeof *run);
    if (!run) {
        qd_out_of_memory(error);
        return NULL;
    }
    run->report_time = NAN;
    if (!externals || externals->callees.count == 0)
        return run;
    run->externals = externals;
    run->calls.machine = (qd_machine){.call_external = call_for_function, .context = run};
    run->memos = calloc(memo_count(externals), sizeof *run->memos);
    size_t most_results = 0;
    for (size_t i = 0; i < externals->callees.count; i++)
        if (most_results < externals->callees.items[i]->result_count)
            most_results = externals->callees.items[i]->result_count;
    run->gives_values = most_results > 0;
    run->unwanted = calloc(most_results + 1, sizeof(double));
    if (!run->memos || !run->unwanted || !QD_PUSH(&run->objects, NULL))
        qd_out_of_memory(error);
    else if (load(run, error))
        return run;
    qd_external_run_free(run);
    return NULL;
}

void qd_external_run_free(qd_external_run *run) {
    if (!run)
        return;
    /* It is too late for an error to stop the run. */
    for (size_t index = run->destructors.count; index > 0; index--)
        if (!enter(run, run->destructors.items[index - 1], &(double){(double)index}, NULL))
            (void)fprintf(stderr, "%s\n", run->error.message);
    qd_module_free(run->module);
    for (size_t i = 0; run->memos && i < memo_count(run->externals); i++) {
        free(run->memos[i].numbers);
        free(run->memos[i].error);
    }
    qd_calls_free(&run->calls);
    free(run->memos);
    free(run->unwanted);
    free(run->objects.items);
    free(run->destructors.items);
    free(run->waiting_messages.items);
    free(run->journal.items);
    free(run);
}

void qd_begin_initial_calls(qd_external_run *run) {
    if (!run)
        return;
    run->is_initializing = true;
    run->waiting_messages.count = 0;
}

void qd_end_initial_calls(qd_external_run *run) {
    if (!run)
        return;
    run->is_initializing = false;
    make_calls(run, &run->waiting_messages);
}

void qd_external_run_archive(qd_external_run *run, qd_archive *archive) {
    QD_ARCHIVE(archive, run->has_lost_journal);
    QD_ARCHIVE(archive, run->journal_hash);
    QD_ARCHIVE_VECTOR(archive, &run->journal);
    if (!archive->is_restoring || archive->has_failed)
        return;
    run->calls.effects++;
    run->is_replaying = true;
    if (run->has_lost_journal)
        qd_archive_fail(archive, QD_REFUSED,
                        "its whens had called external C too often for the calls to be kept");
    else if (make_calls(run, &run->journal) != run->journal_hash)
        qd_archive_fail(archive, QD_REFUSED,
                        "the calls of external C that its whens had made now give other results");
    run->is_replaying = false;
}
