#include "check/verdict.h"

#include "base/summary.h"
#include "system/selection.h"

#include <math.h>
#include <string.h>

/* For qd_criterion.constancy. A real motion can be as small beside its terms as a millimetre beside
 * the radius of the earth, so the bound is below that. The wider one is for when no finer run can
 * tell. */
#define CONSTANCY 1e-12
#define LAST_CONSTANCY 1e-8

/* Another family's errors may be no larger than those of the finer run, and match them by chance.
 * The odds of that fall with this margin, which costs only runs of milliseconds. */
#define UNLIKE_MARGIN 0.2

/* Gains in time vary from one tightening to the next, so a forecast gives them this factor. */
#define OPTIMISM 1.5

/* A difference that a tightening cuts by this factor is on its way to zero. */
#define CONVERGENCE 3

static double tightenings_between(double rtol, double finer) {
    return log(rtol / finer) / log(QD_TIGHTENING);
}

/* An event forces a step at any tolerance. */
static double chosen_steps(const qd_trial_run *trial) {
    return (double)trial->summary.steps - (double)trial->summary.events;
}

/* Richardson's estimate: the error goes with a power of the step, here the lowest order that auto
 * uses. It holds only for one method, and over so many steps that none is right or wrong by luck.
 * Nor does the error fall faster than the tolerance, of which part is kept in reserve. */
double qd_margin(const qd_trial_run *coarse, const qd_trial_run *fine) {
    const double order = 4, many_steps = 1e4, reserved_power = 0.7;
    if (coarse->is_unlike)
        return UNLIKE_MARGIN;
    if (chosen_steps(coarse) < many_steps || chosen_steps(fine) < chosen_steps(coarse) ||
        strcmp(coarse->summary.method, fine->summary.method) != 0)
        return 1;
    return qd_min(pow(chosen_steps(fine) / chosen_steps(coarse), order),
                  pow(coarse->rtol / fine->rtol, reserved_power));
}

qd_status qd_judge(const qd_trial_run *other, const qd_trial_run *fine, const qd_layout *layout,
                   double margin, double until, qd_verdict *verdict, qd_error *error) {
    const qd_settings *settings = layout->settings;
    double difference = margin * settings->accuracy;
    double first_end = qd_min(other->summary.end_time, fine->summary.end_time);
    double leeway = difference * (first_end - settings->start);
    bool have_ended = other->is_over && fine->is_over;
    bool end_alike = other->outcome.status == fine->outcome.status &&
                     fabs(other->summary.end_time - fine->summary.end_time) <= leeway;
    /* Just before a stop, such as at a pole, values say nothing. */
    if (have_ended && !(end_alike && fine->outcome.status == QD_OK))
        until = qd_min(first_end - leeway, until);
    bool is_last = fine->rtol < 2 * QD_FINEST_RTOL;
    qd_criterion criterion = {layout, difference, fine->rtol, until,
                              is_last ? LAST_CONSTANCY : CONSTANCY};
    *verdict = (qd_verdict){.rtol = fine->rtol};
    qd_agreement *agreement = &verdict->agreement;
    QD_TRY(qd_measure_agreement(qd_course_of(other), qd_course_of(fine), &criterion, agreement,
                                error));
    verdict->ends_differ = have_ended && !end_alike && agreement->holds;
    agreement->holds &= !verdict->ends_differ;
    verdict->estimate = agreement->difference / (agreement->holds ? margin : 1);
    return QD_OK;
}

bool qd_has_not_yielded(const qd_verdict *first, const qd_verdict *latest) {
    return !latest->agreement.holds &&
           latest->agreement.holds_until <= first->agreement.holds_until &&
           CONVERGENCE * latest->agreement.difference >= first->agreement.difference;
}

/* In chaos, errors grow as exp(t / T), so each tightening gains the same time. Where the depth of a
 * decay decides, the depth and the time double. Errors that grow as a power of t gain far more,
 * and so does an unstable state that is resolved for the first time. The gain shows from one pair
 * of runs to the next, and in how long one pair takes to differ a hundred times as much. */
bool qd_is_hopeless(const qd_verdict *first, const qd_verdict *latest, const qd_settings *settings,
                    uint32_t findings) {
    double done = tightenings_between(first->rtol, latest->rtol);
    double left = tightenings_between(latest->rtol, QD_FINEST_RTOL);
    double then =
        qd_min(first->agreement.near_until, first->agreement.holds_until) - settings->start;
    double now =
        qd_min(latest->agreement.near_until, latest->agreement.holds_until) - settings->start;
    double next = latest->agreement.related_until - settings->start;
    if (latest->agreement.holds || (findings & QD_IS_UNSTABLE) ||
        (isinf(next) && !latest->ends_differ) ||
        CONVERGENCE * latest->agreement.difference < first->agreement.difference)
        return false;
    next = isinf(next) ? now : next;
    if (now <= then && next <= CONVERGENCE * now)
        return done > 1.5; /* twice in a row */
    double growth = qd_max(pow(now / then, 1 / done), next / now);
    double forecast = (findings & QD_HAS_DECAYED) || growth > CONVERGENCE
                          ? now * pow(growth, left)
                          : now + OPTIMISM * qd_max((now - then) / done, next - now) * left;
    return forecast < settings->stop - settings->start;
}

static void name_column(const qd_layout *layout, size_t column, char *name, size_t capacity) {
    const qd_selection *selection = qd_selection_at(layout, 0);
    for (size_t i = 1; column >= selection->count; selection = qd_selection_at(layout, i++))
        column -= selection->count;
    qd_element_name(selection->variable, qd_selected_element(selection, (uint32_t)column), name,
                    capacity);
}

void qd_report_verdict(const qd_verdict *verdict, const qd_layout *layout, qd_summary *summary) {
    const qd_agreement *agreement = &verdict->agreement;
    qd_accuracy *accuracy = &summary->accuracy;
    accuracy->estimate = verdict->estimate;
    accuracy->holds_until = agreement->holds ? summary->end_time : agreement->holds_until;
    bool has_failing_column = !agreement->holds && !verdict->ends_differ;
    if (qd_count_all_columns(layout) > 0)
        name_column(layout,
                    has_failing_column ? agreement->failing_column : agreement->worst_column,
                    accuracy->variable, sizeof accuracy->variable);
    if (has_failing_column)
        qd_summary_warn(summary,
                        "%s is within the accuracy of %g only up to t = %.6g. After that, tighter "
                        "tolerances do not settle it, as in chaos or at a threshold that is only "
                        "approached",
                        accuracy->variable, layout->settings->accuracy, accuracy->holds_until);
    else if (!agreement->holds)
        qd_summary_warn(summary,
                        "the result holds only up to t = %.6g. Tighter tolerances do not settle "
                        "whether and when the run ends after that",
                        accuracy->holds_until);
}
