/* BDF with an exact sparse Jacobian, KLU, fused vector operations and dense output. */
#include "direct.h"

#include <cvode/cvode.h>
#include <nvector/nvector_serial.h>
#include <stdlib.h>
#include <sunlinsol/sunlinsol_klu.h>

typedef struct problem {
    const model *model;
    double *slopes;
} problem;

static int rates(double t, N_Vector x, N_Vector result, void *context) {
    (void)t;
    ((problem *)context)->model->rates(NV_DATA_S(x), NV_DATA_S(result));
    return 0;
}

static int jacobian(double t, N_Vector x, N_Vector f, SUNMatrix matrix, void *context,
                    N_Vector scratch1, N_Vector scratch2, N_Vector scratch3) {
    (void)t, (void)f, (void)scratch1, (void)scratch2, (void)scratch3;
    const problem *self = context;
    sunindextype size = self->model->size, count = 0;
    self->model->slopes(NV_DATA_S(x), self->slopes);
    for (sunindextype row = 0; row < size; row++) {
        SM_INDEXPTRS_S(matrix)[row] = count;
        for (sunindextype k = 0; k < 3; k++) {
            sunindextype column = row + k - 1, wrapped = (column + size) % size;
            if (column != wrapped && !self->model->is_ring)
                continue;
            SM_INDEXVALS_S(matrix)[count] = wrapped;
            SM_DATA_S(matrix)[count++] = self->slopes[3 * row + k];
        }
    }
    SM_INDEXPTRS_S(matrix)[size] = count;
    return 0;
}

static bool integrate(job *task, void *memory, N_Vector x) {
    double t = 0;
    for (int row = 0; row < task->intervals; row++) {
        if (CVode(memory, time_of_row(task, row), x, &t, CV_NORMAL) < 0)
            return false;
        record(task, row, task->x);
    }
    return CVodeGetNumSteps(memory, &task->steps) == 0;
}

bool solve_with_cvode_bdf(job *task) {
    sunindextype size = task->model->size;
    SUNContext context = NULL;
#if SUNDIALS_VERSION_MAJOR >= 7
    SUNContext_Create(SUN_COMM_NULL, &context);
#else
    SUNContext_Create(NULL, &context);
#endif
    problem data = {task->model, malloc(3 * (size_t)size * sizeof(double))};
    N_Vector x = N_VMake_Serial(size, task->x, context);
    SUNMatrix matrix = SUNSparseMatrix(size, size, 3 * size, CSR_MAT, context);
    SUNLinearSolver solver = x && matrix ? SUNLinSol_KLU(x, matrix, context) : NULL;
    void *memory = CVodeCreate(CV_BDF, context);
    bool is_solved = data.slopes && solver && memory && N_VEnableFusedOps_Serial(x, SUNTRUE) == 0 &&
                     CVodeInit(memory, rates, 0, x) == 0 && CVodeSetUserData(memory, &data) == 0 &&
                     CVodeSStolerances(memory, task->rtol, task->atol) == 0 &&
                     CVodeSetMaxNumSteps(memory, -1) == 0 &&
                     CVodeSetLinearSolver(memory, solver, matrix) == 0 &&
                     CVodeSetJacFn(memory, jacobian) == 0 && integrate(task, memory, x);
    CVodeFree(&memory);
    SUNLinSolFree(solver);
    SUNMatDestroy(matrix);
    N_VDestroy(x);
    free(data.slopes);
    SUNContext_Free(&context);
    return is_solved;
}
