/* Text to tokens. */
#ifndef QD_MODELICA_SYNTAX_LEX_H
#define QD_MODELICA_SYNTAX_LEX_H

#include "syntax/reader.h"

typedef enum qd_token_kind {
    QD_TOKEN_EOF,
    QD_TOKEN_NAME,
    QD_TOKEN_SYMBOL, /* a keyword, an operator or a bracket */
    QD_TOKEN_INTEGER,
    QD_TOKEN_REAL,
    QD_TOKEN_STRING,
} qd_token_kind;

typedef struct qd_token {
    qd_token_kind kind;
    qd_place place, end;
    const char *text; /* a name with its quotes, a symbol, or a string without its escapes */
    double number;
} qd_token;

typedef struct qd_lexer {
    qd_reader *reader;
    qd_source source;
    const char *at;
} qd_lexer;

qd_lexer qd_start_lexer(qd_reader *reader, qd_source source);
qd_token qd_lex(qd_lexer *lexer);

#endif
