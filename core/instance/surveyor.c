#include "instance/surveyor.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

/* Samples are spread evenly but without a period, and more lead up to them in a geometric
 * series, for fast transients and for runs that terminate() long before their stop time. That
 * series spans nine decades, and all samples together cost about as much as a few classic steps. */
enum {
    EVEN_SAMPLES = 20,
    EARLY_SAMPLES = 10,
    EARLY_RATIO = 8
};

/* A leaf is below its tolerance within this many quanta of zero: errors of steps add up. */
#define FEW_QUANTA 10

/* A derivative this small beside its terms is taken as their balance, not as a passage. */
#define BALANCE 1e-3

/* The roundings that one evaluation of a derivative and one step may add up. */
#define ROUNDINGS 16

/* A rate of growth has risen if it has by this share, which differences by sampling resolve. */
#define RISE 1e-4

/* A share of a state's range that matters, whatever accuracy is asked for in practice. */
#define NOTABLE_SHARE 1e-4

typedef struct reading {
    double low, high;
    double round_off, round_off_at; /* where it was nearest to zero, and its magnitude there */
    double held_round_off;          /* while constraints have held it near zero */
    double
        growth; /* at the last sample: the sum of its Jacobian's row in its loop, in tolerances */
    double resting_at; /* its value when it last moved by more than its tolerance */
    double e_folds;    /* by which a distance from there would have grown since it was least */
    double stuck_since;
    uint32_t findings;
    uint32_t column;  /* as in qd_scale */
    bool was_stable;  /* while it has been resting */
    bool was_decayed; /* at the last sample */
} reading;

typedef struct qd_surveyor {
    qd_population population;
    qd_instance *instance;
    qd_survey_site site;
    qd_evaluator evaluator; /* with cuts, so that a wide sum is not followed for each reader */
    qd_slot *leaves;        /* all of them */
    reading *readings;      /* by leaf */
    double *sizes;          /* by continuous slot: of its terms, at this sample */
    double *largest_sizes;  /* the same, over all samples */
    const qd_tap *taps;
    uint32_t tap_count;

    QD_SAVED({
        double last_sample;
        bool may_matter; /* as in QD_MAY_MATTER, for the leaves that have decayed */
        bool has_grazed;
    });
} surveyor;

static double next_in_series(double now, double duration) {
    const double golden_section = 0.6180339887498949;
    double gap = duration / EVEN_SAMPLES, time = gap / pow(EARLY_RATIO, EARLY_SAMPLES);
    for (int k = 0; k < EARLY_SAMPLES && now < gap; k++, time *= EARLY_RATIO)
        if (time > now)
            return time;
    for (int k = (int)qd_min(now / gap, EVEN_SAMPLES); k < EVEN_SAMPLES; k++) {
        double turns = (k + 1) * golden_section;
        time = gap * (k + (turns - (int)turns));
        if (time > now)
            return time;
    }
    return duration > now ? duration : INFINITY;
}

/* A run that is not checked surveys only for a warning, and every second sample will do. */
static double time_after(const qd_instance *instance, double now) {
    double next = next_in_series(now, instance->duration);
    return instance->is_checked || next >= instance->duration
               ? next
               : next_in_series(next, instance->duration);
}

static double depth_of(const surveyor *self, qd_slot leaf) {
    return FEW_QUANTA * self->instance->tolerances[leaf].absolute;
}

/* ---- Values ---- */

static void note_values(surveyor *self) {
    const qd_instance *instance = self->instance;
    for (qd_slot leaf = 0; leaf < instance->system->leaves_end; leaf++) {
        reading *seen = &self->readings[leaf];
        double value = instance->frame.values[leaf];
        seen->low = qd_min(value, seen->low);
        seen->high = qd_max(value, seen->high);
        self->sizes[leaf] = fabs(value);
        if (fabs(value) > depth_of(self, leaf))
            continue;
        seen->findings |= QD_WAS_BELOW;
        if (qd_max(-seen->low, seen->high) > depth_of(self, leaf))
            seen->findings |= QD_HAS_DECAYED;
    }
}

