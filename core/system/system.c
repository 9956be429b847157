#include "system/system.h"

#include "base/hash.h"
#include "base/settings.h"
#include "base/units.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *qd_system_name(const qd_system *system) {
    return system->name;
}

size_t qd_system_variable_count(const qd_system *system) {
    return system->variable_count;
}

const qd_variable *qd_system_variable(const qd_system *system, size_t index) {
    return index < system->variable_count ? &system->variables[index] : NULL;
}

void qd_system_free(qd_system *system) {
    if (!system)
        return;
    if (system->maker && system->maker->destroy)
        system->maker->destroy(system);
    qd_arena arena = system->arena;
    qd_arena_free(&arena);
}

bool qd_declare_side_effects(qd_system *system) {
    static const pthread_mutex_t unlocked = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    system->has_side_effects = true;
    system->run_lock = qd_arena_copy(&system->arena, &unlocked, 1, sizeof unlocked);
    return system->run_lock;
}

void qd_lock_runs(pthread_mutex_t *run_lock) {
    if (run_lock)
        pthread_mutex_lock(run_lock);
}

void qd_unlock_runs(pthread_mutex_t *run_lock) {
    if (run_lock)
        pthread_mutex_unlock(run_lock);
}

uint32_t qd_count_conditions(const qd_system *system) {
    uint32_t count = 0;
    for (uint32_t node = system->first_action; node < system->node_count; node++)
        count += qd_is_condition(qd_shape_of(system, node)->role);
    return count;
}

static bool opens_brackets(const qd_variable *variable, uint32_t k) {
    return k == 0 || variable->subscript_at[k - 1] != variable->subscript_at[k];
}

static bool closes_brackets(const qd_variable *variable, uint32_t k) {
    return k + 1 == variable->rank || opens_brackets(variable, k + 1);
}

static size_t append(char *name, size_t capacity, size_t length, const char *text, size_t count) {
    if (length < capacity)
        (void)snprintf(name + length, capacity - length, "%.*s", (int)count, text);
    return length + count;
}

size_t qd_element_name(const qd_variable *variable, uint32_t element, char *name, size_t capacity) {
    size_t length = 0, done = 0;
    uint32_t stride = variable->size;
    for (uint32_t k = 0; k < variable->rank && stride; k++) {
        length =
            append(name, capacity, length, variable->name + done, variable->subscript_at[k] - done);
        done = variable->subscript_at[k];
        stride /= variable->extents[k];
        char subscript[16];
        int count = snprintf(
            subscript, sizeof subscript, "%c%u%s", opens_brackets(variable, k) ? '[' : ',',
            element / stride % variable->extents[k] + 1, closes_brackets(variable, k) ? "]" : "");
        length = append(name, capacity, length, subscript, (size_t)count);
    }
    return append(name, capacity, length, variable->name + done, strlen(variable->name + done));
}

uint32_t qd_element_named(const qd_variable *variable, const char *name) {
    size_t done = 0;
    uint32_t element = 0;
    for (uint32_t k = 0; k < variable->rank; k++) {
        size_t count = variable->subscript_at[k] - done;
        if (strncmp(name, variable->name + done, count) != 0 ||
            name[count] != (opens_brackets(variable, k) ? '[' : ','))
            return QD_NONE;
        done += count;
        char *end = NULL;
        long subscript = strtol(name + count + 1, &end, 10);
        name = end + strspn(end, " ");
        if (subscript < 1 || subscript > variable->extents[k] ||
            (closes_brackets(variable, k) && *name++ != ']'))
            return QD_NONE;
        element = element * variable->extents[k] + (uint32_t)subscript - 1;
    }
    return strcmp(name, variable->name + done) == 0 ? element : QD_NONE;
}

/* Subscripts are left out, so an element has the bucket of its variable. */
static uint32_t bucket_of(const qd_rows *by_name, const char *name) {
    uint64_t hash = 0;
    for (bool is_subscript = false; *name; name++) {
        is_subscript |= *name == '[';
        hash = is_subscript ? hash : qd_hash_mix(hash, (unsigned char)*name);
        is_subscript &= *name != ']';
    }
    return (uint32_t)(hash % by_name->count);
}

