/* GSL's driver, which has no dense output and so stops at each row. */
#include "direct.h"

#include <gsl/gsl_errno.h>
#include <gsl/gsl_odeiv2.h>

static int rates(double t, const double *x, double *result, void *task) {
    (void)t;
    ((job *)task)->model->rates(x, result);
    return GSL_SUCCESS;
}

bool solve_with_gsl_rk8pd(job *task) {
    gsl_odeiv2_system system = {rates, NULL, (size_t)task->model->size, task};
    gsl_odeiv2_driver *driver =
        gsl_odeiv2_driver_alloc_y_new(&system, gsl_odeiv2_step_rk8pd, 1e-3, task->atol, task->rtol);
    double t = 0;
    bool is_solved = true;
    for (int row = 0; row < task->intervals && is_solved; row++) {
        is_solved = gsl_odeiv2_driver_apply(driver, &t, time_of_row(task, row), task->x) == 0;
        record(task, row, task->x);
        task->steps += (long)driver->n;
    }
    gsl_odeiv2_driver_free(driver);
    return is_solved;
}
