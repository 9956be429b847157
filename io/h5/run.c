/* A run as an HDF5 file: its rows, its event log, its samples and, if asked for, its segments. */
#include "base/hash.h"
#include "base/settings.h"
#include "common/format.h"
#include "h5/alias.h"
#include "h5/layout.h"
#include "h5/samples.h"

#include <errno.h>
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

/* In the order in which they are flushed, so that no row in a killed run's file lacks what led up
 * to it. */
enum {
    SEGMENTS,
    JUMPS,
    ROWS,
    SAMPLES /* of the first prototype; they are flushed before the rows */
};

typedef struct hdf5_run {
    qd_h5 h5;
    qd_h5_table *tables, *first, *end; /* the segments only if they are wanted */
    qd_h5_field log_fields[ROWS][LOG_FIELDS];
    source *sources; /* by column */
    double *sample;  /* room for one */
    uint64_t sample_count;
} hdf5_run;

static void plan_rows(hdf5_run *run, const qd_layout *layout) {
    qd_h5 *h5 = &run->h5;
    size_t count = layout->selection_count;
    qd_h5_field *fields = qd_h5_allocate(h5, count + 1, sizeof *fields);
    source *next = run->sources = qd_h5_allocate(h5, layout->column_count + 1, sizeof *next);
    if (!fields || !next)
        return;
    fields[0] = (qd_h5_field){
        .name = "time", .type = H5T_NATIVE_DOUBLE, .unit = qd_time_unit(layout->settings)};
    for (uint32_t i = 0; i < count; i++) {
        qd_h5_plan_variable(h5, &layout->selections[i], &fields[i + 1]);
        for (uint32_t element = 0; element < layout->selections[i].count; element++)
            *next++ = (source){i, element};
    }
    qd_h5_find_originals(h5, layout, fields + 1);
    run->tables[ROWS] =
        (qd_h5_table){h5, h5->file, fields, count + 1, layout->row_count, .is_summed = true};
}

/* A table about single columns. Returns the two fields that are its own. */
static qd_h5_field *plan_log(hdf5_run *run, int log, const char *name, uint64_t block_rows) {
    qd_h5_field *fields = run->log_fields[log];
    fields[0] =
        (qd_h5_field){.name = "time",
                      .type = H5T_NATIVE_DOUBLE,
                      .unit = run->tables[ROWS].fields ? run->tables[ROWS].fields->unit : ""};
    fields[1] = (qd_h5_field){.name = "source", .type = H5T_NATIVE_UINT32};
    fields[2] = (qd_h5_field){.name = "element", .type = H5T_NATIVE_UINT32};
    run->first = &run->tables[log];
    *run->first = (qd_h5_table){
        &run->h5, qd_h5_group(&run->h5, name), fields, LOG_FIELDS, block_rows, .is_summed = true};
    return fields + 3;
}

/* False if memory is out. */
static bool plan_tables(hdf5_run *run, const qd_layout *layout, bool exact) {
    qd_h5 *h5 = &run->h5;
    run->tables = qd_h5_allocate(h5, SAMPLES + layout->prototype_count, sizeof *run->tables);
    run->sample = qd_h5_allocate(
        h5, QD_SAMPLE_FIELDS + qd_count_all_columns(layout) - layout->column_count, sizeof(double));
    if (!run->tables)
        return false;
    plan_rows(run, layout);
    run->end = &run->tables[SAMPLES];
    for (size_t i = 0; i < layout->prototype_count; i++)
        *run->end++ = qd_h5_plan_samples(h5, layout, i);
    qd_h5_field *own = plan_log(run, JUMPS, QD_H5_EVENTS, LOG_BLOCK_ROWS);
    own[0] = (qd_h5_field){.name = "before", .type = H5T_NATIVE_DOUBLE};
    own[1] = (qd_h5_field){.name = "after", .type = H5T_NATIVE_DOUBLE};
    if (!exact)
        return true;
    own = plan_log(run, SEGMENTS, QD_H5_SEGMENTS, SEGMENT_BLOCK_ROWS);
    own[0] = (qd_h5_field){.name = "is_step", .type = H5T_NATIVE_INT8};
    own[1] = (qd_h5_field){.name = "coefficients",
                           .type = H5T_NATIVE_DOUBLE,
                           .rank = 1,
                           .extents = {QD_MAX_DEGREE + 1}};
    return true;
}

static void name_sources(hdf5_run *run, const qd_layout *layout) {
    qd_h5 *h5 = &run->h5;
    size_t count = layout->selection_count;
    const char **names = qd_h5_allocate(h5, count + 1, sizeof *names);
    for (size_t i = 0; i < count && h5->cause == 0; i++)
        names[i] = run->tables[ROWS].fields[i + 1].name;
    qd_h5_make_scale(h5, qd_h5_texts(h5, run->tables[JUMPS].group, "names", names, count), "names");
}

static qd_h5_scale *make_powers(qd_h5 *h5, hid_t group) {
    static const int powers[QD_MAX_DEGREE + 1] = {0, 1, 2, 3, 4, 5};
    hid_t dataset = qd_h5_vector(h5, group, "power", H5T_NATIVE_INT, powers, QD_COUNT(powers));
    return qd_h5_make_scale(h5, dataset, "power");
}

