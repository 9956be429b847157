/* The sources that only jump: constants, steps and pulses. They are discrete atomics. */
#include "base/vector.h"
#include "devs/model.h"
#include "math/polynomial.h"
#include "math/ticks.h"
#include "part.h"

#include <float.h>
#include <math.h>
#include <qdevs/blocks.h>

/* A source that alternates between two values: once if its period is infinite. */
typedef struct square {
    qd_pulse pulse;
    qd_ticks rises, falls;
    uint64_t count; /* of the falls so far */
    double value;
} square;

static bool is_periodic(const square *self) {
    return self->pulse.period < INFINITY;
}

static void start_square(void *state, qd_context *context) {
    square *self = state;
    qd_pulse *pulse = &self->pulse;
    double origin = qd_origin(context);
    if (is_periodic(self)) {
        self->rises = qd_ticks_make(pulse->first, pulse->period, origin);
        self->falls =
            qd_ticks_make(qd_time_since(pulse->first, -pulse->width), pulse->period, origin);
        self->count = qd_ticks_reaching(&self->falls, qd_now(context));
    }
    pulse->first = qd_time_since(pulse->first, origin);
    qd_hold(context, 0);
}

static void alternate(void *state, qd_context *context, qd_bag bag) {
    (void)bag;
    square *self = state;
    double now = qd_now(context), rise_time = self->pulse.first, fall_time = INFINITY;
    if (is_periodic(self)) {
        self->count += qd_tick(&self->falls, self->count) <= now;
        rise_time = qd_tick(&self->rises, self->count);
        fall_time = qd_max(qd_tick(&self->falls, self->count), now);
    }
    bool is_high = now >= rise_time;
    self->value = is_high ? self->pulse.high : self->pulse.low;
    QD_SEND(context, 0, self->value);
    qd_hold_until(context, is_high ? fall_time : rise_time);
}

QD_READER(read_value, square, self->value)

static const qd_atomic_type square_type = {
    .state_size = sizeof(square),
    .outputs = QD_PORTS(QD_PORT("out", double)),
    .probes = QD_PROBES({.name = "out", .read = read_value}),
    .start = start_square,
    .react = alternate,
    .self_contained = true,
};

static qd_id add_square(qd_model *model, qd_id parent, const char *name, qd_pulse pulse) {
    const double parameters[] = {pulse.first, pulse.low, pulse.high};
    if (!qd_check_finite(model, name, parameters, QD_COUNT(parameters)))
        return (qd_id){0};
    qd_id id = qd_add_atomic(model, parent, name, &square_type, &(square){.pulse = pulse});
    return qd_hold_values(model, id);
}

qd_id qd_add_pulse(qd_model *model, qd_id parent, const char *name, qd_pulse pulse) {
    if (!qd_check_period(model, name, pulse.period))
        return (qd_id){0};
    if (!(pulse.width > 0 && pulse.width <= pulse.period))
        return qd_refuse_part(model, name, "the width, %g, must be above 0 and within the period",
                              pulse.width);
    return add_square(model, parent, name, pulse);
}

qd_id qd_add_step(qd_model *model, qd_id parent, const char *name, double time, double before,
                  double after) {
    return add_square(model, parent, name,
                      (qd_pulse){.period = INFINITY, .first = time, .low = before, .high = after});
}

qd_id qd_add_constant(qd_model *model, qd_id parent, const char *name, double value) {
    return qd_add_step(model, parent, name, -DBL_MAX, value, value);
}
