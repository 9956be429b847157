/* From rows of cells to a table of numbers: finding the header, and refusing what is ambiguous. */
#include "base/settings.h"
#include "base/units.h"
#include "date.h"
#include "h5/result.h"
#include "heading.h"
#include "sheet.h"
#include "system/system.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <qdevs/table.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistr.h>

enum {
    MAX_MEBIBYTES = 1024,
    MAX_TITLE_ROWS = 200,
};

typedef enum table_kind {
    SERIES,
    MEASUREMENTS,
    TIMES,
    CASES
} table_kind;

typedef struct stored_table {
    qd_table table;
    qd_arena arena;
    QD_VECTOR(const char *) names;
    QD_VECTOR(double) times, values;
    qd_date first_date;
    bool is_dated;
    char note[512];
} stored_table;

/* A column that is read, or the time. */
typedef struct column {
    qd_heading heading;
    size_t cell; /* its place in a row */
    qd_conversion conversion;
    bool has_numbers;
} column;

typedef struct reader {
    const char *path; /* NULL for a column in memory */
    const qd_system *system;
    const char *time_unit;     /* the model's; empty if there is no model */
    bool is_time_unit_implied; /* by the model's parameters, which may mislead */
    table_kind kind;
    qd_error *error;
    qd_status status;
    stored_table *stored;
    locale_t plain;

    char separator;
    bool is_list; /* of times alone */
    size_t header_row, width;
    size_t unit_row; /* the header, or the row below it; 0 until that has been seen */
    column time, *columns;
    const char **strangers; /* by cell: a heading that names nothing in the model */
    bool has_left_out;      /* one of those, with numbers */

    /* The first rows with a decimal point, with a decimal comma, and with a comma that cannot be
     * one between thousands; 0 if there is none. */
    size_t point_row, comma_row, sure_comma_row;
} reader;

QD_PRINTF(3, 4) static bool refuse(reader *self, size_t row, const char *format, ...) {
    qd_error fault;
    va_list arguments;
    va_start(arguments, format);
    qd_vfail(&fault, QD_REFUSED, format, arguments);
    va_end(arguments);
    self->status = !self->path ? qd_fail(self->error, QD_REFUSED, "%s", fault.message)
                               : qd_fail(self->error, QD_REFUSED, "%s, row %zu: %s", self->path,
                                         row, fault.message);
    return false;
}

static bool run_out(reader *self) {
    self->status = qd_out_of_memory(self->error);
    return false;
}

static qd_heading read_heading(const reader *self, const char *cell) {
    return qd_read_heading(self->system, cell, self->kind != CASES);
}

/* A title may have a word that is a name in another case, so it takes time or an exact name. */
static bool seek_header(void *context, const qd_sheet_row *row) {
    reader *self = context;
    for (size_t i = 0; i < row->count && (row->count > 1 || self->kind == CASES || self->is_list);
         i++) {
        qd_heading head = read_heading(self, row->cells[i]);
        if (head.is_time || (head.variable && (self->kind == CASES || !head.differs_in_case))) {
            self->header_row = row->number;
            return false;
        }
    }
    return row->number < MAX_TITLE_ROWS;
}

/* A heading in the model's own spelling displaces one in another case, such as V beside v. */
static bool add_column(reader *self, const qd_heading *head, size_t cell) {
    stored_table *stored = self->stored;
    if (head->variable && head->twin)
        return refuse(self, self->header_row,
                      "column %zu may be %s or %s; spell it as the model does", cell + 1,
                      head->variable->name, head->twin->name);
    for (size_t i = 0; i < stored->names.count; i++) {
        column *earlier = &self->columns[i];
        if (strcmp(earlier->heading.name, head->name) != 0)
            continue;
        if (earlier->heading.differs_in_case == head->differs_in_case || self->kind == CASES)
            return refuse(self, self->header_row, "there are two columns named %s", head->name);
        if (!head->differs_in_case)
            *earlier = (column){*head, .cell = cell};
        return true;
    }
    self->columns[stored->names.count] = (column){*head, .cell = cell};
    const char *name = qd_arena_text(&stored->arena, head->name, strlen(head->name));
    return (name && QD_PUSH(&stored->names, name)) || run_out(self);
}

static bool is_second_choice(const qd_heading *time) {
    return strcasecmp(time->name, "date") == 0 || strcmp(time->name, "t") == 0;
}

