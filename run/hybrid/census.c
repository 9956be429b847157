#include "hybrid/census.h"

#include "devs/opening.h"
#include "devs/probes.h"
#include "devs/whereabouts.h"
#include "hybrid/driver.h"
#include "hybrid/instruments.h"
#include "hybrid/member.h"
#include "system/selection.h"

#include <stdlib.h>

/* How the individuals of one prototype are read. Columns count over the whole layout, as the survey
 * has them. The numbers of atomics are those in its contents, if it has any. */
typedef struct plan {
    qd_instruments instruments;
    uint32_t first_column, column_count;
} plan;

typedef struct individual {
    qd_census *census;
    const plan *plan;
    qd_id id;
    qd_recorder listener; /* for the jumps of its systems */

    QD_SAVED({
        bool is_born; /* it has had its first sample */
        bool has_jumped;
    });
    /* By its own column: a discrete probe's last value, and a system's from before its jump in this
     * transition. Otherwise NaN. */
    double befores[];
} individual;

struct qd_census {
    const qd_timeline *timeline;
    qd_simulation *simulation;
    const qd_recorder *recorder;
    plan *plans;                    /* as in the layout */
    const plan **plan_of;           /* by group; NULL for one that is not recorded */
    QD_VECTOR(individual *) living; /* by number, from the model's count on; or NULL */
    double *row, *earlier_row;      /* by column */
    qd_arena arena;

    QD_SAVED({ qd_summary departed; });
};

/* ---- Planning ---- */

static bool make_plan(qd_census *self, const qd_model *model, const qd_catalog *catalog,
                      const qd_variable *variables, size_t index) {
    const qd_prototype_layout *layout = &self->timeline->layout.prototypes[index];
    uint32_t column = (uint32_t)qd_first_column_of(&self->timeline->layout, index);
    plan *made = &self->plans[index];
    *made = (plan){.first_column = column, (uint32_t)layout->column_count};
    for (const qd_selection *it = layout->selections;
         it < layout->selections + layout->selection_count; it++) {
        qd_provenance from = catalog->provenances[it->variable - variables];
        const qd_model *contents = qd_wrapped_model(model, from.prototype);
        self->plan_of[from.prototype - model->groups.items] = made;
        for (uint32_t k = 0; k < it->count; k++) {
            qd_reading reading =
                qd_reading_of(contents ? contents : model, from, qd_selected_element(it, k));
            if (!qd_instruments_add(&made->instruments, reading, column++))
                return false;
        }
    }
    return true;
}

qd_census *qd_census_new(const qd_model *model, const qd_catalog *catalog,
                         const qd_variable *variables, const qd_timeline *timeline) {
    qd_census *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    const qd_layout *layout = &timeline->layout;
    size_t columns = layout->prototype_count > 0 ? qd_count_all_columns(layout) : 0;
    self->timeline = timeline;
    self->plans = QD_NEW(&self->arena, plan, layout->prototype_count);
    self->plan_of = QD_NEW(&self->arena, const plan *, model->groups.count);
    self->row = QD_NEW(&self->arena, double, columns);
    self->earlier_row = QD_NEW(&self->arena, double, columns);
    bool is_made = !self->arena.exhausted;
    for (size_t i = 0; is_made && i < layout->prototype_count; i++)
        is_made = make_plan(self, model, catalog, variables, i);
    if (is_made)
        return self;
    qd_census_free(self);
    return NULL;
}

static void forget_all(qd_census *self) {
    while (self->living.count > 0)
        free(self->living.items[--self->living.count]);
}

void qd_census_free(qd_census *census) {
    if (!census)
        return;
    forget_all(census);
    free(census->living.items);
    for (size_t i = 0; census->plans && i < census->timeline->layout.prototype_count; i++)
        qd_instruments_free(&census->plans[i].instruments);
    qd_arena_free(&census->arena);
    free(census);
}

/* ---- Reading an individual ---- */

/* NULL for a plain atomic. */
static qd_simulation *contents_of(const individual *it) {
    return qd_simulation_within(it->census->simulation, it->id.number);
}

static double *before_of(individual *it, uint32_t column) {
    return &it->befores[column - it->plan->first_column];
}

