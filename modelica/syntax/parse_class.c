/* Classes, their elements and modifiers. What qdevs lacks is parsed all the same and marked, so
 * that it is refused only where the model uses it. */
#include "syntax/parser.h"

static qd_element *class_definition(qd_parser *parser);
static void modification(qd_parser *parser, qd_modifier *modifier);
static void redeclaration(qd_parser *parser, qd_modifier *modifier);

/* Skips to the comma or closing bracket that ends an argument. */
static void skip_argument(qd_parser *parser) {
    for (size_t depth = 0;; qd_take(parser)) {
        bool closes = qd_sees(parser, ")") || qd_sees(parser, "]") || qd_sees(parser, "}");
        if (parser->token.kind == QD_TOKEN_EOF || (depth == 0 && (closes || qd_sees(parser, ","))))
            return;
        depth += qd_sees(parser, "(") || qd_sees(parser, "[") || qd_sees(parser, "{");
        depth -= closes;
    }
}

/* description: [STRING {"+" STRING}] */
static const char *description(qd_parser *parser) {
    if (parser->token.kind != QD_TOKEN_STRING)
        return "";
    qd_parser scout = *parser;
    size_t length = strlen(qd_take(&scout).text);
    while (scout.ahead.kind == QD_TOKEN_STRING && qd_accept(&scout, "+"))
        length += strlen(qd_take(&scout).text);
    char *text = qd_allocate(parser->reader, &parser->reader->arena, length + 1, 1);
    for (char *end = text; parser->token.place != scout.token.place;) {
        qd_accept(parser, "+");
        end = stpcpy(end, qd_take(parser).text);
    }
    return text;
}

/* Up to the end of the last token that was taken. */
static qd_wording wording_from(const qd_parser *parser, qd_place place) {
    const qd_source *source = &parser->lexer.source;
    return (qd_wording){source->text + (place - source->first), parser->last_end - place};
}

/* NAME {"." NAME} modification */
static void named_modification(qd_parser *parser, qd_modifier *modifier) {
    modifier->place = parser->token.place;
    modifier->name = qd_expect_name(parser);
    qd_nest(parser);
    if (qd_accept(parser, ".")) {
        modifier->children = QD_MAKE(parser->reader, qd_modifier);
        modifier->children->is_final = modifier->is_final;
        modifier->is_final = false;
        named_modification(parser, modifier->children);
    } else {
        modification(parser, modifier);
    }
    modifier->wording = wording_from(parser, modifier->place);
    qd_unnest(parser);
}

/* argument: ["redeclare"] ["each"] ["final"] (redeclaration | named-modification description) */
static qd_modifier *argument(qd_parser *parser) {
    qd_modifier *modifier = QD_MAKE(parser->reader, qd_modifier);
    bool redeclares = qd_accept(parser, "redeclare");
    modifier->is_each = qd_accept(parser, "each");
    modifier->is_final = qd_accept(parser, "final");
    if (redeclares || qd_sees(parser, "replaceable")) {
        redeclaration(parser, modifier);
    } else if (qd_sees(parser, "break")) {
        modifier->name = "";
        modifier->unsupported = "'break' in a modifier";
        modifier->place = parser->token.place;
        skip_argument(parser);
    } else {
        named_modification(parser, modifier);
        description(parser);
    }
    return modifier;
}

static bool is_known_annotation(const qd_token *token) {
    static const char *const known[] = {
        "experiment",       "derivative",      "Include",  "IncludeDirectory", "Library",
        "LibraryDirectory", "SourceDirectory", "Evaluate", "version",          "uses",
        "conversion"};
    for (size_t i = 0; i < QD_COUNT(known); i++)
        if (token->kind == QD_TOKEN_NAME && strcmp(token->text, known[i]) == 0)
            return true;
    return false;
}

/* arguments: "(" [argument {"," argument}] ")" */
static void arguments(qd_parser *parser, qd_modifier **end, bool of_annotation) {
    qd_expect(parser, "(");
    while (*end)
        end = &(*end)->next;
    if (qd_accept(parser, ")"))
        return;
    do {
        if (of_annotation && !is_known_annotation(&parser->token)) {
            skip_argument(parser);
        } else {
            *end = argument(parser);
            end = &(*end)->next;
        }
    } while (qd_accept(parser, ","));
    qd_expect(parser, ")");
}

