// A reduction from start to end: survey, bin, fill tiles, settle split tiles, combine. The host
// never waits; what depends on the rows, the kernels decide, and those not needed return at once.
#include "stages.h"

namespace silt {
namespace {

struct Reduction {
    silt_schedule schedule;
    silt_passes passes;
    Binning binning;
    TileStore store;
    Thin thin;
    size_t zeros, zeros_end;
};

Reduction lay_out(const silt_queue *queue, const silt_job &job, silt_arena *arena) {
    Reduction work = {};
    int32_t most_shares;
    const silt_tiling tiling = choose_tiles(queue, job, &work.store, &most_shares);
    work.schedule = silt_schedule_lay_out(&job, tiling, most_shares, arena, &work.zeros);
    if (!may_be_thin(job))
        work.binning.batches = plan_batches(queue, job, tiling);
    lay_out_binning(queue, job, tiling, arena, &work.zeros_end, &work.binning);
    work.passes = silt_passes_lay_out(&job, &work.schedule, arena);
    lay_out_tiles(job, work.schedule, arena, &work.store);
    work.thin = lay_out_thin(job, tiling, arena);
    work.store.route = work.binning.route;
    work.store.workload.claims =
        arena->memory && tiling.binned ? work.binning.route->claims : nullptr;
    return work;
}

bool is_common(const silt_job &job, const silt_tiling &tiling) {
    return silt_is_common_deposit(&job) && job.rows.has_values && tiling.binned &&
           tiling.components == job.rows.components;
}

// The positions are then not read.
bool is_common_from_spots(silt_job job, const silt_tiling &tiling) {
    job.rows.key_type = SILT_FLOAT32;
    job.rows.keys[0].stride = 0;
    silt_assume_adjoining(job.rows.keys, 3);
    return job.rows.spots && tiling.shift == 0 && is_common(job, tiling);
}

TileKernel choose_kernel(const silt_job &job, const silt_tiling &tiling, const TileStore &store) {
    if (job.by_index)
        return job.table.features > 1 ? features_kernel(job, tiling.components)
                                      : table_kernel(job, tiling.components);
    if (job.motion.moves)
        return current_kernel(job);
    if (is_common_from_spots(job, tiling))
        return spots_grid_kernel(job);
    if (is_common(job, tiling))
        return plain_grid_kernel(job);
    const TileKernel specialised = store.overflowing               ? nullptr
                                   : silt_kind_is_narrow(job.kind) ? narrow_grid_kernel(job)
                                                                   : wide_grid_kernel(job);
    return specialised ? specialised : general_grid_kernel(job);
}

// Most kernels take the pass's components first. They still read the others, to judge the row.
silt_status fill_tiles(const silt_queue *queue, const silt_job &job, const Reduction &work,
                       const silt_pass &pass, bool on_records) {
    silt_job rotated = job;
    const bool rotates = !job.motion.moves && !sums_in_pairs(job, work.schedule.tiling.components);
    for (int c = 0; c < job.rows.components && rotates; c++)
        rotated.rows.values[c] = job.rows.values[(pass.first + c) % job.rows.components];
    rotated.audit.counts &= pass.first == 0;
    TileStore store = work.store;
    store.on_records = on_records;
    store.places = on_records ? work.binning.batches.places : nullptr;
    if (work.schedule.tiling.binned)
        store.workload.claims += 2 * pass.first + (job.kind == SILT_PEAK);
    return launch(queue, choose_kernel(rotated, work.schedule.tiling, store),
                  {dim3((unsigned)work.schedule.shares), store.threads, store.shared_bytes},
                  rotated, work.schedule, pass, store);
}

silt_status run_pass(const silt_queue *queue, const silt_job &job, const Reduction &work,
                     const silt_pass &pass) {
    if (work.schedule.tiling.binned)
        SILT_TRY(
            fill_tiles(queue, silt_job_on_records(&job, work.binning.records), work, pass, true));
    if (!work.binning.batches.skips_survey)
        SILT_TRY(fill_tiles(queue, job, work, pass, false));
    return settle(queue, job, work.schedule, pass, work.store.workload);
}

silt_status survey_and_bin(const silt_queue *queue, const silt_job &job, const Reduction &work) {
    const silt_schedule &schedule = work.schedule;
    const Binning &binning = work.binning;
    const auto suited_survey = job.by_index && !schedule.tiling.binned     ? survey_table
                               : suits_sorted_survey(job, schedule.tiling) ? survey_sorted
                                                                           : survey;
    if (!binning.batches.skips_survey)
        SILT_TRY(suited_survey(queue, job, schedule, binning));
    if (!schedule.tiling.binned)
        return SILT_OK;
    if (binning.batches.rows > 0)
        SILT_TRY(sort_batches(queue, job, schedule, binning));
    SILT_TRY(take_census(queue, schedule, binning, work.store.workload, work.thin.most_crowding));
    return binning.batches.rows > 0 ? list_places(queue, schedule, binning)
                                    : scatter_rows(queue, job, schedule, binning);
}

} // namespace

size_t reduce_scratch(const silt_queue *queue, const silt_job *job) {
    silt_arena arena = {};
    lay_out(queue, *job, &arena);
    return arena.used;
}

silt_status reduce(const silt_queue *queue, const silt_job *job, void *scratch) {
    silt_arena arena = {(char *)scratch, 0};
    Reduction work = lay_out(queue, *job, &arena);
    const silt_roles roles = silt_roles_assign(job, &work.schedule.tiling);
    if (roles.surveys) {
        SILT_TRY(clear(queue, arena.memory + work.zeros, work.zeros_end - work.zeros));
        SILT_TRY(survey_and_bin(queue, roles.survey, work));
    }
    silt_job peak = roles.fill;
    peak.kind = SILT_PEAK;
    while (silt_passes_next(job, &work.schedule, &work.passes)) {
        if (job->kind == SILT_RELATIVE_2)
            SILT_TRY(run_pass(queue, peak, work, work.passes.peak));
        SILT_TRY(run_pass(queue, roles.fill, work, work.passes.main));
        SILT_TRY(combine(queue, *job, work.schedule, work.passes.main, work.binning.route));
    }
    if (work.thin.most_crowding > 0)
        return deposit_thinly(queue, *job, work.schedule, work.binning, work.thin);
    return SILT_OK;
}

} // namespace silt
