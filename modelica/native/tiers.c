#include "native/tiers.h"

#include "base/compiler.h"
#include "native/source_file.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* In bytes of text, of which gcc -O2 takes some 300 kB a second. */
enum {
    MAX_SMALL_REST = 48 << 10,
    MAX_SMALL_SOLUTION = 24 << 10,
    MAX_AT_ONCE = 512 << 10,
    MAX_UNIT = 64 << 10,
    COMPILER_START = 16 << 10, /* what starting it is worth */
};

enum {
    /* Unoptimised text loses 0.03 ns a byte each time it runs, so this many runs lose half of what
     * compiling takes. Half, since later processes gain too. */
    RUNS_TO_REPAY = 1 << 16,
    MIN_NOTED_WORK = 1 << 24, /* half a millisecond */
    MAX_NOTED_UNITS = 4096,
};

typedef struct unit {
    qd_function_list functions;
    size_t bytes;
    uint64_t hash; /* of the text */
    uint64_t earlier_work;
    qd_module *module; /* once it is optimised */
} unit;

typedef struct noted_work {
    uint64_t hash, work;
} noted_work;

struct qd_tiers {
    qd_emitter emitted;
    qd_arena arena;
    unit at_once, *units;
    size_t unit_count;
    qd_module *quick;
    qd_any_function **table;
    /* As in qd_work_meter. Generated code has no _Atomic, so access is by the compiler's built-ins.
     */
    qd_any_function **optimized;
    unsigned long long *work, *limit; /* forked trials share the work with their parent */
    atomic_bool has_failed;
    uint64_t note_key; /* the same for all requests */
};

/* ---- Units ---- */

static int by_likely_use(const void *first, const void *second) {
    const qd_emitted_function *a = first, *b = second;
    if (a->is_urgent != b->is_urgent)
        return a->is_urgent ? -1 : 1;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->readers != b->readers)
        return a->readers > b->readers ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static void add_to_unit(const qd_tiers *self, unit *to, const qd_emitted_function *function) {
    if (!to->functions.count++)
        to->functions.items = function;
    to->bytes += function->length;
    to->hash = XXH3_64bits_withSeed(self->emitted.text.items + function->start, function->length,
                                    to->hash);
}

/* Whether there are states to integrate, and little code beside what is urgent anyway and the
 * series of the solution, which has a limit of its own. */
static bool has_small_rest(const qd_emitted_function *first, const qd_emitted_function *end) {
    size_t bytes = 0;
    unsigned readers = 0;
    for (const qd_emitted_function *it = first; it < end; it++) {
        bytes += it->is_urgent || it->kind == QD_SOLUTION_FUNCTION ? 0 : it->length;
        readers |= it->readers;
    }
    return readers & QD_STEERS && bytes <= MAX_SMALL_REST;
}

/* A unit holds functions of one kind, so that it is hot as a whole and serves other methods too. */
static void form_units(qd_tiers *self) {
    qd_emitted_function *first = self->emitted.functions.items;
    qd_emitted_function *end = first + self->emitted.functions.count;
    bool is_small = has_small_rest(first, end);
    size_t urgent_bytes = 0;
    for (qd_emitted_function *it = first; it < end; it++) {
        it->is_urgent |=
            is_small && (it->kind != QD_SOLUTION_FUNCTION || it->length <= MAX_SMALL_SOLUTION);
        it->is_urgent &= urgent_bytes + it->length <= MAX_AT_ONCE;
        urgent_bytes += it->is_urgent ? it->length : 0;
        if (it->kind == QD_VALUE_FUNCTION)
            self->note_key = XXH3_64bits_withSeed(self->emitted.text.items + it->start, it->length,
                                                  self->note_key);
    }
    qsort(first, self->emitted.functions.count, sizeof *first, by_likely_use);
    unit *last = &self->at_once;
    for (const qd_emitted_function *it = first; it < end; it++) {
        if (!it->is_urgent && (last == &self->at_once || it->kind != it[-1].kind ||
                               last->bytes + it->length > MAX_UNIT))
            last = &self->units[self->unit_count++];
        add_to_unit(self, last, it);
    }
}

static qd_status optimize(qd_tiers *self, unit *it, qd_error *error) {
    qd_any_function *const *table = NULL;
    QD_TRY(qd_load_optimized(&self->emitted, it->functions, it == &self->at_once, &it->module,
                             &table, error));
    for (size_t i = 0; i < it->functions.count; i++)
        __atomic_store_n(&self->optimized[it->functions.items[i].number], table[i],
                         __ATOMIC_RELEASE);
    return QD_OK;
}

/* Of several threads, one gets true. */
static bool claim(qd_tiers *self, size_t index) {
    return __atomic_exchange_n(&self->limit[index], UINT64_MAX, __ATOMIC_RELAXED) != UINT64_MAX;
}

/* A failure costs only time. It may be an interruption, so no compiler is started after it. */
static void optimize_in_run(void *context, unsigned index) {
    qd_tiers *self = context;
    if (claim(self, index) && !self->has_failed &&
        optimize(self, &self->units[index], NULL) != QD_OK)
        self->has_failed = true;
}

void qd_optimize_tiers(qd_tiers *tiers) {
    for (unsigned i = 0; i < tiers->unit_count; i++)
        optimize_in_run(tiers, i);
}

/* ---- The work of earlier processes ---- */

static unit *find_unit(const qd_tiers *self, uint64_t hash) {
    for (size_t i = 0; i < self->unit_count; i++)
        if (self->units[i].hash == hash)
            return &self->units[i];
    return NULL;
}

