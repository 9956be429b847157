#include "classic/screen.h"

#include "math/polynomial.h"

#include <string.h>

enum {
    FEWEST_SAMPLES = 2,     /* with the start, enough to show a parabola's dip */
    SAMPLES_FOR_CURVES = 4, /* and a quartic's two */
    MOST_SAMPLES = 8,
    READINGS_AN_ENCLOSURE = 30 /* by their cost */
};

static const qd_system *system_of(const qd_screen *screen) {
    return screen->stepper->ode->instance->system;
}

/* The nodes beneath it have been classified. */
static void classify(qd_screen *screen, uint32_t node) {
    const qd_system *system = system_of(screen);
    const qd_shape *shape = qd_shape_of(system, node);
    const qd_kernel *kernel =
        &screen->stepper->ode->instance->program->kernels[system->nodes[node].shape];
    const qd_slot *operands = qd_operands_of(system, node);
    bool is_curved = kernel->gauges_curve;
    uint8_t unrest = !kernel->gauge && shape->form > QD_POLYNOMIAL ? QD_UNEASY | QD_WILD : 0;
    for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++) {
        is_curved |= screen->is_curved[operands[k]];
        unrest |= screen->lasting_unrest[operands[k]];
    }
    for (uint32_t k = 0; k < shape->results; k++) {
        screen->is_curved[system->nodes[node].target + k] = is_curved;
        screen->lasting_unrest[system->nodes[node].target + k] = unrest;
    }
    if (is_curved)
        screen->fewest_samples = SAMPLES_FOR_CURVES;
}

void qd_screen_init(qd_screen *screen, const qd_stepper *stepper, const uint32_t *derivatives,
                    uint32_t count) {
    qd_instance *instance = stepper->ode->instance;
    qd_arena *arena = &instance->arena;
    size_t slots = instance->system->continuous_end;
    *screen = (qd_screen){
        .stepper = stepper,
        .derivatives = derivatives,
        .count = count,
        .closure = qd_keep_closure(instance, derivatives, count),
        .samples = SAMPLES_FOR_CURVES,
        .states = stepper->ode->is_whole ? instance->frame.values : qd_stepper_array(stepper),
        .unrest = QD_NEW(arena, uint8_t, slots),
        .lasting_unrest = QD_NEW(arena, uint8_t, slots),
        .is_curved = QD_NEW(arena, bool, slots),
        .fewest_samples = FEWEST_SAMPLES,
    };
    if (arena->exhausted)
        return;
    for (uint32_t i = 0; i < screen->closure.node_count; i++)
        classify(screen, screen->closure.nodes[i]);
    for (uint32_t i = 0; i < count; i++)
        classify(screen, derivatives[i]);
    qd_gauges_init(&screen->gauges, instance, derivatives, count, screen->closure,
                   screen->lasting_unrest);
}

/* Those that the gauges depend on, as places in y. */
static qd_stretch gauged_states(const qd_screen *screen) {
    const qd_ode *ode = screen->stepper->ode;
    if (!ode->is_whole)
        return (qd_stretch){0, ode->size};
    size_t first = screen->gauges.leaves.first, end = first + screen->gauges.leaves.count;
    return (qd_stretch){first < ode->size ? first : ode->size, end < ode->size ? end : ode->size};
}

static void take_sample(const qd_screen *screen, double t, const double *states) {
    qd_ode_load(screen->stepper->ode, t, states);
    qd_gauges_read(&screen->gauges, t, screen->unrest);
}

static void take_samples(const qd_screen *screen, bool is_first) {
    const qd_stepper *stepper = screen->stepper;
    if (is_first)
        take_sample(screen, stepper->begin, stepper->before);
    memcpy(screen->unrest, screen->lasting_unrest, system_of(screen)->continuous_end);
    for (unsigned k = 1; k < screen->samples; k++) {
        double share = (double)k / screen->samples;
        qd_dense_values(&stepper->dense, share, gauged_states(screen), screen->states);
        take_sample(screen, stepper->begin + share * (stepper->end - stepper->begin),
                    screen->states);
    }
    take_sample(screen, stepper->end, stepper->after);
}

static uint8_t with_curves(const qd_screen *screen, qd_slot slot, uint8_t unrest) {
    if (!screen->is_curved[slot])
        return unrest;
    return unrest | (unrest & QD_UNEASY_IF_CURVED ? QD_UNEASY : 0) |
           (unrest & QD_WILD_IF_CURVED ? QD_WILD : 0);
}

/* Adds the unrest of its operands to that of each node. */
static void pass_unrest_up(const qd_screen *screen, const uint32_t *nodes, uint32_t count) {
    const qd_system *system = system_of(screen);
    for (const uint32_t *node = nodes; node < nodes + count; node++) {
        const qd_shape *shape = qd_shape_of(system, *node);
        uint8_t *results = screen->unrest + system->nodes[*node].target, unrest = *results;
        for (uint32_t k = shape->leaves_end; k < shape->continuous_end; k++)
            unrest |= screen->unrest[qd_operands_of(system, *node)[k]];
        for (uint32_t k = 0; k < shape->results; k++)
            results[k] = unrest;
    }
}

static bool is_calm(const uint8_t *unrest, size_t count) {
    uint8_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= unrest[i];
    return any == 0;
}

static void adapt(qd_screen *screen, size_t wild, size_t uneasy) {
    size_t cost = (size_t)screen->samples * screen->count;
    if (screen->samples < MOST_SAMPLES && wild * READINGS_AN_ENCLOSURE > 2 * cost)
        screen->samples *= 2;
    else if (screen->samples > screen->fewest_samples &&
             (uneasy - wild) * READINGS_AN_ENCLOSURE < cost / 2)
        screen->samples /= 2;
}

uint32_t qd_screen_step(qd_screen *screen, bool is_first, uint32_t *suspects) {
    const qd_system *system = system_of(screen);
    if (screen->gauges.task_count > 0)
        take_samples(screen, is_first);
    else
        memcpy(screen->unrest, screen->lasting_unrest, system->continuous_end);
    if (!is_calm(screen->unrest + system->leaves_end,
                 system->continuous_end - system->leaves_end)) {
        pass_unrest_up(screen, screen->closure.nodes, screen->closure.node_count);
        pass_unrest_up(screen, screen->derivatives, screen->count);
    }
    uint32_t wild = 0, uneasy = 0;
    uint32_t count = is_calm(screen->unrest, system->state_count) ? 0 : screen->count;
    for (const uint32_t *node = screen->derivatives; node < screen->derivatives + count; node++) {
        if (!screen->unrest[*node])
            continue;
        uint8_t unrest = with_curves(screen, *node, screen->unrest[*node]);
        uneasy += (unrest & QD_UNEASY) != 0;
        if (unrest & QD_WILD)
            suspects[wild++] = *node;
    }
    adapt(screen, wild, uneasy);
    return wild;
}
