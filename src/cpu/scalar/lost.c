/* The share that open edges drop. */
#include "numerics/lost.h"
#include "cpu/loops/loops.h"

void SILT_SCALAR(silt_cpu_lose)(const silt_job *job, silt_range rows, double *lost) {
    for (int64_t index = rows.begin; index < rows.end; index++)
        silt_row_lose(job, index, lost);
}
