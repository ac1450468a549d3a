/* From points to the bins between given edges. */
#ifndef SILT_DEPOSIT_NUMERICS_DIGITIZE_H
#define SILT_DEPOSIT_NUMERICS_DIGITIZE_H

#include "deposit/numerics/rows.h"

/* One axis. A search starts at a guess, and looks at `window` bins from there: two if the edges are
 * even, and otherwise all, from the guess 0. */
typedef struct silt_bin_edges {
    silt_column points;
    const double *at;
    double lowest, highest, bins_a_length;
    int32_t bins, window;
} silt_bin_edges;

typedef struct silt_digitize_job {
    silt_bin_edges axes[SILT_MAX_HISTOGRAM_AXES];
    int axis_count, bin_size;
    silt_type type;
    int64_t count;
    silt_column bins;
    uint8_t *inside;
} silt_digitize_job;

SILT_INLINE int32_t silt_guess_bin(const silt_bin_edges *axis, double x) {
    const double guess = (x - axis->lowest) * axis->bins_a_length - 0.5;
    const double most = axis->bins - axis->window;
    return (int32_t)(guess > most ? most : guess > 0 ? guess : 0);
}

/* One step of a bisection, for a point in one of the `window` bins from `bin`. */
SILT_INLINE int32_t silt_narrow_bin(const double *edges, int32_t window, double x, int32_t bin) {
    return bin + (window / 2 & -(int32_t)(edges[bin + window / 2] <= x));
}

SILT_INLINE bool silt_edges_span(const silt_bin_edges *axis, double x) {
    return (x >= axis->lowest) & (x <= axis->highest);
}

SILT_INLINE double silt_decode_point(uint64_t bits, silt_type type) {
    return type == SILT_UINT64 ? (double)bits : silt_decode_number(bits, type);
}

#endif
