/* Rodas5P (Steinebach, BIT 63, 2023): a linearly implicit method of order 5 for stiff problems. It
 * needs no iteration and no history, so an event costs it nothing. With W = I - gamma h J,
 *
 *     W k_i = gamma h f(t + c_i h, y + sum a_ij k_j) + gamma sum g_ij k_j + gamma h^2 d_i df/dt
 *
 * The step ends at the argument of the last stage plus that stage, which estimates the error. */
#include "classic/stepper.h"
#include "math/polynomial.h"
#include "steppers/iteration_matrix.h"
#include "steppers/residual.h"

#include <float.h>
#include <math.h>

enum {
    STAGES = 8,
    ORDER = 5,
    DENSE_DEGREE = 4,
    REJECTIONS_IN_SMOOTH_MOTION = 2
};

static const double diagonal = 0.21193756319429014; /* gamma */

#define LATE_WEIGHTS                                                                               \
    -7.502846399306121, 2.561846144803919, -11.627539656261098, -0.18268767659942256,              \
        0.030198172008377946

static const double a[STAGES][STAGES] = {
    {0},
    {3},
    {2.849394379747939, 0.45842242204463923},
    {-6.954028509809101, 2.489845061869568, -10.358996098473584},
    {2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641},
    {LATE_WEIGHTS},
    {LATE_WEIGHTS, 1},
    {LATE_WEIGHTS, 1, 1}};

static const double g[STAGES][STAGES] = {
    {0},
    {-14.155112264123755},
    {-17.97296035885952, -2.859693295451294},
    {147.12150275711716, -1.41221402718213, 71.68940251302358},
    {165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306},
    {24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125,
     -0.6610691825249471},
    {30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783,
     -19.097331116725623, -28.087943162872662},
    {37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047,
     -40.06618937091002, -54.66780262877968, -9.48861652309627}};

static const double c[STAGES] = {
    0, 0.6358126895828704, 0.4095798393397535, 0.9769306725060716, 0.4288403609558664, 1, 1, 1};

static const double d[STAGES] = {0.21193756319429014, -0.42387512638858027, -0.3384627126235924,
                                 1.8046452872882734, 2.325825639765069};

/* The dense output is y + s K_1 + s (1 - s) (K_2 + s K_3 + s^2 K_4). These give each K by the k. */
static const double dense_weights[DENSE_DEGREE][STAGES] = {
    {LATE_WEIGHTS, 1, 1, 1},
    {25.948786856663858, -2.5579724845846235, 10.433815404888879, -2.3679251022685204,
     0.524948541321073, 1.1241088310450404, 0.4272876194431874, -0.17202221070155493},
    {-9.91568850695171, -0.9689944594115154, 3.0438037242978453, -24.495224566215796,
     20.176138334709044, 15.98066361424651, -6.789040303419874, -6.710236069923372},
    {11.419903575922262, 2.8879645146136994, 72.92137995996029, 80.12511834622643,
     -52.072871366152654, -59.78993625266729, -0.15582684282751913, 4.883087185713722}};

static const qd_dense_output dense_curves[1 + DENSE_DEGREE] = {
    {{0}}, {{0, 1}}, {{0, 1, -1}}, {{0, 0, 1, -1}}, {{0, 0, 0, 1, -1}}};

typedef struct rosenbrock {
    qd_stepper stepper;
    qd_iteration_matrix matrix;
    bool reads_time;
    double *first_rates, *last_rates, *drift; /* f at the two ends, and df/dt */
    double *stages[STAGES];
    double *terms[1 + DENSE_DEGREE]; /* zeros, and the K */
    double *trial, *scratch;
} rosenbrock;

