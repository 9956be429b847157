/* The state of flattening, and the steps that its files offer each other.
 *
 * Flattening is an interpreter whose values may be symbolic. It runs each equation section once
 * for each element of its instance, unrolls loops, inlines small functions, and emits what
 * remains. Other functions and loops are compiled: see unit.h. */
#ifndef QD_MODELICA_FLATTEN_FLATTENER_H
#define QD_MODELICA_FLATTEN_FLATTENER_H

#include "flatten/instance.h"
#include "system/message.h"

/* Also the most elements of an array, and iterations of a loop. A fuzzer is quicker with fewer. */
#ifndef QD_MAX_SCALARS
#define QD_MAX_SCALARS 20000000
#endif

/* The budget of steps grows with the model. It is there to end loops that never would. */
#define QD_BASIC_BUDGET (QD_MAX_SCALARS * INT64_C(5) / 2)

enum {
    QD_MAX_DEPTH = 2000, /* of expressions, statements and definitions within each other */
    QD_MAX_ENUMERATIONS = 10000,
};

typedef struct qd_builtin qd_builtin;
typedef struct qd_unit qd_unit;

/* One element of the arrays of records that a function declares, within each other. */
typedef struct qd_local_element {
    qd_dimensions dimensions;
    uint32_t index;
} qd_local_element;

/* The variables of a function that is being inlined, or of a record under construction. */
typedef struct qd_activation {
    qd_class_instance *owner;
    qd_value *variables;
    const struct qd_activation *caller;
    qd_local_element element; /* of a record */
    bool has_open_size;       /* an array of its own takes its size from what is assigned */
    qd_value *are_assigned;   /* by variable of a function: a Boolean cell, if it is needed */

    /* Where it began, to tell whether the run decides on a recursion. */
    qd_value path;
    const qd_unit *unit;
    uint32_t branch_count;
} qd_activation;

/* How far an algorithm has been left, by break or by return. Both are Boolean values. */
typedef struct qd_exits {
    qd_value skipping, returned;
    /* In compiled code: the jumps that have yet to land, and a cell that a return sets. */
    uint32_t breaks, returns;
    qd_value *has_returned;
} qd_exits;

static inline qd_exits qd_no_exits(void) {
    return (qd_exits){.skipping = qd_truth(false), .returned = qd_truth(false)};
}

/* A side of a condition that the interpreter is in, and those around it. */
typedef struct qd_open_branch {
    size_t serial; /* from 1 */
    const struct qd_open_branch *outer;
} qd_open_branch;

/* Where the interpreter stands. Whoever changes it puts it back. */
typedef struct qd_interpreter_state {
    qd_scope *scope;
    uint32_t element; /* of scope->instance; see qd_element_in */
    qd_place clause;  /* for what is emitted */
    const qd_activation *activation;
    const qd_class_instance *caller; /* whose expression has led to the outermost activation */
    uint32_t caller_element;
    size_t first_iterator; /* those before it are out of sight */
    uint32_t end;          /* the meaning of `end`, or QD_NONE */
    qd_exits *exits;       /* NULL outside algorithms */
    qd_unit *unit;         /* NULL unless code is being compiled */
    jmp_buf *retreat;      /* if set, qd_refuse goes there, and another way is tried */

    qd_value path; /* the condition on which this point is reached, within the guard */
    uint32_t guard, section;
    const qd_open_branch *branch; /* NULL outside any */
    uint32_t clock;               /* 1 + its scalar, within a when of a clock; else 0 */
    bool is_initial;
    bool is_direct;    /* assignments to the model's variables become statements */
    bool no_event;     /* relations cause no events */
    bool wants_events; /* even from within functions, as the value must be discrete */
    bool in_assertion;
    bool in_statement_call; /* within a call that is made for its effects, not its outputs */
    bool is_sizing;         /* only the dimensions of the value will be used */
    bool is_dead_end;       /* to get here is an error, which has been dealt with */
    bool in_loop;
    bool follows_reinit; /* in its section, in the dialect of the QSS Solver */
    bool is_paired;      /* equations are collected, to be paired with those of another branch */
    bool keeps_whole; /* within a small function of one result, which gets no made-up variables */
} qd_interpreter_state;

