/* The programs that a maker has made for a system, one for each request. */
#ifndef QD_SYSTEM_PROGRAM_LIST_H
#define QD_SYSTEM_PROGRAM_LIST_H

#include "system/system.h"

/* The first member of a maker's own kind of program. */
typedef struct qd_listed_program {
    qd_program program;
    qd_request request;
    struct qd_listed_program *older;
} qd_listed_program;

typedef struct qd_program_list {
    pthread_mutex_t lock;
    qd_listed_program *_Atomic newest;
    qd_arena arena; /* holds the programs */
} qd_program_list;

/* Fills in `program`, and is called under the lock. NULL if memory is out. */
typedef qd_listed_program *qd_program_maker(const qd_system *system, qd_request request,
                                            qd_arena *arena);

/* A list that lives in the system's arena. NULL if memory is out. */
qd_program_list *qd_program_list_new(qd_system *system);
void qd_program_list_free(qd_program_list *list);

/* As the function `program` of qd_system_maker. */
qd_status qd_find_or_make_program(qd_program_list *list, qd_program_maker *make,
                                  const qd_system *system, qd_request request,
                                  const qd_program **program, qd_error *error);

#endif
