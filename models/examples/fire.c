/* A grass fire on a Cell-DEVS grid, driven east by the wind and round a lake. A cell's value is the
 * time at which it caught fire. The delay is inertial: a cell that is about to catch fire from one
 * neighbour does so sooner if another one's flames would reach it first.
 *
 *     qdevs run fire.c --set wind=0.2 --plot fire.png */
#include <math.h>
#include <qdevs/devs.h>
#include <qdevs/discrete.h>

enum {
    SIDE = 40,
    GRASS = -1,
    WATER = -2
};

static double land(const void *data, uint32_t x, uint32_t y, uint32_t z) {
    (void)data, (void)z;
    if (hypot(x - 22.0, y - 20.0) < 6)
        return WATER;
    return x == 8 && y == 18 ? 0 : GRASS;
}

/* The time that flames take to come from a neighbour. */
static double travel_time(qd_offset from, double wind) {
    double distance = hypot(from.x, from.y);
    return distance / (1 - wind * from.x / distance);
}

static qd_cell_change burn(const qd_cell *cell) {
    double wind = *(const double *)cell->data, ignition = INFINITY;
    for (uint32_t i = 0; i < cell->neighbour_count; i++)
        if (cell->neighbours[i] >= 0)
            ignition = fmin(ignition, cell->neighbours[i] + travel_time(cell->offsets[i], wind));
    if (cell->value != GRASS || ignition == INFINITY)
        return (qd_cell_change){cell->value, 0};
    return (qd_cell_change){ignition, fmax(0, ignition - qd_now(cell->context))};
}

void qd_build(qd_model *model) {
    double wind = qd_parameter(model, "wind", 0.6);
    if (!(fabs(wind) < 1))
        qd_model_fail(model, QD_REFUSED, "the wind must be between -1 and 1");
    qd_cell_space grid = {.width = SIDE,
                          .height = SIDE,
                          .neighbourhood = QD_MOORE,
                          .border = WATER,
                          .delay = QD_INERTIAL,
                          .initial = land,
                          .rule = burn,
                          .data = qd_model_keep(model, &wind, sizeof wind)};
    qd_id first = qd_add_cells(model, QD_ROOT, "cell", &grid);
    qd_id burnt = qd_add_counter(model, QD_ROOT, "burnt", 0);
    for (uint32_t i = 0; i < SIDE * SIDE; i++)
        qd_couple(model, qd_element(model, first, i), "out", burnt, "in");

    qd_model_settings(model)->stop = 50;
    qd_model_settings(model)->record = "burnt.count";
}
