/* Variables over time: which panel each goes to, and its curves or heat map. */
#include "h5/play.h"
#include "plot/heat.h"
#include "system/selection.h"

#include <math.h>
#include <string.h>

enum {
    LARGE_ARRAY = 13,     /* elements from which an array is a heat map */
    MOST_CURVES = 400,    /* in the whole figure */
    MOST_LONE_PANELS = 5, /* up to which variables without a unit are not assumed alike */
};

/* What the curves of a panel have in common. */
typedef struct kinship {
    const qd_variable *first; /* NULL for a heat map */
    const char *first_name;   /* of its first element */
    bool one_name, one_variable, one_unit;
} kinship;

typedef struct trace {
    qd_thinner thinner;
    size_t column;
    bool is_discrete;
    const qd_selection *selection;
    uint32_t index; /* in that */
    qd_panel *panel;
} trace;

typedef struct map {
    qd_heat *heat;
    size_t column;
    const qd_selection *selection;
} map;

typedef struct time_view {
    qd_scene *scene;
    size_t most_panels, left_out;
    bool shares_unitless;
    kinship kin[QD_MAX_PANELS];

    /* Of the source at hand. */
    trace *traces, **trace_of; /* the latter by column */
    map maps[QD_MAX_PANELS];
    size_t trace_count, map_count;
    qd_layout asked[QD_MAX_PANELS]; /* what each panel is to show, if the options say */
    size_t asked_count;
} time_view;

static bool is_heat_map(const qd_scene *scene, const qd_selection *selection) {
    if (scene->options.view == QD_VIEW_HEAT)
        return selection->count > 1;
    return scene->options.view != QD_VIEW_LINES && !scene->options.panels &&
           selection->count >= LARGE_ARRAY;
}

static bool belong_together(const time_view *self, const qd_variable *a, const qd_variable *b) {
    if (strcmp(a->name, b->name) == 0 || *a->unit || *b->unit)
        return strcmp(a->unit, b->unit) == 0;
    return self->shares_unitless && (a->type == QD_REAL) == (b->type == QD_REAL);
}

static qd_panel *add_panel(time_view *self) {
    qd_figure *figure = &self->scene->figure;
    if (figure->panel_count == self->most_panels)
        return NULL;
    figure->panels[figure->panel_count] = (qd_panel){.x = self->scene->time, .y.whole = true};
    return &figure->panels[figure->panel_count++];
}

/* The first that is to show the element, or SIZE_MAX. */
static size_t panel_asked_for(const time_view *self, const qd_variable *variable,
                              uint32_t element) {
    for (size_t i = 0; i < self->asked_count; i++)
        for (size_t k = 0; k < self->asked[i].selection_count; k++) {
            const qd_selection *selection = &self->asked[i].selections[k];
            if (selection->variable == variable &&
                qd_selected_position(selection, element) != UINT32_MAX)
                return i;
        }
    return SIZE_MAX;
}

static qd_panel *panel_for(time_view *self, const qd_variable *variable, uint32_t element,
                           const char *name) {
    qd_figure *figure = &self->scene->figure;
    size_t i = self->asked_count > 0 ? panel_asked_for(self, variable, element) : 0;
    while (self->asked_count == 0 && i < figure->panel_count &&
           !(self->kin[i].first && belong_together(self, self->kin[i].first, variable)))
        i++;
    if (i == SIZE_MAX || (i == figure->panel_count && !add_panel(self)))
        return NULL;
    kinship *kin = &self->kin[i];
    if (!kin->first)
        *kin = (kinship){variable, name, true, true, true};
    kin->one_name &= strcmp(kin->first_name, name) == 0;
    kin->one_variable &= strcmp(kin->first->name, variable->name) == 0;
    kin->one_unit &= strcmp(kin->first->unit, variable->unit) == 0;
    return &figure->panels[i];
}

static bool are_aliases(const qd_selection *a, const qd_selection *b) {
    return a != b && a->trajectory != 0 && a->trajectory == b->trajectory && a->count == b->count &&
           strcmp(a->variable->unit, b->variable->unit) == 0;
}

static const trace *find_original(const time_view *self, const qd_selection *selection,
                                  uint32_t index) {
    size_t asked =
        panel_asked_for(self, selection->variable, qd_selected_element(selection, index));
    for (const trace *line = self->traces; line < self->traces + self->trace_count; line++)
        if (are_aliases(line->selection, selection) && line->index == index &&
            (asked == SIZE_MAX || line->panel == &self->scene->figure.panels[asked]))
            return line;
    return NULL;
}

