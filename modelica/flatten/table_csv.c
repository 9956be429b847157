/* A table in a CSV file: lines of header to skip, and then rows of numbers. Blank rows, and empty
 * fields at the end of a row, are what spreadsheets leave and do not count. */
#include "base/error.h"
#include "flatten/table_file.h"

#include <csv.h>

enum {
    LONGEST_QUOTE = 40
};

typedef struct reader {
    qd_table_source source;
    qd_table_data *data;
    size_t line, fields, numbers; /* the last two within the row */
    qd_status status;
    qd_error *error;
} reader;

static void refuse_field(reader *r, const char *text, size_t length) {
    bool has_other_delimiter = false;
    for (const char *it = ",;\t|"; *it; it++)
        has_other_delimiter |= *it != r->source.delimiter[0] && memchr(text, *it, length);
    const char *hint = has_other_delimiter
                           ? "; check the parameter delimiter, and write decimal points"
                       : r->data->rows == 0 ? "; if this line is a header, count it in nHeaderLines"
                                            : "";
    r->status =
        qd_fail(r->error, QD_REFUSED, "%s:%zu: \"%.*s\" in column %zu is not a finite number%s",
                r->source.path, r->line, length < LONGEST_QUOTE ? (int)length : LONGEST_QUOTE, text,
                r->fields, hint);
}

static void take_field(void *text, size_t length, void *context) {
    reader *r = context;
    double number = 0;
    /* Blanks that align columns are one delimiter. */
    r->fields += length > 0 || r->source.delimiter[0] != ' ';
    if (r->status != QD_OK || length == 0)
        return;
    if (!qd_parse_table_number(text, length, &number))
        refuse_field(r, text, length);
    else if (++r->numbers < r->fields)
        r->status = qd_fail(r->error, QD_REFUSED, "%s:%zu: column %zu is empty", r->source.path,
                            r->line, r->numbers);
    else if (!QD_PUSH(&r->data->numbers, number))
        r->status = qd_out_of_memory(r->error);
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    reader *r = context;
    qd_table_data *data = r->data;
    if (r->status == QD_OK && r->numbers > 0) {
        if (data->rows++ == 0)
            data->columns = r->numbers;
        if (r->numbers != data->columns)
            r->status = qd_fail(r->error, QD_REFUSED,
                                "%s:%zu: this row has %zu numbers, and the first has %zu",
                                r->source.path, r->line, r->numbers, data->columns);
    }
    r->fields = r->numbers = 0;
}

static size_t line_length(const char *text) {
    size_t length = strcspn(text, "\r\n");
    return length + (strncmp(text + length, "\r\n", 2) == 0 ? 2 : text[length] != '\0');
}

qd_status qd_read_csv_table(qd_table_source source, const char *text, qd_table_data *data,
                            qd_error *error) {
    if (strlen(source.delimiter) != 1)
        return qd_fail(error, QD_REFUSED, "the delimiter for %s must be one character, not \"%s\"",
                       source.path, source.delimiter);
    reader r = {source, data, .error = error};
    struct csv_parser parser;
    if (csv_init(&parser, 0) != 0)
        return qd_out_of_memory(error);
    csv_set_delim(&parser, (unsigned char)source.delimiter[0]);
    for (size_t length; r.status == QD_OK && (length = line_length(text)); text += length)
        if (++r.line > source.header_lines &&
            csv_parse(&parser, text, length, take_field, end_row, &r) != length)
            r.status = qd_out_of_memory(error);
    csv_fini(&parser, take_field, end_row, &r);
    csv_free(&parser);
    return r.status;
}