/* modification: [arguments] [("=" | ":=") (expression | "break")] */
static void modification(qd_parser *parser, qd_modifier *modifier) {
    if (qd_sees(parser, "("))
        arguments(parser, &modifier->children, false);
    if (!qd_accept(parser, "=") && !qd_accept(parser, ":="))
        return;
    if (qd_accept(parser, "break"))
        modifier->unsupported = "'break' in a modifier";
    else
        modifier->value = qd_parse_expression(parser);
}

static bool accept_annotation(qd_parser *parser, qd_modifier **entries) {
    bool seen = qd_accept(parser, "annotation");
    if (seen)
        arguments(parser, entries, true);
    return seen;
}

bool qd_accept_class_annotation(qd_parser *parser, qd_class *owner) {
    bool seen = accept_annotation(parser, &owner->annotation);
    if (seen)
        qd_expect(parser, ";");
    return seen;
}

/* comment: description ["annotation" arguments] */
const char *qd_parse_comment(qd_parser *parser) {
    const char *text = description(parser);
    qd_modifier *ignored = NULL;
    accept_annotation(parser, &ignored);
    return text;
}

static qd_element *new_element(qd_parser *parser) {
    qd_element *element = QD_MAKE(parser->reader, qd_element);
    element->place = element->modifier.place = parser->token.place;
    element->description = "";
    element->prefixes.variability = QD_CONTINUOUS;
    return element;
}

/* prefixes: ["flow" | "stream"] ["discrete" | "parameter" | "constant"] ["input" | "output"] */
static void prefixes(qd_parser *parser, qd_element *element) {
    element->prefixes.is_flow = qd_accept(parser, "flow");
    element->prefixes.is_stream = !element->prefixes.is_flow && qd_accept(parser, "stream");
    if (qd_accept(parser, "discrete"))
        element->prefixes.variability = QD_DISCRETE;
    else if (qd_accept(parser, "parameter"))
        element->prefixes.variability = QD_PARAMETER;
    else if (qd_accept(parser, "constant"))
        element->prefixes.variability = QD_CONSTANT;
    if (qd_accept(parser, "input"))
        element->prefixes.causality = QD_INPUT;
    else if (qd_accept(parser, "output"))
        element->prefixes.causality = QD_OUTPUT;
}

/* prefixes type-name subscripts */
static void component_type(qd_parser *parser, qd_element *shared) {
    prefixes(parser, shared);
    if (parser->token.kind != QD_TOKEN_NAME && !qd_sees(parser, "."))
        qd_expected(parser, "a declaration");
    shared->type = qd_parse_type_name(parser);
    shared->type_dimensions = qd_parse_subscripts(parser);
    if (qd_sees(parser, "=") || qd_sees(parser, "("))
        qd_reject(parser->reader, shared->type->place,
                  "expected a declaration; equations stand after the word 'equation'");
}

/* NAME subscripts modification ["if" expression] comment */
static qd_element *component(qd_parser *parser, const qd_element *shared) {
    qd_element *element = QD_MAKE(parser->reader, qd_element);
    *element = *shared;
    element->place = element->modifier.place = parser->token.place;
    element->name = qd_expect_name(parser);
    element->dimensions = qd_parse_subscripts(parser);
    modification(parser, &element->modifier);
    if (qd_accept(parser, "if"))
        element->condition = qd_parse_expression(parser);
    element->wording = wording_from(parser, element->place);
    element->description = description(parser);
    qd_modifier *annotation = NULL;
    accept_annotation(parser, &annotation);
    const qd_modifier *evaluate = qd_find_modifier(annotation, "Evaluate");
    element->is_evaluated = evaluate && evaluate->value &&
                            evaluate->value->kind == QD_SYNTAX_NUMBER &&
                            evaluate->value->number != 0;
    return element;
}

/* An import of `package` with one more part, which the parser is at. */
static qd_element *listed_import(qd_parser *parser, const qd_syntax *package) {
    qd_element *import = new_element(parser);
    import->name = qd_expect_name(parser);
    import->type = qd_new_syntax(parser, QD_SYNTAX_NAME, package->place);
    qd_identifier **end = &import->type->parts;
    for (const qd_identifier *part = package->parts; part; part = part->next) {
        *end = QD_MAKE(parser->reader, qd_identifier);
        **end = *part;
        end = &(*end)->next;
    }
    *end = QD_MAKE(parser->reader, qd_identifier);
    **end = (qd_identifier){.name = import->name, .place = import->place};
    return import;
}

