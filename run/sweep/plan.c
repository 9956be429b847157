#include "sweep/plan.h"

#include "base/error.h"

#include <Random123/philox.h>
#include <math.h>
#include <string.h>

static const double most_cases = 1e9;

static qd_status multiply(qd_case_plan *plan, double count, qd_error *error) {
    if (!(count * (double)plan->count <= most_cases))
        return qd_fail(error, QD_REFUSED, "the sweep exceeds the limit of %.0f cases", most_cases);
    plan->count *= (uint64_t)count;
    return QD_OK;
}

static qd_status add_name(qd_case_plan *plan, const char *name, qd_error *error) {
    if (plan->name_count == QD_MAX_VARIED)
        return qd_fail(error, QD_REFUSED, "a sweep varies up to a limit of %d names",
                       QD_MAX_VARIED);
    for (size_t i = 0; i < plan->name_count; i++)
        if (strcmp(plan->names[i], name) == 0)
            return qd_fail(error, QD_REFUSED, "%s is varied twice", name);
    plan->names[plan->name_count++] = name;
    return QD_OK;
}

/* Less than 1, or NaN, if it has no values. */
static double count_levels(const qd_factor *factor) {
    if (factor->kind == QD_LIST)
        return (double)factor->count;
    if (factor->kind == QD_SPAN)
        return factor->from < factor->to && isfinite(factor->to - factor->from);
    if (factor->step == 0)
        return 0;
    double rounding = 0x1p-50 * fmax(fabs(factor->from), fabs(factor->to)) / fabs(factor->step);
    return floor((factor->to - factor->from) / factor->step + rounding) + 1;
}

static qd_ticks range_of(const qd_factor *factor) {
    double step = factor->step;
    qd_ticks range = qd_ticks_make(step < 0 ? -factor->from : factor->from, fabs(step), 0);
    range.denominator = copysign(range.denominator, step);
    return range;
}

static qd_status add_factor(qd_case_plan *plan, size_t index, qd_error *error) {
    const qd_factor *factor = &plan->options.factors[index];
    QD_TRY(add_name(plan, factor->name, error));
    double levels = count_levels(factor);
    if (!(levels >= 1))
        return qd_fail(error, QD_REFUSED, "%s is varied over an empty %s", factor->name,
                       (const char *[]){"list", "range", "span"}[factor->kind]);
    QD_TRY(multiply(plan, levels, error));
    plan->levels[index] = (uint64_t)levels;
    if (factor->kind == QD_RANGE)
        plan->ranges[index] = range_of(factor);
    return QD_OK;
}

static qd_status add_table(qd_case_plan *plan, const qd_table *table, qd_error *error) {
    for (size_t i = 0; i < table->column_count; i++)
        QD_TRY(add_name(plan, table->names[i], error));
    return multiply(plan, (double)table->row_count, error);
}

qd_status qd_plan_cases(const qd_sweep_options *options, uint64_t first_seed, qd_case_plan *plan,
                        qd_error *error) {
    *plan = (qd_case_plan){*options, first_seed, .count = 1};
    if (options->cases)
        QD_TRY(add_table(plan, options->cases, error));
    bool has_span = false;
    for (size_t i = 0; i < options->factor_count; i++) {
        QD_TRY(add_factor(plan, i, error));
        has_span |= options->factors[i].kind == QD_SPAN;
    }
    if (has_span != (options->samples > 0))
        return qd_fail(error, QD_REFUSED, "spans and a number of samples go together");
    plan->options.samples += options->samples == 0;
    plan->options.seeds += options->seeds == 0;
    if ((double)first_seed + (double)plan->options.seeds >= 0x1p53)
        return qd_fail(error, QD_REFUSED, "the seeds of a sweep must stay below 2^53");
    return multiply(plan, (double)plan->options.samples * (double)plan->options.seeds, error);
}

static uint32_t random_bits(uint64_t seed, size_t dimension, uint32_t round, uint64_t counter) {
    philox4x32_ctr_t block = {{(uint32_t)counter, round, (uint32_t)dimension}};
    philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    return philox4x32(block, key).v[0];
}

/* A share from 0 to 1, in a stratum of its own for each sample. The strata are shuffled by a
 * Feistel network, repeated until it lands on one of them, so that no table of them is needed. */
static double latin_share(const qd_case_plan *plan, size_t dimension, uint64_t sample) {
    const uint32_t rounds = 6;
    unsigned half = 2;
    while (plan->options.samples > UINT64_C(1) << 2 * half)
        half++;
    uint64_t stratum = sample, mask = (UINT64_C(1) << half) - 1;
    do
        for (uint32_t round = 0; round < rounds; round++) {
            uint64_t left = stratum >> half, right = stratum & mask;
            stratum = right << half |
                      ((left ^ random_bits(plan->first_seed, dimension, round, right)) & mask);
        }
    while (stratum >= plan->options.samples);
    double within = (random_bits(plan->first_seed, dimension, rounds, sample) + 0.5) * 0x1p-32;
    return ((double)stratum + within) / (double)plan->options.samples;
}

static uint64_t take_digit(uint64_t *index, uint64_t base) {
    uint64_t digit = *index % base;
    *index /= base;
    return digit;
}

uint64_t qd_describe_case(const qd_case_plan *plan, uint64_t index, double *values) {
    const qd_sweep_options *options = &plan->options;
    uint64_t seed = plan->first_seed + take_digit(&index, options->seeds);
    uint64_t sample = take_digit(&index, options->samples);
    size_t columns = plan->name_count - options->factor_count;
    for (size_t i = options->factor_count; i-- > 0;) {
        const qd_factor *factor = &options->factors[i];
        uint64_t place = take_digit(&index, plan->levels[i]);
        if (factor->kind == QD_SPAN)
            values[columns + i] =
                factor->from + (factor->to - factor->from) * latin_share(plan, i, sample);
        else
            values[columns + i] = factor->kind == QD_LIST ? factor->values[place]
                                                          : qd_tick(&plan->ranges[i], place) + 0.0;
    }
    for (size_t i = 0; i < columns; i++)
        values[i] = options->cases->values[index * columns + i];
    return seed;
}

static bool has_zero(const double *values, size_t count, size_t stride) {
    for (size_t i = 0; i < count; i++)
        if (values[i * stride] == 0)
            return true;
    return false;
}

bool qd_plan_may_take_zero(const qd_case_plan *plan, size_t name) {
    const qd_sweep_options *options = &plan->options;
    size_t columns = plan->name_count - options->factor_count;
    if (name < columns)
        return has_zero(options->cases->values + name, options->cases->row_count, columns);
    const qd_factor *factor = &options->factors[name - columns];
    if (factor->kind == QD_LIST)
        return has_zero(factor->values, plan->levels[name - columns], 1);
    return factor->kind != QD_SPAN && factor->from * factor->to <= 0;
}
