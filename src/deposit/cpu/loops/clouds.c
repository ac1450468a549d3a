/* Clouds with a radius; see numerics/clouds.h. A thread takes one share of a tile at a time. It
 * lists the strips of the tile that a cloud reaches, so that no loop's length depends on a line. */
#include "deposit/cpu/loops/loops.h"
#include "deposit/cpu/loops/vectors.h"

enum {
    TILE_SAMPLES = 1 << SILT_CPU_CLOUD_TILE_SHIFT,
    STRIP = 8,
    WORTH_TRIMMING = 6, /* lines */
    VECTOR = SILT_VECTOR_BYTES / sizeof(float),
    MOST_LINES = 64, /* of a tile */
    MOST_STRIPS = TILE_SAMPLES / MOST_LINES / VECTOR,
    STRETCH = 64,                                   /* of a bin's clouds, tested at once */
    STRIPS_BETWEEN_LOOKS = 8 * TILE_SAMPLES / STRIP /* at the tile's least peak */
};

typedef enum pass { BOUND_PEAKS, EXACT_PEAKS, ONE_LEVEL, TWO_LEVELS } pass;

/* Of the wide clouds that share a unit. */
typedef struct short_sums {
    int32_t sums[TILE_SAMPLES] SILT_ALIGNED;
    double unit;
    int terms;
} short_sums;

enum { SHORT_SUMS = 4 };

