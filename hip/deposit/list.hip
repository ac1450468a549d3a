// Lists the records of sorted batches in order of tile, so that a tile's rows can be numbered. Only
// the records' places move. They are listed by bucket and then, if that has several tiles, by tile.
#include "binning.h"

namespace silt {
namespace {

// ---- By bucket. A block takes some buckets' runs in up to as many batches as a warp has lanes.
// ----

constexpr int SLAB_BUCKETS = 64, WARPS = ROW_BLOCK / LANES;
constexpr uint32_t LONGEST_STAGED = 24;

// Each lane brings one run, and the warp writes them side by side: long ones in turn, and short
// ones through shared memory. Records are counted from `base`.
template <class Place>
SILT_ON_GPU void list_runs(Place base, uint32_t first_record, uint32_t length, uint32_t *staged,
                           Place *places) {
    const uint32_t end = warp_running_sum(length), start = end - length;
    if (lanes_where(length > LONGEST_STAGED)) {
        for (uint64_t left = lanes_where(length > 0); left; left &= left - 1) {
            const int run = (int)__ffsll((Counter)left) - 1;
            const uint32_t stop = from_lane(end, run),
                           offset = from_lane(first_record - start, run);
            for (uint32_t own = from_lane(start, run) + lane_number(); own < stop; own += LANES)
                places[own] = base + (offset + own);
        }
        return;
    }
    const uint32_t total = from_lane(end, LANES - 1);
    SILT_ROLLED
    for (uint32_t k = 0; k < length; k++)
        staged[start + k] = first_record + k;
    sync_warp();
    SILT_ROLLED
    for (uint32_t own = lane_number(); own < total; own += LANES)
        places[own] = base + staged[own];
    sync_warp();
}

template <class Place>
SILT_ON_GPU void list_slab(const Binning &binning, int32_t batches, int32_t first_batch,
                           int32_t first_bucket, int buckets) {
    __shared__ uint16_t starts[LANES][SLAB_BUCKETS + 2];
    __shared__ Place reserved[SLAB_BUCKETS];
    __shared__ uint32_t staged[WARPS][LANES * LONGEST_STAGED];
    constexpr Place NONE = ~(Place)0;
    const Batches &plan = binning.batches;
    SILT_UNROLL
    for (int round = 0; round < LANES / WARPS; round++) {
        const int batch = round * WARPS + thread_number() / LANES;
        const uint16_t *own = worked_out(
            plan.starts + (size_t)(first_batch + batch) * (plan.buckets + 1) + first_bucket);
        SILT_UNROLL
        for (int first = 0; first <= SLAB_BUCKETS; first += LANES)
            if (first + lane_number() <= buckets)
                starts[batch][first + lane_number()] =
                    first_batch + batch < batches ? own[first + lane_number()] : 0;
    }
    __syncthreads();
    if (thread_number() < buckets) {
        uint32_t rows = 0;
        for (int batch = 0; batch < LANES; batch++)
            rows += starts[batch][thread_number() + 1] - starts[batch][thread_number()];
        reserved[thread_number()] =
            rows ? (Place)atomicAdd(&binning.bucket_cursors[first_bucket + thread_number()],
                                    (Counter)rows)
                 : NONE;
    }
    __syncthreads();
    const uint16_t *own = starts[lane_number()];
    for (int bucket = thread_number() / LANES; bucket < buckets; bucket += WARPS)
        if (reserved[bucket] != NONE)
            list_runs((Place)first_batch * plan.rows,
                      (uint32_t)(lane_number() * plan.rows + own[bucket]),
                      own[bucket + 1] - own[bucket], staged[thread_number() / LANES],
                      worked_out(static_cast<Place *>(binning.bucket_places) + reserved[bucket]));
}

template <class Place>
__global__ void SILT_BOUNDS(ROW_BLOCK, SPILLS_SOONER ? 2 : 6)
    list_kernel(Binning binning, int32_t batches, int slab_batches, int slab_buckets) {
    await_earlier_work();
    const int32_t first_bucket = (int32_t)blockIdx.x * slab_buckets;
    if (!binning.source.is_binned())
        return;
    for (int32_t first = (int32_t)blockIdx.y * slab_batches; first < batches;
         first += (int32_t)gridDim.y * slab_batches) {
        list_slab<Place>(binning, min(batches, first + slab_batches), first, first_bucket,
                         min(slab_buckets, binning.batches.buckets - first_bucket));
        __syncthreads();
    }
}

template <class Place> silt_status list_by_bucket(const silt_queue *queue, const Binning &binning) {
    const int64_t batches = silt_divide_up(binning.source.records.count, binning.batches.rows);
    const int64_t buckets = binning.batches.buckets, resident = 8LL * queue->multiprocessors;
    int slab_batches = queue->lanes, slab_buckets = SLAB_BUCKETS;
    const auto segments = [&] { return silt_divide_up(batches, slab_batches); };
    const auto idles = [&] { return segments() * buckets < resident * slab_buckets; };
    while (slab_buckets > ROW_BLOCK / queue->lanes && idles())
        slab_buckets /= 2;
    while (slab_batches > 4 && idles() && binning.batches.rows > 4 * buckets)
        slab_batches /= 2;
    const int64_t slabs = silt_divide_up(buckets, slab_buckets);
    // Fewer blocks return sooner where the rows are sorted already, but end less evenly.
    const int64_t together = silt_min(segments(), 6 * resident / slabs);
    return launch(queue, list_kernel<Place>,
                  {dim3((unsigned)slabs, (unsigned)silt_max(together, 1)), ROW_BLOCK, 0}, binning,
                  (int32_t)batches, slab_batches, slab_buckets);
}

// ---- By tile. A block takes a chunk of the list by bucket, whose tiles lie close together. ----

constexpr int EACH = 8, CHUNK = EACH * HALF_BLOCK, WINDOW = 2 * HALF_BLOCK;
constexpr uint32_t NO_TILE = ~0U;

__global__ void __launch_bounds__(FULL_BLOCK) bucket_scan_kernel(Binning binning) {
    await_earlier_work();
    Counter before = 0;
    for (int32_t first = 0; first < binning.batches.buckets; first += FULL_BLOCK) {
        const int32_t bucket = first + thread_number();
        const bool present = bucket < binning.batches.buckets;
        Counter total;
        const Counter own =
            before + block_sum_before(present ? binning.bucket_counts[bucket] : 0, &total);
        if (present)
            binning.bucket_cursors[bucket] = own;
        before += total;
    }
}

// Calls `take` with each of the block's chunks: its first entry and their number.
template <class Take>
SILT_ON_GPU void for_each_chunk(const Binning &binning, uint32_t (&counts)[WINDOW], Take take) {
    if (!binning.source.is_binned())
        return;
    const int64_t listed = (int64_t)binning.bucket_cursors[binning.batches.buckets - 1];
    for (int64_t begin = (int64_t)blockIdx.x * CHUNK; begin < listed;
         begin += (int64_t)gridDim.x * CHUNK) {
        counts[thread_number()] = counts[thread_number() + HALF_BLOCK] = 0;
        take(begin, (int)silt_min(listed - begin, CHUNK));
        __syncthreads();
    }
}

// A chunk counts a window of tiles in shared memory. Others are rare, or have few rows each.
SILT_ON_GPU uint32_t window_start(const Binning &binning, uint32_t first_tile) {
    return first_tile >> binning.batches.bucket_shift << binning.batches.bucket_shift;
}

template <class Place>
__global__ void __launch_bounds__(HALF_BLOCK) count_tiles_kernel(Binning binning) {
    await_earlier_work();
    __shared__ uint32_t counts[WINDOW];
    for_each_chunk(binning, counts, [&](int64_t begin, int rows) {
        const Place *places = static_cast<const Place *>(binning.bucket_places) + begin;
        const uint32_t start = window_start(binning, binning.batches.tiles[places[0]]);
        uint32_t tiles[EACH];
        SILT_UNROLL
        for (int k = 0; k < EACH; k++)
            tiles[k] =
                binning.batches.tiles[places[min(thread_number() + k * HALF_BLOCK, rows - 1)]];
        __syncthreads();
        SILT_FOR_UP_TO (k, (rows - thread_number() + HALF_BLOCK - 1) / HALF_BLOCK, EACH) {
            binning.listed_tiles[begin + thread_number() + (int64_t)k * HALF_BLOCK] = tiles[k];
            if (tiles[k] - start < WINDOW)
                atomicAdd(&counts[tiles[k] - start], 1U);
            else
                atomicAdd(&binning.counts[tiles[k]], 1ULL);
        }
        __syncthreads();
        for (int at = thread_number(); at < WINDOW; at += HALF_BLOCK)
            if (counts[at] > 0)
                atomicAdd(&binning.counts[start + at], (Counter)counts[at]);
    });
}

// The chunk is put in order in shared memory, so that it is written in whole sectors.
template <class Place>
__global__ void __launch_bounds__(HALF_BLOCK) list_tiles_kernel(Binning binning) {
    await_earlier_work();
    __shared__ uint32_t counts[WINDOW];
    __shared__ Place offsets[WINDOW]; // from an entry's place in the chunk to that in the list
    __shared__ uint16_t staged_tiles[CHUNK];
    Place *staged = reinterpret_cast<Place *>(dynamic_shared()),
          *list = static_cast<Place *>(binning.source.places);
    for_each_chunk(binning, counts, [&](int64_t begin, int rows) {
        const uint32_t start = window_start(binning, binning.listed_tiles[begin]);
        uint32_t tiles[EACH], ranks[EACH];
        Place places[EACH];
        SILT_UNROLL
        for (int k = 0; k < EACH; k++) {
            const int own = thread_number() + k * HALF_BLOCK;
            tiles[k] = own < rows ? binning.listed_tiles[begin + own] : NO_TILE;
            places[k] =
                own < rows ? static_cast<const Place *>(binning.bucket_places)[begin + own] : 0;
        }
        __syncthreads();
        SILT_UNROLL
        for (int k = 0; k < EACH; k++)
            if (tiles[k] - start < WINDOW)
                ranks[k] = atomicAdd(&counts[tiles[k] - start], 1U);
            else if (tiles[k] != NO_TILE)
                list[atomicAdd(&binning.cursors[tiles[k]], 1ULL)] = places[k];
        __syncthreads();
        const int first = 2 * thread_number();
        const uint32_t own[2] = {counts[first], counts[first + 1]};
        Counter reserved[2];
        SILT_UNROLL
        for (int k = 0; k < 2; k++)
            reserved[k] =
                own[k] > 0 ? atomicAdd(&binning.cursors[start + first + k], (Counter)own[k]) : 0;
        uint32_t ranked;
        const uint32_t before = block_sum_before(own[0] + own[1], &ranked);
        counts[first] = before;
        counts[first + 1] = before + own[0];
        __syncthreads();
        SILT_UNROLL
        for (int k = 0; k < EACH; k++)
            if (tiles[k] - start < WINDOW) {
                const uint32_t at = counts[tiles[k] - start] + ranks[k];
                staged[at] = places[k];
                staged_tiles[at] = (uint16_t)(tiles[k] - start);
            }
        offsets[first] = (Place)reserved[0] - before;
        offsets[first + 1] = (Place)reserved[1] - before - own[0];
        __syncthreads();
#pragma unroll 4
        for (uint32_t at = threadIdx.x; at < ranked; at += HALF_BLOCK)
            list[(Place)(offsets[staged_tiles[at]] + at)] = staged[at];
    });
}

template <class Place>
silt_status list_as(const silt_queue *queue, const silt_reporting &reporting,
                    const Binning &binning) {
    if (binning.batches.bucket_shift == 0) {
        SILT_TRY(scan_tiles(queue, reporting, binning));
        return list_by_bucket<Place>(queue, binning);
    }
    const dim3 blocks(
        (unsigned)silt_min(binning.source.records.count / CHUNK + 1, 4LL * queue->multiprocessors));
    SILT_TRY(launch(queue, bucket_scan_kernel, {dim3(1), FULL_BLOCK, 0}, binning));
    SILT_TRY(list_by_bucket<Place>(queue, binning));
    SILT_TRY(launch(queue, count_tiles_kernel<Place>, {blocks, HALF_BLOCK, 0}, binning));
    SILT_TRY(scan_tiles(queue, reporting, binning));
    return launch(queue, list_tiles_kernel<Place>, {blocks, HALF_BLOCK, CHUNK * sizeof(Place)},
                  binning);
}

} // namespace

silt_status list_records(const silt_queue *queue, const silt_reporting &reporting,
                         const Binning &binning) {
    return binning.source.has_wide_places() ? list_as<uint64_t>(queue, reporting, binning)
                                            : list_as<uint32_t>(queue, reporting, binning);
}

} // namespace silt
