#include <errno.h>
#include <limits.h>
#include <math.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/inline.h"
#include "runtime/names.h"
#include "runtime/ranks.h"
#include "runtime/transport.h"

enum { NO_FAILURE = INT_MAX, SHARE_UNIT = 8, MESSAGE_BYTES = 4096 };

/* How long a rank that has failed waits for the others' next vote, before it ends them by force. */
#define PATIENCE_SECONDS 10.0

static const char *const BUFFER_CHOICES[] = {"staged", "device", NULL};

static struct {
    const transport *mpi; /* NULL unless it has been started */
    transport_world world;
    int failed; /* the lowest rank that has failed, once it is known */
    int buffers;
} run = {.world = {.count = 1, .machine.count = 1}, .failed = NO_FAILURE, .buffers = -1};

bool ranks_available(void) { return transport_of_build() != NULL; }
int ranks_count(void) { return run.world.count; }
int ranks_self(void) { return run.world.self; }
ranks_machine ranks_on_machine(void) { return run.world.machine; }

/* The first of the variables that is set; -1 if none is. */
static long launcher_says(const char *const *names) {
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value)
            return strtol(value, NULL, 10);
    }
    return -1;
}

static long launched_rank(void) {
    return launcher_says(NAMES("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"));
}

/* PMIx tells no count in the environment. Slurm does, but also to tasks that are no ranks. */
static long launched_count(void) {
    const long count = launcher_says(NAMES("OMPI_COMM_WORLD_SIZE", "PMI_SIZE"));
    return count >= 0 || launched_rank() < 0
               ? count
               : silt_max(launcher_says(NAMES("SLURM_STEP_NUM_TASKS")), launched_rank() + 1);
}

bool ranks_launched(void) { return launched_rank() >= 0; }
bool ranks_launched_as_follower(void) { return launched_rank() > 0; }

static bool choose_buffers(context *ctx) {
    const char *choice = getenv("SILT_MPI_BUFFERS");
    run.buffers = choice ? name_index(choice, BUFFER_CHOICES) : -1;
    return !choice || run.buffers >= 0 ||
           REFUSE(ctx, "SILT_MPI_BUFFERS: unknown value '%s'; %s", choice,
                  names_advice(ctx, choice, BUFFER_CHOICES));
}

bool ranks_stage_messages(bool gpu) {
    return run.buffers >= 0 ? run.buffers == 0 : gpu && !run.world.reaches_gpu;
}

/* Starting MPI takes a good part of a second, so a run without a launcher never does. */
bool ranks_start(context *ctx) {
    const long launched = launched_count();
    if (ranks_launched() && ranks_available()) {
        run.mpi = transport_of_build();
        run.world = run.mpi->start();
    }
    if (launched > ranks_count())
        return REFUSE(ctx,
                      ranks_available()
                          ? "the launcher started %ld ranks, but they cannot reach each other; use "
                            "the mpirun, or srun's --mpi, of the MPI that silt was built with"
                          : "the launcher started %ld ranks, but this silt was built without MPI; "
                            "install MPI and build again, or give each its own run with --alone",
                      launched);
    if (!ranks_several())
        return true;
    if (!getenv("OMP_NUM_THREADS"))
        omp_set_num_threads(run.world.cores);
    if (!ranks_leading()) {
        context_mute_warnings();
        if (!freopen("/dev/null", "w", stdout))
            return FAIL(ctx, "cannot open /dev/null: %s", strerror(errno));
    }
    return choose_buffers(ctx);
}

bool ranks_agree(context *ctx, bool well) {
    well = well && !ctx->message;
    if (!ranks_several())
        return well;
    const int error = errno; /* which may be the cause that the caller has yet to name */
    if (run.failed == NO_FAILURE) {
        int ballot = well ? NO_FAILURE : ranks_self();
        if (!run.mpi->vote(&ballot, well ? INFINITY : PATIENCE_SECONDS)) {
            fprintf(stderr, "silt: error: rank %d: %s\n", ranks_self(),
                    ctx->message ? ctx->message : strerror(error));
            run.mpi->abort(ctx->message ? context_exit_status(ctx) : EXIT_FAILURE);
        }
        run.failed = ballot;
    }
    if (run.failed != NO_FAILURE && run.failed != ranks_self())
        context_stop(ctx, SILT_ERROR_SYSTEM, "rank %d failed", run.failed);
    errno = error;
    return run.failed == NO_FAILURE;
}

bool ranks_set_error_aside(context *ctx, context *side) {
    if (ranks_agree(ctx, true))
        return false;
    struct {
        silt_status status;
        char message[MESSAGE_BYTES];
    } error = {ctx->status, ""};
    const int failed = ranks_several() ? run.failed : 0;
    snprintf(error.message, sizeof error.message, "%s", ctx->message ? ctx->message : "");
    if (ranks_several())
        run.mpi->broadcast(&error, sizeof error, failed);
    context_stop(side, error.status, "%s%s",
                 failed > 0 ? context_format(side, "rank %d: ", failed) : "",
                 ranks_several() ? error.message : ctx->message);
    free((void *)ctx->message);
    ctx->message = NULL;
    ctx->status = SILT_OK;
    run.failed = NO_FAILURE;
    return true;
}

int ranks_finish(context *ctx) {
    context first = {0};
    if (ranks_several() && ranks_set_error_aside(ctx, &first) && ranks_leading())
        context_take_error(ctx, &first);
    ctx->status = first.message ? first.status : ctx->status;
    context_discard(&first);
    const int status = context_finish(ctx);
    fflush(stdout);
    if (run.mpi)
        run.mpi->stop();
    return status;
}

