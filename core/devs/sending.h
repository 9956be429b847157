/* Storing the values that atomics send, and delivering them to their receivers. */
#ifndef QD_DEVS_SENDING_H
#define QD_DEVS_SENDING_H

#include "devs/state.h"

/* Whether the output is known to have no route. */
QD_HOT bool qd_leads_nowhere(const qd_simulation *simulation, const qd_atomic *atomic,
                             uint32_t port) {
    const uint32_t *starts = simulation->model->row_starts;
    size_t row = (size_t)atomic->rows + port;
    return !(atomic->rows & QD_REWIRED) && starts[row] == starts[row + 1];
}

/* Copies a value into the store of this cycle, and gives its place. False if that stops the run. */
bool qd_store_value(qd_context *context, const void *value, size_t size, uint32_t *first);

/* Delivers a value along the routes of the output `port` of `atomic`. */
void qd_route_value(qd_simulation *simulation, const qd_atomic *atomic, uint32_t port,
                    uint32_t sender, uint32_t value);
void qd_deliver(qd_simulation *simulation, qd_route route, uint32_t sender, uint32_t value);

/* From an output function: delivers a copy of the value along one route, as from `sender`. */
void qd_send_along(qd_context *context, qd_route route, uint32_t sender, const void *value,
                   size_t size);

/* The same along the model's routes from a row. */
void qd_send_from_row(qd_context *context, uint32_t row, uint32_t sender, const void *value,
                      size_t size);

#endif
