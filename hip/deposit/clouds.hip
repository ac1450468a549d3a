// Clouds with a radius; see numerics/clouds.h. A warp takes one share of a tile at a time, and
// keeps its samples in registers. Its lanes test a cloud each until all have one that may reach the
// tile. They lay out their images of those side by side, and then all take each in turn.
#include "entries.h"

namespace silt {
namespace {

constexpr int OWN = CLOUD_TILE_SAMPLES / LANES; // samples a lane

template <silt_cloud_step Step>
__global__ void __launch_bounds__(ROW_BLOCK) cloud_step_kernel(silt_clouds_job job, int64_t count) {
    await_earlier_work();
    silt_tally tally = {};
    double lost = 0;
    for (int64_t index = grid_thread(); index < count; index += grid_threads())
        lost += silt_take_cloud_step(&job, Step, index, &tally);
    if (Step <= SILT_COUNT_ROWS)
        record_tally(job.reporting, tally);
    if ((Step == SILT_READ_TERMS || Step == SILT_SUM_SAMPLES) && job.lost && *job.overhangs) {
        lost = warp_sum(lost);
        if (lane_number() == 0)
            atomicAdd(job.lost, lost);
    }
}

__global__ void __launch_bounds__(FULL_BLOCK) add_up_kernel(uint64_t *numbers, int64_t count) {
    await_earlier_work();
    Counter running = 0;
    for (int64_t first = 0; first < count; first += FULL_BLOCK) {
        const int64_t at = first + thread_number();
        const Counter own = at < count ? numbers[at] : 0;
        Counter total;
        const Counter before = block_sum_before(own, &total);
        if (at < count)
            numbers[at] = running + before + own;
        running += total;
    }
}

struct __attribute__((aligned(16))) Image {
    silt_span spans[3];
    double norm, term;
    int resolved, wide;
};

// One lane's samples of a tile. They share their place along the last axis, and those that the
// grid lacks lie at -1, which no span reaches.
template <class Real, bool Peaks> class Samples {
  public:
    SILT_ON_GPU Samples(const silt_clouds_job &job, const silt_cloud_tile &tile) : job(job) {
        const int along = lane_number() & ((1 << job.shifts[2]) - 1);
        k = tile.first[2] + along;
        SILT_UNROLL
        for (int p = 0; p < OWN; p++) {
            const int line = (lane_number() + p * LANES) >> job.shifts[2];
            const int plane = line >> job.shifts[1], across = line & ((1 << job.shifts[1]) - 1);
            const bool exists =
                plane < tile.count[0] && across < tile.count[1] && along < tile.count[2];
            i[p] = tile.first[0] + plane;
            j[p] = exists ? tile.first[1] + across : -1;
            const uint64_t peak = exists ? job.peaks[sample(p)] : 0;
            numbers[p] = !Peaks ? silt_peak_scale(peak) : exists ? silt_bits_double(peak) : DBL_MAX;
        }
    }

    SILT_ON_GPU void take(const Image &image) {
        const silt_span *spans = image.spans;
        const double square = silt_span_square(&spans[2], k);
        double of_lines[OWN];
        SILT_UNROLL
        for (int p = 0; p < OWN; p++)
            of_lines[p] = 1;
        SILT_FOR_UP_TO (p, silt_has_axis(&job.geometry, 0) ? OWN : 0, OWN)
            of_lines[p] -= silt_span_square(&spans[0], i[p]);
        SILT_UNROLL
        for (int p = 0; p < OWN; p++)
            of_lines[p] -= silt_span_square(&spans[1], j[p]);
        if (Peaks && !job.exact_peaks) {
            const double peak = silt_cloud_peak(image.norm, image.term);
            SILT_UNROLL
            for (int p = 0; p < OWN; p++)
                numbers[p] = silt_greatest(numbers[p], square < of_lines[p] ? peak : 0);
        } else if (!Peaks && LEVELS == 1 && image.wide) {
            const silt_wide_scale scale = silt_wide_scale_of(image.norm * image.term);
            SILT_UNROLL
            for (int p = 0; p < OWN; p++) {
                const float depth = silt_wide_depth((float)of_lines[p], (float)square);
                const float weight = silt_with_core(depth, silt_wendland_outskirts(depth));
                add(p, silt_wide_units(weight, scale.units, scale.half) * scale.unit);
            }
        } else {
            Real values[OWN];
            SILT_UNROLL
            for (int p = 0; p < OWN; p++)
                values[p] = silt_depth(of_lines[p], square, Real());
            silt_kernel_values(silt_kernel_along(&job, image.resolved), OWN, values);
            SILT_UNROLL
            for (int p = 0; p < OWN; p++)
                add(p, values[p] * image.norm * image.term);
        }
        if (!Peaks && ++terms == SILT_RUNNING_TERMS)
            deliver();
    }

    // Every lane must take part.
    SILT_ON_GPU double least_to_raise() const {
        double least = DBL_MAX;
        SILT_UNROLL
        for (int p = 0; p < OWN; p++)
            least = silt_least(least, numbers[p]);
        return silt_least_to_raise(warp_least(least));
    }

    SILT_ON_GPU void deliver() {
        SILT_UNROLL
        for (int p = 0; p < OWN; p++) {
            if (Peaks && j[p] >= 0)
                silt_word_raise(&job.peaks[sample(p)], silt_peak_of(numbers[p]));
            SILT_FOR_UP_TO (level, Peaks || j[p] < 0 ? 0 : LEVELS, LEVELS) {
                silt_total_take(silt_sample_total(&job, sample(p)) + (ptrdiff_t)2 * level,
                                sums[p][level]);
                sums[p][level] = 0;
            }
        }
        terms = 0;
    }

  private:
    static constexpr int LEVELS = sizeof(Real) == 4 ? 1 : 2;

    SILT_ON_GPU void add(int p, double term) {
        if (Peaks)
            numbers[p] = silt_greatest(numbers[p], fabs(term));
        else
            silt_running_add(LEVELS, term, numbers[p], &sums[p][0], &sums[p][LEVELS - 1]);
    }

    SILT_ON_GPU int64_t sample(int p) const {
        return silt_sample_number(&job, (int64_t)i[p], (int64_t)j[p], (int64_t)k);
    }

    const silt_clouds_job &job;
    double i[OWN], j[OWN], k;
    double numbers[OWN]; // the peaks, or their scales
    int64_t sums[OWN][LEVELS] = {};
    int terms = 0;
};

// Returns whether the cloud's image of that number reaches the tile.
SILT_ON_GPU bool find_image(const silt_clouds_job &job, const silt_cloud_tile &tile,
                            const silt_cloud &cloud, int number, Image &image) {
    double least_square = 0;
    bool reaches = true;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int count = silt_image_count(&job, &cloud, axis);
        const int own = silt_first_image(&job, &cloud, axis) + (number > 0 ? number % count : 0);
        silt_span span;
        reaches &= silt_image_span(&job, &cloud, &tile, axis, own, &span);
        least_square += silt_span_square(
            &span, silt_least(silt_greatest(span.nearest + span.offset, span.first), span.last));
        image.spans[axis] = span;
        number = number > 0 ? number / count : 0;
    }
    image.norm = cloud.norm;
    image.term = cloud.term;
    image.resolved = cloud.resolved;
    image.wide = cloud.wide;
    return reaches && least_square < 1.001;
}

// Each lane brings a cloud, or -1.
template <class Real, bool Peaks>
SILT_ON_GPU void take_clouds(const silt_clouds_job &job, const silt_cloud_tile &tile, int64_t own,
                             Samples<Real, Peaks> &samples) {
    __shared__ Image all_images[ROW_BLOCK];
    const Image *images = all_images + (thread_number() - lane_number());
    const silt_cloud &cloud = job.clouds[own < 0 ? 0 : own];
    const double least = Peaks ? samples.least_to_raise() : 0;
    int count = own >= 0 && !(silt_cloud_peak(cloud.norm, cloud.term) < least);
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        count *= silt_image_count(&job, &cloud, axis);
    for (int number = 0; lanes_where(number < count); number++) {
        const bool reaches =
            number < count && find_image(job, tile, cloud, number, all_images[thread_number()]);
        sync_warp();
        for (uint64_t lanes = lanes_where(reaches); lanes; lanes &= lanes - 1)
            samples.take(images[__ffsll((Counter)lanes) - 1]);
        sync_warp();
    }
}

template <class Real, bool Peaks>
__global__ void SILT_BOUNDS(ROW_BLOCK, 2) cloud_tiles_kernel(silt_clouds_job job) {
    await_earlier_work();
    __shared__ int64_t all_found[2 * ROW_BLOCK];
    int64_t *found = all_found + (ptrdiff_t)2 * (thread_number() - lane_number());
    if (job.reporting.outcome->first_failure)
        return;
    for (;;) {
        const Counter share = from_lane<Counter>(
            lane_number() == 0 ? silt_word_add(job.next_share + Peaks, 1) : 0, 0);
        if (share >= job.shares_before[silt_cloud_tiles(&job)])
            return;
        const silt_cloud_tile tile = silt_cloud_share(&job, share);
        Samples<Real, Peaks> samples(job, tile);
        silt_cloud_search search = {};
        for (int count = 0;; count = max(count - LANES, 0)) {
            while (count < LANES &&
                   (search.begin < search.end || silt_next_bin(&job, &tile, &search))) {
                const int64_t own = search.begin + lane_number();
                const bool reaches =
                    own < search.end && silt_box_reaches(&job, &job.boxes[own], &tile);
                const uint64_t lanes = lanes_where(reaches);
                if (reaches)
                    found[count + __popcll(lanes & ((1ULL << lane_number()) - 1))] = own;
                count += (int)__popcll(lanes);
                search.begin += LANES;
            }
            if (count == 0)
                break;
            sync_warp();
            const int64_t own = lane_number() < count ? found[count - 1 - lane_number()] : -1;
            take_clouds(job, tile, own, samples);
        }
        samples.deliver();
    }
}

} // namespace

