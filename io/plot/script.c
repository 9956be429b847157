#include "plot/script.h"

#include "base/vector.h"
#include "common/number.h"
#include "plot/calendar.h"

#include <math.h>
#include <string.h>

/* Lengths are in characters and lines, so that one layout serves paper and the terminal. */
enum {
    POINTS_A_CHARACTER = 5,
    POINTS_A_LINE = 12,
    PIXELS_A_POINT = 3,
    LEFT_MARGIN = 12,
    COLOUR_BAR_MARGIN = 17,
    LONGEST_KEY = 28,
    FEWEST_LINES = 4,  /* of a panel */
    MOST_DECADES = 20, /* of a logarithmic axis without limits */
};

/* Okabe and Ito's colours, which stay apart for the colour-blind, then darker ones. */
static const char *const colours[] = {"#0072B2", "#D55E00", "#009E73", "#CC79A7",
                                      "#E69F00", "#56B4E9", "#000000", "#999933",
                                      "#882255", "#332288", "#888888", "#44AA99"};

typedef struct page {
    const qd_figure *figure;
    FILE *script;
    qd_medium medium;
    int width, height, column_count;
    int top, bottom;                 /* of the panels, in lines from the foot */
    double points_wide, points_high; /* exactly */
    size_t frame;
} page;

typedef struct frame {
    int left, right, bottom, top;
    bool lowest;    /* of its column, so it labels the x axis */
    bool holds_key; /* for want of room beside it */
} frame;

static int larger(int a, int b) {
    return a > b ? a : b;
}

QD_PRINTF(2, 3) static void put(const page *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(self->script, format, arguments);
    va_end(arguments);
}

/* Octal escapes are decoded after gnuplot has looked for commands, macros and quotes. */
static void put_text(const page *self, const char *before, const char *text) {
    put(self, "%s \"", before);
    for (; text && *text; text++)
        put(self, "\\%03o", (unsigned char)*text < ' ' ? ' ' : (unsigned char)*text);
    put(self, "\"");
}

static void put_place(const page *self, int x, int y) {
    put(self, " screen %d./%d, screen %d./%d", x, self->width, y, self->height);
}

static void put_terminal(const page *self) {
    int width = (int)lround(self->points_wide), height = (int)lround(self->points_high);
    if (self->medium == QD_CHARACTERS)
        put(self, "set terminal dumb nofeed noenhanced size %d,%d\n", self->width, self->height);
    else if (self->medium == QD_PNG)
        put(self,
            "set terminal pngcairo size %d,%d font 'sans,8' fontscale 2.25 linewidth 2.25 "
            "pointscale 2.25 rounded\n",
            width * PIXELS_A_POINT, height * PIXELS_A_POINT);
    else if (self->medium == QD_GIF)
        put(self, "set terminal gif animate delay 10 size %d,%d font 'sans,11'\n", width * 2,
            height * 2);
    else if (self->medium == QD_PDF)
        put(self,
            "set terminal pdfcairo size %d./72,%d./72 font 'sans,8' fontscale 0.75 rounded "
            "linewidth 0.75 pointscale 0.75\n",
            width, height);
    else
        put(self,
            "set terminal svg size %d,%d dynamic font 'sans-serif,13' background 'white' "
            "linewidth 1.2 rounded\n",
            width * 3 / 2, height * 3 / 2);
}

static void put_style(const page *self) {
    put(self, "set border 3 linecolor '#444444'\nset tics nomirror out scale 0.5,0.25\n");
    if (self->medium != QD_CHARACTERS)
        put(self, "set grid back linetype 1 linecolor '#E6E6E6' linewidth 0.7\n");
}

static bool has_limits(const qd_axis *axis) {
    return axis->low != axis->high && isfinite(axis->low) && isfinite(axis->high);
}

/* Gives an axis the limits that it lacks. */
static qd_axis completed(qd_axis axis, double low, double high) {
    bool has_low = axis.low != axis.high && isfinite(axis.low);
    bool has_high = axis.low != axis.high && isfinite(axis.high);
    axis.low = has_low ? axis.low : low;
    axis.high = has_high ? axis.high : high;
    if (axis.low >= axis.high && has_low)
        axis.high = axis.low + (axis.low != 0 ? fabs(axis.low) : 1);
    else if (axis.low >= axis.high)
        axis.low = axis.high - (axis.high != 0 ? fabs(axis.high) / 2 : 1);
    return axis;
}

