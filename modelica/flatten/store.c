/* Reads and writes what addresses stand for.
 *
 * Within a when or an initial algorithm, a write becomes a statement. Elsewhere an algorithm keeps
 * the variable's value in a cell, which gives an equation in the end. */
#include "flatten/unit.h"

static bool is_tracked(const qd_flattener *f, const qd_class_instance *owner) {
    return owner->algorithm == f->at.section && f->at.section != QD_NONE;
}

/* A when writes in place, which a plain statement before it must not see. That reads a cell. */
static bool is_shadowed(const qd_flattener *f, const qd_class_instance *owner) {
    return owner->shadower == f->at.section && f->at.section != QD_NONE;
}

static bool is_discrete(const qd_flattener *f, uint32_t scalar) {
    return qd_scalar_at(f, scalar)->variability == QD_DISCRETE ||
           qd_owner_of(f, scalar)->assigned_in_when;
}

qd_value qd_start_value(qd_flattener *f, uint32_t scalar) {
    const qd_scalar *about = qd_scalar_at(f, scalar);
    if (about->is_number || !qd_is_present(about->start))
        return qd_varying(qd_known(about->type, about->is_number ? about->number : 0));
    return (qd_value){.kind = QD_TERM,
                      .variability = QD_PARAMETER,
                      .weight =
                          qd_weight_of(qd_pattern_of(&f->flat->formulas, about->start)->term_count),
                      .term = qd_expand_formula(&f->graph, &f->flat->formulas, about->start)};
}

/* What a variable holds when an algorithm that assigns it begins. */
static qd_value value_on_entry(qd_flattener *f, uint32_t scalar) {
    return is_discrete(f, scalar) ? qd_previous_value(f, scalar) : qd_start_value(f, scalar);
}

/* A variable that is read first may turn out never to be assigned, if it is one element of an
 * array. So a stand-in takes its place until that is clear. */
static qd_tracked *tracked(qd_flattener *f, uint32_t scalar, bool is_read) {
    while (f->tracked.count <= scalar)
        QD_APPEND(f, &f->tracked, NULL);
    qd_tracked *cell = f->tracked.items[scalar];
    if (cell)
        return cell;
    cell = f->tracked.items[scalar] = qd_allocate(&f->reader, &f->scratch, 1, sizeof *cell);
    *cell = (qd_tracked){.scalar = scalar, .stand_in = QD_NONE, .assigned_at = f->at.clause};
    if (is_read)
        cell->stand_in = qd_make_up(f, qd_scalar_at(f, scalar)->type,
                                    is_discrete(f, scalar) ? QD_DISCRETE : QD_CONTINUOUS);
    cell->value = is_read ? qd_scalar_value(f, cell->stand_in) : value_on_entry(f, scalar);
    *(f->last_tracked ? &f->last_tracked->next : &f->first_tracked) = cell;
    f->last_tracked = cell;
    return cell;
}

/* A scalar belongs to its algorithm even if it is assigned only in a branch that is ruled out. */
static void claim_scalars(qd_flattener *f) {
    const qd_class_instance *here = f->at.scope->instance;
    for (uint32_t i = 0; i < here->component_count; i++) {
        const qd_class_instance *variable = here->components[i];
        if (is_tracked(f, variable) && qd_exists(variable) && variable->is_primitive &&
            !variable->is_text && !variable->extents &&
            variable->prefixes.variability > QD_PARAMETER)
            tracked(f, variable->first + f->at.element, false)->is_assigned = true;
    }
}

void qd_finish_algorithm(qd_flattener *f) {
    if (f->at.section != QD_NONE)
        claim_scalars(f);
    for (const qd_tracked *cell = f->first_tracked; cell; cell = cell->next) {
        qd_value variable = qd_scalar_value(f, cell->scalar);
        f->at.clause = cell->assigned_at;
        if (cell->stand_in != QD_NONE)
            qd_add_equation(f, qd_scalar_value(f, cell->stand_in),
                            cell->is_assigned ? value_on_entry(f, cell->scalar) : variable);
        if (cell->is_assigned && is_tracked(f, qd_owner_of(f, cell->scalar)))
            qd_add_equation(f, variable, cell->value);
        f->tracked.items[cell->scalar] = NULL;
    }
    f->first_tracked = f->last_tracked = NULL;
}

/* The specification gives an algorithm all of an array. Models that leave the rest to equations
 * are common all the same, so an array that an equation may give is left alone. */
static bool belongs_to_algorithms(qd_flattener *f, const qd_class_instance *it) {
    return it->in_own_algorithm && !it->is_equated && it->extents && !it->is_text &&
           it->prefixes.variability > QD_PARAMETER && it->prefixes.causality != QD_INPUT &&
           !qd_prevailing(f, it->modifiers) && !f->is_dialect;
}

