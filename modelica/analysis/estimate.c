#include "analysis/estimate.h"

#include "base/hash.h"

#include <assert.h>
#include <math.h>

typedef enum stage {
    UNSEEN,
    WAITING, /* for what its source reads */
    GUESSED,
    KNOWN,
    STRUCTURAL, /* and so is all that it follows from */
} stage;

/* A variable is moved by this share of its start, or of 1: little enough to keep the character of
 * the start, and far above round-off. */
static const double displacement = 1e-3;

/* From 1 to 2, and in no linear relation with the others, which would make a matrix of them
 * singular. */
static double generic_factor(uint32_t index) {
    return 1 + 0x1p-64 * (double)qd_hash_mix(qd_hash_mix(1, index), 0);
}

void qd_assume(qd_estimator *estimator, uint32_t quantity, double value) {
    estimator->values[quantity] = value;
    estimator->stages[quantity] = GUESSED;
}

/* For one that only initialization will know. */
static void make_up(qd_estimator *self, uint32_t quantity) {
    qd_assume(self, quantity, generic_factor(quantity));
}

qd_status qd_estimator_init(qd_estimator *estimator, qd_dae *model) {
    uint32_t count = qd_quantity_count(model);
    *estimator = (qd_estimator){model, QD_NEW(&model->scratch, double, count),
                                QD_NEW(&model->scratch, uint8_t, count), count, 0};
    QD_TRY(qd_model_check(model));
    const qd_statements *statements = &model->flat->initial_statements;
    for (size_t i = 0; i < statements->count; i++)
        if (statements->items[i].role == QD_ASSIGN)
            make_up(estimator, statements->items[i].target);
    for (uint32_t i = 0; i < model->scalar_count; i++) {
        qd_attributes it = model->attributes[i];
        if (qd_quantity_at(model, i)->kind == QD_KIND_PARAMETER &&
            !(it.fixed || it.is_bound || it.is_first_value))
            make_up(estimator, i);
    }
    return QD_OK;
}

/* The formula that a quantity's value comes from, if any. */
static qd_formula source_of(const qd_dae *model, uint32_t quantity) {
    if (quantity >= model->scalar_count) {
        const qd_quantity *it = qd_quantity_at(model, quantity);
        return it->origin == QD_DERIVED ? it->definition : QD_NO_FORMULA;
    }
    qd_attributes it = model->attributes[quantity];
    return it.has_start && !it.is_number ? model->starts[quantity].formula : QD_NO_FORMULA;
}

static double evaluate(const qd_estimator *self, qd_formula formula) {
    qd_dae *model = self->model;
    double *terms = calloc(qd_pattern_of(model->formulas, formula)->term_count, sizeof *terms);
    model->exhausted |= !terms;
    double value = terms ? qd_formula_value(model->formulas, formula, self->values, displacement, 0,
                                            NULL, terms)
                         : NAN;
    free(terms);
    return value;
}

bool qd_is_quantity_known(const qd_estimator *estimator, uint32_t quantity) {
    return estimator->stages[quantity] >= KNOWN;
}

bool qd_is_known_at_load(const qd_estimator *estimator, qd_formula formula) {
    const qd_dae *model = estimator->model;
    QD_EACH_OPERAND (operand, model, formula)
        if (!qd_is_quantity_known(estimator, *operand))
            return false;
    return !qd_has_op(model, formula, QD_OP_TIME) &&
           !qd_pattern_calls(qd_pattern_of(model->formulas, formula));
}

static void settle(qd_estimator *self, uint32_t quantity) {
    const qd_dae *model = self->model;
    qd_formula source = source_of(model, quantity);
    double value = qd_is_present(source) ? evaluate(self, source) : 0;
    if (quantity < model->scalar_count && model->attributes[quantity].is_number)
        value = model->starts[quantity].number;
    make_up(self, quantity);
    double generic = self->values[quantity];
    if (qd_is_continuous(model, quantity))
        value += displacement * generic * (value != 0 ? fabs(value) : 1);
    self->values[quantity] = isnan(value) ? generic : value;
    if (qd_quantity_at(model, quantity)->kind == QD_KIND_PARAMETER && !isnan(value) &&
        (!qd_is_present(source) || qd_is_known_at_load(self, source)))
        self->stages[quantity] = KNOWN;
}

static void push_operands(const qd_estimator *self, qd_formula formula, stage wanted,
                          qd_number_list *stack) {
    QD_EACH_OPERAND (operand, self->model, formula) {
        assert(*operand < self->count);
        if (self->stages[*operand] == wanted)
            QD_APPEND(self->model, stack, *operand);
    }
}

/* With a stack of its own, as each parameter of an array may be bound to the one before. */
double qd_estimate(qd_estimator *estimator, qd_formula formula) {
    qd_number_list stack = {0};
    push_operands(estimator, formula, UNSEEN, &stack);
    while (stack.count > 0) {
        uint32_t quantity = stack.items[stack.count - 1];
        qd_formula source = source_of(estimator->model, quantity);
        if (estimator->stages[quantity] == UNSEEN && qd_is_present(source)) {
            estimator->stages[quantity] = WAITING;
            estimator->values[quantity] = NAN;
            push_operands(estimator, source, UNSEEN, &stack);
            continue;
        }
        if (estimator->stages[quantity] < GUESSED)
            settle(estimator, quantity);
        stack.count--;
    }
    free(stack.items);
    return evaluate(estimator, formula);
}

double qd_estimate_quantity(qd_estimator *estimator, uint32_t quantity) {
    return estimator->stages[quantity] >= GUESSED
               ? estimator->values[quantity]
               : qd_estimate(estimator, qd_operand_formula(estimator->model, quantity));
}

void qd_make_structural(qd_estimator *estimator, qd_formula formula) {
    qd_dae *model = estimator->model;
    qd_number_list stack = {0};
    push_operands(estimator, formula, KNOWN, &stack);
    while (stack.count > 0) {
        uint32_t quantity = stack.items[--stack.count];
        estimator->stages[quantity] = STRUCTURAL;
        if (quantity < model->scalar_count)
            model->attributes[quantity].is_structural = true;
        if (qd_is_present(source_of(model, quantity)))
            push_operands(estimator, source_of(model, quantity), KNOWN, &stack);
    }
    free(stack.items);
}

double qd_stand_in(qd_estimator *estimator) {
    return displacement * generic_factor(estimator->count + estimator->stand_ins++);
}
