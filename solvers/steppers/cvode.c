/* CVODE: BDF with Newton's method and KLU, or Adams with fixed-point iteration. */
#include "steppers/damped_newton.h"
#include "steppers/iteration_matrix.h"
#include "steppers/residual.h"
#include "steppers/sundials.h"

#include <cvode/cvode.h>
#include <float.h>
#include <math.h>
#include <string.h>
#include <sunnonlinsol/sunnonlinsol_fixedpoint.h>

enum {
    /* After a correction that had to be damped, so many steps get a new Jacobian each: as many as
     * CVODE would otherwise keep one matrix for. */
    WARY_STEPS = 20
};

typedef struct cvode {
    qd_sundials sundials;
    qd_iteration_matrix matrix;
    double gamma;            /* that it is to be factored for */
    qd_damped_newton newton; /* without a stepper if the derivatives have no roots to take */
    bool has_fresh_jacobian;
    unsigned wary_steps;
    double *rates, *slopes; /* scratch */
    double next_length;     /* of the step that it will try; infinite if it has not told */
    SUNMatrix no_matrix;    /* CVODE wants one for a direct solver, but does not look into it */
    SUNLinearSolver linear_solver;
    SUNNonlinearSolver fixed_point;
    double *derivatives[QD_DENSE_TERMS]; /* of y at the step's start; the first array stays zero */
    qd_dense_output weights[QD_DENSE_TERMS];
} cvode;

typedef struct cvode_method {
    int formulas, highest_order;
    bool (*attach_solver)(cvode *self);
} cvode_method;

static int linear_system(double t, N_Vector y, N_Vector rates, SUNMatrix matrix,
                         sunbooleantype may_reuse, sunbooleantype *is_fresh, double gamma,
                         void *context, N_Vector scratch1, N_Vector scratch2, N_Vector scratch3) {
    (void)rates, (void)matrix, (void)scratch1, (void)scratch2, (void)scratch3;
    cvode *self = context;
    *is_fresh = self->has_fresh_jacobian = !may_reuse || self->wary_steps > 0;
    if (*is_fresh)
        qd_jacobian_evaluate(&self->matrix.jacobian, t, NV_DATA_S(y));
    self->gamma = gamma;
    return 0;
}

static SUNLinearSolver_Type type_of(SUNLinearSolver solver) {
    (void)solver;
    return SUNLINEARSOLVER_DIRECT;
}

static SUNMatrix_ID kind_of(SUNMatrix matrix) {
    (void)matrix;
    return SUNMATRIX_CUSTOM;
}

static int clear(SUNMatrix matrix) {
    (void)matrix;
    return 0;
}

/* A positive status has CVODE try a shorter step. */
static int factorize(SUNLinearSolver solver, SUNMatrix matrix) {
    (void)matrix;
    cvode *self = solver->content;
    return !qd_iteration_matrix_factor(&self->matrix, self->gamma);
}

static bool factorize_at(qd_stepper *stepper, double t, const double *y, double gamma) {
    cvode *self = (cvode *)stepper;
    qd_jacobian_evaluate(&self->matrix.jacobian, t, y);
    return qd_iteration_matrix_factor(&self->matrix, gamma);
}

static bool solve_in_place(qd_stepper *stepper, double *vector) {
    qd_iteration_matrix *matrix = &((cvode *)stepper)->matrix;
    if (matrix->factors)
        qd_iteration_matrix_solve(matrix, vector);
    return matrix->factors != NULL;
}

/* Only the first correction after a new Jacobian is tested, which costs one more iteration. */
static void damp(cvode *self, const double *defect, double *correction) {
    N_Vector predicted = NULL, y = NULL, rates = NULL, slopes = NULL;
    qd_iterate first = {.defect = defect};
    double ratio = 0;
    void *context = NULL;
    CVodeGetNonlinearSystemData(self->sundials.memory, &first.t, &predicted, &y, &rates,
                                &first.gamma, &ratio, &slopes, &context);
    first.y = NV_DATA_S(y);
    first.rates = NV_DATA_S(rates);
    if (qd_damp_correction(&self->newton, &first, correction))
        self->wary_steps = WARY_STEPS;
}

