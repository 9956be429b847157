/* The recorded run of a DEVS model: a simulation for each of its partitions. */
#include "check/checked_run.h"
#include "devs/partitioning.h"
#include "devs/trace.h"
#include "hybrid/catalog.h"
#include "hybrid/member.h"
#include "hybrid/resting_partition.h"
#include "runner.h"

#include <assert.h>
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
} run;

/* The first member of a cluster weighs as its variables do, or each of an array as its own. They
 * are bound only by what they call. */
static qd_load load_of(const qd_model *model, const qd_group *group) {
    const qd_component *component = qd_component_of(model, group);
    if (!component)
        return qd_plain_load(model, group);
    bool is_array = group->role == QD_ARRAY;
    const qd_system *system = is_array ? component->system : component->cluster->system;
    return (qd_load){is_array || component->place == 0 ? system->discrete_end + 1 : 1,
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

static bool spawns(const qd_model *model) {
    bool has_prototypes = false;
    for (size_t i = 0; i < model->groups.count; i++)
        has_prototypes |= model->groups.items[i].role == QD_PROTOTYPE;
    return has_prototypes && qd_restructures(model);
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
        if (!qd_let_rest(&self->partitions[i], count, &timeline->arena))
            return qd_out_of_memory(&timeline->error);
    }
    if (!spawns(self->model))
        return QD_OK;
    assert(count == 1);
    self->partitions->census =
        qd_census_new(self->model, self->catalog, division->variables, timeline);
    return self->partitions->census ? QD_OK : qd_out_of_memory(&timeline->error);
}

static bool place_column(qd_division *division, uint32_t variable, uint32_t element,
                         uint32_t column) {
    const run *self = (const run *)division;
    const qd_model *model = self->model;
    qd_provenance from = self->catalog->provenances[variable];
    if (!from.group)
        return QD_PUSH(&self->partitions->instruments.gauges,
                       (qd_gauge){.column = column, model->parameters.items[from.index].value});
    qd_reading reading = qd_reading_of(model, from, element);
    qd_devs_partition *partition = partition_of(self, &reading.number);
    return qd_instruments_add(&partition->instruments, reading, column);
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

static bool may_have_side_effects(const qd_model *model) {
    for (const qd_group *group = model->groups.items;
         group < model->groups.items + model->groups.count; group++)
        if (group->role >= QD_PROTOTYPE && load_of(model, group).is_pinned)
            return true;
    return model->selectors.count > 0 || qd_restructures(model);
}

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
                     .has_side_effects = settings->trace || may_have_side_effects(model)},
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