typedef struct qd_iterator {
    const char *name;
    qd_value value;
} qd_iterator;

/* A change to a cell within a branch, which is undone to run the other branch. */
typedef struct qd_cell_change {
    qd_value *cell;
    qd_value before, then, otherwise;
} qd_cell_change;

/* A variable of the model while an algorithm computes it. */
typedef struct qd_tracked {
    qd_value value;
    uint32_t scalar;
    uint32_t stand_in; /* the scalar that was read before any assignment, or QD_NONE */
    qd_place assigned_at;
    bool is_assigned;
    struct qd_tracked *next;
} qd_tracked;

/* The latest equation in a when that gives a scalar. */
typedef struct qd_claim {
    uint32_t when; /* from 1 */
    uint32_t guard;
} qd_claim;

typedef struct qd_sides {
    qd_value left, right;
    qd_place place;
} qd_sides;

typedef struct qd_spilled {
    qd_formula formula;
    uint32_t scalar;
    bool is_initial;
} qd_spilled;

typedef struct qd_enumeration {
    const char *name;
    const char *literals; /* each after a QD_NAME_MARK */
    uint32_t count;
} qd_enumeration;

/* One end of a connection: a scalar, seen from inside or from outside its component. */
typedef struct qd_joint {
    uint32_t parent, next; /* a forest of sets, and a ring through each set; from 1 */
    uint32_t source;       /* of a set of signals: the joint that gives the value, or 0 */
    uint32_t uses;         /* the connections that name it */
    qd_place place;
} qd_joint;

/* An overdetermined record within one element of its connector. */
struct qd_graph_node {
    qd_class_instance *record;
    uint32_t element;
    uint32_t depth;  /* in its tree, from 0; QD_NONE if that has no root */
    double priority; /* as a root: minus infinity for a definite one, and infinity for none */
};

struct qd_graph_edge {
    uint32_t ends[2];
    bool is_required, is_cut;
    qd_place place;
};

/* What the sections are run for. */
typedef enum qd_pass {
    QD_SIZING_ALL,
    QD_EXPANDING, /* expandable connectors */
    QD_CONNECTING,
    QD_EQUATING,
} qd_pass;

struct qd_flattener {
    qd_reader reader;
    qd_flat *flat;
    const qd_modelica_options *options;
    qd_interpreter_state at;
    qd_place place; /* of the construct at hand, for messages */

    qd_place first_own_place; /* the built-in texts come before it */
    qd_scope *top;
    qd_class_instance *model;
    bool is_dialect; /* the model is written for the QSS Solver, which is more lenient */
    bool evaluates, has_expandable;  /* as some instance does */
    const char *equality_constraint; /* that name */
    qd_map classes;                  /* instances of classes, by scope and element */
    QD_VECTOR(void *) primitives;    /* until qd_publish, scalar.variable indexes these */
    QD_VECTOR(qd_enumeration) enumerations;
    QD_VECTOR(struct qd_string_variable) strings;
    struct qd_lessons *lessons;
    const qd_class_instance *being_sized; /* by its value */
    QD_VECTOR(qd_obligation) obligations;
    size_t obligations_met;
    bool *assignment_used, *modifier_used;
    struct qd_libraries *libraries; /* that have been found */
    struct qd_foreign *foreign;     /* the standard tables, and the C that has been run */

    qd_graph graph;
    qd_arena scratch;
    uint32_t holds; /* while not zero, values are in use and qd_tidy does nothing */
    QD_VECTOR(qd_iterator) iterators;
    QD_VECTOR(qd_value) quotes; /* the values that strings show */
    QD_VECTOR(qd_cell_change) changes;
    uint32_t open_branches;
    size_t branch_serial;
    QD_VECTOR(qd_sides) collected;
    QD_VECTOR(void *) tracked; /* by scalar */
    qd_tracked *first_tracked, *last_tracked;
    QD_VECTOR(bool) are_assigned; /* by scalar; initial sections do not count */
    QD_VECTOR(qd_claim) claims;   /* by scalar */
    QD_VECTOR(qd_joint) joints;   /* two for each scalar */
    QD_VECTOR(struct qd_graph_node) nodes;
    QD_VECTOR(struct qd_graph_edge) edges;
    qd_map node_numbers;
    QD_VECTOR(struct qd_clock_note) clock_notes;
    qd_pass pass;
    bool has_expanded; /* in this pass */

