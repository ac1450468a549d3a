#include "cpu/loops/loops.h"

#define ENTRY(type, name) .name = SILT_VERSIONED(silt_cpu_##name),

const silt_cpu_loops SILT_VERSIONED(silt_cpu_loops) = {
    .add_listed = SILT_SCALAR(silt_cpu_add_listed),
    .regroup = SILT_SCALAR(silt_cpu_regroup),
    .lose = SILT_SCALAR(silt_cpu_lose),
    SILT_CPU_EACH_LOOP(ENTRY)};
