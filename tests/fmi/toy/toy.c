/* An FMU that fails on any call out of order. It is a ball, a lag and a timer:
 *
 *     der(h) = v, der(v) = -g, and v := -e v below the ground
 *     der(x) = gain u - k x
 *     y = v + 10 bounces
 *     ticks counts quarters of a second, and ends the run at `last`
 *
 * For co-simulation it has only the lag and the timer. All its variables are doubles inside. */
#include "standard.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if VERSION == 2
#define FMI(name) fmi2##name
#define EITHER(second, third) fmi2##second
typedef int truth;
#else
#define FMI(name) fmi3##name
#define EITHER(second, third) fmi3##third
typedef bool truth;
#endif

/* The value references. */
enum {
    H,
    V,
    X,
    DER_H,
    DER_V,
    DER_X,
    G,
    E,
    K,
    U,
    Y,
    FAILS_AT,
    ASKS_AT,
    Z,
    GAIN,
    BOUNCES,
    TICKS,
    LAST,
    ANSWERS,
    LETTERS,
    GIVES_SIGNS,
    COUNT
};

enum {
    INSTANTIATED,
    INITIALIZATION,
    EVENT,
    CONTINUOUS,
    STEP
};

typedef struct state {
    double values[COUNT];
    double time, earliest;
    int mode;
    bool has_asked;
} state;

typedef struct toy {
    state now;
    bool is_exchange;
    qd_fmi2_callbacks second;
    qd_fmi3_log *third;
    void *environment;
} toy;

static qd_fmi_status require(const toy *self, bool holds, const char *complaint) {
    if (!holds && self->third)
        self->third(self->environment, QD_FMI_ERROR, "", complaint);
    else if (!holds)
        self->second.log(self->second.environment, "", QD_FMI_ERROR, "", "%s", complaint);
    return holds ? QD_FMI_OK : QD_FMI_ERROR;
}

static qd_fmi_status enter(toy *self, int from, int to) {
    bool is_in_order = self->now.mode == from;
    self->now.mode = to;
    return require(self, is_in_order, "a call is out of order");
}

static double *calculate(toy *self) {
    double *x = self->now.values;
    x[DER_H] = x[V];
    x[DER_V] = -x[G];
    x[DER_X] = x[GAIN] * x[U] - x[K] * x[X];
    x[Y] = x[V] + 10 * x[BOUNCES];
    x[Z] = x[GIVES_SIGNS] != 0 ? copysign(1, x[H] - (x[V] > 0 ? 1e-11 : 0)) : x[H];
    return x;
}

/* `last` comes from a file among the resources, which so must be where the FMU is told. */
static toy *make(bool is_exchange, const char *resources) {
    char path[4096], line[16];
    (void)snprintf(path, sizeof path, VERSION == 2 ? "%s/last.txt" : "%slast.txt", resources);
    FILE *file = fopen(path, "r");
    toy *self = file && fgets(line, sizeof line, file) ? calloc(1, sizeof *self) : NULL;
    if (file)
        (void)fclose(file);
    if (self)
        *self = (toy){.now.values = {[H] = 1,
                                     [X] = 1,
                                     [G] = 2,
                                     [E] = 0.5,
                                     [K] = 1,
                                     [GAIN] = 1,
                                     [FAILS_AT] = 1e9,
                                     [ASKS_AT] = 1e9,
                                     [LAST] = strtod(line, NULL)},
                      .is_exchange = is_exchange};
    return self;
}

static qd_fmi_status begin(toy *self, double start) {
    self->now.time = self->now.earliest = start;
    self->now.values[TICKS] = floor(4 * start);
    return QD_FMI_OK;
}

static qd_fmi2_event_info update(toy *self) {
    double *x = self->now.values;
    bool bounces = x[H] < 0 && x[V] < 0;
    if (bounces) {
        x[V] *= -x[E];
        x[BOUNCES]++;
    }
    x[TICKS] += self->now.time >= (x[TICKS] + 1) / 4;
    x[ANSWERS] = self->now.has_asked;
    self->now.earliest = self->now.time;
    return (qd_fmi2_event_info){bounces, x[TICKS] >= x[LAST], 0, bounces, 1, (x[TICKS] + 1) / 4};
}

static qd_fmi_status step(toy *self, double time, double length, bool *ends) {
    double *x = self->now.values, goal = x[GAIN] * x[U] / x[K];
    bool is_in_order = self->now.mode == STEP && length > 0 && fabs(time - self->now.time) < 1e-12;
    x[X] = goal + (x[X] - goal) * exp(-x[K] * length);
    self->now.time = time + length;
    x[TICKS] = floor(4 * self->now.time + 1e-9);
    *ends = x[TICKS] >= x[LAST];
    if (self->now.time > x[FAILS_AT])
        return require(self, false, "it is 100% too late");
    return require(self, is_in_order, "a step is out of order");
}

