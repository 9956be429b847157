#include "export/describe.h"

#include "stepwise/revision.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

typedef struct writer {
    qd_exporter *exporter;
    const qd_bundle *bundle;
    const qd_system *system;
    bool is_second; /* version */
    bool has_outputs;
    FILE *out;
} writer;

/* ---- XML. An error of the stream shows when it is closed. ---- */

QD_PRINTF(2, 3) static void put(const writer *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(self->out, format, arguments);
    va_end(arguments);
}

/* What XML cannot hold becomes a blank. */
static void put_text(const writer *self, const char *name, const char *text) {
    put(self, " %s=\"", name);
    for (size_t left = strlen(text), size = 0; left > 0; text += size, left -= size) {
        ucs4_t letter = 0;
        size = (size_t)u8_mbtouc(&letter, (const uint8_t *)text, left);
        if (letter < ' ' || (letter >= 0xFFFD && letter <= 0xFFFF))
            put(self, " ");
        else if (letter == '"' || letter == '&' || letter == '<' || letter == '>')
            put(self, "&#%u;", letter);
        else
            put(self, "%.*s", (int)size, text);
    }
    put(self, "\"");
}

static void put_number(const writer *self, const char *name, double value) {
    char text[32];
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    put_text(self, name, isinf(value) ? (value > 0 ? "INF" : "-INF") : text);
}

/* ---- The model as a whole ---- */

static void put_head(const writer *self) {
    put(self, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<fmiModelDescription");
    put_text(self, "fmiVersion", self->is_second ? "2.0" : "3.0");
    put_text(self, "modelName", self->system->name);
    put_text(self, self->is_second ? "guid" : "instantiationToken", self->bundle->token);
    put_text(self, "generationTool", "qdevs " QD_VERSION);
    put(self, " variableNamingConvention=\"structured\">\n  <CoSimulation");
    put_text(self, "modelIdentifier", self->exporter->identifier);
    put(self, " canHandleVariableCommunicationStepSize=\"true\"%s/>\n",
        self->is_second
            ? " canInterpolateInputs=\"true\" canNotUseMemoryManagementFunctions=\"true\""
            : "");
}

static int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void put_units(const writer *self) {
    const char **units =
        QD_NEW(self->exporter->arena, const char *, self->system->variable_count + 1);
    size_t count = 0;
    for (uint32_t v = 0; units && v < self->system->variable_count; v++)
        if (self->system->variables[v].unit[0])
            units[count++] = self->system->variables[v].unit;
    if (units && self->system->experiment.time_unit)
        units[count++] = self->system->experiment.time_unit;
    if (count == 0)
        return;
    qsort((void *)units, count, sizeof *units, compare_texts);
    put(self, "  <UnitDefinitions>\n");
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && strcmp(units[i], units[i - 1]) == 0)
            continue;
        put(self, "    <Unit");
        put_text(self, "name", units[i]);
        put(self, "/>\n");
    }
    put(self, "  </UnitDefinitions>\n");
}

static void put_experiment(const writer *self) {
    const qd_settings *settings = &self->bundle->settings;
    put(self, "  <DefaultExperiment");
    put_number(self, "startTime", settings->start);
    put_number(self, "stopTime", settings->stop);
    put_number(self, "stepSize", settings->interval);
    put(self, "/>\n");
}

/* ---- Variables ---- */

static bool has_outputs(const qd_system *system) {
    for (uint32_t v = 0; v < system->variable_count; v++)
        if (system->variables[v].causality == QD_OUTPUT)
            return true;
    return false;
}

/* Importers connect and record only outputs, so a model without any gives its states. */
static bool is_output(const writer *self, const qd_fmu_scalar *scalar) {
    const qd_system *system = self->system;
    if (scalar->role != QD_FMU_COMPUTED && scalar->role != QD_FMU_STATE_WITH_START)
        return false;
    return self->has_outputs
               ? system->variables[scalar->variable].causality == QD_OUTPUT
               : system->bindings[scalar->variable][scalar->element].slot < system->state_count;
}

static const char *causality_of(const writer *self, const qd_fmu_scalar *scalar) {
    switch (scalar->role) {
    case QD_FMU_CALCULATED_PARAMETER: return "calculatedParameter";
    case QD_FMU_PARAMETER: return "parameter";
    case QD_FMU_INPUT: return "input";
    default: return is_output(self, scalar) ? "output" : "local";
    }
}

static const char *variability_of(const writer *self, const qd_fmu_scalar *scalar) {
    const qd_variable *variable = &self->system->variables[scalar->variable];
    if (scalar->role == QD_FMU_CONSTANT)
        return "constant";
    if (scalar->role == QD_FMU_PARAMETER || scalar->role == QD_FMU_CALCULATED_PARAMETER)
        return qd_is_tunable(self->system) ? "tunable" : "fixed";
    return variable->type == QD_REAL && variable->variability == QD_CONTINUOUS ? "continuous"
                                                                               : "discrete";
}

