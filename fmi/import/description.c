#include "import/description.h"

#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <expat.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

/* The children of the root that we read. */
typedef enum section {
    ELSEWHERE,
    CATEGORIES,
    TYPES,
    VARIABLES,
    STRUCTURE,
} section;

typedef struct declared_type {
    const char *name, *unit;
    size_t first_literal, literal_count;
} declared_type;

typedef struct reader {
    XML_Parser parser;
    const char *path;
    qd_arena *arena;
    qd_fmi_description *made;
    qd_error error;
    locale_t numbers;
    const char *element, **attributes; /* in hand */
    unsigned depth;                    /* of that element; the root's is 1 */
    section section;
    bool is_in_derivatives;
    size_t original; /* the last variable that is no alias */
    QD_VECTOR(declared_type) types;
} reader;

static const char *const type_names[] = {"Float64", "Float32", "Int8",   "UInt8",
                                         "Int16",   "UInt16",  "Int32",  "UInt32",
                                         "Int64",   "UInt64",  "Boolean"};

const char *qd_fmi_type_name(qd_fmi_type type) {
    return type_names[type];
}

/* ---- Attributes ---- */

QD_PRINTF(2, 3) static void refuse(reader *self, const char *format, ...) {
    qd_error cause;
    va_list arguments;
    va_start(arguments, format);
    qd_vfail(&cause, QD_REFUSED, format, arguments);
    va_end(arguments);
    if (self->error.status == QD_OK)
        qd_fail(&self->error, QD_REFUSED, "%s: modelDescription.xml:%lu: %s", self->path,
                XML_GetCurrentLineNumber(self->parser), cause.message);
}

static bool is_element(const reader *self, const char *name) {
    return strcmp(self->element, name) == 0;
}

static const char *attribute(const reader *self, const char *name) {
    for (const char **pair = self->attributes; *pair; pair += 2)
        if (strcmp(pair[0], name) == 0)
            return pair[1];
    return NULL;
}

static bool has_value(const reader *self, const char *name, const char *value) {
    const char *given = attribute(self, name);
    return given && strcmp(given, value) == 0;
}

static bool is_true(const reader *self, const char *name) {
    return has_value(self, name, "true") || has_value(self, name, "1");
}

static const char *required(reader *self, const char *name) {
    const char *given = attribute(self, name);
    if (!given)
        refuse(self, "<%s> lacks the attribute %s", self->element, name);
    return given ? given : "";
}

static const char *keep(reader *self, const char *text) {
    const char *kept = text ? qd_arena_text(self->arena, text, strlen(text)) : NULL;
    return kept ? kept : "";
}

/* NaN if it is not there. */
static double real_attribute(reader *self, const char *name) {
    const char *given = attribute(self, name);
    char *end = NULL;
    double value = given ? strtod_l(given, &end, self->numbers) : NAN;
    if (given && (end == given || end[strspn(end, BLANKS)]))
        refuse(self, "%s=\"%s\" is no number", name, given);
    return value;
}

/* Takes the first of a list of whole numbers, and the blanks after it. */
static uint32_t take_number(reader *self, const char *name, const char **list) {
    char *end = NULL;
    long long value = strtoll(*list, &end, 10);
    if (end == *list || value < 0 || value > UINT32_MAX) {
        refuse(self, "%s=\"%s\" must hold whole numbers that are not negative", name,
               required(self, name));
        *list = "";
        return 0;
    }
    *list = end + strspn(end, BLANKS);
    return (uint32_t)value;
}

static uint32_t whole_attribute(reader *self, const char *name) {
    const char *given = required(self, name);
    uint32_t value = take_number(self, name, &given);
    if (*given)
        refuse(self, "%s=\"%s\" is no whole number", name, required(self, name));
    return value;
}

/* ---- The model as a whole ---- */

static void read_root(reader *self) {
    qd_fmi_description *made = self->made;
    if (!is_element(self, "fmiModelDescription"))
        refuse(self, "its root is <%s>, not <fmiModelDescription>", self->element);
    const char *version = required(self, "fmiVersion");
    made->version = strncmp(version, "2.", 2) == 0 ? 2 : strncmp(version, "3.", 2) == 0 ? 3 : 0;
    if (made->version == 0 || strchr(version, '-'))
        refuse(self, "it is of FMI %s; versions 2.0 and 3.0 are read", version);
    made->name = keep(self, required(self, "modelName"));
    made->token = keep(self, required(self, made->version == 2 ? "guid" : "instantiationToken"));
    if (made->version == 2 && attribute(self, "numberOfEventIndicators"))
        made->indicator_count = whole_attribute(self, "numberOfEventIndicators");
}

