/* The values of messages as text. */
#ifndef QD_DEVS_MESSAGE_TEXT_H
#define QD_DEVS_MESSAGE_TEXT_H

#include <qdevs/model.h>

/* Writes the port's name and the value, such as "in[2] = 0.5". `start` is added to times. */
void qd_write_message(FILE *file, const qd_port *port, uint32_t element, const void *value,
                      double start);

#endif
