/* What a frame remembers of each node of a loop's shape: its last solution, and the factors of its
 * matrix. Each is found again by all the numbers that it follows from, so no result depends on what
 * is remembered. */
#ifndef QD_MODELICA_NATIVE_LOOP_MEMORY_H
#define QD_MODELICA_NATIVE_LOOP_MEMORY_H

#include "native/loop.h"

/* The matrix of a loop for some values of loop->matrix_operands. */
typedef struct qd_loop_setting {
    struct qd_loop_setting *older; /* by last use */
    bool is_known;
    double key[]; /* those values; then comes the qd_matrix */
} qd_loop_setting;

typedef struct qd_loop_record {
    qd_slot target; /* of the node */
    unsigned setting_count;
    qd_loop_setting *settings;

    /* The last solution, if `is_known`, and when it was. */
    bool is_known;
    double start, t;
    double numbers[]; /* the operands and the first guess, by position; the root; a setting */
} qd_loop_record;

/* It takes qd_loop_memory_bytes(), and all zeros is empty. */
typedef struct qd_loop_memory {
    qd_arena arena;
    qd_hash_index index;
    QD_VECTOR(qd_loop_record *) records;
    double first_record[]; /* which also stands in for any for which memory is out */
} qd_loop_memory;

size_t qd_loop_memory_bytes(const qd_loop *loop);
void qd_loop_memory_release(qd_loop_memory *memory, const qd_loop *loop);

qd_loop_record *qd_loop_record_of(qd_loop_memory *memory, const qd_loop *loop, qd_slot target);

/* The setting for operands that are given by position. If it is new, it is not `is_known`. */
qd_loop_setting *qd_loop_setting_for(qd_loop_memory *memory, const qd_loop *loop,
                                     qd_loop_record *record, const double *operands);

static inline qd_matrix *qd_matrix_of(const qd_loop *loop, qd_loop_setting *setting) {
    return (qd_matrix *)(void *)(setting->key + loop->matrix_operand_count);
}

#endif
