/* A sweep as CSV: a row for each run, with what was varied and how it ended. */
#include "csv_writer.h"
#include "sweep/run_table.h"

#include <stdlib.h>

typedef struct exporter {
    qd_run_table table;
    qd_csv csv;
} exporter;

static bool write_run(void *context, const double *row) {
    exporter *self = context;
    qd_csv_numbers(&self->csv, row, self->table.columns.count);
    return qd_csv_end_line(&self->csv) == 0;
}

static qd_status export(exporter *self, const char *path, qd_error *error) {
    if (!qd_has_extension(path, ".csv"))
        return qd_fail(error, QD_REFUSED, "%s: the name of a table of runs ends in .csv", path);
    qd_temp_file temp_file;
    QD_TRY(qd_temp_file_open(&temp_file, path, error));
    self->csv.temp_file = &temp_file;
    for (size_t i = 0; i < self->table.columns.count; i++)
        qd_csv_text(&self->csv, self->table.columns.items[i].heading);
    qd_csv_end_line(&self->csv);
    qd_status status = qd_run_table_scan(&self->table, write_run, self, error);
    if (status == QD_OK)
        status = qd_temp_file_conclude(&temp_file, qd_csv_flush(&self->csv), error);
    qd_temp_file_discard(&temp_file);
    self->csv.temp_file = NULL;
    return status;
}

qd_status qd_result_export_runs(const qd_result *result, const char *record, const char *path,
                                qd_error *error) {
    exporter self = {0};
    qd_status status = qd_run_table_open(&self.table, result, record, SIZE_MAX, error);
    if (status == QD_OK)
        status = export(&self, path, error);
    qd_run_table_close(&self.table);
    free(self.csv.pending.items);
    return status;
}
