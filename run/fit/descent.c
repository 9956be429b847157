/* GSL's Levenberg-Marquardt method, projected on the cube (Kanzow, Yamashita and Fukushima, 2004).
 * A step that leaves the cube is judged by its nearest point there, and an unknown at a bound that
 * the gradient presses it against is held by a column of zeros. */
#include "fit/descent.h"

#include "base/pages.h"

#include <assert.h>
#include <gsl/gsl_blas.h>
#include <gsl/gsl_multifit_nlinear.h>
#include <math.h>
#include <string.h>

enum {
    MOST_ITERATIONS = 200,
    MOST_IDLE_ITERATIONS = 4, /* in a row, that gain less than the tolerance */
};

/* The largest step of a difference, as a share of the span. */
static const double widest_step = 1e-2;

typedef struct precision {
    double noise;     /* of the residuals, as a share of the problem's scale */
    double change;    /* that a difference aims at, in the same terms */
    double tolerance; /* the square of the distance that may remain, in standard errors */
    bool is_central;
} precision;

/* A one-sided difference is best at the square root of the noise, and a central one somewhat below
 * its cube root. */
static const precision rough = {1e-6, 1e-3, 1e-3, false}, fine = {1e-9, 3e-4, 1e-6, true};

typedef struct descent {
    qd_evaluator *evaluator;
    qd_fit_point *point;
    precision precision;
    size_t count, size;            /* of the residuals, and of the unknowns */
    double at[QD_MAX_UNKNOWNS];    /* where GSL last asked for the residuals */
    double *residuals;             /* there */
    double *above, *below;         /* and a step to either side */
    gsl_matrix_view full_jacobian; /* without columns of zeros */
    qd_normal_matrix normal;
} descent;

static double clamped(double coordinate) {
    return fmin(fmax(coordinate, 0), 1);
}

static double dot(const double *a, size_t stride, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i * stride] * b[i];
    return sum;
}

double qd_fit_cost(qd_evaluator *evaluator, const double *at, double *residuals) {
    return qd_residuals(evaluator, at, residuals)
               ? dot(residuals, 1, residuals, evaluator->problem->measurements.count)
               : INFINITY;
}

static int evaluate(const gsl_vector *x, void *context, gsl_vector *residuals) {
    descent *self = context;
    for (size_t i = 0; i < self->size; i++)
        self->at[i] = clamped(gsl_vector_get(x, i));
    bool has_run = qd_residuals(self->evaluator, self->at, self->residuals);
    for (size_t i = 0; i < self->count; i++)
        gsl_vector_set(residuals, i, has_run ? self->residuals[i] : QD_FAILED_RESIDUAL);
    return self->evaluator->is_fatal ? GSL_FAILURE : GSL_SUCCESS;
}

/* The residuals `*step` away, or else those at the point itself and a step of 0. */
static const double *step_aside(descent *self, size_t unknown, double *step, double *residuals) {
    double here = self->at[unknown], there = self->at[unknown] = clamped(here + *step);
    bool has_run = there != here && qd_residuals(self->evaluator, self->at, residuals);
    self->at[unknown] = here;
    *step = has_run ? there - here : 0;
    return has_run ? residuals : self->residuals;
}

/* The step follows the last sensitivity, so that it suits any unknown whatever its span. */
static void differentiate_by(descent *self, size_t unknown, gsl_vector *column) {
    double *sensitivity = &self->point->sensitivities[unknown], step = self->precision.change;
    if (*sensitivity > 0)
        step = fmin(step * self->evaluator->problem->scale / *sensitivity, widest_step);
    double up = step;
    const double *above = step_aside(self, unknown, &up, self->above);
    double down = self->precision.is_central || up < step / 2 ? -step : 0;
    const double *below = step_aside(self, unknown, &down, self->below);
    for (size_t i = 0; i < self->count; i++)
        gsl_vector_set(column, i, up > down ? (above[i] - below[i]) / (up - down) : 0);
    *sensitivity = gsl_blas_dnrm2(column);
}

/* A column with a smaller norm may hold nothing but the errors of the runs. */
static double column_noise(const descent *self) {
    return self->precision.noise / widest_step * self->evaluator->problem->scale;
}

static int differentiate(const gsl_vector *x, void *context, gsl_matrix *jacobian) {
    (void)x;
    descent *self = context;
    for (size_t i = 0; i < self->size; i++) {
        assert(self->at[i] == clamped(gsl_vector_get(x, i)));
        gsl_vector column = gsl_matrix_column(&self->full_jacobian.matrix, i).vector;
        differentiate_by(self, i, &column);
        double gradient = dot(column.data, column.stride, self->residuals, self->count);
        bool is_held = self->at[i] == (gradient > 0 ? 0 : 1) ||
                       self->point->sensitivities[i] <= column_noise(self);
        for (size_t k = 0; k < self->count; k++)
            gsl_matrix_set(jacobian, k, i, is_held ? 0 : gsl_vector_get(&column, k));
    }
    return self->evaluator->is_fatal ? GSL_FAILURE : GSL_SUCCESS;
}

