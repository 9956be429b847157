#include "import/load.h"

#include "import/completion.h"
#include "import/modifiers.h"
#include "import/program.h"
#include "import/start.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

typedef struct loaded_fmu {
    qd_fmu fmu;
    qd_program_list *programs;
    char hash[sizeof "0123456789abcdef"];
} loaded_fmu;

/* ---- The maker ---- */

static qd_status get_program(const qd_system *system, qd_request request,
                             const qd_program **program, qd_error *error) {
    return qd_find_or_make_program(((const loaded_fmu *)system)->programs, qd_make_fmu_program,
                                   system, request, program, error);
}

static qd_status attach(qd_instance *instance) {
    qd_fmu_run *run = *qd_fmu_run_in(&instance->frame);
    run->warning = &instance->warning;
    if (run->instance.warning[0])
        instance->warning = run->instance.warning;
    return run->fmu->capabilities.needs_completed_steps ? qd_completion_start(instance) : QD_OK;
}

static void destroy(qd_system *system) {
    loaded_fmu *self = (loaded_fmu *)system;
    qd_program_list_free(self->programs);
    qd_close_binary(&self->fmu.binary);
    qd_description_free(&self->fmu.description);
    qd_remove_temp_folder(&self->fmu.unpacked.folder);
}

static const qd_system_maker maker = {
    .program = get_program, .initialize = qd_fmu_initialize, .attach = attach, .destroy = destroy};

/* ---- Loading ---- */

static qd_status choose_interface(const qd_fmu *fmu, const char *wanted,
                                  qd_fmi_interface *interface, qd_error *error) {
    static const char *const names[] = {"ModelExchange", "CoSimulation"};
    for (*interface = QD_MODEL_EXCHANGE; *interface <= QD_CO_SIMULATION; ++*interface)
        if (fmu->description.interfaces[*interface].identifier &&
            (!wanted || strcasecmp(wanted, names[*interface]) == 0))
            return QD_OK;
    const qd_fmi_capabilities *has = fmu->description.interfaces;
    if (!has[0].identifier && !has[1].identifier)
        return qd_fail(error, QD_REFUSED, "%s is neither for model exchange nor for co-simulation",
                       fmu->path);
    return qd_fail(error, QD_REFUSED, "%s has no interface %s; it has %s%s%s", fmu->path, wanted,
                   has[0].identifier ? names[0] : "",
                   has[0].identifier && has[1].identifier ? " and " : "",
                   has[1].identifier ? names[1] : "");
}

static qd_status keep_arguments(loaded_fmu *self, const char *path,
                                const qd_modelica_options *options, qd_error *error) {
    qd_fmu *fmu = &self->fmu;
    qd_arena *arena = &fmu->system.arena;
    if (options->library_count > 0)
        return qd_fail(error, QD_REFUSED, "%s is a whole model: it takes no further files", path);
    qd_assignment *kept = QD_NEW(arena, qd_assignment, options->assignment_count);
    for (size_t i = 0; kept && i < options->assignment_count; i++) {
        const char *name = options->assignments[i].name ? options->assignments[i].name : "";
        kept[i] = options->assignments[i];
        kept[i].name = qd_arena_text(arena, name, strlen(name));
    }
    fmu->assignments = kept;
    fmu->assignment_count = options->assignment_count;
    fmu->path = qd_arena_text(arena, path, strlen(path));
    fmu->instance_count = QD_NEW(arena, atomic_uint, 1);
    self->programs = qd_program_list_new(&fmu->system);
    return arena->exhausted ? qd_out_of_memory(error) : QD_OK;
}

static qd_status describe_system(loaded_fmu *self, qd_fmi_interface interface, qd_error *error) {
    static const char *const messages[] = {"the FMU has ended the simulation"};
    qd_fmu *fmu = &self->fmu;
    qd_system *system = &fmu->system;
    (void)snprintf(self->hash, sizeof self->hash, "%016" PRIx64, fmu->unpacked.hash + interface);
    fmu->capabilities = fmu->description.interfaces[interface];
    system->name = fmu->description.name;
    system->hash = self->hash;
    system->experiment = fmu->description.experiment;
    system->initial = system->terminal = system->impulse_gain = QD_NONE;
    system->messages = messages;
    system->places = &fmu->path;
    system->has_side_effects = true;
    if (fmu->capabilities.is_once_a_process && !qd_declare_side_effects(system))
        return qd_out_of_memory(error);
    return QD_OK;
}

/* The binary comes last, so that no code of an FMU runs if it is refused for another cause. */
static qd_status load(loaded_fmu *self, const char *path, const qd_modelica_options *options,
                      qd_error *error) {
    qd_fmu *fmu = &self->fmu;
    qd_arena *arena = &fmu->system.arena;
    QD_TRY(keep_arguments(self, path, options, error));
    QD_TRY(qd_unpack_fmu(path, &fmu->unpacked, error));
    qd_fmu_source source = {fmu->path, fmu->unpacked.folder.name.text, &fmu->description, 0};
    qd_file_name file;
    (void)qd_join_names(&file, source.folder, "modelDescription.xml");
    QD_TRY(qd_read_description(file.text, path, arena, &fmu->description, error));
    QD_TRY(choose_interface(fmu, options->model, &source.interface, error));
    QD_TRY(describe_system(self, source.interface, error));
    QD_TRY(qd_lay_out_fmu(source, fmu->assignments, fmu->assignment_count, &fmu->system,
                          &fmu->layout, error));
    QD_TRY(qd_read_fmu_modifiers(fmu, options, error));
    for (size_t i = 0; i < fmu->assignment_count; i++)
        QD_TRY(qd_check_fmu_assignment(fmu, fmu->assignments[i], true, error));
    return qd_open_binary(source, arena, &fmu->binary, error);
}

qd_system *qd_fmu_load(const char *path, const qd_modelica_options *options, qd_error *error) {
    qd_arena arena = {0};
    loaded_fmu *self = QD_NEW(&arena, loaded_fmu, 1);
    if (!self) {
        qd_out_of_memory(error);
        return NULL;
    }
    qd_system *system = &self->fmu.system;
    *system = (qd_system){.maker = &maker, .arena = arena};
    if (load(self, path, options ? options : &(qd_modelica_options){0}, error) == QD_OK)
        return system;
    qd_system_free(system);
    return NULL;
}

bool qd_is_fmu_name(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".fmu") == 0;
}

bool qd_fmu_is_structural(const qd_system *system, const char *name) {
    qd_elements found;
    return system->maker == &maker && qd_find_elements(system, name, &found) &&
           ((const qd_fmu *)system)->layout.signals[found.variable]->variable->is_structural;
}
