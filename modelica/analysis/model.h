/* The model as the passes of the analysis hand it on. The operands of its formulas are quantities:
 * the flat model's scalars, under their own numbers, and then those that the passes add. */
#ifndef QD_MODELICA_ANALYSIS_MODEL_H
#define QD_MODELICA_ANALYSIS_MODEL_H

#include "analysis/plan.h"
#include "analysis/words.h"
#include "base/rows.h"
#include "flatten/flat.h"
#include "symbolic/expression.h"

#include <stdlib.h>

/* How freely a value changes. An expression is of its freest operand's kind. */
typedef enum qd_variation {
    QD_KIND_PARAMETER,
    QD_KIND_DISCRETE,
    QD_KIND_ALGEBRAIC,
    QD_KIND_INPUT,
    QD_KIND_STATE,
    QD_KIND_UNKNOWN, /* of the loop that is being torn */
} qd_variation;

/* Where a quantity's value comes from during a run. */
typedef enum qd_origin {
    QD_GIVEN,      /* initialization, an integrator or the outside */
    QD_ALIASED,    /* another scalar; no formula reads it */
    QD_SOLVED,     /* the equations: a definition, or a loop */
    QD_ASSIGNED,   /* statements */
    QD_REMEMBERED, /* it is pre() of its partner */

    /* These have a definition from the outset, and equal ones are one quantity. */
    QD_DERIVED,
    QD_WATCHED, /* 0 < z or floor(z) */
    QD_SAMPLED, /* sample(parameter, parameter) */
    QD_DELAYED, /* delay(quantity, quantity, parameter) */
    QD_SLOPE,   /* der() of the input that is its definition */
} qd_origin;

enum {
    QD_MOST_READERS = 7 /* that three bits can count */
};

typedef struct qd_quantity {
    qd_formula definition; /* for one in a loop, a residual; for a state, its derivative */
    uint32_t partner;      /* its der() or else its pre(), and the other way round; or QD_NONE */
    qd_place place;
    uint8_t kind, origin;
    uint8_t type : 2;
    bool is_rate : 1;
    bool is_made_up : 1; /* neither declared, nor der() or pre() of what is */
    bool is_inlined : 1; /* readers may take its definition in its place */
    bool in_loop : 1;
    bool is_surface : 1;      /* a condition, as in qd_shape */
    bool may_be_singular : 1; /* its loop, as in qd_shape */
    bool is_constrained : 1;  /* a candidate for a state, in a constraint */
    bool is_live : 1;         /* it needs a slot */
    unsigned
        readers : 3; /* formulas that read it once the rows are solved, up to QD_MOST_READERS */
} qd_quantity;

/* target = formula, or 0 = formula if the target is QD_NONE. */
typedef struct qd_row {
    uint32_t target;
    qd_formula formula;
    qd_place place;
} qd_row;

/* What initialization takes in the place of a row that has homotopy(). */
typedef struct qd_homotopy_row {
    uint32_t number;
    qd_row row;
} qd_homotopy_row;

typedef struct qd_pair_of_unknowns {
    uint32_t first, second;
} qd_pair_of_unknowns;

typedef QD_VECTOR(qd_row) qd_row_list;

/* The derivative of a constraint that may step, and what a step leaves of that constraint. */
typedef struct qd_impulse_source {
    uint32_t row;
    qd_formula violation;
} qd_impulse_source;

typedef QD_VECTOR(uint32_t) qd_number_list;

/* What a row of the initialization is. */
typedef enum qd_rank {
    QD_LAW,    /* an equation or statement of the model */
    QD_CHOICE, /* a binding, a fixed start value or a row of an initial section: a run may set it */
    QD_DEFAULT, /* a start value that counts if nothing else does, and else is a first guess */
} qd_rank;

typedef struct qd_alias {
    unsigned scalar : 31;
    unsigned negated : 1;
} qd_alias;

/* What is left of a flat scalar beside its quantity. Most are as in qd_scalar. */
typedef struct qd_attributes {
    bool fixed : 1, is_bound : 1, is_pulse : 1, is_set : 1, is_number : 1;
    bool has_start : 1;
    bool is_structural : 1;  /* or a constant */
    bool is_discrete : 1;    /* in the flat model */
    bool is_first_value : 1; /* its start is what the initial algorithms give it first */
    /* Initialization begins with its start in place, and needs no row for that. */
    bool is_settled : 1, is_guessed : 1;
    /* After index reduction: it is or might have been a state, so its start counts as a state's
     * does; and the constraints give it, at least at the start. */
    bool may_be_state : 1, is_dummy : 1;
    unsigned state_select : 3;
    qd_priority priority; /* of its start; once that is posed, of the one that prevails */
} qd_attributes;

typedef union qd_start {
    qd_formula formula;
    double number;
} qd_start;

