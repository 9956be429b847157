/* The recorded run of a DEVS model: a simulation for each of its partitions. */
#include "check/checked_run.h"
#include "devs/partitioning.h"
#include "devs/trace.h"
#include "hybrid/catalog.h"
#include "hybrid/member.h"
#include "hybrid/partition.h"
#include "runner.h"

#include <qdevs/hybrid.h>

typedef struct subject {
    qd_subject base;
    const qd_model *model;
    const qd_catalog *catalog;
} subject;

typedef struct run {
    qd_division division;
    const qd_model *model;
    const qd_catalog *catalog;
    qd_model_partitioning partitioning;
    qd_devs_partition *partitions;
    uint32_t *station_of; /* by cluster: its place among the stations of its partition */
} run;

/* The first member of a cluster weighs as its variables do, and is bound only by what it calls. */
static qd_load load_of(const qd_model *model, const qd_group *group) {
    const qd_component *component = qd_component_of(model, group);
    if (!component)
        return qd_plain_load(model, group);
    const qd_system *system = component->cluster->system;
    return (qd_load){component->place == 0 ? system->discrete_end + 1 : 1,
                     system->has_side_effects};
}

static qd_load pinned_load(const qd_model *model, const qd_group *group) {
    return (qd_load){load_of(model, group).weight, .is_pinned = true};
}

/* A trace is in the order of time only if the model stays whole. But a checkpoint must have the
 * same partitions with and without one. */
static qd_load_function *load_function_of(const qd_timeline *timeline) {
    bool has_checkpoints = timeline->settings.resume || timeline->recorder.checkpoint;
    return timeline->settings.trace && !has_checkpoints ? pinned_load : load_of;
}

/* Also turns `number` into that in the partition. */
static qd_devs_partition *partition_of(const run *self, uint32_t *number) {
    if (self->partitioning.count == 1)
        return self->partitions;
    qd_devs_partition *partition = &self->partitions[self->partitioning.partition_of[*number]];
    *number = self->partitioning.number_in_partition[*number];
    return partition;
}

static bool place_stations(run *self) {
    const qd_continuous_part *part = self->model->extension_data;
    uint32_t count = part ? part->cluster_count : 0;
    self->station_of = QD_NEW(&self->division.scratch, uint32_t, count);
    for (uint32_t i = 0; self->station_of && i < count; i++) {
        const qd_cluster *cluster = &part->clusters[i];
        qd_devs_partition *partition = partition_of(self, &(uint32_t){cluster->members[0]->number});
        self->station_of[i] = (uint32_t)partition->stations.count;
        if (!QD_PUSH(&partition->stations, (qd_station){.cluster = cluster}))
            return false;
    }
    return self->station_of != NULL;
}

static qd_status divide(qd_division *division) {
    run *self = (run *)division;
    qd_timeline *timeline = &division->timeline;
    const qd_method *method = NULL;
    QD_TRY(qd_method_find(timeline->settings.method, &method, &timeline->error));
    self->partitioning = qd_partition_model(self->model, load_function_of(timeline),
                                            &timeline->arena, &division->scratch);
    uint32_t count = self->partitioning.count;
    self->partitions = QD_NEW(&timeline->arena, qd_devs_partition, count);
    timeline->partitions = QD_NEW(&timeline->arena, qd_partition *, count);
    if (timeline->arena.exhausted)
        return qd_out_of_memory(&timeline->error);
    for (uint32_t i = 0; i < count; i++) {
        self->partitions[i] = (qd_devs_partition){
            .partition = {.type = &qd_devs_partition_type,
                          .may_finish = true,
                          .has_side_effects = i == 0 && self->partitioning.is_first_pinned},
            .timeline = timeline,
            .method = method,
            .model = &self->partitioning.models[i]};
        timeline->partitions[timeline->partition_count++] = &self->partitions[i].partition;
    }
    return place_stations(self) ? QD_OK : qd_out_of_memory(&timeline->error);
}

static bool place_column(qd_division *division, uint32_t variable, uint32_t element,
                         uint32_t column) {
    const run *self = (const run *)division;
    const qd_model *model = self->model;
    qd_provenance from = self->catalog->provenances[variable];
    if (!from.group)
        return QD_PUSH(&self->partitions->gauges,
                       (qd_gauge){.column = column, model->parameters.items[from.index].value});
    const qd_component *component = qd_component_of(model, from.group);
    uint32_t number = from.group->first + (component ? 0 : element);
    qd_devs_partition *partition = partition_of(self, &number);
    if (component) {
        const qd_continuous_part *part = model->extension_data;
        qd_station *at =
            &partition->stations.items[self->station_of[component->cluster - part->clusters]];
        return QD_PUSH(&at->columns,
                       (qd_column_source){component->first_variable + from.index, element, column});
    }
    const qd_atomic_probe *probes = model->kinds.items[from.group->kind].type.probes;
    return QD_PUSH(&partition->gauges, (qd_gauge){&probes[from.index], number, .column = column});
}

static qd_status run_once(const qd_subject *base, const qd_settings *settings, qd_run_terms terms,
                          const qd_recorder *recorder, qd_summary *summary, qd_error *error) {
    const subject *given = (const subject *)base;
    run self = {.division = {divide, place_column, &base->layout, .variables = base->variables},
                .model = given->model,
                .catalog = given->catalog};
    return qd_run_division(&self.division, settings, terms, recorder, summary, error);
}

static qd_status compile(const qd_subject *base, const qd_settings *settings, qd_error *error) {
    const qd_model *model = ((const subject *)base)->model;
    for (size_t i = 0; i < model->systems.count; i++) {
        qd_settings own = *settings;
        if (model->systems.items[i].method)
            own.method = model->systems.items[i].method;
        QD_TRY(qd_method_compile(model->systems.items[i].system, &own, error));
    }
    return QD_OK;
}

/* Any atomic may have side effects. */
qd_status qd_run_catalog(const qd_model *model, const qd_catalog *catalog,
                         const qd_variable *variables, const qd_settings *settings,
                         const qd_recorder *recorder, qd_summary *summary, qd_error *error) {
    subject self = {{run_once,
                     compile,
                     {.model = model->groups.items[0].name, .hash = catalog->hash},
                     variables,
                     catalog->count,
                     .is_exact = !qd_has_systems(model),
                     .has_signals = true,
                     .has_side_effects = true},
                    model,
                    catalog};
    qd_settings own = *settings;
    if (own.trace) {
        if (summary)
            *summary = (qd_summary){0};
        QD_TRY(qd_check_traced_names(model, own.trace, error));
        own.trace_file = own.trace_file ? own.trace_file : stdout;
        own.threads = 1;
    }
    return qd_run_subject(&self.base, &own, recorder, summary, error);
}

qd_status qd_run_model(const qd_model *model, const qd_settings *settings,
                       const qd_recorder *recorder, qd_summary *summary, qd_error *error) {
    qd_arena arena = {0};
    qd_catalog catalog = {0};
    qd_status status = qd_catalog_make(&catalog, model, &arena, error);
    if (status == QD_OK) {
        qd_lock_runs(model->run_lock);
        status = qd_run_catalog(model, &catalog, catalog.variables,
                                settings ? settings : &model->settings, recorder, summary, error);
        qd_unlock_runs(model->run_lock);
    }
    qd_arena_free(&arena);
    return status;
}
