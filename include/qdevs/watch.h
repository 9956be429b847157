/* A keep_going() that asks its owner only now and then. It is for a caller to whom each question
 * costs much, as one in Python must take the interpreter's lock for it. */
#ifndef QDEVS_WATCH_H
#define QDEVS_WATCH_H

#include <qdevs/run.h>

typedef struct qd_watch qd_watch;

/* `ask` is called as keep_going() is, but only once `period` seconds have passed since it was last
 * called, or since now. If it is NULL, runs on several threads may share the watch. Returns NULL if
 * memory is out. */
QD_API qd_watch *qd_watch_new(bool (*ask)(void *context, double time), void *context,
                              double period);
QD_API void qd_watch_free(qd_watch *watch);

/* Sets the settings' keep_going() and its context. */
QD_API void qd_watch_runs(qd_watch *watch, qd_settings *settings);

/* From any thread: interrupts the runs that it watches, now and later, or lets later ones go on. */
QD_API void qd_watch_interrupt(qd_watch *watch, bool is_interrupted);

#endif
