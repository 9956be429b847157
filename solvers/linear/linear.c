/* A block obeys x' = A x + b, where A and b are kept until an event changes a discrete operand. Its
 * segments are the leading terms of the exact solution, the series of exp(A t):
 *
 *     c[0] = x,  c[1] = A x + b,  c[k + 1] = A c[k] / (k + 1).
 *
 * They hold for as long as the last term is within the tolerance, as in an embedded pair of orders
 * 5 and 4. So a jump costs five small products, with no evaluation of the model, and concerns no
 * other block. */
#include "linear/linear.h"

#include "base/vectorized.h"
#include "instance/dependents.h"
#include "instance/publish.h"
#include "instance/state_events.h"
#include "math/span_control.h"

#include <math.h>
#include <stdio.h>

enum {
    WIDTH = 4,  /* the most states in a block, which then fill a vector register */
    BATCH = 16, /* blocks that are stepped abreast */
    /* In a step. The series of exp(-t) still falls at 2, so a decay neither rings nor grows, and a
     * growth is followed while it is below the tolerance. */
    MOST_TIME_CONSTANTS = 2
};

typedef double lanes __attribute__((vector_size(WIDTH * sizeof(double))));

typedef struct block {
    _Alignas(64) lanes columns[WIDTH]; /* of A, padded with zeros */
    lanes constant;
    double longest_step;
    qd_slot states[WIDTH];
    uint8_t size;
    bool is_linearized;
} block;

typedef struct linear {
    qd_integrator integrator;
    block *blocks;
    uint32_t *block_of; /* by state */
} linear;

static uint32_t place_in(const block *it, qd_slot state) {
    uint32_t place = 0;
    while (it->states[place] != state)
        place++;
    return place;
}

/* About the largest eigenvalue: the fastest rate of a cycle through one or two states. Unlike a
 * norm it does not depend on their units. */
static double fastest_rate(const block *it) {
    double square = 0;
    for (uint32_t i = 0; i < it->size; i++)
        for (uint32_t j = 0; j <= i; j++)
            square = qd_max(fabs(it->columns[i][j] * it->columns[j][i]), square);
    return sqrt(square);
}

/* Has the supervisor take the states away in this cycle. */
static void give_up(qd_instance *instance) {
    instance->is_crowded = true;
    qd_activate(instance->supervisor, 0);
}

void qd_linear_give_up(qd_instance *instance, qd_subset subset, const double *values, double now) {
    for (uint32_t i = 0; i < subset.count; i++)
        instance->segments[subset.states[i]] =
            (qd_taylor){.c = {values[i]}, .origin = now, .remainder = INFINITY};
    give_up(instance);
}

__attribute__((noinline)) static void linearize(linear *self, block *it, double now) {
    qd_instance *instance = self->integrator.instance;
    qd_evaluator *evaluator = &instance->evaluator;
    for (uint32_t i = 0; i < it->size; i++)
        instance->frame.values[it->states[i]] = 0;
    for (uint32_t i = 0; i < it->size; i++) {
        qd_slot state = it->states[i];
        it->constant[i] = qd_evaluate(evaluator, &instance->frame, state, now);
        const double *partials = qd_leaf_partials(evaluator, &instance->frame, state, now);
        qd_closure closure = qd_closure_of(evaluator, state);
        for (uint32_t k = 0; k < closure.leaf_count; k++)
            it->columns[place_in(it, closure.leaves[k])][i] = partials[k];
    }
    self->integrator.evaluations += it->size;
    double rate = fastest_rate(it);
    it->longest_step = MOST_TIME_CONSTANTS / rate;
    it->is_linearized = true;
    if (qd_is_very_stiff(instance, -rate))
        give_up(instance);
}

/* Each stage of a step waits for the one before. So a batch goes through them abreast, and the
 * processor has the other blocks to work on meanwhile. */
typedef struct batch {
    lanes terms[QD_TAYLOR_TERMS][BATCH]; /* of the solutions, by degree */
    const block *blocks[BATCH];
    double spans[BATCH]; /* for which they hold; NaN if they are not finite */
    uint32_t count;
} batch;

QD_INLINE void read_blocks(linear *self, const uint32_t *members, double now, batch *all) {
    const qd_taylor *segments = self->integrator.instance->segments;
    for (uint32_t b = 0; b < all->count; b++) {
        block *it = &self->blocks[members[b]];
        if (!it->is_linearized)
            linearize(self, it, now);
        double x[WIDTH] = {0};
        QD_UNROLL
        for (uint32_t i = 0; i < WIDTH; i++)
            if (i < it->size)
                x[i] = qd_taylor_at(&segments[it->states[i]], now);
        all->terms[0][b] = (lanes){x[0], x[1], x[2], x[3]};
        all->blocks[b] = it;
    }
}

QD_INLINE void expand(batch *all) {
    QD_UNROLL
    for (int k = 0; k < QD_TAYLOR_DEGREE; k++)
        for (uint32_t b = 0; b < all->count; b++) {
            const lanes *columns = all->blocks[b]->columns, *term = &all->terms[k][b];
            lanes product = (columns[0] * (*term)[0] + columns[1] * (*term)[1]) +
                            (columns[2] * (*term)[2] + columns[3] * (*term)[3]);
            all->terms[k + 1][b] =
                k == 0 ? product + all->blocks[b]->constant : product * (1.0 / (k + 1));
        }
}