static bool has_decayed_now(const surveyor *self, qd_slot leaf) {
    return (self->readings[leaf].findings & QD_HAS_DECAYED) &&
           self->sizes[leaf] <= depth_of(self, leaf);
}

/* Terms that cancel exactly leave no partial derivative, and a result that is all round-off. */
static void note_cancelled_terms(surveyor *self, uint32_t node, double now) {
    const qd_instance *instance = self->instance;
    const qd_system *system = instance->system;
    const qd_kernel *kernel = &instance->program->kernels[system->nodes[node].shape];
    double *size = &self->sizes[system->nodes[node].target], terms = 0;
    if (kernel->term_size && *size <= fabs(instance->frame.values[system->nodes[node].target]))
        kernel->term_size(kernel, &instance->frame, qd_operands_of(system, node), now, &terms);
    if (isfinite(terms) && BALANCE * terms > *size)
        *size = terms;
}

static void note_sizes(surveyor *self, double now) {
    const qd_system *system = self->instance->system;
    for (uint32_t node = system->state_count; node < system->first_action; node++) {
        qd_size_results(&self->evaluator, &self->instance->frame, node, now, self->sizes);
        note_cancelled_terms(self, node, now);
    }
    for (qd_slot slot = 0; slot < system->continuous_end; slot++)
        self->largest_sizes[slot] = qd_max(self->sizes[slot], self->largest_sizes[slot]);
}

/* A state that constraints hold at zero is left with the round-off of those. */
static void note_projections(surveyor *self) {
    const qd_instance *instance = self->instance;
    for (uint32_t i = 0; i < instance->constraint_count; i++) {
        uint32_t node = instance->constraints[i];
        qd_slot state = instance->system->nodes[node].target;
        if (qd_shape_of(instance->system, node)->role != QD_PROJECT)
            continue;
        double terms = 0;
        for (uint32_t k = 0; k < qd_shape_of(instance->system, node)->continuous_end; k++)
            terms += self->sizes[qd_operands_of(instance->system, node)[k]];
        reading *seen = &self->readings[state];
        if (!(BALANCE * terms > self->sizes[state] && isfinite(terms)))
            continue;
        self->largest_sizes[state] = qd_max(terms, self->largest_sizes[state]);
        seen->held_round_off = qd_max(ROUNDINGS * DBL_EPSILON * terms, seen->held_round_off);
    }
}

/* ---- Derivatives ---- */

typedef struct jacobian_row {
    double diagonal, growth;
    double size; /* of its terms */
} jacobian_row;

static jacobian_row row_of(surveyor *self, qd_slot state, double now) {
    const qd_instance *instance = self->instance;
    const double *partials = qd_leaf_partials(&self->evaluator, &instance->frame, state, now);
    qd_closure closure = qd_closure_of(&self->evaluator, state);
    const uint32_t *feedback = instance->system->graph->feedback;
    jacobian_row row = {0};
    for (uint32_t i = 0; i < closure.leaf_count; i++) {
        qd_slot slot = closure.leaves[i];
        bool is_state = slot < instance->system->state_count;
        if (!isfinite(partials[i]))
            continue;
        if (slot == state)
            row.diagonal = partials[i];
        if (is_state && feedback[slot] == feedback[state])
            row.growth += partials[i] * (depth_of(self, slot) / depth_of(self, state));
        row.size +=
            fabs(partials[i]) * (is_state ? fabs(instance->frame.values[slot]) : self->sizes[slot]);
    }
    /* Terms that cancel within an algebraic node leave no partial derivative. */
    if (closure.node_count > 0)
        row.size = qd_max(
            qd_size_of_node(&self->evaluator, &instance->frame, state, now, self->sizes), row.size);
    return row;
}

