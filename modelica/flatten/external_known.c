#include "flatten/external_known.h"

#include "flatten/foreign.h"
#include "flatten/libraries.h"

#include <limits.h>
#include <stdlib.h>

static qd_value whole(double number) {
    return qd_varying(qd_known(QD_INTEGER, number));
}

static double index_in_string(qd_flattener *f, qd_value index) {
    return qd_need_whole(f, index, "a position in a string");
}

static qd_value length(qd_flattener *f, int variant, const qd_value *in) {
    (void)variant;
    return whole((double)strlen(qd_known_text(f, in[0])));
}

/* Positions count from 1 and are clipped to the string. A negative last one means the first. */
static qd_value substring(qd_flattener *f, int variant, const qd_value *in) {
    (void)variant;
    const char *text = qd_known_text(f, in[0]);
    double first = fmax(index_in_string(f, in[1]), 1), last = index_in_string(f, in[2]);
    last = fmin(last < 0 ? first : last, (double)strlen(text));
    return qd_text_value(
        last < first ? "" : QD_SAY(f, "%.*s", (int)(last - first) + 1, text + (size_t)first - 1));
}

static int folded(char letter, bool keeps_case) {
    return (unsigned char)letter + (!keeps_case && letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0);
}

/* 1, 2 and 3 stand for less, equal and greater. */
static qd_value compare(qd_flattener *f, int variant, const qd_value *in) {
    (void)variant;
    const char *a = qd_known_text(f, in[0]), *b = qd_known_text(f, in[1]);
    bool keeps_case = qd_need_known(f, in[2], "whether case matters") != 0;
    for (; *a && folded(*a, keeps_case) == folded(*b, keeps_case); b++)
        a++;
    int difference = folded(*a, keeps_case) - folded(*b, keeps_case);
    return whole(2 + (difference > 0) - (difference < 0));
}

static qd_value skip_white_space(qd_flattener *f, int variant, const qd_value *in) {
    (void)variant;
    const char *text = qd_known_text(f, in[0]);
    double at = index_in_string(f, in[1]);
    bool is_within = at >= 1 && at <= (double)strlen(text);
    return whole(is_within ? at + (double)strspn(text + (size_t)at - 1, " \t\n\v\f\r") : at);
}

/* The library's loadResource passes its URI on to this. A slash at the end stays. */
static qd_value full_path_name(qd_flattener *f, int variant, const qd_value *in) {
    (void)variant;
    const char *given = qd_known_text(f, in[0]);
    if (strstr(given, "://") && qd_is_false(qd_settle(f, f->at.path)))
        return in[0];
    const char *path = qd_resolve_uri(f, given);
    char *real = qd_allocate(&f->reader, &f->scratch, PATH_MAX, 1);
    if (!realpath(path, real))
        return qd_text_value(path);
    bool needs_slash = given[0] && given[strlen(given) - 1] == '/' && real[1];
    return qd_text_value(QD_SAY(f, "%s%s", real, needs_slash ? "/" : ""));
}

/* As an assert, it leaves the function around it transparent. */
static qd_value raise_error(qd_flattener *f, int variant, const qd_value *in) {
    (void)variant;
    qd_add_check(f, QD_ASSERT, qd_truth(false), in[0].text);
    return (qd_value){0};
}

static qd_value print(qd_flattener *f, int variant, const qd_value *in) {
    (void)variant;
    QD_CALL_OWN(f, "'streams'", "print", in[0]);
    return (qd_value){0};
}

/* Only what reads lines keeps a file open, and that is over before the run. */
static qd_value close_file(qd_flattener *f, int variant, const qd_value *in) {
    (void)f, (void)variant, (void)in;
    return (qd_value){0};
}

static const qd_known_function utilities[] = {
    {"ModelicaStrings_length", "s", length, 0},
    {"ModelicaStrings_substring", "snn", substring, 0},
    {"ModelicaStrings_compare", "ssn", compare, 0},
    {"ModelicaStrings_skipWhiteSpace", "sn", skip_white_space, 0},
    {"ModelicaInternal_fullPathName", "s", full_path_name, 0},
    {"ModelicaInternal_print", "se", print, 0},
    {"ModelicaStreams_closeFile", "s", close_file, 0},
    {"ModelicaError", "s", raise_error, 0},
    {0},
};

static const qd_known_function *find_in(const qd_known_function *list, const char *name) {
    while (list->name && strcmp(list->name, name) != 0)
        list++;
    return list->name ? list : NULL;
}

static const qd_known_function *find(const char *name) {
    static const char prefix[] = "ModelicaStandardTables_";
    return strncmp(name, prefix, strlen(prefix)) == 0
               ? find_in(qd_table_functions, name + strlen(prefix))
               : find_in(utilities, name);
}

static bool fits(char letter, qd_value value) {
    if (letter == 's' || letter == 'e')
        return value.kind == QD_TEXT && (letter == 's' || !value.text[0]);
    uint32_t rank = letter == 'n' ? 0 : letter == 'm' ? 2 : 1;
    return qd_rank_of(value) == rank &&
           (qd_count_of(value) == 0 || qd_item_of(value, 0).kind == QD_KNOWN ||
            qd_item_of(value, 0).kind == QD_TERM);
}

bool qd_call_known(qd_flattener *f, const qd_external_clause *clause) {
    const qd_known_function *known = clause->call ? find(clause->call->parts->name) : NULL;
    if (!known || qd_syntax_count(clause->call->items) != strlen(known->signature))
        return false;
    qd_value arguments[QD_MOST_KNOWN_ARGUMENTS] = {0};
    const qd_syntax *argument = clause->call->items, *target = clause->result;
    for (size_t i = 0; argument; argument = argument->next, i++) {
        arguments[i] = qd_value_of(f, argument);
        if (!fits(known->signature[i], arguments[i]))
            return false;
        target = known->signature[i] == 'o' ? argument : target;
    }
    f->place = clause->place;
    qd_value result = known->call(f, known->variant, arguments);
    if (target && result.kind != QD_NOTHING)
        qd_write(f, QD_ASSIGN, qd_locate_target(f, target), result);
    return true;
}
