#include "common/format.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct qd_writer {
    qd_recorder recorder;
    qd_writer_options options;
    const qd_format *format;
    void *state; /* the format's, from begin() to end() */
    qd_temp_file temp_file;
    time_t flushed_at;
    int cause; /* the errno of the first failure */
    bool done, continues, has_rows;
    bool lacks_checkpoint; /* which has cut the run short, so the earlier result is to stay */
    char path[];
};

static void flush(qd_writer *writer) {
    if (!writer->state || writer->cause != 0)
        return;
    writer->cause = writer->format->flush(writer->state);
    writer->flushed_at = qd_whole_seconds();
}

void qd_writer_tick(qd_writer *writer) {
    if (qd_flush_is_due(writer->flushed_at))
        flush(writer);
}

static qd_status outcome(qd_writer *writer, int cause, qd_error *error) {
    if (writer->cause == 0)
        writer->cause = cause;
    qd_writer_tick(writer);
    return writer->cause == 0 ? QD_OK
                              : qd_temp_file_failure(&writer->temp_file, writer->cause, error);
}

static void release_state(qd_writer *writer) {
    if (writer->state)
        writer->format->release(writer->state);
    free(writer->state);
    writer->state = NULL;
}

/* Returns 0, or an errno. */
static int start_format(qd_writer *writer, const qd_temp_file *temp_file, const qd_layout *layout,
                        bool resumes) {
    const qd_format *format = writer->format;
    writer->state = calloc(1, format->size);
    if (!writer->state)
        return ENOMEM;
    return (resumes ? format->resume : format->begin)(writer->state, temp_file, layout,
                                                      &writer->options);
}

/* 0 if the file holds the run up to its checkpoint. Otherwise ENOENT, ENOMEM or another errno. */
static int examine(qd_writer *writer, const char *path, const qd_layout *layout,
                   qd_temp_file *file) {
    if (!qd_temp_file_inspect(file, path))
        return ENOENT;
    int cause = start_format(writer, file, layout, true);
    release_state(writer);
    if (cause != 0)
        qd_temp_file_leave(file);
    return cause;
}

/* A killed run's partial file is continued in place, and a result as a copy, so that it stays as
 * it is until the run ends. If there is neither, the file starts at the checkpoint. */
static qd_status find_earlier_rows(qd_writer *writer, const qd_layout *layout, qd_error *error) {
    qd_temp_file *temp_file = &writer->temp_file, earlier;
    QD_TRY(qd_temp_file_reopen(temp_file, writer->path, error));
    int of_partial = examine(writer, temp_file->partial, layout, &earlier), of_result = ENOENT;
    qd_temp_file_leave(&earlier);
    if (of_partial != 0 && of_partial != ENOMEM)
        of_result = examine(writer, writer->path, layout, &earlier);
    writer->continues = of_partial == 0 || of_result == 0;
    if (of_partial == 0 || (of_partial == ENOENT && of_result == ENOENT))
        return QD_OK;
    (of_partial == ENOENT ? qd_temp_file_discard : qd_temp_file_leave)(temp_file);
    if (of_partial == ENOMEM || of_result == ENOMEM)
        return qd_out_of_memory(error);
    if (of_result != 0)
        return qd_fail(error, QD_REFUSED,
                       "%s does not hold the rows that lead up to the checkpoint; write the rest "
                       "to a new file",
                       of_result == ENOENT ? temp_file->partial : writer->path);
    qd_status status = qd_temp_file_open(temp_file, writer->path, error);
    int cause = status == QD_OK ? qd_temp_file_copy(temp_file, &earlier) : 0;
    qd_temp_file_leave(&earlier);
    return cause == 0 ? status : qd_temp_file_conclude(temp_file, cause, error);
}

static qd_status begin(void *self, const qd_layout *layout, qd_error *error) {
    qd_writer *writer = self;
    writer->done = writer->continues = writer->has_rows = writer->lacks_checkpoint = false;
    writer->cause = 0;
    writer->flushed_at = qd_whole_seconds();
    QD_TRY(layout->bookmark ? find_earlier_rows(writer, layout, error)
                            : qd_temp_file_open(&writer->temp_file, writer->path, error));
    int cause = start_format(writer, &writer->temp_file, layout, writer->continues);
    if (cause == 0)
        return QD_OK;
    release_state(writer);
    (writer->continues ? qd_temp_file_leave : qd_temp_file_discard)(&writer->temp_file);
    return outcome(writer, cause, error);
}

/* The file stays locked. */
static qd_status restart(void *self, const qd_layout *layout, qd_error *error) {
    qd_writer *writer = self;
    release_state(writer);
    writer->continues = writer->has_rows = false;
    int cause = ftruncate(writer->temp_file.descriptor, 0) == 0 ? 0 : errno;
    return outcome(writer, cause ? cause : start_format(writer, &writer->temp_file, layout, false),
                   error);
}

static qd_status row(void *self, double time, const double *values, qd_error *error) {
    qd_writer *writer = self;
    writer->has_rows = true;
    return outcome(writer, writer->format->row(writer->state, time, values), error);
}

static qd_status jump(void *self, const qd_jump *change, qd_error *error) {
    qd_writer *writer = self;
    return outcome(writer, writer->format->jump(writer->state, change), error);
}

