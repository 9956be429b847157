#include "fit/problem.h"

#include "system/selection.h"
#include "system/system.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum column_role {
    MEASURED,
    INPUT,
    CONDITION, /* a parameter */
} column_role;

/* One table on its way into the problem. */
typedef struct reader {
    qd_fit_problem *problem;
    const qd_settings *settings;
    const qd_fit_data *data;
    const qd_table *table;
    const char *name;
    column_role *roles;
    qd_elements *elements; /* by column */
    qd_error *error;
} reader;

/* The rows of one experiment, in order of time. */
typedef struct row_list {
    const size_t *items;
    size_t count;
} row_list;

static double cell(const reader *self, size_t row, size_t column) {
    return self->table->values[row * self->table->column_count + column];
}

static bool is_unknown(const qd_fit_options *options, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(options->unknowns[i].name, name) == 0)
            return true;
    return false;
}

static qd_status classify_column(const reader *self, size_t column) {
    const qd_fit_problem *problem = self->problem;
    const char *name = self->table->names[column];
    qd_elements *found = &self->elements[column];
    if (!qd_find_elements(problem->system, name, found) || found->count != 1)
        return qd_fail(self->error, QD_REFUSED, "%s: the model has no scalar named %s", self->name,
                       name);
    const qd_variable *variable = &problem->system->variables[found->variable];
    if (variable->prototype)
        return qd_fail(self->error, QD_REFUSED,
                       "%s: %s cannot be measured, since each spawn of %s has its own", self->name,
                       name, variable->prototype);
    if (variable->variability <= QD_PARAMETER)
        self->roles[column] = CONDITION;
    else if (variable->causality == QD_INPUT)
        self->roles[column] = INPUT;
    if (self->roles[column] != MEASURED &&
        is_unknown(&problem->options, problem->options.unknown_count, name))
        return qd_fail(self->error, QD_REFUSED, "%s gives the value of %s, so it cannot be fitted",
                       self->name, name);
    for (size_t row = 0; row < self->table->row_count; row++) {
        double value = cell(self, row, column), time = self->table->times[row];
        if (!isfinite(time) || isinf(value) || (isnan(value) && self->roles[column] == CONDITION))
            return qd_fail(self->error, QD_REFUSED, "%s has no finite value for %s at time %.12g",
                           self->name, isfinite(time) ? name : "time", time);
    }
    return QD_OK;
}

static int compare_numbers(double a, double b) {
    return (a > b) - (a < b);
}

static int compare_conditions(const reader *self, size_t a, size_t b) {
    int order = 0;
    for (size_t column = 0; order == 0 && column < self->table->column_count; column++)
        if (self->roles[column] == CONDITION)
            order = compare_numbers(cell(self, a, column), cell(self, b, column));
    return order;
}

static int compare_rows(const void *left, const void *right, void *context) {
    const reader *self = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = compare_conditions(self, a, b);
    if (order == 0)
        order = compare_numbers(self->table->times[a], self->table->times[b]);
    return order != 0 ? order : (a > b) - (a < b);
}

/* Gives the experiment its assignments, and a label such as "a.csv, dose = 100". */
static void set_conditions(const reader *self, size_t row, qd_fit_experiment *experiment) {
    qd_arena *arena = &self->problem->arena;
    const qd_settings *common = self->settings;
    const qd_fit_data *data = self->data;
    qd_assignment *all =
        QD_NEW(arena, qd_assignment,
               common->assignment_count + data->assignment_count + self->table->column_count);
    if (!all)
        return;
    size_t count = 0;
    for (size_t i = 0; i < common->assignment_count; i++)
        all[count++] = common->assignments[i];
    for (size_t i = 0; i < data->assignment_count; i++)
        all[count++] = data->assignments[i];
    char label[128];
    (void)snprintf(label, sizeof label, "%s",
                   self->problem->options.data_count > 1 ? self->name : "");
    for (size_t column = 0; column < self->table->column_count; column++) {
        if (self->roles[column] != CONDITION)
            continue;
        qd_assignment set = all[count++] =
            (qd_assignment){self->table->names[column], cell(self, row, column)};
        size_t used = strlen(label);
        (void)snprintf(label + used, sizeof label - used, "%s%s = %g", used > 0 ? ", " : "",
                       set.name, set.value);
    }
    experiment->settings.assignments = all;
    experiment->settings.assignment_count = count;
    experiment->label = qd_arena_text(arena, label, strlen(label));
}

