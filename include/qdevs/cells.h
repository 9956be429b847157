/* Cell-DEVS: a grid of atomics that each compute their value from their neighbours' values. */
#ifndef QDEVS_CELLS_H
#define QDEVS_CELLS_H

#include <qdevs/simulation.h>

typedef struct qd_offset {
    int x, y, z;
} qd_offset;

typedef enum qd_neighbourhood {
    QD_MOORE,       /* the cells that touch it, be it at a corner: 8 in a plane */
    QD_VON_NEUMANN, /* those that share a side: 4 in a plane */
} qd_neighbourhood;

typedef enum qd_cell_delay {
    QD_TRANSPORT, /* every change takes effect after its delay */
    QD_INERTIAL,  /* a change is dropped if the rule gives another value before then */
} qd_cell_delay;

/* What a rule sees: values that have taken effect. */
typedef struct qd_cell {
    uint32_t x, y, z;
    double value;
    const double *neighbours;
    const qd_offset *offsets; /* of the neighbours */
    uint32_t neighbour_count;
    const void *data;
    qd_context *context; /* for the time and random numbers */
} qd_cell;

typedef struct qd_cell_change {
    double value, delay;
} qd_cell_change;

typedef struct qd_cell_space {
    uint32_t width, height, depth; /* 0 stands for 1 */
    qd_neighbourhood neighbourhood;
    const qd_offset *offsets; /* if not NULL, the neighbourhood instead */
    uint32_t offset_count;
    bool wrapped;  /* opposite edges meet */
    double border; /* otherwise, the value of neighbours beyond the edge */
    qd_cell_delay delay;

    /* Gives the first values; NULL for zeros. */
    double (*initial)(const void *data, uint32_t x, uint32_t y, uint32_t z);
    /* Runs at time 0, and whenever the cell's value or a neighbour's has changed. There is a change
     * if it gives another value than that for which the cell is already heading. It may run on
     * several threads at once. */
    qd_cell_change (*rule)(const qd_cell *cell);
    const void *data; /* must outlive the model: see qd_model_keep() */
} qd_cell_space;

/* Adds an array of atomics, in which cell (x, y, z) is element x + width * (y + height * z), and
 * returns the first. In a plane it is named "name[y + 1,x + 1]". Each sends its new values from
 * "out" and takes one at once from "set", both of type double. Its probe is "value". */
QD_API qd_id qd_add_cells(qd_model *model, qd_id parent, const char *name,
                          const qd_cell_space *space);

#endif