static void read_interface(reader *self, qd_fmi_interface interface) {
    bool is_second = self->made->version == 2;
    const char *identifier = required(self, "modelIdentifier");
    if (strchr(identifier, '/'))
        refuse(self, "the modelIdentifier %s is a path, not a name", identifier);
    self->made->interfaces[interface] = (qd_fmi_capabilities){
        .identifier = keep(self, identifier),
        .is_once_a_process = is_true(self, "canBeInstantiatedOnlyOncePerProcess"),
        .saves_state = is_true(self, is_second ? "canSerializeFMUstate" : "canSerializeFMUState"),
        .needs_completed_steps = interface == QD_MODEL_EXCHANGE &&
                                 (is_second ? !is_true(self, "completedIntegratorStepNotNeeded")
                                            : is_true(self, "needsCompletedIntegratorStep")),
        .takes_any_step = is_true(self, "canHandleVariableCommunicationStepSize")};
}

/* Tools write a zero for what they were not told. */
static double positive_attribute(reader *self, const char *name) {
    double value = real_attribute(self, name);
    return value > 0 ? value : NAN;
}

static void read_experiment(reader *self) {
    qd_experiment *experiment = &self->made->experiment;
    experiment->start = real_attribute(self, "startTime");
    experiment->stop = real_attribute(self, "stopTime");
    experiment->interval = positive_attribute(self, "stepSize");
    /* Tools write their default, which must not count as named and so turn the check off. */
    double tolerance = positive_attribute(self, "tolerance");
    experiment->rtol = tolerance < 1e-6 ? tolerance : NAN;
}

static void read_category(reader *self) {
    const char *name = attribute(self, "name");
    if (name && strncmp(name, "logStatus", strlen("logStatus")) == 0)
        self->arena->exhausted |= !QD_PUSH(&self->made->complaints, keep(self, name));
}

static void read_section(reader *self) {
    self->section = is_element(self, "LogCategories")     ? CATEGORIES
                    : is_element(self, "TypeDefinitions") ? TYPES
                    : is_element(self, "ModelVariables")  ? VARIABLES
                    : is_element(self, "ModelStructure")  ? STRUCTURE
                                                          : ELSEWHERE;
    if (is_element(self, "ModelExchange"))
        read_interface(self, QD_MODEL_EXCHANGE);
    else if (is_element(self, "CoSimulation"))
        read_interface(self, QD_CO_SIMULATION);
    else if (is_element(self, "DefaultExperiment"))
        read_experiment(self);
}

/* ---- Variables. Version 2 has the type in a child, and version 3 in the element itself. ---- */

static void read_declared_type(reader *self) {
    qd_fmi_description *made = self->made;
    if (self->depth == 3 &&
        !QD_PUSH(&self->types, (declared_type){keep(self, required(self, "name")), "",
                                               made->literals.count, 0})) {
        self->arena->exhausted = true;
        return;
    }
    declared_type *type = &self->types.items[self->types.count - 1];
    if (self->depth <= 4 && attribute(self, "unit"))
        type->unit = keep(self, attribute(self, "unit"));
    if (!is_element(self, "Item"))
        return;
    qd_fmi_literal literal = {keep(self, required(self, "name")), real_attribute(self, "value")};
    self->arena->exhausted |= !QD_PUSH(&made->literals, literal);
    type->literal_count++;
}

static declared_type type_in_hand(reader *self) {
    const char *name = attribute(self, "declaredType");
    declared_type type = {.unit = ""};
    for (size_t i = 0; name && i < self->types.count && !type.name; i++)
        if (strcmp(self->types.items[i].name, name) == 0)
            type = self->types.items[i];
    if (attribute(self, "unit"))
        type.unit = keep(self, attribute(self, "unit"));
    return type;
}