/* "a = b", or "a = ..." where more do not fit. */
static const char *with_alias(qd_scene *scene, const char *label, const char *alias) {
    const size_t most_letters = 22;
    if (strstr(label, " = ..."))
        return label;
    return qd_figure_text(&scene->figure, "%s = %s", label,
                          strlen(label) + strlen(alias) < most_letters ? alias : "...");
}

static void add_alias(time_view *self, const trace *original, const char *name) {
    qd_curve *curve = original->thinner.curve;
    kinship *kin = &self->kin[original->panel - self->scene->figure.panels];
    curve->label = with_alias(self->scene, curve->label, name);
    kin->one_name = kin->one_variable = false;
}

static bool add_trace(time_view *self, const qd_plotted_result *source,
                      const qd_selection *selection, uint32_t index, size_t column) {
    qd_scene *scene = self->scene;
    const trace *original = find_original(self, selection, index);
    if (!original && self->trace_count >= MOST_CURVES / scene->source_count)
        return false;
    const char *name = qd_scene_element(scene, selection, index);
    if (original) {
        add_alias(self, original, name);
        return true;
    }
    qd_panel *panel =
        panel_for(self, selection->variable, qd_selected_element(selection, index), name);
    qd_curve *curve = panel ? qd_figure_add_curve(&scene->figure, panel, QD_THIN_CAPACITY) : NULL;
    if (!curve)
        return false;
    curve->label = name;
    curve->unit = selection->variable->unit;
    curve->dash = source->index;
    panel->y.whole &= selection->variable->type != QD_REAL;
    self->trace_of[column] = &self->traces[self->trace_count++];
    *self->trace_of[column] = (trace){qd_thinner_make(curve, &scene->time),
                                      column,
                                      selection->variable->variability != QD_CONTINUOUS,
                                      selection,
                                      index,
                                      panel};
    return true;
}

static bool add_map(time_view *self, const qd_plotted_result *source, const qd_selection *selection,
                    size_t column) {
    for (const map *earlier = self->maps; earlier < self->maps + self->map_count; earlier++)
        if (are_aliases(earlier->selection, selection)) {
            qd_axis *scale = &earlier->heat->image->scale;
            scale->label = with_alias(self->scene, scale->label, selection->variable->name);
            return true;
        }
    qd_panel *panel = add_panel(self);
    qd_heat *heat = panel ? qd_heat_new(self->scene, source, selection, panel) : NULL;
    if (heat)
        self->maps[self->map_count++] = (map){heat, column, selection};
    return heat != NULL;
}

static qd_status ask_for_panels(time_view *self, const qd_plotted_result *source, qd_error *error) {
    qd_figure *figure = &self->scene->figure;
    self->asked_count = 0;
    for (const char *list = self->scene->options.panels; list && *list; list += *list == ';') {
        size_t length = strcspn(list, ";");
        const char *record = qd_arena_text(&figure->arena, list, length);
        if (!record)
            return qd_out_of_memory(error);
        if (self->asked_count == figure->panel_count && !add_panel(self))
            return qd_fail(error, QD_REFUSED, "a plot has up to %zu panels", self->most_panels);
        QD_TRY(qd_result_select(source->result, record, &figure->arena,
                                &self->asked[self->asked_count++], error));
        list += length;
    }
    return QD_OK;
}

static void place(time_view *self, const qd_plotted_result *source) {
    size_t column = 0;
    for (size_t i = 0; i < source->layout.selection_count; i++) {
        const qd_selection *selection = &source->layout.selections[i];
        if (is_heat_map(self->scene, selection))
            self->left_out += add_map(self, source, selection, column) ? 0 : selection->count;
        else
            for (uint32_t k = 0; k < selection->count; k++)
                self->left_out += !add_trace(self, source, selection, k, column + k);
        column += selection->count;
    }
}

static void add_point(const time_view *self, trace *line, double time, double value) {
    qd_thinner *thinner = &line->thinner;
    double x = time - self->scene->origin, held = thinner->kept[3].y;
    if (line->is_discrete && thinner->started && value != held)
        qd_thinner_add(thinner, (qd_point){x, held});
    qd_thinner_add(thinner, (qd_point){x, value});
}

static qd_status take_row(void *context, double time, const double *values, qd_error *error) {
    (void)error;
    const time_view *self = context;
    for (trace *line = self->traces; line < self->traces + self->trace_count; line++)
        add_point(self, line, time, values[line->column]);
    for (size_t i = 0; i < self->map_count; i++)
        qd_heat_add(self->maps[i].heat, time, values + self->maps[i].column);
    return QD_OK;
}

static qd_status take_jump(void *context, const qd_jump *jump, qd_error *error) {
    (void)error;
    const time_view *self = context;
    trace *line = self->trace_of[jump->column];
    if (line) {
        add_point(self, line, jump->time, jump->before);
        add_point(self, line, jump->time, jump->after);
    }
    return QD_OK;
}

