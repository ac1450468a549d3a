/* The sums of one bin's wide rows; see cpu/wide_rows.c. */
#include "deposit/cpu/loops/loops.h"
#include "deposit/cpu/loops/vectors.h"

enum { ROWS_AHEAD = 8 };

typedef struct bin_sums {
    uint64_t peaks[SILT_CPU_WIDE_COLUMNS] SILT_ALIGNED;
    double scales[SILT_CPU_WIDE_COLUMNS];
    int64_t running[SILT_MAX_LEVELS][SILT_CPU_WIDE_COLUMNS];
    uint64_t totals[SILT_CPU_WIDE_COLUMNS][2 * SILT_MAX_LEVELS];
} bin_sums;

static bool has_float32_rows(const silt_wide_job *job) {
    return job->table.common.rows.value_type == SILT_FLOAT32 && job->value_step == sizeof(float);
}

/* Of their bits, so that a NaN is the largest. */
SILT_INLINE int32_t larger_magnitude(int32_t bits, float value) {
    const int32_t own = (int32_t)(silt_float_bits(value) & INT32_MAX);
    return own > bits ? own : bits;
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

/* Unweighted float32 values within so many octaves of each other are all whole quanta, and so many
 * of them add up in float64 without rounding. */
enum { EXACT_OCTAVES = 25, EXACT_TERMS = 16 };

/* Among more, some value is likely to be too small. */
enum { MOST_EXACT_ROWS = 1 << 14 };

/* Gives the long sums' bits in one pass, or false if the values do not allow that. */
static bool sum_exactly(const silt_cpu_wide_piece *piece, double *results) {
    const silt_column all = piece->job->table.common.rows.values[0];
    const silt_column from = {all.data + piece->first_column * sizeof(float), all.stride};
    const silt_range places = piece->places;
    const int count = piece->columns;
    double some[SILT_CPU_WIDE_COLUMNS] SILT_ALIGNED, rests[SILT_CPU_WIDE_COLUMNS] SILT_ALIGNED;
    uint32_t greatest = 0, least = UINT32_MAX; /* the latter less 1, so that a 0 does not count */
    for (int64_t first = places.begin; first == places.begin || first < places.end;
         first += EXACT_TERMS) {
        double *sums = first == places.begin ? results : some;
        memset(sums, 0, (size_t)count * sizeof *sums);
        for (int64_t place = first; place < silt_min(first + EXACT_TERMS, places.end); place++) {
            const float *values = (const float *)silt_column_at(from, piece->order[place]);
            fetch_ahead(piece, from, place, count * (int)sizeof *values);
#pragma omp simd reduction(max : greatest) reduction(min : least)
            for (int p = 0; p < count; p++) {
                const uint32_t size = silt_float_bits(values[p]) & INT32_MAX;
                greatest = size > greatest ? size : greatest;
                least = size - 1 < least ? size - 1 : least;
                sums[p] += values[p];
            }
        }
        if (greatest > silt_float_bits(FLT_MAX) || greatest >> 23 > (least >> 23) + EXACT_OCTAVES)
            return false;
        if (first == places.begin && places.end - first <= EXACT_TERMS)
            return true;
        if (first == places.begin) {
            memset(rests, 0, (size_t)count * sizeof *rests);
            continue;
        }
        SILT_FOR_POINTS { /* Knuth's sum of two numbers, with what its rounding drops */
            const double sum = results[p] + some[p], taken = sum - results[p];
            rests[p] += (results[p] - (sum - taken)) + (some[p] - taken);
            results[p] = sum;
        }
    }
    SILT_FOR_POINTS results[p] += rests[p];
    return true;
}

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
            const double term = weight * (type == SILT_FLOAT32   ? ((const float *)values)[p]
                                          : type == SILT_FLOAT64 ? ((const double *)values)[p]
                                                                 : widened[p]);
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
    const silt_rows *rows = &piece->job->table.common.rows;
    if (has_float32_rows(piece->job))
        take_rows_as(levels, SILT_FLOAT32, piece, places, sums);
    else if (piece->job->value_step == sizeof(double) && rows->value_type == SILT_FLOAT64)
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

/* Rounds as silt_level_value does. Before AVX-512, no vector converts an int64 at once. */
SILT_INLINE double running_value(int64_t sum) {
    return fma((double)(int32_t)((uint64_t)sum >> 32), 0x1p32,
               silt_bits_double(silt_double_bits(0x1p52) | (uint64_t)silt_running_below(sum)) -
                   0x1p52);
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
    if (has_float32_rows(piece->job) && !piece->job->table.common.rows.has_weight &&
        piece->places.end - piece->places.begin <= MOST_EXACT_ROWS && sum_exactly(piece, results))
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
        fma(running_value(sums.running[1][p]), 0x1p-49, running_value(sums.running[0][p])),
        sums.peaks[p]);
    return true;
}

bool SILT_VERSIONED(silt_cpu_write_wide_sums)(const silt_wide_job *job, int64_t bin,
                                              silt_range columns, const double *sums) {
    const silt_output output = silt_output_of(&job->table.common, NULL);
    const int64_t count = columns.end - columns.begin;
    int overflow = 0;
    if (output.field.add || output.field.type != SILT_FLOAT32 || job->result_step != 4) {
        for (int64_t k = 0; k < count; k++)
            overflow |= silt_write_wide_sum(job, &output, bin, columns.begin + k, sums[k]);
        return overflow;
    }
    float *to =
        (float *)silt_plane_at(&output.field.planes[0], (int64_t[]){0, 0, bin}) + columns.begin;
    for (int64_t k = 0; k < count; k++) {
        to[k] = (float)(0.0 + sums[k] * output.scale);
        overflow |= !(fabsf(to[k]) <= FLT_MAX);
    }
    return overflow;
}

bool SILT_VERSIONED(silt_cpu_is_finite_row)(const silt_wide_job *job, int64_t row) {
    const silt_rows *rows = &job->table.common.rows;
    const float *values = (const float *)silt_column_at(rows->values[0], row);
    const int64_t count = job->columns, narrow = has_float32_rows(job) ? count : 0;
    int32_t largest = 0;
    for (int64_t k = 0; k < narrow; k++)
        largest = larger_magnitude(largest, values[k]);
    uint64_t peak = silt_peak_of(silt_bits_float((uint32_t)largest));
    for (int64_t k = narrow; k < count; k++)
        peak =
            (uint64_t)silt_max((int64_t)peak, (int64_t)silt_peak_of(silt_wide_value(job, row, k)));
    return fabs(silt_row_weight(rows, row) * silt_bits_double(peak)) <= DBL_MAX;
}
