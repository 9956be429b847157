/* Makes a table: finds its numbers, checks them, and computes the slopes of its splines. */
#include "flatten/table.h"

#include "flatten/foreign.h"
#include "flatten/libraries.h"
#include "flatten/table_file.h"

enum {
    STEPS_PER_ENTRY = 200 /* that the slopes may take, beyond the model's budget */
};

typedef struct qd_kept_item {
    double number;
    qd_formula formula; /* absent for a number */
} kept_item;

/* ---- Keeping values ---- */

static qd_kept_array keep(qd_flattener *f, qd_value value) {
    uint32_t count = qd_count_of(value);
    qd_kept_array kept = {qd_dimensions_of(value),
                          qd_allocate(&f->reader, &f->reader.arena, count + 1, sizeof(kept_item))};
    for (uint32_t i = 0; i < count; i++) {
        qd_value item = qd_item_of(value, i);
        if (item.variability > QD_PARAMETER)
            qd_refuse(f, "a table may depend on parameters and constants only");
        item = qd_spill(f, item);
        kept.items[i] = item.kind == QD_KNOWN
                            ? (kept_item){item.number, QD_NO_FORMULA}
                            : (kept_item){0, qd_formula_of(f, &f->flat->formulas, item)};
    }
    return kept;
}

qd_value qd_kept_item(qd_flattener *f, qd_kept_array array, uint32_t index) {
    kept_item item = array.items[index];
    if (!qd_is_present(item.formula))
        return qd_varying(qd_known(QD_REAL, item.number));
    return (qd_value){.kind = QD_TERM,
                      .variability = QD_PARAMETER,
                      .weight = 1,
                      .term = qd_expand_formula(&f->graph, &f->flat->formulas, item.formula)};
}

qd_value qd_kept_value(qd_flattener *f, qd_kept_array array) {
    if (array.dimensions.rank == 0)
        return qd_kept_item(f, array, 0);
    qd_value value = qd_new_array(f, array.dimensions);
    for (uint32_t i = 0; i < value.items->count; i++)
        value.items->at[i] = qd_kept_item(f, array, i);
    return value;
}

/* ---- The matrix ---- */

static bool is_named(const char *text) {
    return text[strspn(text, " ")] && strcmp(text, "NoName") != 0;
}

static uint32_t option(qd_flattener *f, qd_value given, const char *what, double least,
                       double most) {
    double number = given.kind == QD_NOTHING ? least : qd_need_whole(f, given, what);
    if (number < least || number > most)
        qd_refuse(f, "%s must lie between %.0f and %.0f, and is %.0f", what, least, most, number);
    return (uint32_t)number;
}

static qd_value matrix_of(qd_flattener *f, const qd_table_request *request,
                          qd_standard_table *table) {
    qd_table_source source = {qd_known_text(f, request->file), qd_known_text(f, request->name), ",",
                              0};
    if (!is_named(source.path)) {
        if (is_named(source.name))
            qd_refuse(f,
                      "%s needs a fileName for \"%s\"; tables that are compiled in, by usertab, "
                      "are not supported",
                      table->name, source.name);
        return request->matrix;
    }
    if (request->delimiter.kind == QD_TEXT)
        source.delimiter = qd_known_text(f, request->delimiter);
    source.header_lines = option(f, request->header_lines, "nHeaderLines", 0, INT32_MAX);
    table->name = QD_KEEP(f, "%s (\"%s\" in %s)", table->name, source.name, source.path);
    source.path = qd_resolve_uri(f, source.path);
    return qd_read_table_file(f, source);
}

static uint32_t extent_of(qd_value matrix, uint32_t dimension) {
    return matrix.items->dimensions.extents[dimension];
}

/* `count` elements of the matrix, `stride` apart. */
static qd_value slice(qd_flattener *f, qd_value matrix, uint32_t first, uint32_t stride,
                      uint32_t count) {
    qd_value vector = qd_new_vector(f, count);
    for (uint32_t i = 0; i < count; i++)
        vector.items->at[i] = matrix.items->at[first + i * stride];
    return vector;
}

