/* String variables that equations, algorithms or whens give.
 *
 * A run has only numbers. So such a variable is an Integer that picks one of the forms which the
 * model ever gives it, or 0 for its start value, and a Real for each value that a form shows. The
 * forms are lessons, as a string may be read before the text that gives it. */
#include "flatten/lessons.h"

enum {
    MOST_WORDINGS = 1000, /* each is a branch of a formula */
    MOST_REVISIONS = 12,  /* one for each string in a chain that is written back to front */
};

/* Where a statement stands. */
typedef struct site {
    bool is_set;
    uint32_t section;
    size_t branch;
} site;

/* One element. A *stretch* begins with an assignment, and covers the statements that it is sure to
 * precede. There the string can only have the forms that the stretch has given it so far. */
struct qd_string_variable {
    qd_class_instance *owner;
    uint32_t primitive;   /* the owner's index */
    qd_lesson *lesson;    /* NULL until it is used */
    uint32_t sole_form;   /* as the lesson had it then */
    uint32_t first, size; /* of its scalars; none until it has a form */
    uint32_t form;        /* that the latest statement gives it, or 0 for one of several */
    site latest, opening;
    size_t stretch;
    bool is_read, is_given, is_initialized;
    bool is_defined; /* for all the time */
};
typedef struct qd_string_variable string;

/* All that a text may say, if it shows no numbers; else there are none. */
typedef struct wordings {
    const char **texts;
    uint32_t count;
    qd_value index; /* of the one that holds, from 0 */
} wordings;

static qd_value whole(uint32_t number) {
    return qd_varying(qd_known(QD_INTEGER, number));
}

static qd_value as_number(qd_flattener *f, qd_value value) {
    return value.type == QD_BOOLEAN ? qd_choose(f, value, whole(1), whole(0))
                                    : qd_enumerated(value, 0);
}

/* How many names each field picks from. Returns their product, or 0. */
static uint32_t count_names(const char *text, uint32_t *counts) {
    uint32_t product = 1;
    for (; (text = strchr(text, *QD_FIELD_MARK)); text++, product *= *counts++) {
        while (*++text != *QD_FIELD_MARK)
            *counts += *text == *QD_NAME_MARK;
        if (*counts == 0 || (uint64_t)product * *counts > MOST_WORDINGS)
            return 0;
    }
    return product;
}

static wordings wordings_of(qd_flattener *f, qd_value text) {
    qd_message_parts parts = qd_parts_of(f, text.text);
    uint32_t counts[QD_MAX_FIELDS] = {0};
    wordings all = {.count = count_names(parts.text, counts), .index = whole(0)};
    all.texts = qd_allocate(&f->reader, &f->scratch, all.count, sizeof *all.texts);
    for (uint32_t i = 0; i < all.count; i++) {
        double picks[QD_MAX_FIELDS] = {0};
        for (uint32_t k = parts.count, rest = i; k-- > 0 && counts[k] > 0; rest /= counts[k])
            picks[k] = rest % counts[k];
        char *filled = qd_allocate(&f->reader, &f->scratch, parts.capacity, 1);
        qd_fill_message(parts.text, picks, filled, parts.capacity);
        all.texts[i] = filled;
    }
    for (uint32_t k = 0; k < parts.count && all.count > 0; k++)
        all.index = qd_calculate2(f, QD_OP_ADD,
                                  qd_calculate2(f, QD_OP_MULTIPLY, all.index, whole(counts[k])),
                                  as_number(f, parts.values[k]));
    return all;
}

static qd_value text_of(qd_flattener *f, wordings all) {
    const char *field = QD_FIELD_MARK "=0";
    for (uint32_t i = 0; i < all.count; i++)
        field = QD_SAY(f, "%s" QD_NAME_MARK "%s", field, all.texts[i]);
    return qd_text_value(qd_text_showing(f, QD_SAY(f, "%s" QD_FIELD_MARK, field), &all.index));
}

/* Adds to a choice among the wordings before this one. */
static qd_value or_for_wording(qd_flattener *f, qd_value choice, wordings all, uint32_t index,
                               uint32_t number) {
    if (index == 0)
        return whole(number);
    qd_value holds = qd_calculate2(f, QD_OP_EQUAL, all.index, whole(index));
    return qd_lighten(f, qd_choose(f, holds, whole(number), choice));
}

