#include "import/exchange.h"

#include "import/functions.h"
#include "math/polynomial.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    MOST_PASSES = 10000 /* as our own event iteration allows */
};

/* Of the run's length. It is more than the error of a crossing's time. */
#define LONGEST_DELAY 1e-9

static bool iterate(qd_fmu_run *run, qd_fmu_news *news) {
    qd_fmu_instance *instance = &run->instance;
    *news = (qd_fmu_news){.needs_event = true};
    for (int pass = 0; news->needs_event && !news->terminates; pass++) {
        if (pass == MOST_PASSES) {
            (void)snprintf(instance->logged, sizeof instance->logged,
                           "it still asks for another pass after %d", MOST_PASSES);
            return qd_fmu_check(instance, QD_FMI_DISCARD, "settle an event");
        }
        if (!qd_fmu_update(instance, news))
            return false;
    }
    run->has_ended = news->terminates || run->asks_to_end;
    return qd_fmu_read(run, QD_FMU_DISCRETES, run->known) &&
           (run->has_ended || QD_FMU_CALL(instance, "end an event", enter_continuous_time));
}

/* From event mode on. A time event that the FMU sets for the present follows at once. */
static bool settle(qd_fmu_run *run) {
    qd_fmu_instance *instance = &run->instance;
    qd_fmu_news news;
    if (!iterate(run, &news))
        return false;
    if (news.next_time <= run->time && !run->has_ended &&
        !(QD_FMU_CALL(instance, "begin an event", enter_event) && iterate(run, &news)))
        return false;
    run->next_time = news.next_time > run->time ? news.next_time : INFINITY;
    run->next = isfinite(run->next_time) ? fmax(qd_time_since(run->next_time, run->settings.start),
                                                nextafter(run->now, INFINITY))
                                         : INFINITY;
    size_t count = run->fmu->system.state_count;
    return count == 0 ||
           QD_FMU_CALL(instance, "give its states", get_states, run->new_states, count);
}

bool qd_exchange_start(qd_fmu_run *run, double *values, double *nominals) {
    const qd_system *system = &run->fmu->system;
    const qd_fmu_layout *layout = &run->fmu->layout;
    size_t count = system->state_count;
    if ((count > 0 &&
         !QD_FMU_CALL(&run->instance, "give its nominal values", get_nominals, nominals, count)) ||
        !settle(run))
        return false;
    for (qd_slot state = 0; state < count; state++) {
        values[state] = run->new_states[state];
        nominals[state] = isnormal(nominals[state]) ? fabs(nominals[state]) : 1;
    }
    memcpy(run->known, values, system->leaves_end * sizeof *values);
    qd_fmu_forget_place(run);
    const double *z = qd_fmu_evaluate(run, QD_FMU_INDICATOR, run->now, values);
    for (uint32_t row = 0; row < layout->sizes[QD_FMU_INDICATOR]; row++)
        values[layout->conditions + row] = z[row] > 0;
    return !run->instance.failure[0];
}

/* Whether a condition has changed while its indicator is not yet clear of zero on that side. */
static bool lags(qd_fmu_run *run, const double *values, double t, const double *leaves) {
    const qd_fmu_layout *layout = &run->fmu->layout;
    const double *z = qd_fmu_evaluate(run, QD_FMU_INDICATOR, t, leaves);
    for (uint32_t row = 0; row < layout->sizes[QD_FMU_INDICATOR]; row++) {
        qd_slot slot = layout->conditions + row;
        if (values[slot] != run->known[slot] && !(values[slot] != 0 ? z[row] > 0 : z[row] < 0))
            return true;
    }
    return false;
}

/* The FMU decides for itself what an event means, and may find nothing to do at a root that is a
 * hair early. So it is shown a point along the segments that is just past the roots, if there is
 * one. Writes that point and returns its time. */
static double pass_roots(qd_fmu_run *run, const qd_frame *frame, double t, double *leaves) {
    qd_slot count = run->fmu->system.leaves_end;
    double longest = LONGEST_DELAY * run->rows.duration;
    double delay = DBL_EPSILON * (fabs(run->settings.start) + t + longest);
    bool is_early = lags(run, frame->values, t, frame->values);
    while (is_early && delay < longest) {
        for (qd_slot leaf = 0; leaf < count; leaf++) {
            const qd_taylor *segment = &frame->segments[leaf];
            leaves[leaf] =
                frame->values[leaf] + (qd_taylor_at(segment, t + delay) - qd_taylor_at(segment, t));
        }
        if (!lags(run, frame->values, t + delay, leaves))
            return t + delay;
        delay *= 2;
    }
    memcpy(leaves, frame->values, count * sizeof *leaves);
    return t;
}

/* An event has the update run again, for the states and conditions that it has changed itself. */
static bool is_news(qd_fmu_run *run, const double *values, double t) {
    const qd_fmu_layout *layout = &run->fmu->layout;
    qd_slot leaves = run->fmu->system.leaves_end;
    if (t != run->now || qd_fmu_is_due(run, values) ||
        values[layout->request] > run->known[layout->request] ||
        qd_fmu_differs(run, values, 0, leaves) ||
        qd_fmu_group_differs(run, values, QD_FMU_DISCRETE_INPUTS))
        return true;
    return qd_fmu_differs(run, values, layout->conditions, layout->sizes[QD_FMU_INDICATOR]) &&
           lags(run, values, t, values);
}

/* Some FMUs claim new states after every event, and some after none. */
static void take_states(qd_fmu_run *run, const double *values, const double *shown) {
    memcpy(run->known, values, run->fmu->system.leaves_end * sizeof *values);
    run->has_jumped = false;
    for (qd_slot state = 0; state < run->fmu->system.state_count; state++) {
        if (run->new_states[state] == shown[state])
            continue;
        run->known[state] = run->new_states[state];
        run->has_jumped = true;
    }
}

bool qd_exchange_update(qd_fmu_run *run, const qd_frame *frame, double t) {
    const double *values = frame->values;
    if (run->has_ended || !is_news(run, values, t))
        return true;
    /* These are kept, for the record of their jumps. */
    (void)qd_fmu_evaluate(run, QD_FMU_OUTPUT, t, values);
    (void)qd_fmu_evaluate(run, QD_FMU_LOCAL, t, values);
    double shown_at = pass_roots(run, frame, t, run->point);
    if (qd_fmu_is_due(run, values))
        shown_at = fmax(shown_at, run->next);
    if (!qd_fmu_move_to(run, shown_at, run->point))
        return false;
    run->time = qd_fmu_time_at(run, shown_at);
    run->now = t;
    run->epoch++;
    if (!QD_FMU_CALL(&run->instance, "begin an event", enter_event) ||
        !qd_fmu_write(run, QD_FMU_DISCRETE_INPUTS, values) || !settle(run))
        return false;
    take_states(run, values, run->point);
    qd_fmu_forget_place(run);
    return true;
}
