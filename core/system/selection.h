/* Which variables a list such as "A,B[3],C*" names. */
#ifndef QD_SYSTEM_SELECTION_H
#define QD_SYSTEM_SELECTION_H

#include "base/arena.h"

#include <qdevs/run.h>

/* Sets the selections of `layout` and their counts, in the order of their first mention. A star
 * stands for any text and matches only what varies. A star alone, which is what a `list` of NULL
 * means, also passes over hidden variables. */
qd_status qd_select(const qd_variable *variables, size_t count, const char *list, qd_arena *arena,
                    qd_layout *layout, qd_error *error);

/* A row keeps each variable's elements together and ascending. This gives its columns in the order
 * in which `list` names them, as in "b[2],a,b[1]", and then any others. NULL if memory is out. */
uint32_t *qd_order_columns(const qd_layout *layout, const char *list, qd_arena *arena);

/* A copy that outlives the run, without the settings and the bookmark. Check arena->exhausted. */
qd_layout qd_copy_layout(const qd_layout *layout, qd_arena *arena);

static inline uint32_t qd_selected_element(const qd_selection *selection, uint32_t index) {
    return selection->elements ? selection->elements[index] : index;
}

/* The way back: where an element comes in a selection, or UINT32_MAX. */
uint32_t qd_selected_position(const qd_selection *selection, uint32_t element);

#endif
