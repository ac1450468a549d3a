// Bins rows without counting them first. A block sorts a batch by bucket in shared memory and
// writes it back in one piece, so a bucket's records are a short run in every batch. Short runs are
// much cheaper to read than to write. A bucket is one tile, or several where tiles are very many.
#include "binning.h"
#include "exponents.h"

namespace silt {
namespace {

constexpr int BUCKETS_A_THREAD = 4, MOST_BUCKETS = BUCKETS_A_THREAD * FULL_BLOCK;
// Where a bucket has several tiles, its runs are about this long at the least.
constexpr int RUN_ROWS = 12;
// Where shared memory cannot hold every region's exponents, it holds floors: the least of those of
// every so many regions. Only a row above its floor needs global memory.
constexpr int FLOORS = FULL_BLOCK;
constexpr int64_t ROWS_FOR_A_FLOOR = 64;
constexpr int LEAST_TILE_NODES = 2048;
// Splitting a tile among blocks costs about this many times its overhead, and this many adds a
// node.
constexpr int64_t OVERHEADS_WORTH_SPLITTING = 4, ADDS_WORTH_SPLITTING = 32;
constexpr uint16_t UNUSED = 0xffff;

// Where the parts of a batch lie in shared memory, in bytes. The records come first.
struct BatchLayout {
    size_t exponents, counts, tiles, buckets, sources, bytes;

    __host__ __device__ BatchLayout(const Batches &plan, int record_size, silt_type term_type)
        : exponents((size_t)plan.rows * record_size),
          counts(exponents + plan.cached_regions * exponent_word_size(term_type)),
          tiles(counts + plan.buckets * sizeof(uint32_t)),
          buckets(tiles + (plan.bucket_shift > 0 ? plan.rows * sizeof(uint32_t) : 0)),
          sources(buckets + plan.rows * sizeof(uint16_t)),
          bytes(sources + plan.rows * sizeof(uint16_t)) {}
};

struct Batch {
    char *records;     // in the order read
    void *exponents;   // by region
    uint32_t *counts;  // by bucket; then each bucket's cursor into `sources`
    uint32_t *tiles;   // by row, where a bucket has several
    uint16_t *buckets; // by row
    uint16_t *sources; // the rows in order of bucket

