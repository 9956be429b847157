/* The kernels and the initialization of a system made from C functions. */
#include "callbacks/callback_system.h"
#include "system/crossing.h"
#include "system/sampling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct callback_program {
    qd_listed_program listed;
    const qd_callback_system *made;
} callback_program;

static const qd_callback_system *owner_of(const qd_system *system) {
    return (const qd_callback_system *)system;
}

static double call(const qd_callback *callback, const qd_frame *frame, const qd_slot *operands,
                   double t) {
    const qd_recipe *recipe = &callback->recipe;
    double *x = frame->scratch;
    for (uint32_t k = 0; k < callback->argument_count; k++) {
        uint32_t position = callback->positions[k];
        x[k] = position == QD_NONE ? frame->start + t : frame->values[operands[position]];
    }
    if (recipe->function)
        return recipe->function(x, callback->data);
    if (recipe->result == 0)
        recipe->handler(x, x + recipe->read_count, callback->data);
    return x[recipe->read_count + recipe->result];
}

static void value(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands, double t,
                  double *results) {
    *results = call(kernel->context, frame, operands, t);
}

static double evaluate(const qd_callback_system *made, const qd_frame *frame, uint32_t node,
                       double t) {
    return call(&made->callbacks.items[made->system.nodes[node].shape], frame,
                qd_operands_of(&made->system, node), t);
}

static void evaluate_algebraics(const qd_callback_system *made, const qd_frame *frame, double t) {
    for (uint32_t node = made->system.state_count; node < made->system.first_action; node++)
        frame->values[made->system.nodes[node].target] = evaluate(made, frame, node, t);
}

static void all_rates(const qd_program *program, const qd_frame *frame, double t,
                      const double *states, double *rates) {
    const qd_callback_system *made = ((const callback_program *)program)->made;
    const qd_system *system = &made->system;
    memmove(frame->values, states, system->state_count * sizeof *states);
    evaluate_algebraics(made, frame, t);
    for (qd_slot state = 0; state < system->state_count;) {
        const qd_field *field = made->callbacks.items[system->nodes[state].shape].recipe.field;
        if (field)
            qd_field_rates(field, frame->start + t, states + state, rates + state);
        else
            rates[state] = evaluate(made, frame, state, t);
        state += field ? (qd_slot)field->ode.dimension : 1;
    }
}

static qd_listed_program *make_program(const qd_system *system, qd_request request,
                                       qd_arena *arena) {
    const qd_callback_system *made = owner_of(system);
    callback_program *program = QD_NEW(arena, callback_program, 1);
    qd_kernel *kernels = QD_NEW(arena, qd_kernel, made->callbacks.count);
    qd_sampler *samplers = QD_NEW(arena, qd_sampler, made->callbacks.count);
    if (arena->exhausted)
        return NULL;
    for (size_t s = 0; s < made->callbacks.count; s++) {
        const qd_callback *callback = &made->callbacks.items[s];
        qd_kernel inner = {.value = value, .context = callback};
        if (callback->recipe.field)
            inner = qd_field_kernel(callback->recipe.field);
        samplers[s] = (qd_sampler){inner, &callback->shape, request, made->samplers_at};
        kernels[s] = qd_sampling_kernel(&samplers[s]);
    }
    program->listed.program =
        (qd_program){.kernels = kernels, .rates = all_rates, .scratch_bytes = made->scratch_bytes};
    program->made = made;
    return &program->listed;
}

static qd_status get_program(const qd_system *system, qd_request request,
                             const qd_program **program, qd_error *error) {
    return qd_find_or_make_program(owner_of(system)->programs, make_program, system, request,
                                   program, error);
}

static bool is_computed(const qd_system *system, qd_slot slot) {
    for (uint32_t node = system->state_count; node < system->node_count; node++)
        if (qd_shape_of(system, node)->role <= QD_POSITIVE && system->nodes[node].target == slot)
            return true;
    return false;
}