/* "import" (NAME "=" type-name | type-name [".*" | "." "{" NAME {"," NAME} "}"]) comment */
static void import_clause(qd_parser *parser, qd_class *owner) {
    qd_element *import = new_element(parser);
    if (qd_is_symbol(&parser->ahead, "=")) {
        import->name = qd_expect_name(parser);
        qd_take(parser);
    }
    import->type = qd_parse_type_name(parser);
    bool has_dot = !import->name && qd_accept(parser, ".");
    if (has_dot && qd_accept(parser, "{")) {
        do
            qd_append_element(&owner->imports, listed_import(parser, import->type));
        while (qd_accept(parser, ","));
        qd_expect(parser, "}");
    } else {
        if (has_dot)
            qd_expect(parser, "*");
        else if (!import->name && !qd_accept(parser, ".*"))
            for (const qd_identifier *part = import->type->parts; part; part = part->next)
                import->name = part->name;
        qd_append_element(&owner->imports, import);
    }
    qd_parse_comment(parser);
}

/* base: type-name subscripts [arguments] */
static void base(qd_parser *parser, qd_class *owner, qd_element *element) {
    element->type = qd_parse_type_name(parser);
    element->dimensions = owner->is_short ? qd_parse_subscripts(parser) : NULL;
    if (qd_sees(parser, "("))
        arguments(parser, &element->modifier.children, false);
    element->components_before = owner->components.count;
    qd_append_element(&owner->bases, element);
}

static const struct class_word {
    const char *word;
    qd_class_kind kind;
} class_words[] = {
    {"model", QD_CLASS_MODEL},     {"block", QD_CLASS_MODEL},
    {"class", QD_CLASS_MODEL},     {"record", QD_CLASS_RECORD},
    {"type", QD_CLASS_TYPE},       {"connector", QD_CLASS_CONNECTOR},
    {"package", QD_CLASS_PACKAGE}, {"function", QD_CLASS_FUNCTION},
};

static const struct class_word *class_word_ahead(const qd_parser *parser) {
    for (size_t i = 0; i < QD_COUNT(class_words); i++)
        if (qd_sees(parser, class_words[i].word))
            return &class_words[i];
    return NULL;
}

static bool sees_class(const qd_parser *parser) {
    return class_word_ahead(parser) || qd_sees(parser, "encapsulated") ||
           qd_sees(parser, "partial") || qd_sees(parser, "expandable") || qd_sees(parser, "pure") ||
           qd_sees(parser, "impure") || qd_sees(parser, "operator");
}

/* ["constrainedby" type-name [arguments] comment] */
static qd_element *constraint(qd_parser *parser) {
    if (!qd_accept(parser, "constrainedby"))
        return NULL;
    qd_element *element = new_element(parser);
    element->type = qd_parse_type_name(parser);
    if (qd_sees(parser, "("))
        arguments(parser, &element->modifier.children, false);
    qd_parse_comment(parser);
    return element;
}

/* ["replaceable"] (class-definition | component-type component {"," component}) constraint
 *
 * In a modifier, a comma ends the declaration. */
static qd_element *declared_elements(qd_parser *parser, qd_element *shared, bool in_modifier) {
    shared->is_replaceable = qd_accept(parser, "replaceable");
    qd_element *first = NULL;
    if (sees_class(parser)) {
        first = class_definition(parser);
        first->prefixes.is_protected = shared->prefixes.is_protected;
        first->modifier.is_final = shared->modifier.is_final;
        first->is_replaceable = shared->is_replaceable;
        first->is_inner = shared->is_inner;
        first->is_outer = shared->is_outer;
    } else {
        component_type(parser, shared);
        first = component(parser, shared);
        for (qd_element *last = first; !in_modifier && qd_accept(parser, ","); last = last->next)
            last->next = component(parser, shared);
    }
    qd_element *bound = shared->is_replaceable ? constraint(parser) : NULL;
    for (qd_element *element = first; element; element = element->next)
        element->constraint = bound;
    return first;
}

static void make_redeclaration(qd_modifier *modifier, qd_element *element) {
    modifier->redeclaration = element;
    modifier->name = element->name;
    modifier->place = element->place;
    modifier->wording = element->wording;
    modifier->is_final = element->modifier.is_final;
}

