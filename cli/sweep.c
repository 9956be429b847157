#include "sweep.h"

#include "commands.h"
#include "interrupt.h"
#include "picture.h"
#include "progress.h"
#include "report.h"

#include <inttypes.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_THREADS = 1024
};

static qd_status prepare(sweep *self, qd_error *error) {
    const options *given = self->given;
    const job *loaded = &self->job;
    TRY(load_job(given, &self->job, error));
    TRY(read_factors(given, &self->factors, error));
    if (given->cases && !(self->table = qd_table_read_cases(given->cases, loaded->system, error)))
        return error->status;
    if (given->times && given->reference)
        return fail(error, QD_REFUSED, "--reference gives the rows their times, so --times cannot");
    qd_sweep_options wanted = {.cases = self->table,
                               .factors = self->factors.items,
                               .factor_count = self->factors.count,
                               .samples = given->samples,
                               .seeds = given->seeds,
                               .reference = loaded->reference,
                               .keeps_stop = !isnan(given->stop),
                               .keeps_record = given->record != NULL};
    qd_settings settings = watched_settings(&loaded->settings, NULL);
    if (!(self->plan = qd_sweep_new(loaded->loader, loaded->system, &settings, &wanted, error)))
        return error->status;
    self->cases = *qd_sweep_cases(self->plan);
    if (!(self->ensemble = qd_ensemble_new(&self->cases, error)))
        return error->status;
    self->job.settings.stop = qd_ensemble_records(self->ensemble).layout->settings->stop;
    return QD_OK;
}

static qd_status prepare_first_rank(sweep *self, qd_error *error) {
    TRY(check_picture(self->given, error));
    TRY(prepare(self, error));
    qd_assignment varied[QD_MAX_VARIED];
    for (size_t i = 0; i < self->cases.name_count; i++)
        varied[i] = (qd_assignment){self->cases.names[i], 0};
    note_inputs(&self->job, varied, self->cases.name_count);
    return QD_OK;
}

/* Each rank reads its own command line and files, which may differ from node to node. */
static qd_status check_same_job(sweep *self, qd_error *error) {
    if (self->ranks.count == 1)
        return QD_OK;
    struct {
        uint64_t fingerprint;
        file_name output;
    } own = {.output = self->output}, first;
    qd_writer_options writing = writer_options(self->given);
    qd_status status = qd_ensemble_fingerprint(self->ensemble, &writing, &own.fingerprint, error);
    first = own;
    broadcast(&self->ranks, &first, sizeof first);
    if (status == QD_OK &&
        (own.fingerprint != first.fingerprint || strcmp(own.output.text, first.output.text) != 0))
        status = fail(error, QD_REFUSED,
                      "rank %d was given a different job from rank 0: all ranks must have the same "
                      "options, model and input files",
                      self->ranks.rank);
    return agree(&self->ranks, status, error);
}

/* With the files locked. */
static qd_status close_file(sweep *self, qd_error *error) {
    bool is_cut_short = is_interrupted() && self->pool.written < self->cases.count;
    self->is_open = false;
    if (is_cut_short && self->pool.written > 0)
        keep_earlier_result(self->output.text);
    TRY(qd_ensemble_close(self->ensemble, &self->summary, error));
    if (self->summary.done == self->cases.count)
        drop_earlier_result(self->output.text);
    self->is_written = true;
    return QD_OK;
}

static void close_for_sweep(void *context, qd_error *outcome) {
    sweep *self = context;
    if (!self->is_open)
        return;
    freeze_pool(&self->pool);
    if (close_file(self, outcome) == QD_OK)
        fail(outcome, QD_INTERRUPTED, "interrupted; the same command resumes the sweep");
}

static qd_status open_file(sweep *self, qd_error *error) {
    if (is_interrupted())
        return fail(error, QD_INTERRUPTED, "interrupted");
    qd_writer_options writing = writer_options(self->given);
    TRY(qd_ensemble_open(self->ensemble, self->output.text, &writing, &self->resumed, error));
    if (self->resumed > 0)
        complain("resuming %s after %" PRIu64 " of %" PRIu64 " cases", self->output.text,
                 self->resumed, self->cases.count);
    TRY(start_pool(&self->pool, self->ensemble,
                   (batch){self->resumed, self->cases.count - self->resumed}, self->thread_count,
                   (size_t)self->ranks.count - 1, error));
    self->is_open = true;
    set_close_function(close_for_sweep, self);
    return QD_OK;
}

static size_t count_threads(const sweep *self) {
    uint64_t count = self->given->threads;
    cpu_set_t cores;
    if (count == 0)
        count = self->ranks.count > 1 || sched_getaffinity(0, sizeof cores, &cores) != 0
                    ? 1
                    : (uint64_t)CPU_COUNT(&cores);
    count = count < self->cases.count ? count : self->cases.count;
    return count < MOST_THREADS ? count : MOST_THREADS;
}

static void supervise(sweep *self, pool *cases, progress *bar) {
    const double poll_seconds = 5e-4, rest_seconds = 0.1;
    uint64_t written = 0;
    for (bool goes_on = true; goes_on || self->ranks.at_work > 0;) {
        while (serve_ranks(&self->ranks, cases))
            continue;
        goes_on = tend_pool(cases, self->ranks.at_work > 0 ? poll_seconds : rest_seconds, &written);
        show_progress(bar, (double)(written - self->resumed) /
                               (double)(self->cases.count - self->resumed));
    }
}

static qd_status work(sweep *self, qd_error *error) {
    pool *cases = &self->pool;
    progress bar = start_progress();
    pthread_t threads[MOST_THREADS];
    size_t count = 0;
    while (count < self->thread_count &&
           pthread_create(&threads[count], NULL, work_in_pool, cases) == 0)
        count++;
    if (count == 0)
        return_batch(cases, (batch){0}, &(qd_error){QD_NO_MEMORY, "cannot start a thread"});
    supervise(self, cases, &bar);
    while (count > 0)
        pthread_join(threads[--count], NULL);
    end_progress(&bar);
    lock_files();
    qd_status status = close_file(self, error);
    unlock_files();
    TRY(status);
    if (cases->error.status == QD_OK)
        return QD_OK;
    return fail(error, cases->error.status, "%s; the same command resumes the sweep",
                cases->error.status == QD_INTERRUPTED ? "interrupted" : cases->error.message);
}

/* Rank 0 goes first, so that the others find the compiled model in the cache. */
static qd_status execute(sweep *self, qd_error *error) {
    TRY(start_ranks(&self->ranks, error));
    const ranks *all = &self->ranks;
    bool leads = all->rank == 0;
    TRY(agree(all, leads ? prepare_first_rank(self, error) : QD_OK, error));
    TRY(agree(all, leads ? QD_OK : prepare(self, error), error));
    TRY(check_same_job(self, error));
    self->thread_count = count_threads(self);
    TRY(agree(all, leads ? open_file(self, error) : QD_OK, error));
    if (leads)
        return work(self, error);
    work_as_rank(self->ensemble);
    return QD_OK;
}

int sweep_command(const options *given) {
    sweep self = {given, output_name(given, "-sweep.h5"), .started = wall_seconds()};
    qd_error error;
    qd_status status = execute(&self, &error);
    set_close_function(NULL, NULL);
    int code = self.ranks.rank == 0 ? report_sweep(&self, status, &error) : EXIT_SUCCESS;
    free_pool(&self.pool);
    qd_ensemble_free(self.ensemble);
    qd_sweep_free(self.plan);
    free_job(&self.job);
    qd_table_free(self.table);
    free_factors(&self.factors);
    end_ranks(&self.ranks);
    return code;
}
