/* What can be run: a system, or a DEVS model. */
#ifndef QD_RUN_CHECK_SUBJECT_H
#define QD_RUN_CHECK_SUBJECT_H

#include "system/system.h"
#include "timeline.h"

typedef struct qd_subject qd_subject;

/* The first member of whatever describes one. */
struct qd_subject {
    /* Runs it once, at the tolerances of the settings or else those of the terms' survey. */
    qd_status (*run)(const qd_subject *subject, const qd_settings *settings, qd_run_terms terms,
                     const qd_recorder *recorder, qd_summary *summary, qd_error *error);
    /* Compiles what such a run needs, which then takes no lock and writes no file. */
    qd_status (*compile)(const qd_subject *subject, const qd_settings *settings, qd_error *error);
    /* Its maker gives the model's name and hash. qd_run_subject() adds what each run samples. */
    qd_layout layout;
    const qd_variable *variables;
    size_t variable_count;
    const qd_binding *const *bindings; /* as a system has them, or NULL */
    bool is_exact;                     /* nothing in it is integrated or delayed */
    bool has_signals;      /* between components, which have only the tolerances of the settings */
    bool has_side_effects; /* it may: it runs code of the user's */
    struct qd_survey **settled; /* if not NULL, a check leaves its last tolerances there */
};

#endif
