/* A line of text for each message and transition. */
#include "base/glob.h"
#include "devs/probes.h"
#include "devs/state.h"

#include <string.h>

enum {
    MOST_SHOWN = 16 /* bytes of a value, and messages of a bag */
};

typedef struct trace {
    const qd_simulation *simulation;
    FILE *file;
    const char **patterns;
    size_t pattern_count;
} trace;

/* Writes the time and the name, if the filter admits it. */
static bool begin_line(const trace *self, double time, uint32_t number) {
    qd_path_text name = qd_name_of(self->simulation, number);
    for (size_t i = 0; i < self->pattern_count; i++)
        if (qd_glob_matches(self->patterns[i], name.text))
            return fprintf(self->file, "%-12.10g %s", self->simulation->settings.start + time,
                           name.text) >= 0;
    return false;
}

static bool carries(const qd_port *port, const char *type, size_t size) {
    return port->size == size && strcmp(port->type, type) == 0;
}

static void write_value(FILE *file, const qd_port *port, uint32_t element, const void *value) {
    (void)fputs(port->name, file);
    if (port->count > 0)
        (void)fprintf(file, "[%u]", element);
    if (carries(port, "double", sizeof(double))) {
        (void)fprintf(file, " = %.10g", *(const double *)value);
    } else if (carries(port, "int", sizeof(int))) {
        (void)fprintf(file, " = %d", *(const int *)value);
    } else if (carries(port, "bool", sizeof(bool))) {
        (void)fputs(*(const bool *)value ? " = true" : " = false", file);
    } else if (port->size > 0) {
        (void)fprintf(file, " = %s ", port->type);
        for (size_t i = 0; i < port->size && i < MOST_SHOWN; i++)
            (void)fprintf(file, "%02x", ((const unsigned char *)value)[i]);
        (void)fputs(port->size > MOST_SHOWN ? "..." : "", file);
    }
}

static void write_message(void *data, const qd_output *output) {
    const trace *self = data;
    if (!begin_line(self, output->time, output->sender.number))
        return;
    (void)fputs(output->sender.number == 0 ? " is given " : " sends ", self->file);
    write_value(self->file, output->port, output->element, output->value);
    (void)fputc('\n', self->file);
}

static void write_bag(FILE *file, const qd_ports *inputs, qd_bag bag) {
    for (size_t i = 0; i < bag.count && i < MOST_SHOWN; i++) {
        const qd_port_run *run = qd_port_run_of(inputs, bag.messages[i].port);
        (void)fputs(i == 0 ? " on " : ", ", file);
        write_value(file, &run->port, bag.messages[i].port - run->first, bag.messages[i].value);
    }
    if (bag.count > MOST_SHOWN)
        (void)fprintf(file, " and %zu more", bag.count - MOST_SHOWN);
}

static void write_transition(void *data, const qd_transition *transition) {
    static const char *const names[] = {"", " internal", " external", " confluent"};
    const trace *self = data;
    const qd_simulation *simulation = self->simulation;
    const qd_kind *kind = &simulation->kinds[simulation->atomics[transition->atomic.number].kind];
    if (!begin_line(self, transition->time, transition->atomic.number))
        return;
    (void)fputs(names[transition->kind], self->file);
    write_bag(self->file, &kind->inputs, transition->bag);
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

qd_status qd_trace(qd_simulation *simulation, FILE *file, const char *filter, qd_error *error) {
    QD_TRY(qd_check_between_cycles(simulation, __func__, error));
    if (!file)
        return qd_fail(error, QD_REFUSED, "qd_trace needs a file");
    filter = filter ? filter : "*";
    trace *self = QD_NEW(&simulation->arena, trace, 1);
    const char **patterns = QD_NEW(&simulation->arena, const char *, strlen(filter) + 1);
    char *rest = qd_arena_text(&simulation->arena, filter, strlen(filter));
    if (!self || !patterns || !rest)
        return qd_out_of_memory(error);
    *self = (trace){simulation, file, patterns, 0};
    while (rest)
        patterns[self->pattern_count++] = qd_glob_next(&rest);
    qd_observer observer = {self, .sent = write_message, .transition = write_transition};
    return qd_observe(simulation, &observer, error);
}
