#include "outputs.h"

#include "interrupt.h"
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

static qd_status add_writers(const options *given, outputs *files, qd_error *error) {
    files->result = output_name(given, ".h5");
    qd_writer_options writing = writer_options(given);
    TRY(add_writer(files, files->result.text, &writing, error));
    TRY(qd_writer_check_path(files->result.text, error));
    picture chosen;
    TRY(picture_options(given, &chosen, error));
    const qd_recorder *kept = qd_writer_recorder(files->writers[0]);
    bool needs_segments =
        chosen.options.view == QD_VIEW_ACTIVITY || chosen.options.view == QD_VIEW_SPECTRUM;
    if (given->plot && (!kept->jump || (needs_segments && !kept->segment)))
        return add_scratch(files, needs_segments, error);
    return QD_OK;
}

static void remove_scratch(const outputs *files) {
    if (!*files->scratch.text)
        return;
    char partial[sizeof files->scratch + sizeof ".partial"];
    (void)snprintf(partial, sizeof partial, "%s.partial", files->scratch.text);
    (void)unlink(partial);
    (void)unlink(files->scratch.text);
    (void)rmdir(files->folder.text);
}

/* ---- Passing the run to each file ---- */

static const qd_recorder *recorder_of(const outputs *files, size_t index) {
    return qd_writer_recorder(files->writers[index]);
}

static qd_status begin_all(outputs *files, const qd_layout *layout, qd_error *error) {
    if (is_interrupted())
        return fail(error, QD_INTERRUPTED, "interrupted");
    for (size_t i = files->count; i-- > 0;)
        TRY(recorder_of(files, i)->begin(recorder_of(files, i)->self, layout, error));
    files->so_far = (qd_summary){.end_time = layout->settings->start};
    note_lack_of_samples(files->result.text, recorder_of(files, 0), layout);
    /* In a plot of activity, earlier rows would seem to have taken no steps. */
    if (files->count > 1 && !recorder_of(files, 1)->segment)
        TRY(qd_writer_recall(files->writers[0], recorder_of(files, 1), error));
    files->is_open = true;
    return QD_OK;
}

/* The scratch file first: if it has filled the disk, the earlier result is to stay. */
static qd_status end_all(outputs *files, const qd_summary *summary, qd_error *error) {
    files->is_open = false;
    bool is_cut_short = !summary->complete && is_interrupted();
    if (is_cut_short && files->so_far.rows > 0 && !qd_writer_continues(files->writers[0]))
        keep_earlier_result(files->result.text);
    for (size_t i = files->count; i-- > 0;)
        TRY(recorder_of(files, i)->end(recorder_of(files, i)->self, summary, error));
    if (!is_cut_short && qd_writer_done(files->writers[0]))
        drop_earlier_result(files->result.text);
    return QD_OK;
}

static qd_status unlock_with(qd_status status) {
    unlock_files();
    return status;
}

static qd_status begin(void *files, const qd_layout *layout, qd_error *error) {
    lock_files();
    return unlock_with(begin_all(files, layout, error));
}

static qd_status restart(void *context, const qd_layout *layout, qd_error *error) {
    outputs *files = context;
    qd_status status = QD_OK;
    lock_files();
    for (size_t i = 0; i < files->count && status == QD_OK; i++)
        status = recorder_of(files, i)->restart(recorder_of(files, i)->self, layout, error);
    files->so_far = (qd_summary){.end_time = layout->settings->start};
    return unlock_with(status);
}

static qd_status row(void *context, double time, const double *values, qd_error *error) {
    outputs *files = context;
    qd_status status = QD_OK;
    lock_files();
    for (size_t i = 0; i < files->count && status == QD_OK; i++)
        status = recorder_of(files, i)->row(recorder_of(files, i)->self, time, values, error);
    files->so_far.rows++;
    files->so_far.end_time = time;
    return unlock_with(status);
}

static qd_status jump(void *context, const qd_jump *change, qd_error *error) {
    const outputs *files = context;
    qd_status status = QD_OK;
    lock_files();
    for (size_t i = 0; i < files->count && status == QD_OK; i++)
        if (recorder_of(files, i)->jump)
            status = recorder_of(files, i)->jump(recorder_of(files, i)->self, change, error);
    return unlock_with(status);
}

/* There is a scratch file only if the result takes no segments. */
static qd_status segment(void *context, const qd_segment *polynomial, qd_error *error) {
    const outputs *files = context;
    const qd_recorder *last = recorder_of(files, files->count - 1);
    lock_files();
    return unlock_with(last->segment(last->self, polynomial, error));
}

static qd_status sample(void *files, const qd_sample *taken, qd_error *error) {
    const qd_recorder *result = recorder_of(files, 0);
    lock_files();
    return unlock_with(result->sample(result->self, taken, error));
}

static qd_status end(void *files, const qd_summary *summary, qd_error *error) {
    pause_watchdog(false); /* in case a checkpoint has failed half way */
    lock_files();
    return unlock_with(end_all(files, summary, error));
}

/* The first step in saving a checkpoint. */
static qd_status bookmark(void *files, qd_bookmark *place, qd_error *error) {
    const qd_recorder *result = recorder_of(files, 0);
    pause_watchdog(true);
    lock_files();
    return unlock_with(result->bookmark(result->self, place, error));
}

static qd_status checkpoint(void *files, const void *bytes, size_t size, qd_error *error) {
    const qd_recorder *result = recorder_of(files, 0);
    lock_files();
    qd_status status = result->checkpoint(result->self, bytes, size, error);
    pause_watchdog(false);
    return unlock_with(status);
}

qd_recorder outputs_recorder(outputs *files) {
    const qd_recorder *result = recorder_of(files, 0), *last = recorder_of(files, files->count - 1);
    return (qd_recorder){.self = files,
                         .begin = begin,
                         .row = row,
                         .jump = last->jump ? jump : NULL,
                         .segment = last->segment ? segment : NULL,
                         .end = end,
                         .checkpoint = result->checkpoint ? checkpoint : NULL,
                         .bookmark = result->checkpoint ? bookmark : NULL,
                         .restart = restart,
                         .sample = result->sample ? sample : NULL};
}

void tick_outputs(outputs *files) {
    lock_files();
    qd_writer_tick(files->writers[0]);
    unlock_files();
}

/* ---- Opening and closing ---- */

static void close_for_run(void *context, qd_error *outcome) {
    outputs *files = context;
    if (files->is_open && files->has_ranks)
        fail(outcome, QD_INTERRUPTED,
             "a rank has died or does not answer, at t = %.12g; %s is left as it was",
             files->so_far.end_time, files->result.text);
    else if (files->is_open && end_all(files, &files->so_far, outcome) == QD_OK &&
             qd_writer_done(files->writers[0]) && files->so_far.rows > 0)
        fail(outcome, QD_INTERRUPTED, "interrupted; %s holds the rows up to t = %.12g",
             files->result.text, files->so_far.end_time);
    remove_scratch(files);
}

qd_status open_outputs(const options *given, outputs *files, qd_error *error) {
    set_close_function(close_for_run, files);
    lock_files();
    return unlock_with(add_writers(given, files, error));
}

void free_outputs(outputs *files) {
    set_close_function(NULL, NULL);
    for (size_t i = 0; i < files->count; i++)
        qd_writer_free(files->writers[i]);
    remove_scratch(files);
}
