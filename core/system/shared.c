#include "system/shared.h"

#include "math/polynomial.h"
#include "system/cost.h"
#include "system/partial_sums.h"

#include <float.h>
#include <math.h>

enum {
    /* Of a node that is no sum: two for each power of two, as the steps of its readers seldom
     * differ by more than 2^8. */
    SPANS_KEPT = 16,
    /* A term's remainder falls at least with the square of its span, so a few tries suffice. */
    SPAN_FACTOR = 4,
    RESOLUTION_SHARE = 4,      /* so that a remainder is small beside the errors of the leaves */
    OPERANDS_AN_EVALUATION = 8 /* by their instructions, as in sharing.c */
};

/* The time for which a node that is no sum is wanted, or has been expanded. */
typedef struct window {
    double begin, end, span;
    unsigned place;  /* among the node's expansions */
    bool is_tangent; /* the coefficients are the exact ones at `begin` */
} window;

typedef struct expansion {
    window window; /* its end is NaN if it is outdated */
    double until;  /* as for qd_shared_expand() */
} expansion;

typedef struct node_state {
    bool is_reported; /* as outdated, and it has not been expanded since */
    bool has_gains;
    uint32_t outdated_count, renewed_count; /* of its terms, in its range of shared->outdated */
    qd_taylor constant;                     /* what a sum is with all its terms zero */
    double allowed_remainder, allowed_integral;
    size_t first_entry; /* of its tree, or of its results' series */
    size_t first_expansion;
} node_state;

typedef struct term_state {
    double gain;
    double span; /* to try next */
    bool is_outdated;
} term_state;

typedef struct request {
    const qd_shared_node *node;
    window window;
} request;

struct qd_shared {
    const qd_system *system;
    const qd_dependencies *graph;
    qd_shared_basis basis;
    qd_evaluator evaluator;
    node_state *nodes;
    term_state *terms;
    uint32_t *outdated; /* terms, counted from their sum's first */
    qd_partial_sum *entries;
    expansion *expansions;
    qd_taylor *series;
    size_t entry_count, expansion_count, series_count;

    uint32_t *news;
    request *requests; /* a stack, since chains of shared nodes are too long for recursion */
    size_t request_count;
    double *kept_values;
};

static node_state *state_of(const qd_shared *self, const qd_shared_node *node) {
    return &self->nodes[node - self->graph->shared];
}

static qd_sum_tree tree_of(const qd_shared *self, const qd_shared_node *sum) {
    return (qd_sum_tree){self->entries + state_of(self, sum)->first_entry, sum->term_count};
}

/* An affine node has no remainder of its own, so one span serves for all. */
static unsigned spans_kept(const qd_system *system, const qd_shared_node *node) {
    return qd_facts_of(system, node->node).form == QD_AFFINE ? 1 : SPANS_KEPT;
}

/* Whether its series come from here, and not from the user. */
static bool is_kept(const qd_shared *self, qd_slot slot) {
    return self->graph->is_shared[slot] &&
           !(self->basis.kind == QD_QUANTIZED && self->graph->is_aggregate[slot]);
}

/* ---- Changes ---- */

static void outdate_term(qd_shared *self, const qd_shared_node *node, uint32_t index) {
    node_state *state = state_of(self, node);
    if (!node->is_sum) {
        for (unsigned k = 0; k < spans_kept(self->system, node); k++)
            self->expansions[state->first_expansion + k].window.end = NAN;
    } else if (!self->terms[node->first_term + index].is_outdated) {
        self->terms[node->first_term + index].is_outdated = true;
        self->outdated[node->first_term + state->outdated_count++] = index;
    }
}

void qd_shared_forget(qd_shared *shared, const qd_shared_node *node) {
    state_of(shared, node)->has_gains = false;
    for (uint32_t index = 0; index < node->term_count; index++)
        outdate_term(shared, node, index);
}

static void report(qd_shared *self, uint32_t place, qd_shared_news *news) {
    if (!self->nodes[place].is_reported)
        self->news[news->count++] = place;
    self->nodes[place].is_reported = true;
}

static void outdate_readers(qd_shared *self, qd_slot slot, qd_shared_news *news) {
    QD_EACH (term, &self->graph->term_readers, slot) {
        uint32_t place = self->graph->term_owners[*term];
        const qd_shared_node *node = &self->graph->shared[place];
        outdate_term(self, node, *term - node->first_term);
        report(self, place, news);
    }
}

