#include "import/binary.h"

#include "base/cache.h"

#include <ctype.h>
#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct binder {
    qd_fmu_binary *binary;
    char missing[64]; /* the first function that is */
} binder;

/* `function` is the address of a pointer. */
static void bind_joined(binder *self, void *function, const char *verb, const char *noun) {
    char name[sizeof self->missing];
    (void)snprintf(name, sizeof name, "fmi%d%s%s", self->binary->version, verb, noun);
    void *found = dlsym(self->binary->library, name);
    memcpy(function, (const void *)&found, sizeof found);
    if (!found && !self->missing[0])
        memcpy(self->missing, name, sizeof name);
}

#define BIND(self, function, name) bind_joined(self, (void *)&(function), name, "")

static void bind_access(binder *self, qd_fmi_type type) {
    qd_fmu_binary *it = self->binary;
    if (it->version == 3) {
        bind_joined(self, (void *)&it->third.get[type], "Get", qd_fmi_type_name(type));
        bind_joined(self, (void *)&it->third.set[type], "Set", qd_fmi_type_name(type));
        return;
    }
    const char *noun = type == QD_FMI_FLOAT64 ? "Real"
                       : type == QD_FMI_INT32 ? "Integer"
                                              : qd_fmi_type_name(type);
    bind_joined(self, (void *)&it->second.get[type], "Get", noun);
    bind_joined(self, (void *)&it->second.set[type], "Set", noun);
}

static void bind_for_variables(binder *self, const qd_fmi_description *description) {
    qd_fmu_binary *it = self->binary;
    for (size_t i = 0; i < description->variables.count; i++) {
        const qd_fmi_variable *variable = &description->variables.items[i];
        qd_fmi_type type = variable->type;
        if (type < QD_FMI_NUMERIC_TYPES && !it->second.get[type] && !it->third.get[type])
            bind_access(self, type);
        if (type == QD_FMI_STRING && it->version == 2)
            BIND(self, it->second.set_string, "SetString");
        if (type == QD_FMI_STRING && it->version == 3)
            BIND(self, it->third.set_string, "SetString");
        if (variable->is_structural) {
            BIND(self, it->third.enter_configuration, "EnterConfigurationMode");
            BIND(self, it->third.exit_configuration, "ExitConfigurationMode");
        }
    }
}

static void bind_life_cycle(binder *self) {
    qd_fmu_binary *it = self->binary;
    if (it->version == 2) {
        BIND(self, it->second.instantiate, "Instantiate");
        BIND(self, it->second.set_logging, "SetDebugLogging");
        BIND(self, it->second.set_up, "SetupExperiment");
        BIND(self, it->second.enter_initialization, "EnterInitializationMode");
    } else {
        BIND(self, it->third.set_logging, "SetDebugLogging");
        BIND(self, it->third.enter_initialization, "EnterInitializationMode");
    }
    BIND(self, it->exit_initialization, "ExitInitializationMode");
    BIND(self, it->terminate, "Terminate");
    BIND(self, it->free_instance, "FreeInstance");
}

static void bind_model_exchange(binder *self) {
    qd_fmu_binary *it = self->binary;
    if (it->version == 2) {
        BIND(self, it->second.update, "NewDiscreteStates");
        BIND(self, it->second.complete_step, "CompletedIntegratorStep");
        BIND(self, it->get_derivatives, "GetDerivatives");
    } else {
        BIND(self, it->third.instantiate_exchange, "InstantiateModelExchange");
        BIND(self, it->third.update, "UpdateDiscreteStates");
        BIND(self, it->third.complete_step, "CompletedIntegratorStep");
        BIND(self, it->get_derivatives, "GetContinuousStateDerivatives");
    }
    BIND(self, it->enter_event, "EnterEventMode");
    BIND(self, it->enter_continuous_time, "EnterContinuousTimeMode");
    BIND(self, it->set_time, "SetTime");
    BIND(self, it->set_states, "SetContinuousStates");
    BIND(self, it->get_states, "GetContinuousStates");
    BIND(self, it->get_nominals, "GetNominalsOfContinuousStates");
    BIND(self, it->get_indicators, "GetEventIndicators");
}

static void bind_co_simulation(binder *self) {
    qd_fmu_binary *it = self->binary;
    if (it->version == 2) {
        BIND(self, it->second.do_step, "DoStep");
        BIND(self, it->second.get_boolean_status, "GetBooleanStatus");
    } else {
        BIND(self, it->third.instantiate_co_simulation, "InstantiateCoSimulation");
        BIND(self, it->third.do_step, "DoStep");
    }
}

