/* The experiment annotation, with the entries that the QSS Solver adds to it. */
#include "base/units.h"
#include "flatten/flattener.h"

#include <math.h>

/* The QSS Solver's names. For any other, the default method is as good a choice. */
static const struct {
    const char *theirs, *ours;
} methods[] = {
    {"QSS", "qss1"},      {"QSS2", "qss2"},           {"QSS3", "qss3"},
    {"QSS4", "qss4"},     {"LIQSS", "liqss1"},        {"LIQSS2", "liqss2"},
    {"LIQSS3", "liqss3"}, {"DOPRI", "arkode-erk"},    {"DASSL", "cvode-bdf"},
    {"IDA", "cvode-bdf"}, {"CVODE_BDF", "cvode-bdf"}, {"CVODE_AM", "cvode-adams"},
};

bool qd_is_dialect(const qd_class *model) {
    const qd_modifier *experiment = qd_find_modifier(model->annotation, "experiment");
    for (const qd_modifier *entry = experiment ? experiment->children : NULL; entry;
         entry = entry->next)
        if (strncmp(entry->name, "MMO_", strlen("MMO_")) == 0)
            return true;
    return false;
}

static const qd_syntax *entry_of(const qd_modifier *experiment, const char *name) {
    const qd_modifier *entry = qd_find_modifier(experiment->children, name);
    return entry ? entry->value : NULL;
}

/* Of several numbers, such as a tolerance for each state, the least. */
static void read_number(qd_flattener *f, const qd_modifier *experiment, const char *name,
                        double *number) {
    const qd_syntax *entry = entry_of(experiment, name);
    if (!entry)
        return;
    qd_value value = qd_value_of(f, entry);
    *number = NAN;
    for (uint32_t i = 0; i < qd_count_of(value); i++)
        *number = fmin(*number, qd_need_known(f, qd_need_number(f, qd_item_of(value, i)), name));
}

static void read_method(const qd_syntax *entry, qd_experiment *experiment) {
    for (size_t i = 0; entry && entry->kind == QD_SYNTAX_NAME && i < QD_COUNT(methods); i++)
        if (strcmp(entry->parts->name, methods[i].theirs) == 0)
            experiment->method = methods[i].ours;
}

static void read_time_unit(qd_flattener *f, const qd_syntax *entry, qd_experiment *experiment) {
    qd_unit unit;
    if (!entry)
        return;
    if (entry->kind != QD_SYNTAX_STRING || !qd_read_unit(entry->text, &unit) ||
        !qd_is_power_of_time(&unit, 1) || !*unit.time)
        qd_refuse(f, "__qdevs_TimeUnit takes a unit of time, such as \"h\"");
    experiment->time_unit = unit.time;
}

/* Writes the names with a comma before each, if `list` is not NULL, and returns their length. */
static size_t list_outputs(qd_flattener *f, const qd_syntax *output, char *list) {
    size_t length = 0;
    for (; output; output = output->next) {
        qd_value address = output->kind == QD_SYNTAX_NAME ? qd_locate(f, output) : (qd_value){0};
        for (uint32_t i = 0; i < qd_count_of(address); i++) {
            qd_value item = qd_item_of(address, i);
            if (item.kind != QD_SCALAR)
                qd_unsupported(f, output->place, "an output that is not a variable");
            const qd_class_instance *owner = qd_owner_of(f, item.scalar);
            bool is_whole = qd_count_of(address) == owner->count;
            const char *name = is_whole ? qd_full_name(f, owner) : qd_scalar_name(f, item.scalar);
            if (list)
                stpcpy(stpcpy(list + length, ","), name);
            length += 1 + strlen(name);
            if (is_whole)
                break;
        }
    }
    return length;
}

static void read_outputs(qd_flattener *f, const qd_syntax *entry, qd_experiment *experiment) {
    const qd_syntax *outputs = entry && entry->kind == QD_SYNTAX_ARRAY ? entry->items : entry;
    size_t length = list_outputs(f, outputs, NULL);
    if (length == 0)
        return;
    char *list = qd_allocate(&f->reader, &f->flat->arena, length + 1, 1);
    list_outputs(f, outputs, list);
    experiment->record = list + 1;
}

/* A class's own entries prevail over those that it inherits. */
static void read_scope(qd_flattener *f, qd_scope *scope, qd_experiment *experiment) {
    for (qd_scope *base = scope->bases; base; base = base->next_base)
        read_scope(f, base, experiment);
    const qd_modifier *entries = qd_find_modifier(scope->definition->annotation, "experiment");
    if (!entries)
        return;
    f->place = entries->place;
    qd_visit(f, scope, 0);
    read_number(f, entries, "StartTime", &experiment->start);
    read_number(f, entries, "StopTime", &experiment->stop);
    read_number(f, entries, "MMO_Period", &experiment->interval);
    read_number(f, entries, "Interval", &experiment->interval);
    read_number(f, entries, "Tolerance", &experiment->rtol);
    read_number(f, entries, "AbsTolerance", &experiment->atol);
    read_time_unit(f, entry_of(entries, "__qdevs_TimeUnit"), experiment);
    read_method(entry_of(entries, "MMO_Solver"), experiment);
    read_outputs(f, entry_of(entries, "MMO_Output"), experiment);
}

void qd_read_experiment(qd_flattener *f) {
    f->flat->experiment = (qd_experiment){NAN, NAN, NAN, NAN, NAN, .method = NULL};
    read_scope(f, f->model->scope, &f->flat->experiment);
}