static bool has_all_inputs(const reader *self, size_t row) {
    for (size_t column = 0; column < self->table->column_count; column++)
        if (self->roles[column] == INPUT && isnan(cell(self, row, column)))
            return false;
    return true;
}

/* The inputs among the measurements, in the rows that have them all. NULL if there are none. */
static const qd_table *own_inputs(const reader *self, row_list rows) {
    qd_arena *arena = &self->problem->arena;
    size_t width = self->table->column_count;
    const char **names = QD_NEW(arena, const char *, width);
    double *times = QD_NEW(arena, double, rows.count);
    double *values = QD_NEW(arena, double, rows.count *width);
    if (arena->exhausted)
        return NULL;
    qd_table inputs = {.names = names, .times = times, .values = values};
    for (size_t column = 0; column < width; column++)
        if (self->roles[column] == INPUT)
            names[inputs.column_count++] = self->table->names[column];
    for (const size_t *row = rows.items; row < rows.items + rows.count; row++) {
        if (!has_all_inputs(self, *row))
            continue;
        times[inputs.row_count++] = self->table->times[*row];
        for (size_t column = 0; column < width; column++)
            if (self->roles[column] == INPUT)
                *values++ = cell(self, *row, column);
    }
    return inputs.column_count > 0 ? qd_arena_copy(arena, &inputs, 1, sizeof inputs) : NULL;
}

static row_list rows_in_span(const reader *self, row_list rows) {
    const double *times = self->table->times;
    for (; rows.count > 0 && times[*rows.items] < self->settings->start; rows.count--)
        rows.items++;
    while (self->problem->options.keeps_stop && rows.count > 0 &&
           times[rows.items[rows.count - 1]] > self->settings->stop)
        rows.count--;
    return rows;
}

/* NaN if none is given. */
static double sigma_of(const reader *self, size_t row, size_t column) {
    const qd_fit_options *options = &self->problem->options;
    if (self->data->sigmas)
        return fmax(self->data->sigmas[row * self->table->column_count + column], 0);
    for (size_t i = options->sigma_count; i-- > 0;)
        if (strcmp(options->sigmas[i].name, self->table->names[column]) == 0)
            return options->sigmas[i].absolute +
                   options->sigmas[i].relative * fabs(cell(self, row, column));
    return NAN;
}

static qd_status add_series(const reader *self, row_list rows, size_t column,
                            qd_fit_experiment *experiment) {
    qd_fit_problem *problem = self->problem;
    qd_elements found = self->elements[column];
    qd_measured_series series = {self->table->names[column],
                                 &problem->system->variables[found.variable], found.first,
                                 .first = problem->measurements.count};
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = rows.items[i];
        qd_measurement measured = {i, cell(self, row, column),
                                   .sigma = sigma_of(self, row, column)};
        if (isnan(measured.value))
            continue;
        if (measured.sigma <= 0 || isinf(measured.sigma))
            return qd_fail(self->error, QD_REFUSED,
                           "%s: the sigma of %s is %g at time %.12g, but must be above 0",
                           self->name, series.name, measured.sigma, self->table->times[row]);
        if (!QD_PUSH(&problem->measurements, measured))
            return qd_out_of_memory(self->error);
        series.count++;
    }
    if (series.count > 0)
        experiment->series[experiment->series_count++] = series;
    return QD_OK;
}

static size_t column_of(const qd_layout *layout, const qd_measured_series *series) {
    size_t first = 0;
    const qd_selection *selection = layout->selections;
    for (; selection->variable != series->variable; selection++)
        first += selection->count;
    return first + qd_selected_position(selection, series->element);
}

