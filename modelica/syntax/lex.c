#include "syntax/lex.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* der and initial are left out: the parser takes them as names. */
static const char keywords[] =
    "algorithm and annotation block break class connect connector constant constrainedby discrete "
    "each else elseif elsewhen encapsulated end enumeration equation expandable extends external "
    "false final flow for function if import impure in inner input loop model not operator or "
    "outer output package parameter partial protected public pure record redeclare replaceable "
    "return stream then true type when while within ";

static const char operators[][3] = {
    ":=", "<=", ">=", "==", "<>", ".+", ".-", ".*", "./", ".^", "(", ")", "[", "]",
    "{",  "}",  ",",  ";",  ":",  ".",  "=",  "<",  ">",  "+",  "-", "*", "/", "^",
};

qd_lexer qd_start_lexer(qd_reader *reader, qd_source source) {
    if (!reader->keywords.entries)
        for (const char *word = keywords; *word; word = strchr(word, ' ') + 1)
            qd_map_add(reader, &reader->keywords, word, strcspn(word, " "), 0);
    return (qd_lexer){reader, source, source.text};
}

static qd_place place_of(const qd_lexer *lexer, const char *at) {
    return lexer->source.first + (qd_place)(at - lexer->source.text);
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static void skip_blanks_and_comments(qd_lexer *lexer) {
    for (;;) {
        const char *at = lexer->at + strspn(lexer->at, " \t\n\f\v");
        /* Text that is pasted from a web page has no-break spaces. */
        bool is_no_break = at[0] == '\xC2' && at[1] == '\xA0';
        lexer->at = is_no_break ? at + 2 : at;
        if (is_no_break)
            continue;
        if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
            return;
        const char *end = at[1] == '/' ? strchrnul(at, '\n') : strstr(at + 2, "*/");
        if (!end)
            qd_reject(lexer->reader, place_of(lexer, at), "this comment never ends");
        lexer->at = at[1] == '/' ? end : end + 2;
    }
}

static const char *after_digits(const char *at) {
    while (is_digit(*at))
        at++;
    return at;
}

static double decimal_value(qd_reader *reader, const char *text) {
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", NULL);
    qd_require_memory(reader, plain);
    double value = strtod_l(text, NULL, plain);
    freelocale(plain);
    return value;
}

static void lex_number(qd_lexer *lexer, qd_token *token) {
    const char *whole = after_digits(lexer->at);
    const char *at = *whole == '.' ? after_digits(whole + 1) : whole;
    if (*at == 'e' || *at == 'E') {
        const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');
        if (is_digit(*digits))
            at = after_digits(digits);
    }
    token->kind = at == whole ? QD_TOKEN_INTEGER : QD_TOKEN_REAL;
    token->number = decimal_value(lexer->reader, lexer->at);
    if (isinf(token->number))
        qd_reject(lexer->reader, token->place, "this number is too large");
    lexer->at = at;
}

static size_t quoted_length(const qd_lexer *lexer, const char *what) {
    const char *at = lexer->at + 1;
    for (; *at != *lexer->at; at++) {
        at += *at == '\\';
        if (!*at)
            qd_reject(lexer->reader, place_of(lexer, lexer->at), "this %s never ends", what);
    }
    return (size_t)(at + 1 - lexer->at);
}

/* The length of the well-formed UTF-8 character at `text`, or 0. */
static size_t character_length(const unsigned char *text) {
    unsigned char lead = text[0];
    if (lead < 0x80)
        return 1;
    size_t length = 2U + (lead >= 0xE0) + (lead >= 0xF0);
    for (size_t i = 1; i < length; i++)
        if ((text[i] & 0xC0) != 0x80)
            return 0;
    bool overlong =
        lead < 0xC2 || (lead == 0xE0 && text[1] < 0xA0) || (lead == 0xF0 && text[1] < 0x90);
    bool excluded =
        lead > 0xF4 || (lead == 0xED && text[1] >= 0xA0) || (lead == 0xF4 && text[1] >= 0x90);
    return overlong || excluded ? 0 : length;
}

static char escaped(char c) {
    static const char letters[] = "abfnrtv", codes[] = "\a\b\f\n\r\t\v";
    const char *letter = strchr(letters, c);
    return (char)(letter ? codes[letter - letters] : c);
}

/* A copy in UTF-8, as result files need it. Bytes that are not UTF-8 are taken as Latin-1. */
static char *decode(qd_reader *reader, const char *from, size_t length, bool unescape) {
    char *text = qd_allocate(reader, &reader->arena, 2 * length + 1, 1), *to = text;
    for (const char *end = from + length; from < end;) {
        size_t count = character_length((const unsigned char *)from);
        if (unescape && *from == '\\' && strchr("abfnrtv'\"?\\", from[1])) {
            *to++ = escaped(from[1]);
            from += 2;
        } else if (count > 0) {
            to = mempcpy(to, from, count);
            from += count;
        } else {
            *to++ = (char)(0xC0 | (unsigned char)*from >> 6);
            *to++ = (char)(0x80 | (*from++ & 0x3F));
        }
    }
    return text;
}

static void lex_string(qd_lexer *lexer, qd_token *token) {
    size_t length = quoted_length(lexer, "string");
    token->kind = QD_TOKEN_STRING;
    token->text = decode(lexer->reader, lexer->at + 1, length - 2, true);
    lexer->at += length;
}

static void lex_quoted_name(qd_lexer *lexer, qd_token *token) {
    size_t length = quoted_length(lexer, "quoted name");
    const char *name = decode(lexer->reader, lexer->at, length, false);
    token->kind = QD_TOKEN_NAME;
    token->text = qd_keep_name(lexer->reader, name, strlen(name));
    lexer->at += length;
}

static void lex_word(qd_lexer *lexer, qd_token *token) {
    size_t length = 1;
    while (is_letter(lexer->at[length]) || is_digit(lexer->at[length]))
        length++;
    const char *keyword = qd_map_find(&lexer->reader->keywords, lexer->at, length);
    token->kind = keyword ? QD_TOKEN_SYMBOL : QD_TOKEN_NAME;
    token->text = keyword ? keyword : qd_keep_name(lexer->reader, lexer->at, length);
    lexer->at += length;
}

static void lex_operator(qd_lexer *lexer, qd_token *token) {
    for (size_t i = 0; i < QD_COUNT(operators); i++) {
        const char *symbol = operators[i];
        if (symbol[0] == lexer->at[0] && (!symbol[1] || symbol[1] == lexer->at[1])) {
            token->kind = QD_TOKEN_SYMBOL;
            token->text = symbol;
            lexer->at += strlen(symbol);
            return;
        }
    }
    unsigned char byte = (unsigned char)*lexer->at;
    if (byte > ' ' && byte < 0x7F)
        qd_reject(lexer->reader, token->place, "'%c' has no meaning in Modelica", byte);
    if (byte == 0)
        qd_reject(lexer->reader, token->place,
                  "a Modelica file cannot hold the byte 0x00; is it saved as UTF-8?");
    qd_reject(lexer->reader, token->place,
              "the byte 0x%02X may stand only in a comment or a string of a UTF-8 file", byte);
}

qd_token qd_lex(qd_lexer *lexer) {
    skip_blanks_and_comments(lexer);
    const char *at = lexer->at;
    qd_token token = {.place = place_of(lexer, at), .text = ""};
    if (at == lexer->source.text + lexer->source.length)
        token.kind = QD_TOKEN_EOF;
    else if (is_letter(*at))
        lex_word(lexer, &token);
    else if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        lex_number(lexer, &token);
    else if (*at == '"')
        lex_string(lexer, &token);
    else if (*at == '\'')
        lex_quoted_name(lexer, &token);
    else
        lex_operator(lexer, &token);
    token.end = place_of(lexer, lexer->at);
    return token;
}
