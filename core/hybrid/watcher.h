/* One condition as its watcher knows it, and the forecast of when it will next change. */
#ifndef QD_HYBRID_WATCHER_H
#define QD_HYBRID_WATCHER_H

#include "hybrid/crossing.h"
#include "hybrid/plant.h"
#include "hybrid/zeno.h"

typedef enum qd_watch_kind {
    QD_WATCH_LEVEL,  /* affine in one leaf alone, the commonest kind, which needs no kernel */
    QD_WATCH_AFFINE, /* its path is exact */
    QD_WATCH_CURVED, /* its path is an enclosure, and is renewed before that can hide a crossing */
} qd_watch_kind;

typedef struct qd_forecast {
    double time;      /* infinite if nothing happens before a leaf has a new path */
    float speed;      /* |dz/dt| then */
    int8_t direction; /* of the crossing; 0 if it is only time to look again */
    bool is_late;     /* z has been found outside already, and by more than round-off */
} qd_forecast;

/* What a level needs comes first, in one cache line. */
typedef struct qd_watcher {
    _Alignas(64) qd_forecast forecast;
    qd_range range; /* in which the condition keeps its value */
    double gain;   /* the slopes' magnitudes added up, if they are constant; a level's has a sign */
    double offset; /* of a level: z = gain * leaf + offset */
    qd_slot leaf;
    uint8_t kind;
    bool is_stale;        /* an event has concerned it since these were computed */
    bool has_been_inside; /* clear of the edge by which it entered */
    bool is_alone;        /* its crossing does nothing, and so needs no rendezvous */
    bool was_late;        /* its last crossing */
    bool is_waiting;      /* for the rendezvous of its crossing */
    bool is_calm;         /* a level with no forecast, and no recent crossing to mind */
    qd_crossings crossings;
    float residual; /* |z| at the last crossing: a z this small has not moved */
    float grace;    /* for coming to rest after a late landing; 0 unless one is planned or made */
    float span;     /* if curved: what its next path should try to cover */
    float scale;    /* if curved: the largest |z| seen */
    uint32_t node;
} qd_watcher;

/* A watcher that has yet to look ahead. */
qd_watcher qd_watcher_make(qd_plant *plant, uint32_t node);

/* Renews the forecast from the leaves' paths, and asks to hear of those that matter closely.
 * Returns |dz/dt| if z has just crossed and moves by more than its errors, and else a negative
 * number. */
double qd_watcher_look_ahead(qd_plant *plant, qd_watcher *watcher, double now);

/* z on the leaves' paths. */
double qd_watcher_value(qd_plant *plant, const qd_watcher *watcher, double now);

/* Whether a discrete variable has a say in the first or second derivative of z. */
bool qd_watcher_has_modes(qd_plant *plant, const qd_watcher *watcher);

/* The finest difference in z that the tolerances resolve. */
double qd_watcher_resolution(qd_plant *plant, const qd_watcher *watcher, double now);

#endif
