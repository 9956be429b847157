#ifndef QD_BASE_ERROR_H
#define QD_BASE_ERROR_H

#include <qdevs/error.h>
#include <stdarg.h>

#define QD_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Fills in `error`, unless it is NULL, and returns `status`. */
QD_PRINTF(3, 4) qd_status qd_fail(qd_error *error, qd_status status, const char *format, ...);
QD_PRINTF(3, 0)
qd_status qd_vfail(qd_error *error, qd_status status, const char *format, va_list arguments);

static inline qd_status qd_out_of_memory(qd_error *error) {
    qd_fail(error, QD_NO_MEMORY, "out of memory");
    return QD_NO_MEMORY;
}

/* Returns from the calling function if `call` fails. */
#define QD_TRY(call)                                                                               \
    do {                                                                                           \
        qd_status tried = (call);                                                                  \
        if (tried != QD_OK)                                                                        \
            return tried;                                                                          \
    } while (0)

#endif
