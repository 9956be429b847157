/* Runs the cases that a plan describes. */
#include "base/error.h"
#include "choices.h"
#include "sweep/plan.h"

#include <stdlib.h>
#include <string.h>

struct qd_sweep {
    const qd_loader *loader;
    const qd_system *system;
    qd_settings settings;
    qd_case_plan plan;
    qd_cases cases;
    char *measured_names;
    bool loads_each_case;
    bool is_structural_at_zero[QD_MAX_VARIED];
};

static uint64_t describe(void *context, uint64_t index, double *values) {
    return qd_describe_case(&((const qd_sweep *)context)->plan, index, values);
}

static qd_status run_case(void *context, const double *values, uint64_t seed,
                          const qd_recorder *recorder, qd_summary *summary, qd_error *error) {
    const qd_sweep *self = context;
    size_t count = self->plan.name_count;
    qd_assignment assignments[QD_MAX_VARIED];
    bool loads = self->loads_each_case;
    for (size_t i = 0; i < count; i++) {
        assignments[i] = (qd_assignment){self->plan.names[i], values[i]};
        loads |= values[i] == 0 && self->is_structural_at_zero[i];
    }
    qd_settings settings = self->settings;
    settings.seed = seed;
    settings.threads = 1;
    settings.assignments = assignments;
    settings.assignment_count = loads ? 0 : count;
    if (!loads)
        return qd_run(self->system, &settings, recorder, summary, error);
    qd_system *variant = qd_load(self->loader, assignments, count, error);
    qd_status status =
        variant ? qd_run(variant, &settings, recorder, summary, error) : error->status;
    qd_system_free(variant);
    return status;
}

static char *list_columns(const qd_table *table) {
    size_t length = 1;
    for (size_t i = 0; i < table->column_count; i++)
        length += strlen(table->names[i]) + 1;
    char *list = calloc(length, 1), *end = list;
    for (size_t i = 0; list && i < table->column_count; i++)
        end = stpcpy(stpcpy(end, i > 0 ? "," : ""), table->names[i]);
    return list;
}

/* Has the cases record what was measured, at the times when it was. */
static qd_status follow_reference(qd_sweep *self, const qd_sweep_options *options,
                                  qd_error *error) {
    const qd_table *table = options->reference;
    qd_settings *settings = &self->settings;
    if (!options->keeps_stop && table->row_count > 0)
        settings->stop = table->times[table->row_count - 1];
    settings->times = table->times;
    settings->time_count = table->row_count;
    qd_keep_times_in_span(settings);
    if (settings->time_count == 0 || table->column_count == 0)
        return qd_fail(error, QD_REFUSED,
                       "the reference has no variable of the model from t = %.12g to %.12g",
                       settings->start, settings->stop);
    if (options->keeps_record)
        return QD_OK;
    settings->record = self->measured_names = list_columns(table);
    return settings->record ? QD_OK : qd_out_of_memory(error);
}

/* An inductance, say, shapes the model only when it is zero. */
static bool is_structural_at_zero(const qd_loader *loader, const char *name) {
    qd_error ignored;
    qd_system *variant = qd_load(loader, &(qd_assignment){name, 0}, 1, &ignored);
    bool is_structural = variant && qd_is_structural(variant, name);
    qd_system_free(variant);
    return is_structural;
}

static qd_status prepare(qd_sweep *self, const qd_sweep_options *options, qd_error *error) {
    qd_case_plan *plan = &self->plan;
    if (options->reference)
        QD_TRY(follow_reference(self, options, error));
    QD_TRY(qd_plan_cases(options, self->settings.seed, plan, error));
    for (size_t i = 0; i < plan->name_count; i++)
        self->loads_each_case |= qd_is_structural(self->system, plan->names[i]);
    for (size_t i = 0; !self->loads_each_case && i < plan->name_count; i++)
        self->is_structural_at_zero[i] =
            qd_plan_may_take_zero(plan, i) && is_structural_at_zero(self->loader, plan->names[i]);
    self->cases = (qd_cases){plan->count, plan->names, plan->name_count,  self,
                             describe,    run_case,    options->reference};
    return QD_OK;
}

qd_sweep *qd_sweep_new(const qd_loader *loader, const qd_system *system,
                       const qd_settings *settings, const qd_sweep_options *options,
                       qd_error *error) {
    qd_sweep *self = malloc(sizeof *self);
    if (self)
        *self = (qd_sweep){loader, system, .settings = *settings};
    if ((self ? prepare(self, options, error) : qd_out_of_memory(error)) == QD_OK)
        return self;
    qd_sweep_free(self);
    return NULL;
}

void qd_sweep_free(qd_sweep *sweep) {
    if (sweep)
        free(sweep->measured_names);
    free(sweep);
}

const qd_cases *qd_sweep_cases(const qd_sweep *sweep) {
    return &sweep->cases;
}
