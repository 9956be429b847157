#include "classic/screen.h"

#include "math/polynomial.h"

#include <string.h>

enum {
    FEWEST_SAMPLES = 2,     /* with the start, enough to show a parabola's dip */
    SAMPLES_FOR_CURVES = 4, /* and a quartic's two */
    MOST_SAMPLES = 8,
    READINGS_AN_ENCLOSURE = 30 /* by their cost */
};

static const qd_kernel *kernel_of(const qd_instance *instance, uint32_t node) {
    return &instance->program->kernels[instance->system->nodes[node].shape];
}

static size_t count_readings(const qd_instance *instance, const uint32_t *nodes, uint32_t count) {
    size_t readings = 0;
    for (uint32_t i = 0; i < count; i++)
        readings += kernel_of(instance, nodes[i])->reading_count;
    return readings;
}

void qd_screen_init(qd_screen *screen, const qd_stepper *stepper, const uint32_t *derivatives,
                    uint32_t count) {
    qd_instance *instance = stepper->ode->instance;
    qd_closure closure = qd_keep_closure(instance, derivatives, count);
    size_t readings = count_readings(instance, derivatives, count) +
                      count_readings(instance, closure.nodes, closure.node_count);
    *screen = (qd_screen){
        .stepper = stepper,
        .derivatives = derivatives,
        .count = count,
        .closure = closure,
        .samples = SAMPLES_FOR_CURVES,
        .states = qd_stepper_array(stepper),
        .readings = QD_NEW(&instance->arena, double, readings),
        .unrest = QD_NEW(&instance->arena, uint8_t, instance->system->continuous_end),
    };
}

/* Returns the readings that follow those of these nodes. */
QD_INLINE double *read_gauges(const qd_screen *screen, const uint32_t *nodes, uint32_t count,
                              bool are_algebraic, double t, double *readings) {
    const qd_instance *instance = screen->stepper->ode->instance;
    for (uint32_t i = 0; i < count; i++) {
        const qd_kernel *kernel = kernel_of(instance, nodes[i]);
        const qd_slot *operands = qd_operands_of(instance->system, nodes[i]);
        qd_slot target = instance->system->nodes[nodes[i]].target;
        double *result = &instance->frame.values[target];
        if (kernel->gauge) {
            screen->unrest[target] |=
                (uint8_t)kernel->gauge(kernel, &instance->frame, operands, t, readings, result);
            readings += kernel->reading_count;
        } else if (qd_shape_of(instance->system, nodes[i])->form > QD_POLYNOMIAL) {
            screen->unrest[target] = QD_UNEASY | QD_WILD;
        } else if (are_algebraic) {
            kernel->value(kernel, &instance->frame, operands, t, result);
        }
    }
    return readings;
}

static void take_sample(const qd_screen *screen, double t, const double *states) {
    qd_ode_load(screen->stepper->ode, t, states);
    double *readings = read_gauges(screen, screen->closure.nodes, screen->closure.node_count, true,
                                   t, screen->readings);
    read_gauges(screen, screen->derivatives, screen->count, false, t, readings);
}

static void take_samples(const qd_screen *screen, bool is_first) {
    const qd_stepper *stepper = screen->stepper;
    if (is_first)
        take_sample(screen, stepper->begin, stepper->before);
    memset(screen->unrest, 0, stepper->ode->instance->system->continuous_end);
    for (unsigned k = 1; k < screen->samples; k++) {
        double share = (double)k / screen->samples;
        qd_dense_values(&stepper->dense, share, stepper->ode->size, screen->states);
        take_sample(screen, stepper->begin + share * (stepper->end - stepper->begin),
                    screen->states);
    }
    take_sample(screen, stepper->end, stepper->after);
}

static uint8_t gather_unrest(const qd_screen *screen, uint32_t node) {
    const qd_system *system = screen->stepper->ode->instance->system;
    const qd_shape *shape = qd_shape_of(system, node);
    uint8_t unrest = screen->unrest[system->nodes[node].target];
    for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++)
        unrest |= screen->unrest[qd_operands_of(system, node)[k]];
    if (unrest & QD_CURVED)
        unrest |= (unrest & QD_UNEASY_IF_CURVED ? QD_UNEASY : 0) |
                  (unrest & QD_WILD_IF_CURVED ? QD_WILD : 0);
    return unrest;
}

static void adapt(qd_screen *screen, size_t wild, size_t uneasy, unsigned fewest) {
    size_t cost = (size_t)screen->samples * screen->count;
    if (screen->samples < MOST_SAMPLES && wild * READINGS_AN_ENCLOSURE > 2 * cost)
        screen->samples *= 2;
    else if (screen->samples > fewest && (uneasy - wild) * READINGS_AN_ENCLOSURE < cost / 2)
        screen->samples /= 2;
}

uint32_t qd_screen_step(qd_screen *screen, bool is_first, uint32_t *suspects) {
    const qd_system *system = screen->stepper->ode->instance->system;
    take_samples(screen, is_first);
    for (uint32_t i = 0; i < screen->closure.node_count; i++) {
        uint32_t node = screen->closure.nodes[i];
        uint8_t unrest = gather_unrest(screen, node);
        for (uint32_t k = 0; k < qd_shape_of(system, node)->results; k++)
            screen->unrest[system->nodes[node].target + k] = unrest;
    }
    uint32_t wild = 0, uneasy = 0;
    unsigned fewest = FEWEST_SAMPLES;
    for (uint32_t i = 0; i < screen->count; i++) {
        uint8_t unrest = gather_unrest(screen, screen->derivatives[i]);
        uneasy += (unrest & QD_UNEASY) != 0;
        fewest = unrest & QD_CURVED ? SAMPLES_FOR_CURVES : fewest;
        if (unrest & QD_WILD)
            suspects[wild++] = screen->derivatives[i];
    }
    adapt(screen, wild, uneasy, fewest);
    return wild;
}