static int solve(SUNLinearSolver solver, SUNMatrix matrix, N_Vector x, N_Vector b,
                 double tolerance) {
    (void)matrix, (void)tolerance;
    cvode *self = solver->content;
    bool damps = self->newton.stepper && (self->has_fresh_jacobian || self->wary_steps > 0);
    self->has_fresh_jacobian = false;
    if (!self->matrix.factors)
        return 1;
    memcpy(NV_DATA_S(x), NV_DATA_S(b), self->sundials.stepper.ode->size * sizeof(double));
    qd_iteration_matrix_solve(&self->matrix, NV_DATA_S(x));
    if (damps)
        damp(self, NV_DATA_S(b), NV_DATA_S(x));
    return 0;
}

static bool attach_klu(cvode *self) {
    qd_sundials *sundials = &self->sundials;
    self->no_matrix = SUNMatNewEmpty(sundials->context);
    self->linear_solver = SUNLinSolNewEmpty(sundials->context);
    if (!self->no_matrix || !self->linear_solver)
        return false;
    self->no_matrix->ops->getid = kind_of;
    self->no_matrix->ops->zero = clear;
    self->linear_solver->content = self;
    self->linear_solver->ops->gettype = type_of;
    self->linear_solver->ops->setup = factorize;
    self->linear_solver->ops->solve = solve;
    return CVodeSetLinearSolver(sundials->memory, self->linear_solver, self->no_matrix) == 0 &&
           CVodeSetLinSysFn(sundials->memory, linear_system) == 0;
}

static bool attach_fixed_point(cvode *self) {
    qd_sundials *sundials = &self->sundials;
    self->fixed_point = SUNNonlinSol_FixedPoint(sundials->view, 0, sundials->context);
    return self->fixed_point && CVodeSetNonlinearSolver(sundials->memory, self->fixed_point) == 0;
}

static bool make_integrator(cvode *self, const cvode_method *method) {
    qd_sundials *sundials = &self->sundials;
    void *memory = sundials->memory = CVodeCreate(method->formulas, sundials->context);
    if (!memory)
        return false;
#if SUNDIALS_VERSION_MAJOR < 7
    CVodeSetErrFile(memory, NULL);
#endif
    return CVodeSetMaxHnilWarns(memory, -1) == 0 && CVodeSetUserData(memory, self) == 0 &&
           CVodeInit(memory, qd_sundials_rates, 0, sundials->view) == 0 &&
           CVodeWFtolerances(memory, qd_sundials_weights) == 0 && method->attach_solver(self);
}

static qd_status create(qd_stepper *stepper) {
    cvode *self = (cvode *)stepper;
    const cvode_method *method = stepper->type->method;
    stepper->misses_first_slope = true;
    self->rates = qd_stepper_array(stepper);
    self->slopes = qd_stepper_array(stepper);
    if (method->formulas == CV_BDF)
        QD_TRY(qd_iteration_matrix_init(&self->matrix, stepper->ode));
    if (method->formulas == CV_BDF && stepper->ode->form >= QD_GENERAL) {
        self->newton = (qd_damped_newton){.factorize = factorize_at, .solve = solve_in_place};
        qd_damped_newton_init(&self->newton, stepper);
    }
    for (int k = 0; k <= method->highest_order; k++)
        self->derivatives[k] = qd_stepper_array(stepper);
    return qd_sundials_outcome(&self->sundials,
                               qd_sundials_init(&self->sundials) && make_integrator(self, method));
}