    SILT_ON_GPU explicit Batch(const BatchLayout &at)
        : records(dynamic_shared()), exponents(records + at.exponents),
          counts(reinterpret_cast<uint32_t *>(records + at.counts)),
          tiles(reinterpret_cast<uint32_t *>(records + at.tiles)),
          buckets(reinterpret_cast<uint16_t *>(records + at.buckets)),
          sources(reinterpret_cast<uint16_t *>(records + at.sources)) {}
};

// The terms of a row that is out of range are NaN. Their payload leads back to the row.
template <class Operator>
SILT_ON_GPU void write_record(const Operator &op, const silt_rows &rows, const Record &record,
                              int shift, const silt_raw_row &raw, const Terms &terms, int source,
                              char *to) {
    const int first_axis = Operator::HAS_REGIONS ? 3 - rows.key_count : 2;
    SILT_UNROLL
    for (int axis = 0; axis < 3; axis++)
        if (axis >= first_axis)
            silt_store(to + (ptrdiff_t)(axis - first_axis) * record.key_size, record.key_size,
                       op.stored_key(raw, axis, shift));
    SILT_FOR_UP_TO (c, record.terms, SILT_GROUP)
        silt_store(to + record.first_term + (ptrdiff_t)c * record.term_size, record.term_size,
                   terms.bits[c] | (c == 0 && terms.out_of_range ? source : 0));
}

// Orders the rows, and notes where each bucket's start. Returns how many are used.
SILT_ON_GPU int order_rows(const Batch &batch, int32_t buckets, int rows, uint16_t *starts,
                           uint32_t (&totals)[BUCKETS_A_THREAD]) {
    const int each = (buckets + FULL_BLOCK - 1) / FULL_BLOCK,
              first = afresh(thread_number()) * each;
    const int own_buckets = min(each, buckets - first);
    uint32_t counts[BUCKETS_A_THREAD] = {}, own = 0, used;
    SILT_FOR_UP_TO (k, own_buckets, BUCKETS_A_THREAD)
        own += counts[k] = batch.counts[first + k];
    uint32_t start = block_sum_before(own, &used);
    SILT_FOR_UP_TO (k, own_buckets, BUCKETS_A_THREAD) {
        batch.counts[first + k] = starts[first + k] = (uint16_t)start;
        start += counts[k];
        totals[k] += counts[k];
    }
    if (thread_number() == 0)
        starts[buckets] = (uint16_t)used;
    __syncthreads();
#pragma unroll 4
    for (int source = thread_number(); source < rows; source += FULL_BLOCK) {
        const uint16_t bucket = batch.buckets[source];
        if (bucket != UNUSED)
            batch.sources[atomicAdd(&batch.counts[bucket], 1U)] = (uint16_t)source;
    }
    return (int)used;
}

// Neighbouring threads write neighbouring parts of a record, and each warp whole sectors.
template <class Part>
SILT_ON_GPU void write_in_order(const Batch &batch, const void *records, int used, int size,
                                void *out) {
    const int parts = size / (int)sizeof(Part), together = FULL_BLOCK / parts & ~15;
    const int thread = afresh(thread_number());
    const Part *from = static_cast<const Part *>(records) + thread % parts;
    Part *to = static_cast<Part *>(out) + thread;
    if (thread >= together * parts)
        return;
#pragma unroll 4
    for (int place = thread / parts; place < used; place += together) {
        *to = from[(ptrdiff_t)batch.sources[place] * parts];
        to += (ptrdiff_t)together * parts;
    }
}

SILT_ON_GPU void write_batch(const Batch &batch, const Batches &plan, int64_t begin, int used,
                             int size) {
    char *records = plan.records + begin * size;
    if (size % 16 == 0)
        write_in_order<uint4>(batch, batch.records, used, size, records);
    else if (size % 8 == 0)
        write_in_order<uint64_t>(batch, batch.records, used, size, records);
    else
        write_in_order<uint32_t>(batch, batch.records, used, size, records);
    if (plan.bucket_shift > 0)
        write_in_order<uint32_t>(batch, batch.tiles, used, sizeof(uint32_t), plan.tiles + begin);
    for (int pair = thread_number(); 2 * pair < used && plan.sources; pair += FULL_BLOCK)
        reinterpret_cast<uint32_t *>(plan.sources + begin)[pair] =
            reinterpret_cast<silt_bits32 *>(batch.sources)[pair];
}

// They are of little use until most regions have had some rows, and then change ever less.
SILT_ON_GPU bool floors_are_due(const Binning &binning, uint32_t batch) {
    const uint32_t round = batch / (uint32_t)afresh((int)gridDim.x);
    return binning.exponents && (round & (round - 1)) == 0 &&
           (int64_t)batch * binning.batches.rows >= ROWS_FOR_A_FLOOR * afresh(binning.regions);
}

// As many rows are in flight as the registers hold.
template <class Rows> __host__ __device__ constexpr int depth_of() {
    if constexpr (!Rows::FIXES_RECORD)
        return Rows::TYPE == SILT_FLOAT32 && !SPILLS_SOONER ? 2 : 1;
    const int words =
        (Rows::KEYS * Rows::KEY_SIZE + (Rows::TERMS + (Rows::TERMS > 0)) * Rows::TERM_SIZE) / 4 + 1;
    constexpr int MOST = SPILLS_SOONER ? 8 : 12;
    return words <= 2 ? MOST : words <= 4 ? 6 : words <= 5 ? 4 : words <= 8 ? 3 : 2;
}

template <class Operator, class Rows>
__global__ void __launch_bounds__(FULL_BLOCK)
    bin_kernel(Operator op, silt_rows given, silt_reporting reporting, Binning binning) {
    await_earlier_work();
    using Index = std::make_unsigned_t<typename Rows::Index>;
    constexpr int DEPTH = depth_of<Rows>();
    if (!binning.source.is_binned())
        return;
    const silt_rows rows = Rows::known(given);
    const Batches &plan = binning.batches;
    const int shift = binning.workload.tiles.tiling.shift;
    Record record = Operator::record(rows);
    if constexpr (Rows::FIXES_RECORD)
        record = make_record(Rows::KEY_SIZE, Rows::KEYS, Rows::TERM_SIZE, Rows::TERMS);
    const Batch batch(BatchLayout(plan, record.size, rows.term_type));
    const Exponents cached(batch.exponents, rows), exponents(binning.exponents, rows);
    cached.clear(plan.cached_regions);
    SharedTally tally;
    const bool caches_all = plan.cached_regions == binning.regions && binning.regions > 0;

    const auto take_row = [&](const silt_raw_row &raw, Index begin, int source) {
        int32_t tile, region;
        const Terms terms = op.classify(rows, raw);
        const silt_verdict verdict =
            silt_worse(op.find(rows, raw, shift, tile, region), terms.verdict);
        write_record(op, rows, record, shift, raw, terms, source,
                     batch.records + (ptrdiff_t)source * record.size);
        if (__builtin_expect(verdict != SILT_USED, 0)) {
            tally.note(rows, reporting, verdict, (int64_t)begin + source);
            tile = plan.unused_tile;
        } else if (Rows::TERMS != 0 && caches_all) {
            cached.note(region, cached.load(region), terms);
        } else if (Rows::TERMS != 0 && binning.exponents &&
                   cached.exceeds(terms, cached.load(region & (FLOORS - 1)))) {
            exponents.note(region, exponents.load(region), terms);
        }
        if (tile >= 0)
            atomicAdd(&batch.counts[tile >> plan.bucket_shift], 1U);
        batch.buckets[source] = (uint16_t)(tile >> plan.bucket_shift);
        if (plan.bucket_shift > 0)
            batch.tiles[source] = (uint32_t)tile;
    };
    const Index count = (Index)rows.count, stride = (Index)gridDim.x * plan.rows;
    const auto load = [&](Index begin, int offset) {
        const Index index = begin + (Index)min(offset, plan.rows - 1);
        return silt_rows_load(&rows, (typename Rows::Index)(index < count ? index : count - 1));
    };
    silt_raw_row raws[DEPTH];
    SILT_UNROLL
    for (int d = 0; d < DEPTH; d++)
        raws[d] = load((Index)blockIdx.x * plan.rows, thread_number() + d * FULL_BLOCK);
    uint32_t totals[BUCKETS_A_THREAD] = {};
    for (Index number = blockIdx.x; number * plan.rows < count; number += gridDim.x) {
        const Index begin = number * plan.rows;
        const int present = count - begin < (Index)plan.rows ? (int)(count - begin) : plan.rows;
        for (int32_t bucket = thread_number(); bucket < plan.buckets; bucket += FULL_BLOCK)
            batch.counts[bucket] = 0;
        if (Rows::TERMS != 0 && !caches_all && floors_are_due(binning, (uint32_t)number))
            cached.store(afresh(thread_number()),
                         exponents.least(afresh(thread_number()), FLOORS, binning.regions));
        __syncthreads();
        for (int first = 0; first < present; first += DEPTH * FULL_BLOCK) {
            const bool ends = first + DEPTH * FULL_BLOCK >= present;
            SILT_UNROLL
            for (int d = 0; d < DEPTH; d++) {
                const int lag = thread_number() + d * FULL_BLOCK, source = first + lag;
                if (source < present)
                    take_row(raws[d], begin, source);
                sync_warp(); // or lanes that raised an exponent would go on apart
                raws[d] =
                    load(ends ? begin + stride : begin, ends ? lag : source + DEPTH * FULL_BLOCK);
            }
        }
        __syncthreads();
        const int used = order_rows(batch, plan.buckets, present,
                                    plan.starts + (size_t)number * (plan.buckets + 1), totals);
        __syncthreads();
        write_batch(batch, plan, (int64_t)begin, used, record.size);
    }
    const int each = (plan.buckets + FULL_BLOCK - 1) / FULL_BLOCK;
    SILT_UNROLL
    for (int k = 0; k < BUCKETS_A_THREAD; k++)
        if (totals[k] > 0)
            atomicAdd(&binning.bucket_counts[thread_number() * each + k], (Counter)totals[k]);
    if (caches_all)
        cached.publish(plan.cached_regions, exponents);
    tally.record(reporting);
}

template <class Operator> struct Kernels {
    template <class Rows> static auto of() { return bin_kernel<Operator, Rows>; }
};

auto choose_kernel(const Grid &, const silt_rows &rows) {
    using Those = Kernels<Grid>;
    return either(fit_terms<Those, 4, 3, SILT_FLOAT32>(rows),
                  fit_terms<Those, 4, 2, SILT_FLOAT32>(rows), fit_terms_if_wanted<Those, 1>(rows),
                  fit_terms<Those, 8, 3, SILT_FLOAT32>(rows),
                  first_fit<Those, Layout<8, 3, SILT_FLOAT64, 1>, Layout<8, 3, SILT_FLOAT64, 3>,
                            Float32Rows, AnyRows>(rows));
}

auto choose_kernel(const Current &, const silt_rows &rows) {
    return first_fit<Kernels<Current>, AnyRows>(rows);
}

auto choose_kernel(const Table &, const silt_rows &rows) {
    using Those = Kernels<Table>;
    return either(fit_terms<Those, 4, 1, SILT_FLOAT32>(rows),
                  first_fit<Those, Float32Rows, AnyRows>(rows));
}

// The most rows that a batch can have.
int64_t batch_room(const silt_queue *queue, Batches plan, int record_size, silt_type term_type) {
    plan.rows = 0;
    const size_t fixed = BatchLayout(plan, record_size, term_type).bytes;
    plan.rows = 1;
    const size_t each = BatchLayout(plan, record_size, term_type).bytes - fixed;
    return (int64_t)((full_shared(queue) - fixed) / each) & ~31;
}

// Whether a bucket can be one tile.
bool lists_at_once(const silt_queue *queue, int32_t tiles, int record_size) {
    // Runs of under 1.5 records cost more to list than a second round does.
    const int64_t rows = ((int64_t)full_shared(queue) - 8LL * tiles) / (record_size + 4);
    return tiles <= MOST_BUCKETS && 2 * rows >= 3LL * tiles;
}

Batches plan_batches(const silt_queue *queue, const silt_rows &rows, const BinningNeeds &needs) {
    const int32_t tiles = needs.tiling.tiles;
    Batches plan = {};
    plan.unused_tile = -1;
    plan.buckets = tiles;
    if (!lists_at_once(queue, tiles, needs.record.size)) {
        const int64_t most = silt_min(
            (int64_t)full_shared(queue) / (needs.record.size + 8) / RUN_ROWS, MOST_BUCKETS);
        while (plan.buckets > most)
            plan.buckets = (int32_t)silt_divide_up(tiles, 1 << ++plan.bucket_shift);
    }
    const bool all_fit =
        needs.regions * exponent_word_size(rows.term_type) <= full_shared(queue) / 6;
    plan.cached_regions = all_fit ? needs.regions : silt_min32(needs.regions, FLOORS);
    const int64_t most = batch_room(queue, plan, needs.record.size, rows.term_type);
    const int64_t rounds = silt_max(silt_divide_up(rows.count, most * queue->multiprocessors), 1);
    const int64_t even = (silt_divide_up(rows.count, rounds * queue->multiprocessors) + 31) & ~31;
    plan.rows = (int)silt_min(silt_max(even, FULL_BLOCK), most);
    return plan;
}

silt_rows rows_of_records(silt_rows rows, const Record &record, char *records) {
    for (int k = 0; k < rows.key_count && records; k++)
        rows.keys[3 - rows.key_count + k] = {records + (ptrdiff_t)k * record.key_size, record.size};
    for (int c = 0; c < record.terms && records; c++)
        rows.values[c] = {records + record.first_term + (ptrdiff_t)c * record.term_size,
                          record.size};
    rows.key_size = record.key_size;
    rows.value_type = rows.term_type;
    rows.value_size = record.term_size;
    rows.has_values = record.terms > 0;
    rows.has_weight = rows.sorted_by_region = false;
    rows.last_value = 0;
    rows.mask = nullptr;
    rows.coordinates = nullptr;
    return rows;
}

Workload lay_out_workload(int64_t rows, const BinningNeeds &needs, silt_arena *arena) {
    const silt_tiling &tiling = needs.tiling;
    const int64_t slots = tiling.binned ? silt_min(tiling.tiles, rows) : tiling.tiles;
    silt_schedule tiles = {};
    tiles.tiling = tiling;
    tiles.rows = rows;
    tiles.overhead = silt_tile_overhead(tiling.nodes, needs.cells_a_row);
    tiles.shares = silt_share_count(&tiles, slots, needs.most_shares);
    // Where shares are short, a second tile costs a share more than a few idle blocks would. Evenly
    // filled tiles then end where shares do.
    const int64_t spare = tiles.shares % silt_max(slots, 1);
    if (16 * spare <= tiles.shares && rows < 16 * tiles.overhead * tiles.shares)
        tiles.shares -= (int32_t)spare;
    if (!tiling.binned)
        return {tiles, tiles, 0};
    silt_schedule heavy = tiles;
    const int64_t most_light_rows =
        silt_max(rows / (LIGHT_TILES_A_BLOCK * tiles.shares),
                 OVERHEADS_WORTH_SPLITTING * tiles.overhead +
                     ADDS_WORTH_SPLITTING * tiling.nodes / (needs.cells_a_row + 4));
    const auto take_lists = [&](silt_schedule &schedule, int64_t count) {
        schedule.occupancy = take<silt_occupancy>(arena, 1);
        schedule.first_row = take<int64_t>(arena, count + 1);
        schedule.tile_of = take<int32_t>(arena, count);
    };
    take_lists(tiles, slots);
    take_lists(heavy, rows / most_light_rows);
    tiles.slot_of = take<int32_t>(arena, tiling.tiles);
    return {tiles, heavy, most_light_rows};
}

} // namespace

int choose_tile_shift(const silt_queue *queue, const silt_geometry &geometry, int64_t fitting,
                      int64_t wanted, int record_size) {
    const int32_t regions = silt_region_count(&geometry), nodes = silt_region_nodes(&geometry);
    const auto shift_within = [&](int64_t most, int32_t enough_tiles) {
        int shift = 0;
        while (2 << shift <= most &&
               (regions >> shift > enough_tiles || nodes << shift < LEAST_TILE_NODES))
            shift++;
        return shift;
    };
    if (regions <= fitting)
        return (int)ceil(log2(regions));
    if (wanted == 0)
        return shift_within(fitting, INT32_MAX);
    for (const int64_t most : {silt_min(fitting, wanted), fitting})
        if (const int shift = shift_within(most, CHEAP_TILES);
            lists_at_once(queue, (int32_t)silt_divide_up(regions, 1 << shift), record_size))
            return shift;
    return shift_within(silt_min(fitting / 2, wanted),
                        CHEAP_TILES); // for two blocks a multiprocessor
}

Binning lay_out_binning(const silt_queue *queue, const silt_rows &rows, const BinningNeeds &needs,
                        silt_arena *zeros, silt_arena *arena) {
    const int64_t count = rows.count, tiles = needs.tiling.tiles;
    Binning binning = {};
    binning.workload = lay_out_workload(count, needs, arena);
    binning.regions = needs.regions;
    if (needs.regions > 0)
        binning.exponents =
            silt_arena_take(zeros, needs.regions, exponent_word_size(rows.term_type));
    Source &source = binning.source;
    source.findings = take<Findings>(zeros, 1);
    source.has_prepass = needs.has_prepass || !needs.tiling.binned;
    source.records = rows_of_records(rows, needs.record, nullptr);
    if (!needs.tiling.binned)
        return binning;
    binning.sorted_counts = take<Counter>(zeros, needs.has_prepass ? tiles + 1 : 0);
    binning.cursors = binning.bucket_cursors = take<Counter>(arena, tiles);
    if (needs.sorted)
        return binning;
    Batches &batches = binning.batches = plan_batches(queue, rows, needs);
    const size_t place_size = source.has_wide_places() ? 8 : 4;
    batches.records = static_cast<char *>(silt_arena_take(arena, count, needs.record.size));
    batches.starts =
        take<uint16_t>(arena, silt_divide_up(count, batches.rows) * (batches.buckets + 1));
    batches.sources = needs.keeps_sources ? take<uint16_t>(arena, count + 1) : nullptr;
    source.records = rows_of_records(rows, needs.record, batches.records);
    source.batch_rows = batches.rows;
    source.places = binning.bucket_places = silt_arena_take(arena, count, place_size);
    binning.counts = binning.bucket_counts = take<Counter>(zeros, tiles);
    if (batches.bucket_shift == 0)
        return binning;
    batches.tiles =
        static_cast<uint32_t *>(source.places); // which are written after their last use
    binning.bucket_counts = take<Counter>(zeros, batches.buckets);
    const size_t lasting_bytes = arena->used;
    binning.bucket_cursors = take<Counter>(arena, batches.buckets);
    binning.bucket_places = silt_arena_take(arena, count, place_size);
    binning.listed_tiles = take<uint32_t>(arena, count);
    binning.passing_bytes = arena->used - lasting_bytes;
    return binning;
}

template <class Operator>
silt_status bin(const silt_queue *queue, const Operator &op, const silt_rows &rows,
                const silt_reporting &reporting, const Binning &binning) {
    const Batches &plan = binning.batches;
    if (!binning.workload.tiles.tiling.binned)
        return SILT_OK;
    if (plan.rows == 0)
        return scan_tiles(queue, reporting, binning);
    const size_t bytes = BatchLayout(plan, Operator::record(rows).size, rows.term_type).bytes;
    const int64_t blocks = silt_min(silt_divide_up(rows.count, plan.rows), queue->multiprocessors);
    if (blocks > 0)
        SILT_TRY(launch(queue, choose_kernel(op, rows), {dim3((unsigned)blocks), FULL_BLOCK, bytes},
                        op, rows, reporting, binning));
    return list_records(queue, reporting, binning);
}

template silt_status bin(const silt_queue *, const Grid &, const silt_rows &,
                         const silt_reporting &, const Binning &);
template silt_status bin(const silt_queue *, const Current &, const silt_rows &,
                         const silt_reporting &, const Binning &);
template silt_status bin(const silt_queue *, const Table &, const silt_rows &,
                         const silt_reporting &, const Binning &);

} // namespace silt
