#include "listing.h"

#include "job.h"
#include "report.h"

static void collect(void *models, const qd_listed_model *model) {
    json_array_append_new(models, json_pack("{so so sb}", "name", json_text(model->name),
                                            "description", json_text(model->description),
                                            "experiment", model->has_experiment));
}

static void print_models(const char *package, const json_t *models) {
    size_t count = json_array_size(models), experiments = 0;
    for (size_t i = 0; i < count; i++) {
        const json_t *model = json_array_get(models, i);
        bool has_experiment = json_is_true(json_object_get(model, "experiment"));
        experiments += has_experiment;
        printf("%c %s\n", has_experiment ? '*' : ' ',
               json_string_value(json_object_get(model, "name")));
    }
    printf("%s holds %zu models, %zu of them with an experiment (*)\n", package, count,
           experiments);
}

bool list_models(const options *given, qd_error *error) {
    const char *package = given->files.items[0];
    qd_modelica_options reading = reading_options(given);
    json_t *models = json_array();
    qd_error fault;
    qd_status status = qd_modelica_list_models(package, &reading, collect, models, &fault);
    bool has_several = json_array_size(models) > 1;
    if (has_several && status != QD_OK)
        *error = fault;
    else if (has_several && given->json)
        print_json(json_pack("{so sO}", "package", json_text(package), "models", models));
    else if (has_several)
        print_models(package, models);
    json_decref(models);
    return has_several && status == QD_OK;
}
