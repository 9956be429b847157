#include "devs/archive.h"

#include "devs/retention.h"
#include "devs/simulation.h"
#include "devs/structure.h"
#include "devs/whereabouts.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define FORMAT "saved qdevs simulation"

typedef struct header {
    uint64_t seed;
    double start, stop, rtol, atol;
    char method[32];
} header;

static void archive_structure(qd_archive *archive, qd_simulation *simulation, uint32_t count) {
    uint32_t room = simulation->population.size;
    qd_changes *structure = &simulation->structure;
    bool has_changed = structure->lives != NULL;
    QD_ARCHIVE(archive, has_changed);
    if (!has_changed)
        return;
    QD_ARCHIVE(archive, room);
    if (archive->has_failed)
        return;
    if (archive->is_restoring) {
        if (!qd_structure_resize(simulation, room)) {
            qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
            return;
        }
        free(structure->links.items);
    }
    qd_archive_bytes(archive, structure->lives, count * sizeof *structure->lives);
    qd_archive_bytes(archive, structure->vacancies,
                     simulation->model->groups.count * sizeof *structure->vacancies);
    qd_archive_array(archive, &structure->rows.items, &structure->rows.count, sizeof(uint32_t));
    qd_archive_array(archive, &structure->links.items, &structure->links.count,
                     sizeof(qd_coupling_link));
    QD_ARCHIVE(archive, structure->vacant_link);
    if (archive->is_restoring) {
        structure->rows.capacity = structure->rows.count;
        structure->links.capacity = structure->links.count;
    }
}

static void archive_state(qd_archive *archive, const qd_kind *kind, void *state) {
    if (kind->type.archive)
        kind->type.archive(state, archive);
    else if (kind->type.destroy)
        qd_archive_fail(archive, QD_REFUSED, "its type has a destroy but no archive function");
    else
        qd_archive_bytes(archive, state, kind->type.state_size);
}

static void archive_atomic(qd_archive *archive, qd_simulation *simulation, uint32_t number) {
    qd_atomic *atomic = &simulation->atomics[number], record = *atomic;
    double next = qd_scheduled_time(&simulation->population, number);
    record.state = NULL;
    QD_ARCHIVE(archive, record);
    QD_ARCHIVE(archive, next);
    if (archive->is_restoring) {
        bool is_spawned = number >= simulation->model->component_count && record.kind != QD_NO_KIND;
        if (is_spawned &&
            !qd_give_state(simulation, number, qd_origin_of(simulation, number)->state))
            qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
        record.state = atomic->state;
        record.kind = archive->has_failed ? QD_NO_KIND : record.kind;
        *atomic = record;
        simulation->started = number + 1;
        qd_schedule(&simulation->population, number, next);
    }
    archive_state(archive, &simulation->kinds[atomic->kind], atomic->state);
}

void qd_archive_simulation(qd_archive *archive, qd_simulation *simulation) {
    assert(!archive->is_restoring || simulation->started == 0);
    qd_context *outer = archive->context;
    qd_coordinator *coordinator = &simulation->coordinator;
    uint32_t count = simulation->started;
    archive->context = &simulation->context;
    qd_enter(archive->context, 0);
    QD_ARCHIVE(archive, count);
    QD_ARCHIVE_SAVED(archive, coordinator);
    QD_ARCHIVE(archive, simulation->counts);
    QD_ARCHIVE(archive, simulation->horizon);
    QD_ARCHIVE(archive, simulation->born);
    QD_ARCHIVE(archive, simulation->opening.called);
    QD_ARCHIVE(archive, simulation->opening.first_newborn);
    QD_ARCHIVE(archive, simulation->opening.ordered);
    QD_ARCHIVE_VECTOR(archive, &simulation->opening.newborn);
    archive_structure(archive, simulation, count);
    qd_visit visit = qd_begin_visit(simulation, fmax(coordinator->now, simulation->context.now));
    for (uint32_t number = 0; number < count && !archive->has_failed; number++) {
        qd_enter(archive->context, number);
        archive_atomic(archive, simulation, number);
        if (archive->has_failed)
            qd_fail(&archive->error, archive->error.status, "%s: %s",
                    qd_name_of(simulation, number).text, archive->error.message);
    }
    qd_end_visit(simulation, visit);
    qd_archive_retention(archive, simulation);
    if (qd_extension_of(simulation))
        qd_extension_of(simulation)->archive(simulation, archive);
    if (simulation->posts)
        qd_inbox_archive(&simulation->inbox, archive);
    /* Unlike discrete atomics, those of continuous systems notice their order on the agenda. */
    if (coordinator->populations.count > 1) {
        QD_ARCHIVE(archive, simulation->population.first_id);
        qd_coordinator_archive(coordinator, archive);
    }
    qd_enter(archive->context, 0);
    archive->context = outer;
}

