/* Random hybrid models against a solver that is not ours. These variables choose a longer run:
 *
 *     QDEVS_SEEDS        how many seeds in a row, in place of the sample
 *     QDEVS_FIRST_SEED   from this one on
 *     QDEVS_DUMP         a folder for SEED-VARIANT.mo of each run that is not simply right
 *
 * With --verbose, such runs and the totals are listed too. */
#include "support/random_reference.h"
#include "support/random_text.h"
#include "support/simulate.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct seeds {
    unsigned first, count, step;
} seeds;

/* The sample is spread over a few structures, since compiling them is most of its cost. */
static seeds choose_seeds(unsigned structures, unsigned each) {
    return (seeds){chosen_number("QDEVS_FIRST_SEED", 0),
                   chosen_number("QDEVS_SEEDS", structures * each),
                   getenv("QDEVS_SEEDS") ? 1 : SEEDS_A_STRUCTURE / each};
}

static void dump(const random_model *model, const variant *form) {
    const char *folder = getenv("QDEVS_DUMP");
    char path[512];
    if (!folder)
        return;
    (void)snprintf(path, sizeof path, "%s/%u-%s.mo", folder, model->seed, form->name);
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(form->text, file) >= 0 && fclose(file) == 0, "cannot write %s", path);
}

/* The worst error of a run, in the units that it was given for each column. */
typedef struct grader {
    const variant *form;
    const reference *truth;
    const double *units;
    QD_VECTOR(int) columns; /* of the model, for each of the run's */
    int rows;
    double error;
    int worst_column, worst_row;
} grader;

static qd_status match_columns(void *context, const qd_layout *layout, qd_error *error) {
    (void)error;
    grader *self = context;
    for (size_t i = 0; i < layout->selection_count; i++) {
        int column = (int)strtol(strrchr(layout->selections[i].variable->name, 'v') + 1, NULL, 10);
        for (uint32_t k = 0; k < layout->selections[i].count; k++)
            cr_assert(QD_PUSH(&self->columns, column));
    }
    cr_assert(self->columns.count > 0 && layout->row_count == RANDOM_ROWS);
    return QD_OK;
}

static qd_status grade_row(void *context, double time, const double *values, qd_error *error) {
    (void)time, (void)error;
    grader *self = context;
    int row = self->rows++;
    for (size_t i = 0; i < self->columns.count && !self->truth->is_at_event[row]; i++) {
        int column = self->columns.items[i];
        double value = values[i] / self->form->scales[column], offset = self->form->offsets[column];
        double round_off = 1e-15 * fabs(value);
        double miss = fabs(value - offset - self->truth->values[row][column]) - round_off;
        if (!(miss <= self->error * self->units[column]) && isfinite(self->error)) {
            self->error = isnan(miss) ? INFINITY : miss / self->units[column];
            self->worst_column = column;
            self->worst_row = row;
        }
    }
    return QD_OK;
}

typedef struct grade {
    qd_status status;
    bool has_warning;
    double error;
    char text[2048];
} grade;

/* `method` may be NULL for the default settings. */
static grade grade_run(const qd_system *system, const char *method, double rtol, grader marks) {
    qd_settings settings = qd_default_settings(system);
    settings.record = strstr(marks.form->text, "unit copy") ? "copy*.v*" : "v*";
    settings.threads = 1;
    if (method) {
        settings.method = method;
        settings.rtol = rtol;
    }
    qd_recorder recorder = {.self = &marks, .begin = match_columns, .row = grade_row};
    qd_summary summary = {0};
    qd_error error = {0};
    grade result = {.status = qd_run(system, &settings, &recorder, &summary, &error)};
    cr_assert(result.status != QD_OK || marks.rows == RANDOM_ROWS);
    result.has_warning = summary.warning[0] != '\0';
    result.error = marks.error;
    (void)snprintf(result.text, sizeof result.text,
                   "under %s, v%d is off by %.2g at row %d, after %.2f s. %s%s", summary.method,
                   marks.worst_column, marks.error, marks.worst_row, summary.simulate_seconds,
                   summary.warning, result.status == QD_OK ? "" : error.message);
    free(marks.columns.items);
    return result;
}

static qd_system *read_variant(const variant *form) {
    qd_error error;
    qd_modelica_options options = {.model = "random"};
    qd_system *system = qd_modelica_read("random.mo", form->text, &options, &error);
    cr_assert_not_null(system, "%s\n%s", error.message, form->text);
    return system;
}

typedef struct contestant {
    const char *method;
    double rtol, bound;
    bool takes_stiffness;
} contestant;

static const contestant contestants[] = {
    {"auto", 1e-8, 1e-4, true},        {"liqss2", 1e-7, 1e-3, true},
    {"qss3", 1e-8, 1e-4, false},       {"liqss3", 1e-8, 1e-4, true},
    {"cheqss3", 1e-8, 1e-4, true},     {"legqss3", 1e-8, 1e-4, true},
    {"legqss4", 1e-8, 1e-4, true},     {"tsit5", 1e-8, 1e-4, false},
    {"dop853", 1e-8, 1e-4, false},     {"cvode-adams", 1e-8, 1e-4, false},
    {"cvode-bdf", 1e-8, 1e-4, true},   {"rodas5p", 1e-8, 1e-4, true},
    {"arkode-erk", 1e-8, 1e-4, false}, {"gsl-rkf45", 1e-8, 1e-4, false},
    {"gsl-rk8pd", 1e-8, 1e-4, false},  {"gsl-msbdf", 1e-8, 1e-4, true},
    {"gsl-bsimp", 1e-8, 1e-4, true},   {"taylor", 1e-8, 1e-4, false},
};

