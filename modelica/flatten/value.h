/* What an expression evaluates to while a model is flattened: a number where that is known, and
 * else a term of the scratch graph. Values last until the next qd_tidy. */
#ifndef QD_MODELICA_FLATTEN_VALUE_H
#define QD_MODELICA_FLATTEN_VALUE_H

#include "flatten/flat.h"
#include "symbolic/expression.h"

#include <math.h>

typedef struct qd_flattener qd_flattener;
typedef struct qd_class_instance qd_class_instance;

typedef enum qd_value_kind {
    QD_NOTHING,
    QD_KNOWN,
    QD_TERM,
    QD_TEXT,

    /* Addresses, which a reference has before it is read or assigned. */
    QD_SCALAR, /* of the flat model */
    QD_STRING, /* a String variable that changes, which `scalar` numbers */
    QD_CELL,   /* a local variable of a function */

    /* Those with items, which are values or addresses. */
    QD_ARRAY,
    QD_RECORD,
    QD_CHOICE, /* an address: the first item is a term that picks one of the others, from 1 */
} qd_value_kind;

/* In the place of an enumeration's number: the Integer is the address of an external object. */
#define QD_EXTERNAL_OBJECT UINT16_MAX

typedef struct qd_value {
    uint8_t kind, type, variability;
    bool varies : 1;      /* a number that may differ in the next iteration or element */
    bool has_events : 1;  /* a term with a relation that causes events */
    bool is_unset : 1;    /* what a variable of a function holds before any assignment */
    bool is_partial : 1;  /* a term that may be undefined; a text: see qd_merge_texts */
    bool is_register : 1; /* of the unit that is being compiled, which `term` then numbers */
    uint16_t enumeration; /* its number, from 1; or 0 */
    uint16_t weight;      /* how many terms it would take, written out */
    union {
        double number;
        qd_expr term;
        const char *text;
        uint32_t scalar;
        struct qd_value *cell;
        struct qd_items *items;
    };
} qd_value;

typedef struct qd_dimensions {
    uint32_t rank, extents[QD_MAX_RANK];
} qd_dimensions;

typedef struct qd_items {
    uint32_t count;
    qd_dimensions dimensions;  /* of an array */
    qd_class_instance *record; /* whose components a record's items stand for */
    qd_value at[];
} qd_items;

static inline qd_value qd_known(qd_type type, double number) {
    return (qd_value){.kind = QD_KNOWN, .type = (uint8_t)type, .weight = 1, .number = number};
}

static inline qd_value qd_truth(bool truth) {
    return qd_known(QD_BOOLEAN, truth);
}

static inline qd_value qd_varying(qd_value value) {
    value.varies = value.kind == QD_KNOWN && value.type != QD_BOOLEAN;
    return value;
}

static inline qd_value qd_typed(qd_value value, qd_type type) {
    value.type = (uint8_t)type;
    return value;
}

static inline qd_value qd_enumerated(qd_value value, uint16_t enumeration) {
    value.enumeration = enumeration;
    return value;
}

static inline uint16_t qd_weight_of(uint32_t terms) {
    return terms < UINT16_MAX ? (uint16_t)terms : UINT16_MAX;
}

static inline qd_value qd_text_value(const char *text) {
    return (qd_value){.kind = QD_TEXT, .text = text};
}

static inline bool qd_is_true(qd_value value) {
    return value.kind == QD_KNOWN && value.number != 0;
}

static inline bool qd_is_false(qd_value value) {
    return value.kind == QD_KNOWN && value.number == 0;
}

#define QD_UNDECIDABLE "this compares a value that is undefined; check its arguments' domains"

static inline bool qd_is_undecidable(qd_value value) {
    return value.kind == QD_KNOWN && value.type == QD_BOOLEAN && isnan(value.number);
}

static inline bool qd_has_items(qd_value value) {
    return value.kind >= QD_ARRAY;
}

static inline uint32_t qd_rank_of(qd_value value) {
    return value.kind == QD_ARRAY ? value.items->dimensions.rank : 0;
}

static inline qd_dimensions qd_dimensions_of(qd_value value) {
    return value.kind == QD_ARRAY ? value.items->dimensions : (qd_dimensions){0};
}

/* These two take a value that is no array as an array of itself. */
static inline uint32_t qd_count_of(qd_value value) {
    return value.kind == QD_ARRAY ? value.items->count : 1;
}

static inline qd_value qd_item_of(qd_value value, uint32_t index) {
    return value.kind == QD_ARRAY ? value.items->at[index] : value;
}

/* arithmetic.c: scalars */

enum {
    QD_SMALL_EXPONENT = 8 /* a whole power up to this one takes at most four products */
};

qd_value qd_leaf_value(qd_flattener *f, qd_op op, uint32_t operand, qd_type type,
                       qd_variability variability);