/* What lies above a node that was reported before is outdated already. */
static qd_shared_news pass_on(qd_shared *self, qd_shared_news news) {
    for (uint32_t i = 0; i < news.count; i++) {
        uint32_t node = self->graph->shared[self->news[i]].node;
        qd_slot target = self->system->nodes[node].target;
        for (uint32_t k = 0; is_kept(self, target) && k < qd_shape_of(self->system, node)->results;
             k++)
            outdate_readers(self, target + k, &news);
    }
    return news;
}

qd_shared_news qd_shared_note(qd_shared *shared, qd_slot slot) {
    qd_shared_news news = {shared->news, 0};
    outdate_readers(shared, slot, &news);
    return pass_on(shared, news);
}

qd_shared_news qd_shared_note_event(qd_shared *shared, uint32_t algebraic_node) {
    qd_slot target = shared->system->nodes[algebraic_node].target;
    if (!shared->graph->is_shared[target])
        return qd_shared_note(shared, target);
    const qd_shared_node *node = qd_shared_node_of(shared->system, target);
    qd_shared_forget(shared, node);
    qd_shared_news news = {shared->news, 0};
    report(shared, (uint32_t)(node - shared->graph->shared), &news);
    return pass_on(shared, news);
}

/* ---- What is at hand ---- */

/* Windows end on a grid, whose spacing is a power of two between a half and the whole of the span.
 * So readers that come at different times, with spans of one size, all ask for the same end. */
QD_INLINE window window_for(const qd_shared *self, qd_form form, double now, double span,
                            bool is_tangent) {
    int exponent = 0;
    double cell = span / (2 * frexp(span, &exponent));
    uint64_t cells = (uint64_t)qd_min((now + span) / cell, 0x1p62) + 1;
    double end = qd_min((double)cells * cell, qd_max(*self->basis.duration, now + span));
    unsigned place = (2 * (unsigned)exponent + (unsigned)(cells % 2)) % SPANS_KEPT;
    /* Samples are worth nothing beyond their longest span, so no span is rounded past that. */
    double longest = self->basis.frame->longest_sampled_span;
    if (form == QD_OPAQUE && span <= longest && end - now > longest)
        return (window){now, now + longest, longest, place, is_tangent};
    return (window){now, end, qd_max(end - now, span), place, is_tangent};
}

static size_t place_of(const qd_shared *self, const qd_shared_node *node, const window *wanted) {
    return spans_kept(self->system, node) == 1 ? 0 : wanted->place;
}

static expansion *expansion_at(const qd_shared *self, const qd_shared_node *node,
                               const window *wanted) {
    return &self->expansions[state_of(self, node)->first_expansion + place_of(self, node, wanted)];
}

static qd_taylor *series_at(const qd_shared *self, const qd_shared_node *node,
                            const window *wanted) {
    return self->series + state_of(self, node)->first_entry +
           place_of(self, node, wanted) * qd_shape_of(self->system, node->node)->results;
}

QD_INLINE bool is_ready(const qd_shared *self, const qd_shared_node *node, const window *wanted) {
    if (node->is_sum)
        return state_of(self, node)->outdated_count == 0 &&
               qd_sum_total(tree_of(self, node))->until > wanted->begin;
    const expansion *it = expansion_at(self, node, wanted);
    if (spans_kept(self->system, node) == 1)
        return !isnan(it->window.end);
    return it->window.end == wanted->end && it->until > wanted->begin &&
           (!wanted->is_tangent || (it->window.is_tangent && it->window.begin == wanted->begin));
}

QD_INLINE qd_taylor fetch(const qd_shared *self, qd_slot slot, const window *wanted,
                          double *until) {
    const qd_shared_node *node = qd_shared_node_of(self->system, slot);
    node_state *state = state_of(self, node);
    double now = wanted->begin;
    state->is_reported = false;
    if (!node->is_sum) {
        qd_taylor result =
            series_at(self, node, wanted)[slot - self->system->nodes[node->node].target];
        if (result.origin != now)
            qd_taylor_advance(&result, QD_TAYLOR_DEGREE, now);
        *until = qd_min(expansion_at(self, node, wanted)->until, *until);
        return result;
    }
    const qd_partial_sum *total = qd_sum_total(tree_of(self, node));
    qd_taylor sum = total->series;
    if (sum.origin != now)
        qd_taylor_advance(&sum, QD_TAYLOR_DEGREE, now);
    sum.c[0] += qd_polynomial_at(state->constant.c, 1, now - state->constant.origin);
    sum.c[1] += state->constant.c[1];
    *until = qd_min(total->until, *until);
    return sum;
}

