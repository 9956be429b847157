/* Which runs are checked, and at what tolerances a check starts. */
#include "check/checked_run.h"

#include "aliases.h"
#include "check/check.h"
#include "methods.h"
#include "parallel/briefing.h"
#include "system/selection.h"

#include <math.h>

/* About a pixel in a plot. */
#define DEFAULT_ACCURACY 1e-3

/* The first rtol is far below the accuracy: errors add up over a run, to about a hundred times
 * those of a step. It is at most LOOSEST_RTOL, so that the looser run still follows the model. */
#define ACCURACY_OVER_RTOL 1000
#define LOOSEST_RTOL 1e-5

static qd_status run_checked(const qd_subject *subject, qd_settings settings,
                             const qd_recorder *recorder, qd_summary *summary, qd_error *error) {
    qd_check self = {.subject = subject, .delivery.timeline = &self.timeline, .judge_at = INFINITY};
    settings.accuracy = qd_accuracy_of(&settings);
    double rtol = qd_decimal_quotient(settings.accuracy, ACCURACY_OVER_RTOL);
    rtol = qd_max(qd_min(rtol, LOOSEST_RTOL), QD_FINEST_RTOL);
    if (settings.rtol == QD_UNNAMED_RTOL || (settings.rtol > rtol && settings.rtol < 1))
        settings.rtol = rtol;
    if (settings.atol > qd_default_atol(settings.rtol) && isfinite(settings.atol) &&
        settings.rtol > 0)
        settings.atol = -1;
    qd_status status =
        qd_timeline_init(&self.timeline, &settings, (qd_run_terms){0}, recorder, &subject->layout);
    if (status == QD_OK && settings.resume)
        status = qd_check_restore(&self);
    if (status == QD_OK)
        status = qd_check_conclude(&self, qd_check_settle(&self));
    if (subject->settled && self.candidate.is_over &&
        !(*subject->settled = qd_survey_revise(self.candidate.survey, (qd_revision){.factor = 1})))
        status = qd_out_of_memory(&self.timeline.error);
    qd_trial_free(&self.candidate);
    qd_trial_free(&self.rival);
    qd_trial_free(&self.real);
    return qd_timeline_close(&self.timeline, status, summary, error);
}

/* The default atol is the one choice that is still ours, so a survey tells whether it was fit. */
static qd_status run_unchecked(const qd_subject *subject, const qd_settings *settings,
                               const char *reason, const qd_recorder *recorder, qd_summary *summary,
                               qd_error *error) {
    qd_run_terms terms = {.unchecked = reason};
    bool has_default_atol = settings->atol < 0 || settings->atol == qd_default_atol(settings->rtol);
    if (has_default_atol && settings->accuracy == 0 && !subject->is_exact &&
        !(terms.survey = qd_survey_new(0)))
        return qd_out_of_memory(error);
    qd_status status = subject->run(subject, settings, terms, recorder, summary, error);
    qd_survey_free(terms.survey);
    return status;
}

static const char *reason_not_to_check(const qd_settings *settings) {
    int tolerances = (settings->rtol != QD_UNNAMED_RTOL) + !(settings->atol < 0);
    if (settings->accuracy != 0)
        return settings->accuracy < 0 ? "the check is turned off" : NULL;
    if (tolerances == 2)
        return "both tolerances are named";
    if (tolerances == 1 && !qd_is_auto(settings->method))
        return "a method and a tolerance are named";
    return NULL;
}

double qd_accuracy_of(const qd_settings *settings) {
    if (reason_not_to_check(settings))
        return 0;
    return settings->accuracy == 0 ? DEFAULT_ACCURACY : settings->accuracy;
}

static qd_status run_selected(const qd_subject *subject, const qd_settings *settings,
                              const qd_recorder *recorder, qd_summary *summary, qd_error *error) {
    const char *reason =
        subject->is_exact ? "nothing is integrated" : reason_not_to_check(settings);
    return reason ? run_unchecked(subject, settings, reason, recorder, summary, error)
                  : run_checked(subject, *settings, recorder, summary, error);
}

static qd_status select_columns(qd_subject *subject, const char *record, qd_recorder *recorder,
                                qd_arena *arena, qd_error *error) {
    QD_TRY(qd_select(subject->variables, subject->variable_count, record, arena, &subject->layout,
                     error));
    if (record && recorder->row && !recorder->sample)
        QD_TRY(qd_check_for_rows(&subject->layout, error));
    return subject->bindings ? qd_set_aliases_aside(subject->variables, subject->bindings,
                                                    &subject->layout, recorder, arena, error)
                             : QD_OK;
}

static qd_status run_on_ranks(const qd_subject *subject, const qd_settings *settings,
                              qd_status status, const qd_recorder *recorder, qd_summary *summary,
                              qd_error *error) {
    qd_standing standing = qd_standing_of(settings);
    if (standing.rank > 0)
        return qd_serve_runs(subject, settings, status, summary, error);
    if (status == QD_OK)
        status = run_selected(subject, settings, recorder, summary, error);
    if (standing.ranks > 1)
        qd_dismiss_ranks(settings->ranks, status, summary, error);
    return status;
}

qd_status qd_run_subject(qd_subject *subject, const qd_settings *settings,
                         const qd_recorder *recorder, qd_summary *summary, qd_error *error) {
    qd_arena arena = {0};
    qd_recorder own = recorder ? *recorder : (qd_recorder){0};
    qd_summary told = {0};
    qd_error outcome = {0};
    qd_status status = select_columns(subject, settings->record, &own, &arena, &outcome);
    status = run_on_ranks(subject, settings, status, &own, &told, &outcome);
    if (summary)
        *summary = told;
    if (status != QD_OK)
        qd_fail(error, status, "%s", outcome.message);
    qd_arena_free(&arena);
    return status;
}
