/* The sums of one bin's wide rows; see cpu/wide_rows.c. */
#include "deposit/cpu/loops/loops.h"
#include "deposit/cpu/loops/vectors.h"

enum { ROWS_AHEAD = 8, BYTES_AHEAD = 8192 };

typedef struct bin_sums {
    uint64_t peaks[SILT_CPU_WIDE_COLUMNS] SILT_ALIGNED;
    double scales[SILT_CPU_WIDE_COLUMNS];
    int64_t running[SILT_MAX_LEVELS][SILT_CPU_WIDE_COLUMNS];
    uint64_t totals[SILT_CPU_WIDE_COLUMNS][2 * SILT_MAX_LEVELS];
} bin_sums;

SILT_INLINE double real_at(silt_type type, const char *values, int64_t k) {
    return type == SILT_FLOAT32 ? ((const float *)values)[k] : ((const double *)values)[k];
}

/* The first pass brings a bin's rows into the cache. Fetching the next bin's while these are added
 * would crowd them out. */
SILT_INLINE void fetch_ahead(const silt_cpu_wide_piece *piece, silt_column from, int64_t place,
                             int bytes) {
    const char *row =
        silt_column_at(from, piece->order[silt_min(place + ROWS_AHEAD, piece->used - 1)]);
    for (int at = 0; at < bytes; at += SILT_CACHE_LINE)
        __builtin_prefetch(row + at);
}

/* ---- One pass, for terms of like size ---- */

enum { LANES = 8, EXACT_ROWS = 16 };

/* The upper bits of the greatest magnitudes, and of the least less 1, so that a 0 does not count.
 */
typedef struct span {
    uint32_t greatest[LANES], least[LANES];
} span;

/* Knuth's sum of two numbers. Gives what its rounding drops. */
SILT_INLINE double add_exactly(double *sum, double term) {
    const double held = *sum, taken = (held + term) - held;
    *sum = held + term;
    return (held - (*sum - taken)) + (term - taken);
}

/* Whether all terms are finite and whole quanta of the long sums, and two sums do not round: that
 * of EXACT_ROWS float32 values in float64, and that of what as many float64 adds drop. */
SILT_INLINE bool is_exact(silt_type type, const span *seen, int64_t rows) {
    const int shift = type == SILT_FLOAT32 ? 23 : 20, top = type == SILT_FLOAT32 ? 254 : 2000;
    uint32_t greatest = 0, least = UINT32_MAX;
    for (int k = 0; k < LANES; k++) {
        greatest = seen->greatest[k] > greatest ? seen->greatest[k] : greatest;
        least = seen->least[k] < least ? seen->least[k] : least;
    }
    const int octaves = (int)(greatest >> shift) - (int)(least >> shift);
    return (int)(greatest >> shift) <= top &&
           octaves <= (type == SILT_FLOAT32 ? 25 : __builtin_clzll((uint64_t)rows) - 18);
}

/* Adds the first `count` of LANES values to the plain `sums`, or in float64 to the exact ones,
 * which have `rests`. */
SILT_INLINE void add_lanes(silt_type type, const char *values, int count, double weight,
                           double *restrict sums, double *restrict rests, span *restrict seen) {
    static const int64_t WINDOW[2 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};
    const int64_t *kept = WINDOW + LANES - count;
#pragma omp simd
    for (int k = 0; k < LANES; k++) {
        uint32_t size, less;
        if (type == SILT_FLOAT32) {
            const float term =
                silt_bits_float(((const silt_bits32 *)values)[k] & (k < count ? UINT32_MAX : 0));
            size = silt_float_bits(term) & INT32_MAX;
            less = size - 1;
            sums[k] += term;
        } else {
            const double term =
                weight * silt_bits_double(((const silt_bits64 *)values)[k] &
                                          (count == LANES ? UINT64_MAX : (uint64_t)kept[k]));
            size = (uint32_t)(silt_peak_of(term) >> 32);
            less = (uint32_t)((silt_peak_of(term) - 1) >> 32);
            rests[k] += add_exactly(&sums[k], term);
        }
        seen->greatest[k] = size > seen->greatest[k] ? size : seen->greatest[k];
        seen->least[k] = less < seen->least[k] ? less : seen->least[k];
    }
}