/* Gives the shared leaves of a closure their segments, which kernels expect to start with the
 * window. If some are not at hand, it requests those instead and returns false. */
static bool load_shared_leaves(qd_shared *self, const qd_closure *closure, const window *wanted,
                               double *until) {
    size_t before = self->request_count;
    for (const qd_slot *leaf = closure->leaves; leaf < closure->leaves + closure->leaf_count;
         leaf++) {
        if (*leaf < self->system->leaves_end)
            continue;
        const qd_shared_node *node = qd_shared_node_of(self->system, *leaf);
        if (!is_kept(self, *leaf))
            qd_taylor_advance(&self->basis.segments[*leaf], QD_TAYLOR_DEGREE, wanted->begin);
        else if (is_ready(self, node, wanted))
            self->basis.segments[*leaf] = fetch(self, *leaf, wanted, until);
        else
            self->requests[self->request_count++] = (request){node, *wanted};
    }
    return self->request_count == before;
}

/* ---- Nodes that are no sums ---- */

static bool try_node(qd_shared *self, const qd_shared_node *node, const window *wanted) {
    const qd_shared_basis *basis = &self->basis;
    expansion made = {*wanted, INFINITY};
    qd_closure closure = qd_closure_of(&self->evaluator, node->node);
    if (!load_shared_leaves(self, &closure, wanted, &made.until))
        return false;
    qd_expand_closure(&self->evaluator, basis->frame, basis->segments, basis->kind, &closure,
                      wanted->begin, wanted->span);
    qd_expand_alone(&self->evaluator, basis->frame, basis->kind, node->node, wanted->begin,
                    wanted->span, series_at(self, node, wanted));
    *expansion_at(self, node, wanted) = made;
    qd_count_expense(basis->frame, qd_cost_of(qd_shape_of(self->system, node->node)).series);
    *basis->evaluations += (closure.leaf_count + closure.node_count) / OPERANDS_AN_EVALUATION;
    return true;
}

/* ---- Sums ---- */

/* An event may be under way, whose leaves must keep their values. */
static void keep_values(qd_shared *self, const qd_slot *slots, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        self->kept_values[i] = self->basis.frame->values[slots[i]];
}

static void restore_values(qd_shared *self, const qd_slot *slots, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        self->basis.frame->values[slots[i]] = self->kept_values[i];
}

static void add_resolution(const qd_shared *self, qd_slot leaf, double partial, double now,
                           qd_resolution *sum) {
    const qd_shared_basis *basis = &self->basis;
    double weight = isfinite(partial) ? fabs(partial) : 0;
    double value = qd_taylor_at(&basis->segments[leaf], now);
    sum->total += weight * basis->quantum(basis->context, leaf, value);
    sum->finest = qd_max(weight * basis->quantum(basis->context, leaf, 0), sum->finest);
}

/* Of a shared node, or else of an operand of a sum, whose closure has just been expanded. */
static qd_resolution resolution_of(qd_shared *self, const qd_closure *closure, uint32_t node,
                                   qd_slot operand, double now) {
    const qd_frame *frame = self->basis.frame;
    qd_resolution found = {0};
    if (node == QD_NONE && closure->node_count == 0) {
        add_resolution(self, operand, 1, now, &found);
        return found;
    }
    keep_values(self, closure->leaves, closure->leaf_count);
    for (const qd_slot *leaf = closure->leaves; leaf < closure->leaves + closure->leaf_count;
         leaf++)
        frame->values[*leaf] = qd_taylor_at(&self->basis.segments[*leaf], now);
    const double *partials = node == QD_NONE
                                 ? qd_slot_partials(&self->evaluator, frame, operand, now)
                                 : qd_leaf_partials(&self->evaluator, frame, node, now);
    for (uint32_t i = 0; i < closure->leaf_count; i++)
        add_resolution(self, closure->leaves[i], partials[i], now, &found);
    restore_values(self, closure->leaves, closure->leaf_count);
    return found;
}

