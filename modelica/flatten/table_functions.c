/* The C functions of the standard tables, in all versions of the library, as calls of our own. */
#include "flatten/external_known.h"
#include "flatten/foreign.h"
#include "flatten/table.h"

#include <float.h>

/* The time of the next event when there is none. */
static const double never = DBL_MAX;

static qd_value sum(qd_flattener *f, qd_value a, qd_value b) {
    return qd_calculate2(f, QD_OP_ADD, a, b);
}

static qd_value difference(qd_flattener *f, qd_value a, qd_value b) {
    return qd_calculate2(f, QD_OP_SUBTRACT, a, b);
}

static qd_value product(qd_flattener *f, qd_value a, qd_value b) {
    return qd_calculate2(f, QD_OP_MULTIPLY, a, b);
}

static qd_value whole(int number) {
    return qd_known(QD_INTEGER, number);
}

#define CALL(f, name, ...) (QD_CALL_OWN(f, QD_TABLES, name, __VA_ARGS__).items->at)

/* ---- Constructors ---- */

/* The first version has the name before the file, and fewer options. */
static qd_table_request request_of(qd_table_kind kind, int version, const qd_value *in) {
    return (qd_table_request){kind, .file = in[version == 1], .name = in[version != 1],
                              .matrix = in[2]};
}

static qd_value make_time_table(qd_flattener *f, int version, const qd_value *in) {
    qd_table_request it = request_of(QD_TABLE_OF_TIME, version, in);
    it.start = in[5];
    it.columns = in[6];
    it.smoothness = in[8];
    it.extrapolation = in[9];
    it.shift = version == 1 ? it.start : in[10];
    it.events = in[11];
    it.delimiter = in[13];
    it.header_lines = in[14];
    return qd_make_table(f, &it);
}

static qd_value make_curves(qd_flattener *f, int version, const qd_value *in) {
    qd_table_request it = request_of(QD_CURVE_TABLE, version, in);
    it.columns = in[5];
    it.smoothness = in[7];
    it.extrapolation = in[8];
    it.delimiter = in[10];
    it.header_lines = in[11];
    return qd_make_table(f, &it);
}

static qd_value make_surface(qd_flattener *f, int version, const qd_value *in) {
    qd_table_request it = request_of(QD_SURFACE_TABLE, version, in);
    it.smoothness = in[5];
    it.extrapolation = in[6];
    it.delimiter = in[8];
    it.header_lines = in[9];
    return qd_make_table(f, &it);
}

/* A table is read with the model, and needs no closing. */
static qd_value succeed(qd_flattener *f, int variant, const qd_value *in) {
    (void)f, (void)variant, (void)in;
    return qd_known(QD_REAL, 1);
}

/* ---- Bounds ---- */

static qd_value end_of(qd_flattener *f, qd_kept_array axis, bool is_last) {
    return qd_kept_item(f, axis, is_last ? axis.dimensions.extents[0] - 1 : 0);
}

static qd_value end_of_time(qd_flattener *f, int is_last, const qd_value *in) {
    return end_of(f, qd_table_of(f, in[0], QD_TABLE_OF_TIME)->axes[0], is_last);
}

static qd_value end_of_curve(qd_flattener *f, int is_last, const qd_value *in) {
    return end_of(f, qd_table_of(f, in[0], QD_CURVE_TABLE)->axes[0], is_last);
}

static qd_value ends_of_surface(qd_flattener *f, int is_last, const qd_value *in) {
    const qd_standard_table *table = qd_table_of(f, in[0], QD_SURFACE_TABLE);
    qd_value ends = qd_new_vector(f, QD_COUNT(table->axes));
    for (size_t i = 0; i < QD_COUNT(table->axes); i++)
        ends.items->at[i] = end_of(f, table->axes[i], is_last);
    return ends;
}

