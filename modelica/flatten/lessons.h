/* What flattening finds out too late to make use of: that the elements of an array of components
 * differ, and which texts a String variable takes. It then starts again, with these lessons alone.
 * Most models teach none. */
#ifndef QD_MODELICA_FLATTEN_LESSONS_H
#define QD_MODELICA_FLATTEN_LESSONS_H

#include "flatten/flattener.h"

typedef struct qd_text_form {
    const char *text; /* as in system/message.h */
    uint32_t number;  /* from 1 */
    size_t stretch;   /* the latest in which the string is given it: see strings.c */
    struct qd_text_form *next;
} qd_text_form;

/* About one array of components, or one scalar string. */
typedef struct qd_lesson {
    const char *name;
    bool is_split;
    qd_text_form *forms;
    uint32_t form_count, most_fields;
    uint32_t sole_form; /* the one that it has all the time, or 0 */
    uint32_t revisions, revised_in;
} qd_lesson;

typedef struct qd_lessons {
    qd_arena arena;
    void *by_name;    /* a tree of search.h */
    uint32_t attempt; /* from 1 */
    size_t stretch_count;
    bool are_new; /* so the present attempt is void, however it ends */
} qd_lessons;

/* A blank one, if nothing has been learnt under this name. */
qd_lesson *qd_lesson_for(qd_flattener *f, const char *name);
/* To be called when one changes. */
void qd_revise(qd_flattener *f, qd_lesson *lesson);
/* Adds it if it is new. */
qd_text_form *qd_learn_form(qd_flattener *f, qd_lesson *lesson, const char *text, uint32_t fields);
/* Ends the present attempt, if it is void. */
void qd_start_again_if_taught(qd_flattener *f);
void qd_lessons_free(qd_lessons *lessons);

#endif
