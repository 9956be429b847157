#include "methods.h"

#include "auto/auto.h"
#include "instance/lifecycle.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static const qd_method methods[] = {
    {.name = "auto"},
    {.name = "qss1", .qss = {QD_TEXTBOOK, 1}},
    {.name = "qss2", .qss = {QD_TEXTBOOK, 2}},
    {.name = "qss3", .qss = {QD_TEXTBOOK, 3}},
    {.name = "qss4", .qss = {QD_TEXTBOOK, 4}},
    {.name = "liqss1", .qss = {QD_LIQSS, 1}},
    {.name = "liqss2", .qss = {QD_LIQSS, 2}},
    {.name = "liqss3", .qss = {QD_LIQSS, 3}},
    {.name = "liqss4", .qss = {QD_LIQSS, 4}},
    {.name = "cheqss1", .qss = {QD_CHEBYSHEV, 1}},
    {.name = "cheqss2", .qss = {QD_CHEBYSHEV, 2}},
    {.name = "cheqss3", .qss = {QD_CHEBYSHEV, 3}},
    {.name = "cheqss4", .qss = {QD_CHEBYSHEV, 4}},
    {.name = "legqss1", .qss = {QD_LEGENDRE, 1}},
    {.name = "legqss2", .qss = {QD_LEGENDRE, 2}},
    {.name = "legqss3", .qss = {QD_LEGENDRE, 3}},
    {.name = "legqss4", .qss = {QD_LEGENDRE, 4}},
    {.name = "cvode-bdf", .stepper = &qd_cvode_bdf},
    {.name = "cvode-adams", .stepper = &qd_cvode_adams},
    {.name = "arkode-erk", .stepper = &qd_arkode_erk},
#ifndef QD_WITHOUT_GSL /* as in an exported FMU */
    {.name = "gsl-rkf45", .stepper = &qd_gsl_rkf45},
    {.name = "gsl-rk8pd", .stepper = &qd_gsl_rk8pd},
    {.name = "gsl-msbdf", .stepper = &qd_gsl_msbdf},
    {.name = "gsl-bsimp", .stepper = &qd_gsl_bsimp},
#endif
    {.name = "tsit5", .stepper = &qd_tsit5},
    {.name = "dopri5", .stepper = &qd_dopri5},
    {.name = "dop853", .stepper = &qd_dop853},
    {.name = "taylor", .stepper = &qd_taylor_series},
    {.name = "rodas5p", .stepper = &qd_rodas5p},
};

static const qd_method quantized = {"auto's quantizer", {QD_LEGENDRE, 4}, .shares_program = true};
static const qd_method implicit = {"auto's BDF", .stepper = &qd_cvode_bdf, .shares_program = true};

bool qd_is_auto(const char *name) {
    return !name || strcasecmp(name, methods[0].name) == 0;
}

const char *qd_method_unlike(const char *chosen) {
    return strstr(chosen, "qss") ? implicit.name : quantized.name;
}

const char *qd_method_name(size_t index) {
    return index < QD_COUNT(methods) ? methods[index].name : NULL;
}

qd_status qd_method_find(const char *name, const qd_method **method, qd_error *error) {
    char names[512] = "";
    size_t length = 0;
    *method = strcmp(name, quantized.name) == 0 ? &quantized : &implicit;
    if (strcmp(name, (*method)->name) == 0)
        return QD_OK;
    for (size_t i = 0; i < QD_COUNT(methods); i++) {
        *method = &methods[i];
        if (strcasecmp(name, methods[i].name) == 0)
            return QD_OK;
    }
    for (size_t i = 0; i < QD_COUNT(methods); i++)
        length += (size_t)snprintf(names + length, sizeof names - length, " %s", methods[i].name);
    return qd_fail(error, QD_REFUSED, "there is no method '%s'; choose from:%s", name, names);
}

static bool is_auto(const qd_method *method) {
    return !method->stepper && method->qss.order == 0;
}

qd_request qd_method_request(const qd_method *method, const qd_system *system,
                             const qd_settings *settings) {
    qd_request request = {-1, -1, QD_TAYLOR_DEGREE, .rates = true};
    bool is_as_auto = is_auto(method) || method->shares_program;
    if (is_as_auto || !method->stepper)
        request = qd_qss_request(is_as_auto ? qd_auto_quantizer(settings->rtol) : method->qss);
    request.rates |= is_as_auto;
    request.solution = is_as_auto || method->stepper == &qd_taylor_series;
    if (request.rates || system->leaves_end > system->state_count)
        request.segment_degree = QD_TAYLOR_DEGREE;
    return request;
}

qd_status qd_method_compile(const qd_system *system, const qd_settings *settings, qd_error *error) {
    const qd_method *method = NULL;
    QD_TRY(qd_method_find(settings->method, &method, error));
    return system->maker->program(system, qd_method_request(method, system, settings),
                                  &(const qd_program *){0}, error);
}

qd_status qd_method_start(const qd_method *method, qd_instance *instance, const qd_system *system,
                          const qd_settings *settings, qd_survey_site site,
                          qd_coordinator *coordinator) {
    QD_TRY(qd_instance_init(instance, system, settings, qd_method_request(method, system, settings),
                            site, coordinator));
    instance->method = method->name;
    qd_slot *states = QD_NEW(&instance->arena, qd_slot, system->state_count);
    QD_TRY(qd_instance_check_memory(instance));
    for (qd_slot state = 0; state < system->state_count; state++)
        states[state] = state;
    qd_subset all = {states, system->state_count};
    if (all.count == 0)
        return QD_OK;
    if (is_auto(method))
        return qd_auto_start(instance, all);
    qd_integrator *integrator = NULL;
    qd_qss_method qss = {method->qss.family, instance->request.rate_degree};
    QD_TRY(method->stepper ? qd_classic_make(instance, method->stepper, all, 1, &integrator)
                           : qd_qss_make(instance, qss, all, &integrator));
    qd_instance_assign(integrator);
    return QD_OK;
}
