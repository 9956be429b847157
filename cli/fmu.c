#include "commands.h"
#include "job.h"
#include "names.h"
#include "report.h"

#include <limits.h>
#include <qdevs/fmu.h>

int fmu_command(const options *given) {
    uint64_t version = given->fmi > 0 ? given->fmi : 2; /* which more tools read */
    qd_model_source source = {.path = given->files.items[0], .options = reading_options(given)};
    qd_choices choices = choices_of(given);
    file_name output = output_name(given, ".fmu");
    qd_error error;
    qd_status status = qd_export_fmu(&source, &choices, version < INT_MAX ? (int)version : INT_MAX,
                                     output.text, &error);
    if (status == QD_OK)
        printf("%s is a co-simulation FMU of FMI %d.0. It holds the model's text.\n", output.text,
               (int)version);
    return conclude(status, &error);
}
