/* String(), and the checks whose messages show values.
 *
 * Until a string is used, a value in it that is not known yet is a field as in system/message.h,
 * led by the value's index in f->quotes. */
#include "flatten/unit.h"

#include <stdlib.h>

enum {
    WIDEST_FIELD = 1000,
    LONGEST_NUMBER = 320, /* the digits of a double before the point, and its sign */
};

qd_message_parts qd_parts_of(qd_flattener *f, const char *text) {
    qd_message_parts result = {.text = ""};
    for (const char *mark; (mark = strchr(text, *QD_FIELD_MARK));) {
        if (result.count == QD_MAX_FIELDS)
            qd_refuse(f, "this string exceeds the limit of %d values that are not constant",
                      QD_MAX_FIELDS);
        char *field = NULL;
        result.values[result.count++] = f->quotes.items[strtoul(mark + 1, &field, 10)];
        int length = (int)strcspn(field, QD_FIELD_MARK) + 1;
        result.text =
            QD_SAY(f, "%s%.*s%.*s", result.text, (int)(mark + 1 - text), text, length, field);
        text = field + length;
    }
    result.text = result.count ? QD_SAY(f, "%s%s", result.text, text) : text;
    result.capacity =
        strlen(result.text) + (size_t)result.count * (WIDEST_FIELD + LONGEST_NUMBER) + 1;
    return result;
}

const char *qd_text_showing(qd_flattener *f, const char *text, const qd_value *values) {
    const char *result = "";
    for (const char *mark; (mark = strchr(text, *QD_FIELD_MARK));) {
        int length = (int)strcspn(mark + 1, QD_FIELD_MARK) + 1;
        result = QD_SAY(f, "%s%.*s%zu%.*s", result, (int)(mark + 1 - text), text, f->quotes.count,
                        length, mark + 1);
        QD_APPEND(f, &f->quotes, *values);
        values++;
        text = mark + 1 + length;
    }
    return QD_SAY(f, "%s%s", result, text);
}

static const char *filled(qd_flattener *f, const qd_message_parts *from) {
    double numbers[QD_MAX_FIELDS] = {0};
    for (uint32_t i = 0; i < from->count; i++)
        numbers[i] = qd_need_known(f, from->values[i], "this string");
    size_t capacity = from->capacity;
    char *text = qd_allocate(&f->reader, &f->scratch, capacity, 1);
    qd_fill_message(from->text, numbers, text, capacity);
    return text;
}

const char *qd_known_text(qd_flattener *f, qd_value string) {
    qd_message_parts parts = qd_parts_of(f, string.text);
    return parts.count ? filled(f, &parts) : string.text;
}

static int bounded(qd_flattener *f, double number) {
    if (number < 0 || number > WIDEST_FIELD)
        qd_refuse(f, "a length or a number of digits must lie between 0 and %d", WIDEST_FIELD);
    return (int)number;
}

static int option_of(qd_flattener *f, const qd_syntax *call, uint32_t position, const char *name,
                     int usual) {
    const qd_syntax *given = qd_argument(call, position, name);
    return given ? bounded(f, qd_need_whole(f, qd_value_of(f, given), name)) : usual;
}

static int take_digits(qd_flattener *f, const char **text) {
    size_t length = strspn(*text, "0123456789");
    *text += length;
    return length ? bounded(f, (double)strtol(*text - length, NULL, 10)) : 0;
}

static const char *field_for_format(qd_flattener *f, qd_value format) {
    const char *rest = format.kind == QD_TEXT ? qd_known_text(f, format) : "";
    bool is_left = *rest == '-';
    rest += is_left;
    int width = *rest == '0' ? 0 : take_digits(f, &rest), precision = 6;
    if (*rest == '.') {
        rest++;
        precision = take_digits(f, &rest);
    }
    if (strlen(rest) != 1 || !strchr("efgdi", *rest))
        qd_unsupported(f, f->place, "a format other than one like \"-8.3f\", with e, f, g or d,");
    bool is_whole = *rest == 'd' || *rest == 'i';
    return QD_SAY(f, "%c%d.%d", is_whole ? 'f' : *rest, is_left ? -width : width,
                  is_whole ? 0 : precision);
}