typedef struct qd_dae {
    qd_flat *flat;
    qd_formulas *formulas;
    qd_error *error;
    qd_arena arena;
    qd_arena sorted;  /* holds the unknowns and the blocks, until the tasks are listed */
    qd_arena scratch; /* freed after each pass */
    bool exhausted;   /* memory ran out: what was added since is meaningless but safe to use */
    qd_graph graph;   /* scratch for symbolic work */
    struct qd_rewriter *rewriter; /* while the passes run */

    QD_VECTOR(qd_quantity) quantities;
    uint32_t scalar_count;
    uint32_t initial, terminal;
    uint32_t impulse_gain; /* as in qd_system */
    uint32_t homotopy;     /* from 0, for the simplified model, to 1; QD_NONE if there is none */
    qd_formula zero, one;
    uint32_t inlining_end; /* the first of the rewriter's recipes that inlining may not use */
    qd_hash_index shared;  /* quantities, by their definitions */

    /* By scalar. A start and an alias are zeros where there is none, and so take no memory. */
    qd_attributes *attributes;
    qd_start *starts;
    qd_alias *aliases;  /* read them with qd_alias_of() */
    qd_arena by_scalar; /* holds those */

    QD_VECTOR(qd_impulse_source) impulse_sources;
    QD_VECTOR(qd_proxy) proxies; /* of quantities: the states that are no scalars */

    qd_row_list rows, initial_rows;
    QD_VECTOR(qd_homotopy_row) homotopy_rows; /* by their numbers */
    QD_VECTOR(qd_pair_of_unknowns) ties;      /* unknowns that must be found together */
    qd_number_list run_rows; /* those of the rows that initialization goes without, ascending */
    uint32_t *unknowns;      /* by row: what it determines */
    qd_rows blocks;          /* the unknowns that are found together, after those that they read */

    /* Initialization. It has rows for all that it knows at first, and then steps. */
    qd_row_list start_rows;
    QD_VECTOR(uint8_t) start_ranks;
    qd_step_list steps;
    uint32_t planned_count; /* the quantities that there were then */

    /* The algebraic nodes and actions. A loop is a section of QD_ALGEBRAIC tasks, each with one of
     * its unknowns and one of its residuals. */
    qd_statements tasks;
    uint32_t first_action;
    uint32_t *action_order; /* of the tasks from first_action on */
    bool *is_mixed;         /* by task, as in qd_shape; NULL if there are no actions */
} qd_dae;

static inline qd_quantity *qd_quantity_at(const qd_dae *model, uint32_t quantity) {
    return &model->quantities.items[quantity];
}

static inline uint32_t qd_quantity_count(const qd_dae *model) {
    return (uint32_t)model->quantities.count;
}

/* The scalar that stands for this one, which may be itself. */
static inline qd_alias qd_alias_of(const qd_dae *model, uint32_t scalar) {
    qd_alias alias = model->aliases[scalar];
    return (qd_alias){(alias.scalar ^ scalar) & INT32_MAX, alias.negated};
}

static inline bool qd_is_pulse(const qd_dae *model, uint32_t quantity) {
    return quantity < model->scalar_count && model->attributes[quantity].is_pulse;
}

/* Whether no equation of the model is there to determine it. */
static inline bool qd_may_settle(const qd_quantity *quantity) {
    return quantity->kind == QD_KIND_STATE || quantity->kind == QD_KIND_PARAMETER ||
           quantity->origin == QD_ASSIGNED;
}

/* The states are among the quantities before this. */
static inline uint32_t qd_states_end(const qd_dae *model) {
    size_t count = model->proxies.count;
    return count > 0 ? model->proxies.items[count - 1].state + 1 : model->scalar_count;
}

static inline bool qd_is_continuous(const qd_dae *model, uint32_t quantity) {
    return qd_quantity_at(model, quantity)->kind >= QD_KIND_ALGEBRAIC;
}

static inline uint32_t qd_operand_count(const qd_dae *model, qd_formula formula) {
    return qd_pattern_of(model->formulas, formula)->operand_count;
}

static inline qd_op qd_root_op(const qd_dae *model, qd_formula formula) {
    const qd_pattern *pattern = qd_pattern_of(model->formulas, formula);
    return pattern->terms[pattern->term_count - 1].op;
}

/* Whether it is a number of the text, which a loop has made an operand. */
static inline bool qd_is_constant(const qd_dae *model, uint32_t quantity) {
    const qd_quantity *it = qd_quantity_at(model, quantity);
    return it->origin == QD_DERIVED && qd_root_op(model, it->definition) == QD_OP_DATUM;
}