static bool has_start(const qd_fmu_scalar *scalar) {
    return scalar->role != QD_FMU_COMPUTED && scalar->role != QD_FMU_CALCULATED_PARAMETER;
}

static void put_name(const writer *self, const qd_fmu_scalar *scalar) {
    const qd_variable *variable = &self->system->variables[scalar->variable];
    size_t size = qd_element_name(variable, scalar->element, (char[1]){0}, 1) + 1;
    char *name = QD_NEW(self->exporter->arena, char, size);
    if (!name)
        return;
    qd_element_name(variable, scalar->element, name, size);
    put_text(self, "name", name);
}

static void put_scalar(const writer *self, size_t index) {
    static const char *const types[][3] = {{"Float64", "Int32", "Boolean"},
                                           {"Real", "Integer", "Boolean"}};
    const qd_fmu_scalar *scalar = &self->bundle->scalars[index];
    const qd_variable *variable = &self->system->variables[scalar->variable];
    const char *type = types[self->is_second][variable->type];
    double start = self->exporter->starts[index];
    put(self, "    <%s", self->is_second ? "ScalarVariable" : type);
    put_name(self, scalar);
    put(self, " valueReference=\"%zu\"", index + 1);
    if (variable->description[0])
        put_text(self, "description", variable->description);
    put_text(self, "causality", causality_of(self, scalar));
    put_text(self, "variability", variability_of(self, scalar));
    if (scalar->role == QD_FMU_STATE_WITH_START)
        put_text(self, "initial", "exact");
    if (self->is_second)
        put(self, "><%s", type);
    if (variable->type == QD_REAL && variable->unit[0])
        put_text(self, "unit", variable->unit);
    if (has_start(scalar) && variable->type == QD_BOOLEAN)
        put_text(self, "start", start != 0 ? "true" : "false");
    else if (has_start(scalar))
        put_number(self, "start", start);
    put(self, self->is_second ? "/></ScalarVariable>\n" : "/>\n");
}

static void put_variables(const writer *self) {
    put(self,
        "  <ModelVariables>\n    <%s name=\"time\" valueReference=\"0\" "
        "causality=\"independent\" variability=\"continuous\"%s",
        self->is_second ? "ScalarVariable" : "Float64", self->is_second ? "><Real" : "");
    if (self->system->experiment.time_unit)
        put_text(self, "unit", self->system->experiment.time_unit);
    put(self, "/>%s\n", self->is_second ? "</ScalarVariable>" : "");
    for (size_t i = 0; i < self->bundle->scalar_count; i++)
        put_scalar(self, i);
    put(self, "  </ModelVariables>\n");
}

/* ---- The structure. Without a list of dependencies, an unknown may have any. ---- */

static bool is_initial_unknown(const writer *self, const qd_fmu_scalar *scalar) {
    return !has_start(scalar) && (scalar->role != QD_FMU_COMPUTED || is_output(self, scalar));
}

static void put_unknowns(const writer *self, const char *kind,
                         bool (*is_listed)(const writer *, const qd_fmu_scalar *)) {
    size_t count = 0;
    for (size_t i = 0; i < self->bundle->scalar_count; i++) {
        if (!is_listed(self, &self->bundle->scalars[i]))
            continue;
        if (self->is_second && count++ == 0)
            put(self, "    <%ss>\n", kind);
        if (self->is_second)
            put(self, "      <Unknown index=\"%zu\"/>\n", i + 2);
        else
            put(self, "    <%s valueReference=\"%zu\"/>\n", kind, i + 1);
    }
    if (count > 0)
        put(self, "    </%ss>\n", kind);
}

static void put_all(const writer *self) {
    put_head(self);
    put_units(self);
    put_experiment(self);
    put_variables(self);
    put(self, "  <ModelStructure>\n");
    put_unknowns(self, "Output", is_output);
    put_unknowns(self, "InitialUnknown", is_initial_unknown);
    put(self, "  </ModelStructure>\n</fmiModelDescription>\n");
}

qd_status qd_add_fmu_description(qd_exporter *self) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return qd_out_of_memory(self->error);
    put_all(&(writer){self, &self->bundle, self->system, self->version == 2,
                      has_outputs(self->system), out});
    bool is_whole = !ferror(out);
    is_whole &= fclose(out) == 0;
    if (is_whole)
        qd_add_fmu_entry(self, (qd_fmu_entry){"modelDescription.xml", NULL,
                                              qd_arena_copy(self->arena, text, size, 1), size});
    free(text);
    return is_whole ? QD_OK : qd_out_of_memory(self->error);
}
