/* The syntax tree. Lists are linked through `next`, and names come from qd_keep_name. */
#ifndef QD_MODELICA_SYNTAX_TREE_H
#define QD_MODELICA_SYNTAX_TREE_H

#include "syntax/reader.h"

#include <qdevs/system.h>

typedef struct qd_syntax qd_syntax;
typedef struct qd_class qd_class;

/* One identifier of a dotted name. */
typedef struct qd_identifier {
    const char *name;
    qd_syntax *subscripts;
    qd_place place;
    struct qd_identifier *next;
    /* What the last lookup found, and where it began: a loop asks the same many times. */
    const void *sought_in;
    struct qd_class_instance *found;
    const struct qd_builtin *builtin;
    bool is_outer; /* what was found is the inner element that it stands for */
} qd_identifier;

typedef enum qd_operator {
    QD_PLUS,
    QD_MINUS,
    QD_TIMES,
    QD_OVER,
    QD_RAISED,
    QD_BELOW,
    QD_AT_MOST,
    QD_ABOVE,
    QD_AT_LEAST,
    QD_SAME,
    QD_DIFFERENT,
    QD_BOTH,
    QD_EITHER,
} qd_operator;

typedef enum qd_syntax_kind {
    QD_SYNTAX_NUMBER, /* number and type; true and false too */
    QD_SYNTAX_STRING, /* text */
    QD_SYNTAX_NAME,   /* parts */
    QD_SYNTAX_CALL,   /* parts(items) */
    QD_SYNTAX_CHAIN,  /* items, each joined to those before it by its `joint` */
    QD_SYNTAX_NEGATE,
    QD_SYNTAX_NOT,
    QD_SYNTAX_IF,            /* condition, then, else */
    QD_SYNTAX_RANGE,         /* first, [step,] last */
    QD_SYNTAX_ARRAY,         /* {items} */
    QD_SYNTAX_MATRIX,        /* [items], each of them a tuple that holds a row */
    QD_SYNTAX_COMPREHENSION, /* the body, then a range for each iterator, with its label */
    QD_SYNTAX_SUBSCRIPTED,   /* (first item)[other items] */
    QD_SYNTAX_SHARE,         /* what one element of an array of components gets of the item */
    QD_SYNTAX_TUPLE,
    QD_SYNTAX_OMITTED, /* in a tuple, or as a range to be deduced */
    QD_SYNTAX_END,
    QD_SYNTAX_COLON,
} qd_syntax_kind;

/* An expression. */
struct qd_syntax {
    uint8_t kind, type;
    uint8_t joint;          /* a qd_operator */
    bool elementwise : 1;   /* the joint has a dot */
    bool is_global : 1;     /* the name starts with a dot */
    bool is_unfinished : 1; /* the call only binds some inputs, and gives a function */
    bool is_braced : 1;     /* the comprehension makes an array, and is not that of a reduction */
    qd_place place;
    const char *label; /* of a named argument or an iterator */
    union {
        double number;
        const char *text;
        qd_identifier *parts;
        struct {
            uint32_t index, extent;
        } share;
    };
    qd_syntax *items, *next;
};

typedef enum qd_clause_kind {
    QD_CLAUSE_EQUATION, /* left = right */
    QD_CLAUSE_ASSIGN,   /* left := right */
    QD_CLAUSE_CONNECT,  /* connect(left, right) */
    QD_CLAUSE_GRAPH,    /* left, which is Connections.root(), .potentialRoot() or .branch() */
    QD_CLAUSE_CALL,     /* left */
    QD_CLAUSE_IF,       /* if left then body else otherwise */
    QD_CLAUSE_WHEN,     /* when left then body; otherwise is an elsewhen */
    QD_CLAUSE_FOR,      /* for left->label in left loop body */
    QD_CLAUSE_WHILE,    /* while left loop body */
    QD_CLAUSE_BREAK,
    QD_CLAUSE_RETURN,
} qd_clause_kind;

/* An equation or a statement. */
typedef struct qd_clause {
    uint8_t kind;
    bool connects; /* it is or holds a connection, or a statement of the package Connections */
    qd_place place;
    qd_syntax *left, *right;
    struct qd_clause *body, *otherwise, *next;
} qd_clause;

typedef struct qd_section {
    bool is_initial, is_algorithm;
    qd_clause *clauses;
    struct qd_section *next;
} qd_section;