/* A later row is fetched line by line between the adds, so that the memory is never idle. */
SILT_INLINE void add_rows_exactly(silt_type type, const silt_cpu_wide_piece *piece,
                                  silt_range places, double *sums, double *rests, span *seen) {
    const silt_rows *rows = &piece->job->table.common.rows;
    const ptrdiff_t size = silt_type_size(type), count = piece->columns,
                    whole = count / LANES * LANES;
    const silt_column from = {rows->values[0].data + piece->first_column * size,
                              rows->values[0].stride};
    const int64_t ahead = BYTES_AHEAD / (count * size + SILT_CACHE_LINE) + 1,
                  last = piece->used - 1;
    /* A vector at the end of these rows stays within the array. */
    const int64_t readable = from.stride >= LANES / 2 * size ? rows->count - 2 : 0;
    span own = *seen;
    for (int64_t place = places.begin; place < places.end; place++) {
        const int64_t row = piece->order[place];
        const char *values = silt_column_at(from, row);
        const char *later = silt_column_at(from, piece->order[silt_min(place + ahead, last)]);
        const double weight = type == SILT_FLOAT32 ? 1 : silt_row_weight(rows, row);
        for (ptrdiff_t p = 0; p < whole; p += LANES) {
            __builtin_prefetch(later + p * size, 0, 2);
            add_lanes(type, values + p * size, LANES, weight, sums + p, rests + p, &own);
        }
        __builtin_prefetch(later + count * size - 1, 0, 2);
        if (whole == count)
            continue;
        __builtin_prefetch(later + whole * size, 0, 2);
        double padded[LANES];
        const char *end = values + whole * size;
        if (row >= readable) {
            memset(padded, 0, sizeof padded);
            end = memcpy(padded, end, (size_t)((count - whole) * size));
        }
        add_lanes(type, end, (int)(count - whole), weight, sums + whole, rests + whole, &own);
    }
    *seen = own;
}

/* Gives the exact sums rounded once, which are the long sums' bits, or false if the terms do not
 * allow that. */
SILT_INLINE bool sum_exactly_as(silt_type type, const silt_cpu_wide_piece *piece, double *results) {
    const silt_range places = piece->places;
    const int count = (piece->columns + LANES - 1) / LANES * LANES;
    const size_t bytes = (size_t)count * sizeof(double);
    double sums[SILT_CPU_WIDE_COLUMNS] SILT_ALIGNED,
        rests[SILT_CPU_WIDE_COLUMNS + LANES] SILT_ALIGNED;
    double some[SILT_CPU_WIDE_COLUMNS] SILT_ALIGNED;
    span seen = {0};
    memset(seen.least, 0xff, sizeof seen.least);
    memset(sums, 0, bytes);
    memset(rests, 0, bytes);
    for (int64_t first = places.begin; first < places.end; first += EXACT_ROWS) {
        const silt_range group = {first, silt_min(first + EXACT_ROWS, places.end)};
        const bool is_apart = type == SILT_FLOAT32 && first > places.begin;
        if (is_apart)
            memset(some, 0, bytes);
        else if (first > places.begin)
            SILT_FOR_POINTS rests[p] = add_exactly(&sums[p], rests[p]);
        add_rows_exactly(type, piece, group, is_apart ? some : sums, rests, &seen);
        if (!is_exact(type, &seen, places.end - places.begin))
            return false;
        if (is_apart)
            SILT_FOR_POINTS rests[p] += add_exactly(&sums[p], some[p]);
    }
    for (int p = 0; p < piece->columns; p++)
        results[p] = sums[p] + rests[p];
    return true;
}

