#include "import/modifiers.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#define PUNCTUATION "{}[],; "

typedef struct reader {
    qd_fmu *fmu;
    qd_arena *arena;
    QD_VECTOR(qd_assignment) assignments;
    qd_fmu_text *texts;
    locale_t numbers;
    qd_error *error;
} reader;

static const qd_fmi_variable *find_text(const qd_fmi_description *description, const char *name) {
    for (size_t i = 0; i < description->variables.count; i++) {
        const qd_fmi_variable *it = &description->variables.items[i];
        if (it->type == QD_FMI_STRING && it->declared.rank == 0 &&
            strcmp(it->declared.name, name) == 0)
            return it;
    }
    return NULL;
}

static void add_text(reader *self, const qd_fmi_variable *variable, const char *value) {
    size_t length = strlen(value);
    size_t quotes = length >= 2 && value[0] == '"' && value[length - 1] == '"';
    self->texts[self->fmu->text_count++] = (qd_fmu_text){
        variable->reference, qd_arena_text(self->arena, value + quotes, length - 2 * quotes)};
}

/* A literal may have its type's name before it. */
static bool read_word(const reader *self, const qd_fmi_variable *variable, const char *word,
                      size_t length, double *value) {
    char *end = NULL;
    *value = strtod_l(word, &end, self->numbers);
    if (end == word + length)
        return true;
    const char *dot = memrchr(word, '.', length), *last = dot ? dot + 1 : word;
    length -= (size_t)(last - word);
    const qd_fmi_literal truths[] = {{"false", 0}, {"true", 1}};
    bool is_boolean = variable->type == QD_FMI_BOOLEAN;
    const qd_fmi_literal *literals =
        is_boolean ? truths : self->fmu->description.literals.items + variable->first_literal;
    for (size_t i = 0; i < (is_boolean ? QD_COUNT(truths) : variable->literal_count); i++) {
        *value = literals[i].value;
        if (strlen(literals[i].name) == length && strncmp(literals[i].name, last, length) == 0)
            return true;
    }
    return false;
}

static void add_element(reader *self, const qd_variable *variable, uint32_t element, double value) {
    size_t size = qd_element_name(variable, element, (char[1]){0}, 1) + 1;
    char *name = QD_NEW(self->arena, char, size);
    if (name)
        qd_element_name(variable, element, name, size);
    self->arena->exhausted |= !QD_PUSH(&self->assignments, (qd_assignment){name, value});
}

static qd_status add_elements(reader *self, const char *name, const char *list) {
    const qd_fmu *fmu = self->fmu;
    qd_elements found;
    if (!qd_find_elements(&fmu->system, name, &found))
        return qd_fail(self->error, QD_REFUSED, "%s has no variable %s to set", fmu->path, name);
    const qd_fmi_variable *variable = fmu->layout.signals[found.variable]->variable;
    double value = 0;
    if (found.count == 1 && *list && read_word(self, variable, list, strlen(list), &value)) {
        add_element(self, &fmu->system.variables[found.variable], found.first, value);
        return QD_OK; /* a literal may have blanks */
    }
    uint32_t count = 0;
    for (size_t length; (length = strcspn(list += strspn(list, PUNCTUATION), PUNCTUATION));
         list += length, count++) {
        if (!read_word(self, variable, list, length, &value))
            return qd_fail(self->error, QD_REFUSED, "%s: %.*s is no value for %s", fmu->path,
                           (int)length, list, name);
        if (count < found.count)
            add_element(self, &fmu->system.variables[found.variable], found.first + count, value);
    }
    if (count != found.count)
        return qd_fail(self->error, QD_REFUSED, "%s: %s has %u values, but is given %u", fmu->path,
                       name, found.count, count);
    return QD_OK;
}

static qd_status read_all(reader *self, const qd_modelica_options *options) {
    qd_fmu *fmu = self->fmu;
    for (size_t i = 0; i < options->modifier_count; i++) {
        const char *given = options->modifiers[i], *sign = strchr(given, '=');
        if (!sign)
            return qd_fail(self->error, QD_REFUSED, "%s is not of the form NAME=VALUE", given);
        const char *name = qd_arena_text(self->arena, given, (size_t)(sign - given));
        if (!name)
            return qd_out_of_memory(self->error);
        const qd_fmi_variable *text = find_text(&fmu->description, name);
        if (text)
            add_text(self, text, sign + 1);
        else
            QD_TRY(add_elements(self, name, sign + 1));
    }
    for (size_t i = 0; i < fmu->assignment_count; i++)
        self->arena->exhausted |= !QD_PUSH(&self->assignments, fmu->assignments[i]);
    fmu->assignment_count = self->assignments.count;
    fmu->assignments = qd_arena_copy(self->arena, self->assignments.items, self->assignments.count,
                                     sizeof(qd_assignment));
    return self->arena->exhausted ? qd_out_of_memory(self->error) : QD_OK;
}

qd_status qd_read_fmu_modifiers(qd_fmu *fmu, const qd_modelica_options *options, qd_error *error) {
    if (options->modifier_count == 0)
        return QD_OK;
    reader self = {.fmu = fmu,
                   .arena = &fmu->system.arena,
                   .texts = QD_NEW(&fmu->system.arena, qd_fmu_text, options->modifier_count),
                   .numbers = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0),
                   .error = error};
    fmu->texts = self.texts;
    qd_status status =
        self.texts && self.numbers ? read_all(&self, options) : qd_out_of_memory(error);
    if (self.numbers)
        freelocale(self.numbers);
    free(self.assignments.items);
    return status;
}
