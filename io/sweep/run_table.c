#include "sweep/run_table.h"

#include "h5/layout.h"
#include "h5/play.h"
#include "sweep/ensemble.h"
#include "system/selection.h"
#include "system/system.h"

#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_VALUES = 1 << 20
};

static hid_t open_dataset(qd_run_table *self, const char *name) {
    if (!QD_RESERVE(&self->datasets, self->datasets.count + 1)) {
        self->arena.exhausted = true;
        return H5I_INVALID_HID;
    }
    return self->datasets.items[self->datasets.count++] =
               H5Dopen2(self->result->file, name, H5P_DEFAULT);
}

static void add_column(qd_run_table *self, const char *heading, hid_t dataset, uint32_t position) {
    if (!heading || !QD_PUSH(&self->columns, (qd_run_column){dataset, position, heading}))
        self->arena.exhausted = true;
}

static void add_scalars(qd_run_table *self, const char *names) {
    char *rest = qd_arena_text(&self->arena, names, strlen(names));
    for (const char *name; rest && (name = strtok_r(rest, " ", &rest));)
        add_column(self, qd_h5_variable_name(name, &self->arena), open_dataset(self, name), 0);
}

static void add_last_values(qd_run_table *self, const qd_selection *wanted) {
    const qd_result *result = self->result;
    size_t index = (size_t)(wanted->variable - result->variables);
    char name[PATH_MAX];
    (void)snprintf(name, sizeof name, "%s" QD_H5_LAST, result->dataset_names[index]);
    hid_t dataset = open_dataset(self, name);
    for (uint32_t i = 0; i < wanted->count; i++) {
        uint32_t element = qd_selected_element(wanted, i);
        qd_element_name(wanted->variable, element, name, sizeof name);
        add_column(self, qd_arena_text(&self->arena, name, strlen(name)), dataset,
                   qd_selected_position(&result->contents.layout.selections[index], element));
    }
}

/* Of the columns from `first` on, which are those of `layout`. */
static void put_in_order(qd_run_table *self, size_t first, const qd_layout *layout,
                         const char *record) {
    if (self->arena.exhausted)
        return;
    qd_run_column *last = self->columns.items + first;
    const uint32_t *order = qd_order_columns(layout, record, &self->arena);
    const qd_run_column *given =
        qd_arena_copy(&self->arena, last, layout->column_count, sizeof *last);
    for (size_t i = 0; order && given && i < layout->column_count; i++)
        last[i] = given[order[i]];
}

qd_status qd_run_table_open(qd_run_table *table, const qd_result *result, const char *record,
                            size_t most_values, qd_error *error) {
    *table = (qd_run_table){.result = result};
    if (!result->contents.is_sweep)
        return qd_fail(error, QD_REFUSED, "%s is not a sweep", result->contents.path);
    qd_h5_silence();
    qd_layout layout;
    QD_TRY(qd_result_select(result, record, &table->arena, &layout, error));
    QD_TRY(qd_check_runs(result, error));
    add_scalars(table, "run");
    add_scalars(table, qd_h5_get_text(result->file, "varied", &table->arena));
    if (table->columns.count < 2 && !table->arena.exhausted)
        return qd_result_damaged(result, "what it varies", error);
    table->seed_column = table->columns.count - 1;
    add_scalars(table, "run-status run-end");
    if (H5Lexists(result->file, "run-misfit", H5P_DEFAULT) > 0)
        add_scalars(table, "run-misfit");
    size_t first = table->first_value_column = table->columns.count;
    for (size_t i = 0; i < layout.selection_count; i++)
        add_last_values(table, &layout.selections[i]);
    put_in_order(table, first, &layout, record ? record : result->settings.record);
    if (table->columns.count - first > most_values)
        table->columns.count = first + most_values;
    return table->arena.exhausted ? qd_out_of_memory(error) : QD_OK;
}

qd_status qd_run_table_scan(qd_run_table *table, qd_run_visitor *visit, void *context,
                            qd_error *error) {
    size_t width = table->columns.count, block = 1 + BLOCK_VALUES / (width + 1);
    uint64_t total = table->result->contents.run_count;
    double *values = QD_NEW(&table->arena, double, block *width);
    double *row = QD_NEW(&table->arena, double, width);
    if (table->arena.exhausted)
        return qd_out_of_memory(error);
    for (uint64_t first = 0; first < total; first += block) {
        size_t count = total - first < block ? total - first : block;
        for (size_t i = 0; i < width; i++) {
            qd_run_column from = table->columns.items[i];
            if (!qd_h5_read_column(from.dataset, from.position, first, count, values + i * block))
                return qd_result_damaged(table->result, "its runs", error);
        }
        for (size_t run = 0; run < count; run++) {
            for (size_t i = 0; i < width; i++)
                row[i] = values[i * block + run];
            if (!visit(context, row))
                return QD_OK;
        }
    }
    return QD_OK;
}

void qd_run_table_close(qd_run_table *table) {
    for (size_t i = 0; i < table->datasets.count; i++)
        H5Dclose(table->datasets.items[i]);
    free(table->datasets.items);
    free(table->columns.items);
    qd_arena_free(&table->arena);
}