/* The first that may be it, but "date" or "t" only for want of any other. */
static bool choose_time(reader *self, const qd_sheet_row *row) {
    qd_heading *chosen = &self->time.heading;
    for (size_t i = 0; i < row->count; i++) {
        qd_heading head = read_heading(self, row->cells[i]);
        if (head.is_time &&
            (!chosen->is_time || (is_second_choice(chosen) && strcasecmp(head.name, "date") != 0)))
            self->time = (column){head, .cell = i};
    }
    (void)snprintf(chosen->name, sizeof chosen->name, "time");
    return chosen->is_time || refuse(self, row->number, "the header has no column named time");
}

static bool take_header(reader *self, const qd_sheet_row *row) {
    self->width = row->count;
    self->columns = QD_NEW(&self->stored->arena, column, row->count);
    self->strangers = QD_NEW(&self->stored->arena, const char *, row->count);
    if (!self->columns || !self->strangers)
        return run_out(self);
    if (self->kind != CASES && !choose_time(self, row))
        return false;
    for (size_t i = 0; i < row->count; i++) {
        qd_heading head = qd_read_heading(self->system, row->cells[i], false);
        if (!*head.name || (self->kind != CASES && i == self->time.cell))
            continue;
        if (!head.variable && self->system && (self->kind == CASES || self->kind == MEASUREMENTS) &&
            !(self->strangers[i] =
                  qd_arena_text(&self->stored->arena, head.name, strlen(head.name))))
            return run_out(self);
        if ((head.variable || !self->system) && self->kind != TIMES && !add_column(self, &head, i))
            return false;
    }
    return true;
}

static void note_first(size_t *first, size_t row) {
    if (*first == 0)
        *first = row;
}

/* Turns a decimal comma into a point. */
static void note_decimal_mark(reader *self, char *cell, char *mark, size_t row) {
    if (*mark == '.') {
        note_first(&self->point_row, row);
        return;
    }
    const char *digits = cell + strspn(cell, "+-");
    bool like_thousands = *digits != '0' && mark - digits <= 3 && strlen(mark) == 4;
    if (!like_thousands || self->separator == ';')
        note_first(&self->sure_comma_row, row);
    note_first(&self->comma_row, row);
    *mark = '.';
}

static bool is_boolean(const char *cell) {
    return strcasecmp(cell, "true") == 0 || strcasecmp(cell, "false") == 0;
}

static bool looks_numeric(const char *cell) {
    return cell[strspn(cell, "0123456789+-.,eE")] == '\0' && strpbrk(cell, "0123456789");
}

static bool is_value(const char *cell) {
    return looks_numeric(cell) || is_boolean(cell);
}

static const char *cell_at(const qd_sheet_row *row, size_t index) {
    return index < row->count ? row->cells[index] : "";
}

/* Without a model to name the columns, one that has had only text may be one of remarks. */
static bool is_gap(const reader *self, const char *cell, const column *of) {
    static const char *const marks[] = {"", "-", "NA", "N/A", "#N/A", "NaN"};
    bool found = !self->system && !of->has_numbers && !is_value(cell);
    for (size_t i = 0; i < QD_COUNT(marks); i++)
        found |= strcasecmp(cell, marks[i]) == 0;
    return found;
}

static const char *unit_in_model(const reader *self, const column *of) {
    if (of == &self->time)
        return self->time_unit;
    return of->heading.variable ? of->heading.variable->unit : "";
}

static bool names_unit(const reader *self, const column *of, const char *cell) {
    qd_heading head;
    qd_unit unit;
    qd_set_heading_unit(&head, cell);
    return *head.unit && strcmp(head.unit, "1") != 0 && strcmp(head.unit, "-") != 0 &&
           (strcasecmp(head.unit, unit_in_model(self, of)) == 0 || qd_read_unit(head.unit, &unit));
}

/* It has some unit, and no number but the unit 1. */
static bool is_row_of_units(const reader *self, const qd_sheet_row *row) {
    const char *time = self->kind == CASES ? "" : cell_at(row, self->time.cell);
    bool has_unit = names_unit(self, &self->time, time);
    for (size_t i = 0; i < self->stored->names.count; i++) {
        const char *cell = cell_at(row, self->columns[i].cell);
        if (is_value(cell) && strcmp(cell, "1") != 0)
            return false;
        has_unit |= names_unit(self, &self->columns[i], cell);
    }
    return has_unit && !isdigit((unsigned char)*time) && !is_value(time);
}