/* Terms may shrink with the state, so it is near zero that they bound its absolute tolerance. */
static void note_round_off(surveyor *self, qd_slot state, jacobian_row row, double now) {
    qd_instance *instance = self->instance;
    reading *seen = &self->readings[state];
    double magnitude = fabs(instance->frame.values[state]);
    double terms = row.size * qd_memory_of_state(instance, row.diagonal);
    bool outweigh = BALANCE * terms > magnitude;
    if (outweigh &&
        !(fabs(qd_evaluate(&self->evaluator, &instance->frame, state, now)) < BALANCE * row.size))
        return;
    if (outweigh)
        self->largest_sizes[state] = qd_max(terms, self->largest_sizes[state]);
    double round_off = outweigh ? ROUNDINGS * DBL_EPSILON * terms : 0;
    if (magnitude < seen->round_off_at)
        seen->round_off = round_off;
    else if (magnitude == seen->round_off_at)
        seen->round_off = qd_max(round_off, seen->round_off);
    seen->round_off_at = qd_min(magnitude, seen->round_off_at);
}

/* Near zero a finer absolute tolerance resolves any distance from an equilibrium. Elsewhere it is
 * soon lost in round-off, and all runs alike then stay where the solution would leave. */
static void note_rest(surveyor *self, qd_slot state, jacobian_row row, double now) {
    reading *seen = &self->readings[state];
    double value = self->instance->frame.values[state];
    double quantum = qd_quantum(self->instance->tolerances[state], value);
    if (value == 0 || fabs(value - seen->resting_at) > FEW_QUANTA * quantum) {
        seen->resting_at = value;
        seen->e_folds = 0;
        seen->was_stable = false;
        return;
    }
    seen->was_stable |= row.diagonal < 0;
    seen->e_folds = qd_max(seen->e_folds + row.diagonal * (now - self->last_sample), 0);
    double range = seen->high - seen->low;
    if (seen->was_stable && NOTABLE_SHARE * range > quantum &&
        quantum * exp(seen->e_folds) > NOTABLE_SHARE * range && !(seen->findings & QD_IS_STUCK)) {
        seen->findings |= QD_IS_STUCK;
        seen->stuck_since = self->instance->frame.start + self->last_sample;
    }
}

/* What is below its tolerance is noise, and stands for zero. */
static void clear_noise(surveyor *self) {
    for (qd_slot state = 0; state < self->instance->system->state_count; state++)
        if (self->sizes[state] <= depth_of(self, state))
            self->instance->frame.values[state] = 0;
}

/* States that have decayed can grow again only if the Jacobian among them changes, and by
 * Gershgorin's theorem only if a row then sums to more than zero. That is strictly so where they
 * only feed each other, as populations do, and it holds for oscillators in practice. */
static void note_derivatives(surveyor *self, double now) {
    const qd_instance *instance = self->instance;
    bool has_risen = false, has_growth = false;
    for (qd_slot state = 0; state < instance->system->state_count; state++) {
        reading *seen = &self->readings[state];
        jacobian_row row = row_of(self, state, now);
        note_round_off(self, state, row, now);
        note_rest(self, state, row, now);
        bool is_decayed = has_decayed_now(self, state) && self->sizes[state] >= seen->round_off;
        if (is_decayed || seen->was_decayed) {
            has_risen |= row.growth - seen->growth > RISE * fabs(row.growth);
            has_growth |= row.growth * instance->duration > 1;
        }
        /* Early on, any state that starts at zero is below its tolerance. */
        if (self->sizes[state] <= depth_of(self, state) && row.growth * now > 1)
            seen->findings |= QD_IS_UNSTABLE;
        seen->growth = row.growth;
        seen->was_decayed = is_decayed;
    }
    self->may_matter |= has_risen && has_growth;
}

/* ---- Conditions ---- */

/* The value of a condition's function with the leaves that have decayed at so many depths. */
static double condition_at(surveyor *self, uint32_t node, double depths, double now) {
    qd_instance *instance = self->instance;
    qd_closure closure = qd_closure_of(&self->evaluator, node);
    for (uint32_t i = 0; i < closure.leaf_count; i++) {
        qd_slot leaf = closure.leaves[i];
        if (leaf < instance->system->state_count && has_decayed_now(self, leaf))
            instance->frame.values[leaf] = depths * depth_of(self, leaf);
    }
    return qd_evaluate(&self->evaluator, &instance->frame, node, now);
}

