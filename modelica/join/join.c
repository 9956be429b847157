#include "join/join.h"

#include "join/copy.h"
#include "load.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* Inlining makes a shape of each different neighbourhood of a block. This many take about a second
 * to compile, and beyond them a block keeps the shape of its kind. */
enum {
    MOST_INLININGS = 64
};

/* ---- Values ---- */

static void give_start(qd_scalar *scalar, double value) {
    scalar->is_number = true;
    scalar->number = value;
    if (scalar->variability <= QD_PARAMETER)
        scalar->is_bound = scalar->fixed = true;
}

static void give_parameters(qd_flat *flat, size_t first_scalar, const double *values) {
    for (size_t i = first_scalar; i < flat->scalars.count; i++) {
        qd_scalar *scalar = &flat->scalars.items[i];
        if (scalar->variable != QD_NONE && scalar->variability == QD_PARAMETER && scalar->fixed)
            give_start(scalar, *values++);
    }
}

static qd_status assign(qd_flat *flat, size_t first_variable, const qd_join_member *member,
                        qd_assignment assignment, qd_error *error) {
    qd_elements found;
    if (!qd_find_elements(member->template->system, assignment.name, &found))
        return qd_fail(error, QD_REFUSED, "%s has no variable %s", member->path, assignment.name);
    const qd_declared *declared = &flat->variables.items[first_variable + found.variable];
    assignment.name = declared->variable.name;
    QD_TRY(qd_check_assignment(assignment, declared->variable.type, error));
    for (uint32_t i = found.first; i < found.first + found.count; i++) {
        qd_scalar *scalar = &flat->scalars.items[declared->first + i];
        if ((scalar->structural || scalar->variability == QD_CONSTANT) &&
            !(scalar->is_number && scalar->number == assignment.value))
            return qd_fail(error, QD_REFUSED,
                           "cannot set %s: it is a constant or shapes the model, so give its value "
                           "when the model is loaded",
                           assignment.name);
        give_start(scalar, assignment.value);
        scalar->is_set = true;
    }
    return QD_OK;
}

static void freeze(qd_flat *flat, size_t first_scalar) {
    for (qd_scalar *it = flat->scalars.items + first_scalar;
         it < flat->scalars.items + flat->scalars.count; it++) {
        *it = (qd_scalar){it->variable, it->type, QD_PARAMETER, .start = QD_NO_FORMULA};
        if (it->variable != QD_NONE)
            flat->variables.items[it->variable].variable.causality = QD_LOCAL;
    }
}

/* With no initial section and no fixed start, each state and each pre() takes its start value. */
static void resume_from(qd_flat *flat, const double *present) {
    for (size_t v = 0; v < flat->variables.count; v++) {
        const qd_declared *declared = &flat->variables.items[v];
        for (uint32_t k = 0; k < declared->variable.size; k++, present++) {
            qd_scalar *scalar = &flat->scalars.items[declared->first + k];
            if (scalar->is_bound && !scalar->is_number && scalar->fixed)
                continue;
            scalar->fixed = scalar->is_set = false;
            give_start(scalar, isnan(*present) ? 0 : *present);
        }
    }
}

static qd_status add_member(qd_copier *copier, const qd_join_member *member, qd_error *error) {
    qd_flat *flat = copier->flat;
    size_t first_scalar = flat->scalars.count, first_variable = flat->variables.count;
    QD_TRY(qd_copy_flat(copier, &member->template->flat, member->path, !member->is_frozen, error));
    if (member->parameters)
        give_parameters(flat, first_scalar, member->parameters);
    for (size_t i = 0; i < member->assignment_count; i++)
        QD_TRY(assign(flat, first_variable, member, member->assignments[i], error));
    if (member->is_frozen)
        freeze(flat, first_scalar);
    return QD_OK;
}

/* ---- Joints ---- */

