#include "hybrid/instruments.h"

#include "hybrid/member.h"

#include <stdlib.h>

qd_reading qd_reading_of(const qd_model *model, qd_provenance from, uint32_t element) {
    const qd_component *first = qd_component_of(model, from.group);
    if (!first)
        return (qd_reading){from.group->first + element,
                            .probe = &model->kinds.items[from.group->kind].type.probes[from.index]};
    uint32_t size = first->interface->variables[from.index].size;
    return (qd_reading){first->number + element / size, .component = first + element / size,
                        from.index, element % size};
}

static bool is_station_of(const void *stations, uint32_t place, const void *cluster) {
    return ((const qd_station *)stations)[place].cluster == cluster;
}

bool qd_instruments_add(qd_instruments *instruments, qd_reading reading, uint32_t column) {
    if (reading.probe)
        return QD_PUSH(&instruments->gauges,
                       (qd_gauge){reading.probe, reading.number, .column = column});
    const qd_cluster *cluster = reading.component->cluster;
    uint32_t count = (uint32_t)instruments->stations.count;
    uint32_t place =
        qd_hash_enter(&instruments->station_index, qd_hash_mix(0, cluster->members[0]->number),
                      count, is_station_of, instruments->stations.items, cluster);
    if (place == QD_NONE ||
        (place == count && !QD_PUSH(&instruments->stations, (qd_station){.cluster = cluster})))
        return false;
    qd_column_source source = {reading.component->first_variable + reading.variable,
                               reading.element, column};
    return QD_PUSH(&instruments->stations.items[place].columns, source);
}

void qd_instruments_free(qd_instruments *instruments) {
    for (size_t i = 0; i < instruments->stations.count; i++)
        free(instruments->stations.items[i].columns.items);
    free(instruments->stations.items);
    free(instruments->station_index.cells);
    free(instruments->gauges.items);
}