static qd_status create(qd_stepper *stepper) {
    rosenbrock *self = (rosenbrock *)stepper;
    qd_ode *ode = stepper->ode;
    double **arrays[] = {&self->first_rates, &self->last_rates, &self->drift, &self->trial,
                         &self->scratch};
    for (size_t i = 0; i < QD_COUNT(arrays); i++)
        *arrays[i] = qd_stepper_array(stepper);
    for (int stage = 0; stage < STAGES; stage++)
        self->stages[stage] = qd_stepper_array(stepper);
    for (int k = 0; k <= DENSE_DEGREE; k++)
        self->terms[k] = qd_stepper_array(stepper);
    self->reads_time = ode->input_count > 0;
    for (uint32_t i = 0; i < ode->size; i++)
        self->reads_time |= qd_facts_of(ode->instance->system, ode->states[i]).reads_time;
    stepper->misses_first_slope = true;
    return qd_iteration_matrix_init(&self->matrix, ode);
}

static void combine(const rosenbrock *self, const double *base, const double *weights,
                    double *const *columns, int count, double *result) {
    qd_combine(&(qd_combination){base, 1, weights, (const double *const *)columns, count},
               self->stepper.ode->size, result);
}

/* By a difference of second order that stays within the step. With the round-off u of the time, its
 * truncation and its round-off are alike at an offset of cbrt(u h^2). */
static bool find_drift(rosenbrock *self, double length) {
    const qd_stepper *stepper = &self->stepper;
    double begin = stepper->begin, clock = begin + stepper->ode->epoch;
    double round_off = DBL_EPSILON * (fabs(stepper->ode->instance->frame.start) + clock + length);
    double offset = (clock + length * qd_min(cbrt(round_off / length), 0.5)) - clock;
    if (!qd_ode_finite_rates(stepper->ode, begin + offset, stepper->before, self->trial) ||
        !qd_ode_finite_rates(stepper->ode, begin + 2 * offset, stepper->before, self->scratch))
        return false;
    double weight = offset > 0 ? 0.5 / offset : 0;
    for (uint32_t i = 0; i < stepper->ode->size; i++)
        self->drift[i] = weight * (4 * (self->trial[i] - self->first_rates[i]) -
                                   (self->scratch[i] - self->first_rates[i]));
    return true;
}

static bool find_stage(rosenbrock *self, int stage, double length) {
    const qd_stepper *stepper = &self->stepper;
    double *k = self->stages[stage], *rates = stage > 0 ? self->scratch : self->first_rates;
    if (stage > 0) {
        combine(self, stepper->before, a[stage], self->stages, stage, self->trial);
        if (!qd_ode_finite_rates(stepper->ode, stepper->begin + c[stage] * length, self->trial,
                                 rates))
            return false;
    }
    double weights[2 + STAGES] = {diagonal * length, diagonal * length * length * d[stage]};
    double *columns[2 + STAGES] = {rates, self->drift};
    for (int j = 0; j < stage; j++) {
        weights[2 + j] = diagonal * g[stage][j];
        columns[2 + j] = self->stages[j];
    }
    combine(self, NULL, weights, columns, 2 + stage, k);
    qd_iteration_matrix_solve(&self->matrix, k);
    return true;
}

static double over_tolerance(const rosenbrock *self, const double *errors) {
    const qd_stepper *stepper = &self->stepper;
    const qd_ode *ode = stepper->ode;
    return qd_error_ratio(errors, stepper->before, stepper->after, ode->rtols, ode->atols,
                          ode->size);
}

/* A stiff state ends any step well, however far the dense output strays before. That is furthest
 * near the middle, and there its defect r tells by how much: gamma h W^-1 r tends to J^-1 r. */
static double error_within(rosenbrock *self, double length) {
    const qd_stepper *stepper = &self->stepper;
    combine(self, stepper->before, (const double[]){0.5, 0.25, 0.125, 0.0625}, self->terms + 1,
            DENSE_DEGREE, self->trial);
    if (!qd_ode_finite_rates(stepper->ode, stepper->begin + length / 2, self->trial, self->scratch))
        return INFINITY;
    combine(self, NULL, (const double[]){-diagonal * length, diagonal, diagonal / 4, diagonal / 4},
            (double *const[]){self->scratch, self->terms[1], self->terms[3], self->terms[4]}, 4,
            self->scratch);
    qd_iteration_matrix_solve(&self->matrix, self->scratch);
    return over_tolerance(self, self->scratch);
}

