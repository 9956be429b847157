#include "h5/samples.h"

#include "base/settings.h"
#include "h5/layout.h"

#include <string.h>

enum {
    BLOCK_ROWS = 1 << 12 /* as for the segments: a run may have few, or millions */
};

const char *const qd_h5_sample_fields[QD_SAMPLE_FIELDS] = {"sample", "time", "individual", "kind"};

qd_h5_table qd_h5_plan_samples(qd_h5 *h5, const qd_layout *layout, size_t prototype) {
    const hid_t types[QD_SAMPLE_FIELDS] = {H5T_NATIVE_INT64, H5T_NATIVE_DOUBLE, H5T_NATIVE_INT64,
                                           H5T_NATIVE_INT8};
    const qd_prototype_layout *own = &layout->prototypes[prototype];
    size_t count = QD_SAMPLE_FIELDS + own->selection_count;
    qd_h5_field *fields = qd_h5_allocate(h5, count, sizeof *fields);
    if (!fields)
        return (qd_h5_table){.h5 = h5};
    for (size_t i = 0; i < QD_SAMPLE_FIELDS; i++)
        fields[i] = (qd_h5_field){.name = qd_h5_sample_fields[i], .type = types[i]};
    fields[QD_SAMPLE_TIME].unit = qd_time_unit(layout->settings);
    for (size_t i = QD_SAMPLE_FIELDS; i < count; i++) {
        qd_h5_plan_variable(h5, &own->selections[i - QD_SAMPLE_FIELDS], &fields[i]);
        fields[i].coordinates = "time individual kind";
    }
    hid_t group = qd_h5_group(h5, qd_h5_dataset_name(h5, own->name, QD_H5_SAMPLES));
    return (qd_h5_table){h5, group, fields, count, BLOCK_ROWS, .is_summed = true};
}

int qd_h5_append_sample(qd_h5_table *table, uint64_t serial, const qd_sample *sample,
                        double *room) {
    room[QD_SAMPLE_TIME] = sample->time;
    room[QD_SAMPLE_INDIVIDUAL] = (double)sample->individual;
    room[QD_SAMPLE_KIND] = sample->kind;
    memcpy(room + QD_SAMPLE_FIELDS, sample->values, sample->count * sizeof *room);
    return qd_h5_table_append(table, (double)serial, room + QD_SAMPLE_TIME);
}

uint64_t qd_h5_samples_among(const qd_h5_table *table, uint64_t count) {
    uint64_t low = 0;
    for (uint64_t high = table->written; low < high && table->h5->cause == 0;) {
        uint64_t middle = low + (high - low) / 2;
        double serial = 0;
        qd_h5_read_back(table->h5, table->fields, 0, middle, 1, &serial);
        if (serial < (double)count)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
