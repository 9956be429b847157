/* Parallel DEVS in C: everything that a model needs. Read the headers in this order. */
#ifndef QDEVS_DEVS_H
#define QDEVS_DEVS_H

#include <qdevs/atomic.h> /* writing an atomic model */

#include <qdevs/model.h> /* coupling atomics into a model */

#include <qdevs/simulation.h> /* stepping, observing, changing and saving a run */

#include <qdevs/hybrid.h> /* differential equations as components; recorded runs */

#include <qdevs/cells.h> /* Cell-DEVS grids */
#include <qdevs/ticks.h> /* clocks that do not drift */

#endif
