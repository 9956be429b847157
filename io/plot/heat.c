#include "plot/heat.h"

#include <math.h>

enum {
    MOST_WIDTH = 600,
    MOST_HEIGHT = 400,
};

qd_axis qd_row_axis(const char *label, size_t count) {
    return (qd_axis){label, 0.5, (double)count + 0.5, .whole = true};
}

static const char *label_of(qd_scene *scene, const qd_plotted_result *source,
                            const qd_variable *variable) {
    const char *name = variable->name;
    if (source->name)
        name = qd_figure_text(&scene->figure, "%s, %s", name, source->name);
    return qd_scene_quantity(scene, variable, name);
}

qd_heat *qd_heat_new(qd_scene *scene, const qd_plotted_result *source,
                     const qd_selection *selection, qd_panel *panel) {
    qd_arena *arena = &scene->figure.arena;
    size_t height = selection->count < MOST_HEIGHT ? selection->count : MOST_HEIGHT;
    size_t size = height * MOST_WIDTH;
    bool by_subscript = selection->variable->rank == 1 && !selection->elements;
    panel->y = qd_row_axis(by_subscript ? "subscript" : "recorded element", selection->count);
    panel->image = (qd_heat_map){{.label = label_of(scene, source, selection->variable)},
                                 MOST_WIDTH,
                                 height,
                                 .cells = QD_NEW(arena, double, size)};
    qd_heat made = {scene,
                    &panel->image,
                    selection->count,
                    QD_NEW(arena, double, size),
                    QD_NEW(arena, double, size),
                    QD_NEW(arena, bool, MOST_WIDTH)};
    qd_heat *heat = qd_arena_copy(arena, &made, 1, sizeof made);
    if (arena->exhausted)
        return NULL;
    for (size_t i = 0; i < size; i++) {
        heat->lows[i] = INFINITY;
        heat->highs[i] = -INFINITY;
    }
    return heat;
}

void qd_heat_add(qd_heat *heat, double time, const double *values) {
    size_t column = qd_scene_bin(heat->scene, time, MOST_WIDTH), height = heat->image->height;
    double *lows = heat->lows + column * height, *highs = heat->highs + column * height;
    heat->reached[column] = true;
    for (size_t row = 0, i = 0; row < height; row++)
        for (size_t end = (row + 1) * heat->count / height; i < end; i++) {
            lows[row] = values[i] < lows[row] ? values[i] : lows[row];
            highs[row] = values[i] > highs[row] ? values[i] : highs[row];
        }
}

static double mean_of(const qd_heat *heat) {
    double sum = 0, count = 0;
    for (size_t i = 0; i < heat->image->height * MOST_WIDTH; i++)
        if (isfinite(heat->lows[i] + heat->highs[i])) {
            sum += heat->lows[i] + heat->highs[i];
            count += 2;
        }
    return sum / count;
}

void qd_heat_finish(const qd_heat *heat) {
    size_t height = heat->image->height, end = MOST_WIDTH, held = 0;
    while (end > 0 && !heat->reached[end - 1])
        end--;
    double mean = mean_of(heat);
    for (size_t column = 0; column < MOST_WIDTH; column++) {
        if (heat->reached[column] || column >= end) /* else it falls between two rows */
            held = column;
        for (size_t row = 0; row < height; row++) {
            double low = heat->lows[held * height + row], high = heat->highs[held * height + row];
            heat->image->cells[row * MOST_WIDTH + column] = high - mean >= mean - low ? high : low;
        }
    }
}
