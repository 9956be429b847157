#include "support/sample.h"
#include "support/scratch.h"
#include "support/simulate.h"
#include "system/selection.h"
#include "system/system.h"

#include <criterion/criterion.h>
#include <qdevs/writer.h>
#include <stdio.h>
#include <string.h>

TestSuite(selection, .init = enter_scratch, .fini = leave_scratch);

static qd_error error;

/* The names of the columns, each followed by a space. */
static const char *selected(const qd_variable *variables, size_t count, const char *list) {
    static char names[512];
    qd_arena arena = {0};
    qd_layout layout = {0};
    cr_assert_eq(qd_select(variables, count, list, &arena, &layout, &error), QD_OK, "%s",
                 error.message);
    char *next = names;
    for (const qd_selection *it = layout.selections;
         it < layout.selections + layout.selection_count; it++)
        for (uint32_t k = 0; k < it->count; k++) {
            next += qd_element_name(it->variable, qd_selected_element(it, k), next, 32);
            *next++ = ' ';
        }
    *next = '\0';
    qd_arena_free(&arena);
    return names;
}

Test(selection, leaves_out_what_components_protect_unless_it_is_named) {
    qd_system *system = read_model("model m\n"
                                   "  record Pair Real a; end Pair;\n"
                                   "  model Base Real inherited = time; end Base;\n"
                                   "  model Part Real open = time;\n"
                                   "  protected Real secret = time; Base base; extends Base;\n"
                                   "  end Part;\n"
                                   "  Part p[1];\n"
                                   "protected Real own = time; Pair pair(a = time); Base helper;\n"
                                   "end m;");
    const qd_variable *variables = system->variables;
    size_t count = system->variable_count;
    cr_assert_str_eq(selected(variables, count, NULL), "p[1].open own pair.a ");
    cr_assert_str_eq(selected(variables, count, "*,p[1].secret"),
                     "p[1].open own pair.a p[1].secret ");
    cr_assert_str_eq(selected(variables, count, "*.inherited"),
                     "p[1].base.inherited p[1].inherited helper.inherited ");
    cr_assert_str_eq(selected(variables, count, "**"),
                     "p[1].open p[1].secret p[1].base.inherited p[1].inherited own pair.a "
                     "helper.inherited ");
    qd_system_free(system);
}

static const qd_variable elementwise[] = {
    {"a[1].x", "", "", QD_REAL, QD_CONTINUOUS, .size = 1},
    {"a[1].v", "", "", QD_REAL, QD_CONTINUOUS, .rank = 1, .extents = {2}, .subscript_at = {6},
     .size = 2},
    {"a[2].x", "", "", QD_REAL, QD_CONTINUOUS, .size = 1},
    {"b[1,2].k", "", "", QD_REAL, QD_PARAMETER, .size = 1},
    {"'c[1]'", "", "", QD_REAL, QD_CONTINUOUS, .size = 1},
};

Test(selection, takes_variables_whose_own_names_have_subscripts) {
    size_t count = QD_COUNT(elementwise);
    cr_assert_str_eq(selected(elementwise, count, "a[2].x,b[1,2].k,a[1].v[2]"),
                     "a[2].x b[1,2].k a[1].v[2] ");
    cr_assert_str_eq(selected(elementwise, count, "a[*].x"), "a[1].x a[2].x ");
    cr_assert_str_eq(selected(elementwise, count, "a.x,b.k"), "a[1].x a[2].x b[1,2].k ");
    cr_assert_str_eq(selected(elementwise, count, "a.*"), "a[1].x a[1].v[1] a[1].v[2] a[2].x ");
    qd_arena arena = {0};
    cr_assert_eq(qd_select(elementwise, count, "'c'", &arena, &(qd_layout){0}, &error), QD_REFUSED);
    qd_system system = {.variables = elementwise, .variable_count = (uint32_t)count};
    qd_index_names(&system, &arena);
    qd_elements found;
    cr_assert(qd_find_elements(&system, "a[2].x", &found) && found.variable == 2);
    cr_assert(qd_find_elements(&system, "a[1].v[2]", &found) && found.variable == 1 &&
              found.first == 1 && found.count == 1);
    cr_assert_not(qd_find_elements(&system, "a[3].x", &found));
    qd_arena_free(&arena);
}

Test(selection, reads_such_names_back_from_a_result) {
    qd_arena arena = {0};
    qd_settings settings = settings_for("qss3", 1e-6, 1, NULL);
    qd_layout layout = {.model = "m", .settings = &settings, .row_count = 1};
    cr_assert_eq(qd_select(elementwise, 4, "*,b.k", &arena, &layout, &error), QD_OK);
    qd_writer *writer = qd_writer_new("a.h5", NULL, &error);
    const qd_recorder *to = qd_writer_recorder(writer);
    cr_assert(to->begin(to->self, &layout, &error) == QD_OK &&
              to->row(to->self, 0, (double[]){1, 2, 3, 4, 5}, &error) == QD_OK &&
              to->end(to->self, &(qd_summary){.complete = true}, &error) == QD_OK);
    qd_writer_free(writer);
    qd_arena_free(&arena);

    qd_result *result = open_result("a.h5");
    double value = 0;
    cr_assert(qd_result_read(result, "a[2].x", &value, &error) == QD_OK && value == 4);
    cr_assert(qd_result_read(result, "a[1].v[2]", &value, &error) == QD_OK && value == 3);
    writer = qd_writer_new("a.csv", NULL, &error);
    cr_assert_eq(qd_result_replay(result, &(qd_replay){.record = "b[1,2].k,a.x"},
                                  qd_writer_recorder(writer), &error),
                 QD_OK);
    cr_assert_str_eq(text_of("a.csv"), "time,\"b[1,2].k\",a[1].x,a[2].x\n0,5,1,4\n");
    qd_writer_free(writer);
    qd_result_close(result);
}
