#include "check/isolation.h"

#include "check/confinement.h"
#include "check/errands.h"
#include "check/spool.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* What the child sends, beside records. */
enum {
    BEGIN = QD_RECORD_KINDS,
    PROGRESS, /* the time reached; it waits for a byte that says whether to go on */
    SURVEY,
    CHECKPOINT,
    ERRAND,
    END
};

typedef struct header {
    uint64_t kind, size;
} header;

typedef struct ending {
    qd_summary summary;
    qd_error error;
} ending;

typedef struct job {
    const qd_subject *subject;
    const qd_settings *settings;
    qd_run_terms terms;
    const qd_recorder *recorder;
    qd_survey **survey;
    FILE *link;
    size_t column_count;
    pid_t child;
} job;

/* ---- The child ---- */

/* Ctrl-C reaches the child too, but it is for the parent to answer. */
static void withdraw(int link) {
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)signal(SIGINT, SIG_IGN);
    (void)signal(SIGTERM, SIG_IGN);
    if (!qd_confine_process(link))
        _exit(EXIT_FAILURE);
}

static void put(const job *self, const void *bytes, size_t size) {
    if (size > 0 && fwrite(bytes, size, 1, self->link) != 1)
        _exit(EXIT_FAILURE);
}

static qd_status post(const job *self, uint64_t kind, const void *content, size_t size) {
    put(self, &(header){kind, size}, sizeof(header));
    put(self, content, size);
    return QD_OK;
}

static qd_status post_begin(void *context, const qd_layout *layout, qd_error *error) {
    (void)error;
    ((job *)context)->column_count = layout->column_count;
    return post(context, BEGIN, NULL, 0);
}

static qd_status post_row(void *context, double time, const double *values, qd_error *error) {
    (void)error;
    const job *self = context;
    size_t size = self->column_count * sizeof *values;
    put(self, &(header){QD_ROW, sizeof time + size}, sizeof(header));
    put(self, &time, sizeof time);
    put(self, values, size);
    return QD_OK;
}

static qd_status post_jump(void *context, const qd_jump *jump, qd_error *error) {
    (void)error;
    return post(context, QD_JUMP, jump, sizeof *jump);
}

static qd_status post_segment(void *context, const qd_segment *segment, qd_error *error) {
    (void)error;
    return post(context, QD_SEGMENT, segment, sizeof *segment);
}

static qd_status post_sample(void *context, const qd_sample *sample, qd_error *error) {
    (void)error;
    qd_sample_head head = qd_head_of(sample);
    size_t size = sample->count * sizeof *sample->values;
    put(context, &(header){QD_SAMPLE, sizeof head + size}, sizeof(header));
    put(context, &head, sizeof head);
    put(context, sample->values, size);
    return QD_OK;
}

static void post_survey(const job *self) {
    qd_archive archive = {0};
    qd_survey_archive(*self->survey, &archive);
    if (archive.has_failed)
        _exit(EXIT_FAILURE);
    post(self, SURVEY, archive.written.items, archive.written.count);
    free(archive.written.items);
}

static qd_status post_checkpoint(void *context, const void *bytes, size_t size, qd_error *error) {
    (void)error;
    post_survey(context);
    return post(context, CHECKPOINT, bytes, size);
}

static bool ask_to_go_on(void *context, double time) {
    const job *self = context;
    post(self, PROGRESS, &time, sizeof time);
    char goes_on = 0;
    return fflush(self->link) == 0 && read(fileno(self->link), &goes_on, 1) == 1 && goes_on;
}

static qd_image ask_to_compile(void *context, qd_compilation what, qd_error *error) {
    const job *self = context;
    qd_bytes request = {0};
    if (!qd_write_errand(what, &request) ||
        post(self, ERRAND, request.items, request.count) != QD_OK || fflush(self->link) != 0)
        _exit(EXIT_FAILURE);
    free(request.items);
    return qd_await_errand(fileno(self->link), error);
}

