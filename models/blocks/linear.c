/* The static blocks that are linear, at least piece by piece, and so are exact. */
#include "blocks/static.h"

#include <stdlib.h>

QD_INLINE double weighted_sum(qd_arguments given, qd_path *output) {
    const double *weights = given.own;
    for (uint32_t i = 0; i < given.count; i++) {
        qd_path term = qd_terms_from(&given.inputs[i], given.degree, given.now);
        QD_UNROLL
        for (int k = 0; k <= given.degree; k++)
            output->c[k] += weights[i] * term.c[k];
        output->spread += fabs(weights[i]) * term.spread;
    }
    return INFINITY;
}

static void add_up(void *state, qd_context *context, qd_bag bag) {
    qd_static_react(state, context, bag, weighted_sum);
}

qd_id qd_add_sum(qd_model *model, qd_id parent, const char *name, const double *weights,
                 uint32_t count) {
    const uint32_t most_terms = 1000000;
    if (count == 0 || count > most_terms)
        return qd_refuse_part(model, name, "a sum has from 1 to %u terms", most_terms);
    if (weights && !qd_check_finite(model, name, weights, count))
        return (qd_id){0};
    double *own = malloc(count * sizeof *own);
    if (!own)
        return qd_part_lacks_memory(model, name);
    for (uint32_t i = 0; i < count; i++)
        own[i] = weights ? weights[i] : 1;
    qd_static_design design = {
        .react = add_up, .count = count, .own = own, .own_size = count * sizeof *own};
    qd_id id = qd_add_static(model, parent, name, design);
    free(own);
    return id;
}

qd_id qd_add_gain(qd_model *model, qd_id parent, const char *name, double gain) {
    return qd_add_sum(model, parent, name, &gain, 1);
}

static double saturated(qd_arguments given, qd_path *output) {
    const qd_range *limits = given.own;
    qd_path input = qd_path_from(given.inputs, given.now);
    double wait = qd_clamp_path(&input, *limits);
    *output = input;
    return given.now + wait;
}

static void saturate(void *state, qd_context *context, qd_bag bag) {
    qd_static_react(state, context, bag, saturated);
}

qd_id qd_add_saturation(qd_model *model, qd_id parent, const char *name, double low, double high) {
    if (!(low < high))
        return qd_refuse_part(model, name, "the lower limit, %g, must be below %g", low, high);
    qd_range limits = {low, high};
    return qd_add_static(
        model, parent, name,
        (qd_static_design){
            .react = saturate, .count = 1, .own = &limits, .own_size = sizeof limits});
}

static double chosen(qd_arguments given, qd_path *output) {
    const qd_path *control = &given.inputs[given.count];
    *output = qd_path_from(&given.inputs[control->c[0] != 0], given.now);
    return INFINITY;
}

static void choose(void *state, qd_context *context, qd_bag bag) {
    qd_static_react(state, context, bag, chosen);
}

qd_id qd_add_switch(qd_model *model, qd_id parent, const char *name) {
    return qd_add_static(model, parent, name,
                         (qd_static_design){.react = choose, .count = 2, .has_control = true});
}
