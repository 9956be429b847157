#include "instance/tracers.h"

#include "math/span_control.h"

#include <math.h>
#include <stdio.h>

typedef struct tracer {
    qd_slot slot; /* QD_NONE until it follows one */
    bool has_jumped;
    double span; /* what the next piece of an algebraic variable should try to cover */
} tracer;

typedef struct qd_tracers {
    qd_population population;
    qd_listener listener;
    qd_instance *instance;
    tracer *members;
    qd_rows by_leaf, by_slot;
    qd_piece_function *receive;
    qd_margin_function *margin;
    void *context;
} tracers;

static tracers *owner_of(qd_listener *listener) {
    return (tracers *)(void *)((char *)listener - offsetof(tracers, listener));
}

static void hear_segment(qd_listener *listener, qd_slot leaf, double now, bool is_step) {
    (void)now, (void)is_step;
    tracers *self = owner_of(listener);
    QD_EACH (member, &self->by_leaf, leaf)
        qd_activate(&self->population, *member);
}

static void note_jump(tracers *self, qd_slot slot) {
    QD_EACH (member, &self->by_slot, slot) {
        self->members[*member].has_jumped = true;
        qd_activate(&self->population, *member);
    }
}

static void hear_event(qd_listener *listener, const qd_event *event) {
    tracers *self = owner_of(listener);
    const qd_system *system = self->instance->system;
    for (uint32_t i = 0; i < event->change_count; i++)
        note_jump(self, event->changes[i].slot);
    for (uint32_t i = 0; i < event->algebraic_count; i++) {
        uint32_t node = event->algebraic_nodes[i];
        for (uint32_t k = 0; k < qd_shape_of(system, node)->results; k++)
            note_jump(self, system->nodes[node].target + k);
    }
}

typedef struct tracing {
    const tracers *self;
    const qd_closure *closure;
    uint32_t member;
} tracing;

static double excess_over(void *context, double span) {
    const tracing *it = context;
    const tracers *self = it->self;
    qd_instance *instance = self->instance;
    const qd_taylor *segment = &instance->segments[self->members[it->member].slot];
    qd_frame frame = instance->frame;
    frame.expense = NULL; /* what is recorded must not sway the choice of a method */
    qd_expand_closure(&instance->evaluator, &frame, instance->segments, QD_EXACT, it->closure,
                      instance->coordinator->now, span);
    double margin = self->margin ? self->margin(self->context, it->member, segment->c[0])
                                 : qd_max(instance->atol, instance->rtol * fabs(segment->c[0]));
    return segment->remainder / margin;
}

static void trace(tracers *self, uint32_t member, double now) {
    qd_instance *instance = self->instance;
    tracer *t = &self->members[member];
    qd_piece piece = {.until = INFINITY, .jumps = t->has_jumped};
    qd_closure closure = qd_closure_of_slots(&instance->evaluator, &t->slot, 1);
    for (uint32_t i = 0; i < closure.leaf_count; i++)
        piece.until = qd_min(piece.until, instance->expiries[closure.leaves[i]]);
    if (closure.node_count > 0) {
        double wanted = qd_min(piece.until, instance->duration) - now;
        double span =
            qd_fit_span(excess_over, &(tracing){self, &closure, member}, qd_min(t->span, wanted),
                        qd_shortest_span(instance, now), instance->request.segment_degree + 1);
        qd_schedule(&self->population, member, span < wanted ? now + span : INFINITY);
        piece.until = span < wanted ? now + span : piece.until;
        t->span = QD_SPAN_FACTOR * span;
    }
    if (t->slot < instance->system->continuous_end)
        piece.segment = instance->segments[t->slot];
    else
        piece.segment.c[0] = instance->frame.values[t->slot];
    qd_taylor_advance(&piece.segment, QD_TAYLOR_DEGREE, now);
    t->has_jumped = false;
    self->receive(self->context, member, &piece);
}

static void trace_all(qd_population *population, const uint32_t *members, uint32_t count,
                      double now) {
    for (uint32_t i = 0; i < count && !population->coordinator->halted; i++)
        trace((tracers *)population, members[i], now);
}

static void archive_state(qd_population *population, qd_archive *archive) {
    QD_ARCHIVE_ITEMS(archive, ((tracers *)population)->members, population->size);
}

static void prolong(qd_population *population, double now) {
    for (uint32_t member = 0; member < population->size; member++)
        if (((tracers *)population)->members[member].slot != QD_NONE)
            qd_schedule(population, member, now);
}

static void describe(const qd_population *population, uint32_t member, char *name,
                     size_t capacity) {
    const tracers *self = (const tracers *)population;
    (void)snprintf(name, capacity, "the trajectory of %s",
                   qd_slot_name(self->instance->system, self->members[member].slot).text);
}

qd_status qd_tracers_index(qd_tracers *self) {
    uint32_t count = self->population.size;
    qd_instance *instance = self->instance;
    qd_arena *arena = &instance->arena;
    for (qd_rows_begin(&self->by_leaf, instance->system->leaves_end, arena);
         qd_rows_pass(&self->by_leaf, arena);) {
        for (uint32_t member = 0; member < count; member++) {
            if (self->members[member].slot == QD_NONE)
                continue;
            qd_closure closure =
                qd_closure_of_slots(&instance->evaluator, &self->members[member].slot, 1);
            for (uint32_t i = 0; i < closure.leaf_count; i++) {
                qd_rows_add(&self->by_leaf, closure.leaves[i], member);
                instance->audiences[closure.leaves[i]] |= QD_RECORDED;
            }
        }
    }
    for (qd_rows_begin(&self->by_slot, instance->system->slot_count, arena);
         qd_rows_pass(&self->by_slot, arena);)
        for (uint32_t member = 0; member < count; member++)
            if (self->members[member].slot != QD_NONE)
                qd_rows_add(&self->by_slot, self->members[member].slot, member);
    return qd_instance_check_memory(instance);
}

qd_status qd_tracers_make(qd_instance *instance, uint32_t count, qd_piece_function *receive,
                          qd_margin_function *margin, void *context, qd_tracers **made) {
    static const qd_population_type type = {.stage = QD_ZERO_CROSSING_STAGE,
                                            .transition = trace_all,
                                            .describe = describe,
                                            .archive = archive_state,
                                            .prolong = prolong};
    tracers *self = *made = QD_NEW(&instance->arena, tracers, 1);
    tracer *members = QD_NEW(&instance->arena, tracer, count);
    QD_TRY(qd_instance_check_memory(instance));
    *self = (tracers){.listener = {.event = hear_event, .segment = hear_segment},
                      .instance = instance,
                      .members = members,
                      .receive = receive,
                      .margin = margin,
                      .context = context};
    for (uint32_t member = 0; member < count; member++)
        members[member] = (tracer){.slot = QD_NONE, .span = INFINITY};
    qd_instance_listen(instance, &self->listener);
    return qd_instance_populate(instance, &self->population, &type, count);
}

void qd_tracers_follow(qd_tracers *self, uint32_t index, qd_slot slot) {
    self->members[index].slot = slot;
    qd_schedule(&self->population, index, self->instance->coordinator->now);
}

qd_status qd_tracers_start(qd_instance *instance, const qd_slot *slots, uint32_t count,
                           qd_piece_function *receive, qd_margin_function *margin, void *context) {
    tracers *self = NULL;
    QD_TRY(qd_tracers_make(instance, count, receive, margin, context, &self));
    for (uint32_t member = 0; member < count; member++)
        qd_tracers_follow(self, member, slots[member]);
    return qd_tracers_index(self);
}