qd_value qd_scalar_value(qd_flattener *f, uint32_t scalar);
qd_value qd_previous_value(qd_flattener *f, uint32_t scalar);
qd_value qd_calculate(qd_flattener *f, qd_op op, const qd_value *inputs);
qd_value qd_calculate1(qd_flattener *f, qd_op op, qd_value a);
qd_value qd_calculate2(qd_flattener *f, qd_op op, qd_value a, qd_value b);
/* The branches may have items. */
qd_value qd_choose(qd_flattener *f, qd_value condition, qd_value then, qd_value otherwise);
qd_value qd_truncate(qd_flattener *f, qd_value value); /* towards zero, to an Integer */
bool qd_is_identical(qd_value a, qd_value b);
qd_formula qd_formula_of(qd_flattener *f, qd_formulas *store, qd_value value);

/* They return `value`, and refuse one of another kind. */
qd_value qd_need_number(qd_flattener *f, qd_value value);
qd_value qd_need_boolean(qd_flattener *f, qd_value value);
qd_value qd_need_type(qd_flattener *f, qd_value value, qd_type type);

/* array.c: values with items */

qd_value qd_new_items(qd_flattener *f, qd_value_kind kind, uint32_t count);
qd_value qd_new_array(qd_flattener *f, qd_dimensions dimensions);
qd_value qd_new_vector(qd_flattener *f, uint32_t count);
qd_value qd_new_like(qd_flattener *f, qd_value model);
qd_value qd_copy_value(qd_flattener *f, qd_value value);
void qd_add_dimension(qd_flattener *f, qd_dimensions *dimensions, double extent);
uint32_t qd_element_count(qd_flattener *f, qd_dimensions dimensions);
bool qd_same_dimensions(qd_dimensions a, qd_dimensions b);
bool qd_same_form(qd_value a, qd_value b);
void qd_need_same_form(qd_flattener *f, qd_value a, qd_value b);
/* Merges the dimensions of an array's items, if those are arrays, into its own. */
qd_value qd_join_items(qd_flattener *f, qd_value array);
/* The same for arrays that are nested `levels` deep. */
qd_value qd_join_levels(qd_flattener *f, qd_value array, uint32_t levels);
/* The part of an array that has `index` as its offset in the first `rank` dimensions. */
qd_value qd_subarray(qd_flattener *f, qd_value array, uint32_t rank, uint32_t index);
qd_value *qd_find_field(qd_flattener *f, qd_value record, const char *name);
/* One component of a record, or of each record of an array. */
qd_value qd_field_of(qd_flattener *f, qd_value value, const char *name);
/* A copy of which no part counts as unset. */
qd_value qd_as_assigned(qd_flattener *f, qd_value value);

typedef struct qd_census {
    int64_t all, terms, continuous;
    uint64_t hash; /* of the functions, and of the known Integers and Booleans outside arrays */
} qd_census;
/* Adds the scalars within a value. */
void qd_count_scalars(qd_census *census, qd_value value);

const char *qd_describe_dimensions(qd_flattener *f, qd_dimensions dimensions);
const char *qd_describe(qd_flattener *f, qd_value value);

/* emit.c: additions to the flat model */

uint32_t qd_add_scalars(qd_flattener *f, qd_scalar scalar, uint32_t count);
uint32_t qd_make_up(qd_flattener *f, qd_type type, qd_variability variability);
void qd_append_equation(qd_flattener *f, qd_equations *list, qd_equation equation);
void qd_add_equation(qd_flattener *f, qd_value left, qd_value right);
void qd_add_statement(qd_flattener *f, qd_role role, uint32_t target, qd_value value);
/* The truth of a Boolean that is kept as a continuous 0 or 1. */
qd_value qd_exceeds_half(qd_flattener *f, qd_value value, bool no_event);
/* A scalar that equals `value` all the time, whatever is being flattened. */
uint32_t qd_define(qd_flattener *f, qd_value value);
/* A guard for statements, within the present guard. */
uint32_t qd_add_guard(qd_flattener *f, qd_value condition);
/* The same value as one operand. Among statements, it is the value as it stands now. */
qd_value qd_spill(qd_flattener *f, qd_value value);
/* Spills a value that has grown heavy, so that no pattern grows with the model. */
qd_value qd_lighten(qd_flattener *f, qd_value value);
/* Combines any number of values, which it overwrites, in a tree of small patterns. */
qd_value qd_fold(qd_flattener *f, qd_op op, qd_value *values, uint32_t count);

/* settle.c: numbers that the structure needs. The parameters behind them become structural. */

/* The value as a known number if it depends on fixed parameters only, and else as it was. */
qd_value qd_settle(qd_flattener *f, qd_value value);
/* `what` is the subject of the message if it is not known. */
double qd_need_known(qd_flattener *f, qd_value value, const char *what);
double qd_need_whole(qd_flattener *f, qd_value value, const char *what);
/* Handles an error in a branch: refuses it if the branch is sure to be taken, and else leaves it
 * to stop the run. The caller goes on with an undefined value. */
void qd_dead_end(qd_flattener *f, const char *message);

#endif
