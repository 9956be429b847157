/* The tree of classes and components, built as far as names are looked up in it. An array of
 * components is one instance, whose dimensions lead those of all instances within it. */
#ifndef QD_MODELICA_FLATTEN_INSTANCE_H
#define QD_MODELICA_FLATTEN_INSTANCE_H

#include "base/spelling.h"
#include "flatten/value.h"
#include "syntax/tree.h"

typedef struct qd_scope qd_scope;

/* A modifier on its way to what it modifies. Lists have the outermost, which prevails, first. */
typedef struct qd_applied {
    const qd_modifier *modifier;
    const qd_modifier *root;        /* the modification that it was written in */
    qd_scope *scope;                /* where its names are looked up */
    const qd_class_instance *giver; /* the instance whose class, or type, has the modification */
    const qd_syntax *part;          /* if set, it stands in the place of the modifier's value */
    const qd_class_instance *whole; /* if that value is of a record further out: that record */
    uint32_t skipped;               /* a bit for each dimension that its value does not span */
    bool is_part;                   /* it has come down from the value of a record */
    bool constrains;                /* it is only there for want of another, even if it is final */
    struct qd_applied *next;
} qd_applied;

/* One class as part of an instance: the instance's own, or one that it inherits. */
struct qd_scope {
    qd_class *definition;
    qd_class_instance *instance;
    qd_class_instance *type; /* the class as a member of what contains it; NULL if nothing does */
    qd_scope *enclosing;
    qd_scope *derived, *bases, *next_base;
    const qd_element *extends; /* the clause that brought it in */
    qd_applied *modifiers;
    qd_class_instance **members; /* by component; NULL until asked for */
};

/* One dimension as it was written. */
typedef struct qd_extent {
    const qd_syntax *syntax;
    qd_scope *scope;
    uint16_t enumeration; /* if it names one */
    bool is_boolean;
    struct qd_extent *next;
} qd_extent;

typedef enum qd_stage {
    QD_CREATED,
    QD_OPENED, /* its type, rank, scopes and modifiers are known, or on their way */
    QD_SIZING,
    QD_SIZED, /* its dimensions are known, and it has its scalars */
    QD_BINDING,
    QD_BOUND, /* they have their attributes */
} qd_stage;

struct qd_class_instance {
    qd_element *element;
    qd_class_instance *parent;
    qd_scope *home;  /* where it is declared */
    qd_scope *scope; /* of its own class */
    qd_applied *modifiers;
    /* Of a class: those that prevail over the modifiers in its definition, and those that yield. */
    qd_applied *class_modifiers, *constraints;
    qd_class_instance *replaced;   /* of a class that extends its namesake: that one */
    qd_class_instance *type_given; /* of a component that has been added, if it has a class */
    qd_class_instance *renamed;    /* of a package that is only another name: the other */
    qd_extent *extents;
    qd_dimensions *shape;           /* of an array that is split: see split.c */
    qd_class_instance *at_hand;     /* its piece that was named last; without any, their class */
    qd_class_instance **components; /* see qd_list_components */
    uint32_t component_count, position; /* the second among its parent's components */

    qd_dimensions dimensions;
    uint32_t count, first;
    uint32_t algorithm; /* the latest that assigns it outside any when */
    uint32_t reader;    /* the latest that reads it outside any when */
    uint32_t shadower;  /* the latest that goes on to assign it in a when */
    qd_prefixes prefixes;
    uint16_t enumeration; /* as in a value */
    uint8_t stage, kind, type;
    uint8_t sized_rank; /* how many of its dimensions are known */
    bool is_class : 1;
    bool in_model : 1; /* not a constant of some package, nor a function's variable */
    bool is_primitive : 1, is_text : 1;
    bool is_absent : 1; /* its condition is false, or it only stands for an inner component */
    bool is_clock : 1, is_expandable : 1;
    bool is_overdetermined : 1;                /* its class has a function equalityConstraint */
    bool is_evaluated : 1;                     /* a parameter whose value is to shape the model */
    bool is_changing : 1;                      /* a string without a binding */
    bool in_own_algorithm : 1, is_equated : 1; /* named on the left of either */
    bool is_mentioned : 1, assigned_in_when : 1, assigned_initially : 1;
};

static inline uint32_t qd_outer_rank(const qd_class_instance *instance) {
    return instance->is_class || !instance->parent ? 0 : instance->parent->dimensions.rank;
}

static inline bool qd_is_piece(const qd_class_instance *instance) {
    return instance->parent && instance->parent->shape;
}

/* Whether it is an external object, or the class of one. */
static inline bool qd_is_object(const qd_class_instance *instance) {
    return instance->enumeration == QD_EXTERNAL_OBJECT;
}