/* Returns whether a discrete one has changed. That of an atomic that has gone keeps its value. */
static bool read_gauges(individual *it, double now) {
    const qd_simulation *contents = contents_of(it);
    const qd_instruments *instruments = &it->plan->instruments;
    bool has_changed = false;
    qd_visit visit = qd_begin_visit(it->census->simulation, now);
    qd_enter(&it->census->simulation->context, it->id.number);
    for (size_t i = 0; i < instruments->gauges.count; i++) {
        const qd_gauge *gauge = &instruments->gauges.items[i];
        const qd_atomic *atomic = contents ? &contents->atomics[gauge->number]
                                           : &it->census->simulation->atomics[it->id.number];
        double before = *before_of(it, gauge->column), *value = &it->census->row[gauge->column];
        *value =
            atomic->kind != QD_NO_KIND ? qd_probe_read(gauge->probe, atomic->state, now) : before;
        has_changed |= islessgreater(before, *value);
    }
    qd_end_visit(it->census->simulation, visit);
    return has_changed;
}

/* At the present, when values may yet be missing. */
static void read_all(individual *it) {
    double now = it->census->simulation->coordinator.now;
    qd_simulation *contents = contents_of(it);
    const qd_instruments *instruments = &it->plan->instruments;
    read_gauges(it, now);
    if (contents)
        contents->coordinator.now = now;
    for (size_t i = 0; i < instruments->stations.count; i++) {
        const qd_station *at = &instruments->stations.items[i];
        qd_gateway *gateway = qd_gateway_of(contents, at->cluster);
        for (size_t k = 0; k < at->columns.count; k++) {
            qd_column_source from = at->columns.items[k];
            it->census->row[from.column] = qd_gateway_value(gateway, from.variable, from.element);
        }
    }
}

static qd_status report(const individual *it, double time, qd_sample_kind kind, const double *row,
                        qd_error *error) {
    const qd_census *self = it->census;
    qd_sample sample = {time,
                        qd_individual(self->simulation, it->id),
                        (uint32_t)(it->plan - self->plans),
                        kind,
                        row + it->plan->first_column,
                        it->plan->column_count};
    return self->recorder->sample(self->recorder->self, &sample, error);
}

static void report_present(const individual *it, qd_sample_kind kind, const double *row) {
    qd_coordinator *coordinator = &it->census->simulation->coordinator;
    qd_error error;
    if (report(it, it->census->timeline->settings.start + coordinator->now, kind, row, &error) !=
        QD_OK)
        qd_coordinator_fail(coordinator, error.status, "%s", error.message);
}

/* Makes what has just been read the values from which the next jumps count. */
static void keep_befores(individual *it) {
    const qd_instruments *instruments = &it->plan->instruments;
    for (uint32_t k = 0; k < it->plan->column_count; k++)
        it->befores[k] = NAN;
    for (size_t i = 0; i < instruments->gauges.count; i++) {
        const qd_gauge *gauge = &instruments->gauges.items[i];
        if (!gauge->probe->continuous)
            *before_of(it, gauge->column) = it->census->row[gauge->column];
    }
    it->has_jumped = false;
}

static void report_birth(individual *it) {
    read_all(it);
    keep_befores(it);
    it->is_born = true;
    report_present(it, QD_AT_BIRTH, it->census->row);
}

static void report_jump(individual *it) {
    double *row = it->census->row, *earlier = it->census->earlier_row;
    read_all(it);
    for (uint32_t k = 0, column = it->plan->first_column; k < it->plan->column_count; k++, column++)
        earlier[column] = isnan(it->befores[k]) ? row[column] : it->befores[k];
    keep_befores(it);
    report_present(it, QD_BEFORE_JUMP, earlier);
    report_present(it, QD_AFTER_JUMP, row);
}

/* ---- Following the simulation ---- */

static individual **place_of(const qd_census *self, uint32_t number) {
    size_t place = (size_t)number - self->simulation->model->component_count;
    return place < self->living.count ? &self->living.items[place] : NULL;
}

static individual *individual_at(const qd_census *self, uint32_t number) {
    return place_of(self, number) ? *place_of(self, number) : NULL;
}

static qd_status hear_jump(void *data, const qd_jump *jump, qd_error *error) {
    (void)error;
    individual *it = data;
    if (isnan(*before_of(it, jump->column)))
        *before_of(it, jump->column) = jump->before;
    it->has_jumped = true;
    return QD_OK;
}

/* False if memory is out. */
static bool enrol(qd_census *self, uint32_t number) {
    qd_simulation *simulation = self->simulation;
    const plan *own =
        self->plan_of[qd_origin_of(simulation, number) - simulation->model->groups.items];
    if (!own || !self->recorder->sample)
        return true;
    while (!place_of(self, number))
        if (!QD_PUSH(&self->living, NULL))
            return false;
    individual *it = *place_of(self, number) =
        calloc(1, sizeof *it + own->column_count * sizeof *it->befores);
    if (!it)
        return false;
    *it = (individual){self, own, qd_id_of(simulation, number),
                       .listener = {it, .jump = self->recorder->jump ? hear_jump : NULL}};
    for (size_t i = 0; i < own->instruments.stations.count; i++) {
        const qd_station *at = &own->instruments.stations.items[i];
        if (qd_gateway_record(qd_gateway_of(contents_of(it), at->cluster), &at->columns,
                              &it->listener) != QD_OK)
            return false;
    }
    return true;
}

