#include "support/atomics.h"

#include <stdlib.h>

enum {
    WIDTH = 83, /* so that thousands of cells act at once */
    HEIGHT = 47
};

static double soup(const void *data, uint32_t x, uint32_t y, uint32_t z) {
    (void)data, (void)z;
    return (x * 2654435761U + y * y * 40503U + x * y) % 7 < 3;
}

static double next_life(double value, double neighbours) {
    return neighbours == 3 || (value == 1 && neighbours == 2);
}

static qd_cell_change life(const qd_cell *cell) {
    double neighbours = 0;
    for (uint32_t k = 0; k < cell->neighbour_count; k++)
        neighbours += cell->neighbours[k];
    return (qd_cell_change){next_life(cell->value, neighbours), 1};
}

typedef struct board {
    double cells[HEIGHT][WIDTH];
} board;

static board sweep(const board *old, bool wrapped) {
    board next;
    for (int place = 0; place < WIDTH * HEIGHT; place++) {
        int x = place % WIDTH, y = place / WIDTH;
        double around = -old->cells[y][x];
        for (int v = y - 1; v <= y + 1; v++)
            for (int u = x - 1; u <= x + 1; u++)
                if (wrapped || (u >= 0 && u < WIDTH && v >= 0 && v < HEIGHT))
                    around += old->cells[(v + HEIGHT) % HEIGHT][(u + WIDTH) % WIDTH];
        next.cells[y][x] = next_life(old->cells[y][x], around);
    }
    return next;
}

Test(cells, life_is_the_same_as_by_plain_sweeps) {
    for (int variant = 0; variant < 4; variant++) {
        qd_cell_space space = {WIDTH,
                               HEIGHT,
                               .wrapped = variant % 2,
                               .delay = variant / 2 ? QD_INERTIAL : QD_TRANSPORT,
                               .initial = soup,
                               .rule = life};
        qd_model *model = qd_model_create("life", NULL, 0);
        qd_id first = qd_add_cells(model, QD_ROOT, "cell", &space);
        qd_simulation *simulation = simulation_of(model);
        board wanted;
        for (uint32_t place = 0; place < WIDTH * HEIGHT; place++)
            wanted.cells[place / WIDTH][place % WIDTH] =
                soup(NULL, place % WIDTH, place / WIDTH, 0);
        double alive = 0;
        for (int generation = 0; generation < 30; generation++)
            wanted = sweep(&wanted, space.wrapped);
        qd_run_until(simulation, 30, NULL);
        for (uint32_t place = 0; place < WIDTH * HEIGHT; place++) {
            double value = qd_probe_value(simulation, qd_element(model, first, place), "value");
            cr_assert(value == wanted.cells[place / WIDTH][place % WIDTH]);
            alive += value;
        }
        cr_expect_gt(alive, 0);
        char name[32];
        qd_path_name(simulation, qd_element(model, first, WIDTH + 4), name, sizeof name);
        cr_expect_str_eq(name, "cell[2,5]");
        qd_simulation_free(simulation);
        qd_model_free(model);
    }
}

/* The first cell keeps what it is set to, and the second follows it a unit later. */
static qd_cell_change follow(const qd_cell *cell) {
    return (qd_cell_change){cell->x == 0 ? cell->value : cell->neighbours[0], 1};
}

/* The second cell's values each quarter from t = 1 on, as digits. The run is saved on the way. */
static void expect_echo(qd_cell_delay delay, const char *wanted) {
    qd_model *model = qd_model_create("wire", NULL, 0);
    qd_set_ports(model, QD_PORTS(QD_PORT("in", double)), NULL);
    qd_id first = qd_add_cells(model, QD_ROOT, "cell",
                               &(qd_cell_space){2, .offsets = &(qd_offset){.x = -1},
                                                .offset_count = 1, .delay = delay, .rule = follow});
    qd_couple(model, QD_ROOT, "in", first, "set");
    qd_simulation *simulation = simulation_of(model);
    const double values[] = {1, 0, 2, 3};
    for (int i = 0; i < 4; i++)
        qd_inject(simulation, 0.25 * i, "in", &values[i], sizeof(double), NULL);
    qd_run_until(simulation, 0.9, NULL);
    void *bytes = NULL;
    size_t size = 0;
    qd_simulation_save(simulation, &bytes, &size, NULL);
    qd_simulation_free(simulation);
    simulation = qd_simulation_restore(model, NULL, bytes, size, NULL);
    char got[6] = "";
    for (int i = 0; i < 5; i++) {
        qd_run_until(simulation, 1 + 0.25 * i, NULL);
        got[i] = (char)('0' + qd_probe_value(simulation, qd_element(model, first, 1), "value"));
    }
    cr_expect_str_eq(got, wanted);
    free(bytes);
    qd_simulation_free(simulation);
    qd_model_free(model);
}

Test(cells, a_transport_delay_keeps_short_pulses_and_an_inertial_one_drops_them) {
    expect_echo(QD_TRANSPORT, "10233");
    expect_echo(QD_INERTIAL, "00033");
}

Test(cells, a_faulty_space_is_refused) {
    qd_model *model = qd_model_create("m", NULL, 0);
    qd_add_cells(model, QD_ROOT, "field", &(qd_cell_space){.width = 2});
    expect_failure(model, QD_REFUSED, "'field': its cells have no rule");
    model = qd_model_create("m", NULL, 0);
    qd_add_cells(model, QD_ROOT, "field", &(qd_cell_space){1 << 16, 1 << 16, .rule = life});
    expect_failure(model, QD_REFUSED, "more components than the limit");
}