/* Has the runs record what was measured, when it was. */
static qd_status set_rows(const reader *self, row_list rows, qd_fit_experiment *experiment) {
    const qd_system *system = self->problem->system;
    qd_arena *arena = &self->problem->arena;
    size_t length = 0;
    for (size_t i = 0; i < experiment->series_count; i++)
        length += strlen(experiment->series[i].name) + 1;
    char *record = QD_NEW(arena, char, length), *end = record;
    double *times = QD_NEW(arena, double, rows.count);
    if (arena->exhausted)
        return qd_out_of_memory(self->error);
    for (size_t i = 0; i < experiment->series_count; i++)
        end = stpcpy(stpcpy(end, i > 0 ? "," : ""), experiment->series[i].name);
    for (size_t i = 0; i < rows.count; i++)
        times[i] = self->table->times[rows.items[i]];
    qd_settings *settings = &experiment->settings;
    settings->record = record;
    settings->times = times;
    settings->time_count = rows.count;
    if (!self->problem->options.keeps_stop && times[rows.count - 1] > settings->start)
        settings->stop = times[rows.count - 1];
    qd_layout layout = {0};
    QD_TRY(
        qd_select(system->variables, system->variable_count, record, arena, &layout, self->error));
    experiment->column_count = layout.column_count;
    for (size_t i = 0; i < experiment->series_count; i++)
        experiment->series[i].column = column_of(&layout, &experiment->series[i]);
    return QD_OK;
}

static qd_status add_experiment(const reader *self, row_list rows) {
    qd_fit_problem *problem = self->problem;
    qd_fit_experiment experiment = {
        .settings = *self->settings,
        .series = QD_NEW(&problem->arena, qd_measured_series, self->table->column_count)};
    set_conditions(self, *rows.items, &experiment);
    if (self->data->inputs)
        experiment.settings.inputs = self->data->inputs;
    else if (!experiment.settings.inputs)
        experiment.settings.inputs = own_inputs(self, rows);
    if (problem->arena.exhausted)
        return qd_out_of_memory(self->error);
    rows = rows_in_span(self, rows);
    for (size_t column = 0; column < self->table->column_count; column++)
        if (self->roles[column] == MEASURED)
            QD_TRY(add_series(self, rows, column, &experiment));
    if (experiment.series_count == 0)
        return QD_OK;
    QD_TRY(set_rows(self, rows, &experiment));
    return QD_PUSH(&problem->experiments, experiment) ? QD_OK : qd_out_of_memory(self->error);
}

static qd_status add_table(reader *self) {
    qd_fit_problem *problem = self->problem;
    size_t count = self->table->row_count, width = self->table->column_count;
    size_t *order = QD_NEW(&problem->arena, size_t, count), earlier = problem->experiments.count;
    self->roles = QD_NEW(&problem->arena, column_role, width);
    self->elements = QD_NEW(&problem->arena, qd_elements, width);
    if (problem->arena.exhausted)
        return qd_out_of_memory(self->error);
    for (size_t column = 0; column < width; column++)
        QD_TRY(classify_column(self, column));
    for (size_t row = 0; row < count; row++)
        order[row] = row;
    qsort_r(order, count, sizeof *order, compare_rows, self);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_conditions(self, order[first], order[end]) == 0)
            end++;
        QD_TRY(add_experiment(self, (row_list){order + first, end - first}));
    }
    if (problem->experiments.count == earlier)
        return qd_fail(self->error, QD_REFUSED,
                       "%s has no measurement of a variable that the model computes, in the span "
                       "of the run",
                       self->name);
    return QD_OK;
}

/* 0 if nothing of that name was measured, and 1 if only zeros were. */
static double largest_named(const qd_fit_problem *self, const char *name) {
    double largest = -1;
    for (size_t i = 0; i < self->experiments.count; i++) {
        const qd_fit_experiment *experiment = &self->experiments.items[i];
        const qd_measured_series *series = experiment->series;
        for (; series < experiment->series + experiment->series_count; series++)
            for (size_t k = 0; strcmp(series->name, name) == 0 && k < series->count; k++)
                largest = fmax(largest, fabs(self->measurements.items[series->first + k].value));
    }
    return largest == 0 ? 1 : fmax(largest, 0);
}

