/* Runs the equation and algorithm sections of every instance. */
#include "flatten/clocks.h"

typedef enum use {
    NOT_ASSIGNED,
    IN_WHEN,
    INITIALLY,
    PLAINLY,
    IN_WHEN_AT_HAND, /* of the algorithm that is about to be run */
    READ_PLAINLY,
    EQUATED, /* on the left of an equation */
} use;

static void mark(qd_flattener *f, qd_class_instance *instance, use kind) {
    instance->assigned_in_when |= kind == IN_WHEN;
    instance->assigned_initially |= kind == INITIALLY;
    instance->is_equated |= kind == EQUATED;
    instance->in_own_algorithm |=
        (kind == PLAINLY || kind == IN_WHEN_AT_HAND) && instance->parent == f->at.scope->instance;
    if (kind == READ_PLAINLY)
        instance->reader = f->at.section;
    if (kind == IN_WHEN_AT_HAND && instance->reader == f->at.section)
        instance->shadower = f->at.section;
    if (kind == PLAINLY)
        instance->algorithm = f->at.section;
    for (uint32_t i = 0; i < instance->component_count; i++)
        mark(f, instance->components[i], kind);
}

/* Whatever the subscripts, and so in every piece of an array that is split. */
static void mark_named(qd_flattener *f, qd_class_instance *instance, const qd_identifier *rest,
                       use kind) {
    if (!instance || !instance->in_model)
        return;
    if (!rest) {
        mark(f, instance, kind);
    } else if (instance->shape) {
        for (uint32_t i = 0; i < instance->component_count; i++)
            mark_named(f, instance->components[i], rest, kind);
    } else if (instance->scope) {
        qd_class_instance *member = qd_member(f, instance->scope, rest->name);
        mark_named(f, member && member->element->is_outer ? qd_inner_for(f, member) : member,
                   rest->next, kind);
    }
}

static void mark_target(qd_flattener *f, const qd_syntax *target, use kind) {
    if (target->kind == QD_SYNTAX_TUPLE)
        for (const qd_syntax *item = target->items; item; item = item->next)
            mark_target(f, item, kind);
    if (target->kind == QD_SYNTAX_NAME)
        mark_named(f, qd_look_up(f, f->at.scope, target), target->parts->next, kind);
}

static void mark_names(qd_flattener *f, const qd_syntax *list, use kind) {
    for (; list; list = list->next) {
        if (list->kind == QD_SYNTAX_NAME) {
            mark_target(f, list, kind);
            for (const qd_identifier *part = list->parts; part; part = part->next)
                mark_names(f, part->subscripts, READ_PLAINLY);
        }
        mark_names(f, list->items, kind);
    }
}

/* Within a loop, every statement comes before some when. */
static void mark_plain_reads(qd_flattener *f, const qd_clause *clause) {
    if (clause->kind == QD_CLAUSE_WHEN)
        return;
    mark_names(f, clause->left, READ_PLAINLY);
    mark_names(f, clause->right, READ_PLAINLY);
    for (const qd_clause *inner = clause->body; inner; inner = inner->next)
        mark_plain_reads(f, inner);
    for (const qd_clause *inner = clause->otherwise; inner; inner = inner->next)
        mark_plain_reads(f, inner);
}

/* From within, a connection may give a value to an output. */
static void mark_own_connector(qd_flattener *f, const qd_syntax *name) {
    if (!name->parts->next)
        mark_target(f, name, EQUATED);
}

/* Marks what is assigned outside whens as `outside`, and within them as `inside`. */
static void survey(qd_flattener *f, const qd_clause *clause, use outside, use inside) {
    if (clause->kind <= QD_CLAUSE_ASSIGN && outside != NOT_ASSIGNED)
        mark_target(f, clause->left, outside);
    if (clause->kind == QD_CLAUSE_EQUATION && !f->at.is_initial)
        mark_names(f, clause->left, EQUATED);
    if (clause->kind == QD_CLAUSE_CONNECT) {
        mark_own_connector(f, clause->left);
        mark_own_connector(f, clause->right);
    }
    use kind = clause->kind == QD_CLAUSE_WHEN ? inside : outside;
    for (const qd_clause *inner = clause->body; inner; inner = inner->next)
        survey(f, inner, kind, inside);
    for (const qd_clause *inner = clause->otherwise; inner; inner = inner->next)
        survey(f, inner, kind, inside);
}

static void survey_algorithm(qd_flattener *f, const qd_clause *clauses) {
    for (; clauses; clauses = clauses->next) {
        mark_plain_reads(f, clauses);
        survey(f, clauses, PLAINLY, IN_WHEN_AT_HAND);
    }
}

static void survey_section(qd_flattener *f, const qd_section *section) {
    bool initializes = section->is_initial && section->is_algorithm;
    bool is_initial = f->at.is_initial;
    f->at.is_initial = section->is_initial;
    for (const qd_clause *clause = section->clauses; clause; clause = clause->next)
        survey(f, clause, initializes ? INITIALLY : NOT_ASSIGNED, IN_WHEN);
    f->at.is_initial = is_initial;
}

static void run_section(qd_flattener *f, const qd_section *section) {
    if (f->pass != QD_EQUATING && (section->is_algorithm || section->is_initial))
        return;
    qd_interpreter_state before = qd_visit(f, f->at.scope, f->at.element);
    qd_exits exits = qd_no_exits();
    f->at.is_initial = section->is_initial;
    if (section->is_algorithm) {
        f->last_effect_in_section = QD_NONE;
        f->at.exits = &exits;
        f->at.section = f->section_count++;
        f->at.is_direct = f->at.no_event = section->is_initial;
        if (!section->is_initial)
            survey_algorithm(f, section->clauses);
    }
    qd_run_clauses(f, section->clauses);
    qd_note_algorithm(f);
    qd_finish_algorithm(f);
    f->at = before;
}

static void visit_all(qd_flattener *f, qd_class_instance *instance, bool each_element,
                      void (*visit)(qd_flattener *, const qd_section *)) {
    if (!qd_exists(instance) || instance->is_primitive || instance->stage < QD_SIZED)
        return;
    for (uint32_t i = 0; i < instance->component_count; i++)
        visit_all(f, instance->components[i], each_element, visit);
    for (uint32_t element = 0; element < (each_element ? instance->count : 1); element++) {
        f->at.element = element;
        qd_run_scope(f, instance->scope, visit);
    }
}

void qd_survey_sections(qd_flattener *f, qd_class_instance *instance) {
    visit_all(f, instance, false, survey_section);
}

void qd_run_sections(qd_flattener *f, qd_pass pass) {
    f->pass = pass;
    visit_all(f, f->model, true, run_section);
}