uint64_t qd_model_hash(const qd_model *model) {
    assert(model->is_sealed);
    uint64_t hash = XXH3_64bits_withSeed(
        model->row_starts, (model->row_count + 1) * sizeof(uint32_t), model->contents_hash);
    hash = XXH3_64bits_withSeed(model->routes,
                                model->row_starts[model->row_count] * sizeof(qd_route), hash);
    for (size_t i = 0; i < model->groups.count; i++) {
        const qd_group *group = &model->groups.items[i];
        const qd_kind *kind = &model->kinds.items[group->kind];
        uint64_t facts[] = {group->count,       group->parent,         group->role,
                            group->kind,        kind->type.state_size, kind->inputs.count,
                            kind->outputs.count};
        hash = XXH3_64bits_withSeed(facts, sizeof facts, qd_hash_text(hash, group->name));
        for (uint32_t k = 0; k < kind->outputs.run_count; k++) {
            const qd_port *port = &kind->outputs.runs[k].port;
            hash = qd_hash_mix(hash, port->size);
            if (port->delay > 0)
                hash = XXH3_64bits_withSeed(&port->delay, sizeof port->delay, hash);
        }
    }
    return hash;
}

static void archive_header(qd_archive *archive, const qd_model *model, header *head) {
    uint64_t hash = qd_model_hash(model);
    qd_archive_expect(archive, &hash, sizeof hash, "it is of another model");
    QD_ARCHIVE(archive, *head);
}

qd_status qd_simulation_save(qd_simulation *simulation, void **bytes, size_t *size,
                             qd_error *error) {
    QD_TRY(qd_check_between_cycles(simulation, __func__, error));
    if (!bytes || !size)
        return qd_fail(error, QD_REFUSED, "qd_simulation_save needs a place for its result");
    const qd_settings *settings = &simulation->settings;
    header head = {settings->seed, settings->start, settings->stop,
                   settings->rtol, settings->atol,  ""};
    (void)snprintf(head.method, sizeof head.method, "%s", settings->method);
    qd_archive archive = qd_archive_to_save(FORMAT);
    archive_header(&archive, simulation->model, &head);
    qd_archive_simulation(&archive, simulation);
    if (!qd_archive_end(&archive)) {
        free(archive.written.items);
        return qd_fail(error, archive.error.status, "cannot save the run: %s",
                       archive.error.message);
    }
    *bytes = archive.written.items;
    *size = archive.written.count;
    return QD_OK;
}

qd_simulation *qd_simulation_restore(const qd_model *model, const qd_settings *settings,
                                     const void *bytes, size_t size, qd_error *error) {
    if (qd_check_sealed(model, error) != QD_OK)
        return NULL;
    header head = {0};
    qd_archive archive = qd_archive_to_restore(FORMAT, bytes, size);
    archive_header(&archive, model, &head);
    qd_settings saved = {head.method,
                         head.rtol,
                         head.atol,
                         head.start,
                         head.stop,
                         .seed = head.seed,
                         .threads = (settings ? settings : &model->settings)->threads};
    qd_simulation *simulation = NULL;
    if (!archive.has_failed) {
        if (!(simulation = qd_simulation_allocate(model, &saved, NULL, error)))
            return NULL;
        qd_archive_simulation(&archive, simulation);
    }
    if (qd_archive_end(&archive))
        return simulation;
    qd_fail(error, archive.error.status, "cannot restore the run: %s", archive.error.message);
    qd_simulation_free(simulation);
    return NULL;
}