static qd_status weigh_series(qd_fit_problem *self, const qd_measured_series *series,
                              bool has_sigmas, qd_error *error) {
    qd_measurement *first = &self->measurements.items[series->first], *end = first + series->count;
    if (has_sigmas && isnan(first->sigma))
        return qd_fail(error, QD_REFUSED, "%s needs a sigma, since other measurements have one",
                       series->name);
    double largest = largest_named(self, series->name), low = INFINITY, high = -INFINITY, sum = 0;
    for (qd_measurement *each = first; each < end; each++) {
        each->largest = largest;
        each->sigma = has_sigmas ? each->sigma : largest;
        low = fmin(low, each->value);
        high = fmax(high, each->value);
        sum += pow(largest / each->sigma, 2);
    }
    self->scale = hypot(self->scale, (high > low ? (high - low) / largest : 1) * sqrt(sum));
    return QD_OK;
}

static qd_status weigh(qd_fit_problem *self, qd_error *error) {
    const qd_fit_options *options = &self->options;
    for (size_t i = 0; i < options->sigma_count; i++)
        if (largest_named(self, options->sigmas[i].name) == 0)
            return qd_fail(error, QD_REFUSED, "%s has a sigma, but no measurements",
                           options->sigmas[i].name);
    bool has_sigmas = false;
    for (size_t i = 0; i < self->measurements.count; i++)
        has_sigmas |= !isnan(self->measurements.items[i].sigma);
    for (size_t i = 0; i < self->experiments.count; i++)
        for (size_t k = 0; k < self->experiments.items[i].series_count; k++)
            QD_TRY(weigh_series(self, &self->experiments.items[i].series[k], has_sigmas, error));
    return QD_OK;
}

static qd_status check_unknown(const qd_fit_problem *self, size_t index, qd_error *error) {
    const qd_fit_unknown *unknown = &self->options.unknowns[index];
    if (!(unknown->low < unknown->high && isfinite(unknown->high - unknown->low)))
        return qd_fail(error, QD_REFUSED, "the bounds of %s must be finite, and the lower first",
                       unknown->name);
    if (is_unknown(&self->options, index, unknown->name))
        return qd_fail(error, QD_REFUSED, "%s is varied twice", unknown->name);
    qd_elements found;
    if (qd_find_elements(self->system, unknown->name, &found) &&
        self->system->variables[found.variable].type != QD_REAL)
        return qd_fail(error, QD_REFUSED, "%s is not a Real, so it cannot be fitted; sweep it",
                       unknown->name);
    return QD_OK;
}

static qd_status check_options(const qd_fit_problem *self, qd_error *error) {
    const qd_fit_options *options = &self->options;
    if (options->unknown_count == 0 || options->data_count == 0)
        return qd_fail(error, QD_REFUSED, "a fit needs something to vary, and measurements");
    if (options->unknown_count > QD_MAX_UNKNOWNS || options->starts > QD_MAX_STARTS)
        return qd_fail(error, QD_REFUSED, "a fit has a limit of %d unknowns and %d starts",
                       QD_MAX_UNKNOWNS, QD_MAX_STARTS);
    for (size_t i = 0; i < options->unknown_count; i++)
        QD_TRY(check_unknown(self, i, error));
    return QD_OK;
}

qd_status qd_fit_problem_init(qd_fit_problem *problem, const qd_system *system,
                              const qd_settings *settings, const qd_fit_options *options,
                              qd_error *error) {
    *problem = (qd_fit_problem){.system = system, .options = *options};
    QD_TRY(check_options(problem, error));
    for (const qd_fit_data *data = options->data; data < options->data + options->data_count;
         data++) {
        char numbered[32];
        (void)snprintf(numbered, sizeof numbered, "table %td", data - options->data + 1);
        reader table = {
            problem,       settings, data, data->measurements, data->name ? data->name : numbered,
            .error = error};
        if (!table.table)
            return qd_fail(error, QD_REFUSED, "%s has no measurements", table.name);
        QD_TRY(add_table(&table));
    }
    if (problem->measurements.count < options->unknown_count)
        return qd_fail(error, QD_REFUSED, "%zu unknowns need as many measurements, not %zu",
                       options->unknown_count, problem->measurements.count);
    return weigh(problem, error);
}

void qd_fit_problem_free(qd_fit_problem *problem) {
    free(problem->experiments.items);
    free(problem->measurements.items);
    qd_arena_free(&problem->arena);
}