/* Both estimates go through W, and so see nothing where J was far larger than it is at the end. */
static bool ends_soundly(rosenbrock *self, double length) {
    qd_stepper *stepper = &self->stepper;
    if (!qd_ode_finite_rates(stepper->ode, stepper->end, stepper->after, self->last_rates))
        return false;
    if (stepper->ode->form < QD_POLYNOMIAL)
        return true;
    double rate = 1 / length;
    combine(self, NULL, (const double[]){rate, -rate, -rate, -rate}, self->terms + 1, DENSE_DEGREE,
            self->scratch);
    if (qd_residual_passes(stepper, &self->matrix.jacobian, self->last_rates, self->scratch))
        return true;
    qd_jacobian_evaluate(&self->matrix.jacobian, stepper->begin, stepper->before);
    return false;
}

/* Returns the error over the tolerance, which is not finite if there is no telling. */
static double attempt(rosenbrock *self, double length) {
    qd_stepper *stepper = &self->stepper;
    if ((self->reads_time && !find_drift(self, length)) ||
        !qd_iteration_matrix_factor(&self->matrix, diagonal * length))
        return INFINITY;
    for (int stage = 0; stage < STAGES; stage++)
        if (!find_stage(self, stage, length))
            return INFINITY;
    for (int k = 0; k < DENSE_DEGREE; k++)
        combine(self, NULL, dense_weights[k], self->stages, STAGES, self->terms[1 + k]);
    combine(self, stepper->before, (const double[]){1}, self->terms + 1, 1, stepper->after);
    double error = over_tolerance(self, self->stages[STAGES - 1]);
    if (error <= 1)
        error = qd_max(error, error_within(self, length));
    return error <= 1 && !ends_soundly(self, length) ? INFINITY : error;
}

/* A fast transient that an event has started looks alike to all steps that are too long for it. */
static double shorter_length(const rosenbrock *self, double length, double error, int rejections) {
    const double least_share = 0.1;
    length *= error < INFINITY ? qd_max(0.85 * pow(error, -1.0 / ORDER), least_share) : least_share;
    return rejections == REJECTIONS_IN_SMOOTH_MOTION && error > 1 / pow(least_share, 3)
               ? qd_min(10 * qd_first_step(&self->stepper, self->first_rates), length)
               : length;
}

static bool step(qd_stepper *stepper, double limit, bool restarts) {
    rosenbrock *self = (rosenbrock *)stepper;
    qd_swap_arrays(&self->first_rates, &self->last_rates);
    if (restarts &&
        !qd_ode_finite_rates(stepper->ode, stepper->begin, stepper->before, self->first_rates))
        return false;
    if (stepper->proposal == 0)
        stepper->proposal = qd_first_step(stepper, self->first_rates);
    qd_jacobian_evaluate(&self->matrix.jacobian, stepper->begin, stepper->before);
    for (int rejections = 0; qd_stepper_aim(stepper, limit);) {
        double length = stepper->end - stepper->begin, error = attempt(self, length);
        if (error <= 1) {
            double growth = qd_min(0.9 * pow(error, -1.0 / ORDER), rejections ? 1 : 10);
            qd_stepper_propose(stepper, limit, length * growth);
            return true;
        }
        stepper->proposal =
            shorter_length(self, qd_min(length, stepper->proposal), error, ++rejections);
    }
    return false;
}

static void interpolate(qd_stepper *stepper) {
    const rosenbrock *self = (const rosenbrock *)stepper;
    stepper->dense = (qd_dense){.base = stepper->before,
                                .factor = 1,
                                .weights = dense_curves,
                                .count = 1 + DENSE_DEGREE,
                                .degree = DENSE_DEGREE};
    for (int k = 0; k <= DENSE_DEGREE; k++)
        stepper->dense.columns[k] = self->terms[k];
}

static void destroy(qd_stepper *stepper) {
    qd_iteration_matrix_free(&((rosenbrock *)stepper)->matrix);
}

const qd_stepper_type qd_rodas5p = {sizeof(rosenbrock), NULL, create, step, interpolate, destroy};