/* A sum is its value where all its terms are zero, plus those times its gradient. */
static void find_gains(qd_shared *self, const qd_shared_node *sum, double now) {
    const qd_frame *frame = self->basis.frame;
    const qd_slot *slots = self->graph->term_slots + sum->first_term;
    qd_evaluator *evaluator = &self->evaluator;
    evaluator->cuts = self->graph->is_term;
    keep_values(self, slots, sum->term_count);
    for (uint32_t k = 0; k < sum->term_count; k++)
        frame->values[slots[k]] = 0;
    const double *gains = qd_leaf_partials(evaluator, frame, sum->node, now);
    for (uint32_t k = 0; k < sum->term_count; k++)
        self->terms[sum->first_term + k].gain = gains[k];
    double span = *self->basis.duration + 1, value = qd_evaluate(evaluator, frame, sum->node, now);
    double later = qd_evaluate(evaluator, frame, sum->node, now + span);
    state_of(self, sum)->constant =
        (qd_taylor){.c = {value, (later - value) / span}, .origin = now};
    state_of(self, sum)->has_gains = true;
    restore_values(self, slots, sum->term_count);
    evaluator->cuts = self->graph->is_shared;
}

static double next_change_of(const qd_shared *self, const qd_closure *closure) {
    double next = INFINITY;
    for (uint32_t i = 0; self->basis.expiries && i < closure->leaf_count; i++) {
        qd_slot leaf = closure->leaves[i];
        if (leaf < self->system->leaves_end)
            next = qd_min(self->basis.expiries[leaf], next);
        else if (qd_shared_node_of(self->system, leaf)->is_sum)
            next = qd_min(qd_shared_next_change(self, leaf), next);
    }
    return next;
}

/* Each term has an equal share of half of what is allowed, so that the sum need not start afresh
 * each time that is a little less. */
static bool is_allowed(const qd_shared *self, const qd_shared_node *sum, double remainder,
                       double span) {
    const node_state *state = state_of(self, sum);
    double all = 2 * remainder * sum->term_count;
    return isfinite(all) && all <= state->allowed_remainder &&
           all * span <= state->allowed_integral;
}

/* Expands an operand over the longest span that its share allows, or else over the shortest.
 * Returns false if it has had to request a shared node. */
static bool try_operand(qd_shared *self, const qd_shared_node *sum, uint32_t index,
                        const qd_closure *closure, double now, qd_partial_sum *made) {
    const qd_shared_basis *basis = &self->basis;
    term_state *term = &self->terms[sum->first_term + index];
    qd_slot slot = self->graph->term_slots[sum->first_term + index];
    const qd_taylor *operand = &basis->segments[slot];
    double shortest = qd_least_span(now, *basis->duration);
    double wanted = qd_max(qd_min(next_change_of(self, closure), *basis->duration) - now, shortest);
    qd_facts facts = qd_facts_of(self->system, qd_producer_of(self->system, slot));
    bool reads_sum =
        basis->kind == QD_EXACT && (self->graph->is_aggregate[slot] || facts.reads_aggregate);
    for (double last = INFINITY;;) {
        double span = qd_max(qd_min(term->span, wanted), shortest);
        made->until = span < wanted ? now + span : INFINITY;
        window over = window_for(self, facts.form, now, span, false);
        if (!load_shared_leaves(self, closure, &over, &made->until))
            return false;
        qd_expand_closure(&self->evaluator, basis->frame, basis->segments, basis->kind, closure,
                          now, span);
        *basis->evaluations += closure->node_count > 0;
        made->series = *operand;
        double remainder = fabs(term->gain) * operand->remainder;
        /* That of a sum beneath does not fall with the span. */
        bool is_at_floor = reads_sum && 2 * remainder > last;
        last = remainder;
        if (span == shortest || is_at_floor || is_allowed(self, sum, remainder, span)) {
            term->span = qd_max(2 * span, span < wanted ? 0 : term->span);
            return true;
        }
        term->span = span / SPAN_FACTOR;
    }
}

/* A term of a branch that is not taken may have no value. */
static bool try_term(qd_shared *self, const qd_shared_node *sum, uint32_t index, double now) {
    qd_slot operand = self->graph->term_slots[sum->first_term + index];
    qd_partial_sum made = {.series.origin = now, .until = INFINITY, .next_change = INFINITY};
    qd_closure closure = {.leaves = &operand, .leaf_count = 1};
    double gain = self->terms[sum->first_term + index].gain;
    if (gain == 0) {
        *qd_sum_term(tree_of(self, sum), index) = made;
        return true;
    }
    if (operand < self->system->leaves_end) {
        made.series = self->basis.segments[operand];
        made.series.remainder = 0;
    } else {
        closure = qd_closure_of_term(&self->evaluator, sum->first_term + index);
        if (!try_operand(self, sum, index, &closure, now, &made))
            return false;
    }
    for (int k = 0; k < QD_TAYLOR_TERMS; k++)
        made.series.c[k] = k <= self->basis.degree ? gain * made.series.c[k] : 0;
    made.series.remainder *= fabs(gain);
    made.next_change = next_change_of(self, &closure);
    qd_resolution resolution = resolution_of(self, &closure, QD_NONE, operand, now);
    made.resolution = fabs(gain) * resolution.total;
    made.finest = fabs(gain) * resolution.finest;
    *qd_sum_term(tree_of(self, sum), index) = made;
    return true;
}