/* A threshold at zero itself is no matter of depth. */
static void note_conditions(surveyor *self, double now) {
    const qd_system *system = self->instance->system;
    bool has_decay = false;
    for (qd_slot state = 0; state < system->state_count; state++)
        has_decay |= has_decayed_now(self, state);
    for (uint32_t node = system->first_action; has_decay && node < system->node_count; node++) {
        qd_role role = qd_shape_of(system, node)->role;
        if (role != QD_POSITIVE && role != QD_NON_NEGATIVE)
            continue;
        double at_zero = condition_at(self, node, 0, now);
        self->may_matter |= at_zero * condition_at(self, node, 1, now) < 0 ||
                            at_zero * condition_at(self, node, -1, now) < 0;
    }
}

/* ---- Reports ---- */

/* Visits the scale of each leaf in the survey. Returns false if memory is out. */
static bool visit_scales(surveyor *self, void (*visit)(surveyor *, qd_slot, qd_scale *)) {
    const qd_system *system = self->instance->system;
    const qd_slot_range all = {0, system->leaves_end};
    const qd_slot_range *range = system->whole ? system->origins : &all;
    qd_scale *scales = qd_survey_scales(self->site, system->whole ? system->whole : system);
    for (qd_slot leaf = 0; scales && leaf < system->leaves_end; range++)
        for (uint32_t k = 0; k < range->count && leaf < system->leaves_end; k++)
            visit(self, leaf++, &scales[range->first + k]);
    return scales != NULL;
}

/* Several parts may have a copy of one input, and report it in any order. */
static void report_leaf(surveyor *self, qd_slot leaf, qd_scale *scale) {
    const reading *seen = &self->readings[leaf];
    scale->low = qd_min(seen->low, scale->low);
    scale->high = qd_max(seen->high, scale->high);
    if (leaf < self->instance->system->state_count) {
        scale->round_off = qd_max(seen->round_off, seen->held_round_off);
        scale->stuck_since = seen->stuck_since;
        scale->column = seen->column;
    }
    scale->findings |= seen->findings;
    if (self->may_matter && (seen->findings & QD_HAS_DECAYED))
        scale->findings |= QD_MAY_MATTER;
}

static void report(surveyor *self) {
    qd_survey *survey = self->site.survey;
    pthread_mutex_lock(&survey->lock);
    visit_scales(self, report_leaf);
    for (const qd_tap *tap = self->taps; tap < self->taps + self->tap_count; tap++) {
        double *sizes = survey->term_sizes.items;
        if (tap->column < survey->term_sizes.count &&
            tap->binding.slot < self->instance->system->continuous_end)
            sizes[tap->column] = qd_max(self->largest_sizes[tap->binding.slot], sizes[tap->column]);
    }
    pthread_mutex_unlock(&survey->lock);
}

/* The check asks only whether there is one, and no sample may follow to report it. */
void qd_surveyor_note_graze(qd_instance *instance, qd_slot leaf) {
    surveyor *self = instance->surveyor;
    if (!self || self->has_grazed)
        return;
    self->has_grazed = true;
    self->readings[leaf].findings |= QD_HAS_GRAZED;
    report(self);
}

/* ---- The atomic ---- */

/* The frame holds the leaves. */
static void take_sample(surveyor *self, double now) {
    note_values(self);
    note_sizes(self, now);
    note_projections(self);
    clear_noise(self);
    note_derivatives(self, now);
    note_conditions(self, now);
    report(self);
    self->last_sample = now;
    qd_schedule(&self->population, 0, time_after(self->instance, now));
}

static void transition(qd_population *population, const uint32_t *members, uint32_t count,
                       double now) {
    (void)members, (void)count;
    surveyor *self = (surveyor *)population;
    if (population->coordinator->halted)
        return;
    qd_instance_read(self->instance, now, self->leaves, self->instance->system->leaves_end);
    take_sample(self, now);
}

