#include "plot/scene.h"

#include "system/selection.h"
#include "system/system.h"

#include <math.h>
#include <string.h>

qd_status qd_scene_replay(const qd_scene *scene, const qd_plotted_result *source, double rows,
                          const qd_recorder *recorder, qd_error *error) {
    qd_replay replay = {scene->options.record, scene->start, .stop = scene->stop};
    /* A whole fraction of the stored interval, so that no stored row is passed over. */
    double stored = source->layout.settings->interval, span = scene->stop - scene->start;
    double finest = 0x1p-46 * fmax(fabs(scene->start), fabs(scene->stop));
    double divisions = floor(fmin(stored * rows / span, stored / finest));
    if (divisions > 1 && span > 0)
        replay.interval = stored / divisions;
    return qd_result_replay(source->result, &replay, recorder, error);
}

const char *qd_scene_element(qd_scene *scene, const qd_selection *selection, uint32_t index) {
    qd_name name;
    qd_element_name(selection->variable, qd_selected_element(selection, index), name.text,
                    sizeof name.text);
    return qd_figure_text(&scene->figure, "%s", name.text);
}

const char *qd_scene_quantity(qd_scene *scene, const qd_variable *variable, const char *name) {
    const size_t most_letters = 18; /* that fit beside a panel */
    const char *words = variable->description;
    if (*words && strlen(words) + strlen(name) + strlen(variable->unit) < most_letters)
        name = qd_figure_text(&scene->figure, "%s %s", words, name);
    return qd_figure_quantity(&scene->figure, name, variable->unit);
}

static bool is_shown(const qd_scene *scene, size_t row, size_t column) {
    const qd_table *table = scene->options.reference;
    return table->times[row] >= scene->start && table->times[row] <= scene->stop &&
           isfinite(table->values[row * table->column_count + column]);
}

/* Evenly thinned, if they are more than can be told apart. */
static void place_dots(const qd_scene *scene, size_t column, qd_curve *dots) {
    const qd_table *table = scene->options.reference;
    size_t count = 0;
    for (size_t row = 0; row < table->row_count; row++)
        count += is_shown(scene, row, column);
    for (size_t row = 0, met = 0; row < table->row_count; row++)
        if (is_shown(scene, row, column) && met++ % (1 + count / QD_THIN_COLUMNS) == 0)
            dots->points[dots->count++] =
                (qd_point){table->times[row] - scene->origin,
                           table->values[row * table->column_count + column]};
}

void qd_scene_add_reference(qd_scene *scene, const qd_selection *selection, uint32_t index,
                            qd_panel *panel, size_t colour) {
    const qd_table *table = scene->options.reference;
    for (size_t column = 0; table && column < table->column_count; column++) {
        if (qd_element_named(selection->variable, table->names[column]) !=
            qd_selected_element(selection, index))
            continue;
        qd_curve *dots = qd_figure_add_curve(&scene->figure, panel, QD_THIN_COLUMNS);
        if (!dots)
            return;
        dots->style = QD_DOTS;
        dots->colour = colour;
        dots->label = qd_figure_text(&scene->figure, "%s, measured", table->names[column]);
        place_dots(scene, column, dots);
        scene->shows_reference = true;
    }
}

static bool have_same_columns(const qd_layout *a, const qd_layout *b) {
    bool same = a->selection_count == b->selection_count && a->column_count == b->column_count;
    for (size_t i = 0; same && i < a->selection_count; i++)
        same = strcmp(a->selections[i].variable->name, b->selections[i].variable->name) == 0;
    return same;
}

qd_status qd_scene_add_panels(qd_scene *scene, qd_error *error) {
    const size_t most_panels = 6;
    qd_figure *figure = &scene->figure;
    const qd_layout *layout = &scene->sources->layout;
    for (size_t i = 1; i < scene->source_count; i++)
        if (!have_same_columns(layout, &scene->sources[i].layout))
            return qd_fail(error, QD_REFUSED,
                           "the results differ in their variables; use --record");
    for (size_t i = 0; i < layout->selection_count; i++) {
        const qd_selection *selection = &layout->selections[i];
        for (uint32_t k = 0; k < selection->count && figure->panel_count < most_panels; k++) {
            const char *name = qd_scene_element(scene, selection, k);
            figure->panels[figure->panel_count++] = (qd_panel){
                .x = scene->time, .y.label = qd_scene_quantity(scene, selection->variable, name)};
        }
    }
    return QD_OK;
}

const char *qd_scene_overflow(const qd_scene *scene) {
    return scene->sources->layout.column_count > scene->figure.panel_count
               ? " Choose other variables with --record."
               : "";
}

size_t qd_scene_bin(const qd_scene *scene, double time, size_t count) {
    double share = (time - scene->origin - scene->time.low) / (scene->time.high - scene->time.low);
    return (size_t)fmin(fmax(share * (double)count, 0), (double)count - 1);
}
