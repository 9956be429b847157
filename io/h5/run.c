/* A run as an HDF5 file: its rows, its event log and, if asked for, its segments. */
#include "format.h"
#include "h5/layout.h"

#include <string.h>

enum {
    LOG_BLOCK_ROWS = 1 << 10,
    SEGMENT_BLOCK_ROWS = 1 << 12,
    LOG_FIELDS = 5,
};

/* Where a column is in the file: which variable, and which of its recorded elements. */
typedef struct source {
    uint32_t variable, element;
} source;

typedef struct hdf5_run {
    qd_h5 h5;
    qd_h5_table rows, jumps, segments;
    qd_h5_field jump_fields[LOG_FIELDS], segment_fields[LOG_FIELDS];
    source *sources; /* by column */
} hdf5_run;

static void create_rows(hdf5_run *run, const qd_layout *layout) {
    qd_h5 *h5 = &run->h5;
    size_t count = layout->selection_count;
    qd_h5_field *fields = qd_h5_allocate(h5, count + 1, sizeof *fields);
    if (!fields)
        return;
    fields[0] = (qd_h5_field){.name = "time", .type = H5T_NATIVE_DOUBLE};
    for (size_t i = 0; i < count; i++)
        qd_h5_plan_variable(h5, &layout->selections[i], &fields[i + 1]);
    run->rows = (qd_h5_table){h5, h5->file, fields, .field_count = count + 1};
    qd_h5_table_create(&run->rows, layout->row_count);
    qd_h5_describe_time(h5, fields[0].dataset);
    for (size_t i = 0; i < count; i++)
        qd_h5_describe_variable(h5, layout->selections[i].variable, &fields[i + 1]);
}

/* A table about single columns. Its last two fields have been filled in. */
static qd_h5_table create_log(qd_h5 *h5, hid_t group, qd_h5_field *fields, uint64_t block_rows) {
    fields[0] = (qd_h5_field){.name = "time", .type = H5T_NATIVE_DOUBLE};
    fields[1] = (qd_h5_field){.name = "source", .type = H5T_NATIVE_UINT32};
    fields[2] = (qd_h5_field){.name = "element", .type = H5T_NATIVE_UINT32};
    qd_h5_table table = {h5, group, fields, .field_count = LOG_FIELDS};
    qd_h5_table_create(&table, block_rows);
    qd_h5_describe_time(h5, fields[0].dataset);
    return table;
}

static void name_sources(hdf5_run *run, const qd_layout *layout, hid_t group) {
    qd_h5 *h5 = &run->h5;
    const char **names = qd_h5_allocate(h5, layout->selection_count + 1, sizeof *names);
    source *next = run->sources = qd_h5_allocate(h5, layout->column_count + 1, sizeof *next);
    if (h5->cause != 0)
        return;
    for (uint32_t i = 0; i < layout->selection_count; i++) {
        names[i] = run->rows.fields[i + 1].name;
        for (uint32_t element = 0; element < layout->selections[i].count; element++)
            *next++ = (source){i, element};
    }
    qd_h5_make_scale(h5, qd_h5_texts(h5, group, "names", names, layout->selection_count), "names");
}

static void create_event_log(hdf5_run *run, const qd_layout *layout) {
    hid_t group = qd_h5_group(&run->h5, QD_H5_EVENTS);
    run->jump_fields[3] = (qd_h5_field){.name = "before", .type = H5T_NATIVE_DOUBLE};
    run->jump_fields[4] = (qd_h5_field){.name = "after", .type = H5T_NATIVE_DOUBLE};
    run->jumps = create_log(&run->h5, group, run->jump_fields, LOG_BLOCK_ROWS);
    name_sources(run, layout, group);
}

static void create_segments(hdf5_run *run) {
    static const int powers[QD_MAX_DEGREE + 1] = {0, 1, 2, 3, 4, 5};
    qd_h5 *h5 = &run->h5;
    hid_t group = qd_h5_group(h5, QD_H5_SEGMENTS);
    hid_t power = qd_h5_vector(h5, group, "power", H5T_NATIVE_INT, powers, QD_COUNT(powers));
    run->segment_fields[3] = (qd_h5_field){.name = "is_step", .type = H5T_NATIVE_INT8};
    run->segment_fields[4] = (qd_h5_field){.name = "coefficients",
                                           .type = H5T_NATIVE_DOUBLE,
                                           .rank = 1,
                                           .extents = {QD_COUNT(powers)},
                                           .scales = {qd_h5_make_scale(h5, power, "power")}};
    run->segments = create_log(h5, group, run->segment_fields, SEGMENT_BLOCK_ROWS);
}

static int begin(void *self, const qd_draft *draft, const qd_layout *layout,
                 const qd_writer_options *options) {
    hdf5_run *run = self;
    qd_h5_create(&run->h5, draft);
    qd_h5_size_cache(&run->h5, layout->selection_count);
    qd_h5_describe_run(&run->h5, layout, options);
    create_rows(run, layout);
    create_event_log(run, layout);
    if (options->exact)
        create_segments(run);
    qd_h5_finish_scales(&run->h5);
    return qd_h5_flush(&run->h5);
}

/* Before the rows, so that no row in a killed run's file lacks what led up to it. */
static void flush_logs(hdf5_run *run) {
    if (run->segments.h5)
        qd_h5_table_flush(&run->segments);
    qd_h5_table_flush(&run->jumps);
}

static int row(void *self, double time, const double *values) {
    hdf5_run *run = self;
    if (run->rows.pending + 1 == run->rows.block_rows)
        flush_logs(run);
    return qd_h5_table_append(&run->rows, time, values);
}

static int jump(void *self, const qd_jump *change) {
    hdf5_run *run = self;
    source from = run->sources[change->column];
    double values[] = {from.variable, from.element, change->before, change->after};
    return qd_h5_table_append(&run->jumps, change->time, values);
}

static int segment(void *self, const qd_segment *piece) {
    hdf5_run *run = self;
    source from = run->sources[piece->column];
    double values[3 + QD_MAX_DEGREE + 1] = {from.variable, from.element, piece->is_step};
    memcpy(values + 3, piece->coefficients, sizeof piece->coefficients);
    return qd_h5_table_append(&run->segments, piece->time, values);
}

static int flush(void *self) {
    hdf5_run *run = self;
    flush_logs(run);
    return qd_h5_table_flush(&run->rows);
}

static int end(void *self, const qd_summary *summary) {
    hdf5_run *run = self;
    qd_h5 *h5 = &run->h5;
    if (run->segments.h5)
        qd_h5_table_seal(&run->segments);
    qd_h5_table_seal(&run->jumps);
    qd_h5_table_seal(&run->rows);
    qd_h5_set_members(h5, qd_h5_statistics, summary);
    qd_h5_set_count(h5, h5->file, "complete", summary->complete);
    return qd_h5_close(h5);
}

static void release(void *self) {
    qd_h5_close(&((hdf5_run *)self)->h5);
}

const qd_format qd_hdf5_format = {sizeof(hdf5_run), begin, row, jump, segment, flush, end, release};
