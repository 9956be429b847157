#include "cases.h"

#include "report.h"

#include <Random123/philox.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double most_cases = 1e9;

static qd_status multiply(case_plan *plan, double count, qd_error *error) {
    if (!(count * (double)plan->count <= most_cases))
        return fail(error, QD_REFUSED, "the sweep exceeds the limit of %.0f cases", most_cases);
    plan->count *= (uint64_t)count;
    return QD_OK;
}

static qd_status add_name(case_plan *plan, size_t place, const char *name, qd_error *error) {
    if (plan->name_count == MOST_VARIED)
        return fail(error, QD_REFUSED, "a sweep varies up to a limit of %d names", MOST_VARIED);
    for (size_t i = 0; i < plan->name_count; i++)
        if (strcmp(plan->names[i], name) == 0)
            return fail(error, QD_REFUSED, "%s is varied twice", name);
    memmove(plan->names + place + 1, plan->names + place,
            (plan->name_count++ - place) * sizeof *plan->names);
    plan->names[place] = name;
    return QD_OK;
}

/* Cuts `text` up. False unless it has exactly `count` values. */
static bool read_values(char *text, const char *separator, double *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!text || !read_value(strsep(&text, separator), &values[i]))
            return false;
    return !text;
}

/* FROM:STEP:TO, or FROM:TO in steps of 1. `*count` may be too large for the factor. */
static bool read_range(char *text, factor *varied, double *count) {
    double given[3] = {0};
    bool has_step = strchr(text, ':') != strrchr(text, ':');
    if (!read_values(text, ":", given, has_step ? 3 : 2))
        return false;
    double from = given[0], step = has_step ? given[1] : 1, to = given[has_step ? 2 : 1];
    double rounding = 0x1p-50 * fmax(fabs(from), fabs(to)) / fabs(step);
    *count = floor((to - from) / step + rounding) + 1;
    if (step == 0 || *count < 1)
        return false;
    varied->kind = RANGE;
    varied->range = qd_ticks_make(step < 0 ? -from : from, fabs(step), 0);
    varied->range.denominator = copysign(varied->range.denominator, step);
    return true;
}

static qd_status add_factor(case_plan *plan, const char *text, qd_error *error) {
    if (plan->factor_count == MOST_VARIED)
        return add_name(plan, 0, text, error);
    factor *varied = &plan->factors[plan->factor_count++];
    varied->name = strdup(text);
    varied->list = calloc(strlen(text) + 1, sizeof *varied->list);
    if (!varied->name || !varied->list)
        return out_of_memory(error);
    char *values = strrchr(varied->name, '=');
    double count = 1;
    bool valid = values && values > varied->name;
    if (valid) {
        *values++ = '\0';
        for (const char *comma = values; (comma = strchr(comma, ',')); comma++)
            count++;
        varied->kind = strstr(values, "..") ? SPAN : LIST;
        if (varied->kind == SPAN)
            valid = read_span(values, &varied->low, &varied->high);
        else if (strchr(values, ':'))
            valid = read_range(values, varied, &count);
        else
            valid = read_values(values, ",", varied->list, (size_t)count);
    }
    if (!valid)
        return fail(error, QD_REFUSED,
                    "--vary takes NAME=1,2,5 or NAME=FROM:STEP:TO or NAME=LOW..HIGH, not '%s'",
                    text);
    TRY(multiply(plan, count, error));
    varied->count = (uint64_t)count;
    return add_name(plan, plan->name_count, varied->name, error);
}

qd_status plan_cases(const options *given, uint64_t first_seed, case_plan *plan, qd_error *error) {
    plan->count = 1;
    plan->samples = given->samples > 0 ? given->samples : 1;
    plan->seeds = given->seeds > 0 ? given->seeds : 1;
    plan->first_seed = first_seed;
    bool has_span = false;
    for (size_t i = 0; i < given->varied.count; i++) {
        TRY(add_factor(plan, given->varied.items[i], error));
        has_span |= plan->factors[i].kind == SPAN;
    }
    if (has_span != (given->samples > 0))
        return fail(error, QD_REFUSED, "--vary NAME=LOW..HIGH and --samples N go together");
    if (given->varied.count == 0 && !given->cases && given->seeds == 0)
        return fail(error, QD_REFUSED, "a sweep needs --vary, --cases or --seeds");
    if ((double)plan->first_seed + (double)plan->seeds >= 0x1p53)
        return fail(error, QD_REFUSED, "the seeds of a sweep must stay below 2^53");
    return multiply(plan, (double)plan->samples * (double)plan->seeds, error);
}

qd_status add_table_of_cases(case_plan *plan, const qd_table *table, qd_error *error) {
    for (size_t i = 0; i < table->column_count; i++)
        TRY(add_name(plan, i, table->names[i], error));
    plan->table = table;
    return multiply(plan, (double)table->row_count, error);
}

void free_plan(case_plan *plan) {
    for (size_t i = 0; i < plan->factor_count; i++) {
        free(plan->factors[i].name);
        free(plan->factors[i].list);
    }
}

static uint32_t random_bits(uint64_t seed, size_t dimension, uint32_t round, uint64_t counter) {
    philox4x32_ctr_t block = {{(uint32_t)counter, round, (uint32_t)dimension}};
    philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    return philox4x32(block, key).v[0];
}

/* A share from 0 to 1, in a stratum of its own for each sample. The strata are shuffled by a
 * Feistel network, repeated until it lands on one of them, so that no table of them is needed. */
static double latin_share(const case_plan *plan, size_t dimension, uint64_t sample) {
    const uint32_t rounds = 6;
    unsigned half = 2;
    while (plan->samples > UINT64_C(1) << 2 * half)
        half++;
    uint64_t stratum = sample, mask = (UINT64_C(1) << half) - 1;
    do
        for (uint32_t round = 0; round < rounds; round++) {
            uint64_t left = stratum >> half, right = stratum & mask;
            stratum = right << half |
                      ((left ^ random_bits(plan->first_seed, dimension, round, right)) & mask);
        }
    while (stratum >= plan->samples);
    double within = (random_bits(plan->first_seed, dimension, rounds, sample) + 0.5) * 0x1p-32;
    return ((double)stratum + within) / (double)plan->samples;
}

static uint64_t take_digit(uint64_t *index, uint64_t base) {
    uint64_t digit = *index % base;
    *index /= base;
    return digit;
}

uint64_t describe_case(const case_plan *plan, uint64_t index, double *values) {
    uint64_t seed = plan->first_seed + take_digit(&index, plan->seeds);
    uint64_t sample = take_digit(&index, plan->samples);
    size_t columns = plan->name_count - plan->factor_count;
    for (size_t i = plan->factor_count; i-- > 0;) {
        const factor *varied = &plan->factors[i];
        uint64_t place = take_digit(&index, varied->count);
        if (varied->kind == SPAN)
            values[columns + i] =
                varied->low + (varied->high - varied->low) * latin_share(plan, i, sample);
        else
            values[columns + i] =
                varied->kind == LIST ? varied->list[place] : qd_tick(&varied->range, place) + 0.0;
    }
    for (size_t i = 0; i < columns; i++)
        values[i] = plan->table->values[index * columns + i];
    return seed;
}
