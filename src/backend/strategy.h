/* Chooses how to cut up a job, and lays out the scratch memory that every back end needs. */
#ifndef SILT_BACKEND_STRATEGY_H
#define SILT_BACKEND_STRATEGY_H

#include "numerics/records.h"
#include "numerics/schedule.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct silt_limits {
    size_t tile_bytes;   /* a tile exceeds this only if one component of one region does */
    size_t cell_bytes;   /* of one component of one node */
    int32_t cheap_tiles; /* up to this many, binning gains nothing from larger tiles */
} silt_limits;

/* Hands out aligned parts of one allocation. With no memory it only adds up their sizes. */
typedef struct silt_arena {
    char *memory;
    size_t used;
} silt_arena;

void *silt_arena_take(silt_arena *arena, int64_t count, size_t size);

silt_tiling silt_tiling_choose(const silt_job *job, silt_limits limits);

/* The order that a sort gives suits every coarser tiling too. */
silt_tiling silt_tiling_for_sort(const silt_job *job);

/* How many groups a survey counts by; see silt_row_group. */
int32_t silt_survey_groups(const silt_job *job, const silt_tiling *tiling);

/* The job as its survey and as its tiles take it. Only one of them counts the unused rows: the
 * tiles of a table that is not binned, which can often do without a survey, or else the survey. */
typedef struct silt_roles {
    silt_job survey, fill;
    bool surveys;
} silt_roles;

silt_roles silt_roles_assign(const silt_job *job, const silt_tiling *tiling);

/* Takes the parts that must start as zeros last, from `*zeros` on. */
silt_schedule silt_schedule_lay_out(const silt_job *job, silt_tiling tiling, int32_t most_shares,
                                    silt_arena *arena, size_t *zeros);

/* The buffers of a pass of any of the job's components, and of the peak pass before it. */
typedef struct silt_passes {
    silt_pass main, peak;
} silt_passes;

silt_passes silt_passes_lay_out(const silt_job *job, const silt_schedule *schedule,
                                silt_arena *arena);

/* Moves on to the next components; false once all are done. */
bool silt_passes_next(const silt_job *job, const silt_schedule *schedule, silt_passes *passes);

#ifdef __cplusplus
}
#endif
#endif
