/* A line of text for each message and transition. */
#include "devs/trace.h"

#include "base/glob.h"
#include "base/spelling.h"
#include "devs/message_text.h"
#include "devs/observers.h"
#include "devs/probes.h"
#include "devs/sending.h"

#include <string.h>

enum {
    MOST_SHOWN = 16 /* messages of a bag */
};

/* ---- Which atomics ---- */

/* What may follow the name of a coupled model, an array or a prototype in the path of an atomic. */
static const char separators[] = ".[#";

typedef struct filter {
    const char **patterns;
    size_t count;
} filter;

/* Empty if memory is out. */
static filter filter_of(const char *names, qd_arena *arena) {
    filter made = {QD_NEW(arena, const char *, strlen(names) + 1), 0};
    for (char *rest = qd_arena_text(arena, names, strlen(names)); made.patterns && rest;)
        made.patterns[made.count++] = qd_glob_next(&rest);
    return made;
}

/* Whether it matches the path, or that of something which holds it. */
static bool covers(const char *pattern, qd_path_text path) {
    for (size_t end = strlen(path.text); end > 0; path.text[--end] = '\0') {
        if (qd_glob_matches(pattern, path.text))
            return true;
        while (end > 1 && !strchr(separators, path.text[end - 1]))
            end--;
    }
    return false;
}

static bool admits(filter chosen, qd_path_text path) {
    for (size_t i = 0; i < chosen.count; i++)
        if (covers(chosen.patterns[i], path))
            return true;
    return false;
}

/* The individuals that a prototype will have are not known, so any number will do. */
static bool is_known(const qd_model *model, const char *pattern) {
    for (const qd_group *group = model->groups.items;
         group < model->groups.items + model->groups.count; group++) {
        for (uint32_t i = 0; i < qd_atomics_in(group); i++)
            if (covers(pattern, qd_path_of(model, group->first + i)))
                return true;
        if (group->role != QD_PROTOTYPE)
            continue;
        qd_path_text path = qd_path_of(model, group->first);
        size_t length = strlen(path.text);
        if (covers(pattern, path) ||
            (strncmp(pattern, path.text, length) == 0 && pattern[length] == '#'))
            return true;
    }
    return false;
}

static qd_status refuse_name(const qd_model *model, const char *pattern, qd_arena *arena,
                             qd_error *error) {
    qd_spelling spelling = qd_spelling_of(pattern);
    for (size_t i = 1; i < model->groups.count; i++) {
        qd_path_text path;
        qd_write_path(model, &model->groups.items[i], path.text, sizeof path.text);
        const char *kept = qd_arena_text(arena, path.text, strlen(path.text));
        if (kept)
            qd_consider_spelling(&spelling, kept);
    }
    return qd_fail(error, QD_REFUSED, "%s has no atomic '%s' to trace%s",
                   model->groups.items[0].name, pattern, qd_spelling_hint(&spelling).text);
}

qd_status qd_check_traced_names(const qd_model *model, const char *names, qd_error *error) {
    qd_arena arena = {0};
    filter chosen = filter_of(names, &arena);
    qd_status status = chosen.count > 0 ? QD_OK : qd_out_of_memory(error);
    for (size_t i = 0; i < chosen.count && status == QD_OK; i++)
        if (!is_known(model, chosen.patterns[i]))
            status = refuse_name(model, chosen.patterns[i], &arena, error);
    qd_arena_free(&arena);
    return status;
}

/* ---- The lines ---- */

typedef struct trace {
    const qd_simulation *simulation;
    FILE *file;
    filter chosen;
    const bool *is_chosen; /* by number, but for the atomics that are spawned */
} trace;

/* Writes the time and the name, if the filter admits it. */
static bool begin_line(const trace *self, double time, uint32_t number) {
    const qd_simulation *simulation = self->simulation;
    bool is_chosen = number < simulation->model->component_count
                         ? self->is_chosen[number]
                         : admits(self->chosen, qd_name_of(simulation, number));
    return is_chosen && fprintf(self->file, "%-12.10g %s", simulation->settings.start + time,
                                qd_name_of(simulation, number).text) >= 0;
}

