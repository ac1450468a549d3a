/* See clouds.c. */

SILT_INLINE void SILT_TYPED(add_strip)(pass what, tile_work *work, double norm, double term,
                                       int place, const SILT_REAL *values) {
    double *numbers = work->numbers + place;
    int64_t *upper = work->sums[0] + place, *lower = work->sums[1] + place;
    const int count = STRIP;
    if (what == EXACT_PEAKS) {
        SILT_FOR_POINTS numbers[p] = silt_greatest(numbers[p], fabs(values[p] * norm * term));
    } else {
        SILT_FOR_POINTS silt_running_add(silt_levels(sizeof *values == sizeof(float)),
                                         values[p] * norm * term, numbers[p], &upper[p], &lower[p]);
    }
}

static void SILT_TYPED(weigh_strips)(tile_work *work, const silt_cloud *cloud,
                                     const strips *found) {
    SILT_REAL values[TILE_SAMPLES + VECTOR] SILT_ALIGNED;
    const double norm = cloud->norm, term = cloud->term;
    const int count = STRIP;
    const int64_t listed = found->count;
    const pass what = work->pass;
    for (int64_t n = 0; n < listed; n++) {
        const double *squares = squares_at(found, found->places[n]);
        const double depth = found->depths[found->places[n] >> found->shift];
        SILT_FOR_POINTS values[n * STRIP + p] = SILT_TYPED(silt_depth)(depth, squares[p], 0);
    }
    SILT_FOR_POINTS values[listed * STRIP + p] = 0; /* to fill a vector */
    (SILT_TYPED(silt_kernel_values))(silt_kernel_along(work->job, cloud->resolved),
                                     (int)silt_divide_up(listed * STRIP, VECTOR) * VECTOR, values);
    for (int64_t n = 0; n < listed; n++)
        SILT_TYPED(add_strip)(what, work, norm, term, found->places[n], values + n * STRIP);
}
