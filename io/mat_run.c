/* A run as the trajectory file of Dymola, which other Modelica tools read too: six matrices in
 * MATLAB's format of version 4. The last has a column for each row of the run, so it can grow. */
#include "base/settings.h"
#include "base/vector.h"
#include "common/format.h"
#include "system/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BYTE_ORDER_CODE = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 1000 : 0,
    DOUBLES = BYTE_ORDER_CODE,
    INTEGERS = BYTE_ORDER_CODE + 20,
    LETTERS = BYTE_ORDER_CODE + 51,
    FLUSH_BYTES = 1 << 18,
};

typedef struct matrix_header {
    int32_t type, rows, columns, is_complex, name_size;
} matrix_header;

typedef struct mat_run {
    const qd_temp_file *temp_file;
    QD_VECTOR(char) pending;
    size_t written;
    size_t data_at;     /* where the header of the last matrix is */
    matrix_header data; /* that header */
    int cause;
} mat_run;

/* Zeros, if `bytes` is NULL. */
static void put(mat_run *run, const void *bytes, size_t count) {
    if (!QD_RESERVE(&run->pending, run->pending.count + count))
        run->cause = ENOMEM;
    if (run->cause != 0 || count == 0)
        return;
    char *end = run->pending.items + run->pending.count;
    (void)(bytes ? memcpy(end, bytes, count) : memset(end, 0, count));
    run->pending.count += count;
}

static matrix_header put_header(mat_run *run, const char *name, int32_t type, size_t rows,
                                size_t columns) {
    matrix_header header = {type, (int32_t)rows, (int32_t)columns, 0, (int32_t)strlen(name) + 1};
    if (rows > INT32_MAX || columns > INT32_MAX)
        run->cause = EFBIG;
    put(run, &header, sizeof header);
    put(run, name, strlen(name) + 1);
    return header;
}

/* This one has a text in each row, and like all is stored column by column. */
static void put_class(mat_run *run) {
    static const char lines[][sizeof "Atrajectory"] = {"Atrajectory", "1.1", "", "binTrans"};
    put_header(run, "Aclass", LETTERS, QD_COUNT(lines), strlen(*lines));
    for (size_t column = 0; column < strlen(*lines); column++)
        for (size_t row = 0; row < QD_COUNT(lines); row++)
            put(run, &lines[row][column], 1);
}

/* Writes as snprintf does. */
typedef size_t text_function(const qd_variable *variable, uint32_t element, char *text,
                             size_t room);

static size_t describe(const qd_variable *variable, uint32_t element, char *text, size_t room) {
    (void)element;
    if (!*variable->unit)
        return (size_t)snprintf(text, room, "%s", variable->description);
    return (size_t)snprintf(text, room, "%s%s[%s]", variable->description,
                            *variable->description ? " " : "", variable->unit);
}

/* Puts each column's text in `size` bytes, unless that is 0. Returns the size that they need. */
static size_t put_each(mat_run *run, const qd_layout *layout, text_function *write, size_t size) {
    size_t needed = 0;
    for (const qd_selection *selection = layout->selections;
         selection < layout->selections + layout->selection_count; selection++)
        for (uint32_t k = 0; k < selection->count && run->cause == 0; k++) {
            put(run, NULL, size);
            char *text = run->pending.items + run->pending.count - size;
            size_t length = write(selection->variable, qd_selected_element(selection, k), text,
                                  run->cause == 0 ? size : 0);
            needed = length >= needed ? length + 1 : needed;
        }
    return needed;
}

static void put_texts(mat_run *run, const char *name, const char *of_time, const qd_layout *layout,
                      text_function *write) {
    size_t size = put_each(run, layout, write, 0), length = strlen(of_time);
    size = size > length ? size : length + 1;
    put_header(run, name, LETTERS, size, layout->column_count + 1);
    put(run, of_time, length);
    put(run, NULL, size - length);
    put_each(run, layout, write, size);
}

/* For each name: its matrix, its row there, linear interpolation, and no extrapolation. */
static void put_places(mat_run *run, size_t count) {
    put_header(run, "dataInfo", INTEGERS, 4, count);
    for (size_t i = 0; i < count; i++)
        put(run, (int32_t[]){i == 0 ? 0 : 2, (int32_t)i + 1, 0, -1}, 4 * sizeof(int32_t));
}

/* The rows reach the file before its header counts them. */
static int flush(void *self) {
    mat_run *run = self;
    if (run->cause == 0)
        run->cause = qd_temp_file_write(run->temp_file, run->pending.items, run->pending.count,
                                        run->written);
    run->written += run->pending.count;
    run->pending.count = 0;
    if (run->cause == 0)
        run->cause = qd_temp_file_write(run->temp_file, &run->data, sizeof run->data, run->data_at);
    return run->cause;
}

static int begin(void *self, const qd_temp_file *temp_file, const qd_layout *layout,
                 const qd_writer_options *options) {
    (void)options;
    mat_run *run = self;
    const qd_settings *settings = layout->settings;
    char time[64];
    (void)snprintf(time, sizeof time, "Time [%s]", qd_time_unit(settings));
    run->temp_file = temp_file;
    put_class(run);
    put_texts(run, "name", "time", layout, qd_element_name);
    put_texts(run, "description", time, layout, describe);
    put_places(run, layout->column_count + 1);
    put_header(run, "data_1", DOUBLES, 1, 2);
    put(run, (double[]){settings->start, settings->stop}, 2 * sizeof(double));
    run->data_at = run->pending.count;
    run->data = put_header(run, "data_2", DOUBLES, layout->column_count + 1, 0);
    return flush(run);
}

static int resume(void *self, const qd_temp_file *temp_file, const qd_layout *layout,
                  const qd_writer_options *options) {
    (void)self, (void)temp_file, (void)layout, (void)options;
    return ESTALE;
}

static qd_bookmark bookmark(const void *self) {
    (void)self;
    return (qd_bookmark){0};
}

static int row(void *self, double time, const double *values) {
    mat_run *run = self;
    if (run->data.columns == INT32_MAX)
        return EFBIG;
    run->data.columns++;
    put(run, &time, sizeof time);
    put(run, values, (size_t)(run->data.rows - 1) * sizeof *values);
    return run->pending.count > FLUSH_BYTES ? flush(run) : run->cause;
}

static int end(void *self, const qd_summary *summary) {
    (void)summary;
    return flush(self);
}

static void release(void *self) {
    free(((mat_run *)self)->pending.items);
}

const qd_format qd_mat_format = {.size = sizeof(mat_run),
                                 .begin = begin,
                                 .resume = resume,
                                 .bookmark = bookmark,
                                 .row = row,
                                 .flush = flush,
                                 .end = end,
                                 .release = release};