/* False if the element is no type. */
static bool find_type(const reader *self, qd_fmi_type *type) {
    const struct {
        const char *name;
        qd_fmi_type type;
    } others[] = {{"Real", QD_FMI_FLOAT64},
                  {"Integer", QD_FMI_INT32},
                  {"Enumeration", self->made->version == 2 ? QD_FMI_INT32 : QD_FMI_INT64},
                  {"String", QD_FMI_STRING},
                  {"Binary", QD_FMI_BINARY},
                  {"Clock", QD_FMI_CLOCK}};
    for (size_t i = 0; i < QD_COUNT(type_names) + QD_COUNT(others); i++) {
        size_t other = i - QD_COUNT(type_names);
        if (is_element(self, i < QD_COUNT(type_names) ? type_names[i] : others[other].name)) {
            *type = i < QD_COUNT(type_names) ? (qd_fmi_type)i : others[other].type;
            return true;
        }
    }
    return false;
}

/* NULL if it is none, as the independent variable may be an angle. */
static const char *unit_of_time(const char *text) {
    qd_unit unit;
    return qd_read_unit(text, &unit) && qd_is_power_of_time(&unit, 1) && *unit.time ? unit.time
                                                                                    : NULL;
}

static void read_type(reader *self, qd_fmi_variable *variable) {
    if (!find_type(self, &variable->type))
        return;
    qd_variable *declared = &variable->declared;
    declared->type = variable->type <= QD_FMI_FLOAT32   ? QD_REAL
                     : variable->type == QD_FMI_BOOLEAN ? QD_BOOLEAN
                                                        : QD_INTEGER;
    if (declared->type != QD_REAL && declared->variability == QD_CONTINUOUS)
        declared->variability = QD_DISCRETE;
    declared_type type = type_in_hand(self);
    declared->unit = type.unit;
    if (variable->is_time)
        self->made->experiment.time_unit = unit_of_time(type.unit);
    variable->first_literal = type.first_literal;
    variable->literal_count = type.literal_count;
    const char *start = attribute(self, "start");
    variable->has_start = start;
    if (start && isdigit((unsigned char)start[0]) && declared->type == QD_INTEGER)
        variable->start = (double)strtoull(start, NULL, 10);
    if ((variable->is_derivative = attribute(self, "derivative")))
        variable->state = whole_attribute(self, "derivative");
    declared->is_hidden = variable->is_derivative && declared->causality == QD_LOCAL;
    if (variable->type == QD_FMI_CLOCK && declared->causality == QD_INPUT &&
        !has_value(self, "intervalVariability", "triggered"))
        refuse(self, "the input clock %s would have to be ticked, which qdevs does not do",
               declared->name);
}

static qd_variability variability_in_hand(const reader *self) {
    if (has_value(self, "variability", "constant"))
        return QD_CONSTANT;
    if (has_value(self, "variability", "fixed") || has_value(self, "variability", "tunable") ||
        has_value(self, "causality", "parameter") ||
        has_value(self, "causality", "calculatedParameter") ||
        has_value(self, "causality", "structuralParameter"))
        return QD_PARAMETER;
    return has_value(self, "variability", "discrete") ? QD_DISCRETE : QD_CONTINUOUS;
}

static void add_variable(reader *self, qd_fmi_variable variable) {
    variable.declared.name = keep(self, required(self, "name"));
    variable.declared.description = keep(self, attribute(self, "description"));
    self->arena->exhausted |= !QD_PUSH(&self->made->variables, variable);
}

static void read_variable(reader *self) {
    qd_fmi_description *made = self->made;
    qd_fmi_variable variable = {
        .declared = {.name = required(self, "name"),
                     .variability = variability_in_hand(self),
                     .causality = has_value(self, "causality", "input")    ? QD_INPUT
                                  : has_value(self, "causality", "output") ? QD_OUTPUT
                                                                           : QD_LOCAL},
        .type = QD_FMI_BINARY,
        .reference = whole_attribute(self, "valueReference"),
        .start = NAN,
        .is_structural = has_value(self, "causality", "structuralParameter"),
        .is_time = has_value(self, "causality", "independent")};
    variable.key = made->version == 2 ? (qd_fmi_key)made->variables.count + 1 : variable.reference;
    read_type(self, &variable);
    self->original = made->variables.count;
    add_variable(self, variable);
}

static void read_dimension(reader *self, qd_fmi_variable *variable) {
    bool is_key = attribute(self, "valueReference");
    if (variable->declared.rank == QD_MAX_RANK)
        refuse(self, "%s has more dimensions than the limit of %d", variable->declared.name,
               QD_MAX_RANK);
    else
        variable->dimensions[variable->declared.rank++] =
            (qd_fmi_dimension){whole_attribute(self, is_key ? "valueReference" : "start"), is_key};
}