/* An input that merely touches an end may pass it by round-off, so it gets a little room. */
static void check_range(qd_flattener *f, const qd_standard_table *table, uint32_t axis, qd_value u,
                        qd_value is_idle) {
    static const double room = 1e-10;
    qd_kept_array x = table->axes[axis];
    if (table->extrapolation != QD_NO_EXTRAPOLATION || x.dimensions.extents[0] == 1)
        return;
    qd_value first = end_of(f, x, false), last = end_of(f, x, true);
    qd_value margin = product(f, qd_known(QD_REAL, room), difference(f, last, first));
    qd_value is_within = qd_calculate2(
        f, QD_OP_AND, qd_calculate2(f, QD_OP_LESS_EQUAL, difference(f, first, margin), u),
        qd_calculate2(f, QD_OP_LESS_EQUAL, u, sum(f, last, margin)));
    const char *input = table->kind == QD_TABLE_OF_TIME ? "the time"
                        : table->kind == QD_CURVE_TABLE ? "the input"
                        : axis == 0                     ? "the first input"
                                                        : "the second input";
    qd_add_check(f, QD_ASSERT, qd_calculate2(f, QD_OP_OR, is_idle, is_within),
                 QD_SAY(f, "%s is outside %s, which allows no extrapolation", input, table->name));
}

/* ---- Curves ---- */

/* The first arguments of most functions in tables.mo. */
typedef struct curve {
    qd_value x, y, slopes, degree, holds, is_periodic;
} curve;

static curve options_of(const qd_standard_table *table) {
    return (curve){.degree = whole(qd_degree_of(table)),
                   .holds = qd_truth(table->extrapolation == QD_HOLD_LAST_POINT),
                   .is_periodic = qd_truth(table->extrapolation == QD_PERIODIC_TABLE)};
}

static curve curve_of(qd_flattener *f, const qd_standard_table *table, qd_value output) {
    double number = qd_need_whole(f, output, "the choice of a table's column");
    if (number < 1 || number > table->value_count)
        qd_refuse(f, "%s has no output %.0f", table->name, number);
    size_t index = (size_t)number - 1;
    curve it = options_of(table);
    it.x = qd_kept_value(f, table->axes[0]);
    it.y = qd_kept_value(f, table->values[index]);
    it.slopes =
        qd_degree_of(table) == 3 ? qd_kept_value(f, table->slopes[index]) : qd_new_vector(f, 0);
    return it;
}

/* The derivative of y(u(t)) of this order, from those of y, and from u' and u'' in `rates`. */
static qd_value in_time(qd_flattener *f, int order, const qd_value *y, const qd_value *rates) {
    if (order < 2)
        return order == 0 ? y[0] : product(f, y[1], rates[0]);
    return sum(f, product(f, y[2], product(f, rates[0], rates[0])), product(f, y[1], rates[1]));
}

static qd_value curve_value(qd_flattener *f, int order, const qd_value *in) {
    const qd_standard_table *table = qd_table_of(f, in[0], QD_CURVE_TABLE);
    curve it = curve_of(f, table, in[1]);
    check_range(f, table, 0, in[2], qd_truth(false));
    qd_value y[3] = {0};
    for (int k = order > 0; k <= order; k++)
        y[k] = CALL(f, "curve", it.x, it.y, it.slopes, it.degree, it.holds, it.is_periodic, in[2],
                    whole(k))[0];
    return in_time(f, order, y, in + 3);
}

/* ---- Time ---- */

/* The size of the time at which the run starts. */
static qd_value distance_of_start(qd_flattener *f) {
    qd_interpreter_state before = qd_visit(f, f->at.scope, 0);
    f->at.clause = before.clause;
    qd_value time = qd_leaf_value(f, QD_OP_TIME, 0, QD_REAL, QD_CONTINUOUS);
    qd_value distance = qd_spill(f, qd_calculate1(f, QD_OP_ABS, time));
    distance.variability = QD_PARAMETER;
    f->at = before;
    return distance;
}