static bool changes(qd_flattener *f, qd_value text) {
    qd_message_parts parts = qd_parts_of(f, text.text);
    for (uint32_t i = 0; i < parts.count; i++)
        if (parts.values[i].variability > QD_PARAMETER)
            return true;
    return false;
}

/* False if either shows numbers. */
static bool list_both(qd_flattener *f, qd_value a, qd_value b, wordings *each, wordings *both) {
    each[0] = wordings_of(f, a);
    each[1] = wordings_of(f, b);
    both->count = each[0].count + each[1].count;
    both->texts = qd_allocate(&f->reader, &f->scratch, both->count, sizeof *both->texts);
    for (uint32_t i = 0; i < both->count; i++)
        both->texts[i] = i < each[0].count ? each[0].texts[i] : each[1].texts[i - each[0].count];
    return each[0].count > 0 && each[1].count > 0;
}

qd_value qd_choose_text(qd_flattener *f, qd_value condition, qd_value then, qd_value otherwise) {
    wordings each[2], both;
    if (condition.variability <= QD_PARAMETER || !(changes(f, then) || changes(f, otherwise)) ||
        !list_both(f, then, otherwise, each, &both))
        return qd_choose_string(f, condition, then, otherwise);
    both.index = qd_choose(f, condition, each[0].index,
                           qd_calculate2(f, QD_OP_ADD, each[1].index, whole(each[0].count)));
    return text_of(f, both);
}

qd_value qd_merge_texts(qd_flattener *f, qd_value condition, qd_value then, qd_value otherwise) {
    wordings each[2], both;
    bool is_undecided = then.is_partial || otherwise.is_partial;
    if (!is_undecided &&
        (qd_is_identical(then, otherwise) || list_both(f, then, otherwise, each, &both) ||
         qd_settle(f, condition).kind == QD_KNOWN))
        return qd_choose(f, condition, then, otherwise);
    then.is_partial = true;
    return then;
}

qd_value qd_need_decided(qd_flattener *f, qd_value value) {
    if (value.kind == QD_TEXT && value.is_partial)
        qd_unsupported(f, f->place, "using a string whose numbers and wording both change");
    for (uint32_t i = 0; qd_has_items(value) && i < value.items->count; i++)
        qd_need_decided(f, value.items->at[i]);
    return value;
}

/* How many of `both` come before it in the alphabet. */
static qd_value rank_of(qd_flattener *f, wordings own, wordings both) {
    qd_value rank = {0};
    for (uint32_t i = 0; i < own.count; i++) {
        uint32_t before = 0;
        for (uint32_t k = 0; k < both.count; k++)
            before += strcmp(both.texts[k], own.texts[i]) < 0;
        rank = or_for_wording(f, rank, own, i, before);
    }
    return rank;
}

qd_value qd_compare_texts(qd_flattener *f, qd_operator joint, qd_value a, qd_value b) {
    wordings each[2], both;
    if ((changes(f, a) || changes(f, b)) && list_both(f, a, b, each, &both)) {
        a = rank_of(f, each[0], both);
        b = rank_of(f, each[1], both);
    }
    return qd_operate(f, joint, false, a, b);
}

bool qd_is_changing_string(qd_flattener *f, const qd_class_instance *instance) {
    return instance->is_text && instance->in_model &&
           instance->prefixes.variability > QD_PARAMETER && !qd_prevailing(f, instance->modifiers);
}

void qd_add_strings(qd_flattener *f, qd_class_instance *instance) {
    instance->first = (uint32_t)f->strings.count;
    for (uint32_t i = 0; i < instance->count; i++)
        QD_APPEND(f, &f->strings,
                  (string){.owner = instance, .primitive = (uint32_t)f->primitives.count});
    QD_APPEND(f, &f->primitives, instance);
}

static string *string_at(qd_flattener *f, qd_value address) {
    string *it = &f->strings.items[address.scalar];
    f->irregularities++;
    f->reach = 0;
    if (!it->lesson) {
        it->lesson = qd_lesson_for(
            f, QD_SAY(f, "%s %u", qd_full_name(f, it->owner), address.scalar - it->owner->first));
        it->sole_form = it->lesson->sole_form;
    }
    return it;
}