static void recall_work(qd_tiers *self) {
    qd_image note = qd_recall_note(self->note_key);
    const noted_work *entries = (const void *)note.bytes;
    for (size_t i = 0; i < note.size / sizeof *entries; i++) {
        unit *it = find_unit(self, entries[i].hash);
        if (it)
            self->work[it - self->units] = it->earlier_work = entries[i].work;
    }
    free(note.bytes);
}

static bool has_worked(const qd_tiers *self) {
    uint64_t work = 0;
    for (size_t i = 0; i < self->unit_count; i++)
        work += self->work[i] - self->units[i].earlier_work;
    return work >= MIN_NOTED_WORK;
}

/* The entries of other requests' units stay. */
static void note_work(const qd_tiers *self) {
    qd_image old = qd_recall_note(self->note_key);
    const noted_work *earlier = (const void *)old.bytes;
    noted_work *entries = calloc(MAX_NOTED_UNITS, sizeof *entries);
    size_t count = 0;
    for (size_t i = 0; entries && i < self->unit_count && count < MAX_NOTED_UNITS; i++)
        if (self->work[i])
            entries[count++] = (noted_work){self->units[i].hash, self->work[i]};
    for (size_t i = 0; entries && i < old.size / sizeof *earlier && count < MAX_NOTED_UNITS; i++)
        if (!find_unit(self, earlier[i].hash))
            entries[count++] = earlier[i];
    if (entries)
        qd_keep_note(self->note_key, (qd_image){(char *)entries, count * sizeof *entries});
    free(entries);
    free(old.bytes);
}

/* ---- Loading ---- */

static bool share_work(qd_tiers *self) {
    void *memory = mmap(NULL, self->unit_count * sizeof *self->work, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    self->work = memory == MAP_FAILED ? NULL : memory;
    return self->work;
}

static qd_status load_quick(qd_tiers *self, qd_error *error) {
    qd_function_list *lists = QD_NEW(&self->arena, qd_function_list, self->unit_count);
    if (!lists)
        return qd_out_of_memory(error);
    for (size_t i = 0; i < self->unit_count; i++)
        lists[i] = self->units[i].functions;
    qd_work_meter meter = {self->optimized, self->work, self->limit, optimize_in_run, self};
    qd_any_function *const *table = NULL;
    QD_TRY(
        qd_load_quick(&self->emitted, lists, self->unit_count, meter, &self->quick, &table, error));
    for (size_t i = 0; i < self->unit_count; i++)
        for (size_t k = 0; k < lists[i].count; k++)
            self->table[lists[i].items[k].number] = *table++;
    return QD_OK;
}

static bool is_asked_to(const char *choice) {
    const char *given = getenv("QDEVS_OPTIMIZE");
    return given && strcmp(given, choice) == 0;
}

static qd_status load_units(qd_tiers *self, bool optimizes_all, qd_error *error) {
    if (!share_work(self))
        return qd_out_of_memory(error);
    recall_work(self);
    bool is_complete = true, optimizes_none = !optimizes_all && is_asked_to("never");
    for (size_t i = 0; i < self->unit_count; i++) {
        uint64_t limit = (uint64_t)RUNS_TO_REPAY * (self->units[i].bytes + COMPILER_START);
        self->limit[i] = optimizes_none ? UINT64_MAX : limit;
        if ((optimizes_all || self->work[i] > limit) && claim(self, i))
            QD_TRY(optimize(self, &self->units[i], error));
        else
            is_complete = false;
    }
    return is_complete ? QD_OK : load_quick(self, error);
}

qd_status qd_load_tiers(qd_emitter *out, bool optimizes_all, qd_tiers **tiers, qd_error *error) {
    qd_tiers *self = *tiers = calloc(1, sizeof *self);
    if (!self) {
        qd_emitter_free(out);
        return qd_out_of_memory(error);
    }
    self->emitted = *out;
    size_t count = out->functions.count;
    self->units = QD_NEW(&self->arena, unit, count);
    self->table = QD_NEW(&self->arena, qd_any_function *, count);
    self->optimized = QD_NEW(&self->arena, qd_any_function *, count);
    self->limit = QD_NEW(&self->arena, unsigned long long, count);
    if (out->graph.exhausted || self->arena.exhausted)
        return qd_out_of_memory(error);
    if (count)
        form_units(self);
    if (self->at_once.functions.count)
        QD_TRY(optimize(self, &self->at_once, error));
    if (self->unit_count)
        QD_TRY(load_units(self, optimizes_all || is_asked_to("always"), error));
    for (size_t i = 0; i < count; i++)
        if (self->optimized[i])
            self->table[i] = self->optimized[i];
    return QD_OK;
}

qd_any_function *const *qd_tiers_table(const qd_tiers *tiers) {
    return tiers->table;
}

void qd_tiers_free(qd_tiers *tiers) {
    if (!tiers)
        return;
    if (tiers->work) {
        if (has_worked(tiers))
            note_work(tiers);
        munmap(tiers->work, tiers->unit_count * sizeof *tiers->work);
    }
    for (size_t i = 0; i < tiers->unit_count; i++)
        qd_module_free(tiers->units[i].module);
    qd_module_free(tiers->at_once.module);
    qd_module_free(tiers->quick);
    qd_emitter_free(&tiers->emitted);
    qd_arena_free(&tiers->arena);
    free(tiers);
}
