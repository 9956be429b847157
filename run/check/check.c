#include "check/check.h"

#include "methods.h"
#include "system/selection.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

/* Where two runs miss agreement by less than this factor, a tenth of the tolerances will do. */
#define NEAR_MISS 30
#define SMALL_TIGHTENING 10

/* A graze that is still too shallow below this counts as a touch. */
#define FINEST_RTOL_FOR_GRAZES 2e-10

enum {
    MOST_REFITS = 4, /* each can find a scale that the last one hid, some six decades lower */

    /* A finer run is given up when it has cost this many times the candidate, plus so much for each
     * state, as if there were at least FEW_STATES. It should cost 3 to 10 times. */
    WORK_FACTOR = 100,
    WORK_A_STATE = 100000,
    FEW_STATES = 300,

    /* Runs of so little work, some hundredths of a second, are tightened even without hope. */
    TRIFLING_WORK = 2000000,

    /* Another family may be unfit for the model, so it is asked only about a run of milliseconds,
     * and may take twice its work and as much again as the least of models needs. */
    WORK_FOR_ANOTHER_FAMILY = 200000,
    LEAST_WORK = 20000,

    /* A finer run is judged at this many times the span for which the last one held, and again each
     * time that it has gone twice as far. */
    FORESIGHT = 3
};

/* ---- Listening to a trial ---- */

/* The trial is only told to stop. It could take the status for its own. */
static qd_status note_failure(qd_check *self, qd_status status, qd_error *error) {
    if (status == QD_OK)
        return QD_OK;
    self->failure = status;
    return qd_fail(error, QD_IO_FAILED, "the recorder has failed");
}

static qd_status hear_begin(void *context, qd_error *error) {
    qd_check *self = context;
    return note_failure(self, qd_delivery_begin(&self->delivery, &self->timeline.error), error);
}

static qd_status hear_checkpoint(void *context, qd_error *error) {
    return note_failure(context, qd_check_save(context), error);
}

static uint64_t work_of(const qd_trial_run *trial) {
    return trial->summary.evaluations + trial->summary.events;
}

static double effort_of(const qd_trial_run *trial) {
    return (double)work_of(trial) * qd_survey_nodes_a_leaf(trial->survey);
}

static bool is_hopeless(const qd_check *self, const qd_verdict *latest) {
    return effort_of(&self->candidate) > TRIFLING_WORK &&
           qd_is_hopeless(&self->first, latest, &self->timeline.settings,
                          qd_survey_findings(self->candidate.survey));
}

/* The candidate's rows give the ranges, since the rival's are not all there. */
static qd_status judge_early(qd_check *self, double time) {
    qd_verdict early;
    /* The samples of this row have yet to come. */
    double until = self->timeline.layout.prototype_count > 0 ? nextafter(time, -INFINITY) : time;
    self->judge_at = 2 * time - self->timeline.settings.start;
    QD_TRY(qd_judge(&self->rival, &self->candidate, &self->timeline.layout, 1, until, &early,
                    &self->timeline.error));
    early.rtol = self->rival.rtol;
    self->is_rival_hopeless = is_hopeless(self, &early);
    return QD_OK;
}

/* The last row waits for the checkpoint that is to precede it. */
static qd_status hear_record(void *context, const qd_trial_run *trial, const qd_record *record,
                             qd_error *error) {
    qd_check *self = context;
    if (record->kind == QD_ROW && trial->recorded.rows + 1 == self->timeline.grid.row_count)
        self->streamed = NULL;
    if (trial == self->streamed)
        return note_failure(self, qd_delivery_pass(&self->delivery, record, &self->timeline.error),
                            error);
    if (record->kind == QD_ROW && qd_record_time(record) >= self->judge_at)
        QD_TRY(note_failure(self, judge_early(self, qd_record_time(record)), error));
    return self->is_rival_hopeless ? qd_fail(error, QD_IO_FAILED, "it is of no use") : QD_OK;
}

static bool keep_going(void *context, double time) {
    qd_check *self = context;
    const qd_settings *settings = &self->timeline.settings;
    self->is_interrupted |= settings->keep_going && !settings->keep_going(settings->context, time);
    if (self->is_interrupted)
        self->streamed = NULL;
    return !self->is_interrupted;
}

/* ---- Trials ---- */