/* It is born once its systems have been initialized. */
static void catch_up(individual *it) {
    const qd_simulation *contents = contents_of(it);
    if (contents && contents->coordinator.error.status != QD_OK)
        return;
    if (!it->is_born && !(contents && qd_is_opening(&contents->context)))
        report_birth(it);
    else if (it->is_born && it->listener.jump &&
             (it->has_jumped || read_gauges(it, it->census->simulation->coordinator.now)))
        report_jump(it);
}

static void hear_of_spawn(void *data, qd_id atomic) {
    qd_census *self = data;
    if (!enrol(self, atomic.number))
        qd_coordinator_fail(&self->simulation->coordinator, QD_NO_MEMORY, "out of memory");
    else if (individual_at(self, atomic.number))
        catch_up(individual_at(self, atomic.number));
}

static void hear_of_transition(void *data, const qd_transition *transition) {
    individual *it = individual_at(data, transition->atomic.number);
    if (it)
        catch_up(it);
}

static void hear_of_removal(void *data, qd_id atomic) {
    qd_census *self = data;
    const qd_simulation *contents = qd_simulation_within(self->simulation, atomic.number);
    if (contents)
        qd_count_systems(contents, &self->departed);
    individual *it = individual_at(self, atomic.number);
    if (!it)
        return;
    if (!it->is_born)
        report_birth(it);
    read_all(it);
    report_present(it, QD_AT_REMOVAL, self->row);
    free(it);
    *place_of(self, atomic.number) = NULL;
}

qd_status qd_census_start(qd_census *census, qd_simulation *simulation, const qd_recorder *recorder,
                          qd_error *error) {
    forget_all(census);
    census->simulation = simulation;
    census->recorder = recorder;
    census->departed = (qd_summary){0};
    for (uint32_t number = simulation->model->component_count; number < simulation->started;
         number++)
        if (simulation->atomics[number].kind != QD_NO_KIND && !enrol(census, number))
            return qd_out_of_memory(error);
    bool is_recorded = recorder->sample && census->timeline->layout.prototype_count > 0;
    qd_observer observer = {census, .transition = is_recorded ? hear_of_transition : NULL,
                            .spawned = hear_of_spawn, .removed = hear_of_removal};
    return qd_observe(simulation, &observer, error);
}

/* ---- For the partition ---- */

static qd_status sample(individual *it, qd_row_time time, qd_error *error) {
    const qd_simulation *contents = contents_of(it);
    const qd_instruments *instruments = &it->plan->instruments;
    read_gauges(it, time.since_start);
    for (size_t i = 0; i < instruments->stations.count; i++)
        if (!qd_gateway_sample(qd_gateway_of(contents, instruments->stations.items[i].cluster),
                               time.since_start, it->census->row))
            return qd_fail(error, QD_STOPPED, "%s: %s",
                           qd_name_of(it->census->simulation, it->id.number).text,
                           contents->coordinator.error.message);
    return report(it, time.absolute, QD_AT_ROW, it->census->row, error);
}

/* After a failure, an individual may be in no state to be read. */
qd_status qd_census_sample(qd_census *census, qd_row_time time, qd_error *error) {
    for (size_t i = 0; i < census->living.count; i++) {
        individual *it = census->living.items[i];
        if (it && it->is_born &&
            !(contents_of(it) && contents_of(it)->coordinator.error.status != QD_OK))
            QD_TRY(sample(it, time, error));
    }
    return QD_OK;
}

void qd_census_count(const qd_census *census, qd_summary *summary) {
    qd_summary_add(summary, &census->departed);
}

void qd_census_archive(qd_census *census, qd_archive *archive) {
    const qd_recorder *recorder = census->recorder;
    if (census->timeline->layout.prototype_count > 0)
        qd_archive_expect(archive, (bool[]){recorder->sample, recorder->sample && recorder->jump},
                          2 * sizeof(bool),
                          "only one of the two runs records what is spawned, or its jumps");
    QD_ARCHIVE_SAVED(archive, census);
    for (size_t i = 0; i < census->living.count && !archive->has_failed; i++) {
        individual *it = census->living.items[i];
        if (!it)
            continue;
        QD_ARCHIVE_SAVED(archive, it);
        QD_ARCHIVE_ITEMS(archive, it->befores, it->plan->column_count);
    }
}