static void redeclaration(qd_parser *parser, qd_modifier *modifier) {
    qd_element *shared = new_element(parser);
    shared->modifier.is_final = modifier->is_final;
    qd_nest(parser);
    make_redeclaration(modifier, declared_elements(parser, shared, true));
    qd_unnest(parser);
}

static void add_redeclaration(qd_parser *parser, qd_class *owner, qd_element *element) {
    if (!owner->redeclarations)
        owner->redeclarations = QD_MAKE(parser->reader, qd_modifier);
    qd_modifier *modifier = QD_MAKE(parser->reader, qd_modifier);
    make_redeclaration(modifier, element);
    modifier->next = owner->redeclarations->children;
    owner->redeclarations->children = modifier;
}

/* ["redeclare"] ["final"] ["inner"] ["outer"] declared-elements */
static void declaration(qd_parser *parser, qd_class *owner, qd_element *shared) {
    bool redeclares = qd_accept(parser, "redeclare");
    shared->modifier.is_final = qd_accept(parser, "final");
    shared->is_inner = qd_accept(parser, "inner");
    shared->is_outer = qd_accept(parser, "outer");
    for (qd_element *element = declared_elements(parser, shared, false), *next; element;
         element = next) {
        next = element->next;
        if (redeclares || (element->definition && element->definition->extends_namesake))
            add_redeclaration(parser, owner, element);
        else
            qd_add_element(parser->reader, owner, element);
    }
}

/* element: import-clause | "extends" base comment | declaration */
static void any_element(qd_parser *parser, qd_class *owner, bool is_protected) {
    if (qd_accept(parser, "import")) {
        import_clause(parser, owner);
        return;
    }
    qd_element *element = new_element(parser);
    element->prefixes.is_protected = is_protected;
    if (qd_accept(parser, "extends")) {
        base(parser, owner, element);
        qd_parse_comment(parser);
    } else {
        declaration(parser, owner, element);
    }
}

/* "external" [STRING] [[reference "="] call] ["annotation" arguments] ";" */
static qd_external_clause *external_clause(qd_parser *parser) {
    qd_external_clause *external = QD_MAKE(parser->reader, qd_external_clause);
    external->place = qd_take(parser).place;
    external->language = parser->token.kind == QD_TOKEN_STRING ? qd_take(parser).text : "C";
    if (parser->token.kind == QD_TOKEN_NAME) {
        external->call = qd_parse_expression(parser);
        if (qd_accept(parser, "=")) {
            external->result = external->call;
            external->call = qd_parse_expression(parser);
        }
        if (external->call->kind != QD_SYNTAX_CALL)
            qd_reject(parser->reader, external->call->place, "expected the call of a function");
    }
    accept_annotation(parser, &external->annotation);
    qd_expect(parser, ";");
    return external;
}

/* composition: {element ";" | "public" | "protected" | section | external | annotation ";"} */
static void composition(qd_parser *parser, qd_class *owner) {
    bool is_protected = false;
    qd_section **end = &owner->sections;
    while (!qd_sees(parser, "end") && parser->token.kind != QD_TOKEN_EOF) {
        if (qd_sees(parser, "public") || qd_sees(parser, "protected")) {
            is_protected = qd_sees(parser, "protected");
            qd_take(parser);
        } else if (qd_sees_section(parser)) {
            *end = qd_parse_section(parser, owner);
            end = &(*end)->next;
        } else if (qd_sees(parser, "external")) {
            owner->external = external_clause(parser);
        } else if (!qd_accept_class_annotation(parser, owner)) {
            any_element(parser, owner, is_protected);
            qd_expect(parser, ";");
        }
    }
}

/* "enumeration" "(" (":" | [NAME comment {"," NAME comment}]) ")" */
static void enumeration(qd_parser *parser, qd_class *owner) {
    owner->is_enumeration = true;
    qd_expect(parser, "(");
    if (!qd_accept(parser, ":") && !qd_sees(parser, ")"))
        do {
            qd_element *literal = new_element(parser);
            literal->name = qd_expect_name(parser);
            literal->prefixes.variability = QD_CONSTANT;
            qd_parse_comment(parser);
            qd_add_element(parser->reader, owner, literal);
        } while (qd_accept(parser, ","));
    qd_expect(parser, ")");
}