static qd_status take_segment(void *context, const qd_segment *segment, qd_error *error) {
    (void)error;
    const time_view *self = context;
    if (self->trace_of[segment->column])
        add_point(self, self->trace_of[segment->column], segment->time, segment->coefficients[0]);
    return QD_OK;
}

static bool has_logarithmic_axis(const qd_plot_options *options) {
    bool found = options->x.logarithmic;
    for (size_t i = 0; i < options->y_count; i++)
        found |= options->y[i].logarithmic;
    return found;
}

static qd_status draw_source(time_view *self, const qd_plotted_result *source, qd_error *error) {
    const double most_values = 2e7; /* to work out between the stored rows */
    qd_arena *arena = &self->scene->figure.arena;
    self->traces = QD_NEW(arena, trace, MOST_CURVES);
    self->trace_of = QD_NEW(arena, trace *, source->layout.column_count);
    self->trace_count = self->map_count = 0;
    if (arena->exhausted)
        return qd_out_of_memory(error);
    QD_TRY(ask_for_panels(self, source, error));
    place(self, source);
    qd_recorder recorder = {self, .row = take_row, .jump = take_jump, .segment = take_segment};
    double rows = fmin(2 * QD_THIN_COLUMNS, most_values / (double)source->layout.column_count);
    if (has_logarithmic_axis(&self->scene->options)) /* on which straight lines would bend */
        rows = source->contents->exact ? rows : 0;
    QD_TRY(qd_scene_replay(self->scene, source, rows, &recorder, error));
    for (size_t i = 0; i < self->trace_count; i++)
        qd_thinner_finish(&self->traces[i].thinner);
    for (size_t i = 0; i < self->map_count; i++)
        qd_heat_finish(self->maps[i].heat);
    return QD_OK;
}

/* The curves of one element get one colour, and a dash for each result. */
static void label_overlay(qd_scene *scene, qd_panel *panel, bool one_name) {
    for (qd_curve *curve = panel->curves; curve; curve = curve->next)
        for (const qd_curve *twin = panel->curves; !one_name && twin != curve; twin = twin->next)
            if (strcmp(twin->label, curve->label) == 0)
                curve->colour = twin->colour;
    for (qd_curve *curve = panel->curves; curve; curve = curve->next) {
        const char *source = scene->sources[curve->dash].name;
        curve->label =
            one_name ? source : qd_figure_text(&scene->figure, "%s, %s", curve->label, source);
        curve->colour = one_name ? curve->dash : curve->colour;
    }
}

static void label_panel(qd_scene *scene, qd_panel *panel, const kinship *kin) {
    const qd_variable *variable = kin->first;
    if (kin->one_variable)
        panel->y.label =
            qd_scene_quantity(scene, variable, kin->one_name ? kin->first_name : variable->name);
    else
        panel->y.label = kin->one_unit ? variable->unit : "";
    for (qd_curve *curve = panel->curves; curve && !kin->one_unit; curve = curve->next)
        curve->label = qd_figure_quantity(&scene->figure, curve->label, curve->unit);
    if (scene->source_count > 1)
        label_overlay(scene, panel, kin->one_name);
    else if (kin->one_name && panel->curves)
        panel->curves->label = NULL;
}

/* To the curves of the last source, under any of their names. */
static void add_references(const time_view *self, const qd_layout *layout) {
    for (const trace *line = self->traces; line < self->traces + self->trace_count; line++)
        for (const qd_selection *each = layout->selections;
             each < layout->selections + layout->selection_count; each++)
            if (each == line->selection || (are_aliases(each, line->selection) &&
                                            find_original(self, each, line->index) == line))
                qd_scene_add_reference(self->scene, each, line->index, line->panel,
                                       line->thinner.curve->colour);
}

qd_status qd_view_time(qd_scene *scene, size_t most_panels, qd_error *error) {
    qd_figure *figure = &scene->figure;
    time_view self = {scene, most_panels,
                      .shares_unitless = scene->sources->layout.selection_count > MOST_LONE_PANELS};
    for (size_t i = 0; i < scene->source_count; i++)
        QD_TRY(draw_source(&self, &scene->sources[i], error));
    for (size_t i = 0; i < figure->panel_count; i++)
        if (self.kin[i].first)
            label_panel(scene, &figure->panels[i], &self.kin[i]);
    if (scene->options.reference)
        add_references(&self, &scene->sources[scene->source_count - 1].layout);
    if (self.left_out > 0)
        figure->note = qd_figure_text(
            figure, "%zu more curves do not fit; choose some with --record.", self.left_out);
    return QD_OK;
}
