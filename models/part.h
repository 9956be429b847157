/* What all parts of the library share. A part keeps its tables inside its state and not behind
 * pointers, so that the state's bytes can be saved and restored. */
#ifndef QD_MODELS_PART_H
#define QD_MODELS_PART_H

#include "base/error.h"

#include <qdevs/distribution.h>
#include <qdevs/model.h>

/* Defines `function`, which reads an expression of `self`, a pointer to a `type`, for a probe. */
#define QD_READER(function, type, expression)                                                      \
    static double function(const void *state, double now) {                                        \
        const struct type *self = state;                                                           \
        (void)now;                                                                                 \
        return (double)(expression);                                                               \
    }

/* Both make the model fail over the part `name`, and return no component. */
QD_PRINTF(3, 4) qd_id qd_refuse_part(qd_model *model, const char *name, const char *format, ...);
qd_id qd_part_lacks_memory(qd_model *model, const char *name);

/* These make the model fail if the answer is no. */
bool qd_check_finite(qd_model *model, const char *name, const double *values, size_t count);
bool qd_check_period(qd_model *model, const char *name, double period);

/* Zeros for an initial state that ends in a table, to be freed by the caller. Sets the type's
 * size. If memory is out it makes the model fail and returns NULL. */
void *qd_new_state(qd_model *model, const char *name, qd_atomic_type *type, size_t head,
                   size_t row_count, size_t row_size);

/* A start() that makes the atomic imminent at once. */
void qd_start_at_once(void *state, qd_context *context);

/* now + wait, rounded as a clock's tick would be, so that fixed waits add up without drift. */
double qd_time_after(double now, double wait);

/* The time that results show when qd_now() is 0. */
static inline double qd_origin(const qd_context *context) {
    return qd_run_settings(context)->start;
}

static inline void qd_send_double(qd_context *context, uint32_t port, double value) {
    QD_SEND(context, port, value);
}

static inline void qd_send_signal(qd_context *context, uint32_t port) {
    qd_send(context, port, NULL, 0);
}

/* ---- distribution.c ---- */

bool qd_is_fixed(qd_distribution distribution);

/* No duration that is drawn from it is shorter. */
double qd_least_draw(qd_distribution duration);

/* Whether it is all zeros, as a member is that an initializer does not name. */
static inline bool qd_is_left_out(qd_distribution distribution) {
    return qd_is_fixed(distribution) && distribution.parameters[0] == 0;
}

/* Both make the model fail if the answer is no. `what` is the distribution's role in the part. */
bool qd_check_distribution(qd_model *model, const char *name, const char *what,
                           qd_distribution distribution);
bool qd_check_duration(qd_model *model, const char *name, const char *what,
                       qd_distribution distribution);

/* When a wait of `scale` times a draw ends. A negative wait stops the run. */
double qd_draw_end(qd_context *context, qd_distribution duration, double scale);

#endif
