#include "import/start.h"

#include "base/spelling.h"
#include "import/cosimulation.h"
#include "import/exchange.h"
#include "import/functions.h"
#include "import/program.h"

#include <math.h>
#include <string.h>

/* ---- Assignments ---- */

static qd_status refuse_name(const qd_fmu *fmu, const char *name, qd_error *error) {
    qd_spelling spelling = qd_spelling_of(name);
    for (uint32_t v = 0; v < fmu->system.variable_count; v++)
        qd_consider_spelling(&spelling, fmu->system.variables[v].name);
    return qd_fail(error, QD_REFUSED, "%s has no numeric variable %s to set%s", fmu->path, name,
                   qd_spelling_hint(&spelling).text);
}

static bool was_loaded_with(const qd_fmu *fmu, qd_assignment assignment) {
    for (size_t i = fmu->assignment_count; i-- > 0;)
        if (strcmp(fmu->assignments[i].name, assignment.name) == 0)
            return fmu->assignments[i].value == assignment.value;
    return false;
}

qd_status qd_check_fmu_assignment(const qd_fmu *fmu, qd_assignment assignment, bool is_loading,
                                  qd_error *error) {
    qd_elements found;
    if (!assignment.name || !qd_find_elements(&fmu->system, assignment.name, &found))
        return refuse_name(fmu, assignment.name ? assignment.name : "without a name", error);
    const qd_fmu_signal *signal = fmu->layout.signals[found.variable];
    if (!signal->has_start && !signal->is_input)
        return qd_fail(error, QD_REFUSED, "%s: %s cannot be set: the FMU computes or fixes it",
                       fmu->path, assignment.name);
    if (signal->variable->is_structural && !is_loading && !was_loaded_with(fmu, assignment))
        return qd_fail(error, QD_REFUSED, "%s: %s is structural, so it is set as the FMU is loaded",
                       fmu->path, assignment.name);
    if (!qd_fmi_type_holds(signal->variable->type, assignment.value))
        return qd_fail(error, QD_REFUSED, "%s: %s is of type %s, and cannot be %g", fmu->path,
                       assignment.name, qd_fmi_type_name(signal->variable->type), assignment.value);
    return QD_OK;
}

static void assign(const qd_system *system, const qd_assignment *assignments, size_t count,
                   double *given) {
    qd_elements found;
    for (size_t i = 0; i < count && qd_find_elements(system, assignments[i].name, &found); i++)
        for (uint32_t k = found.first; k < found.first + found.count; k++)
            given[system->bindings[found.variable][k].slot] = assignments[i].value;
}

/* Writes to run->known what the FMU is to be given, and NaN elsewhere. */
static void gather_starts(qd_fmu_run *run, const qd_settings *settings, const double *values) {
    const qd_system *system = &run->fmu->system;
    for (qd_slot slot = 0; slot < system->slot_count; slot++)
        run->known[slot] = NAN;
    assign(system, run->fmu->assignments, run->fmu->assignment_count, run->known);
    assign(system, settings->assignments, settings->assignment_count, run->known);
    const qd_fmu_group_id inputs[] = {QD_FMU_INPUTS, QD_FMU_DISCRETE_INPUTS};
    for (size_t i = 0; i < QD_COUNT(inputs); i++) {
        const qd_fmu_group *group = &run->fmu->layout.groups[inputs[i]];
        for (qd_slot slot = group->first; slot < group->first + group->size; slot++)
            run->known[slot] = isnan(values[slot]) ? run->known[slot] : values[slot];
    }
}

/* An array is set as a whole, so the FMU is asked for the elements that are not given. */
static bool set_signal(qd_fmu_run *run, const qd_fmu_signal *signal, double *room) {
    double *given = run->known + signal->first;
    uint32_t count = 0;
    for (uint32_t k = 0; k < signal->size; k++)
        count += isnan(given[k]) ? 0 : 1;
    qd_fmu_batch batch = {signal->variable->type, &signal->variable->reference, 1, signal->size};
    if (count == 0)
        return true;
    if (count < signal->size && !qd_fmu_get(&run->instance, &batch, room))
        return false;
    for (uint32_t k = 0; k < signal->size; k++) {
        room[k] = isnan(given[k]) ? room[k] : given[k];
        given[k] = NAN;
    }
    return qd_fmu_set(&run->instance, &batch, room);
}

/* The modes in which a variable is first set. */
typedef enum phase {
    CONFIGURATION,
    INSTANTIATED,
    INITIALIZATION,
} phase;

static bool set_starts(qd_fmu_run *run, phase now, double *room) {
    for (size_t i = 0; now == INSTANTIATED && i < run->fmu->text_count; i++)
        if (!qd_fmu_set_text(&run->instance, run->fmu->texts[i]))
            return false;
    for (uint32_t v = 0; v < run->fmu->system.variable_count; v++) {
        const qd_fmu_signal *it = run->fmu->layout.signals[v];
        phase own = it->variable->is_structural ? CONFIGURATION
                    : it->is_input              ? INITIALIZATION
                                                : INSTANTIATED;
        if (own == now && !set_signal(run, it, room))
            return false;
    }
    return true;
}

/* ---- Initialization ---- */

static bool configure(qd_fmu_run *run, double *room) {
    const char *what = "take its structural parameters";
    qd_fmu_instance *instance = &run->instance;
    return !instance->binary->third.enter_configuration || run->fmu->assignment_count == 0 ||
           (QD_FMU_CALL(instance, what, third.enter_configuration) &&
            set_starts(run, CONFIGURATION, room) &&
            QD_FMU_CALL(instance, what, third.exit_configuration));
}

