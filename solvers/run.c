/* The run of a system: a plant for each of its independent parts, on one timeline. */
#include "hybrid/probe.h"
#include "hybrid/selection.h"
#include "hybrid/split.h"
#include "hybrid/timeline.h"
#include "methods.h"

typedef struct run run;

typedef struct part_run {
    qd_island island;
    qd_coordinator coordinator;
    qd_plant plant;
    qd_probe *probe;
    const run *whole;
    qd_tap *taps;
    uint32_t tap_count;
    qd_status status; /* of its setting up */
} part_run;

struct run {
    qd_timeline timeline;
    qd_arena arena;
    qd_split split;
    const qd_method *method;
    part_run *parts;
};

static qd_status start_part(part_run *part) {
    const run *whole = part->whole;
    const qd_system *system = qd_split_part(&whole->split, (uint32_t)(part - whole->parts));
    QD_TRY(qd_method_start(whole->method, &part->plant, system, &whole->timeline.settings,
                           &part->coordinator));
    return qd_probe_start(&part->plant, part->taps, part->tap_count, &part->island.recorder,
                          &part->probe);
}

static void free_part(part_run *part) {
    qd_coordinator_free(&part->coordinator);
    qd_plant_free(&part->plant);
    part->coordinator = (qd_coordinator){0};
}

static bool sample_part(qd_island *island, double t, double *row) {
    return qd_probe_sample(((part_run *)island)->probe, t, row);
}

static void count_part(const qd_island *island, qd_summary *summary) {
    qd_plant_count(&((const part_run *)island)->plant, summary);
}

static qd_status rewind_part(qd_island *island) {
    island->recorder = (qd_recorder){0};
    free_part((part_run *)island);
    return start_part((part_run *)island);
}

static void archive_part(qd_island *island, qd_archive *archive) {
    part_run *part = (part_run *)island;
    qd_plant_archive(&part->plant, archive);
    qd_coordinator_archive(&part->coordinator, archive);
}

/* Counts each part's taps or, once they have room, lists them. */
static void share_columns(run *self) {
    const qd_split *split = &self->split;
    const qd_layout *layout = &self->timeline.layout;
    uint32_t column = 0;
    for (size_t i = 0; i < layout->selection_count; i++) {
        const qd_selection *selection = &layout->selections[i];
        const qd_binding *bindings =
            split->whole->bindings[selection->variable - split->whole->variables];
        for (uint32_t k = 0; k < selection->count; k++, column++) {
            qd_binding binding = bindings[qd_selected_element(selection, k)];
            part_run *part = &self->parts[split->count > 1 ? split->part_of[binding.slot] : 0];
            if (split->count > 1)
                binding.slot = split->slot_in_part[binding.slot] & INT32_MAX;
            if (part->taps)
                part->taps[part->tap_count] = (qd_tap){binding, column};
            part->tap_count++;
        }
    }
}

static qd_status make_parts(run *self) {
    static const qd_island_type type = {sample_part, count_part, rewind_part, archive_part};
    uint32_t count = self->split.count;
    qd_island **islands = QD_NEW(&self->arena, qd_island *, count);
    self->parts = QD_NEW(&self->arena, part_run, count);
    if (self->arena.exhausted)
        return qd_out_of_memory(&self->timeline.error);
    share_columns(self);
    for (uint32_t i = 0; i < count; i++) {
        part_run *part = &self->parts[i];
        *part = (part_run){.island = {.type = &type, .coordinator = &part->coordinator},
                           .whole = self,
                           .taps = QD_NEW(&self->arena, qd_tap, part->tap_count)};
        islands[i] = &part->island;
    }
    if (self->arena.exhausted)
        return qd_out_of_memory(&self->timeline.error);
    share_columns(self);
    qd_timeline_adopt(&self->timeline, islands, count);
    return QD_OK;
}

static void start_numbered_part(void *context, size_t index, unsigned worker) {
    (void)worker;
    part_run *part = &((run *)context)->parts[index];
    part->status = start_part(part);
}

static qd_status set_up(run *self, const qd_system *system) {
    qd_timeline *timeline = &self->timeline;
    QD_TRY(qd_method_find(timeline->settings.method, &self->method, &timeline->error));
    self->split = (qd_split){.whole = system, .count = 1};
    if (qd_method_splits(self->method, system) && !timeline->settings.inputs)
        qd_split_system(&self->split, system, &self->arena);
    QD_TRY(make_parts(self));
    if (self->split.count > 1)
        QD_TRY(qd_split_initialize(&self->split, &timeline->settings,
                                   qd_method_request(self->method, system, &timeline->settings),
                                   &self->arena, &timeline->error));
    qd_workers_run(timeline->workers, self->split.count, start_numbered_part, self);
    for (const part_run *part = self->parts; part < self->parts + self->split.count; part++)
        if (part->status != QD_OK)
            return qd_fail(&timeline->error, part->status, "%s", part->coordinator.error.message);
    return QD_OK;
}

qd_status qd_run(const qd_system *system, const qd_settings *settings, const qd_recorder *recorder,
                 qd_summary *summary, qd_error *error) {
    if (!system)
        return qd_fail(error, QD_REFUSED, "qd_run needs a system");
    run self = {0};
    qd_settings defaults = qd_default_settings(system);
    if (system->maker->run)
        return system->maker->run(system, settings ? settings : &defaults, recorder, summary,
                                  error);
    qd_status status = qd_timeline_init(&self.timeline, settings ? settings : &defaults, recorder,
                                        (qd_layout){.model = system->name, .hash = system->hash},
                                        system->variables, system->variable_count);
    if (status == QD_OK)
        status = set_up(&self, system);
    if (status == QD_OK)
        status = qd_timeline_run(&self.timeline);
    qd_timeline_close(&self.timeline, status, summary, error);
    for (uint32_t i = 0; self.parts && i < self.split.count; i++)
        free_part(&self.parts[i]);
    qd_arena_free(&self.arena);
    return status;
}
