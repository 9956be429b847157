#include "commands.h"
#include "fit_report.h"
#include "job.h"
#include "picture.h"
#include "progress.h"
#include "report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct fit {
    const options *given;
    job job;
    qd_fit_options options;
    qd_fit_unknown *unknowns;
    qd_fit_sigma *sigmas;
    qd_fit_data *data;
    qd_table **tables; /* of --reference, then of --input */
    char **texts;      /* copies of --vary and then --sigma, which the names point into */
    size_t text_count;
    qd_fit_result *result;
} fit;

/* Returns what follows the name in NAME=..., or NULL. */
static char *split_name(fit *self, const char *text, const char **name) {
    char *copy = self->texts[self->text_count++] = strdup(text);
    char *equals = copy ? strrchr(copy, '=') : NULL;
    if (!equals || equals == copy)
        return NULL;
    *equals = '\0';
    *name = copy;
    return equals + 1;
}

/* 0.1, 5% or 0.1+5%. */
static bool read_sigma(const char *text, qd_fit_sigma *sigma) {
    do {
        char *end = NULL;
        double term = strtod(text, &end);
        if (end == text || !isfinite(term) || term < 0)
            return false;
        if (*end == '%')
            sigma->relative += term / 100;
        else
            sigma->absolute += term;
        text = end + (*end == '%');
    } while (*text == '+');
    return *text == '\0';
}

static qd_status read_request(fit *self, qd_error *error) {
    const options *given = self->given;
    for (size_t i = 0; i < given->varied.count; i++) {
        qd_fit_unknown *unknown = &self->unknowns[i];
        char *span = split_name(self, given->varied.items[i], &unknown->name);
        if (!span || !read_span(span, &unknown->low, &unknown->high))
            return fail(error, QD_REFUSED, "--vary takes NAME=LOW..HIGH here, not '%s'",
                        given->varied.items[i]);
    }
    for (size_t i = 0; i < given->sigmas.count; i++) {
        const char *size = split_name(self, given->sigmas.items[i], &self->sigmas[i].name);
        if (!size || !read_sigma(size, &self->sigmas[i]))
            return fail(error, QD_REFUSED,
                        "--sigma takes NAME=0.1, NAME=5%% or NAME=0.1+5%%, not '%s'",
                        given->sigmas.items[i]);
    }
    self->options = (qd_fit_options){
        self->unknowns, given->varied.count, self->data,    given->references.count,
        self->sigmas,   given->sigmas.count, given->starts, .keeps_stop = !isnan(given->stop)};
    return QD_OK;
}

static qd_status read_experiment(fit *self, size_t index, qd_error *error) {
    const text_list *references = &self->given->references, *inputs = &self->given->inputs;
    const char *path = references->items[index];
    qd_table **measured = &self->tables[index];
    *measured = qd_table_read_measurements(path, self->job.system, error);
    TRY(*measured ? QD_OK : error->status);
    self->data[index] = (qd_fit_data){path, .measurements = *measured};
    note_table(path, *measured, references->count == 1 ? &self->job.settings : NULL);
    if (inputs->count == 0)
        return QD_OK;
    size_t own = inputs->count > 1 ? index : 0;
    qd_table **driving = &self->tables[references->count + own];
    if (!*driving && !(*driving = qd_table_read(inputs->items[own], self->job.system, error)))
        return error->status;
    if (own == index)
        note_table(inputs->items[own], *driving, NULL);
    self->data[index].inputs = *driving;
    return check_same_start(inputs->items[own], *driving, path, *measured, error);
}

/* What the fit varies, and what its first table has a column for, is fed. */
static void note_unfed(const fit *self) {
    const qd_table *table = self->data->measurements;
    size_t varied = self->options.unknown_count, count = varied + table->column_count;
    qd_assignment *fed = calloc(count, sizeof *fed);
    for (size_t i = 0; fed && i < count; i++)
        fed[i].name = i < varied ? self->unknowns[i].name : table->names[i - varied];
    if (fed && self->given->inputs.count == 0)
        note_inputs(&self->job, fed, count);
    free(fed);
}

static qd_status prepare(fit *self, qd_error *error) {
    const options *given = self->given;
    size_t count = given->references.count;
    if (count == 0 || given->varied.count == 0)
        return fail(error, QD_REFUSED,
                    "a fit needs --reference FILE.csv and --vary NAME=LOW..HIGH");
    if (given->inputs.count > 1 && given->inputs.count != count)
        return fail(error, QD_REFUSED, "give --input once, or once for each --reference");
    self->unknowns = calloc(given->varied.count, sizeof *self->unknowns);
    self->sigmas = calloc(given->sigmas.count + 1, sizeof *self->sigmas);
    self->texts = calloc(given->varied.count + given->sigmas.count, sizeof *self->texts);
    self->data = calloc(count, sizeof *self->data);
    self->tables = calloc(2 * count, sizeof(qd_table *));
    if (!self->unknowns || !self->sigmas || !self->texts || !self->data || !self->tables)
        return out_of_memory(error);
    TRY(read_request(self, error));
    TRY(check_picture(given, error));
    TRY(load_job(given, &self->job, error));
    for (size_t i = 0; i < count; i++)
        TRY(read_experiment(self, i, error));
    note_unfed(self);
    return QD_OK;
}

static qd_status draw(const fit *self, qd_error *error) {
    picture chosen;
    TRY(picture_options(self->given, &chosen, error));
    chosen.options.title = self->given->title ? self->given->title : job_name(&self->job);
    (void)fflush(stdout);
    return qd_plot_fit(self->result, self->given->plot, &chosen.options, error);
}

static qd_status execute(fit *self, qd_error *error) {
    double started = wall_seconds();
    TRY(prepare(self, error));
    progress bar = start_progress();
    qd_settings settings = watched_settings(&self->job.settings, &bar);
    self->result = qd_fit(self->job.system, &settings, &self->options, error);
    end_progress(&bar);
    if (!self->result)
        return error->status;
    report_fit(self->result, job_name(&self->job), wall_seconds() - started, self->given->json);
    return self->given->plot ? draw(self, error) : QD_OK;
}

int fit_command(const options *given) {
    fit self = {.given = given};
    qd_error error;
    qd_status status = execute(&self, &error);
    qd_fit_free(self.result);
    for (size_t i = 0; self.tables && i < 2 * given->references.count; i++)
        qd_table_free(self.tables[i]);
    for (size_t i = 0; i < self.text_count; i++)
        free(self.texts[i]);
    free(self.tables);
    free(self.texts);
    free(self.data);
    free(self.sigmas);
    free(self.unknowns);
    free_job(&self.job);
    return conclude(status, &error);
}
