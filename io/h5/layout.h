/* How a run's variables and settings appear in an HDF5 file. */
#ifndef QD_IO_H5_LAYOUT_H
#define QD_IO_H5_LAYOUT_H

#include "h5/table.h"

#include <qdevs/writer.h>

/* Gives `field` the name and type of a selection, and adds the dimensions of its array. */
void qd_h5_plan_variable(qd_h5 *h5, const qd_selection *selection, qd_h5_field *field);

/* Writes the attributes of a field that has been created. */
void qd_h5_describe_variable(qd_h5 *h5, const qd_variable *variable, const qd_h5_field *field);
void qd_h5_describe_time(qd_h5 *h5, hid_t dataset);

/* Writes the model and the settings as attributes of the root. */
void qd_h5_describe_run(qd_h5 *h5, const qd_layout *layout, const qd_writer_options *options);

#endif
