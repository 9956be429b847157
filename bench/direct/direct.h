/* Two of the benchmark models, written by hand for CVODE and GSL: what a careful user of those
 * libraries gets without qdevs. */
#ifndef QD_BENCH_DIRECT_H
#define QD_BENCH_DIRECT_H

#include <stdbool.h>

enum {
    RECORDED = 4
};

/* Each derivative reads its own state and both neighbours, round a ring. */
typedef struct model {
    const char *name;
    int size;
    double stop;
    void (*start)(double *x);
    void (*rates)(const double *restrict x, double *restrict rates);
    /* Three for each state: its slopes in the one before it, in itself and in the one after it. */
    void (*slopes)(const double *restrict x, double *restrict slopes);
    bool is_ring; /* otherwise the slopes beyond the ends are left out */
} model;

typedef struct job {
    const model *model;
    double rtol, atol;
    int intervals;
    double *x;                /* the start values */
    double (*rows)[RECORDED]; /* one for the end of each interval */
    long steps;
} job;

/* NULL if there is none of that name. */
const model *find_model(const char *name);

static inline double time_of_row(const job *task, int row) {
    return task->model->stop * (row + 1) / task->intervals;
}

/* Keeps a few evenly spaced states. */
static inline void record(job *task, int row, const double *x) {
    for (int k = 0; k < RECORDED; k++)
        task->rows[row][k] = x[k * task->model->size / RECORDED];
}

bool solve_with_cvode_bdf(job *task);
bool solve_with_gsl_rk8pd(job *task);

#endif