QD_INLINE void write_segments(qd_instance *instance, double now, batch *all) {
    double excesses[BATCH];
    for (uint32_t b = 0; b < all->count; b++) {
        const block *it = all->blocks[b];
        double excess = 0, zero = 0;
        for (uint32_t i = 0; i < it->size; i++) {
            qd_taylor *segment = &instance->segments[it->states[i]];
            double last = fabs(all->terms[QD_TAYLOR_DEGREE][b][i]);
            excess = qd_max(
                last / qd_instance_quantum(instance, it->states[i], all->terms[0][b][i]), excess);
            zero += 0 * last;
            QD_UNROLL
            for (int k = 0; k < QD_TAYLOR_TERMS; k++)
                segment->c[k] = all->terms[k][b][i];
            segment->origin = now;
        }
        excesses[b] = excess + zero;
    }
    for (uint32_t b = 0; b < all->count; b++)
        all->spans[b] = excesses[b] == 0 ? INFINITY
                                         : qd_min(all->blocks[b]->longest_step,
                                                  1 / qd_root(excesses[b], QD_TAYLOR_DEGREE));
}

QD_INLINE void publish(linear *self, const uint32_t *members, double now, const batch *all) {
    qd_instance *instance = self->integrator.instance;
    double shortest = qd_shortest_span(instance, now);
    for (uint32_t b = 0; b < all->count; b++) {
        const block *it = all->blocks[b];
        double span = all->spans[b];
        if (!(span >= shortest)) {
            span = shortest;
            qd_linear_give_up(instance, (qd_subset){it->states, it->size},
                              (const double *)&all->terms[0][b], now);
        }
        self->integrator.stiff_steps += span == it->longest_step;
        double expiry = now + span;
        qd_schedule(&self->integrator.population, members[b], expiry);
        for (uint32_t i = 0; i < it->size; i++) {
            instance->expiries[it->states[i]] = expiry;
            if (instance->audiences[it->states[i]])
                qd_instance_publish(instance, it->states[i], now, true);
        }
    }
}

QD_INLINE void prefetch_audience(const qd_instance *instance, const block *it) {
    for (const qd_slot *state = it->states; state < it->states + it->size; state++) {
        __builtin_prefetch(&instance->tolerances[*state]);
        __builtin_prefetch(&instance->expiries[*state]);
        if (instance->audiences[*state] & QD_WATCHED)
            qd_state_events_prefetch(instance->state_events, *state);
    }
}

QD_INLINE void step_batch(linear *self, const uint32_t *members, uint32_t count, double now) {
    batch all;
    all.count = count;
    read_blocks(self, members, now, &all);
    for (uint32_t b = 0; b < count && count > 1; b++)
        prefetch_audience(self->integrator.instance, all.blocks[b]);
    expand(&all);
    write_segments(self->integrator.instance, now, &all);
    publish(self, members, now, &all);
}

QD_INLINE void prefetch_block(const block *it) {
    for (size_t offset = 0; offset < sizeof *it; offset += _Alignof(block))
        __builtin_prefetch((const char *)it + offset);
}

/* The blocks that are due next lie far apart. Each round's misses overlap, and give the next its
 * addresses. */
static void prefetch(qd_population *population, const uint32_t *members, uint32_t count,
                     double now) {
    (void)now;
    const linear *self = (const linear *)population;
    const qd_instance *instance = self->integrator.instance;
    for (uint32_t i = 0; i < count; i++)
        prefetch_block(&self->blocks[members[i]]);
    for (uint32_t i = 0; i < count; i++) {
        const block *it = &self->blocks[members[i]];
        for (uint32_t k = 0; k < it->size; k++)
            __builtin_prefetch(&instance->segments[it->states[k]]);
        prefetch_audience(instance, it);
    }
}

QD_VECTORIZED static void step_all(qd_population *population, const uint32_t *members,
                                   uint32_t count, double now) {
    linear *self = (linear *)population;
    for (uint32_t first = 0; first < count; first += BATCH)
        step_batch(self, members + first, count - first < BATCH ? count - first : BATCH, now);
    self->integrator.steps += count;
    self->integrator.evaluations += count;
    qd_integrator_report(&self->integrator);
}

void qd_linear_read(qd_integrator *integrator, double t, const qd_slot *states, uint32_t count,
                    double *values) {
    for (uint32_t i = 0; i < count; i++)
        values[states[i]] = qd_taylor_at(&integrator->instance->segments[states[i]], t);
}