typedef struct tile_work {
    double numbers[TILE_SAMPLES] SILT_ALIGNED; /* the peaks, or their scales */
    int64_t sums[SILT_MAX_LEVELS][TILE_SAMPLES];
    short_sums wide[SHORT_SUMS];
    double least_scale;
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

static double least_number(const tile_work *work) {
    const silt_cloud_tile *tile = &work->tile;
    double least = INFINITY;
    for (int n = 0; n < tile->count[0] * tile->count[1]; n++) {
        const double *peaks =
            work->numbers + place_of(work->job, n / tile->count[1], n % tile->count[1], 0);
#pragma omp simd reduction(min : least)
        for (int k = 0; k < tile->count[2]; k++)
            least = peaks[k] < least ? peaks[k] : least;
    }
    return least;
}

static void look_at_peaks(tile_work *work) {
    work->least_to_raise = silt_least_to_raise(least_number(work));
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

/* Several terms may be in it only if its unit is whole quanta of every sample. */
static void empty_short_sums(tile_work *work, short_sums *own) {
    const int count = own->terms > 0 ? TILE_SAMPLES : 0;
    const double unit = own->unit;
    const uint64_t exponent = (silt_double_bits(unit) >> 52) - 2046;
    const double *scales = work->numbers;
    int64_t *sums = work->sums[0];
    int32_t *small = own->sums;
    if (own->terms == 1) {
        SILT_FOR_POINTS silt_running_add(1, small[p] * unit, scales[p], &sums[p], NULL);
    } else {
        SILT_FOR_POINTS sums[p] +=
            (int64_t)((uint64_t)(int64_t)small[p]
                      << (((silt_double_bits(scales[p]) >> 52) + exponent) & 63));
    }
    memset(small, 0, (size_t)count * sizeof *small);
    own->terms = 0;
}

static int32_t *short_sums_for(tile_work *work, double unit) {
    short_sums *own = &work->wide[(silt_double_bits(unit) >> 53) % SHORT_SUMS];
    if (own->unit != unit || own->terms == SILT_WIDE_TERMS || unit * work->least_scale < 1)
        empty_short_sums(work, own);
    own->unit = unit;
    own->terms++;
    return own->sums;
}

/* One strip of a tile, which is a vector wide, as a wide cloud covers it. */
typedef struct wide_strip {
    const float *depths, *squares; /* by line, and along it */
    silt_wide_scale scale;
    int32_t *sums;
    ptrdiff_t step;
} wide_strip;

SILT_INLINE void add_wide_lines(bool core, const wide_strip *strip, int first, int end) {
    const wide_strip own = *strip;
    const int count = VECTOR;
    float squares[VECTOR];
    int32_t *sums = own.sums + first * own.step;
    memcpy(squares, own.squares, sizeof squares);
    for (const float *line = own.depths + first; line < own.depths + end;
         line++, sums += own.step) {
        const float of_line = *line;
        SILT_FOR_POINTS {
            const float depth = silt_wide_depth(of_line, squares[p]);
            const float outskirts = silt_wendland_outskirts(depth);
            sums[p] += silt_wide_units(core ? silt_with_core(depth, outskirts) : outskirts,
                                       own.scale.units, own.scale.half);
        }
    }
}

/* The lines of each strip that lie deeper than `depth`, with a margin for rounding. */
typedef struct line_runs {
    int first[MOST_STRIPS], end[MOST_STRIPS];
} line_runs;

SILT_INLINE line_runs find_runs(const int32_t *corner, const silt_span *spans, double depth) {
    const silt_span across = spans[1], along = spans[2];
    const double middle = along.nearest + along.offset - corner[2];
    const double centre = across.nearest + across.offset - corner[1];
    const double low = across.first - corner[1], end = across.last - corner[1] + 1;
    const double reach = 1 / across.radii_a_cell;
    const int count = MOST_STRIPS;
    line_runs runs;
    SILT_FOR_POINTS {
        const double nearest = silt_least(silt_greatest(middle, p * VECTOR), (p + 1) * VECTOR - 1);
        const double distance = (nearest - middle) * along.radii_a_cell;
        const double half = sqrt(silt_greatest(1 - depth + 1e-6 - distance * distance, 0)) * reach;
        runs.first[p] = (int)silt_least(silt_greatest(ceil(centre - half), low), end);
        runs.end[p] = (int)silt_least(silt_greatest(ceil(centre + half), low), end);
    }
    return runs;
}

/* Inlined, its loops would lose their constants from the registers. */
static __attribute__((noinline)) void add_wide_cloud(tile_work *work, const silt_cloud *cloud,
                                                     const silt_span *spans) {
    const int32_t *corner = work->tile.first;
    const silt_span across = spans[1], along = spans[2];
    const int low = corner[1], left = corner[2], count = VECTOR;
    const int first = ((int)along.first - left) / VECTOR, last = ((int)along.last - left) / VECTOR;
    const line_runs all = find_runs(corner, spans, 0);
    const line_runs core = find_runs(corner, spans, SILT_CORE_DEPTH);
    float squares[VECTOR] SILT_ALIGNED, depths[MOST_LINES] SILT_ALIGNED;
    wide_strip strip = {depths, squares, silt_wide_scale_of(cloud->norm * cloud->term), NULL,
                        place_of(work->job, 0, 1, 0)};
    int32_t *sums = short_sums_for(work, strip.scale.unit);
    for (int line = ((int)across.first - low) & -VECTOR; line <= (int)across.last - low;
         line += VECTOR)
        SILT_FOR_POINTS depths[line + p] = (float)(1 - silt_span_square(&across, low + line + p));
    for (int n = first; n <= last; n++) {
        SILT_FOR_POINTS squares[p] = (float)silt_span_square(&along, left + n * VECTOR + p);
        const bool has_core = core.first[n] < core.end[n];
        for (int i = (int)spans[0].first; i <= (int)spans[0].last; i++) {
            strip.sums = sums + place_of(work->job, i - corner[0], 0, n * VECTOR);
            add_wide_lines(false, &strip, all.first[n], has_core ? core.first[n] : all.end[n]);
            if (!has_core)
                continue;
            add_wide_lines(true, &strip, core.first[n], core.end[n]);
            add_wide_lines(false, &strip, core.end[n], all.end[n]);
        }
    }
}

typedef enum transfer { LOAD_PEAKS, LOAD_SCALES, RAISE_PEAKS, ADD_SUMS } transfer;

static void transfer_tile(tile_work *work, transfer what) {
    const silt_clouds_job *job = work->job;
    const silt_cloud_tile *tile = &work->tile;
    for (int own = 0; own < SHORT_SUMS && what == ADD_SUMS; own++)
        empty_short_sums(work, &work->wide[own]);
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

typedef int32_t by_axis __attribute__((vector_size(16), aligned(4), may_alias));

typedef struct tile_bounds {
    by_axis first, count, samples;
} tile_bounds;

/* silt_box_reaches, for all axes at once. A box's first and count overlap in the lanes' reads. */
SILT_INLINE bool box_reaches(const silt_cloud_box *box, const tile_bounds *tile) {
    const by_axis start = *(const by_axis *)box - tile->first;
    const by_axis tail = *(const by_axis *)((const int32_t *)box + 2);
    const by_axis count = __builtin_shufflevector(tail, tail, 1, 2, 3, 3);
    const by_axis reaches =
        ((start < tile->count) & (start > -count)) | (start > tile->samples - count);
    return reaches[0] & reaches[1] & reaches[2];
}

static void take_bin(tile_work *work, int64_t begin, int64_t end) {
    const silt_clouds_job *job = work->job;
    const silt_cloud_tile *tile = &work->tile;
    const silt_grid_axis *axes = job->geometry.axes;
    const tile_bounds bounds = {{tile->first[0], tile->first[1], tile->first[2]},
                                {tile->count[0], tile->count[1], tile->count[2]},
                                {axes[0].samples, axes[1].samples, axes[2].samples}};
    for (; begin < end; begin += STRETCH) {
        const silt_cloud *clouds = job->clouds + begin;
        uint64_t reaching = 0;
        for (int n = (int)silt_min(STRETCH, end - begin) - 1; n >= 0; n--)
            reaching = reaching << 1 | box_reaches(&job->boxes[begin + n], &bounds);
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
    if (peaks) {
        look_at_peaks(&work);
    } else {
        work.least_scale = least_number(&work);
        memset(work.wide, 0, sizeof work.wide);
    }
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