/* A loop in which the pointer `operand` visits a formula's operands. It may add no formula. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it declares `operand` */
#define QD_EACH_OPERAND(operand, model, formula)                                                   \
    for (const uint32_t *operand = qd_formula_operands((model)->formulas, formula),                \
                        *operand##_end = operand + qd_operand_count(model, formula);               \
         operand < operand##_end; operand++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Adds to a vector, or else marks the model as exhausted. */
#define QD_APPEND(model, vector, ...) ((model)->exhausted |= !QD_PUSH(vector, __VA_ARGS__))

/* Frees a vector that has served, so that a large model's peak of memory stays low. */
#define QD_RELEASE(vector) (free((vector)->items), memset(vector, 0, sizeof *(vector)))

/* Turns the flat scalars into quantities. Free the model, which starts as zeros, even after a
 * failure. */
qd_status qd_model_init(qd_dae *model, qd_flat *flat, qd_error *error);
void qd_model_release(qd_dae *model);

/* QD_NO_MEMORY if any allocation for the model has failed. */
qd_status qd_model_check(const qd_dae *model);

/* A made-up Real without a definition. */
uint32_t qd_add_quantity(qd_dae *model, qd_variation kind, qd_origin origin, qd_place place);
uint32_t qd_rate_of(qd_dae *model, uint32_t quantity);
uint32_t qd_rate_of_input(qd_dae *model, uint32_t input);
/* pre() of a parameter or state is that quantity itself. */
uint32_t qd_previous_of(qd_dae *model, uint32_t quantity);

/* Adds a row that holds in the run only. */
void qd_add_run_row(qd_dae *model, qd_row row);

/* Applies a pattern to `count` words of operands and data, which lie outside the pool. */
qd_formula qd_add_formula(qd_dae *model, uint32_t pattern, const uint32_t *words, size_t count);
qd_formula qd_operand_formula(qd_dae *model, uint32_t quantity);
qd_formula qd_number_formula(qd_dae *model, double number);

/* The quantity that has this origin and definition, made if there is none. */
uint32_t qd_share(qd_dae *model, qd_variation kind, qd_origin origin, uint32_t pattern,
                  const uint32_t *words, size_t count, qd_place place);
/* Lets a scalar without a definition be the shared quantity that was made last, in its place. */
void qd_inherit_last(qd_dae *model, uint32_t scalar);
/* From now on only derived quantities and the slopes of inputs are shared. */
void qd_share_derived_only(qd_dae *model);
uint32_t qd_constant(qd_dae *model, double number);

/* The operand that is input `input` of a formula's root. */
uint32_t qd_argument_of(const qd_dae *model, qd_formula formula, unsigned input);
bool qd_has_op(const qd_dae *model, qd_formula formula, qd_op op);
bool qd_has_inequality(const qd_dae *model, qd_formula formula);
bool qd_may_be_semi_linear(const qd_dae *model, qd_formula formula);
bool qd_reads(const qd_dae *model, qd_formula formula, uint32_t quantity);
bool qd_reads_continuous(const qd_dae *model, qd_formula formula);

/* For messages: "x[2]", "der(x)", or a description if it has no name. */
qd_name qd_quantity_name(const qd_dae *model, uint32_t quantity);
/* "a, b, c and 12 more", leaving out the nameless. */
typedef struct qd_names {
    char text[256];
} qd_names;
qd_names qd_quantity_names(const qd_dae *model, const uint32_t *quantities, size_t count);

#define QD_REFUSE(model, place, ...)                                                               \
    qd_refuse_at(&(model)->flat->sources, place, (model)->error, __VA_ARGS__)

/* Counts anew the formulas that read each quantity. */
void qd_count_readers(qd_dae *model);

/* Adds steps for the quantities that have been defined since the initialization was last planned.
 * They depend on those before them only. */
void qd_plan_new_quantities(qd_dae *model);

/* What a condition's function is where the model does not evaluate it. */
#define QD_UNWATCHED_VALUE (-0.5)

/* Makes conditions of a row's relations and roundings, be they under noEvent() or not. */
qd_status qd_watch_all_relations(qd_dae *model, qd_row *row);

/* The passes, in their order. */
qd_status qd_drop_zero_coefficients(qd_dae *model);
qd_status qd_propagate_constants(qd_dae *model);
qd_status qd_find_states(qd_dae *model);
qd_status qd_find_aliases(qd_dae *model);
qd_status qd_resolve_zero_flows(qd_dae *model);
qd_status qd_absorb_first_values(qd_dae *model);
qd_status qd_extract_events(qd_dae *model);
qd_status qd_compact_operands(qd_dae *model);
qd_status qd_sort_equations(qd_dae *model);
qd_status qd_pose_initialization(qd_dae *model);
qd_status qd_plan_initialization(qd_dae *model);
qd_status qd_tear_loops(qd_dae *model);
qd_status qd_simplify(qd_dae *model);
qd_status qd_list_tasks(qd_dae *model);
qd_status qd_merge_patterns(qd_dae *model);
qd_status qd_order_actions(qd_dae *model);

#endif
