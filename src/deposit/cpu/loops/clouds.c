/* Clouds with a radius; see numerics/clouds.h. A thread takes one share of a tile at a time. It
 * lists the strips of the tile that a cloud reaches, so that no loop's length depends on a line. */
#include "deposit/cpu/loops/loops.h"
#include "deposit/cpu/loops/vectors.h"

enum {
    TILE_SAMPLES = 1 << SILT_CPU_CLOUD_TILE_SHIFT,
    STRIP = 8,
    WORTH_TRIMMING = 6, /* lines */
    VECTOR = SILT_VECTOR_BYTES / sizeof(float),
    MOST_LINES = 32,                                /* of a tile */
    STRETCH = 64,                                   /* of a bin's clouds, tested at once */
    STRIPS_BETWEEN_LOOKS = 8 * TILE_SAMPLES / STRIP /* at the tile's least peak */
};

typedef enum pass { BOUND_PEAKS, EXACT_PEAKS, ONE_LEVEL, TWO_LEVELS } pass;

typedef struct tile_work {
    double numbers[TILE_SAMPLES] SILT_ALIGNED; /* the peaks, or their scales */
    int64_t sums[SILT_MAX_LEVELS][TILE_SAMPLES];
    const silt_clouds_job *job;
    silt_cloud_tile tile;
    pass pass;
    int terms; /* the most in any running sum */
    double least_to_raise;
    int strips_since_look;
} tile_work;

typedef struct strips {
    double squares[TILE_SAMPLES] SILT_ALIGNED;   /* along the last axis */
    double depths[TILE_SAMPLES / STRIP + STRIP]; /* by line, before that axis is taken off */
    int places[2 * TILE_SAMPLES / STRIP];        /* of each strip's first sample in the tile */
    int count, shift;
} strips;

static int place_of(const silt_clouds_job *job, int i, int j, int k) {
    return (((i << job->shifts[1]) + j) << job->shifts[2]) + k;
}

SILT_INLINE const double *squares_at(const strips *found, int place) {
    return found->squares + (place & ((1 << found->shift) - 1));
}

/* Fills the squares of whole strips, and gives each one's least. */
static void square_strips(silt_span along, int corner, int first, int end, strips *found,
                          double *least) {
    const double centre = along.nearest + along.offset;
    const int count = STRIP;
    for (int strip = first; strip < end; strip++) {
        const int start = corner + strip * STRIP;
        double *squares = found->squares + (ptrdiff_t)strip * STRIP;
        SILT_FOR_POINTS squares[p] = silt_span_square(&along, start + p);
        const double low = silt_greatest(start, along.first);
        const double high = silt_least(start + STRIP - 1, along.last);
        least[strip] = low > centre    ? silt_span_square(&along, low)
                       : high < centre ? silt_span_square(&along, high)
                                       : 0;
    }
}

/* Each strip is reached by a run of lines, whose ends follow from the circle. */
static void list_strips(const tile_work *work, const silt_span *spans, strips *found) {
    const int32_t *corner = work->tile.first;
    const silt_span across = spans[1];
    const int first = ((int)spans[2].first - corner[2]) / STRIP;
    const int end = ((int)spans[2].last - corner[2]) / STRIP + 1;
    const int lines = (int)(across.last - across.first) + 1, shift = found->shift;
    const double centre = across.nearest + across.offset - across.first;
    const bool trims = lines > WORTH_TRIMMING && across.radii_a_cell > 0;
    const double reach = trims ? (1 + 1e-9) / across.radii_a_cell : 0;
    double least_squares[TILE_SAMPLES / STRIP];
    int listed = 0;
    square_strips(spans[2], corner[2], first, end, found, least_squares);
    for (int i = (int)spans[0].first; i <= (int)spans[0].last; i++) {
        const double of_plane = 1 - silt_span_square(&spans[0], i);
        const int start = place_of(work->job, i - corner[0], (int)across.first - corner[1], 0);
        const int count = (lines + STRIP - 1) & -STRIP, line = (int)across.first;
        double *depths = found->depths + (start >> shift);
        SILT_FOR_POINTS depths[p] = of_plane - silt_span_square(&across, line + p);
        for (int strip = first; strip < end; strip++) {
            const double room = of_plane - least_squares[strip];
            int low = 0, high = lines - 1, *places = found->places + listed;
            if (trims) { /* with a margin for rounding */
                const double half = sqrt(silt_greatest(room, 0) + 1e-15) * reach + 1e-3;
                low = (int)silt_least(silt_greatest(ceil(centre - half), 0), lines);
                high = (int)silt_greatest(silt_least(floor(centre + half), high), low - 1);
            }
            SILT_FOR_POINTS places[p] = start + ((low + p) << shift) + strip * STRIP;
            listed += room > 0 ? high + 1 - low : 0;
        }
    }
    found->count = listed;
}

