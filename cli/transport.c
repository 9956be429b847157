#include "transport.h"

#ifdef QD_MPI

#include "clocks.h"
#include "report.h"

#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>

/* MPI counts in an int, so a message goes in pieces, each but the last of this size. */
enum {
    LARGEST_PIECE = 1 << 30,
    TAG = 0
};

typedef struct buffer {
    void *items;
    size_t capacity;
} buffer;

typedef struct transport {
    qd_ranks ranks;
    buffer requests; /* of the sends that are under way */
    size_t request_count;
    buffer received[]; /* by rank */
} transport;

_Noreturn static void abort_all(void *self, const char *why) {
    (void)self;
    complain("%s", why);
    MPI_Abort(MPI_COMM_WORLD, EXIT_STOPPED);
    exit(EXIT_STOPPED);
}

static void *reserve(buffer *room, size_t size) {
    if (size >= room->capacity) {
        room->capacity = size + size / 2 + 1;
        if (!(room->items = realloc(room->items, room->capacity)))
            abort_all(NULL, "out of memory for the messages between ranks");
    }
    return room->items;
}

/* MPI's own waits keep a core busy, which another rank may need. A wait that has lasted is for one
 * that writes or sets up, and a short sleep adds little to it. */
static void idle(double since) {
    const double longest_spin = 5e-3;
    if (wall_seconds() - since < longest_spin)
        (void)sched_yield();
    else
        (void)nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
}

static void send(void *context, unsigned to, const void *bytes, size_t size) {
    transport *self = context;
    for (size_t done = 0; done <= size; done += LARGEST_PIECE) {
        MPI_Request *requests =
            reserve(&self->requests, (self->request_count + 1) * sizeof(MPI_Request));
        MPI_Isend((const char *)bytes + done,
                  size - done < LARGEST_PIECE ? (int)(size - done) : LARGEST_PIECE, MPI_BYTE,
                  (int)to, TAG, MPI_COMM_WORLD, &requests[self->request_count++]);
    }
}

static void flush(void *context) {
    transport *self = context;
    int is_done = 0;
    for (double since = wall_seconds();; idle(since)) {
        MPI_Testall((int)self->request_count, self->requests.items, &is_done, MPI_STATUSES_IGNORE);
        if (is_done)
            break;
    }
    self->request_count = 0;
}

static int await_piece(unsigned from) {
    int has_come = 0, size = 0;
    MPI_Status piece;
    for (double since = wall_seconds();; idle(since)) {
        MPI_Iprobe((int)from, TAG, MPI_COMM_WORLD, &has_come, &piece);
        if (has_come)
            break;
    }
    MPI_Get_count(&piece, MPI_BYTE, &size);
    return size;
}

static const void *receive(void *context, unsigned from, size_t *size) {
    buffer *room = &((transport *)context)->received[from];
    *size = 0;
    for (int piece = LARGEST_PIECE; piece == LARGEST_PIECE; *size += (size_t)piece) {
        piece = await_piece(from);
        char *bytes = reserve(room, *size + (size_t)piece);
        MPI_Recv(bytes + *size, piece, MPI_BYTE, (int)from, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return room->items;
}

qd_ranks *open_transport(const ranks *all) {
    if (all->count == 1)
        return NULL;
    transport *self = calloc(1, sizeof *self + (size_t)all->count * sizeof(buffer));
    if (!self)
        abort_all(NULL, "out of memory");
    self->ranks = (qd_ranks){
        (unsigned)all->rank, (unsigned)all->count, self, send, flush, receive, abort_all};
    return &self->ranks;
}

void close_transport(qd_ranks *opened) {
    transport *self = opened ? opened->self : NULL;
    if (!self)
        return;
    for (unsigned rank = 0; rank < self->ranks.count; rank++)
        free(self->received[rank].items);
    free(self->requests.items);
    free(self);
}

#else

qd_ranks *open_transport(const ranks *all) {
    (void)all;
    return NULL;
}

void close_transport(qd_ranks *opened) {
    (void)opened;
}

#endif
