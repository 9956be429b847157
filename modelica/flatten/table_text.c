/* The text format of the standard tables:
 *
 *     #1
 *     double name(2, 3)   # a comment
 *     0 1 2
 *     1, 4; 5
 *
 * A row may go on over several lines, but a line holds no more than one. */
#include "base/error.h"
#include "flatten/table_file.h"

#include <stdlib.h>

#define SEPARATORS " \t,;"
#define LINE_ENDS "\r\n"

enum {
    LONGEST_QUOTE = 40
};

typedef struct scanner {
    qd_table_source source;
    const char *at;
    size_t line;
    qd_error *error;
} scanner;

static bool next_line(scanner *s) {
    s->at += strcspn(s->at, LINE_ENDS);
    if (!*s->at)
        return false;
    s->at += strncmp(s->at, "\r\n", 2) == 0 ? 2 : 1;
    s->line++;
    return true;
}

/* Moves to the next word of the line, and returns its length: 0 at the end or at a comment. */
static size_t find_word(scanner *s) {
    s->at += strspn(s->at, SEPARATORS "()");
    return strcspn(s->at, SEPARATORS LINE_ENDS "()#");
}

static bool accept(scanner *s, const char *word) {
    size_t length = find_word(s);
    bool is_there = length == strlen(word) && strncmp(s->at, word, length) == 0;
    s->at += is_there ? length : 0;
    return is_there;
}

static bool accept_type(scanner *s) {
    return accept(s, "double") || accept(s, "float");
}

static bool accept_size(scanner *s, size_t *size) {
    size_t length = find_word(s);
    *size = strtoul(s->at, NULL, 10);
    bool is_size = length > 0 && strspn(s->at, "0123456789") == length && *size <= QD_MAX_SCALARS;
    s->at += length;
    return is_size;
}

static qd_status find_table(scanner *s, qd_table_data *data) {
    const char *path = s->source.path, *name = s->source.name;
    while (!(accept_type(s) && accept(s, name)))
        if (!next_line(s))
            return qd_fail(s->error, QD_REFUSED,
                           "%s has no table \"%s\", which would start with a line such as "
                           "\"double %s(10, 2)\"",
                           path, name, name);
    if (!accept_size(s, &data->rows) || !accept_size(s, &data->columns) || find_word(s))
        return qd_fail(
            s->error, QD_REFUSED,
            "%s:%zu: expected the numbers of rows and columns, as in \"double %s(10, 2)\"", path,
            s->line, name);
    return QD_OK;
}

static qd_status read_line(scanner *s, qd_table_data *data) {
    size_t room = data->columns - data->numbers.count % data->columns;
    for (size_t length; (length = find_word(s)); s->at += length) {
        double number = 0;
        if (!qd_parse_table_number(s->at, length, &number))
            return qd_fail(s->error, QD_REFUSED, "%s:%zu: \"%.*s\" is not a finite number",
                           s->source.path, s->line,
                           length < LONGEST_QUOTE ? (int)length : LONGEST_QUOTE, s->at);
        if (room-- == 0)
            return qd_fail(s->error, QD_REFUSED,
                           "%s:%zu: row %zu of \"%s\" does not have the %zu numbers that are "
                           "declared; note that a comma separates numbers",
                           s->source.path, s->line, data->numbers.count / data->columns,
                           s->source.name, data->columns);
        if (!QD_PUSH(&data->numbers, number))
            return qd_out_of_memory(s->error);
    }
    return QD_OK;
}

/* Skips lines that hold nothing. */
static bool find_content(scanner *s) {
    while (next_line(s))
        if (find_word(s))
            return true;
    return false;
}

qd_status qd_read_text_table(qd_table_source source, const char *text, qd_table_data *data,
                             qd_error *error) {
    scanner s = {source, text, 1, error};
    QD_TRY(find_table(&s, data));
    size_t head = s.line;
    while (data->numbers.count < data->rows * data->columns) {
        if (!find_content(&s) || accept_type(&s))
            return qd_fail(error, QD_REFUSED,
                           "%s:%zu: \"%s\" is declared with %zu rows, and has %zu", source.path,
                           head, source.name, data->rows, data->numbers.count / data->columns);
        QD_TRY(read_line(&s, data));
    }
    double number = 0;
    if (find_content(&s) && qd_parse_table_number(s.at, find_word(&s), &number))
        return qd_fail(error, QD_REFUSED,
                       "%s:%zu: \"%s\" has more than the %zu rows that line %zu declares",
                       source.path, s.line, source.name, data->rows, head);
    return QD_OK;
}
