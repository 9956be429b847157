#include "base/workers.h"

#include <qdevs/watch.h>
#include <stdatomic.h>
#include <stdlib.h>

struct qd_watch {
    bool (*ask)(void *context, double time);
    void *context;
    double period, due;
    atomic_bool is_interrupted;
};

qd_watch *qd_watch_new(bool (*ask)(void *context, double time), void *context, double period) {
    qd_watch *self = malloc(sizeof *self);
    if (self)
        *self = (qd_watch){ask, context, period, qd_wall_seconds() + period, false};
    return self;
}

void qd_watch_free(qd_watch *watch) {
    free(watch);
}

static bool keep_going(void *context, double time) {
    qd_watch *self = context;
    if (self->ask && qd_wall_seconds() >= self->due) {
        if (!self->ask(self->context, time))
            qd_watch_interrupt(self, true);
        self->due = qd_wall_seconds() + self->period;
    }
    return !atomic_load(&self->is_interrupted);
}

void qd_watch_runs(qd_watch *watch, qd_settings *settings) {
    settings->keep_going = keep_going;
    settings->context = watch;
}

void qd_watch_interrupt(qd_watch *watch, bool is_interrupted) {
    atomic_store(&watch->is_interrupted, is_interrupted);
}
