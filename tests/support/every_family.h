/* One method of each kind, for tests of what all methods rest on. */
#ifndef QD_TESTS_EVERY_FAMILY_H
#define QD_TESTS_EVERY_FAMILY_H

#include "support/simulate.h"

/* Ends with NULL. */
extern const char *const family_methods[];

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `method` */
#define EACH_OF(method, list) for (const char *const *method = (list); *method; method++)
#define EACH_METHOD(method) EACH_OF (method, family_methods)

/* Each method must bring the variable within `tolerance` of the value. Frees the system. */
void expect_end(qd_system *system, const char *variable, double stop, double value,
                double tolerance);
void expect_end_by(const char *const *methods, qd_system *system, const char *variable, double stop,
                   double value, double tolerance);

#endif
