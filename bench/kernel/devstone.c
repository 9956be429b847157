/* DEVStone: `depth` coupled models, each holding the next and `width` - 1 atomics, or for HOmod a
 * triangle of them. An atomic answers its input at once. */
#include "workloads.h"

#include <string.h>

static void wake(void *state, qd_context *context, double elapsed, qd_bag bag) {
    (void)state, (void)elapsed, (void)bag;
    qd_hold(context, 0);
}

static void answer(const void *state, qd_context *context) {
    QD_SEND(context, 0, *(const int *)state);
}

static const qd_port inputs[] = {QD_PORT("in", int), QD_PORT("in2", int), {0}};
static const qd_port outputs[] = {QD_PORT("out", int), QD_PORT("out2", int), {0}};

static qd_id add_atomics(qd_model *model, qd_id parent, const char *name, uint32_t count) {
    const qd_atomic_type type = {.state_size = sizeof(int),
                                 .inputs = QD_PORTS(QD_PORT("in", int)),
                                 .outputs = QD_PORTS(QD_PORT("out", int)),
                                 .output = answer,
                                 .external = wake};
    return count > 0 ? qd_add_atomics(model, parent, name, &type, NULL, count) : (qd_id){0};
}

static void fill_line(qd_model *model, qd_id level, qd_id inner, const char *shape,
                      uint32_t count) {
    bool is_ho = strcmp(shape, "HO") == 0, is_chained = strcmp(shape, "LI") != 0;
    qd_id first = add_atomics(model, level, "atomic", count);
    if (is_ho)
        qd_couple(model, level, "in", inner, "in2");
    for (uint32_t i = 0; i < count; i++) {
        qd_id atomic = qd_element(model, first, i);
        qd_couple(model, level, is_ho ? "in2" : "in", atomic, "in");
        if (is_chained && i + 1 < count)
            qd_couple(model, atomic, "out", qd_element(model, first, i + 1), "in");
        if (is_ho)
            qd_couple(model, atomic, "out", level, "out2");
    }
}

/* The top row feeds the inner model. Each atomic of the second feeds all of the top one, and each
 * further row is one shorter and feeds the atomics above it. */
static void fill_triangle(qd_model *model, qd_id level, qd_id inner, uint32_t count) {
    qd_id top = add_atomics(model, level, "top", count);
    qd_id above = add_atomics(model, level, "row0", count);
    for (uint32_t i = 0; i < count; i++) {
        qd_couple(model, level, "in2", qd_element(model, top, i), "in");
        qd_couple(model, qd_element(model, top, i), "out", inner, "in2");
        for (uint32_t k = 0; k < count; k++)
            qd_couple(model, qd_element(model, above, k), "out", qd_element(model, top, i), "in");
    }
    for (uint32_t length = count; length > 0; length--) {
        qd_couple(model, level, "in2", above, "in");
        char name[32];
        (void)snprintf(name, sizeof name, "row%u", count - length + 1);
        qd_id row = add_atomics(model, level, name, length - 1);
        for (uint32_t i = 0; i + 1 < length; i++)
            qd_couple(model, qd_element(model, row, i), "out", qd_element(model, above, i + 1),
                      "in");
        above = row;
    }
}

void build_devstone(qd_model *model, const char *shape, uint32_t width, uint32_t depth) {
    bool is_triangle = strcmp(shape, "HOmod") == 0;
    if (!is_triangle && strcmp(shape, "LI") != 0 && strcmp(shape, "HI") != 0 &&
        strcmp(shape, "HO") != 0)
        qd_model_fail(model, QD_REFUSED, "the shape must be LI, HI, HO or HOmod, not %s", shape);
    qd_set_ports(model, inputs, NULL);
    qd_id level = qd_add_coupled(model, QD_ROOT, "level", inputs, outputs);
    qd_couple(model, QD_ROOT, "in", level, "in");
    qd_couple(model, QD_ROOT, "in", level, "in2");
    for (; depth > 1 && level.generation != 0; depth--) {
        qd_id inner = qd_add_coupled(model, level, "level", inputs, outputs);
        qd_couple(model, level, "in", inner, "in");
        qd_couple(model, inner, "out", level, "out");
        if (is_triangle)
            fill_triangle(model, level, inner, width - 1);
        else
            fill_line(model, level, inner, shape, width - 1);
        level = inner;
    }
    qd_id atomic = add_atomics(model, level, "atomic", 1);
    qd_couple(model, level, "in", atomic, "in");
    qd_couple(model, atomic, "out", level, "out");
}
