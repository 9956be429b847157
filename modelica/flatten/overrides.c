/* The values that the caller gives in the place of the text's. */
#include "flatten/flattener.h"

#include <math.h>

qd_status qd_check_assignment(qd_assignment assignment, qd_type type, qd_error *error) {
    static const char *const types[] = {"a finite number", "an Integer", "a Boolean"};
    double value = assignment.value;
    if (isfinite(value) && (type == QD_REAL || value == floor(value)) &&
        (type != QD_BOOLEAN || value == 0 || value == 1))
        return QD_OK;
    return qd_fail(error, QD_REFUSED, "cannot set %s to %g: it needs %s", assignment.name, value,
                   types[type]);
}

static void override(qd_flattener *f, const qd_class_instance *instance, qd_assignment assignment,
                     uint32_t first, uint32_t count) {
    qd_require(&f->reader, qd_check_assignment(assignment, instance->type, f->reader.error));
    for (qd_scalar *scalar = qd_scalar_at(f, instance->first + first); count-- > 0; scalar++) {
        scalar->is_set = scalar->is_number = true;
        scalar->number = assignment.value;
        if (scalar->variability <= QD_PARAMETER)
            scalar->is_bound = scalar->fixed = true;
    }
}

/* ---- Modifiers ---- */

/* What comes before the first equals sign outside quotes. */
static const char *name_in(qd_flattener *f, const char *modifier) {
    size_t length = 0;
    for (bool is_quoted = false; is_quoted || modifier[length] != '='; length++) {
        if (!modifier[length])
            qd_require(&f->reader, qd_fail(f->reader.error, QD_REFUSED,
                                           "the modifier %s is not NAME=VALUE", modifier));
        is_quoted ^= modifier[length] == '\'';
    }
    return QD_SAY(f, "%.*s", (int)length, modifier);
}

static bool names_all(qd_flattener *f, const qd_class_instance *instance, const char *name) {
    return strcmp(name, qd_full_name(f, instance)) == 0 ||
           strcmp(name, qd_bare_name(f, instance)) == 0;
}

static uint32_t find_literal(const qd_enumeration *type, const char *name) {
    const char *literal = type->literals;
    for (uint32_t number = 1; number <= type->count; number++) {
        size_t length = strcspn(++literal, QD_NAME_MARK);
        if (length == strlen(name) && strncmp(literal, name, length) == 0)
            return number;
        literal += length;
    }
    return 0;
}

_Noreturn static void refuse_literal(qd_flattener *f, const qd_enumeration *type,
                                     const qd_syntax *name) {
    const char *listed = "";
    for (const char *at = type->literals; *at++; at += strcspn(at, QD_NAME_MARK))
        listed =
            QD_SAY(f, "%s%s%.*s", listed, *listed ? ", " : "", (int)strcspn(at, QD_NAME_MARK), at);
    qd_reject(&f->reader, name->place, "'%s' has no literal '%s', only %s", type->name,
              qd_last_part(name), listed);
}

/* A literal goes by its last part, since its type need not be in sight of the model. */
static void number_literals(qd_flattener *f, const qd_enumeration *type, qd_syntax *value) {
    if (value->kind == QD_SYNTAX_NAME) {
        uint32_t number = find_literal(type, qd_last_part(value));
        if (number == 0)
            refuse_literal(f, type, value);
        *value = (qd_syntax){.kind = QD_SYNTAX_NUMBER,
                             .type = QD_INTEGER,
                             .place = value->place,
                             .number = number,
                             .next = value->next};
    }
    for (qd_syntax *item = value->items; item; item = item->next)
        number_literals(f, type, item);
}

static const char *quote(qd_flattener *f, const char *text) {
    char *quoted = qd_allocate(&f->reader, &f->reader.arena, 2 * strlen(text) + sizeof "\"\"", 1);
    char *at = stpcpy(quoted, "\"");
    for (; *text; *at++ = *text++)
        if (*text == '"' || *text == '\\')
            *at++ = '\\';
    (void)stpcpy(at, "\"");
    return quoted;
}

/* The modifier becomes a source, so that messages point into it and the model's hash covers it. */
static qd_syntax *read_value(qd_flattener *f, const qd_class_instance *instance, size_t index) {
    qd_reader *reader = &f->reader;
    const char *modifier = f->options->modifiers[index];
    const char *name = name_in(f, modifier), *text = modifier + strlen(name) + 1;
    f->modifier_used[index] = true;
    if (instance->is_text && *text != '"' && !(*text == '{' && instance->dimensions.rank > 0))
        text = quote(f, text);
    const char *line = QD_SAY(f, "%s=%s", name, text);
    qd_require(reader, qd_sources_add(reader->sources, "set", line, strlen(line), reader->error));
    qd_syntax *value = qd_parse_value(reader, reader->sources->files.count - 1);
    if (instance->enumeration)
        number_literals(f, qd_enumeration_at(f, instance->enumeration), value);
    return value;
}

/* The last of those that name all of it, or else their count. */
static size_t modifier_for(qd_flattener *f, const qd_class_instance *instance) {
    size_t count = f->options->modifier_count, found = count;
    for (size_t i = 0; i < count; i++)
        if (names_all(f, instance, name_in(f, f->options->modifiers[i]))) {
            f->modifier_used[i] = true;
            found = i;
        }
    return found;
}