static void look_at_peaks(tile_work *work) {
    const silt_cloud_tile *tile = &work->tile;
    double least = INFINITY;
    for (int n = 0; n < tile->count[0] * tile->count[1]; n++) {
        const double *peaks =
            work->numbers + place_of(work->job, n / tile->count[1], n % tile->count[1], 0);
#pragma omp simd reduction(min : least)
        for (int k = 0; k < tile->count[2]; k++)
            least = peaks[k] < least ? peaks[k] : least;
    }
    work->least_to_raise = silt_least_to_raise(least);
    work->strips_since_look = 0;
}

static void bound_peaks(tile_work *work, const silt_cloud *cloud, const strips *found) {
    const double peak = silt_cloud_peak(cloud->norm, cloud->term);
    const int count = STRIP;
    for (const int *place = found->places; place < found->places + found->count; place++) {
        const double *squares = squares_at(found, *place);
        const double depth = found->depths[*place >> found->shift];
        double *peaks = work->numbers + *place;
        SILT_FOR_POINTS peaks[p] = silt_greatest(peaks[p], squares[p] < depth ? peak : 0);
    }
}

#define SILT_TYPED_HEADER "deposit/cpu/loops/clouds_typed.h"
#include "runtime/both_precisions.h"

/* A bit for each of a tile's lines that lies deeper than `bound` at that square. */
SILT_INLINE uint32_t lines_deeper(const float *depths, float square, float bound) {
    uint32_t lines = 0;
    for (int first = 0; first < MOST_LINES; first += VECTOR) {
#if defined(__AVX512F__)
        const uint32_t some = _mm512_cmp_ps_mask(_mm512_load_ps(depths + first) - square,
                                                 _mm512_set1_ps(bound), _CMP_GT_OQ);
#elif defined(__AVX2__)
        const uint32_t some =
            (uint32_t)_mm256_movemask_ps((__m256)(_mm256_load_ps(depths + first) - square > bound));
#else
        uint32_t some = 0;
        for (int p = 0; p < VECTOR; p++)
            some |= (uint32_t)(depths[first + p] - square > bound) << p;
#endif
        lines |= some << first;
    }
    return lines;
}

typedef struct line_run {
    int first, end;
} line_run;

static line_run run_of(uint32_t lines) {
    return lines ? (line_run){__builtin_ctz(lines), 32 - __builtin_clz(lines)} : (line_run){0, 0};
}

/* In short loops, of which a processor can have several rounds under way. */
SILT_INLINE void weigh_wide_strip(line_run all, line_run core, const float *depths,
                                  const float *squares, float (*weights)[VECTOR]) {
    const int count = VECTOR;
#pragma GCC unroll 2
    for (int line = all.first; line < all.end; line++)
        SILT_FOR_POINTS weights[line][p] =
            silt_wendland_outskirts(silt_wide_depth(depths[line], squares[p]));
    for (int line = core.first; line < core.end; line++)
        SILT_FOR_POINTS weights[line][p] =
            silt_with_core(silt_wide_depth(depths[line], squares[p]), weights[line][p]);
}

