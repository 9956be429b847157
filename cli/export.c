#include "commands.h"
#include "job.h"
#include "names.h"
#include "report.h"

#include <math.h>
#include <qdevs/result.h>
#include <unistd.h>

static qd_status export_runs(const options *given, const qd_result *result, const char *path,
                             qd_error *error) {
    if (!isnan(given->start) || !isnan(given->stop) || !isnan(given->interval))
        return fail(error, QD_REFUSED,
                    "--start, --stop and --interval need one run of a sweep: add --run N");
    return qd_result_export_runs(result, given->record, path, error);
}

static qd_status export(const options *given, const qd_result *result, qd_error *error) {
    const qd_contents *contents = qd_result_contents(result);
    file_name output = output_name(given, ".csv");
    if (given->files.count > 1)
        return fail(error, QD_REFUSED, "export takes one result; name the file to write with -o");
    if (are_one_file(output.text, contents->path))
        return fail(error, QD_REFUSED, "%s would be replaced by its own export", output.text);
    if (!given->output && access(output.text, F_OK) == 0)
        return fail(error, QD_REFUSED,
                    "%s exists, and may be your own data; to replace it, add -o %s", output.text,
                    output.text);
    if (contents->is_sweep && given->run == NO_RUN)
        return export_runs(given, result, output.text, error);
    qd_replay replay = {given->record, .run = given->run == NO_RUN ? 0 : given->run,
                        .interval = isnan(given->interval) ? 0 : given->interval};
    times_wanted(given, &replay.start, &replay.stop);
    qd_writer_options writing = writer_options(given);
    writing.omits_jumps = contents->omits_jumps;
    qd_writer *writer = qd_writer_new(output.text, &writing, error);
    if (!writer)
        return error->status;
    qd_status status = qd_result_replay(result, &replay, qd_writer_recorder(writer), error);
    if (status == QD_OK && !qd_writer_done(writer))
        status = fail(error, QD_REFUSED, "%s has no rows to take the place of those in %s",
                      contents->path, output.text);
    if (status == QD_OK && !given->record)
        note_lack_of_samples(output.text, qd_writer_recorder(writer), &contents->layout);
    qd_writer_free(writer);
    if (status == QD_OK && replay.interpolated)
        note_interpolation(replay.interpolated->name, contents);
    if (status == QD_OK && !contents->summary.complete)
        complain("note: %s is from a run that did not finish", contents->path);
    return status;
}

int export_command(const options *given) {
    qd_error error;
    qd_result *result = qd_result_open(given->files.items[0], &error);
    qd_status status = result ? export(given, result, &error) : error.status;
    qd_result_close(result);
    return conclude(status, &error);
}
