#include "classic/tiling.h"

#include <assert.h>

enum {
    TILE_STATES = 512,    /* a page of each vector. Twice or half as many do about as well. */
    FEWEST_STATES = 8192, /* the dozen vectors of fewer fit a second-level cache */
    MOST_INPUTS = 16,     /* each tile loads them all */
    MOST_READINGS = 16    /* of leaves by tiles, for each state */
};

qd_stretch qd_tile_states(const qd_ode *ode, uint32_t tile) {
    size_t first = (size_t)tile * TILE_STATES;
    return (qd_stretch){first, first + TILE_STATES < ode->size ? first + TILE_STATES : ode->size};
}

void qd_tile_rates(const qd_tiling *tiling, const qd_ode *ode, uint32_t tile, double t,
                   const double *y, double *rates) {
    const qd_program *program = tiling->programs[tile];
    qd_stretch states = qd_tile_states(ode, tile);
    *ode->evaluations += states.end - states.first;
    qd_ode_load_inputs(ode, t + ode->epoch);
    program->rates(program, &ode->instance->frame, t + ode->epoch, y, rates);
}

static qd_closure closure_of(const qd_ode *ode, uint32_t tile) {
    qd_stretch states = qd_tile_states(ode, tile);
    return qd_closure_of_nodes(&ode->instance->evaluator, ode->states + states.first,
                               states.end - states.first);
}

/* Loops and foreign code may remember their last call, so they are spared the jumps in time. */
static bool may_be_tiled(const qd_ode *ode) {
    const qd_instance *instance = ode->instance;
    if (ode->size < FEWEST_STATES || ode->input_count > MOST_INPUTS || ode->form == QD_OPAQUE ||
        !qd_instance_sweeps(instance, ode->size) || !instance->program->confine)
        return false;
    for (uint32_t i = 0; i < ode->closure.node_count; i++)
        if (qd_shape_of(instance->system, ode->closure.nodes[i])->is_loop)
            return false;
    return true;
}

/* Each tile evaluates for itself the algebraic nodes that it reads, which may add a quarter. */
static bool has_local_tiles(const qd_ode *ode, uint32_t tiles) {
    size_t nodes = 0, leaves = 0, needed = (size_t)ode->size + ode->closure.node_count;
    for (uint32_t tile = 0; tile < tiles; tile++) {
        qd_closure closure = closure_of(ode, tile);
        nodes += closure.node_count;
        leaves += closure.leaf_count;
        if (nodes > ode->closure.node_count + needed / 4 ||
            leaves > (size_t)MOST_READINGS * ode->size)
            return false;
    }
    return true;
}

static void add_nodes(const qd_ode *ode, uint32_t tile, qd_rows *nodes) {
    qd_stretch states = qd_tile_states(ode, tile);
    qd_closure closure = closure_of(ode, tile);
    for (size_t i = states.first; i < states.end; i++)
        qd_rows_add(nodes, tile, ode->states[i]);
    for (uint32_t i = 0; i < closure.node_count; i++)
        qd_rows_add(nodes, tile, closure.nodes[i]);
}

/* `readers` goes by tile: 1 + the last that was found to read it. */
static void add_neighbours(const qd_ode *ode, uint32_t tile, uint32_t *readers,
                           qd_rows *neighbours) {
    qd_closure closure = closure_of(ode, tile);
    qd_rows_add(neighbours, tile, tile);
    readers[tile] = tile + 1;
    for (uint32_t i = 0; i < closure.leaf_count; i++) {
        uint32_t other = closure.leaves[i] / TILE_STATES;
        if (closure.leaves[i] >= ode->size || readers[other] == tile + 1)
            continue;
        readers[other] = tile + 1;
        qd_rows_add(neighbours, tile, other);
        qd_rows_add(neighbours, other, tile);
    }
}

static qd_rows find_neighbours(const qd_ode *ode, uint32_t tiles, qd_arena *scratch) {
    qd_rows neighbours;
    for (qd_rows_begin(&neighbours, tiles, scratch); qd_rows_pass(&neighbours, scratch);) {
        uint32_t *readers = QD_NEW(scratch, uint32_t, tiles);
        for (uint32_t tile = 0; readers && tile < tiles; tile++)
            add_neighbours(ode, tile, readers, &neighbours);
    }
    return neighbours;
}

/* Breadth first, which brings together the tiles of one place in different arrays. */
static void list_by_distance(const qd_rows *neighbours, bool *is_listed, uint32_t *tiles) {
    for (uint32_t root = 0, count = 0, next = 0; root < neighbours->count; root++) {
        if (!is_listed[root])
            is_listed[tiles[count++] = root] = true;
        for (; next < count; next++)
            QD_EACH (other, neighbours, tiles[next])
                if (!is_listed[*other])
                    is_listed[tiles[count++] = *other] = true;
    }
}

/* Starts a tile only when no other can go on. */
static void order_stages(qd_tiling *tiling, const qd_rows *neighbours, int stages,
                         qd_arena *scratch) {
    size_t count = neighbours->count;
    uint32_t *tiles = QD_NEW(scratch, uint32_t, count);
    uint32_t *ready = QD_NEW(scratch, uint32_t, count * (size_t)stages); /* neighbours, by stage */
    bool *is_listed = QD_NEW(scratch, bool, count);
    if (scratch->exhausted)
        return;
    list_by_distance(neighbours, is_listed, tiles);
    for (size_t next = 0; next < count * (size_t)stages; next++) {
        if (next == tiling->length)
            tiling->order[tiling->length++] = (qd_tile_stage){*tiles++, 0};
        qd_tile_stage done = tiling->order[next];
        QD_EACH (other, neighbours, done.tile)
            if (++ready[(size_t)done.stage * count + *other] == qd_row_length(neighbours, *other) &&
                done.stage + 1 < stages)
                tiling->order[tiling->length++] = (qd_tile_stage){*other, done.stage + 1};
    }
    assert(tiling->length == count * (size_t)stages);
}

qd_tiling qd_tile(const qd_ode *ode, int stages) {
    uint32_t tiles = (ode->size + TILE_STATES - 1) / TILE_STATES;
    if (!may_be_tiled(ode) || !has_local_tiles(ode, tiles))
        return (qd_tiling){0};
    qd_instance *instance = ode->instance;
    qd_arena *arena = &instance->arena, scratch = {0};
    qd_tiling tiling = {QD_NEW(arena, const qd_program *, tiles),
                        QD_NEW(arena, qd_tile_stage, (size_t)tiles * (size_t)stages), 0};
    qd_rows nodes, neighbours = find_neighbours(ode, tiles, &scratch);
    for (qd_rows_begin(&nodes, tiles, &scratch); qd_rows_pass(&nodes, &scratch);)
        for (uint32_t tile = 0; tile < tiles; tile++)
            add_nodes(ode, tile, &nodes);
    if (!arena->exhausted && !scratch.exhausted) {
        instance->program->confine(instance->program, instance->system, &nodes, tiling.programs,
                                   arena);
        order_stages(&tiling, &neighbours, stages, &scratch);
    }
    arena->exhausted |= scratch.exhausted;
    qd_arena_free(&scratch);
    return tiling;
}
