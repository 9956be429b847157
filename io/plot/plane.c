/* Arrays of two dimensions as maps: at the last time, or as the frames of an animation. */
#include "base/settings.h"
#include "plot/heat.h"

#include <math.h>

enum {
    MOST_PLANES = 4,
    MOST_FRAMES = 62,
    LONGEST_SIDE = 400, /* in cells, beyond which a cell shows the mean of a block */
    LONGEST_MOVING_SIDE = 160,
    MARGIN_POINTS = 150,
    SIDE_POINTS = 240,
};

typedef struct plane {
    const qd_variable *variable;
    size_t column;
    qd_heat_map *image;
} plane;

typedef struct film {
    qd_scene *scene;
    plane planes[MOST_PLANES];
    size_t frame, most_frames; /* the former is that which the next row goes to */
    double times[MOST_FRAMES];
    bool is_filled; /* that frame, by a row that a later one may replace */
} film;

static double mean_of_block(const plane *self, const double *values, size_t row, size_t column) {
    size_t height = self->variable->extents[0], width = self->variable->extents[1];
    const qd_heat_map *image = self->image;
    double sum = 0, count = 0;
    for (size_t i = row * height / image->height; i < (row + 1) * height / image->height; i++)
        for (size_t k = column * width / image->width; k < (column + 1) * width / image->width;
             k++) {
            sum += values[self->column + i * width + k];
            count++;
        }
    return sum / count;
}

/* The frames are the first row of each equal share of the time, and the last row. */
static qd_status take_row(void *context, double time, const double *values, qd_error *error) {
    (void)error;
    film *self = context;
    const qd_scene *scene = self->scene;
    for (const plane *each = self->planes; each < self->planes + scene->figure.panel_count;
         each++) {
        const qd_heat_map *image = each->image;
        double *cell = image->cells + self->frame * image->width * image->height;
        for (size_t row = 0; row < image->height; row++)
            for (size_t column = 0; column < image->width; column++)
                *cell++ = mean_of_block(each, values, row, column);
    }
    self->times[self->frame] = time;
    double due =
        scene->start + (scene->stop - scene->start) * (double)self->frame / (MOST_FRAMES - 2);
    self->is_filled = time < due || self->frame + 1 == self->most_frames;
    self->frame += !self->is_filled;
    return QD_OK;
}

static void add_plane(film *self, const qd_variable *variable, size_t column) {
    qd_figure *figure = &self->scene->figure;
    size_t longest = self->most_frames > 1 ? LONGEST_MOVING_SIDE : LONGEST_SIDE;
    size_t height = variable->extents[0] < longest ? variable->extents[0] : longest;
    size_t width = variable->extents[1] < longest ? variable->extents[1] : longest;
    qd_panel *panel = &figure->panels[figure->panel_count];
    *panel = (qd_panel){
        (int)figure->panel_count % 2, qd_row_axis("second subscript", variable->extents[1]),
        qd_row_axis("first subscript", variable->extents[0]),
        .image = {{qd_scene_quantity(self->scene, variable, variable->name),
                   .whole = variable->type != QD_REAL},
                  width,
                  height,
                  .cells = QD_NEW(&figure->arena, double, self->most_frames *width *height)},
        .aspect = fmin(fmax((double)variable->extents[1] / variable->extents[0], 0.3), 3)};
    self->planes[figure->panel_count++] = (plane){variable, column, &panel->image};
    double points = MARGIN_POINTS + SIDE_POINTS * fmin(panel->aspect, 1.5);
    figure->width = fmax(figure->width, panel->column == 0 ? points : 2 * points);
}

static void find_planes(film *self, const qd_layout *layout) {
    qd_figure *figure = &self->scene->figure;
    size_t column = 0;
    for (const qd_selection *each = layout->selections;
         each < layout->selections + layout->selection_count; column += each++->count) {
        if (each->variable->rank != 2 || each->count < each->variable->size)
            continue;
        if (figure->panel_count < MOST_PLANES)
            add_plane(self, each->variable, column);
        else
            figure->note = "Choose other arrays with --record.";
    }
}

static void title_frames(const film *self, const char **titles) {
    qd_figure *figure = &self->scene->figure;
    const char *unit = qd_time_unit(self->scene->sources->layout.settings);
    for (size_t i = 0; i < figure->frame_count; i++)
        titles[i] = qd_figure_text(figure, "%s%st = %.6g %s", figure->title,
                                   *figure->title ? ", " : "", self->times[i], unit);
    figure->frame_titles = titles;
    figure->title = self->most_frames > 1 || *figure->title ? *titles : "";
}

qd_status qd_view_planes(qd_scene *scene, qd_error *error) {
    qd_figure *figure = &scene->figure;
    if (scene->source_count > 1)
        return qd_fail(error, QD_REFUSED, "a map or an animation shows one result");
    film self = {scene, .most_frames = scene->options.view == QD_VIEW_ANIMATION ? MOST_FRAMES : 1};
    find_planes(&self, &scene->sources->layout);
    const char **titles = QD_NEW(&figure->arena, const char *, self.most_frames);
    if (figure->arena.exhausted)
        return qd_out_of_memory(error);
    if (figure->panel_count == 0)
        return qd_fail(error, QD_REFUSED,
                       "%s: a map needs the whole of an array of two dimensions; see --record",
                       scene->sources->contents->path);
    QD_TRY(
        qd_scene_replay(scene, scene->sources, 0, &(qd_recorder){&self, .row = take_row}, error));
    figure->frame_count = self.frame + self.is_filled;
    if (figure->frame_count == 0)
        return qd_fail(error, QD_REFUSED, "there is no row in the times asked for");
    title_frames(&self, titles);
    return QD_OK;
}
