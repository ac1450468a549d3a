/* The processes of a run under mpirun. Without it there is one rank, and every call here is
 * trivial.
 *
 * A call that takes a context is collective: all ranks make it, in the same order. Each starts
 * with a vote, in which a rank that has failed takes part from ranks_finish. So after a failure
 * anywhere, the next collective call gives false everywhere, and all ranks unwind alike. */
#ifndef SILT_RUNTIME_RANKS_H
#define SILT_RUNTIME_RANKS_H

#include "runtime/partition.h"

/* This rank among those on its machine. */
typedef struct ranks_machine {
    int count, self;
} ranks_machine;

/* Joins the other ranks, if a launcher started this process. Only rank 0 prints from here on. */
bool ranks_start(context *ctx);

/* If any rank has failed, moves the lowest one's error to `side` on all of them, and gives true.
 * Collective calls then work again. */
bool ranks_set_error_aside(context *ctx, context *side);

/* As context_finish, with the error of the lowest rank that failed. */
int ranks_finish(context *ctx);

/* Whether a launcher gave this process a rank, and one above 0. They need no ranks_start. */
bool ranks_launched(void);
bool ranks_launched_as_follower(void);

bool ranks_available(void); /* in this build */
int ranks_count(void);
int ranks_self(void);
ranks_machine ranks_on_machine(void);

static inline bool ranks_several(void) { return ranks_count() > 1; }
static inline bool ranks_leading(void) { return ranks_self() == 0; }

/* Whether MPI is to be given copies on the host, rather than the device's own arrays. */
bool ranks_stage_messages(bool gpu);

/* A rank's part of so many rows. Rank 0's is the largest, and each starts on a multiple of 8. */
row_range ranks_share(int64_t rows, int rank);

/* Whether all ranks are `well`. One that is not stores its own error, now or later. */
bool ranks_agree(context *ctx, bool well);

typedef enum ranks_reduction {
    RANKS_SUM_INTEGERS, /* of 64 bits, wrapping */
    RANKS_MAX_UNSIGNED,
    RANKS_SUM_REALS,
    RANKS_MIN_REALS, /* not NaN */
    RANKS_MAX_REALS
} ranks_reduction;

/* Replaces numbers of 8 bytes by their reduction over the ranks. */
bool ranks_reduce(context *ctx, void *numbers, int64_t count, ranks_reduction how);

/* Every rank's bytes in turn. The context owns them; NULL after an error. */
void *ranks_gather(context *ctx, const void *own, size_t bytes);

/* Records of one size, which the context owns. It starts as zeros. */
typedef struct ranks_batch {
    char *records;
    int64_t count, room;
} ranks_batch;

/* Makes room for so many, which may move the records. */
bool ranks_batch_reserve(context *ctx, ranks_batch *batch, int64_t count, size_t size);

/* Many rows are exchanged in rounds, so that the batches take little memory. */
enum { RANKS_ROWS_A_ROUND = 1 << 18 };

/* Empties one batch for each of several ranks. What arrives is appended, in the order of the ranks.
 */
bool ranks_exchange(context *ctx, ranks_batch *sent, size_t size, ranks_batch *received);

/* Sends each record to the rank that `owner` gives, or nowhere if that is negative. It replaces the
 * records and their count by those that arrive, which the context owns. */
typedef int ranks_owner(const void *record, const void *data);
bool ranks_route(context *ctx, char **records, int64_t *count, size_t size, ranks_owner *owner,
                 const void *data);

/* Gives each rank so many numbers, and takes as many from each. */
bool ranks_trade(context *ctx, const int64_t *sent, int64_t *received, int each);

/* Replaces numbers by their sums over this rank and those below it. */
bool ranks_scan(context *ctx, int64_t *numbers, int64_t count);

/* Finds where this rank's items start, and the total. */
bool ranks_line_up(context *ctx, row_range *own, int64_t *total);

/* Messages between two ranks, which travel while both go on working. Those of one lane
 * arrive in order. They hold no vote: a rank that fails among them ends the others by force. */
typedef enum ranks_lane {
    RANKS_SUMS,
    RANKS_PARTICLES,
    RANKS_FIELDS,
    RANKS_HOST, /* for those that are waited for at once */
    RANKS_LANES
} ranks_lane;

void ranks_send(ranks_lane lane, int to, const void *data, size_t bytes);
void ranks_receive(ranks_lane lane, int from, void *data, size_t bytes);
void ranks_wait(ranks_lane lane);

/* Has a file access list of parallel HDF5 open one file for all ranks. It is collective, but holds
 * no vote. */
void ranks_share_h5_file(int64_t access_list);

/* Ends the run if a short step of writing that file takes many minutes. Parallel HDF5 waits for
 * ever for a rank whose metadata could not be written. */
void ranks_set_deadline(const char *path);
void ranks_lift_deadline(void);

#endif