static qd_value next_event(qd_flattener *f, int variant, const qd_value *in) {
    (void)variant;
    const qd_standard_table *table = qd_table_of(f, in[0], QD_TABLE_OF_TIME);
    qd_value t = in[1];
    if (t.variability > QD_PARAMETER)
        t = CALL(f, "atLatest", t, qd_leaf_value(f, QD_OP_TIME, 0, QD_REAL, t.variability),
                 distance_of_start(f))[0];
    return CALL(f, "nextEvent", qd_kept_value(f, table->axes[0]), qd_kept_value(f, table->start),
                qd_kept_value(f, table->shift), options_of(table).is_periodic,
                whole((int)table->events), qd_known(QD_REAL, never), t)[0];
}

/* Between two events it is a line whose coefficients are discrete variables. So the table is looked
 * at only when an event occurs, and a solver has a plain polynomial of time. */
static void line_of_time(qd_flattener *f, const qd_standard_table *table, curve it, qd_value t,
                         qd_value next, qd_value *y) {
    const qd_value *line = CALL(f, "lineBefore", it.x, it.y, it.degree, it.holds, it.is_periodic,
                                qd_kept_value(f, table->start), qd_kept_value(f, table->shift),
                                qd_known(QD_REAL, never), next);
    y[0] = qd_spill(f, line[1]);
    y[1] = y[2] = qd_known(QD_REAL, 0);
    if (qd_degree_of(table) == 0 && table->extrapolation != QD_LAST_TWO_POINTS)
        return;
    y[1] = qd_spill(f, line[2]);
    y[0] = sum(f, y[0], product(f, y[1], difference(f, t, qd_spill(f, line[0]))));
}

/* A caller that keeps no events passes a constant for the next one. */
static qd_value time_value(qd_flattener *f, int order, const qd_value *in) {
    const qd_standard_table *table = qd_table_of(f, in[0], QD_TABLE_OF_TIME);
    curve it = curve_of(f, table, in[1]);
    qd_value t = in[2], next = in[3], y[3] = {0};
    qd_value start = qd_kept_value(f, table->start), shift = qd_kept_value(f, table->shift);
    bool has_events = next.variability > QD_PARAMETER;
    if (table->extrapolation == QD_NO_EXTRAPOLATION)
        check_range(f, table, 0, difference(f, t, shift),
                    has_events ? qd_calculate2(f, QD_OP_LESS_EQUAL, next, start)
                               : qd_calculate2(f, QD_OP_LESS, t, start));
    if (has_events && table->events == QD_EVENTS_ALWAYS) {
        line_of_time(f, table, it, t, next, y);
        return in_time(f, order, y, in + 5);
    }
    for (int k = order > 0; k <= order; k++)
        y[k] =
            has_events
                ? CALL(f, "curveBefore", it.x, it.y, it.slopes, it.degree, it.holds, it.is_periodic,
                       start, shift, qd_known(QD_REAL, never), next, t, whole(k))[0]
                : qd_choose(f, qd_calculate2(f, QD_OP_LESS, t, start), qd_known(QD_REAL, 0),
                            CALL(f, "curve", it.x, it.y, it.slopes, it.degree, it.holds,
                                 it.is_periodic, difference(f, t, shift), whole(k))[0]);
    return in_time(f, order, y, in + 5);
}

/* ---- Surfaces ---- */

static qd_value partial(qd_flattener *f, const qd_standard_table *table, const qd_value *u,
                        int first_order, int second_order) {
    qd_value slopes[3];
    for (size_t i = 0; i < QD_COUNT(slopes); i++)
        slopes[i] = qd_degree_of(table) == 3 ? qd_kept_value(f, table->slopes[i])
                                             : qd_new_array(f, (qd_dimensions){.rank = 2});
    curve it = options_of(table);
    return CALL(f, "surface", qd_kept_value(f, table->axes[0]), qd_kept_value(f, table->axes[1]),
                qd_kept_value(f, table->values[0]), slopes[0], slopes[1], slopes[2], it.degree,
                it.holds, it.is_periodic, u[0], u[1], whole(first_order), whole(second_order))[0];
}

