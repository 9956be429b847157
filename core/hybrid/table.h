/* The atomic that drives a plant's inputs from a table. */
#ifndef QD_HYBRID_TABLE_H
#define QD_HYBRID_TABLE_H

#include "hybrid/plant.h"

/* Also gives the inputs their first values. Every input needs a column; other columns are left
 * alone. Before the first row and after the last, the inputs hold. */
qd_status qd_table_start(qd_plant *plant, const qd_table *table);

#endif
