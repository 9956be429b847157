/* Confidence intervals over the seeds of each case of a sweep. */
#include "sweep/ensemble.h"
#include "sweep/run_table.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <qdevs/statistics.h>

typedef struct grouper {
    qd_run_table table;
    qd_replications_visitor *visit;
    void *context;
    bool goes_on;

    qd_replications group;
    qd_assignment *varied;
    qd_interval_estimate *estimates;
    qd_tally *tallies;
    double last_seed;
} grouper;

static void finish_group(grouper *self) {
    double count = (double)self->group.finished;
    double quantile = count > 1 ? gsl_cdf_tdist_Pinv(0.975, count - 1) : NAN;
    for (size_t i = 0; i < self->group.estimate_count; i++) {
        qd_interval_estimate *estimate = &self->estimates[i];
        estimate->mean = count > 0 ? self->tallies[i].mean : NAN;
        estimate->deviation = qd_tally_deviation(&self->tallies[i]);
        double reach = quantile * estimate->deviation / sqrt(count);
        estimate->low = estimate->mean - reach;
        estimate->high = estimate->mean + reach;
        self->tallies[i] = (qd_tally){0};
    }
    self->goes_on = self->visit(self->context, &self->group);
    self->group.first_run += self->group.run_count;
    self->group.run_count = self->group.finished = 0;
}

/* Seeds change fastest, and start again with each case. */
static bool is_of_group(const grouper *self, const double *row) {
    for (size_t i = 0; i < self->group.varied_count; i++)
        if (row[1 + i] != self->varied[i].value)
            return false;
    return row[self->table.seed_column] > self->last_seed;
}

static bool take_run(void *context, const double *row) {
    grouper *self = context;
    qd_replications *group = &self->group;
    if (group->run_count > 0 && !is_of_group(self, row))
        finish_group(self);
    for (size_t i = 0; i < group->varied_count; i++)
        self->varied[i].value = row[1 + i];
    self->last_seed = row[self->table.seed_column];
    bool has_finished = row[self->table.seed_column + 1] == 0;
    for (size_t i = 0; has_finished && i < group->estimate_count; i++)
        qd_tally_add(&self->tallies[i], row[self->table.first_value_column + i]);
    group->run_count++;
    group->finished += has_finished;
    return self->goes_on;
}

static qd_status visit_groups(grouper *self, qd_error *error) {
    qd_run_table *table = &self->table;
    size_t varied = table->seed_column - 1,
           count = table->columns.count - table->first_value_column;
    self->varied = QD_NEW(&table->arena, qd_assignment, varied);
    self->estimates = QD_NEW(&table->arena, qd_interval_estimate, count);
    self->tallies = QD_NEW(&table->arena, qd_tally, count);
    if (table->arena.exhausted)
        return qd_out_of_memory(error);
    for (size_t i = 0; i < varied; i++)
        self->varied[i].name = table->columns.items[1 + i].heading;
    for (size_t i = 0; i < count; i++)
        self->estimates[i].name = table->columns.items[table->first_value_column + i].heading;
    self->group = (qd_replications){.varied = self->varied, varied, self->estimates, count};
    QD_TRY(qd_run_table_scan(table, take_run, self, error));
    if (self->goes_on && self->group.run_count > 0)
        finish_group(self);
    return QD_OK;
}

qd_status qd_visit_replications(const qd_result *sweep, const char *record, size_t most_columns,
                                qd_replications_visitor *visit, void *context, qd_error *error) {
    grouper self = {.visit = visit, .context = context, .goes_on = true};
    qd_status status = qd_run_table_open(&self.table, sweep, record, most_columns, error);
    if (status == QD_OK)
        status = visit_groups(&self, error);
    qd_run_table_close(&self.table);
    return status;
}
