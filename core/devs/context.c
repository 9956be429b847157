#include "devs/context.h"

#include "devs/streams.h"

#include <Random123/philox.h>

void qd_stop(qd_context *context, qd_status status, const char *format, ...) {
    if (context->error.status != QD_OK && context->culprit <= context->number)
        return;
    va_list arguments;
    va_start(arguments, format);
    qd_vfail(&context->error, QD_STOPPED, format, arguments);
    va_end(arguments);
    qd_fail(&context->error, status == QD_OK ? QD_STOPPED : status, "at t = %.12g, %s: %s",
            context->simulation->settings.start + context->now,
            qd_name_of(context->simulation, context->number).text, context->error.message);
    context->culprit = context->number;
    context->is_ending = true;
}

void qd_adopt_ending(qd_context *context, const qd_context *other) {
    context->is_ending |= other->is_ending;
    if (other->error.status != QD_OK &&
        (context->error.status == QD_OK || other->culprit < context->culprit)) {
        context->error = other->error;
        context->culprit = other->culprit;
    }
}

void qd_conclude(qd_context *context) {
    qd_coordinator *coordinator = &context->simulation->coordinator;
    coordinator->halted |= context->is_ending;
    if (context->error.status != QD_OK)
        qd_coordinator_fail(coordinator, context->error.status, "%s", context->error.message);
}

void qd_finish(qd_context *context) {
    context->is_ending = true;
}

__attribute__((cold)) static void refuse_wait(qd_context *context, double wait) {
    if (!(context->phase & QD_CHANGING))
        qd_stop(context, QD_STOPPED, "an output function cannot set the time advance");
    else if (isnan(wait))
        qd_stop(context, QD_STOPPED, "its time advance is NaN");
    else
        qd_stop(context, QD_STOPPED, "its time advance is negative (%g)", wait);
}

void qd_hold(qd_context *context, double wait) {
    if (wait >= 0 && context->phase & QD_CHANGING)
        context->next = context->now + wait;
    else
        refuse_wait(context, wait);
}

void qd_hold_until(qd_context *context, double time) {
    if (time >= context->now && context->phase & QD_CHANGING)
        context->next = time;
    else
        refuse_wait(context, time - context->now);
}

double qd_now(const qd_context *context) {
    return context->now;
}

double qd_elapsed(const qd_context *context) {
    return context->now - context->atomic->last;
}

const qd_settings *qd_run_settings(const qd_context *context) {
    return &context->simulation->settings;
}

qd_id qd_self(const qd_context *context) {
    qd_id id = qd_id_of(context->simulation, context->number);
    id.number = qd_number_in_whole(context->simulation->model, id.number);
    return id;
}

qd_id qd_sender(const qd_context *context, qd_message message) {
    const qd_simulation *simulation = context->simulation;
    const qd_model *whole = qd_whole_of(simulation->model);
    uint32_t number = message.sender - simulation->base;
    if (number >= whole->component_count)
        return number < simulation->started ? qd_id_of(simulation, number) : (qd_id){0};
    const qd_group *group = qd_group_of(whole, number);
    return (qd_id){group->role == QD_SINGLE ? group->first : number, QD_ROOT.generation};
}

uint32_t qd_index(const qd_context *context) {
    const qd_model *model = qd_whole_of(context->simulation->model);
    uint32_t number = qd_number_in_whole(context->simulation->model, context->number);
    return number < model->component_count ? number - qd_group_of(model, number)->first : 0;
}

uint64_t qd_random_bits(qd_context *context) {
    const qd_simulation *simulation = context->simulation;
    qd_atomic *atomic = context->atomic;
    philox2x64_ctr_t counter = {
        {(uint64_t)atomic->draws_carry << 32 | atomic->draws, qd_stream_of(context)}};
    if (++atomic->draws == 0)
        atomic->draws_carry++;
    return philox2x64(counter, (philox2x64_key_t){{simulation->settings.seed}}).v[0];
}

double qd_random(qd_context *context) {
    return ((double)(int64_t)(qd_random_bits(context) >> 12) + 0.5) * 0x1p-52;
}

double qd_random_exponential(qd_context *context, double mean) {
    return -mean * log(qd_random(context));
}
