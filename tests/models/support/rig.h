/* A model under test with its simulation. Any failure that is not asked for fails the test. */
#ifndef TESTS_MODELS_RIG_H
#define TESTS_MODELS_RIG_H

#include <criterion/criterion.h>
#include <math.h>
#include <qdevs/blocks.h>
#include <qdevs/devs.h>
#include <qdevs/discrete.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

#define assert_near(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        double got = (actual), wanted = (expected);                                                \
        cr_assert(fabs(got - wanted) <= (tolerance), "%s is %.17g, not %.17g, under %s", #actual,  \
                  got, wanted, settings.method);                                                   \
    } while (0)

enum {
    TAPE_LENGTH = 4096,
    MAX_TAPES = 4
};

/* What a port has sent. It counts all messages, and keeps the first ones. */
typedef struct tape {
    qd_id sender;
    const char *port, *type;
    size_t count;
    double times[TAPE_LENGTH];
    qd_job jobs[TAPE_LENGTH]; /* a double is kept as a job's value */
} tape;

/* Each test runs in a process of its own, and has these to itself. */
extern qd_model *model;
extern qd_simulation *simulation;
extern qd_settings settings;

/* Frees what there was, and makes an empty model and default settings. */
void rig_reset(void);
void rig_free(void);

#define RIGGED_SUITE(name) TestSuite(name, .init = rig_reset, .fini = rig_free, .timeout = 120)

/* Before the first advance(). Of ports that share a name, it takes the first that sends. */
const tape *record(qd_id sender, const char *port);

/* Starts the simulation if need be, and runs it up to a time. */
void advance(double time);

double probe(qd_id atomic, const char *name);
qd_id find(const char *name);

/* Couples "out" to an input, and returns the receiver. */
qd_id feed(qd_id from, qd_id to, const char *port);

#define TIMETABLE(name, ...)                                                                       \
    qd_add_timetable(model, QD_ROOT, name, (qd_arrival[]){__VA_ARGS__},                            \
                     COUNT(((qd_arrival[]){__VA_ARGS__})))

/* A generator. */
qd_id every(const char *name, qd_distribution interval);

typedef struct station {
    qd_id queue, server;
} station;

station serve(qd_id source, qd_queue queue, qd_server server);

void assert_times(const tape *heard, const double *times, size_t count, double tolerance);
#define ASSERT_TIMES(heard, tolerance, ...)                                                        \
    assert_times(heard, (double[]){__VA_ARGS__}, COUNT(((double[]){__VA_ARGS__})), tolerance)

/* The message must hold both texts. These reset the rig. */
void assert_refused(const char *name, const char *cause);
void assert_stops(double by, const char *name, const char *cause);

#endif
