// One pass over the rows that judges them, counts each tile's, finds each region's largest term
// and notices whether they are sorted already.
#include "glance.h"
#include "runs.h"
#include "stages.h"

namespace silt {
namespace {

constexpr int LONGEST_SPAN = 4096;
constexpr uint32_t GOLDEN_RATIO = 0x9e3779b1; // its multiples spread evenly over 32 bits

struct Survey {
    Counter *counts;
    int64_t span;    // consecutive rows that a warp takes at a time
    int32_t entries; // of a block's table
    int exponents;   // an entry's
    Route *route;    // if batches can do the survey of unsorted rows on their way
    bool hashed;     // there are more groups than entries
};

// A block's counts and exponents, in planes. When hashed, an entry goes to the first group that
// claims it, which a crowded one soon does, and the other groups go straight to global memory.
class Findings {
  public:
    SILT_ON_GPU Findings(const silt_job &job, const silt_schedule &schedule, const Survey &survey)
        : job(job), schedule(schedule), survey(survey),
          words(reinterpret_cast<uint32_t *>(dynamic_shared())) {
        const int size = survey.entries * (1 + survey.exponents + survey.hashed);
        for (int word = thread_number(); word < size; word += block_threads())
            words[word] = 0;
        __syncthreads();
    }

    SILT_ON_GPU void note(const Run &run) {
        uint32_t entry = (uint32_t)run.group;
        if (survey.hashed) {
            const uint32_t tag = (uint32_t)run.group + 1;
            entry = __umulhi(tag * GOLDEN_RATIO, (uint32_t)survey.entries);
            const uint32_t owner = atomicCAS(&owners()[entry], 0U, tag);
            if (owner != 0 && owner != tag)
                return publish(run);
        }
        atomicAdd(&words[entry], run.count);
        SILT_UNROLL
        for (int c = 0; c < SILT_GROUP; c++)
            if (c < survey.exponents)
                atomicMax(&words[(c + 1) * survey.entries + entry], run.exponents[c]);
    }

    SILT_ON_GPU void publish_all() {
        __syncthreads();
        for (int entry = thread_number(); entry < survey.entries; entry += block_threads()) {
            Run run = {survey.hashed ? (int32_t)owners()[entry] - 1 : entry, words[entry], {}};
            SILT_UNROLL
            for (int c = 0; c < SILT_GROUP; c++)
                if (c < survey.exponents)
                    run.exponents[c] = words[(c + 1) * survey.entries + entry];
            if (run.count > 0)
                publish(run);
        }
    }

  private:
    SILT_ON_GPU uint32_t *owners() const {
        return words + (ptrdiff_t)(1 + survey.exponents) * survey.entries;
    }

    SILT_ON_GPU void publish(const Run &run) const {
        publish_run(job, schedule, run, survey.exponents, survey.counts);
    }