void qd_index_names(qd_system *system, qd_arena *arena) {
    qd_rows *by_name = &system->by_name;
    for (qd_rows_begin(by_name, system->variable_count + 1, arena); qd_rows_pass(by_name, arena);)
        for (uint32_t v = 0; v < system->variable_count; v++)
            qd_rows_add(by_name, bucket_of(by_name, system->variables[v].name), v);
}

bool qd_find_elements(const qd_system *system, const char *name, qd_elements *found) {
    const qd_rows *index = &system->by_name;
    const uint32_t all[] = {0, system->variable_count};
    const uint32_t *bounds = index->items ? index->starts + bucket_of(index, name) : all;
    for (uint32_t at = bounds[0]; at < bounds[1]; at++) {
        uint32_t v = index->items ? index->items[at] : at;
        const qd_variable *variable = &system->variables[v];
        if (strcmp(name, variable->name) == 0) {
            *found = (qd_elements){v, 0, variable->size};
            return true;
        }
        *found = (qd_elements){v, qd_element_named(variable, name), 1};
        if (found->first != QD_NONE)
            return true;
    }
    return false;
}

static qd_slot slot_in_whole(const qd_system *part, qd_slot slot) {
    const qd_slot_range *range = part->origins;
    for (; slot >= range->count; range++)
        slot -= range->count;
    return range->first + slot;
}

qd_name qd_slot_name(const qd_system *system, qd_slot slot) {
    if (system->whole)
        return qd_slot_name(system->whole, slot_in_whole(system, slot));
    if (system->maker && system->maker->name_slot)
        return system->maker->name_slot(system, slot);
    for (uint32_t i = 0; i < system->proxy_count; i++)
        slot = system->proxies[i].state == slot ? system->proxies[i].variable : slot;
    qd_name name = {""};
    for (uint32_t v = 0; v < system->variable_count; v++)
        for (uint32_t element = 0; element < system->variables[v].size; element++)
            if (system->bindings[v][element].slot == slot) {
                qd_element_name(&system->variables[v], element, name.text, sizeof name.text);
                return name;
            }
    return name;
}

static double given_or(double given, double otherwise) {
    return isnan(given) ? otherwise : given;
}

/* A model counts in hours if a parameter is a rate in 1/h or a duration in h, and none of its units
 * is built on another unit of time. A mere flow in m3/h says too little: it is often converted. */
static const char *implied_time_unit(const qd_system *system) {
    const char *common = NULL, *last = "";
    bool is_implied = false, is_of_time = false;
    for (uint32_t i = 0; i < system->variable_count; i++) {
        const qd_variable *variable = &system->variables[i];
        if (strcmp(variable->unit, last) != 0) {
            qd_unit unit;
            bool is_known = qd_read_unit(last = variable->unit, &unit);
            common = qd_common_time(common, is_known ? unit.time : NULL);
            is_of_time =
                is_known && (qd_is_power_of_time(&unit, 1) || qd_is_power_of_time(&unit, -1));
        }
        if (common && (!*common || strcmp(common, "s") == 0))
            return NULL;
        is_implied |= is_of_time && variable->variability <= QD_PARAMETER;
    }
    return is_implied ? common : NULL;
}

qd_settings qd_default_settings(const qd_system *system) {
    if (system && system->settings)
        return *system->settings;
    qd_settings settings = qd_plain_settings();
    if (!system)
        return settings;
    const qd_experiment *experiment = &system->experiment;
    settings.method = experiment->method ? experiment->method : settings.method;
    settings.record = experiment->record;
    settings.seed = experiment->seed;
    settings.time_unit = experiment->time_unit ? experiment->time_unit : implied_time_unit(system);
    settings.rtol = given_or(experiment->rtol, settings.rtol);
    settings.atol = given_or(experiment->atol, settings.atol);
    settings.start = given_or(experiment->start, 0);
    settings.stop = given_or(experiment->stop, settings.start + 1);
    settings.interval = given_or(experiment->interval, 0);
    return settings;
}
