/* When each state took its steps, below the trajectories. */
#include "plot/heat.h"

#include <inttypes.h>
#include <math.h>

enum {
    WIDTH = 500,
    MOST_HEIGHT = 400,
    MOST_NAMED_ROWS = 8,
    TRAJECTORY_PANELS = 3,
};

typedef struct tally {
    const qd_scene *scene;
    qd_heat_map *image;
    uint64_t *steps; /* by column, from 1 for a column that has segments */
    size_t *ranks;   /* by column: how many states come before it */
    size_t state_count;
} tally;

static qd_status count_step(void *context, const qd_segment *segment, qd_error *error) {
    (void)error;
    const tally *self = context;
    uint64_t *steps = &self->steps[segment->column];
    *steps += (uint64_t)(*steps == 0) + segment->is_step;
    return QD_OK;
}

static qd_status mark_step(void *context, const qd_segment *segment, qd_error *error) {
    (void)error;
    const tally *self = context;
    size_t row = self->ranks[segment->column] * self->image->height / self->state_count;
    self->image->cells[row * WIDTH + qd_scene_bin(self->scene, segment->time, WIDTH)] +=
        segment->is_step;
    return QD_OK;
}

static void name_rows(qd_scene *scene, const qd_layout *layout, const tally *self) {
    const char **names = QD_NEW(&scene->figure.arena, const char *, self->state_count);
    self->image->row_names = names;
    const uint64_t *steps = self->steps;
    for (size_t i = 0; names && i < layout->selection_count; i++)
        for (uint32_t k = 0; k < layout->selections[i].count; k++, steps++)
            if (*steps > 0)
                *names++ =
                    qd_figure_text(&scene->figure, "%s (%" PRIu64 " steps)",
                                   qd_scene_element(scene, &layout->selections[i], k), *steps - 1);
}

static qd_status find_states(qd_scene *scene, const qd_plotted_result *source, tally *self,
                             qd_error *error) {
    size_t count = source->layout.column_count;
    self->steps = QD_NEW(&scene->figure.arena, uint64_t, count);
    self->ranks = QD_NEW(&scene->figure.arena, size_t, count);
    if (!self->steps || !self->ranks)
        return qd_out_of_memory(error);
    QD_TRY(qd_scene_replay(scene, source, 0, &(qd_recorder){self, .segment = count_step}, error));
    for (size_t i = 0; i < count; i++) {
        self->ranks[i] = self->state_count;
        self->state_count += self->steps[i] > 0;
    }
    if (self->state_count == 0)
        return qd_fail(error, QD_REFUSED, "%s: none of these variables is a state that takes steps",
                       source->contents->path);
    return QD_OK;
}

static qd_status draw_source(qd_scene *scene, const qd_plotted_result *source, qd_error *error) {
    qd_figure *figure = &scene->figure;
    qd_panel *panel = &figure->panels[figure->panel_count++];
    tally self = {scene, .image = &panel->image};
    QD_TRY(find_states(scene, source, &self, error));
    size_t height = self.state_count < MOST_HEIGHT ? self.state_count : MOST_HEIGHT;
    bool named = height <= MOST_NAMED_ROWS;
    panel->x = scene->time;
    panel->is_auxiliary = true;
    panel->y = qd_row_axis(named ? "" : "state", self.state_count);
    panel->image = (qd_heat_map){
        {source->name ? qd_figure_text(figure, "steps, %s", source->name) : "steps", .whole = true},
        WIDTH,
        height,
        QD_NEW(&figure->arena, double, WIDTH *height),
        .shows_counts = true};
    if (!panel->image.cells)
        return qd_out_of_memory(error);
    if (named)
        name_rows(scene, &source->layout, &self);
    QD_TRY(qd_scene_replay(scene, source, 0, &(qd_recorder){&self, .segment = mark_step}, error));
    for (size_t i = 0; i < WIDTH * height; i++)
        if (panel->image.cells[i] == 0)
            panel->image.cells[i] = NAN;
    return QD_OK;
}

qd_status qd_view_activity(qd_scene *scene, qd_error *error) {
    if (scene->source_count > QD_MAX_PANELS - TRAJECTORY_PANELS)
        return qd_fail(error, QD_REFUSED, "the activity view has room for %d results",
                       QD_MAX_PANELS - TRAJECTORY_PANELS);
    for (size_t i = 0; i < scene->source_count; i++)
        if (!scene->sources[i].contents->exact)
            return qd_fail(error, QD_REFUSED,
                           "%s does not hold the steps; make it with run --exact",
                           scene->sources[i].contents->path);
    QD_TRY(qd_view_time(scene, TRAJECTORY_PANELS, error));
    for (size_t i = 0; i < scene->source_count; i++)
        QD_TRY(draw_source(scene, &scene->sources[i], error));
    return QD_OK;
}
