#include "direct.h"

#include <math.h>
#include <string.h>

enum {
    FLAME = 2000,
    LATTICE = 10000
};

static const double advection = FLAME / 10.0, diffusion = 0.001 * (FLAME / 10.0) * (FLAME / 10.0);
static const double reaction = 1000;

static void flame_start(double *u) {
    memset(u, 0, FLAME * sizeof *u);
}

static double flame_rate(double left, double u, double right) {
    return advection * (left - u) + diffusion * (left - 2 * u + right) + reaction * u * u * (1 - u);
}

static void flame_rates(const double *restrict u, double *restrict rates) {
    rates[0] = flame_rate(1, u[0], u[1]);
    for (int i = 1; i < FLAME - 1; i++)
        rates[i] = flame_rate(u[i - 1], u[i], u[i + 1]);
    rates[FLAME - 1] = flame_rate(u[FLAME - 2], u[FLAME - 1], u[FLAME - 2]);
}

static void flame_slopes(const double *restrict u, double *restrict slopes) {
    for (int i = 0; i < FLAME; i++, slopes += 3) {
        slopes[0] = advection + (i == FLAME - 1 ? 2 : 1) * diffusion;
        slopes[1] = -advection - 2 * diffusion + reaction * u[i] * (2 - 3 * u[i]);
        slopes[2] = diffusion;
    }
}

static void lattice_start(double *x) {
    for (int i = 1; i <= LATTICE; i++)
        x[i - 1] = 1 + 0.3 * sin(12.9898 * i) + 0.2 * sin(1.7 * i);
}

static void lattice_rates(const double *restrict x, double *restrict rates) {
    rates[0] = x[0] * (x[LATTICE - 1] - x[1]);
    for (int i = 1; i < LATTICE - 1; i++)
        rates[i] = x[i] * (x[i - 1] - x[i + 1]);
    rates[LATTICE - 1] = x[LATTICE - 1] * (x[LATTICE - 2] - x[0]);
}

static void lattice_slopes(const double *restrict x, double *restrict slopes) {
    for (int i = 0; i < LATTICE; i++, slopes += 3) {
        slopes[0] = x[i];
        slopes[1] = x[(i + LATTICE - 1) % LATTICE] - x[(i + 1) % LATTICE];
        slopes[2] = -x[i];
    }
}

const model *find_model(const char *name) {
    static const model models[] = {
        {"flame", FLAME, 5, flame_start, flame_rates, flame_slopes, false},
        {"lattice", LATTICE, 20, lattice_start, lattice_rates, lattice_slopes, true},
    };
    for (size_t i = 0; i < sizeof models / sizeof *models; i++)
        if (strcmp(name, models[i].name) == 0)
            return &models[i];
    return NULL;
}
