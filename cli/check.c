#include "commands.h"
#include "job.h"
#include "listing.h"
#include "names.h"
#include "report.h"

#include <errno.h>
#include <qdevs/hybrid.h>
#include <qdevs/instance.h>
#include <qdevs/ranks.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_LOOPS = 10
};

typedef struct size_row {
    const char *key, *words;
    size_t count;
} size_row;

static json_t *loops_json(const qd_loop_report *loops, size_t count) {
    json_t *list = json_array();
    for (const qd_loop_report *loop = loops; loop < loops + count; loop++)
        json_array_append_new(list, json_pack("{sI so so}", "size", (json_int_t)loop->size, "place",
                                              json_text(loop->place), "unknowns",
                                              json_text(loop->unknowns)));
    return list;
}

/* Prints the sizes for a person, or else returns them as JSON. */
static json_t *report_sizes(const options *given, const char *name, const char *verdict,
                            const size_row *rows, size_t count) {
    json_t *report = given->json ? json_pack("{so}", "model", json_text(name)) : NULL;
    if (!given->json)
        printf("%s %s\n", name, verdict);
    for (const size_row *row = rows; row < rows + count; row++)
        if (given->json)
            json_object_set_new(report, row->key, json_integer((json_int_t)row->count));
        else if (row->count > 0)
            printf("  %-30s %9zu\n", row->words, row->count);
    return report;
}

/* For a person, or else into the JSON, which it then prints. */
static void conclude_report(json_t *report, const qd_parallelism *found) {
    if (report) {
        json_t *division = json_object();
        put_count(division, "partitions", found->partitions);
        put_count(division, "processes", found->processes);
        if (found->processes > 0)
            put_number(division, "lookahead", found->lookahead);
        put_number(division, "speed_up", found->speed_up);
        put_text(division, "bond", found->bond);
        json_object_set_new(report, "parallelism", division);
        print_json(report);
        return;
    }
    if (found->partitions == 1) {
        if (!found->is_small)
            printf("  it does not divide: %s\n", found->bond);
        return;
    }
    printf("  it divides into %zu partitions, for at most %.3g times the speed of one core\n",
           found->partitions, found->speed_up);
    if (found->processes > 0 && found->lookahead > 0)
        printf("  %zu of them exchange messages, with a lookahead of %.4g\n", found->processes,
               found->lookahead);
    else if (found->processes > 0)
        printf("  %zu of them are the stages of a pipeline\n", found->processes);
    if (*found->bond)
        printf("  no further: %s\n", found->bond);
}

static void report_system(const options *given, const qd_system *system,
                          const qd_parallelism *found) {
    qd_structure sizes = qd_system_structure(system);
    const size_row rows[] = {
        {"parameters", "parameters", sizes.parameters},
        {"variables", "variables", sizes.variables},
        {"states", "  states", sizes.states},
        {"algebraics", "  algebraic, without aliases", sizes.algebraics},
        {"discretes", "  discrete", sizes.discretes},
        {"inputs", "  inputs", sizes.inputs},
        {"conditions", "conditions that cause events", sizes.conditions},
        {"surfaces", "  that it may slide along", sizes.surfaces},
        {"clocks", "clocks", sizes.clocks},
        {"delays", "delays", sizes.delays},
        {"actions", "equations computed at events", sizes.actions},
        {"shapes", "distinct equations to compile", sizes.shapes},
        {"loops", "algebraic loops", sizes.loops},
        {"largest_loop", "  unknowns in the largest", sizes.largest_loop},
    };
    qd_loop_report loops[MOST_LOOPS];
    size_t count = qd_system_loops(system, loops, MOST_LOOPS);
    char states[256];
    qd_system_state_names(system, states, sizeof states);
    const char *verdict =
        sizes.has_side_effects
            ? "is well formed; its start was not tried, as that could have side effects"
            : "is ready to run";
    json_t *report = report_sizes(given, qd_system_name(system), verdict, rows, COUNT(rows));
    if (!given->json && *states)
        printf("  states: %s%s\n", states,
               strchr(states, '*') ? " (* by turns, along their constraints)" : "");
    if (given->json) {
        put_text(report, "first_states", states);
        json_object_set_new(report, "first_loops", loops_json(loops, count));
    }
    for (size_t i = 0; i < count && !given->json; i++)
        printf("  %s: a loop of %zu in %s\n", loops[i].place, loops[i].size, loops[i].unknowns);
    conclude_report(report, found);
}

static void report_devs_model(const options *given, const qd_system *system,
                              const qd_parallelism *found) {
    qd_model_size model = qd_model_measure(qd_system_model(system));
    qd_structure sizes = qd_system_structure(system);
    const size_row rows[] = {
        {"parameters", "parameters", sizes.parameters},
        {"variables", "variables", sizes.variables},
        {"atomics", "atomics", model.atomics},
        {"coupled_models", "coupled models", model.coupled_models},
        {"routes", "couplings, once flattened", model.routes},
    };
    conclude_report(
        report_sizes(given, qd_system_name(system), "is ready to run", rows, COUNT(rows)), found);
}

static qd_status write_graph(const char *path, const qd_model *model, qd_error *error) {
    if (!model)
        return fail(error, QD_REFUSED, "--graph draws the couplings of a .c model");
    FILE *file = fopen(path, "w");
    qd_status status = file ? qd_model_draw(model, file, error) : QD_OK;
    if (!file || (fclose(file) != 0 && status == QD_OK))
        return fail(error, QD_IO_FAILED, "cannot write %s: %s", path, strerror(errno));
    return status;
}

/* Initializes the model and settles its first event, as a run would. */
static qd_status try_start(const job *loaded, qd_error *error) {
    if (qd_system_structure(loaded->system).has_side_effects)
        return QD_OK;
    qd_system_instance *instance = qd_instantiate(loaded->system, &loaded->settings, error);
    if (!instance)
        return error->status;
    qd_status status = qd_advance(instance, qd_system_instance_time(instance), error);
    qd_system_instance_free(instance);
    return status;
}

int check_command(const options *given) {
    job loaded;
    qd_error error;
    qd_status status = load_job(given, &loaded, &error);
    bool may_be_library = !loaded.system && !given->model;
    if (status == QD_REFUSED && may_be_library && list_models(given, &error)) {
        free_job(&loaded);
        return EXIT_SUCCESS;
    }
    const qd_model *model = qd_system_model(loaded.system);
    if (status == QD_OK && are_one_file(given->graph, given->files.items[0]))
        status = fail(&error, QD_REFUSED, "the graph cannot replace the model %s", given->graph);
    if (status == QD_OK && given->graph)
        status = write_graph(given->graph, model, &error);
    if (status == QD_OK && !model)
        status = try_start(&loaded, &error);
    qd_parallelism found;
    if (status == QD_OK)
        status = qd_find_parallelism(loaded.system, &loaded.settings, &found, &error);
    if (status == QD_OK && model) /* a plain system is yet to be given its inputs */
        note_inputs(&loaded, NULL, 0);
    if (status == QD_OK && model)
        report_devs_model(given, loaded.system, &found);
    else if (status == QD_OK)
        report_system(given, loaded.system, &found);
    free_job(&loaded);
    return conclude(status, &error);
}
