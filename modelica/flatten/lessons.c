#include "flatten/lessons.h"

#include <search.h>

static int by_name(const void *a, const void *b) {
    return strcmp(((const qd_lesson *)a)->name, ((const qd_lesson *)b)->name);
}

static const char *kept(qd_flattener *f, const char *text) {
    const char *copy = qd_arena_text(&f->lessons->arena, text, strlen(text));
    qd_require_memory(&f->reader, copy);
    return copy;
}

qd_lesson *qd_lesson_for(qd_flattener *f, const char *name) {
    qd_lesson **found = tfind(&(qd_lesson){.name = name}, &f->lessons->by_name, by_name);
    if (found)
        return *found;
    qd_lesson *blank = qd_allocate(&f->reader, &f->lessons->arena, 1, sizeof *blank);
    blank->name = kept(f, name);
    qd_require_memory(&f->reader, tsearch(blank, &f->lessons->by_name, by_name));
    return blank;
}

void qd_revise(qd_flattener *f, qd_lesson *lesson) {
    f->lessons->are_new = true;
    lesson->revisions += lesson->revised_in != f->lessons->attempt;
    lesson->revised_in = f->lessons->attempt;
}

qd_text_form *qd_learn_form(qd_flattener *f, qd_lesson *lesson, const char *text, uint32_t fields) {
    qd_text_form **end = &lesson->forms;
    while (*end && strcmp((*end)->text, text) != 0)
        end = &(*end)->next;
    if (*end)
        return *end;
    const char *copy = kept(f, text);
    *end = qd_allocate(&f->reader, &f->lessons->arena, 1, sizeof **end);
    **end = (qd_text_form){copy, .number = ++lesson->form_count};
    lesson->most_fields = fields > lesson->most_fields ? fields : lesson->most_fields;
    qd_revise(f, lesson);
    return *end;
}

void qd_start_again_if_taught(qd_flattener *f) {
    if (f->lessons->are_new)
        qd_reject(&f->reader, f->place, "the model has to be read again");
}

static void leave_to_arena(void *lesson) {
    (void)lesson;
}

void qd_lessons_free(qd_lessons *lessons) {
    tdestroy(lessons->by_name, leave_to_arena);
    qd_arena_free(&lessons->arena);
}
