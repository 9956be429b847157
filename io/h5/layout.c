#include "h5/layout.h"

#include "common/format.h"
#include "common/number.h"
#include "h5/read.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SETTING(member, kind)                                                                      \
    { #member, kind, offsetof(qd_settings, member), 0 }
#define STATISTIC(name, member, kind)                                                              \
    { name, kind, offsetof(qd_summary, member), sizeof(((qd_summary *)NULL)->member) }

const qd_h5_member qd_h5_settings[] = {
    SETTING(rtol, QD_H5_REAL),       SETTING(atol, QD_H5_REAL),
    SETTING(start, QD_H5_REAL),      SETTING(stop, QD_H5_REAL),
    SETTING(interval, QD_H5_REAL),   SETTING(seed, QD_H5_COUNT),
    SETTING(first_date, QD_H5_REAL), {0},
};

const qd_h5_member qd_h5_statistics[] = {
    STATISTIC("method_used", method, QD_H5_TEXT),
    STATISTIC("method_reason", reason, QD_H5_TEXT),
    STATISTIC("terminated", farewell, QD_H5_TEXT),
    STATISTIC("warning", warning, QD_H5_TEXT),
    STATISTIC("steps", steps, QD_H5_COUNT),
    STATISTIC("evaluations", evaluations, QD_H5_COUNT),
    STATISTIC("events", events, QD_H5_COUNT),
    STATISTIC("end_time", end_time, QD_H5_REAL),
    STATISTIC("setup_seconds", setup_seconds, QD_H5_REAL),
    STATISTIC("simulate_seconds", simulate_seconds, QD_H5_REAL),
    STATISTIC("accuracy", accuracy.estimate, QD_H5_REAL),
    STATISTIC("accuracy_holds_until", accuracy.holds_until, QD_H5_REAL),
    STATISTIC("accuracy_variable", accuracy.variable, QD_H5_TEXT),
    STATISTIC("unchecked", accuracy.unchecked, QD_H5_TEXT),
    STATISTIC("rtol_used", accuracy.rtol, QD_H5_REAL),
    STATISTIC("runs_made", accuracy.runs, QD_H5_COUNT),
    STATISTIC("slides", sliding.count, QD_H5_COUNT),
    STATISTIC("first_slide", sliding.surface, QD_H5_TEXT),
    STATISTIC("first_slide_from", sliding.from, QD_H5_REAL),
    STATISTIC("first_slide_until", sliding.until, QD_H5_REAL),
    {0},
};

void qd_h5_set_members(qd_h5 *h5, const qd_h5_member *members, const void *owner) {
    for (const qd_h5_member *member = members; member->name; member++) {
        const void *value = (const char *)owner + member->offset;
        if (member->kind == QD_H5_TEXT)
            qd_h5_set_text(h5, h5->file, member->name, value);
        else if (member->kind == QD_H5_REAL)
            qd_h5_set_real(h5, h5->file, member->name, *(const double *)value);
        else
            qd_h5_set_count(h5, h5->file, member->name, *(const uint64_t *)value);
    }
}

/* By a dimension. */
static bool is_taken(const qd_h5 *h5, const char *name, const char *suffix) {
    return !*suffix && (strcmp(name, "time") == 0 ||
                        (strcmp(name, "run") == 0 && H5Aexists(h5->file, "cases") > 0));
}

static void escape(char *at, const char *name, const char *suffix, bool is_first_escaped) {
    for (bool taken = is_first_escaped; *name; name++, taken = false)
        if (taken || *name == '/' || *name == '%' || *name == ' ')
            at += sprintf(at, "%%%X", (unsigned)*name);
        else
            *at++ = *name;
    (void)stpcpy(at, suffix);
}

const char *qd_h5_dataset_name(qd_h5 *h5, const char *name, const char *suffix) {
    char *escaped = qd_h5_allocate(h5, 3 * strlen(name) + strlen(suffix) + 1, 1);
    if (escaped)
        escape(escaped, name, suffix, is_taken(h5, name, suffix));
    return escaped ? escaped : "";
}

const char *qd_h5_samples_name(const char *prototype, qd_arena *arena) {
    char *escaped = QD_NEW(arena, char, 3 * strlen(prototype) + sizeof QD_H5_SAMPLES);
    if (escaped)
        escape(escaped, prototype, QD_H5_SAMPLES, false);
    return escaped;
}

const char *qd_h5_variable_name(const char *dataset_name, qd_arena *arena) {
    char *name = qd_arena_text(arena, dataset_name, strlen(dataset_name));
    for (char *at = name; at && (at = strchr(at, '%')) && at[1] && at[2]; at++) {
        *at = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
        memmove(at + 1, at + 3, strlen(at + 3) + 1);
    }
    return name;
}

/* The dimension `name`, made if need be. Its coordinates count from 1, as subscripts do. */
static qd_h5_scale *positions(qd_h5 *h5, const char *name, const qd_selection *selection) {
    if (H5Lexists(h5->file, name, H5P_DEFAULT) > 0)
        return qd_h5_find_scale(h5, name);
    uint32_t *places = qd_h5_allocate(h5, selection->count, sizeof *places);
    for (uint32_t i = 0; places && i < selection->count; i++)
        places[i] = qd_selected_element(selection, i) + 1;
    hid_t dataset = qd_h5_vector(h5, h5->file, name, H5T_NATIVE_UINT32, places, selection->count);
    return qd_h5_make_scale(h5, dataset, name);
}

/* Arrays of one size share a dimension, so that xarray combines them element by element. */
static qd_h5_scale *subscripts(qd_h5 *h5, uint32_t axis, uint32_t extent) {
    char name[sizeof "i-4294967295"];
    (void)snprintf(name, sizeof name, "%c-%" PRIu32, (char)('i' + axis), extent);
    return positions(h5, name, &(qd_selection){.count = extent});
}

static void add_axis(qd_h5_field *field, hsize_t extent, qd_h5_scale *scale) {
    field->extents[field->rank] = extent;
    field->scales[field->rank++] = scale;
}

void qd_h5_add_places(qd_h5 *h5, const char *name, uint32_t count, qd_h5_field *field) {
    add_axis(field, count, positions(h5, name, &(qd_selection){.count = count}));
}

void qd_h5_plan_variable(qd_h5 *h5, const qd_selection *selection, qd_h5_field *field) {
    const qd_variable *variable = selection->variable;
    const hid_t types[] = {[QD_REAL] = H5T_NATIVE_DOUBLE,
                           [QD_INTEGER] = H5T_NATIVE_INT64,
                           [QD_BOOLEAN] = H5T_NATIVE_INT8};
    field->name = qd_h5_dataset_name(h5, variable->name, "");
    field->type = types[variable->type];
    field->variable = variable;
    field->unit = variable->unit;
    if (selection->count < variable->size) {
        const char *name = qd_h5_dataset_name(h5, variable->name, QD_H5_ELEMENTS);
        add_axis(field, selection->count, positions(h5, name, selection));
        return;
    }
    for (uint32_t axis = 0; axis < variable->rank; axis++)
        add_axis(field, variable->extents[axis], subscripts(h5, axis, variable->extents[axis]));
}

qd_h5_scale *qd_h5_time_scale(qd_h5 *h5, const double *times, size_t count, const char *unit) {
    hid_t dataset = qd_h5_vector(h5, h5->file, "time", H5T_NATIVE_DOUBLE, times, count);
    qd_h5_set_text(h5, dataset, "units", unit);
    qd_h5_set_text(h5, dataset, "long_name", "time");
    qd_h5_set_count(h5, dataset, "checksum", qd_h5_add_to_sum(0, times, count));
    return qd_h5_make_scale(h5, dataset, "time");
}

static size_t room_for(const qd_assignment *assignments, size_t count) {
    size_t room = 1;
    for (size_t i = 0; i < count; i++)
        room += strlen(assignments[i].name) + QD_NUMBER_ROOM + 2;
    return room;
}

static char *put_assignments(char *at, const qd_assignment *assignments, size_t count) {
    for (size_t i = 0; i < count; i++)
        at += sprintf(at, " %s=%s", assignments[i].name, qd_number_text(assignments[i].value).text);
    return at;
}

static void describe_assignments(qd_h5 *h5, const qd_settings *settings,
                                 const qd_writer_options *options) {
    size_t room = room_for(options->assignments, options->assignment_count) +
                  room_for(settings->assignments, settings->assignment_count);
    for (size_t i = 0; i < options->modifier_count; i++)
        room += strlen(options->modifiers[i]) + 1;
    char *text = qd_h5_allocate(h5, room, 1);
    if (!text)
        return;
    char *at = text;
    for (size_t i = 0; i < options->modifier_count; i++)
        at += sprintf(at, " %s", options->modifiers[i]);
    at = put_assignments(at, options->assignments, options->assignment_count);
    put_assignments(at, settings->assignments, settings->assignment_count);
    qd_h5_set_text(h5, h5->file, "set", text + 1);
}

void qd_h5_describe_run(qd_h5 *h5, const qd_layout *layout, const qd_writer_options *options) {
    const qd_settings *settings = layout->settings;
    hid_t root = h5->file;
    qd_h5_set_text(h5, root, "model", layout->model);
    qd_h5_set_text(h5, root, "model_hash", layout->hash);
    qd_h5_set_text(h5, root, "history", options->history);
    qd_h5_set_text(h5, root, "method", settings->method);
    qd_h5_set_members(h5, qd_h5_settings, settings);
    qd_h5_set_text(h5, root, "record", settings->record);
    qd_h5_set_count(h5, root, "threads", settings->threads);
    describe_assignments(h5, settings, options);
    qd_h5_set_count(h5, root, "complete", false);
}