_Noreturn static void be_child(job *self, int link) {
    withdraw(link);
    self->link = fdopen(link, "w");
    if (!self->link)
        _exit(EXIT_FAILURE);
    qd_delegate_compiling(ask_to_compile, self);
    const qd_recorder *final = self->recorder;
    qd_recorder recorder = {self,
                            post_begin,
                            post_row,
                            final->jump ? post_jump : NULL,
                            final->segment ? post_segment : NULL,
                            .checkpoint = final->checkpoint ? post_checkpoint : NULL,
                            .sample = final->sample ? post_sample : NULL};
    qd_settings settings = *self->settings;
    settings.keep_going = ask_to_go_on;
    settings.context = self;
    settings.trace = NULL; /* it would be discarded */
    settings.ranks = NULL; /* they are the parent's to talk to */
    ending end = {0};
    end.error.status = self->subject->run(self->subject, &settings, self->terms, &recorder,
                                          &end.summary, &end.error);
    post_survey(self);
    post(self, END, &end, sizeof end);
    _exit(fflush(self->link) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* ---- The parent ---- */

static qd_status take_survey(const job *self, const qd_record *record, qd_error *error) {
    qd_survey *survey = qd_survey_new((*self->survey)->term_sizes.count);
    if (!survey)
        return qd_out_of_memory(error);
    qd_survey_free(*self->survey);
    *self->survey = survey;
    const char *bytes = record->content;
    qd_archive archive = {.is_restoring = true, .unread = bytes, .end = bytes + record->size};
    qd_survey_archive(survey, &archive);
    return archive.has_failed ? qd_out_of_memory(error) : QD_OK;
}

static void answer(const job *self, double time) {
    const qd_settings *settings = self->settings;
    char goes_on = (char)(!settings->keep_going || settings->keep_going(settings->context, time));
    (void)send(fileno(self->link), &goes_on, 1, MSG_NOSIGNAL);
}

static qd_status take(const job *self, const qd_record *record, qd_error *error) {
    const qd_recorder *recorder = self->recorder;
    switch (record->kind) {
    case BEGIN: return recorder->begin(recorder->self, NULL, error);
    case PROGRESS: answer(self, qd_record_time(record)); return QD_OK;
    case ERRAND: qd_run_errand(record->content, record->size, fileno(self->link)); return QD_OK;
    case SURVEY: return take_survey(self, record, error);
    case CHECKPOINT:
        return recorder->checkpoint(recorder->self, record->content, record->size, error);
    default: return qd_record_pass(record, recorder, error);
    }
}

/* In nanoseconds, or negative if it cannot be told. */
static int64_t cpu_time_of(pid_t child) {
    clockid_t clock = 0;
    struct timespec used;
    if (clock_getcpuclockid(child, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return -1;
    return (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
}

/* A lock that another thread held at the fork stays locked in the child. So a child that does
 * nothing from one timeout of the link to the next is taken to wait for ever. */
static bool get(const job *self, void *bytes, size_t size) {
    int64_t used_before = -1;
    for (size_t done = 0; done < size; clearerr(self->link)) {
        done += fread((char *)bytes + done, 1, size - done, self->link);
        if (done == size || (!feof(self->link) && errno == EINTR))
            continue;
        if (feof(self->link) || errno != EAGAIN)
            return false;
        int64_t used = cpu_time_of(self->child);
        if (used >= 0 && used == used_before) {
            (void)kill(self->child, SIGKILL);
            return false;
        }
        used_before = used;
    }
    return true;
}

static qd_status listen_to_child(const job *self, qd_bytes *buffer, qd_summary *summary,
                                 qd_error *error) {
    for (header head; get(self, &head, sizeof head);) {
        if (!QD_RESERVE(buffer, head.size + sizeof(ending)))
            return qd_out_of_memory(error);
        assert(buffer->items);
        if (!get(self, buffer->items, head.size))
            break;
        if (head.kind == END) {
            const ending *end = (const void *)buffer->items;
            *summary = end->summary;
            *error = end->error;
            return error->status;
        }
        QD_TRY(take(self, &(qd_record){head.kind, head.size, buffer->items}, error));
    }
    return qd_fail(error, QD_REFUSED, "the process of a trial run has died or stood still");
}

static qd_status be_parent(job *self, int link, qd_summary *summary, qd_error *error) {
    const struct timeval timeout = {.tv_sec = 1};
    (void)setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    qd_bytes buffer = {0};
    self->link = fdopen(link, "r");
    qd_status status =
        self->link ? listen_to_child(self, &buffer, summary, error) : qd_out_of_memory(error);
    free(buffer.items);
    /* A child that is cut off ends at its next message. */
    (void)shutdown(link, SHUT_RDWR);
    (void)(self->link ? fclose(self->link) : close(link));
    while (waitpid(self->child, NULL, 0) < 0 && errno == EINTR)
        continue;
    return status;
}

qd_status qd_run_isolated(const qd_subject *subject, const qd_settings *settings,
                          qd_run_terms terms, qd_survey **survey, const qd_recorder *recorder,
                          qd_summary *summary, qd_error *error) {
    QD_TRY(subject->compile(subject, settings, error));
    job self = {subject, settings, terms, recorder, .survey = survey};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return qd_fail(error, QD_REFUSED, "there is no socket for a trial run: %s",
                       strerror(errno));
    self.child = settings->fork ? settings->fork() : fork();
    if (self.child == 0)
        be_child(&self, ends[1]);
    int cause = errno;
    (void)close(ends[1]);
    if (self.child > 0)
        return be_parent(&self, ends[0], summary, error);
    (void)close(ends[0]);
    return qd_fail(error, QD_REFUSED, "there is no process for a trial run: %s", strerror(cause));
}