static void disturb(qd_integrator *integrator, double now, const qd_disturbance *disturbance) {
    linear *self = (linear *)integrator;
    qd_instance *instance = integrator->instance;
    for (uint32_t i = 0; i < disturbance->jumped_count; i++) {
        qd_slot leaf = disturbance->jumped[i];
        if (leaf >= integrator->subset.count)
            continue;
        qd_instance_hold(instance, leaf, now);
        prefetch_block(&self->blocks[self->block_of[leaf]]);
        qd_activate(&integrator->population, self->block_of[leaf]);
    }
    for (uint32_t i = 0; i < disturbance->discontinuous_count; i++) {
        qd_slot state = disturbance->discontinuous[i];
        if (!qd_closure_reads_change(instance->iteration, &instance->evaluator, state))
            continue;
        self->blocks[self->block_of[state]].is_linearized = false;
        qd_activate(&integrator->population, self->block_of[state]);
    }
}

static void launch(qd_integrator *integrator, double now) {
    linear *self = (linear *)integrator;
    for (uint32_t member = 0; member < integrator->population.size; member++) {
        self->blocks[member].is_linearized = false;
        qd_schedule(&integrator->population, member, now);
    }
}

static void archive_state(qd_population *population, qd_archive *archive) {
    linear *self = (linear *)population;
    qd_integrator_archive(&self->integrator, archive);
    QD_ARCHIVE_ITEMS(archive, self->blocks, population->size);
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    const linear *self = (const linear *)population;
    (void)snprintf(
        name, capacity, "the linear block of %s",
        qd_slot_name(self->integrator.instance->system, self->blocks[member].states[0]).text);
}

/* ---- Finding the blocks ---- */

bool qd_reads_input(qd_instance *instance, qd_slot state) {
    qd_closure closure = qd_closure_of(&instance->evaluator, state);
    for (uint32_t k = 0; k < closure.leaf_count; k++)
        if (closure.leaves[k] >= instance->system->state_count)
            return true;
    return false;
}

/* Whether a derivative is affine in a few states, and reads nothing else that is continuous. */
static bool is_linear(qd_instance *instance, qd_slot state) {
    qd_facts facts = qd_facts_of(instance->system, state);
    return facts.form == QD_AFFINE && !facts.reads_time && !facts.reads_aggregate &&
           !facts.reads_relay && !qd_reads_input(instance, state);
}

/* Returns false if there is no room for the state. */
static bool enter(block *it, uint32_t number, qd_slot state, uint32_t *block_of) {
    if (block_of[state] != QD_NONE)
        return true;
    if (it->size == WIDTH)
        return false;
    block_of[state] = number;
    it->states[it->size++] = state;
    return true;
}

/* Gathers all that are coupled to a state. Returns false unless they make a linear block. */
static bool gather(qd_instance *instance, qd_slot first, block *it, uint32_t number,
                   uint32_t *block_of) {
    bool fits = enter(it, number, first, block_of);
    for (uint32_t i = 0; i < it->size && fits; i++) {
        qd_slot state = it->states[i];
        fits = is_linear(instance, state);
        qd_closure closure = qd_closure_of(&instance->evaluator, state);
        for (uint32_t k = 0; k < closure.leaf_count && fits; k++)
            fits = enter(it, number, closure.leaves[k], block_of);
        QD_EACH (reader, &instance->system->graph->derivative_readers, state)
            fits = fits && enter(it, number, *reader, block_of);
    }
    return fits;
}

/* Returns how many there are, or 0 unless each state is in one. `blocks` may be NULL. */
static uint32_t find_blocks(qd_instance *instance, uint32_t *block_of, block *blocks) {
    uint32_t count = 0;
    for (qd_slot state = 0; state < instance->system->state_count; state++)
        block_of[state] = QD_NONE;
    for (qd_slot state = 0; state < instance->system->state_count; state++) {
        if (block_of[state] != QD_NONE)
            continue;
        if (!gather(instance, state, blocks ? &blocks[count] : &(block){0}, count, block_of))
            return 0;
        count++;
    }
    return count;
}

qd_status qd_linear_make(qd_instance *instance, qd_subset all, qd_integrator **integrator) {
    assert(all.count == instance->system->state_count && instance->supervisor);
    static const qd_population_type population_type = {.stage = QD_INTEGRATOR_STAGE,
                                                       .transition = step_all,
                                                       .describe = describe,
                                                       .archive = archive_state,
                                                       .prefetch = prefetch};
    static const qd_integrator_type type = {
        .read = qd_linear_read, .disturb = disturb, .launch = launch, .resumes_exactly = true};
    *integrator = NULL;
    uint32_t *block_of = QD_NEW(&instance->arena, uint32_t, all.count);
    QD_TRY(qd_instance_check_memory(instance));
    uint32_t count = instance->constraint_count == 0 ? find_blocks(instance, block_of, NULL) : 0;
    if (count == 0)
        return QD_OK;
    linear *self = QD_NEW(&instance->arena, linear, 1);
    block *blocks = QD_NEW(&instance->arena, block, count);
    QD_TRY(qd_instance_check_memory(instance));
    find_blocks(instance, block_of, blocks);
    *self = (linear){.blocks = blocks, .block_of = block_of};
    QD_TRY(qd_instance_populate(instance, &self->integrator.population, &population_type, count));
    qd_instance_enlist(instance, &self->integrator, &type, all);
    *integrator = &self->integrator;
    return QD_OK;
}
