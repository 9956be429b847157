/* Runs the body of a small model, and gives its first and last values by name. */
#ifndef QD_TESTS_MODELICA_TRIAL_H
#define QD_TESTS_MODELICA_TRIAL_H

#include <criterion/criterion.h>
#include <qdevs/modelica.h>
#include <qdevs/run.h>

enum {
    MOST_COLUMNS = 64
};

typedef struct findings {
    qd_error error; /* its status is QD_OK if the run finished */
    qd_structure structure;
    char warning[256];
    size_t column_count;
    char names[MOST_COLUMNS][32];
    double first[MOST_COLUMNS], last[MOST_COLUMNS];
} findings;

typedef struct trial {
    const char *body;   /* what stands between "model m" and "end m;", from line 2 of m.mo on */
    const char *method; /* NULL: the default */
    double stop;        /* 0: 1 */
    qd_assignment set;  /* unless its name is NULL */
    const qd_table *inputs;
    double start;
    qd_assignment set_on_loading; /* unless its name is NULL */
} trial;

/* NULL, with the error filled in, if the model is refused. */
qd_system *read_body(const char *body, qd_error *error);

findings attempt(trial what);
/* These fail the test if the run did, or if there is no such column. */
double first_of(const findings *of, const char *name);
double last_of(const findings *of, const char *name);

void expect_failure(trial what, qd_status status, const char *words);

#define RUN(...) attempt((trial){.body = __VA_ARGS__})
#define EXPECT_FIRST(result, name, value)                                                          \
    cr_expect_float_eq(first_of(&(result), name), value, 1e-9, "%s starts at %.12g", name,         \
                       first_of(&(result), name))
#define EXPECT_LAST(result, name, value)                                                           \
    cr_expect_float_eq(last_of(&(result), name), value, 1e-5, "%s ends at %.12g", name,            \
                       last_of(&(result), name))
#define EXPECT_REFUSED(words, ...) expect_failure((trial){.body = __VA_ARGS__}, QD_REFUSED, words)

#endif
