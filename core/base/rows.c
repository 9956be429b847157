#include "base/rows.h"

void qd_rows_begin(qd_rows *rows, uint32_t count, qd_arena *arena) {
    *rows = (qd_rows){.starts = QD_NEW(arena, uint32_t, (size_t)count + 1), .count = count};
}

/* Leaves each row's start one place late, where placing its items will advance it to its end. */
static void make_room(qd_rows *rows, qd_arena *arena) {
    uint64_t total = 0;
    for (uint32_t row = 0; row < rows->count; row++) {
        uint32_t length = rows->starts[row + 1];
        if (length != total) /* so that empty rows at the start touch no memory */
            rows->starts[row + 1] = (uint32_t)total;
        total += length;
    }
    rows->items = QD_NEW(arena, uint32_t, total < UINT32_MAX ? total : SIZE_MAX);
}

bool qd_rows_pass(qd_rows *rows, qd_arena *arena) {
    if (++rows->passes == 2 && !arena->exhausted)
        make_room(rows, arena);
    return rows->passes <= 2 && !arena->exhausted;
}
