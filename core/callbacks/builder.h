/* A system from C functions as it was declared. It lives on, as the system's own description. */
#ifndef QD_CALLBACKS_BUILDER_H
#define QD_CALLBACKS_BUILDER_H

#include "base/error.h"
#include "base/hash.h"
#include "base/vector.h"
#include "callbacks/odeiv.h"

/* In the order of their slots. */
typedef enum qd_symbol_kind {
    QD_STATE_SYMBOL,
    QD_INPUT_SYMBOL,
    QD_ALGEBRAIC_SYMBOL,
    QD_DISCRETE_SYMBOL,
    QD_PARAMETER_SYMBOL,
    QD_SYMBOL_KINDS, /* that of time, which has no slot */
} qd_symbol_kind;

/* Symbols are known by their numbers from here on. */
typedef struct qd_symbol_entry {
    double start;
    uint32_t array;
    qd_slot slot;
    bool has_rule;
} qd_symbol_entry;

/* A scalar or an array. Only one with a name becomes a variable of the system. */
typedef struct qd_symbol_array {
    qd_variable variable;
    qd_symbol_kind kind;
    uint32_t first;
    double nominal;
} qd_symbol_array;

/* What a node computes. */
typedef struct qd_recipe {
    qd_function *function;
    qd_handler *handler;   /* the node of its first result calls it, and the others fetch theirs */
    const qd_field *field; /* the node is one of its rows */
    uint32_t read_count, result;
} qd_recipe;

/* A node to be. */
typedef struct qd_rule {
    qd_role role;
    qd_recipe recipe;
    uint32_t target; /* a symbol, or a message */
    uint32_t guard;  /* a symbol, or 0 */
    uint32_t first_argument, argument_count;
    bool is_own; /* its function is the library's, and reads only discrete values */
} qd_rule;

struct qd_builder {
    qd_arena arena;
    qd_error error;
    const char *name;
    void *data;
    double longest_step;
    QD_VECTOR(qd_symbol_entry) symbols;
    QD_VECTOR(qd_symbol_array) arrays;
    qd_hash_index names; /* of the arrays */
    QD_VECTOR(qd_rule) rules;
    QD_VECTOR(uint32_t) arguments;
    QD_VECTOR(qd_memory) memories; /* of symbols, like the clocks */
    QD_VECTOR(qd_clock) clocks;
    QD_VECTOR(const char *) messages;
    QD_VECTOR(void *) fields; /* of type qd_field */
};

static inline qd_symbol_array *qd_array_of(const qd_builder *builder, uint32_t symbol) {
    return &builder->arrays.items[builder->symbols.items[symbol].array];
}

/* Both keep the builder's first failure, and return false. */
QD_PRINTF(2, 3) bool qd_builder_refuse(qd_builder *builder, const char *format, ...);
bool qd_builder_exhaust(qd_builder *builder);

qd_name qd_symbol_name(const qd_builder *builder, uint32_t symbol);
void qd_builder_free(qd_builder *builder);

#endif
