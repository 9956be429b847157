/* An alias is a virtual dataset: it has a name and attributes of its own, and shows the values of
 * another dataset, however far that has grown. Any reader of HDF5 takes it for an ordinary one. A
 * link would not do, since it would have the other's description and unit. */
#ifndef QD_IO_H5_ALIAS_H
#define QD_IO_H5_ALIAS_H

#include "h5/field.h"

#include <qdevs/run.h>

/* Gives its original to each field that repeats an earlier one. `fields` go by selection. */
void qd_h5_find_originals(qd_h5 *h5, const qd_layout *layout, qd_h5_field *fields);

/* The dataset of such a field. */
hid_t qd_h5_create_alias(qd_h5 *h5, hid_t group, const qd_h5_field *field);

/* The name of the dataset that holds the values of `dataset`: a copy of its own `name`, unless it
 * is an alias. NULL after a failure. */
const char *qd_h5_original_name(hid_t dataset, const char *name, qd_arena *arena);

#endif
