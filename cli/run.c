#include "commands.h"
#include "job.h"
#include "progress.h"
#include "report.h"

#include <inttypes.h>

typedef struct run {
    const options *given;
    job job;
    file_name output;
    qd_writer *writer;
    progress bar;
    qd_summary summary;
    double started, load_seconds;
} run;

static bool keep_going(void *context, double time) {
    run *self = context;
    const qd_settings *settings = &self->job.settings;
    qd_writer_tick(self->writer);
    return show_progress(&self->bar, (time - settings->start) / (settings->stop - settings->start));
}

static qd_status prepare(run *self, qd_error *error) {
    qd_writer_options writing = writer_options(self->given);
    self->writer = qd_writer_new(self->output.text, &writing, error);
    if (!self->writer)
        return error->status;
    qd_status status = load_job(self->given, &self->job, error);
    self->load_seconds = cpu_seconds();
    return status;
}

static qd_status simulate(run *self, qd_error *error) {
    qd_settings settings = self->job.settings;
    settings.keep_going = keep_going;
    settings.context = self;
    self->bar = start_progress();
    qd_status status = qd_run(self->job.system, &settings, qd_writer_recorder(self->writer),
                              &self->summary, error);
    end_progress(&self->bar);
    self->summary.setup_seconds += self->load_seconds;
    return status;
}

static json_t *summary_json(const run *self, const char *failure) {
    const qd_summary *summary = &self->summary;
    return json_pack("{so so so* sI sI sI sI so sb so* so* so s{sf sf sf}}",         //
                     "model", json_text(qd_system_name(self->job.system)),           //
                     "method", json_text(summary->method),                           //
                     "reason", *summary->reason ? json_text(summary->reason) : NULL, //
                     "steps", (json_int_t)summary->steps,                            //
                     "evaluations", (json_int_t)summary->evaluations,                //
                     "events", (json_int_t)summary->events,                          //
                     "rows", (json_int_t)summary->rows,                              //
                     "end_time", json_number(summary->end_time),                     //
                     "complete", summary->complete,                                  //
                     "terminated", *summary->farewell ? json_text(summary->farewell) : NULL,
                     "error", failure ? json_text(failure) : NULL,      //
                     "output", json_text(self->output.text),            //
                     "seconds", "wall", wall_seconds() - self->started, //
                     "setup", summary->setup_seconds, "simulate", summary->simulate_seconds);
}

static void print_summary(const run *self) {
    const qd_summary *summary = &self->summary;
    printf("%s %s t = %.10g", qd_system_name(self->job.system),
           summary->complete ? "ran to" : "stopped at", summary->end_time);
    if (*summary->farewell)
        printf(" and terminated: %s", summary->farewell);
    printf("\n  method   %s%s%s\n", summary->method, *summary->reason ? ": " : "", summary->reason);
    printf("  work     %" PRIu64 " steps, %" PRIu64 " events\n", summary->steps, summary->events);
    printf("  time     %.3f s (CPU: %.3f s to set up, %.3f s to simulate)\n",
           wall_seconds() - self->started, summary->setup_seconds, summary->simulate_seconds);
    printf("  result   %s, %" PRIu64 " rows\n", self->output.text, summary->rows);
}

int run_command(const options *given) {
    run self = {.given = given, .output = output_name(given, ".h5"), .started = wall_seconds()};
    qd_error error = {0};
    qd_status status = prepare(&self, &error);
    if (status == QD_OK)
        status = simulate(&self, &error);
    if (self.writer && qd_writer_done(self.writer)) {
        if (given->json)
            print_json(summary_json(&self, status == QD_OK ? NULL : error.message));
        else
            print_summary(&self);
    }
    qd_writer_free(self.writer);
    free_job(&self.job);
    return conclude(status, &error);
}
