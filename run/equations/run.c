/* The run of a system: an instance for each of its partitions. */
#include "equations/run.h"

#include "check/checked_run.h"
#include "equations/partition.h"
#include "equations/split.h"
#include "runner.h"

/* The sizes of partitions, in slots of variables. */
enum {
    /* They stay in the first caches, and outweigh the cost of their own instance. */
    QUANTIZED_SIZE = 512,
    /* A classic solver restarts all of a partition at each event. With s steps and e events for
     * each of n components, and a step that costs a + b n, one component costs (s + e n) (a / n +
     * b). That is least at n = sqrt(s a / (e b)), and flat around it. Timed on
     * bench/models/neurons.mo. */
    EVENTFUL_SIZE = 48,
    /* Without events it wants long loops. The dozen vectors of these fit a second-level cache. */
    CALM_SIZE = 8192,
    /* Classic solvers cannot rest between turns, so this many of their instances bound the memory
     * that small partitions add, to some 100 MB. */
    MOST_AWAKE = 1024
};

typedef struct subject {
    qd_subject base;
    const qd_system *system;
} subject;

typedef struct run {
    qd_division division;
    qd_split split;
    qd_system_partition *partitions;
} run;

/* Auto gets the sizes of a classic solver, which cost a quantizer little. Once they have grown to a
 * quantizer's own they stop, since such partitions start quantized, and can rest. */
static qd_capacities capacities_for(const qd_method *method, const qd_system *system) {
    if (method->qss.order > 0)
        return (qd_capacities){QUANTIZED_SIZE, QUANTIZED_SIZE};
    uint32_t size = system->discrete_end / MOST_AWAKE;
    size = size < EVENTFUL_SIZE ? EVENTFUL_SIZE : size;
    size = size > QUANTIZED_SIZE && !method->stepper ? QUANTIZED_SIZE : size;
    return (qd_capacities){size, size < CALM_SIZE ? CALM_SIZE : size + 1};
}

/* But for its arena. */
static qd_split split_for(const qd_system *system, const qd_method *method,
                          const qd_settings *settings, double duration) {
    /* A process takes a step or polls a few times in each window, whatever its states do. So there
     * is a bound even on those that are asked for. */
    const double most_windows = 2e4, most_if_asked_for = 2e7;
    qd_cut_terms terms = qd_cut_terms_of(settings, duration, most_windows);
    terms.shortest = qd_max(terms.shortest, duration / most_if_asked_for);
    return (qd_split){system, settings, qd_method_request(method, system, settings),
                      capacities_for(method, system), .terms = terms};
}

qd_status qd_cut_system(const qd_system *system, const qd_settings *settings, qd_arena *scratch,
                        qd_cut *cut, qd_error *error) {
    const qd_method *method = NULL;
    QD_TRY(qd_method_find(settings->method, &method, error));
    qd_split split = split_for(system, method, settings, qd_grid_make(settings).duration);
    qd_system_partitioning plan;
    QD_TRY(qd_plan_split(&split, scratch, &plan, error));
    *cut = plan.cut;
    return QD_OK;
}

static qd_status divide(qd_division *division) {
    run *self = (run *)division;
    qd_timeline *timeline = &division->timeline;
    const qd_system *system = self->split.whole;
    const qd_method *method = NULL;
    QD_TRY(qd_method_find(timeline->settings.method, &method, &timeline->error));
    self->split = split_for(system, method, &timeline->settings, timeline->first_duration);
    self->split.arena = &timeline->arena;
    qd_status status = qd_split_system(&self->split, &division->scratch, &timeline->error);
    timeline->network = self->split.network;
    QD_TRY(status);
    uint32_t count = self->split.count;
    timeline->partitions = QD_NEW(&timeline->arena, qd_partition *, count);
    self->partitions = QD_NEW(&timeline->arena, qd_system_partition, count);
    if (timeline->arena.exhausted)
        return qd_out_of_memory(&timeline->error);
    for (uint32_t i = 0; i < count; i++) {
        qd_system_partition *partition = &self->partitions[i];
        partition->system = qd_subsystem_of(&self->split, i);
        partition->method = method;
        partition->timeline = timeline;
        partition->first_values = &self->split.first_values;
        timeline->partitions[timeline->partition_count++] =
            qd_system_partition_make(partition, count);
    }
    /* Each rank initializes the whole, and only one may do so with side effects. */
    qd_assign_ranks(timeline,
                    system->has_side_effects ? 1 : qd_standing_of(&timeline->settings).ranks);
    return QD_OK;
}

static uint32_t place_column(qd_division *division, uint32_t variable, uint32_t element,
                             uint32_t column) {
    const run *self = (const run *)division;
    const qd_split *split = &self->split;
    qd_binding binding = split->whole->bindings[variable][element];
    qd_system_partition *partition = self->partitions;
    if (split->count > 1) {
        partition += split->partition_of[binding.slot];
        binding.slot = split->slot_in_partition[binding.slot] & INT32_MAX;
    }
    bool is_placed =
        partition->partition.is_remote || QD_PUSH(&partition->taps, (qd_tap){binding, column});
    return is_placed ? (uint32_t)(partition - self->partitions) : QD_NONE;
}

static qd_status run_once(const qd_subject *base, const qd_settings *settings, qd_run_terms terms,
                          const qd_recorder *recorder, qd_summary *summary, qd_error *error) {
    run self = {.division = {divide, place_column, &base->layout, .variables = base->variables},
                .split.whole = ((const subject *)base)->system};
    return qd_run_division(&self.division, settings, terms, recorder, summary, error);
}

static qd_status compile(const qd_subject *base, const qd_settings *settings, qd_error *error) {
    return qd_method_compile(((const subject *)base)->system, settings, error);
}

static qd_status run_in_turn(const qd_system *system, const qd_settings *settings,
                             const qd_recorder *recorder, qd_survey **settled, qd_summary *summary,
                             qd_error *error) {
    qd_settings given = settings ? *settings : qd_default_settings(system);
    if (system->maker->run)
        return system->maker->run(system, &given, recorder, summary, error);
    subject self = {{run_once,
                     compile,
                     {.model = system->name, .hash = system->hash},
                     system->variables,
                     system->variable_count,
                     system->bindings,
                     .is_exact = system->state_count + system->delay_count == 0,
                     .has_side_effects = system->has_side_effects,
                     .settled = settled},
                    system};
    return qd_run_subject(&self.base, &given, recorder, summary, error);
}

qd_status qd_run(const qd_system *system, const qd_settings *settings, const qd_recorder *recorder,
                 qd_summary *summary, qd_error *error) {
    if (!system)
        return qd_fail(error, QD_REFUSED, "qd_run needs a system");
    qd_lock_runs(system->run_lock);
    qd_status status = run_in_turn(system, settings, recorder, NULL, summary, error);
    qd_unlock_runs(system->run_lock);
    return status;
}

qd_status qd_run_for_tolerances(const qd_system *system, const qd_settings *settings,
                                qd_survey **settled, qd_summary *summary, qd_error *error) {
    qd_lock_runs(system->run_lock);
    qd_status status = run_in_turn(system, settings, NULL, settled, summary, error);
    qd_unlock_runs(system->run_lock);
    return status;
}
