#include "hybrid/nominals.h"

#include "hybrid/settings.h"
#include "math/polynomial.h"

#include <math.h>

#define USUAL_SIZE 1e-3
#define LEAST_NOMINAL 1e-100

/* A smaller change over the run may be the round-off of a balance. */
#define LEAST_CHANGE 1e-13

/* A derivative that reads algebraic variables may read all the states, so few such are tried. */
enum {
    MOST_INDIRECT_RATES = 64
};

static double size_of(qd_evaluator *evaluator, const qd_frame *frame, uint32_t variable,
                      double duration) {
    const qd_system *system = evaluator->system;
    double size = 0;
    for (uint32_t element = 0; element < system->variables[variable].size && size < USUAL_SIZE;
         element++) {
        qd_slot state = system->bindings[variable][element].slot;
        if (state >= system->state_count)
            continue;
        size = qd_max(fabs(frame->values[state]), size);
        const qd_shape *shape = qd_shape_of(system, state);
        if (shape->leaves_end < shape->continuous_end && element >= MOST_INDIRECT_RATES)
            continue;
        double change = fabs(qd_evaluate(evaluator, frame, state, 0)) * duration;
        size = change > LEAST_CHANGE ? qd_max(change, size) : size;
    }
    return size;
}

void qd_infer_nominals(qd_evaluator *evaluator, const qd_frame *frame, const qd_settings *settings,
                       double *nominals) {
    const qd_system *system = evaluator->system;
    if (settings->atol != qd_default_atol(settings->rtol))
        return;
    for (uint32_t v = 0; v < system->variable_count; v++) {
        if (system->variables[v].variability != QD_CONTINUOUS)
            continue;
        double size = size_of(evaluator, frame, v, settings->stop - settings->start);
        for (uint32_t element = 0;
             size > 0 && size < USUAL_SIZE && element < system->variables[v].size; element++) {
            qd_slot state = system->bindings[v][element].slot;
            if (state < system->state_count && nominals[state] == 1)
                nominals[state] = qd_max(size / USUAL_SIZE, LEAST_NOMINAL);
        }
    }
}
