#include "outcome.h"

#include <stdio.h>
#include <string.h>

qd_system *read_body(const char *body, qd_error *error) {
    char *text = NULL;
    cr_assert_geq(asprintf(&text, "model m\n%s\nend m;\n", body), 0);
    qd_system *system = qd_modelica_read("m.mo", text, NULL, error);
    free(text);
    return system;
}

static qd_status name_columns(void *self, const qd_layout *layout, qd_error *error) {
    (void)error;
    outcome *result = self;
    for (const qd_selection *it = layout->selections;
         it < layout->selections + layout->selection_count; it++)
        for (uint32_t i = 0; i < it->count && result->column_count < MOST_COLUMNS; i++)
            qd_element_name(it->variable, it->elements ? it->elements[i] : i,
                            result->names[result->column_count++], sizeof *result->names);
    return QD_OK;
}

static qd_status keep_row(void *self, double time, const double *values, qd_error *error) {
    (void)time, (void)error;
    outcome *result = self;
    for (size_t i = 0; i < result->column_count; i++) {
        result->last[i] = values[i];
        if (!result->has_rows)
            result->first[i] = values[i];
    }
    result->has_rows = true;
    return QD_OK;
}

outcome attempt(trial what) {
    outcome result = {0};
    qd_system *system = read_body(what.body, &result.error);
    result.status = result.error.status;
    if (!system)
        return result;
    result.structure = qd_system_structure(system);
    qd_settings settings = qd_default_settings(system);
    settings.rtol = 1e-8;
    settings.method = what.method ? what.method : settings.method;
    settings.stop = what.stop != 0 ? what.stop : 1;
    settings.assignments = &what.set;
    settings.assignment_count = what.set.name != NULL;
    settings.inputs = what.inputs;
    qd_recorder recorder = {.self = &result, .begin = name_columns, .row = keep_row};
    result.status = qd_run(system, &settings, &recorder, &result.summary, &result.error);
    qd_system_free(system);
    return result;
}

static size_t column_of(const outcome *of, const char *name) {
    cr_assert_eq(of->status, QD_OK, "%s", of->error.message);
    size_t column = 0;
    while (column < of->column_count && strcmp(of->names[column], name) != 0)
        column++;
    cr_assert_lt(column, of->column_count, "%s was not recorded", name);
    return column;
}

double first_value(const outcome *of, const char *name) {
    return of->first[column_of(of, name)];
}

double last_value(const outcome *of, const char *name) {
    return of->last[column_of(of, name)];
}

void expect_failure(trial what, qd_status status, const char *words) {
    outcome result = attempt(what);
    cr_expect_eq(result.status, status, "%s\ngave: %s", what.body, result.error.message);
    cr_expect_not_null(strstr(result.error.message, words), "expected \"%s\" in: %s", words,
                       result.error.message);
}