void qd_complete_arrays(qd_flattener *f) {
    f->at.is_initial = false;
    for (size_t i = 0; i < f->primitives.count; i++) {
        const qd_class_instance *it = f->primitives.items[i];
        uint32_t end = belongs_to_algorithms(f, it) ? it->first + it->count : 0;
        for (uint32_t scalar = it->first; scalar < end; scalar++) {
            if (scalar < f->are_assigned.count && f->are_assigned.items[scalar])
                continue;
            qd_tidy(f);
            f->at.clause = it->element->place;
            if (is_discrete(f, scalar))
                qd_scalar_at(f, scalar)->variability = QD_DISCRETE;
            qd_add_equation(f, qd_scalar_value(f, scalar), value_on_entry(f, scalar));
        }
    }
}

/* A number that is the same wherever it is read may be written into the compiled code. */
static qd_value read_settled(qd_flattener *f, const qd_class_instance *owner,
                             const qd_scalar *about) {
    f->irregularities += owner->count > 1;
    qd_value number = qd_enumerated(qd_known(about->type, about->number), owner->enumeration);
    bool is_literal =
        owner->count == 1 && !about->is_set && (owner->parent == f->model || !owner->in_model);
    /* These remove terms, and with them dependences that would make the model look singular. */
    is_literal |= owner->is_evaluated && (about->number == 0 || fabs(about->number) == 1);
    return is_literal ? number : qd_varying(number);
}

/* Only its binding can tell whether a parameter follows from evaluated ones. */
static void evaluate_if_asked(qd_flattener *f, qd_class_instance *owner, uint32_t scalar) {
    if (owner->stage == QD_BINDING || f->depth > QD_MAX_DEPTH / 2)
        return;
    qd_bind(f, owner);
    if (!owner->is_evaluated || !qd_has_value(qd_scalar_at(f, scalar), owner))
        return;
    f->evaluations++;
    if (!qd_scalar_at(f, scalar)->structural)
        qd_settle(f, qd_scalar_value(f, scalar));
}

qd_value qd_read_outside(qd_flattener *f, uint32_t scalar) {
    qd_class_instance *owner = qd_owner_of(f, scalar);
    if (f->evaluates && qd_scalar_at(f, scalar)->variability == QD_PARAMETER)
        evaluate_if_asked(f, owner, scalar);
    const qd_scalar *about = qd_scalar_at(f, scalar);
    if (about->variability == QD_CONSTANT && !about->structural) {
        qd_need_known(f, qd_scalar_value(f, scalar), "the value of a constant");
        about = qd_scalar_at(f, scalar);
    }
    if (about->structural && about->is_number)
        return read_settled(f, owner, about);
    if (is_tracked(f, owner) || (is_shadowed(f, owner) && !f->at.is_direct)) {
        f->reach = 0;
        return qd_enumerated(tracked(f, scalar, true)->value, owner->enumeration);
    }
    qd_value value = qd_scalar_value(f, scalar);
    if (owner->assigned_in_when ||
        (owner->assigned_initially && f->at.is_direct && f->at.is_initial))
        value.variability = QD_DISCRETE;
    return value;
}

bool qd_may_assign(const qd_flattener *f, uint32_t scalar) {
    const qd_class_instance *owner = qd_owner_of(f, scalar);
    if (f->at.activation || qd_scalar_at(f, scalar)->structural)
        return false;
    if (!f->at.is_direct)
        return is_tracked(f, owner);
    return f->at.is_initial ? owner->assigned_initially
                            : owner->prefixes.variability > QD_PARAMETER;
}

static qd_value read_scalar(qd_flattener *f, uint32_t scalar) {
    qd_value value = qd_read_outside(f, scalar);
    const qd_stand_in *stand_in = f->at.unit ? qd_stand_in_for(f, scalar, value) : NULL;
    return stand_in ? stand_in->cells[0] : value;
}

/* A balanced tree of tests. The alternatives are numbered from `first`. */
static qd_value pick(qd_flattener *f, qd_value index, const qd_value *alternatives, uint32_t count,
                     uint32_t first) {
    if (count == 1)
        return qd_read(f, alternatives[0]);
    uint32_t half = count / 2;
    qd_value border = qd_varying(qd_known(QD_REAL, first + half - 0.5));
    qd_value below = pick(f, index, alternatives, half, first);
    qd_value above = pick(f, index, alternatives + half, count - half, first + half);
    return qd_lighten(f, qd_choose(f, qd_calculate2(f, QD_OP_LESS, index, border), below, above));
}

