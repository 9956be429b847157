/* An enumeration's values are Integers that remember their type. */
#include "flatten/flattener.h"

uint16_t qd_enumeration_number(qd_flattener *f, qd_class *definition, const char *name) {
    if (definition->enumeration)
        return definition->enumeration;
    size_t length = 0;
    for (const qd_element *literal = definition->components.first; literal; literal = literal->next)
        length += strlen(literal->name) + 1;
    char *literals = qd_allocate(&f->reader, &f->scratch, length + 1, 1), *end = literals;
    for (const qd_element *literal = definition->components.first; literal; literal = literal->next)
        end = stpcpy(stpcpy(end, QD_NAME_MARK), literal->name);

    qd_enumeration type = {name, qd_keep_name(&f->reader, literals, length),
                           definition->components.count};
    size_t index = 0;
    while (index < f->enumerations.count && f->enumerations.items[index].literals != type.literals)
        index++;
    if (index == QD_MAX_ENUMERATIONS)
        qd_refuse(f, "the model exceeds the limit of %d enumerations", QD_MAX_ENUMERATIONS);
    if (index == f->enumerations.count)
        QD_APPEND(f, &f->enumerations, type);
    return definition->enumeration = (uint16_t)(index + 1);
}

const qd_enumeration *qd_enumeration_at(qd_flattener *f, uint16_t number) {
    if (number == QD_EXTERNAL_OBJECT)
        qd_refuse(f, "an external object can only be passed to a function");
    return &f->enumerations.items[number - 1];
}

void qd_need_same_enumeration(qd_flattener *f, qd_value a, qd_value b) {
    if ((a.enumeration == QD_EXTERNAL_OBJECT) != (b.enumeration == QD_EXTERNAL_OBJECT))
        qd_refuse(f, "an external object is no number");
    if (a.enumeration && b.enumeration && a.enumeration != b.enumeration)
        qd_refuse(f, "'%s' and '%s' are different enumerations",
                  qd_enumeration_at(f, a.enumeration)->name,
                  qd_enumeration_at(f, b.enumeration)->name);
}
