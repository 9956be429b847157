#include "commands.h"
#include "interrupt.h"
#include "job.h"
#include "names.h"
#include "report.h"

#include <limits.h>
#include <math.h>
#include <qdevs/fmu.h>

static bool keep_going(void *context, double time) {
    (void)context, (void)time;
    return !is_interrupted();
}

static void report(const char *path, const qd_summary *summary) {
    if (*summary->warning)
        complain("warning: %s", summary->warning);
    printf("%s is a co-simulation FMU, which holds the model's text\n", path);
    if (isnan(summary->accuracy.estimate))
        printf("  accuracy not checked: %s\n", summary->accuracy.unchecked);
    else
        printf("  accuracy checked up to t = %.12g, at rtol %g\n", summary->accuracy.holds_until,
               summary->accuracy.rtol);
}

int fmu_command(const options *given) {
    qd_model_source source = {.path = given->files.items[0], .options = reading_options(given)};
    qd_choices choices = choices_of(given);
    qd_fmu_options exporting = {given->fmi < INT_MAX ? (int)given->fmi : INT_MAX, &choices,
                                keep_going, NULL};
    file_name output = output_name(given, ".fmu");
    qd_summary summary;
    qd_error error;
    qd_status status = qd_export_fmu(&source, &exporting, output.text, &summary, &error);
    if (status == QD_OK)
        report(output.text, &summary);
    return conclude(status, &error);
}