    const silt_job &job;
    const silt_schedule &schedule;
    const Survey &survey;
    uint32_t *words;
};

// Every block looks at the same rows, and so comes to the same answer. Evenly spaced ones could all
// fall on the starts of a grid's planes.
SILT_ON_GPU bool is_plainly_unsorted(const silt_job &job, const silt_tiling &tiling) {
    const int64_t stretch = job.rows.count / HALF_BLOCK;
    const uint32_t within = __umulhi(thread_number() * GOLDEN_RATIO, (uint32_t)stretch);
    const silt_row row = silt_row_read(&job, stretch * thread_number() + within);
    const int32_t tile = silt_row_tile(&job, &tiling, &row);
    return __syncthreads_or(tile < from_lane(tile, max(lane_number() - 1, 0)));
}

template <silt_form Form, int Values, int Depth>
__global__ void __launch_bounds__(HALF_BLOCK, 2)
    survey_kernel(silt_job job, silt_schedule schedule, Survey survey, Glances glances) {
    assume_rows<Form, Values>(job);
    if (Values > 0)
        survey.exponents = Values;
    const silt_tiling &tiling = schedule.tiling;
    const int64_t count = job.rows.count;
    const int lane = lane_number();
    if (survey.route && is_plainly_unsorted(job, tiling)) {
        if (grid_thread() == 0)
            survey.route->unsurveyed = 1;
        return;
    }
    Findings findings(job, schedule, survey);
    silt_tally tally = {};
    Run run = {};
    bool unsorted = false;
    for (int64_t begin = grid_thread() / LANES * survey.span; begin < count;
         begin += grid_threads() / LANES * survey.span) {
        const int rows = (int)silt_min(survey.span, count - begin);
        int32_t last_tile = 0; // lane 0's view of the row before its own
        if (begin > 0 && tiling.binned) {
            const silt_row row = silt_row_read(&job, begin - 1);
            last_tile = silt_row_tile(&job, &tiling, &row);
        }
        for (int first = 0; first < rows; first += Depth * LANES) {
            silt_raw_row raws[Depth];
            SILT_UNROLL
            for (int d = 0; d < Depth; d++)
                raws[d] =
                    silt_rows_load(&job.rows, begin + min(first + d * LANES + lane, rows - 1));
            SILT_UNROLL
            for (int d = 0; d < Depth; d++) {
                const int offset = first + d * LANES + lane;
                int32_t group;
                const silt_row row = classify(job, tiling, glances, raws[d], group);
                if (offset < rows) {
                    if (row.verdict == SILT_USED)
                        extend_run(run, group, job, row,
                                   [&](const Run &ended) { findings.note(ended); });
                    else
                        silt_tally_note(&tally, &job, row.verdict, begin + offset);
                }
                if (!tiling.binned)
                    continue;
                const int32_t tile =
                    row.verdict == SILT_USED ? silt_group_tile(&job, &tiling, group) : tiling.tiles;
                const int32_t neighbour = from_lane(tile, (lane - 1) & (LANES - 1));
                unsorted |= tile < (lane > 0 ? neighbour : last_tile);
                last_tile = neighbour;
            }
        }
    }
    if (run.count > 0)
        findings.note(run);
    if (__syncthreads_or(unsorted) && thread_number() == 0)
        schedule.census->unsorted = 1;
    findings.publish_all();
    record_tally(job.audit, tally);
}

template <silt_form Form, int Values> struct SurveyKernels {
    // As many rows in flight as the registers hold.
    static constexpr int DEPTH =
        Values == ANY_VALUES                                                  ? 1
        : Values == NARROW_VALUES || (Values >= 3 && Form == SILT_PLAIN_GRID) ? 2
                                                                              : 3;
    static auto kernel() { return survey_kernel<Form, Values, DEPTH>; }
};

} // namespace

silt_status survey(const silt_queue *queue, const silt_job &job, const silt_schedule &schedule,
                   const Binning &binning) {
    const int32_t groups = silt_survey_groups(&job, &schedule.tiling);
    Survey work = {binning.counts,
                   0,
                   groups,
                   silt_kind_scales(job.kind) ? job.rows.components : 0,
                   binning.batches.rows > 0 ? binning.route : nullptr,
                   false};
    size_t entry_bytes = sizeof(uint32_t) * (1 + work.exponents);
    if (groups * entry_bytes > half_shared(queue)) {
        entry_bytes += sizeof(uint32_t);
        work.entries = (int32_t)(half_shared(queue) / entry_bytes);
        work.hashed = true;
    }
    // More blocks than fit only where a block's 32-bit counts could overflow.
    const int64_t blocks = silt_max(silt_min(job.rows.count / 2048, 2LL * queue->multiprocessors),
                                    (job.rows.count >> 31) + 1);
    const int64_t warp_rows = silt_divide_up(job.rows.count, blocks * HALF_BLOCK / queue->lanes);
    const int64_t rounds = warp_rows / LONGEST_SPAN + 1;
    work.span = (silt_divide_up(warp_rows, rounds) | 127) + 1;
    const auto kernel = specialise<SurveyKernels>(job, work.exponents > 0);
    return launch(queue, kernel, {dim3((unsigned)blocks), HALF_BLOCK, work.entries * entry_bytes},
                  job, schedule, work, glances_at(job.geometry));
}

} // namespace silt