static void try_each_method(const random_model *model, const reference *truth) {
    variant form = write_variant(model, model->seed % 2 ? WITH_NOMINALS : PLAIN, truth->ranges);
    qd_system *system = read_variant(&form);
    double units[MOST_COLUMNS];
    for (int column = 0; column < MOST_COLUMNS; column++)
        units[column] = 1;
    for (const contestant *c = contestants; c < contestants + QD_COUNT(contestants); c++) {
        if (model->is_stiff && !c->takes_stiffness)
            continue;
        grade run = grade_run(system, c->method, c->rtol,
                              (grader){.form = &form, .truth = truth, .units = units});
        bool is_right = run.status == QD_OK && run.error <= c->bound;
        cr_expect(is_right, "seed %u, %s, %s: %s", model->seed, form.name, c->method, run.text);
        if (!is_right)
            dump(model, &form);
    }
    qd_system_free(system);
    free(form.text);
}

Test(random_models, every_method_meets_its_tolerance) {
    seeds chosen = choose_seeds(3, 10);
    unsigned judged = 0;
    for (unsigned i = 0; i < chosen.count; i++) {
        random_model model = make_random_model(chosen.first + i * chosen.step, DAMPED);
        reference truth;
        if (!find_reference(&model, &truth))
            continue;
        judged++;
        try_each_method(&model, &truth);
    }
    cr_expect_geq(judged, 0.9 * chosen.count, "%u of %u were judged", judged, chosen.count);
}

typedef enum verdict {
    RIGHT,
    RIGHT_WITH_WARNING,
    WRONG_WITH_WARNING,
    STOPPED,
    SILENTLY_WRONG,
    VERDICTS
} verdict;

static const char *const verdict_names[VERDICTS] = {
    "right", "right with a warning", "wrong with a warning", "stopped", "silently wrong"};

static verdict verdict_of(const grade *run) {
    const double promised = 1e-3;
    if (run->status != QD_OK)
        return STOPPED;
    if (run->error <= promised)
        return run->has_warning ? RIGHT_WITH_WARNING : RIGHT;
    return run->has_warning ? WRONG_WITH_WARNING : SILENTLY_WRONG;
}

static verdict try_by_default(const random_model *model, const reference *truth,
                              variant_kind kind) {
    variant form = write_variant(model, kind, truth->ranges);
    qd_system *system = read_variant(&form);
    double units[MOST_COLUMNS];
    for (int column = 0; column < columns_of(model); column++)
        units[column] = column < real_columns_of(model) ? truth->ranges[column] : 1;
    grade run = grade_run(system, NULL, 0, (grader){.form = &form, .truth = truth, .units = units});
    verdict result = verdict_of(&run);
    if (result == STOPPED || result == SILENTLY_WRONG)
        cr_expect_fail("seed %u, %s, %s: %s", model->seed, form.name, verdict_names[result],
                       run.text);
    else if (result != RIGHT)
        cr_log_info("seed %u, %s, %s: %s", model->seed, form.name, verdict_names[result], run.text);
    if (result != RIGHT)
        dump(model, &form);
    qd_system_free(system);
    free(form.text);
    return result;
}

Test(random_models, a_default_run_is_right_or_warns_however_it_is_written) {
    seeds chosen = choose_seeds(2, 10);
    unsigned judged = 0, counts[VERDICTS] = {0};
    for (unsigned i = 0; i < chosen.count; i++) {
        random_model model = make_random_model(chosen.first + i * chosen.step, VARIED);
        reference truth;
        if (!find_reference(&model, &truth))
            continue;
        judged++;
        for (variant_kind kind = 0; kind < VARIANTS; kind++)
            counts[try_by_default(&model, &truth, kind)]++;
    }
    cr_log_info("%u of %u models were judged, each in %d variants", judged, chosen.count, VARIANTS);
    for (verdict each = 0; each < VERDICTS; each++)
        cr_log_info("%6u runs were %s", counts[each], verdict_names[each]);
    cr_expect_geq(judged, 0.9 * chosen.count, "%u of %u were judged", judged, chosen.count);
    /* A warning on every run would pass the rest. */
    cr_expect_geq(counts[RIGHT], 0.95 * judged * VARIANTS, "%u were simply right", counts[RIGHT]);
}

/* One output is the difference of two states that a fast exchange keeps within their tolerance of
 * each other, and a coarse run gets it no worse than a fine one. */
Test(random_models, an_output_in_which_states_cancel_is_not_extrapolated) {
    random_model model = make_random_model(626, VARIED);
    reference truth;
    cr_assert(find_reference(&model, &truth));
    for (variant_kind kind = 0; kind < VARIANTS; kind++)
        cr_expect_eq(try_by_default(&model, &truth, kind), RIGHT);
}