static void equate(qd_copier *copier, uint32_t input, uint32_t source) {
    qd_flat *flat = copier->flat;
    qd_graph *graph = &copier->graph;
    qd_scalar *scalar = &flat->scalars.items[input];
    qd_graph_clear(graph);
    qd_expr both =
        qd_binary(graph, QD_OP_EQUATION, qd_operand(graph, input), qd_operand(graph, source));
    qd_equation equation = {qd_intern(graph, &flat->formulas, both),
                            flat->variables.items[scalar->variable].place};
    copier->exhausted |= !QD_PUSH(&flat->equations, equation);
    qd_forget_start(scalar);
}

/* Only a whole variable can be an input, so what is left of an array gets one for each element. */
static void add_stand_in(qd_copier *copier, uint32_t input) {
    qd_flat *flat = copier->flat;
    qd_scalar scalar = flat->scalars.items[input];
    qd_declared declared = flat->variables.items[scalar.variable];
    declared.variable.causality = QD_INPUT;
    declared.variable.rank = 0;
    declared.variable.size = 1;
    declared.first = (uint32_t)flat->scalars.count;
    scalar.variable = (uint32_t)flat->variables.count;
    copier->exhausted |= !QD_PUSH(&flat->variables, declared) || !QD_PUSH(&flat->scalars, scalar);
    equate(copier, input, declared.first);
}

static uint32_t scalar_at(const qd_flat *flat, qd_join_end end) {
    assert(end.element < flat->variables.items[end.variable].variable.size);
    return flat->variables.items[end.variable].first + end.element;
}

/* `is_joined` is by scalar. */
static void add_joints(qd_copier *copier, const qd_join_plan *plan, bool *is_joined) {
    qd_flat *flat = copier->flat;
    for (const qd_joint *it = plan->joints; it < plan->joints + plan->joint_count; it++) {
        uint32_t input = scalar_at(flat, it->input);
        assert(!is_joined[input]);
        is_joined[input] = true;
        equate(copier, input, scalar_at(flat, it->output));
    }
    for (const qd_joint *it = plan->joints; it < plan->joints + plan->joint_count; it++) {
        qd_declared declared = flat->variables.items[it->input.variable];
        flat->variables.items[it->input.variable].variable.causality = QD_LOCAL;
        for (uint32_t k = 0; declared.variable.causality == QD_INPUT && k < declared.variable.size;
             k++)
            if (!is_joined[declared.first + k])
                add_stand_in(copier, declared.first + k);
    }
}

/* ---- The whole ---- */

static qd_status build(qd_copier *copier, const qd_join_plan *plan, qd_error *error) {
    qd_flat *flat = copier->flat;
    for (size_t i = 0; i < plan->member_count; i++)
        QD_TRY(add_member(copier, &plan->members[i], error));
    if (plan->present)
        resume_from(flat, plan->present);
    bool *is_joined = calloc(flat->scalars.count + 1, sizeof *is_joined);
    if (!is_joined)
        return qd_out_of_memory(error);
    add_joints(copier, plan, is_joined);
    free(is_joined);
    const char *path = plan->members[0].path;
    flat->name = qd_arena_text(&flat->arena, path, strlen(path));
    return copier->exhausted || copier->graph.exhausted || !flat->name ? qd_out_of_memory(error)
                                                                       : QD_OK;
}

static double longest_sampled_span(const qd_join_plan *plan) {
    double longest = INFINITY;
    for (size_t i = 0; i < plan->member_count; i++) {
        const qd_system *system = plan->members[i].template->system;
        if (system && system->longest_sampled_span > 0)
            longest = fmin(longest, system->longest_sampled_span);
    }
    return longest < INFINITY ? longest : 0;
}

qd_system *qd_join(const qd_join_plan *plan, qd_error *error) {
    assert(plan->member_count > 0);
    qd_flat flat = {.hash = "",
                    .experiment = {NAN, NAN, NAN, NAN, NAN, .method = NULL},
                    .most_inlinings = MOST_INLININGS};
    qd_copier copier = {.flat = &flat, .is_under_way = plan->present != NULL};
    qd_status status = build(&copier, plan, error);
    qd_copier_free(&copier);
    qd_system *system = status == QD_OK ? qd_analyse_flat(&flat, error) : NULL;
    qd_flat_free(&flat);
    if (system)
        system->longest_sampled_span = longest_sampled_span(plan);
    return system;
}