static qd_axis fitted(const qd_panel *panel, bool along_x) {
    qd_axis axis = along_x ? panel->x : panel->y;
    if (has_limits(&axis))
        return axis;
    double low = INFINITY, high = -INFINITY;
    for (const qd_curve *curve = panel->curves; curve; curve = curve->next)
        for (const qd_point *point = curve->points; point < curve->points + curve->count; point++) {
            if (!along_x && panel->x.is_time &&
                (point->x < panel->x.low || point->x > panel->x.high))
                continue;
            double value = along_x ? point->x : point->y;
            value = axis.logarithmic ? log10(value) : value;
            low = isfinite(value) ? fmin(low, value) : low;
            high = isfinite(value) ? fmax(high, value) : high;
        }
    if (low > high)
        low = high = 0;
    if (axis.logarithmic)
        return completed(axis, pow(10, floor(fmax(low, high - MOST_DECADES) - 1e-9)),
                         pow(10, ceil(high + 1e-9)));
    double size = fmax(fabs(low), fabs(high)), margin = (high - low) / 20;
    if (margin <= 1e-14 * size || margin < 1e-290) /* constant, but for rounding */
        margin = size > 1e-290 && !axis.whole ? size / 10 : 1;
    return completed(axis, low - margin, high + margin);
}

/* The least of 1, 2 and 5 times a power of ten that gives at most `most` intervals. */
static double tick_step(double span, int most) {
    double least = span / most, power = pow(10, floor(log10(least)));
    if (least <= 2 * power)
        return least <= power ? power : 2 * power;
    return least <= 5 * power ? 5 * power : 10 * power;
}

/* Written so that gnuplot does not take a large one for an integer. */
static void put_number(const page *self, double value, const char *after) {
    qd_number_string number = qd_number_text(value);
    put(self, "%s%s%s", number.text, strpbrk(number.text, ".e") ? "" : ".", after);
}

static void put_ticks(const page *self, const char *name, const qd_tick_mark *ticks, size_t count,
                      bool labelled) {
    put(self, "set %stics (", name);
    for (size_t i = 0; i < count; i++) {
        put_text(self, i > 0 ? "," : "", labelled ? ticks[i].label : "");
        put(self, " (");
        put_number(self, ticks[i].at, ")");
    }
    put(self, ")\n");
}

/* For a logarithmic axis that is too short for powers of ten alone. Returns their number. */
static size_t ticks_within_decades(const qd_axis *axis, int most, qd_tick_mark *ticks) {
    static const double leads[] = {1, 2, 5};
    size_t count = 0;
    double step = tick_step(axis->high - axis->low, most / 2 + 1);
    bool is_even = axis->high < 5 * axis->low;
    for (size_t i = 0; i < QD_MAX_TICKS; i++) {
        size_t decade = i / QD_COUNT(leads);
        double at = is_even ? (ceil(axis->low / step) + (double)i) * step
                            : leads[i % QD_COUNT(leads)] *
                                  pow(10, floor(log10(axis->low)) + (double)decade);
        if (at > axis->high * (1 + 1e-9))
            break;
        ticks[count].at = at;
        (void)snprintf(ticks[count++].label, sizeof ticks->label, "%g", at);
    }
    return count;
}

/* Listed, since gnuplot would count its steps from a limit that is no power of ten. */
static size_t ticks_at_decades(const page *self, const qd_axis *axis, int most,
                               qd_tick_mark *ticks) {
    int first = (int)ceil(log10(axis->low) - 1e-9), last = (int)floor(log10(axis->high) + 1e-9);
    int step = larger((last - first + most - 1) / most, 1);
    size_t count = 0;
    for (int power = first; power <= last && count < QD_MAX_TICKS; power++) {
        if (power % step != 0)
            continue;
        qd_tick_mark *tick = &ticks[count++];
        tick->at = pow(10, power);
        if (self->medium == QD_CHARACTERS)
            (void)snprintf(tick->label, sizeof tick->label, "%g", tick->at);
        else
            (void)snprintf(tick->label, sizeof tick->label, "10^{%d}", power);
    }
    return count;
}