static qd_status segment(void *self, const qd_segment *polynomial, qd_error *error) {
    qd_writer *writer = self;
    return outcome(writer, writer->format->segment(writer->state, polynomial), error);
}

static qd_status sample(void *self, const qd_sample *taken, qd_error *error) {
    qd_writer *writer = self;
    return outcome(writer, writer->format->sample(writer->state, taken), error);
}

/* The rows that lead up to a checkpoint reach the disk before it does. */
static qd_status bookmark(void *self, qd_bookmark *place, qd_error *error) {
    qd_writer *writer = self;
    flush(writer);
    *place = writer->format->bookmark(writer->state);
    return outcome(writer, qd_temp_file_sync(&writer->temp_file), error);
}

static qd_status write_checkpoint(const char *path, const void *bytes, size_t size,
                                  qd_error *error) {
    qd_temp_file temp_file;
    if (qd_temp_file_open(&temp_file, path, error) != QD_OK)
        return error->status = QD_IO_FAILED;
    int cause = qd_temp_file_write(&temp_file, bytes, size, 0);
    return qd_temp_file_conclude(&temp_file, cause ? cause : qd_temp_file_sync(&temp_file), error);
}

static qd_status checkpoint(void *self, const void *bytes, size_t size, qd_error *error) {
    qd_writer *writer = self;
    qd_status status = write_checkpoint(writer->options.checkpoint, bytes, size, error);
    writer->lacks_checkpoint = status != QD_OK;
    return status;
}

static qd_status end(void *self, const qd_summary *summary, qd_error *error) {
    qd_writer *writer = self;
    int cause = writer->cause == 0 ? writer->format->end(writer->state, summary) : 0;
    release_state(writer);
    qd_status status = outcome(writer, cause, error);
    bool yields = !summary->complete && !writer->has_rows && !writer->continues &&
                  access(writer->path, F_OK) == 0;
    bool publishes = status == QD_OK && !writer->lacks_checkpoint && !yields;
    if (publishes)
        status = qd_temp_file_publish(&writer->temp_file, error);
    (yields ? qd_temp_file_discard : qd_temp_file_leave)(&writer->temp_file);
    writer->done = publishes && status == QD_OK;
    return status;
}

static const qd_format *format_for(const char *path, bool exact, qd_error *error) {
    if (qd_has_extension(path, ".h5"))
        return &qd_hdf5_format;
    bool is_mat = qd_has_extension(path, ".mat");
    if (!is_mat && !qd_has_extension(path, ".csv"))
        qd_fail(error, QD_REFUSED, "%s: the name of a result file ends in .h5, .csv or .mat", path);
    else if (exact)
        qd_fail(error, QD_REFUSED, "%s: only an .h5 file can hold exact segments", path);
    else
        return is_mat ? &qd_mat_format : &qd_csv_format;
    return NULL;
}

qd_status qd_writer_check_path(const char *path, qd_error *error) {
    return format_for(path, false, error) ? qd_temp_file_try(path, error) : QD_REFUSED;
}

static qd_status check_checkpoint_path(const qd_format *format, const char *path, qd_error *error) {
    if (format == &qd_mat_format)
        return qd_fail(error, QD_REFUSED,
                       "a .mat file cannot be resumed; write .h5, and export it");
    if (!qd_has_extension(path, ".ckpt"))
        return qd_fail(error, QD_REFUSED, "%s: the name of a checkpoint ends in .ckpt", path);
    return qd_temp_file_try(path, error);
}

qd_writer *qd_writer_new(const char *path, const qd_writer_options *options, qd_error *error) {
    qd_writer_options chosen = options ? *options : (qd_writer_options){0};
    const qd_format *format = format_for(path, chosen.exact, error);
    if (!format ||
        (chosen.checkpoint && check_checkpoint_path(format, chosen.checkpoint, error) != QD_OK))
        return NULL;
    size_t path_size = strlen(path) + 1;
    qd_writer *writer = calloc(1, sizeof *writer + path_size);
    if (!writer) {
        qd_out_of_memory(error);
        return NULL;
    }
    memcpy(writer->path, path, path_size);
    writer->options = chosen;
    writer->format = format;
    writer->recorder = (qd_recorder){.self = writer,
                                     .begin = begin,
                                     .row = row,
                                     .jump = format->jump && !chosen.omits_jumps ? jump : NULL,
                                     .segment = chosen.exact ? segment : NULL,
                                     .end = end,
                                     .checkpoint = chosen.checkpoint ? checkpoint : NULL,
                                     .bookmark = bookmark,
                                     .restart = restart,
                                     .sample = format->sample ? sample : NULL};
    return writer;
}

const qd_recorder *qd_writer_recorder(const qd_writer *writer) {
    return &writer->recorder;
}

bool qd_writer_done(const qd_writer *writer) {
    return writer->done;
}

bool qd_writer_continues(const qd_writer *writer) {
    return writer->continues;
}

qd_status qd_writer_recall(const qd_writer *writer, const qd_recorder *recorder, qd_error *error) {
    if (!writer->continues || !writer->state || !writer->format->recall || !recorder->row)
        return QD_OK;
    return writer->format->recall(writer->state, recorder, error);
}

void qd_writer_free(qd_writer *writer) {
    if (!writer)
        return;
    release_state(writer);
    qd_temp_file_leave(&writer->temp_file);
    free(writer);
}