/* A strip of the tile at a time, down the lines that the cloud reaches. */
static void add_wide_cloud(tile_work *work, const silt_cloud *cloud, const silt_span *spans) {
    const int32_t *corner = work->tile.first;
    const silt_span across = spans[1], along = spans[2];
    const int first = ((int)along.first - corner[2]) & -VECTOR, last = (int)along.last - corner[2];
    const int nearest = (int)silt_least(
        silt_greatest(floor(along.nearest + along.offset + 0.5), along.first), along.last);
    const int low = corner[1], left = corner[2];
    const double factor = cloud->norm * cloud->term;
    float squares[TILE_SAMPLES / MOST_LINES] SILT_ALIGNED, depths[MOST_LINES] SILT_ALIGNED;
    for (int k = first, count = VECTOR; k <= last; k += count)
        SILT_FOR_POINTS squares[k + p] = (float)silt_span_square(&along, left + k + p);
    for (int count = MOST_LINES, p = 0; p < count; p++)
        depths[p] = (float)(1 - silt_span_square(&across, low + p));
    for (int k = first; k <= last; k += VECTOR) {
        const int at = (int)silt_min(silt_max(nearest - left, k), k + VECTOR - 1);
        const float least = (float)silt_least(
            squares[at], silt_least(squares[at - (at > k)], squares[at + (at < k + VECTOR - 1)]));
        const line_run all = run_of(lines_deeper(depths, least, 0));
        float weights[MOST_LINES][VECTOR] SILT_ALIGNED;
        weigh_wide_strip(all, run_of(lines_deeper(depths, least, SILT_CORE_DEPTH)), depths,
                         squares + k, weights);
        for (int i = (int)spans[0].first; i <= (int)spans[0].last; i++) {
            const int count = VECTOR, step = place_of(work->job, 0, 1, 0);
            int place = place_of(work->job, i - corner[0], all.first, k);
            for (int line = all.first; line < all.end; line++, place += step)
                SILT_FOR_POINTS silt_running_add(1, weights[line][p] * factor,
                                                 work->numbers[place + p],
                                                 &work->sums[0][place + p], NULL);
        }
    }
}

typedef enum transfer { LOAD_PEAKS, LOAD_SCALES, RAISE_PEAKS, ADD_SUMS } transfer;

static void transfer_tile(tile_work *work, transfer what) {
    const silt_clouds_job *job = work->job;
    const silt_cloud_tile *tile = &work->tile;
    for (int n = 0; n < tile->count[0] * tile->count[1]; n++) {
        const int i = n / tile->count[1], j = n % tile->count[1];
        int64_t sample =
            silt_sample_number(job, tile->first[0] + i, tile->first[1] + j, tile->first[2]);
        for (int k = 0, place = place_of(job, i, j, 0); k < tile->count[2]; k++, place++, sample++)
            if (what == LOAD_PEAKS)
                work->numbers[place] =
                    silt_bits_double(__atomic_load_n(&job->peaks[sample], __ATOMIC_RELAXED));
            else if (what == LOAD_SCALES)
                work->numbers[place] = silt_peak_scale(job->peaks[sample]);
            else if (what == RAISE_PEAKS)
                silt_word_raise(&job->peaks[sample], silt_peak_of(work->numbers[place]));
            else
                for (int64_t level = 0; level < silt_levels(job->narrow); level++)
                    silt_total_take(silt_sample_total(job, sample) + 2 * level,
                                    work->sums[level][place]);
    }
    if (what == LOAD_SCALES || what == ADD_SUMS)
        memset(work->sums, 0, silt_levels(job->narrow) * sizeof *work->sums);
    work->terms = 0;
}

