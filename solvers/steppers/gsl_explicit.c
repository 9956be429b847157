/* GSL's explicit Runge-Kutta pairs. */
#include "steppers/gsl.h"
#include "steppers/hermite.h"

typedef struct explicit_gsl {
    qd_gsl gsl;
    qd_hermite hermite;
} explicit_gsl;

typedef struct explicit_method {
    const gsl_odeiv2_step_type *const *type;
    int dense_degree;
} explicit_method;

static qd_status create(qd_stepper *stepper) {
    explicit_gsl *self = (explicit_gsl *)stepper;
    const explicit_method *method = stepper->type->method;
    qd_hermite_init(&self->hermite, stepper, method->dense_degree);
    return qd_gsl_init(&self->gsl, *method->type, 0);
}

static bool attempt(qd_gsl *gsl, double *y) {
    const qd_hermite *hermite = &((explicit_gsl *)gsl)->hermite;
    double begin = gsl->stepper.begin;
    return gsl_odeiv2_step_apply(gsl->driver.s, begin, gsl->stepper.end - begin, y, gsl->errors,
                                 hermite->first_rates, hermite->last_rates,
                                 &gsl->system) == GSL_SUCCESS;
}

static bool step(qd_stepper *stepper, double limit, bool restarts) {
    explicit_gsl *self = (explicit_gsl *)stepper;
    qd_hermite *hermite = &self->hermite;
    qd_swap_arrays(&hermite->first_rates, &hermite->last_rates);
    return (!restarts || qd_ode_finite_rates(stepper->ode, stepper->begin, stepper->before,
                                             hermite->first_rates)) &&
           qd_gsl_step(&self->gsl, attempt, limit, hermite->first_rates);
}

static void interpolate(qd_stepper *stepper) {
    qd_hermite_interpolate(&((explicit_gsl *)stepper)->hermite, stepper);
}

static const explicit_method rkf45 = {&gsl_odeiv2_step_rkf45, 5},
                             rk8pd = {&gsl_odeiv2_step_rk8pd, 7};

const qd_stepper_type qd_gsl_rkf45 = {sizeof(explicit_gsl), &rkf45,        create, step,
                                      interpolate,          qd_gsl_destroy};
const qd_stepper_type qd_gsl_rk8pd = {sizeof(explicit_gsl), &rk8pd,        create, step,
                                      interpolate,          qd_gsl_destroy};
