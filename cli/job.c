#include "job.h"

#include "c_model.h"
#include "report.h"

#include <limits.h>
#include <math.h>
#include <qdevs/hybrid.h>
#include <stdlib.h>
#include <string.h>

static void override(double *setting, double given) {
    if (!isnan(given))
        *setting = given;
}

void keep_times_in_span(qd_settings *settings) {
    for (; settings->time_count > 0 && *settings->times < settings->start; settings->time_count--)
        settings->times++;
    while (settings->time_count > 0 && settings->times[settings->time_count - 1] > settings->stop)
        settings->time_count--;
}

static qd_settings settings_for(const qd_system *system, const options *given) {
    qd_settings settings = qd_default_settings(system);
    override(&settings.accuracy, given->accuracy);
    override(&settings.rtol, given->rtol);
    override(&settings.atol, given->atol);
    override(&settings.start, given->start);
    override(&settings.stop, given->stop);
    override(&settings.interval, given->interval);
    if (settings.times && (!isnan(given->start) || !isnan(given->stop)))
        keep_times_in_span(&settings);
    if (settings.time_count == 0 || !isnan(given->interval))
        settings.times = NULL;
    if (given->method)
        settings.method = given->method;
    if (given->record)
        settings.record = given->record;
    if (given->has_seed)
        settings.seed = given->seed;
    if (given->threads > 0)
        settings.threads = given->threads < UINT_MAX ? (unsigned)given->threads : UINT_MAX;
    return settings;
}

qd_modelica_options reading_options(const options *given, assignment_list assignments) {
    return (qd_modelica_options){.model = given->model,
                                 .libraries = given->files.items + 1,
                                 .library_count = given->files.count - 1,
                                 .assignments = assignments.items,
                                 .assignment_count = assignments.count,
                                 .library_folders = given->library_folders.items,
                                 .library_folder_count = given->library_folders.count};
}

static qd_status make_model(job *made, qd_module *module, assignment_list assignments,
                            qd_error *error) {
    const options *given = made->given;
    qd_modelica_options reading = reading_options(given, assignments);
    made->system = module ? build_c_model(given, module, assignments, error)
                          : qd_modelica_load(given->files.items[0], &reading, error);
    return made->system ? QD_OK : error->status;
}

qd_status check_same_start(const char *inputs_path, const qd_table *inputs, const char *path,
                           const qd_table *measurements, qd_error *error) {
    if (islessgreater(qd_table_first_date(inputs), qd_table_first_date(measurements)))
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
    if (loaded->inputs && loaded->reference)
        TRY(check_same_start(given->input, loaded->inputs, given->reference, loaded->reference,
                             error));
    if (loaded->inputs)
        loaded->settings.inputs = loaded->inputs;
    return QD_OK;
}

qd_status load_job(const options *given, job *loaded, qd_error *error) {
    *loaded = (job){.given = given};
    if (is_c_file(given->files.items[0]) && !(loaded->module = compile_c_model(given, error)))
        return error->status;
    TRY(make_model(loaded, loaded->module, given->assignments, error));
    loaded->settings = settings_for(loaded->system, given);
    if (loaded->module)
        loaded->settings.edition += qd_module_edition(given->files.items[0]);
    return read_tables(loaded, error);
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
    if (loaded->module)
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
    else if (isnan(loaded->given->stop) && loaded->settings.stop == 1 && last > 1)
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
    qd_system_free(loaded->system);
    qd_module_free(loaded->module);
}

const char *job_name(const job *loaded) {
    return qd_system_name(loaded->system);
}

bool is_structural(const job *loaded, const char *name) {
    return loaded->module || qd_modelica_is_structural(loaded->system, name);
}

qd_status run_variant(const job *loaded, const qd_assignment *assignments, size_t count,
                      const qd_settings *settings, const qd_recorder *recorder, qd_summary *summary,
                      qd_error *error) {
    assignment_list all = join_assignments(loaded, assignments, count);
    if (!all.items)
        return out_of_memory(error);
    job variant = {.given = loaded->given};
    qd_status status = make_model(&variant, loaded->module, all, error);
    if (status == QD_OK)
        status = qd_run(variant.system, settings, recorder, summary, error);
    free_job(&variant);
    free(all.items);
    return status;
}

qd_writer_options writer_options(const options *given) {
    return (qd_writer_options){.exact = given->exact,
                               .history = given->command_line,
                               .assignments = given->assignments.items,
                               .assignment_count = given->assignments.count,
                               .checkpoint = given->checkpoint};
}
