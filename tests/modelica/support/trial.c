#include "trial.h"

#include "support/simulate.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static qd_system *read_with(const char *body, qd_assignment set, qd_error *error) {
    char *text = NULL;
    cr_assert_geq(asprintf(&text, "model m\n%s\nend m;\n", body), 0);
    qd_modelica_options options = {.assignments = &set, .assignment_count = set.name != NULL};
    qd_system *system = qd_modelica_read("m.mo", text, &options, error);
    free(text);
    return system;
}

qd_system *read_body(const char *body, qd_error *error) {
    return read_with(body, (qd_assignment){0}, error);
}

static void keep_ends(findings *found, const qd_system *system, const outcome *run) {
    for (size_t v = 0; v < qd_system_variable_count(system); v++) {
        const qd_variable *variable = qd_system_variable(system, v);
        for (uint32_t i = 0; variable->variability > QD_PARAMETER && i < variable->size; i++) {
            size_t column = found->column_count++;
            cr_assert_lt(column, MOST_COLUMNS);
            qd_element_name(variable, i, found->names[column], sizeof *found->names);
            found->first[column] = value_at(run, 0, column);
            found->last[column] = last_value(run, column);
        }
    }
}

findings attempt(trial what) {
    findings found = {0};
    qd_system *system = read_with(what.body, what.set_on_loading, &found.error);
    if (!system)
        return found;
    found.structure = qd_system_structure(system);
    qd_settings settings = settings_for(what.method ? what.method : "auto", 1e-8,
                                        what.stop != 0 ? what.stop : 1, NULL);
    settings.start = what.start;
    settings.interval = (settings.stop - what.start) / 10;
    settings.assignments = &what.set;
    settings.assignment_count = what.set.name != NULL;
    settings.inputs = what.inputs;
    outcome run = simulate(system, settings);
    if (run.status == QD_OK)
        keep_ends(&found, system, &run);
    else
        found.error = run.error;
    memcpy(found.warning, run.summary.warning, sizeof found.warning);
    forget(&run);
    qd_system_free(system);
    return found;
}

static size_t column_of(const findings *of, const char *name) {
    cr_assert_eq(of->error.status, QD_OK, "%s", of->error.message);
    size_t column = 0;
    while (column < of->column_count && strcmp(of->names[column], name) != 0)
        column++;
    cr_assert_lt(column, of->column_count, "%s was not recorded", name);
    return column;
}

double first_of(const findings *of, const char *name) {
    return of->first[column_of(of, name)];
}

double last_of(const findings *of, const char *name) {
    return of->last[column_of(of, name)];
}

void expect_failure(trial what, qd_status status, const char *words) {
    findings result = attempt(what);
    cr_expect_eq(result.error.status, status, "%s\ngave: %s", what.body, result.error.message);
    cr_expect_not_null(strstr(result.error.message, words), "expected \"%s\" in: %s", words,
                       result.error.message);
}
