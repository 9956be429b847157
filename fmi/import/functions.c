#include "import/functions.h"

#include "system/sampling.h"

#include <math.h>
#include <string.h>

/* The rows of a function are expanded one after the other, each from the same ten samples. */
enum {
    KEPT = 12
};

typedef struct sample {
    double epoch, t;
    double *leaves, *results;
} sample;

typedef struct vector_function {
    sample samples[KEPT];
    unsigned newest;
    /* The Jacobian at one point, of which a column is found when it is first wanted. */
    sample centre;
    double **columns;
    bool *is_found;
    double *behind;
} vector_function;

typedef struct qd_fmu_functions {
    vector_function of[QD_FMU_FUNCTIONS];
    sample place; /* where the FMU stands */
    double *last_good, *trial;
} qd_fmu_functions;

static size_t size_of_leaves(const qd_fmu_run *run) {
    return run->fmu->system.leaves_end * sizeof(double);
}

static sample make_sample(qd_fmu_run *run, uint32_t size) {
    return (sample){NAN, NAN, QD_NEW(&run->arena, double, run->fmu->system.leaves_end + 1),
                    QD_NEW(&run->arena, double, size + 1)};
}

void qd_fmu_make_functions(qd_fmu_run *run) {
    qd_arena *arena = &run->arena;
    uint32_t leaves = run->fmu->system.leaves_end;
    qd_fmu_functions *self = run->functions = QD_NEW(arena, qd_fmu_functions, 1);
    for (int k = 0; self && k < QD_FMU_FUNCTIONS; k++) {
        vector_function *it = &self->of[k];
        uint32_t size = run->fmu->layout.sizes[k];
        for (int i = 0; i < KEPT; i++)
            it->samples[i] = make_sample(run, size);
        it->centre = make_sample(run, size);
        it->columns = QD_NEW(arena, double *, leaves + 1);
        it->is_found = QD_NEW(arena, bool, leaves + 1);
        it->behind = QD_NEW(arena, double, size + 1);
    }
    if (!self)
        return;
    self->place = make_sample(run, 0);
    self->last_good = QD_NEW(arena, double, leaves + 1);
    self->trial = QD_NEW(arena, double, leaves + 1);
}

void qd_fmu_forget_place(qd_fmu_run *run) {
    run->functions->place.epoch = NAN;
    memcpy(run->functions->last_good, run->known, size_of_leaves(run));
}

void qd_fmu_forget_all(qd_fmu_run *run) {
    qd_fmu_forget_place(run);
    for (vector_function *it = run->functions->of; it < run->functions->of + QD_FMU_FUNCTIONS; it++)
        for (int i = 0; i < KEPT; i++)
            it->centre.epoch = it->samples[i].epoch = NAN;
}

/* ---- Vectors ---- */

static bool is_at(const qd_fmu_run *run, const sample *it, double t, const double *leaves) {
    return it->t == t && it->epoch == run->epoch &&
           memcmp(it->leaves, leaves, size_of_leaves(run)) == 0;
}

static void put_at(const qd_fmu_run *run, sample *it, double t, const double *leaves) {
    it->t = t;
    it->epoch = run->epoch;
    memcpy(it->leaves, leaves, size_of_leaves(run));
}

double qd_fmu_time_at(const qd_fmu_run *run, double t) {
    return t == run->next ? run->next_time : fmax(run->settings.start + t, run->time);
}

bool qd_fmu_move_to(qd_fmu_run *run, double t, const double *leaves) {
    sample *place = &run->functions->place;
    if (is_at(run, place, t, leaves))
        return true;
    put_at(run, place, t, leaves);
    size_t count = run->fmu->system.state_count;
    bool has_moved =
        QD_FMU_CALL(&run->instance, "take the time", set_time, qd_fmu_time_at(run, t)) &&
        qd_fmu_write(run, QD_FMU_INPUTS, leaves) &&
        (count == 0 ||
         QD_FMU_CALL(&run->instance, "take its states", set_states, place->leaves, count));
    place->epoch = has_moved ? place->epoch : NAN;
    return has_moved;
}

static bool ask(qd_fmu_run *run, qd_fmu_task function, double *results) {
    size_t size = run->fmu->layout.sizes[function];
    if (function == QD_FMU_DERIVATIVE)
        return QD_FMU_CALL(&run->instance, "give its derivatives", get_derivatives, results, size);
    if (function == QD_FMU_INDICATOR)
        return QD_FMU_CALL(&run->instance, "give its event indicators", get_indicators, results,
                           size);
    return qd_fmu_get_group(run, function == QD_FMU_OUTPUT ? QD_FMU_OUTPUTS : QD_FMU_LOCALS,
                            results);
}

/* An FMU may take one that is not finite for a fault beyond repair. */
static bool are_finite(const qd_fmu_run *run, const double *leaves) {
    double sum = 0;
    for (qd_slot leaf = 0; leaf < run->fmu->system.leaves_end; leaf++)
        sum += 0 * leaves[leaf];
    return sum == 0;
}

static bool compute(qd_fmu_run *run, qd_fmu_task function, double t, const double *leaves,
                    double *results) {
    uint32_t size = run->fmu->layout.sizes[function];
    if (size == 0 ||
        (are_finite(run, leaves) && qd_fmu_move_to(run, t, leaves) && ask(run, function, results)))
        return true;
    for (uint32_t row = 0; row < size; row++)
        results[row] = NAN;
    return false;
}