/* An alias in another unit is only for display. */
static void read_child_of_variable(reader *self) {
    qd_fmi_variable *variable = &self->made->variables.items[self->original];
    if (is_element(self, "Dimension")) {
        read_dimension(self, variable);
    } else if (is_element(self, "Alias") && !attribute(self, "displayUnit")) {
        qd_fmi_variable alias = *variable;
        alias.declared.causality = QD_LOCAL;
        add_variable(self, alias);
    } else {
        read_type(self, variable);
    }
}

/* ---- The structure ---- */

static void read_unknown(reader *self, qd_fmi_unknowns *unknowns, const char *key) {
    qd_fmi_unknown unknown = {.key = whole_attribute(self, key)};
    const char *list = attribute(self, "dependencies");
    qd_fmi_key *keys = list ? QD_NEW(self->arena, qd_fmi_key, strlen(list) / 2 + 1) : NULL;
    for (list = keys ? list + strspn(list, BLANKS) : ""; *list;)
        keys[unknown.dependency_count++] = take_number(self, "dependencies", &list);
    unknown.dependencies = keys;
    self->arena->exhausted |= !QD_PUSH(unknowns, unknown);
}

static void read_structure(reader *self) {
    if (self->depth == 3)
        self->is_in_derivatives = is_element(self, "Derivatives");
    if (self->is_in_derivatives && is_element(self, "Unknown"))
        read_unknown(self, &self->made->derivatives, "index");
    else if (is_element(self, "ContinuousStateDerivative"))
        read_unknown(self, &self->made->derivatives, "valueReference");
    else if (is_element(self, "EventIndicator"))
        read_unknown(self, &self->made->indicators, "valueReference");
}

/* ---- Parsing ---- */

static void begin_element(void *context, const char *element, const char **attributes) {
    reader *self = context;
    self->element = element;
    self->attributes = attributes;
    if (++self->depth == 1)
        read_root(self);
    else if (self->depth == 2)
        read_section(self);
    else if (self->section == CATEGORIES)
        read_category(self);
    else if (self->section == TYPES)
        read_declared_type(self);
    else if (self->section == STRUCTURE && self->depth <= 4)
        read_structure(self);
    else if (self->section == VARIABLES && self->depth == 3)
        read_variable(self);
    else if (self->section == VARIABLES && self->depth == 4)
        read_child_of_variable(self);
    if (self->arena->exhausted)
        qd_out_of_memory(&self->error);
    if (self->error.status != QD_OK)
        XML_StopParser(self->parser, XML_FALSE);
}

static void end_element(void *context, const char *element) {
    (void)element;
    ((reader *)context)->depth--;
}

static void parse(reader *self, FILE *file) {
    XML_SetUserData(self->parser, self);
    XML_SetElementHandler(self->parser, begin_element, end_element);
    char block[1 << 14];
    for (size_t size = 1; size > 0 && self->error.status == QD_OK;) {
        size = fread(block, 1, sizeof block, file);
        if (XML_Parse(self->parser, block, (int)size, size == 0) != XML_STATUS_OK)
            refuse(self, "%s", XML_ErrorString(XML_GetErrorCode(self->parser)));
    }
}

qd_status qd_read_description(const char *file, const char *path, qd_arena *arena,
                              qd_fmi_description *description, qd_error *error) {
    *description = (qd_fmi_description){.experiment = {NAN, NAN, NAN, NAN, NAN, .method = NULL}};
    FILE *text = fopen(file, "re");
    if (!text)
        return qd_fail(error, QD_REFUSED, "%s is no FMU: modelDescription.xml at its top: %s", path,
                       strerror(errno));
    reader self = {.parser = XML_ParserCreate(NULL),
                   .path = path,
                   .arena = arena,
                   .made = description,
                   .numbers = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0)};
    if (self.parser && self.numbers)
        parse(&self, text);
    else
        qd_out_of_memory(&self.error);
    if (self.numbers)
        freelocale(self.numbers);
    XML_ParserFree(self.parser);
    free(self.types.items);
    (void)fclose(text);
    return self.error.status == QD_OK ? QD_OK
                                      : qd_fail(error, self.error.status, "%s", self.error.message);
}

void qd_description_free(qd_fmi_description *description) {
    free(description->variables.items);
    free(description->literals.items);
    free((void *)description->complaints.items);
    free(description->derivatives.items);
    free(description->indicators.items);
}
