/* Cell-DEVS: Conway's game of life on a torus of N by N cells. */
#include <math.h>
#include <qdevs/cells.h>
#include <qdevs/hybrid.h>

static double scatter(const void *data, uint32_t x, uint32_t y, uint32_t z) {
    (void)data, (void)z;
    return fmod(fabs(43758.5453 * sin(12.9898 * x + 78.233 * y)), 1) < 0.35;
}

static qd_cell_change live(const qd_cell *cell) {
    double living = 0;
    for (uint32_t i = 0; i < cell->neighbour_count; i++)
        living += cell->neighbours[i];
    return (qd_cell_change){living == 3 || (living == 2 && cell->value == 1), 1};
}

void qd_build(qd_model *model) {
    uint32_t side = (uint32_t)qd_parameter(model, "N", 32);
    qd_cell_space torus = {
        .width = side, .height = side, .wrapped = true, .initial = scatter, .rule = live};
    qd_add_cells(model, QD_ROOT, "cell", &torus);
    qd_model_settings(model)->stop = 50;
}