static int64_t share_start(int64_t rows, int rank) {
    const int64_t units = (rows + SHARE_UNIT - 1) / SHARE_UNIT, count = ranks_count();
    const int64_t start = units / count * rank + (units % count < rank ? units % count : rank);
    return start * SHARE_UNIT < rows ? start * SHARE_UNIT : rows;
}

row_range ranks_share(int64_t rows, int rank) {
    const int64_t first = share_start(rows, rank);
    return (row_range){first, share_start(rows, rank + 1) - first};
}

bool ranks_reduce(context *ctx, void *numbers, int64_t count, ranks_reduction how) {
    if (!ranks_agree(ctx, true))
        return false;
    if (ranks_several())
        run.mpi->reduce(numbers, count, how);
    return true;
}

void *ranks_gather(context *ctx, const void *own, size_t bytes) {
    void *all = context_allocate(ctx, (size_t)ranks_count(), bytes);
    if (!ranks_agree(ctx, true))
        return NULL;
    if (ranks_several())
        run.mpi->gather(own, bytes, all);
    else
        memcpy(all, own, bytes);
    return all;
}

bool ranks_batch_reserve(context *ctx, ranks_batch *batch, int64_t count, size_t size) {
    if (batch->records && count <= batch->room)
        return true;
    batch->room = count + batch->room / 4;
    batch->records = batch->records ? context_resize_array(ctx, batch->records, batch->room, size)
                                    : context_allocate_array(ctx, batch->room, size);
    return batch->records != NULL;
}

bool ranks_exchange(context *ctx, ranks_batch *sent, size_t size, ranks_batch *received) {
    int64_t *out = context_allocate(ctx, 2 * (size_t)ranks_count(), sizeof *out);
    int64_t *in = out + ranks_count(), count = received->count;
    for (int rank = 0; rank < ranks_count(); rank++)
        out[rank] = sent[rank].count;
    TRY(ranks_trade(ctx, out, in, 1));
    for (int rank = 0; rank < ranks_count(); rank++)
        count += in[rank];
    TRY(ranks_agree(ctx, ranks_batch_reserve(ctx, received, count, size)));
    for (int rank = 0; rank < ranks_count(); rank++) {
        ranks_receive(RANKS_HOST, rank, received->records + (size_t)received->count * size,
                      (size_t)in[rank] * size);
        ranks_send(RANKS_HOST, rank, sent[rank].records, (size_t)out[rank] * size);
        received->count += in[rank];
        sent[rank].count = 0;
    }
    ranks_wait(RANKS_HOST);
    context_free_early(ctx, out);
    return true;
}

bool ranks_route(context *ctx, char **records, int64_t *count, size_t size, ranks_owner *owner,
                 const void *data) {
    ranks_batch *sent = context_allocate(ctx, (size_t)ranks_count(), sizeof *sent), received = {0};
    for (const char *next = *records; next < *records + (size_t)*count * size; next += size) {
        const int rank = owner(next, data);
        if (rank < 0)
            continue;
        TRY(ranks_batch_reserve(ctx, &sent[rank], sent[rank].count + 1, size));
        memcpy(sent[rank].records + (size_t)sent[rank].count++ * size, next, size);
    }
    TRY(ranks_exchange(ctx, sent, size, &received));
    *records = received.records;
    *count = received.count;
    return true;
}

bool ranks_trade(context *ctx, const int64_t *sent, int64_t *received, int each) {
    TRY(ranks_agree(ctx, true));
    run.mpi->trade(sent, received, each);
    return true;
}

bool ranks_scan(context *ctx, int64_t *numbers, int64_t count) {
    TRY(ranks_agree(ctx, true));
    if (ranks_several())
        run.mpi->scan(numbers, count);
    return true;
}

bool ranks_line_up(context *ctx, row_range *own, int64_t *total) {
    *total = own->first = own->count;
    TRY(ranks_scan(ctx, &own->first, 1));
    own->first -= own->count;
    return ranks_reduce(ctx, total, 1, RANKS_SUM_INTEGERS);
}

void ranks_send(ranks_lane lane, int to, const void *data, size_t bytes) {
    run.mpi->post(lane, to, (void *)data, bytes, true);
}

void ranks_receive(ranks_lane lane, int from, void *data, size_t bytes) {
    run.mpi->post(lane, from, data, bytes, false);
}

void ranks_wait(ranks_lane lane) { run.mpi->wait(lane); }

void ranks_share_h5_file(int64_t access_list) { run.mpi->share_h5_file(access_list); }

enum { DEADLINE_MINUTES = 10 };

static char last_words[4096];
static int length;

/* A launcher ends the other ranks once one has left with an error. */
static void give_up(int number) {
    (void)number;
    (void)!write(STDERR_FILENO, last_words, (size_t)length);
    _exit(EXIT_FAILURE);
}

void ranks_set_deadline(const char *path) {
    if (!ranks_leading())
        return;
    length = snprintf(last_words, sizeof last_words,
                      "silt: error: cannot write %.3900s: parallel HDF5 has not answered for %d "
                      "minutes; the disk may be full or failing\n",
                      path, DEADLINE_MINUTES);
    signal(SIGALRM, give_up);
    alarm(60 * DEADLINE_MINUTES);
}

void ranks_lift_deadline(void) {
    if (length > 0)
        alarm(0);
}