/* Parameters may be set anew, so their order is checked when a run starts. */
static void require(qd_flattener *f, qd_value condition, const char *message) {
    if (qd_is_false(condition))
        qd_refuse(f, "%s", message);
    qd_add_check(f, QD_ASSERT, condition, message);
}

/* `line` is "row" or "column", and `first` the number of the axis's first. */
static void check_axis(qd_flattener *f, const qd_standard_table *table, qd_value axis,
                       const char *line, uint32_t first) {
    bool may_jump = table->kind == QD_TABLE_OF_TIME && qd_degree_of(table) < 3;
    const qd_value *x = axis.items->at;
    uint32_t count = axis.items->count;
    for (uint32_t i = 1; i < count; i++) {
        qd_value rises = qd_calculate2(f, may_jump ? QD_OP_LESS_EQUAL : QD_OP_LESS, x[i - 1], x[i]);
        if (!qd_is_true(rises))
            require(f, rises,
                    QD_SAY(f, "in %s, %s %u must start with %s that of %s %u", table->name, line,
                           first + i, may_jump ? "a time no earlier than" : "a value above", line,
                           first + i - 1));
    }
    if (may_jump && count > 1 && table->extrapolation == QD_PERIODIC_TABLE)
        require(f, qd_calculate2(f, QD_OP_LESS, x[0], x[count - 1]),
                QD_SAY(f, "%s is periodic, so it must end later than it starts", table->name));
}

static qd_kept_array *new_arrays(qd_flattener *f, uint32_t count) {
    return qd_allocate(&f->reader, &f->reader.arena, count + 1, sizeof(qd_kept_array));
}

static qd_value slopes_of(qd_flattener *f, qd_smoothness kind, qd_value x, qd_value y) {
    bool is_akima = kind == QD_AKIMA_SPLINE || kind == QD_MODIFIED_AKIMA_SPLINE;
    qd_value variant = qd_truth(kind == QD_MODIFIED_AKIMA_SPLINE || kind == QD_STEFFEN_SPLINE);
    return qd_inline_own(f, QD_TABLES, is_akima ? "akima" : "monotone", (qd_value[]){x, y, variant},
                         3)
        .items->at[0];
}

static void make_curves(qd_flattener *f, qd_standard_table *table, qd_value matrix,
                        qd_value columns) {
    uint32_t rows = extent_of(matrix, 0), width = extent_of(matrix, 1);
    qd_value x = slice(f, matrix, 0, width, rows);
    check_axis(f, table, x, "row", 1);
    table->axes[0] = keep(f, x);
    table->value_count = qd_count_of(columns);
    table->values = new_arrays(f, table->value_count);
    table->slopes = new_arrays(f, table->value_count);
    for (uint32_t i = 0; i < table->value_count; i++) {
        uint32_t column =
            option(f, qd_item_of(columns, i), QD_SAY(f, "a column of %s", table->name), 1, width);
        qd_value y = slice(f, matrix, column - 1, width, rows);
        table->values[i] = keep(f, y);
        if (qd_degree_of(table) == 3)
            table->slopes[i] = keep(f, slopes_of(f, table->smoothness, x, y));
    }
}

