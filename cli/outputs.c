#include "outputs.h"

#include "picture.h"
#include "report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static qd_status add_writer(outputs *files, const char *path, const qd_writer_options *writing,
                            qd_error *error) {
    qd_writer *writer = qd_writer_new(path, writing, error);
    if (writer)
        files->writers[files->count++] = writer;
    return writer ? QD_OK : error->status;
}

/* Beside the result, since the folder for temporary files may be memory. */
static qd_status add_scratch(outputs *files, bool exact, qd_error *error) {
    int room = PATH_MAX - 64;
    (void)snprintf(files->folder.text, PATH_MAX, "%.*s.XXXXXX", room, files->result.text);
    if (!mkdtemp(files->folder.text))
        return fail(error, QD_REFUSED, "cannot write %s: %s", files->result.text, strerror(errno));
    (void)snprintf(files->scratch.text, PATH_MAX, "%.*s/plot.h5", room + 8, files->folder.text);
    return add_writer(files, files->scratch.text, &(qd_writer_options){.exact = exact}, error);
}

qd_status open_outputs(const options *given, outputs *files, qd_error *error) {
    files->result = output_name(given, ".h5");
    qd_writer_options writing = writer_options(given);
    TRY(add_writer(files, files->result.text, &writing, error));
    TRY(qd_writer_check_path(files->result.text, error));
    qd_plot_options picture;
    TRY(picture_options(given, &picture, error));
    const qd_recorder *kept = qd_writer_recorder(files->writers[0]);
    bool needs_segments = picture.view == QD_VIEW_ACTIVITY;
    if (given->plot && (!kept->jump || (needs_segments && !kept->segment)))
        return add_scratch(files, needs_segments, error);
    return QD_OK;
}

static const qd_recorder *recorder_of(void *context, size_t index) {
    return qd_writer_recorder(((outputs *)context)->writers[index]);
}

static qd_status begin_both(void *context, const qd_layout *layout, qd_error *error) {
    const qd_recorder *result = recorder_of(context, 0), *scratch = recorder_of(context, 1);
    TRY(scratch->begin(scratch->self, layout, error));
    TRY(result->begin(result->self, layout, error));
    if (scratch->segment) /* earlier rows would seem to have taken no steps */
        return QD_OK;
    return qd_writer_recall(((outputs *)context)->writers[0], scratch, error);
}

static qd_status row_to_both(void *context, double time, const double *values, qd_error *error) {
    const qd_recorder *result = recorder_of(context, 0), *scratch = recorder_of(context, 1);
    TRY(result->row(result->self, time, values, error));
    return scratch->row(scratch->self, time, values, error);
}

static qd_status jump_to_both(void *context, const qd_jump *jump, qd_error *error) {
    const qd_recorder *result = recorder_of(context, 0), *scratch = recorder_of(context, 1);
    if (result->jump)
        TRY(result->jump(result->self, jump, error));
    return scratch->jump(scratch->self, jump, error);
}

static qd_status segment_to_scratch(void *context, const qd_segment *segment, qd_error *error) {
    const qd_recorder *scratch = recorder_of(context, 1);
    return scratch->segment(scratch->self, segment, error);
}

/* The scratch file first: if it has filled the disk, the earlier result is to stay. */
static qd_status end_both(void *context, const qd_summary *summary, qd_error *error) {
    const qd_recorder *result = recorder_of(context, 0), *scratch = recorder_of(context, 1);
    TRY(scratch->end(scratch->self, summary, error));
    return result->end(result->self, summary, error);
}

static qd_status checkpoint_to_result(void *context, const void *bytes, size_t size,
                                      qd_error *error) {
    const qd_recorder *result = recorder_of(context, 0);
    return result->checkpoint(result->self, bytes, size, error);
}

static qd_status bookmark_result(void *context, qd_bookmark *place, qd_error *error) {
    const qd_recorder *result = recorder_of(context, 0);
    return result->bookmark(result->self, place, error);
}

qd_recorder outputs_recorder(outputs *files) {
    if (files->count == 1)
        return *recorder_of(files, 0);
    return (qd_recorder){files,
                         begin_both,
                         row_to_both,
                         jump_to_both,
                         recorder_of(files, 1)->segment ? segment_to_scratch : NULL,
                         end_both,
                         recorder_of(files, 0)->checkpoint ? checkpoint_to_result : NULL,
                         bookmark_result};
}

void tick_outputs(outputs *files) {
    qd_writer_tick(files->writers[0]);
}

void free_outputs(outputs *files) {
    for (size_t i = 0; i < files->count; i++)
        qd_writer_free(files->writers[i]);
    if (!*files->scratch.text)
        return;
    char partial[sizeof files->scratch + sizeof ".partial"];
    (void)snprintf(partial, sizeof partial, "%s.partial", files->scratch.text);
    (void)unlink(partial);
    (void)unlink(files->scratch.text);
    (void)rmdir(files->folder.text);
}
