#include "toy.h"

#include "base/vector.h"
#include "standard.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <zip.h>

#define PARAMETER "causality='parameter' variability='fixed'"
#define DISCRETE_OUTPUT "causality='output' variability='discrete'"

/* In the order of their value references, which count from 0. */
static const struct {
    const char *name, *of_variable, *of_type;
    int derivative; /* the place of its state, from 1 */
    char type;
} variables[] = {
    {"h", "causality='output'", "start='1' declaredType='Length'", 0, 'r'},
    {"v", "", "start='0'", 0, 'r'},
    {"x", "causality='output'", "start='1'", 0, 'r'},
    {"der(h)", "", "", 1, 'r'},
    {"der(v)", "", "", 2, 'r'},
    {"der(x)", "", "", 3, 'r'},
    {"g", PARAMETER, "start='2'", 0, 'r'},
    {"e", PARAMETER, "start='0.5'", 0, 'r'},
    {"k", PARAMETER, "start='1'", 0, 'r'},
    {"u", "causality='input'", "start='0'", 0, 'r'},
    {"y", "causality='output'", "", 0, 'r'},
    {"fails_at", PARAMETER, "start='1e9'", 0, 'r'},
    {"asks_at", PARAMETER, "start='1e9'", 0, 'r'},
    {"z", "", "", 0, 'r'},
    {"gain", "causality='input' variability='discrete'", "start='1'", 0, 'i'},
    {"bounces", DISCRETE_OUTPUT, "", 0, 'i'},
    {"ticks", DISCRETE_OUTPUT, "", 0, 'i'},
    {"last", PARAMETER, "start='100'", 0, 'i'},
    {"answers", DISCRETE_OUTPUT, "", 0, 'i'},
    {"letters", "variability='discrete'", "", 0, 'i'},
    {"gives_signs", PARAMETER, "start='false'", 0, 'b'},
    {"label", PARAMETER, "start=''", 0, 's'},
};

static const char *const heads[] = {
    "<fmiModelDescription fmiVersion='2.0' modelName='toy' guid='1' numberOfEventIndicators='1'>\n"
    "<ModelExchange modelIdentifier='toy' canSerializeFMUstate='true'/>\n"
    "<CoSimulation modelIdentifier='toy' canHandleVariableCommunicationStepSize='true'/>\n"
    "<TypeDefinitions><SimpleType name='Length'><Real unit='m'/></SimpleType></TypeDefinitions>\n",
    "<fmiModelDescription fmiVersion='3.0' modelName='toy' instantiationToken='1'>\n"
    "<ModelExchange modelIdentifier='toy' canSerializeFMUState='true' "
    "needsCompletedIntegratorStep='true'/>\n"
    "<CoSimulation modelIdentifier='toy' canHandleVariableCommunicationStepSize='true'/>\n"
    "<TypeDefinitions><Float64Type name='Length' unit='m'/></TypeDefinitions>\n"};

static const char *const structures[] = {
    "<Derivatives><Unknown index='4' dependencies='2'/><Unknown index='5' dependencies=''/>"
    "<Unknown index='6' dependencies='3 10 15'/></Derivatives>",
    "<ContinuousStateDerivative valueReference='3' dependencies='1'/>"
    "<ContinuousStateDerivative valueReference='4' dependencies=''/>"
    "<ContinuousStateDerivative valueReference='5' dependencies='2 9 14'/>"
    "<EventIndicator valueReference='13' dependencies='0'/>"};

static void print_variable(FILE *out, int version, size_t i) {
    static const char letters[] = "ribs";
    static const char *const types[][4] = {{"Real", "Integer", "Boolean", "String"},
                                           {"Float64", "Int32", "Boolean", "String"}};
    const char *type = types[version - 2][strchr(letters, variables[i].type) - letters];
    (void)fprintf(out, "<%s name='%s' valueReference='%zu' %s ",
                  version == 2 ? "ScalarVariable" : type, variables[i].name, i,
                  variables[i].of_variable);
    if (version == 2)
        (void)fprintf(out, "><%s ", type);
    if (variables[i].derivative)
        (void)fprintf(out, "derivative='%d' ", variables[i].derivative - (version == 3));
    (void)fprintf(out, "%s/>%s\n", variables[i].of_type, version == 2 ? "</ScalarVariable>" : "");
}

/* To be freed. */
static char *describe(int version, edit change) {
    char *text = NULL, *edited = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    (void)fprintf(out, "%s<DefaultExperiment stopTime='2.2'/>\n<ModelVariables>\n",
                  heads[version - 2]);
    for (size_t i = 0; i < QD_COUNT(variables); i++)
        print_variable(out, version, i);
    (void)fprintf(out,
                  "</ModelVariables>\n<ModelStructure>%s</ModelStructure></fmiModelDescription>",
                  structures[version - 2]);
    cr_assert_eq(fclose(out), 0);
    if (!change.old)
        return text;
    const char *at = strstr(text, change.old);
    cr_assert_not_null(at, "%s", change.old);
    cr_assert_gt(
        asprintf(&edited, "%.*s%s%s", (int)(at - text), text, change.new, at + strlen(change.old)),
        0);
    free(text);
    return edited;
}

void put_in_archive(const char *path, const char *name, const char *text) {
    zip_t *zip = zip_open(path, 0, NULL);
    cr_assert_not_null(zip);
    if (text)
        zip_file_add(zip, name, zip_source_buffer(zip, text, strlen(text), 0), ZIP_FL_OVERWRITE);
    else
        zip_delete(zip, (zip_uint64_t)zip_name_locate(zip, name, 0));
    cr_assert_eq(zip_close(zip), 0);
}

void write_toy(const char *path, int version, edit change) {
    zip_t *zip = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    cr_assert_not_null(zip);
    zip_file_add(zip,
                 version == 2 ? "binaries/" QD_FMI2_PLATFORM "/toy.so"
                              : "binaries/" QD_FMI3_PLATFORM "/toy.so",
                 zip_source_file(zip, version == 2 ? QD_TOY2 : QD_TOY3, 0, -1), 0);
    cr_assert_eq(zip_close(zip), 0);
    char *description = describe(version, change);
    put_in_archive(path, "modelDescription.xml", description);
    put_in_archive(path, "resources/last.txt", "100");
    free(description);
}

qd_system *load_toy(int version, const char *interface, edit change) {
    qd_error error;
    write_toy("toy.fmu", version, change);
    qd_system *system =
        qd_modelica_load("toy.fmu", &(qd_modelica_options){.model = interface}, &error);
    cr_assert_not_null(system, "%s", error.message);
    return system;
}

void expect_refusal(const char *path, const qd_modelica_options *options, const char *words) {
    qd_error error;
    cr_assert_null(qd_modelica_load(path, options, &error), "%s", words);
    cr_expect_eq(error.status, QD_REFUSED, "%s", error.message);
    cr_expect_not_null(strstr(error.message, words), "%s", error.message);
}