/* A log that any part of the run has left out stays marked. */
static void describe(qd_h5 *h5, const qd_layout *layout, const qd_writer_options *options) {
    qd_h5_describe_run(h5, layout, options);
    if (options->omits_jumps)
        qd_h5_set_count(h5, h5->file, QD_H5_OMITS_JUMPS, 1);
}

static int begin(void *self, const qd_temp_file *temp_file, const qd_layout *layout,
                 const qd_writer_options *options) {
    hdf5_run *run = self;
    qd_h5 *h5 = &run->h5;
    qd_h5_create(h5, temp_file);
    describe(h5, layout, options);
    if (!plan_tables(run, layout, options->exact))
        return h5->cause;
    if (options->exact)
        run->log_fields[SEGMENTS][LOG_FIELDS - 1].scales[0] =
            make_powers(h5, run->tables[SEGMENTS].group);
    for (qd_h5_table *table = run->first; table < run->end && h5->cause == 0; table++)
        qd_h5_table_create(table);
    name_sources(run, layout);
    qd_h5_finish_scales(h5);
    return qd_h5_flush(h5);
}

static qd_bookmark bookmark(const void *self) {
    const hdf5_run *run = self;
    qd_bookmark place = {0};
    _Static_assert(QD_COUNT(place.counts) == SAMPLES + 1, "a count for each kind of table");
    for (const qd_h5_table *table = run->first; table < run->end; table++) {
        place.counts[table < &run->tables[SAMPLES] ? table - run->tables : SAMPLES] +=
            table->written;
        for (size_t i = 0; i < table->field_count; i++)
            place.hash = qd_hash_mix(place.hash + 1, table->fields[i].sum);
    }
    return place;
}

static bool recall(hdf5_run *run, const qd_bookmark *place) {
    for (qd_h5_table *table = run->first; table < run->end; table++) {
        if (run->h5.cause != 0)
            return false;
        qd_h5_table_reopen(table);
        uint64_t rows = table < &run->tables[SAMPLES]
                            ? place->counts[table - run->tables]
                            : qd_h5_samples_among(table, place->counts[SAMPLES]);
        if (!qd_h5_table_recall(table, rows))
            return false;
    }
    run->sample_count = place->counts[SAMPLES];
    return bookmark(run).hash == place->hash;
}

static int resume(void *self, const qd_temp_file *temp_file, const qd_layout *layout,
                  const qd_writer_options *options) {
    hdf5_run *run = self;
    qd_h5 *h5 = &run->h5;
    qd_h5_reopen(h5, temp_file);
    if (!plan_tables(run, layout, options->exact) || !recall(run, layout->bookmark))
        return h5->cause != 0 ? h5->cause : ESTALE;
    if (temp_file->is_read_only)
        return 0;
    describe(h5, layout, options);
    for (const qd_h5_member *member = qd_h5_statistics; member->name; member++)
        qd_h5_unset(h5, h5->file, member->name);
    for (qd_h5_table *table = run->end; table > run->first;)
        qd_h5_table_trim(--table);
    return qd_h5_flush(h5);
}

static void flush_logs(hdf5_run *run) {
    for (qd_h5_table *table = run->first; table < run->end; table++)
        if (table != &run->tables[ROWS])
            qd_h5_table_flush(table);
}

static int row(void *self, double time, const double *values) {
    hdf5_run *run = self;
    qd_h5_table *rows = &run->tables[ROWS];
    if (rows->pending + 1 == rows->block_rows)
        flush_logs(run);
    return qd_h5_table_append(rows, time, values);
}

static int jump(void *self, const qd_jump *change) {
    hdf5_run *run = self;
    source from = run->sources[change->column];
    double values[] = {from.variable, from.element, change->before, change->after};
    return qd_h5_table_append(&run->tables[JUMPS], change->time, values);
}

static int segment(void *self, const qd_segment *polynomial) {
    hdf5_run *run = self;
    source from = run->sources[polynomial->column];
    double values[3 + QD_MAX_DEGREE + 1] = {from.variable, from.element, polynomial->is_step};
    memcpy(values + 3, polynomial->coefficients, sizeof polynomial->coefficients);
    return qd_h5_table_append(&run->tables[SEGMENTS], polynomial->time, values);
}

static int sample(void *self, const qd_sample *taken) {
    hdf5_run *run = self;
    return qd_h5_append_sample(&run->tables[SAMPLES + taken->prototype], run->sample_count++, taken,
                               run->sample);
}

static int flush(void *self) {
    hdf5_run *run = self;
    flush_logs(run);
    return qd_h5_table_flush(&run->tables[ROWS]);
}

static int end(void *self, const qd_summary *summary) {
    hdf5_run *run = self;
    qd_h5 *h5 = &run->h5;
    for (qd_h5_table *table = run->first; table < run->end; table++)
        qd_h5_table_seal(table);
    qd_h5_set_members(h5, qd_h5_statistics, summary);
    qd_h5_set_count(h5, h5->file, "complete", summary->complete);
    return qd_h5_close(h5);
}

static void release(void *self) {
    qd_h5_close(&((hdf5_run *)self)->h5);
}

const qd_format qd_hdf5_format = {
    sizeof(hdf5_run),   begin,           resume, bookmark, row, jump, segment, flush, end,
    .release = release, .sample = sample};
