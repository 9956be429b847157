/* Equations and statements, whose grammars differ only in their simplest forms. */
#include "syntax/parser.h"

static qd_clause *clauses(qd_parser *parser, bool in_algorithm);

static qd_clause *new_clause(qd_parser *parser, qd_clause_kind kind, qd_place place) {
    qd_clause *clause = QD_MAKE(parser->reader, qd_clause);
    clause->kind = (uint8_t)kind;
    clause->place = place;
    return clause;
}

static bool any_connects(const qd_clause *clauses) {
    while (clauses && !clauses->connects)
        clauses = clauses->next;
    return clauses;
}

static void expect_end(qd_parser *parser, const char *keyword) {
    if (!qd_sees(parser, "end") || !qd_is_symbol(&parser->ahead, keyword))
        qd_expected(parser, qd_format(parser->reader, &parser->reader->arena, "'end %s'", keyword));
    qd_take(parser);
    qd_take(parser);
}

/* "if" expression "then" clauses {"elseif" expression "then" clauses} ["else" clauses]
 * "when" expression "then" clauses {"elsewhen" expression "then" clauses} */
static qd_clause *branches(qd_parser *parser, qd_clause_kind kind, bool in_algorithm) {
    qd_clause *clause = new_clause(parser, kind, qd_take(parser).place);
    clause->left = qd_parse_expression(parser);
    qd_expect(parser, "then");
    clause->body = clauses(parser, in_algorithm);
    qd_extend_chain(parser);
    if (qd_sees(parser, kind == QD_CLAUSE_IF ? "elseif" : "elsewhen"))
        clause->otherwise = branches(parser, kind, in_algorithm);
    else if (kind == QD_CLAUSE_IF && qd_accept(parser, "else"))
        clause->otherwise = clauses(parser, in_algorithm);
    parser->links--;
    clause->connects = any_connects(clause->body) || any_connects(clause->otherwise);
    return clause;
}

/* Several iterators make nested loops. */
static qd_clause *nested_loops(qd_parser *parser, qd_syntax *range, qd_place place,
                               bool in_algorithm) {
    qd_clause *loop = new_clause(parser, QD_CLAUSE_FOR, place);
    loop->left = range;
    qd_nest(parser);
    loop->body = range->next ? nested_loops(parser, range->next, place, in_algorithm)
                             : clauses(parser, in_algorithm);
    qd_unnest(parser);
    loop->connects = any_connects(loop->body);
    return loop;
}

/* "for" iterators "loop" clauses "end" "for" */
static qd_clause *for_loop(qd_parser *parser, bool in_algorithm) {
    qd_place place = qd_take(parser).place;
    qd_syntax *ranges = qd_parse_iterators(parser);
    qd_expect(parser, "loop");
    qd_clause *loop = nested_loops(parser, ranges, place, in_algorithm);
    expect_end(parser, "for");
    return loop;
}

/* "while" expression "loop" clauses "end" "while" */
static qd_clause *while_loop(qd_parser *parser) {
    qd_clause *loop = new_clause(parser, QD_CLAUSE_WHILE, qd_take(parser).place);
    loop->left = qd_parse_expression(parser);
    qd_expect(parser, "loop");
    loop->body = clauses(parser, true);
    expect_end(parser, "while");
    return loop;
}

/* "connect" "(" reference "," reference ")" */
static qd_clause *connection(qd_parser *parser) {
    qd_clause *clause = new_clause(parser, QD_CLAUSE_CONNECT, qd_take(parser).place);
    clause->connects = true;
    qd_expect(parser, "(");
    clause->left = qd_parse_reference(parser);
    qd_expect(parser, ",");
    clause->right = qd_parse_reference(parser);
    qd_expect(parser, ")");
    return clause;
}