qd_value qd_is_within_range(qd_flattener *f, qd_value index, qd_value last) {
    return qd_calculate2(f, QD_OP_AND, qd_calculate2(f, QD_OP_LESS, qd_known(QD_REAL, 0.5), index),
                         qd_calculate2(f, QD_OP_LESS_EQUAL, index, qd_varying(last)));
}

static qd_value checked_index_of(qd_flattener *f, const qd_items *choice) {
    qd_value index = qd_spill(f, choice->at[0]), last = qd_known(QD_INTEGER, choice->count - 1);
    qd_add_check(f, QD_ASSERT, qd_is_within_range(f, index, last),
                 QD_SAY(f, "a subscript is out of the range 1:%u", choice->count - 1));
    return index;
}

qd_value qd_read(qd_flattener *f, qd_value address) {
    if (address.kind == QD_SCALAR)
        return read_scalar(f, address.scalar);
    if (address.kind == QD_STRING)
        return qd_read_string(f, address, false);
    if (address.kind == QD_CELL)
        return qd_copy_value(f, qd_need_decided(f, *address.cell));
    if (!qd_has_items(address))
        return address;
    const qd_items *items = address.items;
    if (address.kind == QD_CHOICE && f->at.unit)
        return qd_compile_load(f, address);
    if (address.kind == QD_CHOICE)
        return pick(f, checked_index_of(f, items), items->at + 1, items->count - 1, 1);
    qd_value value = qd_new_like(f, address);
    for (uint32_t i = 0; i < items->count; i++)
        value.items->at[i] = qd_read(f, items->at[i]);
    return value;
}

qd_value qd_convert(qd_flattener *f, qd_value value, qd_type type, uint16_t enumeration) {
    if (value.kind == QD_ARRAY) {
        qd_value converted = qd_new_like(f, value);
        for (uint32_t i = 0; i < converted.items->count; i++)
            converted.items->at[i] = qd_convert(f, value.items->at[i], type, enumeration);
        return converted;
    }
    if (qd_need_type(f, value, type).type == QD_REAL && type == QD_INTEGER) {
        if (f->is_dialect)
            return qd_truncate(f, value);
        value = qd_settle(f, value);
        if (value.kind == QD_TERM)
            qd_refuse(f, "an Integer cannot take a Real value; round it with integer()");
        if (!f->at.is_dead_end)
            qd_need_whole(f, value, "the value of an Integer");
    }
    qd_value converted = qd_enumerated(qd_typed(value, type), enumeration);
    converted.is_unset = false;
    qd_need_same_enumeration(f, converted, value);
    return converted;
}

void qd_set_cell(qd_flattener *f, qd_value *cell, qd_value value) {
    if (f->at.unit) {
        qd_store(f, cell, value);
        return;
    }
    if (f->open_branches > 0)
        QD_APPEND(f, &f->changes, (qd_cell_change){.cell = cell, .before = *cell});
    *cell = value;
}

static void write_cell(qd_flattener *f, qd_value *cell, qd_value value) {
    bool fits = qd_same_form(*cell, value);
    if (!fits && qd_rank_of(value) > 0 && qd_rank_of(value) == qd_rank_of(*cell)) {
        if (f->open_branches > 0 || (f->at.exits && f->at.exits->returns))
            qd_refuse(f, "the size of an array cannot depend on the model's variables");
        *cell = qd_copy_value(f, value);
        return;
    }
    qd_need_same_form(f, *cell, value);
    if (qd_has_items(value))
        for (uint32_t i = 0; i < value.items->count; i++)
            write_cell(f, &cell->items->at[i], value.items->at[i]);
    else if (cell->kind == QD_TEXT && value.kind == QD_TEXT)
        qd_set_cell(f, cell, value);
    else
        qd_set_cell(f, cell, qd_lighten(f, qd_convert(f, value, cell->type, cell->enumeration)));
}

void qd_check_target(qd_flattener *f, qd_role role, uint32_t scalar) {
    const qd_scalar *about = qd_scalar_at(f, scalar);
    bool may_assign_parameters = f->at.is_initial && role == QD_ASSIGN && !about->structural;
    if (about->variability == QD_CONSTANT ||
        (about->variability == QD_PARAMETER && !may_assign_parameters))
        qd_refuse(f, "'%s' cannot be changed: it %s", qd_scalar_name(f, scalar),
                  about->structural && about->variability == QD_PARAMETER
                      ? "has shaped the model already"
                      : "is a parameter or constant");
    if (role == QD_REINIT && about->variability != QD_CONTINUOUS)
        qd_refuse(f, "reinit needs a state, which '%s' is not", qd_scalar_name(f, scalar));
}