static void bind_saving(binder *self) {
    qd_fmu_binary *it = self->binary;
    bool is_second = it->version == 2;
    const char *noun = is_second ? "FMUstate" : "FMUState";
    bind_joined(self, (void *)&it->get_state, "Get", noun);
    bind_joined(self, (void *)&it->set_state, "Set", noun);
    bind_joined(self, (void *)&it->free_state, "Free", noun);
    bind_joined(self, (void *)&it->serialize_state, "Serialize", noun);
    BIND(self, it->measure_state, is_second ? "SerializedFMUstateSize" : "SerializedFMUStateSize");
    BIND(self, it->deserialize_state, is_second ? "DeSerializeFMUstate" : "DeserializeFMUState");
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static qd_status refuse_platform(qd_fmu_source source, const char *wanted, qd_error *error) {
    qd_file_name folder;
    struct dirent **entries = NULL;
    char found[256] = "";
    int count = qd_join_names(&folder, source.folder, "binaries")
                    ? scandir(folder.text, &entries, is_visible, alphasort)
                    : 0;
    for (int i = 0; i < count; i++) {
        size_t length = strlen(found);
        (void)snprintf(found + length, sizeof found - length, "%s%.64s", i > 0 ? ", " : "",
                       entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return qd_fail(error, QD_REFUSED,
                   "%s has no binary for this machine: it lacks %s, and has %s%s", source.path,
                   wanted, count > 0 ? "folders for " : "no binaries at all", found);
}

/* Version 2 takes a URI, and version 3 a folder with its slash. */
static const char *locate_resources(qd_fmu_source source, qd_arena *arena) {
    size_t size = 3 * strlen(source.folder) + sizeof "file:///resources/", length = 0;
    char *text = QD_NEW(arena, char, size);
    if (!text)
        return NULL;
    bool is_uri = source.description->version == 2;
    length += (size_t)snprintf(text, size, "%s", is_uri ? "file://" : "");
    for (const unsigned char *at = (const unsigned char *)source.folder; *at; at++) {
        bool is_plain = !is_uri || (isascii(*at) && isalnum(*at)) || strchr("/-._", *at);
        length += (size_t)snprintf(text + length, size - length, is_plain ? "%c" : "%%%02X", *at);
    }
    (void)snprintf(text + length, size - length, "/resources%s", is_uri ? "" : "/");
    return text;
}

static qd_status load_library(qd_fmu_source source, qd_fmu_binary *binary, qd_error *error) {
    char wanted[2 * NAME_MAX];
    qd_file_name file;
    (void)snprintf(wanted, sizeof wanted, "binaries/%s/%s.so",
                   binary->version == 2 ? QD_FMI2_PLATFORM : QD_FMI3_PLATFORM,
                   source.description->interfaces[source.interface].identifier);
    if (!qd_join_names(&file, source.folder, wanted) || access(file.text, F_OK) != 0)
        return refuse_platform(source, wanted, error);
    if (!(binary->library = dlopen(file.text, RTLD_NOW | RTLD_LOCAL)))
        return qd_fail(error, QD_REFUSED, "the binary of %s does not load on this machine: %s",
                       source.path, dlerror());
    return QD_OK;
}

qd_status qd_open_binary(qd_fmu_source source, qd_arena *arena, qd_fmu_binary *binary,
                         qd_error *error) {
    const qd_fmi_description *description = source.description;
    *binary = (qd_fmu_binary){.version = description->version,
                              .interface = source.interface,
                              .name = description->interfaces[source.interface].identifier,
                              .description = description,
                              .resources = locate_resources(source, arena)};
    if (!binary->resources)
        return qd_out_of_memory(error);
    QD_TRY(load_library(source, binary, error));
    binder self = {.binary = binary};
    bind_life_cycle(&self);
    bind_for_variables(&self, description);
    if (source.interface == QD_MODEL_EXCHANGE)
        bind_model_exchange(&self);
    else
        bind_co_simulation(&self);
    if (description->interfaces[source.interface].saves_state)
        bind_saving(&self);
    if (self.missing[0])
        return qd_fail(error, QD_REFUSED, "the binary of %s lacks the function %s", source.path,
                       self.missing);
    return QD_OK;
}

void qd_close_binary(const qd_fmu_binary *binary) {
    if (binary->library)
        dlclose(binary->library);
}
