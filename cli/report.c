#include "report.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

qd_status fail(qd_error *error, qd_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char message[sizeof error->message];
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(error->message, message, sizeof message);
    return error->status = status;
}

bool complain(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)fflush(stdout);
    (void)fputs("qdevs: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    va_end(arguments);
    return false;
}

void note_lack_of_samples(const char *path, const qd_recorder *recorder, const qd_layout *layout) {
    if (layout->prototype_count > 0 && !recorder->sample)
        complain("note: %s lacks what is spawned from %s, which only an .h5 file can hold", path,
                 layout->prototypes[0].name);
}

void note_interpolation(const char *name, const qd_contents *contents) {
    if (contents->omits_jumps)
        complain("note: %s has no event log, so %s is known only at the stored rows",
                 contents->path, name);
    else
        complain(
            "note: %s has no exact segments, so it is taken as linear between the stored rows%s",
            name,
            contents->exact ? ", like all that is neither a state nor discrete; a shorter run "
                              "--interval comes closer"
                            : "; see run --exact");
}

int conclude(qd_status status, const qd_error *error) {
    if (status == QD_OK)
        return EXIT_SUCCESS;
    complain("%s", error->message);
    if (status == QD_REFUSED)
        return EXIT_REFUSED;
    return status == QD_INTERRUPTED ? EXIT_INTERRUPTED : EXIT_STOPPED;
}

void put_number(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

void put_count(json_t *object, const char *key, uint64_t count) {
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

void put_text(json_t *object, const char *key, const char *text) {
    if (text && *text)
        json_object_set_new(object, key, json_text(text));
}

json_t *json_text(const char *text) {
    json_t *value = json_string(text);
    char *plain = value ? NULL : strdup(text);
    if (!plain)
        return value;
    for (char *at = plain; *at; at++)
        if ((unsigned char)*at > 127)
            *at = '?';
    value = json_string(plain);
    free(plain);
    return value;
}

void print_json(json_t *value) {
    if (json_dumpf(value, stdout, 0) == 0)
        putchar('\n');
    else
        complain("cannot print the summary");
    json_decref(value);
}