static inline bool qd_is_declared_discrete(const qd_class_instance *instance) {
    uint8_t variability = instance->prefixes.variability;
    return variability == QD_DISCRETE ||
           (variability == QD_CONTINUOUS && instance->is_primitive && instance->type != QD_REAL);
}

/* Of a sized instance: whether it has any elements. */
static inline bool qd_exists(const qd_class_instance *instance) {
    return !instance->is_absent && instance->count > 0;
}

/* instantiate.c */

qd_class_instance *qd_new_class_instance(qd_flattener *f, qd_scope *home, qd_element *element);
/* The scope of a class that nothing contains. */
qd_scope *qd_open_top(qd_flattener *f, qd_class *definition, qd_scope *enclosing);
/* Sets f->model. */
void qd_open_model(qd_flattener *f, qd_class_instance *model_class);
void qd_open(qd_flattener *f, qd_class_instance *instance);
void qd_open_piece(qd_flattener *f, qd_class_instance *piece);
/* The class of this name, opened. It may be predefined. */
qd_class_instance *qd_open_type(qd_flattener *f, qd_scope *scope, const qd_syntax *name);
/* Gives `owner` a component that its class lacks. Names in `element` are looked up in `names`. */
qd_class_instance *qd_add_component(qd_flattener *f, qd_class_instance *owner, qd_element element,
                                    qd_scope *names);
bool qd_is_within(const qd_class_instance *instance, const qd_class_instance *ancestor);
/* The dotted name, without subscripts but for those of pieces. */
const char *qd_full_name(qd_flattener *f, const qd_class_instance *instance);

/* members.c */

/* What `scope` declares or inherits under this name, or NULL. */
qd_class_instance *qd_member(qd_flattener *f, qd_scope *scope, const char *name);
/* The same from the class that declares it, which all instances of that class share. */
qd_class_instance *qd_member_of_class(qd_flattener *f, const qd_class_instance *instance,
                                      const char *name);
/* Whether there is one, without making an instance of it. */
bool qd_declares(qd_flattener *f, qd_scope *scope, const char *name);
_Noreturn void qd_refuse_repetition(qd_flattener *f, qd_place place, const char *name);
/* Sets instance->components: in the order of declaration, with those that it inherits. */
void qd_list_components(qd_flattener *f, qd_class_instance *instance);

/* modifiers.c */

/* Adds a copy at the end of a list, and returns where it stands. */
qd_applied **qd_append_applied(qd_flattener *f, qd_applied **list, qd_applied applied);
/* Adds a modification that the class or the type of `giver` has, unless it is empty. */
void qd_append_own(qd_flattener *f, qd_applied **list, const qd_modifier *modifier, qd_scope *scope,
                   const qd_class_instance *giver);
qd_applied *qd_copy_applied(qd_flattener *f, const qd_applied *list);
/* Those of `modifiers`, which apply to `owner`, that go on to its element or attribute `name`. */
qd_applied *qd_modifiers_for(qd_flattener *f, const qd_applied *modifiers,
                             const qd_class_instance *owner, const char *name);
/* The one whose value prevails, or NULL. */
const qd_applied *qd_prevailing(qd_flattener *f, const qd_applied *modifiers);
_Noreturn void qd_refuse_final(qd_flattener *f, const qd_modifier *outer);

/* redeclare.c */

/* The declaration of an element that holds, and the modifiers before and after it. */
typedef struct qd_declaration {
    qd_element *element;
    qd_scope *scope;
    qd_applied *outer;      /* with its own, if it is that of a component */
    qd_applied *inner;      /* constraints, and what is kept of the declarations that it replaces */
    const qd_applied *rest; /* the modifiers that it was chosen from, after itself */
} qd_declaration;

/* For `original`, which `home` declares, and the modifiers that reach it. */
qd_declaration qd_declaration_of(qd_flattener *f, qd_scope *home, qd_element *original,
                                 const qd_applied *modifiers);
/* Notes what its type must be a subtype of. `defined` is its instance, if it is a class. */
void qd_note_constraints(qd_flattener *f, qd_scope *home, qd_element *original,
                         const qd_declaration *held, qd_class_instance *defined);

/* split.c */

/* The dotted name, without any subscripts. */
const char *qd_bare_name(qd_flattener *f, const qd_class_instance *instance);
/* Has it split, with the arrays around it, in a new attempt. Returns if they all are already. */
void qd_split_around(qd_flattener *f, const qd_class_instance *instance);
bool qd_is_to_be_split(qd_flattener *f, const qd_class_instance *instance);
/* Makes its pieces, once it has its dimensions. */
void qd_split(qd_flattener *f, qd_class_instance *array);
/* What one element gets of a value for all: along one dimension, and along all of them. */
qd_value qd_share_of(qd_flattener *f, qd_value value, uint32_t index, uint32_t extent);
qd_value qd_share_for(qd_flattener *f, qd_value value, const qd_class_instance *piece);

