/* Every call to MPI. Its own errors end all ranks, as they do by default. */
#include "runtime/transport.h"

#ifdef SILT_HAS_MPI

#include <hdf5.h>
#include <math.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

/* MPI counts in ints, so longer arrays go in pieces. */
enum { MOST_BYTES = 1 << 30, NUMBER_BYTES = 8 };

static struct pending {
    MPI_Request *requests;
    int count, room;
} lanes[RANKS_LANES];

/* A launcher drops what it has not yet passed on, so the message is given time. */
static void abort_all(int status) {
    sleep(1);
    MPI_Abort(MPI_COMM_WORLD, status);
}

/* For small tables, where the others may be past the last vote. */
static void *resize_or_abort(void *memory, size_t bytes) {
    void *resized = realloc(memory, bytes);
    if (!resized) {
        fputs("silt: error: out of memory\n", stderr);
        abort_all(EXIT_FAILURE);
        _Exit(EXIT_FAILURE);
    }
    return resized;
}

static bool reaches_gpu(void) {
#if defined(SILT_MPI_NVIDIA) && defined(MPIX_CUDA_AWARE_SUPPORT)
    return MPIX_Query_cuda_support() == 1;
#elif defined(SILT_MPI_AMD) && defined(MPIX_ROCM_AWARE_SUPPORT)
    return MPIX_Query_rocm_support() == 1;
#elif defined(SILT_MPI_NVIDIA) && defined(MPIX_GPU_SUPPORT_CUDA)
    return MPIX_Query_cuda_support() == 1;
#elif defined(SILT_MPI_AMD) && defined(MPIX_GPU_SUPPORT_HIP)
    return MPIX_Query_hip_support() == 1;
#else
    return false;
#endif
}

/* Ranks that a launcher has not bound would otherwise each start a thread on every core. */
static int count_cores(MPI_Comm machine, int ranks) {
    cpu_set_t own, all;
    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof own, &own);
    MPI_Allreduce(&own, &all, sizeof own, MPI_BYTE, MPI_BOR, machine);
    const int even = CPU_COUNT(&all) / ranks,
              cores = even < CPU_COUNT(&own) ? even : CPU_COUNT(&own);
    return cores > 0 ? cores : 1;
}

static transport_world start(void) {
    transport_world world;
    MPI_Comm machine;
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &world.count);
    MPI_Comm_rank(MPI_COMM_WORLD, &world.self);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &world.machine.count);
    MPI_Comm_rank(machine, &world.machine.self);
    world.cores = count_cores(machine, world.machine.count);
    world.reaches_gpu = reaches_gpu();
    MPI_Comm_free(&machine);
    return world;
}

/* A launcher ends every rank once one has left with an error, so all wait for rank 0's report. */
static void stop(void) {
    for (int lane = 0; lane < RANKS_LANES; lane++)
        free(lanes[lane].requests);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows neither MPI_Test nor kept requests */
static bool vote(int *ballot, double patience) {
    const double started = MPI_Wtime();
    MPI_Request request;
    int done = 0;
    MPI_Iallreduce(MPI_IN_PLACE, ballot, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
    while (!done && MPI_Wtime() - started < patience)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done;
}

static void post(ranks_lane lane, int rank, void *data, size_t bytes, bool sends) {
    struct pending *own = &lanes[lane];
    const int tag = (int)lane;
    for (size_t done = 0; done < bytes; done += MOST_BYTES) {
        const int piece = bytes - done < MOST_BYTES ? (int)(bytes - done) : MOST_BYTES;
        if (own->count == own->room) {
            own->room = 2 * own->room + 8;
            own->requests = resize_or_abort(own->requests, (size_t)own->room * sizeof(MPI_Request));
        }
        MPI_Request *request = &own->requests[own->count++];
        if (sends)
            MPI_Isend((char *)data + done, piece, MPI_BYTE, rank, tag, MPI_COMM_WORLD, request);
        else
            MPI_Irecv((char *)data + done, piece, MPI_BYTE, rank, tag, MPI_COMM_WORLD, request);
    }
}

static void wait_for(ranks_lane lane) {
    for (int i = 0; i < lanes[lane].count; i++)
        MPI_Wait(&lanes[lane].requests[i], MPI_STATUS_IGNORE);
    lanes[lane].count = 0;
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* Some MPIs compare unsigned numbers as signed, so they are given as such, in the same order. */
static void flip_signs(uint64_t *numbers, int64_t count, ranks_reduction how) {
    for (int64_t i = 0; i < count && how == RANKS_MAX_UNSIGNED; i++)
        numbers[i] ^= 1ULL << 63;
}

static void reduce(void *numbers, int64_t count, ranks_reduction how) {
    MPI_Datatype type = how == RANKS_SUM_INTEGERS   ? MPI_UINT64_T
                        : how == RANKS_MAX_UNSIGNED ? MPI_INT64_T
                                                    : MPI_DOUBLE;
    MPI_Op operation = how == RANKS_SUM_INTEGERS || how == RANKS_SUM_REALS ? MPI_SUM
                       : how == RANKS_MIN_REALS                            ? MPI_MIN
                                                                           : MPI_MAX;
    const int64_t most = MOST_BYTES / NUMBER_BYTES;
    flip_signs(numbers, count, how);
    for (int64_t done = 0; done < count; done += most)
        MPI_Allreduce(MPI_IN_PLACE, (char *)numbers + done * NUMBER_BYTES,
                      (int)(count - done < most ? count - done : most), type, operation,
                      MPI_COMM_WORLD);
    flip_signs(numbers, count, how);
}

static void gather(const void *own, size_t bytes, void *all) {
    MPI_Allgather(own, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, MPI_COMM_WORLD);
}

static void broadcast(void *data, size_t bytes, int from) {
    MPI_Bcast(data, (int)bytes, MPI_BYTE, from, MPI_COMM_WORLD);
}

static void trade(const int64_t *sent, int64_t *received, int each) {
    MPI_Alltoall(sent, each, MPI_INT64_T, received, each, MPI_INT64_T, MPI_COMM_WORLD);
}

static void scan(int64_t *numbers, int64_t count) {
    MPI_Scan(MPI_IN_PLACE, numbers, (int)count, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
}

static void share_h5_file(int64_t access_list) {
#ifdef H5_HAVE_PARALLEL
    H5Pset_fapl_mpio(access_list, MPI_COMM_WORLD, MPI_INFO_NULL);
#else
    (void)access_list;
#endif
}

const transport *transport_of_build(void) {
    static const transport table = {start,     stop,  abort_all, vote, reduce,   gather,
                                    broadcast, trade, scan,      post, wait_for, share_h5_file};
    return &table;
}

#endif
