/* Messages, exit codes and JSON. */
#ifndef QD_CLI_REPORT_H
#define QD_CLI_REPORT_H

#include <jansson.h>
#include <qdevs/error.h>
#include <qdevs/result.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    EXIT_STOPPED = 1,
    EXIT_REFUSED = 2,
    EXIT_INTERRUPTED = 130, /* 128 + SIGINT, as shells report it */
};

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        qd_status tried = (call);                                                                  \
        if (tried != QD_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

/* Fills in `error`, whose old message the new one may quote, and returns `status`. */
__attribute__((format(printf, 3, 4))) qd_status fail(qd_error *error, qd_status status,
                                                     const char *format, ...);

static inline qd_status out_of_memory(qd_error *error) {
    *error = (qd_error){QD_NO_MEMORY, "out of memory"};
    return QD_NO_MEMORY;
}

/* Prints a line on standard error, and returns false. */
__attribute__((format(printf, 1, 2))) bool complain(const char *format, ...);

/* Says that a result does not tell a variable's course between its rows. */
void note_interpolation(const char *name, const qd_contents *contents);

/* If the layout has samples, and the file's recorder takes none. */
void note_lack_of_samples(const char *path, const qd_recorder *recorder, const qd_layout *layout);

/* Prints the error's message unless `status` is QD_OK, and returns the exit code. */
int conclude(qd_status status, const qd_error *error);

/* JSON has neither NaN nor bytes outside UTF-8: they become null and question marks. */
json_t *json_text(const char *text);
void put_number(json_t *object, const char *key, double value);
void put_count(json_t *object, const char *key, uint64_t count);
void put_text(json_t *object, const char *key, const char *text); /* unless NULL or empty */

/* Prints and frees it. */
void print_json(json_t *value);

#endif
