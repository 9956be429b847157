#include "commands.h"
#include "interrupt.h"
#include "outputs.h"
#include "picture.h"
#include "progress.h"
#include "report.h"
#include "transport.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MOST_ESTIMATES = 10 /* that are printed for a person */
};

typedef struct run {
    const options *given;
    ranks ranks;
    job job;
    outputs files;
    progress bar;
    qd_summary summary;
    qd_verification *verification;
    double started;
} run;

static bool keep_going(void *context, double time) {
    run *self = context;
    const qd_settings *settings = &self->job.settings;
    tick_outputs(&self->files);
    return show_progress(&self->bar, (time - settings->start) / (settings->stop - settings->start));
}

/* A line at a time, so that a crash or a kill loses none. */
static qd_status ask_for_trace(run *self, qd_settings *settings, qd_error *error) {
    if (!qd_system_model(self->job.system))
        return fail(error, QD_REFUSED,
                    "--trace takes a model in C with atomics; the events of %s are in its result",
                    job_name(&self->job));
    settings->trace = self->given->trace;
    settings->trace_file = self->given->json ? stderr : stdout;
    (void)setvbuf(settings->trace_file, NULL, _IOLBF, 0);
    self->bar.next_drawing = INFINITY;
    return QD_OK;
}

static qd_status prepare(run *self, qd_error *error) {
    if (self->ranks.rank > 0)
        return load_job(self->given, &self->job, error);
    self->files.has_ranks = self->ranks.count > 1;
    if (!isnan(self->given->checkpoint_period) && !self->given->checkpoint)
        return fail(error, QD_REFUSED, "--every needs --checkpoint");
    if (self->given->reference && !self->given->plot)
        return fail(error, QD_REFUSED, "--reference needs --plot FILE");
    TRY(check_picture(self->given, error));
    TRY(protect_data(self->given, error));
    TRY(open_outputs(self->given, &self->files, error));
    TRY(load_job(self->given, &self->job, error));
    note_inputs(&self->job, NULL, 0);
    return QD_OK;
}

/* The library compares the models and the settings, but does not see what --set has changed. */
static qd_status check_same_command(const run *self, qd_error *error) {
    const char *own = self->given->command_line;
    uint64_t hash = 0;
    for (; *own; own++)
        hash = 31 * hash + (unsigned char)*own;
    uint64_t first = hash;
    broadcast(&self->ranks, &first, sizeof first);
    return hash == first ? QD_OK
                         : fail(error, QD_REFUSED, "rank %d was given other options than rank 0",
                                self->ranks.rank);
}

static qd_status simulate(run *self, qd_error *error) {
    TRY(start_ranks(&self->ranks, error));
    pause_watchdog(self->ranks.rank > 0); /* it is for rank 0 to end the run */
    TRY(agree(&self->ranks, check_same_command(self, error), error));
    TRY(agree(&self->ranks, prepare(self, error), error));
    qd_settings settings = self->job.settings;
    settings.keep_going = keep_going;
    settings.context = self;
    settings.checkpoint_period = self->given->checkpoint_period;
    settings.resume = self->given->resume;
    qd_recorder recorder =
        self->ranks.rank == 0 ? outputs_recorder(&self->files) : (qd_recorder){0};
    self->bar = start_progress();
    if (self->given->trace)
        TRY(ask_for_trace(self, &settings, error));
    qd_ranks *transport = open_transport(&self->ranks);
    settings.ranks = transport;
    settings.threads = transport && settings.threads == 0 ? 1 : settings.threads;
    qd_status status = qd_run(self->job.system, &settings, &recorder, &self->summary, error);
    end_progress(&self->bar);
    close_transport(transport);
    if (self->ranks.rank > 0)
        return status;
    self->summary.setup_seconds =
        fmax(cpu_seconds(false) + cpu_seconds(true) - self->summary.simulate_seconds, 0);
    if (*self->summary.warning)
        complain("warning: %s", self->summary.warning);
    if (*self->summary.note && self->summary.complete)
        complain("note: %s", self->summary.note);
    return status;
}

