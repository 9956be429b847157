/* What a cell of a table's header stands for, such as "u", "u[2]", "U (mV)" or "time [h]". */
#ifndef QD_IO_HEADING_H
#define QD_IO_HEADING_H

#include "system/system.h"

typedef struct qd_heading {
    char name[256]; /* as the model spells it, if it has a variable */
    char unit[64];
    const qd_variable *variable;
    bool is_time;
    bool differs_in_case;    /* from the variable's name */
    const qd_variable *twin; /* another variable of which that is so too */
} qd_heading;

/* `system` may be NULL. */
qd_heading qd_read_heading(const qd_system *system, const char *cell, bool may_be_time);

/* Copies a unit without any brackets around it. */
void qd_set_heading_unit(qd_heading *heading, const char *text);

#endif