static bool initialize(qd_fmu_run *run, const qd_settings *settings, double *values,
                       double *nominals) {
    const qd_fmu *fmu = run->fmu;
    qd_fmu_instance *instance = &run->instance;
    gather_starts(run, settings, values);
    instance->is_initialized =
        qd_fmu_instantiate(instance) && configure(run, values) &&
        set_starts(run, INSTANTIATED, values) &&
        qd_fmu_enter_initialization(instance, settings->start, settings->rtol) &&
        set_starts(run, INITIALIZATION, values) &&
        QD_FMU_CALL(instance, "initialize", exit_initialization);
    memset(values, 0, fmu->system.slot_count * sizeof *values);
    for (qd_slot leaf = 0; leaf < fmu->system.leaves_end; leaf++)
        nominals[leaf] = 1;
    if (!instance->is_initialized || !qd_fmu_read(run, QD_FMU_INPUTS, values) ||
        !qd_fmu_read(run, QD_FMU_DISCRETE_INPUTS, values) ||
        !(run->functions ? qd_exchange_start(run, values, nominals) : qd_cosimulation_start(run)))
        return false;
    const qd_fmu_group *discretes = &fmu->layout.groups[QD_FMU_DISCRETES];
    memcpy(values + discretes->first, run->known + discretes->first,
           discretes->size * sizeof *values);
    values[fmu->layout.next_time] = qd_fmu_next_time(run);
    memcpy(run->known, values, fmu->system.slot_count * sizeof *values);
    return qd_fmu_read(run, QD_FMU_PARAMETERS, values);
}

static bool reads(const qd_system *system, uint32_t node, qd_slot leaf) {
    for (uint32_t k = 0; k < qd_shape_of(system, node)->leaves_end; k++)
        if (qd_operands_of(system, node)[k] == leaf)
            return true;
    return false;
}

/* A quantized state hears only of what it is declared to read, so a wrong list would give a wrong
 * result. Each leaf is moved in turn. What the FMU's own solvers leave over must not count. */
static qd_status test_dependencies(qd_fmu_run *run, const double *nominals, qd_error *error) {
    const double shift = 1e-4, noise = 1e-7;
    const qd_system *system = &run->fmu->system;
    double *leaves = run->point, *first = run->new_states;
    memcpy(leaves, run->known, system->leaves_end * sizeof *leaves);
    memcpy(first, qd_fmu_evaluate(run, QD_FMU_DERIVATIVE, run->now, leaves),
           system->state_count * sizeof *first);
    for (qd_slot leaf = 0; leaf < system->leaves_end; leaf++) {
        leaves[leaf] += shift * fmax(fabs(leaves[leaf]), nominals[leaf]);
        const double *rates = qd_fmu_evaluate(run, QD_FMU_DERIVATIVE, run->now, leaves);
        leaves[leaf] = run->known[leaf];
        for (qd_slot row = 0; row < system->state_count; row++)
            if (fabs(rates[row] - first[row]) >
                    noise * (fabs(first[row]) + nominals[row] / run->rows.duration) &&
                !reads(system, row, leaf))
                return qd_fail(error, QD_REFUSED,
                               "%s: der(%s) depends on %s, which the FMU does not declare; a "
                               "classic method such as cvode-bdf needs no declarations",
                               run->fmu->path, qd_slot_name(system, row).text,
                               qd_slot_name(system, leaf).text);
    }
    return QD_OK;
}

/* NULL if memory is out. An instance in a DEVS model may start after the run. */
static qd_fmu_run *make_run(const qd_fmu *fmu, const qd_settings *settings, double start) {
    const qd_system *system = &fmu->system;
    qd_arena arena = {0};
    qd_fmu_run *run = QD_NEW(&arena, qd_fmu_run, 1);
    if (!run)
        return NULL;
    run->fmu = fmu;
    run->arena = arena;
    run->instance.binary = &fmu->binary;
    run->instance.buffer = QD_NEW(&run->arena, double, system->slot_count);
    run->known = QD_NEW(&run->arena, double, system->slot_count);
    run->new_states = QD_NEW(&run->arena, double, system->state_count + 1);
    run->point = QD_NEW(&run->arena, double, system->leaves_end + 1);
    run->settings = *settings;
    run->settings.start = start;
    run->rows = qd_grid_make(&run->settings);
    run->time = settings->start;
    run->now = settings->start - start;
    if (fmu->binary.interface == QD_MODEL_EXCHANGE)
        qd_fmu_make_functions(run);
    return run;
}

qd_status qd_fmu_initialize(const qd_system *system, const qd_program *program,
                            const qd_settings *settings, const qd_frame *frame, double *nominals,
                            qd_error *error) {
    const qd_fmu *fmu = (const qd_fmu *)system;
    for (size_t i = 0; i < settings->assignment_count; i++)
        QD_TRY(qd_check_fmu_assignment(fmu, settings->assignments[i], false, error));
    qd_fmu_release(program, frame);
    qd_fmu_run *run = *qd_fmu_run_in(frame) = make_run(fmu, settings, frame->start);
    if (!run)
        return qd_out_of_memory(error);
    if (atomic_fetch_add(fmu->instance_count, 1) > 0 && fmu->capabilities.is_once_a_process)
        return qd_fail(error, QD_REFUSED,
                       "%s allows one instance at a time; load it again for each further one",
                       fmu->path);
    if (run->arena.exhausted)
        return qd_out_of_memory(error);
    if (!initialize(run, settings, frame->values, nominals))
        return qd_fail(error, QD_REFUSED, "%s: %s", fmu->path, run->instance.failure);
    bool quantizes = ((const qd_listed_program *)program)->request.rate_degree >= 0;
    return quantizes && fmu->layout.is_sparse ? test_dependencies(run, nominals, error) : QD_OK;
}