/* A stretch of the source. */
typedef struct qd_wording {
    const char *text;
    uint32_t length;
} qd_wording;

/* name(children) = value. The parser turns a.b = 1 into a(b = 1). */
typedef struct qd_modifier {
    const char *name;
    const char *unsupported; /* the feature that it needs, if qdevs lacks it */
    bool is_each, is_final;
    qd_place place;
    qd_wording wording;
    qd_syntax *value;
    struct qd_element *redeclaration; /* in the place of children and a value */
    struct qd_modifier *children, *next;
} qd_modifier;

typedef struct qd_prefixes {
    uint8_t variability, causality;
    bool is_flow, is_stream, is_protected;
} qd_prefixes;

/* A component, a class, an extends clause or an import. */
typedef struct qd_element {
    const char *name; /* NULL for an extends clause and for import a.* */
    const char *description;
    const char *unsupported; /* as in a modifier */
    const char *path;        /* of a class in a folder that has not been read yet */
    qd_wording wording;      /* from its name on; without the description of a component */
    qd_place place;
    uint32_t index;             /* in its list */
    uint32_t components_before; /* an extends clause */
    qd_prefixes prefixes;
    bool is_replaceable : 1, is_inner : 1, is_outer : 1;
    bool is_evaluated : 1; /* by the annotation Evaluate */
    qd_class *definition;  /* if it is a class */
    qd_syntax *type;       /* or what it extends or imports */
    qd_syntax *dimensions, *type_dimensions, *condition;
    qd_modifier modifier;
    struct qd_element *constraint; /* its constrainedby, in the form of an extends clause */
    struct qd_element *next;
} qd_element;

typedef struct qd_element_list {
    qd_element *first, *last;
    uint32_t count;
} qd_element_list;

typedef enum qd_class_kind {
    QD_CLASS_MODEL, /* also block and class */
    QD_CLASS_RECORD,
    QD_CLASS_CONNECTOR,
    QD_CLASS_TYPE,
    QD_CLASS_PACKAGE,
    QD_CLASS_FUNCTION,
} qd_class_kind;

/* external "language" result = call annotation(...) */
typedef struct qd_external_clause {
    const char *language;
    qd_syntax *result, *call; /* NULL where they are left to the defaults */
    qd_modifier *annotation;
    qd_place place;
} qd_external_clause;

/* A short definition is a class with one extends clause. The literals of an enumeration are its
 * components, and have no type. An element that is redeclared is none of the class's own: it
 * modifies the one that is inherited. */
struct qd_class {
    qd_class_kind kind;
    bool is_partial, is_encapsulated, is_short, is_enumeration, is_pure, is_impure;
    bool is_block, is_unrestricted, is_expandable, is_operator;
    bool extends_namesake; /* its first base is the class that it replaces, and has no type */
    bool is_checked;       /* against the restrictions of its kind */
    uint16_t enumeration;  /* its number in the flattener, once it has one */
    qd_element_list components, classes, bases, imports;
    qd_modifier *redeclarations; /* they are its children; NULL if there are none */
    qd_section *sections;
    qd_modifier *annotation; /* only the entries that qdevs knows */
    qd_external_clause *external;
};

typedef struct qd_file {
    qd_identifier *within;
    qd_class *contents;
    qd_place place;
} qd_file;

/* Parses reader->sources->files.items[index]. */
qd_file qd_parse(qd_reader *reader, size_t index);
/* The same for a text that is NAME = EXPRESSION. Returns the expression. */
qd_syntax *qd_parse_value(qd_reader *reader, size_t index);

/* A component or class that `owner` itself declares, or NULL. */
qd_element *qd_find_element(const qd_reader *reader, const qd_class *owner, const char *name);
void qd_append_element(qd_element_list *list, qd_element *element);
/* Adds a component or class. Refuses a name that is taken. */
void qd_add_element(qd_reader *reader, qd_class *owner, qd_element *element);

/* The first of `modifiers` with this name, or NULL. */
const qd_modifier *qd_find_modifier(const qd_modifier *modifiers, const char *name);
bool qd_same_but_for_blanks(qd_wording a, qd_wording b);
const char *qd_last_part(const qd_syntax *name);
uint32_t qd_syntax_count(const qd_syntax *list);

#endif