static void make_surface(qd_flattener *f, qd_standard_table *table, qd_value matrix) {
    if (table->smoothness > QD_CONSTANT_SEGMENTS)
        qd_refuse(f, "%s has two inputs, so its only spline is ContinuousDerivative", table->name);
    uint32_t rows = extent_of(matrix, 0) - 1, width = extent_of(matrix, 1);
    qd_value x = slice(f, matrix, width, width, rows), y = slice(f, matrix, 1, 1, width - 1);
    qd_value z = qd_new_array(f, (qd_dimensions){2, {rows, width - 1}});
    for (size_t i = 0; i < rows; i++)
        memcpy(z.items->at + i * (width - 1), matrix.items->at + (i + 1) * width + 1,
               (width - 1) * sizeof(qd_value));
    check_axis(f, table, x, "row", 2);
    check_axis(f, table, y, "column", 2);
    table->axes[0] = keep(f, x);
    table->axes[1] = keep(f, y);
    table->value_count = 1;
    table->values = new_arrays(f, 1);
    table->values[0] = keep(f, z);
    if (qd_degree_of(table) < 3)
        return;
    qd_value slopes = qd_inline_own(f, QD_TABLES, "akimaSurface", (qd_value[]){x, y, z}, 3);
    table->slopes = new_arrays(f, slopes.items->count);
    for (uint32_t i = 0; i < slopes.items->count; i++)
        table->slopes[i] = keep(f, slopes.items->at[i]);
}

/* ---- The whole ---- */

static void read_options(qd_flattener *f, const qd_table_request *request,
                         qd_standard_table *table) {
    table->kind = request->kind;
    table->smoothness = option(f, request->smoothness, "smoothness", 1, QD_MODIFIED_AKIMA_SPLINE);
    table->extrapolation =
        request->extrapolation.kind == QD_NOTHING
            ? QD_LAST_TWO_POINTS
            : option(f, request->extrapolation, "extrapolation", 1, QD_NO_EXTRAPOLATION);
    if (table->kind != QD_TABLE_OF_TIME)
        return;
    table->events = option(f, request->events, "timeEvents", 1, QD_EVENTS_AT_ENDS);
    if (qd_degree_of(table) != 1)
        table->events = qd_degree_of(table) == 0 ? QD_EVENTS_ALWAYS : QD_EVENTS_AT_ENDS;
    table->start = keep(f, request->start);
    table->shift = keep(f, request->shift);
}

/* Messages point to the component that has the table, which the user wrote, if there is one. */
static const char *name_for_table(qd_flattener *f) {
    const qd_class_instance *owner = f->at.caller;
    if (!owner || owner == f->model || !owner->element)
        return "the table";
    f->place = f->at.clause = owner->element->place;
    return QD_KEEP(f, "the table of '%s'", qd_full_name(f, owner));
}

qd_value qd_make_table(qd_flattener *f, const qd_table_request *request) {
    qd_standard_table *table = QD_MAKE(&f->reader, qd_standard_table);
    table->name = name_for_table(f);
    read_options(f, request, table);
    qd_value matrix = matrix_of(f, request, table);
    uint32_t least_rows = table->kind == QD_SURFACE_TABLE ? 2 : 1;
    if (extent_of(matrix, 0) < least_rows || extent_of(matrix, 1) < 2)
        qd_refuse(f, "%s has %u rows and %u columns, and needs at least %u and 2", table->name,
                  extent_of(matrix, 0), extent_of(matrix, 1), least_rows);
    f->budget += (int64_t)STEPS_PER_ENTRY * matrix.items->count;
    if (table->kind == QD_SURFACE_TABLE)
        make_surface(f, table, matrix);
    else
        make_curves(f, table, matrix, request->columns);
    QD_APPEND(f, &qd_foreign_of(f)->tables, table);
    f->irregularities++;
    return qd_enumerated(qd_varying(qd_known(QD_INTEGER, (double)f->foreign->tables.count)),
                         QD_EXTERNAL_OBJECT);
}

const qd_standard_table *qd_table_of(qd_flattener *f, qd_value object, qd_table_kind kind) {
    double number = qd_need_whole(f, object, "the choice of a table");
    const qd_foreign *foreign = qd_foreign_of(f);
    if (number < 1 || number > (double)foreign->tables.count ||
        foreign->tables.items[(size_t)number - 1]->kind != kind)
        qd_refuse(f, "this is not the kind of table that the function takes");
    f->irregularities++;
    return foreign->tables.items[(size_t)number - 1];
}
