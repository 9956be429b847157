#include "sweep/ensemble.h"
#include "system/selection.h"

#include <math.h>
#include <string.h>

enum {
    BLOCK_RUNS = 1024
};

/* By Welford's method, which loses nothing to a large mean. */
void qd_tally_add(qd_tally *tally, double value) {
    double step = value - tally->mean;
    tally->mean += step / ++tally->count;
    tally->squares += step * (value - tally->mean);
    tally->least = fmin(tally->least, value);
    tally->greatest = fmax(tally->greatest, value);
}

double qd_tally_deviation(const qd_tally *tally) {
    return tally->count > 1 ? sqrt(tally->squares / (tally->count - 1)) : NAN;
}

static void add_misfit(qd_ensemble_summary *summary, uint64_t run, double misfit) {
    if (isnan(misfit) || misfit >= summary->misfit)
        return;
    summary->best = run;
    summary->misfit = misfit;
}

void qd_ensemble_tally(qd_ensemble *ensemble, uint64_t run, const qd_case_record *record) {
    qd_ensemble_summary *summary = &ensemble->summary;
    const double *last = record->numbers + qd_case_scalars(ensemble);
    summary->seconds += record->seconds;
    for (size_t i = 0; i < summary->statistic_count && record->numbers[QD_CASE_STATUS] == 0; i++)
        qd_tally_add(&ensemble->tallies[i], last[i]);
    if (ensemble->cases.reference)
        add_misfit(summary, run, last[-1]);
}

/* Up to BLOCK_RUNS of them. Returns how many. */
static size_t read_runs(qd_ensemble *self, const qd_h5_field *field, uint32_t element,
                        uint64_t first, double *values) {
    uint64_t left = self->runs.written - first;
    size_t count = left < BLOCK_RUNS ? left : BLOCK_RUNS;
    qd_h5_read_back(&self->h5, field, element, first, count, values);
    return count;
}

static void recall_values(qd_ensemble *self, const qd_h5_field *field, uint32_t element,
                          qd_tally *tally) {
    *tally = (qd_tally){.least = NAN, .greatest = NAN};
    for (uint64_t first = 0; first < self->runs.written; first += BLOCK_RUNS) {
        double values[BLOCK_RUNS] = {0}, statuses[BLOCK_RUNS] = {0};
        size_t size = read_runs(self, field, element, first, values);
        read_runs(self, &self->runs.fields[1 + QD_CASE_STATUS], 0, first, statuses);
        for (size_t i = 0; i < size; i++)
            if (statuses[i] == 0)
                qd_tally_add(tally, values[i]);
    }
}

static void recall_misfits(qd_ensemble *self, const qd_h5_field *field) {
    for (uint64_t first = 0; first < self->runs.written; first += BLOCK_RUNS) {
        double values[BLOCK_RUNS] = {0};
        size_t size = read_runs(self, field, 0, first, values);
        for (size_t i = 0; i < size; i++)
            add_misfit(&self->summary, first + i, values[i]);
    }
}

void qd_ensemble_start_summary(qd_ensemble *ensemble) {
    qd_ensemble_summary *summary = &ensemble->summary;
    *summary = (qd_ensemble_summary){.misfit = NAN};
    if (ensemble->h5.cause != 0)
        return;
    const qd_h5_field *last = ensemble->runs.fields + 1 + qd_case_scalars(ensemble);
    if (ensemble->cases.reference)
        recall_misfits(ensemble, last - 1);
    for (size_t i = 0; i < ensemble->layout.selection_count; i++) {
        const qd_selection *selection = &ensemble->layout.selections[i];
        for (uint32_t k = 0; k < selection->count && summary->statistic_count < QD_MAX_STATISTICS;
             k++) {
            recall_values(ensemble, &last[i], k, &ensemble->tallies[summary->statistic_count]);
            qd_statistic *named = &summary->statistics[summary->statistic_count++];
            qd_element_name(selection->variable, qd_selected_element(selection, k), named->name,
                            sizeof named->name);
        }
    }
}

/* Returns how many there are. */
static uint64_t read_first(qd_h5 *h5, const qd_remarks *remarks, uint64_t *first,
                           char (*reason)[QD_REASON_BYTES]) {
    if (remarks->table.written == 0 || h5->cause != 0)
        return remarks->table.written;
    double run = 0;
    qd_h5_read_back(h5, remarks->fields, 0, 0, 1, &run);
    *first = (uint64_t)run;
    hid_t dataset = qd_h5_open_field(h5, &remarks->fields[1]);
    hid_t source = H5Dget_space(dataset), target = H5Screate(H5S_SCALAR);
    H5Sselect_elements(source, H5S_SELECT_SET, 1, (hsize_t[]){0});
    qd_h5_check(h5,
                H5Dread(dataset, remarks->fields[1].type, target, source, H5P_DEFAULT, *reason));
    H5Sclose(source);
    H5Sclose(target);
    H5Dclose(dataset);
    return remarks->table.written;
}

void qd_ensemble_summarize(qd_ensemble *ensemble, qd_ensemble_summary *summary) {
    qd_h5 *h5 = &ensemble->h5;
    *summary = ensemble->summary;
    summary->done = ensemble->runs.written;
    summary->failed =
        read_first(h5, &ensemble->failures, &summary->first_failed, &summary->first_reason);
    summary->warned =
        read_first(h5, &ensemble->warnings, &summary->first_warned, &summary->first_warning);
    for (size_t i = 0; i < summary->statistic_count; i++) {
        const qd_tally *tally = &ensemble->tallies[i];
        qd_statistic *found = &summary->statistics[i];
        found->mean = tally->count > 0 ? tally->mean : NAN;
        found->deviation = qd_tally_deviation(tally);
        found->least = tally->least;
        found->greatest = tally->greatest;
    }
}