/* "=" (enumeration | "der" arguments | prefixes base) comment */
static void short_definition(qd_parser *parser, qd_element *element) {
    qd_class *definition = element->definition;
    if (qd_accept(parser, "enumeration")) {
        enumeration(parser, definition);
    } else {
        definition->is_short = true;
        qd_element *inherited = new_element(parser);
        prefixes(parser, inherited);
        base(parser, definition, inherited);
        if (strcmp(inherited->type->parts->name, "der") == 0)
            element->unsupported = "a function defined with 'der'";
    }
    element->description = description(parser);
    accept_annotation(parser, &definition->annotation);
}

/* [arguments] description composition "end" NAME */
static void long_definition(qd_parser *parser, qd_element *element) {
    if (element->definition->extends_namesake) {
        qd_element *namesake = new_element(parser);
        if (qd_sees(parser, "("))
            arguments(parser, &namesake->modifier.children, false);
        qd_append_element(&element->definition->bases, namesake);
    }
    element->description = description(parser);
    composition(parser, element->definition);
    qd_expect(parser, "end");
    if (parser->token.kind != QD_TOKEN_NAME || parser->token.text != element->name)
        qd_expected(parser, qd_format(parser->reader, &parser->reader->arena,
                                      "the name of the class, '%s',", element->name));
    qd_take(parser);
}

/* ["encapsulated"] ["partial"] ["expandable" | "pure" | "impure"] ["operator"] class-word */
static void class_prefixes(qd_parser *parser, qd_element *element) {
    qd_class *definition = element->definition;
    definition->is_encapsulated = qd_accept(parser, "encapsulated");
    definition->is_partial = qd_accept(parser, "partial");
    definition->is_expandable = qd_accept(parser, "expandable");
    definition->is_pure = qd_accept(parser, "pure");
    definition->is_impure = !definition->is_pure && qd_accept(parser, "impure");
    definition->is_operator = qd_accept(parser, "operator");
    definition->is_block = qd_sees(parser, "block");
    definition->is_unrestricted = qd_sees(parser, "class");
    const struct class_word *word = class_word_ahead(parser);
    if (!word && !definition->is_operator)
        qd_expected(parser, "a class, such as 'model Name',");
    definition->kind = word ? word->kind : QD_CLASS_PACKAGE;
    if (word)
        qd_take(parser);
}

/* class-definition: class-prefixes ["extends"] NAME (short-definition | long-definition) */
static qd_element *class_definition(qd_parser *parser) {
    qd_element *element = new_element(parser);
    element->definition = QD_MAKE(parser->reader, qd_class);
    class_prefixes(parser, element);
    element->definition->extends_namesake = qd_accept(parser, "extends");
    element->place = parser->token.place;
    element->name = qd_expect_name(parser);
    qd_nest(parser);
    if (!element->definition->extends_namesake && qd_accept(parser, "="))
        short_definition(parser, element);
    else
        long_definition(parser, element);
    element->wording = wording_from(parser, element->place);
    qd_unnest(parser);
    return element;
}

static qd_parser start_parser(qd_reader *reader, qd_source source) {
    qd_parser parser = {.reader = reader, .lexer = qd_start_lexer(reader, source)};
    parser.token = qd_lex(&parser.lexer);
    parser.ahead = qd_lex(&parser.lexer);
    parser.last_end = source.first;
    return parser;
}

qd_syntax *qd_parse_value(qd_reader *reader, size_t index) {
    qd_parser parser = start_parser(reader, reader->sources->files.items[index]);
    qd_parse_reference(&parser);
    qd_expect(&parser, "=");
    qd_syntax *value = qd_parse_expression(&parser);
    if (parser.token.kind != QD_TOKEN_EOF)
        qd_expected(&parser, "the end of the value");
    return value;
}

/* file: ["within" [type-name] ";"] {["final"] class-definition ";"} */
qd_file qd_parse(qd_reader *reader, size_t index) {
    qd_source source = reader->sources->files.items[index];
    qd_parser parser = start_parser(reader, source);
    qd_file file = {.contents = QD_MAKE(reader, qd_class), .place = source.first};
    if (qd_accept(&parser, "within")) {
        file.within = qd_sees(&parser, ";") ? NULL : qd_parse_type_name(&parser)->parts;
        qd_expect(&parser, ";");
    }
    while (parser.token.kind != QD_TOKEN_EOF) {
        qd_accept(&parser, "final");
        qd_add_element(reader, file.contents, class_definition(&parser));
        qd_expect(&parser, ";");
    }
    return file;
}