    QD_VECTOR(qd_spilled) spills;
    qd_hash_index spill_index;
    qd_map modifiers, reductions, messages, callees, functions, verdicts;
    qd_unit *newest_unit; /* of those that are open */
    /* One more than the index of the oldest iterator that was read; 0 if anything else was that may
     * differ when the same expression is evaluated again. */
    size_t reach;

    qd_formulas probes;              /* of values that are being settled */
    struct qd_external_run *settler; /* runs the compiled functions among them */
    QD_VECTOR(double) numbers, work; /* the first by scalar, for those that are settled */

    /* A result of the latest external call with effects: within the outermost function that is
     * being inlined, and as a scalar among the statements of the algorithm, or QD_NONE. */
    qd_value last_effect;
    uint32_t last_effect_in_section;
    qd_callee *last_constructor;

    uint32_t depth, instance_count, section_count, when_count, dead_end_count, draw_count;
    size_t irregularities; /* counts spills, and uses of the values in known arrays */
    size_t evaluations;    /* counts readings of evaluated parameters */
    int64_t budget;        /* steps that are left */
};

/* flattener.c */

QD_PRINTF(2, 3) _Noreturn void qd_refuse(qd_flattener *f, const char *format, ...);
_Noreturn void qd_unsupported(qd_flattener *f, qd_place place, const char *feature);
_Noreturn void qd_refuse_depth(qd_flattener *f);
_Noreturn void qd_refuse_effort(qd_flattener *f);
/* Forgets all values, unless some are in use. */
void qd_tidy(qd_flattener *f);
/* Moves to a declaration's expression, and returns the context to go back to. */
qd_interpreter_state qd_visit(qd_flattener *f, qd_scope *scope, uint32_t element);

#define QD_APPEND(f, vector, ...) qd_require_memory(&(f)->reader, QD_PUSH(vector, __VA_ARGS__))
/* Text that lasts until the next qd_tidy, and to the end of flattening. */
#define QD_SAY(f, ...) qd_format(&(f)->reader, &(f)->scratch, __VA_ARGS__)
#define QD_KEEP(f, ...) qd_format(&(f)->reader, &(f)->reader.arena, __VA_ARGS__)

static inline void qd_descend(qd_flattener *f) {
    if (++f->depth > QD_MAX_DEPTH)
        qd_refuse_depth(f);
}

static inline void qd_ascend(qd_flattener *f) {
    f->depth--;
}

static inline void qd_spend(qd_flattener *f, uint32_t steps) {
    f->budget -= steps;
    if (f->budget < 0)
        qd_refuse_effort(f);
}

static inline qd_scalar *qd_scalar_at(const qd_flattener *f, uint32_t scalar) {
    return &f->flat->scalars.items[scalar];
}

/* Messages point to where the built-in classes are used, and not into them. */
static inline bool qd_is_built_in(const qd_flattener *f, qd_place place) {
    return place < f->first_own_place;
}

/* NULL for a scalar that is made up. */
static inline qd_class_instance *qd_owner_of(const qd_flattener *f, uint32_t scalar) {
    uint32_t index = qd_scalar_at(f, scalar)->variable;
    return index == QD_NONE ? NULL : f->primitives.items[index];
}

/* load.c */

/* Reads the texts, sets f->top, and returns the class to run. */
qd_class_instance *qd_load_classes(qd_flattener *f, const char *path, const char *text);
/* Reads the class at element->path. */
void qd_load_element(qd_flattener *f, qd_element *element);

/* choose.c: by options->model, or else by the stem of the file's name */
qd_class_instance *qd_choose_model(qd_flattener *f, qd_file file, const char *path,
                                   const char *stem);