typedef struct sum_in_hand {
    qd_shared *shared;
    const qd_shared_node *sum;
} sum_in_hand;

static void outdate_expired(void *context, uint32_t index) {
    const sum_in_hand *it = context;
    outdate_term(it->shared, it->sum, index);
}

/* Returns false if the sum, which had no limit so far, has to be expanded again. */
static bool keep_to_resolution(qd_shared *self, const qd_shared_node *sum) {
    node_state *state = state_of(self, sum);
    double resolution = qd_sum_total(tree_of(self, sum))->resolution;
    double allowed = qd_min(resolution > 0 ? resolution : self->basis.least_resolution, DBL_MAX) /
                     RESOLUTION_SHARE;
    if (isinf(state->allowed_remainder))
        qd_shared_allow(self, self->system->nodes[sum->node].target, allowed, INFINITY);
    state->allowed_remainder = allowed;
    return state->outdated_count == 0;
}

/* If it returns false, it goes on from the same term when it is next called. */
static bool try_sum(qd_shared *self, const qd_shared_node *sum, double now) {
    node_state *state = state_of(self, sum);
    const uint32_t *outdated = self->outdated + sum->first_term;
    if (!state->has_gains)
        find_gains(self, sum, now);
    if (state->renewed_count == 0)
        qd_sum_visit_expired(tree_of(self, sum), now, outdate_expired, &(sum_in_hand){self, sum});
    for (; state->renewed_count < state->outdated_count; state->renewed_count++)
        if (!try_term(self, sum, outdated[state->renewed_count], now))
            return false;
    for (uint32_t i = 0; i < state->outdated_count; i++)
        self->terms[sum->first_term + outdated[i]].is_outdated = false;
    *self->basis.evaluations +=
        qd_sum_add_up(tree_of(self, sum), outdated, state->outdated_count, now) /
        OPERANDS_AN_EVALUATION;
    state->outdated_count = state->renewed_count = 0;
    return self->basis.kind == QD_QUANTIZED || keep_to_resolution(self, sum);
}

/* ---- For readers ---- */

__attribute__((noinline)) static void bring_up_to_date(qd_shared *self, const qd_shared_node *node,
                                                       const window *wanted) {
    self->requests[self->request_count++] = (request){node, *wanted};
    while (self->request_count > 0) {
        request top = self->requests[self->request_count - 1];
        if (is_ready(self, top.node, &top.window) ||
            (top.node->is_sum ? try_sum(self, top.node, wanted->begin)
                              : try_node(self, top.node, &top.window)))
            self->request_count--;
    }
}

QD_INLINE qd_taylor expand(qd_shared *self, qd_slot slot, double now, double span, bool is_tangent,
                           double *until) {
    assert(self->request_count == 0 && span > 0 && span < INFINITY);
    const qd_shared_node *node = qd_shared_node_of(self->system, slot);
    qd_form form = qd_facts_of(self->system, node->node).form;
    window wanted = node->is_sum || form == QD_AFFINE
                        ? (window){now, now + span, span, 0, true}
                        : window_for(self, form, now, span, is_tangent);
    if (!is_ready(self, node, &wanted))
        bring_up_to_date(self, node, &wanted);
    return fetch(self, slot, &wanted, until);
}

qd_taylor qd_shared_expand(qd_shared *shared, qd_slot slot, double now, double span,
                           double *until) {
    return expand(shared, slot, now, span, true, until);
}

qd_taylor qd_shared_enclose(qd_shared *shared, qd_slot slot, double now, double span,
                            double *until) {
    return expand(shared, slot, now, span, false, until);
}

qd_resolution qd_shared_resolution(qd_shared *shared, qd_slot aggregate, double now) {
    const qd_shared_node *node = qd_shared_node_of(shared->system, aggregate);
    assert(node->is_aggregate && shared->nodes[node - shared->graph->shared].outdated_count == 0);
    if (node->is_sum) {
        const qd_partial_sum *total = qd_sum_total(tree_of(shared, node));
        return (qd_resolution){total->resolution, total->finest};
    }
    qd_closure closure = qd_closure_of(&shared->evaluator, node->node);
    return resolution_of(shared, &closure, node->node, QD_NONE, now);
}