static qd_status verify(run *self, qd_error *error) {
    qd_settings settings = watched_settings(&self->job.settings, &self->bar);
    self->verification = qd_verify(self->job.system, &settings, error);
    end_progress(&self->bar);
    if (self->verification)
        return QD_OK;
    return fail(error, error->status == QD_INTERRUPTED ? QD_INTERRUPTED : QD_STOPPED,
                "the result is written, but could not be verified: %s", error->message);
}

typedef struct element_name {
    char text[256];
} element_name;

static element_name name_of(const qd_estimate *estimate) {
    element_name name;
    qd_element_name(estimate->variable, estimate->element, name.text, sizeof name.text);
    return name;
}

static json_t *verification_json(const qd_verification *verification) {
    json_t *object = json_object(), *errors = json_array();
    for (size_t i = 0; i < verification->estimate_count; i++) {
        const qd_estimate *estimate = &verification->estimates[i];
        json_t *item = json_object();
        put_text(item, "variable", name_of(estimate).text);
        put_number(item, "absolute", estimate->absolute);
        put_number(item, "relative", estimate->relative);
        put_number(item, "time", estimate->time);
        json_array_append_new(errors, item);
    }
    put_number(object, "rtol", verification->rtol);
    put_number(object, "atol", verification->atol);
    put_count(object, "events", verification->events);
    if (isfinite(verification->holds_until))
        put_number(object, "holds_until", verification->holds_until);
    json_object_set_new(object, "errors", errors);
    return object;
}

static json_t *accuracy_json(const qd_accuracy *accuracy) {
    json_t *object = json_object();
    put_text(object, "unchecked", accuracy->unchecked);
    if (!*accuracy->unchecked) {
        put_number(object, "estimate", accuracy->estimate);
        put_text(object, "variable", accuracy->variable);
        put_number(object, "holds_until", accuracy->holds_until);
    }
    put_number(object, "rtol", accuracy->rtol);
    put_count(object, "runs", accuracy->runs);
    return object;
}

static json_t *sliding_json(const qd_sliding *sliding) {
    json_t *object = json_object();
    put_count(object, "count", sliding->count);
    put_text(object, "surface", sliding->surface);
    put_number(object, "from", sliding->from);
    put_number(object, "until", sliding->until);
    return object;
}

static json_t *summary_json(const run *self, const char *failure) {
    const qd_summary *summary = &self->summary;
    json_t *object = json_object();
    put_text(object, "model", job_name(&self->job));
    put_text(object, "method", summary->method);
    put_text(object, "reason", summary->reason);
    put_count(object, "steps", summary->steps);
    put_count(object, "evaluations", summary->evaluations);
    put_count(object, "events", summary->events);
    put_count(object, "rows", summary->rows);
    put_number(object, "end_time", summary->end_time);
    if (self->given->resume)
        put_number(object, "resumed_at", summary->resumed_at);
    json_object_set_new(object, "complete", json_boolean(summary->complete));
    json_object_set_new(object, "accuracy", accuracy_json(&summary->accuracy));
    if (summary->sliding.count > 0)
        json_object_set_new(object, "sliding", sliding_json(&summary->sliding));
    put_text(object, "terminated", summary->farewell);
    put_text(object, "warning", summary->warning);
    put_text(object, "note", summary->note);
    put_text(object, "error", failure);
    put_text(object, "output", self->files.result.text);
    json_object_set_new(object, "seconds",
                        json_pack("{sf sf sf}", "wall", wall_seconds() - self->started, "setup",
                                  summary->setup_seconds, "simulate", summary->simulate_seconds));
    if (self->verification)
        json_object_set_new(object, "verification", verification_json(self->verification));
    return object;
}

static void print_verification(const qd_verification *verification) {
    printf("Estimated global errors, from a run at rtol %g with %" PRIu64 " events:\n",
           verification->rtol, verification->events);
    printf("  %-20s %9s %9s  %s\n", "variable", "absolute", "relative", "at time");
    size_t count = verification->estimate_count;
    for (size_t i = 0; i < count && i < MOST_ESTIMATES; i++) {
        const qd_estimate *estimate = &verification->estimates[i];
        printf("  %-20s %9.1e %9.1e  %.10g\n", name_of(estimate).text, estimate->absolute,
               estimate->relative, estimate->time);
    }
    if (count > MOST_ESTIMATES)
        printf("  and %zu with smaller relative errors, which --json lists\n",
               count - MOST_ESTIMATES);
    if (isfinite(verification->holds_until))
        printf("  That run is itself in doubt after t = %.6g.\n", verification->holds_until);
}