static bool take_unit(reader *self, const qd_sheet_row *row, column *of) {
    qd_heading *head = &of->heading, below;
    qd_set_heading_unit(&below, cell_at(row, of->cell));
    if (!*below.unit || strcmp(below.unit, "-") == 0)
        return true;
    if (*head->unit && strcmp(head->unit, below.unit) != 0)
        return refuse(self, row->number, "%s is in %s here, but in %s in the header", head->name,
                      below.unit, head->unit);
    qd_set_heading_unit(head, below.unit);
    return true;
}

static bool take_units(reader *self, const qd_sheet_row *row) {
    self->unit_row = row->number;
    for (size_t i = 0; i < self->stored->names.count; i++)
        if (!take_unit(self, row, &self->columns[i]))
            return false;
    return self->kind == CASES || take_unit(self, row, &self->time);
}

/* A header may have been put into capitals, units and all. */
static bool convert_in_any_case(const char *unit, const char *wanted, qd_conversion *conversion) {
    qd_heading lower;
    qd_set_heading_unit(&lower, unit);
    for (char *at = lower.unit; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return qd_find_conversion(unit, wanted, conversion) ||
           qd_find_conversion(strcasecmp(unit, wanted) == 0 ? wanted : lower.unit, wanted,
                              conversion);
}

static bool find_conversion(reader *self, column *of) {
    const char *unit = of->heading.unit, *wanted = unit_in_model(self, of);
    if (convert_in_any_case(unit, wanted, &of->conversion))
        return of->conversion.factor == 1 || strcasecmp(unit, wanted) != 0 ||
               refuse(self, self->unit_row,
                      "%s is in %s here, which may be the model's %s in another case or another "
                      "unit; give it in %s",
                      of->heading.name, unit, wanted, wanted);
    if (u8_check((const uint8_t *)unit, strlen(unit)))
        return refuse(self, self->unit_row, "the unit of %s is not in UTF-8; save the file as that",
                      of->heading.name);
    return refuse(self, self->unit_row,
                  "%s is in %s here, which cannot be converted to the model's %s", of->heading.name,
                  unit, wanted);
}

/* A model with a rate in 1/h may divide it by 3600. So an implied unit is never relied on in
 * silence, and is not set against seconds, which are Modelica's own. */
static bool find_time_conversion(reader *self, bool is_dated, char *note, size_t size) {
    const char *given = self->time.heading.unit, *own = self->time_unit;
    qd_conversion to_seconds;
    if (!find_conversion(self, &self->time))
        return false;
    if (!self->is_time_unit_implied) {
        if (self->time.conversion.factor != 1 && !is_dated)
            (void)snprintf(
                note, size,
                "its times are converted from %.20s to %s, the model's unit of time; if that "
                "is wrong, give the model annotation(experiment(__qdevs_TimeUnit = \"%.20s\"))",
                given, own, given);
        return true;
    }
    if (!*given)
        return true;
    if (convert_in_any_case(given, "s", &to_seconds) && to_seconds.factor == 1)
        return refuse(self, self->unit_row,
                      "the model may count its time in s or, by its parameters, in %s; give it "
                      "annotation(experiment(__qdevs_TimeUnit = \"%s\")) or \"s\", or give the "
                      "times as numbers without a unit",
                      own, own);
    (void)snprintf(note, size,
                   "by its parameters, the model is taken to count its time in %s; to settle that, "
                   "give it annotation(experiment(__qdevs_TimeUnit = \"%s\")) or \"s\"",
                   own, own);
    return true;
}

/* With the first row of values, which shows whether the times are dates. */
static bool find_conversions(reader *self, const qd_sheet_row *row) {
    stored_table *stored = self->stored;
    for (size_t i = 0; i < stored->names.count; i++)
        if (!find_conversion(self, &self->columns[i]))
            return false;
    if (self->kind == CASES)
        return true;
    stored->is_dated = qd_read_date(cell_at(row, self->time.cell), &stored->first_date);
    if (stored->is_dated)
        qd_set_heading_unit(&self->time.heading, "s");
    return find_time_conversion(self, stored->is_dated, stored->note, sizeof stored->note);
}

/* Typeset tables have a minus sign or an en dash where programs write a hyphen. */
static void simplify_signs(char *cell) {
    static const char *const signs[] = {"\u2212", "\u2013"};
    for (size_t i = 0; i < QD_COUNT(signs); i++)
        for (char *at = cell; (at = strstr(at, signs[i]));) {
            const char *rest = at + strlen(signs[i]);
            *at++ = '-';
            memmove(at, rest, strlen(rest) + 1);
        }
}

static bool read_number(reader *self, const qd_sheet_row *row, const column *of, double *value) {
    const char *name = of->heading.name;
    size_t index = of->cell;
    if (!*cell_at(row, index))
        return refuse(self, row->number, "there is no value for %s", name);
    char *cell = row->cells[index], *mark = strpbrk(cell, ".,"), *end = cell;
    if (is_boolean(cell)) {
        *value = strlen(cell) == strlen("true");
        return true;
    }
    if (looks_numeric(cell) && !(mark && strpbrk(mark + 1, ".,"))) {
        if (mark)
            note_decimal_mark(self, cell, mark, row->number);
        bool is_converted = of->conversion.factor != 1 || of->conversion.offset != 0;
        *value = is_converted ? qd_converted(of->conversion, strtold_l(cell, &end, self->plain))
                              : strtod_l(cell, &end, self->plain);
    }
    if (*end != '\0' || !isfinite(*value))
        return refuse(self, row->number, "'%.40s' is not a number, in the column of %s", cell,
                      name);
    return true;
}

/* Dates count from the first row's. */
static bool read_time(reader *self, const qd_sheet_row *row, double *time) {
    stored_table *stored = self->stored;
    const char *cell = cell_at(row, self->time.cell);
    qd_date date;
    if (!stored->is_dated && !strpbrk(cell, "/:"))
        return read_number(self, row, &self->time, time);
    if (!stored->is_dated || !qd_read_date(cell, &date))
        return refuse(self, row->number,
                      "'%.40s' is not a time; give all as numbers, or all as 2024-01-31 18:00:00",
                      cell);
    *time =
        qd_converted(self->time.conversion, (double)(date.seconds - stored->first_date.seconds) +
                                                (date.fraction - stored->first_date.fraction));
    return true;
}

static bool take_time(reader *self, const qd_sheet_row *row) {
    stored_table *stored = self->stored;
    double time = 0;
    if (!read_time(self, row, &time))
        return false;
    if (self->kind == SERIES && stored->times.count > 0 &&
        time < stored->times.items[stored->times.count - 1])
        return refuse(self, row->number, "time runs backwards, from %.15g to %.15g",
                      stored->times.items[stored->times.count - 1], time);
    return QD_PUSH(&stored->times, time) || run_out(self);
}

static void note_stranger(reader *self, size_t cell) {
    char *note = self->stored->note;
    size_t used = strlen(note);
    const char *mark = self->has_left_out ? ", " : "; ";
    (void)snprintf(note + used, sizeof self->stored->note - used, "%s%s%s", used > 0 ? mark : "",
                   self->has_left_out ? "" : "columns that name no variable are left out: ",
                   self->strangers[cell]);
    self->strangers[cell] = NULL;
    self->has_left_out = true;
}

static bool take_values(reader *self, const qd_sheet_row *row) {
    stored_table *stored = self->stored;
    /* Remarks do no harm, but values under a misspelt name would be lost. */
    for (size_t i = 0; self->strangers && i < row->count; i++) {
        if (!self->strangers[i] || !is_value(row->cells[i]))
            continue;
        if (self->kind == CASES)
            return refuse(self, self->header_row, "the model has nothing named %s",
                          self->strangers[i]);
        note_stranger(self, i);
    }
    if (self->kind != CASES && !take_time(self, row))
        return false;
    for (size_t i = 0; i < stored->names.count; i++) {
        double value = NAN;
        column *of = &self->columns[i];
        if (!(self->kind == MEASUREMENTS && is_gap(self, cell_at(row, of->cell), of)) &&
            !read_number(self, row, of, &value))
            return false;
        of->has_numbers |= !isnan(value);
        if (!QD_PUSH(&stored->values, value))
            return run_out(self);
    }
    stored->table.row_count++;
    return true;
}

static bool take_row(void *context, const qd_sheet_row *row) {
    reader *self = context;
    stored_table *stored = self->stored;
    if (row->number <= self->header_row)
        return row->number < self->header_row || take_header(self, row);
    if (row->count > self->width && !self->header_row)
        return refuse(self, row->number,
                      "without a header, a line must hold one time, with a decimal point");
    if (row->count > self->width)
        return refuse(self, row->number, "there are %zu cells, but the header has %zu", row->count,
                      self->width);
    for (size_t i = 0; i < row->count; i++)
        simplify_signs(row->cells[i]);
    if (!self->unit_row && is_row_of_units(self, row))
        return take_units(self, row);
    note_first(&self->unit_row, self->header_row);
    return (stored->table.row_count > 0 || find_conversions(self, row)) && take_values(self, row);
}

static bool check_whole(reader *self) {
    if (self->stored->table.row_count == 0 && !self->header_row)
        return refuse(self, 1, "the file is empty");
    if (self->stored->table.row_count == 0)
        return refuse(self, self->header_row, "there are no rows below the header");
    if (self->comma_row && self->point_row)
        return refuse(self, self->comma_row,
                      "a number has a comma, but one in row %zu has a point; use one decimal mark, "
                      "and none between thousands",
                      self->point_row);
    if (self->comma_row && !self->sure_comma_row)
        return refuse(self, self->comma_row,
                      "a comma may mark decimals or thousands here; use a decimal point, and no "
                      "mark between thousands");
    return true;
}

typedef struct timed_row {
    double time;
    size_t index;
} timed_row;

static int compare_rows(const void *left, const void *right) {
    const timed_row *a = left, *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* Rows at one time keep their order, and dates then count from the earliest. */
static bool sort_rows(reader *self) {
    stored_table *stored = self->stored;
    size_t count = stored->times.count, width = stored->names.count;
    qd_arena arena = {0};
    timed_row *rows = QD_NEW(&arena, timed_row, count);
    double *unsorted = qd_arena_copy(&arena, stored->values.items, count * width, sizeof(double));
    bool has_room = rows && unsorted;
    if (has_room) {
        for (size_t i = 0; i < count; i++)
            rows[i] = (timed_row){stored->times.items[i], i};
        qsort(rows, count, sizeof *rows, compare_rows);
        double origin = stored->is_dated ? rows[0].time : 0;
        stored->first_date.fraction += (double)(origin / self->time.conversion.factor);
        for (size_t i = 0; i < count; i++)
            stored->times.items[i] = rows[i].time - origin;
        for (size_t i = 0; i < count * width; i++)
            stored->values.items[i] = unsorted[rows[i / width].index * width + i % width];
    }
    qd_arena_free(&arena);
    return has_room || run_out(self);
}

/* One column. Without a header, 1,2 might be one time or two, so a comma then parts cells. */
static qd_status take_as_list(reader *self, const qd_bytes *text) {
    self->is_list = true;
    self->width = 1;
    self->time.heading = read_heading(self, "time");
    for (const char *separator = ";,"; *separator && !self->header_row; separator++) {
        self->separator = *separator;
        QD_TRY(qd_sheet_scan(text, self->separator, seek_header, self, self->error));
    }
    return QD_OK;
}

/* The separator is the one under which some row reads as a header. */
static qd_status read_text(reader *self, const qd_bytes *text) {
    if (text->count > (size_t)MAX_MEBIBYTES << 20)
        return qd_fail(self->error, QD_REFUSED, "%s exceeds the limit of %d MiB", self->path,
                       MAX_MEBIBYTES);
    for (const char *separator = "\t;,|"; *separator && !self->header_row; separator++) {
        self->separator = *separator;
        QD_TRY(qd_sheet_scan(text, self->separator, seek_header, self, self->error));
    }
    if (!self->header_row && self->kind == TIMES)
        QD_TRY(take_as_list(self, text));
    if (!self->header_row && !self->is_list)
        return qd_fail(
            self->error, QD_REFUSED,
            "%s has no header, such as '%s', that names the model's variables; cells are "
            "parted by commas, semicolons or tabs, and the text is UTF-8",
            self->path, self->kind != CASES ? "time,u" : "a,b");
    QD_TRY(qd_sheet_scan(text, self->separator, take_row, self, self->error));
    if (self->status == QD_OK && check_whole(self) &&
        (self->kind == MEASUREMENTS || self->kind == TIMES))
        sort_rows(self);
    return self->status;
}

static reader reader_for(const qd_system *system, qd_error *error) {
    qd_settings defaults = qd_default_settings(system);
    return (reader){.system = system,
                    .time_unit = system ? qd_time_unit(&defaults) : "",
                    .is_time_unit_implied = system && defaults.time_unit && !system->settings &&
                                            !system->experiment.time_unit,
                    .error = error};
}

static qd_table *read_table(const char *path, const qd_system *system, table_kind kind,
                            qd_error *error) {
    stored_table *stored = calloc(1, sizeof *stored);
    reader self = reader_for(system, error);
    self.path = path;
    self.kind = kind;
    self.stored = stored;
    self.plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    qd_bytes text = {0};
    qd_status status = stored && self.plain
                           ? qd_read_file(path, (size_t)MAX_MEBIBYTES << 20, &text, error)
                           : qd_out_of_memory(error);
    if (status == QD_OK)
        status = read_text(&self, &text);
    free(text.items);
    if (self.plain)
        freelocale(self.plain);
    if (status != QD_OK) {
        qd_table_free((qd_table *)stored);
        return NULL;
    }
    stored->table = (qd_table){stored->table.row_count, stored->names.count, stored->names.items,
                               stored->times.items, stored->values.items};
    return &stored->table;
}

qd_table *qd_table_read(const char *path, const qd_system *system, qd_error *error) {
    return read_table(path, system, SERIES, error);
}

qd_table *qd_table_read_measurements(const char *path, const qd_system *system, qd_error *error) {
    return read_table(path, system, MEASUREMENTS, error);
}

qd_table *qd_table_read_cases(const char *path, const qd_system *system, qd_error *error) {
    return read_table(path, system, CASES, error);
}

qd_table *qd_table_read_times(const char *path, const qd_system *system, qd_error *error) {
    return read_table(path, system, TIMES, error);
}

qd_table *qd_result_read_measurements(const qd_result *result, const char *path, qd_error *error) {
    qd_system names = {.variables = result->variables,
                       .variable_count = (uint32_t)result->contents.layout.selection_count,
                       .settings = &result->settings};
    return read_table(path, &names, MEASUREMENTS, error);
}

qd_status qd_match_heading(const qd_system *system, const char *heading, qd_column *match,
                           qd_error *error) {
    qd_heading head = qd_read_heading(system, heading, true);
    if (head.variable && head.twin)
        return qd_fail(error, QD_REFUSED,
                       "the column %s may be %s or %s; spell it as the model does", heading,
                       head.variable->name, head.twin->name);
    *match = (qd_column){.is_time = head.is_time, .differs_in_case = head.differs_in_case};
    (void)snprintf(match->name, sizeof match->name, "%s", head.variable ? head.name : "");
    (void)snprintf(match->unit, sizeof match->unit, "%s", head.unit);
    return QD_OK;
}

qd_status qd_convert_column(const qd_system *system, qd_column *given, double *values, size_t count,
                            qd_error *error) {
    reader self = reader_for(system, error);
    column other, *of = given->is_time ? &self.time : &other;
    *of =
        (column){.heading = qd_read_heading(system, given->is_time ? "time" : given->name, false)};
    qd_set_heading_unit(&of->heading, given->is_dated ? "s" : given->unit);
    if (!(given->is_time
              ? find_time_conversion(&self, given->is_dated, given->note, sizeof given->note)
              : find_conversion(&self, of)))
        return self.status;
    for (size_t i = 0; i < count; i++)
        values[i] = qd_converted(of->conversion, values[i]);
    return QD_OK;
}

const char *qd_table_note(const qd_table *table) {
    return ((const stored_table *)table)->note;
}

double qd_table_first_date(const qd_table *table) {
    const stored_table *stored = (const stored_table *)table;
    return stored->is_dated ? (double)stored->first_date.seconds + stored->first_date.fraction
                            : NAN;
}

void qd_table_free(qd_table *table) {
    stored_table *stored = (stored_table *)table;
    if (!stored)
        return;
    free(stored->names.items);
    free(stored->times.items);
    free(stored->values.items);
    qd_arena_free(&stored->arena);
    free(stored);
}