static qd_fmi_status set(toy *self, qd_fmi_reference reference, double value) {
    int mode = self->now.mode;
    self->now.values[reference] = value;
    if (reference == U || reference == GAIN)
        return require(self, mode != INSTANTIATED && (reference == U || mode != CONTINUOUS),
                       "an input is set in the wrong mode");
    return require(self, mode == INSTANTIATED, "a start value comes too late");
}

/* ---- What the versions share ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot take them */
#define ACCESS(getter, setter, type)                                                               \
    qd_fmi_status getter(toy *self, const qd_fmi_reference *at, size_t count, type *values) {      \
        for (size_t i = 0; i < count; i++)                                                         \
            values[i] = (type)calculate(self)[at[i]];                                              \
        return require(self, self->now.mode != INSTANTIATED, "nothing is computed yet");           \
    }                                                                                              \
    qd_fmi_status setter(toy *self, const qd_fmi_reference *at, size_t count,                      \
                         const type *values) {                                                     \
        for (size_t i = 0; i < count; i++)                                                         \
            if (set(self, at[i], values[i]) != QD_FMI_OK)                                          \
                return QD_FMI_ERROR;                                                               \
        return QD_FMI_OK;                                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

ACCESS(EITHER(GetReal, GetFloat64), EITHER(SetReal, SetFloat64), double)
ACCESS(EITHER(GetInteger, GetInt32), EITHER(SetInteger, SetInt32), int)
ACCESS(FMI(GetBoolean), FMI(SetBoolean), truth)

qd_fmi_status FMI(SetString)(toy *self, const qd_fmi_reference *at, size_t count,
                             const char *const *values) {
    (void)at, (void)count;
    return set(self, LETTERS, (double)strlen(values[0]));
}

qd_fmi_status FMI(SetDebugLogging)(void) {
    return QD_FMI_OK;
}

qd_fmi_status FMI(ExitInitializationMode)(toy *self) {
    return enter(self, INITIALIZATION, self->is_exchange ? EVENT : STEP);
}

qd_fmi_status FMI(EnterEventMode)(toy *self) {
    return enter(self, CONTINUOUS, EVENT);
}

qd_fmi_status FMI(EnterContinuousTimeMode)(toy *self) {
    return enter(self, EVENT, CONTINUOUS);
}

qd_fmi_status FMI(Terminate)(void) {
    return QD_FMI_OK;
}

void FMI(FreeInstance)(toy *self) {
    free(self);
}

qd_fmi_status FMI(SetTime)(toy *self, double time) {
    self->now.time = time;
    return require(self, time >= self->now.earliest, "time goes back before an event");
}

qd_fmi_status FMI(SetContinuousStates)(toy *self, const double *states, size_t count) {
    memcpy(self->now.values, states, count * sizeof *states);
    return enter(self, CONTINUOUS, CONTINUOUS);
}

qd_fmi_status FMI(GetContinuousStates)(toy *self, double *states, size_t count) {
    memcpy(states, self->now.values, count * sizeof *states);
    return QD_FMI_OK;
}

qd_fmi_status FMI(GetNominalsOfContinuousStates)(toy *self, double *nominals, size_t count) {
    for (size_t i = 0; i < count; i++)
        nominals[i] = 1;
    return require(self, count == 3, "there are three states");
}

qd_fmi_status EITHER(GetDerivatives, GetContinuousStateDerivatives)(toy *self, double *rates,
                                                                    size_t count) {
    memcpy(rates, calculate(self) + DER_H, count * sizeof *rates);
    return require(self, self->now.time <= self->now.values[FAILS_AT], "it is 100% too late");
}

qd_fmi_status FMI(GetEventIndicators)(toy *self, double *indicators, size_t count) {
    *indicators = calculate(self)[Z];
    return require(self, count == 1, "there is one indicator");
}

qd_fmi_status FMI(CompletedIntegratorStep)(toy *self, truth is_for_good, truth *asks, truth *ends) {
    (void)is_for_good;
    *asks = !self->now.has_asked && self->now.time > self->now.values[ASKS_AT];
    *ends = false;
    self->now.has_asked |= *asks;
    self->now.earliest = self->now.time;
    return enter(self, CONTINUOUS, CONTINUOUS);
}

qd_fmi_status EITHER(GetFMUstate, GetFMUState)(toy *self, state **copy) {
    if ((*copy = malloc(sizeof **copy)))
        **copy = self->now;
    return require(self, *copy, "out of memory");
}

qd_fmi_status EITHER(SetFMUstate, SetFMUState)(toy *self, const state *copy) {
    self->now = *copy;
    return QD_FMI_OK;
}

qd_fmi_status EITHER(FreeFMUstate, FreeFMUState)(toy *self, state **copy) {
    (void)self;
    free(*copy);
    return QD_FMI_OK;
}

qd_fmi_status EITHER(SerializedFMUstateSize, SerializedFMUStateSize)(toy *self, const state *copy,
                                                                     size_t *size) {
    (void)self;
    *size = sizeof *copy;
    return QD_FMI_OK;
}

qd_fmi_status EITHER(SerializeFMUstate, SerializeFMUState)(toy *self, const state *copy,
                                                           char *bytes, size_t size) {
    (void)self;
    memcpy(bytes, copy, size);
    return QD_FMI_OK;
}

qd_fmi_status EITHER(DeSerializeFMUstate, DeserializeFMUState)(toy *self, const char *bytes,
                                                               size_t size, state **copy) {
    if ((*copy = malloc(size)))
        memcpy(*copy, bytes, size);
    return require(self, *copy, "out of memory");
}

/* ---- Where they differ ---- */

#if VERSION == 2

toy *fmi2Instantiate(const char *name, qd_fmi_interface interface, const char *token,
                     const char *resources, const qd_fmi2_callbacks *callbacks) {
    (void)name, (void)token;
    toy *self = make(interface == QD_MODEL_EXCHANGE, resources + strlen("file://"));
    if (self)
        self->second = *callbacks;
    return self;
}

qd_fmi_status fmi2SetupExperiment(toy *self, int has_tolerance, double tolerance, double start) {
    (void)has_tolerance, (void)tolerance;
    return begin(self, start);
}

qd_fmi_status fmi2EnterInitializationMode(toy *self) {
    return enter(self, INSTANTIATED, INITIALIZATION);
}

qd_fmi_status fmi2NewDiscreteStates(toy *self, qd_fmi2_event_info *info) {
    *info = update(self);
    return enter(self, EVENT, EVENT);
}

qd_fmi_status fmi2DoStep(toy *self, double time, double length) {
    bool ends = false;
    qd_fmi_status status = step(self, time, length, &ends);
    return ends ? QD_FMI_DISCARD : status;
}

qd_fmi_status fmi2GetBooleanStatus(toy *self, qd_fmi2_question question, int *answer) {
    *answer = self->now.values[TICKS] >= self->now.values[LAST];
    return require(self, question == QD_FMI2_TERMINATED, "only one question is answered");
}

#else

toy *fmi3InstantiateModelExchange(const char *name, const char *token, const char *resources,
                                  bool is_visible, bool is_logging, void *environment,
                                  qd_fmi3_log *log) {
    (void)name, (void)token, (void)is_visible, (void)is_logging;
    toy *self = make(true, resources);
    if (self) {
        self->third = log;
        self->environment = environment;
    }
    return self;
}

toy *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources,
                                 bool is_visible, bool is_logging, bool uses_events,
                                 bool may_return_early, const void *intermediates, size_t count,
                                 void *environment, qd_fmi3_log *log) {
    (void)uses_events, (void)may_return_early, (void)intermediates, (void)count;
    toy *self = fmi3InstantiateModelExchange(name, token, resources, is_visible, is_logging,
                                             environment, log);
    if (self)
        self->is_exchange = false;
    return self;
}

qd_fmi_status fmi3EnterInitializationMode(toy *self, bool has_tolerance, double tolerance,
                                          double start) {
    (void)has_tolerance, (void)tolerance;
    begin(self, start);
    return enter(self, INSTANTIATED, INITIALIZATION);
}

qd_fmi_status fmi3UpdateDiscreteStates(toy *self, bool *needs_more, bool *ends,
                                       bool *has_new_nominals, bool *has_new_states,
                                       bool *has_next_time, double *next_time) {
    qd_fmi2_event_info info = update(self);
    *needs_more = info.needs_more;
    *ends = info.terminates;
    *has_new_nominals = info.has_new_nominals;
    *has_new_states = info.has_new_states;
    *has_next_time = info.has_next_time;
    *next_time = info.next_time;
    return enter(self, EVENT, EVENT);
}

qd_fmi_status fmi3DoStep(toy *self, double time, double length, bool is_for_good, bool *asks,
                         bool *ends) {
    (void)is_for_good;
    *asks = false;
    return step(self, time, length, ends);
}

#endif
