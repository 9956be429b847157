#include "csv_writer.h"

#include "format.h"
#include "number.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BATCH_BYTES = 1 << 18
};

/* Where `bytes` more can go, or NULL. */
static char *make_room(qd_csv *csv, size_t bytes) {
    if (csv->cause == 0 && !QD_RESERVE(&csv->pending, csv->pending.count + bytes))
        csv->cause = ENOMEM;
    return csv->cause == 0 ? csv->pending.items + csv->pending.count : NULL;
}

void qd_csv_text(qd_csv *csv, const char *text) {
    char *at = make_room(csv, 2 * strlen(text) + 4);
    if (!at)
        return;
    bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    if (quoted)
        *at++ = '"';
    if (*text && strchr("=+-@", *text)) /* a spreadsheet would take it for a formula */
        *at++ = '\'';
    for (; *text; *at++ = *text++)
        if (*text == '"')
            *at++ = '"';
    if (quoted)
        *at++ = '"';
    *at++ = ',';
    csv->pending.count = (size_t)(at - csv->pending.items);
}

void qd_csv_numbers(qd_csv *csv, const double *numbers, size_t count) {
    char *at = make_room(csv, count * QD_NUMBER_ROOM);
    if (!at)
        return;
    for (size_t i = 0; i < count; i++) {
        at = qd_put_number(at, numbers[i]);
        *at++ = ',';
    }
    csv->pending.count = (size_t)(at - csv->pending.items);
}

int qd_csv_end_line(qd_csv *csv) {
    if (csv->cause != 0)
        return csv->cause;
    csv->pending.items[csv->pending.count - 1] = '\n';
    return csv->pending.count < BATCH_BYTES ? 0 : qd_csv_flush(csv);
}

int qd_csv_flush(qd_csv *csv) {
    if (csv->cause != 0)
        return csv->cause;
    csv->cause = qd_draft_write(csv->draft, csv->pending.items, csv->pending.count, csv->written);
    if (csv->cause == 0)
        csv->written += csv->pending.count;
    else /* Half a number would read as a wrong one. */
        (void)!ftruncate(csv->draft->descriptor, (off_t)csv->written);
    csv->pending.count = 0;
    return csv->cause;
}

typedef struct csv_run {
    qd_csv csv;
    size_t column_count;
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

static int begin(void *self, const qd_draft *draft, const qd_layout *layout,
                 const qd_writer_options *options) {
    (void)options;
    csv_run *run = self;
    *run = (csv_run){.csv.draft = draft, .column_count = layout->column_count};
    qd_csv_text(&run->csv, "time");
    for (size_t i = 0; i < layout->selection_count; i++)
        put_names(&run->csv, &layout->selections[i]);
    qd_csv_end_line(&run->csv);
    return qd_csv_flush(&run->csv);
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
                                 .row = row,
                                 .flush = flush,
                                 .end = end,
                                 .release = release};
