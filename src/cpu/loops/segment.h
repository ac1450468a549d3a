/* Consecutive samples of a line, on their way from the partial results to the caller's array. */
#ifndef SILT_CPU_LOOPS_SEGMENT_H
#define SILT_CPU_LOOPS_SEGMENT_H

#include "cpu/loops/batch.h"
#include "numerics/combine.h"

typedef struct silt_segment {
    int64_t merged[SILT_SEGMENT * SILT_GROUP] SILT_ALIGNED; /* by sample and component */
    int64_t at[3];                                          /* its first sample */
    int samples, components;
    bool empty;
} silt_segment;

/* Returns whether a sample overflowed. */
bool SILT_VERSIONED(silt_segment_write)(const silt_output *output, const silt_pass *pass,
                                        const silt_segment *from);

#endif
