/* What ranks.c asks of MPI. */
#ifndef SILT_RUNTIME_TRANSPORT_H
#define SILT_RUNTIME_TRANSPORT_H

#include "runtime/ranks.h"

typedef struct transport_world {
    int count, self;
    ranks_machine machine;
    int cores;        /* that fall to this rank */
    bool reaches_gpu; /* MPI says that it takes device memory */
} transport_world;

typedef struct transport {
    transport_world (*start)(void);
    void (*stop)(void);
    void (*abort)(int status);
    /* Replaces the ballot by the least of all. False if that takes over `patience` seconds. */
    bool (*vote)(int *ballot, double patience);
    void (*reduce)(void *numbers, int64_t count, ranks_reduction how);
    void (*gather)(const void *own, size_t bytes, void *all);
    void (*broadcast)(void *data, size_t bytes, int from);
    void (*trade)(const int64_t *sent, int64_t *received, int each);
    void (*scan)(int64_t *numbers, int64_t count);
    void (*post)(ranks_lane lane, int rank, void *data, size_t bytes, bool sends);
    void (*wait)(ranks_lane lane);
    void (*share_h5_file)(int64_t access_list);
} transport;

#ifdef SILT_HAS_MPI
const transport *transport_of_build(void);
#else
static inline const transport *transport_of_build(void) { return NULL; }
#endif

#endif
