// Bins rows without counting them first. A block sorts a batch by tile in shared memory and writes
// it back in one piece, so a tile's records are a short run in every batch. Short runs are much
// cheaper to read than to write. The same pass does the work of a survey.
#include "glance.h"
#include "runs.h"
#include "stages.h"

namespace silt {
namespace {

constexpr int TILES_A_THREAD = 4;
constexpr uint16_t UNUSED = 0xffff;
constexpr size_t RANKING_BYTES = 2 * sizeof(uint16_t);
constexpr int64_t FEWEST_ROWS_TO_SURVEY = 1 << 22;

// Each group's largest exponents, packed into a word so that a row checks them with one load.
template <class Word> struct Exponents {
    static constexpr int BITS = 8 * sizeof(Word) / SILT_GROUP;
    static constexpr uint32_t NONE = BITS == 8 ? SILT_FLOAT_BIAS_GAP - 1 : 0;

    Word *words;
    int groups; // 0 where they do not fit, and rows go to global memory

    static SILT_ON_GPU uint32_t code(Word word, int c) {
        return (uint32_t)(word >> c * BITS) & ((1 << BITS) - 1);
    }

    SILT_ON_GPU void note(const silt_job &job, const silt_schedule &schedule, int32_t group,
                          const silt_row &row) const {
        Run run = {group, 0, {}};
        SILT_UNROLL
        for (int c = 0; c < SILT_GROUP; c++)
            run.exponents[c] = silt_term_exponent(row.terms[c], job.rows.term_type);
        if (groups == 0)
            return publish_run(job, schedule, run, job.rows.components, nullptr);
        Word *word = &words[job.by_index ? 0 : group];
        for (Word held = *const_cast<volatile Word *>(word);;) {
            bool news = false;
            SILT_FOR_UP_TO (c, job.rows.components, SILT_GROUP)
                news |= BITS == 8 ? (uint32_t)row.terms[c] * 2 >= code(held, c) << 24
                                  : run.exponents[c] > code(held, c);
            if (__builtin_expect(!news, 1))
                return;
            Word merged = 0;
            SILT_FOR_UP_TO (c, job.rows.components, SILT_GROUP)
                merged |= (Word)max(run.exponents[c] - NONE, code(held, c)) << c * BITS;
            const Word found = atomicCAS(word, held, merged);
            held = found == held ? merged : found;
        }
    }

    // Blocks start at different groups, so that each finds most of them raised already.
    SILT_ON_GPU void publish(const silt_job &job, const silt_schedule &schedule) const {
        for (int at = thread_number(); at < groups; at += FULL_BLOCK) {
            Run run = {(at + (int)(blockIdx.x * groups / gridDim.x)) % groups, 0, {}};
            const Word word = words[run.group];
            SILT_UNROLL
            for (int c = 0; c < SILT_GROUP; c++)
                run.exponents[c] = code(word, c) + NONE;
            if (word)
                publish_run(job, schedule, run, job.rows.components, nullptr);
        }
    }
};

struct Batch {
    char *records;     // in the order read
    uint32_t *counts;  // by tile; then each tile's cursor into `sources`
    uint16_t *tiles;   // by row
    uint16_t *sources; // the rows in order of tile
};

// Orders the rows, and notes where each tile's start. Returns how many are used.
SILT_ON_GPU int order_rows(const Batch &batch, int32_t tiles, int rows, uint16_t *starts,
                           uint32_t (&totals)[TILES_A_THREAD]) {
    const int each = (tiles + FULL_BLOCK - 1) / FULL_BLOCK, first = thread_number() * each;
    const int own_tiles = min(each, tiles - first);
    uint32_t counts[TILES_A_THREAD] = {}, own = 0, used;
    SILT_FOR_UP_TO (k, own_tiles, TILES_A_THREAD)
        own += counts[k] = batch.counts[first + k];
    uint32_t start = block_sum_before(own, &used);
    SILT_FOR_UP_TO (k, own_tiles, TILES_A_THREAD) {
        batch.counts[first + k] = starts[first + k] = (uint16_t)start;
        start += counts[k];
        totals[k] += counts[k];
    }
    if (thread_number() == 0)
        starts[tiles] = (uint16_t)used;
    __syncthreads();
#pragma unroll 4
    for (int source = thread_number(); source < rows; source += FULL_BLOCK) {
        const uint16_t tile = batch.tiles[source];
        if (tile != UNUSED)
            batch.sources[atomicAdd(&batch.counts[tile], 1U)] = (uint16_t)source;
    }
    return (int)used;
}

// Neighbouring threads write neighbouring parts of a record, and each warp whole sectors.
template <class Part>
SILT_ON_GPU void write_records(const Batch &batch, int used, int size, char *records) {
    const int parts = size / (int)sizeof(Part), together = FULL_BLOCK / parts & ~15;
    const Part *from = reinterpret_cast<const Part *>(batch.records) + thread_number() % parts;
    Part *to = reinterpret_cast<Part *>(records) + thread_number();
    if (thread_number() >= together * parts)
        return;
#pragma unroll 4
    for (int place = thread_number() / parts; place < used; place += together) {
        *to = from[(ptrdiff_t)batch.sources[place] * parts];
        to += (ptrdiff_t)together * parts;
    }
}

template <silt_form Form, int Values, int Depth>
__global__ void __launch_bounds__(FULL_BLOCK)
    batch_kernel(silt_job job, silt_schedule schedule, Binning binning, Glances glances) {
    using Word = std::conditional_t<Values == ANY_VALUES, Counter, uint32_t>;
    const Batches &plan = binning.batches;
    const bool surveys = plan.skips_survey || binning.route->unsurveyed;
    if (!surveys && !schedule.census->unsorted)
        return;
    assume_rows<Form, Values>(job);
    job.table.features = 1;
    job.table.bins = (uint32_t)job.table.bins; // with so few tiles
    schedule.tiling.binned = true;
    const silt_record record = silt_record_of(&job);
    const int32_t tiles = schedule.tiling.tiles;
    Batch batch;
    batch.records = dynamic_shared();
    Word *known_words =
        reinterpret_cast<Word *>(batch.records + (ptrdiff_t)plan.rows * record.size);
    batch.counts = reinterpret_cast<uint32_t *>(known_words + plan.known_groups);
    batch.tiles = reinterpret_cast<uint16_t *>(batch.counts + tiles);
    batch.sources = batch.tiles + plan.rows;
    const Exponents<Word> known = {known_words, plan.known_groups};
    for (int group = thread_number(); group < plan.known_groups; group += FULL_BLOCK)
        known_words[group] = 0;

    // Batches are taken only where the rows' numbers fit 31 bits.
    const uint32_t count = (uint32_t)job.rows.count, stride = gridDim.x * plan.rows;
    const auto load = [&](uint32_t begin, int offset) {
        const uint32_t index = begin + (uint32_t)min(offset, plan.rows - 1);
        return silt_rows_load(&job.rows, index < count ? index : count - 1);
    };
    silt_raw_row raws[Depth];
    SILT_UNROLL
    for (int d = 0; d < Depth; d++)
        raws[d] = load(blockIdx.x * plan.rows, thread_number() + d * FULL_BLOCK);
    uint32_t totals[TILES_A_THREAD] = {};
    SharedTally tally;
    for (uint32_t number = blockIdx.x; number * plan.rows < count; number += gridDim.x) {
        const uint32_t begin = number * plan.rows;
        const int rows = (int)min((uint32_t)plan.rows, count - begin);
        for (int32_t tile = thread_number(); tile < tiles; tile += FULL_BLOCK)
            batch.counts[tile] = 0;
        __syncthreads();
        for (int first = 0; first < rows; first += Depth * FULL_BLOCK) {
            const bool ends = first + Depth * FULL_BLOCK >= rows;
            SILT_UNROLL
            for (int d = 0; d < Depth; d++) {
                const int lag = thread_number() + d * FULL_BLOCK, source = first + lag;
                if (source < rows) {
                    int32_t group;
                    const silt_row row = classify(job, schedule.tiling, glances, raws[d], group);
                    silt_record_write(&job, &record, &raws[d], &row,
                                      batch.records + (ptrdiff_t)source * record.size);
                    int32_t tile = UNUSED;
                    if (__builtin_expect(row.verdict == SILT_USED, 1)) {
                        tile = silt_group_tile(&job, &schedule.tiling, group);
                        atomicAdd(&batch.counts[tile], 1U);
                        if (silt_kind_scales(job.kind))
                            known.note(job, schedule, group, row);
                    } else {
                        tally.note(job, row.verdict, begin + source);
                    }
                    batch.tiles[source] = (uint16_t)tile;
                }
                raws[d] =
                    load(ends ? begin + stride : begin, ends ? lag : source + Depth * FULL_BLOCK);
            }
        }
        __syncthreads();
        const int used =
            order_rows(batch, tiles, rows, plan.starts + (size_t)number * (tiles + 1), totals);
        __syncthreads();
        char *records = binning.records + (size_t)begin * record.size;
        if (record.size % 16 == 0)
            write_records<uint4>(batch, used, record.size, records);
        else if (record.size % 8 == 0)
            write_records<uint64_t>(batch, used, record.size, records);
        else
            write_records<uint32_t>(batch, used, record.size, records);
    }
    if (!surveys)
        return;
    const int each = (tiles + FULL_BLOCK - 1) / FULL_BLOCK;
    SILT_UNROLL
    for (int k = 0; k < TILES_A_THREAD; k++)
        if (totals[k] > 0)
            atomicAdd(&binning.counts[thread_number() * each + k], (Counter)totals[k]);
    known.publish(job, schedule);
    if (grid_thread() == 0)
        schedule.census->unsorted = 1;
    tally.record(job.audit);
}

template <silt_form Form, int Values> struct BatchKernels {
    static constexpr int DEPTH = Values == ANY_VALUES      ? 1
                                 : Values == NARROW_VALUES ? 2
                                 : Values == 4             ? 3
                                                           : 4;
    static auto kernel() { return batch_kernel<Form, Values, DEPTH>; }
};

auto choose_kernel(const silt_job &job) {
    if (silt_form_of(&job) == SILT_PLAIN_PLANE && job.rows.has_values)
        return with_values<BatchKernels, SILT_PLAIN_PLANE>(job.rows.components);
    return counts_plainly(job) ? batch_kernel<SILT_PLAIN_TABLE, NO_VALUES, 14>
                               : specialise<BatchKernels>(job, true);
}

size_t table_bytes(const silt_job &job, const silt_tiling &tiling, int known_groups) {
    const size_t word = job.rows.term_type == SILT_FLOAT32 ? sizeof(uint32_t) : sizeof(uint64_t);
    return known_groups * word + tiling.tiles * sizeof(uint32_t);
}

} // namespace

Batches plan_batches(const silt_queue *queue, const silt_job &job, const silt_tiling &tiling) {
    const int64_t count = job.rows.count, shared = (int64_t)full_shared(queue);
    if (!tiling.binned || tiling.tiles > TILES_A_THREAD * FULL_BLOCK || count == 0 ||
        count > INT32_MAX)
        return {};
    Batches plan = {};
    const int32_t groups = job.by_index ? 1 : silt_survey_groups(&job, &tiling);
    if (silt_kind_scales(job.kind) && (int64_t)table_bytes(job, tiling, groups) <= shared / 4)
        plan.known_groups = groups;
    const int64_t room = shared - (int64_t)table_bytes(job, tiling, plan.known_groups);
    const int64_t most = room / (int64_t)(silt_record_of(&job).size + RANKING_BYTES) & ~31;
    // Shorter runs waste more of each sector than a scatter costs.
    if (2 * most < 3LL * tiling.tiles)
        return {};
    const int64_t rounds = silt_divide_up(count, most * queue->multiprocessors);
    const int64_t even = (silt_divide_up(count, rounds * queue->multiprocessors) + 31) & ~31;
    plan.rows = (int)silt_min(silt_max(even, FULL_BLOCK), most);
    plan.skips_survey = count < FEWEST_ROWS_TO_SURVEY && !job.rows.sorted_by_region;
    return plan;
}

silt_status sort_batches(const silt_queue *queue, const silt_job &job,
                         const silt_schedule &schedule, const Binning &binning) {
    const Batches &plan = binning.batches;
    const size_t bytes = table_bytes(job, schedule.tiling, plan.known_groups) +
                         plan.rows * (silt_record_of(&job).size + RANKING_BYTES);
    const int64_t blocks =
        silt_min(silt_divide_up(job.rows.count, plan.rows), queue->multiprocessors);
    return launch(queue, choose_kernel(job), {dim3((unsigned)blocks), FULL_BLOCK, bytes}, job,
                  schedule, binning, glances_at(job.geometry));
}

} // namespace silt