static const char *field_for(qd_flattener *f, qd_value value, const qd_syntax *call) {
    const qd_syntax *format = qd_argument(call, QD_NONE, "format");
    if (format)
        return field_for_format(f, qd_value_of(f, format));
    int width = option_of(f, call, QD_NONE, "minimumLength", 0);
    width = option_of(f, call, QD_NONE, "leftJustified", true) ? -width : width;
    if (value.type == QD_BOOLEAN)
        return QD_SAY(f, "=%d" QD_NAME_MARK "false" QD_NAME_MARK "true", width);
    if (value.enumeration)
        return QD_SAY(f, "=%d" QD_NAME_MARK "%s", width,
                      qd_enumeration_at(f, value.enumeration)->literals);
    int digits = option_of(f, call, 1, "significantDigits", value.type == QD_REAL ? 6 : 15);
    return QD_SAY(f, "g%d.%d", width, digits);
}

static qd_value shown_in(qd_flattener *f, const char *field, qd_value value) {
    value = f->at.unit ? qd_freeze(f, value) : value;
    QD_APPEND(f, &f->quotes, value);
    qd_value string =
        qd_text_value(QD_SAY(f, QD_FIELD_MARK "%zu%s" QD_FIELD_MARK, f->quotes.count - 1, field));
    return value.kind == QD_KNOWN ? qd_text_value(qd_known_text(f, string)) : string;
}

qd_value qd_string(qd_flattener *f, qd_op op, const qd_syntax *call) {
    (void)op;
    qd_value value = qd_value_of(f, call->items);
    if (value.kind == QD_TEXT)
        return value;
    if (value.kind == QD_RECORD)
        return qd_string_of_record(f, value, call);
    return shown_in(f, field_for(f, qd_need_type(f, value, value.type), call), value);
}

qd_value qd_choose_string(qd_flattener *f, qd_value condition, qd_value then, qd_value otherwise) {
    if (condition.variability <= QD_PARAMETER || strchr(then.text, *QD_FIELD_MARK) ||
        strchr(otherwise.text, *QD_FIELD_MARK))
        return qd_need_known(f, condition, "the condition for this string") != 0 ? then : otherwise;
    return shown_in(f,
                    QD_SAY(f, "=0" QD_NAME_MARK "%s" QD_NAME_MARK "%s", otherwise.text, then.text),
                    condition);
}

static uint32_t message_number(qd_flattener *f, const char *text) {
    uint32_t *number = qd_map_find(&f->messages, text, strlen(text));
    if (number)
        return *number;
    number = qd_map_add(&f->reader, &f->messages, text, strlen(text), sizeof *number);
    *number = (uint32_t)f->flat->messages.count;
    const char *copy = qd_format(&f->reader, &f->flat->arena, "%s", text);
    QD_APPEND(f, &f->flat->messages, copy);
    return *number;
}

/* The same truth, which now reads `shown`, so that no split of the model parts the two. */
static qd_value tied_to(qd_flattener *f, qd_value speaks, qd_value shown) {
    bool no_event = f->at.no_event;
    f->at.no_event = true;
    qd_value always = qd_calculate2(f, QD_OP_LESS_EQUAL, shown, shown);
    f->at.no_event = no_event;
    return qd_calculate2(f, QD_OP_AND, speaks, always);
}

void qd_add_check(qd_flattener *f, qd_role role, qd_value value, const char *text) {
    f->reach = 0;
    if (f->at.unit) {
        qd_compile_check(f, role, value, text);
        return;
    }
    if (role == QD_TERMINATE) {
        value = qd_calculate2(f, QD_OP_AND, f->at.path, value);
    } else {
        value = qd_calculate2(f, QD_OP_OR, qd_calculate1(f, QD_OP_NOT, f->at.path), value);
        if (qd_is_true(value))
            return;
    }
    /* What steps without an event would be looked at only when something else causes one. */
    if (value.variability == QD_CONTINUOUS && !f->at.is_direct && !f->at.is_initial)
        value = qd_exceeds_half(f, value, false);
    qd_message_parts parts = qd_parts_of(f, text);
    uint32_t section = f->at.section;
    if (section == QD_NONE && parts.count > 0)
        f->at.section = f->section_count++;
    qd_value speaks = role == QD_TERMINATE ? value : qd_calculate1(f, QD_OP_NOT, value);
    for (uint32_t i = 0; i < parts.count; i++) {
        qd_value shown = qd_enumerated(parts.values[i], 0);
        qd_add_statement(f, QD_QUOTE, i, qd_choose(f, speaks, shown, qd_known(shown.type, 0)));
        speaks = tied_to(f, speaks, shown);
        value = role == QD_TERMINATE ? speaks : qd_calculate1(f, QD_OP_NOT, speaks);
    }
    qd_add_statement(f, role, message_number(f, parts.text), value);
    f->at.section = section;
}
