#include "devs/archive.h"

#include "devs/simulation.h"

#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define FORMAT "qdevs run 1"

/* What the bytes start with. They end with a hash of all that precedes it. */
typedef struct header {
    char format[16];
    uint64_t model, seed;
    double start, stop, rtol, atol;
    char method[32];
} header;

void qd_archive_fail(qd_archive *archive, qd_status status, const char *why) {
    const qd_context *context = archive->context;
    if (!archive->has_failed)
        qd_fail(&archive->error, status, "cannot %s %s: %s",
                archive->is_restoring ? "restore" : "save",
                qd_name_of(context->simulation, context->number).text, why);
    archive->has_failed = true;
}

bool qd_is_restoring(const qd_archive *archive) {
    return archive->is_restoring;
}

static bool has_unread(qd_archive *archive, size_t count, size_t size) {
    if (size > 0 && count > (size_t)(archive->end - archive->unread) / size)
        qd_archive_fail(archive, QD_REFUSED, "it reads more than was saved");
    return !archive->has_failed;
}

void qd_archive_bytes(qd_archive *archive, void *bytes, size_t size) {
    if (size == 0)
        return;
    if (archive->is_restoring && has_unread(archive, size, 1)) {
        memcpy(bytes, archive->unread, size);
        archive->unread += size;
    } else if (archive->is_restoring) {
        memset(bytes, 0, size);
    } else if (QD_RESERVE(&archive->written, archive->written.count + size)) {
        memcpy(archive->written.items + archive->written.count, bytes, size);
        archive->written.count += size;
    } else {
        qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
    }
}

void qd_archive_array(qd_archive *archive, void *items, size_t *count, size_t size) {
    void *block = NULL;
    QD_ARCHIVE(archive, *count);
    if (archive->is_restoring) {
        if (has_unread(archive, *count, size) && *count > 0 && !(block = malloc(*count * size + 1)))
            qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
        *count = block ? *count : 0;
        memcpy(items, &block, sizeof block);
    }
    memcpy(&block, items, sizeof block);
    if (block)
        qd_archive_bytes(archive, block, *count * size);
}

static void archive_structure(qd_archive *archive, qd_simulation *simulation, uint32_t count) {
    qd_changes *structure = &simulation->structure;
    bool has_changed = structure->lives != NULL;
    QD_ARCHIVE(archive, has_changed);
    if (!has_changed)
        return;
    if (archive->is_restoring) {
        if (!qd_structure_reserve(simulation, count)) {
            qd_archive_fail(archive, QD_NO_MEMORY, "out of memory");
            return;
        }
        free(structure->links.items);
    }
    qd_archive_bytes(archive, structure->lives, count * sizeof *structure->lives);
    qd_archive_bytes(archive, structure->vacancies,
                     simulation->model->groups.count * sizeof *structure->vacancies);
    qd_archive_array(archive, &structure->rows.items, &structure->rows.count, sizeof(uint32_t));
    qd_archive_array(archive, &structure->links.items, &structure->links.count, sizeof(qd_link));
    QD_ARCHIVE(archive, structure->vacant_link);
    if (archive->is_restoring) {
        structure->rows.capacity = structure->rows.count;
        structure->links.capacity = structure->links.count;
    }
}

static void archive_state(qd_archive *archive, const qd_kind *kind, void *state) {
    if (kind->read_variable)
        qd_archive_fail(archive, QD_REFUSED, "it is a continuous system");
    else if (kind->type.archive)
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
    qd_context *outer = archive->context;
    qd_coordinator *coordinator = &simulation->coordinator;
    uint32_t count = simulation->started;
    archive->context = &simulation->context;
    qd_enter(archive->context, 0);
    QD_ARCHIVE(archive, count);
    QD_ARCHIVE(archive, coordinator->now);
    QD_ARCHIVE(archive, coordinator->cycles);
    QD_ARCHIVE(archive, coordinator->halted);
    QD_ARCHIVE(archive, simulation->counts);
    archive_structure(archive, simulation, count);
    for (uint32_t number = 0; number < count && !archive->has_failed; number++) {
        qd_enter(archive->context, number);
        archive_atomic(archive, simulation, number);
    }
    qd_enter(archive->context, 0);
    archive->context = outer;
}