silt_status cloud_step(const silt_queue *queue, const silt_clouds_job *job, silt_cloud_step step,
                       int64_t count) {
    static constexpr decltype(&cloud_step_kernel<SILT_SCREEN_ROWS>) kernels[] = {
        cloud_step_kernel<SILT_SCREEN_ROWS>, cloud_step_kernel<SILT_COUNT_ROWS>,
        cloud_step_kernel<SILT_PLACE_ROWS>,  cloud_step_kernel<SILT_NORMALISE_CLOUDS>,
        cloud_step_kernel<SILT_SHARE_TILES>, cloud_step_kernel<SILT_READ_TERMS>,
        cloud_step_kernel<SILT_SUM_SAMPLES>, cloud_step_kernel<SILT_WRITE_SAMPLES>};
    return launch(queue, kernels[step], row_shape(queue, count), *job, count);
}

silt_status cloud_tiles(const silt_queue *queue, const silt_clouds_job *job, bool peaks) {
    const auto kernel =
        job->narrow ? (peaks ? cloud_tiles_kernel<float, true> : cloud_tiles_kernel<float, false>)
        : peaks     ? cloud_tiles_kernel<double, true>
                    : cloud_tiles_kernel<double, false>;
    return launch(queue, kernel, {dim3((unsigned)queue->multiprocessors * 4), ROW_BLOCK, 0}, *job);
}

silt_status add_up(const silt_queue *queue, uint64_t *numbers, int64_t count) {
    return launch(queue, add_up_kernel, {dim3(1), FULL_BLOCK, 0}, numbers, count);
}

} // namespace silt
