#include "parallel/briefing.h"

#include "checkpoint_file.h"
#include "parallel/team.h"

#include <stdlib.h>

/* What the check may change from run to run, and what a rank cannot know by itself. It is followed
 * by the method, the checkpoint and the survey; or else by the outcome. */
typedef struct briefing {
    bool is_dismissal;
    bool resumes, has_survey, takes_jumps, takes_segments, takes_checkpoints;
    double rtol, atol, accuracy, interval;
    size_t checkpoint_size, column_count;
} briefing;

qd_status qd_brief_ranks(qd_timeline *timeline) {
    const qd_settings *settings = &timeline->settings;
    qd_survey *survey = timeline->terms.survey;
    qd_bytes file = {0};
    const qd_bytes *checkpoint = timeline->terms.checkpoint ? timeline->terms.checkpoint : &file;
    if (settings->resume && checkpoint == &file &&
        qd_load_checkpoint(settings, &file, &timeline->error) != QD_OK) {
        free(file.items);
        return timeline->error.status;
    }
    briefing head = {.resumes = settings->resume != NULL,
                     .has_survey = survey != NULL,
                     .takes_jumps = timeline->recorder.jump != NULL,
                     .takes_segments = timeline->recorder.segment != NULL,
                     .takes_checkpoints = timeline->recorder.checkpoint != NULL,
                     .rtol = settings->rtol,
                     .atol = settings->atol,
                     .accuracy = settings->accuracy,
                     .interval = settings->interval,
                     .checkpoint_size = settings->resume ? checkpoint->count : 0,
                     .column_count = survey ? survey->term_sizes.count : 0};
    qd_team team = qd_team_make(settings->ranks);
    qd_archive *message = qd_team_write(&team, 0);
    QD_ARCHIVE_ITEMS(message, &head, 1);
    qd_archive_text(message, &(const char *){settings->method}, NULL);
    qd_archive_bytes(message, checkpoint->items, head.checkpoint_size);
    free(file.items);
    if (survey)
        qd_survey_archive(survey, message);
    qd_team_broadcast(&team);
    qd_team_free(&team);
    return QD_OK;
}

void qd_dismiss_ranks(const qd_ranks *ranks, qd_status status, const qd_summary *summary,
                      const qd_error *error) {
    qd_team team = qd_team_make(ranks);
    qd_archive *message = qd_team_write(&team, 0);
    briefing head = {.is_dismissal = true};
    qd_summary told = *summary;
    qd_error outcome = {0};
    if (status != QD_OK)
        qd_fail(&outcome, status, "%s", error->message);
    QD_ARCHIVE_ITEMS(message, &head, 1);
    QD_ARCHIVE(message, told);
    QD_ARCHIVE(message, outcome);
    qd_team_broadcast(&team);
    qd_team_free(&team);
}

/* Partitions only look whether the recorder has these. All that they record goes to rank 0. */

static qd_status take_jump(void *self, const qd_jump *jump, qd_error *error) {
    (void)self, (void)jump, (void)error;
    return QD_OK;
}

static qd_status take_segment(void *self, const qd_segment *segment, qd_error *error) {
    (void)self, (void)segment, (void)error;
    return QD_OK;
}

static qd_status take_checkpoint(void *self, const void *bytes, size_t size, qd_error *error) {
    (void)self, (void)bytes, (void)size, (void)error;
    return QD_OK;
}

/* How the run fares is for rank 0 to tell. */
static void take_part(const qd_team *team, const qd_subject *subject, qd_settings settings,
                      briefing head, qd_archive *message) {
    qd_arena arena = {0};
    qd_bytes checkpoint = {.count = head.checkpoint_size};
    qd_archive_text(message, &settings.method, &arena);
    qd_archive_copy(message, &checkpoint.items, checkpoint.count, &arena);
    qd_run_terms terms = {head.has_survey ? qd_survey_new(head.column_count) : NULL, &checkpoint,
                          .unchecked = NULL};
    if (terms.survey)
        qd_survey_archive(terms.survey, message);
    if (message->has_failed || (head.has_survey && !terms.survey))
        qd_team_abort(team);
    if (terms.survey)
        qd_survey_forget_findings(terms.survey);
    settings.rtol = head.rtol;
    settings.atol = head.atol;
    settings.accuracy = head.accuracy;
    settings.interval = head.interval;
    settings.resume = head.resumes ? settings.resume ? settings.resume : "its file" : NULL;
    settings.keep_going = NULL;
    qd_recorder recorder = {.jump = head.takes_jumps ? take_jump : NULL,
                            .segment = head.takes_segments ? take_segment : NULL,
                            .checkpoint = head.takes_checkpoints ? take_checkpoint : NULL};
    subject->run(subject, &settings, terms, &recorder, NULL, NULL);
    qd_survey_free(terms.survey);
    qd_arena_free(&arena);
}

qd_status qd_serve_runs(const qd_subject *subject, const qd_settings *settings, qd_status status,
                        qd_summary *summary, qd_error *error) {
    qd_team team = {settings->ranks, NULL};
    for (;;) {
        qd_archive message = qd_team_receive(&team, 0);
        briefing head;
        QD_ARCHIVE(&message, head);
        if (head.is_dismissal) {
            QD_ARCHIVE(&message, *summary);
            QD_ARCHIVE(&message, *error);
            return error->status;
        }
        if (status != QD_OK)
            settings->ranks->abort(settings->ranks->self, error->message);
        take_part(&team, subject, *settings, head, &message);
    }
}
