#include "steppers/gsl.h"

#include "base/pages.h"
#include "math/polynomial.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DENSE_STATES = 1000, /* a dense factorization then takes a good part of a second */
    MOST_ARRAYS = 32         /* that a method allocates */
};

static int rates_of(double t, const double *y, double *rates, void *gsl) {
    qd_ode *ode = ((qd_stepper *)gsl)->ode;
    return qd_ode_finite_rates(ode, t, y, rates) ? GSL_SUCCESS : GSL_EDOM;
}

/* GSL cannot report a failed allocation, so the room that it will want is tried first. */
static bool has_room(size_t size, size_t matrices) {
    return qd_can_allocate((MOST_ARRAYS + matrices * size) * size * sizeof(double) + 4096);
}

/* GSL's control has one rtol for all states, so it gets the finest. */
static gsl_odeiv2_control *new_control(const qd_ode *ode) {
    double rtol = ode->rtols[0];
    for (uint32_t i = 1; i < ode->size; i++)
        rtol = qd_min(ode->rtols[i], rtol);
    return gsl_odeiv2_control_scaled_new(1, rtol, 1, 0, ode->atols, ode->size);
}

qd_status qd_gsl_init(qd_gsl *gsl, const gsl_odeiv2_step_type *type, size_t matrices) {
    const qd_ode *ode = gsl->stepper.ode;
    qd_instance *instance = ode->instance;
    if (matrices > 0 && ode->size > MAX_DENSE_STATES) {
        qd_coordinator_fail(instance->coordinator, QD_REFUSED,
                            "gsl-%s needs a dense Jacobian, and %u states are more than its limit "
                            "of %d; cvode-bdf takes a sparse one",
                            type->name, ode->size, MAX_DENSE_STATES);
        return QD_REFUSED;
    }
    gsl->errors = qd_stepper_array(&gsl->stepper);
    instance->arena.exhausted |= !has_room(ode->size, matrices);
    QD_TRY(qd_instance_check_memory(instance));
    gsl->system = (gsl_odeiv2_system){.function = rates_of, .dimension = ode->size, .params = gsl};
    gsl->driver = (gsl_odeiv2_driver){
        .sys = &gsl->system,
        .s = gsl_odeiv2_step_alloc(type, ode->size),
        .c = new_control(ode),
    };
    gsl_odeiv2_step_set_driver(gsl->driver.s, &gsl->driver);
    return QD_OK;
}

void qd_gsl_destroy(qd_stepper *stepper) {
    qd_gsl *gsl = (qd_gsl *)stepper;
    gsl_odeiv2_step_free(gsl->driver.s);
    gsl_odeiv2_control_free(gsl->driver.c);
}

bool qd_gsl_step(qd_gsl *gsl, qd_gsl_attempt *attempt, double limit, const double *rates) {
    qd_stepper *stepper = &gsl->stepper;
    size_t size = stepper->ode->size;
    if (stepper->proposal == 0)
        stepper->proposal = qd_first_step(stepper, rates);
    while (qd_stepper_aim(stepper, limit)) {
        double length = stepper->end - stepper->begin;
        memcpy(stepper->after, stepper->before, size * sizeof(double));
        if (!attempt(gsl, stepper->after) || !qd_all_finite(stepper->after, size)) {
            length /= 4;
        } else if (gsl_odeiv2_control_hadjust(gsl->driver.c, gsl->driver.s, stepper->after,
                                              gsl->errors, rates, &length) != GSL_ODEIV_HADJ_DEC) {
            qd_stepper_propose(stepper, limit, length);
            return true;
        }
        /* A step that failed must shrink, whatever GSL proposes. */
        stepper->proposal = qd_min(length, 0.9 * stepper->proposal);
    }
    return false;
}
