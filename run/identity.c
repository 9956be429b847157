#include "identity.h"

#include "base/hash.h"

#include <string.h>

static void expect_text(qd_archive *archive, const char *text, const char *complaint) {
    qd_archive_expect(archive, text, text ? strlen(text) : 0, complaint);
}

static uint64_t hash_of_table(const qd_table *table) {
    if (!table)
        return 0;
    uint64_t hash = qd_hash_mix(
        qd_hash_bytes(table->times, table->row_count * sizeof(double)),
        qd_hash_bytes(table->values, table->row_count * table->column_count * sizeof(double)));
    for (size_t column = 0; column < table->column_count; column++)
        hash = qd_hash_text(hash, table->names[column]);
    return hash;
}

void qd_expect_settings(const qd_settings *settings, qd_archive *archive) {
    const struct {
        const void *bytes;
        size_t size;
        const char *name;
    } all[] = {
        {settings->method, strlen(settings->method), "another method"},
        {&settings->rtol, sizeof(double), "another rtol"},
        {&settings->atol, sizeof(double), "another atol"},
        {&settings->accuracy, sizeof(double), "another accuracy"},
        {&settings->start, sizeof(double), "another start time"},
        {&settings->interval, sizeof(double), "another interval"},
        {settings->times, settings->times ? settings->time_count * sizeof(double) : 0,
         "rows at other times"},
        {settings->record, settings->record ? strlen(settings->record) : 0,
         "other recorded variables"},
        {&settings->seed, sizeof settings->seed, "another seed"},
        {&settings->processes, sizeof settings->processes, "another number of processes"},
        {&settings->edition, sizeof settings->edition, "another edition of the model's code"},
        {&(uint64_t){hash_of_table(settings->inputs)}, sizeof(uint64_t), "other inputs"},
    };
    for (size_t i = 0; i < QD_COUNT(all); i++) {
        qd_error complaint;
        qd_fail(&complaint, QD_REFUSED, "it is of a run with %s", all[i].name);
        qd_archive_expect(archive, all[i].bytes, all[i].size, complaint.message);
    }
}

void qd_expect_same_run(const qd_timeline *timeline, qd_archive *archive) {
    const qd_layout *layout = &timeline->layout;
    expect_text(archive, layout->model, "it is of another model");
    expect_text(archive, layout->hash, "it is of another model, or the model has been edited");
    qd_expect_settings(&timeline->settings, archive);
    qd_archive_expect(archive, &(bool){timeline->recorder.segment != NULL}, sizeof(bool),
                      "only one of the two runs records exact segments");
    size_t sizes[] = {timeline->partition_count, layout->column_count};
    qd_archive_expect(archive, sizes, sizeof sizes, "it is of a model of another size");
}
