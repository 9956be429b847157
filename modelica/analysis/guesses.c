#include "analysis/guesses.h"

#include "analysis/solve.h"

/* Rows and unknowns go by their places in the block. */
typedef struct propagation {
    const qd_matching *matching;
    const uint32_t *rows, *columns;
    bool *has_guess;
    qd_rows readers;   /* by unknown */
    uint32_t *lacking; /* by row: its unknowns without a guess */
    uint32_t *queue, queued;
} propagation;

static bool lacks_guess(const propagation *p, uint32_t quantity) {
    return p->columns[quantity] && !p->has_guess[p->columns[quantity] - 1];
}

/* A target may be among the operands too, and then its row is of no use. */
static void list_readers(propagation *p, uint32_t size, qd_arena *arena) {
    for (qd_rows_begin(&p->readers, size, arena); qd_rows_pass(&p->readers, arena);)
        for (uint32_t row = 0; row < size; row++) {
            p->lacking[row] = 0;
            QD_EACH (unknown, &p->matching->candidates, p->rows[row])
                if (lacks_guess(p, *unknown)) {
                    qd_rows_add(&p->readers, p->columns[*unknown] - 1, row);
                    p->lacking[row]++;
                }
        }
}

static qd_status guess_from(propagation *p, uint32_t number) {
    qd_dae *model = p->matching->model;
    qd_row row = p->matching->rows[number];
    QD_EACH (unknown, &p->matching->candidates, number) {
        qd_formula value = QD_NO_FORMULA;
        if (lacks_guess(p, *unknown))
            QD_TRY(qd_solve_if_steady(model, row, *unknown, &value));
        if (!qd_is_present(value))
            continue;
        QD_APPEND(model, &model->steps, (qd_step){QD_STEP_GUESS, *unknown, value, row.place});
        p->has_guess[p->columns[*unknown] - 1] = true;
        QD_EACH (reader, &p->readers, p->columns[*unknown] - 1)
            if (--p->lacking[*reader] == 1)
                p->queue[p->queued++] = *reader;
    }
    return QD_OK;
}

qd_status qd_propagate_guesses(const qd_matching *matching, const qd_rows *blocks, uint32_t block,
                               const uint32_t *columns, bool *has_guess) {
    qd_arena *arena = &matching->model->scratch;
    uint32_t size = qd_row_length(blocks, block);
    propagation p = {.matching = matching,
                     .rows = blocks->items + blocks->starts[block],
                     .columns = columns,
                     .lacking = QD_NEW(arena, uint32_t, size),
                     .queue = QD_NEW(arena, uint32_t, size)};
    p.has_guess = has_guess;
    QD_TRY(qd_model_check(matching->model));
    list_readers(&p, size, arena);
    QD_TRY(qd_model_check(matching->model));
    for (uint32_t row = 0; row < size; row++)
        if (p.lacking[row] == 1)
            p.queue[p.queued++] = row;
    for (uint32_t i = 0; i < p.queued; i++)
        QD_TRY(guess_from(&p, p.rows[p.queue[i]]));
    return QD_OK;
}