/* Too few for a form that is learnt later, but that makes the attempt void. */
static qd_value scalars_of(qd_flattener *f, string *it) {
    if (it->size == 0) {
        qd_scalar scalar = {it->primitive, QD_INTEGER, QD_DISCRETE, .start = QD_NO_FORMULA};
        it->first = qd_add_scalars(f, scalar, 1);
        scalar.type = QD_REAL;
        scalar.variability = QD_CONTINUOUS;
        qd_add_scalars(f, scalar, it->lesson->most_fields);
        it->size = 1 + it->lesson->most_fields;
    }
    qd_value addresses = qd_new_vector(f, it->size);
    for (uint32_t i = 0; i < it->size; i++)
        addresses.items->at[i] = (qd_value){.kind = QD_SCALAR, .scalar = it->first + i};
    return addresses;
}

static const char *start_of(qd_flattener *f, qd_value address) {
    qd_class_instance *owner = f->strings.items[address.scalar].owner;
    if (!qd_attribute(f, owner, "start"))
        return "";
    qd_value start = qd_bound_element(f, owner, address.scalar - owner->first);
    if (start.kind != QD_TEXT)
        qd_refuse(f, "the start value of '%s' must be a string", qd_full_name(f, owner));
    return qd_known_text(f, start);
}

static site here(const qd_flattener *f) {
    return (site){f->at.is_direct || f->at.section != QD_NONE, f->at.section,
                  f->at.branch ? f->at.branch->serial : 0};
}

/* Whether a statement has surely been run when the present one is. */
static bool precedes(const qd_flattener *f, site earlier) {
    const qd_open_branch *open = f->at.branch;
    while (open && open->serial != earlier.branch)
        open = open->outer;
    return earlier.is_set && here(f).is_set && earlier.section == f->at.section &&
           (open || earlier.branch == 0);
}

/* The form that it is sure to have at this point, or 0. */
static uint32_t certain_form(const qd_flattener *f, const string *it) {
    if (precedes(f, it->latest))
        return it->form;
    bool is_being_computed = f->at.section != QD_NONE && it->owner->algorithm == f->at.section;
    return is_being_computed ? 0 : it->lesson->sole_form;
}

/* An initial algorithm that assigns it begins with its start value. */
static bool is_yet_to_be_initialized(const qd_flattener *f, const string *it) {
    return f->at.is_initial && f->at.is_direct && it->owner->assigned_initially &&
           !it->is_initialized;
}

/* By their numbers. Unless `stretch` is 0, one of its forms stands in for all that it lacks. */
static wordings forms_of(qd_flattener *f, qd_value address, size_t stretch) {
    const qd_lesson *lesson = f->strings.items[address.scalar].lesson;
    wordings all = {.count = lesson->form_count + 1};
    all.texts = qd_allocate(&f->reader, &f->scratch, all.count, sizeof *all.texts);
    all.texts[0] = start_of(f, address);
    for (const qd_text_form *form = lesson->forms; form; form = form->next)
        all.texts[0] = stretch && form->stretch == stretch ? form->text : all.texts[0];
    for (const qd_text_form *form = lesson->forms; form; form = form->next)
        all.texts[form->number] = !stretch || form->stretch == stretch ? form->text : all.texts[0];
    return all;
}

qd_value qd_read_string(qd_flattener *f, qd_value address, bool previous) {
    string *it = string_at(f, address);
    it->is_read = true;
    if (it->lesson->form_count == 0 || is_yet_to_be_initialized(f, it))
        return qd_text_value(start_of(f, address));
    uint32_t form = previous ? 0 : certain_form(f, it);
    size_t stretch = !previous && precedes(f, it->opening) ? it->stretch : 0;
    const qd_class_instance *owner = it->owner;
    const qd_items *read = (previous ? qd_previous_at : qd_read)(f, scalars_of(f, it)).items;
    qd_value values[1 + QD_MAX_FIELDS];
    for (uint32_t i = 0; i < QD_COUNT(values); i++)
        values[i] = i < read->count ? read->at[i] : whole(0);
    wordings all = forms_of(f, address, stretch);
    all.index = form ? whole(form) : values[0];
    if (all.index.kind == QD_KNOWN)
        return qd_text_value(qd_text_showing(f, all.texts[(size_t)all.index.number], values + 1));
    for (uint32_t i = 0; i < all.count; i++)
        if (strchr(all.texts[i], *QD_FIELD_MARK))
            qd_unsupported(f, f->place,
                           QD_SAY(f, "reading '%s', whose numbers and wording both change,",
                                  qd_full_name(f, owner)));
    return text_of(f, all);
}

