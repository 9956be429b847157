/* Picks the class to run, and lists those that could be. */
#include "flatten/libraries.h"

#include <ctype.h>

enum {
    MODELS_LISTED = 8
};

static qd_scope *scope_of(qd_flattener *f, qd_class_instance *instance) {
    qd_open(f, instance);
    return instance->scope;
}

size_t qd_first_part(const char *name) {
    size_t length = *name == '\'' ? strcspn(name + 1, "'") + 1 : 0;
    return length + strcspn(name + length, ".");
}

void qd_refuse_class_name(qd_flattener *f, const char *name, const char *part,
                          const qd_element *owner) {
    qd_spelling guess = qd_spelling_of(qd_keep_name(&f->reader, part, qd_first_part(part)));
    for (const qd_element *each = owner->definition->classes.first; each; each = each->next)
        qd_consider_spelling(&guess, each->name);
    bool is_built_in = qd_is_built_in(f, owner->place);
    qd_fail(f->reader.error, QD_REFUSED, "%s%.*s holds no class '%s'%s",
            is_built_in ? "the built-in " : "", (int)(part - 1 - name), name, guess.wrong,
            is_built_in ? qd_missing_library_hint(f, "Modelica") : qd_spelling_hint(&guess).text);
    longjmp(f->reader.escape, 1);
}

/* NULL if there is no such class, unless the name `is_full` and goes wrong after its first part. */
static qd_class_instance *find_by_text(qd_flattener *f, qd_scope *scope, const char *name,
                                       bool is_full) {
    const qd_class_instance *owner = NULL;
    for (const char *part = name;;) {
        size_t length = qd_first_part(part);
        qd_class_instance *found =
            scope ? qd_member(f, scope, qd_keep_name(&f->reader, part, length)) : NULL;
        found = found && found->is_class ? found : NULL;
        if (!found && owner && is_full)
            qd_refuse_class_name(f, name, part, owner->element);
        if (!found || !part[length])
            return found;
        owner = found;
        scope = scope_of(f, found);
        part += length + 1;
    }
}

static bool is_runnable(const qd_element *element) {
    return element->definition->kind == QD_CLASS_MODEL && !element->definition->is_partial;
}

/* Returns whether to go on. */
typedef bool model_step(qd_flattener *f, const qd_element *model, const char *name, void *context);

/* Reads the files of the packages as it comes to them. False if a step has ended the walk. */
static bool walk_models(qd_flattener *f, const qd_class *owner, const char *prefix,
                        model_step *step, void *context) {
    bool goes_on = true;
    qd_descend(f);
    for (qd_element *element = owner->classes.first; element && goes_on; element = element->next) {
        if (element->path)
            qd_load_element(f, element);
        if (element->definition->kind == QD_CLASS_PACKAGE)
            goes_on = walk_models(f, element->definition,
                                  QD_KEEP(f, "%s%s.", prefix, element->name), step, context);
        else if (is_runnable(element))
            goes_on = step(f, element, QD_KEEP(f, "%s%s", prefix, element->name), context);
    }
    qd_ascend(f);
    return goes_on;
}

typedef struct census {
    const char *wanted; /* the end of a name, or NULL for any model that can be run */
    const char *found, *listing;
    size_t count;
    qd_spelling guess;
} census;

static bool ends_with_name(const char *name, const char *end) {
    size_t length = strlen(name), end_length = strlen(end);
    return length > end_length && name[length - end_length - 1] == '.' &&
           strcmp(name + length - end_length, end) == 0;
}

/* Ends once there are too many to list, which spares reading the rest of a library. */
static bool count_model(qd_flattener *f, const qd_element *model, const char *name, void *context) {
    census *models = context;
    if (models->wanted)
        qd_consider_spelling(&models->guess, strchr(models->wanted, '.') ? name : model->name);
    if (models->wanted && !ends_with_name(name, models->wanted))
        return true;
    models->found = name;
    bool is_listed = ++models->count <= MODELS_LISTED;
    models->listing = QD_KEEP(f, "%s\n  %s", models->listing, is_listed ? name : "...");
    return is_listed;
}

static qd_class_instance *only_model(qd_flattener *f, qd_scope *home, qd_file file,
                                     const char *path) {
    const char *wanted = f->options->model;
    census models = {
        .wanted = wanted, .listing = "", .guess = qd_spelling_of(wanted ? wanted : "")};
    walk_models(f, file.contents, "", count_model, &models);
    qd_class_instance *model =
        models.count == 1 ? find_by_text(f, home, models.found, false) : NULL;
    if (model)
        return model;
    qd_error *error = f->reader.error;
    if (models.count > MODELS_LISTED)
        qd_fail(error, QD_REFUSED,
                "%s holds many models, which qdevs check lists; choose one with --model:%s", path,
                models.listing);
    else if (models.count > 1)
        qd_fail(error, QD_REFUSED, "%s holds %zu models; choose one with --model:%s", path,
                models.count, models.listing);
    else if (wanted)
        qd_fail(error, QD_REFUSED, "%s holds no model '%s'%s", path, wanted,
                qd_spelling_hint(&models.guess).text);
    else if (qd_is_built_in(f, file.place))
        qd_fail(error, QD_REFUSED, "the built-in %s holds no model to run%s", path,
                qd_missing_library_hint(f, "Modelica"));
    else
        qd_reject(&f->reader, file.place, "this file holds no model to run");
    longjmp(f->reader.escape, 1);
}