const double *qd_fmu_evaluate(qd_fmu_run *run, qd_fmu_task function, double t,
                              const double *leaves) {
    vector_function *it = &run->functions->of[function];
    for (unsigned age = 0; age < KEPT; age++) {
        const sample *kept = &it->samples[(it->newest + KEPT - age) % KEPT];
        if (is_at(run, kept, t, leaves))
            return kept->results;
    }
    it->newest = (it->newest + 1) % KEPT;
    sample *fresh = &it->samples[it->newest];
    put_at(run, fresh, t, leaves);
    if (compute(run, function, t, leaves, fresh->results))
        memcpy(run->functions->last_good, fresh->leaves, size_of_leaves(run));
    else
        fresh->epoch = NAN;
    return fresh->results;
}

void qd_fmu_rates(const qd_program *program, const qd_frame *frame, double t, const double *states,
                  double *rates) {
    (void)program;
    qd_fmu_run *run = *qd_fmu_run_in(frame);
    const qd_system *system = &run->fmu->system;
    double *leaves = run->functions->trial;
    memcpy(leaves, frame->values, size_of_leaves(run));
    memcpy(leaves, states, system->state_count * sizeof *states);
    compute(run, QD_FMU_DERIVATIVE, t, leaves, rates);
}

/* ---- Rows ---- */

/* A frame is up to date only in a node's operands. The FMU gets the rest as it last took them. */
static const double *leaves_for(qd_fmu_run *run, const qd_fmu_node *node, const qd_frame *frame,
                                const qd_slot *operands, const double *rest) {
    if (node->shape->leaves_end == run->fmu->system.leaves_end)
        return frame->values;
    memcpy(run->point, rest, size_of_leaves(run));
    for (uint32_t k = 0; k < node->shape->leaves_end; k++)
        run->point[operands[k]] = frame->values[operands[k]];
    return run->point;
}

/* For the record of a jump, a frame is set back to before an event. The FMU cannot be, so its
 * variables have been kept. NULL if they are of other inputs. */
static const double *recall(const qd_fmu_run *run, qd_fmu_task function, const qd_frame *frame) {
    const vector_function *it = &run->functions->of[function];
    const qd_fmu_group *inputs = &run->fmu->layout.groups[QD_FMU_INPUTS];
    for (unsigned age = 0; age < KEPT; age++) {
        const sample *kept = &it->samples[(it->newest + KEPT - age) % KEPT];
        if (kept->epoch == frame->values[run->fmu->layout.epoch] && kept->t == run->now &&
            memcmp(kept->leaves + inputs->first, frame->values + inputs->first,
                   inputs->size * sizeof(double)) == 0)
            return kept->results;
    }
    return NULL;
}

static void value(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands, double t,
                  double *result) {
    const qd_fmu_node *node = kernel->context;
    qd_fmu_run *run = *qd_fmu_run_in(frame);
    const double *results =
        frame->values[run->fmu->layout.epoch] < run->epoch ? recall(run, node->task, frame) : NULL;
    if (!results)
        results = qd_fmu_evaluate(
            run, node->task, t, leaves_for(run, node, frame, operands, run->functions->last_good));
    *result = results[node->row];
}

/* Many tools give an indicator only as +1 or -1. Its jump must not pass for a slope, so the lesser
 * of the two one-sided slopes is taken. */
static double slope_of_indicator(double behind, double here, double ahead, double step) {
    double left = here - behind, right = ahead - here;
    double slope = (fabs(left) < fabs(right) || isnan(right) ? left : right) / step;
    return isfinite(slope) ? slope : 0;
}

/* NULL if memory is out. */
static const double *column_of(qd_fmu_run *run, qd_fmu_task function, qd_slot leaf) {
    vector_function *it = &run->functions->of[function];
    uint32_t size = run->fmu->layout.sizes[function];
    if (!it->columns[leaf])
        it->columns[leaf] = QD_NEW(&run->arena, double, size);
    double *column = it->columns[leaf], *leaves = it->centre.leaves, middle = leaves[leaf];
    if (!column || it->is_found[leaf])
        return column;
    double step = qd_difference_step(middle);
    leaves[leaf] = middle - step;
    compute(run, function, it->centre.t, leaves, it->behind);
    leaves[leaf] = middle + step;
    compute(run, function, it->centre.t, leaves, column);
    leaves[leaf] = middle;
    for (uint32_t row = 0; row < size; row++)
        column[row] = (function == QD_FMU_INDICATOR ? slope_of_indicator : qd_difference_quotient)(
            it->behind[row], it->centre.results[row], column[row], step);
    it->is_found[leaf] = true;
    return column;
}

static void gradient(const qd_kernel *kernel, const qd_frame *frame, const qd_slot *operands,
                     double t, double *partials) {
    const qd_fmu_node *node = kernel->context;
    qd_fmu_run *run = *qd_fmu_run_in(frame);
    vector_function *it = &run->functions->of[node->task];
    if (!is_at(run, &it->centre, t, leaves_for(run, node, frame, operands, it->centre.leaves))) {
        const double *leaves = leaves_for(run, node, frame, operands, run->functions->last_good);
        put_at(run, &it->centre, t, leaves);
        compute(run, node->task, t, leaves, it->centre.results);
        memset(it->is_found, 0, run->fmu->system.leaves_end * sizeof *it->is_found);
    }
    for (uint32_t k = 0; k < node->shape->leaves_end; k++) {
        const double *column = column_of(run, node->task, operands[k]);
        partials[k] = column ? column[node->row] : NAN;
    }
}

qd_kernel qd_fmu_function_kernel(const qd_fmu_node *node) {
    return (qd_kernel){.value = value, .gradient = gradient, .context = node};
}
