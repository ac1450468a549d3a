// Clouds with a radius; see numerics/clouds.h. A warp takes one share of a tile at a time, and
// keeps its samples in registers. Its lanes test a cloud each, and then all take those that reach
// it.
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
            numbers[p] = Peaks || !exists ? 0 : silt_peak_scale(job.peaks[sample(p)]);
        }
    }

    SILT_ON_GPU void take(const silt_cloud &cloud, const silt_span (&spans)[3]) {
        const double square = silt_span_square(&spans[2], k);
        Real values[OWN];
        SILT_UNROLL
        for (int p = 0; p < OWN; p++) {
            const double of_plane =
                silt_has_axis(&job.geometry, 0) ? 1 - silt_span_square(&spans[0], i[p]) : 1;
            const double of_line = of_plane - silt_span_square(&spans[1], j[p]);
            if (Peaks && !job.exact_peaks)
                numbers[p] =
                    silt_greatest(numbers[p], square < of_line ? silt_cloud_peak(&cloud) : 0);
            values[p] = silt_depth(of_line, square, Real());
        }
        if (Peaks && !job.exact_peaks)
            return;
        silt_kernel_values(silt_kernel_along(&job, cloud.resolved), OWN, values);
        SILT_UNROLL
        for (int p = 0; p < OWN; p++) {
            const double term = values[p] * cloud.norm * cloud.term;
            if (Peaks)
                numbers[p] = silt_greatest(numbers[p], fabs(term));
            else
                silt_running_add(LEVELS, term, numbers[p], &sums[p][0], &sums[p][LEVELS - 1]);
        }
        if (!Peaks && ++terms == SILT_RUNNING_TERMS)
            deliver();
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

    SILT_ON_GPU int64_t sample(int p) const {
        return silt_sample_number(&job, (int64_t)i[p], (int64_t)j[p], (int64_t)k);
    }

    const silt_clouds_job &job;
    double i[OWN], j[OWN], k;
    double numbers[OWN]; // the peaks, or their scales
    int64_t sums[OWN][LEVELS] = {};
    int terms = 0;
};

template <class Own>
SILT_ON_GPU void take_cloud(const silt_clouds_job &job, const silt_cloud_tile &tile,
                            const silt_cloud &cloud, Own &samples) {
    silt_span spans[3];
    SILT_FOR_IMAGES (i, &job, &cloud, 0)
        if (silt_image_span(&job, &cloud, &tile, 0, i, &spans[0]))
            SILT_FOR_IMAGES (j, &job, &cloud, 1)
                if (silt_image_span(&job, &cloud, &tile, 1, j, &spans[1]))
                    SILT_FOR_IMAGES (k, &job, &cloud, 2)
                        if (silt_image_span(&job, &cloud, &tile, 2, k, &spans[2]))
                            samples.take(cloud, spans);
}

template <class Real, bool Peaks>
__global__ void __launch_bounds__(ROW_BLOCK) cloud_tiles_kernel(silt_clouds_job job) {
    await_earlier_work();
    if (job.reporting.outcome->first_failure)
        return;
    for (;;) {
        const Counter share = from_lane<Counter>(
            lane_number() == 0 ? silt_word_add(job.next_share + Peaks, 1) : 0, 0);
        if (share >= job.shares_before[silt_cloud_tiles(&job)])
            return;
        const silt_cloud_tile tile = silt_cloud_share(&job, share);
        Samples<Real, Peaks> samples(job, tile);
        for (silt_cloud_search search = {}; silt_next_bin(&job, &tile, &search);)
            for (int64_t first = search.begin; first < search.end; first += LANES) {
                const int64_t own = first + lane_number();
                for (uint64_t reaching = lanes_where(
                         own < search.end && silt_box_reaches(&job, &job.boxes[own], &tile));
                     reaching; reaching &= reaching - 1) {
                    const silt_cloud cloud = job.clouds[first + __ffsll((Counter)reaching) - 1];
                    take_cloud(job, tile, cloud, samples);
                }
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
