/* The rooms of components.mo, in a ring and from C functions. */
#include <math.h>
#include <qdevs/callbacks.h>
#include <qdevs/hybrid.h>
#include <stdlib.h>

static double warming(const double *x, void *data) {
    (void)data;
    double own = x[0], neighbours = x[1] + x[2], heat = x[3] * x[4];
    return (heat + 0.05 * (neighbours - 2 * own) + 0.1 * (5 - own)) / 50;
}

static double past_limit(const double *x, void *data) {
    (void)data;
    return x[1] != 0 ? x[0] - 21 : 19 - x[0];
}

static void toggle(const double *x, double *y, void *data) {
    (void)x, (void)data;
    y[0] = 1 - y[0];
}

static double same(const double *x, void *data) {
    (void)data;
    return x[0];
}

static qd_system *create_rooms(size_t count, double *values, qd_error *error) {
    qd_builder *b = qd_builder_create("rooms", NULL);
    for (size_t i = 0; i < count; i++)
        values[i] = 20 + 0.9 * sin(7.1 * (double)(i + 1));
    qd_symbol temperatures = qd_add_states(b, "T", count, values);
    for (size_t i = 0; i < count; i++)
        values[i] = 3 + 0.5 * sin(12.9898 * (double)(i + 1));
    qd_symbol powers = qd_add_parameters(b, "power", count, values);
    qd_symbol switches = qd_add_discretes(b, "on", count, NULL);
    for (size_t i = 0; i < count; i++) {
        qd_symbol own = qd_nth(b, temperatures, i), on = qd_nth(b, switches, i);
        qd_symbol left = qd_nth(b, temperatures, (i + count - 1) % count);
        qd_symbol right = qd_nth(b, temperatures, (i + 1) % count);
        qd_set_derivative(b, own, warming, QD_SYMBOLS(own, left, right, on, qd_nth(b, powers, i)));
        qd_when(b, qd_add_condition(b, NULL, past_limit, QD_SYMBOLS(own, on)), toggle,
                (qd_symbols){0}, QD_SYMBOLS(on));
    }
    qd_add_algebraic(b, "seen", same, QD_SYMBOLS(temperatures));
    return qd_builder_finish(b, error);
}

void qd_build(qd_model *model) {
    size_t count = (size_t)qd_parameter(model, "N", 1000);
    double *values = malloc(count * sizeof *values);
    qd_error error = {QD_NO_MEMORY, "out of memory"};
    qd_system *rooms = values ? create_rooms(count, values, &error) : NULL;
    free(values);
    if (rooms)
        qd_add_system(model, QD_ROOT, "rooms", rooms);
    else
        qd_model_fail(model, error.status, "%s", error.message);
    qd_model_settings(model)->stop = 1000;
}
