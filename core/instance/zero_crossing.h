/* One condition as its zero-crossing detector knows it, and the forecast of when it will next
 * change. */
#ifndef QD_INSTANCE_ZERO_CROSSING_H
#define QD_INSTANCE_ZERO_CROSSING_H

#include "instance/instance.h"
#include "instance/simultaneity.h"
#include "instance/zeno.h"
#include "system/crossing.h"

typedef enum qd_watch_kind {
    QD_WATCH_LEVEL,  /* affine in one leaf alone, the commonest kind, which needs no kernel */
    QD_WATCH_AFFINE, /* its segment is exact */
    QD_WATCH_CURVED, /* its segment is an enclosure, and is renewed before that can hide a crossing
                      */
} qd_watch_kind;

typedef struct qd_forecast {
    double time;           /* infinite if nothing happens before a leaf has a new segment */
    int8_t direction;      /* of the crossing; 0 if it is only time to look again */
    bool is_late;          /* z has been found outside already, and by more than round-off */
    bool is_alone;         /* the crossing does nothing, and so is no event */
    bool is_waiting;       /* for the event that the crossing is part of */
    bool is_at_time_event; /* which has then given it its time */
} qd_forecast;

/* What a level needs comes first, in one cache line. */
typedef struct qd_zero_crossing {
    _Alignas(64) qd_forecast forecast;
    qd_range range; /* in which the condition keeps its value */
    double gain;    /* the partial derivatives' magnitudes added up, if they are constant; a level's
                       has a sign */
    double offset;  /* of a level: z = gain * leaf + offset. Else the size of the terms of z. */
    double scale;   /* the farthest that z has been seen from an edge */
    union {
        qd_slot leaf;     /* of a level */
        uint32_t form;    /* if it `has_form`: its place in instance->affine_forms */
        float first_span; /* if curved: what its first segment after an event should try to cover */
    };
    uint16_t resets; /* events that have set its leaves: each adds round-off to its times */
    bool is_calm;    /* a level with no forecast, and no recent crossing to mind */
    uint8_t kind : 2;
    bool is_asserted : 1;      /* nothing else reads the condition */
    bool is_stale : 1;         /* an event has concerned it since these were computed */
    bool has_been_inside : 1;  /* clear of the edge by which it entered */
    bool was_late : 1;         /* its last crossing */
    bool was_held : 1;         /* likewise, by the hysteresis */
    bool is_in_hysteresis : 1; /* z is past an edge, and the range has been widened to hold it */
    bool has_form : 1;
    bool is_screened : 1; /* see crossing_screen.h */
    /* For sliding.c: of the shape; its last change was a plain crossing; a slide has just ended. */
    bool is_surface : 1, has_just_crossed : 1, is_released : 1;
    qd_crossings crossings;
    double speed;    /* |dz/dt| at the crossing that is forecast */
    double residual; /* |z| at the last crossing: a z this small has not moved */
    float grace;     /* for coming to rest after a late landing; 0 unless one is planned or made */
    float span;      /* if curved: what its next segment should try to cover */
    uint16_t proven_speeds[2]; /* the grades of its last fall and rise that were found real */
    uint32_t node;
} qd_zero_crossing;

/* A zero-crossing detector that has yet to look ahead. */
qd_zero_crossing qd_zero_crossing_make(qd_instance *instance, uint32_t node);

/* Renews the forecast from the leaves' segments, and asks to hear of those that matter closely.
 * Returns |dz/dt| if z has just crossed and moves by more than its errors, and else a negative
 * number. */
double qd_zero_crossing_look_ahead(qd_instance *instance, qd_zero_crossing *crossing, double now);

/* How far to look along segments that last from `begin` until `end`. A crossing that round-off puts
 * just after a solver's step belongs to the event that ends the step. */
static inline double qd_watched_span(double begin, double end) {
    return end - begin + qd_min(end * QD_LARGEST_TIME_ERROR, end - begin);
}

/* The next two for a function that is no level. The second also renews its gain and its size. */
double qd_zero_crossing_evaluate(qd_instance *instance, const qd_zero_crossing *crossing,
                                 double now);
double qd_zero_crossing_linearize(qd_instance *instance, qd_zero_crossing *crossing, double now);

/* The same with the leaves as the frame has them, as during an event. */
double qd_zero_crossing_measure(qd_instance *instance, qd_zero_crossing *crossing, double now);

/* z on the leaves' segments. */
QD_INLINE double qd_zero_crossing_value(qd_instance *instance, const qd_zero_crossing *crossing,
                                        double now) {
    if (crossing->kind != QD_WATCH_LEVEL || crossing->is_stale)
        return qd_zero_crossing_evaluate(instance, crossing, now);
    return crossing->gain * qd_taylor_at(&instance->segments[crossing->leaf], now) +
           crossing->offset;
}

/* The finest difference in z that the tolerances resolve: the sum of |dz/dx| quantum(x) over the
 * leaves x. */
QD_INLINE double qd_zero_crossing_resolution(qd_instance *instance, qd_zero_crossing *crossing,
                                             double now) {
    if (crossing->kind != QD_WATCH_LEVEL)
        return qd_zero_crossing_linearize(instance, crossing, now);
    return __builtin_fabs(crossing->gain) *
           qd_instance_quantum(instance, crossing->leaf, instance->segments[crossing->leaf].c[0]);
}

/* Whether a discrete variable has a say in the first or second derivative of z. It needs room
 * for the leaves of z. */
bool qd_zero_crossing_has_modes(qd_instance *instance, const qd_zero_crossing *crossing,
                                qd_slot *room);

#endif