/* Equations have no order, so nothing would say which of two prevails. */
static void claim_for_when(qd_flattener *f, uint32_t scalar) {
    while (f->claims.count <= scalar)
        QD_APPEND(f, &f->claims, (qd_claim){0});
    qd_claim *claim = &f->claims.items[scalar];
    if (claim->when != 0 && claim->when != f->when_count)
        qd_refuse(f, "'%s' has an equation in another when already; use elsewhen, or an algorithm",
                  qd_scalar_name(f, scalar));
    if (claim->when != 0 && claim->guard == f->at.guard)
        qd_refuse(f, "'%s' has an equation in this branch already", qd_scalar_name(f, scalar));
    *claim = (qd_claim){f->when_count, f->at.guard};
}

static void note_assigned(qd_flattener *f, uint32_t scalar) {
    while (f->are_assigned.count <= scalar)
        QD_APPEND(f, &f->are_assigned, false);
    f->are_assigned.items[scalar] = true;
}

static void write_scalar(qd_flattener *f, qd_role role, uint32_t scalar, qd_value value) {
    qd_check_target(f, role, scalar);
    if (role == QD_ASSIGN && f->at.section == QD_NONE)
        claim_for_when(f, scalar);
    if (role == QD_ASSIGN && !f->at.is_initial)
        note_assigned(f, scalar);
    qd_scalar *about = qd_scalar_at(f, scalar);
    if (role == QD_ASSIGN && f->at.is_direct && !f->at.is_initial)
        about->variability = QD_DISCRETE;
    const qd_class_instance *owner = qd_owner_of(f, scalar);
    value = qd_convert(f, value, qd_scalar_at(f, scalar)->type, owner->enumeration);
    bool has_cell = role == QD_ASSIGN && (is_tracked(f, owner) || is_shadowed(f, owner));
    if (has_cell) {
        qd_tracked *cell = tracked(f, scalar, false);
        cell->is_assigned = true;
        cell->assigned_at = f->at.clause;
        value = f->at.is_direct ? qd_spill(f, value) : qd_lighten(f, value);
        qd_set_cell(f, &cell->value, value);
    }
    if (!has_cell || !is_tracked(f, owner))
        qd_add_statement(f, role, scalar, value);
}

static void write_any(qd_flattener *f, qd_role role, qd_value address, qd_value value);

static void write_task(qd_flattener *f, const qd_task *task) {
    write_any(f, task->role, task->address, task->value);
}

static void write_choice(qd_flattener *f, qd_role role, qd_value address, qd_value value) {
    const qd_items *choice = address.items;
    qd_value index = checked_index_of(f, choice);
    value = qd_spill(f, value);
    for (uint32_t i = 1; i < choice->count; i++) {
        qd_value number = qd_varying(qd_known(QD_INTEGER, i));
        qd_task task = {.run = write_task, .role = role, .address = choice->at[i], .value = value};
        qd_branch(f, qd_calculate2(f, QD_OP_EQUAL, index, number), &task, NULL);
    }
}

static void write_any(qd_flattener *f, qd_role role, qd_value address, qd_value value) {
    if (address.kind == QD_CELL) {
        write_cell(f, address.cell, value);
    } else if (address.kind == QD_CHOICE) {
        (f->at.unit ? qd_compile_store : write_choice)(f, role, address, value);
    } else if (address.kind == QD_SCALAR) {
        (f->at.unit ? qd_compile_write : write_scalar)(f, role, address.scalar, value);
    } else if (address.kind == QD_STRING && role == QD_ASSIGN) {
        qd_give_string(f, address, value, true);
    } else if (qd_has_items(address)) {
        qd_need_same_form(f, address, value);
        for (uint32_t i = 0; i < address.items->count; i++)
            write_any(f, role, address.items->at[i], value.items->at[i]);
    } else if (!f->at.is_dead_end) {
        qd_refuse(f, "this cannot be assigned");
    }
}

static bool writes_in_place(const qd_flattener *f) {
    return f->at.is_direct && !f->at.activation && f->at.section != QD_NONE;
}

qd_value qd_snapshot(qd_flattener *f, qd_value value) {
    if (f->at.unit)
        return qd_freeze(f, value);
    if (!writes_in_place(f))
        return value;
    if (!qd_has_items(value))
        return qd_spill(f, value);
    qd_value copy = qd_new_like(f, value);
    for (uint32_t i = 0; i < copy.items->count; i++)
        copy.items->at[i] = qd_snapshot(f, value.items->at[i]);
    return copy;
}

/* Statements write one after another, but x := {x[2], x[1]} must read all before it writes any. */
void qd_write(qd_flattener *f, qd_role role, qd_value address, qd_value value) {
    bool may_overlap = role == QD_ASSIGN && qd_has_items(value);
    write_any(f, role, address, may_overlap ? qd_snapshot(f, value) : value);
}
