#include "commands.h"
#include "job.h"
#include "report.h"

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
static json_t *report_sizes(const options *given, const char *name, const size_row *rows,
                            size_t count) {
    json_t *report = given->json ? json_pack("{so}", "model", json_text(name)) : NULL;
    if (!given->json)
        printf("%s is ready to run\n", name);
    for (const size_row *row = rows; row < rows + count; row++)
        if (given->json)
            json_object_set_new(report, row->key, json_integer((json_int_t)row->count));
        else if (row->count > 0)
            printf("  %-30s %9zu\n", row->words, row->count);
    return report;
}

static void report_system(const options *given, const qd_system *system) {
    qd_structure sizes = qd_system_structure(system);
    const size_row rows[] = {
        {"parameters", "parameters", sizes.parameters},
        {"variables", "variables", sizes.variables},
        {"states", "  states", sizes.states},
        {"algebraics", "  algebraic, without aliases", sizes.algebraics},
        {"discretes", "  discrete", sizes.discretes},
        {"inputs", "  inputs", sizes.inputs},
        {"conditions", "conditions that cause events", sizes.conditions},
        {"clocks", "clocks", sizes.clocks},
        {"delays", "delays", sizes.delays},
        {"actions", "equations computed at events", sizes.actions},
        {"shapes", "distinct equations to compile", sizes.shapes},
        {"loops", "algebraic loops", sizes.loops},
        {"largest_loop", "  unknowns in the largest", sizes.largest_loop},
    };
    qd_loop_report loops[MOST_LOOPS];
    size_t count = qd_system_loops(system, loops, MOST_LOOPS);
    json_t *report = report_sizes(given, qd_system_name(system), rows, COUNT(rows));
    if (given->json) {
        json_object_set_new(report, "first_loops", loops_json(loops, count));
        print_json(report);
    }
    for (size_t i = 0; i < count && !given->json; i++)
        printf("  %s: a loop of %zu in %s\n", loops[i].place, loops[i].size, loops[i].unknowns);
}

int check_command(const options *given) {
    job loaded;
    qd_error error;
    qd_status status = load_job(given, &loaded, &error);
    if (status == QD_OK)
        report_system(given, loaded.system);
    free_job(&loaded);
    return conclude(status, &error);
}
