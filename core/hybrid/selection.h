/* Which variables a list such as "A,B[3],C*" names. */
#ifndef QD_HYBRID_SELECTION_H
#define QD_HYBRID_SELECTION_H

#include "base/arena.h"

#include <qdevs/run.h>

/* Sets the selections of `layout` and their counts, in the order of their first mention. A star
 * stands for any text and matches only what varies, so a `list` of NULL is the same as "*". */
qd_status qd_select(const qd_variable *variables, size_t count, const char *list, qd_arena *arena,
                    qd_layout *layout, qd_error *error);

static inline uint32_t qd_selected_element(const qd_selection *selection, uint32_t index) {
    return selection->elements ? selection->elements[index] : index;
}

/* The way back: where an element comes in a selection, or UINT32_MAX. */
uint32_t qd_selected_position(const qd_selection *selection, uint32_t element);

#endif