/* enumeration.c */

/* Enumerations with the same literals are one type, and have one number. */
uint16_t qd_enumeration_number(qd_flattener *f, qd_class *definition, const char *name);
const qd_enumeration *qd_enumeration_at(qd_flattener *f, uint16_t number);
void qd_need_same_enumeration(qd_flattener *f, qd_value a, qd_value b);

/* message.c */

/* A string, apart from the values in it that are not known yet. */
typedef struct qd_message_parts {
    const char *text; /* as in system/message.h */
    qd_value values[QD_MAX_FIELDS];
    uint32_t count;
    size_t capacity; /* enough for the text with any values */
} qd_message_parts;
qd_message_parts qd_parts_of(qd_flattener *f, const char *text);
/* The other way round. */
const char *qd_text_showing(qd_flattener *f, const char *text, const qd_value *values);
qd_value qd_string(qd_flattener *f, qd_op op, const qd_syntax *call);
qd_value qd_choose_string(qd_flattener *f, qd_value condition, qd_value then, qd_value otherwise);
/* For a string that the structure needs. The parameters that it shows become structural. */
const char *qd_known_text(qd_flattener *f, qd_value string);
void qd_add_check(qd_flattener *f, qd_role role, qd_value value, const char *text);

/* strings.c */

/* As qd_choose and qd_operate, for texts. */
qd_value qd_choose_text(qd_flattener *f, qd_value condition, qd_value then, qd_value otherwise);
qd_value qd_compare_texts(qd_flattener *f, qd_operator joint, qd_value a, qd_value b);
/* For a function's variable after two branches. Where the choice cannot be put into words, the
 * result is undecided, which does no harm unless it is used. */
qd_value qd_merge_texts(qd_flattener *f, qd_value condition, qd_value then, qd_value otherwise);
qd_value qd_need_decided(qd_flattener *f, qd_value value);
/* Any other string is read from its binding. */
bool qd_is_changing_string(qd_flattener *f, const qd_class_instance *instance);
void qd_add_strings(qd_flattener *f, qd_class_instance *instance);
qd_value qd_read_string(qd_flattener *f, qd_value address, bool previous);
/* By an assignment, or else by an equation. */
void qd_give_string(qd_flattener *f, qd_value address, qd_value text, bool assigns);
/* Gives one side, of which at least one is the address of a string. */
void qd_equate_strings(qd_flattener *f, qd_value left, qd_value right);
void qd_finish_strings(qd_flattener *f);

/* evaluate.c */

qd_value qd_value_of(qd_flattener *f, const qd_syntax *syntax);
/* The array that has the values of `list` along its first dimension. */
qd_value qd_vector_of(qd_flattener *f, const qd_syntax *list, qd_place place);

/* conditional.c */

/* The path for a branch that is taken on `condition`. */
qd_value qd_narrowed_path(qd_flattener *f, qd_value condition);
/* A Boolean that matters only if `condition` holds, and may be undefined otherwise. */
qd_value qd_value_if(qd_flattener *f, qd_value condition, const qd_syntax *syntax);
qd_value qd_conditional_value(qd_flattener *f, const qd_syntax *syntax);
void qd_run_if(qd_flattener *f, const qd_clause *clause);

/* range.c */

/* The values of an iterator: those of `array` if it is one, and else evenly spaced numbers. */
typedef struct qd_iterator_range {
    qd_value array, first, last;
    double step;
    uint32_t count; /* QD_NONE if the run decides on `first` or `last` */
} qd_iterator_range;
qd_iterator_range qd_range_of(qd_flattener *f, const qd_syntax *syntax, bool may_be_open);
/* If no range is written, it is deduced from where `body` or `clauses` use the iterator. */
qd_iterator_range qd_range_of_iterator(qd_flattener *f, const qd_syntax *range,
                                       const qd_syntax *body, const qd_clause *clauses);
qd_value qd_range_item(qd_flattener *f, const qd_iterator_range *range, uint32_t index);
/* The body's values, in vectors that are nested as deep as there are iterators. */
qd_value qd_comprehend(qd_flattener *f, const qd_syntax *comprehension);

