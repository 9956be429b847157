#include "analysis/free_values.h"

#include "analysis/assembly.h"

static bool reads_any(const qd_plan *plan, qd_formula formula, const bool *cells) {
    const uint32_t *operands = qd_formula_operands(&plan->formulas, formula);
    for (uint32_t k = 0; k < qd_pattern_of(&plan->formulas, formula)->operand_count; k++)
        if (cells[operands[k]])
            return true;
    return false;
}

static void mark_candidates(const qd_system *system, const qd_plan *plan, bool *is_free,
                            bool *varies) {
    for (uint32_t v = 0; v < system->variable_count; v++) {
        const qd_variable *variable = &system->variables[v];
        for (uint32_t k = 0; k < variable->size; k++) {
            qd_slot slot = system->bindings[v][k].slot;
            bool is_parameter =
                variable->variability == QD_PARAMETER && slot >= system->discrete_end;
            varies[slot] |=
                !plan->is_structural[slot] && (is_parameter || slot < system->discrete_end);
            is_free[slot] |= varies[slot] && (is_parameter || slot < system->state_count);
        }
    }
}

bool qd_is_structural_slot(const qd_system *system, qd_slot slot) {
    return ((const qd_modelica_system *)system)->plan.is_structural[slot];
}

bool *qd_find_free_values(const qd_system *system, qd_arena *arena) {
    const qd_plan *plan = &((const qd_modelica_system *)system)->plan;
    bool *is_free = QD_NEW(arena, bool, plan->cell_count + 1);
    bool *varies = QD_NEW(arena, bool, plan->cell_count + 1);
    if (!is_free || !varies)
        return NULL;
    mark_candidates(system, plan, is_free, varies);
    for (const qd_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->kind > QD_STEP_SWITCH && step->kind != QD_STEP_RESIDUAL)
            continue;
        bool follows = step->kind == QD_STEP_RESIDUAL || reads_any(plan, step->formula, varies);
        varies[step->target] |= follows;
        is_free[step->target] &= step->kind == QD_STEP_CHOOSE && !follows;
    }
    for (size_t i = 0; i < plan->preset_count; i++) {
        uint32_t cell = plan->presets[i].cell;
        is_free[cell] |=
            varies[cell] && (cell < system->state_count || cell >= system->discrete_end);
    }
    return is_free;
}