/* A name that starts at a top-level class is a full one, and no library is searched through for it.
 * A single word that names a library, though, is more likely the end of a model's name. */
static qd_class_instance *find_wanted(qd_flattener *f, qd_scope *home, const char *name) {
    size_t length = qd_first_part(name);
    const qd_element *top =
        qd_find_element(&f->reader, f->libraries->top, qd_keep_name(&f->reader, name, length));
    qd_class_instance *model = top && !top->path ? find_by_text(f, f->top, name, false) : NULL;
    if (!model && home != f->top)
        model = find_by_text(f, home, name, false);
    return model || !name[length] ? model : find_by_text(f, f->top, name, true);
}

qd_class_instance *qd_choose_model(qd_flattener *f, qd_file file, const char *path,
                                   const char *stem) {
    qd_scope *home = f->top;
    for (const qd_identifier *part = file.within; part; part = part->next)
        home = scope_of(f, qd_member(f, home, part->name));
    const char *wanted = f->options->model;
    const qd_element *namesake = qd_find_element(&f->reader, home->definition, stem);
    qd_class_instance *model = NULL;
    if (wanted)
        model = find_wanted(f, home, wanted);
    else if (namesake && !namesake->path) /* and so not a library that happens to have the name */
        model = find_by_text(f, home, stem, false);
    if (model && is_runnable(model->element))
        return model;
    bool is_named = model && (wanted || (file.contents->classes.count == 1 &&
                                         model->element->definition->kind != QD_CLASS_PACKAGE));
    if (is_named)
        qd_reject(&f->reader, model->element->place, "'%s' is %s, and cannot be run",
                  wanted ? wanted : stem,
                  model->element->definition->is_partial ? "partial" : "no model");
    return only_model(f, home, file, path);
}

/* ---- Lists for the user to choose from ---- */

/* Of the models in `path`, or else of the libraries. */
typedef struct listing {
    const char *path;
    qd_model_visitor *visit_model;
    qd_library_visitor *visit_library;
    void *context;
} listing;

/* Libraries keep their manuals in the annotations of empty classes, declared with `class`. */
static bool is_documentation(const qd_flattener *f, const qd_element *element) {
    static const char word[] = "class";
    if (element->definition->components.count > 0 || element->definition->sections)
        return false;
    const char *end = element->wording.text;
    const char *start = qd_source_of(f->reader.sources, element->place)->text;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return (size_t)(end - start) >= strlen(word) &&
           strncmp(end - strlen(word), word, strlen(word)) == 0;
}

static bool list_model(qd_flattener *f, const qd_element *model, const char *name, void *context) {
    const listing *wanted = context;
    bool has_experiment = qd_find_modifier(model->definition->annotation, "experiment");
    if (has_experiment || !is_documentation(f, model))
        wanted->visit_model(wanted->context,
                            &(qd_listed_model){name, model->description, has_experiment});
    return true;
}

static void list_models(qd_flattener *f, listing *wanted) {
    qd_file file = qd_read_classes(f, wanted->path, NULL);
    const qd_element_list *classes = &file.contents->classes;
    if (classes->count != 1 || classes->first->definition->kind != QD_CLASS_PACKAGE)
        qd_reject(&f->reader, file.place, "only the models of a package can be listed");
    const char *prefix = "";
    for (const qd_identifier *part = file.within; part; part = part->next)
        prefix = QD_KEEP(f, "%s%s.", prefix, part->name);
    f->place = file.place;
    walk_models(f, file.contents, prefix, list_model, wanted);
}

static void list_libraries(qd_flattener *f, const listing *wanted) {
    qd_find_libraries(f);
    for (qd_library *each = f->libraries->found; each; each = each->next) {
        qd_examine_library(f, each);
        wanted->visit_library(wanted->context,
                              &(qd_listed_library){each->name, each->version, each->file});
    }
}

static qd_status try_listing(qd_flattener *f, listing *wanted) {
    if (setjmp(f->reader.escape))
        return f->reader.error->status;
    if (wanted->path)
        list_models(f, wanted);
    else
        list_libraries(f, wanted);
    return QD_OK;
}

/* Nothing is instantiated, so the flattener comes to own only its reader and its scratch. */
static qd_status list(listing wanted, const qd_modelica_options *options, qd_error *error) {
    qd_error unwanted;
    qd_sources sources = {0};
    const qd_modelica_options defaults = {0};
    qd_flattener f = {.reader = {.sources = &sources, .error = error ? error : &unwanted},
                      .options = options ? options : &defaults};
    qd_status status = try_listing(&f, &wanted);
    qd_arena_free(&f.scratch);
    qd_reader_free(&f.reader);
    qd_sources_free(&sources);
    return status;
}

qd_status qd_modelica_list_models(const char *path, const qd_modelica_options *options,
                                  qd_model_visitor *visit, void *context, qd_error *error) {
    if (!path || !visit)
        return qd_fail(error, QD_REFUSED, "qd_modelica_list_models needs a path and a visitor");
    return list((listing){.path = path, .visit_model = visit, .context = context}, options, error);
}

qd_status qd_modelica_list_libraries(const qd_modelica_options *options, qd_library_visitor *visit,
                                     void *context, qd_error *error) {
    if (!visit)
        return qd_fail(error, QD_REFUSED, "qd_modelica_list_libraries needs a visitor");
    return list((listing){.visit_library = visit, .context = context}, options, error);
}