static void put_regular_ticks(const page *self, const char *name, const qd_axis *axis, int most,
                              bool labelled) {
    double step = tick_step(axis->high - axis->low, most);
    const char *format = "%.10g";
    if (step >= 1e5 || fmax(fabs(axis->low), fabs(axis->high)) < 1e-3)
        format = self->medium == QD_CHARACTERS ? "%g" : "%h";
    put(self, "set format %s '%s'\nset %stics ", name, labelled ? format : "", name);
    put_number(self, axis->whole ? fmax(step, 1) : step, "\n");
}

static void put_axis(const page *self, const char *name, const qd_axis *axis, int most_ticks,
                     bool labelled) {
    put(self, "set %srange [", name);
    put_number(self, axis->low, ":");
    put_number(self, axis->high, "]\n");
    if (axis->logarithmic)
        put(self, "set logscale %s\nunset m%stics\n", name, name);
    qd_tick_mark ticks[QD_MAX_TICKS];
    size_t count = 0;
    if (axis->seconds_a_unit > 0)
        count = qd_date_ticks(axis, most_ticks * 7 / 8, ticks);
    else if (axis->logarithmic &&
             log10(axis->high / axis->low) <= fmin(fmax(most_ticks / 3.0, 1), 2.5))
        count = ticks_within_decades(axis, most_ticks, ticks);
    else if (axis->logarithmic)
        count = ticks_at_decades(self, axis, most_ticks, ticks);
    if (count > 0)
        put_ticks(self, name, ticks, count, labelled);
    else
        put_regular_ticks(self, name, axis, most_ticks, labelled);
    put(self, "set %slabel", name);
    put_text(self, "", labelled ? axis->label : "");
    put(self, " noenhanced\n");
}

/* A line breaks off where a logarithmic axis has no place for it, and a band rests on the frame. */
static void put_points(const page *self, const qd_curve *curve, const qd_axis *x,
                       const qd_axis *y) {
    for (size_t i = 0; i < curve->count; i++) {
        qd_point point = curve->points[i];
        if (curve->style == QD_BAND)
            point = (qd_point){fmin(fmax(point.x, x->low), x->high),
                               fmin(fmax(point.y, y->low), y->high)};
        if (isfinite(point.x) && isfinite(point.y) && (point.x > 0 || !x->logarithmic) &&
            (point.y > 0 || !y->logarithmic))
            put(self, "%s %s\n", qd_number_text(point.x).text, qd_number_text(point.y).text);
        else
            put(self, "\n");
    }
    put(self, "e\n");
}

static void put_pen(const page *self, const qd_curve *curve, size_t curve_count) {
    if (self->medium == QD_CHARACTERS) {
        const char *unmarked = curve->style == QD_DOTS ? "points" : "lines";
        put(self, " with %s", curve->style == QD_MARKED_LINE ? "linespoints" : unmarked);
        return;
    }
    if (curve->style == QD_BAND)
        put(self, " with filledcurves closed fillstyle transparent solid 0.%zu noborder",
            2 + curve->dash);
    else if (curve->style == QD_MARKED_LINE)
        put(self, " with linespoints pointtype %zu pointsize 0.7", 5 + 2 * (curve->colour % 5));
    else if (curve->style == QD_DOTS)
        put(self, " with points pointtype 6 pointsize 1");
    else
        put(self, " with lines");
    put(self, " linecolor '%s' dashtype %zu linewidth %s",
        colours[curve->colour % QD_COUNT(colours)],
        curve->style == QD_BAND ? 1 : 1 + curve->dash % 5, curve_count > 12 ? "0.8" : "1.5");
}

static int label_count(const qd_panel *panel) {
    int count = 0;
    for (const qd_curve *curve = panel->curves; curve; curve = curve->next)
        count += curve->label != NULL;
    return count;
}