/* z' = zu u' + zv v', and z'' = zu u'' + zv v'' + zuu u'^2 + 2 zuv u' v' + zvv v'^2. */
static qd_value surface_value(qd_flattener *f, int order, const qd_value *in) {
    const qd_standard_table *table = qd_table_of(f, in[0], QD_SURFACE_TABLE);
    const qd_value *u = in + 1, *rates = in + 3, *highest = order == 2 ? in + 5 : rates;
    check_range(f, table, 0, u[0], qd_truth(false));
    check_range(f, table, 1, u[1], qd_truth(false));
    if (order == 0)
        return partial(f, table, u, 0, 0);
    qd_value result = qd_known(QD_REAL, 0);
    for (int i = 0; i < 2; i++) {
        result = sum(f, result, product(f, partial(f, table, u, 1 - i, i), highest[i]));
        for (int j = 0; j < 2 && order == 2; j++)
            result = sum(
                f, result,
                product(f, partial(f, table, u, 2 - i - j, i + j), product(f, rates[i], rates[j])));
    }
    return result;
}

const qd_known_function qd_table_functions[] = {
    {"CombiTimeTable_init", "ssmnnnvnnn", make_time_table, 1},
    {"CombiTimeTable_init2", "ssmnnnvnnnnnn", make_time_table, 2},
    {"CombiTimeTable_init3", "ssmnnnvnnnnnnsn", make_time_table, 3},
    {"CombiTimeTable_read", "nnn", succeed, 0},
    {"CombiTimeTable_close", "n", succeed, 0},
    {"CombiTimeTable_minimumTime", "n", end_of_time, false},
    {"CombiTimeTable_maximumTime", "n", end_of_time, true},
    {"CombiTimeTable_nextTimeEvent", "nn", next_event, 0},
    {"CombiTimeTable_getValue", "nnnnn", time_value, 0},
    {"CombiTimeTable_getDerValue", "nnnnnn", time_value, 1},
    {"CombiTimeTable_getDer2Value", "nnnnnnn", time_value, 2},

    {"CombiTable1D_init", "ssmnnvnn", make_curves, 1},
    {"CombiTable1D_init2", "ssmnnvnnnn", make_curves, 2},
    {"CombiTable1D_init3", "ssmnnvnnnnsn", make_curves, 3},
    {"CombiTable1D_read", "nnn", succeed, 0},
    {"CombiTable1D_close", "n", succeed, 0},
    {"CombiTable1D_minimumAbscissa", "n", end_of_curve, false},
    {"CombiTable1D_maximumAbscissa", "n", end_of_curve, true},
    {"CombiTable1D_getValue", "nnn", curve_value, 0},
    {"CombiTable1D_getDerValue", "nnnn", curve_value, 1},
    {"CombiTable1D_getDer2Value", "nnnnn", curve_value, 2},

    {"CombiTable2D_init", "ssmnnn", make_surface, 1},
    {"CombiTable2D_init2", "ssmnnnnn", make_surface, 2},
    {"CombiTable2D_init3", "ssmnnnnnsn", make_surface, 3},
    {"CombiTable2D_read", "nnn", succeed, 0},
    {"CombiTable2D_close", "n", succeed, 0},
    {"CombiTable2D_minimumAbscissa", "no", ends_of_surface, false},
    {"CombiTable2D_maximumAbscissa", "no", ends_of_surface, true},
    {"CombiTable2D_getValue", "nnn", surface_value, 0},
    {"CombiTable2D_getDerValue", "nnnnn", surface_value, 1},
    {"CombiTable2D_getDer2Value", "nnnnnnn", surface_value, 2},
    {0},
};