static bool sum_exactly(const silt_cpu_wide_piece *piece, double *results) {
    /* Among more, some value is likely to be too small. */
    enum { MOST_FLOAT32_ROWS = 1 << 14, MOST_FLOAT64_ROWS = 1 << 18 };
    const silt_wide_job *job = piece->job;
    const int64_t rows = piece->places.end - piece->places.begin;
    if (silt_wide_packed_type(job) == SILT_FLOAT32 && !job->table.common.rows.has_weight)
        return rows <= MOST_FLOAT32_ROWS && sum_exactly_as(SILT_FLOAT32, piece, results);
    return silt_wide_packed_type(job) == SILT_FLOAT64 && job->levels > 1 &&
           rows <= MOST_FLOAT64_ROWS && sum_exactly_as(SILT_FLOAT64, piece, results);
}

/* ---- Two passes ---- */

/* With 0 levels, it raises the peaks. The type is the values' where they lie side by side. */
SILT_INLINE void take_rows_as(int levels, silt_type type, const silt_cpu_wide_piece *piece,
                              silt_range places, bin_sums *sums) {
    const silt_wide_job *job = piece->job;
    const silt_rows *rows = &job->table.common.rows;
    const int count = piece->columns, size = silt_type_size(type);
    const silt_column from = {rows->values[0].data + piece->first_column * job->value_step,
                              rows->values[0].stride};
    for (int64_t place = places.begin; place < places.end; place++) {
        const int64_t row = piece->order[place];
        const double weight = silt_row_weight(rows, row);
        const char *values = silt_column_at(from, row);
        double widened[SILT_CPU_WIDE_COLUMNS];
        if (type > SILT_FLOAT64)
            for (int p = 0; p < count; p++)
                widened[p] = silt_wide_value(job, row, piece->first_column + p);
        else if (levels == 0)
            fetch_ahead(piece, from, place, count * size);
        SILT_FOR_POINTS {
            const double term =
                weight * (type > SILT_FLOAT64 ? widened[p] : real_at(type, values, p));
            if (levels == 0)
                sums->peaks[p] =
                    (uint64_t)silt_max((int64_t)sums->peaks[p], (int64_t)silt_peak_of(term));
            else
                silt_running_add(levels, term, sums->scales[p], &sums->running[0][p],
                                 &sums->running[1][p]);
        }
    }
}

SILT_INLINE void take_rows(int levels, const silt_cpu_wide_piece *piece, silt_range places,
                           bin_sums *sums) {
    if (silt_wide_packed_type(piece->job) == SILT_FLOAT32)
        take_rows_as(levels, SILT_FLOAT32, piece, places, sums);
    else if (silt_wide_packed_type(piece->job) == SILT_FLOAT64)
        take_rows_as(levels, SILT_FLOAT64, piece, places, sums);
    else
        take_rows_as(levels, SILT_INT64, piece, places, sums);
}

static void add_rows(const silt_cpu_wide_piece *piece, silt_range places, bin_sums *sums) {
    for (int level = 0; level < SILT_MAX_LEVELS; level++)
        memset(sums->running[level], 0, (size_t)piece->columns * sizeof(int64_t));
    if (piece->job->levels == 1)
        take_rows(1, piece, places, sums);
    else
        take_rows(2, piece, places, sums);
}

/* Before AVX-512, no vector converts an int64 at once. */
SILT_INLINE silt_level running_level(int64_t sum) {
    return (silt_level){
        (double)(int32_t)((uint64_t)sum >> 32),
        silt_bits_double(silt_double_bits(0x1p52) | (uint64_t)silt_running_below(sum)) - 0x1p52};
}

static void sum_crowded(const silt_cpu_wide_piece *piece, bin_sums *sums, double *results) {
    const silt_range all = piece->places;
    memset(sums->totals, 0, sizeof sums->totals);
    for (int64_t begin = all.begin; begin < all.end; begin += SILT_RUNNING_TERMS) {
        add_rows(piece, (silt_range){begin, silt_min(begin + SILT_RUNNING_TERMS, all.end)}, sums);
        for (int p = 0; p < piece->columns; p++)
            for (int64_t level = 0; level < piece->job->levels; level++)
                silt_total_take(&sums->totals[p][2 * level], sums->running[level][p]);
    }
    for (int p = 0; p < piece->columns; p++)
        results[p] = silt_total_value(piece->job->levels, sums->totals[p], sums->peaks[p]);
}