/* operators.c */

qd_value qd_operate(qd_flattener *f, qd_operator joint, bool elementwise, qd_value a, qd_value b);
qd_value qd_negate(qd_flattener *f, qd_op op, qd_value value);
/* Joins arrays along a dimension, counted from 0, after giving each at least `rank` dimensions. */
qd_value qd_concatenate(qd_flattener *f, uint32_t along, uint32_t rank, qd_value *parts,
                        uint32_t count);

/* The sum of `count` values, which it overwrites. */
qd_value qd_sum_of(qd_flattener *f, qd_value *values, uint32_t count);

/* overloads.c */

/* The first output of a function, for values that are its first inputs. */
qd_value qd_call_with(qd_flattener *f, qd_class_instance *function, const qd_value *values,
                      uint32_t count);
/* These give QD_NOTHING where no function fits; the second only if an operand is an array. */
qd_value qd_apply_overload(qd_flattener *f, const char *name, const qd_value *values,
                           uint32_t count);
qd_value qd_operate_on_records(qd_flattener *f, qd_operator joint, qd_value a, qd_value b);
qd_value qd_construct_by_overload(qd_flattener *f, qd_value record, const qd_syntax *call);
qd_value qd_string_of_record(qd_flattener *f, qd_value record, const qd_syntax *call);
/* The sum of an empty array: by the operator '0' if it names records that have one. */
qd_value qd_zero_for(qd_flattener *f, const qd_syntax *array);

/* reference.c */

qd_value qd_locate(qd_flattener *f, const qd_syntax *name);
/* Refuses what may be read but not assigned. */
qd_value qd_locate_target(qd_flattener *f, const qd_syntax *name);
/* QD_NOTHING for a component whose condition is false. */
qd_value qd_locate_connector(qd_flattener *f, const qd_syntax *name);
/* All of a component within one element of its parent. */
qd_value qd_address_in(qd_flattener *f, qd_class_instance *instance, uint32_t element);
qd_value qd_subscript(qd_flattener *f, qd_value array, const qd_syntax *subscripts);
/* Whether it names Boolean or an enumeration, which stand for the vector of their values. */
bool qd_names_type(qd_flattener *f, const qd_syntax *syntax);
/* The dimensions of an expression, at no cost if it is the plain name of an array. */
qd_dimensions qd_dimensions_in(qd_flattener *f, const qd_syntax *syntax);

/* store.c */

/* Zero for a scalar without one. */
qd_value qd_start_value(qd_flattener *f, uint32_t scalar);
qd_value qd_read(qd_flattener *f, qd_value address);
/* As it is outside the loop that is being compiled. */
qd_value qd_read_outside(qd_flattener *f, uint32_t scalar);
/* Whether the present statements are such as may assign it. */
bool qd_may_assign(const qd_flattener *f, uint32_t scalar);
void qd_check_target(qd_flattener *f, qd_role role, uint32_t scalar);
/* Whether an Integer lies in 1:last. */
qd_value qd_is_within_range(qd_flattener *f, qd_value index, qd_value last);
/* A copy of `value` that suits a variable of this type. */
qd_value qd_convert(qd_flattener *f, qd_value value, qd_type type, uint16_t enumeration);
/* `role` is QD_ASSIGN or QD_REINIT. */
void qd_write(qd_flattener *f, qd_role role, qd_value address, qd_value value);
/* The value as it stands now, whatever statements write later. */
qd_value qd_snapshot(qd_flattener *f, qd_value value);
void qd_set_cell(qd_flattener *f, qd_value *cell, qd_value value);
/* Adds an equation for each variable that an algorithm has computed. */
void qd_finish_algorithm(qd_flattener *f);
/* Gives the rest of each array that only algorithms assign, but in part (Modelica 3.6, 11.1.2). */
void qd_complete_arrays(qd_flattener *f);

/* branch.c */

