#include "flatten/foreign.h"

#include "flatten/unit.h"
#include "functions/external_run.h"

#include <assert.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

qd_foreign *qd_foreign_of(qd_flattener *f) {
    if (!f->foreign)
        f->foreign = QD_MAKE(&f->reader, qd_foreign);
    return f->foreign;
}

void qd_note_foreign_data(qd_flattener *f, const void *bytes, size_t size) {
    qd_foreign *it = qd_foreign_of(f);
    it->hash = XXH3_64bits_withSeed(bytes, size, it->hash);
}

void qd_free_foreign(qd_flattener *f) {
    qd_foreign *it = f->foreign;
    if (!it)
        return;
    for (size_t i = 0; i < it->early_code.count; i++) {
        qd_external_run_free(it->early_code.items[i]->run);
        qd_externals_free(&it->early_code.items[i]->externals);
    }
    qd_map_clear(&it->sources);
    qd_map_clear(&it->early_index);
    qd_map_clear(&it->early_results);
    qd_map_clear(&it->deferred_callees);
    qd_map_clear(&it->changed_names);
    qd_map_clear(&it->table_files);
    free(it->early_code.items);
    free(it->tables.items);
}

static qd_class_instance *own_class(qd_flattener *f, qd_scope *scope, const char *name) {
    qd_class_instance *found = qd_member(f, scope, qd_keep_name(&f->reader, name, strlen(name)));
    assert(found);
    qd_open(f, found);
    return found;
}

typedef qd_value invoker(qd_flattener *f, qd_value arguments, uint32_t wanted, qd_place place);

/* The function declares its inputs first, and then its outputs. */
static qd_value call(qd_flattener *f, invoker *invoke, qd_class_instance *function,
                     const qd_value *arguments, uint32_t count) {
    qd_value given = qd_function_value(f, function);
    memcpy(given.items->at, arguments, count * sizeof *arguments);
    uint32_t wanted = 0;
    for (uint32_t i = count; i < function->component_count; i++)
        wanted += function->components[i]->prefixes.causality == QD_OUTPUT;
    qd_value variables = invoke(f, given, wanted, f->place), outputs = qd_new_vector(f, wanted);
    memcpy(outputs.items->at, variables.items->at + count, wanted * sizeof(qd_value));
    return outputs;
}

static qd_class_instance *own_function(qd_flattener *f, const char *package, const char *name) {
    return own_class(f, own_class(f, f->top->enclosing, package)->scope, name);
}

qd_value qd_call_own(qd_flattener *f, const char *package, const char *name,
                     const qd_value *arguments, uint32_t count) {
    return call(f, qd_invoke, own_function(f, package, name), arguments, count);
}

qd_value qd_inline_own(qd_flattener *f, const char *package, const char *name,
                       const qd_value *arguments, uint32_t count) {
    return call(f, qd_inline, own_function(f, package, name), arguments, count);
}
