#include "breakdowns.h"

#include "math/ticks.h"
#include "part.h"

#include <math.h>

void qd_breakdowns_start(qd_breakdowns *self, qd_context *context) {
    self->due = qd_draw_end(context, self->uptime, 1);
    self->is_wearing = true;
}

void qd_breakdowns_toggle(qd_breakdowns *self, qd_context *context) {
    self->is_down = !self->is_down;
    if (!self->is_down) {
        qd_breakdowns_start(self, context);
        return;
    }
    self->failures++;
    self->failed_at = qd_now(context);
    self->due = self->awaits_repair ? INFINITY : qd_draw_end(context, self->repair, 1);
}

void qd_breakdowns_wear(qd_breakdowns *self, double now, bool is_busy) {
    if (!self->only_when_busy || self->is_down || is_busy == self->is_wearing || self->due <= now)
        return;
    bool is_exact = qd_is_fixed(self->uptime);
    if (is_busy) {
        self->due = is_exact ? qd_time_after(now, self->uptime_left) : now + self->uptime_left;
    } else {
        self->uptime_left = is_exact ? qd_time_since(self->due, now) : self->due - now;
        self->due = INFINITY;
    }
    self->is_wearing = is_busy;
}
