/* The recorded run of a DEVS model: a simulation for each of its partitions. */
#include "hybrid/run.h"
#include "check/checked_run.h"
#include "devs/submodels.h"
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
    qd_partitioning partitioning;
    qd_submodels submodels;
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

static qd_cut cut_model(const qd_model *model, qd_load_function *load, const qd_settings *settings,
                        double duration, qd_arena *scratch) {
    const double most_windows = 1e6; /* which cost a second or so, however little is in them */
    return qd_partition_model(model, load, qd_cut_terms_of(settings, duration, most_windows),
                              scratch);
}

qd_cut qd_cut_model(const qd_model *model, const qd_settings *settings, qd_arena *scratch) {
    return cut_model(model, load_of, settings, qd_grid_make(settings).duration, scratch);
}

/* Also turns `number` into that in the partition. */
static qd_devs_partition *partition_of(const run *self, uint32_t *number) {
    if (self->partitioning.count == 1)
        return self->partitions;
    qd_devs_partition *partition = &self->partitions[self->partitioning.partition_of[*number]];
    *number = self->submodels.number_in_partition[*number];
    return partition;
}

static bool spawns(const qd_model *model) {
    bool has_prototypes = false;
    for (size_t i = 0; i < model->groups.count; i++)
        has_prototypes |= model->groups.items[i].role == QD_PROTOTYPE;
    return has_prototypes && qd_restructures(model);
}

/* So that rank 0 can name what the other ranks find. False if memory is out. */
static bool show_survey_remote_systems(const run *self) {
    const qd_continuous_part *part = self->model->extension_data;
    qd_survey *survey = self->division.timeline.terms.survey;
    for (uint32_t i = 0; part && survey && i < part->cluster_count; i++) {
        const qd_cluster *cluster = &part->clusters[i];
        qd_survey_site site = {survey, cluster->members[0]->number};
        if (partition_of(self, &(uint32_t){site.component})->partition.is_remote &&
            cluster->system->leaves_end > 0 && !qd_survey_scales(site, cluster->system))
            return false;
    }
    return true;
}

static qd_status divide(qd_division *division) {
    run *self = (run *)division;
    qd_timeline *timeline = &division->timeline;
    const qd_method *method = NULL;
    QD_TRY(qd_method_find(timeline->settings.method, &method, &timeline->error));
    qd_cut cut = cut_model(self->model, load_function_of(timeline), &timeline->settings,
                           timeline->first_duration, &division->scratch);
    if (division->scratch.exhausted)
        return qd_out_of_memory(&timeline->error);
    uint32_t count = cut.partitioning.count;
    qd_standing standing = qd_standing_of(&timeline->settings);
    self->partitioning = cut.partitioning;
    timeline->network =
        qd_network_make(count - cut.process_count, cut.process_count, &timeline->arena);
    self->submodels = qd_cut_submodels(self->model, &cut.partitioning, &timeline->network, standing,
                                       &timeline->arena, &division->scratch);
    self->partitions = QD_NEW(&timeline->arena, qd_devs_partition, count);
    timeline->partitions = QD_NEW(&timeline->arena, qd_partition *, count);
    if (timeline->arena.exhausted)
        return qd_out_of_memory(&timeline->error);
    for (uint32_t i = 0; i < count; i++) {
        self->partitions[i] = (qd_devs_partition){
            .partition = {.type = &qd_devs_partition_type,
                          .may_finish = true,
                          .has_side_effects = i == 0 && count > 1 && cut.partitioning.has_pinned},
            .timeline = timeline,
            .method = method,
            .model = &self->submodels.models[i]};
        timeline->partitions[timeline->partition_count++] = &self->partitions[i].partition;
        if (i < timeline->network.first &&
            !qd_let_rest(&self->partitions[i], count, &timeline->arena))
            return qd_out_of_memory(&timeline->error);
    }
    qd_assign_ranks(timeline, standing.ranks);
    if (standing.rank == 0 && !show_survey_remote_systems(self))
        return qd_out_of_memory(&timeline->error);
    if (!spawns(self->model))
        return QD_OK;
    assert(count == 1);
    self->partitions->census =
        qd_census_new(self->model, self->catalog, division->variables, timeline);
    return self->partitions->census ? QD_OK : qd_out_of_memory(&timeline->error);
}

static uint32_t place_column(qd_division *division, uint32_t variable, uint32_t element,
                             uint32_t column) {
    const run *self = (const run *)division;
    const qd_model *model = self->model;
    qd_provenance from = self->catalog->provenances[variable];
    if (!from.group) {
        qd_gauge constant = {.column = column, model->parameters.items[from.index].value};
        return QD_PUSH(&self->partitions->instruments.gauges, constant) ? 0 : QD_NONE;
    }
    qd_reading reading = qd_reading_of(model, from, element);
    qd_devs_partition *partition = partition_of(self, &reading.number);
    bool is_placed = partition->partition.is_remote ||
                     qd_instruments_add(&partition->instruments, reading, column);
    return is_placed ? (uint32_t)(partition - self->partitions) : QD_NONE;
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
