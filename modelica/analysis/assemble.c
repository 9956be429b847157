/* Gives each quantity its slot, and the system its tables. */
#include "analysis/assemble.h"

#include "system/finish.h"

#include <stdio.h>

static qd_slot number_kind(qd_assembly *assembly, qd_variation kind, qd_slot next) {
    const qd_dae *model = assembly->model;
    for (uint32_t i = 0; i < qd_quantity_count(model); i++)
        if (qd_quantity_at(model, i)->is_live && qd_quantity_at(model, i)->kind == kind &&
            assembly->slots[i] == QD_NONE)
            assembly->slots[i] = next++;
    return next;
}

static qd_slot number_loops(qd_assembly *assembly, qd_slot next) {
    const qd_statements *tasks = &assembly->model->tasks;
    for (size_t i = 0; i < tasks->count; i++)
        if (tasks->items[i].role == QD_ALGEBRAIC && tasks->items[i].section != QD_NONE)
            assembly->slots[tasks->items[i].target] = next++;
    return next;
}

static void number_slots(qd_assembly *assembly) {
    const qd_dae *model = assembly->model;
    qd_system *system = &assembly->made->system;
    memset(assembly->slots, 0xFF, qd_quantity_count(model) * sizeof *assembly->slots);
    system->state_count = number_kind(assembly, QD_KIND_STATE, 0);
    system->leaves_end = number_kind(assembly, QD_KIND_INPUT, system->state_count);
    system->continuous_end =
        number_kind(assembly, QD_KIND_ALGEBRAIC, number_loops(assembly, system->leaves_end));
    system->discrete_end = number_kind(assembly, QD_KIND_DISCRETE, system->continuous_end);
    system->slot_count = number_kind(assembly, QD_KIND_PARAMETER, system->discrete_end);
    system->impulse_gain =
        model->impulse_gain == QD_NONE ? QD_NONE : assembly->slots[model->impulse_gain];
    system->initial = assembly->slots[model->initial];
    system->terminal = assembly->slots[model->terminal];
}

static size_t count_live(const qd_dae *model, qd_origin origin) {
    size_t count = 0;
    for (uint32_t i = model->scalar_count; i < qd_quantity_count(model); i++)
        count += qd_quantity_at(model, i)->is_live && qd_quantity_at(model, i)->origin == origin;
    return count;
}

static qd_status list_memories_clocks_and_delays(qd_assembly *assembly) {
    const qd_dae *model = assembly->model;
    const uint32_t *slots = assembly->slots;
    qd_system *system = &assembly->made->system;
    qd_memory *memories = QD_NEW(assembly->arena, qd_memory, count_live(model, QD_REMEMBERED));
    qd_clock *clocks = QD_NEW(assembly->arena, qd_clock, count_live(model, QD_SAMPLED));
    qd_delay *delays = QD_NEW(assembly->arena, qd_delay, count_live(model, QD_DELAYED));
    QD_TRY(qd_assembly_check(assembly));
    for (uint32_t i = model->scalar_count; i < qd_quantity_count(model); i++) {
        const qd_quantity *it = qd_quantity_at(model, i);
        if (it->is_live && it->origin == QD_REMEMBERED)
            memories[system->memory_count++] = (qd_memory){slots[it->partner], slots[i]};
        if (!it->is_live || (it->origin != QD_SAMPLED && it->origin != QD_DELAYED))
            continue;
        qd_slot first = slots[qd_argument_of(model, it->definition, 0)];
        qd_slot second = slots[qd_argument_of(model, it->definition, 1)];
        uint32_t place = qd_assemble_place(assembly, it->place);
        if (it->origin == QD_SAMPLED)
            clocks[system->clock_count++] = (qd_clock){slots[i], first, second, place};
        else
            delays[system->delay_count++] =
                (qd_delay){slots[i], first, second, slots[qd_argument_of(model, it->definition, 2)],
                           .place = place};
    }
    system->memories = memories;
    system->clocks = clocks;
    system->delays = delays;
    return QD_OK;
}

static qd_status list_input_rates(qd_assembly *assembly) {
    const qd_dae *model = assembly->model;
    qd_system *system = &assembly->made->system;
    qd_input_rate *rates = QD_NEW(assembly->arena, qd_input_rate, count_live(model, QD_SLOPE));
    QD_TRY(qd_assembly_check(assembly));
    for (uint32_t i = model->scalar_count; i < qd_quantity_count(model); i++) {
        const qd_quantity *it = qd_quantity_at(model, i);
        if (it->is_live && it->origin == QD_SLOPE)
            rates[system->input_rate_count++] = (qd_input_rate){
                assembly->slots[*qd_formula_operands(model->formulas, it->definition)],
                assembly->slots[i]};
    }
    system->input_rates = rates;
    return QD_OK;
}