/* CVODE accepts its last iterate unseen, though it could not go on from outside a domain. */
static bool is_sound(cvode *self) {
    qd_stepper *stepper = &self->sundials.stepper;
    bool is_bdf = self->linear_solver != NULL;
    if (stepper->ode->form < (is_bdf ? QD_POLYNOMIAL : QD_GENERAL))
        return true;
    if (!qd_ode_finite_rates(stepper->ode, stepper->end, stepper->after, self->rates))
        return false;
    N_Vector slopes = qd_sundials_view(&self->sundials, self->slopes);
    return !is_bdf ||
           (CVodeGetDky(self->sundials.memory, stepper->end, 1, slopes) == 0 &&
            qd_residual_passes(stepper, &self->matrix.jacobian, self->rates, self->slopes));
}

static bool attempt(qd_sundials *sundials, double limit, bool restarts, double first_step) {
    cvode *self = (cvode *)sundials;
    qd_stepper *stepper = &sundials->stepper;
    void *memory = sundials->memory;
    if (restarts) {
        CVodeReInit(memory, stepper->begin, qd_sundials_view(sundials, stepper->before));
        CVodeSetInitStep(memory, first_step);
    }
    CVodeSetLSetupFrequency(memory, self->wary_steps > 0); /* 0 is the default */
    self->wary_steps -= self->wary_steps > 0;
    CVodeSetMinStep(memory, qd_ode_shortest_step(stepper->ode, stepper->begin));
    /* CVODE cuts its next step to this one's stop time too, though the limit will have moved on. So
     * it is given one only if this step may get there. */
    const double margin = 1.01; /* over its rounding of the step's end */
    bool may_arrive = restarts || stepper->begin + margin * self->next_length >= limit;
    CVodeSetStopTime(memory, may_arrive ? limit : DBL_MAX);
    N_Vector after = qd_sundials_view(sundials, stepper->after);
    int status = CVode(memory, limit, after, &stepper->end, CV_ONE_STEP);
    self->next_length = INFINITY;
    if (status < 0)
        return false;
    if (status == CV_SUCCESS)
        CVodeGetCurrentStep(memory, &self->next_length);
    stepper->proposal = stepper->end - stepper->begin;
    return is_sound(self);
}

static bool step(qd_stepper *stepper, double limit, bool restarts) {
    return qd_sundials_step((qd_sundials *)stepper, attempt, limit, restarts);
}

/* CVODE's polynomial, as a Taylor series from the start of the step. */
static void interpolate(qd_stepper *stepper) {
    cvode *self = (cvode *)stepper;
    int order = 1;
    CVodeGetLastOrder(self->sundials.memory, &order);
    stepper->dense = (qd_dense){.base = stepper->before,
                                .factor = 1,
                                .columns = {self->derivatives[0]},
                                .weights = self->weights,
                                .count = order + 1,
                                .degree = order};
    double weight = 1;
    for (int k = 1; k <= order; k++) {
        CVodeGetDky(self->sundials.memory, stepper->begin, k,
                    qd_sundials_view(&self->sundials, self->derivatives[k]));
        stepper->dense.columns[k] = self->derivatives[k];
        self->weights[k].c[k] = weight *= (stepper->end - stepper->begin) / k;
    }
}

static void destroy(qd_stepper *stepper) {
    cvode *self = (cvode *)stepper;
    CVodeFree(&self->sundials.memory);
    SUNNonlinSolFree(self->fixed_point);
    SUNLinSolFreeEmpty(self->linear_solver);
    SUNMatFreeEmpty(self->no_matrix);
    qd_iteration_matrix_free(&self->matrix);
    qd_sundials_free(&self->sundials);
}

/* The highest orders are CVODE's own. */
static const cvode_method bdf = {CV_BDF, 5, attach_klu}, adams = {CV_ADAMS, 12, attach_fixed_point};

const qd_stepper_type qd_cvode_bdf = {sizeof(cvode), &bdf, create, step, interpolate, destroy};
const qd_stepper_type qd_cvode_adams = {sizeof(cvode), &adams, create, step, interpolate, destroy};