static qd_status assign(const qd_system *system, qd_assignment assignment, double *values,
                        qd_error *error) {
    qd_elements found;
    if (!assignment.name || !qd_find_elements(system, assignment.name, &found))
        return qd_fail(error, QD_REFUSED, "%s has no variable %s to set", system->name,
                       assignment.name ? assignment.name : "without a name");
    const qd_binding *bindings = system->bindings[found.variable] + found.first;
    if (isnan(assignment.value) || is_computed(system, bindings[0].slot))
        return qd_fail(error, QD_REFUSED, "%s: %s cannot be set to %g", system->name,
                       assignment.name, assignment.value);
    for (uint32_t k = 0; k < found.count; k++)
        values[bindings[k].slot] = assignment.value;
    return QD_OK;
}

static void set_starts(const qd_callback_system *made, double *values, double *nominals) {
    const qd_builder *builder = made->builder;
    for (uint32_t symbol = QD_TIME.number + 1; symbol < builder->symbols.count; symbol++) {
        const qd_symbol_entry *entry = &builder->symbols.items[symbol];
        const qd_symbol_array *array = qd_array_of(builder, symbol);
        bool is_leaf = entry->slot < made->system.leaves_end;
        if (array->variable.causality != QD_INPUT || isnan(values[entry->slot]))
            values[entry->slot] = entry->start;
        if (is_leaf)
            nominals[entry->slot] = array->nominal;
    }
}

/* A condition or an algebraic variable reads only older symbols, so one sweep in the order of their
 * declaration settles them all. A trigger that is true at the start has not become so. */
static qd_status settle(const qd_callback_system *made, const qd_frame *frame, qd_error *error) {
    const qd_system *system = &made->system;
    uint32_t algebraic = system->state_count, action = system->first_action;
    for (size_t i = 0; i < made->builder->rules.count; i++) {
        const qd_rule *rule = &made->builder->rules.items[i];
        if (rule->role != QD_ALGEBRAIC && rule->role != QD_POSITIVE)
            continue;
        uint32_t node = rule->role == QD_ALGEBRAIC ? algebraic++ : action++;
        double z = evaluate(made, frame, node, 0);
        if (isnan(z))
            return qd_fail(error, QD_REFUSED, "%s: %s is not a number at the start", system->name,
                           qd_symbol_name(made->builder, rule->target).text);
        frame->values[system->nodes[node].target] =
            rule->role == QD_ALGEBRAIC ? z : qd_condition_value(rule->role, z);
    }
    for (; action < system->node_count && !qd_shape_of(system, action)->guarded; action++)
        if (qd_shape_of(system, action)->role == QD_ASSIGN)
            frame->values[system->nodes[action].target] = evaluate(made, frame, action, 0);
    for (uint32_t i = 0; i < system->memory_count; i++)
        frame->values[system->memories[i].previous] = frame->values[system->memories[i].current];
    return QD_OK;
}

static qd_status initialize(const qd_system *system, const qd_program *program,
                            const qd_settings *settings, const qd_frame *frame, double *nominals,
                            qd_error *error) {
    (void)program;
    const qd_callback_system *made = owner_of(system);
    set_starts(made, frame->values, nominals);
    for (size_t i = 0; i < settings->assignment_count; i++)
        QD_TRY(assign(system, settings->assignments[i], frame->values, error));
    for (size_t i = 0; i < made->builder->fields.count; i++) {
        const qd_field *field = made->builder->fields.items[i];
        uint32_t row = qd_find_undeclared(field, frame);
        if (row != QD_NONE)
            return qd_fail(
                error, QD_REFUSED,
                "%s: the derivative of %s reads a state that row %u of the sparsity lacks",
                system->name, qd_slot_name(system, field->first + row).text, row);
    }
    return settle(made, frame, error);
}

static void destroy(qd_system *system) {
    qd_callback_system *made = (qd_callback_system *)system;
    qd_program_list_free(made->programs);
    free(made->callbacks.items);
    qd_builder_free(made->builder);
}

const qd_system_maker qd_callback_maker = {
    .program = get_program, .initialize = initialize, .destroy = destroy};
