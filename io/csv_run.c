/* A run as a CSV file. */
#include "csv_writer.h"
#include "format.h"
#include "sheet.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct csv_run {
    qd_csv csv;
    size_t column_count;
    XXH64_state_t hash;
} csv_run;

static void put_names(qd_csv *csv, const qd_selection *selection) {
    size_t capacity = strlen(selection->variable->name) + QD_MAX_RANK * sizeof "[4294967295]";
    char *name = malloc(capacity);
    if (!name)
        csv->cause = ENOMEM;
    for (uint32_t i = 0; name && i < selection->count; i++) {
        qd_element_name(selection->variable, qd_selected_element(selection, i), name, capacity);
        qd_csv_text(csv, name);
    }
    free(name);
}

static void prepare(csv_run *run, const qd_draft *draft, const qd_layout *layout,
                    const qd_writer_options *options) {
    *run = (csv_run){.csv = {draft, .hash = options->checkpoint ? &run->hash : NULL},
                     .column_count = layout->column_count};
    XXH64_reset(&run->hash, 0);
}

static int begin(void *self, const qd_draft *draft, const qd_layout *layout,
                 const qd_writer_options *options) {
    csv_run *run = self;
    prepare(run, draft, layout, options);
    qd_csv_text(&run->csv, "time");
    for (size_t i = 0; i < layout->selection_count; i++)
        put_names(&run->csv, &layout->selections[i]);
    qd_csv_end_line(&run->csv);
    return qd_csv_flush(&run->csv);
}

static int resume(void *self, const qd_draft *draft, const qd_layout *layout,
                  const qd_writer_options *options) {
    csv_run *run = self;
    prepare(run, draft, layout, options);
    size_t *known = &run->csv.written, size = layout->bookmark->counts[0];
    for (char bytes[1 << 16]; *known < size;) {
        size_t wanted = size - *known < sizeof bytes ? size - *known : sizeof bytes;
        ssize_t count = pread(draft->descriptor, bytes, wanted, (off_t)*known);
        if (count <= 0)
            return ESTALE;
        XXH64_update(&run->hash, bytes, (size_t)count);
        *known += (size_t)count;
    }
    if (XXH64_digest(&run->hash) != layout->bookmark->hash)
        return ESTALE;
    return draft->is_read_only || ftruncate(draft->descriptor, (off_t)size) == 0 ? 0 : errno;
}

typedef struct recollection {
    const qd_recorder *recorder;
    qd_error *error;
    double *numbers;
    size_t count;
    locale_t plain;
    qd_status status;
} recollection;

static bool recall_row(void *context, const qd_sheet_row *row) {
    recollection *self = context;
    if (row->number == 1 || row->count != self->count)
        return true;
    for (size_t i = 0; i < row->count; i++)
        self->numbers[i] = strtod_l(row->cells[i], NULL, self->plain);
    self->status =
        self->recorder->row(self->recorder->self, *self->numbers, self->numbers + 1, self->error);
    return self->status == QD_OK;
}

static qd_status recall(const void *self, const qd_recorder *recorder, qd_error *error) {
    const csv_run *run = self;
    size_t size = run->csv.written, count = run->column_count + 1;
    char *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, run->csv.draft->descriptor, 0);
    if (text == MAP_FAILED)
        return qd_fail(error, QD_IO_FAILED, "cannot read %s: %s", run->csv.draft->partial,
                       strerror(errno));
    recollection rows = {recorder, error, calloc(count, sizeof(double)), count,
                         .plain = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    qd_status status = rows.numbers && rows.plain
                           ? qd_sheet_scan(&(qd_bytes){.items = text, .count = size}, ',',
                                           recall_row, &rows, error)
                           : qd_out_of_memory(error);
    if (rows.plain)
        freelocale(rows.plain);
    free(rows.numbers);
    (void)munmap(text, size);
    return status == QD_OK ? rows.status : status;
}

static qd_bookmark bookmark(const void *self) {
    const csv_run *run = self;
    return (qd_bookmark){{run->csv.written}, XXH64_digest(&run->hash)};
}

static int row(void *self, double time, const double *values) {
    csv_run *run = self;
    qd_csv_numbers(&run->csv, &time, 1);
    qd_csv_numbers(&run->csv, values, run->column_count);
    return qd_csv_end_line(&run->csv);
}

static int flush(void *self) {
    return qd_csv_flush(&((csv_run *)self)->csv);
}

static int end(void *self, const qd_summary *summary) {
    (void)summary;
    return flush(self);
}

static void release(void *self) {
    free(((csv_run *)self)->csv.pending.items);
}

const qd_format qd_csv_format = {.size = sizeof(csv_run),
                                 .begin = begin,
                                 .resume = resume,
                                 .bookmark = bookmark,
                                 .row = row,
                                 .flush = flush,
                                 .end = end,
                                 .release = release,
                                 .recall = recall};
