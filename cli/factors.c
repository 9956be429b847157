#include "factors.h"

#include "report.h"

#include <stdlib.h>
#include <string.h>

/* Cuts `text` up. Returns how many values it has, or 0 if any is faulty. */
static size_t read_values(char *text, const char *separator, double *values) {
    size_t count = 0;
    while (text)
        if (!read_value(strsep(&text, separator), &values[count++]))
            return 0;
    return count;
}

/* FROM:STEP:TO, or FROM:TO in steps of 1. */
static bool read_range(char *text, double *room, qd_factor *factor) {
    size_t count = read_values(text, ":", room);
    if (count != 2 && count != 3)
        return false;
    factor->kind = QD_RANGE;
    factor->from = room[0];
    factor->step = count == 3 ? room[1] : 1;
    factor->to = room[count - 1];
    return true;
}

/* `room` holds a number for each byte of the text. */
static bool read_factor(char *text, double *room, qd_factor *factor) {
    char *values = strrchr(text, '=');
    if (!values || values == text)
        return false;
    *values++ = '\0';
    *factor = (qd_factor){.name = text, .kind = QD_LIST, .values = room};
    if (strstr(values, "..")) {
        factor->kind = QD_SPAN;
        return read_span(values, &factor->from, &factor->to);
    }
    if (strchr(values, ':'))
        return read_range(values, room, factor);
    factor->count = read_values(values, ",", room);
    return factor->count > 0;
}

qd_status read_factors(const options *given, factor_list *list, qd_error *error) {
    const text_list *texts = &given->varied;
    if (texts->count == 0 && !given->cases && given->seeds == 0)
        return fail(error, QD_REFUSED, "a sweep needs --vary, --cases or --seeds");
    size_t bytes = 1;
    for (size_t i = 0; i < texts->count; i++)
        bytes += strlen(texts->items[i]) + 1;
    *list = (factor_list){calloc(texts->count + 1, sizeof *list->items), texts->count,
                          malloc(bytes), calloc(bytes, sizeof *list->values)};
    if (!list->items || !list->names || !list->values)
        return out_of_memory(error);
    for (size_t i = 0, at = 0; i < texts->count; i++) {
        size_t size = strlen(texts->items[i]) + 1;
        memcpy(list->names + at, texts->items[i], size);
        if (!read_factor(list->names + at, list->values + at, &list->items[i]))
            return fail(error, QD_REFUSED,
                        "--vary takes NAME=1,2,5 or NAME=FROM:STEP:TO or NAME=LOW..HIGH, not '%s'",
                        texts->items[i]);
        at += size;
    }
    return QD_OK;
}

void free_factors(factor_list *list) {
    free(list->items);
    free(list->names);
    free(list->values);
}
