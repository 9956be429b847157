#include "compare/measure.h"
#include "hybrid/selection.h"
#include "methods.h"

#include <math.h>
#include <qdevs/compare.h>
#include <stdlib.h>

typedef struct report {
    qd_verification result;
    qd_estimate estimates[];
} report;

static qd_status run_to_the_end(const qd_study *study, qd_recording *recording, qd_error *error) {
    QD_TRY(qd_study_run(study, recording, INFINITY, error));
    if (recording->outcome.status == QD_OK)
        return QD_OK;
    return qd_fail(error, recording->outcome.status, "the run with rtol %g and atol %g failed: %s",
                   recording->rtol, recording->atol, recording->outcome.message);
}

static qd_estimate estimate_of(const qd_selection *selection, const qd_column_error *elements,
                               const double *times) {
    qd_estimate worst = {.relative = -1};
    for (uint32_t i = 0; i < selection->count; i++) {
        double relative = elements[i].largest / elements[i].largest_size;
        if (relative > worst.relative)
            worst = (qd_estimate){selection->variable, qd_selected_element(selection, i),
                                  times[elements[i].worst_row], elements[i].largest, relative};
    }
    return worst;
}

static int worst_first(const void *a, const void *b) {
    const qd_estimate *left = a, *right = b;
    if (left->relative != right->relative)
        return left->relative > right->relative ? -1 : 1;
    return (left->variable > right->variable) - (left->variable < right->variable);
}

static qd_verification *estimate(qd_study *study, const qd_recording *tight, qd_recording *loose,
                                 qd_error *error) {
    const qd_layout *layout = &study->layout;
    qd_column_error *columns = QD_NEW(&study->arena, qd_column_error, layout->column_count);
    report *self =
        columns ? malloc(sizeof *self + layout->selection_count * sizeof(qd_estimate)) : NULL;
    if (!self) {
        qd_out_of_memory(error);
        return NULL;
    }
    qd_measure(study, tight, loose, columns);
    for (size_t i = 0; i < layout->selection_count; columns += layout->selections[i++].count)
        self->estimates[i] = estimate_of(&layout->selections[i], columns, tight->times);
    qsort(self->estimates, layout->selection_count, sizeof(qd_estimate), worst_first);
    self->result = (qd_verification){tight->rtol, tight->atol, tight->summary.events,
                                     self->estimates, layout->selection_count};
    return &self->result;
}

/* The work of a first-order method grows as fast as its tolerances shrink. */
static double tightening(const qd_settings *settings) {
    const qd_method *method = NULL;
    bool is_first_order =
        qd_method_find(settings->method, &method, NULL) == QD_OK && method->qss.order == 1;
    double factor = is_first_order ? 0.1 : 0.01;
    return settings->rtol > 0 ? fmin(fmax(factor, 1e-14 / settings->rtol), 1) : factor;
}

qd_verification *qd_verify(const qd_system *system, const qd_settings *settings, qd_error *error) {
    if (!system || !settings) {
        qd_fail(error, QD_REFUSED, "qd_verify needs a system and settings");
        return NULL;
    }
    qd_study study;
    qd_recording loose = {0}, tight = {0};
    qd_verification *result = NULL;
    if (qd_study_init(&study, system, settings, error) == QD_OK) {
        const qd_settings *own = &study.settings;
        double factor = tightening(own);
        loose = (qd_recording){.method = own->method, .rtol = own->rtol, .atol = own->atol};
        tight = (qd_recording){
            .method = own->method, .rtol = factor * own->rtol, .atol = factor * own->atol};
        if (factor > 0.5)
            qd_fail(error, QD_REFUSED, "rtol %g leaves no room for a tighter run", own->rtol);
        else if (run_to_the_end(&study, &loose, error) == QD_OK &&
                 run_to_the_end(&study, &tight, error) == QD_OK)
            result = estimate(&study, &tight, &loose, error);
    }
    qd_recording_free(&loose);
    qd_recording_free(&tight);
    qd_arena_free(&study.arena);
    return result;
}

void qd_verification_free(qd_verification *verification) {
    free(verification);
}
