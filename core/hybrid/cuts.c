#include "hybrid/cuts.h"

#include <string.h>

enum {
    WIDE = 16 /* leaves */
};

const bool *qd_choose_cuts(const qd_system *system, qd_arena *arena) {
    bool *cuts = QD_NEW(arena, bool, system->continuous_end);
    uint8_t *widths = QD_NEW(arena, uint8_t, system->continuous_end);
    for (uint32_t node = system->state_count; !arena->exhausted && node < system->first_action;
         node++) {
        const qd_shape *shape = qd_shape_of(system, node);
        const qd_slot *operands = qd_operands_of(system, node);
        uint32_t width = shape->leaves_end;
        for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++)
            width += cuts[operands[k]] ? 1 : widths[operands[k]];
        qd_slot target = system->nodes[node].target;
        cuts[target] = width >= WIDE && shape->results == 1;
        memset(widths + target, width < WIDE ? (int)width : WIDE, shape->results);
    }
    return cuts;
}
