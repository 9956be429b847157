/* A model of any kind as a user names it, and the settings that a user chooses for it. */
#ifndef QDEVS_LOAD_H
#define QDEVS_LOAD_H

#include <qdevs/hybrid.h>
#include <qdevs/modelica.h>

/* Makes systems from one source. It is constant, so any threads may share it. */
typedef struct qd_loader qd_loader;

/* What it points to must outlive the loader, but for the flags. */
typedef struct qd_model_source {
    /* A .c file that defines qd_build(), or whatever qd_modelica_load() takes. With `text` or
     * `build`, it is only a name. */
    const char *path;
    const char *text;            /* in Modelica */
    qd_build_function *build;    /* of a DEVS model */
    qd_modelica_options options; /* of which the assignments hold for every kind of model */
    /* For the compiler of a .c file, such as "-I" and the folder that holds qdevs/. */
    const char *const *flags;
    size_t flag_count;
} qd_model_source;

/* Compiles a .c file, and reads nothing else yet. Returns NULL on failure. */
QD_API qd_loader *qd_loader_new(const qd_model_source *source, qd_error *error);
/* It must outlive the systems that it has made. */
QD_API void qd_loader_free(qd_loader *loader);

/* A new system, with these assignments after the source's own. Returns NULL on failure. */
QD_API qd_system *qd_load(const qd_loader *loader, const qd_assignment *assignments, size_t count,
                          qd_error *error);

/* Whether another value for `name` takes another qd_load(), and not just another run. */
QD_API bool qd_is_structural(const qd_system *system, const char *name);

/* Settings that take the place of the model's own. */
typedef struct qd_choices {
    const char *method, *record;                        /* NULL if not chosen */
    double accuracy, rtol, atol, start, stop, interval; /* NaN if not chosen */
    /* Of the rows, or NULL. The last is the stop time, unless that is chosen. Those beyond a chosen
     * start or stop are left out. */
    const double *times;
    size_t time_count;
    const qd_table *inputs; /* or NULL */
    uint64_t seed;
    bool has_seed;
    uint64_t threads; /* 0 if not chosen */
} qd_choices;

QD_API qd_choices qd_no_choices(void);

/* The settings for a system that `loader` has made. They point to what the choices do. */
QD_API qd_status qd_choose_settings(const qd_loader *loader, const qd_system *system,
                                    const qd_choices *choices, qd_settings *settings,
                                    qd_error *error);

#endif