static void take_strips(tile_work *work, const silt_cloud *cloud, const silt_span *spans) {
    strips found;
    found.shift = work->job->shifts[2];
    list_strips(work, spans, &found);
    if (work->pass == BOUND_PEAKS)
        bound_peaks(work, cloud, &found);
    else if (work->job->narrow)
        weigh_strips_f32(work, cloud, &found);
    else
        weigh_strips_f64(work, cloud, &found);
    if (work->pass <= EXACT_PEAKS &&
        (work->strips_since_look += found.count) > STRIPS_BETWEEN_LOOKS)
        look_at_peaks(work);
}

static void take_image(tile_work *work, const silt_cloud *cloud, const silt_span *spans) {
    if (cloud->wide && work->pass == ONE_LEVEL)
        add_wide_cloud(work, cloud, spans);
    else
        take_strips(work, cloud, spans);
    if (work->pass >= ONE_LEVEL && ++work->terms == SILT_RUNNING_TERMS)
        transfer_tile(work, ADD_SUMS);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a declared name takes none */
#define FOR_IMAGES(image, job, cloud, axis)                                                        \
    for (int last_##image = silt_last_image(job, cloud, axis),                                     \
             image = silt_first_image(job, cloud, axis);                                           \
         (image) <= last_##image; (image)++)
/* NOLINTEND(bugprone-macro-parentheses) */

static void take_cloud(tile_work *work, const silt_cloud *cloud) {
    const silt_clouds_job *job = work->job;
    silt_span spans[3];
    if (work->pass <= EXACT_PEAKS &&
        silt_cloud_peak(cloud->norm, cloud->term) < work->least_to_raise)
        return;
    FOR_IMAGES (i, job, cloud, 0)
        if (silt_image_span(job, cloud, &work->tile, 0, i, &spans[0]))
            FOR_IMAGES (j, job, cloud, 1)
                if (silt_image_span(job, cloud, &work->tile, 1, j, &spans[1]))
                    FOR_IMAGES (k, job, cloud, 2)
                        if (silt_image_span(job, cloud, &work->tile, 2, k, &spans[2]))
                            take_image(work, cloud, spans);
}

static void take_bin(tile_work *work, int64_t begin, int64_t end) {
    const silt_clouds_job *job = work->job;
    for (; begin < end; begin += STRETCH) {
        const silt_cloud *clouds = job->clouds + begin;
        uint64_t reaching = 0;
        for (int n = 0; n < silt_min(STRETCH, end - begin); n++)
            reaching |= (uint64_t)silt_box_reaches(job, &job->boxes[begin + n], &work->tile) << n;
        for (uint64_t left = reaching; left; left &= left - 1) {
            __builtin_prefetch(&clouds[__builtin_ctzll(left)]);
            __builtin_prefetch(&clouds[__builtin_ctzll(left)].wraps);
        }
        for (; reaching; reaching &= reaching - 1)
            take_cloud(work, &clouds[__builtin_ctzll(reaching)]);
    }
}

void SILT_VERSIONED(silt_cpu_cloud_share)(const silt_clouds_job *job, uint64_t share, bool peaks) {
    tile_work work;
    silt_cloud_search search = {0};
    work.job = job;
    work.tile = silt_cloud_share(job, share);
    work.pass = peaks         ? (job->exact_peaks ? EXACT_PEAKS : BOUND_PEAKS)
                : job->narrow ? ONE_LEVEL
                              : TWO_LEVELS;
    memset(work.numbers, 0, sizeof work.numbers);
    transfer_tile(&work, peaks ? LOAD_PEAKS : LOAD_SCALES);
    if (peaks)
        look_at_peaks(&work);
    while (silt_next_bin(job, &work.tile, &search))
        take_bin(&work, search.begin, search.end);
    transfer_tile(&work, peaks ? RAISE_PEAKS : ADD_SUMS);
}

double SILT_VERSIONED(silt_cpu_cloud_step)(const silt_clouds_job *job, silt_cloud_step step,
                                           silt_range indices, silt_tally *tally) {
    double lost = 0;
    for (int64_t index = indices.begin; index < indices.end; index++)
        lost += silt_take_cloud_step(job, step, index, tally);
    return lost;
}