/* Something to run on a condition. */
typedef struct qd_task {
    void (*run)(qd_flattener *f, const struct qd_task *task);
    const struct qd_task *next;
    const qd_clause *clause;
    const qd_syntax *syntax;
    const qd_iterator_range *range;
    const struct qd_arms *arms;
    qd_value address, value, *result;
    qd_role role;
    qd_place place;
} qd_task;
/* Runs both tasks, of which the second may be NULL, and merges what they do to the cells. */
void qd_branch(qd_flattener *f, qd_value condition, const qd_task *then, const qd_task *otherwise);
/* The same for a condition that is a guard already. */
void qd_branch_on_guard(qd_flattener *f, uint32_t guard, const qd_task *task);

/* call.c */

/* Turns the arguments into all variables of the callee, as it leaves them. Of its outputs, the
 * first `wanted` will be used. */
qd_value qd_inline(qd_flattener *f, qd_value arguments, uint32_t wanted, qd_place place);
/* Both give the first output, for each element of arguments that have dimensions to spare. */
qd_value qd_first_result(qd_flattener *f, qd_value arguments, qd_place place);
qd_value qd_call(qd_flattener *f, const qd_syntax *call);
/* Gives up to `wanted` outputs, and returns how many the function has. */
uint32_t qd_call_for(qd_flattener *f, const qd_syntax *call, qd_value *outputs, uint32_t wanted);
/* A function as a value: the record of its variables, of which only bound inputs have a value. */
qd_value qd_function_value(qd_flattener *f, qd_class_instance *function);

/* locals.c */

/* The newest, or NULL. */
const qd_activation *qd_activation_of(const qd_flattener *f, const qd_class_instance *owner);
/* A variable of an activation, which gets its first value if it has none. NULL for any other. */
qd_value *qd_local(qd_flattener *f, qd_class_instance *variable);
/* The same for all of the present activation. */
void qd_start_variables(qd_flattener *f, qd_class_instance *owner, qd_value *variables);
/* A record or function whose variables have no values yet. */
qd_value qd_new_record(qd_flattener *f, qd_class_instance *definition);
bool qd_is_function(qd_value value);
/* A copy of `value` in the variable's type. */
qd_value qd_suited(qd_flattener *f, const qd_class_instance *variable, qd_value value);
void qd_check_size(qd_flattener *f, const qd_class_instance *variable, qd_value value,
                   qd_place place);
/* An assignment may change only the sizes that are written as colons. */
void qd_check_size_is_kept(qd_flattener *f, const qd_class_instance *variable, qd_value first,
                           qd_value last);

/* outputs.c */

/* For an activation. The first `wanted` outputs need an assignment, unless they have a value. */
qd_value *qd_first_assignments(qd_flattener *f, const qd_class_instance *callee,
                               const qd_value *variables, uint32_t wanted);
/* Notes that the function which is being inlined assigns this, if it is one of its own. */
void qd_note_assignment(qd_flattener *f, const qd_class_instance *variable);
void qd_check_outputs(qd_flattener *f, const qd_activation *activation);

/* external.c */

/* Runs the external clause of the function that is being inlined. */
void qd_call_external(qd_flattener *f, qd_scope *scope);
/* The list of no arguments, and a result of the call with a list. */
qd_value qd_empty_list(qd_flattener *f, const qd_callee *callee);
qd_value qd_result_of(qd_flattener *f, qd_value list, uint32_t index);
/* For a call with effects: gives its hidden arguments, and notes one of its results. */
void qd_name_occasion(qd_flattener *f, qd_value *hidden);
/* Stands for the number of a stream or an occasion in compiled code. All copies of a model share
 * that code, so it is given a random key, which is different in each. */
qd_value qd_key_for_code(qd_flattener *f, qd_value number);
void qd_note_effect(qd_flattener *f, qd_value result);

/* builtins.c, array_builtins.c and event_builtins.c */