/* Fails only if the check cannot go on. How the trial has fared is in its outcome. */
static qd_status advance(qd_check *self, qd_trial_run *trial, uint64_t work_limit) {
    if (trial->is_over)
        return QD_OK;
    const qd_recorder *recorder = &self->timeline.recorder;
    qd_trial_listener listener = {
        self, hear_begin, hear_record, recorder->checkpoint ? hear_checkpoint : NULL,
        recorder->segment && self->stage != QD_LOOSER_RUN && !trial->is_unlike};
    QD_TRY(qd_spool_expect(&trial->spool, &self->timeline.layout, &self->timeline.error));
    qd_settings settings = self->timeline.settings;
    if (trial->is_unlike)
        settings.method = qd_method_unlike(self->candidate.summary.method);
    settings.keep_going = keep_going;
    settings.context = self;
    qd_status status = qd_trial_advance(trial, self->subject, settings, &listener, work_limit,
                                        self->subject->has_side_effects && trial != &self->real);
    self->streamed = NULL;
    self->setup_seconds += trial->summary.setup_seconds;
    self->simulate_seconds += trial->summary.simulate_seconds;
    trial->summary.setup_seconds = trial->summary.simulate_seconds = 0; /* checkpoints repeat */
    QD_TRY(self->failure);
    if (self->is_rival_hopeless || (status != QD_NO_MEMORY && status != QD_IO_FAILED))
        return self->is_interrupted && !trial->is_over ? QD_INTERRUPTED : QD_OK;
    return qd_fail(&self->timeline.error, status, "%s", trial->outcome.message);
}

static qd_status stream(qd_check *self, qd_trial_run *trial) {
    QD_TRY(qd_check_choose(self, trial));
    if (trial->at_checkpoint.bytes > 0)
        QD_TRY(qd_delivery_catch_up(&self->delivery, trial, trial->at_checkpoint.bytes, false,
                                    &self->timeline.error));
    self->streamed = trial;
    return QD_OK;
}

/* Blocks and the signals between components have only the settings' tolerances. Their atol is to
 * suit the smallest column, and goes deeper as a state's does. */
static double next_atol(const qd_trial_run *from, qd_revision revision) {
    double atol = revision.factor * from->atol, least = qd_least_magnitude(from);
    if (revision.rtol == 0)
        return atol;
    if (revision.goes_deeper)
        atol = qd_min(from->atol * qd_min(from->atol / least, 1), atol);
    return qd_max(qd_min(qd_default_atol(revision.rtol) * least, atol), QD_FINEST_ATOL);
}

/* Unless a checkpoint has brought it back. */
static qd_status plan(qd_check *self, qd_trial_run *trial, qd_revision revision) {
    const qd_trial_run *from = &self->candidate;
    if (trial->number > 0)
        return QD_OK;
    qd_tolerance level = {revision.factor * from->rtol, next_atol(from, revision)};
    return qd_trial_init(trial, ++self->runs, level, qd_survey_revise(from->survey, revision),
                         &self->timeline.error);
}

static qd_status run_rival(qd_check *self, qd_revision revision) {
    uint64_t states = qd_survey_leaf_count(self->candidate.survey) + FEW_STATES;
    QD_TRY(plan(self, &self->rival, revision));
    return advance(self, &self->rival,
                   WORK_FACTOR * work_of(&self->candidate) + WORK_A_STATE * states);
}

/* Whether that has come to the end. If not, it is not asked again. */
static qd_status run_other_family(qd_check *self, double factor, bool *has_finished) {
    QD_TRY(plan(self, &self->rival, (qd_revision){.factor = factor}));
    self->rival.is_unlike = true;
    double least = LEAST_WORK / qd_survey_nodes_a_leaf(self->candidate.survey);
    QD_TRY(advance(self, &self->rival, 2 * work_of(&self->candidate) + (uint64_t)least));
    *has_finished = self->rival.outcome.status == QD_OK;
    self->is_other_family_unfit = !*has_finished;
    if (!*has_finished)
        qd_trial_free(&self->rival);
    return QD_OK;
}

static void promote_rival(qd_check *self) {
    assert(self->rival.is_over);
    qd_trial_free(&self->candidate);
    self->candidate = self->rival;
    self->rival = (qd_trial_run){0};
}

static void move_on(qd_check *self, qd_check_stage next) {
    qd_trial_free(&self->rival);
    self->stage = next;
}

static qd_status judge(qd_check *self, const qd_trial_run *other, const qd_trial_run *fine,
                       double margin, qd_verdict *verdict) {
    double began = qd_cpu_seconds(NULL);
    qd_status status = qd_judge(other, fine, &self->timeline.layout, margin, INFINITY, verdict,
                                &self->timeline.error);
    self->simulate_seconds += qd_cpu_seconds(NULL) - began;
    return status;
}

static qd_status find_blindness(qd_check *self, bool *is_blind) {
    const qd_trial_run *candidate = &self->candidate;
    double accuracy = self->timeline.settings.accuracy;
    if (!qd_survey_is_blind(candidate->survey, candidate->rtol, accuracy, is_blind))
        return qd_out_of_memory(&self->timeline.error);
    *is_blind |= self->subject->has_signals && self->refits == 0 && self->stage == QD_REFITTING &&
                 candidate->atol > accuracy * qd_least_magnitude(candidate);
    return QD_OK;
}