static void put_curves(const page *self, const qd_panel *panel, frame box) {
    put(self, "set key Left reverse noenhanced samplen 2 spacing 1.05 maxcols 1 ");
    if (box.holds_key) {
        put(self, "inside right top%s", label_count(panel) > 0 ? " opaque" : "");
    } else {
        put(self, "left top at");
        put_place(self, box.right + 1, box.top);
    }
    put(self, "\nplot NaN notitle");
    int labels = label_count(panel), room = box.top - box.bottom;
    int shown = labels <= room ? labels : room - 1, left = shown;
    for (const qd_curve *curve = panel->curves; curve; curve = curve->next) {
        put(self, ", '-' using 1:2");
        put_pen(self, curve, panel->curve_count);
        put_text(self, " title", curve->label && left-- > 0 ? curve->label : "");
    }
    if (shown < labels)
        put(self, ", keyentry with lines linetype nodraw title 'and %d more'", labels - shown);
    put(self, "\n");
    qd_axis x = fitted(panel, true), y = fitted(panel, false);
    for (const qd_curve *curve = panel->curves; curve; curve = curve->next)
        put_points(self, curve, &x, &y);
}

/* Over all frames. */
static qd_axis colour_scale(const page *self, const qd_heat_map *image) {
    qd_axis axis = image->scale;
    size_t frames = self->figure->frame_count > 0 ? self->figure->frame_count : 1;
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < frames * image->width * image->height; i++)
        if (isfinite(image->cells[i]) && (image->cells[i] > 0 || !axis.logarithmic)) {
            low = fmin(low, image->cells[i]);
            high = fmax(high, image->cells[i]);
        }
    if (image->shows_counts)
        axis.logarithmic = high > 30;
    if (!isfinite(low) || image->shows_counts)
        low = axis.logarithmic ? 1 : 0;
    if (!(high - low > 1e-13 * fabs(low)))
        high = low + fmax(1, fabs(low));
    return completed(axis, axis.logarithmic ? fmax(low, high * pow(10, -MOST_DECADES)) : low, high);
}

static void put_colour_bar(const page *self, const qd_heat_map *image, frame box) {
    qd_axis axis = colour_scale(self, image);
    put_axis(self, "cb", &axis, 5, true);
    if (self->medium == QD_GIF) /* the rest of its 256 are for lines and text */
        put(self, "set palette maxcolors 128\n");
    put(self, image->shows_counts
                  ? "set palette defined (0 '#9ECAE1', 1 '#2171B5', 2 '#08143A')\n"
                  : "set palette defined (0 '#440154', 1 '#414487', 2 '#2A788E', 3 '#22A884', "
                    "4 '#7AD151', 5 '#FDE725')\n");
    put(self, "set cblabel offset 0.8,0\nset colorbox user noborder origin");
    put_place(self, box.right + 2, box.bottom);
    put(self, " size");
    put_place(self, 2, box.top - box.bottom);
    put(self, "\n");
}

static void put_row_names(const page *self, const qd_heat_map *image) {
    put(self, "set ytics noenhanced (");
    for (size_t row = 0; row < image->height; row++) {
        put_text(self, row > 0 ? "," : "", image->row_names[row]);
        put(self, " %zu", row + 1);
    }
    put(self, ")\n");
}

/* A terminal has no colours to rely on: it shows the upper half of the values, or every count. */
static void put_marks(const page *self, const qd_heat_map *image) {
    double sum = 0, count = 0;
    for (size_t i = 0; i < image->width * image->height; i++) {
        sum += isfinite(image->cells[i]) ? image->cells[i] : 0;
        count += isfinite(image->cells[i]);
    }
    put(self, "plot $cells nonuniform matrix using 1:($3 > ");
    put_number(self, image->shows_counts || count == 0 ? 0 : sum / count, " ? $2 : NaN)");
    put(self, " with points pointtype '#' notitle\n");
}

static qd_number_string middle_of(size_t cell, const qd_axis *axis, size_t count) {
    return qd_number_text(axis->low +
                          ((double)cell + 0.5) * (axis->high - axis->low) / (double)count);
}

/* The coordinates are data, since gnuplot makes system calls for each expression that it evaluates.
 * It takes no image of one row or column, so such a one is doubled past the frame. */
