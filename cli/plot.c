#include "commands.h"
#include "job.h"
#include "names.h"
#include "picture.h"
#include "report.h"

static qd_status plot(const options *given, qd_error *error) {
    picture chosen;
    TRY(picture_options(given, &chosen, error));
    file_name output =
        output_name(given, chosen.options.view == QD_VIEW_ANIMATION ? ".gif" : ".png");
    TRY(qd_plot_check_path(output.text, error));
    chosen.options.record = given->record;
    times_wanted(given, &chosen.options.start, &chosen.options.stop);
    return draw_files(given->files.items, given->files.count, given->reference, output.text,
                      &chosen.options, error);
}

int plot_command(const options *given) {
    qd_error error;
    return conclude(plot(given, &error), &error);
}
