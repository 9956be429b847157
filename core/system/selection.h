/* Which variables a list such as "A,B[3],C*" names. */
#ifndef QD_SYSTEM_SELECTION_H
#define QD_SYSTEM_SELECTION_H

#include "base/arena.h"

#include <qdevs/run.h>

/* Sets the selections of `layout` and their counts, in the order of their first mention. A star
 * stands for any text and matches only what varies. A star alone, which is what a `list` of NULL
 * means, also passes over hidden variables. Those of prototypes go to layout->prototypes. */
qd_status qd_select(const qd_variable *variables, size_t count, const char *list, qd_arena *arena,
                    qd_layout *layout, qd_error *error);

/* Where columns are counted over a whole layout, those of each prototype follow those of a row.
 * This gives the first of a prototype, and past the last prototype the count of all. */
size_t qd_first_column_of(const qd_layout *layout, size_t prototype);

static inline size_t qd_count_all_columns(const qd_layout *layout) {
    return qd_first_column_of(layout, layout->prototype_count);
}

/* The selections in that order; NULL past the last. */
const qd_selection *qd_selection_at(const qd_layout *layout, size_t index);

/* Moves the selections of prototypes from those of a row to layout->prototypes. Check
 * arena->exhausted afterwards. */
void qd_set_prototypes_apart(qd_layout *layout, qd_arena *arena);

/* To a recorder, if that takes samples of its kind. */
static inline qd_status qd_pass_sample(const qd_sample *sample, const qd_recorder *recorder,
                                       qd_error *error) {
    bool is_jump = sample->kind == QD_BEFORE_JUMP || sample->kind == QD_AFTER_JUMP;
    return !recorder->sample || (is_jump && !recorder->jump)
               ? QD_OK
               : recorder->sample(recorder->self, sample, error);
}

/* For those who read only rows: refuses a selection of nothing but variables of prototypes. */
qd_status qd_check_for_rows(const qd_layout *layout, qd_error *error);

/* A row keeps each variable's elements together and ascending. This gives its columns in the order
 * in which `list` names them, as in "b[2],a,b[1]", and then any others. NULL if memory is out. */
uint32_t *qd_order_columns(const qd_layout *layout, const char *list, qd_arena *arena);

/* A copy that outlives the run, of what concerns rows but for the settings and the bookmark. Check
 * arena->exhausted. */
qd_layout qd_copy_layout(const qd_layout *layout, qd_arena *arena);

static inline uint32_t qd_selected_element(const qd_selection *selection, uint32_t index) {
    return selection->elements ? selection->elements[index] : index;
}

/* The way back: where an element comes in a selection, or UINT32_MAX. */
uint32_t qd_selected_position(const qd_selection *selection, uint32_t element);

#endif
