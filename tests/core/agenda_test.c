#include "devs/agenda.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

/* An agenda beside the plainest one there is: a binary tree of minima. */
typedef struct trial {
    qd_agenda agenda;
    double *minima;
    uint32_t leaves, ids;
    unsigned short seed[3];
    double scale;
    int style;
} trial;

enum {
    SMOOTH,
    DECADES,
    CLOCKED,
    CLUSTERED,
    FITFUL,
    STYLES
};

static double draw(trial *t) {
    return erand48(t->seed);
}

static double draw_time(trial *t) {
    double now = t->agenda.now, u = draw(t);
    switch (t->style) {
    case SMOOTH: return now + t->scale * u;
    case DECADES: return now + t->scale * pow(10, 8 * u - 8);
    case CLOCKED: return floor(now) + ceil(3 * u);
    case CLUSTERED: return (floor(now) + ceil(40 * u)) * (1 + 1e-13 * draw(t));
    default: return u < 0.1 ? now : u < 0.4 ? INFINITY : u < 0.41 ? 1e300 : now + t->scale * u;
    }
}

static void note(trial *t, uint32_t id, double time) {
    for (size_t at = t->leaves + id; at > 0; at /= 2) {
        t->minima[at] = time;
        time = fmin(time, t->minima[at ^ 1]);
    }
}

static void set(trial *t, uint32_t id, double time) {
    qd_agenda_set(&t->agenda, id, time);
    note(t, id, time);
}

/* Returns how many were due, or 0 if the two agendas differ. */
static uint32_t run_cycle(trial *t, uint32_t *due) {
    uint32_t count = 1;
    double time = t->minima[1];
    due[0] = qd_agenda_sole_earliest(&t->agenda);
    if (due[0]) {
        t->agenda.now = t->agenda.nodes[due[0]].time;
    } else {
        const uint32_t *ids = qd_agenda_take_all(&t->agenda, qd_agenda_search(&t->agenda), &count);
        memcpy(due, ids, count * sizeof *ids);
    }
    bool agree = t->agenda.now == time;
    for (uint32_t i = 0; i < count; i++) {
        agree &= t->minima[t->leaves + due[i]] == time;
        note(t, due[i], INFINITY);
    }
    agree &= t->minima[1] > time;
    for (uint32_t i = 0; i < count; i++) {
        if (t->style != FITFUL || draw(t) < 0.9)
            set(t, due[i], draw_time(t));
        uint32_t other = 1 + (uint32_t)(draw(t) * (t->ids - 1));
        agree &= qd_agenda_time(&t->agenda, other) == t->minima[t->leaves + other];
        set(t, other, draw_time(t));
    }
    return agree ? count : 0;
}

static void grow(trial *t, uint32_t ids) {
    cr_assert(qd_agenda_reserve(&t->agenda, ids, ids > t->ids ? ids - t->ids : 0));
    for (; t->ids < ids; t->ids++)
        set(t, t->ids, draw_time(t));
}

static void run_trial(uint32_t leaves, int style) {
    trial t = {.leaves = leaves, .ids = 1, .seed = {1, 2, 3}, .scale = 1, .style = style};
    t.minima = calloc(2 * (size_t)leaves, sizeof *t.minima);
    uint32_t *due = calloc(leaves, sizeof *due);
    for (size_t at = 0; at < 2 * (size_t)leaves; at++)
        t.minima[at] = INFINITY;
    grow(&t, leaves / 2 + 1);
    for (int phase = 0; phase < 4; phase++) {
        for (uint32_t taken = 0; taken < 3 * leaves + 1000;) {
            if (t.minima[1] > 1e299)
                set(&t, 1, t.agenda.now + 1);
            uint32_t count = run_cycle(&t, due);
            if (count == 0)
                cr_assert_fail("%u ids, style %d, phase %d", leaves, style, phase);
            taken += count;
        }
        t.scale = phase % 2 ? 1e3 : 1e-4;
        if (phase == 1)
            grow(&t, leaves);
        if (phase == 2)
            t.style = (style + 1) % STYLES;
    }
    for (uint32_t id = 1; id < t.ids; id++)
        set(&t, id, INFINITY);
    cr_assert(qd_agenda_search(&t.agenda) == INFINITY);
    qd_agenda_free(&t.agenda);
    free(t.minima);
    free(due);
}

Test(agenda, gives_exactly_the_earliest_whatever_the_load) {
    for (int style = 0; style < STYLES; style++)
        for (uint32_t leaves = 2; leaves <= 16384; leaves *= leaves < 4096 ? 8 : 2)
            run_trial(leaves, style);
}
