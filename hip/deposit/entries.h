// What all the library's kernels share: the entries of the back end's table, and the counts of
// unused rows that a call reports.
#ifndef SILT_HIP_DEPOSIT_ENTRIES_H
#define SILT_HIP_DEPOSIT_ENTRIES_H

#include "runtime/block.h"
#include "deposit/backend.h"

namespace silt {

silt_status screen_particles(const silt_queue *queue, const silt_deposit_job *job,
                             silt_screening screening);
silt_status screen_indices(const silt_queue *queue, const silt_accumulate_job *job,
                           silt_screening screening);
silt_status regroup(const silt_queue *queue, const silt_rows *rows, silt_groups groups);
silt_status lose(const silt_queue *queue, const silt_deposit_job *job, double *lost);
size_t gather_scratch(const silt_queue *queue, const silt_gather_job *job);
silt_status gather(const silt_queue *queue, const silt_gather_job *job, void *scratch);
silt_status move_rows(const silt_queue *queue, const silt_move *move);
size_t compact_scratch(const silt_queue *queue);
silt_status compact(const silt_queue *queue, const silt_move *move, const uint8_t *mask,
                    silt_reporting reporting, void *scratch);
size_t wide_scratch(const silt_queue *queue, const silt_wide_job *job);
silt_status wide_rows(const silt_queue *queue, const silt_wide_job *job, void *scratch);
silt_status digitize(const silt_queue *queue, const silt_digitize_job *job);
silt_status cloud_step(const silt_queue *queue, const silt_clouds_job *job, silt_cloud_step step,
                       int64_t count);
silt_status cloud_tiles(const silt_queue *queue, const silt_clouds_job *job, bool peaks);
silt_status add_up(const silt_queue *queue, uint64_t *numbers, int64_t count);

// The most in a warp's tile of clouds. Its lines are no longer than 32 samples.
constexpr int CLOUD_TILE_SAMPLES = 128;

// Every lane of the warp must call this.
SILT_ON_GPU void record_tally(const silt_reporting &reporting, const silt_tally &tally) {
    if (!reporting.counts || !lanes_where(tally.outside | tally.invalid | tally.unselected))
        return;
    silt_outcome *outcome = reporting.outcome;
    add_warp_count(&outcome->tally.outside, tally.outside);
    add_warp_count(&outcome->tally.invalid, tally.invalid);
    add_warp_count(&outcome->tally.unselected, tally.unselected);
    if (tally.invalid == 0)
        return;
    raise_to(as_counter(&outcome->tally.first_invalid), (Counter)tally.first_invalid);
    if (!reporting.skip_invalid)
        raise_to(as_counter(&outcome->first_failure), (Counter)tally.first_invalid);
}

SILT_ON_GPU void note_route(const silt_reporting &reporting, uint32_t routes) {
    atomicOr(&reporting.outcome->routes, routes);
}

// A tally that takes no registers, for kernels that have none to spare. A barrier must follow.
class SharedTally {
  public:
    SILT_ON_GPU SharedTally() {
        if (thread_number() == 0)
            state() = {};
    }

    SILT_ON_GPU void note(const silt_rows &rows, const silt_reporting &reporting,
                          silt_verdict verdict, int64_t row) const {
        silt_tally one = {};
        silt_tally_row(&one, &rows, &reporting, verdict, row);
        State &all = state();
        atomicAdd(one.unselected ? &all.unselected : one.outside ? &all.outside : &all.invalid, 1U);
        if (one.invalid)
            raise_to(&all.first_invalid, (Counter)one.first_invalid);
    }

    // Every thread of the block must call this.
    SILT_ON_GPU void record(const silt_reporting &reporting) const {
        __syncthreads();
        const State all = thread_number() == 0 ? state() : State{};
        record_tally(reporting, {all.outside, all.invalid, all.unselected, all.first_invalid});
    }

  private:
    struct State {
        Counter first_invalid;
        uint32_t outside, invalid, unselected;
    };

    static SILT_ON_GPU State &state() {
        __shared__ State shared;
        return shared;
    }
};

} // namespace silt

#endif