bool SILT_VERSIONED(silt_cpu_sum_wide_rows)(const silt_cpu_wide_piece *piece, double *results) {
    const int count = piece->columns;
    uint64_t infinite = 0;
    bin_sums sums;
    if (sum_exactly(piece, results))
        return true;
    memset(sums.peaks, 0, (size_t)count * sizeof *sums.peaks);
    take_rows(0, piece, piece->places, &sums);
    for (int p = 0; p < count; p++) {
        infinite |= (sums.peaks[p] + (1ULL << 52)) >> 63;
        sums.scales[p] = silt_peak_scale(sums.peaks[p]);
    }
    if (infinite)
        return false;
    if (piece->places.end - piece->places.begin > SILT_RUNNING_TERMS) {
        sum_crowded(piece, &sums, results);
        return true;
    }
    add_rows(piece, piece->places, &sums);
    SILT_FOR_POINTS results[p] = silt_quanta_value(
        silt_levels_value(running_level(sums.running[0][p]), running_level(sums.running[1][p])),
        sums.peaks[p]);
    return true;
}

/* ---- Writing and screening ---- */

bool SILT_VERSIONED(silt_cpu_write_wide_sums)(const silt_wide_job *job, int64_t bin,
                                              silt_range columns, const double *sums) {
    const silt_job *common = &job->table.common;
    const int64_t count = columns.end - columns.begin;
    const double scale = common->scale;
    int64_t overflow = 0;
    if (common->field.add || job->result_step != silt_type_size(common->field.type)) {
        const silt_output output = silt_output_of(common, NULL);
        for (int64_t k = 0; k < count; k++)
            overflow |= silt_write_wide_sum(job, &output, bin, columns.begin + k, sums[k]);
        return overflow;
    }
    char *to = silt_plane_at(&common->field.planes[0], (int64_t[]){0, 0, bin}) +
               columns.begin * job->result_step;
    if (common->field.type == SILT_FLOAT32)
        for (int64_t k = 0; k < count; k++) {
            ((float *)to)[k] = (float)(0.0 + sums[k] * scale);
            overflow |= !(fabsf(((float *)to)[k]) <= FLT_MAX);
        }
    else
        for (int64_t k = 0; k < count; k++) {
            ((double *)to)[k] = 0.0 + sums[k] * scale;
            overflow |= (int64_t)((silt_peak_of(((double *)to)[k]) + (1ULL << 52)) >> 63);
        }
    return overflow;
}

bool SILT_VERSIONED(silt_cpu_is_finite_row)(const silt_wide_job *job, int64_t row) {
    const silt_rows *rows = &job->table.common.rows;
    const char *values = silt_column_at(rows->values[0], row);
    const silt_type type = silt_wide_packed_type(job);
    const int64_t count = job->columns;
    int32_t narrow = 0; /* the peaks are bits, so that a NaN is the largest */
    for (int64_t k = 0; k < (type == SILT_FLOAT32 ? count : 0); k++) {
        const int32_t own = (int32_t)(silt_float_bits(((const float *)values)[k]) & INT32_MAX);
        narrow = own > narrow ? own : narrow;
    }
    int64_t peak = (int64_t)silt_peak_of(silt_bits_float((uint32_t)narrow));
    for (int64_t k = 0; k < (type == SILT_FLOAT64 ? count : 0); k++)
        peak = silt_max(peak, (int64_t)silt_peak_of(((const double *)values)[k]));
    for (int64_t k = 0; k < (type > SILT_FLOAT64 ? count : 0); k++)
        peak = silt_max(peak, (int64_t)silt_peak_of(silt_wide_value(job, row, k)));
    return fabs(silt_row_weight(rows, row) * silt_bits_double((uint64_t)peak)) <= DBL_MAX;
}