/* A generator, say, sends each job in three types under one name. Those after the first are of no
 * interest unless they go somewhere. */
static bool is_idle_copy(const qd_simulation *simulation, const qd_output *output) {
    const qd_port_run *run = (const qd_port_run *)output->port;
    return run->first > 0 &&
           qd_leads_nowhere(simulation, &simulation->atomics[output->sender.number],
                            run->first + output->element) &&
           strcmp(run[-1].port.name, run->port.name) == 0;
}

static void write_output(void *data, const qd_output *output) {
    const trace *self = data;
    if (is_idle_copy(self->simulation, output) ||
        !begin_line(self, output->time, output->sender.number))
        return;
    (void)fputs(output->sender.number == 0 ? " is given " : " sends ", self->file);
    qd_write_message(self->file, output->port, output->element, output->value,
                     self->simulation->settings.start);
    (void)fputc('\n', self->file);
}

static void write_bag(const trace *self, const qd_ports *inputs, qd_bag bag) {
    for (size_t i = 0; i < bag.count && i < MOST_SHOWN; i++) {
        const qd_port_run *run = qd_port_run_of(inputs, bag.messages[i].port);
        (void)fputs(i == 0 ? " on " : ", ", self->file);
        qd_write_message(self->file, &run->port, bag.messages[i].port - run->first,
                         bag.messages[i].value, self->simulation->settings.start);
    }
    if (bag.count > MOST_SHOWN)
        (void)fprintf(self->file, " and %zu more", bag.count - MOST_SHOWN);
}

static void write_transition(void *data, const qd_transition *transition) {
    static const char *const names[] = {"", " internal", " external", " confluent"};
    const trace *self = data;
    const qd_simulation *simulation = self->simulation;
    const qd_kind *kind = &simulation->kinds[simulation->atomics[transition->atomic.number].kind];
    if (!begin_line(self, transition->time, transition->atomic.number))
        return;
    (void)fputs(names[transition->kind], self->file);
    write_bag(self, &kind->inputs, transition->bag);
    for (const qd_atomic_probe *probe = kind->type.probes; probe->name; probe++)
        (void)fprintf(self->file, "; %s = %.10g", probe->name,
                      qd_probe_read(probe, transition->state, transition->time));
    if (kind->type.describe) {
        char text[256] = "";
        kind->type.describe(transition->state, text, sizeof text);
        (void)fprintf(self->file, "; %s", text);
    }
    if (transition->next_time < INFINITY)
        (void)fprintf(self->file, "; next at %.10g\n",
                      simulation->settings.start + transition->next_time);
    else
        (void)fputs("; passive\n", self->file);
}

static qd_status make_observer(qd_simulation *simulation, FILE *file, const char *names,
                               qd_observer *observer, qd_error *error) {
    uint32_t count = simulation->model->component_count;
    trace *self = QD_NEW(&simulation->arena, trace, 1);
    bool *is_chosen = QD_NEW(&simulation->arena, bool, count);
    filter chosen = filter_of(names, &simulation->arena);
    if (!self || !is_chosen || chosen.count == 0)
        return qd_out_of_memory(error);
    for (uint32_t number = 0; number < count; number++)
        is_chosen[number] = admits(chosen, qd_name_of(simulation, number));
    *self = (trace){simulation, file, chosen, is_chosen};
    *observer = (qd_observer){self, .sent = write_output, .transition = write_transition};
    return QD_OK;
}

qd_status qd_trace_as_it_runs(qd_simulation *simulation, FILE *file, const char *names,
                              qd_error *error) {
    qd_observer observer;
    QD_TRY(make_observer(simulation, file, names, &observer, error));
    return qd_add_observer(simulation, &observer, error);
}

qd_status qd_trace(qd_simulation *simulation, FILE *file, const char *names, qd_error *error) {
    QD_TRY(qd_check_between_cycles(simulation, __func__, error));
    if (!file)
        return qd_fail(error, QD_REFUSED, "qd_trace needs a file");
    qd_observer observer;
    QD_TRY(make_observer(simulation, file, names ? names : "*", &observer, error));
    return qd_observe(simulation, &observer, error);
}