static void refuse_numbers_for_string(qd_flattener *f, const qd_class_instance *instance) {
    for (size_t i = 0; i < f->options->assignment_count; i++) {
        const char *name = f->options->assignments[i].name;
        if (names_all(f, instance, name))
            qd_require(&f->reader,
                       qd_fail(f->reader.error, QD_REFUSED,
                               "cannot set the string %s to a number; put it in double quotes",
                               name));
    }
}

static qd_modifier *new_modifier(qd_flattener *f, const char *name, qd_place place) {
    qd_modifier *modifier = QD_MAKE(&f->reader, qd_modifier);
    *modifier = (qd_modifier){.name = qd_keep_name(&f->reader, name, strlen(name)), .place = place};
    return modifier;
}

/* It comes before all of the text's, so it may also give an array declared with [:] its size. */
void qd_modify(qd_flattener *f, qd_class_instance *instance) {
    if (!instance->in_model || qd_is_object(instance))
        return;
    if (instance->is_text)
        refuse_numbers_for_string(f, instance);
    size_t index = modifier_for(f, instance);
    if (index == f->options->modifier_count)
        return;
    qd_syntax *value = read_value(f, instance, index);
    qd_modifier *modifier = new_modifier(f, instance->element->name, value->place);
    if (instance->is_text || instance->prefixes.variability <= QD_PARAMETER)
        modifier->value = value;
    else
        (modifier->children = new_modifier(f, "start", value->place))->value = value;
    qd_applied *first = QD_MAKE(&f->reader, qd_applied);
    *first =
        (qd_applied){modifier, modifier, f->model->scope, f->model, .next = instance->modifiers};
    instance->modifiers = first;
}

/* What a modifier has given counts as assigned, and so overrules the initial equations too. */
static void assign_modified(qd_flattener *f, const qd_class_instance *instance, const char *name) {
    for (uint32_t i = 0; i < instance->count; i++) {
        const qd_scalar *scalar = qd_scalar_at(f, instance->first + i);
        if (scalar->is_number)
            override(f, instance, (qd_assignment){name, scalar->number}, i, 1);
        else if (scalar->variability > QD_PARAMETER || !scalar->fixed)
            qd_refuse(f, "'%s' can be set to constants only", name);
    }
}

static void modify_elements(qd_flattener *f, const qd_class_instance *instance,
                            const qd_variable *variable) {
    if (modifier_for(f, instance) < f->options->modifier_count)
        assign_modified(f, instance, variable->name);
    for (size_t i = 0; i < f->options->modifier_count; i++) {
        const char *name = name_in(f, f->options->modifiers[i]);
        uint32_t element = qd_element_named(variable, name);
        if (element == QD_NONE || names_all(f, instance, name))
            continue;
        qd_interpreter_state before = qd_visit(f, f->model->scope, 0);
        qd_syntax *syntax = read_value(f, instance, i);
        qd_value value = qd_value_of(f, syntax);
        f->place = syntax->place;
        qd_assignment assignment = {name, qd_need_known(f, value, "the value of an element")};
        override(f, instance, assignment, element, 1);
        f->at = before;
    }
}

/* ---- Both kinds ---- */

void qd_override(qd_flattener *f, qd_class_instance *instance) {
    const qd_modelica_options *options = f->options;
    if (options->assignment_count + options->modifier_count == 0 || !instance->in_model ||
        qd_is_object(instance))
        return;
    qd_variable variable = qd_variable_of(f, instance);
    modify_elements(f, instance, &variable);
    const char *bare_name = qd_bare_name(f, instance);
    for (size_t i = 0; i < options->assignment_count; i++) {
        qd_assignment assignment = options->assignments[i];
        bool is_whole =
            strcmp(assignment.name, variable.name) == 0 || strcmp(assignment.name, bare_name) == 0;
        uint32_t first = is_whole ? 0 : qd_element_named(&variable, assignment.name);
        if (first != QD_NONE) {
            override(f, instance, assignment, first, is_whole ? instance->count : 1);
            f->assignment_used[i] = true;
        }
    }
}

static void refuse_name(qd_flattener *f, const char *name, const char *remark) {
    const qd_flat *flat = f->flat;
    qd_spelling guess = qd_spelling_of(name);
    for (size_t k = 0; k < flat->variables.count; k++)
        qd_consider_spelling(&guess, flat->variables.items[k].variable.name);
    qd_require(&f->reader,
               qd_fail(f->reader.error, QD_REFUSED, "cannot set %s: %s has no such variable%s%s",
                       name, flat->name, remark, qd_spelling_hint(&guess).text));
}

void qd_check_overrides(qd_flattener *f) {
    for (size_t i = 0; i < f->options->assignment_count; i++)
        if (!f->assignment_used[i])
            refuse_name(f, f->options->assignments[i].name, "");
    for (size_t i = 0; i < f->options->modifier_count; i++) {
        const char *name = name_in(f, f->options->modifiers[i]);
        if (!f->modifier_used[i])
            refuse_name(f, name,
                        strchr(name, '[') ? " (an array of strings is set as a whole)" : "");
    }
}