/* restrictions.c */

const char *qd_class_word(const qd_class *definition);
void qd_check_class(qd_flattener *f, const qd_element *element);
void qd_check_base(qd_flattener *f, const qd_scope *scope, const qd_element *extends,
                   const qd_scope *base);
void qd_check_component(qd_flattener *f, const qd_class_instance *instance);

/* subtypes.c */

/* A declaration or a constraining clause. */
typedef struct qd_declared_type {
    qd_element *element;
    qd_scope *scope;
    qd_class_instance *defined; /* the class that it defines, if that has an instance */
} qd_declared_type;

/* `given` must be a subtype of `wanted`; or else the inner component, of `outer`. */
typedef struct qd_obligation {
    const char *name;
    qd_declared_type given, wanted;
    const qd_class_instance *outer;
} qd_obligation;

/* Meets the obligations that have been noted since it last did. */
void qd_check_subtypes(qd_flattener *f);

/* lookup.c */

/* The meaning of a name's first part, or NULL. */
qd_class_instance *qd_look_up(qd_flattener *f, qd_scope *scope, const qd_syntax *name);
/* What an outer element stands for. Looking a name up gives that in its place. */
qd_class_instance *qd_inner_for(qd_flattener *f, const qd_class_instance *outer);
/* The meaning of a further part. Refuses one that is protected. */
qd_class_instance *qd_look_into(qd_flattener *f, qd_class_instance *owner, qd_identifier *part);
bool qd_is_protected(const qd_class_instance *member);
void qd_need_public(qd_flattener *f, const qd_class_instance *member, qd_place place);
/* The component of the model that an expression names, whatever its subscripts; or NULL. */
qd_class_instance *qd_variable_named(qd_flattener *f, const qd_syntax *syntax);
/* The package that this one is only another name for; or itself. */
qd_class_instance *qd_renamed_by(qd_flattener *f, qd_class_instance *instance);
/* A function may be found through a component, if it is called. No other class may. */
qd_class_instance *qd_find_called(qd_flattener *f, qd_scope *scope, const qd_syntax *name);
qd_class_instance *qd_find_class(qd_flattener *f, qd_scope *scope, const qd_syntax *name);
_Noreturn void qd_refuse_unknown(qd_flattener *f, qd_scope *scope, const qd_identifier *part);
_Noreturn void qd_refuse_member(qd_flattener *f, const qd_class_instance *owner, const char *name,
                                qd_place place);

/* declare.c */

/* Finds its dimensions and gives it scalars, if that has not been done. */
void qd_size(qd_flattener *f, qd_class_instance *instance);
void qd_size_all(qd_flattener *f, qd_class_instance *instance);
/* For an instance that is not the same in all elements of the arrays around it. */
_Noreturn void qd_handle_unlike(qd_flattener *f, const qd_class_instance *instance);
/* The number of elements that a dimension stands for, here and now. */
double qd_extent_value(qd_flattener *f, const qd_syntax *syntax);

/* publish.c: lists the declared variables, once nothing more will be learnt about them. */
void qd_publish(qd_flattener *f);

/* bind.c */

/* Sets the attributes of a primitive's scalars and the binding of a parameter, if not yet done. */
void qd_bind(qd_flattener *f, qd_class_instance *instance);
/* Also adds the bindings of variables to the equations, and the checks of min and max. */
void qd_bind_all(qd_flattener *f, qd_class_instance *instance);
/* False for a parameter that nothing gives one. */
bool qd_has_value(const qd_scalar *about, const qd_class_instance *owner);
/* The value that a modifier gives to `instance`, within one element of the modifier's scope. */
qd_value qd_applied_value(qd_flattener *f, const qd_class_instance *instance,
                          const qd_applied *applied, uint32_t element);
/* What a modifier gives to one element. */
qd_value qd_applied_element(qd_flattener *f, qd_class_instance *instance, const qd_applied *applied,
                            uint32_t element);
/* What its binding gives to one element. */
qd_value qd_bound_element(qd_flattener *f, qd_class_instance *instance, uint32_t element);
const qd_applied *qd_attribute(qd_flattener *f, const qd_class_instance *instance,
                               const char *name);
/* The rank of a primitive's start or nominal among those of its aliases. */
qd_priority qd_priority_of(qd_flattener *f, const qd_class_instance *instance,
                           const char *attribute);
/* Which element of the scope's instance holds this element of `instance`. QD_NONE if any may, as a
 * class that is defined in an array of components is one for all of them. */
uint32_t qd_element_in(const qd_scope *scope, const qd_class_instance *instance, uint32_t element);

#endif