/* expression ("=" | ":=") expression | call */
static qd_clause *simple_clause(qd_parser *parser, bool in_algorithm) {
    qd_clause *clause = new_clause(parser, QD_CLAUSE_CALL, parser->token.place);
    clause->left = qd_parse_expression(parser);
    if (qd_sees(parser, in_algorithm ? "=" : ":="))
        qd_reject(parser->reader, parser->token.place,
                  in_algorithm ? "an algorithm assigns with ':=', not '='"
                               : "an equation is written with '=', not ':='");
    if (clause->left->kind == QD_SYNTAX_CALL && !qd_sees(parser, in_algorithm ? ":=" : "=")) {
        clause->connects = strcmp(clause->left->parts->name, "Connections") == 0;
        clause->kind = clause->connects ? QD_CLAUSE_GRAPH : QD_CLAUSE_CALL;
        return clause;
    }
    qd_expect(parser, in_algorithm ? ":=" : "=");
    clause->kind = in_algorithm ? QD_CLAUSE_ASSIGN : QD_CLAUSE_EQUATION;
    clause->right = qd_parse_expression(parser);
    return clause;
}

static qd_clause *any_clause(qd_parser *parser, bool in_algorithm) {
    bool is_if = qd_sees(parser, "if");
    if (is_if || qd_sees(parser, "when")) {
        qd_clause *clause = branches(parser, is_if ? QD_CLAUSE_IF : QD_CLAUSE_WHEN, in_algorithm);
        expect_end(parser, is_if ? "if" : "when");
        return clause;
    }
    if (qd_sees(parser, "for"))
        return for_loop(parser, in_algorithm);
    if (!in_algorithm && qd_sees(parser, "connect"))
        return connection(parser);
    if (in_algorithm && qd_sees(parser, "while"))
        return while_loop(parser);
    if (in_algorithm && qd_sees(parser, "break"))
        return new_clause(parser, QD_CLAUSE_BREAK, qd_take(parser).place);
    if (in_algorithm && qd_sees(parser, "return"))
        return new_clause(parser, QD_CLAUSE_RETURN, qd_take(parser).place);
    return simple_clause(parser, in_algorithm);
}

static bool starts_section(const qd_token *token) {
    return qd_is_symbol(token, "equation") || qd_is_symbol(token, "algorithm");
}

bool qd_sees_section(const qd_parser *parser) {
    bool is_initial =
        parser->token.kind == QD_TOKEN_NAME && strcmp(parser->token.text, "initial") == 0;
    return starts_section(is_initial ? &parser->ahead : &parser->token);
}

static bool sees_end_of_clauses(const qd_parser *parser) {
    static const char *const closers[] = {"end",    "else",      "elseif",   "elsewhen",
                                          "public", "protected", "external", "annotation"};
    for (size_t i = 0; i < QD_COUNT(closers); i++)
        if (qd_sees(parser, closers[i]))
            return true;
    return qd_sees_section(parser) || parser->token.kind == QD_TOKEN_EOF;
}

/* clauses: {clause comment ";"} */
static qd_clause *clauses(qd_parser *parser, bool in_algorithm) {
    qd_clause *first = NULL;
    qd_nest(parser);
    for (qd_clause **end = &first; !sees_end_of_clauses(parser); end = &(*end)->next) {
        *end = any_clause(parser, in_algorithm);
        qd_parse_comment(parser);
        qd_expect(parser, ";");
    }
    qd_unnest(parser);
    return first;
}

/* section: ["initial"] ("equation" | "algorithm") clauses
 *
 * Older files have the class's annotation in the middle of a section. */
qd_section *qd_parse_section(qd_parser *parser, qd_class *owner) {
    qd_section *section = QD_MAKE(parser->reader, qd_section);
    section->is_initial = parser->token.kind == QD_TOKEN_NAME;
    if (section->is_initial)
        qd_take(parser);
    section->is_algorithm = qd_sees(parser, "algorithm");
    qd_take(parser);
    qd_clause **end = &section->clauses;
    do {
        for (*end = clauses(parser, section->is_algorithm); *end;)
            end = &(*end)->next;
    } while (qd_accept_class_annotation(parser, owner));
    return section;
}