static void give_up(qd_check *self, const qd_error *cause) {
    (void)snprintf(self->unchecked, sizeof self->unchecked, "another run failed: %.200s",
                   cause->message);
    move_on(self, QD_SETTLED);
}

/* ---- The stages ---- */

static qd_status run_first(qd_check *self) {
    qd_trial_run *first = &self->candidate;
    const qd_settings *settings = &self->timeline.settings;
    if (first->number == 0)
        QD_TRY(qd_trial_init(first, ++self->runs, (qd_tolerance){settings->rtol, settings->atol},
                             qd_survey_new(qd_count_all_columns(&self->timeline.layout)),
                             &self->timeline.error));
    if (self->timeline.recorder.restart && self->real.number == 0)
        QD_TRY(stream(self, first));
    QD_TRY(advance(self, first, 0));
    if (first->is_over)
        move_on(self, QD_REFITTING);
    else if (self->subject->has_side_effects) /* its isolation may be to blame */
        give_up(self, &first->outcome);
    else
        return qd_fail(&self->timeline.error, first->outcome.status, "%s", first->outcome.message);
    return QD_OK;
}

static qd_status refit(qd_check *self) {
    bool is_blind = false;
    QD_TRY(find_blindness(self, &is_blind));
    if (!is_blind || self->refits == MOST_REFITS) {
        move_on(self, QD_LOOSER_RUN);
        return QD_OK;
    }
    QD_TRY(run_rival(self, (qd_revision){1, self->candidate.rtol, .goes_deeper = false}));
    self->refits++;
    if (self->rival.is_over)
        promote_rival(self);
    else
        give_up(self, &self->rival.outcome);
    return QD_OK;
}

/* A stop is left to the method that found it, since another could step over its cause. */
static bool may_ask_other_family(const qd_check *self) {
    return qd_is_auto(self->timeline.settings.method) && !self->is_other_family_unfit &&
           self->candidate.outcome.status == QD_OK &&
           effort_of(&self->candidate) <= WORK_FOR_ANOTHER_FAMILY;
}

/* Two runs agree if both have let a graze pass that only finer tolerances would show to be real, or
 * if both are stuck on an equilibrium. */
static bool may_share_error(const qd_trial_run *trial) {
    uint32_t findings = qd_survey_findings(trial->survey);
    return (findings & QD_IS_STUCK) ||
           (trial->rtol > FINEST_RTOL_FOR_GRAZES && (findings & QD_HAS_GRAZED));
}

static qd_status run_looser(qd_check *self) {
    assert(self->candidate.is_over);
    bool has_finished = false;
    if (may_ask_other_family(self))
        QD_TRY(run_other_family(self, QD_TIGHTENING, &has_finished));
    if (!has_finished)
        QD_TRY(run_rival(self, (qd_revision){.factor = QD_TIGHTENING}));
    self->verdict = (qd_verdict){.agreement.holds_until = self->timeline.settings.start,
                                 .rtol = self->candidate.rtol,
                                 .ends_differ = true};
    if (self->rival.is_over)
        QD_TRY(judge(self, &self->rival, &self->candidate,
                     qd_margin(&self->rival, &self->candidate), &self->verdict));
    self->first = self->verdict;
    self->has_other_family_disagreed = has_finished && !self->verdict.agreement.holds;
    move_on(self, self->verdict.agreement.holds && !may_share_error(&self->candidate)
                      ? QD_SETTLED
                      : QD_TIGHTER_RUNS);
    return QD_OK;
}

/* A finer run that is of no use itself still tells for how long the candidate holds. */
static qd_status keep_candidate(qd_check *self, qd_check_stage next) {
    qd_verdict partial;
    QD_TRY(judge(self, &self->rival, &self->candidate, 1, &partial));
    partial.estimate = qd_max(self->verdict.estimate, partial.estimate);
    if (!partial.agreement.holds)
        self->verdict = partial;
    else if (!self->verdict.agreement.holds)
        self->verdict.agreement.holds_until =
            qd_max(partial.agreement.holds_until, self->verdict.agreement.holds_until);
    move_on(self, next);
    return QD_OK;
}

/* On the candidate's tolerances, or 0 if they cannot be much finer than the last ones tried. */
static double next_factor(const qd_check *self) {
    const qd_verdict *verdict = &self->verdict;
    bool is_near_miss =
        !verdict->agreement.holds && !verdict->ends_differ &&
        verdict->agreement.difference < NEAR_MISS * self->timeline.settings.accuracy;
    double last = self->doubted_rtol > 0 ? self->doubted_rtol : self->candidate.rtol;
    double rtol = qd_decimal_quotient(last, is_near_miss ? SMALL_TIGHTENING : QD_TIGHTENING);
    return last < 2 * QD_FINEST_RTOL ? 0 : qd_max(rtol, QD_FINEST_RTOL) / self->candidate.rtol;
}

