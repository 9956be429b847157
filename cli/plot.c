#include "commands.h"
#include "job.h"
#include "names.h"
#include "picture.h"
#include "report.h"

static qd_status plot(const options *given, qd_error *error) {
    file_name output = output_name(given, ".png");
    qd_plot_options chosen;
    TRY(picture_options(given, &chosen, error));
    TRY(qd_plot_check_path(output.text, error));
    chosen.record = given->record;
    times_wanted(given, &chosen.start, &chosen.stop);
    qd_table *reference = NULL;
    if (given->reference &&
        !(reference = qd_table_read_measurements(given->reference, NULL, error)))
        return error->status;
    chosen.reference = reference;
    qd_status status =
        draw_files(given->files.items, given->files.count, output.text, &chosen, error);
    qd_table_free(reference);
    return status;
}

int plot_command(const options *given) {
    qd_error error;
    return conclude(plot(given, &error), &error);
}