static void put_cells(const page *self, const qd_panel *panel) {
    const qd_heat_map *image = &panel->image;
    size_t width = image->width + (image->width == 1);
    put(self, "$cells << end\n%zu", width);
    for (size_t i = 0; i < width; i++)
        put(self, " %s", middle_of(i, &panel->x, image->width).text);
    for (size_t row = 0; row < image->height + (image->height == 1); row++) {
        const double *cells =
            image->cells + (self->frame * image->height + row % image->height) * image->width;
        put(self, "\n%s", middle_of(row, &panel->y, image->height).text);
        for (size_t i = 0; i < width; i++) {
            double cell = cells[i % image->width];
            put(self, " %s", isfinite(cell) ? qd_number_text(cell).text : "NaN");
        }
    }
    put(self, "\nend\n");
}

static void put_image(const page *self, const qd_panel *panel, frame box) {
    const qd_heat_map *image = &panel->image;
    put_cells(self, panel);
    if (image->row_names)
        put_row_names(self, image);
    put(self, "unset grid\nset border 3 front\n");
    if (self->medium == QD_CHARACTERS) {
        put_marks(self, image);
    } else {
        put_colour_bar(self, image, box);
        put(self, "plot $cells nonuniform matrix with image notitle\n");
    }
}

static void put_caption(const page *self, const char *text, int x, int y, const char *style) {
    if (!text || !*text)
        return;
    put_text(self, "set label", text);
    put(self, " noenhanced %s at", style);
    put_place(self, x, y);
    put(self, "\n");
}

static void put_panel(const page *self, const qd_panel *panel, frame box) {
    put(self, "reset\n");
    put_style(self);
    if (panel == self->figure->panels) {
        const qd_figure *figure = self->figure;
        put_caption(self, self->frame > 0 ? figure->frame_titles[self->frame] : figure->title,
                    box.left, self->height - 1, self->medium == QD_GIF ? "" : "font ',10'");
        put_caption(self, self->figure->note, box.left, 1, "textcolor '#666666'");
    }
    put(self, "set lmargin at screen %d./%d\nset rmargin at screen %d./%d\n", box.left, self->width,
        box.right, self->width);
    put(self, "set bmargin at screen %d./%d\nset tmargin at screen %d./%d\n", box.bottom,
        self->height, box.top, self->height);
    qd_axis x = fitted(panel, true), y = fitted(panel, false);
    int lines = box.top - box.bottom;
    put_axis(self, "x", &x, (box.right - box.left) / (x.logarithmic ? 6 : 8) + 1, box.lowest);
    put_axis(self, "y", &y, lines > 12 ? 9 : lines > 6 ? 6 : lines, true);
    if (self->medium == QD_CHARACTERS) { /* it cannot turn text */
        put(self, "unset ylabel\n");
        put_caption(self, y.label, box.left, box.top + 1, "front");
        put_caption(self, panel->image.scale.label, box.right + 2, box.top, "front");
        if (panel->image.cells && !panel->image.shows_counts)
            put_caption(self, "above its mean", box.right + 2, box.top - 1, "front");
    }
    if (panel->image.cells)
        put_image(self, panel, box);
    else
        put_curves(self, panel, box);
}

static int right_margin(const qd_panel *panel, bool has_key) {
    int margin = panel->image.cells ? COLOUR_BAR_MARGIN : 4;
    if (!has_key)
        return margin;
    for (const qd_curve *curve = panel->curves; curve; curve = curve->next) {
        int key = curve->label ? 10 + (int)strnlen(curve->label, LONGEST_KEY) : 0;
        margin = key > margin ? key : margin;
    }
    return label_count(panel) > 7 && margin < 21 ? 21 : margin;
}

static int left_margin(const qd_panel *panel) {
    int margin = LEFT_MARGIN;
    for (size_t row = 0; panel->image.row_names && row < panel->image.height; row++) {
        int name = 4 + (int)strnlen(panel->image.row_names[row], LONGEST_KEY);
        margin = name > margin ? name : margin;
    }
    qd_axis y = fitted(panel, false);
    double size = fmax(fabs(y.low), fabs(y.high)), step = tick_step(y.high - y.low, 9);
    double digits = y.logarithmic ? 0 : fmax(log10(size), 0) - fmin(log10(step), 0);
    return margin + (int)fmin(fmax(digits - 3, 0), 4);
}

static int panels_in(const qd_figure *figure, int column) {
    int count = 0;
    for (size_t i = 0; i < figure->panel_count; i++)
        count += figure->panels[i].column == column;
    return count;
}