enum {
    QD_MAX_ARGUMENTS = 3, /* of one that is applied to each element */
    QD_ANY_NUMBER = UINT8_MAX,
};
struct qd_builtin {
    const char *name;
    uint8_t least, most; /* arguments */
    qd_op op;            /* for those that share a function */
    /* One of these is set. The first is applied to each element of its evaluated arguments. */
    qd_value (*scalar)(qd_flattener *f, qd_op op, const qd_value *arguments);
    qd_value (*special)(qd_flattener *f, qd_op op, const qd_syntax *call);
};
/* Each table ends with a row that has no name. */
extern const qd_builtin qd_array_builtins[], qd_event_builtins[];
const qd_builtin *qd_find_builtin(const char *name);
void qd_consider_builtins(qd_spelling *guess);
qd_value qd_call_builtin(qd_flattener *f, const qd_builtin *builtin, const qd_syntax *call);
/* The argument with this label, or else at this position, or else NULL. */
const qd_syntax *qd_argument(const qd_syntax *call, uint32_t position, const char *label);
/* pre() of what an address stands for. */
qd_value qd_previous_at(qd_flattener *f, qd_value address);
/* Its relations cause events or not, whatever surrounds it. */
qd_value qd_value_with_events(qd_flattener *f, const qd_syntax *syntax, bool events);

/* execute.c */

/* Calls `run` in the scope of each section that a class has or inherits. */
void qd_run_scope(qd_flattener *f, qd_scope *scope,
                  void (*run)(qd_flattener *, const qd_section *));
void qd_run_clauses(qd_flattener *f, const qd_clause *clauses);
/* Unrolls a for of a known length. */
void qd_run_iterations(qd_flattener *f, const qd_clause *loop, const qd_iterator_range *range);

/* Visits a clause and all that are within it, until `finds` is true of one. */
typedef bool qd_clause_test(qd_flattener *f, const qd_clause *clause, const void *context);
bool qd_find_within(qd_flattener *f, const qd_clause *clause, qd_clause_test *finds,
                    const void *context);
bool qd_contains_clause(qd_flattener *f, const qd_clause *clause, qd_clause_kind kind);

/* repeat.c */

enum {
    QD_SAMPLED_ITERATIONS =
        3 /* two give the distances; the third shows that they are no accident */
};
typedef struct qd_flat_counts {
    size_t equations;
    size_t others; /* grows with anything that is not the same in each iteration */
} qd_flat_counts;
qd_flat_counts qd_progress_of(const qd_flattener *f);
bool qd_may_repeat(const qd_flattener *f, const qd_clause *loop);
/* Continues the iterations that were sampled `since`, and returns by how many. Their subscripts
 * are unchecked, so the last iteration of the loop must not be among them. */
uint32_t qd_repeat(qd_flattener *f, qd_flat_counts since, uint32_t most);

/* equations.c */

/* The value of one side of an equation. A string that it may give is left as its address. */
qd_value qd_side_of(qd_flattener *f, const qd_syntax *syntax);
void qd_equate(qd_flattener *f, qd_value left, qd_value right);
/* As qd_branch, for equations, which are paired up. */
void qd_run_if_equation(qd_flattener *f, qd_value condition, const qd_task *then,
                        const qd_task *otherwise);
void qd_run_when(qd_flattener *f, const qd_clause *clause);

/* sections.c */

/* Notes which variables the whens and the initial algorithms assign. */
void qd_survey_sections(qd_flattener *f, qd_class_instance *instance);
void qd_run_sections(qd_flattener *f, qd_pass pass);

/* overrides.c: options->assignments and options->modifiers */

/* As a primitive is opened, and then as it is bound. */
void qd_modify(qd_flattener *f, qd_class_instance *instance);
void qd_override(qd_flattener *f, qd_class_instance *instance);
/* Refuses an assignment that has met no variable. */
void qd_check_overrides(qd_flattener *f);

/* cycles.c */
void qd_check_cycles(qd_flattener *f);

/* experiment.c */
bool qd_is_dialect(const qd_class *model);
void qd_read_experiment(qd_flattener *f);

/* publish.c: the variable that a primitive instance will be; and the name of one scalar */
qd_variable qd_variable_of(qd_flattener *f, const qd_class_instance *instance);
const char *qd_scalar_name(qd_flattener *f, uint32_t scalar);

#endif
