#include "flatten/table_file.h"

#include "base/error.h"
#include "base/file.h"
#include "base/journal.h"
#include "flatten/foreign.h"

#include <locale.h>
#include <stdlib.h>
#include <strings.h>

enum {
    LONGEST_FILE = 1 << 30,
    LONGEST_NUMBER = 400
};

bool qd_parse_table_number(const char *text, size_t length, double *number) {
    char copy[LONGEST_NUMBER], *end = NULL;
    if (length == 0 || length >= sizeof copy)
        return false;
    for (size_t i = 0; i < length; i++)
        copy[i] = (char)(text[i] == 'D' || text[i] == 'd' ? 'e' : text[i]);
    copy[length] = '\0';
    /* For "C" this gives an object that exists anyway. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    *number = strtod_l(copy, &end, plain);
    freelocale(plain);
    return !*end && strspn(copy, "0123456789+-.eE") == length && isfinite(*number);
}

static bool has_extension(const char *path, const char *extension) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static qd_status parse(qd_table_source source, const qd_bytes *bytes, qd_table_data *data,
                       qd_error *error) {
    static const char order_mark[] = "\xef\xbb\xbf";
    const char *text = bytes->items;
    if (bytes->count > LONGEST_FILE)
        return qd_fail(error, QD_REFUSED, "%s exceeds the limit of 1 GiB", source.path);
    if (strlen(text) + 1 != bytes->count)
        return qd_fail(
            error, QD_REFUSED,
            "%s is not UTF-8 text; save it as that, or if it is a MAT file, name it .mat",
            source.path);
    text += strncmp(text, order_mark, strlen(order_mark)) == 0 ? strlen(order_mark) : 0;
    bool is_csv = has_extension(source.path, ".csv") && strncmp(text, "#1", 2) != 0;
    return (is_csv ? qd_read_csv_table : qd_read_text_table)(source, text, data, error);
}

static qd_status read_data(qd_table_source source, qd_table_data *data, qd_error *error) {
    if (has_extension(source.path, ".mat"))
        return qd_read_mat_table(source, data, error);
    qd_bytes bytes = {0};
    qd_status status = qd_read_file(source.path, LONGEST_FILE, &bytes, error);
    if (status == QD_OK)
        status =
            QD_PUSH(&bytes, '\0') ? parse(source, &bytes, data, error) : qd_out_of_memory(error);
    free(bytes.items);
    return status;
}

/* A journal has a table as its extents and its numbers. */
static void journal_data(const qd_table_data *data) {
    qd_journal_add(QD_TABLE_DATA, (size_t[]){data->rows, data->columns}, 2 * sizeof(size_t));
    qd_journal_add(QD_TABLE_DATA, data->numbers.items, data->numbers.count * sizeof(double));
}

static qd_status replay_data(qd_table_data *data, qd_error *error) {
    size_t size = 0, *extents = qd_replay(QD_TABLE_DATA, &size, error);
    if (!extents)
        return error->status;
    *data = (qd_table_data){extents[0], extents[1], {qd_replay(QD_TABLE_DATA, &size, error), 0, 0}};
    free(extents);
    data->numbers.count = size / sizeof(double);
    return data->numbers.items ? QD_OK : error->status;
}

static qd_table_data kept_data(qd_flattener *f, qd_table_source source) {
    qd_table_data data = {0};
    qd_error error;
    qd_status status =
        qd_is_replaying() ? replay_data(&data, &error) : read_data(source, &data, &error);
    if (status == QD_OK)
        journal_data(&data);
    double *read = data.numbers.items;
    if (status == QD_OK && read)
        data.numbers.items =
            qd_arena_copy(&f->reader.arena, read, data.numbers.count, sizeof *read);
    free(read);
    qd_require_memory(&f->reader, status != QD_NO_MEMORY && !f->reader.arena.exhausted);
    if (status != QD_OK)
        qd_refuse(f, "%s", error.message);
    qd_note_foreign_data(f, data.numbers.items, data.numbers.count * sizeof(double));
    return data;
}

qd_value qd_read_table_file(qd_flattener *f, qd_table_source source) {
    qd_map *files = &qd_foreign_of(f)->table_files;
    const char *key = QD_SAY(f, "%u\n%s\n%s\n%s", source.header_lines, source.delimiter,
                             source.name, source.path);
    qd_table_data *data = qd_map_find(files, key, strlen(key));
    if (!data) {
        qd_table_data read = kept_data(f, source);
        data = qd_map_add(&f->reader, files, key, strlen(key), sizeof *data);
        *data = read;
    }
    qd_dimensions dimensions = {0};
    qd_add_dimension(f, &dimensions, (double)data->rows);
    qd_add_dimension(f, &dimensions, (double)data->columns);
    qd_value matrix = qd_new_array(f, dimensions);
    for (uint32_t i = 0; i < data->numbers.count; i++)
        matrix.items->at[i] = qd_varying(qd_known(QD_REAL, data->numbers.items[i]));
    return matrix;
}