/* Shrinks it towards its top left corner. */
static frame with_aspect(frame box, double aspect) {
    double lines_a_character = (double)POINTS_A_CHARACTER / POINTS_A_LINE;
    double lines = ceil((box.right - box.left) * lines_a_character / aspect);
    box.bottom = box.top - (int)fmin(lines, box.top - box.bottom);
    box.right =
        (int)fmin(box.right, box.left + round((box.top - box.bottom) * aspect / lines_a_character));
    return box;
}

static void put_column(const page *self, int column) {
    const qd_panel *panels = self->figure->panels, *end = panels + self->figure->panel_count;
    int left = 0, right = 0, bare = 0, count = panels_in(self->figure, column), placed = 0;
    for (const qd_panel *panel = panels; panel < end; panel++)
        if (panel->column == column) {
            left = larger(left, left_margin(panel));
            right = larger(right, right_margin(panel, true));
            bare = larger(bare, right_margin(panel, false));
        }
    int width = self->width / self->column_count, lines = self->top + 1 - self->bottom;
    bool holds_key = self->figure->width > 0 && self->medium != QD_CHARACTERS && 3 * right > width;
    for (const qd_panel *panel = panels; panel < end; panel++)
        if (panel->column == column) {
            frame box = {column * width + left,
                         (column + 1) * width - (holds_key ? bare : right),
                         self->top + 1 - lines * (placed + 1) / count,
                         self->top - lines * placed / count - (self->medium == QD_CHARACTERS),
                         placed + 1 == count,
                         holds_key};
            box.right = larger(box.right, box.left + 4);
            put_panel(self, panel, panel->aspect > 0 ? with_aspect(box, panel->aspect) : box);
            placed++;
        }
}

static int stacked_panels(const qd_figure *figure) {
    return larger(panels_in(figure, 0), panels_in(figure, 1));
}

static page lay_out(const qd_figure *figure, qd_medium medium, int columns) {
    page self = {figure, .medium = medium, .column_count = panels_in(figure, 1) > 0 ? 2 : 1};
    int stacked = stacked_panels(figure), heading = figure->title && *figure->title ? 2 : 1;
    bool is_paper = medium != QD_CHARACTERS, are_maps = figure->panels->aspect > 0;
    self.width = is_paper ? 40 + 60 * self.column_count : larger(columns, 70 * self.column_count);
    self.bottom = figure->note ? 5 : 4;
    self.height = self.bottom + heading - 1 +
                  (are_maps      ? 21 * stacked
                   : stacked < 3 ? 18 + 2 * stacked
                                 : 9 * stacked);
    self.points_wide = self.width * POINTS_A_CHARACTER;
    self.points_high = self.height * POINTS_A_LINE;
    if (is_paper && figure->width > 0) {
        if (!are_maps) /* it keeps its shape, as far as the panels allow */
            self.points_high = fmax(self.points_high * figure->width / self.points_wide,
                                    (self.bottom + heading + 6 * stacked) * POINTS_A_LINE);
        self.points_wide = figure->width;
    }
    self.points_high = is_paper && figure->height > 0 ? figure->height : self.points_high;
    self.width = (int)(self.points_wide / POINTS_A_CHARACTER);
    self.height = (int)(self.points_high / POINTS_A_LINE);
    self.top = self.height - heading;
    return self;
}

bool qd_has_room(const qd_figure *figure) {
    page self = lay_out(figure, QD_PDF, 0);
    return self.top + 1 - self.bottom >= FEWEST_LINES * stacked_panels(figure);
}

void qd_write_script(const qd_figure *figure, qd_medium medium, int columns, FILE *script) {
    page self = lay_out(figure, medium, columns);
    self.script = script;
    put(&self, "set encoding utf8\n");
    put_terminal(&self);
    do {
        put(&self, "set multiplot\n");
        for (int column = 0; column < self.column_count; column++)
            put_column(&self, column);
        put(&self, "unset multiplot\n");
    } while (++self.frame < figure->frame_count);
    if (medium == QD_CHARACTERS) /* gnuplot leaves its last line open */
        put(&self, "set print '-'\nprint ''\n");
}