uint64_t qd_model_hash(const qd_model *model) {
    uint64_t hash = XXH64(model->row_starts, (model->row_count + 1) * sizeof(uint32_t), 0);
    hash = XXH64(model->routes, model->row_starts[model->row_count] * sizeof(qd_route), hash);
    for (size_t i = 0; i < model->groups.count; i++) {
        const qd_group *group = &model->groups.items[i];
        const qd_kind *kind = &model->kinds.items[group->kind];
        uint64_t facts[] = {group->count,       group->parent,         group->role,
                            group->kind,        kind->type.state_size, kind->inputs.count,
                            kind->outputs.count};
        hash = XXH64(facts, sizeof facts, qd_hash_text(hash, group->name));
        for (uint32_t k = 0; k < kind->outputs.run_count; k++)
            hash = qd_hash_mix(hash, kind->outputs.runs[k].port.size);
    }
    return hash;
}

qd_status qd_simulation_save(qd_simulation *simulation, void **bytes, size_t *size,
                             qd_error *error) {
    QD_TRY(qd_check_between_cycles(simulation, __func__, error));
    if (!bytes || !size)
        return qd_fail(error, QD_REFUSED, "qd_simulation_save needs a place for its result");
    const qd_settings *settings = &simulation->settings;
    header head = {FORMAT,         qd_model_hash(simulation->model),
                   settings->seed, settings->start,
                   settings->stop, settings->rtol,
                   settings->atol, ""};
    (void)snprintf(head.method, sizeof head.method, "%s", settings->method);
    qd_archive archive = {.context = &simulation->context};
    qd_enter(archive.context, 0);
    QD_ARCHIVE(&archive, head);
    qd_archive_simulation(&archive, simulation);
    uint64_t hash = archive.has_failed ? 0 : XXH64(archive.written.items, archive.written.count, 0);
    QD_ARCHIVE(&archive, hash);
    if (archive.has_failed) {
        free(archive.written.items);
        return qd_fail(error, archive.error.status, "%s", archive.error.message);
    }
    *bytes = archive.written.items;
    *size = archive.written.count;
    return QD_OK;
}

static qd_status read_header(const qd_model *model, const char *bytes, size_t size, header *head,
                             qd_error *error) {
    uint64_t hash = 0;
    QD_TRY(qd_check_sealed(model, error));
    if (!bytes || size < sizeof *head + sizeof hash || memcmp(bytes, FORMAT, sizeof FORMAT) != 0)
        return qd_fail(error, QD_REFUSED, "these bytes are no run that this version has saved");
    memcpy(head, bytes, sizeof *head);
    memcpy(&hash, bytes + size - sizeof hash, sizeof hash);
    if (hash != XXH64(bytes, size - sizeof hash, 0))
        return qd_fail(error, QD_REFUSED, "the saved run is damaged or cut short");
    if (head->model != qd_model_hash(model))
        return qd_fail(error, QD_REFUSED, "the saved run is of another model than %s",
                       model->groups.items[0].name);
    return QD_OK;
}

qd_simulation *qd_simulation_restore(const qd_model *model, const qd_settings *settings,
                                     const void *bytes, size_t size, qd_error *error) {
    header head = {0};
    if (read_header(model, bytes, size, &head, error) != QD_OK)
        return NULL;
    qd_settings saved = {head.method,
                         head.rtol,
                         head.atol,
                         head.start,
                         head.stop,
                         .seed = head.seed,
                         .threads = (settings ? settings : &model->settings)->threads};
    qd_simulation *simulation = qd_simulation_allocate(model, &saved, NULL, error);
    if (!simulation)
        return NULL;
    qd_archive archive = {.context = &simulation->context,
                          .is_restoring = true,
                          .unread = (const char *)bytes + sizeof head,
                          .end = (const char *)bytes + size - sizeof(uint64_t)};
    qd_archive_simulation(&archive, simulation);
    if (archive.unread != archive.end)
        qd_archive_fail(&archive, QD_REFUSED, "its archive functions read less than they saved");
    if (!archive.has_failed)
        return simulation;
    qd_fail(error, archive.error.status, "%s", archive.error.message);
    qd_simulation_free(simulation);
    return NULL;
}