/* What an undamped step would gain: g' (J'J)^+ g. */
static double expected_gain(descent *self, const gsl_multifit_nlinear_workspace *solver) {
    qd_normal_matrix_set(&self->normal, solver->J, column_noise(self));
    double gain = 0;
    for (size_t i = 0; i < self->size; i++)
        for (size_t k = 0; k < self->size; k++)
            gain += gsl_vector_get(solver->g, i) * qd_normal_inverse(&self->normal, i, k) *
                    gsl_vector_get(solver->g, k);
    return gain;
}

static void take_step(descent *self, const gsl_multifit_nlinear_workspace *solver) {
    for (size_t i = 0; i < self->size; i++)
        gsl_vector_set(solver->x, i, self->point->at[i] = self->at[i]);
    self->point->cost = dot(self->residuals, 1, self->residuals, self->count);
}

static void iterate(descent *self, gsl_multifit_nlinear_workspace *solver) {
    qd_fit_point *point = self->point;
    double noise = self->precision.noise * self->evaluator->problem->scale;
    take_step(self, solver);
    point->has_converged = true;
    for (int i = 0, idle = 0; i < MOST_ITERATIONS; i++) {
        double cost = point->cost;
        double tolerance = self->precision.tolerance * cost / (double)self->count + noise * noise;
        if (idle == MOST_IDLE_ITERATIONS || expected_gain(self, solver) <= tolerance ||
            gsl_multifit_nlinear_iterate(solver) != GSL_SUCCESS) /* no step, however short, gains */
            return;
        take_step(self, solver);
        idle = cost - point->cost <= tolerance ? idle + 1 : 0;
    }
    point->has_converged = false;
}

static void solve(descent *self, double *residuals, qd_normal_matrix *normal) {
    gsl_multifit_nlinear_workspace *solver = self->evaluator->solver;
    gsl_multifit_nlinear_fdf functions = {evaluate, differentiate, .n = self->count,
                                          .p = self->size, .params = self};
    gsl_vector_view start = gsl_vector_view_array(self->point->at, self->size);
    if (gsl_multifit_nlinear_init(&start.vector, &functions, solver) == GSL_SUCCESS &&
        gsl_vector_get(solver->f, 0) != QD_FAILED_RESIDUAL) {
        iterate(self, solver);
        if (normal) {
            qd_normal_matrix_set(normal, &self->full_jacobian.matrix, column_noise(self));
            memcpy(residuals, solver->f->data, self->count * sizeof *residuals);
        }
    }
}

static void descend(descent self, double *residuals, qd_normal_matrix *normal) {
    qd_arena arena = {0};
    self.count = self.evaluator->problem->measurements.count;
    self.size = self.evaluator->problem->options.unknown_count;
    self.residuals = QD_NEW(&arena, double, self.count);
    self.above = QD_NEW(&arena, double, self.count);
    self.below = QD_NEW(&arena, double, self.count);
    self.normal = qd_normal_matrix_make(self.size, &arena);
    double *jacobian = QD_NEW(&arena, double, self.count *self.size);
    self.point->cost = INFINITY;
    if (arena.exhausted) {
        qd_out_of_memory(&self.evaluator->failure);
        self.evaluator->is_fatal = true;
    } else {
        self.full_jacobian = gsl_matrix_view_array(jacobian, self.count, self.size);
        solve(&self, residuals, normal);
    }
    qd_arena_free(&arena);
}

/* GSL takes two Jacobians and nine vectors of residuals. The megabyte is for the smaller arrays,
 * and for the steps by which the heap grows. */
bool qd_prepare_descents(qd_evaluator *evaluator) {
    size_t count = evaluator->problem->measurements.count;
    size_t size = evaluator->problem->options.unknown_count;
    gsl_multifit_nlinear_parameters parameters = gsl_multifit_nlinear_default_parameters();
    if (qd_can_allocate((2 * size + 12) * count * sizeof(double) + (1 << 20)))
        evaluator->solver =
            gsl_multifit_nlinear_alloc(gsl_multifit_nlinear_trust, &parameters, count, size);
    return evaluator->solver != NULL;
}

void qd_descend(qd_evaluator *evaluator, qd_fit_point *point) {
    descend((descent){evaluator, point, .precision = rough}, NULL, NULL);
}

void qd_refine(qd_evaluator *evaluator, qd_fit_point *point, double *residuals,
               qd_normal_matrix *normal) {
    descend((descent){evaluator, point, .precision = fine}, residuals, normal);
}