void qd_shared_allow(qd_shared *shared, qd_slot aggregate, double remainder, double integral) {
    const qd_shared_node *node = qd_shared_node_of(shared->system, aggregate);
    node_state *state = state_of(shared, node);
    if (!node->is_sum)
        return;
    double present = qd_sum_total(tree_of(shared, node))->series.remainder;
    bool is_too_loose =
        present > remainder || (present > 0 && 2 * integral < state->allowed_integral);
    state->allowed_remainder = remainder;
    if (is_too_loose || integral > state->allowed_integral)
        state->allowed_integral = integral;
    for (uint32_t index = 0; is_too_loose && index < node->term_count; index++)
        if (qd_sum_term(tree_of(shared, node), index)->series.remainder > 0)
            outdate_term(shared, node, index);
}

double qd_shared_next_change(const qd_shared *shared, qd_slot sum) {
    return qd_sum_total(tree_of(shared, qd_shared_node_of(shared->system, sum)))->next_change;
}

qd_closure qd_shared_closure(qd_shared *shared, const qd_shared_node *node) {
    return qd_closure_of(&shared->evaluator, node->node);
}

void qd_shared_archive(qd_shared *shared, qd_archive *archive) {
    QD_ARCHIVE_ITEMS(archive, shared->nodes, shared->graph->shared_count);
    QD_ARCHIVE_ITEMS(archive, shared->terms, shared->graph->term_count);
    QD_ARCHIVE_ITEMS(archive, shared->outdated, shared->graph->term_count);
    QD_ARCHIVE_ITEMS(archive, shared->entries, shared->entry_count);
    QD_ARCHIVE_ITEMS(archive, shared->expansions, shared->expansion_count);
    QD_ARCHIVE_ITEMS(archive, shared->series, shared->series_count);
}

static void lay_out(qd_shared *self, const qd_shared_node *node) {
    node_state *state = state_of(self, node);
    *state = (node_state){.is_reported = true,
                          .allowed_remainder = INFINITY,
                          .allowed_integral = INFINITY,
                          .first_entry = node->is_sum ? self->entry_count : self->series_count,
                          .first_expansion = self->expansion_count};
    size_t spans = node->is_sum ? 0 : spans_kept(self->system, node);
    self->entry_count += node->is_sum ? 2 * (size_t)node->term_count : 0;
    self->expansion_count += spans;
    self->series_count += spans * qd_shape_of(self->system, node->node)->results;
}

qd_shared *qd_shared_make(const qd_system *system, const qd_kernel *kernels, qd_shared_basis basis,
                          qd_arena *arena) {
    const qd_dependencies *graph = system->graph;
    qd_shared *self = graph->shared_count > 0 ? QD_NEW(arena, qd_shared, 1) : NULL;
    if (!self)
        return NULL;
    /* A node on the stack has requested each of its shared leaves at most once. */
    const uint32_t *starts = graph->term_readers.starts;
    size_t most_requests = (size_t)1 + starts[system->continuous_end] - starts[system->leaves_end];
    *self = (qd_shared){.system = system,
                        .graph = graph,
                        .basis = basis,
                        .nodes = QD_NEW(arena, node_state, graph->shared_count),
                        .terms = QD_NEW(arena, term_state, graph->term_count),
                        .outdated = QD_NEW(arena, uint32_t, graph->term_count),
                        .news = QD_NEW(arena, uint32_t, graph->shared_count),
                        .requests = QD_NEW(arena, request, most_requests),
                        .kept_values =
                            QD_NEW(arena, double, system->continuous_end + graph->term_count)};
    qd_evaluator_init(&self->evaluator, system, kernels, arena);
    self->evaluator.cuts = graph->is_shared;
    for (uint32_t i = 0; !arena->exhausted && i < graph->shared_count; i++)
        lay_out(self, &graph->shared[i]);
    self->entries = QD_NEW(arena, qd_partial_sum, self->entry_count);
    self->expansions = QD_NEW(arena, expansion, self->expansion_count);
    self->series = QD_NEW(arena, qd_taylor, self->series_count);
    if (arena->exhausted)
        return NULL;
    for (uint32_t term = 0; term < graph->term_count; term++)
        self->terms[term].span = INFINITY;
    for (uint32_t i = 0; i < graph->shared_count; i++)
        qd_shared_forget(self, &graph->shared[i]);
    return self;
}