static qd_status list_proxies(qd_assembly *assembly) {
    const qd_dae *model = assembly->model;
    qd_system *system = &assembly->made->system;
    qd_proxy *proxies = QD_NEW(assembly->arena, qd_proxy, model->proxies.count);
    QD_TRY(qd_assembly_check(assembly));
    for (size_t i = 0; i < model->proxies.count; i++) {
        qd_proxy it = model->proxies.items[i];
        if (assembly->slots[it.variable] != QD_NONE)
            proxies[system->proxy_count++] =
                (qd_proxy){assembly->slots[it.state], assembly->slots[it.variable]};
    }
    system->proxies = proxies;
    return QD_OK;
}

static qd_status bind_variables(qd_assembly *assembly) {
    const qd_flat *flat = assembly->model->flat;
    qd_variable *variables = QD_NEW(assembly->arena, qd_variable, flat->variables.count);
    const qd_binding **bindings =
        QD_NEW(assembly->arena, const qd_binding *, flat->variables.count);
    for (size_t v = 0; v < flat->variables.count; v++) {
        const qd_declared *declared = &flat->variables.items[v];
        qd_binding *elements = QD_NEW(assembly->arena, qd_binding, declared->variable.size);
        QD_TRY(qd_assembly_check(assembly));
        for (uint32_t i = 0; i < declared->variable.size; i++) {
            qd_alias alias = qd_alias_of(assembly->model, declared->first + i);
            elements[i] = (qd_binding){assembly->slots[alias.scalar] & INT32_MAX, alias.negated};
        }
        variables[v] = declared->variable;
        bindings[v] = elements;
    }
    qd_system *system = &assembly->made->system;
    system->variables = variables;
    system->bindings = bindings;
    system->variable_count = (uint32_t)flat->variables.count;
    return QD_OK;
}

/* The plan takes them, and leaves the flat model the operands to free. */
static void take_patterns(qd_dae *model, qd_plan *plan) {
    qd_formulas *all = model->formulas, left = {.operands = all->operands};
    all->operands = plan->formulas.operands;
    plan->formulas = *all;
    *all = left;
}

qd_status qd_assemble(qd_dae *model, qd_modelica_system *made) {
    qd_flat *flat = model->flat;
    qd_system *system = &made->system;
    qd_assembly assembly = {.model = model,
                            .made = made,
                            .arena = &system->arena,
                            .slots = QD_NEW(&model->scratch, uint32_t, qd_quantity_count(model)),
                            .places =
                                QD_NEW(&system->arena, const char *, flat->sources.lines.count),
                            .last_place = QD_NONE};
    QD_TRY(qd_assembly_check(&assembly));
    number_slots(&assembly);
    QD_TRY(list_memories_clocks_and_delays(&assembly));
    QD_TRY(list_input_rates(&assembly));
    QD_TRY(list_proxies(&assembly));
    QD_TRY(bind_variables(&assembly));
    QD_TRY(qd_assemble_plan(&assembly));
    qd_arena_free(&model->by_scalar);
    QD_TRY(qd_assemble_nodes(&assembly));
    take_patterns(model, &made->plan);

    system->name = flat->name;
    system->hash = flat->hash;
    system->experiment = flat->experiment;
    const char *file = flat->place ? qd_position_of(&flat->sources, flat->place).file : NULL;
    system->file = file ? qd_arena_text(&system->arena, file, strlen(file)) : NULL;
    if (made->externals.callees.count > 0 && !qd_declare_side_effects(system))
        return qd_out_of_memory(model->error);
    if (!qd_system_finish(system, &system->arena))
        return qd_out_of_memory(model->error);
    system->places = assembly.places;
    system->messages = qd_arena_copy(&system->arena, flat->messages.items, flat->messages.count,
                                     sizeof(const char *));
    made->message_count = (uint32_t)flat->messages.count;
    made->place_count = (uint32_t)flat->sources.lines.count;
    made->strings = flat->arena;
    flat->arena = (qd_arena){0};
    return qd_assembly_check(&assembly);
}
