/* Evaluates parameters where the structure of the model depends on them. */
#include "flatten/external_early.h"
#include "flatten/foreign.h"
#include "flatten/unit.h"
#include "functions/pattern_value.h"

#include <math.h>

static bool settle_formula(qd_flattener *f, const qd_formulas *store, qd_formula formula,
                           double *number);

static bool can_settle(qd_flattener *f, uint32_t scalar) {
    qd_class_instance *owner = qd_owner_of(f, scalar);
    if (qd_scalar_at(f, scalar)->variability > QD_PARAMETER)
        return false;
    if (!owner)
        return qd_scalar_at(f, scalar)->fixed;
    qd_bind(f, owner);
    const qd_scalar *about = qd_scalar_at(f, scalar);
    if (!about->fixed || owner->assigned_initially)
        return false;
    if (!about->is_number && !qd_is_present(about->start))
        qd_refuse(f, "'%s' needs a value here, and has none", qd_scalar_name(f, scalar));
    return true;
}

/* Makes a parameter structural, and replaces its binding with its value. */
static bool settle_scalar(qd_flattener *f, uint32_t scalar) {
    if (!can_settle(f, scalar))
        return false;
    qd_scalar about = *qd_scalar_at(f, scalar);
    if (about.structural && !about.is_number)
        qd_refuse(f, "the value of '%s' depends on itself", qd_scalar_name(f, scalar));
    qd_scalar_at(f, scalar)->structural = true;
    double number = about.number;
    if (!about.is_number && !settle_formula(f, &f->flat->formulas, about.start, &number)) {
        qd_scalar_at(f, scalar)->structural = false;
        return false;
    }
    qd_scalar_at(f, scalar)->is_number = true;
    qd_scalar_at(f, scalar)->number = number;
    qd_require_memory(&f->reader, QD_RESERVE(&f->numbers, (size_t)scalar + 1));
    f->numbers.items[scalar] = number;
    return true;
}

/* Whether it takes a seed, or C that only the run may call. */
static bool needs_run(qd_flattener *f, const qd_pattern *pattern) {
    for (const qd_term *term = pattern->terms; term < pattern->terms + pattern->term_count; term++)
        if (term->op == QD_OP_RANDOM ||
            (term->op == QD_OP_CALLEE && !qd_may_settle_call(f, term->callee)))
            return true;
    return false;
}

static double evaluate(qd_flattener *f, const qd_formulas *store, qd_formula formula) {
    if (!f->settler)
        f->settler = qd_external_run_new(NULL, NULL);
    qd_require_memory(
        &f->reader, f->settler && QD_RESERVE(&f->work, qd_pattern_of(store, formula)->term_count));
    qd_delegate_calls(f->settler, qd_settle_call, f);
    double value =
        qd_formula_value(store, formula, f->numbers.items, NAN, 0, f->settler, f->work.items);
    const char *failure = qd_external_error(f->settler, 0);
    if (failure)
        qd_refuse(f, "%s", failure);
    return value;
}

static bool settle_formula(qd_flattener *f, const qd_formulas *store, qd_formula formula,
                           double *number) {
    qd_pattern pattern = *qd_pattern_of(store, formula);
    bool settled = !needs_run(f, &pattern);
    qd_descend(f);
    for (uint32_t i = 0; settled && i < pattern.operand_count; i++)
        settled = settle_scalar(f, qd_formula_operands(store, formula)[i]);
    qd_ascend(f);
    if (settled)
        *number = evaluate(f, store, formula);
    return settled;
}

qd_value qd_settle(qd_flattener *f, qd_value value) {
    if (value.kind != QD_TERM || value.variability > QD_PARAMETER)
        return value;
    f->irregularities++;
    qd_formula probe = qd_formula_of(f, &f->probes, value);
    double number = 0;
    jmp_buf *retreat = f->at.retreat;
    f->at.retreat = NULL; /* which would leave a parameter half settled */
    bool settled = settle_formula(f, &f->probes, probe, &number);
    f->at.retreat = retreat;
    f->probes.operands.count = probe.operands;
    if (settled)
        value = qd_enumerated(qd_varying(qd_known(value.type, number)), value.enumeration);
    if (qd_is_undecidable(value))
        qd_refuse(f, QD_UNDECIDABLE);
    return value;
}

double qd_need_known(qd_flattener *f, qd_value value, const char *what) {
    qd_need_type(f, value, value.type);
    qd_foreign_of(f)->needs++;
    value = qd_settle(f, value);
    f->foreign->needs--;
    if (value.kind != QD_KNOWN)
        qd_refuse(f, "%s must follow from constants and fixed parameters", what);
    return value.number;
}

double qd_need_whole(qd_flattener *f, qd_value value, const char *what) {
    double number = qd_need_known(f, value, what);
    if (number != floor(number))
        qd_refuse(f, "%s must be a whole number, not %.15g", what, number);
    return number;
}

void qd_dead_end(qd_flattener *f, const char *message) {
    f->reach = 0;
    f->dead_end_count++;
    if (f->at.is_dead_end)
        return;
    qd_value path = qd_settle(f, f->at.path);
    bool is_sure = qd_is_true(path) && (!f->at.unit || f->at.unit->branch_count == 0);
    if (is_sure || (path.kind == QD_TERM && !f->at.activation))
        qd_refuse(f, "%s", message);
    if (!qd_is_false(path))
        qd_add_check(f, QD_ASSERT, qd_truth(false), message);
    f->at.is_dead_end = true;
}
