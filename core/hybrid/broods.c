#include "hybrid/broods.h"

#include <string.h>

#define TINY 1e-60

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `state` */
#define EACH_MEMBER(state, group)                                                                  \
    for (uint32_t state = 0, state##_left = (group);                                               \
         state##_left && (state = (uint32_t)__builtin_ctz(state##_left), true);                    \
         state##_left &= state##_left - 1)
/* NOLINTEND(bugprone-macro-parentheses) */

typedef double matrix[QD_MOST_BROOD_STATES][QD_MOST_BROOD_STATES];

typedef struct search {
    qd_evaluator *evaluator;
    const qd_frame *frame;
    double t, least_growth;
    double kept[QD_MOST_BROOD_STATES]; /* the frame's states */
} search;

static double rate_of(const search *s, qd_slot state) {
    return qd_evaluate(s->evaluator, s->frame, state, s->t);
}

static void empty(const search *s, uint32_t group) {
    for (qd_slot state = 0; state < s->evaluator->system->state_count; state++)
        s->frame->values[state] = group >> state & 1 ? 0 : s->kept[state];
}

/* The largest part of a group that stays empty once it is. Leaves it empty. */
static uint32_t unfed_part(const search *s, uint32_t group) {
    for (uint32_t before = 0; group != before;) {
        empty(s, before = group);
        EACH_MEMBER (state, before)
            if (rate_of(s, state) != 0)
                group &= ~(UINT32_C(1) << state);
    }
    return group;
}

/* Fills a column of the slopes. A population takes nothing from the others; and one that gives to
 * them has a rate of its own, which the position of a mass on a hilltop has not. */
static bool is_population(const search *s, uint32_t group, qd_slot giver, matrix slopes) {
    bool gives = false, takes = false;
    s->frame->values[giver] = TINY;
    EACH_MEMBER (other, group) {
        slopes[other][giver] = rate_of(s, other) / TINY;
        gives |= other != giver && slopes[other][giver] > 0;
        takes |= other != giver && !(slopes[other][giver] >= 0);
    }
    s->frame->values[giver] = 0;
    return !takes && (!gives || slopes[giver][giver] != 0);
}

/* Such populations all decay just if elimination meets only negative pivots. */
static bool multiplies(const search *s, uint32_t group) {
    matrix slopes;
    EACH_MEMBER (state, group) {
        if (!is_population(s, group, state, slopes))
            return false;
        slopes[state][state] -= s->least_growth;
    }
    EACH_MEMBER (pivot, group) {
        if (!(slopes[pivot][pivot] < 0))
            return slopes[pivot][pivot] > 0;
        uint32_t later = group & UINT32_MAX << pivot << 1;
        EACH_MEMBER (row, later)
            EACH_MEMBER (column, later)
                slopes[row][column] -=
                    slopes[row][pivot] / slopes[pivot][pivot] * slopes[pivot][column];
    }
    return false;
}

static uint32_t states_up_to(const double *starts, uint32_t count, double most) {
    uint32_t group = 0;
    for (qd_slot state = 0; state < count; state++)
        group |= (uint32_t)(starts[state] >= 0 && starts[state] <= most) << state;
    return group;
}

uint32_t qd_find_brood(qd_evaluator *evaluator, const qd_frame *frame, const double *starts,
                       double t, double duration) {
    uint32_t count = evaluator->system->state_count, found = 0, tried = 0;
    if (count < 2 || count > QD_MOST_BROOD_STATES)
        return 0;
    search s = {evaluator, frame, t, 1 / duration, {0}};
    memcpy(s.kept, frame->values, count * sizeof *s.kept);
    for (qd_slot largest = 0; largest < count; largest++) {
        uint32_t candidates = states_up_to(starts, count, starts[largest]);
        if (candidates == tried || __builtin_popcount(candidates) < 2)
            continue;
        uint32_t group = unfed_part(&s, tried = candidates);
        if (__builtin_popcount(group) > 1 && (group & ~found) && multiplies(&s, group))
            found |= group;
        empty(&s, 0);
    }
    return found;
}
