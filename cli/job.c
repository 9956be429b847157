#include "job.h"

#include "crash.h"
#include "report.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

qd_modelica_options reading_options(const options *given) {
    return (qd_modelica_options){.model = given->model,
                                 .libraries = given->files.items + 1,
                                 .library_count = given->files.count - 1,
                                 .assignments = given->assignments.items,
                                 .assignment_count = given->assignments.count,
                                 .library_folders = given->library_folders.items,
                                 .library_folder_count = given->library_folders.count,
                                 .modifiers = given->modifiers.items,
                                 .modifier_count = given->modifiers.count};
}

/* The headers that a model in C includes lie at a fixed place from the program. */
static bool find_headers(char *flag, size_t size) {
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return false;
    *strrchr(program, '/') = '\0';
    (void)snprintf(flag, size, "-I%s/%s", program, QD_HEADERS_FROM_PROGRAM);
    return true;
}

void note_table(const char *path, const qd_table *table, qd_settings *settings) {
    if (!table)
        return;
    if (*qd_table_note(table))
        complain("note: %s: %s", path, qd_table_note(table));
    if (settings && !isnan(qd_table_first_date(table)))
        settings->first_date = qd_table_first_date(table);
}

qd_status check_same_start(const char *inputs_path, const qd_table *inputs, const char *path,
                           const qd_table *measurements, qd_error *error) {
    if (inputs && measurements &&
        islessgreater(qd_table_first_date(inputs), qd_table_first_date(measurements)))
        return fail(error, QD_REFUSED, "%s and %s must start at the same date, which is time 0",
                    inputs_path, path);
    return QD_OK;
}

static qd_status read_tables(job *loaded, qd_error *error) {
    const options *given = loaded->given;
    if (given->input && !(loaded->inputs = qd_table_read(given->input, loaded->system, error)))
        return error->status;
    if (given->reference) {
        loaded->reference =
            given->command == COMPARE
                ? qd_table_read(given->reference, loaded->system, error)
                : qd_table_read_measurements(given->reference, loaded->system, error);
        TRY(loaded->reference ? QD_OK : error->status);
    }
    if (given->times && !(loaded->times = qd_table_read_times(given->times, loaded->system, error)))
        return error->status;
    TRY(check_same_start(given->input, loaded->inputs, given->times, loaded->times, error));
    return check_same_start(given->input, loaded->inputs, given->reference, loaded->reference,
                            error);
}

qd_choices choices_of(const options *given) {
    return (qd_choices){.method = given->method,
                        .record = given->record,
                        .accuracy = given->accuracy,
                        .rtol = given->rtol,
                        .atol = given->atol,
                        .start = given->start,
                        .stop = given->stop,
                        .interval = given->interval,
                        .seed = given->seed,
                        .has_seed = given->has_seed,
                        .threads = given->threads};
}

static qd_status choose_settings(job *loaded, qd_error *error) {
    qd_choices choices = choices_of(loaded->given);
    choices.times = loaded->times ? loaded->times->times : NULL;
    choices.time_count = loaded->times ? loaded->times->row_count : 0;
    choices.inputs = loaded->inputs;
    TRY(qd_choose_settings(loaded->loader, loaded->system, &choices, &loaded->settings, error));
    uint64_t processes = loaded->given->processes;
    if (processes > 0)
        loaded->settings.processes = processes < UINT_MAX ? (unsigned)processes : UINT_MAX;
    return QD_OK;
}

qd_status load_job(const options *given, job *loaded, qd_error *error) {
    *loaded = (job){.given = given};
    char headers[2 * PATH_MAX];
    qd_model_source source = {.path = given->files.items[0],
                              .options = reading_options(given),
                              .flags = (const char *[]){headers},
                              .flag_count = find_headers(headers, sizeof headers)};
    if (!(loaded->loader = qd_loader_new(&source, error)) ||
        !(loaded->system = qd_load(loaded->loader, NULL, 0, error)))
        return error->status;
    TRY(read_tables(loaded, error));
    TRY(choose_settings(loaded, error));
    loaded->settings.announce = note_context;
    note_table(given->input, loaded->inputs, &loaded->settings);
    note_table(given->reference, loaded->reference, &loaded->settings);
    note_table(given->times, loaded->times, &loaded->settings);
    return QD_OK;
}

/* Those of --set, and then `more`. Its items are to be freed, and are NULL if memory is out. */
static assignment_list join_assignments(const job *loaded, const qd_assignment *more,
                                        size_t count) {
    const assignment_list *common = &loaded->given->assignments;
    assignment_list all = {calloc(common->count + count + 1, sizeof *all.items),
                           common->count + count};
    for (size_t i = 0; all.items && i < all.count; i++)
        all.items[i] = i < common->count ? common->items[i] : more[i - common->count];
    return all;
}

static void note_unfed_inputs(const job *loaded, const qd_assignment *varied, size_t count) {
    assignment_list all = join_assignments(loaded, varied, count);
    qd_unfed unfed = {0};
    if (all.items)
        qd_find_unfed_inputs(loaded->system, all.items, all.count, &unfed, NULL);
    free(all.items);
    if (unfed.count == 0)
        return;
    bool is_one = unfed.count == 1;
    if (qd_system_model(loaded->system))
        complain("note: nothing feeds the input%s %s: no output is coupled to %s at the start",
                 is_one ? "" : "s", unfed.names, is_one ? "it" : "them");
    else
        complain("note: nothing feeds the input%s %s, which keep%s; see --input and --set",
                 is_one ? "" : "s", unfed.names,
                 is_one ? "s its start value" : " their start values");
}

static void note_span_of_inputs(const job *loaded) {
    const qd_table *inputs = loaded->inputs;
    double first = inputs->times[0], last = inputs->times[inputs->row_count - 1];
    if (first > loaded->settings.start || last < loaded->settings.stop)
        complain("note: %s covers only t = %.12g to %.12g; outside that, the inputs hold",
                 loaded->given->input, first, last);
    else if (isnan(loaded->given->stop) && !loaded->times && loaded->settings.stop == 1 && last > 1)
        complain("note: the run stops at t = 1; to cover all of %s, add --stop %.12g",
                 loaded->given->input, last);
}

void note_inputs(const job *loaded, const qd_assignment *varied, size_t count) {
    if (loaded->inputs)
        note_span_of_inputs(loaded);
    else
        note_unfed_inputs(loaded, varied, count);
}

void free_job(job *loaded) {
    qd_table_free(loaded->inputs);
    qd_table_free(loaded->reference);
    qd_table_free(loaded->times);
    qd_system_free(loaded->system);
    qd_loader_free(loaded->loader);
}

const char *job_name(const job *loaded) {
    return qd_system_name(loaded->system);
}

qd_writer_options writer_options(const options *given) {
    return (qd_writer_options){.exact = given->exact,
                               .omits_jumps = given->no_event_log,
                               .history = given->command_line,
                               .assignments = given->assignments.items,
                               .assignment_count = given->assignments.count,
                               .checkpoint = given->checkpoint,
                               .modifiers = given->modifiers.items,
                               .modifier_count = given->modifiers.count};
}
