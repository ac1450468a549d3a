#include "cpu/loops/loops.h"

void SILT_SCALAR(silt_cpu_gather)(const silt_gather_job *job, silt_range rows) {
    for (int64_t index = rows.begin; index < rows.end; index++) {
        const silt_gather_point point = silt_gather_locate(job, index);
        float narrow[SILT_GROUP] = {0};
        double wide[SILT_GROUP] = {0};
        if (job->type == SILT_FLOAT32) {
            if (point.verdict == SILT_USED)
                silt_interpolate_f32(job, point.spots, narrow);
            silt_gather_store_f32(job, index, &point, narrow);
        } else {
            if (point.verdict == SILT_USED)
                silt_interpolate_f64(job, point.spots, wide);
            silt_gather_store_f64(job, index, &point, wide);
        }
    }
}
