#include "ranks.h"

#include "report.h"

#include <stdlib.h>

static bool is_one_of_many(void) {
    static const char *const sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const char *size = getenv(sizes[i]);
        if (size && strtol(size, NULL, 10) > 1)
            return true;
    }
    return false;
}

#ifdef QD_MPI
#include <mpi.h>

enum {
    REPORT,
    RECORDS,
    ORDER
};

/* Followed by the records that it counts. All ranks are one program, so structs go as bytes. */
typedef struct report {
    batch done;
    uint64_t wanted;
    qd_error outcome;
} report;

struct request {
    int rank;
    uint64_t wanted;
};

qd_status start_ranks(ranks *self, qd_error *error) {
    *self = (ranks){.count = 1};
    if (!is_one_of_many())
        return QD_OK;
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &self->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &self->count);
    if (self->count == 1) {
        MPI_Finalize();
        return fail(error, QD_REFUSED,
                    "the processes that were started together cannot reach each "
                    "other through MPI; under Slurm, try srun --mpi=pmix");
    }
    self->at_work = self->count - 1;
    self->waiting = calloc((size_t)self->count, sizeof *self->waiting);
    qd_status status = self->waiting ? QD_OK : out_of_memory(error);
    if (provided < MPI_THREAD_FUNNELED)
        status = fail(error, QD_REFUSED, "qdevs needs an MPI library that allows threads");
    return agree(self, status, error);
}

void end_ranks(ranks *self) {
    free(self->waiting);
    if (self->count > 1)
        MPI_Finalize();
}

qd_status agree(const ranks *self, qd_status status, qd_error *error) {
    if (self->count == 1)
        return status;
    int own = status == QD_OK ? self->count : self->rank, first = 0;
    MPI_Allreduce(&own, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first == self->count)
        return QD_OK;
    MPI_Bcast(error, sizeof *error, MPI_BYTE, first, MPI_COMM_WORLD);
    return error->status;
}

void broadcast(const ranks *self, void *bytes, size_t size) {
    if (self->count > 1)
        MPI_Bcast(bytes, (int)size, MPI_BYTE, 0, MPI_COMM_WORLD);
}

static void answer_waiting(ranks *self, pool *cases) {
    while (self->waiting_count > 0) {
        const struct request *last = &self->waiting[self->waiting_count - 1];
        batch order;
        bool goes_on = take_batch(cases, last->wanted, false, &order);
        if (goes_on && order.count == 0)
            return;
        MPI_Send(&order, sizeof order, MPI_BYTE, last->rank, ORDER, MPI_COMM_WORLD);
        self->waiting_count--;
        self->at_work -= !goes_on;
    }
}

bool serve_ranks(ranks *self, pool *cases) {
    int has_come = 0;
    MPI_Status from;
    answer_waiting(self, cases);
    /* The first look only lets MPI take in what has arrived. */
    for (int look = 0; look < 2 && !has_come && self->at_work > 0; look++)
        MPI_Iprobe(MPI_ANY_SOURCE, REPORT, MPI_COMM_WORLD, &has_come, &from);
    if (!has_come)
        return false;
    report told;
    MPI_Recv(&told, sizeof told, MPI_BYTE, from.MPI_SOURCE, REPORT, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    MPI_Recv(record_of(cases, told.done.first), (int)(told.done.count * cases->record_size),
             MPI_BYTE, from.MPI_SOURCE, RECORDS, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    self->waiting[self->waiting_count++] = (struct request){from.MPI_SOURCE, told.wanted};
    if (told.outcome.status == QD_OK)
        answer_waiting(self, cases); /* before the writing, so that the rank need not wait for it */
    return_batch(cases, told.done, &told.outcome);
    return true;
}

void work_as_rank(const qd_ensemble *ensemble) {
    size_t size = qd_ensemble_record_size(ensemble), capacity = 0;
    char *records = NULL;
    for (report told = {.wanted = 1};;) {
        MPI_Send(&told, sizeof told, MPI_BYTE, 0, REPORT, MPI_COMM_WORLD);
        MPI_Send(records, (int)(told.done.count * size), MPI_BYTE, 0, RECORDS, MPI_COMM_WORLD);
        MPI_Recv(&told.done, sizeof told.done, MPI_BYTE, 0, ORDER, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        if (told.done.count == 0)
            break;
        if (told.done.count > capacity) {
            free(records);
            records = calloc(told.done.count, size);
            capacity = records ? told.done.count : 0;
        }
        if (records) {
            told.wanted = run_batch(ensemble, &told.done, records, &told.outcome);
        } else {
            told.done.count = 0;
            out_of_memory(&told.outcome);
        }
    }
    free(records);
}

#else

qd_status start_ranks(ranks *self, qd_error *error) {
    *self = (ranks){.count = 1};
    if (is_one_of_many())
        return fail(error, QD_REFUSED, "this qdevs was built without MPI; start it as one process");
    return QD_OK;
}

void end_ranks(ranks *self) {
    (void)self;
}

qd_status agree(const ranks *self, qd_status status, qd_error *error) {
    (void)self, (void)error;
    return status;
}

void broadcast(const ranks *self, void *bytes, size_t size) {
    (void)self, (void)bytes, (void)size;
}

bool serve_ranks(ranks *self, pool *cases) {
    (void)self, (void)cases;
    return false;
}

void work_as_rank(const qd_ensemble *ensemble) {
    (void)ensemble;
}

#endif