/* Tight tolerances can themselves stop a run, so a new stop counts once it has come twice. */
static bool doubts_stop(qd_check *self) {
    const qd_trial_run *rival = &self->rival;
    const qd_settings *settings = &self->timeline.settings;
    double end = rival->summary.end_time;
    bool is_repeated = self->doubted_rtol > 0 && fabs(end - self->doubted_stop) <=
                                                     settings->accuracy * (end - settings->start);
    bool is_doubted = rival->outcome.status == QD_STOPPED &&
                      self->candidate.outcome.status == QD_OK && !is_repeated;
    self->doubted_stop = end;
    self->doubted_rtol = is_doubted ? rival->rtol : 0;
    return is_doubted;
}

static qd_status run_tighter(qd_check *self) {
    assert(self->candidate.is_over && self->verdict.rtol > 0);
    double start = self->timeline.settings.start, factor = next_factor(self);
    if (factor == 0) {
        move_on(self, QD_SETTLED);
        return QD_OK;
    }
    self->judge_at = start + FORESIGHT * (self->verdict.agreement.holds_until - start);
    qd_status status = run_rival(self, (qd_revision){factor, factor * self->candidate.rtol, true});
    self->judge_at = INFINITY;
    self->is_rival_hopeless = false;
    QD_TRY(status);
    if (!self->rival.is_over || doubts_stop(self))
        return keep_candidate(self, self->rival.is_over ? QD_TIGHTER_RUNS : QD_SETTLED);
    QD_TRY(judge(self, &self->candidate, &self->rival, qd_margin(&self->candidate, &self->rival),
                 &self->verdict));
    promote_rival(self);
    bool is_blind = false;
    QD_TRY(find_blindness(self, &is_blind));
    if (self->verdict.agreement.holds ? !is_blind && !may_share_error(&self->candidate)
                                      : is_hopeless(self, &self->verdict))
        move_on(self, QD_SECOND_OPINION);
    return QD_OK;
}

/* A disagreement that has not yielded to the tolerances is one family's blind spot. */
static qd_status ask_again(qd_check *self) {
    bool has_finished = false;
    if (self->verdict.agreement.holds && self->has_other_family_disagreed &&
        may_ask_other_family(self))
        QD_TRY(run_other_family(self, 1, &has_finished));
    qd_verdict opinion = {.agreement.holds = true};
    if (has_finished)
        QD_TRY(judge(self, &self->rival, &self->candidate, 1, &opinion));
    if (qd_has_not_yielded(&self->first, &opinion))
        self->verdict = opinion;
    move_on(self, QD_SETTLED);
    return QD_OK;
}

/* It may differ from the candidate if the model's own code depends on its side effects. */
static qd_status run_for_real(qd_check *self) {
    qd_trial_run *real = &self->real;
    QD_TRY(plan(self, real, (qd_revision){.factor = 1}));
    QD_TRY(stream(self, real));
    QD_TRY(advance(self, real, 0));
    if (!real->is_over)
        return qd_fail(&self->timeline.error, real->outcome.status, "%s", real->outcome.message);
    qd_verdict repetition = {.agreement.holds = true};
    if (!self->unchecked[0])
        QD_TRY(judge(self, &self->candidate, real, 1, &repetition));
    if (repetition.agreement.holds)
        return QD_OK;
    if (self->verdict.agreement.holds)
        (void)snprintf(self->unchecked, sizeof self->unchecked,
                       "the model's own C code gave other results in the trial runs, in which its "
                       "output to files is discarded, from t = %.6g on",
                       repetition.agreement.holds_until);
    else if (repetition.agreement.holds_until < self->verdict.agreement.holds_until)
        self->verdict = repetition;
    return QD_OK;
}

qd_status qd_check_settle(qd_check *self) {
    static qd_status (*const stages[])(qd_check *) = {[QD_FIRST_RUN] = run_first,
                                                      [QD_REFITTING] = refit,
                                                      [QD_LOOSER_RUN] = run_looser,
                                                      [QD_TIGHTER_RUNS] = run_tighter,
                                                      [QD_SECOND_OPINION] = ask_again};
    while (self->stage != QD_SETTLED) {
        qd_status status = stages[self->stage](self);
        bool lacks_room = status == QD_NO_MEMORY || status == QD_IO_FAILED;
        if (lacks_room && self->candidate.is_over && !self->failure)
            give_up(self, &self->timeline.error);
        else
            QD_TRY(status);
    }
    return self->subject->has_side_effects ? run_for_real(self) : QD_OK;
}
