/* Any text gives a system or a refusal with a message: never a crash, a hang or a leak. */
#include <qdevs/modelica.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    /* An external function would have the C compiler build what the fuzzer has written. */
    if (text && !strstr(text, "external")) {
        qd_error error = {0};
        qd_system *system = qd_modelica_read("fuzz.mo", text, NULL, &error);
        if (!system && (error.status != QD_REFUSED || !*error.message))
            abort();
        qd_system_free(system);
    }
    free(text);
    return 0;
}