static uint32_t number_of(qd_flattener *f, const string *it, const char *text, uint32_t fields) {
    qd_text_form *form = qd_learn_form(f, it->lesson, text, fields);
    form->stretch = it->stretch;
    return form->number;
}

/* Gives the number of its form, and then the values that this shows. */
static void encode(qd_flattener *f, const string *it, qd_value text, qd_value *values) {
    wordings all = wordings_of(f, text);
    for (uint32_t i = 0; i < all.count; i++)
        values[0] = or_for_wording(f, values[0], all, i, number_of(f, it, all.texts[i], 0));
    if (all.count > 0)
        return;
    qd_message_parts parts = qd_parts_of(f, text.text);
    values[0] = whole(number_of(f, it, parts.text, parts.count));
    for (uint32_t i = 0; i < parts.count; i++)
        values[1 + i] = as_number(f, parts.values[i]);
}

/* Within a branch, the stretch goes on: the other side still has its earlier forms. */
static void open_stretch(qd_flattener *f, string *it) {
    if (precedes(f, it->opening) && it->opening.branch != here(f).branch)
        return;
    it->opening = here(f);
    it->stretch = ++f->lessons->stretch_count;
}

static void note_form(const qd_flattener *f, string *it, qd_value number) {
    bool always =
        !f->at.is_direct && !f->at.is_initial && !f->at.is_paired && !f->at.branch && !f->at.clock;
    it->form = number.kind == QD_KNOWN ? (uint32_t)number.number : 0;
    it->lesson->sole_form = always ? it->form : 0;
    it->latest = here(f);
    it->is_given = true;
    it->is_defined |= always;
    it->is_initialized |= f->at.is_initial;
}

void qd_give_string(qd_flattener *f, qd_value address, qd_value text, bool assigns) {
    string *it = string_at(f, address);
    if (text.kind != QD_TEXT)
        qd_refuse(f, "'%s' needs a string, not %s", qd_full_name(f, it->owner),
                  qd_describe(f, text));
    if (f->at.unit)
        qd_refuse(f, "a string cannot be assigned in a loop whose course the run decides");
    if (it->lesson->revisions > MOST_REVISIONS) {
        f->lessons->are_new = false;
        qd_unsupported(f, f->place, "a string that grows from one event to the next");
    }
    qd_value values[1 + QD_MAX_FIELDS];
    for (uint32_t i = 0; i < QD_COUNT(values); i++)
        values[i] = whole(0);
    open_stretch(f, it);
    encode(f, it, text, values);
    note_form(f, it, values[0]);
    qd_value scalars = scalars_of(f, it), numbers = qd_new_like(f, scalars);
    memcpy(numbers.items->at, values, it->size * sizeof *values);
    if (assigns)
        qd_write(f, QD_ASSIGN, scalars, numbers);
    else
        qd_equate(f, qd_read(f, scalars), numbers);
}

void qd_equate_strings(qd_flattener *f, qd_value left, qd_value right) {
    bool gives_left = left.kind == QD_STRING &&
                      (right.kind != QD_STRING || !f->strings.items[left.scalar].is_defined);
    qd_give_string(f, gives_left ? left : right, qd_read(f, gives_left ? right : left), false);
}

void qd_finish_strings(qd_flattener *f) {
    for (size_t i = 0; i < f->strings.count; i++) {
        const string *it = &f->strings.items[i];
        if (it->lesson && it->lesson->sole_form != it->sole_form)
            qd_revise(f, it->lesson);
    }
    qd_start_again_if_taught(f);
    for (size_t i = 0; i < f->strings.count; i++) {
        const string *it = &f->strings.items[i];
        if (it->is_read && !it->is_given && !qd_attribute(f, it->owner, "start"))
            qd_reject(&f->reader, it->owner->element->place,
                      "nothing gives the string '%s' a value", qd_full_name(f, it->owner));
    }
}