static void print_accuracy(const qd_summary *summary) {
    const qd_accuracy *accuracy = &summary->accuracy;
    if (*accuracy->unchecked) {
        printf("  accuracy not checked: %s\n", accuracy->unchecked);
        return;
    }
    if (accuracy->holds_until < summary->end_time)
        printf("  accuracy holds only up to t = %.6g", accuracy->holds_until);
    else if (accuracy->estimate > 0)
        printf("  accuracy within %.0e of the range, in %s", accuracy->estimate,
               accuracy->variable);
    else
        printf("  accuracy no error found");
    printf(" (%" PRIu64 " runs; this one at rtol %g)\n", accuracy->runs, accuracy->rtol);
}

static void print_sliding(const qd_sliding *sliding) {
    if (sliding->count == 0)
        return;
    printf("  sliding  along %s, from t = %.6g", sliding->surface, sliding->from);
    if (isfinite(sliding->until))
        printf(" to %.6g", sliding->until);
    else
        printf(" on");
    if (sliding->count > 1)
        printf("; %" PRIu64 " slides in all", sliding->count);
    printf("\n");
}

static void print_summary(const run *self) {
    const qd_summary *summary = &self->summary;
    printf("%s %s t = %.12g", job_name(&self->job), summary->complete ? "ran to" : "stopped at",
           summary->end_time);
    if (*summary->farewell)
        printf(" and terminated: %s", summary->farewell);
    printf("\n  method   %s%s%s\n", summary->method, *summary->reason ? ": " : "", summary->reason);
    print_accuracy(summary);
    print_sliding(&summary->sliding);
    printf("  work     %" PRIu64 " steps, %" PRIu64 " events\n", summary->steps, summary->events);
    printf("  time     %.3f s (CPU: %.3f s to set up, %.3f s to simulate)\n",
           wall_seconds() - self->started, summary->setup_seconds, summary->simulate_seconds);
    printf("  result   %s, %" PRIu64 " rows", self->files.result.text, summary->rows);
    if (self->given->resume)
        printf(" %s the checkpoint at t = %.12g",
               qd_writer_continues(self->files.writers[0]) ? "added to those before" : "after",
               summary->resumed_at);
    printf("\n");
    if (self->verification)
        print_verification(self->verification);
}

static int report(run *self, qd_status status, qd_error error) {
    const options *given = self->given;
    if (status == QD_OK && given->verify)
        status = verify(self, &error);
    const outputs *files = &self->files;
    bool is_written = files->count > 0 && qd_writer_done(files->writers[0]);
    /* A refusal at time 0 has left an empty file, if there was no earlier one to keep. */
    if (is_written && status == QD_REFUSED && self->summary.rows == 0 && !given->resume)
        is_written = remove(files->result.text) != 0;
    if (is_written && given->json)
        print_json(summary_json(self, status == QD_OK ? NULL : error.message));
    else if (is_written)
        print_summary(self);
    int code = conclude(status, &error);
    if (status == QD_STOPPED && !is_written && self->summary.rows == 0)
        complain("note: the run has no rows, so %s was not written", files->result.text);
    if (is_written)
        code = draw_after(&self->job, files->count > 1 ? files->scratch.text : files->result.text,
                          code);
    return code;
}

int run_command(const options *given) {
    run self = {.given = given, .started = wall_seconds()};
    qd_error error = {0};
    qd_status status = simulate(&self, &error);
    int code = self.ranks.rank == 0 ? report(&self, status, error) : EXIT_SUCCESS;
    qd_verification_free(self.verification);
    free_outputs(&self.files);
    free_job(&self.job);
    (void)fflush(stdout);                 /* before mpirun can end this rank */
    pause_watchdog(self.ranks.count > 1); /* all is closed and said */
    end_ranks(&self.ranks);
    return code;
}