static void prolong(qd_population *population, double now) {
    qd_schedule(population, 0, time_after(((surveyor *)population)->instance, now));
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    (void)population, (void)member;
    (void)snprintf(name, capacity, "the survey of scales");
}

static void archive_state(qd_population *population, qd_archive *archive) {
    surveyor *self = (surveyor *)population;
    QD_ARCHIVE_ITEMS(archive, self->readings, self->instance->system->leaves_end);
    QD_ARCHIVE_ITEMS(archive, self->largest_sizes, self->instance->system->continuous_end);
    QD_ARCHIVE_SAVED(archive, self);
}

static void agree_on_tolerance(surveyor *self, qd_slot leaf, qd_scale *scale) {
    if (scale->tolerance.absolute > 0)
        self->instance->tolerances[leaf] = scale->tolerance;
    else
        scale->tolerance = self->instance->tolerances[leaf];
}

static surveyor *make(qd_instance *instance, qd_survey_site site) {
    const qd_system *system = instance->system;
    qd_arena *arena = &instance->arena;
    surveyor *self = QD_NEW(arena, surveyor, 1);
    if (!self)
        return NULL;
    *self = (surveyor){.instance = instance,
                       .site = site,
                       .leaves = QD_NEW(arena, qd_slot, system->leaves_end),
                       .readings = QD_NEW(arena, reading, system->leaves_end),
                       .sizes = QD_NEW(arena, double, system->continuous_end),
                       .largest_sizes = QD_NEW(arena, double, system->continuous_end)};
    qd_evaluator_init(&self->evaluator, system, instance->program->kernels, arena);
    self->evaluator.cuts = system->graph->is_shared;
    for (qd_slot leaf = 0; !arena->exhausted && leaf < system->leaves_end; leaf++) {
        self->leaves[leaf] = leaf;
        self->readings[leaf] = (reading){
            .low = INFINITY, .high = -INFINITY, .round_off_at = INFINITY, .column = QD_NONE};
    }
    return arena->exhausted ? NULL : self;
}

qd_status qd_surveyor_start(qd_instance *instance, qd_survey_site site) {
    assert(!instance->integrators && "nothing has read a tolerance yet");
    static const qd_population_type type = {.stage = QD_ZERO_CROSSING_STAGE,
                                            .transition = transition,
                                            .describe = describe,
                                            .archive = archive_state,
                                            .prolong = prolong};
    if (!site.survey || instance->system->leaves_end == 0)
        return QD_OK;
    surveyor *self = make(instance, site);
    if (!self)
        return qd_instance_check_memory(instance);
    pthread_mutex_lock(&site.survey->lock);
    instance->arena.exhausted |= !visit_scales(self, agree_on_tolerance);
    pthread_mutex_unlock(&site.survey->lock);
    if (site.survey->gives_tolerances_only)
        return qd_instance_check_memory(instance);
    QD_TRY(qd_instance_populate(instance, &self->population, &type, 1));
    instance->surveyor = self;
    note_values(self);
    for (qd_slot leaf = 0; leaf < instance->system->leaves_end; leaf++)
        if (self->readings[leaf].findings && instance->frame.values[leaf] != 0)
            self->readings[leaf].findings |= QD_HAS_DECAYED;
    /* One that was spawned may not live until the next sample. */
    double now = instance->coordinator->now;
    qd_schedule(&self->population, 0, now > 0 ? now : time_after(instance, 0));
    return QD_OK;
}

void qd_surveyor_show_taps(qd_instance *instance, const qd_tap *taps, uint32_t count) {
    if (!instance->surveyor)
        return;
    instance->surveyor->taps = taps;
    instance->surveyor->tap_count = count;
    for (const qd_tap *tap = taps; tap < taps + count; tap++)
        if (tap->binding.slot < instance->system->state_count && !tap->binding.negated)
            instance->surveyor->readings[tap->binding.slot].column = tap->column;
}
