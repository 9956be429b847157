#include "hybrid/selection.h"
#include "sweep/ensemble.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK_RUNS = 1024
};

/* Up to BLOCK_RUNS of them. Returns how many. */
static size_t read_runs(qd_ensemble *self, const qd_h5_field *field, uint32_t element,
                        uint64_t first, double *values) {
    uint64_t left = self->runs.written - first;
    size_t count = left < BLOCK_RUNS ? left : BLOCK_RUNS;
    qd_h5_read_back(&self->h5, field, element, first, count, values);
    return count;
}

/* By Welford's method, which loses nothing to a large mean. */
static void measure(qd_ensemble *self, const qd_h5_field *field, uint32_t element,
                    qd_statistic *found) {
    double count = 0, mean = 0, squares = 0;
    found->least = found->greatest = NAN;
    for (uint64_t first = 0; first < self->runs.written && self->h5.cause == 0;
         first += BLOCK_RUNS) {
        double values[BLOCK_RUNS] = {0}, statuses[BLOCK_RUNS] = {0};
        size_t size = read_runs(self, field, element, first, values);
        read_runs(self, &self->runs.fields[1 + QD_CASE_STATUS], 0, first, statuses);
        for (size_t i = 0; i < size; i++) {
            if (statuses[i] != 0)
                continue;
            double step = values[i] - mean;
            mean += step / ++count;
            squares += step * (values[i] - mean);
            found->least = fmin(found->least, values[i]);
            found->greatest = fmax(found->greatest, values[i]);
        }
    }
    found->mean = count > 0 ? mean : NAN;
    found->deviation = count > 1 ? sqrt(squares / (count - 1)) : NAN;
}

static void find_best(qd_ensemble *self, const qd_h5_field *misfits, qd_ensemble_summary *summary) {
    for (uint64_t first = 0; first < self->runs.written && self->h5.cause == 0;
         first += BLOCK_RUNS) {
        double values[BLOCK_RUNS] = {0};
        size_t size = read_runs(self, misfits, 0, first, values);
        for (size_t i = 0; i < size; i++)
            if (!isnan(values[i]) && !(values[i] >= summary->misfit)) {
                summary->best = first + i;
                summary->misfit = values[i];
            }
    }
}

static void note_first_failure(qd_ensemble *self, qd_ensemble_summary *summary) {
    double run = 0;
    qd_h5_read_back(&self->h5, self->failure_fields, 0, 0, 1, &run);
    summary->first_failed = (uint64_t)run;
    hid_t dataset = qd_h5_open_field(&self->h5, &self->failure_fields[1]);
    hid_t source = H5Dget_space(dataset), target = H5Screate(H5S_SCALAR);
    H5Sselect_elements(source, H5S_SELECT_SET, 1, (hsize_t[]){0});
    qd_h5_check(&self->h5, H5Dread(dataset, self->failure_fields[1].type, target, source,
                                   H5P_DEFAULT, summary->first_reason));
    H5Sclose(source);
    H5Sclose(target);
    H5Dclose(dataset);
}

void qd_ensemble_summarize(qd_ensemble *ensemble, qd_ensemble_summary *summary) {
    _Static_assert(sizeof summary->first_reason == QD_REASON_BYTES, "a reason is read whole");
    *summary = (qd_ensemble_summary){ensemble->runs.written, ensemble->failures.written,
                                     .seconds = ensemble->seconds, .misfit = NAN};
    if (ensemble->h5.cause != 0)
        return;
    if (summary->failed > 0)
        note_first_failure(ensemble, summary);
    const qd_h5_field *last = ensemble->runs.fields + 1 + qd_case_scalars(ensemble);
    if (ensemble->cases.reference)
        find_best(ensemble, last - 1, summary);
    for (size_t i = 0; i < ensemble->layout.selection_count; i++) {
        const qd_selection *selection = &ensemble->layout.selections[i];
        for (uint32_t k = 0; k < selection->count && summary->statistic_count < QD_MAX_STATISTICS;
             k++) {
            qd_statistic *found = &summary->statistics[summary->statistic_count++];
            qd_element_name(selection->variable, qd_selected_element(selection, k), found->name,
                            sizeof found->name);
            measure(ensemble, &last[i], k, found);
        }
    }
}
